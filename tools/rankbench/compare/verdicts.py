"""What a comparison can say of a case, and which of that fails the new run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from rankbench.compare.gpus import GpuChange
from rankbench.results.cases import Case


class Verdict(Enum):
    BROKEN = "no longer ok"
    NEWLY_FAILING = "newly failing"
    MISSING = "missing"
    SLOWER = "slower"
    SLOWER_GPUS = "slower on some GPUs"
    SLOWER_SETUP = "slower to set up"
    OTHER_INPUT = "input differs"
    PREEMPTED = "preempted"
    PREEMPTED_NO_SLOWER = "preempted but no slower"
    FASTER = "faster"
    SCATTER = "within the scatter"
    UNSURE = "too few samples"
    FIXED = "now ok"
    NEW = "new"
    NEVER_OK = "ok in neither"
    SAME = "unchanged"


# The last two may hide a regression.
FAILING = (
    Verdict.BROKEN,
    Verdict.NEWLY_FAILING,
    Verdict.MISSING,
    Verdict.SLOWER,
    Verdict.SLOWER_GPUS,
    Verdict.SLOWER_SETUP,
    Verdict.OTHER_INPUT,
    Verdict.PREEMPTED,
)


@dataclass(frozen=True)
class Change:
    verdict: Verdict
    case: Case  # the new one, or else the old
    old: Case | None
    new: Case | None
    old_us: float = math.nan
    new_us: float = math.nan
    p_value: float = math.nan  # none where a side has no raw samples
    old_runs: int = 0  # that old_us is taken from
    old_scatter_us: float = 0
    slow_batch_us: float = 0  # of a batch that would fail, in a case whose median does not
    setup_growth_us: float = 0  # 0 where it may be noise
    gpus: Sequence[GpuChange] = ()

    @property
    def ratio(self) -> float:
        return self.new_us / self.old_us
