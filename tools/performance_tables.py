#!/usr/bin/env python3
"""Rewrites the figures of README.md and docs/performance.md from a run of configs/headline.yaml.

A page marks each place with the lines `<!-- NAME -->` and `<!-- end -->`. A peer that the run's
libraries are too old for is left out.

No release of cuSPARSE is the fastest on every matrix. So a peer counts with its shortest time, in
that run or in runs of other builds on the same GPU.
"""

import argparse
import csv
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from rankbench.grouping import group_by
from rankbench.results.cases import Case, read_cases
from rankbench.results.run import find_runs
from rankbench.results.table import InputError
from rankbench.wording import count, digits, factor, listing, powers

ROOT = Path(__file__).resolve().parent.parent
PAGES = (ROOT / "README.md", ROOT / "docs/performance.md")
PLACE = re.compile(r"^<!-- (?!end )([\w-]+) -->\n.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)

CSR_PEERS = ("cusparse", "cusparse-alg2")
SPMV_PEERS = (*CSR_PEERS, "cusparse-sell", "cusparse-bsr", "cusparse-op")
CUSPARSE_PEERS = (*SPMV_PEERS, "library")
STENCILS = ("jacobi1d", "jacobi2d")
SHOWN_SUM_SIZES = [2**exponent for exponent in range(10, 31, 4)]
LAUNCH_US = 3  # of a kernel that does nothing, as the timer sees it
LEAST_LEAD = 1.02  # anything less is a tie


def readable(number: int) -> str:
    return powers(count(number)) if "^" in count(number) else f"{number:,}"


@dataclass(frozen=True)
class Problem:
    """The variants that ran on the same input."""

    variants: dict[str, Case]

    @property
    def tuned(self) -> Case:
        return self.variants["tuned"]

    @property
    def name(self) -> str:
        case = self.tuned
        size = f"{case.size}²" if case.workload == "jacobi2d" else readable(case.size)
        if case.workload == "segments":
            length = readable(int(case.setting("length")))
            return f"`{case.setting('op')}`, {case.setting('lengths')} lengths of {length}"
        matrix = case.setting("matrix").removesuffix(".mtx")
        return f"{matrix} {size if self.is_generated else ''}".strip()

    @property
    def full_name(self) -> str:
        case = self.tuned
        kind = case.benchmark if case.workload == "reduce" else case.workload
        return f"{kind} {self.dtype}, {self.name}"

    @property
    def is_generated(self) -> bool:
        return bool(self.tuned.setting("size"))

    @property
    def dtype(self) -> str:
        return self.tuned.setting("dtype")

    def best(self, names: Iterable[str]) -> Case:
        ran = (self.variants[name] for name in names if name in self.variants)
        return min(ran, key=lambda case: case.time_us)

    def lead(self, peers: Iterable[str], ours: str = "tuned") -> float:
        return self.best(peers).time_us / self.variants[ours].time_us

    def time(self, name: str) -> str:
        return digits(self.variants[name].time_us) if name in self.variants else ""


@dataclass(frozen=True)
class Contest:
    """One of our variants against the fastest of the peers that promise no more than it does."""

    workload: str
    ours: str
    peers: tuple[str, ...]  # a problem counts if the first ran
    subject: str
    benchmark: str = ""  # or any

    def leads(self, suite: "Suite") -> list[tuple[Problem, float]]:
        return [
            (problem, problem.lead(self.peers, self.ours))
            for problem in suite.problems(self.workload)
            if {self.ours, self.peers[0]} <= problem.variants.keys()
            and self.benchmark in ("", problem.tuned.benchmark)
        ]

    @property
    def against(self) -> str:
        names = listing(f"`{name}`" for name in self.peers)
        return f"the faster of {names}" if len(self.peers) > 1 else names


SUMS = (
    Contest("reduce", "tuned", ("cub-atomic", "cub"), "sums in any order", "sums"),
    Contest("reduce", "tuned", ("cub",), "sums with the same bits on every run", "sums"),
    Contest(
        "reduce",
        "reproducible",
        ("cub-reproducible",),
        "sums with the same bits on any GPU",
        "sums",
    ),
)
OTHER_REDUCTIONS = (
    Contest("reduce", "tuned", ("cub",), "sums in a graph, with a hot cache", "hot-sums"),
    Contest("reduce", "tuned", ("cub",), "`argmax`", "extremes"),
    Contest("reduce", "reproducible", ("cub-reproducible",), "a `dot` of `wide` data", "wide-dots"),
)
SPMV = Contest("spmv", "tuned", SPMV_PEERS, "SpMV")
SEGMENTS = Contest("segments", "tuned", ("cub",), "rows and segments")
CG = (
    Contest("cg", "tuned", ("library",), "an iteration of CG"),
    Contest("cg", "reproducible", ("library",), "CG with the same bits on any ranks"),
)


def problem_key(case: Case) -> tuple[str, ...]:
    """The same in every run, though the order of a run's parameters follows its config."""
    names = sorted(set(case.run.parameters) - set(case.run.method_parameters))
    given = (f"{name}={case.setting(name)}" for name in names if case.setting(name))
    return (case.benchmark, case.workload, *given)


class Suite:
    def __init__(self, folder: Path, *other_builds: Path) -> None:
        self.run, *others = find_runs([folder])
        recorded = read_cases([self.run])
        cases = [case for case in recorded if case.status != "skipped"]
        if others or self.run.notes or not all(case.sound for case in cases):
            raise InputError(f"{folder}: needs one whole run, with no case wrong or preempted")
        self.cases = cases
        self.has_skipped = len(cases) < len(recorded)
        self._problems = {
            key: Problem({case.variant: case for case in own})
            for key, own in group_by(cases, problem_key).items()
        }
        self.other_builds = [Suite(other) for other in other_builds]
        for other in self.other_builds:
            self._take_faster_peers(other)
        self.gb_per_s = next(case.peak_gb_per_s for case in cases if case.gpus)
        with open(self.run.folder / "results.csv", newline="", encoding="utf-8") as file:
            self.details = {row["case"]: row["detail"] for row in csv.DictReader(file)}

    def _take_faster_peers(self, other: "Suite") -> None:
        if other.run.machine != self.run.machine:
            raise InputError(f"{other.run.folder}: is from another GPU than {self.run.machine}")
        for case in other.cases:
            if not (own := self._problems.get(problem_key(case))):
                raise InputError(f"{other.run.folder}: the first run lacks case {case.case}")
            if case.variant in CUSPARSE_PEERS:
                both = (own.variants.get(case.variant, case), case)
                own.variants[case.variant] = min(both, key=lambda one: one.time_us)

    def problems(self, *workloads: str) -> list[Problem]:
        tuned = (problem for problem in self._problems.values() if "tuned" in problem.variants)
        return [problem for problem in tuned if problem.tuned.workload in workloads]

    def matrices(self, workload: str, dtype: str = "f64") -> list[list[Problem]]:
        """The problems from files, and then the generated ones."""
        problems = (problem for problem in self.problems(workload) if problem.dtype == dtype)
        groups = group_by(problems, lambda problem: problem.is_generated)
        return [groups[key] for key in sorted(groups)]

    def floor_us(self, moved_bytes: float) -> float:
        return moved_bytes / self.gb_per_s / 1e3

    def over_memory_limit(self, case: Case) -> float:
        return case.gb_per_s / self.gb_per_s


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def giga_per_second(case: Case) -> str:
    return digits(case.global_size / case.time_us / 1e3)


def mean_and_least(leads: Sequence[float]) -> str:
    return f"{factor(geometric_mean(leads))} in geometric mean, {factor(min(leads))} at least"


def contest_rows(suite: Suite, contests: Iterable[Contest]) -> list[list[str]]:
    return [
        [f"{contest.subject}: `{contest.ours}`", contest.against, mean_and_least(leads)]
        for contest in contests
        if (leads := [lead for _, lead in contest.leads(suite)])
    ]


def machine(suite: Suite) -> str:
    runs = [each.run for each in (suite, *suite.other_builds)]
    names = {"cuda_runtime": "CUDA", "cub": "CUB", "cusparse": "cuSPARSE"}
    versions = [suite.run.facts.get(f"libraries.{name}", "the toolkit's") for name in names]
    if suite.other_builds:
        versions[-1] = listing(run.facts["libraries.cusparse"] for run in runs)
    return table(
        ["GPU", "Measured read bandwidth", *names.values()],
        [[suite.run.machine, f"{digits(suite.gb_per_s)} GB/s", *versions]],
    )


def sums(suite: Suite) -> str:
    shown = [
        problem
        for problem in suite.problems("reduce")
        if (problem.tuned.benchmark, problem.dtype) == ("sums", "f32")
        and problem.tuned.size in SHOWN_SUM_SIZES
    ]
    times = [["floor", *(f"{suite.floor_us(problem.tuned.bytes):.1f}" for problem in shown)]]
    for name in dict.fromkeys(name for problem in shown for name in problem.variants):
        times.append([f"`{name}`", *(problem.time(name) for problem in shown)])
    header = ["f32, µs", *(problem.name for problem in shown)]
    summary = table(["Ours", "Against", "Speed"], contest_rows(suite, (*SUMS, *OTHER_REDUCTIONS)))
    return f"{summary}\n\n{table(header, times)}"


def over_floor(suite: Suite, problem: Problem) -> float:
    return problem.tuned.time_us / (LAUNCH_US + suite.floor_us(problem.tuned.bytes))


def segments_over_floor(suite: Suite) -> str:
    ratios = [over_floor(suite, problem) for problem in suite.problems("segments")]
    mean, worst = factor(geometric_mean(ratios)), factor(max(ratios))
    return f"{mean} as long in geometric mean, {worst} at most"


def segments(suite: Suite) -> str:
    problems = suite.problems("segments")
    shapes = group_by(problems, lambda problem: problem.tuned.values(["lengths", "length"]))
    rows = [
        [
            f"{kind}, {readable(int(length))}",
            *(
                f"{one.time('cub')}; {one.time('tuned')}; {factor(over_floor(suite, one))}"
                for one in own
            ),
        ]
        for (kind, length), own in sorted(shapes.items(), key=lambda item: item[0][0])
    ]
    first = next(iter(shapes.values()))
    header = [f"`{one.tuned.setting('op')}` of {one.dtype}" for one in first]
    summary = f"Against the floor, `tuned` takes {segments_over_floor(suite)}."
    return f"{summary}\n\n{table(['Lengths, mean', *header], rows)}"


def spmv_table(suite: Suite, problems: Sequence[Problem]) -> str:
    rows = []
    for problem in problems:
        case = problem.tuned
        index_bytes = 4 * (case.nnz + case.rows + 1)
        floor_us = suite.floor_us(case.bytes - index_bytes)
        rows.append(
            [
                problem.name,
                f"`{suite.details[case.case]}`",
                f"{case.setup_us / case.time_us:.0f}",
                *map(digits, (floor_us, case.time_us)),
                *(factor(problem.lead(peers)) for peers in (CSR_PEERS, SPMV_PEERS)),
                f"`{problem.best(SPMV_PEERS).variant}`",
            ]
        )
    over_csr, over_best = (
        factor(geometric_mean(problem.lead(peers) for problem in problems))
        for peers in (CSR_PEERS, SPMV_PEERS)
    )
    rows.append(["geometric mean", *[""] * 4, over_csr, f"**{over_best}**", ""])
    first = "Matrix, rows" if problems[0].is_generated else "Matrix"
    header = [first, "Storage", "Set-up, in calls", "Floor, µs", "`tuned`, µs"]
    return table([*header, "Speed-up over CSR", "over the best", "The best"], rows)


def spmv(suite: Suite) -> str:
    parts = [spmv_table(suite, problems) for problems in suite.matrices("spmv")]
    for problems in suite.matrices("spmv", "f32")[:1]:
        leads = mean_and_least([problem.lead(SPMV_PEERS) for problem in problems])
        parts.insert(1, f"In f32, the speed-up over the best is {leads}.")
    return "\n\n".join(parts)


def solvers(suite: Suite) -> str:
    rows = [
        [
            problem.full_name,
            *map(problem.time, ("textbook", "tuned")),
            giga_per_second(problem.tuned),
            factor(suite.over_memory_limit(problem.tuned)),
        ]
        for problem in suite.problems(*STENCILS, "jor")
    ]
    header = ["Case", "`textbook`, µs", "`tuned`, µs", "G updates/s", "Speed ÷ memory limit"]
    return table(header, rows)


def cg(suite: Suite) -> str:
    summary = [
        [
            f"{len(problems)} {'stencils' if problems[0].is_generated else 'meshes'}, {dtype}",
            *(mean_and_least([one.lead(c.peers, c.ours) for one in problems]) for c in CG),
        ]
        for dtype in ("f64", "f32")
        for problems in suite.matrices("cg", dtype)
    ]
    names = ("textbook", "library", "tuned", "reproducible")
    times = [
        [problem.name, *map(problem.time, names), factor(problem.lead(CG[0].peers))]
        for problems in suite.matrices("cg")
        for problem in problems
    ]
    leads = ["Speed-up over `library`", *(f"`{contest.ours}`" for contest in CG)]
    header = ["Matrix, in f64", *(f"`{name}`, µs" for name in names), "Speed-up of `tuned`"]
    return f"{table(leads, summary)}\n\n{table(header, times)}"


def pi(suite: Suite) -> str:
    cases = (case for case in suite.cases if case.workload.startswith("pi-"))
    rows = [
        [f"{workload}, G {own[0].declaration.size_unit}/s", *map(giga_per_second, own)]
        for workload, own in group_by(cases, lambda case: case.workload).items()
    ]
    return table(["Rate", "`textbook`", "`tuned`"], rows)


def cpu(suite: Suite) -> str:
    rates = {case.workload: case.gb_per_s for case in suite.cases if case.variant == "cpu"}
    share = rates["reduce"] / rates["stream"]
    return f"The `cpu` sum ran at {share:.0%} of `stream` read on the same cores."


def losses(suite: Suite) -> str:
    rows = dict.fromkeys(
        (
            problem.full_name,
            f"`{contest.ours}`",
            f"`{problem.best(contest.peers).variant}`",
            factor(lead),
        )
        for contest in (*SUMS, *OTHER_REDUCTIONS, SEGMENTS, SPMV, *CG)
        for problem, lead in contest.leads(suite)
        if lead < LEAST_LEAD
    )
    return table(["Case", "Ours", "Peer", "Speed"], rows)


def headline(suite: Suite) -> str:
    matrices = suite.matrices("spmv")[0]
    kind = "generated stencil and random" if matrices[0].is_generated else "realistic"
    ran = {name for problem in matrices for name in problem.variants}
    rows = [
        *contest_rows(suite, SUMS),
        [
            f"SpMV on {len(matrices)} {kind} matrices: `tuned`",
            f"the best of {len(ran.intersection(SPMV_PEERS))} methods of cuSPARSE",
            mean_and_least([problem.lead(SPMV_PEERS) for problem in matrices]),
        ],
    ]
    if meshes := [one for own in suite.matrices("cg") for one in own if not one.is_generated]:
        subject = f"an iteration of CG on {len(meshes)} meshes: `tuned`"
        leads = mean_and_least([mesh.lead(CG[0].peers) for mesh in meshes])
        rows.append([subject, "CG on the best method of cuSPARSE", leads])
    if suite.problems("segments"):
        subject = "rows and segments of 3 to 2²⁴ elements: `tuned`"
        floor = f"the time to move the data, plus {LAUNCH_US} µs"
        rows.append([subject, floor, segments_over_floor(suite)])
    return table([f"On one {suite.run.machine}", "Against", "Speed"], rows)


FIGURES: dict[str, Callable[[Suite], str]] = {
    figure.__name__: figure
    for figure in (machine, sums, segments, spmv, solvers, cg, pi, cpu, losses, headline)
}


def with_figures(page: str, suite: Suite) -> str:
    def fill(place: re.Match[str]) -> str:
        return f"<!-- {place[1]} -->\n\n{FIGURES[place[1]](suite)}\n\n<!-- end -->"

    return PLACE.sub(fill, page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the result folder")
    parser.add_argument("others", type=Path, nargs="*", help="runs with another cuSPARSE")
    options = parser.parse_args()
    try:
        suite = Suite(options.folder, *options.others)
    except InputError as error:
        sys.exit(str(error))
    for page, text in [(page, with_figures(page.read_text("utf-8"), suite)) for page in PAGES]:
        page.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
