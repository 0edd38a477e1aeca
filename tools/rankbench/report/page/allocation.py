"""The section of `--solves`: one table, with a heading and a sentence for each curve."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from rankbench.report import allocation
from rankbench.report.allocation import CURVES_SHOWN, HEADER, Block
from rankbench.report.analysis.findings import Findings
from rankbench.report.page.markup import folded, tag
from rankbench.wording import plural, powers

MAX_CURVES = 60  # of a benchmark


def allocation_section(findings: Findings) -> Iterator[Element]:
    if not findings.solves:
        return
    parts = [tag("p", allocation.NOTHING)]
    if shown := allocation.blocks(findings, 0, CURVES_SHOWN):
        parts = [tag("p", allocation.introduction(findings)), _table(shown)]
    if more := allocation.blocks(findings, CURVES_SHOWN, MAX_CURVES):
        parts += folded(plural(len(more), "more curve"), [_table(more)])
    parts += [tag("p", text, class_="aside") for text in allocation.left_out(findings, MAX_CURVES)]
    yield tag("section", tag("h2", "Allocation"), *parts, id="allocation")


def _cell(text: str) -> Element:
    """On a narrow screen, a band goes below its number."""
    number, bracket, band = text.partition("(")
    return tag("td", number, *([tag("span", bracket + band, class_="band")] if band else []))


def _table(blocks: list[Block]) -> Element:
    columns = allocation.used_columns(blocks)

    def across(text: str, kind: str) -> Element:
        return tag(
            "tr", tag("td", tag("div", powers(text)), colspan=str(len(columns)), class_=kind)
        )

    rows = [tag("tr", *(tag("th", HEADER[column]) for column in columns))]
    for block in blocks:
        rows.append(across(block.title, "curve"))
        rows += [tag("tr", *(_cell(row[column]) for column in columns)) for row in block.rows]
        rows.append(across(block.sentence, "advice"))
    return tag("div", tag("table", *rows), class_="wide times")
