"""Puts a comparison into lines for a terminal, and into rows for a CSV file."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from statistics import geometric_mean

from rankbench.compare.matching import changed_defaults
from rankbench.compare.timing import MIN_SAMPLES
from rankbench.compare.verdicts import Change, Verdict
from rankbench.grouping import group_by
from rankbench.health.statistics import Tolerance
from rankbench.results.cases import Case, parameters_of, varying
from rankbench.results.inputs import differing_inputs
from rankbench.results.run import Run
from rankbench.results.table import Cell
from rankbench.wording import assignments, byte_size, duration, listing, one_line, plural

# These change from job to job, and say nothing of the machine or the build.
INCIDENTAL_FACTS = ("attempts", "slurm.job_id", "slurm.job_name", "slurm.node_list")


def describe(
    old: list[Run],
    new: list[Run],
    changes: list[Change],
    reasons: list[str],
    tolerance: Tolerance,
    limit: int,
) -> list[str]:
    """`reasons` are those why the new run does not pass."""
    lines = [*_runs("old", old), *_runs("new", new), "", *_differences(old, new)]
    lines += _layouts(changes)
    by_verdict = group_by(changes, lambda change: change.verdict)
    by_benchmark = group_by((change.case for change in changes), lambda case: case.benchmark)
    swept = {
        benchmark: [name for name in varying(cases, parameters_of(cases)) if name != "variant"]
        for benchmark, cases in by_benchmark.items()
    }
    for heading, listed, what_happened in _sections(changes, by_verdict):
        if listed:
            lines += ["", *_list(heading, listed, what_happened, swept, limit)]
    lines += _gpus(changes, swept, limit)
    counts = [f"{len(by_verdict[kind]):,} {kind.value}" for kind in Verdict if kind in by_verdict]
    lines += ["", f"{plural(len(changes), 'case')}: {', '.join(counts) or 'nothing to compare'}."]
    lines += _summary(changes, tolerance)
    lines += [
        f"FAIL: {', '.join(reasons)}.{_caveat(changes)}" if reasons else "PASS: no regression."
    ]
    return [one_line(line) for line in lines]


def table_row(change: Change) -> dict[str, Cell]:
    case = change.case
    return {
        "verdict": change.verdict.value,
        "benchmark": case.benchmark,
        "workload": case.workload,
        "old_status": change.old.status if change.old else "",
        "new_status": change.new.status if change.new else "",
        "old_us": change.old_us,
        "new_us": change.new_us,
        "ratio": change.ratio,
        "p_value": change.p_value,
        **{
            f"{side}_layout": own.layout
            for side, own in (("old", change.old), ("new", change.new))
            if own and own.layout
        },
        **case.settings,
    }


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


def _sections(
    changes: list[Change], by_verdict: dict[Verdict, list[Change]]
) -> Iterator[tuple[str, list[Change], Callable[[Change], str]]]:
    """Each has a heading, its cases with the largest change first, and what to say of a case."""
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


def _list(
    heading: str,
    changes: list[Change],
    what_happened: Callable[[Change], str],
    swept: dict[str, list[str]],
    limit: int,
) -> Iterator[str]:
    yield f"{heading} ({len(changes):,}):"
    names = [_name(change.case, swept[change.case.benchmark]) for change in changes[:limit]]
    width = min(max(map(len, names)), 70)
    for name, change in zip(names, changes, strict=False):
        yield f"  {name:{width}}  {what_happened(change)}".rstrip()
    if rest := changes[limit:]:
        variants = listing(dict.fromkeys(change.case.variant for change in rest))
        yield f"  and {len(rest):,} more, of {variants}; --all lists them"


def _gpus(changes: list[Change], swept: dict[str, list[str]], limit: int) -> Iterator[str]:
    """Each with the case in which it changed most."""
    found = [(gpu, change.case) for change in changes for gpu in change.gpus]
    found.sort(key=lambda item: -abs(math.log(item[0].ratio)))
    for word, slower in (("slower", True), ("faster", False)):
        alike = (item for item in found if (item[0].ratio > 1) == slower)
        by_gpu = list(group_by(alike, lambda item: item[0].device.hardware).values())
        if by_gpu:
            yield from ("", f"GPUs that are {word} ({len(by_gpu):,}):")
        for (gpu, case), *others in by_gpu[:limit]:
            times = f"{gpu.ratio - 1:+.1%}  {duration(gpu.old_us)} -> {duration(gpu.new_us)}"
            more = f", and {plural(len(others), 'more case')}" if others else ""
            yield f"  {gpu.device}  {times} in {_name(case, swept[case.benchmark])}{more}"
        if rest := by_gpu[limit:]:
            yield f"  and {len(rest):,} more; --all lists them"


def _name(case: Case, settings: list[str]) -> str:
    return f"{case.benchmark}: {case.variant} {assignments(case.settings, settings)}".rstrip()


def _setup(change: Change) -> str:
    new_us = change.case.setup_us
    times = f"{duration(new_us - change.setup_growth_us)} -> {duration(new_us)}"
    return f"setup_us {times}; the case takes {duration(change.case.median_us)}"


def _slow_batch(change: Change) -> str:
    return _times(change.old_us, change.slow_batch_us, change.case)


def _times(old_us: float, new_us: float, case: Case) -> str:
    times = f"{duration(old_us)} -> {duration(new_us)} {case.time_basis}".rstrip()
    return f"{new_us / old_us - 1:+7.1%}  {times}"


def _what_happened(change: Change) -> str:
    old, new = change.old, change.new
    if not change.case.succeeded or change.verdict is Verdict.BROKEN:
        return f"{change.case.status}: {change.case.reason}".removesuffix(": ")
    if not old or not new:
        return ""
    if not old.succeeded:
        return f"was {old.status}"
    if change.verdict is Verdict.OTHER_INPUT:
        return f"other contents in {listing(differing_inputs(old, new))}"
    if sides := [side for side, case in (("old", old), ("new", new)) if case.preempted]:
        return f"other work took the cores in {listing(sides)}"
    remarks = [_times(change.old_us, change.new_us, new)]
    remarks += [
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
    return "; ".join(remarks)


def _summary(changes: list[Change], tolerance: Tolerance) -> Iterator[str]:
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
