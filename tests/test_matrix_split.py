"""The unit tests of the partition and the split, on more ranks than one."""

import subprocess

import pytest

from harness import BUILD

UNIT_TEST = BUILD / "tests/unit/test_split"


@pytest.mark.skipif(not UNIT_TEST.exists(), reason="`make test-unit` builds it")
def test_properties_hold_on_up_to_five_ranks(bench):
    process = subprocess.run(
        ["mpirun", "-n", "5", UNIT_TEST],
        env=bench.environment(env={"OMP_NUM_THREADS": "2", "CMOCKA_TEST_ABORT": "1"}),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr
