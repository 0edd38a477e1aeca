"""Which set-ups the transports take, on stand-ins for several GPUs and for other libraries."""

import re

import pytest
import yaml

from harness import BINARY, BUILD
from making import output_of
from preloading import nvml_stand_in, preload

pytestmark = pytest.mark.xdist_group("stand-in GPUs")

SUM = {"workload": "collective", "variant": "tuned", "size": 8}
SHARING = "NCCL_MULTI_RANK_GPU_ENABLE"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """NVML opens the GPUs 0 and 1, as if a cgroup denied the others."""
    calls = re.findall(r" U (cuda\w+)", output_of("nm", "-D", BINARY))
    if not calls:
        pytest.skip("this build has no CUDA")
    own = r"cuda(GetDeviceCount|GetDeviceProperties|MemGetInfo|FuncGetAttributes|GetErrorString)"
    flags = [f"-Wl,--defsym={call}=succeed" for call in calls if not re.match(own, call)]
    flags += re.findall(r"-isystem \S+", (BUILD / "stamps/compile").read_text())
    folder = tmp_path_factory.mktemp("node")
    return preload("gpus_cuda", folder, *" ".join(flags).split()) | nvml_stand_in(folder)


@pytest.fixture
def run_on(bench, node):
    def run(gpus, *comms, flags=(), each="", **env):
        """`gpus` has a digit for each rank, and `each` is a line of shell for all of them."""
        for comm in set(comms) - {"ipc"}:
            if not (BUILD / f"rankbench-{comm}.so").exists():
                pytest.skip(f"this build has no {comm}")
        pick = f"gpus={gpus}; export CUDA_VISIBLE_DEVICES=${{gpus:OMPI_COMM_WORLD_RANK:1}}"
        through = ["bash", "-c", f'{pick}\n{each}\nexec "$@"', "bash"]
        benchmark = {**SUM, "comm": list(comms)}
        return bench.run(benchmark, ranks=len(gpus), through=through, flags=flags, env=node | env)

    return run


def assert_reaches_nccl(run):
    assert run.code == 1, run.stderr
    assert ["ncclGetUniqueId" in row["reason"] for row in run.rows] == [True]


def assert_refused(run, *words):
    assert run.code == 2, run.stderr
    assert all(word in run.stderr for word in words), run.stderr
    assert not run.folder.exists()


def test_nccl_takes_ranks_that_each_see_only_their_own_gpu(run_on):
    """p2pCanConnect in NCCL's src/transport/p2p.cc lets CUDA IPC reach an invisible GPU."""
    assert_reaches_nccl(run_on("01", "nccl"))


def test_a_peer_that_a_cgroup_denies_is_refused(run_on):
    """NCCL fails there with "invalid device ordinal", under srun --gpus-per-task=1."""
    assert_refused(run_on("02", "nccl"), "rank 0 cannot see the GPU of rank 1", "--gpus-per-node")


def test_ipc_is_refused_between_gpus_without_atomics(run_on):
    assert_refused(run_on("01", "ipc", STAND_IN_PCIE="1"), "native atomics", "nvshmem or nccl")


def test_ipc_is_refused_where_a_cgroup_denies_a_peer(run_on):
    assert_refused(run_on("02", "ipc"), "rank 0 cannot see the GPU of rank 1")


def test_ipc_is_refused_across_nodes(run_on, bench):
    library = preload("host_of_each_rank", bench.folder)["LD_PRELOAD"]
    run = run_on("00", "ipc", each=f'export LD_PRELOAD="$LD_PRELOAD {library}"')
    assert_refused(run, "within one node", "nvshmem or nccl")


# The rule is that of initTransportsRank in NCCL's src/init.cc.
def test_nccl_2_30_shares_a_gpu_if_it_is_told_to(run_on):
    assert_reaches_nccl(run_on("00", "nccl", STAND_IN_NCCL_VERSION="23000", **{SHARING: "1"}))


@pytest.mark.parametrize(("version", "value"), [("22907", "1"), ("23200", "$OMPI_COMM_WORLD_RANK")])
def test_an_older_nccl_or_one_rank_that_is_not_told_refuses_a_shared_gpu(run_on, version, value):
    run = run_on("00", "nccl", each=f"export {SHARING}={value}", STAND_IN_NCCL_VERSION=version)
    assert_refused(run, "share a GPU", "2.30 or later", f"{SHARING}=1")


def test_nvshmem_never_hands_its_sums_to_nccl(run_on):
    """Unless the variable is set, nvshmemi_coll_common_cpu_init in NVSHMEM's cpu_coll.cpp takes any
    libnccl.so.2 that dlopen finds, and rdxn.h then calls it."""
    run = run_on("01", "nccl", "nvshmem", flags=["--skip-unavailable"], NVSHMEM_DISABLE_NCCL="0")
    assert "NVSHMEM starts with DISABLE_NCCL=1" in run.process.stdout, run.stderr
    record = yaml.safe_load((run.folder / "run.yaml").read_bytes())
    assert record["environment"]["NVSHMEM_DISABLE_NCCL"] == "1"


def test_nvshmem_is_refused_on_a_gpu_that_is_newer_than_the_build(run_on):
    run = run_on("0", "nvshmem", STAND_IN_NEWER_GPU="1")
    assert_refused(run, "NVSHMEM kernels do not load", "rebuild with CUDA_ARCH=121")
    assert "NVSHMEM starts" not in run.process.stdout
