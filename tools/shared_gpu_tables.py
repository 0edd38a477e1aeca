#!/usr/bin/env python3
"""Rewrites the figures of docs/transports.md from a run of configs/shared-gpu.yaml."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from performance_tables import PLACE, ROOT, Problem, Suite, table
from rankbench.grouping import group_by
from rankbench.results.cases import Case
from rankbench.results.table import InputError
from rankbench.wording import digits, factor

PAGE = ROOT / "docs/transports.md"
SOLVERS = ("cg", "jor")
DIRECT = ("ipc", "nvshmem")
NCCLS_OWN = ("native", "ring", "tree")


def fastest(cases: Sequence[Case], comms: Sequence[str], ranks: int, **keys: str) -> float:
    times = [
        case.time_us
        for case in cases
        if case.setting("comm") in comms
        and case.ranks == ranks
        and all(case.setting(key) == value for key, value in keys.items())
    ]
    if not times:
        raise InputError(f"the run lacks a case of {comms[0]} on {ranks} ranks")
    return min(times)


def solvers(cases: Sequence[Case]) -> str:
    problems = group_by(cases, lambda case: Problem({"tuned": case}).name)
    ratios: dict[tuple[str, str], list[float]] = {}
    rows = []
    for name, of_problem in problems.items():
        row = [name]
        for workload in SOLVERS:
            own = [case for case in of_problem if case.workload == workload]
            alone = fastest(own, DIRECT, 1)
            row.append(digits(alone))
            for comm in DIRECT:
                ratios.setdefault((workload, comm), []).append(fastest(own, [comm], 4) / alone)
                row.append(factor(ratios[workload, comm][-1]))
        rows.append(row)
    for name, summary in (("geometric mean", geometric_mean), ("at worst", max)):
        rows.append([f"**{name}**"])
        for workload in SOLVERS:
            rows[-1] += ["", *(f"**{factor(summary(ratios[workload, comm]))}**" for comm in DIRECT)]
    header = ["Matrix, rows"]
    for workload in SOLVERS:
        header += [f"`{workload}` on 1 rank, µs", *(f"4 ranks, `{comm}`" for comm in DIRECT)]
    over_nccl = next(case for case in cases if case.setting("comm") == "nccl")
    return (
        f"{table(header, rows)}\n\nUnder `nccl`, an iteration of `cg` on "
        f"{Problem({'tuned': over_nccl}).name} takes {digits(over_nccl.time_us)} µs on four ranks."
    )


def sums(cases: Sequence[Case]) -> str:
    rows = []
    for size, own in group_by(cases, lambda case: int(case.message_bytes)).items():
        ours = [fastest(own, [comm], 4) for comm in DIRECT]
        nccl = min(fastest(own, ["nccl"], 4, allreduce=name) for name in NCCLS_OWN)
        gathered = fastest(own, ["nccl"], 4, allreduce="one-shot")
        peers = (
            cell for time in (nccl, gathered) for cell in (digits(time), factor(time / ours[0]))
        )
        rows.append([f"{size:,}", *map(digits, ours), *peers])
    header = ["Allreduce on 4 ranks, bytes", *(f"`{comm}`, µs" for comm in DIRECT)]
    header += ["NCCL's fastest allreduce, µs", "Speed-up of `ipc`"]
    return table([*header, "`one-shot` on NCCL's allgather, µs", "Speed-up of `ipc`"], rows)


def with_figures(page: str, folder: Path) -> str:
    suite = Suite(folder)
    cases, facts = suite.cases, suite.run.facts
    collectives = [case for case in cases if case.workload == "collective"]
    if suite.has_skipped or not collectives:
        raise InputError(f"{folder}: needs a run of shared-gpu.yaml with no case skipped")
    figures = (
        f"On one {suite.run.machine}, with NCCL {facts['libraries.nccl']} and "
        f"NVSHMEM {facts['libraries.nvshmem']}:",
        solvers([case for case in cases if case.workload in SOLVERS]),
        sums(collectives),
    )
    return PLACE.sub(
        lambda place: "\n\n".join([f"<!-- {place[1]} -->", *figures, "<!-- end -->"]), page
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the result folder")
    try:
        text = with_figures(PAGE.read_text("utf-8"), parser.parse_args().folder)
    except InputError as error:
        sys.exit(str(error))
    PAGE.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
