"""Divides a benchmark's cases among plots and lines."""

from collections.abc import Callable, Iterable, Sequence

from rankbench.grouping import group_by
from rankbench.report.analysis.findings import Section
from rankbench.report.figures.plot import MIN_POINTS, Guide, Plot, Point, Scale, Series
from rankbench.report.figures.quantities import Quantity
from rankbench.report.figures.style import earlier_style, line_style
from rankbench.results.cases import Case, varying
from rankbench.wording import assignments

MAX_LINES = 10


def split(section: Section, cases: Sequence[Case], along: Sequence[str]) -> dict[str, list[Case]]:
    """By the settings that they share: all but their entrant, their run and those `along`.

    Entrants with different timers may share a plot, since no ratio is drawn between them.
    """
    benchmark = section.benchmark
    entrants = group_by(cases, benchmark.entrant)
    names = [*benchmark.conditions, "size", "ranks"]
    if not any(varying(own, ["timer"]) for own in entrants.values()):
        names.remove("timer")
    if len(entrants) > MAX_LINES:
        names.append("comm")
    names = [name for name in names if name in benchmark.varying and name not in along]
    if "matrix" in along:
        names = [name for name in names if name not in benchmark.companions]
    return group_by(cases, lambda case: assignments(benchmark.settings_of(case), names))


def line_name(section: Section, case: Case) -> str:
    on_wall = "timer" in section.benchmark.varying and case.timer == "wall"
    return section.benchmark.entrant(case) + (" (wall)" if on_wall else "")


def series_of(section: Section, points: Iterable[Point]) -> list[Series]:
    """One for each entrant in each group of runs, the latest group last."""
    transports = "comm" in section.benchmark.varying
    lines = group_by(
        ((point.case, point) for point in points if point.case),
        lambda pair: (section.standings_of[pair[0]], line_name(section, pair[0])),
    )
    groups = [own for own in section.standings if own in {standings for standings, _ in lines}]
    return [
        Series(
            name,
            line_style(own[0][0]) | earlier_style(groups[::-1].index(group), transports),
            [point for _, point in own],
            group.label,
        )
        for group in groups
        for (standings, name), own in lines.items()
        if standings is group
    ]


def plot_of(
    section: Section,
    kind: str,
    subject: str,
    quantity: Quantity,
    along: Scale,
    position: Callable[[Case], float | str],
    cases: list[Case],
    guides: Iterable[Guide] = (),
    least: int = MIN_POINTS,
) -> list[Plot]:
    """One plot, or none where it would have too few points."""
    estimates = ((case, quantity.of(case)) for case in cases)
    points = [Point(position(case), *estimate, case) for case, estimate in estimates if estimate]
    series = series_of(section, points)
    lines = [points] if along.kind == "rows" else [each.points for each in series]
    if not any(len({point.at for point in line}) >= least for line in lines):
        return []
    groups = {each.group for each in series}  # the legend names them, if there are several
    caption = f"{quantity.caption} {subject}".rstrip(", ")
    caption += f", {series[0].group}." if len(groups) == 1 and any(groups) else "."
    return [Plot(kind, caption, along, quantity.scale, series, [*quantity.guides(cases), *guides])]
