"""Finds result folders, and reads what run.yaml says of each."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from rankbench.grouping import group_by
from rankbench.reading import MIB
from rankbench.results.released import released_workload
from rankbench.results.table import InputError, canonical, read_table
from rankbench.results.workloads import Workload, parse_workloads
from rankbench.results.yaml_file import open_yaml
from rankbench.tuning import without_secrets
from rankbench.wording import with_counts

FORMAT = 1
MAX_RECORD_BYTES = 64 * MIB  # of run.yaml: the largest config on 100,000 GPUs fits
# The base loader keeps every value as text: version 2.10 is not 2.1.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
PLACEMENT_COLUMNS = ("rank", "host", "gpu_bus_id", "numa", "cpus", "gpu_uuid", "gpu_name")


@dataclass(eq=False)
class Run:
    folder: Path
    name: str
    started: str
    planned_cases: int
    parameters: list[str]
    method_parameters: list[str]
    defaults: dict[str, dict[str, str]]  # by workload and parameter
    workloads: dict[str, Workload] | None  # None in a released folder
    checksums: dict[str, dict[tuple[str, str], str]]  # by benchmark, then by parameter and file
    gpu_names: list[str]  # one for each GPU
    l2_bytes: int  # 0 without a GPU
    facts: dict[str, str]  # of the machine and the build
    command: str
    notes: list[str] = field(default_factory=list)  # what a reader of its results should know
    max_rows: dict[str, int] = field(default_factory=dict)  # by file, as results.csv accounts for

    @property
    def machine(self) -> str:
        """Runs with the same text here were timed on the same kind of hardware."""
        return " + ".join(sorted(set(self.gpu_names))) or self.facts["cpu"]

    @cached_property
    def software(self) -> dict[str, str]:
        return {
            key: text
            for key, text in self.facts.items()
            if key.startswith(("build.", "libraries.", "plugin."))
        }

    def declaration(self, workload: str) -> Workload:
        return (self.workloads or {}).get(workload) or released_workload(workload)

    def placement(self) -> list[dict[str, Any]]:
        """A row for each attempt and rank."""
        rows = []
        for table in read_table(self.folder / "placement.csv", 0, ("rank", "host")):
            columns: dict[str, list[Any]] = {name: table.text(name) for name in PLACEMENT_COLUMNS}
            columns |= {name: table.counts(name) for name in ("rank", "attempt")}
            cells = zip(*columns.values(), strict=True)
            rows += [dict(zip(columns, row, strict=True)) for row in cells]
        return rows


def find_runs(paths: Iterable[Path]) -> list[Run]:
    """The runs in and below these folders, oldest first."""
    folders = {folder.resolve(): folder for path in paths for folder in _result_folders(path)}
    return sorted(map(_read_run, folders.values()), key=lambda run: run.started)


def _result_folders(path: Path) -> list[Path]:
    if not path.is_dir():
        cause = "is a file; give its result folder" if path.exists() else "no such folder"
        raise InputError(f"{path}: {cause}")
    found = sorted(_walk(path))
    if not found:
        raise InputError(f"{path}: no result folder (with run.yaml and results.csv) in or below it")
    return found


def _walk(top: Path) -> Iterator[Path]:
    """Each result folder once, by its own name where a symlink also leads to it.

    A symlink is not followed upwards, or out of a result folder: it would bring in other runs.
    """
    starts, seen = [top], set()
    for start in starts:
        for name, below, files in os.walk(start):
            folder = Path(name)
            real = folder.resolve()
            if real in seen:
                below.clear()
            elif "run.yaml" in files or "results.csv" in files:
                yield folder
            else:
                symlinks = (folder / each for each in sorted(below) if (folder / each).is_symlink())
                starts += [each for each in symlinks if each.resolve() not in real.parents]
            seen.add(real)


def _read_run(folder: Path) -> Run:
    path = folder / "run.yaml"
    if not path.exists():
        raise InputError(f"{folder}: results.csv is there, but the run.yaml of its run is not")
    try:
        record = yaml.load(open_yaml(path, MAX_RECORD_BYTES, LOADER), LOADER)
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    if not isinstance(record, dict) or "format" not in record:
        raise InputError(f"{path}: has no `format`, so it is not the record of a run")
    if record["format"] != str(FORMAT):
        raise InputError(
            f"{path}: format {record['format']}, but this rankbench reads format {FORMAT}; "
            "use the release that wrote it, or a later one"
        )
    try:
        return _run_of(folder, record)
    except KeyError as error:
        raise InputError(f"{path}: the key {error} is missing") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path}: a value is not of the kind that a run writes: {error}") from None


def _run_of(folder: Path, record: dict[str, Any]) -> Run:
    devices = record.get("devices") or []
    return Run(
        folder=folder,
        name=str(record.get("name", folder.name)),
        started=str(record.get("started", "")),
        planned_cases=int(record.get("planned_cases", 0)),
        parameters=[str(name) for name in record["parameters"]],
        method_parameters=[str(name) for name in record["method_parameters"]],
        defaults={
            workload: {name: canonical(value) for name, value in values.items()}
            for workload, values in (record.get("defaults") or {}).items()
        },
        workloads=parse_workloads(record["workloads"]) if "workloads" in record else None,
        checksums=_checksums(record.get("inputs") or []),
        gpu_names=[str(device["name"]) for device in devices],
        l2_bytes=min((int(device.get("l2_bytes") or 0) for device in devices), default=0),
        facts=_facts(record, devices),
        command=" ".join(record.get("command") or []),
    )


def _checksums(inputs: list[dict[str, str]]) -> dict[str, dict[tuple[str, str], str]]:
    """Names are spelled as they are read from results.csv."""
    return {
        benchmark: {
            (entry["parameter"], canonical(entry["file"].strip())): entry["checksum"].strip()
            for entry in own
        }
        for benchmark, own in group_by(inputs, lambda entry: entry["benchmark"].strip()).items()
    }


def _facts(record: dict[str, Any], devices: list[dict[str, str]]) -> dict[str, str]:
    facts = {key: str(record.get(key, "")) for key in ("cpu", "job_ranks", "nodes")}
    facts["gpus"] = with_counts(device["name"] for device in devices) or "none"
    for key in ("capability", "memory_bytes", "l2_bytes", "clock_mhz"):
        if values := sorted({device[key] for device in devices if device.get(key)}):
            facts[f"gpu.{key}"] = ", ".join(values)
    attempts = record.get("attempts") or []
    hosts = (host for attempt in attempts for host in attempt.get("hosts") or [])
    facts["hosts"] = ", ".join(dict.fromkeys(hosts))
    facts["attempts"] = str(len(attempts))
    record = record | {"environment": without_secrets(record.get("environment") or {})}
    for group in ("build", "libraries", "environment", "slurm"):
        facts |= {f"{group}.{key}": str(value) for key, value in (record.get(group) or {}).items()}
    plugins = group_by(record.get("plugins") or [], lambda plugin: Path(plugin["file"]).name)
    for name, files in plugins.items():
        facts[f"plugin.{name}"] = ", ".join(file["hash"] for file in files)
    return facts
