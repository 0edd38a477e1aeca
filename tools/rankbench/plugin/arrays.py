"""A case's memory as arrays, without a copy."""

import ctypes
from ctypes import c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p, py_object
from dataclasses import dataclass
from typing import Any

from rankbench.plugin.abi import call

DLPACK_CPU, DLPACK_CUDA = 1, 2
# DLPack's code for the kind of number, and its bits.
DLPACK_TYPES = {
    "float16": (2, 16),
    "bfloat16": (4, 16),
    "float32": (2, 32),
    "float64": (2, 64),
    "int32": (0, 32),
    "int64": (0, 64),
    "uint8": (1, 8),
}
CAPSULE_NAME = b"dltensor"  # a capsule keeps the pointer, so this must last


class ManagedTensor(ctypes.Structure):
    """DLPack's DLManagedTensor, then the one number that its `shape` points to."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", c_void_p),
        ("strides", c_void_p),
        ("byte_offset", c_uint64),
        ("manager_ctx", c_void_p),
        ("deleter", c_void_p),
        ("length", c_int64),
    )


@dataclass(frozen=True)
class Array:
    """A vector for any `from_dlpack`. Its memory lasts until the case ends."""

    pointer: int
    size: int
    dtype: str
    device: tuple[int, int]

    def __len__(self) -> int:
        return self.size

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, **_: object) -> object:
        """No stream has to wait, since the GPU is idle when a set-up begins."""
        address = call("malloc", c_void_p, ctypes.c_size_t(ctypes.sizeof(ManagedTensor)))
        free = ctypes.cast(ctypes.CDLL(None).free, c_void_p)
        tensor = ManagedTensor(self.pointer, *self.device, 1, *DLPACK_TYPES[self.dtype], 1)
        tensor.shape = address + ManagedTensor.length.offset
        tensor.deleter, tensor.length = free, self.size
        ctypes.memmove(address, ctypes.byref(tensor), ctypes.sizeof(tensor))
        make_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)
        return make_capsule(("PyCapsule_New", ctypes.pythonapi))(address, CAPSULE_NAME, None)


def host_array(pointer: int, size: int, dtype: str) -> Any:
    """Not by `numpy.from_dlpack`, whose arrays are read-only. NumPy has no bfloat16, so it gets the
    bits."""
    import numpy  # only variants on the host need it

    dtype = "uint16" if dtype == "bfloat16" else dtype
    memory = (c_uint8 * (size * numpy.dtype(dtype).itemsize)).from_address(pointer)
    return numpy.frombuffer(memoryview(memory), dtype)
