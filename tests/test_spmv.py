"""spmv's variants and storages, on generated matrices and on shapes that are hard for them."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from cg_cases import ragged
from declared import generators, gpu_variants, storages
from market import save_matrix

# Of the 40 cases in test_every_storage. The other storages hold any matrix.
MIN_SUITED_CASES = {"diagonals": 20, "jagged": 32}
JAGGED_MAX_ROW = 1023


def ran(run, may_skip):
    """The rows that are ok, where the only others are skips whose reason holds `may_skip`."""
    others = [row for row in run.rows if row["status"] != "ok"]
    assert all(row["status"] == "skipped" and may_skip in row["reason"] for row in others), others
    assert run.code == 0, run.stderr
    return [row for row in run.rows if row["status"] == "ok"]


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_every_variant_at_awkward_sizes(bench, case, ranks):
    grid = case("spmv", name="grid", size=[1, 2, 31, 33, 1000003], dtype=["f32", "f64"])
    others = case("spmv", matrix=generators(), size=[1, 33, 5003], matrix_values="random")
    rows = ran(bench.run(grid, others, ranks=ranks), may_skip="padding")
    grids = [row for row in rows if row["benchmark"] == "grid"]
    for variant in set(grid["variant"]) - {"cusparse-bsr"}:  # which few of these sizes suit
        assert sum(row["variant"] == variant for row in grids) == 10, variant
    for row in grids:
        side = round(int(row["size"]) ** 0.5)
        x = (1 + np.arange(side * side) % 7 / 8).reshape(side, side)
        assert float(row["value"]) == x[0].sum() + x[-1].sum() + x[:, 0].sum() + x[:, -1].sum()


def write_ragged_matrix(path, seed):
    """Runs of empty rows, and rows just around the lengths at which the kernels change method."""
    random = np.random.default_rng(seed)
    limits = np.array([1, 16, 48, 64, 192, 256, 1344, 1536, 4032, 4096, 9000])
    lengths = random.choice(limits, 60) + random.integers(-1, 2, 60)
    lengths = np.concatenate([lengths, np.zeros(5000, int), [4032], [2] * 500])
    columns = [np.sort(random.choice(200000, length, replace=False)) for length in lengths]
    starts = np.concatenate([[0], np.cumsum(lengths)])
    parts = random.normal(size=starts[-1]), np.concatenate(columns), starts
    matrix = scipy.sparse.csr_matrix(parts, shape=(len(lengths), 200000))
    scipy.io.mmwrite(path, matrix, precision=17)
    return matrix


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 3])
def test_every_storage(bench, ranks):
    matrices = {
        f"ragged{i}.mtx": write_ragged_matrix(bench.folder / f"ragged{i}.mtx", i) for i in (1, 2)
    }
    keys = {"workload": "spmv", "variant": "tuned", "storage": storages("spmv")}
    keys["dtype"] = ["f32", "f64"]
    generated = {**keys, "matrix": generators(), "size": [1, 1000, 100003]}
    generated["matrix_values"] = "random"
    rows = ran(bench.run(generated, {**keys, "matrix": list(matrices)}, ranks=ranks), "not suit")
    assert all(row["detail"] == row["storage"] for row in rows)
    for storage in keys["storage"]:
        suited = sum(row["storage"] == storage for row in rows)
        assert suited >= MIN_SUITED_CASES.get(storage, 40), storage
    for row in rows:
        if row["matrix"] in matrices and row["dtype"] == "f64":
            y = matrices[row["matrix"]] @ (1 + np.arange(200000) % 7 / 8)
            assert float(row["value"]) == pytest.approx(y.sum(), rel=1e-10)


@pytest.mark.gpu
def test_the_storage_follows_from_the_structure(bench):
    expected = dict.fromkeys(["laplace2d", "laplace3d", "laplace3d27"], "diagonals")
    expected |= dict.fromkeys(["random", "powerlaw"], "sorted")
    keys = {"workload": "spmv", "variant": "tuned", "matrix": list(expected), "size": 1234567}
    chosen = {row["matrix"]: row["detail"] for row in bench.run(keys).ok_rows()}
    assert chosen == expected


@pytest.mark.gpu
def test_a_files_storage_follows_from_its_structure(bench):
    random = np.random.default_rng(3)
    shapes = {  # rows, their length, and how far their columns reach
        "compressed-local": (100000, 14, 6000),
        "compressed-wide": (1000, 2400, 1000000),
        "tiles-small": (300, 300, 6000),
    }
    for name, (count, length, reach) in shapes.items():
        rows = np.repeat(np.arange(count), length)
        places = rows, rows + random.integers(reach, size=len(rows))
        matrix = scipy.sparse.coo_matrix((np.ones(len(rows), int), places))
        scipy.io.mmwrite(bench.folder / f"{name}.mtx", matrix)
    rows = bench.run({"workload": "spmv", "variant": "tuned", "matrix": "*.mtx"}).ok_rows()
    assert [row["detail"] for row in rows] == [name.split("-")[0] for name in shapes]


def random_structure(seed):
    """Dense blocks, with some rows and columns removed, on rows of very different lengths."""
    random = np.random.default_rng(seed)
    block, rows, columns = (
        int(random.choice(c)) for c in ([1, 1, 2, 3, 5, 6], *[[9, 700, 30000]] * 2)
    )
    lengths = random.pareto(random.uniform(1, 3), rows) * random.uniform(0.5, 2) * 30000 / rows
    row = np.repeat(np.arange(rows), np.minimum(lengths / block, columns).astype(int))
    reach = random.choice([20, columns])
    column = (row * columns // rows + random.integers(reach, size=len(row))) % columns
    nodes = scipy.sparse.coo_matrix((np.ones(len(row)), (row, column)), shape=(rows, columns))
    matrix = scipy.sparse.kron(nodes, np.ones((block, block)), "csr")
    kept = [np.flatnonzero(random.random(size) < 0.95) for size in matrix.shape]
    matrix = matrix[kept[0]][:, kept[1]]
    matrix.data = random.integers(1, 100, matrix.nnz).astype(float)
    return matrix


@pytest.mark.gpu
def test_every_storage_agrees_with_scipy_on_random_structures(bench):
    """Small integers make the sum exact, and rankbench checks each row."""
    matrices = {f"random{seed}.mtx": random_structure(seed) for seed in range(24)}
    for name, matrix in matrices.items():
        scipy.io.mmwrite(bench.folder / name, matrix, symmetry="general")
    keys = {"workload": "spmv", "variant": "tuned", "storage": storages("spmv"), "min_samples": 1}
    keys["dtype"] = ["f32", "f64"]
    rows = ran(bench.run({**keys, "matrix": list(matrices)}), "not suit")
    for storage in set(keys["storage"]) - {"diagonals"}:
        limit = JAGGED_MAX_ROW if storage == "jagged" else np.inf
        held = [name for name, a in matrices.items() if np.diff(a.indptr).max() <= limit]
        assert sorted(row["matrix"] for row in rows if row["storage"] == storage) == sorted(
            held * 2
        )
    for row in rows:
        matrix = matrices[row["matrix"]]
        y = matrix @ (1 + np.arange(matrix.shape[1]) % 7 / 8)
        is_exact = row["dtype"] == "f64" or y.max() < 2**21
        assert float(row["value"]) == pytest.approx(y.sum(), rel=0 if is_exact else 1e-5), row


@pytest.mark.gpu
def test_sell_sorts_rows_that_would_need_too_much_padding(bench):
    matrix = ragged(5000, 1)
    keys = {"variant": "cusparse-sell", "matrix": save_matrix(bench.folder / "a.mtx", matrix)}
    expected = (matrix @ (1 + np.arange(5000) % 7 / 8)).sum()
    for row in bench.run(
        {"workload": "spmv", **keys, "ranks": [1, 2], "partition": "rows"}, ranks=2
    ).ok_rows():
        assert row["detail"] == "sorted-sell"
        assert float(row["value"]) == pytest.approx(expected, rel=1e-9)


@pytest.mark.gpu
def test_bsr_takes_matrices_of_blocks_and_skips_others(bench):
    if "cusparse-bsr" not in gpu_variants("spmv"):
        pytest.skip("needs a newer cuSPARSE")
    random = np.random.default_rng(4)
    matrices = {}
    for side in (1, 2, 3, 7, 16):
        nodes = scipy.sparse.random(211, 307, 0.01, random_state=side)
        matrix = matrices[f"side{side}.mtx"] = scipy.sparse.kron(nodes, np.ones((side,) * 2), "csr")
        matrix.data = random.integers(0, 9, matrix.nnz).astype(float)
        matrix.eliminate_zeros()
        scipy.io.mmwrite(bench.folder / f"side{side}.mtx", matrix)
    keys = {"variant": "cusparse-bsr", "matrix": list(matrices), "dtype": ["f32", "f64"]}
    rows = ran(bench.run({"workload": "spmv", **keys}), may_skip="padding")
    assert len(rows) == 8
    for row in rows:
        matrix = matrices[row["matrix"]]
        assert matrix.shape[0] % int(row["detail"].split("x")[0]) == 0
        assert float(row["value"]) == (matrix @ (1 + np.arange(matrix.shape[1]) % 7 / 8)).sum()
