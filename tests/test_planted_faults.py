"""The checks can fail: each fault of tests/faults, in each workload, must come out as wrong."""

import pytest

FIXED_SWEEPS = {"tolerance": 0, "max_iters": 5}
SIZES = {
    "stream": {"size": 1001, "op": ["read", "copy"], "dtype": "f32"},
    "reduce": {
        "size": 100003,
        "op": ["sum", "sumsq", "dot", "min", "max", "maxabs"],
        "dtype": "f32",
    },
    "spmv": {"size": 900},
    "jacobi1d": {"size": 2001, **FIXED_SWEEPS},
    "jacobi2d": {"size": 64, **FIXED_SWEEPS},
    "jor": {"size": 900, **FIXED_SWEEPS},
    "pi-quad": {"size": 100003},
    "pi-mc": {"size": 100003},
    "collective": {"size": 100, "op": "halo"},
}
COMPUTING = [workload for workload in SIZES if workload != "collective"]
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
        ("stale-halo", 2, ["spmv", *SOLVERS, "collective"]),
        ("nan@1", 3, SOLVERS),
    ],
)
def test_a_planted_fault_is_wrong(bench, case, fault, ranks, workloads):
    benchmarks = [case(workload, seed=13, **SIZES[workload]) for workload in workloads]
    assert_all_wrong(bench.run(*benchmarks, fault=fault, ranks=ranks), benchmarks)


def test_one_element_lost_among_many_is_seen(bench, case):
    """Here the rounding bound is far larger than any one term."""
    benchmark = case("reduce", seed=13, size=2**25 + 1, dtype="f32", op=["sum", "sumsq"])
    run = bench.run(benchmark, fault="drop-element")
    assert_all_wrong(run, [benchmark])
    assert all(float(row["error_bound"]) > 1 for row in run.rows)


def test_the_same_cases_are_ok_without_the_fault(bench, case):
    benchmarks = [case(workload, seed=12, **keys) for workload, keys in SIZES.items()]
    assert bench.run(*benchmarks, fault="nothing", ranks=2).ok_rows()
