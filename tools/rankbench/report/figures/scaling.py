"""Time, efficiency, speed-up and the share of communication, against the rank count."""

import math
from collections.abc import Callable, Iterator

from rankbench.report.analysis.findings import Section
from rankbench.report.analysis.scaling import Curve, communication_share
from rankbench.report.figures import prediction, quantities
from rankbench.report.figures.panels import plot_of, split
from rankbench.report.figures.plot import MIN_POINTS, Guide, Plot, Point, Scale
from rankbench.report.figures.quantities import Quantity, without_interval
from rankbench.report.figures.style import DASHED, DOTTED
from rankbench.report.layouts import split_into
from rankbench.report.outlook import main_continuation
from rankbench.report.summary import main_curve
from rankbench.results.cases import Case
from rankbench.wording import count

EFFICIENCY = Scale("efficiency_percent", "parallel efficiency (%)", "linear")


def scaling_plots(section: Section) -> Iterator[list[Plot]]:
    curve_of, ahead = _curves_by_case(section), prediction.continuations(section)
    for heading, cases in _problems(section, curve_of).items():
        if not any(curve_of[case].points or case in ahead for case in cases):
            continue
        kind = "weak" if curve_of[cases[0]].weak else "strong"
        subject = f"in {kind} scaling, " + " ".join(heading.replace(f"scaling={kind}", "").split())
        subject = ", ".join(filter(None, [subject.rstrip(", "), split_into(cases)]))
        predicted = any(case in ahead for case in cases)
        plots = []
        for each in _quantities(section, curve_of, ahead):
            name = f"{kind}-{each.kind}".removesuffix("-time")
            least = 1 if predicted and each.kind in ("time", "efficiency") else MIN_POINTS
            plots.append(_plot(section, name, subject, each, cases, least))
        time, efficiency, ratio, *rest = plots
        terms = []
        if predicted:
            terms = list(prediction.term_plots(section, time[0], subject, ahead))
            time = [prediction.continue_time(plot, ahead) for plot in time]
            efficiency = [prediction.continue_efficiency(plot, ahead) for plot in efficiency]
        yield time + efficiency + terms + (ratio or rest[0])
        yield from rest


def rank_plots(section: Section) -> Iterator[list[Plot]]:
    """Where there is no scaling to show."""
    curve_of, ahead = _curves_by_case(section), prediction.continuations(section)
    yield [
        plot
        for heading, cases in _problems(section, curve_of).items()
        if not any(curve_of[case].points or case in ahead for case in cases)
        for plot in _plot(section, "ranks", f"by ranks, {heading}", quantities.time(section), cases)
    ]


def _curves_by_case(section: Section) -> dict[Case, Curve]:
    curves = [curve for standings in section.standings for curve in standings.curves]
    curves += [each.curve for each in prediction.continuations(section).values()]
    return {case: curve for curve in curves for case in curve.cases}


def _problems(section: Section, curve_of: dict[Case, Curve]) -> dict[str, list[Case]]:
    """That of the summary's curve comes first, so that the figure shows what the sentence says."""
    latest = section.standings[-1]
    predicted = main_continuation(latest, latest.outlook.continuations)
    main = main_curve(latest) or (predicted.curve if predicted else None)
    cases = sorted(curve_of, key=lambda case: (-case.size, case.ranks))
    problems = split(section, cases, ["ranks"])
    for own in problems.values():  # one rank may start the curves of several partitions
        own[:0] = [
            c for c in dict.fromkeys(curve_of[case].cases[0] for case in own) if c not in own
        ]
    return dict(
        sorted(problems.items(), key=lambda each: not main or main.cases[-1] not in each[1])
    )


def _quantities(
    section: Section, curve_of: dict[Case, Curve], ahead: prediction.Ahead
) -> Iterator[Quantity]:
    def on_curve(
        kind: str,
        scale: Scale,
        of: Callable[[Curve, Case], float],
        guides: Callable[[list[Case]], list[Guide]],
    ) -> Quantity:
        def estimate(case: Case) -> tuple[float, float, float] | None:
            curve = curve_of[case]
            if kind == "efficiency" and case in ahead and not curve.points:
                return without_interval(100)  # predicted from its only measured count
            return without_interval(of(curve, case)) if case in curve.points else None

        return Quantity(kind, scale.label.partition(" (")[0].capitalize(), scale, estimate, guides)

    def ideal_speedups(cases: list[Case]) -> list[Guide]:
        curves = [curve_of[case].points for case in cases if curve_of[case].points]
        last = max(points[-1].ranks for points in curves)
        return [
            Guide("ideal", DASHED, through=(Point(first, 1), Point(last, last / first)))
            for first in sorted({points[0].ranks for points in curves})
        ]

    yield quantities.time(section)
    yield on_curve(
        "efficiency",
        EFFICIENCY,
        lambda curve, case: 100 * curve.efficiency(case),
        lambda _: [Guide("ideal", DASHED, value=100)],
    )
    yield quantities.group_ratio(section)
    yield on_curve(
        "communication",
        Scale("communication_percent", "communication (% of time)", "linear"),
        lambda _, case: 100 * communication_share(case),
        lambda _: [],
    )
    yield on_curve("speedup", Scale("speedup", "speed-up", "ratio"), Curve.speedup, ideal_speedups)


def _plot(
    section: Section,
    kind: str,
    subject: str,
    quantity: Quantity,
    cases: list[Case],
    least: int = MIN_POINTS,
) -> list[Plot]:
    along, boundary = rank_scale(section, cases[0]), _node_boundary(cases)
    return plot_of(
        section, kind, subject, quantity, along, lambda c: c.ranks, cases, boundary, least
    )


def rank_scale(section: Section, case: Case) -> Scale:
    size = f"{count(case.size)} {section.benchmark.declaration.size_unit}"
    problem = ", ".join(filter(None, [case.setting("matrix"), size]))
    each = "each with " if case.setting("scaling") == "weak" else ""
    return Scale("ranks", f"ranks ({each}{problem})", "ranks")


def _node_boundary(cases: list[Case]) -> Iterator[Guide]:
    """Between the rank counts on one node and those on several."""
    inside = max((case.ranks for case in cases if case.nodes == 1), default=math.inf)
    beyond = min((case.ranks for case in cases if case.nodes > 1), default=0)
    if inside < beyond:
        yield Guide("node boundary", DOTTED, at=math.sqrt(inside * beyond))
