"""A sparse matrix as librankbench takes it, and the plans that it has made from it."""

import threading
import weakref
from ctypes import c_void_p
from typing import Any

from rankbench.abi import TYPES, Csr
from rankbench.library import abi
from rankbench.library.arrays import arrays_of, dtype_of


class Plan:
    """Of SpMV or of CG. The library destroys it when the last reference goes."""

    def __init__(self, kind: str, csr: Csr, options: object, stream: int) -> None:
        self.handle = c_void_p()
        getattr(abi.functions(), f"rb_{kind}_plan_create")(self.handle, csr, options, stream)
        destroy = getattr(abi.functions(), f"rb_{kind}_plan_destroy")
        weakref.finalize(self, destroy, self.handle).atexit = False  # CUDA may be gone by then


class Matrix:
    """A sparse matrix that is prepared for many calls of `spmv` or `cg`.

    The first call chooses the fastest storage, and copies the matrix into it. So change the matrix
    only by `update_values`. With `deterministic`, `spmv` gives the same bits on every run.
    """

    _format = abi.AUTO

    def __init__(self, matrix: Any, *, deterministic: bool = False) -> None:
        self.arrays = arrays_of(matrix, "the matrix")
        self._given = self.arrays.csr_parts(self.arrays.as_csr(matrix))
        values = self._given[2]
        self.gpu = self.arrays.gpu_of(values, "the matrix")
        self.dtype, self.shape = dtype_of(values), tuple(matrix.shape)
        if self.dtype not in ("float32", "float64"):
            raise TypeError(f"the matrix is {self.dtype}, and must be float32 or float64")
        if max(*self.shape, len(values)) > abi.CSR_MAX:
            raise ValueError(f"the matrix has more than {abi.CSR_MAX:,} rows, columns or entries")
        with self.arrays.use(self.gpu):
            dtypes = "int32", "int32", self.dtype
            self._parts = list(map(self.arrays.packed_as, self._given, dtypes))
            if any(
                (own != given).any() for own, given in self._copies() if own.dtype != given.dtype
            ):
                raise ValueError("the matrix has an index that is outside its shape")
        pointers = map(self.arrays.pointer, self._parts)
        self._csr = Csr(TYPES[self.dtype], *self.shape, len(values), *pointers)
        self._deterministic = deterministic
        # A plan serves one call at a time, so each stream and thread has its own.
        self._plans: dict[tuple[object, ...], Plan] = {}

    def _copies(self) -> list[tuple[Any, Any]]:
        """Each array that had to be converted, with the caller's."""
        pairs = zip(self._parts, self._given, strict=True)
        return [(own, given) for own, given in pairs if own is not given]

    def update_values(self, values: Any) -> None:
        """Takes new values, in the order of CSR. It overwrites those of a given CSR matrix."""
        own = self._parts[2]
        with self.arrays.use(self.gpu):
            own[...] = self.arrays.input(values, "values", self.gpu, self.dtype, tuple(own.shape))
            stream = self.arrays.stream()
            key = stream, threading.get_ident()
            self._plans = {key: self._plans[key]} if key in self._plans else {}
            for plan in self._plans.values():
                abi.functions().rb_spmv_update_values(plan.handle, stream)

    def spmv_plan(self, stream: int) -> Plan:
        key = stream, threading.get_ident()
        if key not in self._plans:
            options = abi.SpmvOptions(self._format, self._deterministic)
            self._plans[key] = Plan("spmv", self._csr, options, stream)
        return self._plans[key]

    def cg_plan(self, stream: int, options: abi.CgOptions) -> Plan:
        key = stream, threading.get_ident(), bytes(options)
        if key not in self._plans:
            self._plans[key] = Plan("cg", self._csr, options, stream)
        return self._plans[key]


class LiveMatrix(Matrix):
    """For a caller's own matrix, which may change between two calls in any way.

    Merge path reads the caller's arrays, and one small kernel fits it to their present contents.
    """

    _format = abi.MERGE_PATH

    def spmv_plan(self, stream: int) -> Plan:
        for own, given in self._copies():
            own[...] = given
        plan = super().spmv_plan(stream)
        abi.functions().rb_spmv_update_pattern(plan.handle, stream)
        return plan


# By the id of the caller's matrix, until that goes: where its arrays were, and what was made.
_live: dict[int, tuple[object, LiveMatrix]] = {}


def live_matrix(matrix: Any) -> LiveMatrix:
    arrays = arrays_of(matrix, "the matrix")
    csr = arrays.as_csr(matrix)
    parts = arrays.csr_parts(csr)
    place = matrix.shape, [(arrays.pointer(part), part.shape, part.dtype) for part in parts]
    known = _live.get(id(matrix))
    if known and known[0] == place:
        return known[1]
    made = LiveMatrix(csr)
    if not known:
        weakref.finalize(matrix, _live.pop, id(matrix)).atexit = False
    _live[id(matrix)] = place, made
    return made
