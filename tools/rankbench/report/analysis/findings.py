"""All that the analysis finds, for the sentences, figures, tables and page to draw on."""

from collections import Counter
from dataclasses import dataclass

from rankbench.grouping import group_by
from rankbench.health.findings import Finding
from rankbench.health.lines import case_names
from rankbench.health.series import LINKS, Series
from rankbench.health.statistics import Mask
from rankbench.report.analysis import ranking
from rankbench.report.analysis.allocation import allocations
from rankbench.report.analysis.benchmark import Benchmark
from rankbench.report.analysis.groups import RunGroup, group_runs
from rankbench.report.analysis.health import Health, assess_group, device_health, hardware_findings
from rankbench.report.analysis.lead import lead_by_rate, lead_in
from rankbench.report.analysis.partitions import partition_contests
from rankbench.report.analysis.prediction import Outlook
from rankbench.report.analysis.rates import rate_of
from rankbench.report.analysis.scaling import curves
from rankbench.report.analysis.speedup import Speedup, against_first, mean_speedups, speedups
from rankbench.report.analysis.transports import transport_rankings
from rankbench.results.cases import Case, latest_cases
from rankbench.results.details import read_details
from rankbench.results.inputs import separate_inputs
from rankbench.results.run import Run
from rankbench.results.workloads import Trait


class Standings:
    """The findings on one benchmark in one group of runs."""

    def __init__(
        self, label: str, benchmark: Benchmark, ratios: dict[Case, Speedup], solves: int
    ) -> None:
        self.label = label
        self.benchmark = benchmark
        self.contests = ranking.contests(benchmark)
        self.strategy_contests = ranking.strategy_contests(benchmark)
        self.partition_contests = partition_contests(benchmark)
        self.transports = transport_rankings(benchmark)
        self.speedups = {case: ratios[case] for case in benchmark.cases if case in ratios}
        self.mean_speedups = mean_speedups(benchmark, self.speedups)
        self.lead = lead_in(self.contests) or lead_by_rate(benchmark, self.mean_speedups)
        self.repays_setup = Trait.REUSES_SETUP in benchmark.declaration.traits
        self.curves = curves(benchmark)
        self.outlook = Outlook(benchmark)
        winner = self.lead.winner if self.lead else ""
        self.allocations = allocations(benchmark, self.outlook, winner, solves) if solves else []

    @property
    def headline_cases(self) -> list[Case]:
        """The winner's, or without a ranking everyone's."""
        return self.benchmark.entrants[self.lead.winner] if self.lead else self.benchmark.best


class Section:
    """One benchmark, in all groups of runs that have it."""

    def __init__(self, title: str, standings: list[Standings]) -> None:
        self.title = title
        self.standings = standings
        self.standings_of = {case: own for own in standings for case in own.benchmark.all_cases}
        # Only for its parameters and names: times are ranked within a group.
        self.benchmark = Benchmark(list(self.standings_of))
        self.best = [case for own in standings for case in own.benchmark.best]
        self.rate = rate_of(self.benchmark)
        # Each side has its own best tuning, or the ratio would favour the later runs.
        self.ratios = against_first(
            [own.benchmark.best for own in standings],
            lambda case: (self.benchmark.problem(case), self.benchmark.entrant(case)),
        )
        self.histories = read_details(self.standings_of, "residuals.csv", ["sweep", "residual"])


@dataclass(frozen=True)
class Findings:
    runs: list[Run]
    groups: list[RunGroup]
    sections: list[Section]
    cases: list[Case]
    replaced: list[Speedup]  # a case that ran again within its group, against the earlier time
    troubles: list[Case]  # not ok; a wrong result stays here even if a later run was right
    health: list[Health]
    hardware: list[Finding]  # what `check` finds of it
    links: dict[Series, Mask]  # with the rows that are slow
    case_names: dict[Case, str]
    solves: int  # that the allocations are for; 0 if none was asked for

    @property
    def preempted(self) -> list[Case]:
        return [case for section in self.sections for case in section.benchmark.preempted]

    @property
    def slow(self) -> list[Health]:
        return [health for health in self.health if health.slow]


def analyse(runs: list[Run], rows: list[Case], slow_threshold: float, solves: int = 0) -> Findings:
    separate_inputs(rows)
    groups = group_runs(runs, rows)
    latest = {group: latest_cases(group.rows) for group in groups}
    cases = [case for own in latest.values() for case in own]
    skipped = {case for case in cases if case.status == "skipped"}
    assessed = [assess_group(group, slow_threshold) for group in groups]
    health = [found for each in assessed for found in device_health(each)]
    return Findings(
        runs=runs,
        groups=groups,
        sections=_sections(latest, solves),
        cases=cases,
        replaced=[ratio for group in groups for ratio in _replaced(group.rows, latest[group])],
        troubles=[c for c in rows if c in skipped or c.faulty],
        health=sorted(health, key=lambda found: -found.ratio),
        hardware=[finding for each in assessed for finding in hardware_findings(each)],
        links={
            series: each.failed(series)
            for each in assessed
            for series in each.judgements
            if series.kind in LINKS
        },
        case_names={
            case: f"{name} ({group.label})" if group.label else name
            for group in groups
            for case, name in case_names(group.rows).items()
        },
        solves=solves,
    )


def _sections(latest: dict[RunGroup, list[Case]], solves: int) -> list[Section]:
    standings = []
    for group, cases in latest.items():
        parts = group_by(cases, lambda case: (case.benchmark, case.workload))
        benchmarks = [Benchmark(own) for own in parts.values()]
        ratios = speedups(benchmarks)
        standings += [Standings(group.label, each, ratios, solves) for each in benchmarks]
    alike = group_by(standings, lambda own: (own.benchmark.name, own.benchmark.workload))
    workloads = Counter(name for name, _ in alike)
    return [
        Section(f"{name} ({workload})" if workloads[name] > 1 else name, own)
        for (name, workload), own in alike.items()
    ]


def _replaced(rows: list[Case], latest: list[Case]) -> list[Speedup]:
    kept = {case.identity: case for case in latest if case.sound}
    return [
        Speedup.of_times(kept[case.identity], case)
        for case in rows
        if case.sound and kept.get(case.identity, case) is not case
    ]
