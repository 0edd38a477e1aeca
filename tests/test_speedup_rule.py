"""`run` and `report` take a speed-up against the same case."""

import random

import pytest

from folders import Analysis, case, write_csv, write_run

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def test_no_speedup_crosses_transports(tmp_path):
    cases = [case("cub", 60, comm="mpi"), case("tuned", 5, comm="nccl")]
    assert not Analysis(write_run(tmp_path / "gpus", cases)).rows("speedups")
    found = Analysis(write_run(tmp_path / "all", [*cases, case("cpu", 500)]))
    assert found.column("cases", "baseline") == ["", "cpu", "cub"]
    assert found.column("speedups", "geometric_mean", entrant="tuned/nccl") == [pytest.approx(100)]


def test_a_folder_that_states_a_rule_is_reported_like_any_other(tmp_path):
    rule = {"conditions": ["timer", "cache", "comm"], "fallback": "cpu"}
    found = Analysis(write_run(tmp_path / "run", [case("cub", 60), case("tuned", 5)], speedup=rule))
    assert found.column("speedups", "geometric_mean") == [pytest.approx(12)]


def test_any_name_reaches_the_rule_unharmed(tmp_path):
    names = {"benchmark": 'Zoë\'s "a, b"\nc', "matrix": "a,b.mtx"}
    cases = [case("cub", 60, **names), case("tuned", 5, **names)]
    found = Analysis(write_run(tmp_path / "run", cases))
    assert found.column("speedups", "geometric_mean") == [pytest.approx(12)]


def test_both_agree_on_random_results(bench):
    """A resume prints the table of a complete folder, so made-up times can stand in for a GPU's."""
    sweep = {"workload": "reduce", "variant": ["cpu", "cub", "shared", "tuned"], "size": "1..12 +1"}
    sweep |= {"comm": ["mpi", "nccl"], "cache": ["hot", "cold"], "timer": ["events", "wall"]}
    run = bench.run(sweep, flags=["--skip-unavailable"], env=NO_GPU)
    chance = random.Random(3)
    rows = run.rows
    for row, time in zip(rows, chance.sample(range(100, 2000), len(rows)), strict=True):
        row |= dict.fromkeys(("median_us", "ci95_low_us", "ci95_high_us"), time)
        row |= {
            "status": chance.choice(["ok", "ok", "skipped"]),
            "gpus": int(row["variant"] != "cpu"),
        }
        row["preempted"] = str(chance.random() < 0.1).lower()
    write_csv(run.folder / "results.csv", rows)
    flags = ["--out", run.folder, "--resume", "--skip-unavailable"]
    printed = bench.call("run", "config.yaml", *flags, env=NO_GPU).stdout

    by_run = {}
    for words in map(str.split, printed.partition("\nskipped:")[0].splitlines()):
        if words[-1:] in (["cub"], ["cpu"]) and words.count(words[-1]) == 1:
            median = next(word for word in words if word.endswith(".00"))
            by_run[float(median)] = words[-2:]
    by_report = {
        row["time_us"]: [f"{row['speedup']:.2f}", row["baseline"]]
        for row in Analysis(run.folder).rows("cases")
        if row["baseline"]
    }
    assert by_run == by_report
    assert {baseline for _, baseline in by_run.values()} == {"cub", "cpu"}
