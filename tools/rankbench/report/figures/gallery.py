"""Chooses the figures that are worth their time, and writes each with its data."""

import os
import unicodedata
import warnings
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import matplotlib.style

from rankbench.report.analysis.findings import Findings, Section
from rankbench.report.figures import accuracy, canvas, partitions, points, scaling, sizes
from rankbench.report.figures.files import small_font, write_figure
from rankbench.report.figures.health import health_plots
from rankbench.report.figures.heat_map import HeatMap, heat_maps
from rankbench.report.figures.plot import Plot
from rankbench.report.figures.style import SETTINGS
from rankbench.report.figures.transports import transport_plots
from rankbench.report.figures.workers import run_all
from rankbench.results.table import write_table

# Each yields lists of plots that belong side by side. The first such list is the main figure.
MAKERS = (
    transport_plots,
    points.matrix_plots,
    partitions.partition_plots,
    scaling.scaling_plots,
    sizes.size_plots,
    scaling.rank_plots,
    points.parameter_plots,
    points.variant_plots,
    accuracy.error_plots,
    accuracy.residual_plots,
)
FORMATS = ("svg", "pdf", "png", "csv")
MAX_MAIN_PLOTS = 3
MAX_PLOTS = 48  # drawing takes most of a report's time
# Of a title in a file name, which may have 255 bytes in all.
MAX_TITLE_CHARACTERS, MAX_TITLE_BYTES = 60, 180


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    caption: str
    folder: Path

    @property
    def svg(self) -> Path:
        return self.folder / os.fsdecode(f"{self.name}.svg".encode())  # in UTF-8, like the links


@dataclass(frozen=True)
class Pictures:
    """Those of one benchmark."""

    main: list[Picture]
    more: list[Picture]
    left_out: int


@dataclass(frozen=True)
class Gallery:
    health: list[Picture]
    sections: dict[Section, Pictures]


def draw_gallery(findings: Findings, folder: Path, everything: bool) -> Gallery:
    offered = {section: _offered(section) for section in findings.sections}
    queue = _by_priority(list(offered.values()))
    chosen = set(queue if everything else queue[:MAX_PLOTS])
    painter = Painter(folder)
    health: list[Plot | HeatMap] = [*health_plots(findings), *heat_maps(findings)]

    def plan(section: Section, main: list[Plot], more: list[Plot]) -> Pictures:
        first, rest = (
            [painter.plan(section.title, plot) for plot in plots if plot in chosen]
            for plots in (main, more)
        )
        return Pictures(first, rest, len({*main, *more} - chosen))

    gallery = Gallery(
        [painter.plan("health", plot) for plot in health],
        {section: plan(section, *plots) for section, plots in offered.items()},
    )
    painter.paint()
    return gallery


def _offered(section: Section) -> tuple[list[Plot], list[Plot]]:
    """The panels of its main figure, and the rest."""
    rows = [row for make in MAKERS for row in make(section) if row]
    main = rows[0][:MAX_MAIN_PLOTS] if rows else []
    return main, list(dict.fromkeys(plot for row in rows for plot in row if plot not in main))


def _by_priority(offered: list[tuple[list[Plot], list[Plot]]]) -> list[Plot]:
    """All main figures come first, and then every kind before its repeats."""
    priority = {}
    for main, more in offered:
        repeats: Counter[str] = Counter()
        for place, plot in enumerate([*main, *more]):
            priority[plot] = (0 if plot in main else 1 + repeats[plot.kind], place)
            repeats[plot.kind] += 1
    return sorted(priority, key=priority.__getitem__)


def _kept_or_space(character: str) -> str:
    """Keeps the letters, marks and digits of every script, and pictographs."""
    return character if unicodedata.category(character).startswith(("L", "M", "N", "So")) else " "


def _write(plot: Plot | HeatMap, svg: Path, font: Path) -> None:
    write_figure(plot.draw() if isinstance(plot, HeatMap) else canvas.draw(plot), svg, font)
    write_table(svg.with_suffix(".csv"), list(plot.rows()))


class Painter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names: Counter[str] = Counter()
        self.planned: dict[Picture, Plot | HeatMap] = {}

    def plan(self, title: str, plot: Plot | HeatMap) -> Picture:
        """Its files exist after `paint`."""
        picture = Picture(self._file_name(title, plot.kind), plot.caption, self.folder)
        self.planned[picture] = plot
        return picture

    def paint(self) -> None:
        if not self.planned:
            return
        with matplotlib.style.context(["default", SETTINGS]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser finds another font
            font = small_font()
            run_all([partial(_write, plot, each.svg, font) for each, plot in self.planned.items()])

    def _file_name(self, title: str, kind: str) -> str:
        start = unicodedata.normalize("NFC", title[:MAX_TITLE_CHARACTERS].lower())
        start = start.encode(errors="replace")[:MAX_TITLE_BYTES].decode(errors="ignore")
        name = "-".join("".join(map(_kept_or_space, f"{start} {kind}")).split())
        self.names[name] += 1
        return name if self.names[name] == 1 else f"{name}_{self.names[name]}"
