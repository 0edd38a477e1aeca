"""The calls of reduce.h: a whole array, its rows, or segments by offsets."""

import math
from typing import Any, Literal, TypeVar, overload

from rankbench.abi import OPS, TYPES
from rankbench.library import abi
from rankbench.library.arrays import WIDER, Arrays, arrays_of, dtype_of

Array = TypeVar("Array")
ValueOp = Literal["sum", "sumsq", "min", "max", "maxabs"]
IndexOp = Literal["argmin", "argmax"]

RESULT_DTYPES = {
    "float16": "float32",
    "bfloat16": "float32",
    "float32": "float32",
    "float64": "float64",
    "int32": "int64",
}


def _element_dtype(x: Any) -> str:
    dtype = dtype_of(x)
    if dtype in RESULT_DTYPES:
        return dtype
    if dtype not in WIDER:
        raise TypeError(f"x is {dtype}, which float32, float64 and int32 cannot hold")
    return WIDER[dtype][0]


def _call(function: Any, arguments: Any, arrays: Arrays) -> None:
    """With a workspace of its own, so that streams, threads and graphs share nothing."""
    library, workspace, stream = abi.functions(), abi.Workspace(), arrays.stream()
    size = library.rb_workspace_bytes()
    memory = arrays.empty((size,), "uint8")
    library.rb_workspace_init(workspace, arrays.pointer(memory), size, stream)
    function(arguments, workspace, stream)


@overload
def reduce(
    x: Array,
    op: ValueOp | Literal["dot"] = "sum",
    y: Array | None = None,
    *,
    exact: bool = False,
    out: Array | None = None,
) -> Array: ...
@overload
def reduce(x: Array, op: IndexOp, *, out: Array | None = None) -> tuple[Array, Array]: ...
def reduce(x: Any, op: str = "sum", y: Any = None, *, exact: bool = False, out: Any = None) -> Any:
    """Reduces all elements to an array without dimensions, and does not wait for the GPU.

    `y` is for "dot". With `exact`, a sum is rounded only once, and is the same on every GPU.
    The result has the type of `x`, but float32 for 16-bit floats, and int64 for integers.
    "argmin" and "argmax" give the extreme and its lowest index in the flattened array.
    """
    op_number = abi.number_of(op, OPS, "op")
    if (op == "dot") != (y is not None):
        raise ValueError('op "dot" needs y, and no other op takes it')
    arrays = arrays_of(x, "x")
    gpu, dtype, shape = arrays.gpu_of(x, "x"), _element_dtype(x), tuple(x.shape)
    if y is not None and RESULT_DTYPES[dtype] == "float32":
        arrays.gpu_of(y, "y")
        dtype = dtype if dtype_of(y) == dtype else "float32"
    library = abi.functions()
    with arrays.use(gpu):
        x = arrays.input(x, "x", gpu, dtype, shape)
        y = x if y is None else arrays.input(y, "y", gpu, dtype, shape)
        result = arrays.output(out, gpu, RESULT_DTYPES[dtype], ())
        pointers = map(arrays.pointer, (x, y, result))
        reduction = abi.Reduction(op_number, TYPES[dtype], math.prod(shape), *pointers)
        if op.startswith("arg"):
            result = result, arrays.empty((), "int64")
            reduction.index = arrays.pointer(result[1])
        _call(library.rb_reduce_exact if exact else library.rb_reduce, reduction, arrays)
    return result


@overload
def reduce_segments(
    x: Array,
    op: ValueOp = "sum",
    offsets: Array | None = None,
    *,
    check: bool = True,
    out: Array | None = None,
) -> Array: ...
@overload
def reduce_segments(
    x: Array,
    op: IndexOp,
    offsets: Array | None = None,
    *,
    check: bool = True,
    out: Array | None = None,
) -> tuple[Array, Array]: ...
def reduce_segments(
    x: Any, op: str = "sum", offsets: Any = None, *, check: bool = True, out: Any = None
) -> Any:
    """Reduces along the last axis or, with `offsets`, each x[offsets[i]:offsets[i + 1]].

    The results have the types of `reduce`. An index counts from the start of its row or segment.
    With offsets, the call waits for the GPU to check them, unless `check` is false.
    """
    abi.number_of(op, tuple(word for word in OPS if word != "dot"), "op")
    arrays = arrays_of(x, "x")
    gpu, dtype, shape = arrays.gpu_of(x, "x"), _element_dtype(x), tuple(x.shape)
    if not shape or (offsets is not None and len(shape) != 1):
        raise ValueError(f"x has the shape {shape}: it needs an axis, and with offsets just one")
    with arrays.use(gpu):
        x = arrays.input(x, "x", gpu, dtype, shape)
        task = abi.Segments(OPS.index(op), TYPES[dtype], math.prod(shape), arrays.pointer(x))
        error = None
        if offsets is None:
            shape, task.length = shape[:-1], shape[-1]
        else:
            arrays.gpu_of(offsets, "offsets")
            shape = (max(math.prod(offsets.shape) - 1, 0),)
            offsets = arrays.input(offsets, "offsets", gpu, "int64", (shape[0] + 1,))
            task.offsets = arrays.pointer(offsets)
            if check:
                error = arrays.empty((), "int32")
                error[...] = 0
                task.error = arrays.pointer(error)
        results = arrays.output(out, gpu, RESULT_DTYPES[dtype], shape)
        task.segments, task.results = math.prod(shape), arrays.pointer(results)
        if op.startswith("arg"):
            results = results, arrays.empty(shape, "int64")
            task.indices = arrays.pointer(results[1])
        _call(abi.functions().rb_reduce_segments, task, arrays)
        if error is not None and int(error):
            raise ValueError(f"the offsets fall, or lie outside 0 to {task.count}")
    return results
