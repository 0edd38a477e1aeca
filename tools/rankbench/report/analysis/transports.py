"""Transports and allreduce algorithms, ranked for each message size and against NCCL."""

import csv
import io
from dataclasses import dataclass

from rankbench.grouping import group_by
from rankbench.program import ask
from rankbench.report.analysis.benchmark import Benchmark
from rankbench.results.cases import Case
from rankbench.results.workloads import Trait
from rankbench.wording import assignments

# Those of bench/commands/rules.c.
COLUMNS = ("variant", "comm", "algorithm", "shared_gpu", "bytes", "time_us", "low_us", "high_us")


@dataclass(frozen=True)
class Entry:
    case: Case
    name: str  # such as "ipc one-shot"
    leads: bool
    over_nccl: float  # its speed over that of the best nccl case of its size, or NaN


@dataclass(frozen=True)
class TransportRanking:
    """Of cases that differ only in size, transport and algorithm."""

    label: str  # the settings that tell it from the benchmark's other rankings
    sentence: str
    entries: list[Entry]  # by size, then the fastest first

    @property
    def sizes(self) -> dict[int, list[Entry]]:
        return group_by(self.entries, lambda entry: int(entry.case.message_bytes))

    @property
    def text(self) -> str:
        return f"{self.label}: {self.sentence}" if self.label else self.sentence


def transport_rankings(benchmark: Benchmark) -> list[TransportRanking]:
    cases = [c for c in benchmark.best if c.message_bytes > 0 and c.uses("comm") and c.ranks > 1]
    names = [name for name in (*benchmark.conditions, "ranks") if name in benchmark.varying]
    alike = group_by(cases, lambda case: assignments(case.settings, names))
    rankings = (_ranking(label, own) for label, own in alike.items())
    return [ranking for ranking in rankings if ranking.sentence]


def _ranking(label: str, cases: list[Case]) -> TransportRanking:
    """The rule is that of `run`, in bench/run/leads.c."""
    cases = sorted(cases, key=lambda case: (case.message_bytes, case.time_us))
    table = io.StringIO()
    csv.writer(table).writerows([COLUMNS, *map(_row, cases)])
    sentence, *lines = ask("leads", stdin=table.getvalue().encode()).stdout.decode().splitlines()
    answers = (line.split(" ", 2) for line in lines)
    entries = [
        Entry(case, name, leads == "1", float(ratio))
        for case, (leads, ratio, name) in zip(cases, answers, strict=True)
    ]
    return TransportRanking(label, sentence, entries)


def _row(case: Case) -> tuple[object, ...]:
    variant = "" if case.has(Trait.TUNED) else "_".join(case.variant.split())
    names = variant, case.setting("comm"), case.algorithm
    return *names, int(case.shared_gpu), case.message_bytes, case.time_us, *case.interval_us
