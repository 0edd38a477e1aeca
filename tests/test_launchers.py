"""Runs and placement under the mpirun on PATH: Open MPI 4 or 5, MPICH or Intel MPI."""

import functools
import os
import re
import subprocess
import sys

import pytest

from harness import BINARY, ROOT, Run
from placing import ALLOWED_CPUS, launch, numbers, rows_of, union
from preloading import preload

FIRST, LAST = min(ALLOWED_CPUS), max(ALLOWED_CPUS)
# Open MPI 5 binds nothing where it may oversubscribe, which would leave nothing to test.
WITHIN_SLOTS = {
    "PRTE_MCA_rmaps_default_mapping_policy": None,
    "OMPI_MCA_rmaps_base_oversubscribe": None,
}


@functools.cache
def is_intel():
    return "Intel" in subprocess.check_output(["mpirun", "--version"], text=True)


def cpus_under(bench, *launcher, env=None):
    return [row["cpus"] for row in rows_of(launch(bench, *launcher, env=env))]


def seen_by_mpi_init(process):
    return [numbers(cpus) for cpus in re.findall(r"MPI_Init cpus=(\S+)", process.stderr)]


@pytest.fixture(scope="module")
def spy(tmp_path_factory):
    loaded = preload("mpi_init_spy", tmp_path_factory.mktemp("preload"))
    return ["env", *(f"{name}={value}" for name, value in loaded.items())]


@pytest.mark.slow
def test_the_quick_config_runs_on_three_ranks(bench, with_peak):
    arguments = [ROOT / "configs/quick.yaml", "--set=variant=cpu", "--out", bench.folder / "out"]
    run = Run(bench.call("run", *arguments, ranks=3), bench.folder / "out")
    assert {row["ranks"] for row in run.ok_rows()} == {"3"}


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", 'timeout 100 "$@"; exit $?', "sh"]])
def test_the_default_binding_is_widened(bench, wrapper):
    assert cpus_under(bench, "mpirun", "-n", 1, *wrapper, env=WITHIN_SLOTS) == [ALLOWED_CPUS]


def test_three_ranks_use_all_cores(bench):
    header, row = launch(
        bench, env={"OMP_NUM_THREADS": None}, program=[BINARY, "topo"]
    ).stdout.splitlines()
    cores = int(row.split()[header.split().index("threads")])
    env = WITHIN_SLOTS if cores >= 3 else {}
    assert union(cpus_under(bench, "mpirun", "-n", 3, env=env)) == ALLOWED_CPUS


@pytest.mark.two_processors
@pytest.mark.parametrize(
    "launcher",
    [
        ["taskset", "-c", LAST, "mpirun", "-n", 1],
        ["taskset", "-c", LAST, "mpirun", "-n", 1, "sh", "-c", '"$@"; exit $?', "sh"],
        ["mpirun", "-n", 1, "taskset", "-c", LAST],
        ["mpirun", "-n", 1, "taskset", "-c", FIRST],
    ],
)
def test_taskset_holds(bench, launcher):
    chosen = launcher[launcher.index("-c") + 1]
    assert cpus_under(bench, *launcher, env=WITHIN_SLOTS) == [{chosen}]


@pytest.mark.two_processors
def test_a_binding_that_the_user_asked_for_holds(bench):
    option = ["-genv", "I_MPI_PIN_DOMAIN=core"] if is_intel() else ["--bind-to", "core"]
    launcher = ["mpirun", "-n", "1", *option]
    env = {**WITHIN_SLOTS, "OMPI_MCA_hwloc_base_binding_policy": None}
    show = [sys.executable, "-c", "import os; print(*os.sched_getaffinity(0), sep=',')"]
    given = launch(bench, *launcher, env=env, program=show).stdout.strip()
    assert cpus_under(bench, *launcher, env=env) == [numbers(given)]


@pytest.mark.two_processors
def test_ranks_have_their_cores_before_mpi_init(bench, spy):
    process = launch(bench, "mpirun", "-n", 3, *spy)
    placed = [row["cpus"] for row in rows_of(process)]
    assert sorted(seen_by_mpi_init(process), key=min) == sorted(placed, key=min)


@pytest.mark.two_processors
def test_a_launcher_that_is_on_one_processor_for_a_moment_does_not_pull_ranks_there(bench, spy):
    """hwloc moves a process to each processor in turn while it reads the topology."""
    everywhere = ",".join(map(str, ALLOWED_CPUS))
    as_rank = f'MPI_LOCALRANKID=0 MPI_LOCALNRANKS=2 taskset -c {everywhere} "$@"; exit $?'
    process = launch(bench, "taskset", "-c", LAST, "sh", "-c", as_rank, "sh", *spy)
    (seen,) = seen_by_mpi_init(process)
    assert FIRST in seen


@pytest.mark.two_processors
def test_a_binding_by_mpi_init_holds(bench, spy):
    assert cpus_under(bench, "mpirun", "-n", 1, *spy, f"SPY_BINDS={LAST}") == [{LAST}]


@pytest.mark.gpu
def test_ranks_have_their_gpus_before_mpi_init(bench, spy):
    one_gpu = {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]}
    process = bench.call("topo", ranks=2, through=spy, env=one_gpu)
    assert process.returncode == 0, process.stderr
    assert process.stderr.count("context=yes") == 2
    assert "GPU changed" not in process.stderr


@pytest.mark.gpu
@pytest.mark.two_processors
def test_a_rank_on_one_processor_yields_while_it_waits_for_the_gpu(bench):
    env = preload("cuda_flags_spy", bench.folder)
    assert "CUDA spins" in bench.call("topo", env=env).stderr
    assert "CUDA yields" in bench.call("topo", env=env, through=["taskset", "-c", str(LAST)]).stderr
