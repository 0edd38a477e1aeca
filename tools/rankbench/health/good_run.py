"""Judges each time against a run that is known to be good.

Every limit comes from the good run alone, so a longer time never passes where a shorter one fails.

A good run also accepts unequal links: one that fails by its peers is only a note if it was as slow
in the good run. That never excuses new hardware, or a GPU whose compute time failed there too.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from rankbench.grouping import group_by
from rankbench.health.findings import Rule
from rankbench.health.hierarchy import find_levels, groups_by_level, joined_at
from rankbench.health.judgement import Before, Judgement
from rankbench.health.paths import Crossing, crossings, path_numbers, rails_alternate
from rankbench.health.peers import reference_and_noise
from rankbench.health.series import LINKS, Kind, Rows, Series
from rankbench.health.statistics import MIN_GROUP, Mask, Times, Tolerance
from rankbench.results.cases import Case
from rankbench.wording import factor, plural

UNKNOWN_NOISE = 1.5  # the factor that is allowed where too few peers show the noise


def problem_of(case: Case) -> Hashable:
    """Its identity, but for the count of ranks."""
    benchmark, workload, settings = case.identity
    return benchmark, workload, frozenset(item for item in settings if item[0] != "ranks")


class GoodRun:
    def __init__(self, series: Iterable[Series]) -> None:
        sound = (own for own in series if own.case.sound)
        self._series = group_by(sound, lambda own: (problem_of(own.case), own.kind))

    def counterpart(self, series: Series) -> Series | None:
        """The latest on as many ranks; or the largest, where a rank's work is the same."""
        case = series.case
        found = self._series.get((problem_of(case), series.kind), [])
        if equal := [own for own in found if own.case.ranks == case.ranks]:
            return equal[-1]
        weak = series.kind is Kind.COMPUTE and case.setting("scaling") == "weak"
        if found and (weak or series.kind in LINKS):
            return max(reversed(found), key=lambda own: own.case.ranks)
        return None


@dataclass(frozen=True)
class Past:
    """What the good run shows of each row of a new series. NaN where it lacks such hardware."""

    usual_us: Times  # a longer time is no pass
    slowest_us: Times  # a longer time may fail; only for a new pair can this be the longer one
    fastest_us: Times  # of its peers, without wiring
    noise: Times
    is_new: Mask
    had_failed: Mask  # whether peers failed a time of either end


def judge_by_good_run(by_peers: Judgement, good: Judgement, tolerance: Tolerance) -> Judgement:
    """Takes what peers make of the new and of the good series. Marks in the former what is as it
    was in the good run."""
    series, past = by_peers.series, _past(by_peers.series, good, tolerance)
    judgement = Judgement.blank(series, Rule.GOOD_RUN)
    judgement.reference_us, limit_us = past.slowest_us, tolerance.limit_us(past.slowest_us)
    judgement.wiring[:] = good.wiring.max()
    # A pair that the good run lacks may cross a switch that none of its pairs crossed.
    may_be_wired = past.is_new & (series.time_us / by_peers.wiring <= limit_us)
    judgement.failed = (series.time_us > limit_us) & (judgement.ratios > past.noise) & ~may_be_wired
    slower = series.time_us > tolerance.limit_us(past.usual_us)
    if (unsure := slower & ~judgement.failed).any():
        cause = "has too few peers or too much noise to make that certain"
        if series.kind is Kind.BETWEEN_NODES and past.is_new[unsure].any():
            cause = "lacks some of these pairs; if this is your wiring, make a new good run"
        judgement.doubts.append(
            f"{plural(unsure.sum(), 'time')} of {len(unsure):,} took up to "
            f"{factor((series.time_us / past.usual_us)[unsure].max())} as long as in the good run, "
            f"which {cause}"
        )
    judgement.excuse_disturbance()

    # A GPU that failed by its peers in the good run still fails by them.
    if series.kind in LINKS if good.failed.any() else good.doubts:
        was_slow = past.usual_us > tolerance.half.limit_us(past.fastest_us)
        # A detour says nothing of a path that is faster than it.
        path_us = _slowest_of_path(series, crossings(series, False), series.time_us)
        was_slow &= ~past.is_new | (past.usual_us <= tolerance.limit_us(path_us))
        by_peers.before = Before(was_slow & ~slower, past.had_failed)
    return judgement


def noise_factors(good: Series, wiring: Times, tolerance: Tolerance) -> Times:
    """For each row, the most by which noise may change its time in another run."""
    low, high = good.case.interval_us
    several = good.case.ranks > 1 and good.kind is not Kind.WHOLE_CASE
    factors = np.full(len(good.rank), UNKNOWN_NOISE if several else 1.0)
    for rows in good.peer_groups:
        if len(rows) >= MIN_GROUP:  # both runs have this noise
            _, noise = reference_and_noise(good, rows, wiring[rows], tolerance)
            margin = math.sqrt(2) * noise.margin
            factors[rows] = math.exp(min(margin, math.log(UNKNOWN_NOISE)))
    return factors.clip(min=(high / low) ** 2)


def _past(series: Series, good: Judgement, tolerance: Tolerance) -> Past:
    """Hardware that the good run lacks gets the median of its class there.

    Its place in a node is known, but not its place in the network. So a new host passes only on
    the fastest wiring, and fails only on the slowest.
    """
    before, is_network = good.series, series.kind is Kind.BETWEEN_NODES
    noise = noise_factors(before, good.wiring, tolerance)
    known = np.stack([before.time_us, before.time_us, good.reference_us / good.wiring, noise], 1)
    typical = {}
    for name, rows in group_by(range(len(known)), before.classes.__getitem__).items():
        median_us = np.median(before.time_us[rows] / good.wiring[rows])
        slowest_us = median_us * good.wiring[rows].max()
        usual_us = median_us if is_network else slowest_us
        typical[name] = (usual_us, slowest_us, usual_us, np.median(noise[rows]))
    own, now = dict(zip(_hardware(before), known, strict=True)), _hardware(series)
    usual, slowest, fastest, noises = np.array(
        [
            own.get(hardware, typical.get(name, [math.nan] * 4))
            for hardware, name in zip(now, series.classes, strict=True)
        ]
    ).T
    is_new = np.array([hardware not in own for hardware in now])
    if is_network and is_new.any():
        usual = np.where(is_new, np.maximum(usual, _detours_us(series, good, tolerance)), usual)
    failed = {end.hardware for row in np.flatnonzero(good.failed) for end in before.ends[row]}
    had_failed = np.array([not failed.isdisjoint(hardware) for hardware in now])
    return Past(usual, np.maximum(usual, slowest), fastest, noises, is_new, had_failed)


def _detours_us(series: Series, good: Judgement, tolerance: Tolerance) -> Times:
    """For each pair, the slowest path on the fastest way between its hosts in the good run; 0 if
    that run lacks one of its ends. Another set of nodes gives a host other partners."""
    before = good.series
    devices, hosts = before.record.devices, before.record.hosts[1]
    host_of = dict(zip((device.hardware for device in devices), hosts.tolist(), strict=True))
    placed = np.array([host_of.get(device.hardware, -1) for device in series.record.devices])
    ends, timed = placed[[series.rank, series.peer]], hosts[[before.rank, before.peer]]
    # The references of peers have less noise than single times.
    times = np.where(good.failed | ~good.judged, before.time_us, good.reference_us)
    alternate = rails_alternate(before, tolerance)
    crossed = crossings(before, alternate)
    times = _slowest_of_path(before, crossed, times)
    level, level_us = find_levels(times, tolerance)
    np.maximum.at(level_us, level, times)
    found = np.zeros(len(series.rank))
    for kind in Crossing:
        own, rows = (
            crossed >= kind,
            (crossings(series, alternate) == kind) & (ends >= 0).all(axis=0),
        )
        groups = groups_by_level(timed[:, own], level[own], len(level_us), hosts.max() + 1)
        found[rows] = level_us[joined_at(groups, ends[:, rows])]
    return found


def _slowest_of_path(series: Series, crossing: Rows, times: Times) -> Times:
    """The faster links of a path may join GPUs that share an adapter."""
    _, path = np.unique(path_numbers(series, crossing), return_inverse=True)
    slowest = np.zeros(path.max() + 1)
    np.maximum.at(slowest, path, times)
    return slowest[path]


def _hardware(series: Series) -> list[frozenset[Hashable]]:
    return [frozenset((first.hardware, second.hardware)) for first, second in series.ends]
