"""The types of include/rankbench that both Python plug-ins and the library's calls use."""

import ctypes
from ctypes import c_int, c_int32, c_void_p

# The words in the order of enum rb_op, and enum rb_type by NumPy's names.
OPS = ("sum", "sumsq", "dot", "min", "max", "maxabs", "argmin", "argmax")
TYPES = {"float32": 1, "float64": 2, "int32": 3, "int64": 4, "float16": 5, "bfloat16": 6}
TYPE_NAMES = {number: name for name, number in TYPES.items()}


class Csr(ctypes.Structure):
    _fields_ = (
        ("type", c_int),
        ("rows", c_int32),
        ("columns", c_int32),
        ("entries", c_int32),
        ("row_offsets", c_void_p),
        ("column_indices", c_void_p),
        ("values", c_void_p),
    )
