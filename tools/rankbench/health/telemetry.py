"""Judges what the GPUs said of themselves."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from rankbench.grouping import group_by
from rankbench.health.findings import Finding, Rule, Subject, Verdict
from rankbench.health.hostlist import hostlist
from rankbench.health.limits import Expectations
from rankbench.health.records import Record
from rankbench.health.series import Kind, series_of
from rankbench.health.statistics import Mask
from rankbench.results.cases import Case
from rankbench.results.devices import Device
from rankbench.results.workloads import Trait
from rankbench.wording import listing, plural

# `power-cap` is not among them: a healthy GPU under load runs into its cap.
SLOWDOWNS = ("hw-slowdown", "sw-thermal", "hw-thermal", "power-brake")
# NVML also sets this during a change of clock: see nvmlClocksThrottleReasonHwSlowdown in nvml.h.
AMBIGUOUS_SLOWDOWN = "hw-slowdown"
MIN_THROTTLED_SAMPLES = 2  # the first sample may meet a clock that is still rising
# A clock counts as dropped below 90% of the rated one. A GPU that has only just crossed that line
# has more than this share of any peer's clock.
MIN_CLOCK_SHARE = 0.85
DEFAULT_THROTTLED_PERCENT = 10
# A run counts no throttled samples where it could not read the clock.
CLOCK_COLUMNS = ("clock_mhz", "throttled_samples")
LIMITED_SENSORS = {
    "max_temperature_c": ("temperature_c",),
    "max_ecc_corrected": ("ecc_corrected",),
    "max_throttled_percent": CLOCK_COLUMNS,
}


class Sensors:
    """The readings that belong to a GPU and not to a case, so that each is told once."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = [record for record in records if record.ranks and record.case.gpus]

    @cached_property
    def _owners(self) -> tuple[list[Device], list[int]]:
        index: dict[Device, int] = {}
        owners = [
            index.setdefault(record.devices[rank], len(index))
            for record in self.records
            for rank in record.ranks["rank"].tolist()
        ]
        return list(index), owners

    def highest(self, column: str) -> dict[Device, float]:
        """Over all cases. NaN for a GPU without a reading."""
        devices, owners = self._owners
        values = np.full(len(devices), np.nan)
        np.fmax.at(values, owners, [x for record in self.records for x in record.ranks[column]])
        return dict(zip(devices, values.tolist(), strict=True))

    @cached_property
    def slots(self) -> dict[Device, tuple[str, int]]:
        """Each GPU's model, and its position in its node."""
        return {
            device: (device.model, position)
            for record in self.records
            for device, position in zip(record.devices, record.positions.tolist(), strict=True)
        }

    @cached_property
    def widths(self) -> dict[Device, float]:
        """The largest, since an idle GPU may use fewer lanes: see "GPU Link information" in the
        manual of nvidia-smi."""
        return {device: width for device, width in self.highest("pcie_width").items() if width > 0}


def judge_telemetry(
    records: Sequence[Record], good_records: Sequence[Record], expected: Expectations
) -> Iterator[Finding]:
    sensors = Sensors(records)
    for record in sensors.records:
        yield from _clocks(record, expected)
    yield from _counters(sensors, expected)
    yield from _unchecked_limits(sensors, expected)
    yield from _widths(sensors, Sensors(good_records))


def _finding(verdict: Verdict, text: str, device: Device, case: Case | None = None) -> Finding:
    return Finding(verdict, Rule.TELEMETRY, text, case, Subject((device,)), verdict is Verdict.FAIL)


def _clocks(record: Record, expected: Expectations) -> Iterator[Finding]:
    case, counts = record.case, record.ranks["throttled_samples"]
    devices = [record.devices[rank] for rank in record.ranks["rank"].tolist()]
    # An idle GPU may lower its clock.
    dropped = (counts >= MIN_THROTTLED_SAMPLES) & (not case.has(Trait.NETWORK_ONLY))
    percent = expected.max_throttled_percent
    allowed = (DEFAULT_THROTTLED_PERCENT if percent is None else percent) * case.samples
    often = dropped & (100 * counts > allowed)
    harmed = dropped & ~_keeps_up(record, ~often, expected) if dropped.any() else dropped

    for row, words in enumerate(record.ranks["clock_events"]):
        if events := [word for word in words.split() if word in SLOWDOWNS]:
            if events != [AMBIGUOUS_SLOWDOWN] or harmed[row]:
                text = f"lowered its clock for {listing(events)}"
                yield _finding(Verdict.FAIL, text, devices[row], case)
            else:
                text = f"reported {AMBIGUOUS_SLOWDOWN}, as it may during a change of clock"
                yield _finding(Verdict.NOTE, text, devices[row], case)

    if 2 * often.sum() > len(often):
        text = f"{often.sum():,} of {plural(len(often), 'GPU')} ran at a dropped clock"
        if (often & harmed).any():
            text += "; if that is the site's power cap, raise max_throttled_percent"
            yield Finding(Verdict.CANNOT_TELL, Rule.TELEMETRY, text, case)
        else:
            yield Finding(Verdict.NOTE, Rule.TELEMETRY, f"{text}, but kept up with the rest", case)
        return
    for row in np.flatnonzero(often).tolist():
        text = f"ran at a dropped clock in {counts[row]:,.0f} of {plural(case.samples, 'sample')}"
        if harmed[row]:
            yield _finding(Verdict.FAIL, text, devices[row], case)
        else:
            yield _finding(Verdict.NOTE, f"{text}, but kept up with its peers", devices[row], case)


def _keeps_up(record: Record, is_steady: Mask, expected: Expectations) -> Mask:
    """By row of ranks.csv: whether a GPU's clock and time are near those of its steady peers."""
    ranks, clock, time_us = (record.ranks[name] for name in ("rank", "clock_mhz", "compute_us"))
    equal_work = [series for series in series_of(record) if series.kind is Kind.COMPUTE]
    models = np.array([record.devices[rank].model for rank in ranks.tolist()])
    keeps_up = np.zeros(len(ranks), bool)
    for model in np.unique(models[is_steady]):
        own = models == model
        near = clock >= MIN_CLOCK_SHARE * np.median(clock[own & is_steady])
        for series in equal_work:
            typical_us = np.median(time_us[own & is_steady]) / record.case.sweeps
            near &= time_us / record.case.sweeps <= expected.tolerance(series).limit_us(typical_us)
        keeps_up |= own & near
    return keeps_up


def _counters(sensors: Sensors, expected: Expectations) -> Iterator[Finding]:
    for device, count in sensors.highest("ecc_uncorrected").items():
        if count > 0:
            text = f"has {plural(int(count), 'uncorrected ECC error')}"
            yield _finding(Verdict.FAIL, text, device)
    for device, count in sensors.highest("ecc_corrected").items():
        if count > 0:
            verdict = Verdict.FAIL if count > expected.max_ecc_corrected else Verdict.NOTE
            yield _finding(verdict, f"has {plural(int(count), 'corrected ECC error')}", device)
    for device, degrees in sensors.highest("temperature_c").items():
        if degrees > expected.max_temperature_c:
            text = f"reached {degrees:g} °C, and the limit is {expected.max_temperature_c:g} °C"
            yield _finding(Verdict.FAIL, text, device)
    # An idle bus drops to a lower generation to save power, so this proves no fault.
    best = sensors.highest("pcie_gen_max")
    for device, seen in sensors.highest("pcie_gen").items():
        if seen < best[device]:
            text = f"ran at PCIe generation {seen:g}, not {best[device]:g}"
            yield _finding(Verdict.NOTE, text, device)


def _unchecked_limits(sensors: Sensors, expected: Expectations) -> Iterator[Finding]:
    for key, columns in LIMITED_SENSORS.items():
        for column in columns if getattr(expected, key) not in (None, math.inf) else ():
            readings = sensors.highest(column)
            unread = [device for device, value in readings.items() if math.isnan(value)]
            if readings and not unread:
                continue
            text = f"{key} was not checked: the run has no {column}"
            if len(unread) < len(readings):
                text += f" for {listing(map(str, unread), 3)}"
            elif column not in CLOCK_COLUMNS:
                text += "; it needs `telemetry: on`"
            yield Finding(Verdict.CANNOT_TELL, Rule.LIMIT, text)
            break


def _widths(now: Sensors, good: Sensors) -> Iterator[Finding]:
    """A width below the GPU's own maximum proves no fault: a board may wire fewer lanes."""
    before = {device.hardware: width for device, width in good.widths.items()}
    good_slots = {
        slot: {good.widths[device] for device in own}
        for slot, own in group_by(good.widths, good.slots.__getitem__).items()
    }
    full = now.highest("pcie_width_max")
    narrow = _narrower_than_peers(now, full)
    usual, boards = _most_of_a_slot(now, narrow), _whole_hosts(now, narrow)
    unproven, below_maximum = [], []
    for device, width in now.widths.items():
        is_known = device.hardware in before
        # A GPU that the good run lacks may be like any GPU of its slot there.
        was = {before[device.hardware]} if is_known else good_slots.get(now.slots[device], set())
        text = f"has a PCIe width of x{width:g}, not "
        if width < min(was, default=0):
            yield _finding(Verdict.FAIL, f"{text}x{min(was):g} as in the good run", device)
        elif device in narrow and device not in usual and not (is_known and device in boards):
            yield _finding(Verdict.FAIL, f"{text}x{narrow[device]:g} like its peers", device)
        elif width < max(was, default=narrow.get(device, 0)):
            unproven.append(device)
        elif device in narrow or (width < full[device] and not was):
            below_maximum.append(device)
    for verdict, devices, than in (
        (Verdict.CANNOT_TELL, unproven, "those of other hosts"),
        (Verdict.NOTE, below_maximum, "they could be"),
    ):
        if devices:
            hosts = hostlist(device.host for device in devices)
            text = f"PCIe links on {hosts} are narrower than {than}, which may be wiring"
            yield Finding(verdict, Rule.TELEMETRY, text)


def _narrower_than_peers(sensors: Sensors, full: dict[Device, float]) -> dict[Device, float]:
    """With the width of the widest peer: a GPU in the same slot of another host. Without one, the
    peers are all GPUs of the model, as far as its own slot could be as wide."""
    widths = sensors.widths
    narrow: dict[Device, float] = {}
    models = group_by(widths, lambda device: device.model)
    widest = {model: max(map(widths.__getitem__, own)) for model, own in models.items()}
    for (model, _), own in group_by(widths, sensors.slots.__getitem__).items():
        best = max(map(widths.__getitem__, own)) if own[1:] else min(widest[model], full[own[0]])
        narrow |= {device: best for device in own if widths[device] < best}
    return narrow


def _most_of_a_slot(sensors: Sensors, narrow: dict[Device, float]) -> set[Device]:
    """Where the narrow GPUs are the majority, the wider ones may be the exception."""
    slots = Counter(map(sensors.slots.__getitem__, sensors.widths))
    return {
        device
        for slot, own in group_by(narrow, sensors.slots.__getitem__).items()
        if own[1:] and 2 * len(own) > slots[slot]
        for device in own
    }


def _whole_hosts(sensors: Sensors, narrow: dict[Device, float]) -> set[Device]:
    """Several hosts whose GPUs are all narrow may have another board, if a good run has them so."""
    hosts = group_by(sensors.widths, lambda device: device.host).values()
    whole = [own for own in hosts if own[1:] and all(device in narrow for device in own)]
    return {device for own in whole for device in own} if whole[1:] else set()
