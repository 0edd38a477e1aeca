"""Scaling curves, continued to rank counts that were not measured. No ranking reads these."""

import math
from dataclasses import dataclass
from functools import cached_property

from rankbench.grouping import group_by
from rankbench.report.analysis.benchmark import Benchmark
from rankbench.report.analysis.model import Estimate, SelfTest, estimate, self_test
from rankbench.report.analysis.scaling import Curve, curve_key, curves, is_weak, speedup_over
from rankbench.results.cases import RESOLUTION_US, Case
from rankbench.results.terms import Share, read_shares

LEAST_EFFICIENCY = 0.7
US_PER_HOUR = 3.6e9


@dataclass(frozen=True, eq=False)
class Prediction:
    """A base case on more ranks. Its times are those of a sweep, where the base case's are."""

    base: Case
    first: Case  # whose efficiency is 1
    ranks: int
    run: Estimate  # of all sweeps
    self_test: SelfTest
    node_ranks: int | None = None  # on a node of the target; older files do not tell
    unfilled: float = 1  # the ranks on a node of the target, for each that the share's node had

    @property
    def nodes(self) -> int:
        return math.ceil(self.ranks / (self.node_ranks or _ranks_per_node(self.base)))

    @property
    def time_us(self) -> float:
        return self.run.time_us / self.base.sweeps

    @property
    def band_us(self) -> tuple[float, float]:
        low, high = (max(end, RESOLUTION_US) for end in (self.run.low_us, self.run.high_us))
        return low / self.base.sweeps, high / self.base.sweeps

    @property
    def terms_us(self) -> dict[str, float]:
        """By column."""
        names = ("compute_us", "halo_us", "allreduce_us")
        return {name: getattr(self.run, name) / self.base.sweeps for name in names}

    @property
    def efficiency(self) -> float:
        global_size = self.base.global_size * self.ranks / self.base.ranks  # if the scaling is weak
        return speedup_over(self.first, self.time_us, global_size) * self.first.ranks / self.ranks

    @property
    def gpu_hours(self) -> float:
        """Of one whole run."""
        return self.ranks * self.run.time_us / US_PER_HOUR if self.base.gpus else 0


@dataclass(frozen=True, eq=False)
class Continuation:
    """What is predicted of one curve, which may have a single measured count."""

    curve: Curve
    predictions: list[Prediction]  # of every tuning; by ranks, and then the fastest first

    @property
    def start(self) -> Case:
        """The last point that was measured."""
        return ([case for case in self.curve.cases if not case.shared] or self.curve.cases)[-1]

    @cached_property
    def best(self) -> list[Prediction]:
        """At its fastest tuning for each count, as the curve is."""
        return [own[0] for own in group_by(self.predictions, lambda each: each.ranks).values()]


@dataclass(frozen=True)
class Refusal:
    base: Case
    ranks: int
    reason: str


class Outlook:
    """The predictions for one benchmark in one group of runs."""

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self._curves = {curve_key(benchmark, c.cases[-1]): c for c in curves(benchmark, least=1)}
        self.predictions: list[Prediction] = []
        self.refusals: list[Refusal] = []
        for base, shares in _largest(read_shares(benchmark.all_cases)).items():
            self._predict(base, shares)
        self.predictions.sort(key=lambda each: (each.ranks, each.time_us))
        by_curve = group_by(self.predictions, lambda each: curve_key(benchmark, each.base))
        self.continuations = [Continuation(self._curves[key], own) for key, own in by_curve.items()]
        self._rivals = group_by(self.predictions, self._problem)

    def rivals(self, prediction: Prediction) -> list[Prediction]:
        """All for its problem and rank count, the fastest first."""
        return self._rivals[self._problem(prediction)]

    def _problem(self, prediction: Prediction) -> tuple[object, ...]:
        base = prediction.base
        return base.values(self._benchmark.conditions), base.size, prediction.ranks

    def _predict(self, base: Case, shares: list[Share]) -> None:
        curve = self._curves.get(curve_key(self._benchmark, base))
        measured = max(base.ranks, curve.cases[-1].ranks if curve else 0)
        first = curve.points[0] if curve and curve.points else base
        untested = Share(base.ranks, reason="its terms were not measured")
        own = next((share for share in shares if share.ranks == base.ranks), untested)
        for share in (share for share in shares if share.ranks > measured):
            if reason := share.reason or _obstacle(base, own):
                self.refusals.append(Refusal(base, share.ranks, reason))
                continue
            test = self_test(own, base.median_us)
            run = estimate(share).widened(test.error)
            self.predictions.append(
                Prediction(base, first, share.ranks, run, test, share.node_ranks, share.unfilled)
            )


def _ranks_per_node(case: Case) -> int:
    """As in its job: the case itself may leave its last node partly empty."""
    job = [case.run.facts[key] for key in ("job_ranks", "nodes")]
    ranks, nodes = map(int, job) if all(map(str.isdecimal, job)) else (case.ranks, case.nodes)
    return max(math.ceil(ranks / max(nodes, 1)), 1)


def _largest(shares: dict[Case, list[Share]]) -> dict[Case, list[Share]]:
    """Each job of a study may have a base case of its own for one curve and tuning."""
    alike = group_by(
        (case for case in shares if shares[case]),
        lambda case: frozenset(item for item in case.identity[2] if item[0] != "ranks"),
    )
    bases = (max(own, key=lambda case: case.ranks) for own in alike.values())
    return {base: shares[base] for base in bases}


def _obstacle(base: Case, own: Share) -> str:
    """Why nothing can be predicted from this case, given its share at its own ranks."""
    if not base.sound:
        return f"the base case is {'preempted' if base.succeeded else base.status}"
    if base.shared:
        return f"the ranks of the base case shared {'a GPU' if base.shared_gpu else 'cores'}"
    if is_weak(base) and base.iterations and base.has_tolerance:
        return "in weak scaling the iterations grow with the problem; set tolerance: 0"
    return f"there is no self-test: {own.reason}" if own.reason else ""
