"""GPU variants in Python: sound ones of each kind, and some that misuse the stream."""

import ctypes

import cupy
import cupyx.scipy.sparse

from rankbench import plugin


def csr_of(case):
    parts = case.matrix.data, case.matrix.indices, case.matrix.indptr
    return cupyx.scipy.sparse.csr_matrix(tuple(map(cupy.from_dlpack, parts)), case.matrix.shape)


@plugin.reduce(space="gpu", params={"flaw": ["right", "strays", "waits", "whole-tiles"]})
def summed(case, flaw):
    x, result = cupy.from_dlpack(case.x), cupy.from_dlpack(case.result)
    terms = x[: len(x) // 256 * 256] if flaw == "whole-tiles" else x
    stream = cupy.cuda.Stream(non_blocking=True) if flaw == "strays" else None

    def run():
        with stream or cupy.cuda.get_current_stream():
            result[...] = float(terms.sum()) if flaw == "waits" else terms.sum()

    return run


@plugin.cg(space="gpu")
def solved(case):
    matrix, b, x = csr_of(case), cupy.from_dlpack(case.b), cupy.from_dlpack(case.x)

    def run():
        p = r = b - matrix @ x
        iterations = 0
        while (r * r).sum() > case.tolerance**2 * (b * b).sum():
            q, last = matrix @ p, (r * r).sum()
            alpha = last / (p * q).sum()
            x[...] += alpha * p
            r = r - alpha * q
            p = r + (r * r).sum() / last * p
            iterations += 1
        return iterations

    return run


@plugin.allreduce(space="gpu")
def by_nccl(case):
    if not case.nccl:
        raise plugin.Skip("it needs NCCL")
    nccl, float64, add = ctypes.CDLL("libnccl.so.2"), 8, 0
    buffers = (ctypes.c_void_p(array.pointer) for array in (case.sendbuf, case.recvbuf))
    handles = map(ctypes.c_void_p, (case.nccl, case.stream))
    arguments = (*buffers, ctypes.c_size_t(len(case.sendbuf)), float64, add, *handles)
    return lambda: nccl.ncclAllReduce(*arguments)
