"""What ran where, whether it was verified, what went wrong, and a row for each benchmark."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from rankbench.report import layouts, status, summary
from rankbench.report.analysis.findings import Findings, Section
from rankbench.report.analysis.groups import RunGroup
from rankbench.report.page.bars import small_plot
from rankbench.report.page.markup import Node, badge, group_mark, status_badges, tag
from rankbench.report.summary import Cell
from rankbench.wording import powers

MAX_REASONS = 4
HEADINGS = {
    "fastest": "Fastest",
    "variant": "Variant",
    "lead": "Lead over best peer",
    "changes": "Where the lead changes",
    "speed": "Top speed",
    "scaling": "Scaling",
    "ratio": "Speed ratio",
}

Row = dict[str, dict[str, Cell]]  # by group of runs, then by column


def header(findings: Findings) -> Element:
    good = status.all_verified(findings)
    verdict = f"{'✓ ' if good else ''}{status.verdict(findings)} "
    parts = [
        tag("h1", status.title(findings), " ", tag("small", "rankbench report")),
        *(tag("p", *group_mark(each.label), *_machine(each)) for each in findings.groups),
        tag("p", verdict, class_="verdict good" if good else "verdict"),
    ]
    if findings.troubles:
        parts[-1].append(tag("a", "Which, and why", href="#cases-that-are-not-ok"))
    if differences := status.software_differences(findings):
        parts[-2].append(tag("a", differences, href="#machine"))
    return tag("header", *parts, *_box(status.wrong_results(findings, MAX_REASONS), "alert"))


def _machine(group: RunGroup) -> list[Node]:
    """A browser would break a date at its hyphens."""
    parts = re.split(r"(\d{4}-\d\d-\d\d)", status.machine(group))
    return [tag("span", part, class_="whole") if n % 2 else part for n, part in enumerate(parts)]


def remarks(findings: Findings) -> list[Element]:
    """What follows the summary."""
    notes = [*status.cautions(findings.cases), *(f"{note}." for note in status.notes(findings))]
    notes += [*layouts.large_halos(findings), *status.prediction_caution(findings)]
    return [*_box(status.alerts(findings, MAX_REASONS), "alert"), *_box(notes, "note")]


def _box(lines: Iterable[str], kind: str) -> list[Element]:
    paragraphs = [tag("p", powers(line)) for line in lines]
    return [tag("div", *paragraphs, class_=kind)] if paragraphs else []


def summary_table(anchors: dict[Section, str]) -> Iterator[Element]:
    """Without the columns that no benchmark fills."""
    rows = {
        section: {own.label: summary.summarize(section, own) for own in section.standings}
        for section in anchors
    }
    everything = [cells for row in rows.values() for cells in row.values()]
    columns = [name for name in summary.COLUMNS if any(cells[name].text for cells in everything)]
    ranked = any(own.lead for section in anchors for own in section.standings)
    names = {name: name if ranked or name != "fastest" else "variant" for name in columns}
    head = ["Benchmark", *(HEADINGS[name] for name in names.values()), ""]
    body = []
    for section, row in rows.items():
        cells = [_cell(row, column, name) for column, name in names.items()]
        plot = tag("td", *small_plot(section), class_="plot")
        body.append(tag("tr", _name(section, anchors[section]), *cells, plot))
        body += _plugin_rows(section, len(head) - 1)
    if body:
        heading = tag("thead", tag("tr", *(tag("th", name) for name in head)))
        yield tag("table", heading, tag("tbody", *body), id="summary")


def _name(section: Section, anchor: str) -> Element:
    marks = status_badges(section.benchmark)
    return tag("td", tag("a", section.title, href=f"#{anchor}"), *marks, class_="name")


def _cell(row: Row, column: str, name: str) -> Element:
    """One entry if the groups of runs agree, else a line for each, and then what they share."""
    cells = {label: own[column] for label, own in row.items() if own[column].text}
    if len(cells) == len(row) > 1 and len(set(map(str, cells.values()))) == 1:
        *_, last = cells.values()
        agree = len(set(cells.values())) == 1
        cells = {"": last if agree else replace(last, detail="")}
    units, details = {c.unit for c in cells.values()}, {c.detail for c in cells.values()}
    shared = [
        units.pop() if len(units) == 1 < len(cells) else "",
        details.pop() if len(details) == 1 else "",
    ]
    lines = [
        tag(
            "div",
            *group_mark(label),
            tag("span", powers(cell.text)),
            "" if shared[0] else f" {cell.unit}",
        )
        for label, cell in cells.items()
    ]
    if any(shared):
        note = tag("small", powers(", ".join(filter(None, shared))))
        beside = tag("div", tag("div", *lines), note, class_="beside")
        lines = [beside] if len(lines) > 1 else [*lines, note]
    return tag("td", *lines, class_=column, data_column=name)


def _plugin_rows(section: Section, columns: int) -> Iterator[Element]:
    for standings in section.standings:
        for name, place in summary.plugin_places(section, standings).items():
            said = [*group_mark(standings.label), badge("plug-in"), " ", tag("strong", name)]
            text = tag("td", *said, f": {place}", colspan=str(columns), class_="place")
            yield tag("tr", tag("td"), text, class_="plugin")
