"""Slurm's commands, options and times."""

import argparse
import math
import re
import subprocess
from pathlib import Path
from typing import NoReturn

from rankbench.submit.errors import EXIT_FAILED, Refusal

# The study sets the shape of its jobs, and must be able to find them again.
RESERVED_OPTIONS = (
    ("--nodes", "-N"),
    ("--ntasks", "-n"),
    ("--ntasks-per-node",),
    ("--array", "-a"),
    ("--clusters", "-M"),
    ("--wrap",),
)
# Those that say where a job may run and who pays, and so hold for the report too.
ACCESS_OPTIONS = (
    ("--account", "-A"),
    ("--partition", "-p"),
    ("--qos", "-q"),
    ("--constraint", "-C"),
    ("--reservation",),
    ("--wckey",),
)


def time_in_seconds(text: str) -> float:
    """A time limit as sbatch reads it."""
    if text.lower() in ("unlimited", "infinite"):
        return math.inf
    match = re.fullmatch(r"(?:([0-9]+)-)?([0-9]+(?::[0-9]+){0,2})", text)
    if not match:
        raise ValueError(f"{text!r} is not a time such as 30 (minutes), 1:30:00 or 2-00:00:00")
    parts = [int(part) for part in match[2].split(":")]
    units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
    seconds = sum(part * unit for part, unit in zip(parts, units, strict=False))
    return int(match[1] or 0) * 86400 + seconds or math.inf


class _OptionFinder(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(f"an option for sbatch is incomplete: {message}")


def find_options(options: list[str], wanted: tuple[tuple[str, ...], ...]) -> dict[str, str]:
    """The last value of each wanted option, by its long name."""
    finder = _OptionFinder(add_help=False, allow_abbrev=False)
    for names in wanted:
        finder.add_argument(*names, dest=names[0], default=argparse.SUPPRESS)
    return vars(finder.parse_known_args(options)[0])


def _call(command: list[str], folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace", check=False
        )
    except FileNotFoundError:
        raise Refusal(
            f"{command[0]} is not on PATH: submit from a login node, or add --dry-run"
        ) from None


def check_script(script: Path) -> None:
    """Asks Slurm whether it would take the script."""
    answer = _call(["sbatch", "--test-only", script.name], script.parent)
    if answer.returncode:
        raise Refusal(f"Slurm refuses {script}, so nothing was submitted:\n{answer.stderr.strip()}")


def submit_script(script: Path, after: list[str] | None = None) -> str:
    """Returns the job's id. The job starts in the script's folder, where its log goes."""
    options = ["--dependency=afterany:" + ":".join(after)] if after else []
    # Slurm takes a log's whole path for a pattern, the job's folder included.
    log, escapes = re.subn(r"[%\\]", r"\\\g<0>", str(script.with_suffix(".log")))
    options += [f"--output={log}"] if escapes else []
    answer = _call(["sbatch", "--parsable", *options, script.name], script.parent)
    job = re.search(r"^[0-9]+(?=;|$)", answer.stdout, re.MULTILINE)
    if answer.returncode or not job:
        raise Refusal(f"sbatch did not take {script}: {answer.stderr.strip()}", EXIT_FAILED)
    return job[0]


def live_jobs() -> set[str]:
    """The user's jobs that are waiting or running."""
    answer = _call(["squeue", "--me", "--all", "--noheader", "--format=%i"])
    if answer.returncode:
        raise Refusal(f"squeue failed: {answer.stderr.strip()}", EXIT_FAILED)
    return set(answer.stdout.split())
