"""What a reader must know beside any ranking: what ran where, and what went wrong."""

import re
from collections.abc import Callable, Iterable, Iterator

from rankbench.grouping import group_by
from rankbench.health.findings import Finding, Rule, Verdict, overall
from rankbench.health.lines import lines
from rankbench.report.analysis.findings import Findings
from rankbench.report.analysis.groups import RunGroup
from rankbench.results.cases import STATUSES, Case, count_statuses
from rankbench.submit.study import study_name
from rankbench.wording import assignments, factor, factors, listing, plural, setting_text, span

FOR_EXAMPLE = "for example, "
MAX_NAMED = 3  # of the variants or folders in one line


def title(findings: Findings) -> str:
    names = (study_name(run.folder.absolute().parent) or run.name for run in findings.runs)
    return listing(dict.fromkeys(names), limit=3)


def machine(group: RunGroup) -> str:
    """Such as "NVIDIA H200 · 1 to 8 ranks on up to 2 nodes · 2026-01-01"."""
    ran = [case for case in group.rows if case.status != "skipped"]
    parts = [group.runs[0].machine + ("" if group.runs[0].gpu_names else ", no GPU")]
    if ran:
        ranks, nodes = sorted(case.ranks for case in ran), max(case.nodes for case in ran)
        parts.append(
            (f"{ranks[0]} to " if ranks[0] < ranks[-1] else "")
            + plural(ranks[-1], "rank")
            + (f" on up to {nodes} nodes" if nodes > 1 else "")
        )
    parts.append(span(group.runs[0].started[:10], group.runs[-1].started[:10]))
    return " · ".join(filter(None, parts))


def all_verified(findings: Findings) -> bool:
    statuses = {case.status for case in (*findings.cases, *findings.troubles)}
    return statuses - {"skipped"} == {"ok"}


def verdict(findings: Findings) -> str:
    cases = list(dict.fromkeys([*findings.cases, *findings.troubles]))
    if not cases:
        return "No case has finished."
    others = [case for case in cases if case.status != "ok"]
    verified = len(cases) - len(others)
    if not all_verified(findings):
        return f"{verified:,} of {plural(len(cases), 'case')} verified: {count_statuses(others)}."
    said = f"All {verified:,} results verified" if verified > 1 else "The one result is verified"
    return f"{said}; {plural(len(others), 'case')} skipped." if others else f"{said}."


def wrong_results(findings: Findings, max_reasons: int) -> Iterator[str]:
    """The only lines that come before the summary."""
    return _troubles(findings, ["wrong"], max_reasons)


def _troubles(findings: Findings, statuses: list[str], max_reasons: int) -> Iterator[str]:
    """A variant's cases of one status share a line, and so do those that have one cause."""
    rows = trouble_rows(findings, lambda case: case.variant)
    causes = group_by(
        (row for row in rows if row[0] in statuses),
        lambda row: (row[0], _cause(row[3].removeprefix(FOR_EXAMPLE)) or row),
    )
    for own in list(causes.values())[:max_reasons]:
        (status, name, *_), names = own[0], dict.fromkeys(row[1] for row in own)
        which = "; ".join(row[2] for row in own[:MAX_NAMED])
        which += f"; and {len(own) - MAX_NAMED:,} more" if own[MAX_NAMED:] else ""
        where = listing(names) if len(names) > 1 else f"{name}: {which}"
        said = f"{status.capitalize()} in {where}: {_one_reason(row[3] for row in own)}"
        yield f"{said.removesuffix(': ').removesuffix('.')}."
    if more := list(causes.values())[max_reasons:]:
        names = dict.fromkeys(row[1] for own in more for row in own)
        state = "wrong" if statuses == ["wrong"] else "not ok"
        yield f"More cases are {state} in {listing(names)}."


def _cause(reason: str) -> str:
    """Reasons have one cause if they differ only in their numbers."""
    return re.sub(r"\d[\d,.]*", "0", reason)


def _one_reason(reasons: Iterable[str]) -> str:
    reason, *others = dict.fromkeys(reasons)
    return FOR_EXAMPLE + reason.removeprefix(FOR_EXAMPLE) if others else reason


def alerts(findings: Findings, max_reasons: int) -> Iterator[str]:
    """All trouble but wrong results."""
    yield from _troubles(findings, ["failed", "unconverged"], max_reasons)
    if names := [section.title for section in findings.sections if section.benchmark.unchecked]:
        yield f"Unchecked: {listing(names)}. Without a check, a fast result may be wrong."
    if hit := [section for section in findings.sections if section.benchmark.preempted]:
        first = hit[0].benchmark
        which = which_cases(first.preempted, first.varying)
        yield (
            f"Preempted in {listing(section.title for section in hit)}: "
            f"{plural(len(findings.preempted), 'case') if hit[1:] else which}. "
            "Other work took the cores, so such a time is too long and is not ranked."
        )
    faults = lines(_faults(findings), findings.case_names)
    for _, subject, text in faults[:max_reasons]:
        yield f"Fault of {subject}: {text}."
    if rest := faults[max_reasons:]:
        yield f"rankbench check lists {plural(len(rest), 'more fault')}."


def _faults(findings: Findings) -> list[Finding]:
    """Of the hardware, and not of the files."""
    failed = (finding for finding in findings.hardware if finding.verdict is Verdict.FAIL)
    return [finding for finding in failed if finding.rule is not Rule.COMPLETE]


def cautions(cases: list[Case]) -> Iterator[str]:
    """About times that are ranked all the same."""
    for what, shared in (
        ("GPUs", [case for case in cases if case.sound and case.shared_gpu]),
        ("cores", [case for case in cases if case.sound and case.shared_cores]),
    ):
        if shared:
            ranks = listing(map(str, sorted({case.ranks for case in shared})))
            yield f"With {ranks} ranks, {what} were shared: those times say nothing about scaling."
    if throttled := sum(case.throttled_samples > 0 for case in cases):
        yield f"Samples of {plural(throttled, 'case')} were taken at a dropped GPU clock."


def notes(findings: Findings) -> Iterator[str]:
    noted = ((str(run.folder), note) for run in findings.runs for note in run.notes)
    for own in group_by(noted, lambda each: _cause(each[1])).values():
        folders = listing(dict.fromkeys(folder for folder, _ in own), MAX_NAMED)
        yield f"{folders}: {_one_reason(note for _, note in own)}"
    if again := findings.replaced:
        yield (
            f"{plural(len(again), 'case')} of the study ran again in a later job, which counts: "
            f"at {factors(each.ratio for each in again)} the earlier speed"
        )
    yield from _refusals(findings)


def _refusals(findings: Findings) -> Iterator[str]:
    """Those with one cause share a line."""
    refusals = (
        (section, refusal)
        for section in findings.sections
        for standings in section.standings
        for refusal in standings.outlook.refusals
    )
    for own in group_by(refusals, lambda each: _cause(each[1].reason)).values():
        first, *others = sections = dict.fromkeys(section for section, _ in own)
        ranks = listing(f"{count:,}" for count in sorted({each.ranks for _, each in own}))
        bases = list(dict.fromkeys(each.base for _, each in own))
        which = (
            plural(len(bases), "case") if others else which_cases(bases, first.benchmark.varying)
        )
        if len(findings.groups) > 1:
            labels = (section.standings_of[each.base].label for section, each in own)
            which += f" in {listing(dict.fromkeys(labels), MAX_NAMED)}"
        yield (
            f"No prediction of {listing(section.title for section in sections)} for {ranks} ranks, "
            f"from {which}: {_one_reason(each.reason for _, each in own)}"
        )


def prediction_caution(findings: Findings) -> Iterator[str]:
    if any(own.outlook.predictions for section in findings.sections for own in section.standings):
        yield (
            "Predicted figures come from a model, and are in no ranking. "
            "No prediction has been checked on a real GPU cluster."
        )


def software_differences(findings: Findings) -> str:
    """They go into every ratio between the runs. Empty if there are none."""
    runs, names = findings.runs, []
    for key in dict.fromkeys(key for run in runs for key in run.software):
        if len({run.software.get(key) for run in runs}) > 1:
            kind, _, file = key.partition(".")
            names.append(f"the plug-in {file}" if kind == "plugin" else f"the {kind}")
    return f"The runs differ in {listing(dict.fromkeys(names))}." if names else ""


def no_slow_rank(findings: Findings) -> str:
    """Why none is named. Empty if one is, or if no case had several ranks."""
    if _faults(findings):
        return ""
    if findings.health:
        worst = max(findings.health, key=lambda health: health.worst_ratio)
        slowest = f"the slowest takes {factor(worst.worst_ratio)} its peers' time"
        if overall(findings.hardware) is not Verdict.PASS:
            return f"This run cannot tell whether a rank is slow: {slowest}. It is {worst.device}."
        return (
            f"No rank is slow against its peers: {slowest}. "
            "To see whether all are slow, use rankbench check --against."
        )
    if any(case.ranks > 1 for case in findings.preempted):
        return "Preempted cases cannot show a slow rank: run them again on idle cores."
    if any(case.succeeded and case.ranks > 1 for case in findings.cases):
        return (
            "No case gave its ranks equal, large work on hardware of their own, so none can show "
            "a slow rank. configs/health.yaml does."
        )
    return ""


def trouble_rows(findings: Findings, by: Callable[[Case], str]) -> list[tuple[str, str, str, str]]:
    """A status, a benchmark, its cases that agree in `by`, and their reason; the worst first."""
    swept = {
        (each.benchmark.name, each.benchmark.workload): each.benchmark.varying
        for each in findings.sections
    }
    groups = group_by(
        sorted(findings.troubles, key=lambda case: STATUSES.index(case.status)),
        lambda case: (case.status, case.benchmark, case.workload, by(case)),
    )
    rows = []
    for (status, benchmark, workload, _), cases in groups.items():
        which = which_cases(cases, swept[benchmark, workload])
        if len(findings.runs) > 1:
            which += f" in {listing(dict.fromkeys(c.run.folder.name for c in cases), limit=3)}"
        rows.append((status, benchmark, which, _one_reason(case.reason for case in cases)))
    return rows


def which_cases(cases: list[Case], names: list[str]) -> str:
    values = {}
    for name in dict.fromkeys(["variant", *names]):
        own = list(dict.fromkeys(case.setting(name) for case in cases if case.setting(name)))
        if all(map(str.isdecimal, own)):
            own.sort(key=int)
        shown = [setting_text(name, value) for value in own]
        if shown:
            values[name] = ",".join(shown if len(shown) <= 4 else [*shown[:2], "…", shown[-1]])
    said = assignments(values, values).removeprefix("variant=")
    return said + (f" ({len(cases):,} cases)" if len(cases) > 1 else "")
