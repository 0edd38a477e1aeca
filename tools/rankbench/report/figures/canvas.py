"""Draws a plot as one panel, as wide as a column of a paper, with no title."""

import math
import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from rankbench.grouping import group_by
from rankbench.report.figures import ticks
from rankbench.report.figures.legend import add_legend
from rankbench.report.figures.outliers import pin_outliers
from rankbench.report.figures.plot import Guide, Plot, Point, Scale, Series
from rankbench.report.figures.style import BAND_ALPHA, PREDICTED, STRIPE, group_style
from rankbench.wording import count, one_line, powers

# In inches.
WIDTH, HEIGHT = 3.5, 2.35
ROW_HEIGHT = 0.08  # and LINE_HEIGHT for each of its lanes, or for each line of its name
LINE_HEIGHT = 0.13
ROOM_PER_CHARACTER = 0.04  # of a text beside a point, as a share of the points' range
HOLLOW: dict[str, Any] = {"linestyle": "", "markerfacecolor": "white", "zorder": 4}


def draw(plot: Plot) -> Figure:
    plot, (least, most) = pin_outliers(plot)
    by_rows = plot.along.kind == "rows"
    height = 0.6 + _row_height(plot) * len(plot.along.order) if by_rows else HEIGHT
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    panel = figure.add_subplot()
    for series in plot.series:
        if series.predicted:
            _draw_prediction(panel, series)
        else:
            _draw_series(panel, plot, series, least)
    for guide in plot.guides:
        _draw_guide(panel, guide, by_rows)
    along, value = (panel.yaxis, panel.xaxis) if by_rows else (panel.xaxis, panel.yaxis)
    if by_rows:
        _make_room_for_texts(panel, plot, least)
    _set_scale(along, plot.along, plot)
    _set_scale(value, plot.value, plot)
    if math.isfinite(least) or math.isfinite(most):
        low, high = value.get_view_interval()
        value.set_ticks(
            [t for t in value.get_ticklocs() if max(least, low) <= t <= min(most, high)]
        )
    add_legend(figure, [(plain(label), style) for label, style in _legend_entries(plot).items()])
    return figure


def _make_room_for_texts(panel: Axes, plot: Plot, least: float) -> None:
    """Beside the points at the two ends of the value axis."""
    most = max(point.value for point in plot.points)
    left = max((len(point.text) for point in plot.points if point.value < least), default=0)
    right = max(len(point.text) for point in plot.points if point.value == most)
    if not left and not right:
        return
    low, high = panel.dataLim.intervalx
    spread = max(high / low, 1.5)
    before, after = (spread ** (ROOM_PER_CHARACTER * (n + 1)) if n else 1 for n in (left, right))
    panel.update_datalim([(low / before, 0), (high * after, 0)], updatey=False)


def _lanes(plot: Plot) -> list[str]:
    """Each group of runs has its own lane in a row."""
    return list(dict.fromkeys(series.group for series in plot.series))


def _row_names(scale: Scale) -> list[str]:
    return [plain(powers(name), 20) for name in scale.order]


def _row_height(plot: Plot) -> float:
    lines = max(name.count("\n") + 1 for name in _row_names(plot.along))
    return ROW_HEIGHT + LINE_HEIGHT * max(lines, len(_lanes(plot)))


def plain(text: str, width: int = 44) -> str:
    """Users' text, which matplotlib must not take for a formula, in at most three lines."""
    lines = textwrap.wrap(one_line(text), width, max_lines=3, placeholder="…")
    return "\n".join(lines).replace("$", r"\$")


def _draw_series(panel: Axes, plot: Plot, series: Series, least: float) -> None:
    """In a row, the text of an outlier below `least` goes left, away from the other points."""
    points, style, by_rows = series.points, series.style, plot.along.kind == "rows"
    at = [plot.along.order.index(p.at) if isinstance(p.at, str) else p.at for p in points]
    if by_rows:
        lanes = _lanes(plot)
        shift = 0.8 * ((lanes.index(series.group) + 0.5) / len(lanes) - 0.5)
        at, style = [row + shift for row in at], style | {"linestyle": ""}
    values = [point.value or plot.value.zero_at for point in points]
    places = list(zip(values, at, strict=True) if by_rows else zip(at, values, strict=True))
    # No line joins the times of ranks that shared hardware to a scaling curve.
    shared = [bool(point.case and point.case.shared) for point in points]
    joined = [p for p, s in zip(places, shared, strict=True) if plot.along.kind != "ranks" or not s]
    hollow = [place for place, is_shared in zip(places, shared, strict=True) if is_shared]
    for own, look in ((joined, style), (hollow, style | HOLLOW)):
        if own:
            panel.plot(*zip(*own, strict=True), **look)
    lows, highs = [point.low for point in points], [point.high for point in points]
    if not all(map(math.isnan, lows)):
        intervals = panel.hlines if by_rows else panel.vlines
        intervals(at, lows, highs, color=style["color"], alpha=style.get("alpha"), linewidth=0.9)
    for point, (x, y) in zip(points, places, strict=True):
        if point.text:
            end = (point.high if by_rows and point.high > x else x, y)
            gap, side = (-5, "right") if by_rows and point.value < least else (5, "left")
            text, offset = plain(point.text), (gap, -0.5)
            panel.annotate(
                text, end, offset, textcoords="offset points", ha=side, va="center", size=7
            )


def _draw_prediction(panel: Axes, series: Series) -> None:
    """Its line and band open from the last measured point, which keeps its own marker."""
    start, style = series.start, series.style
    points = (
        [Point(start.at, start.value, start.value, start.value), *series.points]
        if start
        else series.points
    )
    at, marked = [float(point.at) for point in points], slice(1 if start else 0, None)
    panel.plot(at, [point.value for point in points], markevery=marked, **style)
    if start:
        lows, highs = [point.low for point in points], [point.high for point in points]
        alpha = BAND_ALPHA * style.get("alpha", 1)
        panel.fill_between(at, lows, highs, color=style["color"], alpha=alpha, linewidth=0)


def _draw_guide(panel: Axes, guide: Guide, by_rows: bool) -> None:
    if guide.value is not None:
        (panel.axvline if by_rows else panel.axhline)(guide.value, **guide.style)
    if guide.at is not None:
        panel.axvline(guide.at, **guide.style)
    if ends := guide.through:
        panel.plot([end.at for end in ends], [end.value for end in ends], **guide.style)


def _set_scale(axis: Axis, scale: Scale, plot: Plot) -> None:
    panel = axis.axes
    axis.set_label_text(plain(powers(scale.label), 34 if axis is panel.yaxis else 44))
    if scale.kind in ("log", "ratio"):
        ticks.log_axis(axis, "×" if scale.kind == "ratio" else "")
        if scale.zero_at:
            axis.set_ticks([tick for tick in axis.get_ticklocs() if tick > 2 * scale.zero_at])
    elif scale.kind == "linear" and axis is panel.xaxis:
        panel.set_xlim(0, 1.07 * panel.dataLim.xmax)
        panel.locator_params(axis="x", nbins=4)
    elif scale.kind == "linear":
        panel.set_ylim(0, 1.07 * panel.dataLim.ymax or 1)
    elif scale.kind == "whole":
        panel.locator_params(axis="x", nbins=5, integer=True)
    elif scale.kind == "rows":
        axis.set_ticks(range(len(scale.order)), _row_names(scale))
        panel.set_ylim(len(scale.order) - 0.4, -0.6)
        panel.tick_params(axis="y", length=0)
        if len(_lanes(plot)) > 1:
            axis.grid(False)
            for row in range(0, len(scale.order), 2):
                panel.axhspan(row - 0.5, row + 0.5, color=STRIPE, linewidth=0, zorder=0)
    elif scale.kind == "names":
        step = math.ceil(len(scale.order) / 6)
        axis.set_ticks(range(0, len(scale.order), step), [*map(_short, scale.order[::step])])
    else:
        ticks.count_axis(axis, (int(point.at) for point in plot.points), scale.kind == "sizes")
    if scale.kind == "ranks":
        _count_nodes(panel, plot)


def _short(name: str) -> str:
    """Long numbers would run into each other."""
    return powers(count(int(name))) if name.isdecimal() and len(name) > 5 else plain(name)


def _count_nodes(panel: Axes, plot: Plot) -> None:
    """Along the top, if the runs agree on the nodes that a rank count takes."""
    pairs = {(int(point.at), point.nodes) for point in plot.points}
    nodes = dict(pairs)
    if len(nodes) == len(pairs) and max(nodes.values(), default=1) > 1:
        top = panel.secondary_xaxis("top")
        ranks = panel.get_xticks()
        top.set_xticks(ranks, [str(nodes[int(tick)]) for tick in ranks])
        top.minorticks_off()
        top.set_xlabel("nodes")


def _legend_entries(plot: Plot) -> dict[str, dict[str, Any]]:
    """Entrants and groups of runs are listed apart, not in every pairing."""
    entries = {
        series.name: series.style | ({"linestyle": ""} if plot.along.kind == "rows" else {})
        for series in plot.series
        if series.name not in plot.along.order and not series.start
    }
    groups = group_by(plot.series, lambda series: series.group)
    if len(groups) > 1:
        for label, (series, *_) in groups.items():
            entries[f"{label} "] = group_style(series.style, plot.along.kind != "rows")
    if any(point.case and point.case.shared for point in plot.points):
        entries["shared GPU or cores"] = HOLLOW | {"color": "black", "marker": "o"}
    if any(series.start for series in plot.series):
        entries["predicted"] = PREDICTED | {"color": "black", "marker": "o"}
    return entries | {guide.label: guide.style for guide in plot.guides if guide.label}
