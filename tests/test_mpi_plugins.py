"""Plug-ins that get the case's communicator: solvers, allreduces, and any other that asks."""

import subprocess

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

from building import PLUGINS, assert_verdicts, build_example, build_plugin, run_study
from gpu_sharing import options_for, run_over
from harness import clear_preempted, read_csv
from market import save_matrix

pytestmark = pytest.mark.xdist_group("mpi-plugins")

SOLVER = {"workload": "cg", "variant": "mine", "size": 900}
SUM = {"workload": "collective", "variant": "mine", "size": 1001}


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    library = tmp_path_factory.mktemp("plugins") / "solvers.so"
    return [f"--plugin={build_plugin(PLUGINS / 'solvers.c', library, compiler='mpicc')}"]


def test_a_solver_gets_its_rows_under_any_partition(bench, mine):
    keys = {"variant": ["cpu", "mine"], "size": [2, 900], "ranks": [1, 4]}
    run = bench.run(SOLVER | keys | {"partition": ["rows", "blocks"]}, flags=mine, ranks=4)
    rows = run.ok_rows()
    assert "blocks" in {row["layout"] for row in rows}
    for ours, theirs in zip(rows[::2], rows[1::2], strict=True):
        assert (ours["variant"], theirs["variant"]) == ("cpu", "mine")
        assert float(theirs["value"]) == pytest.approx(float(ours["value"]), rel=1e-9)
        assert theirs["iterations"] == ours["iterations"]
        assert float(theirs["error"]) <= 1e-8 < float(theirs["error_bound"]) < 1.1e-8
        assert (theirs["comm_us"], theirs["gb_per_s"], theirs["algorithm"]) == ("", "", "")
    assert "set-up us" in run.process.stdout


def test_a_solver_saves_the_solution_of_a_file_in_the_order_of_its_rows(bench, mine):
    rng = np.random.default_rng(5)
    half = scipy.sparse.random(60, 60, 0.1, random_state=rng)
    matrix = -(half + half.T + 9 * scipy.sparse.identity(60)).tocsr()
    save_matrix(bench.folder / "a.mtx", matrix)
    b = rng.normal(size=(60, 1))
    scipy.io.mmwrite(bench.folder / "b.mtx", b)
    (bench.folder / "parts.txt").write_text("".join(f"{i % 3}\n" for i in rng.permutation(60)))
    keys = {"matrix": "a.mtx", "rhs": "b.mtx", "partition": "parts.txt", "solution": "x.mtx"}
    bench.run({"workload": "cg", "variant": "mine", **keys}, flags=mine, ranks=3).ok_rows()
    x = scipy.io.mmread(bench.folder / "x.mtx").ravel()
    assert x == pytest.approx(scipy.sparse.linalg.spsolve(matrix, b), abs=1e-7)


def test_a_flawed_solver_is_not_ok(bench, mine):
    expected = {
        "stops-early": r"wrong: it stopped after \d+ iterations, where .* is [123]\.\d+e-08 and",
        "once-early": r"wrong: it stopped after .* \(in sample \d\)",
        "no-halo": "wrong: it stopped after",
        "keeps-b": r"wrong: it stopped after .* \(on the same system with -b\)",
        "keeps-x": "wrong: .* and then 0: it starts from an earlier solution",
        "scales-x": "wrong: .* and then 0: it starts from an earlier solution",
        "counts-0": "wrong: it changed x in 0 iterations",
        "nan": "wrong: it stopped after .* is -?nan",
        "overruns": "wrong: .*it wrote past the end of x",
        "no-count": "failed: .*did not set `iterations`",
    }
    keys = {"size": 2500, "flaw": list(expected), "min_samples": 4}
    assert_verdicts(bench.run(SOLVER | keys, flags=mine, ranks=3), expected)


def test_a_solver_that_cannot_reach_the_tolerance_is_not_blamed(bench, mine):
    run = bench.run(
        SOLVER | {"max_iters": 5},
        SOLVER | {"tolerance": 1e-17},
        SOLVER | {"tolerance": 0},
        flags=mine,
    )
    assert [row["status"] for row in run.rows] == ["unconverged", "unconverged", "skipped"]
    causes = "after max_iters = 5", "rounding holds the true residual", "needs a tolerance"
    assert all(cause in row["reason"] for cause, row in zip(causes, run.rows, strict=True))


def test_the_keys_of_our_solvers_do_not_repeat_a_plug_in(bench, mine):
    keys = {"variant": ["mine", "cpu"], "algorithm": ["classic", "pipelined"]}
    rows = bench.run(SOLVER | keys, flags=mine).ok_rows()
    assert sorted(row["variant"] for row in rows) == ["cpu", "cpu", "mine"]


def test_an_allreduce_gets_bus_bandwidth_and_no_comm_us(bench, mine):
    keys = {"variant": ["cpu", "mine"], "in_place": [False, True], "timer": ["wall", "batch"]}
    rows = bench.run(SUM | keys, flags=mine, ranks=3).ok_rows()
    assert len(rows) == 8
    assert len({row["value"] for row in rows}) == 1
    for row in rows:
        algbw = 8 * 1001 / float(row["median_us"]) / 1e3
        assert float(row["busbw_gb_per_s"]) == pytest.approx(algbw * 4 / 3, rel=1e-3)
        assert (row["comm_us"] == "") == (row["variant"] == "mine")
    (halo,) = bench.run(SUM | {"op": "halo"}, flags=mine).rows
    assert (halo["status"], halo["reason"]) == ("skipped", "the variant supports only op allreduce")


def test_a_flawed_allreduce_is_wrong(bench, mine):
    expected = {
        "drops-rank": "checksum of the sum",
        "drops-last": "off by nan",
        "keeps-b": "checksum of the sum",
        "clears-terms": "it wrote to sendbuf",
        "in-f32": "a sum that needs all bits of its type",
    }
    run = bench.run(SUM | {"flaw": list(expected)}, flags=mine, ranks=3)
    assert_verdicts(run, {flaw: f"wrong: .*{cause}" for flaw, cause in expected.items()})


def test_any_variant_may_ask_for_the_communicator(bench, mine):
    benchmark = {"workload": "reduce", "variant": ["mine", "undeclared"], "size": [2, 1000]}
    run = bench.run(benchmark, flags=[*mine, "--predict=4"], ranks=3)
    idle, _, sound, undeclared = run.rows
    assert (idle["status"], "a rank has nothing to work on" in idle["reason"]) == ("skipped", True)
    assert (sound["status"], sound["comm_us"]) == ("ok", "")
    assert undeclared["status"] == "failed"
    assert "rb_mpi_comm needs RB_USES_MPI" in undeclared["reason"]
    (term,) = run.table("prediction_terms")
    assert "sends messages of its own" in term["reason"]
    assert bench.call("report", run.folder).returncode == 0


def test_the_petsc_example(bench, prefix):
    if subprocess.run(["pkg-config", "--exists", "PETSc"], check=False).returncode:
        pytest.skip("needs PETSc")
    study = build_example(prefix, "plugin-petsc", bench.folder)
    flags = ["--set=size=4096", "--set=variant=petsc,cpu", "--set=ranks=1,3"]
    rows = run_study(bench, study, *flags, ranks=3).ok_rows()
    assert [row["variant"] for row in rows] == 2 * ["petsc", "cpu"]
    for multigrid, plain in zip(rows[::2], rows[1::2], strict=True):
        assert 4 * int(multigrid["iterations"]) < int(plain["iterations"])
        assert float(multigrid["setup_us"]) > float(plain["setup_us"])


def test_without_petsc_its_example_says_so(prefix):
    folder = prefix / "share/rankbench/examples/plugin-petsc"
    env = {"PKG_CONFIG_LIBDIR": f"{prefix}/lib/pkgconfig", "PATH": "/usr/bin:/bin"}
    process = subprocess.run(["make"], cwd=folder, env=env, capture_output=True, check=False)
    assert process.returncode != 0
    assert b"This example needs PETSc" in process.stderr


def test_the_allreduce_example_on_the_host(bench, prefix):
    study = build_example(prefix, "plugin-allreduce", bench.folder)
    flags = ["--set=bytes=8,8008", "--set=ranks=1,3", "--set=in_place=false,true"]
    rows = run_study(bench, study, *flags, "--set=variant=mpi-ring", ranks=3).ok_rows()
    assert len(rows) == 8


@pytest.mark.gpu
def test_the_allreduce_example_on_gpus_is_ranked_against_nccl(bench, prefix):
    study = build_example(prefix, "plugin-allreduce", bench.folder, with_cuda=True)
    flags = [f"--plugin={study.parent}/pull_gpu.so"]
    keys = {"workload": "collective", "bytes": [8, 80008], "timer": "batch"}
    own = keys | {"variant": "pull", "comm": ["ipc", "mpi"]}
    run = run_over(bench, "nccl", 3, own, keys | {"variant": "tuned", "comm": "nccl"}, flags=flags)
    statuses = {(row["comm"], row["status"]) for row in run.rows}
    assert statuses == {("ipc", "ok"), ("mpi", "skipped"), ("nccl", "ok")}, run.process.stdout
    clear_preempted(run.folder)
    assert bench.call("report", run.folder).returncode == 0
    ranked = read_csv(run.folder / "report/tables/transports.csv")
    assert (
        sum(row["variant"] == "pull" and float(row["speedup_over_nccl"]) > 0 for row in ranked) == 2
    )
    alone = bench.run(keys | {"variant": "pull"}, flags=flags, **options_for("ipc", 1))
    assert len(alone.ok_rows()) == 2
