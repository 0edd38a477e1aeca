#!/usr/bin/env python3
"""Times a whole `rankbench run` of one SpMV on a mesh file, split by METIS and into rows.

The mesh is a cube of tetrahedra whose nodes are numbered at random, which is the worst order.
"""

import argparse
import csv
import itertools
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.io  # type: ignore[import-untyped, unused-ignore]
import scipy.sparse  # type: ignore[import-untyped, unused-ignore]

NODES_IN_A_ROW = 15


def write_mesh(path: Path, entries: int, unknowns: int) -> None:
    side = round((entries / NODES_IN_A_ROW / unknowns**2) ** (1 / 3))
    steps = [scipy.sparse.eye(side, k=step, dtype=np.int8) for step in (0, 1)]
    forward = sum(
        scipy.sparse.kron(scipy.sparse.kron(x, y, "csr"), z, "csr")
        for x, y, z in itertools.product(steps, repeat=3)
    )
    order = np.random.default_rng(1).permutation(side**3)
    nodes = scipy.sparse.csr_matrix(forward)[order][:, order]
    matrix = scipy.sparse.kron(nodes + nodes.T, np.ones((unknowns, unknowns), np.int8), "coo")
    scipy.io.mmwrite(path, matrix, field="pattern", symmetry="general")


def time_run(binary: Path, mesh: Path, ranks: int, partition: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        config, out = Path(folder, "config.yaml"), Path(folder, "out")
        config.write_text(
            f"benchmarks: [{{workload: spmv, variant: cpu, matrix: '{mesh}', cache: hot,\n"
            f"              partition: {partition}, min_samples: 1, max_seconds: 0}}]\n"
        )
        command = ["mpirun", "-n", str(ranks), str(binary), "run", str(config), "--out", str(out)]
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        seconds = time.perf_counter() - start
        (row,) = csv.DictReader((out / "results.csv").read_text().splitlines())
    metis = float(row["partition_us"] or 0) / 1e6
    return [row["nnz"], partition, f"{metis:.1f}", f"{seconds:.1f}", row["halo_bytes"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/rankbench"))
    parser.add_argument("--entries", type=int, nargs="+", default=[7500000, 30000000])
    parser.add_argument("--unknowns", type=int, nargs="+", default=[1, 3], help="of a node")
    parser.add_argument("--ranks", type=int, default=8)
    options = parser.parse_args()
    print("unknowns,entries,partition,partition_s,run_s,halo_bytes")
    for unknowns, entries in itertools.product(options.unknowns, options.entries):
        with tempfile.TemporaryDirectory() as folder:
            mesh = Path(folder, "mesh.mtx")
            write_mesh(mesh, entries, unknowns)
            for partition in ("graph", "rows"):
                cells = time_run(options.binary, mesh, options.ranks, partition)
                print(unknowns, *cells, sep=",", flush=True)


if __name__ == "__main__":
    main()
