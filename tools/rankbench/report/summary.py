"""A benchmark's row of the summary, in words that the page and the terminal share."""

from collections import Counter
from dataclasses import dataclass
from statistics import geometric_mean

from rankbench.grouping import group_by
from rankbench.report.analysis.benchmark import Benchmark
from rankbench.report.analysis.findings import Section, Standings
from rankbench.report.analysis.lead import Lead
from rankbench.report.analysis.ranking import tied
from rankbench.report.analysis.scaling import Curve
from rankbench.report.changes import describe_changes
from rankbench.report.layouts import layouts_of
from rankbench.results.cases import Case, count_statuses, varying
from rankbench.results.workloads import Trait
from rankbench.wording import assignments, duration, factor, factors, listing

COLUMNS = ("fastest", "lead", "changes", "speed", "scaling", "ratio")
NOWHERE = "nowhere"


@dataclass(frozen=True)
class Cell:
    text: str = ""
    detail: str = ""
    unit: str = ""  # what follows a number, such as "GB/s" or "over cub"

    def __str__(self) -> str:
        return f"{self.text} {self.unit}".rstrip()


def summarize(section: Section, standings: Standings) -> dict[str, Cell]:
    """By column."""
    if not standings.benchmark.cases:
        return dict.fromkeys(COLUMNS, Cell()) | {"fastest": Cell("no time to rank")}
    return {
        "fastest": _fastest(section, standings),
        "lead": _lead(standings),
        "changes": _changes(standings),
        "speed": _speed(section, standings),
        "scaling": _scaling(standings),
        "ratio": _ratio(section, standings),
    }


def plugin_places(section: Section, standings: Standings) -> dict[str, str]:
    """How each variant of a plug-in did, unless the whole workload is the plug-in's."""
    benchmark = standings.benchmark
    if Trait.PLUGIN in benchmark.declaration.traits:
        return {}
    places = {}
    plugged_in = (case for case in benchmark.all_cases if case.has(Trait.PLUGIN))
    for name, cases in group_by(plugged_in, benchmark.entrant).items():
        said = ["no time to rank"]
        if name in benchmark.entrants:
            said = [_place(standings.lead, name), best_tuning(benchmark, name)]
        if ratios := [section.ratios[case].ratio for case in cases if case in section.ratios]:
            first = section.standings[0].label
            said.append(f"{factor(geometric_mean(ratios))} its speed in {first}")
        said.append(count_statuses(case for case in cases if not case.succeeded))
        places[name] = "; ".join(filter(None, said))
    return places


def _place(lead: Lead | None, name: str) -> str:
    if not lead or name not in lead.speeds:
        return "not ranked, as no peer has a time for the same problem and timer"
    if name == lead.winner or name in lead.tied:
        return f"{'ties for ' if lead.tied else ''}place 1 of {len(lead.speeds)}"
    place = f"place {list(lead.speeds).index(name) + 1} of {len(lead.speeds)}"
    place += f", takes {factor(lead.relative_time(name))} the time of {lead.winner}"
    ran, problems = len(lead.speeds[name]), lead.problems
    return f"{place} in {ran} of {problems} problems" if ran < problems else place


def best_tuning(benchmark: Benchmark, entrant: str) -> str:
    own = [case for case in benchmark.cases if benchmark.entrant(case) == entrant]
    if not (swept := varying(own, benchmark.tuning)):
        return ""
    best = {benchmark.problem(case): case for case in benchmark.entrants[entrant]}
    if all(tied(best[benchmark.problem(case)], case) for case in own):
        return f"no clear best {listing(swept)}"
    chosen = Counter(assignments(case.settings, swept) for case in best.values())
    tuning, times = chosen.most_common(1)[0]
    if 2 * times <= chosen.total():
        return f"the best {listing(swept)} varies"
    share = f" in {times} of {chosen.total()} problems" if len(chosen) > 1 else ""
    return f"best with {tuning}{share}" if tuning else ""


def top_case(section: Section, standings: Standings) -> Case:
    """That with the highest rate, or without rates the fastest at the largest size."""
    cases = standings.benchmark.best
    own = [case for case in cases if not case.shared] or cases
    if rated := [case for case in own if section.rate.of(case) > 0]:
        return max(rated, key=section.rate.of)
    return max(own, key=lambda case: (case.size, -case.time_us))


def time_text(case: Case) -> str:
    return f"{duration(case.time_us)} {case.time_basis}".rstrip()


def main_curve(standings: Standings) -> Curve | None:
    """The winner's if it has one, with the most ranks and the largest size."""
    winner = standings.lead.winner if standings.lead else ""

    def prominence(curve: Curve) -> tuple[bool, int, int, float]:
        last = curve.points[-1]
        return curve.entrant == winner, last.ranks, last.global_size, -last.time_us

    return max((c for c in standings.curves if c.points), key=prominence, default=None)


def headline_ratios(section: Section, standings: Standings) -> dict[Case, float]:
    """Against the first group of runs: the winner's cases, if both groups have some."""
    choices = (standings.headline_cases, standings.benchmark.best)
    matched = ([case for case in cases if case in section.ratios] for cases in choices)
    return {case: section.ratios[case].ratio for case in next(filter(None, matched), [])}


def differ(ratios: list[float]) -> bool:
    """Whether their range, as it is printed, would say more than their mean."""
    return factor(min(ratios)) != factor(max(ratios))


def problem_of(benchmark: Benchmark, case: Case) -> str:
    """What tells its problem from the benchmark's others."""
    names = [name for name in ("size", "ranks", *benchmark.conditions) if name != "timer"]
    return assignments(case.settings, (name for name in names if name in benchmark.varying))


def _fastest(section: Section, standings: Standings) -> Cell:
    benchmark, lead = standings.benchmark, standings.lead
    names = [lead.winner, *lead.tied] if lead else list(benchmark.entrants)
    if len(names) > 1:
        return Cell(listing(names, limit=3))
    method = section.benchmark.descriptions().get(benchmark.entrants[names[0]][0].variant, "")
    if standings.label:
        method = ""  # several groups need the room, and the benchmark's section has it too
    detail = "; ".join(filter(None, [method, best_tuning(benchmark, names[0])]))
    return Cell(names[0], detail, "on average" if lead and not lead.clear else "")


def _lead(standings: Standings) -> Cell:
    lead = standings.lead
    if not lead:
        several = len(standings.benchmark.entrants) > 1
        return Cell("not ranked", "problems or timers differ") if several else Cell()
    if lead.is_tie:
        return Cell("a tie", "within the noise of the samples")
    if not lead.clear:
        return Cell("no clear lead", factors(lead.ratios))
    best = "best peer" if lead.over_peers else "next best"
    rival = best if lead.rivals[1:] else lead.rivals[0]
    detail = "by rate" if lead.by_rate else factors(lead.ratios) if lead.ratios[1:] else ""
    if any(contest.shared for contest in standings.contests):
        detail = "; ".join(filter(None, [detail, "ranks shared hardware"]))
    return Cell(factor(lead.mean), detail, f"over {rival}")


def _changes(standings: Standings) -> Cell:
    contests, lead = standings.contests, standings.lead
    if not lead or lead.tied or len(contests) < 2:
        return Cell()
    wins = sum(contest.winner == lead.winner for contest in contests)
    ties = sum(not contest.winner and lead.winner in contest.leaders for contest in contests)
    score = f"{lead.winner} wins {wins:,} of {len(contests):,}"
    changes = describe_changes(standings.benchmark, contests, lead.winner)
    return Cell(changes or NOWHERE, score + (f", ties {ties:,}" if ties else ""))


def _speed(section: Section, standings: Standings) -> Cell:
    case, rate = top_case(section, standings), section.rate
    if not rate.of(case) > 0:
        return Cell(time_text(case), problem_of(standings.benchmark, case))
    kind = ("effective" if case in rate.effective else "") + rate.per
    other = "" if case in standings.headline_cases else f"by {standings.benchmark.entrant(case)}"
    number, unit = rate.text(case)
    return Cell(number, ", ".join(filter(None, [kind.strip(), other])), unit)


def _scaling(standings: Standings) -> Cell:
    if not (curve := main_curve(standings)):
        return Cell()
    first, last = curve.points[0], curve.points[-1]
    detail = f"{'weak' if curve.weak else 'strong'}, {first.ranks} to {last.ranks} ranks"
    detail += "".join(f", {layout}" for layout in layouts_of(curve.cases))
    if standings.lead and curve.entrant != standings.lead.winner:
        detail += f", {curve.entrant}"
    return Cell(f"{curve.efficiency(last):.0%}", detail, "efficiency")


def _ratio(section: Section, standings: Standings) -> Cell:
    if not (by_case := headline_ratios(section, standings)):
        return Cell()
    ratios, names = list(by_case.values()), group_by(by_case, standings.benchmark.entrant)
    detail = listing(names, limit=3) + (f", {factors(ratios)}" if differ(ratios) else "")
    against = f"over {section.standings[0].label}"
    return Cell(factor(geometric_mean(ratios)), detail, against)
