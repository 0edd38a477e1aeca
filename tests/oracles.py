"""The workloads' inputs and mathematics in NumPy, independent of the program's kernels."""

import itertools

import numpy as np


def mix(bits):
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def random_bits(seed, count):
    steps = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return mix(mix(np.array([seed], dtype=np.uint64)) + steps)


def uniform(seed, count, dtype="f64"):
    bits = {"f32": 24, "f64": 53, "i32": 10, "f16": 11, "bf16": 8}[dtype]
    whole = (random_bits(seed, count) >> np.uint64(64 - bits)).astype(np.float64)
    return whole if dtype == "i32" else whole / 2.0**bits


def reduce_input(seed, which, count, dtype):
    return uniform(random_bits(seed, 2)[which], count, dtype)


def segment_offsets(seed, size, length, lengths):
    length = min(length, size)
    count, group = size // length, 2**16
    seed = random_bits(seed, 4)[3]
    weights = {
        "equal": np.ones(count),
        "uniform": 1 + (random_bits(seed, count) >> np.uint64(40)),
        "powerlaw": np.minimum(3 * (1 - uniform(seed, count)) ** (-1 / 1.2), 200_000),
    }[lengths].astype(np.int64)
    offsets = [0]
    for first in range(0, count, group):
        ends = list(itertools.accumulate(weights[first : first + group].tolist()))
        offsets += [first * length + end * len(ends) * length // ends[-1] for end in ends]
    return offsets


def iterate(field, sweep, residual_of, is_met, max_iters, check_every=1):
    """Returns the last iterate, the number of sweeps, and the residual after each sweep."""
    residuals = []
    for count in range(1, max_iters + 1):
        following = sweep(field)
        residuals.append(residual_of(field, following))
        field = following
        if count % check_every == 0 and is_met(residuals[-1]):
            break
    return field, count, residuals


def jacobi1d(size, tolerance, max_iters, seed=None, left=5, right=10, check_every=1):
    field = np.zeros(size) if seed is None else uniform(seed, size)
    field[-1], field[0] = right, left

    def sweep(old):
        new = old.copy()
        new[1:-1] = (old[:-2] + old[2:]) / 2
        return new

    def residual(old, new):
        return np.sqrt(np.sum((new - old) ** 2) / size)

    field, count, residuals = iterate(
        field, sweep, residual, lambda r: r <= tolerance > 0, max_iters, check_every
    )
    return field.sum(), count, residuals


def jacobi2d(size, tolerance, max_iters, seed=None):
    h = 2 / (size + 1)
    sines = np.sin(np.pi * (h * np.arange(1, size + 1) - 1))
    shape = np.outer(sines, sines)
    field = np.zeros_like(shape) if seed is None else uniform(seed, size**2).reshape(size, size)

    def sweep(old):
        rim = np.pad(old, 1)
        return (h * h * shape + rim[:-2, 1:-1] + rim[2:, 1:-1] + rim[1:-1, :-2] + rim[1:-1, 2:]) / 4

    field, count, residuals = iterate(
        field, sweep, lambda a, b: np.linalg.norm(b - a), lambda r: r <= tolerance > 0, max_iters
    )
    return np.abs(field - shape / (2 * np.pi**2)).max(), count, residuals


def jor(matrix, b, omega, tolerance, relative):
    diagonal = matrix.diagonal()

    def residual(old, new):
        scale = np.where(new == 0, 1, np.abs(new)) if relative else 1
        return np.max(np.abs(new - old) / scale)

    def sweep(x):
        return x + omega * (b - matrix @ x) / diagonal

    return iterate(np.zeros(len(b)), sweep, residual, lambda r: r < tolerance, 100000)


def philox_hits(seed, points):
    mask, shift = np.uint64(0xFFFFFFFF), np.uint64(32)
    a = np.arange((points + 1) // 2, dtype=np.uint64)
    b, c, d = (np.zeros_like(a) for _ in range(3))
    for step in range(10):
        low = np.uint64((seed + step * 0x9E3779B9) & 0xFFFFFFFF)
        high = np.uint64(((seed >> 32) + step * 0xBB67AE85) & 0xFFFFFFFF)
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = (
            (second >> shift) ^ b ^ low,
            second & mask,
            (first >> shift) ^ d ^ high,
            first & mask,
        )
    x, y = (np.stack(pair, axis=1).ravel()[:points] for pair in ((a, c), (b, d)))
    x, y = x.astype(np.float32), y.astype(np.float32)
    return int(np.sum(x * x + y * y < np.float32(2.0**64)))
