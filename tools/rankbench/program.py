"""Asks the C program for the rules that `run` needs too, such as the grammar of configs.

Only the standard library.
"""

import os
import subprocess
from collections.abc import Iterable
from functools import cache


def binary() -> str:
    return os.environ.get("RANKBENCH_BINARY", "rankbench")


def ask(
    command: str, *arguments: str, stdin: bytes | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Raises a ValueError with the program's message if it refuses."""
    answer = subprocess.run(
        [binary(), command, *arguments], input=stdin, capture_output=True, check=False
    )
    if answer.returncode:
        message = answer.stderr.decode(errors="replace").strip().removeprefix("rankbench: ")
        raise ValueError(message or f"rankbench {command} ended with code {answer.returncode}")
    return answer


@cache
def _parse(kind: str, text: str, *words: str) -> tuple[bytes, ...]:
    return tuple(ask("parse", kind, text, *words).stdout.split())


def parse_counts(kind: str, text: str) -> list[int]:
    """In rising order. `kind` is count, study or predict, as in bench/commands/parse.c."""
    return sorted(map(int, _parse(kind, text)))


def parse_amount(text: str) -> float:
    """A count or a real number, from 0."""
    return float(*_parse("amount", text))


def find_word(text: str, words: Iterable[str]) -> str | None:
    """The one that a config would mean by this key or value."""
    known = list(words)
    if text in known:  # a start of the program can take long, and most text needs none
        return text
    return next((known[int(index)] for index in _parse("word", text, *known)), None)


def find_names(text: str, names: Iterable[str]) -> list[str]:
    """The benchmarks that `--only` takes for this text."""
    known = list(dict.fromkeys(names))
    return [known[int(index)] for index in _parse("name", text, *known)]


def is_lookalike(character: str) -> bool:
    """Whether people take it for a space or an ASCII sign, or do not see it at all."""
    return not character.isascii() and bool(_parse("lookalike", os.fsdecode(character.encode())))
