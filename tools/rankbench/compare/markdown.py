"""Puts a comparison into GitHub's Markdown, for a comment on a pull request."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import count

from rankbench.compare import account
from rankbench.compare.account import Entry, Section
from rankbench.compare.comparison import Comparison
from rankbench.wording import duration, listing, one_line

# GitHub refuses a comment of over 65,536 characters. The rest is room for a CI job's own lines.
MAX_BYTES = 60_000
# Of one text of a user. With this, one row of every table always fits.
MAX_TEXT = 240


def as_markdown(comparison: Comparison, limit: int) -> str:
    """Lists at most `limit` entries of each section, and fewer where they would not fit."""
    head = ["## rankbench compare", "", f"**{account.conclusion(comparison, _code)}**", ""]
    head += [f"- {sentence}" for sentence in account.summary(comparison)]
    tables = [("Case", section) for section in account.case_sections(comparison.changes)]
    tables += [("GPU", section) for section in account.gpu_sections(comparison.changes)]
    background = account.background(comparison)

    def document(rows: int) -> str:
        lines = [line for title, section in tables for line in _table(title, section, rows)]
        return "\n".join([*head, *lines, *_folded(background), ""])

    longest = max((len(section.entries) for _, section in tables), default=0)
    choices = range(1, min(limit, longest) + 1)
    return document(bisect_right(choices, MAX_BYTES, key=lambda n: len(document(n).encode())))


def _table(title: str, section: Section, rows: int) -> Iterator[str]:
    shown, rest = section.entries[:rows], section.entries[rows:]
    header = [title, "Change", "Old", "New", "Remarks"]
    alignment = ["---", "--:", "--:", "--:", "---"]
    cells = [*map(_cells, shown)]
    used = [n for n in range(len(header)) if any(row[n] for row in cells)]
    yield from ("", f"### {section.heading} ({len(section.entries):,})", "")
    for row in (header, alignment, *cells):
        # A table is cut at pipes before its code spans are read.
        yield "| " + " | ".join(row[n].replace("|", "\\|") for n in used) + " |"
    if rest:
        variants = _code(listing(dict.fromkeys(entry.variant for entry in rest)))
        yield from ("", f"And {len(rest):,} more, of {variants}. `--json` lists every case.")


def _cells(entry: Entry) -> list[str]:
    detail = entry.detail
    times = [duration(us) if detail.percent else "" for us in (detail.old_us, detail.new_us)]
    basis = detail.time_basis and f"time of {detail.time_basis}"
    remarks = "; ".join(filter(None, [basis, detail.remarks]))
    return [_code(entry.name), detail.percent, *times, _code(remarks)]


def _folded(lines: list[str]) -> Iterator[str]:
    """As an indented code block, which no text in it can end. It takes a sixth of the room."""
    yield from ("", "<details><summary>The runs, and what differs</summary>", "")
    room = MAX_BYTES // 6
    for number, line in enumerate(lines):
        indented = f"    {_shortened(line)}".rstrip()
        room -= len(indented.encode()) + 1
        if room < 0:
            yield f"    and {len(lines) - number:,} more lines"
            break
        yield indented
    yield from ("", "</details>")


def _code(text: str) -> str:
    """A user's text as a code span: escapes would not stop GitHub from linking @name and #1."""
    text = _shortened(text).strip()
    if "`" not in text:
        return text and f"`{text}`"
    # Only a run of backticks of the same length ends a span.
    taken = {len(run) for run in re.findall("`+", text)}
    fence = "`" * next(length for length in count(1) if length not in taken)
    return f"{fence} {text} {fence}"


def _shortened(text: str) -> str:
    """Keeps both ends, since the names of cases and files often differ only at the end."""
    half = MAX_TEXT // 2
    return one_line(text if len(text) <= MAX_TEXT else f"{text[:half]}…{text[-half:]}")
