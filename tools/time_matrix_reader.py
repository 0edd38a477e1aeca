#!/usr/bin/env python3
"""Times rankbench's Matrix Market reader against scipy.io.mmread, on the same threads.

rankbench is timed as a whole `rankbench plan`, which parses the file and sorts it into rows.
Of SciPy only the call is timed, which leaves the entries in the file's order.
"""

import argparse
import functools
import gzip
import importlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.io  # type: ignore[import-untyped, unused-ignore]
import scipy.sparse  # type: ignore[import-untyped, unused-ignore]

ENTRIES_PER_ROW = 10
FORMS = ("by-column", "shuffled", "gzip")


def write_matrix(folder: Path, entries: int, form: str) -> Path:
    """Uniform places and values of full precision; by column, as collections store them."""
    random = np.random.default_rng(1)
    size = max(entries // ENTRIES_PER_ROW, 1)
    rows, columns = random.integers(size, size=(2, entries), dtype=np.int32)
    if form != "shuffled":
        columns.sort()
    values = random.uniform(-1, 1, entries)
    path = folder / "matrix.mtx"
    matrix = scipy.sparse.coo_array((values, (rows, columns)), shape=(size, size))
    scipy.io.mmwrite(path, matrix, symmetry="general")
    if form != "gzip":
        return path
    packed = folder / "matrix.mtx.gz"
    with path.open("rb") as source, gzip.open(packed, "wb", compresslevel=1) as target:
        shutil.copyfileobj(source, target)
    return packed


def read_with_rankbench(binary: Path, path: Path, threads: int) -> None:
    config = path.with_name("config.yaml")
    config.write_text(f"benchmarks: [{{workload: spmv, variant: cpu, matrix: {path.name}}}]\n")
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    subprocess.run([binary, "plan", config], env=environment, stdout=subprocess.DEVNULL, check=True)


def read_with_scipy(path: Path, threads: int) -> None:
    vars(importlib.import_module("scipy.io._fast_matrix_market"))["PARALLELISM"] = threads
    scipy.io.mmread(path)


def wall_and_cpu(work: Callable[[], None]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def compare(binary: Path, path: Path, threads: int, repeats: int) -> list[float]:
    """The least wall and CPU time of each reader. They take turns, so both meet the same load."""
    readers = [
        functools.partial(read_with_rankbench, binary, path, threads),
        functools.partial(read_with_scipy, path, threads),
    ]
    turns = [[time for read in readers for time in wall_and_cpu(read)] for _ in range(repeats)]
    return [min(times) for times in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/rankbench"))
    parser.add_argument("--entries", type=int, nargs="+", default=[10**7, 10**8])
    parser.add_argument("--forms", choices=FORMS, nargs="+", default=FORMS)
    parser.add_argument("--threads", type=int, nargs="+", default=[len(os.sched_getaffinity(0))])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("entries,form,threads,rankbench_s,rankbench_cpu_s,mmread_s,mmread_cpu_s")
    for entries in options.entries:
        for form in options.forms:
            with tempfile.TemporaryDirectory() as folder:
                path = write_matrix(Path(folder), entries, form)
                for threads in options.threads:
                    times = compare(options.binary, path, threads, options.repeats)
                    print(entries, form, threads, *(f"{t:.2f}" for t in times), sep=",", flush=True)


if __name__ == "__main__":
    main()
