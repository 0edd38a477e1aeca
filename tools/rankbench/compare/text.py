"""Puts a comparison into lines for a terminal."""

from collections.abc import Iterator

from rankbench.compare import account
from rankbench.compare.account import Detail, Section
from rankbench.compare.comparison import Comparison
from rankbench.wording import duration, listing, one_line


def describe(comparison: Comparison, limit: int) -> str:
    """Lists at most `limit` entries of each section."""
    lines = account.background(comparison)
    for sections, entries in (
        (account.case_sections(comparison.changes), _cases),
        (account.gpu_sections(comparison.changes), _gpus),
    ):
        for section in sections:
            lines += ["", f"{section.heading} ({len(section.entries):,}):"]
            lines += entries(section, limit)
    lines += ["", *account.summary(comparison), account.conclusion(comparison)]
    return "\n".join(map(one_line, lines))


def _cases(section: Section, limit: int) -> Iterator[str]:
    shown, rest = section.entries[:limit], section.entries[limit:]
    width = min(max(len(entry.name) for entry in shown), 70)
    for name, _, detail in shown:
        times = f"{detail.percent:>7}  {_times(detail)}" if detail.percent else ""
        yield f"  {name:{width}}  {'; '.join(filter(None, [times, detail.remarks]))}".rstrip()
    if rest:
        variants = listing(dict.fromkeys(entry.variant for entry in rest))
        yield f"  and {len(rest):,} more, of {variants}; --all lists them"


def _gpus(section: Section, limit: int) -> Iterator[str]:
    for name, _, detail in section.entries[:limit]:
        yield f"  {name}  {detail.percent}  {_times(detail)} {detail.remarks}"
    if rest := section.entries[limit:]:
        yield f"  and {len(rest):,} more; --all lists them"


def _times(detail: Detail) -> str:
    return f"{duration(detail.old_us)} -> {duration(detail.new_us)} {detail.time_basis}".rstrip()
