"""What a sound plug-in gets: inputs, checks, ranks, sweeps, records and the other commands."""

import csv
import re
import shutil

import pytest
import yaml

from building import PLUGINS, build_example, build_plugin, run_study
from gpu_sharing import options_for
from harness import ROOT
from making import output_of

pytestmark = pytest.mark.xdist_group("plugins")

RELEASED = ROOT / "tests/fixtures/plugin1"
EXAMPLES = {
    "plugin-reduce": ("tiled-cpu", "tiled-gpu"),
    "plugin-spmv": ("short-columns", "row-groups"),
    "plugin-workload": ("cpu", "overlapped"),
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The flag that loads a plug-in which was built against the headers of version 1."""
    library = tmp_path_factory.mktemp("released") / "released.so"
    return [f"--plugin={build_plugin(RELEASED / 'plugin.c', library, headers=RELEASED)}"]


def values_by(rows, *columns):
    return {tuple(row[name] for name in columns): float(row["value"]) for row in rows}


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_in_plain_c(bench, prefix, example):
    study = build_example(prefix, example, bench.folder)
    alone = run_study(bench, study).ok_rows()
    assert EXAMPLES[example][0] in {row["variant"] for row in alone}
    spread = run_study(bench, study, "--set=size=5,20001", out="spread", ranks=3).ok_rows()
    assert {row["ranks"] for row in spread} == {"3"}


@pytest.mark.gpu
@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_in_cuda(bench, prefix, example):
    study = build_example(prefix, example, bench.folder, with_cuda=True)
    flags = [f"--set=variant={EXAMPLES[example][1]}", "--set=size=5,20001"]
    assert {row["timer"] for row in run_study(bench, study, *flags).ok_rows()} == {"events"}
    for comm in ("mpi", "nccl"):
        options = options_for(comm, 3)
        run = run_study(bench, study, *flags, f"--set=comm={comm}", out=comm, **options)
        if "this build has no" in run.stderr:
            pytest.skip(f"needs {comm}")
        assert {(row["ranks"], row["comm"]) for row in run.ok_rows()} == {("3", comm)}


@pytest.mark.parametrize("source", ["c", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_first_example_of_the_page(bench, source):
    page = (ROOT / "docs/plugins.md").read_text(encoding="utf-8")
    file = bench.folder / {"c": "mine.c", "cuda": "mine.cu"}[source]
    file.write_text(re.findall(rf"```{source}\n(.*?)```", page, re.S)[0])
    flags = [f"--plugin={build_plugin(file, bench.folder / 'mine.so')}"]
    rows = bench.run({"workload": "reduce", "variant": "mine", "size": 100003}, flags=flags)
    assert len(rows.ok_rows()) == 1


def test_a_reduction_of_every_type_and_op_on_any_ranks(bench, released):
    ops = ["sum", "sumsq", "dot", "min", "max", "maxabs"]
    benchmark = {"workload": "reduce", "variant": ["cpu", "in-turn"], "op": ops, "data": "wide"}
    benchmark |= {"dtype": ["f32", "f64", "i32"], "size": [2, 1001], "ranks": [1, 3]}
    rows = bench.run(benchmark, flags=released, ranks=3).ok_rows()
    assert len(rows) == 2 * 6 * 3 * 2 * 2
    exact = values_by((row for row in rows if row["dtype"] == "i32"), "variant", "op", "size")
    assert all(value == exact["cpu", op, size] for (_, op, size), value in exact.items())


def test_a_plain_f32_sum_may_round_much_but_not_be_off_by_a_percent(bench, released):
    keys = {"workload": "reduce", "dtype": "f32", "min_samples": 1}
    own, plain, stalled = bench.run(
        {**keys, "variant": ["cpu", "in-turn"], "op": "sumsq", "size": 2**21},
        {**keys, "variant": "in-turn", "size": 2**25 + 2**22},
        flags=released,
    ).rows
    assert [row["status"] for row in (own, plain, stalled)] == ["ok", "ok", "wrong"]
    assert float(plain["error"]) > float(own["error_bound"])
    assert float(plain["error_bound"]) == pytest.approx(float(own["value"]) / 100, rel=1e-3)
    assert (float(stalled["value"]), "right to 1%" in stalled["reason"]) == (2**24, True)


def test_a_declared_depth_tightens_the_bound(bench, released):
    benchmark = {"workload": "reduce", "variant": ["in-turn", "in-pairs"], "size": "2^20"}
    any_order, pairs = bench.run(benchmark, flags=released).ok_rows()
    assert float(any_order["error_bound"]) / float(pairs["error_bound"]) == pytest.approx(
        (2**20 + 2) / (64 + 3)
    )


def test_what_a_variant_does_not_support_is_skipped(bench, released):
    benchmark = {"workload": "reduce", "variant": "in-pairs", "size": 10}
    run = bench.run({**benchmark, "dtype": ["f32", "f64"], "op": ["sum", "max"]}, flags=released)
    assert [(row["status"], row["reason"]) for row in run.rows] == [
        *2 * [("skipped", "the variant supports only dtype f64")],
        ("ok", ""),
        ("skipped", "the variant supports only op sum"),
    ]
    assert run.code == 0


def test_spmv_sweeps_its_own_parameter_on_any_ranks(bench, released):
    (bench.folder / "gaps.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n4 7 3\n1 7 2\n1 6 3\n4 1 -1\n"
    )
    benchmark = {"workload": "spmv", "variant": ["cpu", "by-entry"], "size": 900, "ranks": [1, 3]}
    benchmark |= {"matrix": ["random", "gaps.mtx"], "order": ["forwards", "backwards"]}
    run = bench.run({**benchmark, "dtype": ["f32", "f64"]}, flags=released, ranks=3)
    rows = run.ok_rows()
    assert [(row["variant"], row["order"]) for row in rows] == 8 * [
        ("cpu", ""),
        ("by-entry", "forwards"),
        ("by-entry", "backwards"),
    ]
    assert {row["value"] for row in rows if row["matrix"] == "gaps.mtx"} == {"7.375"}
    manifest = yaml.safe_load((run.folder / "run.yaml").read_bytes())
    assert "order" in manifest["method_parameters"]
    assert manifest["workloads"]["spmv"]["variants"]["by-entry"] == {
        "description": "COO",
        "traits": ["plugin"],
    }


def test_a_plug_in_changes_no_id_of_a_built_in_case(bench, released):
    benchmark = {"workload": "spmv", "variant": "cpu", "size": 100}
    with_it, without = bench.run(benchmark, flags=released), bench.run(benchmark)
    assert with_it.ok_rows()[0]["case"] == without.ok_rows()[0]["case"]


def test_a_workload_is_swept_scaled_checked_and_reported(bench, released, with_peak):
    benchmark = {"workload": "shift", "size": 100, "ranks": [1, 2, 3], "gain": [0.5, 2]}
    run = bench.run({**benchmark, "scaling": ["strong", "weak"]}, flags=released, ranks=3)
    rows = run.ok_rows()
    assert len(rows) == 12
    for row in rows:
        size = 100 * (int(row["ranks"]) if row["scaling"] == "weak" else 1)
        assert float(row["value"]) == float(row["gain"]) * size + 3
        assert (int(row["global_size"]), float(row["bytes"])) == (size, 16 * size)
        assert (row["baseline"], row["dtype"], row["step"]) == ("plain", "f64", "3")
        assert float(row["pct_of_peak"]) > 0 < float(row["gflop_per_s"])
    assert bench.call("report", run.folder).returncode == 0
    assert "shift" in (run.folder / "report/index.html").read_text(encoding="utf-8")


def test_a_workload_too_large_for_memory_is_skipped(bench, released):
    (row,) = bench.run({"workload": "shift", "size": "2^44"}, flags=released).rows
    assert row["status"] == "skipped"
    assert "1.41e+05 GB of host memory" in row["reason"]


def test_list_and_plan_show_a_plug_in(bench, released):
    assert re.search(r"shift +x = gain x \+ step\n +plain\n", bench.call("list", *released).stdout)
    listed = bench.call("list", "spmv", *released).stdout
    assert "forwards, backwards; default forwards; for by-entry\n" in listed
    planned = bench.call("plan", "--csv", "--set=workload=shift", "--set=step=1..3 +1", *released)
    rows = csv.DictReader(planned.stdout.splitlines())
    assert [(row["step"], row["host_bytes"]) for row in rows] == [(n, "8000") for n in "123"]


@pytest.mark.parametrize("listed", ["lib/mine.so", ["lib/*.so"], ["lib/mine.so", "./lib/mine.so"]])
def test_a_config_names_plug_ins_from_its_own_folder(bench, released, listed):
    library = bench.folder / "my study/lib/mine.so"
    library.parent.mkdir(parents=True)
    shutil.copy(released[0].removeprefix("--plugin="), library)
    config = bench.folder / "my study/study.yaml"
    config.write_text(yaml.safe_dump({"plugins": listed, "benchmarks": [{"workload": "shift"}]}))
    run = run_study(bench, config, "--plugin", "my study/lib/mine.so")
    assert len(run.ok_rows()) == 1
    manifest = yaml.safe_load((run.folder / "run.yaml").read_bytes())
    assert [plugin["file"] for plugin in manifest["plugins"]] == [str(library)]
    assert manifest["config"]["plugins"] == [str(library)]


def test_the_program_exports_no_name_that_a_plug_in_might_use(bench):
    listed = output_of("nm", "--dynamic", "--defined-only", bench.command()[0])
    functions = [line.split()[2] for line in listed.splitlines() if line.split()[1] == "T"]
    others = [name for name in functions if not re.match("rb_|rankbench_|_", name)]
    assert "rb_add_reduce" in functions
    assert set(others) <= {"sigaction", "signal"}


def test_each_transport_module_finds_the_names_that_it_imports(bench):
    assert "undefined symbol" not in bench.call("list").stdout


@pytest.mark.gpu
def test_a_plug_in_that_calls_cub(bench):
    flags = [f"--plugin={build_plugin(PLUGINS / 'cub.cu', bench.folder / 'cub.so')}"]
    benchmark = {"workload": "reduce", "variant": ["cub", "cub-plugin"], "size": [1, 1000003]}
    assert {row["timer"] for row in bench.run(benchmark, flags=flags).ok_rows()} == {"events"}
