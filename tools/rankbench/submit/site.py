"""Site profiles: all that submit knows of a cluster."""

import codecs
import configparser
import difflib
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rankbench.submit.errors import Refusal
from rankbench.submit.slurm import time_in_seconds

SLURM_FILES = Path(__file__).resolve().parents[3] / "slurm"


@dataclass
class Site:
    partition: str = ""
    account: str = ""
    time: str = ""
    gpus_per_node: int = 1
    ranks_per_node: int = 0  # one for each GPU
    cores_per_node: int = 0  # Slurm's default
    gpu_option: list[str] = field(default_factory=lambda: ["--gpus-per-node={gpus}"])
    options: list[str] = field(default_factory=list)
    report_options: list[str] = field(default_factory=list)
    launcher: list[str] = field(default_factory=lambda: ["mpirun"])
    modules: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    setup: str = ""
    signal_seconds: int = 120
    max_requeues: int = 3

    @property
    def node_ranks(self) -> int:
        return self.ranks_per_node or self.gpus_per_node or 1


def whole_number(text: str) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,7}\s*", text):
        raise ValueError(f"{text!r} is not a whole number of up to seven digits")
    return int(text)


def _word(text: str) -> str:
    words = shlex.split(text)
    if len(words) > 1:
        raise ValueError(f"takes one word, not {text!r}; an indented line continues the one above")
    return words[0] if words else ""


def _number(text: str) -> int:
    return whole_number(_word(text))


def _time(text: str) -> str:
    if _word(text):
        time_in_seconds(_word(text))
    return _word(text)


def _options(text: str) -> list[str]:
    words = shlex.split(text)
    if words and not words[0].startswith("-"):
        raise ValueError(f"takes options of sbatch, such as --exclusive, not {words[0]!r}")
    return words


def _command(text: str) -> list[str]:
    words = shlex.split(text)
    if not words:
        raise ValueError("takes a command, such as mpirun or srun --mpi=pmix")
    return shlex.split(words[0]) if len(words) == 1 and "/" not in words[0] else words


def _variables(text: str) -> dict[str, str]:
    pairs = [word.partition("=") for word in shlex.split(text) if word != "export"]
    for name, equals, _ in pairs:
        if not equals or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(f"{name!r} is not NAME=VALUE; quote a value that holds spaces")
    return {name: value for name, _, value in pairs}


READERS: dict[str, Callable[[str], Any]] = {
    "partition": _word,
    "account": _word,
    "time": _time,
    "gpus_per_node": _number,
    "ranks_per_node": _number,
    "cores_per_node": _number,
    "gpu_option": _options,
    "options": _options,
    "report_options": _options,
    "launcher": _command,
    "modules": lambda text: re.findall(r"[^\s,'\"]+", text),
    "environment": _variables,
    "setup": str.strip,
    "signal_seconds": _number,
    "max_requeues": _number,
}


class _Parser(configparser.RawConfigParser):
    SECTCRE = re.compile(r"\0(?P<header>site)")  # a profile has no sections of its own

    def optionxform(self, optionstr: str) -> str:
        return optionstr.lower().replace("-", "_")


def _parse(path: Path, lines: list[str]) -> dict[str, str]:
    parser = _Parser(inline_comment_prefixes=("#",))
    try:
        parser.read_file(["\0site", *lines])
    except configparser.DuplicateOptionError as repeat:
        line = (repeat.lineno or 1) - 1
        raise Refusal(f"{path}:{line}: {repeat.option}: the key is repeated") from None
    except configparser.ParsingError as unreadable:
        raise Refusal(f"{path}:{unreadable.errors[0][0] - 1}: expected 'key = value'") from None
    return dict(parser["site"])


def _line_of(key: str, lines: list[str]) -> int:
    keys = [_Parser().optionxform(re.split("[=:]", line)[0].strip()) for line in lines]
    return keys.index(key) + 1


def read_site(name: str) -> Site:
    """Reads a file, or the shipped profile of that name."""
    path, shipped = Path(name).expanduser(), SLURM_FILES / "sites" / f"{name}.ini"
    if not path.exists():
        if not shipped.exists():
            names = ", ".join(sorted(file.stem for file in SLURM_FILES.glob("sites/*.ini")))
            raise Refusal(f"{path}: there is no such file; the shipped profiles are {names}")
        path = shipped
    # Decoded like an argument, so that its bytes reach the scripts in any locale.
    lines = os.fsdecode(path.read_bytes().removeprefix(codecs.BOM_UTF8)).split("\n")
    if any("\0" in line for line in lines):
        raise Refusal(f"{path}: this is not UTF-8 text; save the file as UTF-8")
    values = {}
    for key, text in _parse(path, lines).items():
        place = f"{path}:{_line_of(key, lines)}"
        if key not in READERS:
            near = difflib.get_close_matches(key, READERS, n=1)
            advice = f"did you mean {near[0]!r}?" if near else "choose from " + ", ".join(READERS)
            raise Refusal(f"{place}: {key!r} is not a key of a site profile; {advice}")
        try:
            values[key] = READERS[key](text)
        except ValueError as cause:
            raise Refusal(f"{place}: {key}: {cause}") from None
    return Site(**values)
