"""`report --solves`, from folders whose right hours are worked out by hand."""

import math

import pytest

from browser import look_at
from folders import Analysis, case, write_run
from harness import read_csv
from rankbench import report
from rankbench.report import terminal
from shares import SWEEPS, computing, write

SOLVES = 3600  # so that a second on one node is one node-hour
FIXED = "benchmark variant comm ranks nodes time_us efficiency node_hours gpu_hours predicted"


def solve(ranks, seconds, variant="tuned", **columns):
    columns = {"workload": "jor", "iterations": SWEEPS, "tolerance": 1e-8} | columns
    return case(variant, seconds * 1e6, ranks=ranks, **columns)


def study(folder, variant="tuned", **columns):
    cases = [solve(n, time, variant, **columns) for n, time in ((1, 16), (4, 4.5), (8, 2.5))]
    return write(folder, cases, computing(cases[-1], {16: 1.25e6, 64: 1e6}))


def printed(folder):
    return terminal.overview(Analysis(folder, solves=SOLVES).findings)


def test_the_table_has_whole_solves_measured_and_predicted(tmp_path):
    rows = Analysis(study(tmp_path / "run"), solves=SOLVES).rows("allocation")
    assert " ".join(list(rows[0])[:10]) == FIXED
    assert [list(row.values())[3:10] for row in rows] == [
        pytest.approx([1, 1, 16e6, 1, 16, 16, False]),
        pytest.approx([4, 1, 4.5e6, 16 / 18, 4.5, 18, False]),
        pytest.approx([8, 2, 2.5e6, 0.8, 5, 20, False]),
        pytest.approx([16, 4, 1.25e6, 0.8, 5, 20, True]),
        pytest.approx([64, 16, 1e6, 0.25, 16, 64, True]),
    ]
    assert [row["rows_per_rank"] * row["ranks"] for row in rows] == [2**20] * 5
    assert all(row["low_us"] <= row["time_us"] <= row["high_us"] for row in rows)


def test_a_sentence_names_the_cheapest_and_the_fastest_efficient_count(tmp_path):
    said = printed(study(tmp_path / "run"))
    assert "3,600 solves to a tolerance of 1e-08 (10 sweeps on 8 ranks)." in said
    assert (
        "The cheapest count is 1 rank (16.0 GPU-hours), or 4 if whole nodes are charged "
        "(4.50 node-hours); the fastest with at least 70% efficiency is 16 ranks "
        "(1.25 s each, 20.0 GPU-hours, predicted)."
    ) in said


def test_cpu_runs_have_only_node_hours(tmp_path):
    folder = study(tmp_path / "run", "cpu")
    assert all(map(math.isnan, Analysis(folder, solves=1).column("allocation", "gpu_hours")))
    assert "The cheapest count is 4 ranks (4.50 node-hours); the" in printed(folder)
    assert "GPU-hours" not in printed(folder)


def test_a_weak_curve_says_what_is_counted(tmp_path):
    weak = {"scaling": "weak", "tolerance": 0}
    cases = [solve(1, 1, **weak), solve(4, 1.1, **weak)]
    folder = write(tmp_path / "run", cases, computing(cases[-1], {16: 1.25e6, 64: 2e6}))
    assert Analysis(folder, solves=1).column("allocation", "rows_per_rank") == [2**20] * 4
    said = printed(folder)
    assert "3,600 runs of a fixed 10 sweeps, which grow with the ranks." in said
    assert "For the rows that it solves, the cheapest count is 1 rank" in said
    assert "the fastest with at least 70% efficiency is 16 ranks" in said


def test_the_efficiency_of_a_weak_solve_counts_its_iterations(tmp_path):
    cases = [solve(1, 1, scaling="weak"), solve(4, 2.5, scaling="weak", iterations=2 * SWEEPS)]
    found = Analysis(write_run(tmp_path / "run", cases), solves=1)
    assert found.column("allocation", "efficiency") == pytest.approx([1, 0.4])


def test_predicted_nodes_are_as_full_as_those_of_the_job(tmp_path):
    base = solve(6, 1)
    folder = write(tmp_path / "run", [base], computing(base, {26: 3e5}), job_ranks=8)
    assert Analysis(folder, solves=1).column("allocation", "nodes") == [2, 7]


def test_shared_hardware_is_listed_and_never_recommended(tmp_path):
    cases = [
        solve(1, 16),
        solve(4, 1, gpus=1, shared_gpu="true"),
        case("cpu", 5, ranks=2, workload="collective"),
    ]
    folder = write_run(tmp_path / "run", cases)
    assert Analysis(folder, solves=SOLVES).column("allocation", "gpu_hours") == [16, 1]
    assert "shared hardware\n    The only count to go by is 1 rank (16.0 GPU-hours)" in printed(
        folder
    )


def test_the_terminal_counts_the_curves_that_it_leaves_out(tmp_path):
    folder = write_run(tmp_path / "run", [case("cub", 5, size) for size in range(1, 9)])
    assert printed(folder).count("3,600 runs.") == 6
    assert "tables/allocation.csv has 2 more curves." in printed(folder)


def test_a_run_without_a_time_says_so(tmp_path):
    folder = write_run(tmp_path / "run", [solve(1, 1, status="unconverged")])
    assert "No case has a time to take a cost from." in printed(folder)


def test_the_command_takes_a_configs_count_and_a_later_report_drops_the_table(tmp_path):
    folder = write_run(
        tmp_path / "run", [solve(1, 3.6, benchmark="=<b>x"), solve(2, 2, benchmark="=<b>x")]
    )
    table, page = folder / "report/tables/allocation.csv", folder / "report/index.html"
    assert report.main([str(folder), "--solves", "1e6"]) == 0
    first = read_csv(table)[0]
    assert (float(first["node_hours"]), first["predicted"]) == (1000, "false")
    assert '"\'=<b>x"' in table.read_text()
    text = page.read_text()
    assert "1,000,000 solves" in text
    assert report.main([str(folder)]) == 0
    assert not table.exists()
    for seen in look_at({"page": text}, tmp_path).values():
        assert (seen["overflowing"], seen["bold"]) == ([], 0)


@pytest.mark.parametrize("text", ["0", "-5", "1.5", "1,000", "many", "", "1..4 +1", "1e99"])
def test_a_bad_number_is_refused(tmp_path, capsys, text):
    with pytest.raises(SystemExit) as stop:
        report.main([str(tmp_path), f"--solves={text}"])
    assert stop.value.code == 2
    assert "number of solves" in capsys.readouterr().err
