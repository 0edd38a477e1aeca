#!/usr/bin/env python3
"""Rewrites the figures of docs/transports.md from a run of configs/shared-gpu.yaml."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from performance_tables import PLACE, ROOT, Problem, table
from rankbench.grouping import group_by
from rankbench.results.cases import Case, read_cases
from rankbench.results.run import find_runs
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
        row = [f"{size:,}", *map(digits, (*ours, nccl)), factor(nccl / ours[0]), "", ""]
        if any(case.values(["comm", "allreduce"]) == ("nccl", "one-shot") for case in own):
            gathered = fastest(own, ["nccl"], 4, allreduce="one-shot")
            row[-2:] = digits(gathered), factor(gathered / ours[0])
        rows.append(row)
    header = ["Allreduce on 4 ranks, bytes", *(f"`{comm}`, µs" for comm in DIRECT)]
    header += ["NCCL's fastest allreduce, µs", "Speed-up of `ipc`"]
    return table([*header, "`one-shot` on NCCL's allgather, µs", "Speed-up of `ipc`"], rows)


FIGURES = {"solvers": (SOLVERS, solvers), "sums": (("collective",), sums)}


def with_figures(page: str, folder: Path) -> str:
    run, *others = find_runs([folder])
    cases, facts = read_cases([run]), run.facts
    if others or not all(case.sound for case in cases):
        raise InputError(f"{folder}: needs one run, with no case wrong, skipped or preempted")
    if not any(case.workload == "collective" for case in cases):
        raise InputError(f"{folder}: the run did not get as far as the allreduce")
    machine = (
        f"On one {run.machine}, with NCCL {facts['libraries.nccl']} and "
        f"NVSHMEM {facts['libraries.nvshmem']}:"
    )

    def fill(place: re.Match[str]) -> str:
        workloads, figure = FIGURES[place[1]]
        own = [case for case in cases if case.workload in workloads]
        return f"<!-- {place[1]} -->\n\n{machine}\n\n{figure(own)}\n\n<!-- end -->"

    return PLACE.sub(fill, page)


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
