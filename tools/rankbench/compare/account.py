"""What a comparison tells people, in a terminal and in Markdown alike."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from statistics import geometric_mean
from typing import NamedTuple

from rankbench.compare.comparison import Comparison
from rankbench.compare.matching import changed_defaults
from rankbench.compare.timing import MIN_SAMPLES
from rankbench.compare.verdicts import Change, Verdict
from rankbench.grouping import group_by
from rankbench.results.cases import Case, parameters_of, varying
from rankbench.results.inputs import differing_inputs
from rankbench.results.run import Run
from rankbench.wording import assignments, byte_size, duration, listing, plural

# These change from job to job, and say nothing of the machine or the build.
INCIDENTAL_FACTS = ("attempts", "slurm.job_id", "slurm.job_name", "slurm.node_list")


class Detail(NamedTuple):
    """What happened to a case or a GPU. Its texts may hold a user's words."""

    remarks: str
    old_us: float = math.nan  # where no times are compared
    new_us: float = math.nan
    time_basis: str = ""

    @property
    def percent(self) -> str:
        """Empty where no times are compared."""
        return "" if math.isnan(self.old_us) else f"{self.new_us / self.old_us - 1:+.1%}"


class Entry(NamedTuple):
    name: str
    variant: str
    detail: Detail


class Section(NamedTuple):
    heading: str
    entries: list[Entry]  # at least one, the largest change first


def background(comparison: Comparison) -> list[str]:
    """The runs, and what differs between the sides."""
    old, new = comparison.old, comparison.new
    runs = [*_runs("old", old), *_runs("new", new)]
    return [*runs, "", *_differences(old, new), *_layouts(comparison.changes)]


def case_sections(changes: list[Change]) -> Iterator[Section]:
    name = _namer(changes)
    for heading, listed, detail in _lists(changes):
        if listed:
            entries = [Entry(name(each.case), each.case.variant, detail(each)) for each in listed]
            yield Section(heading, entries)


def gpu_sections(changes: list[Change]) -> Iterator[Section]:
    """Each GPU stands with the case in which it changed most."""
    name = _namer(changes)
    found = [(gpu, change.case) for change in changes for gpu in change.gpus]
    found.sort(key=lambda item: -abs(math.log(item[0].ratio)))
    for word, slower in (("slower", True), ("faster", False)):
        alike = (item for item in found if (item[0].ratio > 1) == slower)
        entries = []
        for (gpu, case), *others in group_by(alike, lambda item: item[0].device.hardware).values():
            more = f", and {plural(len(others), 'more case')}" if others else ""
            detail = Detail(f"in {name(case)}{more}", gpu.old_us, gpu.new_us)
            entries.append(Entry(str(gpu.device), case.variant, detail))
        if entries:
            yield Section(f"GPUs that are {word}", entries)


def summary(comparison: Comparison) -> Iterator[str]:
    """These sentences hold none of a user's words."""
    changes, tolerance = comparison.changes, comparison.tolerance
    found = Counter(change.verdict for change in changes)
    counts = [f"{found[verdict]:,} {verdict.value}" for verdict in Verdict if found[verdict]]
    yield f"{plural(len(changes), 'case')}: {', '.join(counts) or 'nothing to compare'}."
    timed = [change for change in changes if not math.isnan(change.ratio)]
    if timed:
        mean = geometric_mean(change.ratio for change in timed)
        yield (
            f"Times changed by {mean - 1:+.1%} in geometric mean. A change counts from "
            f"{100 * tolerance.fraction:g}% and {tolerance.floor_us:g} µs."
        )
    if unsampled := sum(math.isnan(change.p_value) for change in timed):
        yield f"For {plural(unsampled, 'case')} without raw samples, results.csv decided."
    if any(change.verdict is Verdict.UNSURE for change in timed):
        yield f"The test needs {MIN_SAMPLES} samples a side: raise min_samples."
    if any(change.verdict is Verdict.PREEMPTED for change in changes):
        yield "A preempted time may hide a regression: repeat that run on idle cores."


def conclusion(comparison: Comparison, quote: Callable[[str], str] = str) -> str:
    """`quote` is applied to the names of folders."""
    causes = [
        (f"{cause.cases:,} {cause.name}" if cause.cases else cause.name)
        + (f" ({listing(quote(str(each)) for each in cause.folders)})" if cause.folders else "")
        for cause in comparison.causes
    ]
    if not causes:
        return "PASS: no regression."
    return f"FAIL: {', '.join(causes)}.{_caveat(comparison.changes)}"


def _caveat(changes: list[Change]) -> str:
    unbacked = sum(
        change.verdict is Verdict.SLOWER and change.case.timer == "wall" and change.old_runs == 1
        for change in changes
    )
    if not unbacked:
        return ""
    return (
        f" For {plural(unbacked, 'case')} this rests on wall-clock times and one baseline run. "
        "Such times move with the host's load: give a folder of several runs as OLD."
    )


def _runs(side: str, runs: list[Run]) -> Iterator[str]:
    for run in runs:
        yield f"{side}: {run.folder} ({run.machine}, {run.started})"
        yield from (f"     {note}" for note in run.notes)


def _differences(old: list[Run], new: list[Run]) -> list[str]:
    lines = []
    for key in dict.fromkeys(key for run in old + new for key in run.facts):
        before, after = (
            " | ".join(sorted({run.facts.get(key) or "(none)" for run in runs}))
            for runs in (old, new)
        )
        if before != after and key not in INCIDENTAL_FACTS:
            before, after = (
                listing(text.split(", ")) if key == "hosts" else text for text in (before, after)
            )
            lines.append(f"  {key}: {before} -> {after}")
    lines += dict.fromkeys(
        f"  the default of {name} in {workload}: {was} -> {now}"
        for earlier, later in product(old, new)
        for workload in earlier.defaults
        for name, (was, now) in changed_defaults(earlier, later, workload).items()
    )
    return ["What differs:", *lines] if lines else ["The machine and the build are the same."]


def _layout_change(change: Change) -> str:
    before, after = (case.layout if case else "" for case in (change.old, change.new))
    return f"{before} -> {after}" if before and after and before != after else ""


def _layouts(changes: list[Change]) -> Iterator[str]:
    """Also for cases whose time stayed, which no list shows."""
    for moved, own in group_by(changes, _layout_change).items():
        if moved:
            names = listing(dict.fromkeys(change.case.benchmark for change in own))
            yield f"The layout changed in {plural(len(own), 'case')} of {names}: {moved}."


def _lists(changes: list[Change]) -> Iterator[tuple[str, list[Change], Callable[[Change], Detail]]]:
    """Each has a heading, its cases with the largest change first, and what to say of a case."""
    by_verdict = group_by(changes, lambda change: change.verdict)
    for verdict in Verdict:
        listed = by_verdict.get(verdict, [])
        heading = verdict.value[0].upper() + verdict.value[1:]
        if verdict is Verdict.NEVER_OK:
            listed = [change for change in listed if change.new and change.new.faulty]
        elif listed and not math.isnan(listed[0].ratio):
            listed = sorted(listed, key=lambda change: -abs(math.log(change.ratio)))
        if verdict not in (Verdict.SAME, Verdict.SLOWER_SETUP):
            yield heading, listed, _what_happened

    setups = [change for change in changes if change.setup_growth_us]
    setups.sort(
        key=lambda change: -change.setup_growth_us / change.case.time_us / change.case.sweeps
    )
    failing = [change for change in setups if change.verdict is Verdict.SLOWER_SETUP]
    others = [change for change in setups if change.verdict is not Verdict.SLOWER_SETUP]
    yield "Slower to set up", failing, _setup
    yield "Longer set-ups that decide no verdict", others, _setup
    in_part = [change for change in changes if change.slow_batch_us]
    in_part.sort(key=lambda change: -change.slow_batch_us / change.old_us)
    yield "Slower in a batch of samples, but not in the median", in_part, _slow_batch


def _namer(changes: list[Change]) -> Callable[[Case], str]:
    """A case's name has only the settings that vary within its benchmark."""
    by_benchmark = group_by((change.case for change in changes), lambda case: case.benchmark)
    swept = {
        benchmark: [name for name in varying(cases, parameters_of(cases)) if name != "variant"]
        for benchmark, cases in by_benchmark.items()
    }

    def name(case: Case) -> str:
        settings = assignments(case.settings, swept[case.benchmark])
        return f"{case.benchmark}: {case.variant} {settings}".rstrip()

    return name


def _setup(change: Change) -> Detail:
    new_us = change.case.setup_us
    times = f"{duration(new_us - change.setup_growth_us)} -> {duration(new_us)}"
    return Detail(f"setup_us {times}; the case takes {duration(change.case.median_us)}")


def _slow_batch(change: Change) -> Detail:
    return Detail("", change.old_us, change.slow_batch_us, change.case.time_basis)


def _what_happened(change: Change) -> Detail:
    old, new = change.old, change.new
    if not change.case.succeeded or change.verdict is Verdict.BROKEN:
        return Detail(f"{change.case.status}: {change.case.reason}".removesuffix(": "))
    if not old or not new:
        return Detail("")
    if not old.succeeded:
        return Detail(f"was {old.status}")
    if change.verdict is Verdict.OTHER_INPUT:
        return Detail(f"other contents in {listing(differing_inputs(old, new))}")
    if sides := [side for side, case in (("old", old), ("new", new)) if case.preempted]:
        return Detail(f"other work took the cores in {listing(sides)}")
    remarks = [
        f"{name} {old.settings[name]} -> {value}"
        for name, value in new.settings.items()
        if old.settings.get(name, value) != value
    ]
    if moved := _layout_change(change):
        remarks.append(f"layout {moved}")
    if old.halo_bytes >= 0 and new.halo_bytes >= 0 and old.halo_bytes != new.halo_bytes:
        remarks.append(f"halo {byte_size(old.halo_bytes)} -> {byte_size(new.halo_bytes)}")
    if change.old_runs > 1:
        remarks.append(plural(change.old_runs, "baseline run"))
    if change.verdict is Verdict.SCATTER:
        remarks.append(f"old scatters by {change.old_scatter_us / change.old_us:.0%}")
    for side, case in (("old", old), ("new", new)):
        if case.throttled_samples:
            remarks.append(f"{side} was throttled")
        if case.shared:
            remarks.append(f"{side} shared GPUs or cores")
    return Detail("; ".join(remarks), change.old_us, change.new_us, new.time_basis)
