"""What the page and the terminal say of predictions."""

from collections.abc import Iterable, Iterator

from rankbench.report.analysis.benchmark import Benchmark
from rankbench.report.analysis.findings import Standings
from rankbench.report.analysis.model import SelfTest
from rankbench.report.analysis.prediction import LEAST_EFFICIENCY, Continuation, Prediction
from rankbench.report.analysis.scaling import curve_key
from rankbench.report.summary import main_curve
from rankbench.wording import assignments, count, digits, duration, span


def main_continuation(standings: Standings, among: Iterable[Continuation]) -> Continuation | None:
    """On the problem of the summary's curve, and the winner's, as far as those are predicted."""
    benchmark, main = standings.benchmark, main_curve(standings)
    problem = curve_key(benchmark, main.cases[-1])[1:] if main else None
    winner = standings.lead.winner if standings.lead else ""

    def prominence(each: Continuation) -> tuple[bool, bool, int, int, float]:
        start = each.start
        is_main = curve_key(benchmark, start)[1:] == problem
        return is_main, each.curve.entrant == winner, start.ranks, start.global_size, -start.time_us

    return max(among, key=prominence, default=None)


def sentences(standings: Standings) -> Iterator[str]:
    """Where scaling ends, what wins there, and how far to trust that."""
    if not (main := main_continuation(standings, standings.outlook.continuations)):
        return
    said, there = _efficiency(main)
    yield f"For {_subject(standings.benchmark, main)}, {said}."
    rivals = standings.outlook.rivals(there)
    yield _winner(standings.benchmark, rivals)
    yield _self_test(rivals[0].self_test)
    if rivals[0].unfilled > 1:
        said = f"A node would hold {digits(rivals[0].unfilled)} times the ranks that its work was"
        yield f"{said} timed beside, so the time may be too short, and the band is wider."


def _subject(benchmark: Benchmark, main: Continuation) -> str:
    said = f"{main.curve.entrant} at size {count(main.start.size)}"
    said += " for each rank" if main.curve.weak else ""
    names = (n for n in benchmark.conditions if n in benchmark.varying and n != "scaling")
    conditions = assignments(main.start.settings, names)
    return f"{said} with {conditions}" if conditions else said


def _efficiency(main: Continuation) -> tuple[str, Prediction]:
    """With the first count that is below the limit, or else the largest."""
    curve, last, limit = main.curve, main.best[-1], f"{LEAST_EFFICIENCY:.0%}"
    at_last = f"{_percent(last.efficiency)} on {last.ranks:,} ranks"
    for case in curve.points:
        if curve.efficiency(case) < LEAST_EFFICIENCY:
            said = f"efficiency is already below {limit} on the {case.ranks:,} ranks measured"
            return f"{said}, and is predicted to be {at_last}", last
    counts = [main.start.ranks, *(each.ranks for each in main.best)]
    for before, each in zip(counts, main.best, strict=False):
        if each.efficiency < LEAST_EFFICIENCY:
            between = f"between {before:,} and {each.ranks:,} ranks"
            said = f"predicted efficiency falls below {limit} {between}"
            return f"{said}, to {_percent(each.efficiency)}", each
    return f"predicted efficiency stays above {limit} up to the largest count: {at_last}", last


def _winner(benchmark: Benchmark, rivals: list[Prediction]) -> str:
    best, others = rivals[0], rivals[1:]
    time = f"{duration(best.time_us)} {best.base.time_basis}".rstrip()
    # A method that was refused, or was measured there, is not among them.
    said = f"Of the {len(rivals):,} methods predicted for" if others else "On"
    said += f" {best.ranks:,} ranks, {_method(benchmark, best)} is predicted to "
    said += f"{'win, at' if others else 'take'} {time} ({span(*map(duration, best.band_us))})"
    if best.gpu_hours:
        said += f" and {digits(best.gpu_hours)} GPU-hours for the whole run"
    if others and others[0].time_us <= best.band_us[1]:
        said += f"; {_method(benchmark, others[0])} is within that band"
    return f"{said}."


def _self_test(test: SelfTest) -> str:
    said = f"Its self-test predicted the {test.ranks:,} measured ranks with an error of "
    said += f"{test.error:+.1%}, which widens the band"
    if not test.extrapolates:
        said += "; it did not extrapolate, as fewer ranks could not tell the network's times"
    return f"{said}."


def _method(benchmark: Benchmark, prediction: Prediction) -> str:
    """With the transport also where the benchmark has only one: the prediction rests on it."""
    case, tuning = prediction.base, benchmark.tuning_of(prediction.base)
    name = f"{case.variant}/{case.setting('comm')}" if case.uses("comm") else case.variant
    name += f"/{case.algorithm}" if case.algorithm else ""
    return f"{name} with {tuning}" if tuning else name


def _percent(share: float) -> str:
    """Three digits, so that what is just below the limit does not read as the limit."""
    return f"{digits(100 * share)}%"
