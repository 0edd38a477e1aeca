"""The report's health section agrees with check, and shows links and collectives."""

import numpy as np
import pytest

from checking import change, crosses, slow_gpus, slow_pairs
from folders import Analysis, case, page_without_figures, write_run
from made_up_health import MadeUpRun
from rankbench.report.figures.gallery import Painter
from rankbench.report.figures.heat_map import heat_maps


def test_faults_of_gpus_links_and_sensors_come_first(tmp_path):
    run = slow_pairs(slow_gpus(MadeUpRun(16), [1], 1.14, "memory read"), lambda *p: p == (4, 6))
    found = Analysis(change(run, "ranks", rank=9, ecc_uncorrected=2).write(tmp_path / "run"))
    named = [[rank for rank in range(16) if f"GPU-{rank:08x}" in text] for text in found.alerts]
    assert sorted(named) == [[1], [4, 6], [9]]
    (slow,) = found.rows("health", slow=True)
    assert (slow["rank"], slow["worst_ratio"]) == (1, pytest.approx(1.14, rel=0.02))


@pytest.mark.parametrize(
    ("gpus", "noise", "said"),
    [(2, 0.1, "cannot tell whether"), (4, 0.1, "cannot tell whether"), (8, 0, "No rank is slow")],
)
def test_the_page_says_when_it_cannot_tell(tmp_path, gpus, noise, said):
    page = page_without_figures(MadeUpRun(gpus, noise=noise).write(tmp_path / "run"))
    assert said in page
    assert 'class="alert"' not in page


def test_wiring_is_no_fault_and_hides_none(tmp_path):
    run = slow_pairs(MadeUpRun(40), lambda a, b: (a < 24) != (b < 24), 1.2)
    page = page_without_figures(run.write(tmp_path / "healthy"))
    assert "between the groups node[0000-0005] and node[0006-0009]" in page
    assert 'class="alert"' not in page
    (alert,) = Analysis(slow_pairs(run, crosses(7)).write(tmp_path / "bad")).alerts
    assert alert.startswith("Fault of host node0007")


def test_the_heat_map_of_a_large_job_is_small_and_shows_one_slow_pair(tmp_path):
    run = slow_pairs(MadeUpRun(512), lambda *pair: pair == (400, 402))
    first, second = heat_maps(Analysis(run.write(tmp_path / "run")).findings)
    assert first.ratios.shape == (64, 64)
    (slow,) = [row for row in first.rows() if row["ratio"] > 1.1]
    assert (slow["first_rank"], slow["first_peer"], slow["slow"]) == (400, 400, True)
    assert (np.count_nonzero(first.failed), np.count_nonzero(second.failed)) == (1, 0)
    painter = Painter(tmp_path)
    picture = painter.plan("health", first)
    painter.paint()
    assert picture.svg.stat().st_size < 50_000


def test_a_rate_of_links_is_that_of_one_and_not_of_all_in_turn(tmp_path):
    run = change(MadeUpRun(4, noise=0), "results", "bandwidth pair", gb_per_s=1)
    said = Analysis(run.write(tmp_path / "run")).text
    assert "reaches 41.9 GB/s in the median of its links" in said
    assert "reaches 20.0 µs in the median of its links" in said


def test_a_collective_shows_the_columns_of_nccl_tests(tmp_path):
    columns = {"message_bytes": 8388608, "algbw_gb_per_s": 83.9, "busbw_gb_per_s": 125.8}
    cases = [case("tuned", 100, ranks=4, workload="collective", **columns), case("cub", 1)]
    folder = write_run(tmp_path / "run", cases)
    assert len(Analysis(folder).rows("cases", **columns)) == 1
    page = page_without_figures(folder)
    assert "<td>8,388,608</td><td>100 µs</td><td>83.9</td><td>126</td>" in page
    assert page.count("Bus GB/s") == 1
