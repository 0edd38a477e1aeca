"""What differs between the arrays of CuPy and of PyTorch. Neither is imported here."""

import functools
import sys
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any

# The types of librankbench that hold every value of another.
WIDER = {
    "float16": ("float32", "float64"),
    "bfloat16": ("float32", "float64"),
    "float32": ("float64",),
    "int32": ("float64", "int64"),
    **dict.fromkeys(
        ("bool", "int8", "uint8", "int16", "uint16"), ("int32", "float32", "float64", "int64")
    ),
}


class Arrays(ABC):
    def __init__(self, module: Any) -> None:
        self.module = module

    @abstractmethod
    def gpu_of(self, array: Any, name: str) -> int:
        """Raises for anything but a dense array of this kind on a GPU."""

    @abstractmethod
    def use(self, gpu: int) -> AbstractContextManager[Any]: ...

    @abstractmethod
    def stream(self) -> int: ...

    @abstractmethod
    def pointer(self, array: Any) -> int: ...

    @abstractmethod
    def is_packed(self, array: Any) -> bool:
        """Whether its memory holds its elements in order, without gaps."""

    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: str) -> Any: ...

    @abstractmethod
    def as_csr(self, matrix: Any) -> Any:
        """A sparse matrix itself if it is CSR already, and otherwise a copy."""

    @abstractmethod
    def csr_parts(self, csr: Any) -> tuple[Any, Any, Any]:
        """The row offsets, column indices and values."""

    def packed_as(self, array: Any, dtype: str) -> Any:
        """The array itself if it is so already, and otherwise a copy."""
        if dtype_of(array) == dtype and self.is_packed(array):
            return array
        copy = self.empty(tuple(array.shape), dtype)
        copy[...] = array
        return copy

    def input(self, array: Any, name: str, gpu: int, dtype: str, shape: tuple[int, ...]) -> Any:
        """Converts it where that loses nothing."""
        self._require(array, name, gpu, shape)
        own = dtype_of(array)
        if own != dtype and dtype not in WIDER.get(own, ()):
            raise TypeError(f"{name} is {own}, and the call works in {dtype}; convert one of them")
        return self.packed_as(array, dtype)

    def output(self, array: Any, gpu: int, dtype: str, shape: tuple[int, ...]) -> Any:
        """The caller's `out`, or a new array for None."""
        if array is None:
            return self.empty(shape, dtype)
        self._require(array, "out", gpu, shape)
        if dtype_of(array) != dtype:
            raise TypeError(f"out is {dtype_of(array)}, and must be {dtype}")
        if not self.is_packed(array):
            raise ValueError("out must be contiguous")
        return array

    def _require(self, array: Any, name: str, gpu: int, shape: tuple[int, ...]) -> None:
        if (own := self.gpu_of(array, name)) != gpu:
            raise ValueError(f"{name} is on GPU {own}, and the other arguments are on GPU {gpu}")
        if array.shape != shape:
            raise ValueError(f"{name} has the shape {tuple(array.shape)}, and must have {shape}")


class CuPy(Arrays):
    def gpu_of(self, array: Any, name: str) -> int:
        if not isinstance(array, self.module.ndarray):
            raise TypeError(f"{name} is a {_kind(array)}, and must be a dense array of CuPy")
        return int(array.device.id)

    def use(self, gpu: int) -> Any:
        return self.module.cuda.Device(gpu)

    def stream(self) -> int:
        return int(self.module.cuda.get_current_stream().ptr)

    def pointer(self, array: Any) -> int:
        return int(array.data.ptr)

    def is_packed(self, array: Any) -> bool:
        return bool(array.flags.c_contiguous)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return self.module.empty(shape, dtype)

    def as_csr(self, matrix: Any) -> Any:
        if not hasattr(matrix, "tocsr") or len(matrix.shape) != 2:
            raise TypeError(f"the matrix is a {_kind(matrix)}, and must be sparse and 2-D")
        return matrix.tocsr()

    def csr_parts(self, csr: Any) -> tuple[Any, Any, Any]:
        return csr.indptr, csr.indices, csr.data


class PyTorch(Arrays):
    def gpu_of(self, array: Any, name: str) -> int:
        torch = self.module
        if not isinstance(array, torch.Tensor) or array.layout != torch.strided:
            raise TypeError(f"{name} is a {_kind(array)}, and must be a dense tensor of PyTorch")
        if not array.is_cuda:
            raise ValueError(f"{name} is on the device '{array.device}', and must be on a GPU")
        self._refuse_gradient(array, name)
        return int(array.get_device())

    def _refuse_gradient(self, array: Any, name: str) -> None:
        if array.requires_grad and self.module.is_grad_enabled():
            raise ValueError(f"{name} requires a gradient, and this call gives none; detach it")

    def use(self, gpu: int) -> Any:
        return self.module.cuda.device(gpu)

    def stream(self) -> int:
        return int(self.module.cuda.current_stream().cuda_stream)

    def pointer(self, array: Any) -> int:
        return int(array.data_ptr())

    def is_packed(self, array: Any) -> bool:
        return bool(array.is_contiguous() and not array.is_neg())

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return self.module.empty(shape, dtype=getattr(self.module, dtype), device="cuda")

    def as_csr(self, matrix: Any) -> Any:
        torch = self.module
        if matrix.layout == torch.strided or matrix.dim() != 2 or matrix.dense_dim():
            raise TypeError("the matrix must be sparse and 2-D, as to_sparse_csr() makes it")
        self._refuse_gradient(matrix, "the matrix")
        return matrix if matrix.layout == torch.sparse_csr else matrix.to_sparse_csr()

    def csr_parts(self, csr: Any) -> tuple[Any, Any, Any]:
        # Without detach, the values would keep the caller's tensor, and so its plan, alive.
        return csr.crow_indices(), csr.col_indices(), csr.values().detach()


def _kind(value: object) -> str:
    return f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}"


@functools.cache
def _arrays_of_class(cls: type) -> Arrays | None:
    packages = {base.__module__.partition(".")[0] for base in cls.__mro__}
    if "torch" in packages:
        return PyTorch(sys.modules["torch"])
    return CuPy(sys.modules["cupy"]) if packages & {"cupy", "cupyx"} else None


def arrays_of(value: object, name: str) -> Arrays:
    cls: Any = type(value)
    if arrays := _arrays_of_class(cls):
        return arrays
    raise TypeError(f"{name} is a {_kind(value)}, and must be of CuPy or PyTorch, on a GPU")


@functools.cache
def _name_of(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def dtype_of(array: Any) -> str:
    """NumPy's name for it."""
    return _name_of(array.dtype)
