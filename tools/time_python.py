#!/usr/bin/env python3
"""Measures what Python costs. It needs a GPU, CuPy, nvcc, and build/ on LD_LIBRARY_PATH.

First it times one kernel as a plug-in in Python and in CUDA C++. Then it times how long a call of
rankbench.spmv keeps the host, beside CuPy's own product.
"""

import argparse
import csv
import importlib
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import rankbench

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples/plugin-python/with_cupy.py"
CALLS, ROUNDS = 200, 15  # few enough calls that the stream's queue never fills

LAUNCHER = """
#include <rankbench/plugin.h>
static void run(const rb_spmv_args *args)
{
    const rb_csr &a = args->matrix;
    multiply<<<(a.rows + 255) / 256, 256, 0, args->stream>>>(a.rows, a.row_offsets,
        a.column_indices, (const double *)a.values, (const double *)args->x, (double *)args->y);
}
RB_PLUGIN(plugin)
{
    const rb_variant variant = {.name = "cuda", .space = RB_GPU, .dtypes = "f64"};
    rb_add_spmv(plugin, &variant, NULL, run);
}
"""


def time_plugins(binary: Path, folder: Path) -> None:
    kernel = re.findall(r'"""\n( *extern .*?)"""', EXAMPLE.read_text("utf-8"), re.S)[0]
    (folder / "same.cu").write_text(kernel + LAUNCHER, "utf-8")
    flags = ["-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC", f"-I{ROOT}/include"]
    subprocess.run(["nvcc", *flags, "same.cu", "-o", "same.so"], cwd=folder, check=True)
    keys = "workload=spmv variant=cuda,cupy size=2^10,2^20 timer=events,batch max_seconds=0.1"
    command = [str(binary.resolve()), "run", "--plugin=same.so", f"--plugin={EXAMPLE}", "--out=out"]
    command += [f"--set={key}" for key in keys.split()]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    with (folder / "out/results.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            print(f"{row['variant']}, {row['size']} rows, {row['timer']}: {row['median_us']} us")


def host_us(call: Callable[[], object], wait: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        wait()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        times.append(1e6 * (time.perf_counter() - start) / CALLS)
    return statistics.median(times)


def time_calls() -> None:
    cupy, sparse = map(importlib.import_module, ("cupy", "cupyx.scipy.sparse"))
    rows = 4096
    host = importlib.import_module("scipy.sparse").diags([-1.0, 2, -1], [-1, 0, 1], (rows, rows))
    matrix, x = sparse.csr_matrix(host.tocsr()), cupy.ones(rows)
    prepared = rankbench.Matrix(matrix)
    calls: dict[str, Callable[[], object]] = {
        "A @ x": lambda: matrix @ x,
        "rankbench.spmv(A, x)": lambda: rankbench.spmv(matrix, x),
        "rankbench.spmv(Matrix, x)": lambda: rankbench.spmv(prepared, x),
        "x.sum()": x.sum,
        "rankbench.reduce(x)": lambda: rankbench.reduce(x),
    }
    for name, call in calls.items():
        print(f"{name}: {host_us(call, cupy.cuda.Device().synchronize):.1f} us on the host")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, nargs="?", default=ROOT / "build/rankbench")
    binary = parser.parse_args().binary
    with tempfile.TemporaryDirectory() as folder:
        time_plugins(binary, Path(folder))
    time_calls()


if __name__ == "__main__":
    main()
