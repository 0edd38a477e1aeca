"""Lays out index.html: the first screen, a section for each benchmark, and the record."""

from collections.abc import Iterable

from rankbench.report import status
from rankbench.report.analysis.findings import Findings
from rankbench.report.figures.gallery import Gallery
from rankbench.report.page.allocation import allocation_section
from rankbench.report.page.benchmark import benchmark_section
from rankbench.report.page.first_screen import header, remarks, summary_table
from rankbench.report.page.markup import document
from rankbench.report.page.record import record_sections


def render_page(findings: Findings, gallery: Gallery, tables: Iterable[str]) -> str:
    anchors = {section: f"benchmark-{n}" for n, section in enumerate(findings.sections, 1)}
    body = [
        header(findings),
        *summary_table(anchors),
        *remarks(findings),
        *allocation_section(findings),
        *(benchmark_section(each, gallery.sections[each], name) for each, name in anchors.items()),
        *record_sections(findings, gallery, tables),
    ]
    return document(f"{status.title(findings)} · rankbench", body)
