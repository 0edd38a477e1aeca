"""The rows of results.csv, from any number of runs, under one identity."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from rankbench.grouping import group_by
from rankbench.results.released import LAYOUTS
from rankbench.results.run import Run
from rankbench.results.table import Table, read_table
from rankbench.results.workloads import Trait, Workload
from rankbench.wording import with_article

STATUSES = ("ok", "unchecked", "wrong", "failed", "unconverged", "skipped")
SUCCESSES = ("ok", "unchecked")  # the second is of a plug-in's workload that has no check
REQUIRED = ("case", "benchmark", "workload", "variant", "ranks", "status", "timer", "median_us")
RESOLUTION_US = 0.001  # a clock that reads 0 has not ticked, and ratios need a time
ALWAYS_SETTINGS = ("variant", "ranks", "timer")
MAX_RANKS = 1 << 24  # as in a config
# In an older folder, a column of such a name is a plug-in's parameter.
SPLIT_COLUMNS = ("layout", "halo_bytes", "neighbours", "partition_us")
LATER_KEYS = ("partition", "allreduce")
TERMS_PER_CASE = 1000  # rows of prediction_terms.csv: one for each target, call and replay

Identity = tuple[str, str, frozenset[tuple[str, str]]]


@dataclass(eq=False)
class Case:
    """Fields of plain types are the columns of that name. An empty number is NaN or 0."""

    run: Run
    settings: dict[str, str]  # the parameters that mean something to this case
    case: str
    attempt: int
    benchmark: str
    workload: str
    variant: str
    baseline: str
    timer: str
    ranks: int
    nodes: int
    gpus: int
    shared_gpu: bool
    shared_cores: bool
    status: str
    reason: str
    preempted: bool
    global_size: int
    rows: int
    nnz: int
    iterations: int
    samples: int
    throttled_samples: int
    error: float
    median_us: float
    ci95_low_us: float
    ci95_high_us: float
    setup_us: float
    comm_us: float
    bytes: float
    gb_per_s: float
    pct_of_peak: float
    peak_gb_per_s: float
    message_bytes: float
    algbw_gb_per_s: float
    busbw_gb_per_s: float
    layout: str
    halo_bytes: float
    neighbours: int
    partition_us: float
    identity: Identity = field(init=False)

    @property
    def succeeded(self) -> bool:
        return self.status in SUCCESSES

    @property
    def faulty(self) -> bool:
        """Whether it ran, and did not succeed."""
        return not self.succeeded and self.status != "skipped"

    @property
    def unchecked(self) -> bool:
        return self.status == "unchecked"

    @property
    def sound(self) -> bool:
        """Whether its time may be compared with another."""
        return self.succeeded and not self.preempted

    @property
    def checksums(self) -> dict[str, str]:
        """Of its input files, by parameter, as far as its run recorded them."""
        recorded = self.run.checksums.get(self.benchmark, {})
        return {
            name: recorded[name, file]
            for name, file in self.settings.items()
            if (name, file) in recorded
        }

    @property
    def shared(self) -> bool:
        """Whether its ranks competed for hardware."""
        return self.shared_gpu or self.shared_cores

    @property
    def size(self) -> int:
        """As the config gave it; for a matrix file, the file's own."""
        size = self.setting("size")
        return int(size) if size.isdecimal() else max(self.global_size, 1)

    @property
    def algorithm(self) -> str:
        """Of its allreduce. Empty for `auto`, and where it makes none."""
        return "" if self.setting("allreduce") == "auto" else self.setting("allreduce")

    @property
    def has_tolerance(self) -> bool:
        return self.setting("tolerance") not in ("", "0")

    @cached_property
    def is_timed_to_solution(self) -> bool:
        """Where methods need different numbers of iterations, only whole solves compare."""
        return self.has_tolerance and self.has(Trait.ITERATIONS_VARY)

    @property
    def sweeps(self) -> int:
        """What its times are divided by."""
        return 1 if self.is_timed_to_solution else max(self.iterations, 1)

    @property
    def us_per_iteration(self) -> float:
        return self.median_us / max(self.iterations, 1)

    @property
    def timed_unit(self) -> str:
        """What time_us is the time of, such as "sweep"."""
        if self.is_timed_to_solution:
            return "solve"
        return self.declaration.iteration_name if self.iterations else self.declaration.run_name

    @property
    def time_basis(self) -> str:
        """The same with its article. Empty for a run that is no solve."""
        return with_article(self.timed_unit) if self.iterations else ""

    @cached_property
    def time_us(self) -> float:
        """What ratios are formed from: the median, or that of one of its sweeps."""
        return max(self.median_us, RESOLUTION_US) / self.sweeps

    @property
    def interval_us(self) -> tuple[float, float]:
        """The 95% interval of time_us."""
        if math.isnan(self.ci95_low_us + self.ci95_high_us):
            return self.time_us, self.time_us
        low, high = (max(end, RESOLUTION_US) for end in (self.ci95_low_us, self.ci95_high_us))
        return low / self.sweeps, high / self.sweeps

    @property
    def declaration(self) -> Workload:
        return self.run.declaration(self.workload)

    def has(self, trait: Trait) -> bool:
        """A workload's traits hold for all its variants."""
        declaration = self.declaration
        return trait in declaration.traits or trait in declaration.variant(self.variant).traits

    def setting(self, name: str) -> str:
        return self.settings.get(name, "")

    def uses(self, name: str) -> bool:
        """Whether a parameter means something to it. `comm` is filled in also without a GPU."""
        return name in self.settings and (name != "comm" or self.gpus > 0)

    def rename_setting(self, name: str, value: str) -> None:
        """This makes it another case."""
        benchmark, workload, chosen = self.identity
        self.identity = (
            benchmark,
            workload,
            chosen - {(name, self.settings[name])} | {(name, value)},
        )
        self.settings[name] = value

    def values(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.settings.get(name, "") for name in names)


READERS: dict[Any, Callable[[Table, str], list[Any]]] = {
    str: Table.words,
    int: Table.counts,
    bool: Table.flags,
    float: lambda table, column: table.numbers(column).tolist(),
}
COLUMNS = {column.name: column.type for column in fields(Case) if column.type in READERS}


def read_cases(runs: Sequence[Run]) -> list[Case]:
    """Every row of these runs, in order. Cases of different runs match by `identity`."""
    cases = [case for run in runs for case in _read_results(run)]
    defaults: dict[str, dict[str, str]] = {}
    for run in runs:
        for workload, values in run.defaults.items():
            defaults.setdefault(workload, {}).update(values)
    for (workload, _), alike in group_by(cases, lambda case: (case.workload, case.variant)).items():
        _identify(alike, defaults.get(workload, {}))
    for (_, workload), own in group_by(cases, lambda case: (case.benchmark, case.workload)).items():
        _name_older_partition(own, defaults.get(workload, {}).get("partition", "auto"))
    return cases


def latest_cases(cases: Iterable[Case]) -> list[Case]:
    """One case of each identity: the latest, where a skip does not replace a measurement."""
    return [
        ([case for case in repeats if case.status != "skipped"] or repeats)[-1]
        for repeats in group_by(cases, lambda case: case.identity).values()
    ]


def varying(cases: Sequence[Case], names: Iterable[str]) -> list[str]:
    """Those of these parameters that take more than one value."""
    return [name for name in names if len({case.setting(name) for case in cases} - {""}) > 1]


def parameters_of(cases: Iterable[Case]) -> list[str]:
    return list(dict.fromkeys(name for case in cases for name in case.settings))


def count_statuses(cases: Iterable[Case]) -> str:
    counts = Counter(case.status for case in cases)
    return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])


def _identify(cases: list[Case], defaults: dict[str, str]) -> None:
    """For the cases of one variant. A parameter that a run did not know takes its default,
    unless a run that knows it shows that it means nothing to the same case."""
    used = [name for name in parameters_of(cases) if name in defaults]
    for case in cases:
        chosen = (item for item in case.settings.items() if item[1] != defaults.get(item[0]))
        case.identity = (case.benchmark, case.workload, frozenset(chosen))
    unused = {
        (case.identity, name)
        for case in cases
        for name in used
        if name in case.run.parameters and name not in case.settings
    }
    for case in cases:
        unknown = (name for name in used if name not in case.run.parameters)
        filled = {name: defaults[name] for name in unknown if (case.identity, name) not in unused}
        case.settings = filled | case.settings


def _name_older_partition(cases: list[Case], default: str) -> None:
    """For one benchmark. A case from before `partition` matches the newer cases at the default, or
    if there are none, those with `rows`."""
    split = [case for case in cases if case.layout]
    newer = [case for case in split if "partition" in case.run.parameters]
    chosen = {case.setting("partition") for case in newer} - {""}
    for case in split if chosen else []:
        if "partition" not in case.run.parameters:
            case.settings["partition"] = default
            if default not in chosen:
                case.rename_setting("partition", case.layout)


def _read_results(run: Run) -> list[Case]:
    numeric = [name for name, kind in COLUMNS.items() if kind is float]
    cases: list[Case] = []
    torn = is_older = False
    for table in read_table(run.folder / "results.csv", run.planned_cases, REQUIRED, numeric):
        cases += _cases_in(table, run)
        torn, is_older = table.torn, _is_older(table, run)
    for name in LATER_KEYS if is_older else ():
        _rename_parameter(run, cases, name, f"parameter_{name}")
    run.max_rows = {
        "samples.csv": sum(case.samples for case in cases),
        "ranks.csv": sum(case.ranks for case in cases),
        "links.csv": sum(case.ranks**2 for case in cases if case.has(Trait.NETWORK_ONLY)),
        "residuals.csv": sum(case.iterations + 1 for case in cases),
        "prediction_terms.csv": TERMS_PER_CASE * len(cases),
    }
    for workload in dict.fromkeys(case.workload for case in cases):
        if run.workloads is not None and workload not in run.workloads:
            run.notes.append(f"run.yaml does not declare {workload}, so its units may be wrong")
    if torn:
        run.notes.append("the last line of results.csv is cut short, and is left out")
    if len(cases) < run.planned_cases:
        run.notes.append(f"a partial run, with {len(cases):,} of {run.planned_cases:,} cases")
    return cases


def _is_older(table: Table, run: Run) -> bool:
    """Whether the run is from before SPLIT_COLUMNS and LATER_KEYS."""
    return "layout" in run.parameters or not table.has("layout")


def _rename_parameter(run: Run, cases: list[Case], old: str, new: str) -> None:
    for names in (run.parameters, run.method_parameters):
        names[:] = [new if name == old else name for name in names]
    for settings in (*run.defaults.values(), *(case.settings for case in cases)):
        if old in settings:
            settings[new] = settings.pop(old)


def _cases_in(table: Table, run: Run) -> Iterator[Case]:
    if len(table):
        run.parameters = [name for name in run.parameters if table.has(name)]
    names = dict.fromkeys([*ALWAYS_SETTINGS, *run.parameters])
    settings = {name: table.settings(name) for name in names if name not in REQUIRED[:3]}
    absent = {name: f"no {name}" for name in SPLIT_COLUMNS if name in run.parameters}
    columns = {name: READERS[kind](table, absent.get(name, name)) for name, kind in COLUMNS.items()}
    if _is_older(table, run):
        columns["layout"] = [LAYOUTS.get(workload, "") for workload in columns["workload"]]
    for row in range(len(table)):
        own = {name: values[row] for name, values in settings.items() if values[row]}
        case = Case(run, own, **{name: values[row] for name, values in columns.items()})
        if cause := _flaw(case):
            table.refuse(row, cause)
        yield case


def _flaw(case: Case) -> str:
    if case.status not in STATUSES:
        return f"status is {case.status!r}, which is none of {', '.join(STATUSES)}"
    if case.succeeded and not (0 <= case.median_us < math.inf and case.ranks > 0):
        return "the case is ok, but its median_us or ranks is missing or out of range"
    if case.ranks > MAX_RANKS:
        return f"ranks passes the limit of {MAX_RANKS:,}"
    if case.ci95_low_us > case.median_us or case.median_us > case.ci95_high_us:
        return "median_us lies outside its interval; a spreadsheet may have moved a decimal mark"
    return ""
