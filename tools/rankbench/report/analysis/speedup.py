"""Speed against the baseline, and when a variant's set-up is repaid."""

import csv
import io
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from statistics import geometric_mean

from rankbench.grouping import group_by
from rankbench.program import ask
from rankbench.report.analysis.benchmark import Benchmark
from rankbench.report.analysis.ranking import tied
from rankbench.results.cases import Case


@dataclass(frozen=True)
class Speedup:
    case: Case
    baseline: Case
    ratio: float

    @classmethod
    def of_times(cls, case: Case, baseline: Case) -> "Speedup":
        """For two cases of the same size."""
        return cls(case, baseline, baseline.time_us / case.time_us)

    @property
    def interval(self) -> tuple[float, float]:
        """From the far ends of both intervals."""
        (low, high), (base_low, base_high) = self.case.interval_us, self.baseline.interval_us
        scale = self.ratio * self.case.time_us / self.baseline.time_us
        return scale * base_low / high, scale * base_high / low

    @property
    def runs_to_repay(self) -> float:
        """Until the time gained covers the set-up beyond the baseline's; inf if none is gained."""
        if self.ratio <= 1 or tied(self.case, self.baseline):
            return math.inf
        own_us, base_us = (
            0 if math.isnan(case.setup_us) else case.setup_us for case in (self.case, self.baseline)
        )
        return math.ceil(max(own_us - base_us, 0) / (self.baseline.time_us - self.case.time_us))


@dataclass(frozen=True)
class MeanSpeedup:
    entrant: str
    baseline: str
    speedups: list[Speedup]

    @property
    def ratios(self) -> list[float]:
        return [speedup.ratio for speedup in self.speedups]

    @property
    def mean(self) -> float:
        return geometric_mean(self.ratios)


def speedups(benchmarks: list[Benchmark]) -> dict[Case, Speedup]:
    """For each case that has a baseline. The rule is that of `run`, in bench/run/speedup.c."""
    cases = [case for benchmark in benchmarks for case in benchmark.cases]
    rows = [_timing(benchmark, case) for benchmark in benchmarks for case in benchmark.cases]
    table = io.StringIO()
    writer = csv.DictWriter(table, dict.fromkeys(name for row in rows for name in row))
    writer.writeheader()
    writer.writerows(rows)
    answer = map(bytes.split, ask("speedups", stdin=table.getvalue().encode()).stdout.splitlines())
    found = (
        Speedup(cases[int(own)], cases[int(base)], float(ratio)) for own, base, ratio in answer
    )
    return {speedup.case: speedup for speedup in found}


def _timing(benchmark: Benchmark, case: Case) -> dict[str, str]:
    """A row for bench/commands/rules.c."""
    names = [name for name in benchmark.conditions if name not in benchmark.methods]
    problem = sorted((name, case.settings[name]) for name in names if name in case.settings)
    return {name: case.settings[name] for name in benchmark.methods if case.uses(name)} | {
        "benchmark": case.benchmark,
        "variant": case.variant,
        "baseline": case.baseline,
        "problem": repr([case.workload, case.ranks, problem]),
        "compute_bound": "1" if benchmark.declaration.rate_unit else "0",
        "size": str(case.size),
        "time_us": repr(case.time_us),
    }


def mean_speedups(benchmark: Benchmark, ratios: dict[Case, Speedup]) -> list[MeanSpeedup]:
    """Of each entrant at its best tuning. The largest is first, and a stand-in's come last."""
    groups = group_by(
        (ratios[case] for case in benchmark.best if case in ratios),
        lambda speedup: (benchmark.entrant(speedup.case), speedup.baseline.variant),
    )
    means = [MeanSpeedup(*names, group) for names, group in groups.items()]
    baselines = {case.baseline for case in benchmark.cases}
    return sorted(means, key=lambda mean: (mean.baseline not in baselines, -mean.mean))


def against_first(groups: list[list[Case]], key: Callable[[Case], Hashable]) -> dict[Case, Speedup]:
    """Each case of a later group of runs, against that of the first group with the same key."""
    first = {key(case): case for case in groups[0]}
    later = (case for cases in groups[1:] for case in cases)
    return {case: Speedup.of_times(case, first[key(case)]) for case in later if key(case) in first}
