"""What a variant's set-up is given. Arrays are NumPy's on the host, and `Array` on the GPU."""

import importlib
from ctypes import c_int, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any, ClassVar

from rankbench.abi import OPS, TYPE_NAMES, Csr
from rankbench.plugin import abi
from rankbench.plugin.arrays import DLPACK_CUDA, Array, host_array


class Skip(Exception):
    """Makes the case `skipped`, with this reason."""


@dataclass(frozen=True)
class Matrix:
    """CSR, with the names that SciPy and CuPy use. Columns ascend in each row."""

    data: Any
    indices: Any
    indptr: Any
    shape: tuple[int, int]


class Case:
    workload: ClassVar[str]  # as in the name of its rb_add_ function
    layout: ClassVar[Any]  # of its arguments in C

    def __init__(self, args: Any, gpu_index: int | None) -> None:
        self._context = c_void_p(args.context)
        self.gpu_index = gpu_index  # None on the host
        self.stream: int = args.stream or 0  # the address of the cudaStream_t

    @property
    def comm(self) -> Any:
        """The case's ranks, as a communicator of mpi4py."""
        handle = abi.call("rb_mpi_handle", c_int, self._context)
        return importlib.import_module("mpi4py.MPI").Intracomm.f2py(handle)

    def _array(self, pointer: int, size: int, dtype: str) -> Any:
        if self.gpu_index is None:
            return host_array(pointer, size, dtype)
        return Array(pointer, size, dtype, (DLPACK_CUDA, self.gpu_index))

    def _matrix(self, csr: Csr) -> Matrix:
        return Matrix(
            self._array(csr.values, csr.entries, TYPE_NAMES[csr.type]),
            self._array(csr.column_indices, csr.entries, "int32"),
            self._array(csr.row_offsets, csr.rows + 1, "int32"),
            (csr.rows, csr.columns),
        )


class Reduce(Case):
    """Write one value to `result`. `y` and `index` are None unless the op has them."""

    workload, layout = "reduce", abi.ReduceArgs

    def __init__(self, args: abi.ReduceArgs, gpu_index: int | None) -> None:
        super().__init__(args, gpu_index)
        self.op: str = OPS[args.op]
        self.dtype: str = TYPE_NAMES[args.type]
        self.x = self._array(args.x, args.count, self.dtype)
        self.y = self._array(args.y, args.count, self.dtype) if self.op == "dot" else None
        self.result = self._array(args.result, 1, TYPE_NAMES[args.result_type])
        self.index = self._array(args.index, 1, "int64") if args.index else None


class Segments(Case):
    """Write a value for each segment to `results`. There is a `length`, or else `offsets`."""

    workload, layout = "segments", abi.SegmentsArgs

    def __init__(self, args: abi.SegmentsArgs, gpu_index: int | None) -> None:
        super().__init__(args, gpu_index)
        count = args.segments
        self.op: str = OPS[args.op]
        self.dtype: str = TYPE_NAMES[args.type]
        self.segments: int = count
        self.length: int | None = args.length or None
        self.offsets = self._array(args.offsets, count + 1, "int64") if args.offsets else None
        self.x = self._array(args.x, args.count, self.dtype)
        self.results = self._array(args.results, count, TYPE_NAMES[args.result_type])
        self.indices = self._array(args.indices, count, "int64") if args.indices else None


class Spmv(Case):
    """Write y = matrix x."""

    workload, layout = "spmv", abi.SpmvArgs

    def __init__(self, args: abi.SpmvArgs, gpu_index: int | None) -> None:
        super().__init__(args, gpu_index)
        self.dtype: str = TYPE_NAMES[args.matrix.type]
        self.matrix = self._matrix(args.matrix)
        self.x = self._array(args.x, args.matrix.columns, self.dtype)
        self.y = self._array(args.y, args.matrix.rows, self.dtype)


class Cg(Case):
    """Solve matrix x = b, from the guess in `x`. A run returns the iterations that it made."""

    workload, layout = "cg", abi.CgArgs

    def __init__(self, args: abi.CgArgs, gpu_index: int | None) -> None:
        super().__init__(args, gpu_index)
        self.dtype: str = TYPE_NAMES[args.matrix.type]
        self.rank: int = args.rank
        self.ranks: int = args.ranks
        self.first_row: int = args.first_row
        self.tolerance: float = args.tolerance
        self.max_iterations: int = args.max_iterations
        self.matrix = self._matrix(args.matrix)
        self.b = self._array(args.b, args.matrix.rows, self.dtype)
        self.x = self._array(args.x, args.matrix.rows, self.dtype)


class Allreduce(Case):
    """Write the sum of all ranks' `sendbuf` to `recvbuf`."""

    workload, layout = "allreduce", abi.AllreduceArgs

    def __init__(self, args: abi.AllreduceArgs, gpu_index: int | None) -> None:
        super().__init__(args, gpu_index)
        self.dtype: str = TYPE_NAMES[args.type]
        self.rank: int = args.rank
        self.ranks: int = args.ranks
        self.nccl: int | None = args.nccl  # the address of the ncclComm_t
        self.sendbuf = self._array(args.sendbuf, args.count, self.dtype)
        self.recvbuf = self._array(args.recvbuf, args.count, self.dtype)

    def alloc_comm(self, size: int) -> Any:
        """Zeroed bytes that other ranks may reach. Every rank must make the same calls."""
        pointer = abi.call("rb_alloc_comm", c_void_p, self._context, c_size_t(size))
        if not pointer:
            raise MemoryError(f"no buffer of {size} bytes")
        return self._array(pointer, size, "uint8")

    def on_rank(self, array: Array, rank: int) -> Array | None:
        """That rank's `sendbuf`, `recvbuf` or buffer of `alloc_comm`, if this GPU can reach it."""
        own = c_void_p(array.pointer)
        pointer = abi.call("rb_peer_pointer", c_void_p, self._context, own, rank)
        return Array(pointer, array.size, array.dtype, array.device) if pointer else None
