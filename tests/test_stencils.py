"""jacobi1d and jacobi2d, against their published values and NumPy."""

import numpy as np
import pytest

import oracles
from gpu_sharing import TRANSPORTS, run_over


def assert_matches(row, expected):
    value, iterations, residuals = expected
    assert int(row["iterations"]) == iterations, row
    assert float(row["value"]) == pytest.approx(value, rel=1e-11, abs=1e-15), row
    assert float(row["residual"]) == pytest.approx(residuals[-1], rel=1e-8, abs=1e-15), row


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_reference_values(bench, case, ranks):
    expected = {
        "4194304": (57, pytest.approx(98.25560391605642, rel=1e-12)),
        "1001": (678, pytest.approx(319.24980290308645, rel=1e-12)),
        "64": (1914, pytest.approx(3.290974e-05, abs=5e-12)),
        "100": (4395, pytest.approx(6.130718e-06, abs=5e-13)),
    }
    benchmarks = [
        case("jacobi1d"),
        case("jacobi1d", size=1001, tolerance=1e-3),
        case("jacobi2d", size=[64, 100]),
    ]
    rows = bench.run(*benchmarks, ranks=ranks).ok_rows()
    assert len(rows) == 4 * len(benchmarks[0]["variant"])
    for row in rows:
        assert (int(row["iterations"]), float(row["value"])) == expected[row["size"]], row


@pytest.mark.parametrize("ranks", [1, 3, 5])
def test_random_fields_of_any_size(bench, case, ranks):
    """Sizes below the rank count and below a deep halo, and a partial last temporal block."""
    random = np.random.default_rng(ranks)
    keys = {"init": "random", "seed": 9, "max_iters": 300, "dtype": ["f32", "f64"]}
    sizes_1d = [1, 2, 3, 4, 17, 83, 481, *random.integers(500, 40000, 2).tolist()]
    sizes_2d = [1, 2, 4, 13, 41, 129, int(random.integers(200, 400))]
    run = bench.run(
        case("jacobi1d", size=sizes_1d, tolerance=0, **{**keys, "max_iters": 37}),
        case("jacobi2d", size=sizes_2d, tolerance=0, **{**keys, "max_iters": 29}),
        case("jacobi1d", size=sizes_1d[-1], tolerance=0.2, left=-3, **keys, name="stops"),
        ranks=ranks,
    )
    for row in (row for row in run.ok_rows() if row["dtype"] == "f64"):
        given = int(row["size"]), float(row["tolerance"]), int(row["max_iters"]), 9
        ends = {"left": float(row["left"])} if row["left"] else {}
        assert_matches(row, getattr(oracles, row["workload"])(*given, **ends))


@pytest.mark.parametrize("ranks", [1, 2])
def test_it_stops_at_the_first_checked_sweep_that_meets_the_rule(bench, case, ranks):
    tolerances = [0.1, 0.03, 0.012, 0.004, 0.002]
    benchmark = case("jacobi1d", size=200, tolerance=tolerances, check_every=[1, 5, 40])
    rows = bench.run(benchmark, ranks=ranks).ok_rows()
    for row in rows:
        given = 200, float(row["tolerance"]), 1000
        assert_matches(row, oracles.jacobi1d(*given, check_every=int(row["check_every"])))
    assert len({int(row["iterations"]) % 16 for row in rows}) > 4


def test_a_zero_residual_is_convergence_unless_the_tolerance_is_zero(bench, case):
    benchmark = case("jacobi1d", size=50, left=0, right=0, tolerance=[0, 1e-4], max_iters=20)
    for row in bench.run(benchmark, ranks=2).ok_rows():
        assert (row["iterations"], row["residual"]) == (
            "20" if row["tolerance"] == "0" else "1",
            "0",
        )


def test_without_checks_there_is_no_residual(bench, case):
    for row in bench.run(case("jacobi2d", size=30, check_every=0, max_iters=21), ranks=2).ok_rows():
        assert (row["iterations"], row["residual"]) == ("21", "")
        assert float(row["value"]) == pytest.approx(oracles.jacobi2d(30, 0, 21)[0])


def test_running_out_of_sweeps_is_unconverged(bench, case):
    run = bench.run(case("jacobi2d", max_iters=10))
    assert {(row["status"], row["iterations"]) for row in run.rows} == {("unconverged", "10")}
    assert run.code == 1


def test_the_history_is_printed_and_saved(bench, case):
    run = bench.run(case("jacobi1d", size=1001, tolerance=1e-3, history=100), ranks=2)
    residuals = oracles.jacobi1d(1001, 1e-3, 1000)[2]
    for row in run.ok_rows():
        points = [point for point in run.table("residuals") if point["case"] == row["case"]]
        sweeps = [int(point["sweep"]) for point in points]
        assert sweeps == [100, 200, 300, 400, 500, 600, 678]
        assert [float(p["residual"]) for p in points] == pytest.approx(
            [residuals[s - 1] for s in sweeps]
        )
    assert f"{residuals[99]:.6e}" in run.stderr


def test_weak_scaling_grows_the_unknowns(bench, case):
    keys = {"size": 20, "scaling": "weak", "tolerance": 0, "max_iters": 5}
    rows = bench.run(case("jacobi1d", **keys), case("jacobi2d", **keys), ranks=3).ok_rows()
    sizes = {(row["workload"], int(row["global_size"])) for row in rows}
    assert sizes == {("jacobi1d", 60), ("jacobi2d", 35 * 35)}


def test_a_field_too_large_to_check_whole(bench, case):
    keys = {"size": 3001, "dtype": "f32", "init": "random", "tolerance": 0, "max_iters": 13}
    benchmark = case("jacobi2d", **keys)
    benchmark["variant"] = benchmark["variant"][-1]
    [row] = bench.run(benchmark).ok_rows()
    assert 0 < float(row["error"]) < float(row["error_bound"]) < 1e-4


@pytest.mark.gpu
@pytest.mark.parametrize(("ranks", "env"), [(1, {}), (2, {}), (1, {"RANKBENCH_NO_TMA": "1"})])
def test_tuned_with_one_tile_and_with_many_for_each_block(bench, ranks, env):
    """A block that has several tiles prefetches them. An odd last sweep has its own code."""
    keys = {"variant": ["shuffle", "tuned"], "dtype": ["f32", "f64"], "init": "random"}
    keys |= {"tolerance": 0, "max_iters": 19, "min_samples": 1}
    planes = {"workload": "jacobi2d", "size": [741, 1101, 2203], **keys}
    rod = {"workload": "jacobi1d", "size": 9000011, **keys}
    rows = bench.run(planes, rod, ranks=ranks, env=env).ok_rows()
    assert len(rows) == 16
    for plain, tuned in zip(rows[::2], rows[1::2], strict=True):
        assert float(tuned["value"]) == pytest.approx(float(plain["value"]), rel=1e-12), tuned
        assert float(tuned["residual"]) == pytest.approx(float(plain["residual"]), rel=1e-4), tuned


RANDOM_PLANE = {"init": "random", "seed": 9, "tolerance": 0, "max_iters": 29, "min_samples": 1}


def assert_planes_match(rows):
    for row in (row for row in rows if row["dtype"] == "f64"):
        assert_matches(row, oracles.jacobi2d(int(row["size"]), 0, 29, 9))


def test_blocks_and_rows_give_the_field_of_one_rank(bench):
    """Sizes with empty blocks, with a last block of one column, and with uneven ones."""
    sizes = [1, 3, 5, 9, 38, int(np.random.default_rng(1).integers(100, 200))]
    keys = {"size": sizes, "ranks": [4, 6, 7, 8, 9], "partition": ["rows", "blocks"]}
    benchmark = {"workload": "jacobi2d", "variant": "cpu", **keys, **RANDOM_PLANE}
    rows = bench.run(benchmark, ranks=9).ok_rows()
    assert len(rows) == 60
    assert_planes_match(rows)
    halos = {
        row["layout"]: (int(row["halo_bytes"]), int(row["neighbours"]))
        for row in rows
        if (row["size"], row["ranks"]) == ("38", "9")
    }
    assert halos == {"rows": (2 * 38 * 8, 2), "blocks": (2 * (12 + 13) * 8, 4)}


@pytest.mark.gpu
@pytest.mark.parametrize("comm", TRANSPORTS)
def test_blocks_on_the_gpu(bench, comm):
    """Thin blocks make shallow halos. Wide ones sweep their edges first."""
    keys = {"variant": ["textbook", "shuffle", "tuned"], "dtype": ["f32", "f64"], "comm": comm}
    benchmark = {"workload": "jacobi2d", "size": [3, 13, 50, 607], **keys, **RANDOM_PLANE}
    rows = run_over(bench, comm, 4, benchmark).ok_rows()
    assert len(rows) == 24
    assert_planes_match(rows)
    assert (rows[-1]["variant"], rows[-1]["neighbours"]) == ("tuned", "3")
    assert int(rows[-1]["halo_bytes"]) == (2 * 304 + 8) * 8 * 8


@pytest.mark.gpu
def test_an_inner_block_with_prefetched_tiles(bench):
    keys = {"variant": ["shuffle", "tuned"], "dtype": ["f32", "f64"], "size": 5303}
    rows = bench.run({"workload": "jacobi2d", **keys, **RANDOM_PLANE}, ranks=9).ok_rows()
    assert [row["neighbours"] for row in rows if row["variant"] == "tuned"] == ["8", "8"]
    assert len({(row["dtype"], f"{float(row['value']):.10g}") for row in rows}) == 2


@pytest.mark.parametrize(
    ("variant", "peer"),
    [("cpu", 1), ("cpu", 2), pytest.param("tuned", 3, marks=pytest.mark.gpu)],
    ids=["side", "top", "corner"],
)
def test_a_stale_part_of_a_blocks_halo_is_wrong(bench, variant, peer):
    benchmark = {"workload": "jacobi2d", "variant": variant, "size": 64, "seed": 13}
    [row] = bench.run(benchmark, fault=f"stale-message@0,{peer}", ranks=4).rows
    assert row["status"] == "wrong", row
