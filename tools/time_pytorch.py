#!/usr/bin/env python3
"""Prints the table of docs/performance.md that sets PyTorch's row reductions beside ours.

It needs a GPU, PyTorch, Triton for its timer, and build/ on LD_LIBRARY_PATH.
"""

import importlib
from typing import Any

import rankbench
from performance_tables import table
from rankbench.wording import digits

ELEMENTS = 2**26
LENGTHS = (3, 16, 50, 768, 50257, 2**24)
COLUMNS = [(op, dtype) for op in ("sum", "argmax") for dtype in ("float32", "float16")]

torch, testing = map(importlib.import_module, ("torch", "triton.testing"))


def times(rows: Any, op: Any) -> str:
    """PyTorch's and ours, each with a cold cache. PyTorch writes its results in the rows' type."""
    calls = (
        lambda: rows.sum(1) if op == "sum" else rows.max(1),
        lambda: rankbench.reduce_segments(rows, op),
    )
    medians = (testing.do_bench(call, warmup=2, rep=10, return_mode="median") for call in calls)
    return "; ".join(digits(1e3 * milliseconds) for milliseconds in medians)


def main() -> None:
    lines = []
    for length in LENGTHS:
        rows = torch.rand(ELEMENTS // length, length, device="cuda")
        cells = (times(rows.to(getattr(torch, dtype)), op) for op, dtype in COLUMNS)
        lines.append([f"{length:,}", *cells])
    print(f"PyTorch {torch.__version__} on one {torch.cuda.get_device_name()}\n")
    print(table(["Length", *(f"`{op}` of {dtype}" for op, dtype in COLUMNS)], lines))


if __name__ == "__main__":
    main()
