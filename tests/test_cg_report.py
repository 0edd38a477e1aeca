"""How the table and the report compare the methods of cg."""

import re

import pytest

from cg_cases import cg
from folders import Analysis, page_without_figures, write_csv
from harness import clear_preempted


def table_of(bench, data, **keys):
    """The preconditioner makes an iteration dearer, and saves 98% of them."""
    matrix = str(data / "matrices/Trefethen_2000.mtx")
    run = bench.run(cg(matrix=matrix, algorithm="classic", min_samples=5, **keys))
    clear_preempted(run.folder)
    return run, bench.call("run", "config.yaml", "--out", run.folder, "--resume").stdout


def test_two_tunings_of_one_variant_have_no_speed_up(bench, data):
    _, table = table_of(bench, data)
    assert re.search(r" iterations .* us/iteration ", table)
    assert "speed-up" not in table


@pytest.mark.gpu
def test_the_table_compares_times_to_solution(bench, data):
    run, table = table_of(bench, data, variant=["library", "tuned"])
    times = {(row["variant"], row["preconditioner"]): float(row["median_us"]) for row in run.rows}
    assert re.search(rf" {times['library', 'jacobi'] / times['tuned', 'none']:.2f} +library", table)


def test_the_report_ranks_by_the_time_to_the_solution(bench):
    run = bench.run(cg(size=100, tolerance=[0, 1e-8], max_iters=50, preconditioner="none"))
    made_up = {"classic": (40, 400), "single-reduction": (45, 405), "pipelined": (60, 480)}
    rows = run.ok_rows()
    for row in rows:
        row["iterations"], time = made_up[row["algorithm"]]
        row |= dict.fromkeys(("median_us", "ci95_low_us", "ci95_high_us"), time)
        row["preempted"] = "false"
    write_csv(run.folder / "results.csv", rows)

    found = Analysis(run.folder)
    assert found.column("cases", "time_us", tolerance="0") == [10, 9, 8]
    assert found.column("cases", "time_us", tolerance="1e-08") == [400, 405, 480]
    assert found.column("cases", "us_per_iteration", tolerance="1e-08") == [10, 9, 8]
    page = re.sub(r"(<[^>]*>)+", "|", page_without_figures(run.folder))
    assert "|Time to solution|Iterations|Time of an iteration|" in page
    assert "cpu algorithm=classic|400 µs|40|10.0 µs|" in page


def test_the_report_says_after_how_many_iterations_or_solves_a_set_up_is_repaid(bench):
    keys = {"algorithm": "classic", "preconditioner": "none", "max_iters": 50}
    run = bench.run(cg(size=100, tolerance=[0, 1e-8], **keys))
    made_up = {"library": (500, 100), "tuned": (300, 900)}
    rows = [
        row
        | {"case": row["case"] + variant, "variant": variant, "iterations": 50, "setup_us": setup}
        | dict.fromkeys(("median_us", "ci95_low_us", "ci95_high_us"), time)
        | {"preempted": "false"}
        for row in run.ok_rows()
        for variant, (time, setup) in made_up.items()
    ]
    write_csv(run.folder / "results.csv", rows)
    page = page_without_figures(run.folder)
    assert "tuned repays its set-up against library after 200 iterations." in page
    assert "tuned repays its set-up against library after 4 solves." in page
    assert "|tuned|300 µs|50|6.00 µs|900 µs|" in re.sub(r"(<[^>]*>)+", "|", page).replace(
        "tolerance=1e-08 ", ""
    )
