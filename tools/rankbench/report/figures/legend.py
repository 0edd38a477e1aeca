"""Draws a figure's legend in a strip of its own, below the panel.

matplotlib's legend measures all its parts again for each file format, which took a sixth of the
time to draw a figure. Here each label is measured once.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

FONT_SIZE = 7.5  # in points
POINTS_PER_INCH = 72
# In inches.
SAMPLE_LENGTH, SAMPLE_GAP, COLUMN_GAP = 0.23, 0.05, 0.12
LINE_HEIGHT, MARGIN = 0.15, 0.04

Entry = tuple[str, dict[str, Any]]  # a label, and the style of its line


def add_legend(figure: Figure, entries: Sequence[Entry]) -> None:
    """It has as many columns as fit. The figure grows by the strip's height."""
    if not entries:
        return
    room = figure.get_figwidth()
    layouts = (_columns(entries, rows) for rows in range(1, len(entries)))
    columns = next((each for each in layouts if _width(each) <= room - 2 * MARGIN), [entries])
    strip = 2 * MARGIN + max(sum(_height(label) for label, _ in column) for column in columns)
    height = figure.get_figheight() + strip
    figure.set_figheight(height)
    figure.set_layout_engine("constrained", rect=(0, strip / height, 1, 1 - strip / height))
    left = max(MARGIN, (room - _width(columns)) / 2)
    for column in columns:
        top = strip - MARGIN
        for label, style in column:
            _draw_entry(figure, label, style, left, top - _height(label) / 2)
            top -= _height(label)
        left += _width([column]) + COLUMN_GAP


def _draw_entry(figure: Figure, label: str, style: dict[str, Any], x: float, y: float) -> None:
    inches = figure.dpi_scale_trans
    sample = [x, x + SAMPLE_LENGTH / 2, x + SAMPLE_LENGTH]
    line = Line2D(sample, [y] * 3, transform=inches, **style)
    line.set_markevery([1])
    figure.add_artist(line)
    figure.text(sample[-1] + SAMPLE_GAP, y, label, size=FONT_SIZE, va="center", transform=inches)


def _columns(entries: Sequence[Entry], most_rows: int) -> list[Sequence[Entry]]:
    """They are as even as can be, and the first ones are the longer."""
    count = math.ceil(len(entries) / most_rows)
    rows, longer = divmod(len(entries), count)
    starts = [rows * column + min(column, longer) for column in range(count + 1)]
    return [entries[start:end] for start, end in zip(starts, starts[1:], strict=False)]


def _width(columns: Sequence[Sequence[Entry]]) -> float:
    labels = sum(max(_label_width(label) for label, _ in column) for column in columns)
    return labels + len(columns) * (SAMPLE_LENGTH + SAMPLE_GAP + COLUMN_GAP) - COLUMN_GAP


def _height(label: str) -> float:
    return LINE_HEIGHT * (1 + label.count("\n"))


@cache
def _label_width(label: str) -> float:
    font = FontProperties(size=FONT_SIZE)
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, font, False)[0] for line in label.split("\n")) / POINTS_PER_INCH
