"""A report ranks transports and algorithms against NCCL, and says where the lead changes."""

import math

import pytest

from folders import METHODS, PARAMETERS, Analysis, case, plots_of, tool, write_run

SIZES = (8, 2**10, 2**16, 2**24)
TIMES = {
    "nccl auto": (12, 12, 20, 300),
    "nccl ring": (16, 16, 22, 250),
    "ipc one-shot": (3, 4, 10, 900),
    "ipc two-shot": (5, 6, 14, 200),
}
LEAD = "ipc one-shot leads up to 64 KiB, then ipc two-shot."
OVER_NCCL = " The leader has 1.25 to 4.00 times the speed of the best nccl case."


def sums(times, ranks=4, **columns):
    rows = []
    for name, own in times.items():
        comm, algorithm = name.split()
        for size, time_us in zip(SIZES, own, strict=True):
            keys = {"comm": comm, "allreduce": algorithm, "message_bytes": size, "timer": "batch"}
            keys |= {"case": f"{name}{size}/{ranks}", "algbw_gb_per_s": 1, "busbw_gb_per_s": 1}
            if time_us:
                rows.append(
                    case("tuned", time_us, size // 8, ranks, "collective", **keys | columns)
                )
    return rows


def folder_of(tmp_path, rows):
    keys = {"parameters": [*PARAMETERS, "allreduce"], "method_parameters": [*METHODS, "allreduce"]}
    return write_run(tmp_path / "run", [row | {"layout": ""} for row in rows], **keys)


def said(tmp_path, rows):
    (section,) = Analysis(folder_of(tmp_path, rows)).findings.sections
    return [ranking.text for ranking in section.standings[0].transports]


def test_the_page_and_the_terminal_say_where_the_lead_changes(tmp_path):
    folder = folder_of(tmp_path, sums(TIMES))
    done = tool("report", folder)
    assert done.returncode == 0, done.stderr
    page = (folder / "report/index.html").read_text(encoding="utf-8")
    assert LEAD + OVER_NCCL in done.stdout
    assert LEAD + OVER_NCCL in page
    assert "Speed over best nccl" in page
    assert (folder / "report/figures/collective-transports-nccl.svg").exists()


def test_the_table_and_the_figures_compare_with_the_best_nccl_case_of_each_size(tmp_path):
    analysis = Analysis(folder_of(tmp_path, sums(TIMES)))
    assert analysis.column("transports", "speedup_over_nccl", leads=True) == [4, 3, 2, 1.25]
    largest = analysis.column("transports", "allreduce", message_bytes=2**24)
    assert largest == ["two-shot", "ring", "auto", "one-shot"]
    assert analysis.column("winners", "winner")[-1] == "tuned/ipc/two-shot"
    lines = {line.name: line for line in plots_of(analysis)["collective-transports-nccl"].series}
    assert [point.at for point in lines["nccl"].points] == list(SIZES)
    assert [point.value for point in lines["nccl"].points] == pytest.approx([1, 1, 1, 250 / 300])
    assert len({(line.style["color"], line.style["marker"]) for line in lines.values()}) == 4


@pytest.mark.parametrize(
    ("spread", "expected"),
    [
        (0.1, "ipc one-shot leads at every size."),
        (0.001, "ipc one-shot leads up to 8 B, then ipc two-shot up to 1 KiB, then ipc one-shot."),
    ],
)
def test_a_difference_within_the_intervals_is_no_change_of_lead(tmp_path, spread, expected):
    times = {"ipc one-shot": (10, 21, 30, 40), "ipc two-shot": (20, 20, 60, 80)}
    assert said(tmp_path, sums(times, spread=spread)) == [expected]


def test_auto_does_not_hide_the_algorithm_that_it_chose(tmp_path):
    assert said(tmp_path, sums(TIMES | {"ipc auto": (3, 4, 10, 200)})) == [LEAD + OVER_NCCL]


def test_a_tie_is_named(tmp_path):
    times = {"ipc auto": (3, 4, 10, 200), "nvshmem auto": (3.1, 4, 10, 200)}
    assert said(tmp_path, sums(times)) == ["ipc leads at every size (tied with nvshmem)."]


def test_without_nccl_the_ranking_stands_alone(tmp_path):
    rows = sums({name: own for name, own in TIMES.items() if "nccl" not in name})
    assert said(tmp_path, rows) == [LEAD]
    analysis = Analysis(tmp_path / "run")
    assert all(map(math.isnan, analysis.column("transports", "speedup_over_nccl")))
    assert "collective-transports" in plots_of(analysis)
    assert "collective-transports-nccl" not in plots_of(analysis)


def test_a_wrong_case_never_leads(tmp_path):
    rows = sums(TIMES) + sums({"nvshmem auto": (1, 1, 1, 1)}, status="wrong")
    assert said(tmp_path, rows) == [LEAD + OVER_NCCL]


def test_rank_counts_are_ranked_apart_and_a_shared_gpu_is_named(tmp_path):
    slower = {"nccl auto": (1, 2, 3, 4), "ipc auto": (5, 6, 7, 8)}
    rows = sums(TIMES, 1) + sums(slower, 2) + sums(TIMES, 4, shared_gpu="true")
    assert said(tmp_path, rows) == [
        "ranks=2: nccl leads at every size.",
        f"ranks=4: {LEAD}{OVER_NCCL} Ranks shared a GPU, so this is the software's cost, and no "
        "scaling.",
    ]


def test_one_transport_alone_is_not_ranked(tmp_path):
    assert said(tmp_path, sums({"ipc auto": (3, 4, 10, 200)})) == []
