"""Continues the lines of a scaling plot with their predictions, and shows those term by term."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import nan

from rankbench.grouping import group_by
from rankbench.report.analysis.findings import Section
from rankbench.report.analysis.prediction import LEAST_EFFICIENCY, Continuation, Prediction
from rankbench.report.figures.plot import Guide, Plot, Point, Series
from rankbench.report.figures.style import GUIDE, PREDICTED, TERMS
from rankbench.report.outlook import main_continuation
from rankbench.results.cases import Case

Ahead = dict[Case, Continuation]  # by the case that each starts from


def continuations(section: Section) -> Ahead:
    return {each.start: each for own in section.standings for each in own.outlook.continuations}


def continue_time(plot: Plot, ahead: Ahead) -> Plot:
    return _continued(plot, ahead, lambda each: _point(each, each.time_us, *each.band_us))


def continue_efficiency(plot: Plot, ahead: Ahead) -> Plot:
    def point(each: Prediction) -> Point:
        percent = 100 * each.efficiency
        high, low = (percent * each.time_us / end_us for end_us in each.band_us)
        return _point(each, percent, low, high)

    limit = Guide(f"{LEAST_EFFICIENCY:.0%}", GUIDE, value=100 * LEAST_EFFICIENCY)
    return replace(_continued(plot, ahead, point), guides=[*plot.guides, limit])


def term_plots(section: Section, time: Plot, subject: str, ahead: Ahead) -> Iterator[Plot]:
    """For the main curve of a plot of times, in each group of runs."""
    starts = (point.case for point in time.points if point.case and point.case in ahead)
    for standings, own in group_by(starts, section.standings_of.__getitem__).items():
        if not (main := main_continuation(standings, map(ahead.__getitem__, own))):
            continue
        series = []
        for column, (name, style) in TERMS.items():
            # A logarithmic axis has no place for a call that is wholly hidden.
            points = [_point(p, p.terms_us[column]) for p in main.best if p.terms_us[column]]
            if points:
                series.append(Series(name, style | PREDICTED, points, standings.label, True))
        about = ", ".join(filter(None, [subject.rstrip(", "), standings.label]))
        caption = f"Predicted time of {main.curve.entrant} by term, less what work hides, {about}."
        value = replace(time.value, label=f"predicted {time.value.label}")
        if series:
            yield Plot(f"{time.kind}-predicted-terms", caption, time.along, value, series)


def _point(prediction: Prediction, value: float, low: float = nan, high: float = nan) -> Point:
    return Point(prediction.ranks, value, low, high, predicted_nodes=prediction.nodes)


def _continued(plot: Plot, ahead: Ahead, point_of: Callable[[Prediction], Point]) -> Plot:
    predicted = [
        replace(
            series,
            style=series.style | PREDICTED,
            points=[*map(point_of, ahead[start.case].best)],
            predicted=True,
            start=start,
        )
        for series in plot.series
        for start in series.points
        if start.case and start.case in ahead
    ]
    caption = f"{plot.caption} Hollow markers in a band are predicted."
    return replace(plot, caption=caption, series=[*plot.series, *predicted])
