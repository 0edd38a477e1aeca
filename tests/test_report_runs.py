"""The jobs of a study join; other machines and repeated runs are shown side by side."""

import pytest
from pytest import approx

from folders import Analysis, case, page_without_figures, plots_of, write_run
from rankbench.report import status

LATER = "2026-02-01T00:00:00Z"


def sums(slowdown=1, ranks=1):
    times = {"tuned": 10 * slowdown, "cub": 30}
    return [case(name, us * size, size, ranks) for name, us in times.items() for size in (1, 2, 4)]


def test_runs_on_different_gpus_are_not_ranked_together(tmp_path):
    write_run(tmp_path / "a", [case("tuned", 100), case("cub", 200)], gpu="H100")
    write_run(tmp_path / "b", [case("tuned", 50, ranks=2), case("cub", 60)], gpu="H200")
    found = Analysis(tmp_path)
    assert found.column("winners", "machine") == ["H100"]
    assert not found.rows("scaling")


@pytest.mark.parametrize(
    ("gpu", "labels"),
    [("NVIDIA H200", ["H100", "H200"]), ("NVIDIA H100 80GB HBM3", ["before", "after"])],
)
def test_two_runs_of_the_same_cases_are_overlaid_with_their_ratio(tmp_path, gpu, labels):
    write_run(tmp_path / "before", sums(2))
    write_run(tmp_path / "after", sums(), gpu=gpu, started=LATER)
    found = Analysis(tmp_path)
    assert found.column("cases", "time_us", variant="tuned", size="1") == [20, 10]
    assert found.column("winners", "run_group", size=1) == labels
    assert found.column("ratios", "speedup", variant="tuned") == approx([2] * 3)
    assert str(found.summary[1]["ratio"]) == f"2.00× over {labels[0]}"
    assert found.summary[1]["ratio"].detail == "tuned"  # a range of one value would say nothing
    plots = plots_of(found)
    assert [line.group for line in plots["reduce-time"].series if line.name == "cub"] == labels
    assert [point.value for point in plots["reduce-ratio"].points] == approx([2] * 3 + [1] * 3)
    assert page_without_figures(tmp_path).count('id="benchmark-') == 1


@pytest.mark.parametrize(("best", "said"), [(64, True), (256, False)])
def test_the_summary_names_a_tuning_only_if_the_machines_agree(tmp_path, best, said):
    for gpu, own in (("H100", 64), ("H200", best)):
        shapes = [case("shared", 10 if size == own else 40, block_size=size) for size in (64, 256)]
        write_run(tmp_path / gpu, [*shapes, case("cub", 20)], gpu=gpu)
    first_screen = page_without_figures(tmp_path).split("<section")[0]
    assert ("best with block_size" in first_screen) == said


def test_two_studies_keep_their_own_jobs_however_these_were_queued(tmp_path):
    jobs = [("old", 1, 100), ("new", 1, 80), ("old", 2, 100), ("new", 2, 40)]
    for day, (study, ranks, time) in enumerate(jobs, 1):
        folder = tmp_path / study / f"nodes-{ranks}"
        write_run(folder, [case("tuned", time, ranks=ranks)], started=f"2026-01-0{day}")
    rows = Analysis(tmp_path).rows("scaling", ranks=2)
    assert {row["run_group"]: row["efficiency"] for row in rows} == {"old": 0.5, "new": 1}


def test_jobs_of_a_study_that_repeat_a_case_join_and_say_so(tmp_path):
    write_run(tmp_path / "two", [case("tuned", 100), case("tuned", 50, ranks=2)])
    write_run(tmp_path / "four", [case("tuned", 80), case("tuned", 20, ranks=4)], started=LATER)
    found = Analysis(tmp_path)
    assert found.column("scaling", "time_us") == [80, 50, 20]
    (note,) = status.notes(found.findings)
    assert "1.25× the earlier speed" in note


def test_a_later_run_fills_a_gap_but_hides_no_wrong_result(tmp_path):
    write_run(tmp_path / "z", [case("tuned", 1, status="wrong"), case("cub", 30), case("cpu", 90)])
    later = [case("tuned", 10), case("cpu", None, status="skipped")]
    write_run(tmp_path / "a", later, started=LATER)
    found = Analysis(tmp_path)
    assert found.column("cases", "time_us") == [10, 30, 90]
    assert found.column("troubles", "status") == ["wrong"]
    assert status.verdict(found.findings) == "3 of 4 cases verified: 1 wrong."


def test_the_ratio_of_two_runs_takes_each_at_its_best_tuning(tmp_path):
    for name, times, started in (("before", (10, 40), "2026"), ("after", (40, 10), LATER)):
        cases = [case("shared", us, block_size=64 << n) for n, us in enumerate(times)]
        write_run(tmp_path / name, cases, started=started)
    found = Analysis(tmp_path)
    assert found.summary[1]["ratio"].text == "1.00×"
    assert found.column("ratios", "speedup") == [0.25, 4]
