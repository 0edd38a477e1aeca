"""Each workload's bytes and flops are those of the table in docs/method.md."""

import numpy as np
import pytest

import declared
from market import save_matrix

N, SWEEPS, INDEX = 1000, 7, 4
ROWS, ENTRIES = 25, 105  # of laplace2d on a grid of 5 x 5
FIXED = {"tolerance": 0, "max_iters": SWEEPS}


def counts(s, oblong):
    """Triples of a benchmark, its bytes and its flops, on two ranks and for elements of s bytes."""
    csr, off_diagonal = ENTRIES * (s + INDEX) + ROWS * INDEX, ENTRIES - ROWS
    stream, reduce = {"workload": "stream", "size": N}, {"workload": "reduce", "size": N}
    segments = {"workload": "segments", "size": N, "length": 30}
    cg = {"workload": "cg", "size": ROWS, **FIXED}
    cg_counts = SWEEPS * (csr + 11 * ROWS * s), SWEEPS * (2 * ENTRIES + 10 * ROWS)
    return [
        (stream | {"op": "read"}, N * s, 0),
        (stream | {"op": "copy"}, 2 * N * s, 0),
        (stream | {"op": "triad"}, 3 * N * s, 2 * N),
        *((reduce | {"op": op}, N * s, N) for op in ("sum", "min", "max", "maxabs")),
        (reduce | {"op": "sumsq"}, N * s, 2 * N),
        (reduce | {"op": "dot"}, 2 * N * s, 2 * N),
        (segments | {"op": "sumsq"}, 990 * s + 33 * s, 2 * 990),
        (segments | {"op": "argmax", "lengths": "uniform"}, 990 * s + 33 * (s + 8 + 8), 990),
        ({"workload": "spmv", "matrix": oblong}, 15 * (s + INDEX) + 3 * INDEX + (5 + 3) * s, 30),
        ({"workload": "jacobi1d", "size": N, **FIXED}, SWEEPS * N * 2 * s, SWEEPS * N * 5),
        ({"workload": "jacobi2d", "size": 9, **FIXED}, SWEEPS * 81 * 3 * s, SWEEPS * 81 * 8),
        (
            {"workload": "jor", "size": ROWS, **FIXED},
            SWEEPS * (off_diagonal * (s + INDEX) + ROWS * INDEX + 4 * ROWS * s),
            SWEEPS * (2 * off_diagonal + 7 * ROWS),
        ),
        (cg, *cg_counts),
        (cg | {"algorithm": "pipelined", "preconditioner": "jacobi"}, *cg_counts),
        ({"workload": "collective", "size": N, "op": "allreduce"}, 2 * N * s, 0),
        ({"workload": "collective", "size": N, "op": "halo"}, 2 * N * s, 0),
        ({"workload": "link", "size": N}, 2 * 16 * N * s, 0),  # both ways, in a batch of 16
    ]


def test_the_bytes_and_flops_of_every_workload(bench):
    oblong = save_matrix(bench.folder / "oblong.mtx", np.ones((3, 5)))
    expected = [
        *(
            (keys | {"dtype": dtype}, moved, flops)
            for dtype, size in (("f32", 4), ("f64", 8))
            for keys, moved, flops in counts(size, oblong)
        ),
        ({"workload": "pi-quad", "size": N}, 0, 6 * N),
        ({"workload": "pi-mc", "size": N}, 0, 3 * N),
    ]
    rows = bench.run(*(keys | {"variant": "cpu"} for keys, _, _ in expected), ranks=2).ok_rows()
    assert {row["workload"] for row in rows} == set(declared.workloads())
    for row, (keys, moved, flops) in zip(rows, expected, strict=True):
        nanoseconds = 1e3 * float(row["median_us"])
        assert float(row["bytes"] or 0) == moved, keys
        assert float(row["gb_per_s"] or 0) * nanoseconds == pytest.approx(moved), keys
        assert float(row["gflop_per_s"] or 0) * nanoseconds == pytest.approx(flops), keys
