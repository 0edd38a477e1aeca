"""cg, against its published values and SciPy, and as a user's solver."""

import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

from cg_cases import (
    ALGORITHMS,
    GPU_METHODS,
    cg,
    dominant,
    gappy_band,
    on_cpu_and_gpu,
    ragged,
    random_system,
    system,
)
from declared import gpu_variants, storages
from gpu_sharing import TRANSPORTS, run_over

# By matrix: the value, and the iterations for each preconditioner.
REFERENCES = {
    "laplace2d": (626864.5385, {"none": 119, "jacobi": 119}),
    "laplace3d": (81264.89738, {"none": 49, "jacobi": 49}),
    "Trefethen_2000.mtx": (1.770470917, {"none": pytest.approx(484, abs=3), "jacobi": 10}),
}
# Here rounding decides the count, and the algorithms with more recurrences round more.
ILL_CONDITIONED = {
    "1138_bus.mtx": (322357.6677, {"none": 2600, "jacobi": 1040}),
    "bcsstk13.mtx": (0.07122590598, {"jacobi": 1510}),
}
DELAYS = {"classic": 0.03, "single-reduction": 0.1, "pipelined": 0.2}


def scipy_iterates(matrix, b, start, preconditioner, count):
    inverse = scipy.sparse.diags(1 / matrix.diagonal()) if preconditioner == "jacobi" else None
    iterates = []
    scipy.sparse.linalg.cg(
        matrix, b, start, atol=0, maxiter=count, M=inverse, callback=lambda x: iterates.append(+x)
    )
    return iterates


def in_turns(variants, count):
    """Deals the variants out to `count` systems, and at least one to each."""
    return [variants[turn % len(variants) :: count] for turn in range(count)]


def well_conditioned(data, **keys):
    return [
        cg(matrix="laplace2d", size=4096, **keys),
        cg(matrix="laplace3d", size=8000, **keys),
        cg(matrix=str(data / "matrices/Trefethen_2000.mtx"), **keys),
    ]


def ill_conditioned(data, **keys):
    return [
        cg(matrix=str(data / "matrices/1138_bus.mtx"), **keys),
        cg(matrix=str(data / "matrices/bcsstk13.mtx"), preconditioner="jacobi", **keys),
    ]


def assert_reference_values(rows, count):
    assert len(rows) == count
    for row in rows:
        value, iterations = (REFERENCES | ILL_CONDITIONED)[row["matrix"]]
        expected = iterations[row["preconditioner"]]
        if row["matrix"] in ILL_CONDITIONED:
            expected = pytest.approx(expected, rel=DELAYS[row["algorithm"]])
        assert int(row["iterations"]) == expected, row
        assert float(row["value"]) == pytest.approx(value, rel=1e-7), row
        assert float(row["residual"]) <= 1e-8


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_reference_values(bench, data, ranks):
    run = bench.run(*well_conditioned(data), *ill_conditioned(data), ranks=ranks)
    assert_reference_values(run.ok_rows(), 27)


@pytest.mark.gpu
@pytest.mark.slow
@pytest.mark.parametrize(("systems", "count"), [(well_conditioned, 18), (ill_conditioned, 9)])
def test_reference_values_on_the_gpu(bench, data, systems, count):
    variants = gpu_variants("cg")
    run = bench.run(*systems(data, variant=variants))
    assert_reference_values(run.ok_rows(), count * len(variants))


@pytest.mark.gpu
@pytest.mark.slow
@pytest.mark.parametrize(("ranks", "turn"), [(2, 0), (3, 1), (5, 2)])
def test_reference_values_on_several_ranks_on_the_gpu(bench, data, ranks, turn):
    """Ranks that share a GPU are slow, so only the short solves take every variant."""
    variants = gpu_variants("cg")
    short = [
        keys | {"preconditioner": word}
        for keys, word in zip(
            well_conditioned(data, variant=variants), ["none", "none", "jacobi"], strict=True
        )
    ]
    long = {"matrix": str(data / "matrices/1138_bus.mtx"), "preconditioner": "jacobi"}
    run = bench.run(
        *short,
        cg(**long, variant=["library", "tuned"], algorithm=ALGORITHMS[turn]),
        ranks=ranks,
    )
    assert_reference_values(run.ok_rows(), 9 * len(variants) + 2)


@pytest.mark.gpu
@pytest.mark.slow
@pytest.mark.parametrize("comm", TRANSPORTS[1:])
def test_reference_values_over_each_transport(bench, comm):
    keys = {"matrix": "laplace3d", "size": 8000, "variant": GPU_METHODS, "recompute_every": 20}
    run = run_over(bench, comm, 3, cg(**keys, comm=comm))
    assert_reference_values(run.ok_rows(), 6 * len(GPU_METHODS))


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 2])
def test_each_storage_has_the_dot_product_in_its_epilogue(bench, ranks):
    """An arrow's first row is long enough to be cut into pieces."""
    arrow = scipy.sparse.diags([-1, 4.0, -1], [-1, 0, 1], shape=(6000, 6000)).tolil()
    arrow[0, 2:] = arrow[2:, 0] = 1e-4
    expected = {
        "arrow": scipy.sparse.linalg.spsolve(arrow.tocsc(), np.ones(6000)).sum(),
        "grid": REFERENCES["laplace3d"][0],
    }
    keys = {"variant": "tuned", "algorithm": ALGORITHMS[:2], "preconditioner": "none"}
    words = [word for word in storages("cg") if word not in ("diagonals", "jagged")]
    run = bench.run(
        cg(**system(bench, "arrow", arrow), **keys, storage=words),
        cg(name="grid", matrix="laplace3d", size=8000, **keys, storage=storages("cg")),
        ranks=ranks,
    )
    assert len(run.rows) == 2 * len(words) + 2 * len(storages("cg"))
    for row in run.ok_rows():
        assert float(row["value"]) == pytest.approx(expected[row["benchmark"]], rel=1e-7), row


@pytest.mark.gpu
def test_the_strategies_take_any_launch_shape(bench):
    keys = {"matrix": "laplace3d", "size": 8000, "algorithm": "pipelined", "blocks": [1, 7]}
    run = bench.run(cg(**keys, variant=["atomic", "shared", "shuffle"], block_size=[7, 100]))
    assert_reference_values(run.ok_rows(), 24)


@pytest.mark.parametrize("ranks", [1, 3])
def test_random_systems_take_the_steps_that_scipy_takes(bench, case, ranks):
    systems = {f"seed{seed}": random_system(seed) for seed in range(4 * ranks, 4 * ranks + 4)}
    keys = case("cg", dtype=["f32", "f64"], tolerance=0, max_iters=12, history=1)
    variants = in_turns(keys.pop("variant"), len(systems))
    benchmarks = [
        cg(**system(bench, name, a, rhs=b, initial=start), **keys, variant=own, recompute_every=5)
        for (name, (a, b, start)), own in zip(systems.items(), variants, strict=True)
    ]
    run = bench.run(*benchmarks, ranks=ranks)
    histories = run.table("residuals")
    assert len(run.rows) == 12 * sum(map(len, variants))
    for row in run.ok_rows():
        matrix, b, start = systems[row["benchmark"]]
        iterates = scipy_iterates(matrix, b, start, row["preconditioner"], 12)
        residuals = [np.linalg.norm(b - matrix @ x) / np.linalg.norm(b) for x in iterates]
        near = 1e-9 if row["dtype"] == "f64" else 1e-2
        history = [float(point["residual"]) for point in histories if point["case"] == row["case"]]
        assert history == pytest.approx(residuals, rel=near), row
        assert float(row["error"]) == pytest.approx(residuals[-1], rel=near), row
        assert float(row["value"]) == pytest.approx(iterates[-1].sum(), abs=near), row


def assert_iterates_of_scipy(bench, matrices, ranks, **keys):
    """An odd and an even number of iterations end with x updated in different ways."""
    random = np.random.default_rng(0)
    vectors = {name: random.normal(size=(2, a.shape[0])) for name, a in matrices.items()}
    keys |= {"tolerance": 0, "max_iters": [9, 10], "partition": "rows"}
    benchmarks = [
        cg(**system(bench, name, matrices[name], rhs=b, initial=start), **keys)
        for name, (b, start) in vectors.items()
    ]
    rows = bench.run(*benchmarks, ranks=ranks).ok_rows()
    for row in rows:
        matrix, (b, start) = matrices[row["benchmark"]], vectors[row["benchmark"]]
        x = scipy_iterates(matrix, b, start, row["preconditioner"], int(row["max_iters"]))[-1]
        residual = np.linalg.norm(b - matrix @ x) / np.linalg.norm(b)
        assert float(row["error"]) == pytest.approx(residual, rel=1e-6), row
        assert float(row["value"]) == pytest.approx(x.sum(), abs=1e-7), row
    return rows


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 3])
def test_library_takes_the_steps_of_scipy_in_the_form_that_it_chooses(bench, ranks):
    """cuSPARSE's CSR can lose a row where a rank has 32."""
    nodes = scipy.sparse.triu(scipy.sparse.random(600, 600, 0.01, random_state=1), 1)
    matrices = {
        "ragged": ragged(6000, 1),
        "blocks": dominant(scipy.sparse.kron(nodes, np.ones((3, 3)))),
        "few": ragged(32, 2),
    }
    keys = {"variant": "library", "algorithm": ["classic", "pipelined"]}
    for row in assert_iterates_of_scipy(bench, matrices, ranks, **keys):
        forms = (
            "(sorted-)?sell|op"
            if (row["benchmark"], ranks) == ("few", 1)
            else "csr(-alg2)?|(sorted-)?sell|3x3|op"
        )
        assert re.fullmatch(forms, row["detail"]), row


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 2])
def test_library_takes_the_steps_of_scipy_on_a_shuffled_mesh(bench, ranks):
    """Each half is shuffled within itself, so that each of two ranks has a mesh to reorder."""
    side, half = 400, 400 * 200
    random = np.random.default_rng(0)
    links = [random.uniform(0.5, 1, side**2 - step) for step in (1, side, side + 1)]
    links[2][random.random(len(links[2])) < 0.5] = 0  # uneven rows
    order = np.r_[random.permutation(half), half + random.permutation(half)]
    mesh = dominant(scipy.sparse.diags(links, [1, side, side + 1]).tocsr())[order][:, order]
    keys = {"variant": "library", "algorithm": "classic", "preconditioner": ["none", "jacobi"]}
    for row in assert_iterates_of_scipy(bench, {"mesh": mesh}, ranks, **keys):
        assert re.fullmatch("(reordered-)?(csr(-alg2)?|(sorted-)?sell|op)", row["detail"]), row


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_band_with_gaps_takes_the_steps_of_scipy(bench, ranks):
    """A thread loads the diagonals in batches. The last band has too many to be stored by half."""
    matrices = {
        "narrow": gappy_band(3001, [1, 64], 1),
        "wide": gappy_band(2500, [1, 2, 31, 32, 33, 100, 257, 700, 701, 1000], 2),
        "widest": gappy_band(1000, range(1, 32), 3),
        "too-wide": gappy_band(1000, range(1, 33), 4),
    }
    keys = {"variant": "tuned", "storage": "diagonals", "algorithm": ALGORITHMS[:2]}
    assert_iterates_of_scipy(bench, matrices, ranks, **keys)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_solution_is_saved_and_can_be_the_next_start(bench, algorithm):
    matrix, b, _ = random_system(1)
    keys = cg(**system(bench, "a", matrix, rhs=b), algorithm=algorithm, preconditioner="jacobi")
    bench.run(keys | {"solution": "x.mtx", "tolerance": 1e-12}, ranks=2).ok_rows()
    expected = scipy.sparse.linalg.spsolve(matrix, b)
    assert scipy.io.mmread(bench.folder / "x.mtx").ravel() == pytest.approx(expected, abs=1e-10)
    assert bench.run(keys | {"initial": "x.mtx"}).ok_rows()[0]["iterations"] == "1"


@on_cpu_and_gpu
def test_check_every_stops_at_the_next_check(bench, variants):
    rows = bench.run(cg(size=4096, check_every=[25, 0], max_iters=130, variant=variants)).ok_rows()
    assert {(row["check_every"], row["iterations"]) for row in rows} == {
        ("25", "125"),
        ("0", "130"),
    }


@on_cpu_and_gpu
def test_the_last_iteration_that_is_allowed_can_converge(bench, variants):
    keys = {"matrix": "laplace3d", "size": 8000, "preconditioner": "none", "variant": variants}
    rows = bench.run(cg(**keys, max_iters=[48, 49, 50, 56], recompute_every=16)).rows
    assert {(row["max_iters"], row["iterations"], row["status"]) for row in rows} == {
        ("48", "48", "unconverged"),
        *((max_iters, "49", "ok") for max_iters in ("49", "50", "56")),
    }


@pytest.mark.gpu
@pytest.mark.parametrize("side", [44, 70])
def test_a_large_system_stops_where_the_cpu_does(bench, side):
    """Its batches of iterations are shorter: a small graph, or one iteration."""
    keys = {"matrix": "laplace3d27", "size": side**3, "preconditioner": "none", "tolerance": 1e-2}
    rows = bench.run(cg(**keys, variant=["cpu", "library", "tuned"], recompute_every=7)).ok_rows()
    assert len({row["iterations"] for row in rows}) == 1
    assert [float(row["value"]) for row in rows] == pytest.approx([float(rows[0]["value"])] * 9)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("side", "env"), [(384, {}), (384, {"RANKBENCH_NO_PDL": "1"}), (385, {}), (1501, {})]
)
def test_each_kind_of_pass_takes_the_steps_of_the_cpu(bench, side, env):
    """The last size with a few elements a thread, the next, and one whose passes go backward."""
    keys = cg(size=side * side, preconditioner="none", tolerance=0, max_iters=11)
    rows = bench.run(
        keys | {"variant": ["cpu", "library", "tuned", "reproducible"]},
        keys | {"variant": "tuned", "storage": "tiles", "algorithm": "classic"},
        env=env,
    ).ok_rows()
    for column in ("value", "residual"):
        numbers = [float(row[column]) for row in rows]
        assert numbers == pytest.approx([numbers[0]] * 13, rel=1e-9)


@pytest.mark.gpu
@pytest.mark.parametrize("preconditioner", ["none", "jacobi"])
def test_a_large_system_in_both_types(bench, preconditioner):
    keys = cg(size=385**2, dtype=["f32", "f64"], tolerance=0, max_iters=11)
    keys |= {"variant": ["cpu", "library", "tuned"], "preconditioner": preconditioner}
    rows = bench.run(keys).ok_rows()
    values = [float(row["value"]) for row in rows]
    assert values == pytest.approx([values[0]] * 18, rel=1e-3)


@on_cpu_and_gpu
def test_fixed_iterations_go_on_past_the_solution(bench, variants):
    """The residual would reach zero or underflow, and the step would be 0 / 0."""
    keys = {"size": [1, 4, 100], "dtype": ["f32", "f64"], "tolerance": 0, "max_iters": 1000}
    values = {"1": 0.25, "4": 2, "100": 501.0091330804}
    for row in bench.run(cg(**keys, variant=variants)).ok_rows():
        assert row["iterations"] == "1000"
        assert float(row["value"]) == pytest.approx(values[row["size"]], rel=1e-3), row


@pytest.mark.gpu
def test_a_solve_goes_on_in_a_second_loop(bench):
    """A loop on the GPU has 4096 iterations at most."""
    keys = cg(size=100, tolerance=0, max_iters=4109, algorithm="classic", preconditioner="none")
    for row in bench.run(keys | {"variant": ["library", "tuned", "reproducible"]}).ok_rows():
        assert row["iterations"] == "4109"
        assert float(row["value"]) == pytest.approx(501.0091330804)


@pytest.mark.parametrize("ranks", [1, 5])
@on_cpu_and_gpu
def test_fewer_rows_than_ranks(bench, variants, ranks):
    one = cg(**system(bench, "one", scipy.sparse.coo_matrix([[8.0]]), rhs=[2.0]))
    two = cg(**system(bench, "two", scipy.sparse.coo_matrix([[4.0, 1], [1, 3]]), rhs=[1.0, 2]))
    keys = {"variant": variants}
    rows = bench.run(one | keys, two | keys, ranks=ranks).ok_rows()
    each = 6 * len(variants)
    assert [row["iterations"] for row in rows] == ["1"] * each + ["2"] * each
    assert [float(row["value"]) for row in rows] == pytest.approx([1 / 4] * each + [8 / 11] * each)


@on_cpu_and_gpu
def test_weak_scaling_grows_the_grid(bench, variants):
    keys = cg(size=200, scaling="weak", algorithm="pipelined", variant=variants)
    rows = bench.run(keys, ranks=2).ok_rows()
    assert {row["rows"] for row in rows} == {"400"}


@pytest.mark.parametrize("threads", ["1", "2"])
def test_the_allreduce_of_pipelined_moves_on_during_the_spmv(bench, threads):
    keys = cg(size=128**2, algorithm="pipelined", preconditioner="none", tolerance=0, max_iters=9)
    run = bench.run(
        keys | {"seed": [13, 1]}, fault="rounds@0", ranks=2, env={"OMP_NUM_THREADS": threads}
    )
    [(ended, begun)] = re.findall(r"(\d+) of (\d+) allreduces ended during", run.stderr)
    assert int(ended) == int(begun) > 9
    slow, plain = run.ok_rows()
    assert slow["value"] == plain["value"]
