"""The benchmarks and linear systems that the tests of cg and jor share."""

import numpy as np
import pytest
import scipy.sparse

from market import save_matrix

ALGORITHMS = ["classic", "single-reduction", "pipelined"]
PRECONDITIONERS = ["none", "jacobi"]


def cg(**keys):
    methods = {"algorithm": ALGORITHMS, "preconditioner": PRECONDITIONERS}
    return {"workload": "cg", "variant": "cpu", "min_samples": 1, **methods, **keys}


# The strategies differ only in their sums, so one stands for all where the solver is the subject.
GPU_METHODS = ["textbook", "library", "shuffle", "tuned", "reproducible"]


on_cpu_and_gpu = pytest.mark.parametrize(
    "variants", [["cpu"], pytest.param(GPU_METHODS, marks=pytest.mark.gpu)], ids=["cpu", "gpu"]
)


def system(bench, name, matrix, **vectors):
    """The keys of a benchmark that solves with this matrix, `rhs` and `initial`."""
    keys = {"name": name, "matrix": save_matrix(bench.folder / f"{name}.mtx", matrix)}
    for key, vector in vectors.items():
        keys[key] = save_matrix(bench.folder / f"{name}-{key}.mtx", np.c_[vector])
    return keys


def random_system(seed):
    """Rows of different scales, so that the preconditioner matters."""
    random = np.random.default_rng(seed)
    size = int(random.integers(100, 600))
    half = scipy.sparse.random(size, size, 4 / size, random_state=seed, format="csr")
    laplacian = scipy.sparse.diags(np.ravel((half + half.T).sum(axis=1)) + 0.5) - half - half.T
    scale = scipy.sparse.diags(random.uniform(1, 3, size))
    return (scale @ laplacian @ scale).tocsr(), random.normal(size=size), random.normal(size=size)


def dominant(weights):
    """A positive definite matrix from the positive weights of one triangle."""
    both = weights + weights.T
    return (scipy.sparse.diags(np.ravel(both.sum(axis=1)) * 1.1 + 0.5) - both).tocsr()


def ragged(size, seed):
    """Every 16th row is several times as long as the others, so sliced ELL needs sorted rows."""
    random = np.random.default_rng(seed)
    hubs = np.repeat(np.arange(0, size, 16), 12)
    others = (hubs + random.integers(1, 300, len(hubs))) % size
    weights = random.uniform(0.5, 1, len(hubs))
    return dominant(scipy.sparse.csr_matrix((weights, (hubs, others)), shape=(size, size)))


def gappy_band(size, offsets, seed):
    """Random values on these diagonals. Some entries are missing, and so are long runs of them."""
    random = np.random.default_rng(seed)
    diagonals = []
    for offset in offsets:
        values = random.uniform(0.5, 1, size - offset) * (random.random(size - offset) < 0.97)
        gap = random.integers(size - offset)
        values[gap : gap + size // 8] = 0
        diagonals.append(values)
    return dominant(scipy.sparse.diags(diagonals, offsets, format="csr"))


def chain(size):
    """The Laplacian of a line whose ends are held at zero."""
    return scipy.sparse.diags([-1, 2.0, -1], [-1, 0, 1], shape=(size, size)).tolil()


def floating_grid(rows, columns):
    """The Laplacian of a grid with no held point. Its null vector is constant."""
    sides = [chain(rows), chain(columns)]
    for side in sides:
        side[0, 0] = side[-1, -1] = 1
    return scipy.sparse.kronsum(*sides)
