"""Every kernel under compute-sanitizer, at sizes that leave ragged warps, blocks and tiles."""

import os
import re
import shutil

import pytest

from declared import gpu_variants, storages, words
from gpu_sharing import without_mps
from harness import BINARY
from making import output_of

pytestmark = [pytest.mark.gpu, pytest.mark.slow, pytest.mark.outside_mps]

FEW_SWEEPS = {"tolerance": 0, "max_iters": 3}
CG = {"preconditioner": "jacobi", **FEW_SWEEPS}
TYPES = ["f32", "f64"]


def ragged_benchmarks():
    return [
        {"workload": "stream", "size": 4099, "op": ["read", "triad"], "dtype": "f32"},
        {"workload": "reduce", "size": [33, 70001], "op": "dot", "dtype": TYPES, "data": "wide"},
        {
            "workload": "reduce",
            "size": 1001,
            "op": "min",
            "variant": ["shared", "shuffle"],
            "block_size": [7, 100],
        },
        {"workload": "reduce", "size": 9001, "op": ["sum", "argmin"], "dtype": "f16"},
        {"workload": "segments", "size": 9001, "length": 37, "op": "argmax", "dtype": "f16"},
        {"workload": "spmv", "size": 33},
        {
            "workload": "spmv",
            "matrix": ["laplace2d", "powerlaw"],
            "size": 3001,
            "variant": "tuned",
            "storage": storages("spmv"),
        },
        {"workload": "jacobi1d", "size": 1503, "dtype": TYPES, **FEW_SWEEPS},
        {"workload": "jacobi2d", "size": 37, **FEW_SWEEPS},
        {"workload": "jacobi2d", "size": 251, "dtype": TYPES, "variant": "tuned", **FEW_SWEEPS},
        {"workload": "jacobi2d", "size": 901, "variant": "tuned", **FEW_SWEEPS},
        {"workload": "jor", "size": 400, **FEW_SWEEPS},
        {
            "workload": "jor",
            "size": 400,
            "variant": "tuned",
            "storage": storages("jor"),
            **FEW_SWEEPS,
        },
        {"workload": "cg", "size": 400, **CG, "algorithm": words("cg", "algorithm")},
        {"workload": "cg", "size": 400, **CG, "variant": "tuned", "storage": storages("cg")},
        {"workload": "cg", "size": 385**2, **CG, "variant": "tuned"},
        {"workload": "cg", "size": 385**2, **CG, "variant": "library", "preconditioner": "none"},
        {"workload": "pi-quad", "size": 20001},
        {"workload": "pi-mc", "size": 5001},
    ]


def family_of(workload):
    """The families run side by side, since one run of all takes minutes."""
    if workload in ("spmv", "cg"):
        return workload
    return "jacobi" if workload.startswith("j") else "reductions"


@pytest.mark.parametrize("family", ["cg", "jacobi", "reductions", "spmv"])
@pytest.mark.parametrize(("tool", "ranks"), [("memcheck", 1), ("memcheck", 2), ("racecheck", 1)])
def test_compute_sanitizer_is_clean(bench, tool, ranks, family):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    benchmarks = [
        {"variant": gpu_variants(keys["workload"]), "min_samples": 1, "timer": "wall", **keys}
        for keys in ragged_benchmarks()
        if family_of(keys["workload"]) == family
    ]
    through = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "99"]
    if tool == "racecheck":  # it reports hazards inside cuSPARSE's own CSR kernel
        through += ["--kernel-name-exclude", "kns=cusparse"]
    env = {"RANKBENCH_NO_GUARDS": "1", "RANKBENCH_NO_PEAK": "1", **without_mps(bench.folder)}
    run = bench.run(*benchmarks, ranks=ranks, through=through, env=env)
    report = "\n".join(line for line in run.process.stdout.splitlines() if line.startswith("====="))
    assert report.count("SUMMARY: 0 ") == ranks, report[:6000] + run.stderr
    assert all(
        row["status"] == "ok" or re.search("not suit|padding|no atomic", row["reason"])
        for row in run.rows
    )
    assert run.code == 0


@pytest.mark.parametrize(
    ("tool", "program"),
    [
        ("memcheck", name)
        for name in ("reduce", "segments", "spmv", "streams", "arguments", "cg_order")
    ]
    + [("racecheck", "segments"), ("racecheck", "spmv")],
)
def test_the_library_is_clean(tmp_path, tool, program):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "99"]
    env = os.environ | without_mps(tmp_path)
    report = output_of(*command, BINARY.parent / f"tests/library/test_{program}", env=env)
    assert "SUMMARY: 0 " in report
    assert "SKIPPED" not in report
