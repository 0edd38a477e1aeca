"""rankbench compare: what has changed between two runs or studies."""

import argparse
import os
import sys
from itertools import combinations
from pathlib import Path

from rankbench.command import amount, execute, percentage, protect_results
from rankbench.compare.comparison import Comparison, compare_runs
from rankbench.compare.data import as_json, table_row
from rankbench.compare.markdown import as_markdown
from rankbench.compare.sides import find_sides
from rankbench.compare.text import describe
from rankbench.health.statistics import Tolerance
from rankbench.results.table import InputError, write_table

LISTED = 20


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="rankbench compare",
        description="Matches the cases of two runs or studies and tests their samples.",
        epilog="Exits with 1 if a case, a GPU or a set-up is slower, "
        "if a case that was ok is missing or no longer ok, if one newly fails, "
        "if another input or preemption keeps one from being compared, "
        "if a run is unfinished, or if no ok case matches; "
        "with 2 for bad input or a FILE that cannot be written; else with 0.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "old",
        metavar="OLD",
        type=Path,
        help="a result folder, a study, or a folder of several baseline runs",
    )
    parser.add_argument("new", metavar="NEW", type=Path, help="the one to compare with it")
    parser.add_argument(
        "--threshold",
        metavar="PERCENT",
        type=percentage,
        default="5",
        help="the least change of time that counts (default: %(default)s)",
    )
    parser.add_argument(
        "--floor-us",
        metavar="US",
        type=amount,
        default="0.5",
        help="the least change that counts, in microseconds a sample (default: %(default)s)",
    )
    parser.add_argument(
        "--all", action="store_true", help=f"list every change, not {LISTED} of each kind"
    )
    parser.add_argument("--csv", metavar="FILE", type=Path, help="also write a row for each case")
    parser.add_argument(
        "--json",
        metavar="FILE",
        type=Path,
        help="also write every verdict, the exit code and its causes, for a script",
    )
    parser.add_argument(
        "--markdown",
        metavar="FILE",
        type=Path,
        help="also write the changes as tables that fit in a comment on a pull request",
    )
    return execute(parser, argv, _compare)


def _compare(options: argparse.Namespace) -> int:
    old, new = find_sides(options.old, options.new)
    outputs = [path for path in (options.csv, options.markdown, options.json) if path]
    for path in outputs:
        protect_results(path, old + new)
    for first, second in combinations(outputs, 2):
        if os.path.realpath(first) == os.path.realpath(second):
            raise InputError(f"{second}: two options name this file; give each its own")
    tolerance = Tolerance(options.threshold, options.floor_us)
    comparison = compare_runs(options.old, old, options.new, new, tolerance)
    limit = sys.maxsize if options.all else LISTED
    try:
        _write_files(options, comparison, limit)
    finally:  # a file that cannot be written must not hide the verdicts
        print(describe(comparison, limit))
    return comparison.exit_code


def _write_files(options: argparse.Namespace, comparison: Comparison, limit: int) -> None:
    """The JSON comes last, so that no later error makes its exit code untrue."""
    try:
        if path := options.csv:
            write_table(path, [table_row(change) for change in comparison.changes])
        if path := options.markdown:
            path.write_text(as_markdown(comparison, limit), encoding="utf-8")
        if path := options.json:
            path.write_text(as_json(comparison), encoding="utf-8")
    except OSError as error:
        error.filename = path  # the error of a full disk names no file
        raise
