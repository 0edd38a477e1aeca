"""What run.yaml declares for a report: its map `workloads`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar

Value = TypeVar("Value")


class Trait(Enum):
    """Those of kernels/lib/param.h that change a report."""

    TUNED = "tuned"
    STRATEGY = "strategy"
    COMPUTE_BOUND = "compute-bound"
    NETWORK_ONLY = "network-only"
    SQUARE_MESH = "square-mesh"
    UNEVEN_SHARES = "uneven-shares"
    REUSES_SETUP = "reuses-setup"
    ERROR_VARIES = "error-varies"
    ITERATIONS_VARY = "iterations-vary"
    PLUGIN = "plugin"


@dataclass(frozen=True)
class Variant:
    description: str = ""
    traits: frozenset[Trait] = frozenset()


@dataclass(frozen=True)
class Workload:
    description: str = ""
    size_unit: str = "elements"
    run_name: str = "run"
    traits: frozenset[Trait] = frozenset()
    variants: Mapping[str, Variant] = field(default_factory=dict)
    iteration_name: str = "sweep"

    @property
    def rate_unit(self) -> str:
        """What its rate counts; empty where the rate is a bandwidth."""
        return self.size_unit if Trait.COMPUTE_BOUND in self.traits else ""

    def variant(self, name: str) -> Variant:
        return self.variants.get(name, Variant())


def parse_workloads(declared: object) -> dict[str, Workload]:
    """Raises KeyError or TypeError for a damaged map, with the path to the key."""
    entries = _checked(declared, dict, "workloads")
    return {name: _workload(entry, f"workloads.{name}") for name, entry in entries.items()}


def _workload(entry: object, path: str) -> Workload:
    entry = {"iteration_name": Workload.iteration_name} | _checked(entry, dict, path)
    return Workload(
        iteration_name=_field(entry, "iteration_name", str, path),
        description=_field(entry, "description", str, path),
        size_unit=_field(entry, "size_unit", str, path),
        run_name=_field(entry, "run_name", str, path),
        traits=_traits(entry, path),
        variants={
            name: _variant(variant, f"{path}.variants.{name}")
            for name, variant in _field(entry, "variants", dict, path).items()
        },
    )


def _variant(entry: object, path: str) -> Variant:
    return Variant(_field(entry, "description", str, path), _traits(entry, path))


def _traits(entry: object, path: str) -> frozenset[Trait]:
    """Other words are ignored, as other keys are: a later release may add both."""
    words = {_checked(word, str, f"{path}.traits") for word in _field(entry, "traits", list, path)}
    return frozenset(trait for trait in Trait if trait.value in words)


def _field(entry: object, key: str, kind: type[Value], path: str) -> Value:
    fields: dict[str, Any] = _checked(entry, dict, path)
    if key not in fields:
        raise KeyError(f"{path}.{key}")
    return _checked(fields[key], kind, f"{path}.{key}")


def _checked(value: object, kind: type[Value], path: str) -> Value:
    if not isinstance(value, kind):
        raise TypeError(path)
    return value
