"""librankbench for ctypes: reduce.h, spmv.h and cg.h."""

import ctypes
import functools
from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

from rankbench.abi import Csr

SONAME = "librankbench.so.1"
CSR_MAX = 2_000_000_000
AUTO, MERGE_PATH = 0, 3
# The words in the order of their enums.
ALGORITHMS = ("classic", "single-reduction", "pipelined")
PRECONDITIONERS = ("none", "jacobi")
STOPS = ("", "converged", "max_iterations", "not_finite", "breakdown")


class Error(RuntimeError):
    """librankbench has refused a call, or CUDA has failed."""


def number_of(word: str, words: tuple[str, ...], name: str) -> int:
    if word not in words:
        raise ValueError(f"{name} is {word!r}, and must be one of {', '.join(words)}")
    return words.index(word)


class Reduction(Structure):
    _fields_ = (
        ("op", c_int),
        ("type", c_int),
        ("count", c_int64),
        ("x", c_void_p),
        ("y", c_void_p),
        ("result", c_void_p),
        ("result_type", c_int),
        ("block_size", c_int),
        ("blocks", c_int),
        ("index", c_void_p),
        ("reserved", c_uint64 * 3),
    )


class Segments(Structure):
    _fields_ = (
        ("op", c_int),
        ("type", c_int),
        ("count", c_int64),
        ("x", c_void_p),
        ("segments", c_int64),
        ("length", c_int64),
        ("offsets", c_void_p),
        ("results", c_void_p),
        ("indices", c_void_p),
        ("error", c_void_p),
        ("reserved", c_uint64 * 4),
    )


class Workspace(Structure):
    _fields_ = (("memory", c_void_p),)


class SpmvOptions(Structure):
    _fields_ = (("format", c_int), ("deterministic", c_bool), ("reserved", c_uint64 * 8))


class CgOptions(Structure):
    _fields_ = (
        ("algorithm", c_int),
        ("preconditioner", c_int),
        ("format", c_int),
        ("reproducible", c_bool),
        ("recompute_every", c_int64),
        ("inverse_diagonal", c_void_p),
        ("precondition", c_void_p),
        ("precondition_data", c_void_p),
        ("reserved", c_uint64 * 8),
    )


class CgSystem(Structure):
    _fields_ = (
        ("b", c_void_p),
        ("x", c_void_p),
        ("tolerance", c_double),
        ("max_iterations", c_int64),
        ("start", c_void_p),
        ("check_every", c_int64),
        ("history", c_void_p),
        ("reserved", c_uint64 * 4),
    )


class CgResult(Structure):
    _fields_ = (
        ("stop", c_int),
        ("iterations", c_int64),
        ("residual", c_double),
        ("reserved", c_uint64 * 4),
    )


# Of the functions that return a status, without the stream, which each takes last.
PARAMETERS: dict[str, tuple[Any, ...]] = {
    "rb_workspace_init": (POINTER(Workspace), c_void_p, c_size_t),
    "rb_reduce": (POINTER(Reduction), POINTER(Workspace)),
    "rb_reduce_exact": (POINTER(Reduction), POINTER(Workspace)),
    "rb_reduce_segments": (POINTER(Segments), POINTER(Workspace)),
    "rb_spmv_plan_create": (POINTER(c_void_p), POINTER(Csr), POINTER(SpmvOptions)),
    "rb_spmv": (c_void_p, c_double, c_void_p, c_double, c_void_p),
    "rb_spmv_update_values": (c_void_p,),
    "rb_spmv_update_pattern": (c_void_p,),
    "rb_cg_plan_create": (POINTER(c_void_p), POINTER(Csr), POINTER(CgOptions)),
    "rb_cg_solve": (c_void_p, POINTER(CgSystem), POINTER(CgResult)),
}


@functools.cache
def functions() -> ctypes.CDLL:
    """pip puts the library into the package. Without it, the system's loader must find one."""
    own = Path(__file__).parent / SONAME
    try:
        library = ctypes.CDLL(str(own) if own.exists() else SONAME)
    except OSError as error:
        raise Error(f"{error}; run `pip install .` with the nvcc of this machine on PATH") from None
    library.rb_status_message.restype = c_char_p
    library.rb_workspace_bytes.restype = c_size_t

    def check(status: Any, function: Any, _: Any) -> Any:
        if status:
            raise Error(f"{function.__name__}: {library.rb_status_message(status).decode()}")

    for name, parameters in PARAMETERS.items():
        function = getattr(library, name)
        function.argtypes, function.errcheck = (*parameters, c_void_p), check
    return library
