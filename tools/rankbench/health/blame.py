"""Traces slow times to a host, a rank, or only the path between two of them.

The causes are tried in this order: a host's links to other hosts, the links between two hosts or
within one, a rank's links, and a single pair. A cause needs more than half of its links to be slow.
A fault between two hosts drains neither, because it may lie in a switch or at either end.
"""

from collections.abc import Iterator

import numpy as np

from rankbench.health.findings import Finding, Rule, Subject, Verdict
from rankbench.health.hierarchy import MAX_HOP
from rankbench.health.judgement import Judgement, failed_by_any
from rankbench.health.series import PAIRS, Kind, Rows, Series
from rankbench.health.statistics import Mask, Times
from rankbench.wording import digits, duration, factor

REFERENCES = {
    Rule.PEERS: "its peers' time",
    Rule.GOOD_RUN: "the time of the good run",
    Rule.LIMIT: "its limit",
}
SCOPES = {Kind.WITHIN_NODES: "within the node", Kind.BETWEEN_NODES: "to other nodes"}


def blame(judgements: list[Judgement]) -> Iterator[Finding]:
    """For the judgements of one series; that by peers is the last.

    A row is explained by the first that fails it.
    """
    series, by_peers = judgements[0].series, judgements[-1]
    failed = failed_by_any(judgements)
    if not failed.any():
        return
    before, by_others = by_peers.before, failed_by_any(judgements[:-1])
    is_old = before.was_as_slow & ~by_others if before else np.zeros_like(failed)
    culprits = list(_culprits(series, failed, by_peers.wiring))
    is_wired = series.kind is Kind.BETWEEN_NODES and any(
        each.wiring.max() > 1 for each in judgements
    )
    # Most rows are enough, since a host may have a new partner, or a bad one.
    was_slow = [is_old[rows].mean() > 0.5 for _, rows, _ in culprits]
    is_worse = failed & by_others
    for (_, rows, _), old in zip(culprits, was_slow, strict=True):
        is_worse[rows] &= old
    for (subject, rows, share), old in zip(culprits, was_slow, strict=True):
        is_as_before = old and not is_worse[rows].any()
        rows = rows[is_old[rows] == is_as_before]
        row = rows[np.argmax(series.time_us[rows])]
        judgement = next(each for each in judgements if each.failed[row])
        text = f"{share}takes {_excess(judgement, row)}"
        # A good run or a limit can fail a whole group of hosts, whose switch is the likelier cause.
        may_be_a_switch = is_wired and len(culprits) > 1 and not by_peers.failed[rows].any()
        verdict, drain = Verdict.FAIL, len(subject.hosts) == 1 and not may_be_a_switch
        if before and is_as_before:
            text += ", as in the good run"
            is_fault = before.had_failed[rows].all() and judgement.ratios[row] >= MAX_HOP
            if not (is_fault and subject.kind in ("host", "rank")):
                verdict, drain = Verdict.NOTE, False
        yield Finding(verdict, judgement.rule, text, series.case, subject, drain)


def _excess(judgement: Judgement, row: int) -> str:
    series = judgement.series
    time_us, reference_us = series.time_us[row], judgement.reference_us[row]
    both = f"{duration(time_us)} against {duration(reference_us)}"
    if series.bytes[row] / time_us >= 1e3:  # from 1 GB/s, it is the rate that people know
        rates = (digits(series.bytes[row] / own / 1e3) for own in (time_us, reference_us))
        both = f"{' against '.join(rates)} GB/s"
    return f"{factor(time_us / reference_us)} {REFERENCES[judgement.rule]} ({both})"


def _culprits(series: Series, slow: Mask, wiring: Times) -> Iterator[tuple[Subject, Rows, str]]:
    """Each with the slow rows that it explains, and the words that say how many they are."""
    unexplained = np.ones(len(slow), bool)
    if series.kind in PAIRS:
        for subject, rows in _common_causes(series, slow, wiring, unexplained):
            scope = "between them" if len(subject.hosts) > 1 else SCOPES[series.kind]
            share = (
                f"{slow[rows].sum():,} of {len(rows):,} links {scope} are slow, and the slowest "
            )
            yield subject, rows[slow[rows]], share
    for row in np.flatnonzero(slow & unexplained):
        ends = () if series.kind is Kind.WHOLE_CASE else tuple(dict.fromkeys(series.ends[row]))
        yield Subject(ends), np.array([row]), "this pair " if series.kind in PAIRS else ""


def _common_causes(
    series: Series, slow: Mask, wiring: Times, unexplained: Mask
) -> Iterator[tuple[Subject, Rows]]:
    """The largest first. Their rows are taken out of `unexplained`."""
    devices = series.record.devices
    names, host_of = series.record.hosts
    hosts = np.sort([host_of[series.rank], host_of[series.peer]], axis=0)
    if series.kind is Kind.BETWEEN_NODES:
        for host, rows in _bad_ends(hosts, slow, wiring, unexplained):
            yield Subject(whole_hosts=(str(names[host]),)), rows
    for pair in np.unique(hosts[:, slow & unexplained], axis=1).T.tolist():
        rows = np.flatnonzero((hosts[0] == pair[0]) & (hosts[1] == pair[1]))
        if len(rows) > 1 and 2 * slow[rows].sum() > len(rows):
            unexplained[rows] = False
            yield Subject(whole_hosts=tuple(str(names[host]) for host in dict.fromkeys(pair))), rows
    for rank, rows in _bad_ends(np.array([series.rank, series.peer]), slow, wiring, unexplained):
        yield Subject((devices[rank],)), rows


def _bad_ends(
    ends: Rows, slow: Mask, wiring: Times, unexplained: Mask
) -> Iterator[tuple[int, Rows]]:
    """Those with more than half of their links slow, to two other ends or more.

    Much faster kinds of path do not count for an end: one over NVLink does not pass its network
    adapter. The largest share of all links goes first, and these no longer count against the
    other end.
    """
    size = int(ends.max()) + 1
    while True:
        bad = ends[:, slow & unexplained]
        partners = np.bincount(np.unique(bad, axis=1).ravel(), minlength=size)
        least = np.full(size, np.inf)
        for own in bad:
            np.minimum.at(least, own, wiring[slow & unexplained])
        measured = np.bincount(ends[unexplained & (MAX_HOP * wiring > least[ends])], minlength=size)
        count = np.bincount(bad.ravel(), minlength=size) * (partners > 1)
        if not (is_bad := 2 * count > measured).any():
            return
        share = is_bad * count / np.bincount(ends[:, unexplained].ravel(), minlength=size).clip(1)
        worst = np.flatnonzero(share == share.max())
        for end in worst.tolist():
            yield end, np.flatnonzero(unexplained & (ends == end).any(axis=0))
        unexplained &= ~np.isin(ends, worst).any(axis=0)
