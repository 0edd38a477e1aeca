#!/usr/bin/env python3
"""Writes matrices of the kinds that fill the SuiteSparse collection, as Matrix Market files.

They have 0.5 to 41 million entries with random values, and are the same in every run. Those whose
names begin with "definite" are meshes with symmetric positive definite values, for the solvers.
The shuffled ones stand for a mesher's own order, which is nearly random.
"""

import argparse
import functools
from collections.abc import Callable
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io  # type: ignore[import-untyped, unused-ignore]
from numpy.typing import NDArray
from scipy import sparse, spatial
from scipy.sparse import csgraph  # type: ignore[import-untyped, unused-ignore]

Matrix = Any  # SciPy has no type stubs
SEED = 20261225
MORTON_BITS = 10
MAX_SHRINK = 1000


def from_entries(rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]) -> Matrix:
    return sparse.coo_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape).tocsr()


def undirected(starts: NDArray[Any], ends: NDArray[Any], nodes: int) -> Matrix:
    graph = from_entries(starts, ends, (nodes, nodes))
    return graph + graph.T


def by_cuthill_mckee(matrix: Matrix) -> Matrix:
    order = csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=True)
    return matrix[order][:, order]


def with_blocks(matrix: Matrix, unknowns_per_node: int) -> Matrix:
    return sparse.kron(matrix, np.ones((unknowns_per_node,) * 2, np.float32), "csr")


class Patterns:
    """Where the entries of each kind are."""

    def __init__(self, random: np.random.Generator, shrink: int) -> None:
        self.random, self.shrink = random, shrink

    def points(self, count: int, dimensions: int) -> NDArray[np.float64]:
        """In Morton order, so that near points have near numbers."""
        points = self.random.random((count // self.shrink, dimensions))
        cells = (points * 2**MORTON_BITS).astype(np.int64)
        keys = np.zeros(len(points), np.int64)
        for bit, axis in np.ndindex(MORTON_BITS, dimensions):
            keys |= (cells[:, axis] >> bit & 1) << (bit * dimensions + axis)
        return points[np.argsort(keys)]

    def near(self, nodes: NDArray[Any], median_distance: int, count: int) -> NDArray[np.int64]:
        """Another node for each, at a distance with a heavy tail."""
        distances = self.random.standard_cauchy(len(nodes)) * median_distance
        others = nodes + distances.clip(-count, count).astype(np.int64)
        return np.asarray(np.clip(others, 0, count - 1))

    def mesh(self, nodes: int, dimensions: int) -> Matrix:
        points = self.points(nodes, dimensions)
        cells, corners = spatial.Delaunay(points).simplices, dimensions + 1
        rows, columns = np.repeat(cells, corners, axis=1), np.tile(cells, corners)
        return from_entries(rows.ravel(), columns.ravel(), (len(points), len(points)))

    def shuffled(self, matrix: Matrix) -> Matrix:
        order = self.random.permutation(matrix.shape[0])
        return matrix[order][:, order]

    def geometric(self) -> Matrix:
        """Points in a square, joined where they are close."""
        points = self.points(1_700_000, 2)
        radius = 0.55 * np.sqrt(np.log(len(points)) / len(points))
        pairs = spatial.cKDTree(points).query_pairs(radius, output_type="ndarray")
        return undirected(pairs[:, 0], pairs[:, 1], len(points))

    def road(self) -> Matrix:
        """A spanning tree over near points, with one more road from every third."""
        points = self.points(5_000_000, 2)
        count = len(points)
        distances, nearest = spatial.cKDTree(points).query(points, 5, workers=4)
        places = np.repeat(np.arange(count), 4), nearest[:, 1:].ravel()
        tree = csgraph.minimum_spanning_tree(
            sparse.csr_matrix((distances[:, 1:].ravel(), places), (count, count))
        )
        return tree + tree.T + undirected(np.arange(0, count, 3), nearest[::3, 4], count)

    def kronecker(self) -> Matrix:
        """The graph of Graph500, with shuffled nodes."""
        scale = 21 - self.shrink.bit_length()
        starts = ends = np.zeros(16 << scale, np.int32)
        for _ in range(scale):
            draws = self.random.random(len(starts), np.float32)
            starts = 2 * starts + (draws > 0.76)
            ends = 2 * ends + ((draws > 0.57) & (draws <= 0.76) | (draws > 0.95))
        labels = self.random.permutation(1 << scale)
        return undirected(labels[starts], labels[ends], 1 << scale)

    def mycielskian(self) -> Matrix:
        graph = sparse.csr_matrix([[0, 1], [1, 0]], dtype=np.float32)
        for _ in range(13 if self.shrink == 1 else 7):
            ones = sparse.csr_matrix(np.ones((graph.shape[0], 1), np.float32))
            blocks = [[graph, graph, None], [graph, None, ones], [None, ones.T, None]]
            graph = sparse.bmat(blocks, "csr")
        return graph

    def web(self) -> Matrix:
        """Pages link to near ones, and now and then to a popular one."""
        pages, random = 2_300_000 // self.shrink, self.random
        starts = np.repeat(np.arange(pages), np.minimum(random.zipf(1.9, pages) + 2, 3000))
        near = self.near(starts, 40, pages)
        by_popularity = random.permutation(pages)
        popular = by_popularity[(pages * random.random(len(starts)) ** 6).astype(np.int64)]
        ends = np.where(random.random(len(starts)) < 0.85, near, popular)
        return from_entries(starts, ends, (pages, pages))

    def circuit(self) -> Matrix:
        """Mostly short wires, and 12 supply rails that reach a tenth of the nodes each."""
        nodes, random = 2_900_000 // self.shrink, self.random
        starts = np.repeat(np.arange(nodes), random.integers(1, 4, nodes))
        ends = self.near(starts, 9, nodes)
        rails = np.repeat(random.integers(0, nodes, 12), nodes // 10)
        supplied = random.integers(0, nodes, len(rails))
        return undirected(np.r_[starts, rails], np.r_[ends, supplied], nodes) + sparse.eye(nodes)

    def saddle(self) -> Matrix:
        """The optimality conditions of a problem whose constraint is a 27-point stencil."""
        side = round(91 / self.shrink ** (1 / 3))
        line = sparse.diags([1.0] * 3, [-1, 0, 1], (side, side))
        stencil = sparse.kron(sparse.kron(line, line), line, "csr")
        return sparse.bmat([[sparse.eye(side**3), stencil.T], [stencil, None]], "csr")

    def covering(self) -> Matrix:
        """A set-covering problem: few long rows, and many short columns."""
        items, sets = 4300, 1_100_000 // self.shrink
        columns = np.repeat(np.arange(sets), self.random.integers(6, 13, sets))
        rows = (items * self.random.random(len(columns)) ** 2).astype(np.int64)
        return from_entries(rows, columns, (items, sets))


KINDS: dict[str, Callable[[Patterns], Matrix]] = {
    "tetrahedra": lambda make: by_cuthill_mckee(make.mesh(600_000, 3)),
    "triangles": lambda make: make.mesh(1_500_000, 2),
    "elasticity": lambda make: with_blocks(by_cuthill_mckee(make.mesh(210_000, 3)), 3),
    "small-elasticity": lambda make: with_blocks(make.mesh(21_000, 3), 3),
    "shell": lambda make: with_blocks(make.mesh(130_000, 2), 6),
    "geometric": Patterns.geometric,
    "road": Patterns.road,
    "kronecker": Patterns.kronecker,
    "mycielskian": Patterns.mycielskian,
    "web": Patterns.web,
    "circuit": Patterns.circuit,
    "saddle": Patterns.saddle,
    "covering": Patterns.covering,
    "dense": lambda make: np.ones((2000 // make.shrink, 2000), np.float32),
    "definite-small-plate": lambda make: make.mesh(75_000, 2),
    "definite-plate": lambda make: make.mesh(1_000_000, 2),
    "definite-solid": lambda make: by_cuthill_mckee(make.mesh(150_000, 3)),
    "definite-large-solid": lambda make: by_cuthill_mckee(make.mesh(900_000, 3)),
    "definite-blocks": lambda make: with_blocks(by_cuthill_mckee(make.mesh(168_000, 3)), 3),
    "definite-shuffled-solid": lambda make: make.shuffled(make.mesh(150_000, 3)),
    "definite-shuffled-plate": lambda make: make.shuffled(make.mesh(2_000_000, 2)),
    "definite-shuffled-blocks": lambda make: with_blocks(make.shuffled(make.mesh(23_000, 3)), 3),
}


def definite(matrix: Matrix) -> Matrix:
    """The Laplacian of a graph with these weights, plus a little on the diagonal."""
    weights = abs(sparse.triu(matrix, 1))
    weights += weights.T
    return sparse.diags(np.round(1.001 * np.ravel(weights.sum(axis=1)), 7)) - weights


def write_matrix(folder: Path, shrink: int, kind: str) -> str:
    """Returns a line about it."""
    random = np.random.default_rng([SEED, *kind.encode()])
    matrix = sparse.csr_matrix(KINDS[kind](Patterns(random, shrink)), dtype=np.float64)
    matrix.sum_duplicates()
    matrix.data = np.round(random.uniform(-1, 1, matrix.nnz), 7)
    if kind.startswith("definite"):
        matrix = definite(matrix)
    path = folder / f"{kind}.mtx"
    with path.open("wb") as file:
        scipy.io.mmwrite(file, matrix, symmetry="general")
    return f"{path}: {matrix.shape[0]:,} x {matrix.shape[1]:,}, {matrix.nnz:,} entries"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="files of the same names are replaced")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    options = parser.parse_args()
    if not 1 <= options.shrink <= MAX_SHRINK:
        parser.error(f"--shrink must be from 1 to {MAX_SHRINK}")
    write = functools.partial(write_matrix, options.folder, options.shrink)
    try:
        options.folder.mkdir(parents=True, exist_ok=True)
        with Pool() as pool:
            for line in pool.imap_unordered(write, set(options.kinds)):
                print(line, flush=True)
    except OSError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
