"""What `run --predict` measures, refuses and resumes, on ranks that seem to fill several nodes."""

import os
import re
import signal
import subprocess
import time

import numpy as np
import pytest
import scipy.sparse

from building import build_plugin
from gpu_sharing import options_for, run_over
from harness import ROOT, Run, read_csv
from market import save_matrix

SUM = {"workload": "reduce", "variant": "cpu", "size": 1000}
STREAM = {**SUM, "workload": "stream"}
SOLVE = {"variant": "cpu", "tolerance": 0, "max_iters": 7}
SPMV_BY_ROWS = {"workload": "spmv", "variant": "cpu", "partition": "rows"}
DOUBLE = 8
FILLING = ("node_ranks", "measured_node_ranks")


def cluster(ranks_per_node, fault="none"):
    env = {"RANKBENCH_RANKS_PER_NODE": str(ranks_per_node), "OMP_NUM_THREADS": "1"}
    return {"fault": fault, "env": env}


def predict(bench, counts, *benchmarks, ranks=2, per_node=1, flags=()):
    flags = [f"--predict={counts}", *flags]
    return bench.run(*benchmarks, flags=flags, ranks=ranks, **cluster(per_node))


def terms_of(run, row, ranks, *columns, **wanted):
    wanted = {"case": row["case"], "ranks": ranks, **wanted}
    return [
        tuple(int(term[name]) if term[name].isdecimal() else term[name] for name in columns)
        for term in run.table("prediction_terms")
        if all(term[name] == str(value) for name, value in wanted.items())
    ]


def calls_of(run, row, ranks):
    columns = ("term", "calls", "bytes", "peers")
    found = terms_of(run, row, ranks, *columns, measured_ranks=row["ranks"], reason="")
    assert found, run.stderr
    assert found.pop()[0] == "compute"
    return found


def reasons(run):
    return [row["reason"] for row in run.table("prediction_terms") if row["term"] == "compute"]


def test_each_workload_gives_the_calls_that_it_makes_at_the_target(bench):
    cg = {"workload": "cg", "size": 64 * 64, **SOLVE}
    run = predict(
        bench,
        16,
        SUM,
        STREAM,
        {"workload": "pi-mc", "variant": "cpu", "size": 1000, "scaling": "weak"},
        {"workload": "jacobi1d", "size": 1000, "check_every": 2, **SOLVE},
        {"workload": "jacobi2d", "size": 63, "scaling": ["strong", "weak"], **SOLVE},
        {"workload": "jor", "size": 64 * 64, **SOLVE},
        {**cg, "algorithm": ["classic", "pipelined"], "preconditioner": "jacobi"},
    )
    one_sum, each_sweep = ("allreduce", 1, DOUBLE, ""), ("allreduce", 7, DOUBLE, "")
    four_sides = (4 * 16 * DOUBLE, 4)
    assert [calls_of(run, row, 16) for row in run.ok_rows()] == [
        [one_sum],
        [],
        [one_sum],
        [("halo", 7, 2 * DOUBLE, 2), ("allreduce", 3, DOUBLE, "")],
        [("halo", 7, *four_sides), each_sweep],
        [("halo", 7, 2 * (63 + 64) * DOUBLE, 4), each_sweep],  # 16 times the points
        [("halo", 7, *four_sides), each_sweep],
        # The first sum of cg is the norm of b.
        [("allreduce", 8, DOUBLE, ""), ("halo", 8, *four_sides), ("allreduce", 8, 2 * DOUBLE, "")],
        [one_sum, ("halo", 10, *four_sides), ("allreduce", 8, 3 * DOUBLE, "")],
    ]
    overlaps = [terms_of(run, row, 16, "overlap_us", term="allreduce") for row in run.rows[-2:]]
    assert [[float(us) > 0 for (us,) in own] for own in overlaps] == [[False, False], [False, True]]
    assert "measured the terms of 9 of 9 predictions" in run.stderr


def test_a_share_makes_the_iterations_that_the_whole_solve_needed(bench):
    run = predict(
        bench, 8, {"workload": "jacobi1d", "variant": "cpu", "size": 32, "max_iters": 10**5}
    )
    (row,) = run.ok_rows()
    assert int(row["iterations"]) > 100
    assert {call[1] for call in calls_of(run, row, 8)} == {int(row["iterations"])}


@pytest.mark.parametrize("columns", [300, 170])
def test_the_halo_of_a_matrix_file_is_that_of_its_partition_at_the_target(bench, columns):
    matrix = scipy.sparse.random(300, columns, 0.03, "csr", random_state=1)
    path = save_matrix(bench.folder / "a.mtx", matrix)
    run = predict(bench, 8, {**SPMV_BY_ROWS, "matrix": path})

    def even_starts(total):
        return np.cumsum([0] + [len(part) for part in np.array_split(range(total), 8)])

    rows = np.searchsorted(matrix.indptr, even_starts(matrix.nnz))
    owners = rows if columns == 300 else even_starts(columns)
    halos = []
    heaviest = np.argmax(np.diff(matrix.indptr[rows] + rows))
    for part in (heaviest, 6):
        needed = np.unique(matrix[rows[part] : rows[part + 1]].indices)
        peers = np.searchsorted(owners, needed, "right") - 1
        halos.append((DOUBLE * (peers != part).sum(), len(set(peers) - {part})))
    assert calls_of(run, run.ok_rows()[0], 8) == [("halo", 1, *max(halos))]


def test_the_part_with_one_long_row_is_among_the_shares(bench):
    matrix = scipy.sparse.eye(640, format="lil")
    matrix[300, 200:400] = 1
    path = save_matrix(bench.folder / "a.mtx", matrix.tocsr())
    run = predict(bench, 16, {**SPMV_BY_ROWS, "matrix": path})
    # Of the 839 entries, its part has those from 5 * 53 on, and so the rows 265 to 300.
    assert calls_of(run, run.ok_rows()[0], 16)[0][:3] == ("halo", 1, (200 - 36) * DOUBLE)


def test_with_more_ranks_than_rows_a_share_still_has_a_row(bench):
    mesh, line = ({"workload": name, "size": 31, **SOLVE} for name in ("jacobi2d", "jacobi1d"))
    run = predict(bench, 512, mesh, line, {"workload": "cg", "size": 256, **SOLVE})
    halos = [max(calls_of(run, row, 512))[2:] for row in run.ok_rows()]  # "halo" sorts last
    assert halos == [(2 * (4 + 1) * DOUBLE, 4), (2 * DOUBLE, 2), (4 * DOUBLE, 4)]


def test_a_right_hand_side_that_is_zero_in_the_shares_does_not_stop_them(bench):
    rhs = save_matrix(bench.folder / "b.mtx", np.eye(256, 1))
    run = predict(bench, 16, {"workload": "cg", "size": 256, "rhs": rhs, **SOLVE})
    assert reasons(run) == ["", ""]


def test_a_plugin_is_predicted_with_the_ranks_of_the_target(bench):
    library = build_plugin(ROOT / "examples/plugin-workload/heat.c", bench.folder / "heat.so")
    run = predict(bench, "64,65", {"workload": "heat", "size": 64}, flags=[f"--plugin={library}"])
    (row,) = run.ok_rows()
    assert calls_of(run, row, 64) == [("halo", 1, 2 * DOUBLE, 2), ("allreduce", 1, DOUBLE, "")]
    assert terms_of(run, row, 65, "reason") == [("every rank needs a point",)]


def test_a_curve_is_replayed_within_and_between_nodes_and_reported(bench):
    curve = {"workload": "jacobi1d", "size": 600, "ranks": [1, 6, 3], **SOLVE}
    run = predict(bench, 48, curve, {"workload": "collective"}, ranks=6, per_node=3)
    rows = run.ok_rows()
    assert len(rows) == 4
    assert {term["case"] for term in run.table("prediction_terms")} == {rows[1]["case"]}
    where = ("measured_ranks", "measured_nodes")
    for ranks in (48, 6):
        found = terms_of(run, rows[1], ranks, *where, term="halo")
        assert found == [(2, 1), (3, 1), (4, 2), (6, 2)]

    # The share is part 1, in the middle of a node of three.
    assert set(terms_of(run, rows[1], 48, "peers", "node_peers", term="halo")) == {(2, 2)}
    assert terms_of(run, rows[1], 48, *FILLING, term="compute") == [(3, 3)]

    assert bench.call("report", run.folder, "--only=jacobi1d").returncode == 0
    (predicted,) = read_csv(run.folder / "report/tables/predicted.csv")
    (times,) = terms_of(run, rows[1], 48, "time_us", "wait_us", term="compute")
    assert (predicted["ranks"], predicted["base_ranks"]) == ("48", "6")
    assert float(predicted["compute_us"]) == pytest.approx(sum(map(float, times)) / 7, rel=1e-3)
    assert float(predicted["time_us"]) > float(predicted["compute_us"])


@pytest.mark.parametrize(
    ("counts", "benchmark", "ranks", "expected"),
    [
        ("8,9", SUM, 2, ["", "", "which holds 8 such ranks, so the network between nodes"]),
        ("4", SUM, 1, ["one rank sends no message"]),
        ("4096", STREAM, 1, ["", ""]),
    ],
)
def test_what_one_node_cannot_know_is_refused(bench, counts, benchmark, ranks, expected):
    run = predict(bench, counts, benchmark, ranks=ranks, per_node=2)
    run.ok_rows()
    assert ("warning: a prediction will be refused" in run.stderr) == any(expected)
    for reason, part in zip(reasons(run), expected, strict=True):
        assert (part in reason and part in run.stderr) if part else not reason


def test_a_matrix_is_refused_where_its_partition_is_out_of_reach(bench):
    spmv = {"workload": "spmv", "variant": "cpu", "size": 4096}
    run = predict(bench, f"64,{2**20}", {**spmv, "matrix": "random", "scaling": "weak"})
    assert reasons(run)[:2] == ["", ""]
    assert calls_of(run, run.ok_rows()[0], 64)[0][3] == 63
    assert "too many to compute its partition" in reasons(run)[2]


def test_many_neighbours_are_replayed_on_uneven_nodes(bench):
    spmv = {"workload": "spmv", "variant": "cpu", "size": 2**14, "matrix": "random"}
    run = predict(bench, 64, spmv, ranks=5, per_node=2)
    found = terms_of(
        run, run.ok_rows()[0], 64, "measured_ranks", "peers", "node_peers", term="halo"
    )
    assert found == [(ranks, 63, 1) for ranks in (2, 4, 5)]


def test_a_mesh_is_predicted_for_512_ranks(bench, data):
    mesh = str(data / "meshes/drilled-block.mtx.gz")
    run = predict(bench, 512, {"workload": "spmv", "variant": "cpu", "matrix": mesh})
    assert reasons(run) == ["", ""]
    assert calls_of(run, run.ok_rows()[0], 512)[0][3] > 8


def predict_on_one_node(bench, cores, counts, *benchmarks, flags=()):
    """Two ranks on a node of 8 cores, of which each has `cores`."""
    node = cluster(2, "stand-ins")
    node["env"]["RANKBENCH_CORES_PER_RANK"] = str(cores)
    seeded = [{**benchmark, "seed": 13} for benchmark in benchmarks]
    return bench.run(*seeded, flags=[f"--predict={counts}", *flags], ranks=2, **node)


@pytest.mark.parametrize(
    ("cores", "ranks", "working"), [(4, 8, 8), (4, 5, 5), (2, 8, 4), (1, 8, 2)]
)
def test_stand_ins_fill_the_node_as_far_as_the_job_has_cores(bench, cores, ranks, working):
    run = predict_on_one_node(bench, cores, ranks, SUM)
    (row,) = run.ok_rows()
    assert terms_of(run, row, ranks, *FILLING, term="compute") == [(ranks, working)]
    assert run.stderr.count(f"a stand-in runs one of {ranks} parts") == working - 2
    assert "one of 2 parts" not in run.stderr  # the self-test's node is as full as it was
    assert ("not as full as the target's" in run.stderr) == (working < ranks)


def test_a_target_that_fills_the_node_costs_one_node(bench):
    run = predict_on_one_node(bench, 1, 8, SUM)
    assert bench.call("report", run.folder, "--solves=10").returncode == 0
    costs = read_csv(run.folder / "report/tables/allocation.csv")
    assert [row["nodes"] for row in costs if row["ranks"] == "8"] == ["1"]


def test_each_workload_can_have_stand_ins(bench):
    solvers = [{"workload": name, "size": 256, **SOLVE} for name in ("jacobi1d", "jacobi2d", "jor")]
    cg = {"workload": "cg", "size": 256, **SOLVE, "algorithm": ["classic", "pipelined"]}
    others = [{**SUM, "workload": name, "size": 4096} for name in ("spmv", "stream", "pi-mc")]
    run = predict_on_one_node(bench, 2, 4, *solvers, cg, *others)
    found = [terms_of(run, row, 4, *FILLING, "wait_ranks", term="compute") for row in run.ok_rows()]
    assert found == [[(4, 4, 4)]] * 8


def test_a_plugin_never_runs_in_two_threads(bench):
    library = build_plugin(ROOT / "examples/plugin-workload/heat.c", bench.folder / "heat.so")
    heat = {"workload": "heat", "size": 64}
    run = predict_on_one_node(bench, 4, 8, heat, flags=[f"--plugin={library}"])
    assert terms_of(run, run.ok_rows()[0], 8, *FILLING, term="compute") == [(8, 2)]
    assert "a stand-in" not in run.stderr


def test_ranks_that_share_cores_are_refused_once(bench):
    crowded = {"OMP_NUM_THREADS": "1", "OMPI_MCA_hwloc_base_binding_policy": "none"}
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    benchmark = {**SUM, "seed": [1, 2]}
    run = bench.run(benchmark, flags=["--predict=4"], ranks=2, through=one_core, env=crowded)
    assert [row["shared_cores"] for row in run.ok_rows()] == ["true", "true"]
    assert reasons(run) == ["its ranks shared cores; give each rank its own"] * 2
    assert run.stderr.count("cannot predict") == 1


@pytest.mark.gpu
def test_ranks_that_share_a_gpu_are_refused(bench):
    one_gpu = {"CUDA_VISIBLE_DEVICES": "0"}
    run = bench.run({**SUM, "variant": "tuned"}, flags=["--predict=4"], ranks=2, env=one_gpu)
    assert reasons(run) == ["its ranks shared a GPU; give each rank its own"]


@pytest.mark.gpu
def test_gpu_variants_give_their_calls(bench):
    """On nodes of one rank each, a GPU seems to be that rank's own."""
    solve = {"workload": "jacobi1d", "size": 2**16, **SOLVE, "variant": ["textbook", "tuned"]}
    run = predict(bench, 16, {**SUM, "variant": ["cub", "tuned"]}, solve)
    kinds = [{call[0] for call in calls_of(run, row, 16)} for row in run.ok_rows()]
    assert kinds == [{"allreduce"}] * 2 + [{"halo", "allreduce"}] * 2


@pytest.mark.gpu
def test_cg_on_the_gpu_gives_its_calls(bench):
    variants = ["textbook", "library", "tuned", "reproducible"]
    cg = {"workload": "cg", "size": 32 * 32, **SOLVE, "algorithm": "pipelined", "variant": variants}
    run = predict(bench, 16, cg)
    halo, superaccumulator = ("halo", 10, 4 * 8 * DOUBLE, 4), 80 * DOUBLE
    assert [calls_of(run, row, 16) for row in run.ok_rows()] == [
        [("allreduce", 1, size, ""), halo, ("allreduce", 8, 2 * size, "")]
        for size in (*[DOUBLE] * 3, superaccumulator)
    ]


# Enough iterations for graphs. Only the resident kernel holds the sums of pipelined cg.
SMALL_SOLVE = {**SOLVE, "variant": "tuned", "max_iters": 100, "seed": 13}
SMALL_CG = {**SMALL_SOLVE, "workload": "cg", "size": 64 * 64, "algorithm": "pipelined"}
SMALL_STENCIL = {**SMALL_SOLVE, "workload": "jacobi2d", "size": 256, "max_iters": 400}


def predict_over(bench, comm, counts, *benchmarks, per_node=2, **env):
    """Two ranks, on nodes that seem to have four GPUs."""
    node = cluster(per_node, "paths")
    node["env"] |= {**options_for(comm, 2)["env"], "RANKBENCH_GPUS_PER_NODE": "4", **env}
    cases = [{**benchmark, "comm": comm} for benchmark in benchmarks]
    run = run_over(bench, comm, 2, *cases, flags=[f"--predict={counts}"], **node)
    run.ok_rows()
    return run


def paths_of(run, workload, ranks):
    return set(re.findall(rf"^path: {workload} \S+ {ranks} (\w+ \w+)$", run.stderr, re.M))


def assert_all_measured(run):
    assert set(reasons(run)) == {""}, run.stderr
    replays = [term for term in run.table("prediction_terms") if term["term"] != "compute"]
    assert {0 <= float(term["hidden_share"]) <= 1 for term in replays} == {True}


def test_a_cpu_makes_every_call_itself_and_measures_the_overlap(bench):
    cg = {**SMALL_CG, **SOLVE}
    run = bench.run(cg, flags=["--predict=4"], ranks=2, **cluster(1, "paths"))
    assert_all_measured(run)
    assert paths_of(run, "cg", 4) == {"halo host", "allreduce host"}


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("comm", "of_matrix", "of_stencil"),
    [("mpi", "host", "host"), ("ipc", "kernel", "graph"), ("nvshmem", "kernel", "graph")],
)
def test_a_share_on_the_gpu_takes_the_path_of_its_transport(bench, comm, of_matrix, of_stencil):
    jor = {**SMALL_SOLVE, "workload": "jor", "size": 64 * 64}
    total = {**SUM, "variant": "tuned"}
    run = predict_over(bench, comm, 4, SMALL_CG, jor, SMALL_STENCIL, total)
    assert_all_measured(run)
    for workload, path in (("cg", of_matrix), ("jor", of_matrix), ("jacobi2d", of_stencil)):
        assert paths_of(run, workload, 4) == {f"halo {path}", f"allreduce {path}"}, workload


@pytest.mark.gpu
def test_a_share_on_the_gpu_that_is_not_resident_takes_a_graph(bench):
    run = predict_over(bench, "ipc", 4, SMALL_CG, RANKBENCH_NO_RESIDENT="1")
    assert_all_measured(run)
    assert paths_of(run, "cg", 4) == {"halo kernel", "allreduce graph"}


@pytest.mark.gpu
@pytest.mark.parametrize("comm", ["nvshmem", "nccl"])
def test_a_share_on_the_gpu_takes_a_graph_across_nodes(bench, comm):
    run = predict_over(bench, comm, 8, {**SMALL_CG, "max_iters": 40}, per_node=1)
    assert_all_measured(run)
    assert paths_of(run, "cg", 8) == {"halo graph", "allreduce graph"}


@pytest.mark.gpu
def test_ipc_on_the_gpu_is_not_predicted_across_nodes(bench):
    run = predict_over(bench, "ipc", 5, {**SUM, "variant": "tuned"})
    (reason,) = reasons(run)
    assert "within one node" in reason
    assert reason.endswith("use comm: nvshmem or nccl")


@pytest.mark.parametrize(
    ("counts", "said"),
    [("1", "is not above this job's 1 rank"), ("4,x", "--predict: "), ("2^21", "to 1048576")],
)
def test_bad_counts_are_refused_before_anything_runs(bench, counts, said):
    run = bench.run(SUM, flags=[f"--predict={counts}"])
    assert (run.code, run.folder.exists()) == (2, False)
    assert said in run.stderr


def resume(bench, *flags, fault="none"):
    arguments = ["run", bench.folder / "config.yaml", "--out=out", "--resume", *flags]
    return Run(bench.call(*arguments, **cluster(1, fault)), bench.folder / "out")


def targets(run):
    return [int(row["ranks"]) for row in run.table("prediction_terms")]


def test_predictions_are_added_to_a_finished_run_and_a_torn_one_is_measured_again(bench):
    bench.config(STREAM)
    results = (resume(bench).folder / "results.csv").read_bytes()
    assert targets(resume(bench, "--predict=4,4")) == [1, 4]
    file = bench.folder / "out/prediction_terms.csv"
    file.write_bytes(file.read_bytes()[:-5])
    run = resume(bench, "--predict=8,4")
    assert (run.code, targets(run)) == (0, [1, 8, 4])
    assert (run.folder / "results.csv").read_bytes() == results
    assert not (run.folder / "prediction.pending").exists()


def test_a_share_that_crashes_costs_only_its_own_prediction(bench):
    bench.config({**STREAM, "seed": [1, 13]})
    assert resume(bench, "--predict=4", fault="crash-in-share").code == -signal.SIGABRT
    assert (bench.folder / "out/prediction.pending").exists()
    run = resume(bench, "--predict=4", fault="crash-in-share")
    assert len(run.ok_rows()) == 2
    assert ["SIGABRT" in reason for reason in reasons(run)] == [False, False, False, True]


def test_a_share_that_is_killed_again_and_again_is_given_up(bench):
    bench.config({**STREAM, "seed": [13, 1]})
    runs = [resume(bench, "--predict=4", fault="kill-in-share") for _ in range(4)]
    assert [run.code for run in runs] == [-signal.SIGKILL] * 3 + [0]
    assert ["ended 3 times" in reason for reason in reasons(runs[-1])] == [
        False,
        True,
        False,
        False,
    ]


def test_a_preempted_share_is_no_success_and_is_measured_again(bench):
    bench.config({**STREAM, "seed": 13})
    assert "the terms of 0 of 1" in resume(bench, "--predict=4", fault="preempted-share").stderr
    run = resume(bench, "--predict=4")
    assert ("the terms of 1 of 1" in run.stderr, targets(run)) == (True, [1, 4, 1, 4])
    assert bench.call("report", run.folder).returncode == 0
    assert [row["ranks"] for row in read_csv(run.folder / "report/tables/predicted.csv")] == ["4"]


def test_a_signal_stops_the_predictions_and_they_can_be_resumed(bench):
    config = bench.config({**STREAM, "max_seconds": 0.1, "target_ci": 0, "size": 2**22})
    counts = range(2, 22)
    flags = ["--out=out", "--predict=" + ",".join(map(str, counts))]
    with subprocess.Popen(
        bench.command("run", config, *flags, fault="none"),
        env=bench.environment(**cluster(1)),
        cwd=bench.folder,
    ) as process:
        while not (bench.folder / "out/prediction_terms.csv").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == 75
    assert (bench.folder / "out/prediction.pending").exists()
    run = resume(bench)
    assert (run.code, targets(run)) == (0, [1, *counts])
