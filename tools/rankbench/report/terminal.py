"""The first screen of the page, as text."""

from collections.abc import Iterator

from rankbench.report import allocation, layouts, outlook, status, summary
from rankbench.report.analysis.findings import Findings
from rankbench.wording import one_line

MAX_REASONS = 10
COLUMNS = [name for name in summary.COLUMNS if name != "changes"]  # that one gets its own line


def overview(findings: Findings) -> str:
    name = status.title(findings)
    lines = [f"{group.label or name}: {status.machine(group)}" for group in findings.groups]
    lines += filter(None, [status.software_differences(findings)])
    lines += [status.verdict(findings), *status.wrong_results(findings, MAX_REASONS)]
    lines += ["", *_table(findings), "", *status.alerts(findings, MAX_REASONS)]
    lines += [*status.cautions(findings.cases), *layouts.large_halos(findings)]
    lines += status.prediction_caution(findings)
    if findings.health:
        lines += filter(None, [status.no_slow_rank(findings)])
    lines += [""] if lines[-1] else []
    return "\n".join(map(one_line, [*lines, *_allocation(findings)]))


def _allocation(findings: Findings) -> Iterator[str]:
    if not findings.solves:
        return
    if not (blocks := allocation.blocks(findings, 0, allocation.CURVES_SHOWN)):
        yield from (allocation.NOTHING, "")
        return
    header = [name.replace("gpu", "GPU") for name in map(str.lower, allocation.HEADER)]
    rows = [header, *(row for block in blocks for row in block.rows)]
    widths = {n: max(len(row[n]) for row in rows) for n in allocation.used_columns(blocks)}

    def line(row: list[str]) -> str:
        return "    " + "  ".join(row[n].rjust(width) for n, width in widths.items()).rstrip()

    yield allocation.introduction(findings)
    for block in blocks:
        yield from ("", block.title, *map(line, [header, *block.rows]), f"    {block.sentence}")
    yield from (*allocation.left_out(findings, allocation.CURVES_SHOWN), "")


def _table(findings: Findings) -> Iterator[str]:
    rows, remarks = [], []
    for section in findings.sections:
        for standings in section.standings:
            cells = summary.summarize(section, standings)
            texts = {column: str(cells[column]) for column in COLUMNS}
            if cells["speed"].unit:
                texts["speed"] += f" {cells['speed'].detail}".rstrip()
            if (curve := summary.main_curve(standings)) and (
                used := layouts.layouts_of(curve.cases)
            ):
                texts["scaling"] += f" ({', '.join(used)})"
            check = "unchecked" if standings.benchmark.unchecked else ""
            rows.append([section.title, standings.label, *texts.values(), check])
            places = summary.plugin_places(section, standings)
            own = [f"{name} (plug-in): {place}" for name, place in places.items()]
            own += filter(None, [layouts.best_partition(standings)])
            own += [ranking.text for ranking in standings.transports]
            own += outlook.sentences(standings)
            changes = "" if standings.transports else cells["changes"].text
            remarks.append(own if changes in ("", summary.NOWHERE) else [changes, *own])
    header = ["benchmark", "runs", *COLUMNS, "check"]
    if not any(own.lead for section in findings.sections for own in section.standings):
        header[2] = "variant"
    widths = {
        column: max(len(row[column]) for row in (header, *rows))
        for column in range(len(header))
        if any(row[column] for row in rows)
    }
    for row, own in zip([header, *rows], [[], *remarks], strict=True):
        yield "  ".join(row[column].ljust(width) for column, width in widths.items()).rstrip()
        yield from (f"    {remark}" for remark in own)
