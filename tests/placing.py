"""Starts `topo`, and reads its rows."""

import csv
import os
import subprocess

from harness import BINARY

ALLOWED_CPUS = os.sched_getaffinity(0)


def numbers(text):
    spans = [part.split("-") for part in text.split(",")]
    return {n for span in spans for n in range(int(span[0]), int(span[-1]) + 1)}


def rows_of(process):
    assert process.returncode == 0, process.stderr
    rows = list(csv.DictReader(process.stdout.splitlines()))
    assert [int(row["rank"]) for row in rows] == list(range(len(rows)))
    return [{**row, "cpus": numbers(row["cpus"])} for row in rows]


def union(sets):
    return set().union(*sets)


def launch(bench, *launcher, env=None, program=(BINARY, "topo", "--csv")):
    """Runs without GPUs. A variable of None is unset."""
    variables = bench.environment(env={"CUDA_VISIBLE_DEVICES": "", **(env or {})})
    return subprocess.run(
        [*map(str, launcher), *program],
        env={name: value for name, value in variables.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
