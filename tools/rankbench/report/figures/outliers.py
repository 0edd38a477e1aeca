"""Moves the few points that would squeeze all others to the edge of their figure."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from rankbench.report.figures.plot import Guide, Plot, Point
from rankbench.report.figures.style import OFF_SCALE
from rankbench.wording import digits, factor

MIN_VALUES = 5  # fewer have no bulk that a value could lie outside of
MAX_SHARE = 0.05  # of the points, at each end; one point may always be an outlier
# The gap before an outlier: as a factor, and as a share of the bulk's range of logarithms.
MIN_GAP, MIN_GAP_SHARE = 3, 0.5
# From the last point that stays, as shares of the range of those points.
TO_EDGE, TO_OUTLIER = 0.08, 0.16


def pin_outliers(plot: Plot) -> tuple[Plot, tuple[float, float]]:
    """The plot to draw, and the range in which its value axis is true.

    An outlier lies beyond a line at the end of that range, with its value written beside it.
    """
    whole = -math.inf, math.inf
    # A prediction is a trend. In a plot of health or of errors, the outlier is the finding.
    if plot.value.zero_at or not all(point.case and point.value > 0 for point in plot.points):
        return plot, whole
    least, most = _bulk(sorted(point.value for point in plot.points))
    least = 0 if plot.value.kind == "linear" else least
    outliers = [point for point in plot.points if not least <= point.value <= most]
    outliers = [point for point in outliers if not _ends_a_trend(plot, point, outliers)]
    kept = [end for p in plot.points if p not in outliers for end in (p.value, p.low, p.high)]
    kept += [guide.value for guide in plot.guides if guide.value]
    kept += [end.value for guide in plot.guides for end in guide.through or ()]
    low, high = (extreme(value for value in kept if value > 0) for extreme in (min, max))
    spread = 3 if plot.value.kind == "linear" else max(high / low, 1.3)
    below, above = low / spread**TO_EDGE, high * spread**TO_EDGE
    places = {p: low / spread**TO_OUTLIER for p in outliers if p.value < below}
    edges = [below if places else -math.inf]
    places |= {p: high * spread**TO_OUTLIER for p in outliers if p.value > above}
    edges += [above if any(place > above for place in places.values()) else math.inf]

    def pinned(point: Point) -> Point:
        if point not in places:
            return point
        text = point.text or (factor if plot.value.kind == "ratio" else digits)(point.value)
        return Point(point.at, places[point], case=point.case, text=text)

    series = [replace(each, points=[*map(pinned, each.points)]) for each in plot.series]
    lines = [Guide("end of the scale", OFF_SCALE, value=e) for e in edges if math.isfinite(e)]
    return replace(plot, series=series, guides=[*plot.guides, *lines]), (edges[0], edges[1])


def _bulk(values: Sequence[float]) -> tuple[float, float]:
    """The range of these sorted values, without those beyond a wide gap near either end."""
    if len(values) < MIN_VALUES:
        return values[0], values[-1]
    few = max(1, int(MAX_SHARE * len(values)))
    gap = max(MIN_GAP, (values[-few - 1] / values[few]) ** MIN_GAP_SHARE)
    lows = (inner for inner, outer in pairwise(values[few::-1]) if inner / outer > gap)
    highs = (inner for inner, outer in pairwise(values[-few - 1 :]) if outer / inner > gap)
    return next(lows, values[0]), next(highs, values[-1])


def _ends_a_trend(plot: Plot, point: Point, outliers: list[Point]) -> bool:
    """A curve may rise steeply to its end. That is no outlier, unless other curves do not."""
    if plot.along.kind == "rows":
        return False
    ends = {each.points[end].at for each in plot.series for end in (0, -1)}
    return point.at in ends and all(p in outliers for p in plot.points if p.at == point.at)
