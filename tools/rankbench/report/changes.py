"""Puts into words where another entrant than the winner leads."""

from collections.abc import Callable, Iterator
from itertools import groupby

from rankbench.grouping import group_by
from rankbench.report.analysis.benchmark import Benchmark
from rankbench.report.analysis.ranking import Contest
from rankbench.results.cases import Case
from rankbench.wording import assignments, listing, span

MAX_PLACES = 3


def describe_changes(benchmark: Benchmark, contests: list[Contest], winner: str) -> str:
    """Empty if no other entrant wins anywhere. Where the places are many, it counts them."""
    lost = [c for c in contests if winner in c.places and winner not in c.leaders]
    lost += [c for c in contests if winner not in c.places and c.winner]
    grid = Grid(benchmark, [contest.case for contest in contests])
    by_leader = group_by(lost, lambda contest: next(iter(contest.places)))
    places = {name: list(grid.places([c.case for c in own])) for name, own in by_leader.items()}
    if sum(map(len, places.values())) <= MAX_PLACES:
        return "; ".join(f"{name} leads {listing(own)}" for name, own in places.items())
    by_count = sorted(by_leader, key=lambda name: -len(by_leader[name]))
    verb = "lead" if by_count[1:] else "leads"
    said = f"{listing(by_count, limit=3)} {verb} in {len(lost):,} of {len(contests):,} problems"
    bounds = grid.bounds([contest.case for contest in lost])
    return f"{said}, all {bounds}" if bounds else said


class Grid:
    """The problems, along three axes: other parameters, rank counts and inputs."""

    def __init__(self, benchmark: Benchmark, cases: list[Case]) -> None:
        self.benchmark = benchmark
        self.cases = cases
        facets = benchmark.facets(cases, but=["matrix"])
        self.axes: list[Callable[[Case], str]] = [
            lambda case: assignments(case.settings, facets),
            lambda case: str(case.ranks),
            benchmark.input_of,
        ]
        orders = (cases, sorted(cases, key=lambda case: case.ranks), cases)
        self.values = [list(group_by(o, axis)) for o, axis in zip(orders, self.axes, strict=True)]

    def places(self, chosen: list[Case]) -> Iterator[str]:
        """Phrases that name just these cases."""
        used = [set(map(axis, chosen)) for axis in self.axes]
        pairs = list(zip(self.axes, used, strict=True))
        within = sum(all(axis(case) in own for axis, own in pairs) for case in self.cases)
        if within == len(chosen) and not MAX_PLACES < len(used[0]) < len(self.values[0]):
            yield self.bounds(chosen)
            return
        axis = next(axis for axis, own in pairs if len(own) > 1)
        for part in group_by(chosen, axis).values():
            yield from self.places(part)

    def bounds(self, chosen: list[Case]) -> str:
        """The values that these cases take, on each axis where they do not take all.

        A few of many sets of parameters would say nothing, so those are all named or all left out.
        """
        used = [set(map(axis, chosen)) for axis in self.axes]
        facets, ranks, inputs = (
            [] if len(own) == len(values) else _neighbours(values, own)
            for own, values in zip(used, self.values, strict=True)
        )
        words = []
        if inputs and self.benchmark.by_matrix:
            words.append(f"on {listing(sum(inputs, []), limit=4)}")
        elif inputs:
            words.append(f"at size {_spans(inputs)}")
        if ranks:
            words.append(f"on {_spans(ranks)} rank{'' if ranks == [['1']] else 's'}")
        if facets and len(used[0]) <= MAX_PLACES:
            words.append(f"with {listing(sum(facets, []))}")
        return " ".join(words)


def _neighbours(values: list[str], chosen: set[str]) -> list[list[str]]:
    return [list(own) for inside, own in groupby(values, chosen.__contains__) if inside]


def _spans(ranges: list[list[str]]) -> str:
    return listing((span(own[0], own[-1]) for own in ranges), limit=4)
