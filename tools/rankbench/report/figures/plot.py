"""A figure as data: one panel, from which its picture and its CSV file are both made."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from rankbench.results.cases import Case
from rankbench.results.table import Cell

MIN_POINTS = 3  # fewer are read better in a table


@dataclass(frozen=True)
class Scale:
    """An axis. `names` and `rows` hold text, and `rows` runs down the page."""

    column: str  # in the CSV file
    label: str
    kind: Literal["log", "linear", "ratio", "sizes", "ranks", "whole", "names", "rows"] = "log"
    order: Sequence[str] = ()  # of the texts
    zero_at: float = 0  # where a logarithmic axis shows a zero


@dataclass(frozen=True)
class Point:
    at: float | str
    value: float
    low: float = math.nan
    high: float = math.nan
    case: Case | None = None
    text: str = ""  # written beside it
    predicted_nodes: int = 0

    @property
    def nodes(self) -> int:
        """0 if it is neither a case nor a prediction."""
        return self.case.nodes if self.case else self.predicted_nodes


@dataclass(frozen=True)
class Series:
    name: str
    style: dict[str, Any]
    points: list[Point]
    group: str = ""  # of runs
    predicted: bool = False
    start: Point | None = None  # the measured point that a predicted series continues


@dataclass(frozen=True)
class Guide:
    """A line at a value, at a position, or through two points."""

    label: str
    style: dict[str, Any]
    value: float | None = None
    at: float | None = None
    through: tuple[Point, Point] | None = None


@dataclass(frozen=True, eq=False)
class Plot:
    kind: str
    caption: str
    along: Scale
    value: Scale
    series: list[Series]
    guides: Sequence[Guide] = ()

    @property
    def points(self) -> list[Point]:
        return [point for series in self.series for point in series.points]

    @property
    def predicts(self) -> bool:
        return any(series.predicted for series in self.series)

    def rows(self) -> Iterator[dict[str, Cell]]:
        for series in self.series:
            for point in series.points:
                case = point.case
                yield {
                    "series": series.name,
                    "run_group": series.group,
                    self.along.column: point.at,
                    self.value.column: point.value,
                    "low": point.low,
                    "high": point.high,
                    **({"predicted": series.predicted} if self.predicts else {}),
                    **({"nodes": point.nodes} if point.nodes or case else {}),
                    **({"shared": case.shared} if case else {}),
                    **({"status": case.status, "case": case.case} if case else {}),
                }
