"""A plug-in in Python is loaded, checked, swept and reported like one in C."""

import ctypes
import re
import sys

import numpy as np
import pytest
import yaml

from building import PLUGINS, assert_verdicts, build_example, run_study
from gpu_sharing import run_over
from harness import ROOT
from making import output_of
from rankbench import abi
from rankbench.library import abi as library_abi
from rankbench.plugin import abi as plugin_abi
from rankbench.plugin.arrays import DLPACK_CPU, Array

pytestmark = pytest.mark.xdist_group("python-plugins")

MISTAKES = [f"--plugin={PLUGINS}/mistakes.py"]
ON_GPUS = [f"--plugin={PLUGINS}/on_gpus.py"]
SUM = {"workload": "reduce", "variant": "summed", "size": 4096}


def example(bench, prefix):
    return build_example(prefix, "plugin-python", bench.folder)


def test_the_structs_have_the_layout_of_the_headers():
    facts = [f"RB_PLUGIN_VERSION == {plugin_abi.VERSION}", f"RB_CSR_MAX == {library_abi.CSR_MAX}"]
    for module in (abi, plugin_abi, library_abi):
        for name, cls in vars(module).items():
            if getattr(cls, "_fields_", None) and name != "Bridge":
                struct = "struct rb" + re.sub("([A-Z])", r"_\1", name).lower()
                facts.append(f"sizeof({struct}) == {ctypes.sizeof(cls)}")
                for member, _ in cls._fields_:
                    facts.append(f"offsetof({struct}, {member}) == {getattr(cls, member).offset}")
    enums = {"RB_OP_": abi.OPS, "RB_CG_": library_abi.ALGORITHMS}
    facts += [f"{start}{w.upper()} == {i}" for start in enums for i, w in enumerate(enums[start])]
    facts += [f"RB_CG_{w.upper()} == {i}" for i, w in enumerate(library_abi.STOPS) if w]
    flags = "COUNT", "REAL", "WORD", "SYNCHRONOUS", "KEEPS_NAN", "USES_MPI"
    facts += [f"RB_{name} == {getattr(plugin_abi, name)}" for name in flags]
    assert len(facts) > 150
    lines = ["#include <rankbench/plugin.h>", "#include <rankbench/cg.h>"]
    lines += [f'_Static_assert({fact.replace("-", "_")}, "");' for fact in facts]
    output_of("cc", "-fsyntax-only", "-xc", "-I", ROOT / "include", "-", input="\n".join(lines))


def test_dlpack_shares_the_memory():
    own = np.arange(7, dtype=np.int32)
    seen = np.from_dlpack(Array(own.ctypes.data, 5, "int32", (DLPACK_CPU, 0)))
    own[4] = -1
    assert (seen.tolist(), seen.dtype) == ([0, 1, 2, 3, -1], np.int32)


def test_the_example_on_any_ranks(bench, prefix):
    flags = ["--set=size=5,20001", "--set=ranks=1,3"]
    run = run_study(bench, example(bench, prefix), *flags, ranks=3)
    assert {row["variant"] for row in run.ok_rows()} == {"cpu", "numpy", "scipy"}
    manifest = yaml.safe_load((run.folder / "run.yaml").read_bytes())
    assert manifest["plugins"][0]["file"].endswith("with_numpy.py")
    assert manifest["workloads"]["spmv"]["variants"]["scipy"]["description"] == "SciPy's CSR"


def test_wrong_reductions_and_exceptions(bench):
    expected = {
        "right": "ok",
        "in-f32": "wrong",
        "whole-tiles": "wrong: .*in an untimed run with",
        "folds-in-place": "wrong",
        "copies-x": "wrong",
        "accumulates": "wrong",
        "reshapes": "failed: .*ValueError: cannot reshape .*in an untimed run with",
        "exits": "failed: .*SystemExit",
        "raises": r"failed: .*IndexError: .*\(at mistakes.py:\d+ in <lambda>, from .* in run\)",
        "no-run": "failed: .*summed must return the function to time",
    }
    run = bench.run(SUM | {"flaw": list(expected)}, flags=MISTAKES, ranks=2)
    assert_verdicts(run, expected)
    assert run.code == 1
    assert '"raises": lambda x: [][len(x)],' in run.stderr
    assert "variant.py" not in run.stderr


def test_segments_and_indices_in_16_bits(bench):
    keys = {"variant": "numpy", "dtype": ["f16", "bf16"], "size": 300, "data": "wide"}
    shapes = {"op": ["sum", "argmin"], "length": 20, "lengths": ["equal", "uniform"]}
    benchmarks = (
        keys | shapes | {"workload": "segments"},
        keys | {"workload": "reduce", "op": "argmin"},
    )
    run = bench.run(*benchmarks, flags=[f"--plugin={PLUGINS}/rows.py"], ranks=2)
    assert len(run.ok_rows()) == 10


def test_wrong_spmvs_and_solvers(bench):
    spmv = {"right": "ok", "transposes": "wrong", "rebinds-y": "wrong: .*off by nan"}
    keys = {"workload": "spmv", "variant": "multiplied", "matrix": "random", "size": 500}
    assert_verdicts(bench.run(keys | {"flaw": list(spmv)}, flags=MISTAKES), spmv)
    cg = {"right": "ok", "stops-early": "wrong", "no-count": "failed: .*number of iterations"}
    keys = {"workload": "cg", "variant": "solved", "size": 400}
    assert_verdicts(bench.run(keys | {"flaw": list(cg)}, flags=MISTAKES), cg)
    skipped = bench.run(keys, flags=MISTAKES, ranks=2)
    assert_verdicts(skipped, {"right": "skipped: it runs on 100% of one rank"})


def test_an_allreduce_by_mpi4py(bench):
    pytest.importorskip("mpi4py")
    expected = {"right": "ok", "drops-rank": "wrong", "raises": "failed: .*late"}
    keys = {"workload": "collective", "variant": "gathered", "ranks": 3, "flaw": list(expected)}
    run = bench.run(keys | {"timer": "batch", "min_samples": 6}, flags=MISTAKES, ranks=4)
    assert_verdicts(run, expected)
    assert run.stderr.count("Traceback") == 1


def test_keys_of_each_type_reach_the_set_up(bench):
    (bench.folder / "keys.py").write_text(
        "from rankbench import plugin\n"
        "@plugin.reduce(space='host', params={'tile': 4, 'gain': -0.5, 'way': ['up', 'down']})\n"
        "def told(case, **keys):\n"
        "    raise plugin.Skip(repr(keys))\n"
    )
    keys = {"workload": "reduce", "variant": "told", "tile": "2^33", "way": ["up", "down"]}
    assert [row["reason"] for row in bench.run(keys, flags=["--plugin=keys.py"]).rows] == [
        repr({"tile": 2**33, "gain": -0.5, "way": way}) for way in ("up", "down")
    ]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def f(:", "SyntaxError: .*line 2"),
        ("import absent_package", f"No module named 'absent_package'.*is {sys.executable}"),
        ("", "it declares no variant"),
        ("@plugin.reduce\ndef f(case): ...", 'write @plugin.reduce.space="gpu"'),
        ("@plugin.reduce(space='cuda')\ndef f(case): ...", 'or space="host"'),
        ("@plugin.reduce(space='host')\ndef cpu(case): ...", "'cpu': the name is taken"),
        ("@plugin.spmv(space='host', params={'a': 'b'})\ndef f(case): ...", "a list of words"),
    ],
    ids=["syntax", "import", "empty", "bare", "space", "taken", "key"],
)
def test_a_file_that_does_not_load(bench, source, cause):
    (bench.folder / "bad.py").write_text(f"from rankbench import plugin\n{source}\n")
    process = bench.call("list", "--plugin=bad.py")
    assert process.returncode == 2
    assert re.search(f"rankbench: plug-in .*/bad.py: .*{cause}", process.stderr)


@pytest.mark.parametrize(("python", "cause"), [("absent", "not start"), ("true", "not answer")])
def test_a_python_that_is_none(bench, python, cause):
    process = bench.call("list", *MISTAKES, env={"RANKBENCH_PYTHON": python})
    assert (process.returncode, f"{python} does {cause}" in process.stderr) == (2, True)


def test_python_is_loaded_only_on_request(bench):
    assert "python" not in output_of("ldd", bench.command()[0])
    assert bench.call("list", env={"RANKBENCH_PYTHON": "absent"}).returncode == 0


@pytest.mark.parametrize("index", [0, pytest.param(1, marks=pytest.mark.gpu)])
def test_the_examples_of_the_page(bench, index):
    if index:
        pytest.importorskip("triton")
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    triton, numpy = re.findall(r"```python\n(.*?)```", page, re.S)[:2]
    (bench.folder / "mine.py").write_text([numpy, triton][index])
    keys = {"workload": "reduce", "variant": "mine", "dtype": "f32", "size": 100003}
    assert len(bench.run(keys, flags=["--plugin=mine.py"]).ok_rows()) == 1


@pytest.mark.gpu
@pytest.mark.parametrize("package", ["triton", "cupy"])
def test_the_example_on_a_gpu(bench, prefix, package):
    pytest.importorskip(package)
    file = example(bench, prefix).with_name(f"with_{package}.py")
    keys = {"workload": "reduce" if package == "triton" else "spmv", "variant": package}
    benchmarks = [keys | {"name": f"on-{ranks}", "size": 20001, "ranks": ranks} for ranks in (1, 3)]
    run = bench.run(*benchmarks, flags=[f"--plugin={file}"], ranks=3)
    assert [row["timer"] for row in run.ok_rows()] == ["events", "wall"]


@pytest.mark.gpu
def test_mistakes_on_a_gpu(bench):
    pytest.importorskip("cupy")
    expected = {
        "right": "ok",
        "strays": "failed: .*puts work on another stream",
        "waits": "failed: .*waits for the GPU",
        "whole-tiles": "wrong",
    }
    assert_verdicts(bench.run(SUM | {"flaw": list(expected)}, flags=ON_GPUS), expected)


@pytest.mark.gpu
def test_a_solver_on_a_gpu(bench):
    pytest.importorskip("cupy")
    keys = {"workload": "cg", "variant": ["solved", "tuned"], "size": 400}
    theirs, ours = bench.run(keys, flags=ON_GPUS).ok_rows()
    assert theirs["iterations"] == ours["iterations"]


@pytest.mark.gpu
def test_an_allreduce_gets_the_communicator_of_nccl(bench):
    pytest.importorskip("cupy")
    keys = {"workload": "collective", "variant": "by_nccl", "comm": "nccl"}
    run = run_over(bench, "nccl", 2, keys | {"in_place": [False, True]}, flags=ON_GPUS)
    assert len(run.ok_rows()) == 2
