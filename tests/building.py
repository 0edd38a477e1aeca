"""Builds plug-ins with the one compiler line of docs/plugins.md, and the examples by their make."""

import os
import re
import shutil

import pytest

from harness import FEW_SAMPLES, ROOT, Run
from making import made, output_of

PLUGINS = ROOT / "tests/plugins"


def build_plugin(source, library, *flags, headers=ROOT / "include", compiler="cc"):
    nvcc = ["nvcc", "-arch=native", "-Xcompiler"]
    for_c = [compiler, "-Wall", "-Werror", "-fvisibility=hidden"]
    command = nvcc if source.suffix == ".cu" else for_c
    output_of(*command, "-fPIC", "-shared", f"-I{headers}", *flags, source, "-lm", "-o", library)
    return library


def install_headers(prefix):
    if not shutil.which("pkg-config"):
        pytest.skip("needs pkg-config")
    made("install-library", f"PREFIX={prefix}", f"BUILD={prefix}/build", "MPICC=absent")
    return prefix


def build_example(prefix, name, folder, with_cuda=False):
    """In a copy of its installed folder. Returns its config."""
    copy = shutil.copytree(prefix / "share/rankbench/examples" / name, folder / name)
    env = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "MAKEFLAGS": ""}
    env["CFLAGS"] = "-O2 -Wall -Wextra -Werror"
    if (copy / "Makefile").exists():
        output_of("make", "-j2", *([] if with_cuda else ["NVCC="]), cwd=copy, env=os.environ | env)
    return copy / "study.yaml"


def run_study(bench, study, *flags, out="out", **options):
    quickly = [f"--set={key}={value}" for key, value in FEW_SAMPLES.items()]
    process = bench.call("run", study, "--out", out, *quickly, *flags, **options)
    return Run(process, bench.folder / out)


def assert_verdicts(run, expected):
    """For a plug-in with the key `flaw`: a pattern of the status and reason for each flaw."""
    found = {row["flaw"]: f"{row['status']}: {row['reason']}" for row in run.rows}
    others = {flaw: found[flaw] for flaw in expected if not re.match(expected[flaw], found[flaw])}
    assert not others, others


def assert_wrong(rows, reasons):
    missed = [
        (row["variant"], row["status"], row["reason"])
        for row, reason in zip(rows, reasons, strict=True)
        if row["status"] != "wrong" or not re.search(reason, row["reason"])
    ]
    assert not missed, missed
