"""rankbench's tuned reductions, SpMV and CG for CuPy and PyTorch, and its commands in Python."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["Error", "Matrix", "Solution", "cg", "reduce", "reduce_segments", "spmv"]

if TYPE_CHECKING:
    from rankbench.library import Error, Matrix, Solution, cg, reduce, reduce_segments, spmv
else:

    def __getattr__(name):
        """On first use, since the commands need none of them, and must start under any Python."""
        if name not in __all__:
            raise AttributeError("module 'rankbench' has no attribute " + repr(name))
        globals()[name] = getattr(importlib.import_module("rankbench.library"), name)
        return globals()[name]
