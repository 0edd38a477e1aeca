"""The table and the sentences of `--solves`, in words that the page and the terminal share."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rankbench.report.analysis.allocation import Allocation, Cost
from rankbench.report.analysis.findings import Findings, Standings
from rankbench.report.analysis.prediction import LEAST_EFFICIENCY
from rankbench.report.layouts import split_into
from rankbench.results.cases import Case
from rankbench.wording import assignments, count, digits, duration, plural, span

HEADER = ("Ranks", "Nodes", "Rows a rank", "Time", "Efficiency", "Node-hours", "GPU-hours", "")
CURVES_SHOWN = 6  # of a benchmark, in the terminal and before the page folds the rest
NOTHING = "No case has a time to take a cost from."


@dataclass(frozen=True)
class Block:
    """One curve's part of the table."""

    title: str
    rows: list[list[str]]
    sentence: str


def introduction(findings: Findings) -> str:
    said = f"The cost of {plural(findings.solves, 'whole run')}, without set-up, reading files and "
    said += "the job's start. Time is that of one run."
    standings = (own for section in findings.sections for own in section.standings)
    predicts = any(own.outlook.predictions for own in standings)
    return f"{said} A prediction has its band in brackets." if predicts else said


def blocks(findings: Findings, first: int, end: int) -> list[Block]:
    """Of each benchmark, the curves from `first` to before `end`."""
    return [
        Block(_title(section.title, own, each), [*map(_row, each.costs)], _sentence(each))
        for section in findings.sections
        for own in section.standings
        for each in own.allocations[first:end]
    ]


def left_out(findings: Findings, shown: int) -> Iterator[str]:
    standings = (own for section in findings.sections for own in section.standings)
    if rest := sum(len(own.allocations[shown:]) for own in standings):
        yield f"tables/allocation.csv has {plural(rest, 'more curve')}."


def used_columns(shown: list[Block]) -> list[int]:
    rows = [row for block in shown for row in block.rows]
    return [column for column in range(len(HEADER)) if any(row[column] for row in rows)]


def _title(name: str, standings: Standings, allocation: Allocation) -> str:
    benchmark, curve = standings.benchmark, allocation.curve
    last = curve.cases[-1]
    size = f"size {count(last.size)}" + (" for each rank" if curve.weak else "")
    shown = {"matrix", *benchmark.varying} - {"scaling"}
    if benchmark.settings_of(last).get("partition") == last.layout and last.ranks > 1:
        shown.discard("partition")  # the layout says the same
    settings = assignments(
        benchmark.settings_of(last), (n for n in benchmark.conditions if n in shown)
    )
    if len(tunings := {benchmark.tuning_of(cost.case) for cost in allocation.costs}) == 1:
        settings = f"{settings} {tunings.pop()}".strip()
    about = ", ".join(filter(None, [curve.entrant, size, settings, split_into(curve.cases)]))
    name += f" ({standings.label})" if standings.label else ""
    counted = _counted(last, allocation.costs[0].runs)
    return f"{name}: {about}. {counted}{', which grow with the ranks' if curve.weak else ''}."


def _counted(case: Case, runs: int) -> str:
    """What the number of `--solves` counts."""
    if not case.iterations:
        return plural(runs, case.declaration.run_name)
    steps = plural(case.iterations, case.declaration.iteration_name)
    if case.has_tolerance:
        to = f"{plural(runs, 'solve')} to a tolerance of {case.setting('tolerance')}"
        return f"{to} ({steps} on {plural(case.ranks, 'rank')})"
    return f"{plural(runs, 'run')} of a fixed {steps}"


def _row(cost: Cost) -> list[str]:
    def with_band(value: float, text: Callable[[float], str]) -> str:
        if math.isnan(value):
            return ""
        band = f" ({span(*map(text, cost.band_of(value)))})" if cost.predicted else ""
        return text(value) + band

    shared = math.isnan(cost.efficiency)
    return [
        f"{cost.ranks:,}",
        f"{cost.nodes:,}",
        f"{cost.rows / cost.ranks:,.0f}",
        with_band(cost.time_us, duration),
        "" if shared else f"{digits(100 * cost.efficiency)}%",
        with_band(cost.node_hours, digits),
        with_band(cost.gpu_hours, digits),
        "predicted" if cost.predicted else "shared hardware" if shared else "measured",
    ]


def _sentence(allocation: Allocation) -> str:
    if not allocation.comparable:
        return "Its ranks shared hardware, so no count can be recommended."
    on_gpus = allocation.costs[0].gpus > 0

    def hours(cost: Cost, by_gpus: bool = on_gpus) -> str:
        number, unit = (cost.gpu_hours, "GPU") if by_gpus else (cost.node_hours, "node")
        return f"{digits(number)} {unit}-hours" + (", predicted" if cost.predicted else "")

    cheapest, fastest = allocation.cheapest(on_gpus), allocation.fastest_efficient
    if len(allocation.comparable) == 1:
        said = f"The only count to go by is {plural(cheapest.ranks, 'rank')} ({hours(cheapest)})"
        return f"{said}; measure or predict more to compare."
    said = "For the rows that it solves, the" if allocation.curve.weak else "The"
    said += f" cheapest count is {plural(cheapest.ranks, 'rank')} ({hours(cheapest)})"
    if (by_nodes := allocation.cheapest(by_gpus=False)).ranks != cheapest.ranks:
        said += f", or {by_nodes.ranks:,} if whole nodes are charged ({hours(by_nodes, False)})"
    said += f"; the fastest with at least {LEAST_EFFICIENCY:.0%} efficiency is "
    said += f"{plural(fastest.ranks, 'rank')} ({duration(fastest.time_us)} each, {hours(fastest)})"
    return f"{said}."
