"""The resident kernel on matrices that it must reorder, pad, stream or refuse."""

import shutil

import numpy as np
import pytest
import scipy.io
from scipy import sparse

from declared import words
from gpu_sharing import run_over, without_mps
from make_matrices import Patterns, definite, with_blocks

pytestmark = [pytest.mark.gpu, pytest.mark.whole_gpu]

SOLVE = {"variant": "tuned", "comm": "ipc", "tolerance": 0, "max_iters": 12, "min_samples": 1}


def write(folder, name, pattern, random):
    matrix = sparse.csr_matrix(pattern, dtype=np.float64)
    matrix.data = random.uniform(0.1, 1, matrix.nnz)
    scipy.io.mmwrite(folder / f"{name}.mtx", definite(matrix) + sparse.eye(matrix.shape[0]))
    return f"{name}.mtx"


def shuffled_meshes(folder, nodes):
    """The second has rows that no other row reaches, and the third rows of 1 to 100 entries."""
    make = Patterns(np.random.default_rng(5), 1)
    plate = sparse.block_diag([make.mesh(nodes, 2), sparse.eye(nodes // 3)], "csr")
    blocks = with_blocks(make.mesh(nodes // 20, 3), 3)
    kept = make.random.random(blocks.shape[0]) < 0.8
    patterns = {"solid": make.mesh(nodes // 3, 3), "plate": plate, "blocks": blocks[kept][:, kept]}
    return [write(folder, name, make.shuffled(of), make.random) for name, of in patterns.items()]


def assert_like_the_cpu(rows):
    def key(row):
        names = ("workload", "matrix", "dtype", "algorithm", "preconditioner")
        return tuple(row[name] for name in names)

    of_cpu = {key(row): float(row["value"]) for row in rows if row["variant"] == "cpu"}
    for row in (row for row in rows if row["variant"] == "tuned"):
        assert row["detail"] == "resident", (key(row), row["ranks"])
        closeness = 1e-3 if row["dtype"] == "f32" else 1e-9
        assert float(row["value"]) == pytest.approx(of_cpu[key(row)], rel=closeness), row


def with_cpu(*benchmarks):
    return [*benchmarks, *({**keys, "variant": "cpu", "ranks": 1} for keys in benchmarks)]


def test_shuffled_meshes_give_the_cpus_result(bench):
    keys = {**SOLVE, "matrix": shuffled_meshes(bench.folder, 45000), "partition": "rows"}
    keys |= {"ranks": 1, "dtype": ["f32", "f64"]}
    cg = {"workload": "cg", **keys, "algorithm": words("cg", "algorithm")}
    split = {"ranks": 3, "partition": "auto", "dtype": "f64"}
    benchmarks = with_cpu(cg, {"workload": "jor", **keys})
    benchmarks += [{**cg, **split}, {"workload": "jor", **keys, **split}]
    assert_like_the_cpu(run_over(bench, "ipc", 3, *benchmarks).ok_rows())


def test_vectors_and_entries_that_do_not_fit_are_streamed(bench):
    keys = {**SOLVE, "ranks": 2, "matrix": "laplace2d", "size": 700000}
    cg = {"workload": "cg", **keys, "preconditioner": ["none", "jacobi"]}
    rows = run_over(bench, "ipc", 2, *with_cpu(cg, {"workload": "jor", **keys})).ok_rows()
    if not any(name in rows[0]["device"] for name in ("H100", "H200")):
        pytest.skip("the size is chosen for the shared memory of an H100")
    assert_like_the_cpu(rows)


def test_one_long_row_leaves_the_system_to_the_other_kernels(bench):
    arrow = sparse.lil_matrix((20000, 20000))
    arrow[0, ::8] = 1
    name = write(bench.folder, "arrow", arrow, np.random.default_rng(5))
    (row,) = bench.run({"workload": "cg", **SOLVE, "matrix": name}).ok_rows()
    assert row["detail"] != "resident"


@pytest.mark.outside_mps
@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_compute_sanitizer_is_clean(bench, tool):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    keys = {**SOLVE, "matrix": shuffled_meshes(bench.folder, 6000), "max_iters": 3}
    run = bench.run(
        {"workload": ["cg", "jor"], **keys},
        through=["compute-sanitizer", "--tool", tool, "--error-exitcode", "99"],
        env={"RANKBENCH_NO_GUARDS": "1", **without_mps(bench.folder)},
    )
    assert "SUMMARY: 0 " in run.process.stdout, run.process.stdout[-6000:]
    assert {row["detail"] for row in run.ok_rows()} == {"resident"}
