"""Notes with one cause share a line, and only a wrong result comes before the summary."""

import pytest

from folders import Analysis, case, page_without_figures, write_run
from rankbench.report import status, terminal
from shares import term, write


@pytest.mark.parametrize(
    ("columns", "said", "is_first"),
    [
        ({"status": "wrong"}, "Wrong in reduce", True),
        ({"status": "failed"}, "Failed in reduce", False),
        ({"status": "unconverged"}, "Unconverged in reduce", False),
        ({"preempted": "true"}, "Preempted in reduce", False),
        ({"throttled_samples": 1}, "dropped GPU clock", False),
    ],
)
def test_only_a_wrong_result_comes_before_the_summary(tmp_path, columns, said, is_first):
    folder = write_run(tmp_path / "run", [case("cub", 20), case("tuned", 10, **columns)])
    page, printed = page_without_figures(folder), terminal.overview(Analysis(folder).findings)
    assert (page.index(said) < page.index('id="summary"')) == is_first
    assert page.index(said) < page.index("<section")
    assert (printed.index(said) < printed.index("\nbenchmark")) == is_first


def test_failures_with_one_cause_share_a_line(tmp_path):
    cases = [
        case("cub", None, benchmark=name, status="failed", reason=f"needs {size} GB")
        for name, size in (("a", 90), ("b", 120.5))
    ]
    cases += [case(name, None, status="failed", reason="no NCCL") for name in ("cub", "tuned")]
    assert Analysis(write_run(tmp_path / "run", cases)).alerts == [
        "Failed in a and b: for example, needs 90 GB.",
        "Failed in reduce: cub; tuned: no NCCL.",
    ]


def test_refusals_with_one_cause_share_a_line(tmp_path):
    bases = [case("tuned", 9, ranks=4, benchmark=name) for name in "ab"]
    terms = [
        term(base, ranks, "compute", reason=reason)
        for base, far in zip(bases, (256, 512), strict=True)
        for ranks, reason in ((64, "no network"), (far, "no network"), (1024, "no rows"))
    ]
    assert list(status.notes(Analysis(write(tmp_path / "run", bases, terms)).findings)) == [
        "No prediction of a and b for 64, 256 and 512 ranks, from 2 cases: no network",
        "No prediction of a and b for 1,024 ranks, from 2 cases: no rows",
    ]


def test_partial_runs_share_a_line(tmp_path):
    a, b = (
        write_run(tmp_path / name, [case("cub", 9, ranks=ranks)], planned_cases=1 + ranks)
        for name, ranks in (("a", 1), ("b", 2))
    )
    assert list(status.notes(Analysis(tmp_path).findings)) == [
        f"{a} and {b}: for example, a partial run, with 1 of 2 cases"
    ]
