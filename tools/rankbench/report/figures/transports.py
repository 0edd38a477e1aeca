"""Time, and speed against NCCL, of each transport and algorithm against the bytes of a message."""

from collections.abc import Callable, Iterator

from rankbench.grouping import group_by
from rankbench.report.analysis.findings import Section
from rankbench.report.analysis.transports import Entry, TransportRanking
from rankbench.report.figures.plot import MIN_POINTS, Guide, Plot, Point, Scale, Series
from rankbench.report.figures.style import GUIDE, transport_style

BYTES = Scale("message_bytes", "message (bytes)", "sizes")


def transport_plots(section: Section) -> Iterator[list[Plot]]:
    """The latest runs come first, and among them the most ranks."""
    for standings in reversed(section.standings):
        for ranking in sorted(standings.transports, key=lambda own: -own.entries[0].case.ranks):
            if len(ranking.sizes) >= MIN_POINTS:
                yield list(_plots(ranking, standings.label))


def _plots(ranking: TransportRanking, group: str) -> Iterator[Plot]:
    shared = any(entry.case.shared_gpu for entry in ranking.entries)
    words = ["by message size", ranking.label, group, "on a shared GPU" if shared else ""]
    subject = ", ".join(filter(None, words))
    times = _series(ranking.entries, _time)
    yield Plot("transports", f"Time {subject}.", BYTES, Scale("time_us", "time (µs)"), times)
    compared = [entry for entry in ranking.entries if entry.over_nccl > 0]
    if len({entry.case.message_bytes for entry in compared}) >= MIN_POINTS:
        caption = f"Speed against the best nccl case {subject}."
        scale = Scale("speedup", "speed against nccl", "ratio")
        level = Guide("", GUIDE, value=1)
        yield Plot("transports-nccl", caption, BYTES, scale, _series(compared, _speed), [level])


def _series(entries: list[Entry], point: Callable[[Entry], Point]) -> list[Series]:
    lines = sorted(group_by(entries, lambda entry: entry.name).items())
    return [Series(name, transport_style(own[0].case), [*map(point, own)]) for name, own in lines]


def _time(entry: Entry) -> Point:
    case = entry.case
    return Point(case.message_bytes, case.time_us, *case.interval_us, case)


def _speed(entry: Entry) -> Point:
    case, (low_us, high_us) = entry.case, entry.case.interval_us
    nccl_us = entry.over_nccl * case.time_us
    return Point(case.message_bytes, entry.over_nccl, nccl_us / high_us, nccl_us / low_us, case)
