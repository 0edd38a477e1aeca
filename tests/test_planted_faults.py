"""The checks can fail: each fault of tests/faults, in each workload, must come out as wrong."""

import re

import pytest

FIXED_SWEEPS = {"tolerance": 0, "max_iters": 5}
SIZES = {
    "stream": {"size": 1001, "op": ["read", "copy"], "dtype": "f32"},
    "reduce": {
        "size": 100003,
        "op": ["sum", "sumsq", "dot", "min", "max", "maxabs"],
        "dtype": "f32",
    },
    "segments": {"size": 999, "length": 9, "op": ["sum", "argmax"], "dtype": "f16"},
    "spmv": {"size": 900},
    "jacobi1d": {"size": 2001, **FIXED_SWEEPS},
    "jacobi2d": {"size": 64, **FIXED_SWEEPS},
    "jor": {"size": 900, **FIXED_SWEEPS},
    "pi-quad": {"size": 100003},
    "pi-mc": {"size": 100003},
    "collective": {"size": 100, "op": "halo"},
    "link": {"size": 100},
}
COMPUTING = [workload for workload in SIZES if workload not in ("collective", "link")]
SOLVERS = ["jacobi1d", "jacobi2d", "jor"]


def assert_all_wrong(run, benchmarks):
    passed = [row for row in run.rows if row["status"] != "wrong" or not row["reason"]]
    assert not passed, (passed[:2], run.stderr)
    assert {(row["workload"], row["variant"]) for row in run.rows} == {
        (benchmark["workload"], variant)
        for benchmark in benchmarks
        for variant in benchmark["variant"]
    }
    assert run.code == 1


@pytest.mark.parametrize(
    ("fault", "ranks", "workloads"),
    [
        ("nothing", 1, COMPUTING),
        ("nothing", 2, list(SIZES)),
        ("drop-element", 1, COMPUTING),
        ("stale-halo", 2, ["spmv", *SOLVERS, "collective", "link"]),
        ("corrupt-message", 2, ["collective", "link"]),
        ("nan@1", 3, SOLVERS),
        ("no-last-norm", 1, SOLVERS),
        ("false-divergence", 1, SOLVERS),
    ],
)
def test_a_planted_fault_is_wrong(bench, case, fault, ranks, workloads):
    benchmarks = [case(workload, seed=13, **SIZES[workload]) for workload in workloads]
    assert_all_wrong(bench.run(*benchmarks, fault=fault, ranks=ranks), benchmarks)


@pytest.mark.parametrize(("fault", "ranks"), [("no-last-residual", 1), ("no-own-residual@1", 2)])
def test_a_missing_residual_is_wrong(bench, case, fault, ranks):
    keys = {"seed": 13, "check_every": [1, 2]}
    benchmarks = [case(workload, **keys, **SIZES[workload]) for workload in SOLVERS]
    run = bench.run(*benchmarks, fault=fault, ranks=ranks)
    assert_all_wrong(run, benchmarks)
    for row in run.rows:
        assert row["reason"].startswith(f"{place_of(run, row, ranks - 1)}: it reported no residual")


@pytest.mark.parametrize("cache", ["hot", "cold"])
def test_one_wrong_sample_among_right_ones_is_wrong(bench, case, cache):
    sizes = SIZES | {"cg": {"size": 900, **FIXED_SWEEPS}, "reduce": {"size": 1000}}
    keys = {"seed": 13, "min_samples": 3, "cache": cache}
    benchmarks = [case(workload, **keys, **own) for workload, own in sizes.items()]
    run = bench.run(*benchmarks, fault="one-sample@1", ranks=2)
    assert_all_wrong(run, benchmarks)
    assert [row for row in run.rows if not row["reason"].endswith("(in sample 2)")] == []


def place_of(run, row, rank):
    key = row["case"], str(rank)
    [own] = [own for own in run.table("ranks") if (own["case"], own["rank"]) == key]
    assert bool(own["gpu_bus_id"]) == (row["variant"] != "cpu")
    gpu = f", GPU {own['gpu_bus_id']}" if own["gpu_bus_id"] else ""
    return f"rank {rank} on {own['host']}{gpu}"


def named_ranks(row):
    return [int(rank) for rank in re.findall(r"rank (\d+) on ", row["reason"])]


@pytest.mark.parametrize(
    ("fault", "workloads"),
    [
        ("drop-element@1", COMPUTING),
        ("lost-total@1", ["reduce", "pi-quad", "pi-mc", "collective"]),
    ],
)
def test_the_rank_that_is_wrong_is_named(bench, case, fault, workloads):
    # A GPU writes whole packs, so the lost element must be the first of one.
    changes = {
        "stream": {"size": 2002},
        "jacobi1d": {"size": 4002},
        "collective": {"op": "allreduce"},
    }
    benchmarks = [case(name, seed=13, **SIZES[name] | changes.get(name, {})) for name in workloads]
    run = bench.run(*benchmarks, fault=fault, ranks=2)
    assert_all_wrong(run, benchmarks)
    for row in run.rows:
        assert row["reason"].startswith(f"{place_of(run, row, 1)}: "), row
        # In spmv the fault is in x, which the neighbour receives.
        assert named_ranks(row) == ([1, 0] if row["workload"] == "spmv" else [1]), row


def test_a_rank_between_others_is_named_alone(bench):
    """In a stencil its error spreads to both neighbours."""
    keys = {"variant": "cpu", "seed": 13}
    benchmarks = [
        {"workload": ["jacobi1d", "jacobi2d", "jor"], "size": 36, **FIXED_SWEEPS, **keys},
        {"workload": "pi-quad", "size": [7, 1000, 100003], **keys},
    ]
    rows = bench.run(*benchmarks, fault="drop-element@1", ranks=3).rows
    assert [named_ranks(row) for row in rows] == [[1]] * 6


def test_many_wrong_ranks_are_listed_and_counted(bench):
    benchmark = {"workload": "stream", "variant": "cpu", "seed": 13, "size": 100}
    [row] = bench.run(benchmark, fault="drop-element", ranks=9).rows
    assert named_ranks(row) == list(range(8))
    assert row["reason"].endswith("; and 1 more")


def test_no_rank_is_named_where_the_check_cannot_tell(bench):
    keys = {"variant": "cpu", "seed": 13, "size": 64}
    benchmarks = [{"workload": ["reduce", "pi-quad", "pi-mc", "collective"], **keys}]
    rows = bench.run(*benchmarks, fault="lost-total", ranks=2).rows
    assert [(row["status"], named_ranks(row)) for row in rows] == [("wrong", [])] * 4


def test_one_element_lost_among_many_is_seen(bench, case):
    """Here the rounding bound is far larger than any one term."""
    benchmark = case("reduce", seed=13, size=2**25 + 1, dtype="f32", op=["sum", "sumsq"])
    run = bench.run(benchmark, fault="drop-element")
    assert_all_wrong(run, [benchmark])
    assert all(float(row["error_bound"]) > 1 for row in run.rows)


def test_the_same_cases_are_ok_without_the_fault(bench, case):
    benchmarks = [case(workload, seed=12, **keys) for workload, keys in SIZES.items()]
    assert bench.run(*benchmarks, fault="nothing", ranks=2).ok_rows()
