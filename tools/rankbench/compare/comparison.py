"""A whole comparison, and the causes for which the new run fails it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rankbench.compare.changes import find_changes
from rankbench.compare.sides import unfinished
from rankbench.compare.verdicts import FAILING, Change
from rankbench.health.statistics import Tolerance
from rankbench.results.cases import read_cases
from rankbench.results.run import Run


@dataclass(frozen=True)
class Cause:
    name: str  # scripts read it, so it must not change
    cases: int = 0  # that have the verdict `name`
    folders: Sequence[Path] = ()  # that are unfinished


@dataclass(frozen=True)
class Comparison:
    old: list[Run]
    new: list[Run]
    tolerance: Tolerance
    changes: list[Change]
    causes: list[Cause]

    @property
    def exit_code(self) -> int:
        return 1 if self.causes else 0


def compare_runs(
    old_path: Path, old_runs: list[Run], new_path: Path, new_runs: list[Run], tolerance: Tolerance
) -> Comparison:
    cases = read_cases(old_runs + new_runs)
    old, new = ([c for c in cases if c.run in runs] for runs in (old_runs, new_runs))
    changes = find_changes(old, new, tolerance)
    causes = list(_causes_in_cases(changes))
    for side, folders in (
        ("the baseline", list(unfinished(old_path, old_runs, old, only_later=False))),
        ("the new run", list(unfinished(new_path, new_runs, new, only_later=True))),
    ):
        if folders:
            causes.append(Cause(f"{side} is unfinished", folders=folders))
    return Comparison(old_runs, new_runs, tolerance, changes, causes)


def _causes_in_cases(changes: list[Change]) -> Iterator[Cause]:
    counts = Counter(change.verdict for change in changes if change.verdict in FAILING)
    yield from (Cause(verdict.value, counts[verdict]) for verdict in FAILING if counts[verdict])
    matched = [change.new for change in changes if change.old and change.new]
    if not matched:
        yield Cause("no case matches")
    elif not counts and not any(case.succeeded for case in matched):
        yield Cause("no case that matches is ok")
