"""The report's predictions, from terms whose right sums are worked out by hand."""

import csv

import pytest

from folders import Analysis, case, page_without_figures, plots_of, svg_texts, write_csv, write_run
from harness import read_csv
from rankbench import compare, report
from rankbench.report import outlook, status, terminal
from rankbench.report.analysis.model import estimate, self_test
from rankbench.report.figures import gallery
from rankbench.results.table import InputError
from rankbench.results.terms import FILE, Call, Replay, Share, Term, Wait
from shares import SWEEPS, computing, share, term, write

CAUTION = "No prediction has been checked on a real GPU cluster."


def solve(ranks, median_us, variant="tuned", **columns):
    columns = {"workload": "jacobi2d", "iterations": SWEEPS, "comm_us": 1} | columns
    return case(variant, median_us, ranks=ranks, **columns)


def said(analysis):
    return list(outlook.sentences(analysis.findings.sections[0].standings[0]))


def notes(analysis):
    return list(status.notes(analysis.findings))


# In a sweep, 1 rank takes 1,600 µs and 16 take 125. The self-test gives 100 + 20 + (15 + 15) = 150.
CURVE = [solve(1, 16000), solve(4, 4000), solve(16, 1250)]
NETWORK = {"halo": {4: 5, 8: 20, 16: 20}, "allreduce": {4: 0, 8: 15, 16: 20}}
TERMS = [
    *share(CURVE[-1], 16, 1000, **NETWORK),
    *share(CURVE[-1], 64, 200, halo={16: 2}, allreduce={8: 4, 16: 5}),
    *share(CURVE[-1], 256, 50, halo={16: 2}, allreduce={8: 4, 16: 5}),
]


@pytest.fixture
def study(tmp_path):
    return write(tmp_path / "run", CURVE, TERMS)


def one_call(kind, ranks, *replays, overlap_us=0):
    return Share(ranks, 100, (90, 120), [Call(kind, 10, overlap_us, list(replays))])


@pytest.mark.parametrize(
    ("overlap_us", "hidden_share", "halo_us"), [(0, 1, 80), (3, 1, 50), (20, 1, 0), (20, 0.25, 60)]
)
def test_work_hides_a_call_as_far_as_it_overlaps(overlap_us, hidden_share, halo_us):
    found = estimate(one_call(Term.HALO, 64, Replay(8, 2, 8, hidden_share), overlap_us=overlap_us))
    assert (found.halo_us, found.allreduce_us, found.time_us) == (halo_us, 0, 100 + halo_us)


@pytest.mark.parametrize(
    ("replays", "ranks", "call_us"),
    [
        pytest.param([(2, 1, 2), (4, 1, 5), (8, 1, 6)], 32, 6 + 2 * 2, id="within a node"),
        pytest.param([(4, 1, 2), (8, 2, 20), (16, 4, 23)], 128, 23 + 3 * 3, id="between nodes"),
        pytest.param([(2, 1, 1), (4, 1, 2), (8, 2, 9)], 32, 9 + 2 * 7, id="only the last spans"),
        pytest.param([(8, 2, 20), (16, 4, 23)], 17, 23 + 3, id="steps are rounded up"),
        pytest.param([(8, 2, 20), (16, 4, 18)], 128, 18, id="no step is negative"),
    ],
)
def test_an_allreduce_takes_a_step_for_each_doubling(replays, ranks, call_us):
    found = estimate(one_call(Term.ALLREDUCE, ranks, *(Replay(*each) for each in replays)))
    assert found.allreduce_us == 10 * call_us


def test_the_band_grows_with_each_doubling_and_with_joined_messages():
    halo = estimate(one_call(Term.HALO, 32, Replay(8, 2, 10, joined=2)))
    assert (halo.low_us, halo.high_us) == pytest.approx((90 + 100, 120 + 100 * 1.21 * 2))
    allreduce = estimate(one_call(Term.ALLREDUCE, 32, Replay(8, 2, 11), Replay(16, 4, 22)))
    assert (allreduce.low_us, allreduce.high_us) == pytest.approx((90 + 300, 120 + 363))


def test_the_wait_is_added_and_what_was_not_measured_only_widens_the_band():
    found = estimate(Share(64, 100, (90, 120), wait=Wait(16, 10, 3), unfilled=2))
    assert (found.low_us, found.time_us, found.high_us) == (90, 110, (120 + 10 + 2 * 3) * 2)


def test_the_wait_and_an_unfilled_node_are_read_and_told(tmp_path):
    base = solve(4, 1000, "cpu")
    newer = {"node_ranks": 16, "measured_node_ranks": 8, "wait_ranks": 16, "wait_us": 50}
    own, target = computing(base, {16: 250})
    terms = [own | dict.fromkeys(newer, ""), target | newer]
    analysis = Analysis(write(tmp_path / "run", [base], terms))
    (row,) = analysis.rows("predicted")
    assert (row["low_us"], row["time_us"], row["high_us"]) == (25, 30, 60)
    assert "times the ranks that its work was timed beside" in said(analysis)[-1]


@pytest.mark.parametrize("error", [0.25, -0.2])
def test_an_error_of_either_sign_widens_both_ends(error):
    found = estimate(Share(64, 100, (90, 120))).widened(error)
    assert (found.low_us, found.time_us, found.high_us) == pytest.approx((72, 100, 150))


@pytest.mark.parametrize(("nodes", "error", "extrapolates"), [(2, -0.25, True), (1, 0, False)])
def test_the_self_test_extrapolates_only_from_the_same_network(nodes, error, extrapolates):
    test = self_test(one_call(Term.HALO, 16, Replay(8, nodes, 5), Replay(16, 4, 10)), 200)
    assert (test.error, test.extrapolates) == (error, extrapolates)


def test_the_table_has_times_of_a_sweep_and_the_cost_of_a_run(study):
    near, far = Analysis(study).rows("predicted")
    first = "benchmark variant comm ranks time_us low_us high_us efficiency gpu_hours"
    assert " ".join(list(near)[:9]) == first
    expected = {
        "ranks": 64,
        "compute_us": 20,
        "halo_us": 2,
        "allreduce_us": 5 + 2 * 1,
        "time_us": 29,
        "low_us": (20 + 2 + 7 / 1.21) / 1.2,
        "high_us": (20 + 9 * 1.21) * 1.2,
        "efficiency": 1600 / 29 / 64,
        "gpu_hours": 64 * 290e-6 / 3600,
        "base_ranks": 16,
        "self_test_error": 0.2,
    }
    assert {name: near[name] for name in expected} == pytest.approx(expected)
    assert (near["size"], near["self_test_extrapolates"], near["wins"]) == ("1048576", True, True)
    assert (far["ranks"], far["time_us"], far["efficiency"]) == (256, 16, 1600 / 16 / 256)


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ([solve(8, 1000)], {"efficiency": 0.25}),
        ([solve(2, 250, scaling="weak"), solve(8, 400, scaling="weak")], {"efficiency": 0.5}),
        ([solve(8, 1000, "cpu")], {"gpu_hours": 0, "time_us": 50}),
        ([solve(8, 1000, workload="cg", tolerance=1e-8)], {"time_us": 500}),
    ],
    ids=["one count", "weak", "cpu", "time to solution"],
)
def test_a_prediction_has_the_basis_of_its_curve(tmp_path, cases, expected):
    folder = write(tmp_path / "run", cases, computing(cases[-1], {64: 500}), **declared(cases))
    (row,) = Analysis(folder).rows("predicted")
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def declared(cases):
    """Only a run that declares `cg` tells that its iterations vary."""
    words = {"description": "", "size_unit": "rows", "run_name": "solve", "variants": {}}
    cg = {"workloads": {"cg": words | {"traits": ["iterations-vary"]}}}
    return cg if cases[0]["workload"] == "cg" else {}


def test_a_study_is_predicted_from_its_largest_base_and_only_past_its_results(tmp_path):
    small, large = solve(4, 4000), solve(8, 2000)
    write(tmp_path / "4", [small], computing(small, {16: 1, 64: 1, 128: 1}))
    write(tmp_path / "8", [large], computing(large, {16: 1000, 64: 500}))
    write_run(tmp_path / "16", [solve(16, 1100)])
    (row,) = Analysis(tmp_path).rows("predicted")
    assert (row["ranks"], row["base_ranks"], row["time_us"], row["efficiency"]) == (64, 8, 50, 0.5)


def test_the_sentences_say_where_scaling_ends(study):
    analysis = Analysis(study)
    assert said(analysis) == [
        "For tuned at size 2^20, predicted efficiency falls below 70% between 64 and 256 ranks, "
        "to 39.1%.",
        "On 256 ranks, tuned/mpi is predicted to take 16.0 µs a sweep (11.0 µs to 25.3 µs) "
        "and 1.14e-05 GPU-hours for the whole run.",
        "Its self-test predicted the 16 measured ranks with an error of +20.0%, "
        "which widens the band.",
    ]
    for text in (terminal.overview(analysis.findings), page_without_figures(study)):
        assert text.count(CAUTION) == 1
        assert all(sentence in text for sentence in said(analysis)[1:])


@pytest.mark.parametrize(
    ("base_us", "words"),
    [
        (1000, "stays above 70% up to the largest count: 80.0% on 100 ranks"),
        (2000, "already below 70% on the 8 ranks measured, and is predicted to be 80.0% on 100"),
    ],
)
def test_efficiency_may_fall_before_or_after_the_targets(tmp_path, base_us, words):
    cases = [solve(1, 8000), solve(8, base_us)]
    folder = write(tmp_path / "run", cases, computing(cases[1], {50: 200, 100: 100}))
    assert words in said(Analysis(folder))[0]


def test_a_self_test_that_did_not_extrapolate_says_so(tmp_path):
    base = solve(8, 1000)
    terms = [row for ranks in (8, 64) for row in share(base, ranks, 800, halo={4: 1, 8: 10})]
    analysis = Analysis(write(tmp_path / "run", [base], terms))
    assert "error of -10.0%, which widens the band; it did not extrapolate" in said(analysis)[2]


@pytest.mark.parametrize(("runner_up_us", "close"), [(510, True), (600, False)])
def test_a_tuning_that_loses_today_can_win_there(tmp_path, runner_up_us, close):
    today = solve(8, 1000, comm="mpi", block_size=128)
    second, later = (solve(8, 1100 + size, comm="nccl", block_size=size) for size in (128, 256))
    terms = computing(today, {64: runner_up_us}) + computing(second, {64: 700})
    terms += computing(later, {64: 500})
    terms[-1]["ci95_high_us"] = 550
    analysis = Analysis(write(tmp_path / "run", [today, second, later], terms))
    assert analysis.column("predicted", "wins") == [True, False, False]
    assert analysis.column("winners", "winner") == ["tuned/mpi"]
    subject, winner, _ = said(analysis)
    assert subject.startswith("For tuned/mpi ")
    assert winner.startswith("Of the 3 methods predicted for 64 ranks, ")
    assert "tuned/nccl with block_size=256 is predicted to win, at 50.0 µs" in winner
    assert ("tuned/mpi with block_size=128 is within that band" in winner) == close


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"preempted": "true"}, "the base case is preempted"),
        ({"status": "wrong"}, "the base case is wrong"),
        ({"shared_gpu": "true"}, "shared a GPU"),
        ({"shared_cores": "true"}, "shared cores"),
        *(
            ({"workload": workload, "tolerance": 1e-8, "scaling": "weak"}, "the iterations grow")
            for workload in ("cg", "jor", "jacobi1d", "jacobi2d")
        ),
    ],
)
def test_a_base_case_that_cannot_tell_is_refused(tmp_path, columns, reason):
    base = solve(8, 1000, **columns)
    terms = computing(base, {64: 500, 512: 100})
    analysis = Analysis(write(tmp_path / "run", [base], terms, **declared([base])))
    (note,) = notes(analysis)
    assert "for 64 and 512 ranks, from tuned: " in note
    assert reason in note
    assert not analysis.rows("predicted")
    assert not said(analysis)


@pytest.mark.parametrize(
    ("own", "reason"),
    [([], "its terms were not measured"), ([term(CURVE[-1], 16, "compute", reason="why")], "why")],
)
def test_nothing_is_predicted_without_a_self_test(tmp_path, own, reason):
    analysis = Analysis(write(tmp_path / "run", CURVE, own + share(CURVE[-1], 64, 200)))
    assert notes(analysis)[0].endswith(f"there is no self-test: {reason}")
    assert not analysis.rows("predicted")


def test_a_refusal_of_the_run_is_on_the_page_and_the_terminal(tmp_path, capsys):
    base = solve(4, 1000)
    terms = [term(base, 64, "compute", reason="one node tells nothing of the network")]
    folder = write(tmp_path / "run", [base], terms)
    assert report.main([str(folder)]) == 0
    note = "No prediction of jacobi2d for 64 ranks, from tuned: one node tells nothing of the"
    assert note in capsys.readouterr().err
    assert note in (folder / "report" / "index.html").read_text("utf-8")
    assert not (folder / "report" / "tables" / "predicted.csv").exists()


@pytest.mark.parametrize("cut", ["within the last row", "before the last row"])
def test_an_unfinished_target_is_left_out(study, cut):
    *whole, last = (study / FILE).read_text().splitlines(keepends=True)
    (study / FILE).write_text("".join(whole) + (last[:-8] if "within" in cut else ""))
    assert Analysis(study).column("predicted", "ranks") == [64]


def test_a_spreadsheet_may_save_the_terms_again(study):
    before = Analysis(study).rows("predicted")
    rows = [
        dict(reversed(row.items())) | {"time_us": f"{row['time_us']},00", "preempted": "FALSE"}
        for row in reversed(TERMS)
    ]
    write_csv(study / FILE, rows, delimiter=";", quoting=csv.QUOTE_ALL)
    (study / FILE).write_bytes(b"\xef\xbb\xbf" + (study / FILE).read_bytes())
    assert Analysis(study).rows("predicted") == before != []


def test_a_term_without_its_time_is_bad_input(study):
    write_csv(study / FILE, [*TERMS[:-1], TERMS[-1] | {"time_us": ""}])
    with pytest.raises(InputError, match=f"{FILE}.*time_us is missing"):
        Analysis(study)


def test_no_measured_figure_changes(tmp_path, capsys):
    slower = [solve(row["ranks"], 2 * row["median_us"], "textbook") for row in CURVE]
    folder = write_run(tmp_path / "run", CURVE + slower)

    def measured():
        analysis = Analysis(folder)
        assert compare.main([str(folder), str(folder), "--all"]) == 0
        tables = {name: rows for name, rows in analysis.tables.items() if name != "predicted.csv"}
        return repr(tables), analysis.summary, analysis.text, capsys.readouterr()

    before = measured()
    assert "predict" not in page_without_figures(folder).replace(str(tmp_path), "").lower()
    write_csv(folder / FILE, TERMS + computing(slower[-1], {64: 1}))
    assert Analysis(folder).column("predicted", "variant", wins=True) == ["textbook", "tuned"]
    assert measured() == before


def test_the_figures_mark_what_is_predicted(study, monkeypatch):
    monkeypatch.setattr(gallery, "MAX_PLOTS", 3)
    assert report.main([str(study)]) == 0
    figures = study / "report" / "figures"
    for name in ("strong", "strong-efficiency"):
        assert "predicted" in svg_texts(figures / f"jacobi2d-{name}.svg")
        rows = read_csv(figures / f"jacobi2d-{name}.csv")
        assert [row["ranks"] for row in rows if row["predicted"] == "true"] == ["64", "256"]
        assert [row["ranks"] for row in rows if row["predicted"] == "false"] == ["1", "4", "16"]
    rows = read_csv(figures / "jacobi2d-strong-predicted-terms.csv")
    assert {row["predicted"] for row in rows} == {"true"}
    terms = {row["series"]: float(row["time_us"]) for row in rows if row["ranks"] == "256"}
    assert terms == {"compute": 5, "halo": 2, "allreduce": 9}


def test_a_single_measured_count_is_continued_too(tmp_path):
    base = solve(8, 1000)
    terms = computing(base, {64: 250})
    terms[-1] |= {"ci95_low_us": 200, "ci95_high_us": 500}
    plots = plots_of(Analysis(write(tmp_path / "run", [base], terms)))
    assert [point.value for point in plots["jacobi2d-strong"].points] == [100, 25]
    start, end = plots["jacobi2d-strong-efficiency"].points
    assert (start.value, end.low, end.value, end.high) == (100, 25, 50, 62.5)
