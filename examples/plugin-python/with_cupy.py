"""An SpMV as a raw kernel of CuPy, with a thread for each row."""

from collections.abc import Callable

import cupy

from rankbench import plugin

THREADS = 256
MULTIPLY = cupy.RawKernel(
    """
    extern "C" __global__ void multiply(int rows, const int *offsets, const int *columns,
                                        const double *values, const double *x, double *y)
    {
        const int row = blockIdx.x * blockDim.x + threadIdx.x;
        if (row >= rows)
            return;
        double sum = 0;
        for (int i = offsets[row]; i < offsets[row + 1]; i++)
            sum += values[i] * x[columns[i]];
        y[row] = sum;
    }
    """,
    "multiply",
)


@plugin.spmv(space="gpu", name="cupy")
def cupy_spmv(case: plugin.Spmv) -> Callable[[], None]:
    """a raw kernel of CuPy, with a thread for each row"""
    csr, rows = case.matrix, len(case.y)
    arrays = map(cupy.from_dlpack, (csr.indptr, csr.indices, csr.data, case.x, case.y))
    arguments = (cupy.int32(rows), *arrays)
    blocks = (rows + THREADS - 1) // THREADS
    return lambda: MULTIPLY((blocks,), (THREADS,), arguments)
