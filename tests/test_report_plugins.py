"""A plug-in's variant is placed even when it loses, and what is unchecked says so everywhere."""

import pytest

from folders import PARAMETERS, Analysis, case, page_without_figures, plots_of, write_run
from harness import ROOT, read_csv
from rankbench.report import terminal
from rankbench.report.columns import OWN_COLUMNS
from shares import computing, write


def workload(*traits, **variants):
    described = {name: {"description": "", "traits": own} for name, own in variants.items()}
    texts = {"description": "", "size_unit": "bodies", "run_name": "step"}
    return texts | {"traits": list(traits), "variants": described}


def views(folder):
    """The terminal's text, the page's first screen, and its first section."""
    first_screen, section, *_ = page_without_figures(folder).split("<body>")[1].split("<section")
    return terminal.overview(Analysis(folder).findings), first_screen, section


@pytest.mark.parametrize(
    ("time", "timer", "place"),
    [
        (40, "wall", "place 3 of 3, takes 4.00× the time of tuned; best with tile=64"),
        (5, "wall", "place 1 of 3; best with tile=64"),
        (10.01, "wall", "ties for place 1 of 3; best with tile=64"),
        (5, "events", "not ranked"),
    ],
)
def test_a_plugins_variant_has_its_place_and_best_parameter(tmp_path, time, timer, place):
    cases = [case("tuned", 10), case("cub", 20)]
    cases += [case("mine", time * n, tile=tile, timer=timer) for tile, n in ((32, 2), (64, 1))]
    declared = {"reduce": workload(tuned=[], cub=[], mine=["plugin"])}
    printed, first_screen, _ = views(write_run(tmp_path / "run", cases, workloads=declared))
    assert f"mine (plug-in): {place}" in printed
    assert f"mine</strong>: {place}" in first_screen


def test_an_unchecked_workload_is_ranked_but_never_verified(tmp_path):
    own = {"workload": "nbody", "status": "unchecked", "dtype": ""}
    cases = [case("direct", 30, **own), case("tiled", 10, **own), case("cub", 5)]
    declared = {"nbody": workload("plugin", direct=[], tiled=[]), "reduce": workload(cub=[])}
    folder = write_run(tmp_path / "run", cases, workloads=declared)
    printed, first_screen, section = views(folder)
    for text in (printed, first_screen):
        assert "1 of 3 cases verified: 2 unchecked." in text
    (line,) = (line for line in printed.splitlines() if line.startswith("nbody"))
    assert line.split() == ["nbody", "tiled", "3.00×", "over", "direct", "10.0", "µs", "unchecked"]
    assert ">unchecked<" in first_screen and ">unchecked<" in section
    assert Analysis(folder).column("cases", "status") == ["unchecked", "unchecked", "ok"]


MINE = {"reduce": workload(cub=[], mine=["plugin"])}


@pytest.mark.parametrize(
    ("status", "place"),
    [("ok", "place 1 of 2; 1 wrong"), ("failed", "no time to rank; 1 wrong, 1 failed")],
)
def test_a_plugins_line_counts_its_bad_cases(tmp_path, status, place):
    cases = [case("cub", 20), case("mine", 5, status=status), case("mine", 5, 7, status="wrong")]
    printed, *_ = views(write_run(tmp_path / "run", cases, workloads=MINE))
    assert f"mine (plug-in): {place}\n" in printed


@pytest.mark.parametrize(
    ("gains", "said"),
    [
        ([1], "no clear best tile"),
        ([99, -99], "the best tile varies"),
        ([99, 99, -99], "best with tile=64 in 2 of 3 problems"),
    ],
)
def test_a_best_tuning_must_win_most_problems(tmp_path, gains, said):
    cases = [case("mine", 1000, size, tile=32) for size, _ in enumerate(gains, 1)]
    cases += [case("mine", 1000 - gain, size, tile=64) for size, gain in enumerate(gains, 1)]
    printed, *_ = views(write_run(tmp_path / "run", cases, workloads=MINE))
    assert f"; {said}\n" in printed


def test_a_rebuilt_plugin_is_named_and_compared_with_its_earlier_self(tmp_path):
    for day, (name, time) in enumerate({"before": 80, "after": 40}.items(), 1):
        record = {"plugins": [{"file": "/a/mine.so", "hash": name}], "started": f"2026-01-0{day}"}
        write_run(tmp_path / name, [case("cub", 20), case("mine", time)], workloads=MINE, **record)
    for text in views(tmp_path)[:2]:
        assert "The runs differ in the plug-in mine.so." in text
        assert "the time of cub; 2.00× its speed in before" in text


def test_a_parameter_cannot_replace_a_column(tmp_path):
    names = {"parameters": [*PARAMETERS, "shared", "low"], "method_parameters": ["low"]}
    cases = [
        case(variant, 10 + low, ranks=ranks, workload="spmv", shared=48, low=low)
        for variant in ("cusparse", "mine")
        for low in (1, 2, 3)
        for ranks in (1, 2)
    ]
    terms = computing(cases[-1], {4: 5})
    found = Analysis(*(write(tmp_path / name, cases, terms, **names) for name in "ab"), solves=1)
    for table in ("cases", "winners", "scaling"):
        assert {(row["shared"], row["parameter_shared"]) for row in found.rows(table)} == {
            (False, "48")
        }
    figure = list(plots_of(found)["spmv-low"].rows())
    assert [row["parameter_low"] for row in figure[:3]] == ["1", "2", "3"]
    tables = map(
        found.rows, ("cases", "winners", "scaling", "predicted", "setup", "ratios", "allocation")
    )
    columns = {name for rows in (figure, *tables) for name in rows[0] if "parameter_" not in name}
    columns |= {"place", "relative_time"}  # of partitions.csv
    assert (
        columns - {"layout"} - set(read_csv(ROOT / "results/reference/h200/results.csv")[0])
        == OWN_COLUMNS
    )


def test_five_variants_of_plugins_have_five_colours(tmp_path):
    own = {name: ["plugin"] for name in ("mine", "mine2", "v1", "v2", "v3")}
    cases = [case(name, 10) for name in own]
    folder = write_run(tmp_path / "run", cases, workloads={"reduce": workload(**own)})
    lines = plots_of(Analysis(folder))["reduce-variants"].series
    assert len({line.style["color"] for line in lines}) == len(own)
