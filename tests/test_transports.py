"""Every workload over every transport, and the set-ups that are refused."""

import re

import pytest

import oracles
from declared import gpu_variants
from gpu_sharing import (
    TRANSPORTS,
    gpus_for,
    options_for,
    run_over,
    with_nvshmem_collectives,
    without_mps,
)
from preloading import preload

WORKLOADS = {
    "reduce": {"size": [2, 100003], "op": ["sum", "min"], "dtype": ["f32", "i32"]},
    "spmv": {"matrix": ["laplace2d", "random"], "size": 2500},
    "jacobi1d": {"size": [2, 20, 5003], "init": "random", "tolerance": 0.115},
    "jacobi2d": {"size": [2, 150], "init": "random", "tolerance": 6},
    "jor": {"size": [1, 36], "tolerance": 1e-3},
    "pi-quad": {"size": 1001},
    "pi-mc": {"size": 1001},
    "collective": {
        "size": [1, 1000003],
        "op": ["allreduce", "halo"],
        "dtype": ["bf16", "f32", "f64"],
    },
}
SMALL = {"workload": "reduce", "variant": "tuned", "size": 100}


def over(comm, workload, **keys):
    variants = {"variant": gpu_variants(workload), "comm": comm, "min_samples": 1}
    return {"workload": workload, **variants, **WORKLOADS[workload], **keys}


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_collective(bench, case, ranks):
    benchmark = case("collective", **WORKLOADS["collective"])
    for row in bench.run(benchmark, ranks=ranks).ok_rows():
        message = int(row["size"]) * int(row["dtype"][-2:]) // 8
        assert float(row["bytes"] or 0) == 2 * (ranks - 1) * message
        assert float(row["message_bytes"]) == message
        # AllReduceGetBw in nccl-tests' src/all_reduce.cu. One rank sends nothing, and has no rates.
        algorithm = message / float(row["median_us"]) / 1e3
        expected = [algorithm, algorithm * 2 * (ranks - 1) / ranks] if ranks > 1 else []
        rates = [float(row[name]) for name in ("algbw_gb_per_s", "busbw_gb_per_s") if row[name]]
        assert rates == pytest.approx(expected)


@pytest.mark.gpu
@pytest.mark.slow
@pytest.mark.parametrize("comm", TRANSPORTS)
def test_every_workload_agrees_with_one_rank(bench, comm):
    """In one job, so that the smaller counts also leave ranks idle."""
    counts = [1, 2, 3, 4] if comm == "nvshmem" else [1, 2, 3]
    benchmarks = [over(comm, workload, ranks=counts) for workload in WORKLOADS]
    single = {"dtype": "f32", "accumulator": "same", "tolerance": 0, "max_iters": 9, "size": 999}
    benchmarks.append(over(comm, "jacobi1d", ranks=counts, **single))
    benchmarks.append(over(comm, "collective", size="2^25", dtype="f64", ranks=2))
    run = run_over(bench, comm, counts[-1], *benchmarks)
    rows = [row for row in run.rows if "padding" not in row["reason"]]
    assert [row for row in rows if row["status"] != "ok"] == [], run.stderr
    assert {row["comm"] for row in rows} == {comm}

    alone = {}
    for row in (row for row in rows if row["workload"] != "collective"):
        key = tuple(row[name] for name in ("workload", "variant", "size", "op", "dtype", "matrix"))
        first = alone.setdefault(key, row)
        assert row["iterations"] == first["iterations"], row
        closeness = 1e-4 if row["dtype"] == "f32" else 1e-11
        assert float(row["value"]) == pytest.approx(float(first["value"]), rel=closeness), row
        shared = int(row["ranks"]) > gpus_for(counts[-1])
        assert row["shared_gpu"] == str(shared).lower()
    stopped = alone["jacobi1d", "tuned", "5003", "", "f64", ""]
    assert int(stopped["iterations"]) == oracles.jacobi1d(5003, 0.115, 1000, seed=1)[1]


@pytest.mark.gpu
@pytest.mark.parametrize("comm", TRANSPORTS[1:])
def test_a_nan_on_one_rank_stops_every_solver(bench, comm):
    keys = {"variant": ["textbook", "shuffle", "tuned"], "seed": 13, "size": 36}
    benchmarks = [over(comm, workload, **keys) for workload in ("jacobi1d", "jor")]
    run = run_over(bench, comm, 3, *benchmarks, fault="nan@2")
    assert [(row["status"], row["iterations"]) for row in run.rows] == [("wrong", "1")] * 6


@pytest.mark.gpu
def test_an_nvshmem_halo_needs_no_barrier(bench):
    env = options_for("nvshmem", 3)["env"] | preload("no_nvshmem_barrier", bench.folder)
    halo = over("nvshmem", "collective", op="halo", dtype="f64")
    stencil = over("nvshmem", "jacobi1d", variant=["textbook", "tuned"], size=5003)
    run = run_over(bench, "nvshmem", 3, halo, stencil, env=env)
    assert len(run.ok_rows()) == 4


@pytest.mark.gpu
def test_a_large_sum_between_nodes_takes_a_fixed_number_of_barriers(bench):
    """So it must not be NVSHMEM's own: see gpu_rdxn_segment_threadgroup in its reduce.cuh."""
    env = with_nvshmem_collectives(3) | preload("no_large_nvshmem_sum", bench.folder)
    sizes = [512, 513, 8193, 3 * 2**16, 5000011]
    sums = over("nvshmem", "collective", op="allreduce", size=sizes, ranks=[2, 3])
    run = run_over(bench, "nvshmem", 3, sums, env=env | {"RANKBENCH_NODE_RANKS": "1"})
    assert len(run.ok_rows()) == 30


@pytest.mark.gpu
def test_nvshmems_own_sum_is_right(bench):
    keys = {
        "allreduce": "native",
        "op": "allreduce",
        "size": [3, 200003],
        "in_place": [False, True],
    }
    solve = {**SMALL, "workload": "cg", "comm": "nvshmem", "allreduce": "native"}
    sums = over("nvshmem", "collective", **keys)
    run = run_over(bench, "nvshmem", 3, sums, solve, env=with_nvshmem_collectives(3))
    assert len(run.ok_rows()) == 13


@pytest.mark.gpu
@pytest.mark.parametrize("windows", ["0", "1"])
def test_nccl_is_given_registered_buffers(bench, windows):
    env = options_for("nccl", 2)["env"] | {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "REG"}
    env["NCCL_WIN_ENABLE"] = windows
    benchmark = over("nccl", "collective", size="2^20", op="allreduce", dtype="f64")
    run = run_over(bench, "nccl", 2, benchmark, env=env)
    run.ok_rows()
    # The line is that of ncclRegister, in NCCL's src/register/register.cc. Windows pass it too.
    sizes = re.findall(r"register comm \S+ buffer \S+ size (\d+)", run.process.stdout)
    assert sizes.count(str(2**23)) >= 4, run.process.stdout[-2000:]  # two buffers on two ranks


def assert_refused(run, *words):
    assert run.code == 2, run.stderr
    assert all(word in run.stderr for word in words), run.stderr
    assert "signal" not in run.stderr.lower()


def need_transport(bench, comm):
    if run_over(bench, comm, 1, {**SMALL, "comm": comm}).code:
        pytest.fail(f"{comm} does not run on one rank")


@pytest.mark.gpu
def test_an_mpi_that_is_not_cuda_aware_is_refused(bench):
    options = {"ranks": 2, "env": {"OMPI_MCA_opal_cuda_support": "false"}}
    run = bench.run({**SMALL, "comm": "mpi-gpu"}, **options)
    if run.code == 0:
        pytest.skip("this MPI is CUDA-aware")
    assert_refused(run, "not CUDA-aware", "comm: mpi")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("comm", "remedy"), [("nccl", "one rank for each GPU"), ("nvshmem", "MPS")]
)
def test_a_shared_gpu_is_refused(bench, comm, remedy):
    need_transport(bench, comm)
    env = {**options_for("mpi", 2)["env"], **without_mps(bench.folder), "CUDA_VISIBLE_DEVICES": "0"}
    assert_refused(bench.run({**SMALL, "comm": comm}, ranks=2, env=env), "share a GPU", remedy)


@pytest.mark.gpu
@pytest.mark.parametrize("comm", TRANSPORTS[1:])
def test_each_rank_may_see_only_its_own_gpu(bench, comm):
    if gpus_for(2) < 2:
        pytest.skip("needs two GPUs")
    binding = ["sh", "-c", 'CUDA_VISIBLE_DEVICES=$OMPI_COMM_WORLD_RANK exec "$@"', "sh"]
    run_over(bench, comm, 2, over(comm, "collective"), through=binding).ok_rows()


@pytest.mark.gpu
def test_nvshmem_is_refused_where_only_ptx_runs(bench):
    """The variable makes the driver ignore machine code, as it must on a newer GPU."""
    need_transport(bench, "nvshmem")
    run = bench.run({**SMALL, "comm": "nvshmem"}, env={"CUDA_FORCE_PTX_JIT": "1"})
    assert_refused(run, "NVSHMEM kernels do not load", "CUDA_ARCH=")


@pytest.mark.gpu
def test_a_symmetric_heap_that_is_too_small_is_named(bench):
    heap = {"NVSHMEM_DISABLE_CUDA_VMM": "1", "NVSHMEM_SYMMETRIC_SIZE": "16M"}
    benchmark = over("nvshmem", "collective", size=["2^24", 8], op="halo", dtype="f64")
    env = {**options_for("nvshmem", 2)["env"], **heap}
    large, small = run_over(bench, "nvshmem", 2, benchmark, env=env).rows
    assert (large["status"], small["status"]) == ("skipped", "ok")
    assert "raise NVSHMEM_SYMMETRIC_SIZE" in large["reason"]
