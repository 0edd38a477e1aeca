"""The unit tests of the partition, the split, the layouts and the allreduce, on several ranks."""

import subprocess

import pytest

from harness import BUILD


@pytest.mark.parametrize(
    ("name", "ranks"), [("test_split", "5"), *(("test_distributed", ranks) for ranks in "2345")]
)
def test_properties_hold_on_several_ranks(bench, name, ranks):
    program = BUILD / "tests/unit" / name
    if not program.exists():
        pytest.skip("`make test-unit` builds it")
    process = subprocess.run(
        ["mpirun", "-n", ranks, program],
        env=bench.environment(env={"OMP_NUM_THREADS": "2", "CMOCKA_TEST_ABORT": "1"}),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr
