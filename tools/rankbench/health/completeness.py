"""Judges whether every case, result and rank is there and right."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from rankbench.health.findings import Finding, Rule, Subject, Verdict
from rankbench.health.good_run import problem_of
from rankbench.health.limits import Limit
from rankbench.health.records import Record
from rankbench.health.series import is_time, work_is_equal
from rankbench.results.cases import Case
from rankbench.results.run import Run
from rankbench.wording import listing, plural

NAMED_RANK = re.compile(r"(?:^|; |also wrong: )rank (\d+) on ")  # as kernels/lib/trial.c writes
NAMED_SENDER = re.compile(r"the message from rank (\d+) ")
MAX_NAMED_RANKS = 8


def judge_results(
    records: Iterable[Record], good_cases: Sequence[Case], limits: Sequence[Limit]
) -> Iterator[Finding]:
    cannot_run = {problem_of(case) for case in good_cases if case.status == "skipped"}
    for record in records:
        case = record.case
        said = f"{case.status}: {case.reason}".removesuffix(": ")
        if case.status == "skipped":
            is_needed = problem_of(case) not in cannot_run or any(
                limit.selects(case) for limit in limits
            )
            yield Finding(
                Verdict.CANNOT_TELL if is_needed else Verdict.NOTE, Rule.RESULT, said, case
            )
        elif case.unchecked:
            yield Finding(Verdict.CANNOT_TELL, Rule.RESULT, "its result has no check", case)
        elif not case.succeeded:
            for subject, drain in _suspects(record) or [(Subject(), False)]:
                yield Finding(Verdict.FAIL, Rule.RESULT, said, case, subject, drain)
        if case.succeeded:
            yield from _missing_ranks(record)


def _suspects(record: Record) -> list[tuple[Subject, bool]]:
    """Those that a bad case's reason names, and whether the fault lies in their host."""
    case = record.case
    if case.status != "wrong":  # the rank that reports an error or a hang is often not its cause
        return []
    named, senders = (
        [record.devices[rank] for rank in map(int, names.findall(case.reason)) if rank < case.ranks]
        for names in (NAMED_RANK, NAMED_SENDER)
    )
    if not (named and senders):
        return [(Subject((device,)), True) for device in named]
    # Either end can spoil a message, and the reason has the sender of the worst one only.
    pair = Subject((named[0], senders[0]))
    return [(pair, len(pair.hosts) == 1), *((Subject((device,)), False) for device in named[1:])]


def _missing_ranks(record: Record) -> Iterator[Finding]:
    """A file that is cut short says nothing against a host, so none is drained."""
    case, ranks = record.case, np.arange(record.case.ranks)
    missing = {"placement.csv": [device.rank for device in record.devices if not device.host]}
    if rows := record.links:
        ends, timed = np.array([rows["rank"], rows["peer"]]), is_time(rows["time_us"])
        missing["links.csv"] = np.union1d(np.setdiff1d(ranks, ends), ends[:, ~timed]).tolist()
    elif work_is_equal(case):
        rows = record.ranks
        present = rows["rank"][is_time(rows["compute_us"])] if rows else ranks[:0]
        missing["ranks.csv"] = np.setdiff1d(ranks, present).tolist()
    for file, absent in missing.items():
        if len(absent) > MAX_NAMED_RANKS:
            text = f"{file} lacks {len(absent):,} ranks: {listing(map(str, absent))}"
            yield Finding(Verdict.FAIL, Rule.COMPLETE, text, case)
            continue
        for rank in absent:
            subject = Subject((record.devices[rank],))
            yield Finding(Verdict.FAIL, Rule.COMPLETE, f"is missing in {file}", case, subject)


def judge_case_counts(
    runs: Iterable[Run], cases: Sequence[Case], good_cases: Iterable[Case]
) -> Iterator[Finding]:
    finished = Counter(case.run for case in cases)
    for run in runs:
        if finished[run] < max(run.planned_cases, 1):
            text = f"{run.folder} is unfinished: {finished[run]:,} of {run.planned_cases:,} cases"
            yield Finding(Verdict.FAIL, Rule.COMPLETE, text)
    present = set(map(problem_of, cases))
    for problem, case in {problem_of(case): case for case in good_cases if case.succeeded}.items():
        if problem not in present:
            yield Finding(Verdict.FAIL, Rule.COMPLETE, "only the good run has this case", case)


def judge_rank_counts(
    records: Sequence[Record], good_records: Sequence[Record], ranks_per_host: float
) -> Iterator[Finding]:
    """Finds the host that has lost a GPU."""
    now, before = _ranks_by_host(records), _ranks_by_host(good_records)
    most = max(now.values(), default=0)
    for host, count in now.items():
        if count < (expected := max(ranks_per_host, before.get(host, 0))):
            rule = Rule.LIMIT if count < ranks_per_host else Rule.GOOD_RUN
            text = f"has {plural(count, 'rank')} with hardware of their own, not {expected:g}"
            # If all hosts have as few, it is the job that asked for fewer.
            subject = Subject(whole_hosts=(host,))
            yield Finding(Verdict.FAIL, rule, text, None, subject, drain=count < most)
        elif count < most and not expected:
            text = f"has {plural(count, 'rank')} with hardware of their own, and others have {most}"
            yield Finding(Verdict.NOTE, Rule.PEERS, text, None, Subject(whole_hosts=(host,)))


def _ranks_by_host(records: Sequence[Record]) -> Mapping[str, int]:
    """In the largest case. Ranks that share a GPU count as one."""
    ran = [record for record in records if record.case.status != "skipped"]
    if not ran:
        return {}
    largest = max(ran, key=lambda record: (record.case.ranks, record.case.gpus))
    own = {(each.host, each.hardware if each.is_gpu else each.rank) for each in largest.devices}
    return Counter(sorted(host for host, _ in own if host))
