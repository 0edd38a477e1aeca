"""A sum by NumPy and an SpMV by SciPy, on the host."""

from collections.abc import Callable

import numpy as np
import scipy.sparse

from rankbench import plugin


@plugin.reduce(space="host", dtypes="f32, f64", ops="sum, dot", name="numpy")
def numpy_sum(case: plugin.Reduce) -> Callable[[], None]:
    """numpy.sum, or numpy.dot"""

    def run() -> None:
        case.result[0] = np.dot(case.x, case.y) if case.op == "dot" else np.sum(case.x)

    return run


@plugin.spmv(space="host", dtypes="f32, f64", name="scipy")
def scipy_spmv(case: plugin.Spmv) -> Callable[[], None]:
    """SciPy's CSR"""
    csr = case.matrix
    matrix = scipy.sparse.csr_array((csr.data, csr.indices, csr.indptr), csr.shape)

    def run() -> None:
        case.y[:] = matrix @ case.x

    return run
