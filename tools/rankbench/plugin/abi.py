"""rankbench/plugin.h for ctypes. The functions are those of the program that has loaded Python."""

import ctypes
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint,
    c_void_p,
)
from typing import Any

from rankbench.abi import Csr

VERSION = 2
COUNT, REAL, WORD = 1, 2, 3
SPACES = {"gpu": 1, "host": 2}
SYNCHRONOUS, KEEPS_NAN, USES_MPI = 1, 2, 16

Callback = CFUNCTYPE(None, c_void_p)


class Param(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("help", c_char_p),
        ("type", c_int),
        ("default_value", c_char_p),
        ("min", c_double),
        ("max", c_double),
        ("words", c_char_p),
    )


class Variant(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("help", c_char_p),
        ("space", c_int),
        ("dtypes", c_char_p),
        ("ops", c_char_p),
        ("params", POINTER(Param)),
        ("flags", c_uint),
    )


class ReduceArgs(Structure):
    _fields_ = (
        ("context", c_void_p),
        ("stream", c_void_p),
        ("op", c_int),
        ("type", c_int),
        ("result_type", c_int),
        ("count", c_int64),
        ("x", c_void_p),
        ("y", c_void_p),
        ("result", c_void_p),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("state", c_void_p),
        ("depth", c_int64),
        ("index", c_void_p),
    )


class SegmentsArgs(Structure):
    _fields_ = (
        ("context", c_void_p),
        ("stream", c_void_p),
        ("op", c_int),
        ("type", c_int),
        ("result_type", c_int),
        ("count", c_int64),
        ("segments", c_int64),
        ("length", c_int64),
        ("offsets", c_void_p),
        ("x", c_void_p),
        ("results", c_void_p),
        ("indices", c_void_p),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("state", c_void_p),
    )


class SpmvArgs(Structure):
    _fields_ = (
        ("context", c_void_p),
        ("stream", c_void_p),
        ("matrix", Csr),
        ("x", c_void_p),
        ("y", c_void_p),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("state", c_void_p),
    )


class CgArgs(Structure):
    _fields_ = (
        ("context", c_void_p),
        ("stream", c_void_p),
        ("rank", c_int),
        ("ranks", c_int),
        ("first_row", c_int32),
        ("matrix", Csr),
        ("b", c_void_p),
        ("x", c_void_p),
        ("tolerance", c_double),
        ("max_iterations", c_int64),
        ("state", c_void_p),
        ("iterations", c_int64),
    )


class AllreduceArgs(Structure):
    _fields_ = (
        ("context", c_void_p),
        ("stream", c_void_p),
        ("rank", c_int),
        ("ranks", c_int),
        ("type", c_int),
        ("count", c_int64),
        ("sendbuf", c_void_p),
        ("recvbuf", c_void_p),
        ("nccl", c_void_p),
        ("state", c_void_p),
    )


class PluginEntry(Structure):
    _fields_ = (("version", c_int), ("declare", Callback), ("launch_error", c_void_p))


Open = CFUNCTYPE(c_void_p, c_char_p, c_void_p, c_size_t)


class Bridge(Structure):
    """`struct bridge` of bench/plugin/python.c."""

    _fields_ = (
        ("fail", CFUNCTYPE(None, c_void_p, c_char_p)),
        ("gpu_index", CFUNCTYPE(c_int)),
        ("open", Open),
    )


def call(name: str, result: Any, *arguments: object) -> Any:
    """Pointers and 64-bit numbers among the arguments must have their ctypes type."""
    function = ctypes.CDLL(None)[name]
    function.restype = result
    return function(*arguments)
