"""cg's `reproducible` gives one solution on any ranks and transport."""

import numpy as np
import pytest
import scipy.sparse

from cg_cases import ALGORITHMS, cg, gappy_band, random_system, system
from gpu_sharing import TRANSPORTS, run_over


def saved_solutions(bench, comm, counts, benchmarks):
    """For each benchmark, the iterations and the bytes of x on each of these rank counts."""
    cases = [
        keys | {"name": f"x{index}-{ranks}", "solution": f"x{index}-{ranks}.mtx", "ranks": ranks}
        for index, keys in enumerate(benchmarks)
        for ranks in counts
    ]
    run = run_over(bench, comm, max(counts), *(keys | {"comm": comm} for keys in cases))
    found = [
        (row["iterations"], (bench.folder / f"{row['benchmark']}.mtx").read_bytes())
        for row in run.ok_rows()
    ]
    assert len(found) == len(cases)
    return [found[first : first + len(counts)] for first in range(0, len(found), len(counts))]


@pytest.mark.gpu
@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "preconditioner"), [("classic", "none"), *((a, "jacobi") for a in ALGORITHMS)]
)
def test_reproducible_saves_one_solution_on_any_ranks(bench, data, algorithm, preconditioner):
    keys = {"matrix": str(data / "matrices/1138_bus.mtx"), "variant": "reproducible"}
    benchmark = cg(**keys, algorithm=algorithm, preconditioner=preconditioner)
    [solutions] = saved_solutions(bench, "mpi", [1, 2, 3, 4], [benchmark])
    assert len(set(solutions)) == 1


@pytest.mark.gpu
@pytest.mark.parametrize("comm", TRANSPORTS)
def test_reproducible_needs_no_rank_to_have_the_same_storage(bench, comm):
    """A band suits DIA. The first rows do not, and they are on one rank."""
    scattered = random_system(2)[0]
    band = scipy.sparse.diags([-0.7, -1.1, 4.3, -1.1, -0.7], [-9, -1, 0, 1, 9], shape=(900, 900))
    keys = system(bench, "a", scipy.sparse.block_diag([scattered, band]))
    keys |= {"variant": "reproducible", "preconditioner": "jacobi", "tolerance": 1e-4}
    keys["partition"] = "rows"
    benchmarks = [
        cg(**keys, algorithm=algorithm, dtype=dtype)
        for algorithm in ALGORITHMS
        for dtype in ("f32", "f64")
    ]
    for solutions in saved_solutions(bench, comm, [1, 2, 3], benchmarks):
        assert len(set(solutions)) == 1


@pytest.mark.gpu
@pytest.mark.parametrize("is_symmetric", [True, False])
def test_half_of_a_band_gives_the_bits_of_the_whole(bench, is_symmetric):
    """Only a rank that is alone stores half, and not if one entry differs from its mirror image."""
    band = gappy_band(4000, [1, 2, 45, 64, 333], 3)
    if not is_symmetric:
        band.data[band.indptr[2000]] = np.nextafter(band.data[band.indptr[2000]], 0)
    keys = system(bench, "a", band) | {"variant": "reproducible", "partition": "rows"}
    benchmarks = [
        cg(**keys, algorithm=algorithm, preconditioner=preconditioner)
        for algorithm in ALGORITHMS[:2]
        for preconditioner in ("none", "jacobi")
    ]
    for solutions in saved_solutions(bench, "mpi", [1, 2], benchmarks):
        assert len(set(solutions)) == 1
