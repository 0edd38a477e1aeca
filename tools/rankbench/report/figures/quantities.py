"""What a figure can show of a case, with the lines that help to read it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rankbench.grouping import group_by
from rankbench.report.analysis.findings import Section
from rankbench.report.analysis.rates import devices
from rankbench.report.analysis.speedup import Speedup
from rankbench.report.figures.plot import Guide, Scale
from rankbench.report.figures.style import DASHED, DOTTED, GUIDE, earlier_style, look
from rankbench.results.cases import Case


@dataclass(frozen=True)
class Quantity:
    kind: str
    caption: str
    scale: Scale
    of: Callable[[Case], tuple[float, float, float] | None]  # a value and its 95% interval
    guides: Callable[[list[Case]], list[Guide]] = lambda _: []


def without_interval(value: float) -> tuple[float, float, float] | None:
    return (value, math.nan, math.nan) if math.isfinite(value) else None


def time(section: Section) -> Quantity:
    name = section.benchmark.time_name
    scale = Scale("time_us", f"{name} (µs)")
    return Quantity("time", name.capitalize(), scale, lambda c: (c.time_us, *c.interval_us))


def rate(section: Section) -> Quantity:
    rate = section.rate

    def estimate(case: Case) -> tuple[float, float, float] | None:
        value, (low_us, high_us) = rate.of(case), case.interval_us
        work = value * case.time_us
        return (value, work / high_us, work / low_us) if value > 0 else None

    name, label = rate.name + rate.per, f"{rate.name}{rate.per} ({rate.unit})"
    caption = name[0].upper() + name[1:]
    if rate.counted:
        return Quantity("rate", caption, Scale("rate", label, "linear"), estimate)
    bounded = any(case.pct_of_peak > 0 for case in section.best)
    scale = Scale("gb_per_s", label, "linear" if bounded else "log")
    return Quantity("bandwidth", caption, scale, estimate, partial(_ceilings, section))


def speedups(section: Section) -> Iterator[Quantity]:
    """One for each baseline, the most used first."""
    ratios = (ratio for own in section.standings for ratio in own.speedups.values())
    by_baseline = group_by(ratios, lambda ratio: ratio.baseline.variant)
    for baseline, own in sorted(by_baseline.items(), key=lambda item: -len(item[1])):
        yield _speed_against("speedup", baseline, own, look(own[0].baseline)[0])


def group_ratio(section: Section) -> Quantity:
    ratios = list(section.ratios.values())
    return _speed_against("ratio", section.standings[0].label, ratios, GUIDE["color"])


def runs_to_repay(section: Section, baseline: Quantity) -> Quantity:
    def estimate(case: Case) -> tuple[float, float, float] | None:
        standings = section.standings_of[case]
        if not (standings.repays_setup and baseline.of(case)):
            return None
        return without_interval(max(standings.speedups[case].runs_to_repay, 1))

    units = dict.fromkeys(f"{case.timed_unit}s" for case in section.benchmark.cases)
    label = f"{' or '.join(units)} to repay set-up"
    return Quantity("setup", label[0].upper() + label[1:], Scale("runs_to_repay", label), estimate)


def l2_guides(section: Section, cases: list[Case]) -> Iterator[Guide]:
    """At the size whose bytes, for one GPU and one sweep, fill the latest machine's L2 cache."""
    latest = section.standings_of[cases[-1]]
    loads = {
        case.size: case.bytes / max(case.iterations, 1) / case.gpus / case.run.l2_bytes
        for case in sorted(cases, key=lambda case: case.size)
        if case.gpus and case.run.l2_bytes and case.pct_of_peak > 0
        if section.standings_of[case] is latest
    }
    if loads and min(loads.values()) <= 1 <= max(loads.values()):
        size = np.exp(np.interp(0, np.log(list(loads.values())), np.log(list(loads))))
        yield Guide(f"data fills L2{latest.label and f', {latest.label}'}", DOTTED, at=float(size))


def _speed_against(kind: str, other: str, ratios: list[Speedup], colour: str) -> Quantity:
    estimates = {each.case: (each.ratio, *each.interval) for each in ratios}
    scale = Scale("speedup", f"speed against {other}", "ratio")
    level = Guide("", GUIDE | {"color": colour, "linewidth": 1}, value=1)
    return Quantity(kind, f"Speed against {other}", scale, estimates.get, lambda _: [level])


def _ceilings(section: Section, cases: list[Case]) -> list[Guide]:
    """The GPUs' if there are any. The legend names that of the latest group."""
    bounded = [case for case in cases if case.pct_of_peak > 0 and case.peak_gb_per_s > 0]
    on_gpus = [case for case in bounded if case.gpus]
    guides = []
    for standings, own in group_by(on_gpus or bounded, section.standings_of.__getitem__).items():
        style = DASHED | earlier_style(section.standings[::-1].index(standings), keep_dashes=True)
        peak = max(case.peak_gb_per_s / devices(case) for case in own)
        guides.append(Guide(f"measured {'GPU' if on_gpus else 'CPU'} ceiling", style, value=peak))
    return guides
