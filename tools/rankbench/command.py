"""What the command lines of `report`, `compare` and `check` share."""

import argparse
import io
import math
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from rankbench.results.run import Run
from rankbench.results.table import InputError
from rankbench.submit.study import STATE_FILE

EXIT_BAD_INPUT = 2
OUTPUT_SUFFIXES = (".json", ".md", ".xml")  # of the tools' own files: no run writes these


def amount(text: str) -> float:
    """An option's number, zero or more."""
    value = float(text)
    if not 0 <= value < math.inf:
        raise ValueError(text)
    return value


def percentage(text: str) -> float:
    """5 and 5% are both 0.05."""
    return amount(text.removesuffix("%")) / 100


def protect_results(output: Path, runs: Sequence[Run]) -> None:
    """A result folder may take new files, but no file of a run or a study may be replaced."""
    if not output.is_file():
        return
    real = output.resolve()
    beside = [real.parent] if (real.parent / "run.yaml").exists() else []
    folders = [*beside, *(run.folder for run in runs)]
    # Links can give one file several names, so the files themselves are compared.
    files = (file for folder in folders for file in folder.iterdir() if file.is_file())
    if any(file.suffix not in OUTPUT_SUFFIXES and file.samefile(real) for file in files):
        raise InputError(f"{output}: will not overwrite a file in a result folder")
    states = (run.folder.parent / STATE_FILE for run in runs)
    if any(state.is_file() and state.samefile(real) for state in states):
        raise InputError(f"{output}: will not overwrite the record of a study")


def execute(
    parser: argparse.ArgumentParser, argv: list[str], action: Callable[[argparse.Namespace], int]
) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every locale has a µ
    try:
        return action(parser.parse_args(argv))
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (InputError, OSError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        print(f"{parser.prog}: {cause}", file=sys.stderr)
        return EXIT_BAD_INPUT
