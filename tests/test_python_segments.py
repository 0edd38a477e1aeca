"""rb_reduce_segments, through the package, against NumPy on seeded random shapes."""

import numpy as np
import pytest

import rankbench

OPS = ["sum", "sumsq", "min", "max", "maxabs", "argmin", "argmax"]
DTYPES = ["float16", "float32", "float64", "int32"]


def random_lengths(rng):
    mean = 10 ** rng.uniform(-0.5, 5)
    count = int(rng.integers(1, 2 + min(3e5 / mean, 2e4)))
    kinds = [
        rng.integers(0, 2 * mean + 2, count),
        np.minimum(mean / 4 * rng.pareto(1.2, count), 3e5).astype(int),
        np.repeat(rng.integers(0, 2, count // 500 + 1), 500)[:count] * int(mean + 1),
    ]
    return kinds[rng.integers(len(kinds))]


def random_elements(rng, count, dtype):
    """So few values that ties are everywhere and sums are exact. Some draws are not finite."""
    x = rng.integers(-3, 4, count).astype(dtype)
    if dtype != "int32":
        for special in (np.nan, np.inf, -np.inf, -0.0):
            x[rng.random(count) < rng.choice([0, 0, 0, 1e-5, 1e-2, 0.9])] = special
    return x


def expected_of(x, offsets, op):
    """The values, and the lowest indices of an extreme."""
    is_minimum, lengths = op.endswith("min"), np.diff(offsets)
    low, high = (-(2**31), 2**31 - 1) if x.dtype == np.int32 else (-np.inf, np.inf)
    identity = high if is_minimum else low if op.endswith("max") else 0
    x = x[: offsets[-1]].astype(np.float64)
    terms = x * x if op == "sumsq" else abs(x) if op == "maxabs" else x
    join = np.add if "sum" in op else np.minimum if is_minimum else np.maximum
    values, indices = np.full(len(lengths), identity, float), np.full(len(lengths), -1)
    starts = offsets[:-1][lengths > 0]
    with np.errstate(invalid="ignore"):
        values[lengths > 0] = join.reduceat(terms, starts)
    places = offsets[0] + np.flatnonzero(
        (x[offsets[0] :] == np.repeat(values, lengths)) | np.isnan(x[offsets[0] :])
    )
    if op.startswith("arg"):
        indices[lengths > 0] = places[np.searchsorted(places, starts)] - starts
    return values, indices


def assert_same(gpu, found, expected, op):
    values, *indices = found if op.startswith("arg") else [found]
    np.testing.assert_array_equal(gpu.host(values).ravel(), expected[0])
    for own in indices:
        np.testing.assert_array_equal(gpu.host(own).ravel(), expected[1])


def test_the_expected_results_are_those_of_a_plain_loop():
    rng = np.random.default_rng(1)
    for _ in range(30):
        offsets = np.cumsum(rng.integers(0, 5, 9))
        x = random_elements(rng, offsets[-1] + 2, "float32")
        values, indices = expected_of(x, offsets, "argmax")
        parts = np.split(x, offsets)[1:-1]
        np.testing.assert_array_equal(values, [part.max(initial=-np.inf) for part in parts])
        assert list(indices) == [part.argmax() if len(part) else -1 for part in parts]


def test_random_offsets(gpu):
    for seed in range(140):
        rng, op, dtype = np.random.default_rng(seed), OPS[seed % 7], DTYPES[seed % 4]
        offsets = np.cumsum([rng.choice([0, 0, 5, 20000]), *random_lengths(rng)])
        shift, unused = rng.integers(70), rng.choice([0, 0, 9, 20000])
        x = random_elements(rng, shift + offsets[-1] + unused, dtype)
        own = gpu.array(offsets.astype(rng.choice(["int32", "int64"])))
        found = rankbench.reduce_segments(gpu.array(x)[shift:], op, own)
        assert_same(gpu, found, expected_of(x[shift:], offsets, op), op)


def test_random_rows(gpu):
    for seed in range(140):
        rng, op, dtype = np.random.default_rng(seed), OPS[seed % 7], DTYPES[seed % 4]
        length, shift = int(10 ** rng.uniform(-0.2, 5.5)), rng.integers(70)
        rows = int(rng.integers(1, 2 + 3e5 // (length + 1)))
        x = random_elements(rng, shift + rows * length, dtype)
        own = gpu.array(x)[shift:]
        found = rankbench.reduce_segments(own.reshape(rows, length), op)
        assert_same(gpu, found, expected_of(x[shift:], np.arange(rows + 1) * length, op), op)
        whole = expected_of(x[shift:], np.array([0, rows * length]), op)
        assert_same(gpu, rankbench.reduce(own, op), whole, op)


def test_blocks_of_many_tiles_give_the_same_bits_on_every_run(gpu):
    rng = np.random.default_rng(2)
    offsets = np.cumsum([0, *np.minimum(9 * rng.pareto(1.1, 400_000), 5e6).astype(int), 15_000_000])
    host = rng.random(offsets[-1], np.float32)
    x, own = gpu.array(host), gpu.array(offsets)
    first, *others = (gpu.host(rankbench.reduce_segments(x, "sum", own)) for _ in range(5))
    assert all((first == other).all() for other in others)
    np.testing.assert_allclose(first, expected_of(host, offsets, "sum")[0], rtol=2e-6)
    found = rankbench.reduce_segments(x, "argmin", own)
    assert_same(gpu, found, expected_of(host, offsets, "argmin"), "argmin")


def test_a_segment_past_32_bit_indices(gpu):
    count, places = 2**31 + 2**20, [2**31 + 77, 2**31 + 70001]
    x = gpu.zeros(count + 3, "float16")
    for place in places:
        x[place] = 5
    x[4] = -2
    offsets = gpu.array(np.array([0, 3, count + 3]))
    assert list(gpu.host(rankbench.reduce_segments(x, "sum", offsets))) == [0, 8]
    assert_same(
        gpu, rankbench.reduce_segments(x, "argmax", offsets), ([0, 5], [0, places[0] - 3]), "argmax"
    )
    assert_same(gpu, rankbench.reduce(x, "argmax"), ([5], places[:1]), "argmax")


def test_wrong_offsets_are_named(gpu):
    x = gpu.array(np.ones(9, np.float32))
    for wrong in ([0, 5, 4, 9], [0, 10], [-1, 9]):
        with pytest.raises(ValueError, match="the offsets fall, or lie outside 0 to 9"):
            rankbench.reduce_segments(x, "sum", gpu.array(np.array(wrong)))
    with pytest.raises(TypeError, match="offsets is float64"):
        rankbench.reduce_segments(x, "sum", gpu.array(np.array([0.0, 9])))
    with pytest.raises(ValueError, match="with offsets just one"):
        rankbench.reduce_segments(x.reshape(3, 3), "sum", gpu.array(np.array([0, 9])))
