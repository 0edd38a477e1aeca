"""Kernels in Python with the mistakes that people make, and ways in which Python itself fails."""

import itertools
import sys

import numpy as np
import scipy.sparse

from rankbench import plugin

REDUCTIONS = {
    "right": lambda x: x.sum(),
    "in-f32": lambda x: x.astype(np.float32).sum(),
    "whole-tiles": lambda x: x[: len(x) // 256 * 256].sum(),
    "folds-in-place": lambda x: np.cumsum(x, out=x)[-1],
    "reshapes": lambda x: x.reshape(-1, 256).sum(),
    "exits": lambda x: sys.exit(0),
    "raises": lambda x: [][len(x)],
}


@plugin.reduce(space="host", params={"flaw": [*REDUCTIONS, "copies-x", "accumulates", "no-run"]})
def summed(case, flaw):
    x = case.x.copy() if flaw == "copies-x" else case.x

    def run():
        start = case.result[0] if flaw == "accumulates" else 0
        case.result[0] = start + REDUCTIONS.get(flaw, np.sum)(x)

    return None if flaw == "no-run" else run


@plugin.spmv(space="host", params={"flaw": ["right", "transposes", "rebinds-y"]})
def multiplied(case, flaw):
    csr = case.matrix
    matrix = scipy.sparse.csr_array((csr.data, csr.indices, csr.indptr), csr.shape)
    if flaw == "transposes" and csr.shape[0] == csr.shape[1]:
        matrix = matrix.T

    def run():
        if flaw == "rebinds-y":
            case.y = matrix @ case.x
        else:
            case.y[:] = matrix @ case.x

    return run


@plugin.cg(space="host", params={"flaw": ["right", "stops-early", "no-count"]})
def solved(case, flaw):
    if case.ranks > 1:
        raise plugin.Skip("it runs on 100% of one rank")
    csr = case.matrix
    matrix = scipy.sparse.csr_array((csr.data, csr.indices, csr.indptr), csr.shape)
    goal = (case.tolerance * (100 if flaw == "stops-early" else 1)) ** 2

    def run():
        p = r = case.b - matrix @ case.x
        iterations = 0
        while r @ r > goal * (case.b @ case.b):
            q, last = matrix @ p, r @ r
            case.x += last / (p @ q) * p
            r = r - last / (p @ q) * q
            p = r + r @ r / last * p
            iterations += 1
        return None if flaw == "no-count" else iterations

    return run


@plugin.allreduce(
    space="host", dtypes=["f32", "f64"], params={"flaw": ["right", "drops-rank", "raises"]}
)
def gathered(case, flaw):
    comm = case.comm
    calls = itertools.count()
    terms = np.empty((case.ranks, len(case.sendbuf)), case.dtype)

    def run():
        comm.Allgather(case.sendbuf, terms)
        np.sum(terms[1:] if flaw == "drops-rank" else terms, axis=0, out=case.recvbuf)
        if flaw == "raises" and case.rank == 1 and next(calls) >= 5:
            raise RuntimeError("late")

    return run
