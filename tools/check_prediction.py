#!/usr/bin/env python3
"""Compares the model of `--predict` with runs on fat trees that SimGrid's SMPI simulates."""

import argparse
import math
import shutil
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rankbench.grouping import group_by
from rankbench.report.analysis.model import Estimate, estimate, self_test
from rankbench.results.terms import Call, Replay, Row, Share, Term
from simulated_cluster import RANKS_PER_NODE, Cluster, build

BASE_RANKS = 16
TARGETS = (64, 256, 1024)
TOLERANCE = 0.15
NETWORKS = {"Full bisection": 1, "Oversubscribed 4:1": 4}


class Problem(NamedTuple):
    pattern: str
    scaling: str
    side: int  # of the grid; in weak scaling, of that on one rank


# For each pattern, sizes from mostly compute to mostly network.
PROBLEMS = (
    Problem("stencil-blocks", "strong", 65536),
    Problem("stencil-blocks", "strong", 16384),
    Problem("stencil-blocks", "weak", 2048),
    Problem("stencil-boxes", "strong", 1024),
    Problem("stencil-boxes", "weak", 256),
    Problem("cg-boxes", "strong", 1024),
    Problem("cg-boxes", "strong", 256),
    Problem("cg-boxes", "strong", 128),
    Problem("cg-boxes", "weak", 200),
    Problem("single-reduction-cg-boxes", "strong", 256),
    Problem("single-reduction-cg-boxes", "weak", 100),
    Problem("stencil-slabs", "strong", 16384),
    Problem("cg-rows", "strong", 256),
)


@dataclass(frozen=True)
class Comparison:
    problem: Problem
    ranks: int
    predicted: Estimate
    simulated_us: float

    @property
    def error(self) -> float:
        return self.predicted.time_us / self.simulated_us - 1

    @property
    def is_close(self) -> bool:
        return abs(self.error) <= TOLERANCE

    @property
    def is_in_band(self) -> bool:
        return self.predicted.low_us <= self.simulated_us <= self.predicted.high_us

    @property
    def band_width(self) -> float:
        return (self.predicted.high_us - self.predicted.low_us) / self.predicted.time_us

    @property
    def network_share(self) -> float:
        """Of the simulated run: what it takes longer than with communication off."""
        return 1 - self.predicted.compute_us / self.simulated_us


def simulate_us(cluster: Cluster, problem: Problem, ranks: int) -> float:
    (row,) = cluster.run(ranks, *problem)
    return float(row["time_us"])


def measure_share(cluster: Cluster, problem: Problem, target: int) -> Share:
    *replays, compute = cluster.run(BASE_RANKS, *problem, target, RANKS_PER_NODE)
    calls = [
        Call(Term(rows[0]["term"]), rows[0]["calls"], rows[0]["overlap_us"], [*map(replay, rows)])
        for rows in group_by(replays, lambda row: row["call"]).values()
    ]
    time_us = compute["time_us"]
    return Share(target, time_us, (time_us, time_us), calls)  # there is no noise


def replay(row: Row) -> Replay:
    ranks = row["measured_ranks"]
    nodes = math.ceil(ranks / RANKS_PER_NODE)
    return Replay(ranks, nodes, row["time_us"], row["hidden_share"])


def compare(cluster: Cluster, problem: Problem, targets: Sequence[int]) -> list[Comparison]:
    base = measure_share(cluster, problem, BASE_RANKS)
    error = self_test(base, simulate_us(cluster, problem, BASE_RANKS)).error
    return [
        Comparison(
            problem,
            ranks,
            estimate(measure_share(cluster, problem, ranks)).widened(error),
            simulate_us(cluster, problem, ranks),
        )
        for ranks in targets
    ]


def table(comparisons: list[Comparison]) -> str:
    lines = [
        "| Pattern | Scaling | Side | Ranks | Network | Simulated, µs | Predicted, µs | Error "
        "| Band, µs | In the band |",
        "|---" * 10 + "|",
    ]
    for each in comparisons:
        cells = (
            *map(str, each.problem),
            f"{each.ranks:,}",
            f"{each.network_share:.0%}",
            f"{each.simulated_us:,.1f}",
            f"{each.predicted.time_us:,.1f}",
            f"{each.error:+.1%}",
            f"{each.predicted.low_us:,.1f} to {each.predicted.high_us:,.1f}",
            "yes" if each.is_in_band else "no",
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def summary(comparisons: list[Comparison]) -> str:
    lines = [
        f"| Ranks | Median error | Worst error | Within {TOLERANCE:.0%} | In the band "
        "| Median width of the band | Network |",
        "|---" * 7 + "|",
    ]
    groups = group_by(comparisons, lambda each: f"{each.ranks:,}") | {"all": comparisons}
    for ranks, own in groups.items():
        shares = [each.network_share for each in own]
        cells = (
            ranks,
            f"{statistics.median(abs(each.error) for each in own):.1%}",
            f"{max((each.error for each in own), key=abs):+.1%}",
            f"{sum(each.is_close for each in own)} of {len(own)}",
            f"{sum(each.is_in_band for each in own)} of {len(own)}",
            f"{statistics.median(each.band_width for each in own):.0%}",
            f"{min(shares):.0%} to {max(shares):.0%}",
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", choices=TARGETS, default=TARGETS)
    options = parser.parse_args()
    if not shutil.which("smpicc"):
        raise SystemExit("smpicc is missing. Debian has it in libsimgrid-dev.")
    misses: list[Comparison] = []
    with tempfile.TemporaryDirectory() as folder:
        program = build(Path(folder))
        for name, oversubscription in NETWORKS.items():
            cluster = Cluster(program, oversubscription)
            found = [each for one in PROBLEMS for each in compare(cluster, one, options.ranks)]
            print(f"## {name}\n\n{table(found)}\n\n{summary(found)}\n", flush=True)
            if oversubscription == 1:  # the model knows nothing of shared uplinks
                misses += [each for each in found if not each.is_close]
    if misses:
        raise SystemExit(f"Off by more than {TOLERANCE:.0%} with full bisection:\n{table(misses)}")


if __name__ == "__main__":
    main()
