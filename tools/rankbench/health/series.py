"""A case's times, sorted into series whose members do the same work."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rankbench.grouping import group_by
from rankbench.health.records import Record
from rankbench.health.statistics import Mask, Times
from rankbench.results.cases import RESOLUTION_US, Case
from rankbench.results.devices import Device
from rankbench.results.workloads import Trait

Rows = NDArray[np.int64]

# Below these, a remainder of the split outweighs the hardware.
MIN_UNKNOWNS_PER_RANK = 50_000
MIN_GRID_ROWS_PER_RANK = 32
# Ranks get equal counts of non-zeros, which is equal work only if the rows are alike.
EVEN_MATRICES = ("", "laplace2d", "laplace3d", "laplace3d27", "random")
# With fewer nodes, the pairs at one position are too few to show a small fault.
MIN_NODES_FOR_POSITIONS = 8


class Kind(Enum):
    COMPUTE = "compute"
    COPY = "copies"
    WITHIN_NODES = "within-nodes"
    BETWEEN_NODES = "between-nodes"
    WHOLE_CASE = "whole-case"  # one time, since its ranks' times cannot be compared


PAIRS = (Kind.WITHIN_NODES, Kind.BETWEEN_NODES)
LINKS = (Kind.COPY, *PAIRS)
WIRED_BY_POSITION = (Kind.COPY, Kind.WITHIN_NODES)


@dataclass(frozen=True, eq=False)
class Series:
    """The arrays have a row for each rank or pair. A lone rank is its own peer."""

    record: Record
    kind: Kind
    rank: Rows
    peer: Rows
    time_us: Times  # for a solver, of one sweep
    bytes: Times  # that move in that time; NaN if the workload counts none

    @property
    def case(self) -> Case:
        return self.record.case

    @cached_property
    def ends(self) -> list[tuple[Device, Device]]:
        devices = self.record.devices
        pairs = zip(self.rank.tolist(), self.peer.tolist(), strict=True)
        return [(devices[rank], devices[peer]) for rank, peer in pairs]

    @cached_property
    def position_pairs(self) -> Rows:
        """Of each row, a number for the positions of its two ranks in their nodes."""
        low, high = np.sort(self.record.positions[[self.rank, self.peer]], axis=0)
        return np.asarray(high * (high + 1) // 2 + low)

    @cached_property
    def classes(self) -> list[tuple[Hashable, Hashable]]:
        """Of each row: its models, and within a node which of the node's ranks it joins."""
        models = [frozenset((first.model, second.model)) for first, second in self.ends]
        if self.kind not in WIRED_BY_POSITION:
            return [(own, None) for own in models]
        return list(zip(models, self.position_pairs.tolist(), strict=True))

    def is_mixed(self, group: Rows) -> bool:
        """Whether a group of peers holds links of several positions."""
        if self.kind not in WIRED_BY_POSITION:
            return False
        return bool(np.ptp(self.position_pairs[group]))

    @cached_property
    def peer_groups(self) -> list[Rows]:
        """The GPUs of a node may be wired unequally, so each position is a group where it can."""
        sizes = Counter(self.classes)
        keys = [own if sizes[own] >= MIN_NODES_FOR_POSITIONS else own[0] for own in self.classes]
        return [np.array(rows) for rows in group_by(range(len(keys)), keys.__getitem__).values()]


def series_of(record: Record) -> list[Series]:
    """None for a case without a valid time. Rows without a time are left out."""
    if not record.case.succeeded:
        return []
    return [series for series in _all_series(record) if len(series.rank)]


def _all_series(record: Record) -> Iterator[Series]:
    case = record.case
    if rows := record.links:
        names, host_of = record.hosts
        first, second = host_of[rows["rank"]], host_of[rows["peer"]]
        alone, placed = rows["rank"] == rows["peer"], (names[first] != "") & (names[second] != "")
        kinds = alone, placed & (first == second) & ~alone, placed & (first != second)
        columns = rows["rank"], rows["peer"], rows["time_us"], rows["bytes"]
        for kind, chosen in zip(LINKS, kinds, strict=True):
            yield _series(record, kind, *(column[chosen] for column in columns))
    elif work_is_equal(case):
        if rows := record.ranks:
            share = np.full(len(rows["rank"]), case.bytes / case.ranks / case.sweeps)
            times = rows["compute_us"] / case.sweeps
            yield _series(record, Kind.COMPUTE, rows["rank"], rows["rank"], times, share)
    else:
        only, share = np.zeros(1, np.int64), np.array([case.bytes / case.ranks / case.sweeps])
        yield _series(record, Kind.WHOLE_CASE, only, only, np.array([case.time_us]), share)


def _series(
    record: Record, kind: Kind, rank: Rows, peer: Rows, time_us: Times, moved: Times
) -> Series:
    kept = is_time(time_us)
    times = np.fmax(time_us[kept], RESOLUTION_US)
    return Series(record, kind, rank[kept], peer[kept], times, moved[kept])


def is_time(time_us: Times) -> Mask:
    return np.isfinite(time_us) & (time_us >= 0)


def work_is_equal(case: Case) -> bool:
    if (
        case.has(Trait.SQUARE_MESH)
        and case.global_size < (MIN_GRID_ROWS_PER_RANK * case.ranks) ** 2
    ):
        return False
    return (
        not case.has(Trait.NETWORK_ONLY)
        and not case.has(Trait.UNEVEN_SHARES)
        and case.setting("matrix") in EVEN_MATRICES
        and case.global_size >= MIN_UNKNOWNS_PER_RANK * case.ranks
    )
