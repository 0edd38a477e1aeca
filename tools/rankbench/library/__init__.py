"""librankbench's calls on arrays of CuPy and PyTorch. Each works on the current stream."""

import operator
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, cast

from rankbench.library import abi
from rankbench.library.abi import Error
from rankbench.library.matrix import Matrix, live_matrix
from rankbench.library.reductions import reduce, reduce_segments

__all__ = ["Error", "Matrix", "Solution", "cg", "reduce", "reduce_segments", "spmv"]

Array = TypeVar("Array")
Stop = Literal["converged", "max_iterations", "not_finite", "breakdown"]

DEFAULT_TOLERANCES = {"float32": 1e-4, "float64": 1e-8}


def spmv(
    matrix: Any, x: Array, *, alpha: float = 1, beta: float = 0, out: Array | None = None
) -> Array:
    """Gives alpha matrix x + beta out. Only the first call with a matrix waits for the GPU.

    `matrix` is a sparse matrix of CuPy or PyTorch, or a `Matrix`, which is faster.
    """
    if beta and out is None:
        raise ValueError("beta multiplies out, so it needs out")
    own = matrix if isinstance(matrix, Matrix) else live_matrix(matrix)
    arrays, (rows, columns) = own.arrays, own.shape
    with arrays.use(own.gpu):
        x = arrays.input(x, "x", own.gpu, own.dtype, (columns,))
        y: Array = arrays.output(out, own.gpu, own.dtype, (rows,))
        stream = arrays.stream()
        plan = own.spmv_plan(stream)
        abi.functions().rb_spmv(
            plan.handle, alpha, arrays.pointer(x), beta, arrays.pointer(y), stream
        )
    return y


@dataclass(frozen=True)
class Solution(Generic[Array]):
    x: Array
    stop: Stop
    iterations: int
    residual: float  # |b - A x| / |b|, as the recurrence has it

    @property
    def converged(self) -> bool:
        return self.stop == "converged"


def cg(
    matrix: Any,
    b: Array,
    *,
    x0: Array | None = None,
    tolerance: float | None = None,
    max_iterations: int = 100_000,
    preconditioner: Literal["none", "jacobi"] = "none",
    algorithm: Literal["classic", "single-reduction", "pipelined"] = "classic",
    reproducible: bool = False,
) -> Solution[Array]:
    """Solves matrix x = b for a symmetric positive definite matrix, and waits for the stream.

    The default tolerance is 1e-8 in float64 and 1e-4 in float32. A solve that does not converge
    raises nothing: read `converged`. A `Matrix` keeps the set-up for later solves.
    """
    options = abi.CgOptions(
        abi.number_of(algorithm, abi.ALGORITHMS, "algorithm"),
        abi.number_of(preconditioner, abi.PRECONDITIONERS, "preconditioner"),
        reproducible=reproducible,
    )
    if not 1 <= operator.index(max_iterations) < 2**63:
        raise ValueError(f"max_iterations is {max_iterations}, and must be 1 to 2^63 - 1")
    own = matrix if isinstance(matrix, Matrix) else Matrix(matrix)
    arrays, shape = own.arrays, own.shape[:1]
    with arrays.use(own.gpu):
        b = arrays.input(b, "b", own.gpu, own.dtype, shape)
        start = None if x0 is None else arrays.input(x0, "x0", own.gpu, own.dtype, shape)
        x = arrays.empty(shape, own.dtype)
        system = abi.CgSystem(
            arrays.pointer(b),
            arrays.pointer(x),
            DEFAULT_TOLERANCES[own.dtype] if tolerance is None else tolerance,
            max_iterations,
            None if start is None else arrays.pointer(start),
        )
        stream, result = arrays.stream(), abi.CgResult()
        plan = own.cg_plan(stream, options)
        abi.functions().rb_cg_solve(plan.handle, system, result, stream)
    return Solution(x, cast(Stop, abi.STOPS[result.stop]), result.iterations, result.residual)
