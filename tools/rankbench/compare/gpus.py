"""Follows each GPU from run to run, since a case's time shows only its slowest rank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from rankbench.health.good_run import noise_factors
from rankbench.health.peers import is_long_enough
from rankbench.health.records import read_records
from rankbench.health.series import Kind, Series, series_of
from rankbench.health.statistics import Times, Tolerance
from rankbench.results.cases import Case
from rankbench.results.devices import Device


@dataclass(frozen=True)
class GpuChange:
    device: Device  # with its rank in the new run
    old_us: float
    new_us: float

    @property
    def ratio(self) -> float:
        return self.new_us / self.old_us


def read_gpu_times(cases: Sequence[Case]) -> dict[Case, Series]:
    """Of the cases that give equal work to several GPUs of their own."""
    several = [case for case in cases if case.gpus > 1 and not case.shared_gpu]
    found = (series for record in read_records(several) for series in series_of(record))
    return {series.case: series for series in found if series.kind is Kind.COMPUTE}


def _steady_times(series: Series) -> Times:
    """A GPU's own time comes from a few runs after the samples. No GPU is slower than its case, so
    if all seem to be, those runs met a slow phase that the samples did not have."""
    return series.time_us / max(float(series.time_us.min()) / series.case.time_us, 1)


def changed_gpus(
    olds: Sequence[Series], new: Series, tolerance: Tolerance, drift: float
) -> Iterator[GpuChange]:
    """Those that differ from every baseline run by more than the tolerance and that run's noise.

    `drift` is the factor by which the baseline's time moves by itself.
    """
    known: dict[tuple[str, ...], list[tuple[float, float]]] = {}
    for old in olds:
        if is_long_enough(old, np.arange(len(old.rank))):
            no_wiring = np.ones(len(old.rank))
            factors = noise_factors(old, no_wiring, tolerance)
            rows = zip(old.ends, _steady_times(old), factors, strict=True)
            for (device, _), time_us, noise in rows:
                known.setdefault(device.hardware, []).append((time_us, noise))
    for (device, _), new_us in zip(new.ends, _steady_times(new), strict=True):
        if device.is_gpu and device.hardware in known:
            old_us, noise = np.array(known[device.hardware]).T
            slower = new_us / drift > np.maximum(tolerance.limit_us(old_us), old_us * noise)
            faster = old_us / drift > np.maximum(tolerance.limit_us(new_us), new_us * noise)
            if slower.all() or faster.all():
                yield GpuChange(device, median(old_us.tolist()), float(new_us))
