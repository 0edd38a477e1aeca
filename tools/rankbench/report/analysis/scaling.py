"""Strong and weak scaling curves."""

from dataclasses import dataclass
from functools import cached_property

from rankbench.grouping import group_by
from rankbench.report.analysis.benchmark import Benchmark
from rankbench.report.analysis.partitions import unsplit_key
from rankbench.results.cases import Case
from rankbench.results.workloads import Trait


@dataclass(frozen=True, eq=False)
class Curve:
    """One entrant on one problem at several rank counts, by one timer."""

    entrant: str
    cases: list[Case]  # by ranks

    @property
    def weak(self) -> bool:
        return is_weak(self.cases[0])

    @cached_property
    def points(self) -> list[Case]:
        """The cases that show scaling: two or more whose ranks had hardware of their own."""
        own = [case for case in self.cases if not case.shared]
        return own if len(own) > 1 and not own[0].has(Trait.NETWORK_ONLY) else []

    def speedup(self, case: Case) -> float:
        return speedup_over(self.points[0], case.time_us, case.global_size)

    def efficiency(self, case: Case) -> float:
        return self.speedup(case) * self.points[0].ranks / case.ranks


def is_weak(case: Case) -> bool:
    return case.setting("scaling") == "weak"


def speedup_over(first: Case, time_us: float, global_size: float) -> float:
    """Under weak scaling it counts the unknowns really solved."""
    work = global_size / first.global_size if is_weak(first) else 1
    return work * first.time_us / time_us


def communication_share(case: Case) -> float:
    return case.comm_us / case.sweeps / case.time_us


def curve_key(benchmark: Benchmark, case: Case) -> tuple[str, tuple[str, ...], int]:
    settings = benchmark.settings_of(case)
    conditions = tuple(settings.get(name, "") for name in benchmark.conditions)
    return benchmark.entrant(case), conditions, case.size


def curves(benchmark: Benchmark, least: int = 2) -> list[Curve]:
    """Those with at least so many rank counts. One rank can start the curve of any partition."""
    groups = group_by(
        sorted(benchmark.best, key=lambda case: case.ranks),
        lambda case: curve_key(benchmark, case),
    )
    alone = {unsplit_key(benchmark, c): c for c in benchmark.best if c.layout and c.ranks == 1}
    for cases in groups.values():
        if cases[0].ranks > 1 and (first := alone.get(unsplit_key(benchmark, cases[0]))):
            cases.insert(0, first)
    return [Curve(key[0], cases) for key, cases in groups.items() if len(cases) >= least]
