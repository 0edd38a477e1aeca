"""Fixtures and marks that every end-to-end test shares."""

import fcntl
import os
from pathlib import Path

import pytest

from building import install_headers
from declared import gpu_variants
from gpu_arrays import WithCuPy, WithPyTorch
from gpu_sharing import start_mps
from harness import BINARY, BUILD, Harness, has_gpu
from rankbench.library import abi


def pytest_configure(config):
    os.environ["RANKBENCH_BINARY"] = str(BINARY)  # for the tools that a test calls in its process
    worker = getattr(config, "workerinput", None)
    if worker:
        keep_to_own_cores(int(worker["workerid"].removeprefix("gw")), worker["workercount"])
    elif BINARY.exists() and has_gpu():
        config.add_cleanup(start_mps())


def keep_to_own_cores(worker, workers):
    """Ranks that yield to each other crawl beside another test's work, so no core is shared."""
    cores = sorted(os.sched_getaffinity(0))
    each = len(cores) // workers
    if each:
        os.sched_setaffinity(0, cores[worker * each : (worker + 1) * each])
    os.environ.update(OMPI_MCA_hwloc_base_binding_policy="none")


def place_in_order(item):
    """Beside a program outside the MPS, each wait for the GPU takes a time slice. So such tests
    run first, with those that need no GPU."""
    marks = {mark.name for mark in item.iter_markers()}
    return (
        "whole_gpu" in marks,
        "gpu" in marks and "outside_mps" not in marks,
        "slow" not in marks,
    )


def pytest_collection_modifyitems(items):
    items.sort(key=place_in_order)
    needing_gpu = [item for item in items if item.get_closest_marker("gpu")]
    if needing_gpu and not has_gpu():
        for item in needing_gpu:
            item.add_marker(pytest.mark.skip(reason="needs a GPU"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("two_processors") and len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two processors")


@pytest.fixture(autouse=True)
def share_gpus(request, monkeypatch, tmp_path_factory):
    """Unmarked tests see none, so they act alike everywhere and kill no client of the MPS."""
    is_whole = request.node.get_closest_marker("whole_gpu")
    with (tmp_path_factory.getbasetemp().parent / "gpu.lock").open("a+") as lock:
        if request.node.get_closest_marker("gpu"):
            fcntl.flock(lock, fcntl.LOCK_EX if is_whole else fcntl.LOCK_SH)
            # Kernels that wait would shut each other out if every test took all SMs.
            jobs = 1 if is_whole else os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)
            monkeypatch.setenv("RANKBENCH_JOBS_PER_GPU", str(jobs))
        else:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
        yield


@pytest.fixture(autouse=True)
def without_peak(request, monkeypatch):
    """On a CPU, measuring the peak takes five times as long as the rest of a small run."""
    if not request.node.get_closest_marker("gpu"):
        monkeypatch.setenv("RANKBENCH_NO_PEAK", "1")


@pytest.fixture
def with_peak(without_peak, monkeypatch):
    monkeypatch.delenv("RANKBENCH_NO_PEAK", raising=False)


@pytest.fixture
def bench(tmp_path):
    return Harness(tmp_path)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """The installed headers and examples, to build plug-ins against."""
    return install_headers(tmp_path_factory.mktemp("prefix"))


@pytest.fixture(scope="module")
def data():
    """The folder of public matrices and topologies."""
    if not os.environ.get("RANKBENCH_TEST_DATA"):
        pytest.skip("RANKBENCH_TEST_DATA does not name the public test files")
    return Path(os.environ["RANKBENCH_TEST_DATA"]).resolve()


@pytest.fixture(params=[pytest.param(k, marks=pytest.mark.gpu) for k in (WithCuPy, WithPyTorch)])
def gpu(request, monkeypatch):
    """The arrays of one of the two packages, with this build's library behind `rankbench`."""
    monkeypatch.setattr(abi, "SONAME", str(BUILD / "librankbench.so.1"))
    return request.param()


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def case(request):
    """Makes a benchmark of a workload's `cpu` variant, and in a second test of its GPU variants."""

    def make(workload, **keys):
        variants = gpu_variants(workload) if request.param == "gpu" else ["cpu"]
        return {"workload": workload, "variant": variants, "min_samples": 1, **keys}

    return make
