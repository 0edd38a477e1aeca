"""cg on random meshes takes the steps that SciPy takes, in every storage and in any order."""

import numpy as np
import pytest
import scipy.sparse
import scipy.spatial

from cg_cases import ALGORITHMS, cg, system
from declared import storages
from test_cg import scipy_iterates

pytestmark = pytest.mark.gpu

ITERATIONS = 8


def random_mesh(seed, entries, long_row):
    """Nodes with a few unknowns, of which some are removed and some held, and a long row."""
    random = np.random.default_rng(seed)
    unknowns, near = [1, 3, 2, 6, 1, 4][seed % 6], int(random.integers(3, 9))
    points = random.random((entries // near // unknowns**2, 2 + seed % 2))
    if seed % 3:
        points = points[np.lexsort((points[:, 1], (10 * points[:, 0]).astype(int)))]
    count = len(points)
    ends = scipy.spatial.cKDTree(points).query(points, near)[1].ravel()
    starts = np.repeat(np.arange(count), near)
    spokes = min(count, long_row) // unknowns
    starts[random.integers(len(starts), size=spokes)] = random.integers(count)
    nodes = scipy.sparse.coo_matrix((np.ones(len(ends)), (starts, ends)), (count, count))
    pattern = scipy.sparse.kron(nodes + nodes.T, np.ones((unknowns, unknowns)), "csr")
    kept = np.flatnonzero(random.random(pattern.shape[0]) < 0.95)
    weights = scipy.sparse.triu(pattern[kept][:, kept], 1, "csr")
    weights.data = random.integers(1, 64, weights.nnz) / 64
    free = scipy.sparse.diags(1.0 * (random.random(len(kept)) < 0.99))
    weights = free @ (weights + weights.T) @ free
    weights.eliminate_zeros()
    matrix = scipy.sparse.diags(np.ravel(weights.sum(axis=1)) + 1) - weights
    return matrix.tocsr(), random.normal(size=len(kept)), random.normal(size=len(kept))


def assert_scipys_steps(bench, systems, ranks, methods):
    benchmarks = []
    for seed, (matrix, b, start) in systems.items():
        keys = system(bench, f"mesh{seed}", matrix, rhs=b, initial=start)
        keys |= {"algorithm": ALGORITHMS[seed % 3], "preconditioner": "jacobi"}
        keys |= {"dtype": ["f32", "f64"], "tolerance": 0, "max_iters": ITERATIONS}
        benchmarks += [
            cg(**keys | {"name": f"{seed}-{index}"}, **method)
            for index, method in enumerate(methods)
        ]
    last = {seed: scipy_iterates(*own, "jacobi", ITERATIONS)[-1] for seed, own in systems.items()}
    for row in bench.run(*benchmarks, ranks=ranks).ok_rows():
        seed = int(row["benchmark"].split("-")[0])
        (matrix, b, _), x = systems[seed], last[seed]
        near = 1e-9 if row["dtype"] == "f64" else 1e-2
        residual = np.linalg.norm(b - matrix @ x) / np.linalg.norm(b)
        assert float(row["error"]) == pytest.approx(residual, rel=near), row
        assert float(row["value"]) == pytest.approx(x.sum(), abs=near * np.linalg.norm(x)), row


@pytest.mark.parametrize("ranks", [1, 2])
def test_every_storage(bench, ranks):
    words = ["auto", *(word for word in storages("cg") if word != "diagonals")]
    methods = [{"variant": "tuned", "storage": words}, {"variant": "reproducible"}]
    systems = {seed: random_mesh(seed, 30000, 500) for seed in range(6 * ranks, 6 * ranks + 6)}
    assert_scipys_steps(bench, systems, ranks, methods)


def test_a_mesh_that_is_large_enough_for_a_new_order(bench):
    assert_scipys_steps(bench, {0: random_mesh(0, 800000, 0)}, 1, [{"variant": "reproducible"}])


def test_solvers_on_a_mesh_whose_rows_the_storage_reorders(bench):
    matrix, b, _ = random_mesh(0, 800000, 0)
    keys = system(bench, "mesh", matrix, rhs=b) | {"workload": ["cg", "jor"], "partition": "rows"}
    keys |= {"tolerance": 0, "max_iters": ITERATIONS, "min_samples": 1}
    stored = {"variant": "tuned", "storage": ["compressed", "jagged"], "ranks": [1, 2]}
    rows = bench.run(keys | stored, keys | {"variant": "cpu"}, ranks=2).ok_rows()
    of_cpu = {row["workload"]: float(row["value"]) for row in rows if row["variant"] == "cpu"}
    assert len(rows) == 10
    for row in rows:
        assert float(row["value"]) == pytest.approx(of_cpu[row["workload"]], rel=1e-9), row
