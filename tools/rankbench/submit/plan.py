"""What `rankbench plan` says of a config; submit does not read configs itself."""

import csv
import io
import subprocess
import sys
from dataclasses import dataclass

from rankbench.program import ask
from rankbench.submit.errors import Refusal


@dataclass(frozen=True)
class Case:
    id: str
    benchmark: str
    variant: str
    ranks: int
    needs_gpu: bool
    variant_named: bool
    built: bool
    comm_problem: str
    may_skip: bool
    seconds: float


def _ask(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return ask("plan", *arguments)
    except ValueError as cause:
        raise Refusal(str(cause)) from None


def study_option(job_ranks: list[int]) -> str:
    return "--study=" + ",".join(map(str, job_ranks))


def resolved_config(config: list[str]) -> bytes:
    """`config` is the arguments that name and change the config. Its notes are passed on."""
    answer = _ask("--yaml", "--pin-plugins", *config)
    sys.stderr.write(answer.stderr.decode(errors="replace"))
    return answer.stdout


def job_cases(config: list[str], ranks: int, study: list[int]) -> list[Case]:
    table = _ask("--csv", "--no-layout", f"--ranks={ranks}", study_option(study), *config).stdout
    return [
        Case(
            id=row["case"],
            benchmark=row["benchmark"],
            variant=row["variant"],
            ranks=int(row["ranks"]),
            needs_gpu=row["needs_gpu"] == "true",
            variant_named=row["variant_named"] == "true",
            built=row["built"] == "true",
            comm_problem=row["comm_problem"] and f"comm {row['comm']}: {row['comm_problem']}",
            may_skip=row["skip_unavailable"] == "true",
            seconds=float(row["estimated_seconds"]),
        )
        for row in csv.DictReader(io.StringIO(table.decode(errors="replace"), newline=""))
    ]
