"""Writes prediction_terms.csv with known numbers, in the columns of its oldest form."""

import math

from folders import GPUS_PER_NODE, write_csv, write_run
from rankbench.results.terms import FILE

HEADER = (
    "case,ranks,term,call,calls,bytes,peers,overlap_us,measured_ranks,measured_nodes,"
    "measured_peers,time_us,ci95_low_us,ci95_high_us,hidden_share,reason,preempted"
)
SWEEPS = 10


def term(base, ranks, name, **cells):
    empty = dict.fromkeys(HEADER.split(","), "")
    return empty | {"case": base["case"], "ranks": ranks, "term": name} | cells


def timed(ranks, time_us):
    nodes = math.ceil(ranks / GPUS_PER_NODE)
    return {"measured_ranks": ranks, "measured_nodes": nodes, "time_us": time_us}


def share(base, ranks, compute_us, **replays):
    """`halo` and `allreduce` give the time of a call, once in each sweep, by measured ranks."""
    rows = [
        term(base, ranks, name, call=call, calls=SWEEPS, overlap_us=0, **timed(*replay))
        for call, (name, times) in enumerate(replays.items())
        for replay in times.items()
    ]
    return [*rows, term(base, ranks, "compute", **timed(base["ranks"], compute_us))]


def computing(base, times):
    """Shares without calls, and a self-test without an error."""
    times = {base["ranks"]: base["median_us"]} | times
    return [row for ranks, time_us in times.items() for row in share(base, ranks, time_us)]


def write(folder, cases, terms, **record):
    write_csv(write_run(folder, cases, **record) / FILE, terms)
    return folder
