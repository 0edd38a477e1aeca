"""Wrong kernels are `wrong`, and right ones are `ok`, however unusual."""

import pytest

from building import PLUGINS, assert_wrong, build_plugin

# The default sampling, ended as early as it can end.
DEFAULTS = {"min_samples": 10, "max_seconds": 2, "target_ci": 1}
TIMED, EXACT, ALL_BITS = r"allowed(;[^(]*)?$", "exact in any order", "use all their bits"
WINNER, RAGGED, GUARD = "at element", "in an untimed run with", r"off by (nan|\S+e\+306)"

# A variant, its keys, and the check that must catch it.
REDUCE_MISTAKES = [
    ("via_tf32", "f32 sum", ALL_BITS + "|" + EXACT),
    ("in_fixed_point", "f64 sum", ALL_BITS),
    ("dot_without_sign", "f64 dot", EXACT),
    ("products_in_f32", "f64 dot", TIMED),
    ("squares_in_32", "i32 sumsq", EXACT),
    ("adds_unsigned", "i32 sum", EXACT),
    ("negates_in_32", "i32 maxabs", "-2147483648 at element"),
    ("min_from_1e30", "f64 min", WINNER),
    ("max_from_dbl_min", "f64 max", WINNER),
    ("max_of_bits", "f64 max", WINNER),
    ("compares_in_f32", "f64 max", WINNER),
    ("misses_a_lane", "f64 max", WINNER),
    ("max_into_result", "f32 max", "from call to call"),
    ("drops_nan", "f64 max", "nan at element"),
    ("max_reads_ahead", "f64 max", GUARD),
    ("one_too_many", "f64 sum", GUARD),
    ("starts_before", "f64 sum", GUARD),
    ("whole_tiles", "f64 sum", RAGGED),
    ("tail_of_one", "f64 sum", RAGGED),
    ("loses_a_tail_of_two", "f64 sum", RAGGED),
    ("halves_the_tiles", "f64 sum", RAGGED),
    ("needs_a_tile", "f64 sum", RAGGED),
    ("halves_in_f32", "f64 sum", TIMED),
    ("one_call_in_twenty", "f64 sum", "off by"),
    ("folds_in_place", "f64 sum", "it wrote to its inputs"),
    ("remembers_result", "f64 sum", EXACT),
    ("stale_partial", "f64 sum", EXACT + "|" + ALL_BITS),
    ("overruns_workspace", "f64 sum", "it wrote past the end of the workspace"),
    ("two_results", "f64 sum", "it wrote past the end of the result"),
]
SPMV_MISTAKES = {
    "skips_empty_rows": "matrix: ragged",
    "rows_up_to_1024": "matrix: ragged",
    "assumes_square": "matrix: ragged",
    "values_in_f32": RAGGED,
    "whole_warps": RAGGED,
    "rounds_rows_up": "it wrote past the end of y",
    "pads_with_minus_1": GUARD,
    "copies_x_once": "a seeded x",
    "transposes": RAGGED,
    "reads_past_values": GUARD,
    "whole_rows": "it wrote to the matrix",
}
UNUSUAL = {
    "signs_apart": "f32 sum",
    "largest_first": "f32 sum",
    "starts_anywhere": "f32 dot",
    "kahan": "f64 sum",
    "wider_backwards": "f64 sumsq",
    "masks_the_tail": "f64 sum",
    "whole_vectors_only": "f64 sum",
    "refuses_a_tail": "f64 sum",
    "max_of_keys": "f32 max",
    "in_two_halves": "i32 sum",
}


def reduce(variant, kind="f64 sum", **keys):
    dtype, op = kind.split()
    return {"workload": "reduce", "variant": variant, "dtype": dtype, "op": op, **keys}


def spmv(variant, **keys):
    return {"workload": "spmv", "variant": variant, **keys}


def run_with(bench, source, *benchmarks, compiler_flags=("-O2",), **options):
    library = build_plugin(PLUGINS / source, bench.folder / "plugin.so", *compiler_flags)
    return bench.run(*benchmarks, flags=[f"--plugin={library}"], **options)


@pytest.mark.parametrize("ranks", [1, 2])
def test_each_mistake_is_wrong(bench, ranks):
    keys = {"size": 4096, **DEFAULTS}
    run = run_with(
        bench,
        "mistakes.c",
        *(reduce(variant, kind, **keys) for variant, kind, _ in REDUCE_MISTAKES),
        spmv(list(SPMV_MISTAKES), **keys),
        ranks=ranks,
    )
    reasons = [reason for *_, reason in REDUCE_MISTAKES] + list(SPMV_MISTAKES.values())
    # The parts of a matrix on two ranks are not square, so other checks can come first.
    assert len(run.rows) == len(reasons), run.stderr
    assert_wrong(run.rows, reasons if ranks == 1 else ["."] * len(reasons))
    assert run.code == 1


def test_a_lost_or_misplaced_element_in_a_long_f32_sum(bench):
    variants = ["loses_one_of_many", "repeats_a_tile"]
    benchmark = reduce(variants, "f32 sum", size=2**24 + 2**20, min_samples=1)
    assert_wrong(run_with(bench, "mistakes.c", benchmark).rows, [EXACT, EXACT])


def test_an_extreme_that_misses_one_inner_element(bench):
    run = run_with(bench, "mistakes.c", reduce("misses_one", "f64 max", size=2**14, **DEFAULTS))
    assert_wrong(run.rows, ["at element 777 "])


def test_unusual_kernels_are_right(bench):
    keys = {"size": 3 * 1024, "seed": [1, 2], "ranks": [1, 3]}
    run = run_with(
        bench,
        "unusual.c",
        *(reduce(name, kind, **keys, data=["uniform", "wide"]) for name, kind in UNUSUAL.items()),
        spmv("row_signs_apart", dtype="f32", matrix=["laplace3d", "powerlaw"], **keys),
        spmv("padded_ell", **keys),
        ranks=3,
    )
    assert len(run.ok_rows()) == 4 * (2 * len(UNUSUAL) + 3)


def test_a_long_f32_sum_may_add_each_sign_apart(bench):
    benchmark = reduce("signs_apart", "f32 sum", size=2**25 + 2**20, min_samples=1)
    assert len(run_with(bench, "unusual.c", benchmark).ok_rows()) == 1


@pytest.mark.parametrize("ranks", [1, 2])
def test_one_wrong_timed_call_among_many_is_wrong(bench, ranks):
    keys = {"variant": "glitchy", "size": 100, "min_samples": 9, "call": 8, "cache": "cold"}
    run = run_with(
        bench,
        "glitches.c",
        {"workload": ["reduce", "spmv"], "glitch": ["off", "unwritten"], **keys},
        {"workload": "doubling", "glitch": ["off", "unwritten", "undeclared"], **keys},
        ranks=ranks,
    )
    assert_wrong(run.rows, 7 * [r"\(in sample 7\)$"])
    assert {row["samples"] for row in run.rows} == {"9"}


def test_a_workload_is_checked_in_calls_after_its_samples_and_around_its_buffers(bench):
    keys = {"workload": "doubling", "call": 60, **DEFAULTS}
    run = run_with(bench, "glitches.c", {**keys, "glitch": ["off", "overrun"]})
    assert_wrong(run.rows, ["after the samples", "wrote past the end of a buffer of rb_alloc"])


def test_a_workloads_check_runs_again_only_for_other_outputs(bench):
    keys = {"workload": "doubling", "min_samples": 4, "cache": "cold", "max_seconds": 1}
    run = run_with(bench, "glitches.c", {**keys, "target_ci": 1, "glitch": ["none", "last-bit"]})
    same, varying = (float(row["value"]) for row in run.ok_rows())
    assert same == 1 < varying


def test_a_crash_names_the_ragged_size(bench):
    run = run_with(bench, "glitches.c", reduce("glitchy", size=100, glitch="ragged-crash"))
    assert "crashed with SIGABRT (in an untimed run with size: 67)" in run.stderr


SUBNORMAL = "%%MatrixMarket matrix coordinate real general\n1 2 2\n1 1 4e-38\n1 2 8e-39\n"


def test_a_plug_in_linked_with_fast_math_flushes_no_subnormal_of_others(bench):
    (bench.folder / "a.mtx").write_text(SUBNORMAL)
    benchmark = spmv("cpu", matrix="a.mtx", dtype="f32")
    run = run_with(bench, "unusual.c", benchmark, compiler_flags=["-Ofast"])
    assert float(run.ok_rows()[0]["value"]) == pytest.approx(4.9e-38, rel=1e-6, abs=0)


def test_a_plug_in_that_changes_the_rounding_changes_no_other_case(bench):
    later = reduce("cpu", "f32 sum", size=100001)
    first = reduce("glitchy", size=3, glitch="rounds-up")
    after = run_with(bench, "glitches.c", first, later).rows[1]
    (alone,) = bench.run(later).ok_rows()
    assert (after["value"], after["error"]) == (alone["value"], alone["error"])


@pytest.mark.gpu
def test_races_are_wrong_and_unusual_gpu_kernels_are_right(bench):
    sums = ["no_barriers", "plain_add", "clears_late", "last_by_index", "ticket_not_reset"]
    right_sums = ["ticket_by_call", "replays_graph", "on_two_streams", "clears_from_stack"]
    wrong = [
        reduce(sums),
        reduce("unmasked_vectors", "f32 sum"),
        reduce(["tests_then_stores", "atomic_max_of_bits"], "f32 max"),
        spmv(["plain_add", "clears_late"]),
    ]
    right = [
        reduce([*right_sums, "scratch_from_pool"]),
        reduce("masked_vectors", "f32 sum"),
        spmv("atomic_halves", matrix=["laplace2d", "powerlaw"]),
    ]
    benchmarks = [{**benchmark, **DEFAULTS, "cache": "cold"} for benchmark in wrong + right]
    rows = run_with(bench, "races.cu", *benchmarks, compiler_flags=()).rows
    assert_wrong(rows[:10], 10 * ["."])
    assert [(row["status"], row["reason"]) for row in rows[10:]] == 8 * [("ok", "")]
