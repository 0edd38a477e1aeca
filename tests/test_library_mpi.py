"""librankbench-mpi on several ranks. tests/library/distributed.c has the tests of its calls."""

import subprocess

import pytest

from gpu_sharing import LACKS, TRANSPORTS, UNAVAILABLE, options_for
from harness import BUILD

PROGRAM = BUILD / "tests/library/distributed"


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("halo", "allreduce", "ranks"),
    [
        ("mpi", "mpi", 1),
        *((transport, transport, 3) for transport in TRANSPORTS),
        ("nvshmem", "mpi", 2),
        ("mpi", "nccl", 2),
    ],
)
def test_the_calls_work_over_each_transport(bench, halo, allreduce, ranks):
    options = options_for(allreduce if halo == "mpi" else halo, ranks)
    numbers = [str(TRANSPORTS.index(transport)) for transport in (halo, allreduce)]
    env = options["env"] | {"CMOCKA_TEST_ABORT": "1", "OMP_NUM_THREADS": "1"}
    process = subprocess.run(
        ["mpirun", "-n", str(ranks), *options.get("through", []), PROGRAM, *numbers],
        env=bench.environment(env=env),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    if process.returncode == UNAVAILABLE and any(lack in process.stderr for lack in LACKS):
        pytest.skip(process.stderr.splitlines()[0])
    assert process.returncode == 0, process.stdout + process.stderr
