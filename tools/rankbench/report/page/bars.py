"""The small plot of a summary row, as bars in inline SVG."""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from rankbench.report import summary
from rankbench.report.analysis.benchmark import fastest
from rankbench.report.analysis.findings import Section, Standings
from rankbench.report.analysis.lead import best_rivals, speed_over
from rankbench.report.analysis.ranking import tied
from rankbench.report.figures.plot import MIN_POINTS
from rankbench.report.figures.style import look
from rankbench.report.page.markup import tag
from rankbench.results.cases import Case
from rankbench.wording import factor

WIDTH, HEIGHT, MAX_STEP = 124, 24, 24  # in pixels
MAX_BARS = 62
TIE_COLOUR = "#cfd5db"  # well apart from the grey of `cpu`
MIN_RANGE = math.log(1.25)  # so that noise does not fill the height


@dataclass(frozen=True)
class Bar:
    height: float
    colour: str
    about: str  # shown under the pointer


def small_plot(section: Section) -> list[Element]:
    """The first kind for which the latest runs have enough points."""
    standings = section.standings[-1]
    for make in (_ratios, _efficiencies, _leads, _rates):
        caption, bars, least = make(section, standings)
        if len(bars) >= MIN_POINTS:
            break
    else:
        caption, bars, least = _variants(standings)
    return [_svg(caption, bars, least), tag("small", caption)] if bars else []


Bars = tuple[str, list[Bar], float]  # a caption, the bars, and the least range of their heights


def _bar(standings: Standings, case: Case, height: float, text: str) -> Bar:
    about = f"{summary.problem_of(standings.benchmark, case)}: {text}".removeprefix(": ")
    return Bar(height, look(case)[0], about)


def _axis(standings: Standings) -> str:
    benchmark = standings.benchmark
    if benchmark.by_matrix:
        return "matrix"
    return next((name for name in ("size", "ranks") if name in benchmark.varying), "problem")


def _order(standings: Standings, case: Case) -> tuple[object, ...]:
    benchmark = standings.benchmark
    facets = case.values(name for name in benchmark.conditions if name != "matrix")
    return facets, case.ranks, benchmark.input_order(case)


def _ratios(section: Section, standings: Standings) -> Bars:
    ratios = summary.headline_ratios(section, standings)
    ordered = sorted(ratios, key=lambda case: _order(standings, case))
    bars = [_bar(standings, case, math.log(ratios[case]), factor(ratios[case])) for case in ordered]
    return f"ratio by {_axis(standings)}", bars, MIN_RANGE


def _efficiencies(_: Section, standings: Standings) -> Bars:
    curve = summary.main_curve(standings)
    shares = {case: curve.efficiency(case) for case in curve.points} if curve else {}
    bars = [_bar(standings, case, share, f"{share:.0%}") for case, share in shares.items()]
    return "efficiency by ranks", bars, 1


def _leads(_: Section, standings: Standings) -> Bars:
    """Up where the winner leads, and down in the colour of another that does."""
    winner = standings.lead.winner if standings.lead else ""
    bars = []
    rivals = best_rivals(standings.contests, winner)
    for contest in sorted(rivals, key=lambda each: _order(standings, each.case)):
        pair = contest.places[winner], contest.places[rivals[contest]]
        ratio = speed_over(contest, winner, rivals[contest])
        bar = _bar(standings, fastest(pair), math.log(ratio), factor(ratio))
        bars.append(Bar(bar.height, TIE_COLOUR, bar.about) if tied(*pair) else bar)
    return f"lead by {_axis(standings)}", bars, MIN_RANGE


def _rates(section: Section, standings: Standings) -> Bars:
    cases = sorted(standings.headline_cases, key=lambda case: _order(standings, case))
    rates = {
        case: rate for case in cases if (rate := section.rate.of(case)) > 0 and not case.shared
    }
    bars = [_bar(standings, c, rate, " ".join(section.rate.text(c))) for c, rate in rates.items()]
    return f"speed by {_axis(standings)}", bars, 0


def _variants(standings: Standings) -> Bars:
    lead = standings.lead
    speeds = {name: 1 / lead.relative_time(name) for name in lead.speeds} if lead else {}
    bars = [
        Bar(speed, look(standings.benchmark.entrants[name][0])[0], f"{name}: {factor(speed)}")
        for name, speed in speeds.items()
    ]
    return "speed by variant", bars, 1


def _svg(caption: str, bars: list[Bar], least: float) -> Element:
    bars = bars[:: math.ceil(len(bars) / MAX_BARS)]
    low, high = min(0, *(bar.height for bar in bars)), max(0, *(bar.height for bar in bars))
    scale, step = (HEIGHT - 2) / max(high - low, least), min(WIDTH / len(bars), MAX_STEP)
    zero = HEIGHT - 1 + low * scale
    shapes = [tag("path", d=f"M0 {zero:.1f}h{step * len(bars):.1f}", stroke=TIE_COLOUR)]
    for index, bar in enumerate(bars):
        height = math.copysign(max(abs(bar.height) * scale, 1), bar.height)
        outline = f"M{index * step:.1f} {zero:.1f}v{-height:.1f}h{0.8 * step:.1f}v{height:.1f}z"
        shapes.append(tag("path", tag("title", bar.about), d=outline, fill=bar.colour))
    return tag("svg", *shapes, width=str(WIDTH), height=str(HEIGHT), role="img", aria_label=caption)
