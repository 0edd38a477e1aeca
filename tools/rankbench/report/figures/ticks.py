"""Logarithmic axes with plain numbers."""

import math
from collections.abc import Iterable

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from rankbench.wording import SUPERSCRIPTS, count, powers

MAX_STEPS = 7


def count_axis(axis: Axis, values: Iterable[int], sizes: bool) -> None:
    """A logarithmic axis, with ticks at some of these sizes or rank counts, and at both ends."""
    _make_logarithmic(axis)
    ordered = sorted(set(values))
    min_step = math.log(ordered[-1] / ordered[0]) / MAX_STEPS
    ticks = ordered[:1]
    for value in ordered[1:]:
        if min(math.log(value / ticks[-1]), math.log(ordered[-1] / value)) >= min_step * 0.999:
            ticks.append(value)
    ticks += ordered[1:][-1:]
    axis.set_ticks(ticks, [powers(count(tick)) if sizes else str(tick) for tick in ticks])


def log_axis(axis: Axis, suffix: str = "") -> None:
    """A logarithmic axis with round ticks. Call it when all is drawn."""
    _make_logarithmic(axis)
    low, high = axis.get_view_interval()
    if high / low < 1.3:  # so that noise does not fill the panel
        low, high = low / 1.15, high * 1.15
    axis.set_ticks(_round_ticks(low, high))
    getattr(axis.axes, f"set_{_name(axis)}lim")(low, high)
    as_powers = low < 1e-4 or high > 1e6
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value, as_powers) + suffix))


def _round_ticks(low: float, high: float) -> list[float]:
    exponents = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7)):
        ticks = [step * 10.0**exponent for exponent in exponents for step in steps]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) >= 3:
            return ticks[:: math.ceil(len(ticks) / 6)]
    even = MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    return [tick for tick in even if low <= tick <= high]


def _name(axis: Axis) -> str:
    return "x" if axis is axis.axes.xaxis else "y"


def _make_logarithmic(axis: Axis) -> None:
    getattr(axis.axes, f"set_{_name(axis)}scale")("log")
    axis.set_minor_locator(NullLocator())


def _tick(value: float, as_power: bool) -> str:
    if not as_power:
        return f"{value:,.7g}"
    mantissa, exponent = f"{value:.1e}".split("e")
    power = "10" + str(int(exponent)).translate(SUPERSCRIPTS)
    return power if mantissa == "1.0" else f"{mantissa.removesuffix('.0')}×{power}"
