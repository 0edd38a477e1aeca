"""What the page and the terminal say of partitions, layouts and halos."""

from collections.abc import Iterable, Iterator

from rankbench.grouping import group_by
from rankbench.report.analysis.findings import Findings, Standings
from rankbench.report.analysis.partitions import halo_share, has_large_halo
from rankbench.report.analysis.ranking import Contest
from rankbench.results.cases import Case
from rankbench.wording import assignments, byte_size, factor, listing, plural

LAYOUT_PHRASES = {
    "rows": "consecutive rows",
    "blocks": "blocks",
    "graph": "graph parts",
    "file": "a file's parts",
}


def layouts_of(cases: Iterable[Case]) -> list[str]:
    """One rank splits nothing, so its layout does not count."""
    return list(dict.fromkeys(case.layout for case in cases if case.layout and case.ranks > 1))


def split_into(cases: Iterable[Case]) -> str:
    """Such as "split into blocks". Empty for a workload without layouts."""
    phrases = [LAYOUT_PHRASES.get(layout, layout) for layout in layouts_of(cases)]
    return f"split into {' or '.join(phrases)}" if phrases else ""


def partition_name(case: Case) -> str:
    name = case.setting("partition")
    return f"{name} ({case.layout})" if name == "auto" else name


def best_partition(standings: Standings) -> str:
    """For the winning entrant, on the most ranks and the largest problem."""
    winner = standings.lead.winner if standings.lead else ""
    benchmark = standings.benchmark

    def prominence(contest: Contest) -> tuple[bool, bool, int, int, float]:
        case = contest.case
        is_winner = benchmark.entrant(case) == winner
        return not contest.shared, is_winner, case.ranks, case.global_size, -case.time_us

    if not (main := max(standings.partition_contests, key=prominence, default=None)):
        return ""
    best = main.case
    problem = assignments(best.settings, _problem_names(standings))
    said = f"For {benchmark.entrant(best)} on {best.ranks:,} ranks"
    said += f" with {problem}, " if problem else ", "
    # `auto` is one of the others under a second name, so it is no peer of that one.
    peers = [
        (n, c) for n, c in main.places.items() if c.layout != best.layout or c.layout == "file"
    ]
    peers = [(name, case) for name, case in peers if case is not best]
    if not peers:
        return f"{said}the partitions {listing(main.places)} have one layout."
    name, peer = peers[0]
    if name in main.leaders:
        said += f"the partitions {partition_name(best)} and {partition_name(peer)} tie"
    else:
        said += f"the partition {partition_name(best)} is fastest, at "
        said += f"{factor(peer.time_us / best.time_us)} the speed of {partition_name(peer)}"
    if best.halo_bytes >= 0 and peer.halo_bytes >= 0:
        said += f": a halo of {_halo(best)}, against {_halo(peer)}"
    return f"{said}."


def large_halos(findings: Findings) -> Iterator[str]:
    """Cases with one remedy share a note, which gives the worst of them."""
    found = [
        (section.title, standings, case)
        for section in findings.sections
        for standings in section.standings
        for case in standings.benchmark.cases
        if has_large_halo(case)
    ]
    for remedy, own in group_by(found, lambda each: _remedy(each[2])).items():
        title, standings, worst = max(own, key=lambda each: halo_share(each[2]))
        titles = list(dict.fromkeys(title for title, _, _ in own))
        where = f"on {worst.ranks:,} ranks" + (f" of {title}" if titles[1:] else "")
        if problem := assignments(worst.settings, _problem_names(standings)):
            where += f" with {problem}"
        yield (
            f"Large halo in {listing(titles)}, {split_into(case for _, _, case in own)}: {where}, "
            f"a rank receives up to {_halo(worst)}, which is {factor(halo_share(worst))} its own "
            f"part of the vector. {remedy}"
        )


def _remedy(case: Case) -> str:
    if case.layout == "file":
        return "Compare the file with partition: graph, or use fewer ranks."
    if case.layout != "rows":
        return "Use fewer ranks or a larger problem."
    if not case.setting("matrix"):
        return "Use partition: blocks."
    if case.setting("size") and case.setting("partition") != "auto":  # a generated matrix
        return "Use partition: blocks for a grid, and graph for another square matrix."
    return "For a square matrix, use partition: graph, which needs a build with METIS."


def _problem_names(standings: Standings) -> list[str]:
    benchmark = standings.benchmark
    names = (name for name in ("size", *benchmark.conditions) if name in benchmark.varying)
    return [name for name in names if name not in ("partition", *benchmark.companions)]


def _halo(case: Case) -> str:
    return f"{byte_size(case.halo_bytes)} from {plural(case.neighbours, 'neighbour')}"
