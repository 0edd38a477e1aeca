"""The way to each command, and what describes them: help, the manual page and completion."""

import re
import subprocess
import sys

import pytest

from harness import BINARY, ROOT

COMMANDS = ["run", "profile", "plan", "list", "topo", "submit", "report", "compare", "check"]
PYTHON = {"RANKBENCH_PYTHON": sys.executable}


def test_help_lists_the_commands(bench):
    process = bench.call("--help")
    assert process.returncode == 0
    assert re.findall(r"^  (\w+)", process.stdout, re.MULTILINE) == COMMANDS
    bare = bench.call()
    assert (bare.returncode, bare.stdout, bare.stderr) == (2, "", process.stdout)


def test_version(bench):
    first, *rest = bench.call("--version").stdout.splitlines()
    assert re.fullmatch(r"rankbench \d+\.\d+\.\d+", first)
    assert "-std=c11" in dict(line.split(": ", 1) for line in rest)["c_flags"]


@pytest.mark.parametrize(
    ("typed", "meant"), [("reprot", "report"), ("Run", "run"), ("top", "topo")]
)
def test_a_slip_gets_the_nearest_command(bench, typed, meant):
    process = bench.call(typed)
    assert process.returncode == 2
    assert f"did you mean '{meant}'" in process.stderr


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        assert subprocess.run([BINARY, "--help"], stdout=full, check=False).returncode == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_page_has_every_option(bench, command):
    process = bench.call("help", command, env=PYTHON)
    assert process.returncode == 0
    assert f"rankbench {command}" in process.stdout
    manual = (ROOT / "docs/rankbench.1").read_text().replace("\\-", "-")
    (section,) = (part for part in re.split(r"\.S[SH] ", manual) if part.split()[0] == command)
    options = re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", process.stdout, re.MULTILINE)
    assert set(options) - {"--help"} <= set(re.findall(r"--[a-z-]+", section))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("r", "run report"),
        ("topo --c", "--csv --cpuset"),
        ("submit x.yaml --dry", "--dry-run"),
        ("list s", "stream segments spmv"),
        ("run con", ""),  # left to the shell's file names
    ],
)
def test_completion(bench, typed, offered):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _rankbench "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}" """
    command = ["bash", "-c", script, ROOT / "tools/completion.bash", BINARY, *typed.split()]
    assert (
        subprocess.check_output(command, env=bench.environment(env=PYTHON), text=True).split()
        == offered.split()
    )


def test_a_missing_package_is_named(bench):
    bare = bench.folder / "python-without-packages"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    bare.chmod(0o755)
    process = bench.call("report", ".", env={"RANKBENCH_PYTHON": str(bare)})
    assert process.returncode == 2
    assert "report needs the package" in process.stderr
    assert "Traceback" not in process.stderr
    assert bench.call("submit", "--help", env={"RANKBENCH_PYTHON": str(bare)}).returncode == 0


def test_a_missing_python_is_named(bench):
    process = bench.call("report", ".", env={"RANKBENCH_PYTHON": "absent-python"})
    assert process.returncode == 2
    assert "absent-python did not start" in process.stderr


def test_files_in_the_current_folder_shadow_no_module(bench):
    (bench.folder / "argparse.py").write_text("raise SystemExit(9)")
    assert bench.call("submit", "--help", env=PYTHON).returncode == 0
