"""Partitions in the report and in compare, from folders with known numbers."""

import pytest

from folders import DEFAULTS, PARAMETERS, Analysis, case, page_without_figures, plots_of, write_run
from harness import read_csv
from rankbench import compare
from rankbench.report import layouts, terminal
from shares import computing, write

RECORD = {"defaults": {"spmv": DEFAULTS | {"partition": "auto"}}, "started": "2026-02-01"}
HALOS = {"rows": (800_000, 7), "graph": (16_000, 6), "blocks": (9000, 3), "file": (20_000, 5)}


def older(ranks, time_us, variant="tuned", **columns):
    columns = {"workload": "spmv", "matrix": "mesh.mtx", "global_size": 100_000} | columns
    return case(variant, time_us, "", ranks, **columns)


def split(partition, ranks, time_us, variant="tuned", **columns):
    layout = "file" if "." in partition else {"auto": "graph"}.get(partition, partition)
    halo_bytes, neighbours = HALOS[layout] if ranks > 1 else (0, 0)
    facts = {"layout": layout if ranks > 1 else "rows", "partition": partition}
    facts |= {"halo_bytes": halo_bytes, "neighbours": neighbours}
    return older(ranks, time_us, variant, **(facts | columns))


def analysed(tmp_path, cases, **record):
    return Analysis(write_run(tmp_path / "run", cases, **(RECORD | record)))


TIMES = {"rows": {1: 800, 4: 400, 8: 400}, "graph": {1: 800, 4: 200, 8: 125}}
BOTH = [split(name, *point) for name, curve in TIMES.items() for point in curve.items()]


def test_partitions_are_ranked_at_each_count_of_several_ranks(tmp_path):
    found = analysed(tmp_path, BOTH)
    names = ("ranks", "partition", "place", "relative_time", "halo_bytes", "neighbours")
    assert [tuple(row[name] for name in names) for row in found.rows("partitions")] == [
        *((4, "graph", 1, 1, 16_000, 6), (4, "rows", 2, 2, 800_000, 7)),
        *((8, "graph", 1, 1, 16_000, 6), (8, "rows", 2, 3.2, 800_000, 7)),
    ]
    said = (
        "For tuned on 8 ranks, the partition graph is fastest, at 3.20× the speed of rows: "
        "a halo of 16.0 kB from 6 neighbours, against 800 kB from 7 neighbours."
    )
    assert said in terminal.overview(found.findings)
    page = page_without_figures(tmp_path / "run")
    assert said in page
    assert "<td>3.20×</td><td>800 kB</td><td>7</td>" in page


def test_auto_is_no_peer_of_the_layout_that_it_chose(tmp_path):
    found = analysed(tmp_path, [*BOTH, split("auto", 8, 124)])
    assert "the partition auto (graph) is fastest, at 3.23× the speed of rows" in found.text


def test_each_partition_has_a_curve_that_names_its_layout(tmp_path):
    found = analysed(tmp_path, BOTH)
    assert found.column("scaling", "efficiency", partition="rows") == [1, 0.5, 0.25]
    assert found.column("scaling", "layout", partition="graph") == ["rows", "graph", "graph"]
    assert "scales with 80% efficiency, split into graph parts" in found.text
    assert "80% efficiency (graph)" in terminal.overview(found.findings)
    plots = plots_of(found)
    lines = {s.name: [p.value for p in s.points] for s in plots["spmv-partitions"].series}
    assert lines == {name: list(curve.values()) for name, curve in TIMES.items()}
    assert "partition=graph, split into graph parts" in plots["spmv-strong"].caption


def test_a_variant_is_ranked_only_within_one_partition(tmp_path):
    cases = [split("rows", 8, 400), split("rows", 8, 800, "cusparse")]
    found = analysed(tmp_path, [*cases, split("graph", 8, 100, "cusparse")])
    assert [(row["winner"], row["lead"]) for row in found.rows("winners")] == [("tuned", 2)]
    assert found.column("cases", "speedup", variant="tuned") == [2]


def test_files_for_several_counts_form_one_curve_from_one_rank(tmp_path):
    files = [split("mesh.4", 4, 250), split("mesh.8", 8, 200)]
    found = analysed(tmp_path, [*BOTH[:3], *files])
    assert found.column("scaling", "efficiency", layout="file") == [0.8, 0.5]
    assert [series.name for series in plots_of(found)["spmv-partitions"].series] == ["rows", "file"]


def test_two_files_for_one_count_are_ranked_and_not_merged(tmp_path):
    found = analysed(tmp_path, [split("a.8", 8, 200), split("b.8", 8, 100), BOTH[0]])
    assert found.column("partitions", "partition") == ["b.8", "a.8"]
    assert found.column("scaling", "efficiency", ranks=8) == [0.5, 1]


def test_each_partition_is_predicted_from_its_own_curve(tmp_path):
    cases = [*BOTH[:3], *BOTH[4:]]
    terms = [*computing(cases[2], {64: 400}), *computing(cases[4], {64: 25})]
    found = Analysis(write(tmp_path / "run", cases, terms, **RECORD))
    efficiencies = {row["partition"]: row["efficiency"] for row in found.rows("predicted")}
    assert efficiencies == {"rows": 1 / 32, "graph": 0.5}
    series = plots_of(found)["spmv-partitions"].series
    assert {s.name: s.points[0].value for s in series if s.predicted} == {"rows": 400, "graph": 25}


def test_one_note_names_a_large_halo_in_all_benchmarks(tmp_path):
    again = [split("rows", 4, 900, variant, benchmark="more") for variant in ("tuned", "cpu")]
    found = analysed(tmp_path, [*BOTH, *again])
    note = (
        "Large halo in spmv and more, split into consecutive rows: on 8 ranks of spmv, a rank "
        "receives up to 800 kB from 7 neighbours, which is 8.00× its own part of the vector. "
        "For a square matrix, use partition: graph, which needs a build with METIS."
    )
    assert list(layouts.large_halos(found.findings)) == [note]
    assert terminal.overview(found.findings).count(note) == 1
    assert page_without_figures(tmp_path / "run").count(note) == 1


@pytest.mark.parametrize(
    ("partition", "columns", "remedy"),
    [
        ("graph", {"halo_bytes": 49_000}, ""),
        ("graph", {"halo_bytes": 49_000, "dtype": "f32"}, "Use fewer ranks or a larger problem."),
        ("graph", {"halo_bytes": 800, "global_size": 80}, ""),
        ("mesh.8", {"neighbours": 33}, "Compare the file with partition: graph, or use fewer"),
        ("rows", {"matrix": ""}, "Use partition: blocks."),
    ],
)
def test_the_remedy_fits_the_layout(tmp_path, partition, columns, remedy):
    notes = list(
        layouts.large_halos(analysed(tmp_path, [split(partition, 8, 9, **columns)]).findings)
    )
    assert [remedy in note for note in notes] == [True] * bool(remedy)


def test_an_older_folder_reads_as_rows_where_the_workload_splits_so(tmp_path):
    cases = [older(1, 800), older(8, 400), case("cub", 10, ranks=8)]
    found = Analysis(write_run(tmp_path / "old", cases))
    assert [row.get("layout") for row in found.rows("cases")] == ["rows", "rows", None]
    assert "split into consecutive rows" in found.text
    assert not list(layouts.large_halos(found.findings))


def test_an_older_plugins_parameter_is_not_taken_for_the_split(tmp_path):
    cases = [older(8, 400, "mine", layout="aos", neighbours="many")]
    folder = write_run(tmp_path / "old", cases, parameters=[*PARAMETERS, "layout", "neighbours"])
    (row,) = Analysis(folder).rows("cases")
    assert (row["layout"], row["parameter_layout"]) == ("rows", "aos")


@pytest.mark.parametrize("key", ["partition", "allreduce"])
def test_an_older_plugins_parameter_with_a_later_keys_name_is_still_its_tuning(tmp_path, key):
    times = {"2": 400, "4": 200}
    tunings = [older(1, times[value], "mine", case=value, **{key: value}) for value in times]
    names = {"parameters": [*PARAMETERS, "allreduce"], "method_parameters": ["variant", key]}
    found = Analysis(write_run(tmp_path / "old", [*tunings, older(1, 800, "cusparse")], **names))
    (row,) = found.rows("winners")
    assert (row["winner"], row["runner_up"], row["lead"]) == ("mine", "cusparse", 4)
    assert [row[f"parameter_{key}"] for row in found.rows("cases")[:2]] == ["2", "4"]


def test_older_variants_are_still_ranked_beside_a_newer_run(tmp_path):
    write_run(tmp_path / "old", [older(8, 400), older(8, 800, "cusparse")])
    write_run(tmp_path / "new", [split("auto", 8, 100)], **RECORD)
    found = Analysis(tmp_path)
    assert found.column("winners", "lead") == [2]
    assert "at 4.00× the speed; the layout changed from rows to graph." in found.text


def test_compare_names_a_change_of_layout(tmp_path, capsys):
    old = write_run(tmp_path / "old", [older(1, 800), older(4, 200), older(8, 400)])
    cases = [split("auto", 1, 800), split("auto", 4, 200), split("auto", 8, 100)]
    new = write_run(tmp_path / "new", cases, **RECORD)
    assert compare.main([str(old), str(new), "--csv", str(tmp_path / "changes.csv")]) == 0
    said = capsys.readouterr().out
    assert "The layout changed in 2 cases of spmv: rows -> graph." in said
    assert "400 µs -> 100 µs; layout rows -> graph" in said
    rows = read_csv(tmp_path / "changes.csv")
    assert [row["new_layout"] for row in rows] == ["rows", "graph", "graph"]
    assert {row["old_layout"] for row in rows} == {"rows"}


def test_compare_matches_an_older_case_with_rows_if_auto_did_not_run(tmp_path, capsys):
    old = write_run(tmp_path / "old", [older(*point) for point in TIMES["rows"].items()])
    assert compare.main([str(old), str(write_run(tmp_path / "new", BOTH, **RECORD))]) == 0
    said = capsys.readouterr().out
    assert "6 cases: 3 new, 3 unchanged." in said
    assert "layout" not in said


def test_paired_files_leave_the_matrices_in_one_figure(tmp_path):
    cases = [older(1, 10, matrix=f"{name}.mtx", rhs=f"{name}_b.mtx", case=name) for name in "abc"]
    about = {"benchmark": "spmv", "parameter": "rhs", "checksum": "1"}
    inputs = [about | {"file": row["rhs"]} for row in cases]
    found = analysed(tmp_path, cases, parameters=[*PARAMETERS, "rhs"], inputs=inputs)
    assert len(plots_of(found)["spmv-matrices"].points) == 3
