"""Which figures a report draws, and whether they can be read."""

import errno
import io
import os
import re
import warnings
import zlib
from functools import partial
from itertools import combinations

import pytest
from fontTools.ttLib import TTFont

from folders import PARAMETERS, Analysis, case, plots_of, write_run
from rankbench.report import main
from rankbench.report.figures import canvas, workers
from shares import SWEEPS, computing, write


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


@pytest.mark.parametrize("trouble", ["none", "a child dies", "no new process"])
def test_every_figure_is_drawn_whatever_happens_to_the_other_processes(
    tmp_path, monkeypatch, trouble
):
    def job(number):
        if trouble == "a child dies" and os.getpid() != parent:
            os._exit(9)
        (tmp_path / str(number)).write_text(str(os.getpid()))

    def refuse():
        raise OSError(errno.EAGAIN, "too many processes")

    parent = os.getpid()
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    if trouble == "no new process":
        monkeypatch.setattr(os, "fork", refuse)
    workers.run_all([partial(job, number) for number in range(11)])
    painters = {(tmp_path / str(number)).read_text() for number in range(11)}
    assert len(painters) == (workers.MAX_PROCESSES if trouble == "none" else 1)


def test_a_figure_that_cannot_be_written_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(2))
    cases = [case("cub", size, size, benchmark=name) for name in "abcd" for size in (1, 2, 3)]
    folder = write_run(tmp_path / "run", cases)
    (folder / "report/figures/b-time.svg").mkdir(parents=True)  # the second is the child's
    assert main([str(folder)]) == 2
    assert capsys.readouterr().err.endswith("b-time.svg: Is a directory\n")


@pytest.mark.parametrize("count", [1, 7])
@pytest.mark.parametrize("name", ["_hidden-{}", "WWWWWWWWWWWW{}", "{} " + "long name " * 8])
def test_a_legend_names_every_variant_below_the_panel_without_overlap(tmp_path, name, count):
    names = [name.format(number) for number in range(count)]
    cases = [case(each, size, 2**size) for each in names for size in (10, 20, 30)]
    plots = plots_of(Analysis(write_run(tmp_path / "run", cases)))
    figure = canvas.draw(plots["reduce-time"])
    figure.draw_without_rendering()
    assert {text.get_text() for text in figure.texts} >= set(map(canvas.plain, names))
    boxes = [artist.get_tightbbox() for artist in (*figure.texts, *figure.artists, *figure.axes)]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def swept(tmp_path, cases):
    names = [*PARAMETERS, "softening", "steps"]
    return plots_of(Analysis(write_run(tmp_path / "run", cases, parameters=names)))


def test_a_plugins_own_parameter_has_the_main_figure_in_the_order_of_its_numbers(tmp_path):
    times = {"10": 4, "0.25": 2, "1e-08": 1, "2.5": 3}
    cases = [
        case(variant, time * scale, workload="nbody", softening=softening)
        for scale, variant in enumerate(["tiled", "direct", "tree"], 1)
        for softening, time in times.items()
    ]
    (name, plot), *_ = swept(tmp_path, cases).items()
    assert (name, plot.caption) == ("nbody-softening", "Time by softening.")
    rows = [row for row in plot.rows() if row["series"] == "tiled"]
    assert [row["softening"] for row in rows] == ["1e-08", "0.25", "2.5", "10"]
    assert [row["time_us"] for row in rows] == [1, 2, 3, 4]


def test_words_get_rows_and_other_conditions_get_their_own_figures(tmp_path):
    cases = [case("cub", 5, op=op, dtype=t) for t in ("f32", "f64") for op in ("sum", "min", "dot")]
    plots = swept(tmp_path, cases)
    assert {name: (plot.caption, plot.along.kind) for name, plot in plots.items()} == {
        "reduce-op": ("Time by op, dtype=f32.", "rows"),
        "reduce-op_2": ("Time by op, dtype=f64.", "rows"),
    }


def test_a_long_value_of_a_parameter_is_a_power_on_its_axis(tmp_path):
    plots = swept(tmp_path, [case("cub", 5, steps=n) for n in (3, 1024, 2**24)])
    (panel,) = canvas.draw(plots["reduce-steps"]).axes
    assert [label.get_text() for label in panel.get_xticklabels()] == ["3", "1024", "2²⁴"]


def test_paired_lists_have_a_figure(tmp_path):
    plots = swept(tmp_path, [case("cub", n, softening=n, steps=10 * n) for n in (1, 2, 3)])
    assert plots["reduce-steps"].caption == "Time by steps (paired with softening)."


@pytest.mark.parametrize("kind", ["strong", "strong-efficiency", "strong-predicted-terms"])
def test_the_node_axis_reaches_the_last_predicted_count(tmp_path, kind):
    cases = [case("tuned", 800 / n, ranks=n, iterations=SWEEPS) for n in (1, 2, 4, 8)]
    terms = computing(cases[-1], {2**n: 800 / 2**n for n in range(4, 10)})
    plot = plots_of(Analysis(write(tmp_path / "run", cases, terms)))[f"reduce-{kind}"]
    (panel,) = canvas.draw(plot).axes
    (top,) = panel.child_axes
    nodes = dict(zip(top.get_xticks(), (t.get_text() for t in top.get_xticklabels()), strict=True))
    assert list(nodes) == list(panel.get_xticks())
    assert (nodes[16], nodes[512]) == ("4", "128")
    assert list(plot.rows())[-1]["nodes"] == 128


def matrices(slow_us=None):
    times = {(v, n): (10 + n) * k for v, k in (("tuned", 1), ("cusparse", 1.5)) for n in range(8)}
    times |= {("cusparse", 3): slow_us} if slow_us else {}
    spmv = {"workload": "spmv", "global_size": 9}
    return [case(v, time, "", matrix=f"{n}.mtx", **spmv) for (v, n), time in times.items()]


def drawn(folder, name):
    plot = plots_of(Analysis(folder))[name]
    return plot, canvas.draw(plot).axes[0]


@pytest.mark.parametrize(
    ("kind", "text", "value"), [("matrices", "13,000", 13000), ("matrices-speedup", "1,000×", 1000)]
)
def test_an_outlier_is_written_at_the_edge_and_stays_in_the_csv_file(tmp_path, kind, text, value):
    plot, panel = drawn(write_run(tmp_path / "run", matrices(13000)), f"spmv-{kind}")
    low, high = panel.get_xlim()
    assert high / low < 6
    assert [each.get_text() for each in panel.texts] == [text]
    assert low < panel.texts[0].xy[0] < high
    assert max(panel.get_xticks()) < panel.texts[0].xy[0]
    assert max(row[plot.value.column] for row in plot.rows()) == value


@pytest.mark.parametrize(
    ("times", "texts"),
    [
        pytest.param([5, 6, 900, 7, 8], ["900"], id="a spike"),
        pytest.param([500, 600, 2, 700, 800], ["2.00"], id="a dip"),
        pytest.param([5, 5, 6, 7, 900], [], id="a steep end"),
        pytest.param([1, 10, 100, 1000, 10000], [], id="an even rise"),
    ],
)
def test_a_curve_keeps_its_trend(tmp_path, times, texts):
    cases = [case("tuned", time, 2**size) for size, time in enumerate(times)]
    _, panel = drawn(write_run(tmp_path / "run", cases), "reduce-time")
    assert [each.get_text() for each in panel.texts] == texts


def test_the_text_of_a_low_outlier_lies_between_it_and_the_axis(tmp_path):
    _, panel = drawn(write_run(tmp_path / "run", matrices(0.0123)), "spmv-matrices")
    panel.figure.draw_without_rendering()
    (text,) = panel.texts
    box = text.get_window_extent()
    assert panel.bbox.x0 < box.x0 < box.x1 < panel.transData.transform(text.xy)[0]


def test_the_main_matrix_figure_compares_entrants(tmp_path):
    alone = [each for each in matrices() if each["variant"] == "tuned"]
    both = [each | {"ranks": 4, "case": f"{each['case']}4"} for each in matrices()]
    plots = plots_of(Analysis(write_run(tmp_path / "run", alone + both)))
    assert plots["spmv-matrices"].caption == "Time by matrix, ranks=4."


def test_the_markers_of_two_machines_do_not_cover_each_other(tmp_path):
    for gpu in ("H100", "H200"):
        write_run(tmp_path / gpu, matrices(), gpu=gpu)
    _, panel = drawn(tmp_path, "spmv-matrices")
    panel.figure.draw_without_rendering()
    lanes = sorted({y for line in panel.lines for y in line.get_ydata()})
    first, second = (panel.transData.transform((1, y))[1] for y in lanes[:2])
    assert abs(first - second) * 72 / panel.figure.dpi > 1.5 * panel.lines[0].get_markersize()
    assert len(panel.patches) == 4  # a stripe behind every other matrix
