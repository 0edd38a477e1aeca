"""prediction_terms.csv: what `run --predict` measured for a case at each target rank count."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from rankbench.grouping import group_by
from rankbench.results.cases import Case
from rankbench.results.details import read_details
from rankbench.results.table import InputError

FILE = "prediction_terms.csv"
NUMBERS = (
    *("ranks", "call", "calls", "peers", "overlap_us", "measured_ranks", "measured_nodes"),
    *("time_us", "ci95_low_us", "ci95_high_us", "hidden_share"),
)
# Older files have only the first of these, and newer ones only the others.
OPTIONAL_NUMBERS = (
    "measured_peers",
    *("node_ranks", "measured_node_ranks", "wait_ranks", "wait_us", "wait_step_us"),
)
NEEDED = ("ranks", "measured_ranks", "measured_nodes", "time_us")
NEEDED_OF_CALL = ("call", "calls", "overlap_us")

Row = dict[str, Any]


class Term(Enum):
    COMPUTE = "compute"
    HALO = "halo"
    ALLREDUCE = "allreduce"


@dataclass(frozen=True)
class Replay:
    """One call, timed alone on some of the job's ranks."""

    ranks: int
    nodes: int
    time_us: float
    hidden_share: float = 1  # how much of it goes on while the rank computes
    joined: float = 1  # the share's messages for each one of the replay; above 1 in older files


@dataclass(frozen=True)
class Call:
    """A halo exchange or an allreduce that a share makes."""

    term: Term
    count: int  # in one run
    overlap_us: float  # of work between its begin and its end
    replays: list[Replay]  # by ranks


@dataclass(frozen=True)
class Wait:
    """What the ranks of one run lose by waiting for the slowest among them."""

    ranks: int  # among so many, which may be fewer than the target has
    time_us: float
    step_us: float  # what each doubling of the ranks has added


@dataclass(frozen=True)
class Share:
    """One run of one rank among `ranks`. With a reason, it has no times."""

    ranks: int
    compute_us: float = math.nan
    compute_interval_us: tuple[float, float] = (math.nan, math.nan)
    calls: list[Call] = field(default_factory=list)
    reason: str = ""
    wait: Wait | None = None
    node_ranks: int | None = None  # on a node of the target; older files do not tell
    unfilled: float = 1  # the ranks on a node of the target, for each that the share's node had


def read_shares(cases: Iterable[Case]) -> dict[Case, list[Share]]:
    """By ranks, for the cases that predictions start from."""
    details = read_details(
        cases, FILE, NUMBERS, OPTIONAL_NUMBERS, ("term", "reason"), ["preempted"]
    )
    shares = {}
    for case, columns in details.items():
        cells = zip(*(values.tolist() for values in columns.values()), strict=True)
        rows = [dict(zip(columns, row, strict=True)) for row in cells]
        for row in rows:
            _check(case, row)
        targets = group_by(rows, lambda row: int(row["ranks"]))
        found = (_share(ranks, own) for ranks, own in sorted(targets.items()))
        shares[case] = [share for share in found if share]
    return shares


def _check(case: Case, row: Row) -> None:
    where = f"{case.run.folder / FILE}: case {case.case}"
    try:
        row["term"] = Term(row["term"].strip())
    except ValueError:
        raise InputError(f"{where}: no such term: {row['term']!r}") from None
    needed = NEEDED if row["term"] is Term.COMPUTE else NEEDED + NEEDED_OF_CALL
    for name in ["ranks"] if row["reason"] else needed:
        if not (1 if name.endswith("ranks") else 0) <= row[name] < math.inf:
            raise InputError(f"{where}: {name} is missing or out of range")
    for name in OPTIONAL_NUMBERS:
        if not (1 if name.endswith("ranks") else 0) <= _or(row[name], 1) < math.inf:
            raise InputError(f"{where}: {name} is out of range")
    if not 0 <= _or(row["hidden_share"], 0) <= 1:
        raise InputError(f"{where}: hidden_share is not from 0 to 1")
    if row["ci95_low_us"] > row["time_us"] or row["time_us"] > row["ci95_high_us"]:
        raise InputError(f"{where}: time_us lies outside its interval")


def _share(ranks: int, rows: list[Row]) -> Share | None:
    """A target's `compute` row comes last, so without it the run has not finished the target."""
    compute = next((row for row in reversed(rows) if row["term"] is Term.COMPUTE), None)
    if not compute:
        return None
    if compute["reason"]:
        return Share(ranks, reason=compute["reason"])
    # A resumed run may have measured a replay again.
    replays = {(r["call"], r["measured_ranks"]): r for r in rows if r["term"] is not Term.COMPUTE}
    if any(row["preempted"] for row in (compute, *replays.values())):
        return Share(ranks, reason="threads were preempted while its terms were measured")
    calls = group_by((replays[key] for key in sorted(replays)), lambda row: row["call"])
    time_us = compute["time_us"]
    interval = (_or(compute["ci95_low_us"], time_us), _or(compute["ci95_high_us"], time_us))
    wait = Wait(
        int(_or(compute["wait_ranks"], ranks)),
        _or(compute["wait_us"], 0),
        _or(compute["wait_step_us"], 0),
    )
    return Share(
        ranks,
        time_us,
        interval,
        [_call(own) for own in calls.values()],
        wait=wait,
        node_ranks=int(_or(compute["node_ranks"], 0)) or None,
        unfilled=max(_or(compute["node_ranks"] / compute["measured_node_ranks"], 1), 1),
    )


def _call(rows: list[Row]) -> Call:
    replays = [
        Replay(
            int(row["measured_ranks"]),
            int(row["measured_nodes"]),
            row["time_us"],
            _or(row["hidden_share"], 1),
            _or(row["peers"] / row["measured_peers"], 1) if row["measured_peers"] else 1,
        )
        for row in rows
    ]
    return Call(rows[-1]["term"], int(rows[-1]["calls"]), rows[-1]["overlap_us"], replays)


def _or(number: float, default: float) -> float:
    return default if math.isnan(number) else number
