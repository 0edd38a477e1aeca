"""Partitions against each other, and halos that are too large."""

from rankbench.grouping import group_by
from rankbench.report.analysis.benchmark import Benchmark
from rankbench.report.analysis.ranking import Contest
from rankbench.results.cases import Case

LARGE_HALO_SHARE = 0.5  # of a rank's own part of the vector
LEAST_LARGE_HALO_BYTES = 1024  # a smaller one costs only its latency
MANY_NEIGHBOURS = 32  # a box has 26 at most, and a good part of a mesh about as many


def partition_contests(benchmark: Benchmark) -> list[Contest]:
    """For each entrant, problem and count of several ranks. Its places are partitions."""
    split = (case for case in benchmark.best if case.layout and case.ranks > 1)
    alike = group_by(split, lambda case: (unsplit_key(benchmark, case), case.ranks))
    contests = [
        Contest({case.setting("partition"): case for case in sorted(own, key=lambda c: c.time_us)})
        for own in alike.values()
        if len(own) > 1
    ]
    return sorted(contests, key=lambda each: (benchmark.input_order(each.case), each.case.ranks))


def unsplit_key(benchmark: Benchmark, case: Case) -> tuple[str, tuple[str, ...], int]:
    """Equal for the cases of one entrant that differ only in their ranks and partition."""
    names = (name for name in benchmark.conditions if name != "partition")
    return benchmark.entrant(case), case.values(names), case.size


def halo_share(case: Case) -> float:
    """The largest halo over the mean part of the vector that a rank holds."""
    element_bytes = 4 if case.setting("dtype") == "f32" else 8
    return case.halo_bytes * case.ranks / (max(case.global_size, 1) * element_bytes)


def has_large_halo(case: Case) -> bool:
    is_wide = case.halo_bytes >= LEAST_LARGE_HALO_BYTES and halo_share(case) >= LARGE_HALO_SHARE
    return is_wide or case.neighbours > MANY_NEIGHBOURS
