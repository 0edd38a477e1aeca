"""Who wins where, and what is a tie."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from rankbench.grouping import group_by
from rankbench.report.analysis.benchmark import Benchmark, fastest
from rankbench.results.cases import Case
from rankbench.results.workloads import Trait

# One kernel moves by this much from run to run, however tight the intervals within a run are.
NOISE_FRACTION = 0.01
NOISE_US = 0.2
BATCH_NOISE_US = 0.05  # a batch has one launch and one pair of events for all of its calls


@dataclass(frozen=True, eq=False)
class Contest:
    """Two or more entrants on one problem, by one timer."""

    places: dict[str, Case]  # fastest first

    @property
    def case(self) -> Case:
        return next(iter(self.places.values()))

    @cached_property
    def leaders(self) -> list[str]:
        """The winner, or all that tie for first place."""
        return [name for name, case in self.places.items() if tied(self.case, case)]

    @property
    def winner(self) -> str:
        """Empty for a tie."""
        return "" if len(leaders := self.leaders) > 1 else leaders[0]

    @property
    def runner_up(self) -> str:
        return list(self.places)[1]

    @property
    def lead(self) -> float:
        return self.places[self.runner_up].time_us / self.case.time_us

    @property
    def shared(self) -> bool:
        return any(case.shared for case in self.places.values())


def tied(first: Case, second: Case) -> bool:
    fast, slow = (first, second) if first.time_us <= second.time_us else (second, first)
    least_us = BATCH_NOISE_US if fast.setting("timer") == "batch" else NOISE_US
    noise_us = max(NOISE_FRACTION * fast.time_us, least_us / fast.sweeps)
    return slow.time_us - fast.time_us <= noise_us or slow.interval_us[0] <= fast.interval_us[1]


def contests(benchmark: Benchmark) -> list[Contest]:
    return _contests(benchmark, benchmark.cases, benchmark.entrant)


def strategy_contests(benchmark: Benchmark) -> list[Contest]:
    """Among the reduction strategies alone; none if nothing else ran."""
    strategies = [case for case in benchmark.cases if case.has(Trait.STRATEGY)]
    if len(strategies) == len(benchmark.cases):
        return []
    return _contests(benchmark, strategies, lambda case: case.variant)


def _contests(
    benchmark: Benchmark, cases: Iterable[Case], name: Callable[[Case], str]
) -> list[Contest]:
    found = []
    for rivals in group_by(cases, benchmark.problem).values():
        best = sorted(map(fastest, group_by(rivals, name).values()), key=lambda case: case.time_us)
        if len(best) > 1:
            found.append(Contest({name(case): case for case in best}))
    return sorted(found, key=lambda each: (benchmark.input_order(each.case), each.case.ranks))
