"""Applies every rule to some runs.

A run that fails by a good run, a limit, a result or telemetry must not pass by becoming slower,
noisier or less complete. At best, its verdict becomes `cannot tell`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rankbench.grouping import group_by
from rankbench.health.blame import blame
from rankbench.health.completeness import judge_case_counts, judge_rank_counts, judge_results
from rankbench.health.findings import Finding, Rule, Verdict
from rankbench.health.good_run import GoodRun, judge_by_good_run
from rankbench.health.judgement import Judgement, failed_by_any
from rankbench.health.limits import Expectations, judge_by_limits
from rankbench.health.peers import is_long_enough, judge_by_peers
from rankbench.health.records import Record
from rankbench.health.series import PAIRS, Kind, Series, series_of
from rankbench.health.statistics import MIN_GROUP, Mask
from rankbench.health.telemetry import judge_telemetry
from rankbench.results.run import Run
from rankbench.wording import listing, plural


@dataclass(frozen=True)
class Assessment:
    findings: list[Finding]  # the worst first
    judgements: dict[Series, list[Judgement]]

    def failed(self, series: Series) -> Mask:
        return failed_by_any(self.judgements[series])


def assess(
    runs: Sequence[Run],
    records: Sequence[Record],
    expected: Expectations,
    good_records: Sequence[Record] = (),
) -> Assessment:
    cases, good_cases = ([record.case for record in own] for own in (records, good_records))
    good_run = GoodRun(series for record in good_records for series in series_of(record))
    findings = [
        *judge_case_counts(runs, cases, good_cases),
        *judge_results(records, good_cases, expected.limits),
        *judge_rank_counts(records, good_records, expected.ranks_per_host),
        *judge_telemetry(records, good_records, expected),
    ]
    judgements = {
        series: _judge(series, good_run.counterpart(series), expected)
        for record in records
        for series in series_of(record)
    }
    for series, own in judgements.items():
        findings += blame(own)
        for each in own:
            verdict = Verdict.NOTE if each.before else Verdict.CANNOT_TELL
            findings += (_doubt(each.rule, series, text, verdict) for text in each.doubts[:1])
        if good_records and (lacking := ~own[1].judged).any():
            text = (
                f"the good run has nothing to compare {plural(lacking.sum(), 'time')} with: it "
                "lacks the case or the hardware, or was disturbed there; make a new good run"
            )
            findings.append(_doubt(Rule.GOOD_RUN, series, text))
    findings += _unjudged(records, judgements)
    findings += _unjudged_network(records, judgements)
    order = list(Verdict)
    return Assessment(sorted(findings, key=lambda each: order.index(each.verdict)), judgements)


def _judge(series: Series, good: Series | None, expected: Expectations) -> list[Judgement]:
    """By limits, by the good run, and by peers."""
    tolerance = expected.tolerance(series)
    by_limits = judge_by_limits(series, expected.limits)
    by_peers = judge_by_peers(series, tolerance)
    if not good:
        return [by_limits, Judgement.blank(series, Rule.GOOD_RUN), by_peers]
    before = judge_by_peers(good, tolerance)
    return [by_limits, judge_by_good_run(by_peers, before, tolerance), by_peers]


def _doubt(
    rule: Rule, series: Series, text: str, verdict: Verdict = Verdict.CANNOT_TELL
) -> Finding:
    scope = f"{series.kind.value.replace('-', ' ')}, " if series.kind in PAIRS else ""
    return Finding(verdict, rule, scope + text, series.case)


def _unjudged_network(
    records: Sequence[Record], judgements: dict[Series, list[Judgement]]
) -> Iterator[Finding]:
    """The links between two hosts share one path, so they are no peers for a fault of that."""
    networks = [series for series in judgements if series.kind is Kind.BETWEEN_NODES]
    for series in networks:
        by_limits, by_good_run, _ = judgements[series]
        hosts = np.unique(series.record.hosts[1][[series.rank, series.peer]])
        if len(hosts) == 2 and not (by_limits.judged | by_good_run.judged).all():
            text = (
                "the network was not judged: the one path between two hosts has no peers; "
                "use three hosts or more, --against or --expect"
            )
            yield Finding(Verdict.NOTE, Rule.PEERS, text, series.case)
    if not networks and any(len(set(record.hosts[0]) - {""}) > 1 for record in records):
        text = "the network was not judged: no case timed the links between hosts"
        yield Finding(Verdict.NOTE, Rule.PEERS, text)


def _unjudged(
    records: Sequence[Record], judgements: dict[Series, list[Judgement]]
) -> Iterator[Finding]:
    """What no rule could judge must not pass."""
    by_record = group_by(judgements, lambda series: series.record)
    for own in group_by(records, lambda record: record.case.run).values():
        job_ranks = max(record.case.ranks for record in own)
        seen, doubts = np.zeros(job_ranks, bool), []
        for series in (series for record in own for series in by_record.get(record, [])):
            judged = np.any([each.judged for each in judgements[series]], axis=0)
            if series.kind is Kind.WHOLE_CASE:
                seen[: series.case.ranks] |= judged[0]
                continue
            seen[series.rank[judged]] = seen[series.peer[judged]] = True
            # A case on part of the job is covered by those on all of it.
            left = np.flatnonzero(~judged)
            if len(left) and series.case.ranks == job_ranks and is_long_enough(series, left):
                text = f"too few peers for {plural(len(left), 'time')}: a group needs {MIN_GROUP}"
                doubts.append(_doubt(Rule.PEERS, series, text))
        yield from doubts
        if not (doubts or seen.all()):
            ranks = np.flatnonzero(~seen)
            text = (
                f"no case can judge rank{'s' * (len(ranks) > 1)} {listing(map(str, ranks))}: that "
                "takes equal, large work on all ranks, as in configs/health.yaml"
            )
            yield Finding(Verdict.CANNOT_TELL, Rule.PEERS, text)
