"""What a benchmark's section says in words."""

import math
from collections.abc import Iterator
from statistics import geometric_mean

from rankbench.grouping import group_by
from rankbench.report import summary
from rankbench.report.analysis.benchmark import fastest
from rankbench.report.analysis.findings import Section, Standings
from rankbench.report.analysis.lead import Lead, lead_in
from rankbench.report.analysis.rates import ABOVE_CEILING_PERCENT
from rankbench.report.analysis.scaling import communication_share
from rankbench.report.changes import describe_changes
from rankbench.report.layouts import best_partition, layouts_of, split_into
from rankbench.report.status import cautions, which_cases
from rankbench.results.workloads import Trait
from rankbench.wording import count, duration, factor, factors, listing, plural, span


def answer(section: Section, standings: Standings) -> str:
    """A short paragraph: who wins, and what else this kind of benchmark is run for."""
    if not standings.benchmark.cases:
        return "No case has a time to rank."
    winner, scaling = _winner(standings), _scaling(standings)
    if len(section.standings) > 1:
        parts = [winner or scaling or _speed(section, standings), _ratio(section, standings)]
    else:
        more = scaling or _setup(standings) or _speed(section, standings)
        parts = [winner, more, _strategies(standings)]
    return " ".join(filter(None, [*parts, best_partition(standings)]))


def caveats(standings: Standings) -> Iterator[str]:
    benchmark = standings.benchmark
    if cases := [case for case in benchmark.all_cases if case.unchecked]:
        yield f"Unchecked, so the result may be wrong: {which_cases(cases, benchmark.varying)}."
    if cases := benchmark.preempted:
        yield f"Preempted, so not ranked: {which_cases(cases, benchmark.varying)}."
    lead = standings.lead
    if apart := [name for name in benchmark.entrants if lead and name not in lead.speeds]:
        yield f"Not ranked: {listing(apart)}, which ran other problems or by another timer."
    yield from cautions(benchmark.cases)


def _mean_of(ratios: list[float]) -> str:
    if len(ratios) == 1:
        return ""
    return f" (geometric mean of {plural(len(ratios), 'problem')}, {factors(ratios)})"


def _lead(lead: Lead) -> str:
    best = "the best peer" if lead.over_peers else "the next best"
    rival = f"{best}, most often {lead.rivals[0]}" if lead.rivals[1:] else lead.rivals[0]
    margin = f", at {factor(lead.mean)} the speed of {rival}{_mean_of(lead.ratios)}"
    if lead.tied:
        said = f"{listing([lead.winner, *lead.tied])} tie for first place"
        return said + margin if lead.clear and not lead.is_tie else said
    if not lead.clear:
        return f"{lead.winner} is fastest on average, but has no clear lead"
    return f"{lead.winner} is fastest{margin}"


def _winner(standings: Standings) -> str:
    if not (lead := standings.lead):
        return ""
    said = _lead(lead)
    if sizes := sorted({s.baseline.size for s in standings.speedups.values() if lead.by_rate}):
        baseline = standings.mean_speedups[0].baseline
        said += f", by rate: {baseline} ran at size {listing(map(count, sizes))}"
    if standings.transports:  # their own sentences tell where the lead changes
        return f"{said}."
    changes = describe_changes(standings.benchmark, standings.contests, lead.winner)
    return f"{said}; {changes}." if changes else f"{said}."


def _strategies(standings: Standings) -> str:
    if not (lead := lead_in(standings.strategy_contests)):
        return ""
    best = f"{listing([lead.winner, *lead.tied])} tie" if lead.tied else f"{lead.winner} is best"
    return f"Of the reduction strategies alone, {best}."


def _ratio(section: Section, standings: Standings) -> str:
    if not (ratios := summary.headline_ratios(section, standings)):
        return ""
    names, values = group_by(ratios, standings.benchmark.entrant), list(ratios.values())
    said = f"Against {section.standings[0].label}, {listing(names, limit=3)} ran at "
    said += f"{factor(geometric_mean(values))} the speed"
    said += f" ({factors(values)})" if summary.differ(values) else ""
    moved = [case for case in ratios if case.layout != section.ratios[case].baseline.layout]
    if before := layouts_of(section.ratios[case].baseline for case in moved):
        said += f"; the layout changed from {listing(before)} to {listing(layouts_of(moved))}"
    return f"{said}."


def _speed(section: Section, standings: Standings) -> str:
    benchmark, rate = standings.benchmark, section.rate
    case = summary.top_case(section, standings)
    problem = summary.problem_of(benchmark, case)
    said = f"With {problem}, " if problem else ""
    if case in rate.median_links:  # its own time is that of all links in turn
        median = " ".join(rate.text(case))
        return f"{said}{benchmark.entrant(case)} reaches {median} in the median of its links."
    said += f"{benchmark.entrant(case)} takes {summary.time_text(case)}"
    if rate.of(case) > 0:
        effective = "an effective " if case in rate.effective else ""
        said += f" and reaches {effective}{' '.join(rate.text(case))}{rate.per}"
    if case.has(Trait.NETWORK_ONLY):
        least = fastest(each for each in benchmark.best if each.ranks == case.ranks)
        said += f". The least time on as many ranks is {duration(least.time_us)}"
        said += f", by {benchmark.entrant(least)}"
    elif case.pct_of_peak > 0 and not rate.counted and not case.shared:
        if case.pct_of_peak > ABOVE_CEILING_PERCENT:
            said += ": caches or saved traffic can take it past the measured memory bandwidth"
        elif case.pct_of_peak < 99.5:
            said += f", {case.pct_of_peak:.0f}% of the measured memory bandwidth"
        else:
            said += ", the full measured memory bandwidth"
    return f"{said}."


def _setup(standings: Standings) -> str:
    """For the winner and for plug-ins."""
    said = []
    for mean in standings.mean_speedups if standings.repays_setup and standings.lead else []:
        case = mean.speedups[0].case
        if not (case in standings.headline_cases or case.has(Trait.PLUGIN)):
            continue
        for unit, own in group_by(mean.speedups, lambda each: each.case.timed_unit).items():
            runs = sorted(max(speedup.runs_to_repay, 1) for speedup in own)
            if repaid := [f"{number:,}" for number in runs if number < math.inf]:
                never = len(runs) - len(repaid)
                said.append(
                    f"{mean.entrant} repays its set-up against {mean.baseline} after "
                    f"{span(repaid[0], repaid[-1])} {unit}{'' if repaid[-1] == '1' else 's'}"
                    + (f"; in {plural(never, 'problem')} it never does." if never else ".")
                )
    return " ".join(said)


def _scaling(standings: Standings) -> str:
    if not (curve := summary.main_curve(standings)):
        return ""
    first, last, peak = curve.points[0], curve.points[-1], fastest(curve.points)
    said = f"From {first.ranks} to {last.ranks} ranks at size {count(last.size)}"
    said += " for each rank, " if curve.weak else ", "
    said += f"{curve.entrant} scales with {curve.efficiency(last):.0%} efficiency"
    if layout := split_into(curve.points):
        said += f", {layout}"
    if (share := communication_share(last)) >= 0:
        said += f"; on {last.ranks} ranks, {share:.0%} of its time is communication"
    if not curve.weak and peak is not last:
        said += f"; it is fastest on {plural(peak.ranks, 'rank')}"
    return f"{said}."
