"""Variants in Python, for a file in a config's `plugins`. python.md is the guide.

Each decorator takes a set-up. That is a function which gets the case and the values of the
variant's own keys, and returns the function to time.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from rankbench.plugin.arrays import Array
from rankbench.plugin.cases import Allreduce, Case, Cg, Matrix, Reduce, Segments, Skip, Spmv

__all__ = [
    "Allreduce",
    "Array",
    "Cg",
    "Matrix",
    "Reduce",
    "Segments",
    "Skip",
    "Spmv",
    "allreduce",
    "cg",
    "reduce",
    "segments",
    "spmv",
]

Setup = TypeVar("Setup", bound=Callable[..., Callable[[], object]])
Words = str | Sequence[str]
# Each key with its default. Of a list of words, the first is the default.
Params = Mapping[str, int | float | Sequence[str]]


@dataclass(frozen=True)
class Declaration:
    kind: type[Case]
    setup: Callable[..., Any]
    name: str
    space: str
    dtypes: Words
    ops: Words
    params: Params
    synchronous: bool
    keeps_nan: bool
    uses_mpi: bool


# Of the file that is being loaded.
declarations: list[Declaration] = []


@dataclass(frozen=True)
class Decorator:
    kind: type[Case]

    def __call__(
        self,
        space: Literal["gpu", "host"],
        *,
        dtypes: Words = "f64",
        ops: Words = "",
        name: str = "",
        params: Params | None = None,
        synchronous: bool = False,
        keeps_nan: bool = False,
        uses_mpi: bool = False,
    ) -> Callable[[Setup], Setup]:
        if space not in ("gpu", "host"):
            raise ValueError(f'write @plugin.{self.kind.workload}(space="gpu"), or space="host"')
        ops = ops or ("sum" if self.kind in (Reduce, Segments) else "")

        def declare(setup: Setup) -> Setup:
            about = name or setup.__name__, space, dtypes, ops, params or {}
            declarations.append(
                Declaration(self.kind, setup, *about, synchronous, keeps_nan, uses_mpi)
            )
            return setup

        return declare


reduce, segments, spmv, cg, allreduce = map(Decorator, (Reduce, Segments, Spmv, Cg, Allreduce))
