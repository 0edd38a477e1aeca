"""Sums and exchanges by the million, with new data and a late rank: see tests/stress/main.c."""

import shutil
import subprocess

import pytest

from gpu_sharing import LACKS, TRANSPORTS, UNAVAILABLE, options_for, without_mps
from harness import BUILD

pytestmark = [pytest.mark.gpu, pytest.mark.slow]

WAYS = ["resident", "flagged", "signals"]


def stress(bench, comm, ranks, rounds, *fault, through=(), **env):
    """The rounds and the wrong values of each way, and all that was printed."""
    program = [BUILD / "rankbench-stress", str(TRANSPORTS.index(comm)), str(rounds), *fault]
    process = subprocess.run(
        ["mpirun", "-n", str(ranks), *through, *program],
        env=bench.environment(env=options_for(comm, ranks)["env"] | env),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    if process.returncode == UNAVAILABLE and any(lack in process.stderr for lack in LACKS):
        pytest.skip(process.stderr.splitlines()[0])
    assert process.returncode == 0, process.stdout + process.stderr
    lines = (line.split() for line in process.stdout.splitlines() if line.startswith((*WAYS,)))
    return {way: (int(done), int(wrong)) for way, done, wrong in lines}, process.stdout


@pytest.mark.parametrize("ranks", [2, 3, 4, 7])
def test_a_million_rounds_are_right(bench, ranks):
    counts, _ = stress(bench, "ipc", ranks, 334_000)
    assert counts == dict.fromkeys(WAYS, (334_000, 0))


@pytest.mark.xdist_group("nvshmem")  # its start can fail beside many others
@pytest.mark.parametrize(("ranks", "of_node"), [(2, 2), (4, 4), (4, 2), (3, 1), (7, 2)])
def test_nvshmem_is_right_on_one_node_and_on_several(bench, ranks, of_node):
    counts, _ = stress(bench, "nvshmem", ranks, 20_000, RANKBENCH_NODE_RANKS=str(of_node))
    assert counts == dict.fromkeys(WAYS if of_node == ranks else WAYS[1:], (20_000, 0))


def test_a_stale_slot_is_counted(bench):
    counts, _ = stress(bench, "ipc", 2, 5000, "stale-slot")
    assert counts["resident"][1] > 0
    assert counts["flagged"][1] > 0


@pytest.mark.outside_mps
@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_compute_sanitizer_is_clean(bench, tool):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    through = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "99"]
    counts, report = stress(bench, "ipc", 2, 100, through=through, **without_mps(bench.folder))
    assert counts["flagged"] == counts["signals"] == (100, 0)
    assert report.count("SUMMARY: 0 ") == 2, report
