"""What the command lines of `report` and `compare` share."""

import argparse
import io
import math
import signal
import sys
from collections.abc import Callable

from rankbench.results.table import InputError

EXIT_BAD_INPUT = 2


def amount(text: str) -> float:
    """An option's number, zero or more."""
    value = float(text)
    if not 0 <= value < math.inf:
        raise ValueError(text)
    return value


def percentage(text: str) -> float:
    """5 and 5% are both 0.05."""
    return amount(text.removesuffix("%")) / 100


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
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT
