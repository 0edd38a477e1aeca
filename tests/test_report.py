"""report writes its page, figures and tables, and real runs go through."""

import re
import warnings

import pytest

from browser import SCREENS, look_at
from folders import Analysis, case, page_without_figures, plots_of, svg_texts, write_run
from harness import ROOT, clear_preempted, read_csv
from rankbench.report import main
from rankbench.report.figures import gallery
from rankbench.report.figures.style import VARIANTS

pytestmark = pytest.mark.xdist_group("report")

NAME = '<b>=1+1, "x" $a_b$'
FORMULA = "=1+1"
FORMAT_1 = ROOT / "tests" / "fixtures" / "format1"


def every_kind_of_case():
    for size in (2**20, 2**23, 2**26):
        for variant, time in (("cub", 3), ("shared", 4), ("tuned", 2)):
            rate = {"bytes": 8 * size, "error": time - 2}
            yield case(variant, time * size / 1e5, size, benchmark=NAME, **rate)
    yield case("atomic", 1, benchmark=NAME, status="wrong", reason="<script>alert(1)</script>")
    for matrix in ("<b>.mtx", "a$b$.mtx", f"{FORMULA}.mtx"):
        spmv = {"workload": "spmv", "matrix": matrix, "global_size": 9, "setup_us": 50}
        yield case("cusparse", 20, "", **spmv)
        yield case("tuned", 10, "", **spmv)
    for ranks in (1, 4, 8, 16):
        solve = {"workload": "jacobi1d", "benchmark": f"'{FORMULA}", "iterations": 10, "comm_us": 9}
        solve |= {"compute": [150] + [100] * (ranks - 1), "shared_gpu": str(ranks == 16)}
        history = [(1, 1), (2, 0.1), (3, 0.01), (4, 0)] if ranks == 1 else []
        yield case("tuned", 900 / ranks, ranks=ranks, history=history, **solve)
    for variant in ("shuffle", "atomic", "shared"):
        for block_size in (64, 128, 256):
            yield case(variant, block_size, workload="pi-mc", block_size=block_size)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = write_run(tmp_path_factory.mktemp("report") / "run", list(every_kind_of_case()))
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert main([str(folder)]) == 0
    return folder / "report"


def test_each_figure_is_there_in_every_format(report):
    expected = {f"b-1-1-x-a-b-{kind}" for kind in ("time", "bandwidth", "speedup", "error")}
    expected |= {f"spmv-matrices{kind}" for kind in ("", "-speedup", "-setup")}
    expected |= {f"1-1-strong{kind}" for kind in ("", "-efficiency", "-communication", "-speedup")}
    expected |= {"1-1-residuals", "health-ranks", "pi-mc-variants", "pi-mc-block-size"}
    for suffix in ("svg", "pdf", "png", "csv"):
        assert {path.stem for path in report.glob(f"figures/*.{suffix}")} == expected


@pytest.mark.parametrize(
    ("figure", "wanted"),
    [
        ("b-1-1-x-a-b-time", {"time (µs)", "size (elements)", "data fills L2"}),
        ("b-1-1-x-a-b-bandwidth", {"bandwidth (GB/s)", "measured GPU ceiling"}),
        ("b-1-1-x-a-b-speedup", {"speed against cub"}),
        ("spmv-matrices-setup", {"SpMV calls to repay set-up", "<b>.mtx", "a$b$.mtx"}),
        ("1-1-strong", {"ranks (2²⁰ points)", "nodes", "node boundary", "shared GPU or cores"}),
        ("1-1-strong-efficiency", {"ideal", "parallel efficiency (%)"}),
        ("health-ranks", {"node000"}),
    ],
)
def test_figures_have_their_units_and_marks_and_no_title(report, figure, wanted):
    texts = svg_texts(report / "figures" / f"{figure}.svg")
    assert wanted <= texts
    assert not [text for text in texts if FORMULA in text and not text.endswith(".mtx")]


def test_a_figures_csv_file_has_its_points(report):
    rows = read_csv(report / "figures" / "1-1-strong.csv")
    points = [(row["ranks"], row["nodes"], float(row["time_us"])) for row in rows]
    assert points == [("1", "1", 90), ("4", "1", 22.5), ("8", "2", 11.25), ("16", "4", 5.625)]


def test_a_variant_keeps_its_colour_and_has_its_own_marker(report):
    for figure in ("b-1-1-x-a-b-time", "spmv-matrices", "1-1-strong"):
        assert VARIANTS["tuned"][0] in (report / "figures" / f"{figure}.svg").read_text("utf-8")
    assert len({marker for _, marker in VARIANTS.values()}) == len(VARIANTS)


def test_names_stay_text_in_tables(report):
    names = {row["benchmark"] for row in read_csv(report / "tables" / "cases.csv")}
    assert names == {NAME, f"'{FORMULA}", "spmv", "pi-mc"}
    matrices = {row["matrix"] for row in read_csv(report / "figures" / "spmv-matrices.csv")}
    assert f"'{FORMULA}.mtx" in matrices


def test_the_page_needs_no_other_file_and_its_links_hold(report):
    page = (report / "index.html").read_text("utf-8")
    assert set(re.findall(r'src="(\w+):', page)) == {"data"}
    assert "<script" not in page
    links = re.findall(r'href="([^#"][^"]*)"', page)
    assert {report / link for link in links} == set(report.glob("*/*"))


def runs_with_long_names(folder):
    """Between them they fill every column of the summary."""
    cases = [
        case(name * 12, time / ranks, size, ranks, benchmark="b" * 80, bytes=size)
        for size in (10, 20)
        for name, time in (("first", 15), ("second", size))
        for ranks in (1, 2)
    ]
    return [write_run(folder / f"{'long' * 15}-{index}", cases) for index in range(3)]


def test_a_browser_shows_the_summary_first_and_nothing_overflows(report, tmp_path):
    reference = ROOT / "results" / "reference"
    pages = {
        "every kind": (report / "index.html").read_text("utf-8"),
        "one machine": page_without_figures(reference / "h200"),
        "two machines": page_without_figures(reference / "h100", reference / "h200"),
        "long names": page_without_figures(*runs_with_long_names(tmp_path)),
    }
    seen = look_at(pages, tmp_path)
    for (name, width), view in seen.items():
        assert view["overflowing"] == [], (name, width)
        assert (view["bold"], view["lost"]) == (0, 0)
        assert view["summaryRows"][0] <= SCREENS[width] or name == "long names", (name, width)
    for name in ("every kind", "one machine", "two machines"):
        assert seen[name, 1280]["summaryRows"][:12][-1] <= SCREENS[1280]  # a dozen benchmarks fit
    view = seen["every kind", 400]
    assert 0 < view["alert"] < view["summaryRows"][0]
    assert view["names"][0] == NAME
    assert len(view["images"]) == len(list(report.glob("figures/*.svg")))
    assert min(view["images"]) > 300


def test_the_main_figure_shows_the_scaling_that_the_summary_names(tmp_path):
    cases = [
        case("tuned", 100, 1000, ranks=ranks, scaling=scaling, global_size=1000 * ranks**weak)
        for weak, scaling in enumerate(("strong", "weak"))
        for ranks in (1, 2, 4)
    ]
    found = Analysis(write_run(tmp_path / "run", cases))
    assert found.summary[0]["scaling"].detail == "weak, 1 to 4 ranks"
    assert next(iter(plots_of(found).values())).caption == "Time in weak scaling."


def test_fewer_than_three_points_make_no_figure(tmp_path):
    cases = [case(name, 10, size, bytes=size) for name in ("cub", "tuned") for size in (8, 9)]
    folder = write_run(tmp_path / "run", cases)
    assert not plots_of(Analysis(folder))
    assert page_without_figures(folder).split("<details>")[0].count(">10.0 µs<") == 4


def test_the_terminal_gets_one_line_for_a_benchmark_and_no_empty_column(tmp_path, capsys):
    cases = [case("cpu", 100, bytes=1e6), case("cpu", 2000, 10**6, workload="pi-mc")]
    assert main([str(write_run(tmp_path / "run", cases, gpu=""))]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "known: A CPU, no GPU · 1 rank · 2026-01-01",
        "All 2 results verified.",
        "",
        "benchmark  variant  speed",
        "reduce     cpu      10.0 GB/s",
        "pi-mc      cpu      0.500 G points/s",
        "",
        f"Report: {tmp_path / 'run' / 'report' / 'index.html'}",
    ]


def test_ten_thousand_cases_give_few_sentences_and_a_bounded_gallery(tmp_path):
    cases = [
        case(variant, 10 + (size * 7 + seed + place) % 5, size, ranks, seed=seed, times=[9.5, 15])
        for place, variant in enumerate(["tuned", "cub", "shared", "shuffle", "atomic"])
        for size in range(1, 26)
        for ranks in (1, 2, 4, 8)
        for seed in range(20)
    ]
    found = Analysis(write_run(tmp_path / "run", cases))
    assert len(found.rows("cases")) == 10_000
    assert len(found.text) < 500
    drawn = plots_of(found, everything=False).values()
    assert len(drawn) == gallery.MAX_PLOTS
    kinds = {"time", "speedup", "strong", "strong-efficiency", "strong-speedup", "seed"}
    assert {plot.kind for plot in drawn} == kinds


def test_a_run_without_a_finished_case_still_gets_a_page(tmp_path):
    folder = write_run(tmp_path / "run", [case("tuned", 1)])
    (folder / "results.csv").write_bytes(b"")
    assert main([str(folder), "--out", str(tmp_path / "out")]) == 0
    assert "a partial run, with 0 of 1 cases" in (tmp_path / "out" / "index.html").read_text(
        "utf-8"
    )


def test_a_clock_that_read_zero_is_drawn(tmp_path):
    cases = [case("cub", 2, times=[0, 2, 3]), case("tuned", 0), case("shared", 9)]
    assert main([str(write_run(tmp_path / "run", cases))]) == 0
    assert read_csv(tmp_path / "run/report/tables/winners.csv")[0]["tied"] == "tuned cub"


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("矩阵乘法", "矩阵乘法-time"),
        ("Сумма/Größe", "сумма-größe-time"),
        ("योग", "योग-time"),
        ("cafe\u0301 🚀", "café-🚀-time"),
        ("../a%20b#c?", "a-20b-c-time"),
        ("𠀀" * 99, "𠀀" * 45 + "-time"),
    ],
)
def test_a_file_name_keeps_the_benchmarks_name(tmp_path, title, name):
    painter = gallery.Painter(tmp_path)
    assert [painter._file_name(title, "time") for _ in range(2)] == [name, f"{name}_2"]


def test_figures_named_in_other_scripts_are_linked_and_replaced(tmp_path):
    out = tmp_path / "out"
    for name in ("योग", "求和"):
        cases = [case("tuned", size, size, benchmark=name) for size in (1, 2, 3)]
        assert main([str(write_run(tmp_path / name, cases)), "--out", str(out)]) == 0
    assert {path.stem for path in out.glob("figures/*")} == {"求和-time"}
    assert 'href="figures/求和-time.svg"' in (out / "index.html").read_text("utf-8")
    assert b"/FontFile2" in (out / "figures" / "求和-time.pdf").read_bytes()  # a TrueType font


def test_only_picks_a_benchmark(tmp_path, capsys):
    failed = [case("tuned", None, benchmark=name, status="failed") for name in ("one", "two")]
    folder = write_run(tmp_path / "run", failed)
    assert main([str(folder), "--only", "Two"]) == 0
    assert [row["benchmark"] for row in read_csv(folder / "report/tables/troubles.csv")] == ["two"]
    assert main([str(folder), "--only", "three"]) == 2
    assert "there are one and two" in capsys.readouterr().err


def test_a_new_report_replaces_the_old_one_and_nothing_else(tmp_path):
    tables = tmp_path / "out" / "tables"
    failed = write_run(tmp_path / "failed", [case("tuned", None, status="failed")])
    assert main([str(failed), "--out", str(tables.parent)]) == 0
    (tables / "mine.csv").touch()
    assert (
        main([str(write_run(tmp_path / "ok", [case("tuned", 1)])), "--out", str(tables.parent)])
        == 0
    )
    assert {path.name for path in tables.iterdir()} == {"cases.csv", "mine.csv"}


def test_the_health_config_gives_each_rank_the_same_work(bench):
    small = ["--set", "variant=cpu", "--set", "size=2^17", "--set", "max_seconds=0"]
    done = bench.call("run", ROOT / "configs/health.yaml", "--out", "health", *small, ranks=2)
    assert done.returncode == 0, done.stderr
    clear_preempted(bench.folder / "health")
    found = Analysis(bench.folder / "health")
    assert {each.global_size for each in found.findings.cases} == {2**18}
    if not any(each.shared for each in found.findings.cases):
        assert found.column("health", "cases", workload="pi-mc") == [1, 1]


def test_another_index_page_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert main([str(write_run(tmp_path / "run", [case("cub", 1)])), "--out", str(tmp_path)]) == 2
    assert (tmp_path / "index.html").read_text() == "mine"


def test_real_runs_at_several_rank_counts_join(bench):
    weak = {"name": "weak", "workload": "stream", "variant": "cpu", "op": "copy", "size": 1000}
    runs = [bench.run(weak | {"scaling": "weak"}, ranks=ranks) for ranks in (1, 2, 3)]
    for run in runs:
        clear_preempted(run.folder)
    done = bench.call("report", *(run.folder for run in runs))
    assert done.returncode == 0, done.stderr
    curve = read_csv(bench.folder / "report" / "tables" / "scaling.csv")
    rows = [run.ok_rows()[0] for run in runs]
    own = [row for row in rows if row["shared_cores"] == "false"]
    assert [row["time_us"] for row in curve] == [str(float(row["median_us"])) for row in rows]
    efficiencies = [float(row["efficiency"]) for row in curve if row["efficiency"]]
    expected = [float(own[0]["median_us"]) / float(row["median_us"]) for row in own]
    assert efficiencies == pytest.approx(expected if len(own) > 1 else [])


def test_the_format_1_folder_opens_whole_in_both_commands(bench):
    rows = read_csv(FORMAT_1 / "results.csv")
    done = bench.call("report", FORMAT_1, "--out", "out")
    assert (done.returncode, done.stderr) == (0, "")
    tables = [bench.folder / "out" / "tables" / name for name in ("cases.csv", "troubles.csv")]
    listed = [row for table in tables if table.exists() for row in read_csv(table)]
    assert sorted(row["case"] for row in listed) == sorted(row["case"] for row in rows)
    done = bench.call("compare", FORMAT_1, FORMAT_1, "--csv", "changes.csv")
    assert done.returncode == 0, done.stderr
    tested = [row for row in read_csv(bench.folder / "changes.csv") if row["p_value"]]
    assert len(tested) == sum(row["status"] == "ok" for row in rows)
