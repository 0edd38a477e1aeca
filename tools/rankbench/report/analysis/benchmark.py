"""The cases of one benchmark, and the part that each parameter plays in comparing them.

An entrant is a variant on a transport, with an allreduce algorithm. Its tuning is its other method
parameters, such as block_size. Conditions are the rest but for size and ranks: only cases that
agree in them compete.
A workload's partition is a condition, though it is a method: partitions are ranked on their own.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

from rankbench.grouping import group_by
from rankbench.results.cases import Case, parameters_of, varying
from rankbench.wording import assignments, count

NOT_TUNING = ("variant", "comm", "allreduce", "cache", "timer", "ranks")
NOT_CONDITIONS = ("variant", "comm", "allreduce", "size", "ranks")


class Benchmark:
    def __init__(self, all_cases: list[Case]) -> None:
        self.all_cases = all_cases
        self.cases = [case for case in all_cases if case.sound]
        self.preempted = [case for case in all_cases if case.succeeded and case.preempted]
        self.name, self.workload = all_cases[0].benchmark, all_cases[0].workload
        latest = max(all_cases, key=lambda case: case.run.started)
        self.declaration = latest.declaration
        self.parameters = parameters_of(all_cases)
        methods = {name for case in all_cases for name in case.run.method_parameters}
        if any(case.layout for case in all_cases):
            methods.discard("partition")
        tuning = [name for name in self.parameters if name in methods and name not in NOT_TUNING]
        self.methods = methods
        self.conditions = [
            name for name in self.parameters if name not in (*tuning, *NOT_CONDITIONS)
        ]
        self.tuning = varying(self.cases, tuning)
        self.varying = varying(all_cases, self.parameters)
        self.is_solver = any(case.iterations for case in self.cases)
        self.by_matrix = "matrix" in self.varying

    def descriptions(self) -> dict[str, str]:
        """Of its variants, each as the latest run that describes it has it."""
        described = {}
        for case in sorted(self.all_cases, key=lambda case: case.run.started):
            if description := case.declaration.variant(case.variant).description:
                described[case.variant] = description
        return described

    @property
    def unchecked(self) -> bool:
        return any(case.unchecked for case in self.all_cases)

    @cached_property
    def time_name(self) -> str:
        """Such as "time of a sweep"."""
        bases = dict.fromkeys(case.time_basis for case in self.cases if case.iterations)
        return f"time of {' or '.join(bases)}" if bases else "time"

    def entrant(self, case: Case) -> str:
        comm = case.setting("comm") if case.gpus and "comm" in self.varying else ""
        algorithm = case.algorithm if "allreduce" in self.varying else ""
        return "/".join(filter(None, [case.variant, comm, algorithm]))

    def tuning_of(self, case: Case) -> str:
        return assignments(case.settings, self.tuning)

    @cached_property
    def companions(self) -> list[str]:
        """The input files that only follow the matrix, as a paired right-hand side does."""
        files = {name for case in self.all_cases for name in case.checksums} - {"matrix"}
        by_matrix = group_by(self.all_cases, lambda case: case.setting("matrix")).values()
        names = (name for name in self.varying if name in files and self.by_matrix)
        return [name for name in names if not any(varying(own, [name]) for own in by_matrix)]

    @cached_property
    def _compares_partition_files(self) -> bool:
        others = [name for name in self.conditions if name != "partition"]
        from_files = (case for case in self.all_cases if case.layout == "file")
        alike = group_by(from_files, lambda case: (case.values(others), case.size, case.ranks))
        return any(varying(own, ["partition"]) for own in alike.values())

    def settings_of(self, case: Case) -> dict[str, str]:
        """As its curve has them. A partition file fits one rank count, so a curve has several."""
        if case.layout == "file" and not self._compares_partition_files:
            return case.settings | {"partition": "file"}
        return case.settings

    def problem(self, case: Case) -> tuple[object, ...]:
        """Cases may be compared if this is equal. The timer is part of it."""
        return (*case.values(self.conditions), case.size, case.ranks)

    def input_of(self, case: Case) -> str:
        if not self.by_matrix:
            return count(case.size)
        size = count(case.size) if case.setting("size") else ""
        return f"{case.setting('matrix')} {size}".rstrip()

    def input_order(self, case: Case) -> tuple[bool, str, int]:
        """Generated matrices by name and size, then files."""
        return not case.setting("size"), case.setting("matrix").lower(), case.size

    def facets(self, cases: Sequence[Case], but: Iterable[str] = ()) -> list[str]:
        """The conditions that tell these cases apart."""
        skipped = {*but, *self.companions}
        return varying(cases, [name for name in self.conditions if name not in skipped])

    @cached_property
    def entrants(self) -> dict[str, list[Case]]:
        return group_by(self.best, self.entrant)

    @cached_property
    def best(self) -> list[Case]:
        """Each entrant at its fastest tuning, for each problem."""
        groups = group_by(self.cases, lambda case: (self.problem(case), self.entrant(case)))
        return [fastest(group) for group in groups.values()]


def fastest(cases: Iterable[Case]) -> Case:
    return min(cases, key=lambda case: case.time_us)
