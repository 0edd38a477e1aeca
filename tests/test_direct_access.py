"""Kernels that communicate by themselves: the paths that they take, and how they fail."""

import pytest

from declared import words
from gpu_sharing import options_for, run_over, without_mps

pytestmark = pytest.mark.gpu

SOLVE = {"variant": "tuned", "size": 2500, "min_samples": 1}
SUM = {"workload": "collective", "variant": "tuned", "comm": "ipc", "size": 8}


def solvers(comm):
    keys = {**SOLVE, "comm": comm, "ranks": [1, 3], "matrix": ["laplace2d", "laplace3d27"]}
    methods = {"algorithm": words("cg", "algorithm"), "preconditioner": ["none", "jacobi"]}
    return [{"workload": "cg", **keys, **methods}, {"workload": "jor", **keys, "tolerance": 1e-3}]


@pytest.mark.parametrize(
    ("comm", "other_path"),
    [
        ("ipc", {"RANKBENCH_NO_RESIDENT": "1"}),
        ("nvshmem", {"RANKBENCH_NO_RESIDENT": "1", "RANKBENCH_NODE_RANKS": "2"}),
    ],
)
def test_the_resident_kernel_and_the_graph_solve_alike(bench, comm, other_path):
    resident = run_over(bench, comm, 3, *solvers(comm)).ok_rows()
    env = options_for(comm, 3)["env"] | other_path
    graph = run_over(bench, comm, 3, *solvers(comm), env=env).ok_rows()
    assert len(graph) == 28
    for one, other in zip(resident, graph, strict=True):
        assert (one["detail"] == "resident", other["detail"] == "resident") == (True, False)
        assert one["iterations"] == other["iterations"], one
        assert float(one["value"]) == pytest.approx(float(other["value"]), rel=1e-9)


@pytest.mark.parametrize("comm", ["mpi", "nccl", "nvshmem", "ipc"])
def test_every_allreduce_serves_the_sums_and_the_solvers(bench, comm):
    keys = {"comm": comm, "allreduce": ["auto", "one-shot", "two-shot"], "min_samples": 1}
    sums = {"size": [1, 513, 100003], "dtype": ["f32", "f64"], "in_place": [False, True]}
    solver = {**SOLVE, **keys, "tolerance": 0.1}
    run = run_over(
        bench,
        comm,
        3,
        {**SUM, **keys, **sums},
        {**SUM, **keys, "size": 5000011, "dtype": "f64"},
        {"workload": "cg", **solver, "algorithm": ["classic", "pipelined"]},
        {"workload": "cg", **solver, "variant": "reproducible"},
        {"workload": "jor", **solver, "tolerance": 0, "max_iters": 50},
    )
    assert len(run.ok_rows()) == 3 * 17


def test_a_long_spmv_beside_nccls_exchange_is_right(bench):
    """It runs in several waves of blocks."""
    keys = {**SOLVE, "comm": "nccl", "size": 2**22}
    solve = {"workload": ["cg", "jor"], **keys, "tolerance": 0, "max_iters": 9}
    rows = run_over(bench, "nccl", 2, {"workload": "spmv", **keys}, solve).ok_rows()
    assert [row["detail"] for row in rows] == ["diagonals"] * 3


@pytest.mark.parametrize(
    "benchmark",
    [
        SUM,
        {**SUM, "op": "halo"},
        {"workload": "spmv", **SOLVE},
        {"workload": "cg", **SOLVE},
        {"workload": "cg", **SOLVE, "storage": "tiles"},
        {"workload": "jor", **SOLVE},
    ],
    ids=["sum", "halo", "spmv", "resident cg", "graph of cg", "jor"],
)
def test_a_missing_signal_fails_its_case_and_the_next_one_runs(bench, benchmark):
    keys = {**benchmark, "comm": "ipc", "case_timeout": 6}
    run = run_over(bench, "ipc", 2, {**keys, "seed": 13}, keys, fault="missing-signal@1")
    assert [row["status"] for row in run.rows] == ["failed", "ok"], run.stderr
    assert "waited" in run.rows[0]["reason"]


def test_a_stale_slot_is_wrong(bench):
    run = run_over(bench, "ipc", 2, {**SUM, "seed": [13, 1]}, fault="stale-slot@1")
    assert [row["status"] for row in run.rows] == ["wrong", "ok"]


@pytest.mark.outside_mps
def test_a_stalled_rank_fails_its_case_and_frees_the_gpu(bench):
    """The job is killed, which an MPS might not survive."""
    env = without_mps(bench.folder)
    run = bench.run({**SUM, "seed": 13, "case_timeout": 4}, ranks=2, fault="hang@1", env=env)
    assert [row["status"] for row in run.rows] == ["failed"]
    bench.run(SUM, ranks=2, env=env).ok_rows()
