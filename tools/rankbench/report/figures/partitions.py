"""The scaling curves of one entrant under several partitions, in one figure."""

from collections.abc import Callable, Iterator
from itertools import cycle

from rankbench.grouping import group_by
from rankbench.report.analysis.findings import Section, Standings
from rankbench.report.analysis.partitions import unsplit_key
from rankbench.report.analysis.scaling import Curve, curves
from rankbench.report.figures import prediction, quantities
from rankbench.report.figures.plot import MIN_POINTS, Guide, Plot, Point, Scale, Series
from rankbench.report.figures.scaling import EFFICIENCY, rank_scale
from rankbench.report.figures.style import DASHED, PARTITIONS, SPARES
from rankbench.report.layouts import layouts_of
from rankbench.results.cases import Case
from rankbench.wording import assignments

HALO = Scale("halo_bytes", "largest halo (bytes)")


def partition_plots(section: Section) -> Iterator[list[Plot]]:
    """The latest runs and the winner first, then the largest problems."""
    for standings in reversed(section.standings):
        benchmark, winner = standings.benchmark, standings.lead.winner if standings.lead else ""
        split = [curve for curve in curves(benchmark, least=1) if layouts_of(curve.cases)]
        split.sort(key=lambda curve: (curve.entrant != winner, -curve.cases[-1].size))
        keyed = [(unsplit_key(benchmark, curve.cases[-1]), curve) for curve in split]
        for own in group_by(keyed, lambda each: each[0]).values():
            if len(own) > 1:
                yield _plots(section, standings, [curve for _, curve in own])


def _plots(section: Section, standings: Standings, rivals: list[Curve]) -> list[Plot]:
    benchmark, last = standings.benchmark, rivals[0].cases[-1]
    lasts = {curve.cases[-1] for curve in rivals}
    ahead = {c.start: c for c in standings.outlook.continuations if c.curve.cases[-1] in lasts}
    if not ahead and max(len(curve.cases) for curve in rivals) < MIN_POINTS:
        return []
    names = (n for n in benchmark.conditions if n in benchmark.varying and n != "partition")
    about = [
        f"{rivals[0].entrant} by partition",
        assignments(last.settings, names),
        standings.label,
    ]
    subject = ", ".join(filter(None, about))

    def plot(kind: str, what: str, scale: Scale, of: Callable[[Curve], list[Point]]) -> Plot:
        series, spares = [], cycle(SPARES)
        for curve in rivals:
            name = benchmark.settings_of(curve.cases[-1])["partition"]
            colour, marker = PARTITIONS.get(name) or next(spares)
            name += f" ({', '.join(layouts_of(curve.cases))})" if name == "auto" else ""
            style = {"color": colour, "marker": marker, "linestyle": "-"}
            series += [
                Series(name, style, points, standings.label) for points in [of(curve)] if points
            ]
        guides = [Guide("ideal", DASHED, value=100)] if scale is EFFICIENCY else []
        return Plot(kind, f"{what} of {subject}.", rank_scale(section, last), scale, series, guides)

    def efficiencies(curve: Curve) -> list[Point]:
        starts = [Point(case.ranks, 100, case=case) for case in curve.cases if case in ahead]
        return [Point(c.ranks, 100 * curve.efficiency(c), case=c) for c in curve.points] or starts

    timing = quantities.time(section)
    time = plot("partitions", timing.caption, timing.scale, lambda c: [*map(_time, c.cases)])
    efficiency = plot("partitions-efficiency", "Parallel efficiency", EFFICIENCY, efficiencies)
    if ahead:
        time = prediction.continue_time(time, ahead)
        efficiency = prediction.continue_efficiency(efficiency, ahead)
    halo = plot("partitions-halo", "Halo", HALO, _halos)
    return [each for each in (time, efficiency, halo) if each.series]


def _time(case: Case) -> Point:
    return Point(case.ranks, case.time_us, *case.interval_us, case)


def _halos(curve: Curve) -> list[Point]:
    return [Point(c.ranks, c.halo_bytes, case=c) for c in curve.cases if c.halo_bytes > 0]
