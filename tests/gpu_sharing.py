"""Lets several ranks use one GPU, on a machine that has fewer GPUs than a test has ranks."""

import csv
import functools
import os
import shutil
import subprocess
import tempfile

import pytest

from harness import ROOT, Harness

TRANSPORTS = ["mpi", "mpi-gpu", "nccl", "nvshmem", "ipc"]
UNAVAILABLE = 77  # the exit code of a test program whose transport cannot run here
LACKS = ("this build has no", "not CUDA-aware", "without MPS", "native atomics")
MPS_CONTROL = "nvidia-cuda-mps-control"


@functools.cache
def gpus_for(ranks):
    placed = Harness(ROOT).call("topo", "--csv", ranks=ranks)
    return len({row["gpu_bus_id"] for row in csv.DictReader(placed.stdout.splitlines())})


def start_mps():
    """Starts a private MPS, without which ranks on one GPU take turns. Returns how to stop it."""
    if not shutil.which(MPS_CONTROL) or "CUDA_MPS_PIPE_DIRECTORY" in os.environ:
        return lambda: None
    folder = tempfile.mkdtemp(prefix="mps")
    os.environ.update(CUDA_MPS_PIPE_DIRECTORY=folder, CUDA_MPS_LOG_DIRECTORY=folder)
    subprocess.run([MPS_CONTROL, "-d"], check=True)

    def stop():
        subprocess.run([MPS_CONTROL], input="quit\n", text=True, timeout=60, check=False)
        shutil.rmtree(folder, ignore_errors=True)

    return stop


def without_mps(folder):
    return {"CUDA_MPS_PIPE_DIRECTORY": str(folder / "no-mps")}


def options_for(comm, ranks):
    """The options of Harness.run under which a transport runs on this many ranks here."""
    env = {
        "NCCL_SOCKET_IFNAME": "lo",
        "NCCL_IB_DISABLE": "1",
        "NVSHMEM_REMOTE_TRANSPORT": "none",
        "NVSHMEM_DISABLE_LOCAL_ONLY_PROXY": "1",  # a thread that spins, and that one node can spare
        "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME": "lo",
        # As under MPICH, where this plug-in, which is built for Open MPI, is of no use.
        "NVSHMEM_BOOTSTRAP_MPI_PLUGIN": "absent.so",
    }
    options = {"ranks": ranks, "env": env}
    if comm == "mpi-gpu":
        env["OMPI_MCA_btl"] = "^tcp,openib,ofi,uct"  # which leaves smcuda, where there is one
    if comm == "nccl" and gpus_for(ranks) < ranks:
        # Ranks that seem to be on different hosts may share a GPU, and talk over loopback.
        options["through"] = ["sh", "-c", 'NCCL_HOSTID="host$OMPI_COMM_WORLD_RANK" exec "$@"', "sh"]
    return options


def with_nvshmem_collectives(ranks):
    """NVSHMEM's own sums need each rank's share of a GPU to be capped."""
    sharers = -(-ranks // gpus_for(ranks))
    cap = {"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE": str(100 // sharers)}
    return options_for("nvshmem", ranks)["env"] | cap


def run_over(bench, comm, ranks, *benchmarks, **options):
    options = {**options_for(comm, ranks), **options}
    run = bench.run(*benchmarks, **options)
    for lack in LACKS:
        if run.code == 2 and lack in run.stderr:
            pytest.skip(f"{comm}: {lack}")
    return run
