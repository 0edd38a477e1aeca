"""The winner over many problems, its lead, and the order of the rest."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import geometric_mean

from rankbench.grouping import group_by
from rankbench.report.analysis.benchmark import Benchmark
from rankbench.report.analysis.ranking import NOISE_FRACTION, Contest, tied
from rankbench.report.analysis.speedup import MeanSpeedup
from rankbench.results.cases import Case
from rankbench.results.workloads import Trait

OWN_TRANSPORTS = ("ipc", "nvshmem")  # over these, the kernels that communicate are rankbench's


@dataclass(frozen=True)
class Lead:
    winner: str
    ratios: list[float]  # for each problem, its speed over that of its best rival there
    rivals: list[str]  # those rivals, the most frequent first
    speeds: dict[str, list[float]]  # of each entrant over the winner's, from first place to last
    tied: list[str] = field(default_factory=list)  # those that tie with it in every problem
    by_rate: bool = False  # the rival ran at another size
    only_ties: bool = False  # in no problem is it faster than its rival beyond the noise
    over_peers: bool = False  # its rivals are the peers, and not all other entrants
    is_tie: bool = False  # a rival ties with it in every problem

    @property
    def problems(self) -> int:
        """Those in which the winner met another entrant."""
        return len(self.speeds[self.winner])

    @property
    def mean(self) -> float:
        return geometric_mean(self.ratios)

    @property
    def clear(self) -> bool:
        """Not if its best rival, problem by problem, is on average within the noise of it."""
        return self.by_rate or (self.mean > 1 + NOISE_FRACTION and not self.only_ties)

    def relative_time(self, entrant: str) -> float:
        return 1 / geometric_mean(self.speeds[entrant])


def is_peer(case: Case) -> bool:
    """Whether it is what a user would call in place of rankbench's own code."""
    if case.has(Trait.NETWORK_ONLY) and case.setting("comm") not in OWN_TRANSPORTS:
        return True
    # A library's other methods are named after the baseline, as cub-atomic is after cub.
    of_baseline = case.variant.startswith(f"{case.baseline}-") and not case.has(Trait.STRATEGY)
    return case.variant == case.baseline or of_baseline or case.has(Trait.PLUGIN)


def best_rivals(contests: list[Contest], winner: str) -> dict[Contest, str]:
    """The best peer of each problem that has one. If the winner is a peer itself, or if it met
    none, the best other entrant."""
    own = [contest for contest in contests if winner in contest.places]
    peers = {each: [name for name, case in each.places.items() if is_peer(case)] for each in own}
    if any(peers.values()) and not any(winner in names for names in peers.values()):
        return {contest: names[0] for contest, names in peers.items() if names}
    return {each: next(name for name in each.places if name != winner) for each in own}


def speed_over(contest: Contest, entrant: str, other: str) -> float:
    return contest.places[other].time_us / contest.places[entrant].time_us


def lead_in(contests: list[Contest]) -> Lead | None:
    if not contests:
        return None
    winner = _winner(contests)
    own = [contest for contest in contests if winner in contest.places]
    entered = _entered(own)
    speeds = {name: [speed_over(c, name, winner) for c in met] for name, met in entered.items()}
    order = sorted(
        speeds,
        key=lambda n: (n != winner, _defeats(n, entered[n]), -geometric_mean(speeds[n])),
    )
    rivals = best_rivals(own, winner)
    met = [(contest.places[winner], contest.places[name]) for contest, name in rivals.items()]
    tying = [name for name in order[1:] if all({winner, name} <= {*c.leaders} for c in own)]
    over_peers = all(is_peer(rival) and not is_peer(case) for case, rival in met)
    return Lead(
        winner,
        ratios=[rival.time_us / case.time_us for case, rival in met],
        rivals=[name for name, _ in Counter(rivals.values()).most_common()],
        speeds={name: speeds[name] for name in order},
        tied=tying,
        only_ties=all(tied(case, rival) or rival.time_us < case.time_us for case, rival in met),
        over_peers=over_peers,
        is_tie=any(not over_peers or is_peer(own[0].places[name]) for name in tying),
    )


def lead_by_rate(benchmark: Benchmark, means: list[MeanSpeedup]) -> Lead | None:
    """Where no two entrants ran the same size, but rates can be compared."""
    if not means:
        return None
    winner, peer, ratios = means[0].entrant, means[0].baseline, means[0].ratios
    if means[0].mean < 1 and peer in benchmark.entrants:
        winner, peer, ratios = peer, winner, [1 / ratio for ratio in ratios]
    speeds = {winner: [1.0] * len(ratios), peer: [1 / ratio for ratio in ratios]}
    return Lead(winner, ratios, [peer], speeds, by_rate=True)


def _entered(contests: list[Contest]) -> dict[str, list[Contest]]:
    entries = group_by(((name, each) for each in contests for name in each.places), lambda e: e[0])
    return {name: [contest for _, contest in own] for name, own in entries.items()}


def _defeats(entrant: str, contests: list[Contest]) -> int:
    """How many others are faster, each on the problems that both ran."""
    return sum(
        geometric_mean(speed_over(contest, other, entrant) for contest in met) > 1
        for other, met in _entered(contests).items()
    )


def _winner(contests: list[Contest]) -> str:
    """The closest to the best times, of those that ran at least half as many problems as any."""
    entered = _entered(contests)
    most = max(map(len, entered.values()))
    return min(
        (name for name, own in entered.items() if 2 * len(own) >= most),
        key=lambda name: geometric_mean(
            contest.places[name].time_us / contest.case.time_us for contest in entered[name]
        ),
    )
