"""The time of one run on more ranks than were measured. docs/predict.md states this model."""

import math
from dataclasses import dataclass, replace

from rankbench.results.cases import RESOLUTION_US
from rankbench.results.terms import Call, Replay, Share, Term, Wait

# The band lets a network be this much slower for each doubling of the ranks that was not measured.
DOUBT_PER_DOUBLING = 1.1
ALONE = Replay(ranks=1, nodes=1, time_us=0)


@dataclass(frozen=True)
class Estimate:
    """Compute includes the wait for the slowest rank. Calls count as far as no work hides them."""

    compute_us: float
    halo_us: float
    allreduce_us: float
    low_us: float
    high_us: float

    @property
    def time_us(self) -> float:
        return max(self.compute_us + self.halo_us + self.allreduce_us, RESOLUTION_US)

    def widened(self, error: float) -> "Estimate":
        """By the factor by which another estimate was off."""
        factor = max(1 + error, 1 / (1 + error))
        return replace(self, low_us=self.low_us / factor, high_us=self.high_us * factor)


@dataclass(frozen=True)
class SelfTest:
    ranks: int
    error: float  # 0.1 is a prediction that was 10% too long
    extrapolates: bool  # or else the smaller counts could not tell the network's times


def estimate(share: Share) -> Estimate:
    totals = dict.fromkeys(Term, 0.0)
    compute_us, low_us, high_us = _compute_us(share)
    for call in share.calls:
        last = call.replays[-1]
        time_us = _call_time_us(call, share.ranks)
        doubt = DOUBT_PER_DOUBLING ** max(math.log2(share.ranks / last.ranks), 0)
        totals[call.term] += _exposed_us(call, time_us)
        low_us += _exposed_us(call, max(time_us / doubt, min(last.time_us, time_us)))
        high_us += _exposed_us(call, time_us * doubt * max(last.joined, 1))
    return Estimate(compute_us, totals[Term.HALO], totals[Term.ALLREDUCE], low_us, high_us)


def self_test(share: Share, measured_us: float) -> SelfTest:
    """For the share of the largest measured count, from the network of the smaller counts."""
    smaller = [replace(call, replays=call.replays[:-1]) for call in share.calls]
    extrapolates = all(
        fewer.replays and (fewer.replays[-1].nodes > 1) == (call.replays[-1].nodes > 1)
        for fewer, call in zip(smaller, share.calls, strict=True)
    )
    predicted = estimate(replace(share, calls=smaller) if extrapolates else share)
    error = predicted.time_us / max(measured_us, RESOLUTION_US) - 1
    return SelfTest(share.ranks, error, extrapolates)


def _compute_us(share: Share) -> tuple[float, float, float]:
    """The time of the slowest rank's work, and its band."""
    wait = share.wait or Wait(share.ranks, 0, 0)
    unseen_us = wait.step_us * max(math.log2(share.ranks / wait.ranks), 0)
    low_us, high_us = share.compute_interval_us
    # At worst, the ranks that worked on the node already had all of its memory bandwidth.
    high_us = (high_us + wait.time_us + unseen_us) * share.unfilled
    return share.compute_us + wait.time_us, low_us, high_us


def _steps(ranks: int) -> int:
    return (ranks - 1).bit_length()


def _call_time_us(call: Call, ranks: int) -> float:
    """A halo meets only its neighbours. An allreduce takes one more step for each doubling."""
    last = call.replays[-1]
    if call.term is Term.HALO:
        return last.time_us
    fewer = [ALONE, *(each for each in call.replays if _steps(each.ranks) < _steps(last.ranks))]
    # Steps within a node say nothing of steps between nodes.
    first = next((each for each in fewer[1:] if (each.nodes > 1) == (last.nodes > 1)), fewer[-1])
    step_us = (last.time_us - first.time_us) / max(_steps(last.ranks) - _steps(first.ranks), 1)
    return last.time_us + max(step_us, 0) * (_steps(ranks) - _steps(last.ranks))


def _exposed_us(call: Call, time_us: float) -> float:
    hidden_us = call.replays[-1].hidden_share * min(time_us, call.overlap_us)
    return call.count * (time_us - hidden_us)
