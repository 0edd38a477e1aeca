"""jor, against its published values and SciPy, and as a user's solver."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import oracles
from declared import storages
from market import save_matrix

# By matrix: the value, then the sweeps for each of these criteria and omegas.
SETTINGS = [("absolute", "1"), ("relative", "1"), ("absolute", "0.8"), ("relative", "0.8")]
REFERENCES = {
    "laplace2d": (2902.5828763365644, [1021, 843, 1261, 1039]),
    "Trefethen_2000.mtx": (1.7704709314934264, [119, 134, 39, 44]),
    "pde900.mtx": (9080.078613911239, [484, 417, 602, 517]),
}


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_reference_values(bench, case, data, ranks):
    files = [str(data / "matrices" / name) for name in REFERENCES if name.endswith(".mtx")]
    keys = {"criterion": ["absolute", "relative"], "omega": [1, 0.8]}
    grid = case("jor", matrix="laplace2d", size=256, **keys)
    others = case("jor", matrix=files, **keys)
    rows = bench.run(grid, others, ranks=ranks).ok_rows()
    assert len(rows) == 4 * len(grid["variant"]) + 8 * len(others["variant"])
    for row in rows:
        value, sweeps = REFERENCES[row["matrix"]]
        column = SETTINGS.index((row["criterion"], row["omega"]))
        assert int(row["iterations"]) == sweeps[column], row
        assert column or float(row["value"]) == pytest.approx(value, rel=1e-12), row


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_users_own_system(bench, case, ranks):
    """The solution has negative entries, which a relative change must not be divided by."""
    random = np.random.default_rng(ranks)
    size = int(random.integers(300, 700))
    rest = scipy.sparse.random(size, size, 0.02, random_state=ranks, format="csr")
    matrix = rest + scipy.sparse.diags(np.ravel(rest.sum(axis=1)) * 1.2 + 0.1)
    b = random.normal(size=size) - 1
    files = {
        "matrix": save_matrix(bench.folder / "a.mtx", matrix),
        "rhs": save_matrix(bench.folder / "b.mtx", b[:, None]),
    }
    solved = case("jor", **files, criterion="relative", omega=0.7, solution="x.mtx")
    single = case("jor", **files, dtype="f32", tolerance=1e-4, name="single")
    x, sweeps, _ = oracles.jor(matrix, b, 0.7, 1e-8, relative=True)
    for row in bench.run(solved, single, ranks=ranks).ok_rows():
        assert float(row["value"]) == pytest.approx(x.sum(), rel=1e-3)
        assert row["dtype"] == "f32" or int(row["iterations"]) == sweeps
    assert scipy.io.mmread(bench.folder / "x.mtx").ravel() == pytest.approx(x, rel=1e-10)

    resumed = case("jor", **files, initial="x.mtx", tolerance=1e-6)
    assert {row["iterations"] for row in bench.run(resumed, ranks=ranks).ok_rows()} == {"1"}


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_steady_state_of_a_queue(bench, case, ranks):
    states = 30
    rates = scipy.sparse.diags([[1.0] * (states - 1), [2.0] * (states - 1)], [1, -1])
    generator = rates - scipy.sparse.diags(np.ravel(rates.sum(axis=1)))
    keys = {"rhs": "zero", "transpose": True, "omega": 0.9, "tolerance": 1e-14, "solution": "p.mtx"}
    benchmark = case("jor", matrix=save_matrix(bench.folder / "queue.mtx", generator), **keys)
    for row in bench.run(benchmark, ranks=ranks).ok_rows():
        assert float(row["value"]) == pytest.approx(1)
    expected = 0.5 ** np.arange(states)
    found = scipy.io.mmread(bench.folder / "p.mtx").ravel()
    assert found == pytest.approx(expected / expected.sum(), abs=1e-11)


@pytest.mark.parametrize("ranks", [1, 3])
def test_divergence_ends_early_whatever_the_tolerance(bench, case, data, ranks):
    keys = {"criterion": ["absolute", "relative"], "tolerance": [0, 1e-8], "solution": "none"}
    run = bench.run(case("jor", matrix=str(data / "matrices/bcsstk13.mtx"), **keys), ranks=ranks)
    assert {(row["status"], row["iterations"]) for row in run.rows} == {("unconverged", "23")}
    assert run.code == 1


def generator_of(up, down):
    """Of a chain whose states pass to the next and to the one before at these rates."""
    rates = np.diag(up, 1) + np.diag(down, -1)
    return rates - np.diag(rates.sum(axis=1))


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_x_that_is_no_steady_state_is_unconverged_and_not_saved(bench, case, ranks):
    chain = generator_of([1.0] * 4, [2.0] * 4)
    arrays = {
        "chain": chain,
        "leaky": chain - 0.5 * np.eye(5),
        "zeros": np.zeros((5, 1)),
        "tiny": 1e-12 * np.ones((5, 1)),
        "opposed": np.array([[1.0, 3], [1, 3]]),  # solved by (1, -1), which has no sum to scale
        "uneven": np.array([[1.0], [0]]),
        "balanced": np.array([[1.0], [-1]]),
    }
    for name, array in arrays.items():
        save_matrix(bench.folder / f"{name}.mtx", array)
    problems = [
        {"matrix": "leaky.mtx"},
        {"matrix": "leaky.mtx", "dtype": "f32", "check_every": 7},
        {"matrix": "leaky.mtx", "tolerance": 0},
        {"matrix": "leaky.mtx", "check_every": 0},
        {"matrix": "chain.mtx", "initial": "zeros.mtx"},
        {"matrix": "chain.mtx", "initial": "zeros.mtx", "criterion": "relative"},
        {"matrix": "chain.mtx", "initial": "tiny.mtx"},
        {"matrix": "opposed.mtx", "initial": "uneven.mtx", "omega": 0.3},
        {"matrix": "opposed.mtx", "initial": "balanced.mtx", "omega": 0.5},
    ]
    keys = {"rhs": "zero", "transpose": True, "omega": 0.9, "tolerance": 1e-6, "max_iters": 250}
    benchmarks = [
        case("jor", **keys | problem, solution=f"x{i}.mtx") for i, problem in enumerate(problems)
    ]
    run = bench.run(*benchmarks, ranks=ranks)
    assert len(run.rows) == len(problems) * len(benchmarks[0]["variant"])
    for row in run.rows:
        assert (row["status"], "no steady state" in row["reason"]) == ("unconverged", True), row
    assert run.rows[-1]["reason"].endswith("the sum of x is 0; x is not saved")
    assert not list(bench.folder.glob("x*.mtx"))
    assert run.code == 1


def test_a_chain_whose_x_shrinks_has_a_steady_state(bench):
    """Slow states drain into a fast pair. The sum of x falls to about 2/n on the way."""
    states = 40
    rates = np.zeros((states, states))
    rates[2:, 0] = 1e-3
    rates[0, 1] = rates[1, 0] = 1
    matrix = save_matrix(bench.folder / "drain.mtx", rates - np.diag(rates.sum(axis=1)))
    keys = {"rhs": "zero", "transpose": True, "omega": 0.3, "tolerance": [1e-6, 1e-10, 0]}
    keys |= {"max_iters": 300, "dtype": ["f32", "f64"]}
    rows = bench.run({"workload": "jor", "variant": "cpu", "matrix": matrix, **keys}).ok_rows()
    assert [float(row["value"]) for row in rows] == pytest.approx([1] * 6)


def test_a_queue_that_starts_empty_has_a_steady_state(bench):
    """Its first state is the slowest, so the sum of x falls."""
    files = {
        "matrix": save_matrix(bench.folder / "queue.mtx", generator_of([1.0] * 19, [5.0] * 19)),
        "initial": save_matrix(bench.folder / "empty.mtx", np.eye(20)[:, :1]),
    }
    keys = {"rhs": "zero", "transpose": True, "omega": 0.9, "tolerance": [1e-5, 1e-9]}
    rows = bench.run({"workload": "jor", "variant": "cpu", **files, **keys}).ok_rows()
    assert [float(row["value"]) for row in rows] == pytest.approx([1, 1])


@pytest.mark.parametrize("ranks", [1, 3])
def test_divergence_is_seen_however_seldom_it_checks(bench, case, ranks):
    """The change of sweep k is 4^(k-1) in one system. In the other it is 1, 1e11 and then 0."""
    growing = save_matrix(bench.folder / "growing.mtx", np.array([[1.0, 4], [4, 1]]))
    passing = save_matrix(bench.folder / "passing.mtx", np.array([[1.0, 1e11], [0, 1]]))
    keys = {"tolerance": 0, "max_iters": 25, "check_every": [0, 1, 13, 40]}
    keys["criterion"] = ["absolute", "relative"]
    benchmark = case("jor", matrix=[growing, passing], **keys)
    run = bench.run(benchmark, ranks=ranks)
    assert len(run.rows) == 16 * len(benchmark["variant"])
    for row in run.rows:
        sweep = {"growing.mtx": 18, "passing.mtx": 2}[row["matrix"]]
        assert (row["status"], row["reason"]) == (
            "unconverged",
            f"it had diverged by sweep {sweep}",
        )


def test_divergence_from_a_start_that_solves_the_system(bench):
    """The first sweep changes nothing but for the rounding to f32, which then grows."""
    matrix, x = np.array([[1.0, 4], [4, 1]]), np.array([[3.0], [-3]])
    arrays = {"matrix": matrix, "initial": x, "rhs": matrix @ x}
    files = {key: save_matrix(bench.folder / f"{key}.mtx", array) for key, array in arrays.items()}
    keys = {"dtype": "f32", "tolerance": 0, "omega": 1.7, "max_iters": 30}
    [row] = bench.run({"workload": "jor", "variant": "cpu", **files, **keys}).rows
    assert (row["status"], "diverged" in row["reason"]) == ("unconverged", True)


def test_fewer_rows_than_ranks(bench, case):
    for row in bench.run(case("jor", size=[1, 4]), ranks=5).ok_rows():
        assert float(row["value"]) == pytest.approx({"1": 0.25, "4": 2}[row["size"]], abs=1e-7)


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 2])
def test_the_update_is_fused_into_every_storage(bench, data, ranks):
    keys = {"workload": "jor", "variant": "tuned", "min_samples": 1}
    every = storages("jor")
    any_length = [name for name in every if name not in ("diagonals", "jagged")]
    solved = {**keys, "matrix": str(data / "matrices/pde900.mtx"), "storage": every}
    solved["partition"] = "rows"  # which keeps the band, for `diagonals`
    long_rows = {**keys, "matrix": str(data / "matrices/arrow.mtx"), "storage": any_length}
    rows = bench.run(solved, {**long_rows, "tolerance": 0, "max_iters": 3}, ranks=ranks).ok_rows()
    assert [row["iterations"] for row in rows] == ["484"] * len(every) + ["3"] * len(any_length)


def test_a_few_sweeps_time_a_matrix_on_which_they_grow(bench, data):
    keys = {"workload": "jor", "variant": "cpu", "matrix": str(data / "matrices/arrow.mtx")}
    assert len(bench.run({**keys, "tolerance": 0, "max_iters": 3}).ok_rows()) == 1


def test_a_zero_on_the_diagonal_is_refused_by_row(bench, data):
    run = bench.run({"workload": "jor", "matrix": str(data / "matrices/zenios.mtx")})
    assert run.code == 2
    assert "row 1 " in run.stderr
    assert not run.folder.exists()


@pytest.mark.parametrize(
    ("key", "value"),
    [("omega", 0), ("omega", 2), ("omega", -0.5), ("tolerance", -1e-8), ("solution", "no/x.mtx")],
)
def test_bad_settings_are_refused_before_the_run(bench, key, value):
    run = bench.run({"workload": "jor", key: value})
    assert run.code == 2
    assert key in run.stderr
    assert not run.folder.exists()


@pytest.mark.gpu
def test_tuned_goes_on_over_several_persistent_kernels(bench):
    """One makes 4096 sweeps, and may have no check among them."""
    keys = {"workload": "jor", "size": 1600, "check_every": [1, 7, 9000], "min_samples": 1}
    rows = bench.run({**keys, "variant": ["cpu", "tuned"], "storage": ["diagonals", "tiles"]})
    ends = {}
    for row in rows.ok_rows():
        ends.setdefault(row["check_every"], set()).add(int(row["iterations"]))
    (first,) = ends["1"]
    assert first > 4096
    assert (ends["7"], ends["9000"]) == ({-(-first // 7) * 7}, {9000})
