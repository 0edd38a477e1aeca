"""segments, and the 16-bit types and indices that it shares with reduce."""

import itertools

import numpy as np
import pytest

from building import PLUGINS, assert_verdicts, assert_wrong, build_plugin
from declared import gpu_variants, workloads
from oracles import reduce_input, segment_offsets
from planning import cases_of

OPERATORS = {
    "sum": np.sum,
    "sumsq": lambda x: x @ x,
    "min": np.min,
    "max": np.max,
    "maxabs": lambda x: np.abs(x).max(),
    "argmin": np.min,
    "argmax": np.max,
}
TYPES = ["f32", "f64", "i32", "f16", "bf16"]
LENGTHS = ["equal", "uniform", "powerlaw"]
SEGMENTS = {"workload": "segments", "variant": "cpu", "min_samples": 1}
LOOP = {"workload": "segments", "variant": "loop", "size": 4096, "length": 64, "min_samples": 1}


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    library = tmp_path_factory.mktemp("segments") / "segments.so"
    return [f"--plugin={build_plugin(PLUGINS / 'segments.c', library, '-O2')}"]


def offsets_of(row):
    size = int(row["size"]) * (int(row["ranks"]) if row["scaling"] == "weak" else 1)
    return segment_offsets(int(row["seed"]), size, int(row["length"]), row["lengths"])


def assert_values_of_numpy(rows):
    for row in rows:
        offsets = offsets_of(row)
        x = reduce_input(int(row["seed"]), 0, offsets[-1], row["dtype"])
        parts = [x[first:end] for first, end in itertools.pairwise(offsets) if end > first]
        expected = sum(map(OPERATORS[row["op"]], parts))
        assert int(row["global_size"]) == offsets[-1], row
        assert float(row["value"]) == pytest.approx(expected, rel=1e-6, abs=0), row


def test_every_operator_and_type(bench, case):
    keys = {"size": 401, "length": 37, "op": list(OPERATORS), "dtype": TYPES, "lengths": "powerlaw"}
    benchmark = case("segments", **keys)
    rows = bench.run(benchmark).ok_rows()
    assert len(rows) == len(OPERATORS) * len(TYPES) * len(benchmark["variant"])
    assert_values_of_numpy(rows)


def test_every_shape_on_any_ranks(bench, case):
    """With ranks that hold nothing, empty segments, and a length above the size."""
    keys = {"size": [2, 301], "length": [1, 3, 200], "lengths": LENGTHS, "ranks": [1, 3]}
    weak = {"size": 100, "length": 7, "lengths": LENGTHS, "scaling": "weak"}
    benchmarks = [case("segments", op="argmax", dtype="f16", **own) for own in (keys, weak)]
    rows = bench.run(*benchmarks, ranks=3).ok_rows()
    assert len(rows) == 39 * len(benchmarks[0]["variant"])
    assert_values_of_numpy(rows)


def test_ranks_share_the_elements_of_several_groups_evenly(bench):
    keys = {"size": 140000, "length": 1, "lengths": "uniform", "op": "sumsq", "dtype": "i32"}
    run = bench.run(SEGMENTS | keys, ranks=2)
    (row,) = run.ok_rows()
    offsets = np.array(offsets_of(row))
    squares = reduce_input(1, 0, 140000, "i32") ** 2
    cut = offsets[offsets >= 70000][0]
    own = [float(rank["value"]) for rank in run.table("ranks")]
    assert own == [squares[:cut].sum(), squares[cut:].sum()]


def test_the_lengths_are_as_the_manual_says():
    """The tests above hold the program to these offsets."""
    uniform, powerlaw = (np.diff(segment_offsets(1, 50 << 16, 50, kind)) for kind in LENGTHS[1:])
    assert (uniform.min(), uniform.mean(), powerlaw.mean()) == (0, 50, 50)
    assert 99 <= uniform.max() <= 101
    assert np.median(powerlaw) < 20 < 50_000 < powerlaw.max()


def test_the_memory_estimate_holds_the_longest_segment(bench):
    keys = {"size": 2**24, "length": 2**18, "lengths": "powerlaw", "seed": [1, 2, 3]}
    rows = cases_of(bench, bench.config(SEGMENTS | keys), "--ranks=8")
    assert len(rows) == 3
    for row in rows:
        longest = np.diff(offsets_of(row)).max()
        assert 8 * longest < float(row["host_bytes"]) < 8 * (longest + 2**21) + 1000


def test_it_declares_that_ranks_have_uneven_work():
    assert "uneven-shares" in workloads()["segments"]["traits"]


def test_long_segments_and_wide_data(bench, case):
    keys = {"size": 70001, "length": 35000, "lengths": "uniform", "op": ["sum", "argmin"]}
    benchmark = case("segments", dtype=TYPES, data="wide", **keys)
    assert len(bench.run(benchmark).ok_rows()) == 10 * len(benchmark["variant"])


def test_reduce_in_16_bits_and_with_an_index(bench):
    keys = {"workload": "reduce", "variant": "cpu", "size": [2, 40001], "ranks": [1, 3]}
    halves = keys | {"dtype": ["f16", "bf16"], "op": ["sum", "sumsq", "maxabs"]}
    rows = bench.run(halves, keys | {"dtype": TYPES, "op": ["argmin", "argmax"]}, ranks=3).ok_rows()
    assert len(rows) == 4 * 16
    for row in rows:
        expected = OPERATORS[row["op"]](reduce_input(1, 0, int(row["size"]), row["dtype"]))
        assert float(row["value"]) == pytest.approx(expected, rel=1e-5, abs=0), row


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 3])
def test_reduce_in_16_bits_and_with_an_index_on_the_gpu(bench, ranks):
    keys = {"workload": "reduce", "variant": gpu_variants("reduce"), "size": [2, 300001]}
    halves = keys | {"dtype": ["f16", "bf16"], "op": ["sum", "sumsq", "min", "maxabs"]}
    rows = bench.run(halves, keys | {"dtype": TYPES, "op": ["argmin", "argmax"]}, ranks=ranks).rows
    for row in rows:
        if row["op"].startswith("arg") and row["variant"] in ("atomic", "cub-block"):
            assert (row["status"], "no atomic" in row["reason"]) == ("skipped", True)
            continue
        assert row["status"] == "ok", (row["variant"], row["dtype"], row["op"], row["reason"])
        tolerance = 1e-3 if row["variant"] == "atomic" else 1e-5  # one long chain of additions
        expected = OPERATORS[row["op"]](reduce_input(1, 0, int(row["size"]), row["dtype"]))
        assert float(row["value"]) == pytest.approx(expected, rel=tolerance, abs=0), row
    assert len(rows) == 36 * len(keys["variant"])


def test_a_plain_loop_is_right(bench, loop):
    keys = {"dtype": ["f16", "bf16"], "op": ["sum", "argmax"], "data": "wide", "size": 700}
    benchmarks = LOOP | keys | {"lengths": LENGTHS}, LOOP | keys | {"size": 64}
    reduce = keys | {"workload": "reduce", "variant": "loop", "size": [1, 700]}
    assert len(bench.run(*benchmarks, reduce, flags=loop, ranks=2).ok_rows()) == 24


INDEX, VALUE, RAGGED = "the index in segment", "the result of segment", "in an untimed run with"
FLAWS = [
    ("bf16 sum equal", {"reads-as-f16": VALUE, "rounds-result": VALUE}),
    (
        "f32 sum equal",
        {
            "whole-vectors": RAGGED,
            "whole-warps": RAGGED,
            "one-more-result": "past the end of the results",
        },
    ),
    (
        "f16 sum uniform",
        {
            "skips-empty": "of length 0, was not written",
            "writes-offsets": "it wrote to the offsets",
        },
    ),
    ("f16 sum powerlaw", {"skips-empty": f"{RAGGED} .*lengths: uniform"}),
    (
        "f16 max equal",
        {"before-the-array": "is 61280, and must be", "keeps-last-call": "from call to call"},
    ),
    (
        "f32 argmax equal",
        {
            "last-tie": INDEX,
            "tie-by-lane": INDEX,
            "drops-nan": "on nan at the first",
            "last-nan": f"{INDEX}.*on nan",
            "starts-at-0": VALUE,
            "no-winner": "is -1, and must be 0 .*-inf elsewhere",
            "index-in-array": INDEX,
        },
    ),
    ("f32 argmax powerlaw", {"empty-index-0": "is 0, and must be -1"}),
]


def test_each_mistake_is_wrong(bench, loop):
    benchmarks = [
        LOOP | dict(zip(("dtype", "op", "lengths"), kind.split(), strict=True), flaw=list(flaws))
        for kind, flaws in FLAWS
    ]
    run = bench.run(*benchmarks, flags=loop)
    assert_wrong(run.rows, [reason for _, flaws in FLAWS for reason in flaws.values()])


@pytest.mark.parametrize("fault", ["nothing@1", "one-sample@1"])
def test_a_planted_fault_names_its_rank(bench, fault):
    keys = {"size": 1000, "length": 9, "op": ["sum", "argmax"], "seed": 13, "min_samples": 3}
    assert_wrong(bench.run(SEGMENTS | keys, fault=fault, ranks=2).rows, 2 * ["^rank 1 on "])


def test_an_extreme_that_takes_in_a_neighbours_element(bench, loop):
    """So few and long segments that the timed inputs do not show it."""
    keys = {"size": 40000, "length": 20000, "op": "max", "dtype": "f32", "flaw": "one-too-many"}
    run = bench.run(LOOP | keys, flags=loop)
    assert_verdicts(run, {"one-too-many": "wrong: .*the first element of every second segment"})


def test_threads_that_add_in_16_bits(bench, loop):
    """The sums are so long that their exact integers are small, and their bound is 1%."""
    keys = {"size": 2**19, "length": 2**19, "dtype": ["f16", "bf16"], "flaw": "adds-in-16-bits"}
    run = bench.run(LOOP | keys | {"workload": ["segments", "reduce"]}, flags=loop)
    assert_wrong(run.rows, 4 * ["exact in any order"])


def test_a_long_f32_segment_is_probed_in_windows(bench, loop):
    keys = {"size": 2**24 + 2**20, "length": "2^30", "dtype": "f32", "flaw": ["none", "loses-one"]}
    run = bench.run(LOOP | keys, flags=loop)
    assert_verdicts(run, {"none": "ok", "loses-one": "wrong: .*exact in any order"})


@pytest.mark.parametrize("ranks", [1, 2])
def test_each_mistake_in_the_index_of_reduce_is_wrong(bench, loop, ranks):
    flaws = ["last-tie", "tie-by-lane", "last-nan", "no-index", "no-winner"]
    keys = {"workload": "reduce", "variant": "loop", "op": "argmax", "dtype": "f32", "size": 4096}
    run = bench.run(keys | {"flaw": flaws}, flags=loop, ranks=ranks)
    assert_verdicts(run, dict.fromkeys(flaws, "wrong: .*the index is"))


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_plug_in_on_the_gpu(bench, ranks):
    library = build_plugin(PLUGINS / "segments_gpu.cu", bench.folder / "threads.so")
    keys = {"variant": "threads", "dtype": "f16", "op": ["sum", "argmax"], "size": [2, 3001]}
    benchmarks = LOOP | keys | {"lengths": LENGTHS}, keys | {"workload": "reduce"}
    rows = bench.run(*benchmarks, flags=[f"--plugin={library}"], ranks=ranks).ok_rows()
    assert len(rows) == 16
    assert_values_of_numpy(rows[:12])
