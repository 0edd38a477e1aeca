"""What a number of whole runs costs at each measured and predicted rank count of a curve."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from rankbench.report.analysis.benchmark import Benchmark
from rankbench.report.analysis.prediction import LEAST_EFFICIENCY, Outlook, Prediction
from rankbench.report.analysis.scaling import Curve, curve_key, curves, is_weak
from rankbench.results.cases import Case
from rankbench.results.workloads import Trait

US_PER_HOUR = 3.6e9


@dataclass(frozen=True)
class Cost:
    """At one rank count. Its times are of one whole run, and its hours of all runs."""

    case: Case  # that was measured, or that the prediction starts from
    runs: int
    ranks: int
    nodes: int
    gpus: int
    rows: float  # of the whole problem
    time_us: float
    band_us: tuple[float, float]
    efficiency: float  # NaN where ranks shared hardware
    predicted: bool

    @property
    def node_hours(self) -> float:
        return self.runs * self.nodes * self.time_us / US_PER_HOUR

    @property
    def gpu_hours(self) -> float:
        """NaN without GPUs."""
        return self.runs * self.gpus * self.time_us / US_PER_HOUR if self.gpus else math.nan

    def band_of(self, hours: float) -> tuple[float, float]:
        low_us, high_us = self.band_us
        return hours * low_us / self.time_us, hours * high_us / self.time_us


@dataclass(frozen=True)
class Allocation:
    """Counts are compared for each row that they solve, since a weak problem grows with them."""

    curve: Curve
    costs: list[Cost]  # by ranks

    @property
    def comparable(self) -> list[Cost]:
        return [cost for cost in self.costs if not math.isnan(cost.efficiency)]

    def cheapest(self, by_gpus: bool) -> Cost:
        return min(
            self.comparable,
            key=lambda cost: (cost.gpu_hours if by_gpus else cost.node_hours) / cost.rows,
        )

    @property
    def fastest_efficient(self) -> Cost:
        """There is one, since the first count's efficiency is 1."""
        efficient = (cost for cost in self.comparable if cost.efficiency >= LEAST_EFFICIENCY)
        return min(efficient, key=lambda cost: cost.time_us / cost.rows)


def allocations(benchmark: Benchmark, outlook: Outlook, winner: str, runs: int) -> list[Allocation]:
    """The longest curves first, then the largest problems, and of those the winner's."""
    ahead = {
        curve_key(benchmark, each.curve.cases[-1]): each.best for each in outlook.continuations
    }
    every = curves(benchmark, least=1)
    starts = {curve.cases[0] for curve in every if curve.cases[1:]}
    found = []
    for curve in every:
        last = curve.cases[-1]
        predictions = ahead.get(curve_key(benchmark, last), [])
        if not last.has(Trait.NETWORK_ONLY) and (predictions or last not in starts):
            costs = [*_measured(curve, runs), *(_predicted(each, runs) for each in predictions)]
            found.append(Allocation(curve, costs))

    def prominence(each: Allocation) -> tuple[int, int, bool, float]:
        last = each.curve.cases[-1]
        return len(each.comparable), last.global_size, each.curve.entrant == winner, -last.time_us

    return sorted(found, key=prominence, reverse=True)


def _rows(case: Case) -> int:
    return max(case.rows or case.global_size, 1)


def _measured(curve: Curve, runs: int) -> Iterator[Cost]:
    for case in curve.cases:
        low_us, high_us = case.interval_us
        efficiency = curve.efficiency(case) if case in curve.points else 1.0
        if is_weak(case) and case in curve.points:  # a larger problem takes more iterations
            efficiency *= curve.points[0].sweeps / case.sweeps
        yield Cost(
            case,
            runs,
            ranks=case.ranks,
            nodes=max(case.nodes, 1),
            gpus=case.gpus,
            rows=_rows(case),
            time_us=case.time_us * case.sweeps,
            band_us=(low_us * case.sweeps, high_us * case.sweeps),
            efficiency=math.nan if case.shared else efficiency,
            predicted=False,
        )


def _predicted(prediction: Prediction, runs: int) -> Cost:
    base, ranks, (low_us, high_us) = prediction.base, prediction.ranks, prediction.band_us
    return Cost(
        base,
        runs,
        ranks=ranks,
        nodes=prediction.nodes,
        gpus=ranks if base.gpus else 0,
        rows=_rows(base) * ranks / base.ranks if is_weak(base) else _rows(base),
        time_us=prediction.time_us * base.sweeps,
        band_us=(low_us * base.sweeps, high_us * base.sweeps),
        efficiency=prediction.efficiency,
        predicted=True,
    )
