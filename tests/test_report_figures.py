"""Which figures a report draws, and whether they can be read."""

import io
import re
import warnings
import zlib

from fontTools.ttLib import TTFont

from folders import case, write_run
from rankbench.report import main


def embedded_fonts(pdf):
    content = pdf.read_bytes()
    for number in re.findall(rb"/FontFile2 (\d+) 0 R", content):
        stream = re.search(rb"\n%b 0 obj.*?stream\n(.*)" % number, content, re.DOTALL)[1]
        yield TTFont(io.BytesIO(zlib.decompressobj().decompress(stream)))


def test_a_pdf_file_has_the_glyphs_of_common_and_rare_characters(tmp_path):
    cases = [case("жук", size, 2**size) for size in (10, 20, 30)]
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert main([str(write_run(tmp_path / "run", cases))]) == 0
    fonts = embedded_fonts(tmp_path / "run/report/figures/reduce-time.pdf")
    assert {chr(code) for font in fonts for code in font.getBestCmap()} >= set("time(µs)²⁰жук")
