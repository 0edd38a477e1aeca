"""The steps of kernels/workload.h, tried on a workload that is built into a copy of the program."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

import pytest

from harness import BINARY, ROOT, Harness
from making import made

pytestmark = pytest.mark.xdist_group("extending")

FIXTURES = ROOT / "tests/fixtures/extending"
SOURCES = ["Makefile", ".commit", "mk", "include", "bench", "kernels"]
COLLECTIVE_STEPS = ["make_problem", "setup", "prepare", "verify"]
REASONS = {
    "silent": "{} returned 7 without describing an error",
    "described": "{} is broken",
    "returns-zero": "{} is broken",
}


def insert(path: Path, pattern: str, text: str) -> None:
    """Puts the text before the first match."""
    source = path.read_text(encoding="utf-8")
    match = re.search(pattern, source)
    assert match, f"{path} has no {pattern}"
    path.write_text(source[: match.start()] + text + source[match.start() :], encoding="utf-8")


@pytest.fixture(scope="module")
def program(tmp_path_factory: pytest.TempPathFactory) -> Path:
    tree = tmp_path_factory.mktemp("tree")
    for source in (ROOT / name for name in SOURCES):
        if source.exists():
            (shutil.copytree if source.is_dir() else shutil.copy)(source, tree / source.name)

    (tree / "kernels/workloads/contract").mkdir()
    shutil.copy(FIXTURES / "contract.c", tree / "kernels/workloads/contract")
    insert(tree / "kernels/registry.c", r"X\(stream\)", "X(contract) ")

    jobs = min(len(os.sched_getaffinity(0)), 8)
    made(f"-j{jobs}", "CFLAGS=-O0", "WERROR=1", "build/rankbench", folder=tree)
    return tree / "build/rankbench"


class ExtendedHarness(Harness):
    def __init__(self, folder: Path, program: Path) -> None:
        super().__init__(folder)
        self.program = program

    def command(self, *arguments: Any, **options: Any) -> list[str]:
        words = super().command(*arguments, **options)
        return [str(self.program) if word == str(BINARY) else word for word in words]


@pytest.fixture
def bench(tmp_path: Path, program: Path) -> Harness:
    return ExtendedHarness(tmp_path, program)


def contract(**keys: Any) -> dict[str, Any]:
    return {"workload": "contract", "variant": "cpu", "case_timeout": 30, **keys}


@pytest.mark.parametrize(("job", "ranks"), [(1, 1), (2, 2), (3, 2)])
def test_a_step_that_fails_on_one_rank_fails_only_its_case(
    bench: Harness, job: int, ranks: int
) -> None:
    variants = ["state", "state-declared"]
    faulty = contract(step=COLLECTIVE_STEPS, fault=list(REASONS), variant=variants, ranks=ranks)
    run = bench.run(faulty, contract(name="after", ranks=ranks), ranks=job)
    *failed, after = run.rows
    assert len(failed) == len(COLLECTIVE_STEPS) * len(REASONS) * len(variants)
    for row in failed:
        reason = REASONS[row["fault"]].format(row["step"])
        assert row["status"] == "failed"
        assert re.fullmatch(rf"rank {ranks - 1} on \S+: {reason}", row["reason"])
    assert after["status"] == "ok"
    assert run.code == 1


def test_a_step_can_skip_its_case(bench: Harness) -> None:
    run = bench.run(contract(step=COLLECTIVE_STEPS, fault="skip", variant="state"), ranks=2)
    assert [(row["status"], row["reason"]) for row in run.rows] == [
        ("skipped", f"{step} cannot run here") for step in COLLECTIVE_STEPS
    ]


def test_one_rank_can_reject_the_result(bench: Harness) -> None:
    run = bench.run(contract(fault="reject"), ranks=2)
    assert [(row["status"], row["reason"]) for row in run.rows] == [
        ("wrong", "the last rank objects")
    ]
    assert run.code == 1


@pytest.mark.parametrize("fault", REASONS)
@pytest.mark.parametrize("step", ["resolve", "check_inputs"])
def test_resolve_and_check_refuse_the_config(bench: Harness, step: str, fault: str) -> None:
    benchmark = contract(step=["none", step], fault=fault)
    run = bench.run(benchmark, ranks=2)
    for process in (run.process, bench.call("plan", bench.config(benchmark))):
        assert process.returncode == 2
        assert re.search(rf"config.yaml:\d+: {REASONS[fault].format(step)}", process.stderr)
    assert not run.folder.exists()


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_warm_up_of_prepare_leaves_no_trace(bench: Harness, ranks: int) -> None:
    setups = {"cpu": 1, "state": 2, "state-declared": 1, "in-place": 2}
    rows = bench.run(contract(variant=list(setups)), ranks=ranks).ok_rows()
    assert {row["variant"]: float(row["value"]) for row in rows} == setups


def test_setup_us_leaves_out_loading(bench: Harness) -> None:
    rows = bench.run(contract(variant=["loading", "loading-declared"])).ok_rows()
    assert [float(row["setup_us"]) < 250_000 for row in rows] == [True, True]
