"""`pip install .`, and the package's calls on arrays of CuPy and PyTorch."""

import gc
import math
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

import rankbench
from harness import ROOT
from making import OUTER_SETTINGS, output_of
from rankbench.library import matrix


def test_pip_installs_a_package_that_imports_without_cuda(tmp_path):
    pytest.importorskip("setuptools", minversion="70.1")
    source = tmp_path / "source"
    for name in ("bench", "include", "kernels", "mk", "tools"):
        shutil.copytree(ROOT / name, source / name, symlinks=True)
    for name in ("Makefile", "README.md", "pyproject.toml", "setup.py"):
        shutil.copy(ROOT / name, source)
    env = {name: value for name, value in os.environ.items() if name not in OUTER_SETTINGS}
    env |= {"CUDA": "no", "MPICC": "absent", "PYTHONPATH": str(tmp_path / "site")}
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    output_of(*pip, "--target", tmp_path / "site", source, env=env)
    shutil.rmtree(source)
    package = tmp_path / "site/rankbench"
    assert all(
        (package / f).is_file() for f in ("py.typed", "tuning.regex", "report/page/style.css")
    )
    code = "import rankbench.library.abi as a; a.functions().rb_spmv_update_values(None, None)"
    process = subprocess.run(
        [sys.executable, "-c", code], env=env, capture_output=True, check=False
    )
    assert b"Error: rb_spmv_update_values: " in process.stderr
    assert b"without CUDA" in process.stderr


def test_arrays_on_the_host_are_refused():
    with pytest.raises(TypeError, match="x is a numpy.ndarray, and must be of CuPy or PyTorch"):
        rankbench.reduce(np.ones(3))
    with pytest.raises(TypeError, match="the matrix is a scipy.csr_matrix"):
        rankbench.spmv(scipy.sparse.csr_matrix(np.eye(3)), np.ones(3))
    with pytest.raises(ValueError, match="op is 'mean', and must be one of sum, sumsq"):
        rankbench.reduce(np.ones(3), "mean")


def random_matrix(seed, dtype=np.float64, shape=(3001, 2000)):
    """Its first rows are long, so another seed or order moves the cuts between tiles."""
    rng = np.random.default_rng(seed)
    rows = (shape[0] * rng.random(40000) ** 4).astype(int)
    places = rows, rng.integers(shape[1], size=len(rows))
    return scipy.sparse.csr_matrix((rng.integers(1, 9, len(rows)).astype(dtype), places), shape)


def test_reductions(gpu):
    host = np.random.default_rng(1).integers(-99, 99, (301, 77))
    results = {"float16": "float32", "float32": "float32", "float64": "float64", "int8": "int64"}
    for dtype, result_dtype in results.items():
        x = gpu.array(host.astype(dtype))
        found = [rankbench.reduce(x[::2, 1:], op) for op in ("sum", "min", "max", "maxabs")]
        part = host[::2, 1:]
        assert [gpu.host(f) for f in found] == [part.sum(), part.min(), part.max(), abs(part).max()]
        assert (gpu.host(found[0]).dtype, gpu.host(found[0]).shape) == (result_dtype, ())
    x = gpu.array(host.astype(np.int32))
    assert gpu.host(rankbench.reduce(x.T, "dot", x.T)) == (host**2).sum()
    half, single = (gpu.array(host[0].astype(dtype)) for dtype in ("float16", "float32"))
    assert gpu.host(rankbench.reduce(half, "dot", single)) == (host[0] ** 2).sum()
    assert gpu.host(rankbench.reduce(x[:0])) == 0
    wide = host.ravel() * 10.0 ** (host.ravel()[::-1] // 5)
    assert gpu.host(rankbench.reduce(gpu.array(wide), exact=True)) == math.fsum(wide)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_spmv(gpu, dtype):
    host, x = random_matrix(2, dtype), np.arange(4000, dtype=np.float32) % 7
    own = gpu.sparse(host)
    for given in (own, gpu.coo(own), rankbench.Matrix(own)):
        y = rankbench.spmv(given, gpu.array(x)[::2])
        assert (gpu.host(y) == host @ x[::2]).all()
        assert rankbench.spmv(given, gpu.array(x[:2000]), alpha=2, beta=-1, out=y) is y
        assert (gpu.host(y) == 2 * host @ x[:2000] - host @ x[::2]).all()


def test_a_matrix_may_change_in_place_between_calls(gpu):
    host, x = random_matrix(3), np.arange(2000.0)
    own = gpu.sparse(host)
    rankbench.spmv(own, gpu.array(x))
    changed = 3 * host[::-1]
    for target, part in zip(
        gpu.parts(own), (changed.indptr, changed.indices, changed.data), strict=True
    ):
        target[...] = gpu.array(part)
    assert (gpu.host(rankbench.spmv(own, gpu.array(x))) == changed @ x).all()
    key = id(own)
    assert key in matrix._live
    del own, target
    gc.collect()
    assert key not in matrix._live


def test_cg_and_new_values(gpu):
    host = scipy.sparse.diags([-1.0, 2.5, -1.0], [-1, 0, 1], (5000, 5000), format="csr")
    b = np.random.default_rng(4).normal(size=5000)
    prepared = rankbench.Matrix(gpu.sparse(host))
    for scale in (1, 2):
        solution = rankbench.cg(prepared, gpu.array(b), preconditioner="jacobi")
        residual = b - gpu.host(rankbench.spmv(prepared, solution.x))
        assert solution.converged
        assert scale * host @ gpu.host(solution.x) == pytest.approx(b, abs=1e-6)
        assert np.linalg.norm(residual) / np.linalg.norm(b) == pytest.approx(
            solution.residual, 1e-3
        )
        prepared.update_values(gpu.array(2 * host.data))
    assert rankbench.cg(prepared, gpu.array(b), x0=solution.x, tolerance=1e-6).iterations <= 1
    short = rankbench.cg(gpu.sparse(host), gpu.array(b), max_iterations=3)
    assert (short.converged, short.stop, short.iterations) == (False, "max_iterations", 3)


def test_calls_follow_the_current_stream(gpu):
    host = random_matrix(5)
    own, ones = gpu.sparse(host), gpu.array(np.ones(2000))
    x = gpu.array(np.zeros(2000))
    gpu.host(x)
    with gpu.busy_stream():
        for expected in (1, 2):  # the first round also makes the plan, which waits
            gpu.delay()
            x += ones
            assert gpu.host(rankbench.reduce(rankbench.spmv(own, x))) == expected * host.sum()


def test_wrong_arguments_are_named(gpu):
    own, x = gpu.sparse(random_matrix(6, np.float32)), gpu.array(np.ones(2000, np.float32))
    wide = gpu.array(np.ones(6002, np.float32))
    calls = {
        "x is int64": lambda: rankbench.reduce(gpu.array(np.ones(3, np.int64))),
        "x is float64, and the call works in float32": lambda: rankbench.spmv(
            own, gpu.array(np.ones(2000))
        ),
        r"x has the shape \(1999,\)": lambda: rankbench.spmv(own, x[1:]),
        "x is a numpy.ndarray": lambda: rankbench.spmv(own, np.ones(2000)),
        "out must be contiguous": lambda: rankbench.spmv(own, x, out=wide[::2]),
        "must be sparse": lambda: rankbench.spmv(wide.reshape(2, -1), x),
        "rb_spmv: .*overlap": lambda: rankbench.spmv(own, wide[:2000], out=wide[:3001]),
        "rb_cg_plan_create: .*square": lambda: rankbench.cg(own, wide[:3001]),
    }
    for cause, call in calls.items():
        with pytest.raises((TypeError, ValueError, rankbench.Error), match=cause):
            call()
