"""rankbench report: from result folders to a page of answers, figures and tables."""

import argparse
import os
import re
import sys
from pathlib import Path

from rankbench.command import execute, percentage
from rankbench.program import find_names, parse_counts
from rankbench.reading import MIB, read_bytes
from rankbench.report import status, terminal
from rankbench.report.analysis.findings import analyse
from rankbench.report.figures.gallery import draw_gallery
from rankbench.report.page import render_page
from rankbench.report.page.markup import GENERATOR
from rankbench.report.tables import derived_tables
from rankbench.results.cases import Case, read_cases
from rankbench.results.run import find_runs
from rankbench.results.table import InputError, write_table
from rankbench.wording import listing, one_line

MAX_PAGE_BYTES = 1024 * MIB


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="rankbench report",
        description="Writes index.html, its figures as SVG, PDF and PNG, and its tables as CSV.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "folders", metavar="DIR", nargs="+", type=Path, help="a result folder, or a study"
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        help="where to write (default: DIR/report, or ./report for several)",
    )
    parser.add_argument(
        "--only", metavar="NAME", action="append", help="just this benchmark; may be repeated"
    )
    parser.add_argument(
        "--all-figures", action="store_true", help="draw every figure, however long it takes"
    )
    parser.add_argument(
        "--slow-threshold",
        metavar="PERCENT",
        type=percentage,
        default="8",
        help="name a GPU or pair this much slower than its peers (default: %(default)s)",
    )
    parser.add_argument(
        "--solves",
        metavar="N",
        type=_solves,
        help="also give the node-hours and GPU-hours of N whole solves or runs, such as 1e6",
    )
    return execute(parser, argv, _report)


def _solves(text: str) -> int:
    try:
        (solves,) = parse_counts("count", text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error}; give a number of solves, such as 1e6") from None
    if solves < 1:
        raise argparse.ArgumentTypeError("the number of solves must be 1 or more")
    return solves


def _report(options: argparse.Namespace) -> int:
    runs = find_runs(options.folders)
    cases = _selected(read_cases(runs), options.only)
    findings = analyse(runs, cases, options.slow_threshold, options.solves or 0)
    out = options.out or (options.folders[0] if len(options.folders) == 1 else Path()) / "report"
    page = out / "index.html"
    if page.exists():
        _remove_files_of(page)
    for folder in ("figures", "tables"):
        (out / folder).mkdir(parents=True, exist_ok=True)

    tables = derived_tables(findings)
    for name, rows in tables.items():
        write_table(out / "tables" / name, rows)
    gallery = draw_gallery(findings, out / "figures", options.all_figures)
    page.write_text(render_page(findings, gallery, tables), encoding="utf-8", errors="replace")

    print(terminal.overview(findings), flush=True)
    for note in status.notes(findings):
        print(one_line(f"rankbench report: {note}"), file=sys.stderr)
    print(f"Report: {page}")
    return 0


def _remove_files_of(page: Path) -> None:
    """An earlier report's tables and figures must not pass for this one's."""
    text = read_bytes(page, MAX_PAGE_BYTES).decode(errors="replace")
    if f'content="{GENERATOR}"' not in text:
        raise InputError(f"{page}: is not a report, and would be lost; choose another --out")
    for name in re.findall(r'<a href="((?:figures|tables)/[^"/.]+\.\w+)"', text):
        (page.parent / os.fsdecode(name.encode())).unlink(missing_ok=True)


def _selected(cases: list[Case], only: list[str] | None) -> list[Case]:
    names = dict.fromkeys(case.benchmark for case in cases)
    wanted: set[str] = set()
    for name in only or []:
        if not (found := find_names(name, names)):
            raise InputError(f"--only {name}: no such benchmark; there are {listing(names, 20)}")
        wanted.update(found)
    return [case for case in cases if not only or case.benchmark in wanted]
