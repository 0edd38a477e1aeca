"""Writes a drawn figure as SVG, PDF and PNG, without repeating work for each format."""

import atexit
import shutil
import string
import tempfile
from functools import cache
from pathlib import Path

from fontTools import subset  # type: ignore[import-untyped]
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.text import Text

from rankbench.wording import SUPERSCRIPTS

PNG_DPI = 300
COMMON_CHARACTERS = {*string.printable, *"µ×−…", *string.printable.translate(SUPERSCRIPTS)}


@cache
def small_font() -> Path:
    """The figures' font with only the common characters.

    For each PDF file, matplotlib cuts the glyphs in use out of the font. With the whole font,
    that takes longer than drawing the figure in all three formats.
    """
    dropped = ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]  # the table `kern` still spaces the letters
    options = subset.Options(drop_tables=dropped, name_IDs=["*"], glyph_names=True)
    folder = tempfile.mkdtemp(prefix="rankbench-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    cutter, path = subset.Subsetter(options), Path(folder, "small.ttf")
    cutter.populate(text="".join(COMMON_CHARACTERS))
    with subset.load_font(str(findfont(FontProperties())), options) as font:
        cutter.subset(font)
        font.save(path)
    return path


def write_figure(figure: Figure, svg: Path, font: Path) -> None:
    """The other formats go beside `svg`. `font` is that of `small_font`."""
    for text in figure.findobj(Text):
        if COMMON_CHARACTERS.issuperset(text.get_text()):
            text.get_fontproperties().set_file(font)
    # With one canvas and one resolution, the PNG file reuses the layout's measures of the texts.
    FigureCanvasAgg(figure)
    figure.set_dpi(PNG_DPI)
    if layout := figure.get_layout_engine():
        layout.execute(figure)
    figure.set_layout_engine(None)  # with any engine, even "none", savefig draws twice
    figure.savefig(svg.with_suffix(".png"), dpi=PNG_DPI, pil_kwargs={"compress_level": 3})
    _pin_axis_labels(figure)
    figure.savefig(svg, dpi=PNG_DPI, metadata={"Date": None, "Creator": None})
    figure.savefig(svg.with_suffix(".pdf"), dpi=PNG_DPI, metadata={"CreationDate": None})


def _pin_axis_labels(figure: Figure) -> None:
    """Where they were last drawn. Otherwise each format measures the ticks again to place them."""
    for panel in figure.axes:
        for axis in (panel.xaxis, panel.yaxis):
            to_panel = axis.label.get_transform() + panel.transAxes.inverted()
            axis.set_label_coords(*to_panel.transform(axis.label.get_position()))
