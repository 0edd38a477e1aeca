"""On folders with known numbers, the report's winners, ties, ratios and efficiencies are right."""

import random
import re

import pytest
from pytest import approx

from folders import Analysis, case, write_run


@pytest.fixture
def analyse(tmp_path):
    return lambda cases, **options: Analysis(write_run(tmp_path / "run", cases, **options))


def sweep(times, **columns):
    """Each variant's times at sizes 2^10, 2^11, ..."""
    return [
        case(variant, time, 2**exponent, **columns)
        for variant, own in times.items()
        for exponent, time in enumerate(own, 10)
    ]


def test_the_lead_is_told_with_its_sizes_margins_and_changes(analyse):
    found = analyse(sweep({"cub": [15, 24, 40, 80, 100], "tuned": [10, 20, 40.1, 88, 125]}))
    assert found.column("winners", "winner") == ["tuned", "tuned", "", "cub", "cub"]
    (row,) = found.summary
    assert [str(row[name]) for name in ("fastest", "lead")] == ["tuned", "1.05× over cub"]
    assert row["lead"].detail == "0.80× to 1.50×"
    assert row["changes"].text == "cub leads at size 2^13 to 2^14"
    assert row["changes"].detail == "tuned wins 2 of 5, ties 1"


@pytest.mark.parametrize(
    ("times", "lead"),
    [
        ({"tuned": [10, 10], "cub": [20, 90], "cub-atomic": [90, 20]}, "2.00× over best peer"),
        ({"tuned": [10, 10], "reproducible": [11, 11], "cub": [30, 30]}, "3.00× over cub"),
        ({"tuned": [10, 10], "cub-block": [11, 11], "cub": [30, 30]}, "3.00× over cub"),
        ({"tuned": [10, 10], "shuffle": [10, 10], "cub": [30, 30]}, "3.00× over cub"),
        ({"tuned": [10, 10], "shuffle": [11, 11], "cub": [30]}, "3.00× over cub"),
        ({"tuned": [10, 10], "shuffle": [20, 90], "shared": [90, 20]}, "2.00× over next best"),
        ({"cub": [10, 10], "tuned": [20, 20], "cub-atomic": [90, 90]}, "2.00× over tuned"),
    ],
)
def test_the_lead_is_over_the_best_peer_of_each_problem(analyse, times, lead):
    found = analyse(sweep(times))
    assert str(found.summary[0]["lead"]) == lead
    assert f"at {lead.split()[0]} the speed of" in found.text


def test_a_transport_of_ours_is_no_peer_of_another(analyse):
    times = {"ipc": 10, "nvshmem": 10, "nccl": 20, "mpi": 50}
    sums = {"workload": "collective", "ranks": 2}
    (row,) = analyse(
        [case("tuned", time, comm=comm, **sums) for comm, time in times.items()]
    ).summary
    assert str(row["fastest"]) == "tuned/ipc and tuned/nvshmem"
    assert str(row["lead"]) == "2.00× over tuned/nccl"


def test_a_winner_on_average_is_given_no_lead_that_it_lacks(analyse):
    (row,) = analyse(sweep({"tuned": [12, 12], "cub": [10, 90], "cub-atomic": [90, 10]})).summary
    assert (str(row["fastest"]), row["lead"].text) == ("tuned on average", "no clear lead")


def test_a_mean_lead_within_the_noise_is_no_clear_lead(analyse):
    times = {"tuned": [100, 100, 100], "cub": [100, 100, 102]}
    assert analyse(sweep(times)).summary[0]["lead"].text == "no clear lead"


def test_a_variant_that_only_ever_ties_has_no_clear_lead(analyse):
    times = {"tuned": [100, 100], "cub": [100.5, 900], "cub-atomic": [900, 100.5]}
    assert analyse(sweep(times)).summary[0]["lead"].text == "no clear lead"


def test_a_variant_that_ran_few_problems_is_placed_by_those(analyse):
    times = {"tuned": [10] * 5, "cub": [11, 40, 40, 40, 40], "shared": [12], "atomic": [9]}
    lead = analyse(sweep(times)).findings.sections[0].standings[0].lead
    assert list(lead.speeds) == ["tuned", "atomic", "cub", "shared"]


@pytest.mark.parametrize(
    ("fast", "slow", "spread", "winner"),
    [
        (1000, 1020, 0.002, "tuned"),
        (1000, 1009, 0.0, ""),  # within 1%
        (4.0, 4.15, 0.0, ""),  # within 0.2 µs
        (4.0, 4.3, 0.0, "tuned"),
        (1000, 1100, 0.06, ""),  # the intervals overlap
    ],
)
def test_a_difference_within_the_noise_is_a_tie(analyse, fast, slow, spread, winner):
    found = analyse([case("cub", slow, spread=spread), case("tuned", fast, spread=spread)])
    assert found.column("winners", "winner") == [winner]
    assert found.column("winners", "tied") == ["" if winner else "tuned cub"]
    assert found.summary[0]["fastest"].text == (winner or "tuned and cub")


@pytest.mark.parametrize(("slow", "winner"), [(1.24, ""), (1.35, "tuned")])
def test_a_batch_shows_a_difference_that_one_call_cannot(analyse, slow, winner):
    found = analyse([case("cub", slow, timer="batch"), case("tuned", 1.2, timer="batch")])
    assert found.column("winners", "winner") == [winner]


def test_rank_counts_with_different_winners_are_named(analyse):
    few, many = {"cub": [20, 20], "tuned": [10, 10]}, {"cub": [10, 10], "tuned": [30, 30]}
    found = analyse([*sweep(few), *sweep(few, ranks=2), *sweep(many, ranks=4)])
    assert found.summary[0]["changes"].text == "cub leads on 4 ranks"


def test_many_changes_of_lead_are_counted(analyse):
    cases = []
    for odd, op in enumerate(["sum", "min", "max", "dot", "sumsq"]):
        cases += sweep(
            {"cub": [20] * 5, "tuned": [40 if i == odd else 10 for i in range(5)]}, op=op
        )
    assert analyse(cases).summary[0]["changes"].text == "cub leads in 5 of 25 problems"


@pytest.mark.parametrize(
    ("lost", "said"), [(3, "with seed=1, seed=2 and seed=3"), (4, "in 4 of 9 problems")]
)
def test_parameters_with_another_winner_are_all_named_or_counted(analyse, lost, said):
    cases = [case("cub", 20, seed=seed) for seed in range(1, 10)]
    cases += [case("tuned", 25 if seed <= lost else 10, seed=seed) for seed in range(1, 10)]
    assert analyse(cases).summary[0]["changes"].text == f"cub leads {said}"


@pytest.mark.parametrize("status", ["wrong", "failed", "unconverged", "skipped"])
def test_only_ok_cases_are_ranked(analyse, status):
    found = analyse([case("cub", 20), case("shared", 30), case("tuned", 1, status=status)])
    assert found.column("winners", "winner") == ["cub"]
    assert found.column("speedups", "entrant") == ["shared"]
    assert found.column("troubles", "status") == [status]


def test_the_alerts_give_the_reason_of_each_bad_case(analyse):
    blame = "differs on rank 5 on node001, GPU 0000:2b:00.0"
    cases = [case("tuned", 1, op=op, status="wrong", reason=blame) for op in ("sum", "max")]
    cases += [case("cub", None, op="sum", status="failed", reason="rank 2 on node000: Xid 79")]
    cases += [case("cpu", None, op="sum", status="skipped", reason="no memory")]
    assert analyse(cases).alerts == [
        f"Wrong in reduce: tuned op=sum,max (2 cases): {blame}.",
        "Failed in reduce: cub op=sum: rank 2 on node000: Xid 79.",
    ]


def test_one_faulty_variant_does_not_crowd_out_the_other_alerts(analyse):
    cases = [case("cub", 1, n, status="wrong", reason=f"off by {n}") for n in range(13, 0, -1)]
    cases += [case("cub", None, benchmark=f"b{n}", status="failed") for n in range(12)]
    first, *_, last = analyse(cases).alerts
    assert first == "Wrong in reduce: cub size=1,2,…,13 (13 cases): for example, off by 13."
    assert last == "More cases are not ok in b10 and b11."


def test_preempted_benchmarks_share_one_alert(analyse):
    found = analyse([case("cpu", 9, benchmark=name, preempted="true") for name in "abc"])
    (alert,) = found.alerts
    assert alert.startswith("Preempted in a, b and c: 3 cases.")
    assert found.text.count("Preempted, so not ranked: cpu.") == 3


def test_no_ratio_or_curve_crosses_timers(analyse):
    events = [case("cub", 20, timer="events"), case("tuned", 10, timer="events")]
    found = analyse([*events, case("cpu", 1), case("tuned", 6, ranks=2)])
    assert found.column("winners", "winner") == ["tuned"]
    assert found.column("speedups", "cases") == [1]
    assert not found.rows("scaling")
    assert "Not ranked: cpu" in found.text


def test_speedups_are_geometric_means_and_default_to_cpu(analyse):
    found = analyse(sweep({"cub": [20, 80], "tuned": [10, 10, 10], "cpu": [99, 99, 70]}))
    means = {
        row["baseline"]: row["geometric_mean"] for row in found.rows("speedups", entrant="tuned")
    }
    assert means == {"cub": approx(4), "cpu": approx(7)}


def test_the_baseline_is_on_the_same_transport(analyse):
    times = {("cub", "mpi"): 60, ("cub", "nccl"): 20, ("tuned", "mpi"): 30, ("tuned", "nccl"): 5}
    found = analyse([case(name, time, comm=comm) for (name, comm), time in times.items()])
    assert found.column("speedups", "entrant") == ["tuned/nccl", "tuned/mpi"]
    assert found.column("speedups", "geometric_mean") == approx([4, 2])


def test_solvers_are_ranked_by_the_sweep_and_strategies_among_themselves(analyse):
    sweeps = {"tuned": (2, 900), "textbook": (30, 100), "shuffle": (10, 500)}
    sweeps |= {"cub-block": (10.05, 100), "shared": (15, 100), "atomic": (50, 10)}
    found = analyse(
        [case(name, us * n, workload="jor", iterations=n) for name, (us, n) in sweeps.items()]
    )
    assert found.column("speedups", "geometric_mean", entrant="tuned") == approx([15])
    assert found.column("winners", "winner", among="all") == ["tuned"]
    assert found.column("winners", "tied", among="strategies") == ["shuffle cub-block"]
    assert "Of the reduction strategies alone, shuffle and cub-block tie." in found.text


@pytest.mark.parametrize("benchmark", ["pi-mc", "small"])
def test_pi_mc_is_compared_with_a_smaller_textbook_by_rate(analyse, benchmark):
    textbook = case("textbook", 2000, 2**20, workload="pi-mc", benchmark=benchmark)
    found = analyse([textbook, case("tuned", 8000, 2**32, workload="pi-mc")])
    assert found.column("speedups", "geometric_mean") == approx([1024])
    assert "textbook ran at size 2^20" in found.text


def test_a_variant_competes_at_its_best_tuning(analyse):
    shapes = [case("shared", time, block_size=size) for size, time in ((64, 40), (256, 10))]
    found = analyse([*shapes, case("cub", 20)])
    (row,) = found.rows("winners")
    assert (row["winner"], row["tuning"], row["lead"]) == ("shared", "block_size=256", approx(2))
    assert found.summary[0]["fastest"].detail.endswith("; best with block_size=256")


def test_set_up_is_repaid_by_the_time_gained(analyse):
    def spmv(variant, time, setup, matrix):
        return case(
            variant, time, "", workload="spmv", matrix=matrix, global_size=9, setup_us=setup
        )

    found = analyse(
        [spmv("cusparse", 100, 500, "a.mtx"), spmv("tuned", 60, 4510, "a.mtx")]
        + [spmv("cusparse", 100, 500, "b.mtx"), spmv("tuned", 120, 0, "b.mtx")]
    )
    assert found.column("setup", "products_to_repay") == [101, ""]
    assert "cusparse leads on b.mtx" in found.text
    assert "after 101 SpMV calls; in 1 problem it never does." in found.text


def test_runs_of_a_study_join_into_curves_for_each_transport(tmp_path):
    times = {"mpi": {1: 800, 2: 500, 8: 200}, "nccl": {1: 800, 2: 400, 8: 125}}
    for folder, counts in (("nodes-1", (1, 2)), ("nodes-2", (8,))):
        cases = [
            case("tuned", own[ranks], ranks=ranks, comm=comm, comm_us=own[ranks] - 800 / ranks)
            for comm, own in times.items()
            for ranks in counts
        ]
        write_run(tmp_path / folder, cases)
    found = Analysis(tmp_path)
    assert found.column("scaling", "speedup", comm="mpi") == approx([1, 1.6, 4])
    assert found.column("scaling", "efficiency", comm="nccl") == approx([1, 1, 0.8])
    assert found.column("scaling", "comm_share", comm="mpi") == approx([0, 0.2, 0.5])
    assert "tuned/nccl scales with 80% efficiency; on 8 ranks, 20% of its time" in found.text


def test_weak_scaling_is_by_the_sweep_and_starts_at_the_fewest_ranks(analyse):
    found = analyse(
        [
            case("tuned", us * n, ranks=ranks, workload="jacobi1d", scaling="weak", iterations=n)
            for ranks, us, n in ((2, 10, 100), (4, 12.5, 400), (8, 20, 50))
        ]
    )
    assert found.column("scaling", "efficiency") == approx([1, 0.8, 0.5])
    assert found.column("scaling", "speedup") == approx([1, 1.6, 2])


@pytest.mark.parametrize("flag", ["shared_gpu", "shared_cores"])
def test_shared_hardware_never_passes_for_scaling(analyse, flag):
    crowded = case("tuned", 10, ranks=4, **{flag: "true"})
    found = analyse([case("tuned", 100), case("tuned", 50, ranks=2), crowded])
    assert found.column("scaling", "base_ranks") == [1, 1, ""]
    assert found.column("scaling", "shared") == [False, False, True]
    assert "From 1 to 2 ranks" in found.text
    assert "were shared: those times say nothing about scaling" in found.text


@pytest.mark.parametrize(
    ("columns", "speed"),
    [
        ({"bytes": 8e7}, ("800 GB/s", "")),
        ({"bytes": 8e7, "ranks": 4}, ("200 GB/s", "per GPU")),
        ({"bytes": 8e8}, ("8,000 GB/s", "effective")),
        ({"bytes": 8e7, "workload": "jor", "nnz": 9, "iterations": 5}, ("800 GB/s", "effective")),
        ({"bytes": 8e8, "workload": "jacobi1d", "iterations": 5}, ("50.0 G updates/s", "")),
        ({"workload": "pi-mc", "ranks": 2}, ("5.00 G points/s", "per GPU")),
        ({"bytes": 800}, ("8.00 MB/s", "")),
        ({}, ("100 µs", "")),
    ],
)
def test_a_rate_is_in_the_fields_unit_and_for_one_gpu(analyse, columns, speed):
    found = analyse([case("tuned", 100, 10**6, **columns)])
    cell = found.summary[0]["speed"]
    assert (str(cell), cell.detail) == speed
    assert not re.search(r"\d{3}%", found.text)


def with_ranks(times, variant="tuned", **columns):
    columns = {"workload": "stream", "scaling": "weak", "size": 2**26} | columns
    return case(variant, max(times), ranks=len(times), compute=times, **columns)


def test_one_slow_gpu_among_256_is_named(analyse):
    noise = random.Random(1)
    cases = [
        with_ranks(
            [500 * noise.gauss(1, 0.01) * (slowdown if rank == 137 else 1) for rank in range(256)],
            workload=workload,
        )
        for workload, slowdown in (("stream", 1), ("pi-mc", 1.12))
    ]
    (slow,) = analyse(cases).rows("health", slow=True)
    assert (slow["host"], slow["uuid"], slow["workload"]) == ("node034", "GPU-00000089", "pi-mc")
    assert slow["ratio"] == approx(1.12, rel=0.03)


@pytest.mark.parametrize(
    ("times", "ratios"),
    [
        ([100, 110], [1.1, 1 / 1.1]),
        ([100, 300, 200], [2, 1, 0.4]),
        ([100, 100, 100, 150], [1.5, 1, 1, 1]),
    ],
)
def test_a_rank_is_compared_with_the_median_of_the_others(analyse, times, ratios):
    assert analyse([with_ranks(times)]).column("health", "ratio") == approx(ratios)


@pytest.mark.parametrize(
    "unequal",
    [
        {"scaling": "strong", "size": 1},
        {"workload": "spmv", "matrix": "powerlaw"},
        {"workload": "jor", "matrix": "skewed.mtx"},
        {"workload": "jacobi2d", "scaling": "strong", "size": 9, "global_size": 81},
        {"workload": "collective"},
        {"shared_gpu": "true"},
        {"status": "wrong"},
    ],
)
def test_unequal_work_makes_no_gpu_slow(analyse, unequal):
    found = analyse([with_ranks([900, 100, 100, 100], **unequal), with_ranks([100] * 4, op="copy")])
    assert found.column("health", "ratio") == approx([1] * 4)


@pytest.mark.parametrize(
    ("variant", "lesser"), [("tuned", {"gpu_name": "An older GPU"}), ("cpu", {"cpus": "24,26-28"})]
)
def test_lesser_hardware_is_not_a_peer(analyse, variant, lesser):
    found = analyse([with_ranks([100, 100, 100, 200], variant)], places={3: lesser})
    assert found.column("health", "slow") == [False] * 3


def test_one_stray_case_makes_no_gpu_slow(analyse):
    steady = [with_ranks([100, 100], op=op) for op in ("read", "copy")]
    assert not analyse([*steady, with_ranks([100, 150], op="triad")]).findings.slow


def test_a_case_above_its_own_ceiling_does_not_make_the_winners_rate_effective(analyse):
    in_cache = case("cpu", 800, 10**6, bytes=8e7, pct_of_peak=150)
    assert (
        analyse([case("tuned", 100, 10**6, bytes=8e7), in_cache]).summary[0]["speed"].detail == ""
    )
