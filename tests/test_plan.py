"""Defaults, --set and --only; files; and what `plan` and `list` print."""

import re

import pytest

from harness import ROOT
from planning import cases, cases_of, cells, refusal, write, write_matrix

TWO = """\
benchmarks:
  - {name: sums, workload: reduce, variant: cpu, size: 10}
  - {workload: stream, variant: cpu, op: copy}
"""


def test_set_is_over_a_benchmark_which_is_over_defaults(bench):
    config = "defaults: {size: 5, seed: 2, omega: 1.5}\n" + TWO
    assert cells(cases(bench, config), "size", "seed") == ["10/2", "5/2"]
    flags = ["--set", "seed=9", "--set=Size=7", "--set", "seed=3", "--set", "tolerance=0"]
    assert cells(cases(bench, config, *flags), "size", "seed") == ["7/3", "7/3"]


@pytest.mark.parametrize("value", ["1,2,4", "[1, 2, 4]", "1..4 x2", "1, 2..4 +2"])
def test_set_takes_lists(bench, value):
    rows = cases(bench, TWO, "--only", "sums", "--set", f"size={value}")
    assert cells(rows, "size") == ["1", "2", "4"]


def test_shared_words_go_to_the_workloads_that_have_them(bench):
    config = "defaults: {variant: [cub, cusparse, cpu], dtype: i32}\nbenchmarks:\n"
    config += "  - workload: [reduce, spmv]\n"
    assert cells(cases(bench, config), "benchmark", "variant", "dtype") == [
        "reduce/cub/i32",
        "reduce/cpu/i32",
        "spmv/cusparse/f64",
        "spmv/cpu/f64",
    ]
    assert cells(cases(bench, TWO, "--set", "op=max"), "op") == ["max", "copy"]


def test_a_variant_is_never_swapped_for_others(bench):
    assert "'cub' is not a variant of stream" in refusal(bench, TWO, "--set", "variant=cub")
    assert cells(cases(bench, TWO, "--set", "variant=cub", "--only", "sums"), "variant") == ["cub"]


def test_only_checks_the_others_but_not_their_files(bench):
    config = TWO + "  - {workload: spmv, matrix: elsewhere.mtx, size: 1}\n"
    rows = cases(bench, config, "--only", "stream", "--only", "sums")
    assert cells(rows, "benchmark") == ["sums", "stream"]
    assert ":4: size:" in refusal(bench, config.replace("size: 1}", "size: 0}"), "--only", "sums")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--set sise=1", "--set: 'sise' is not a key; did you mean 'size'?"),
        ("--set size=1,000", "--set: size: the comma"),
        ("--set size=", "--set: size: a value is missing"),
        ("--set size", "--set takes KEY=VALUE"),
        ("--set name=x", "belongs in a benchmark"),
        ("--set", "--set needs a value"),
        ("--only sum", "did you mean 'sums'?"),
        ("--rank 2", "did you mean --ranks?"),
        ("--ranks 0", "--ranks: '0' is out of range"),
        ("--ranks 2x", "--ranks: '2x' is not a count"),
        ("--study 1,,2", "--study: '' is not a count"),
        ("--study 1,2 --ranks 3", "does not list this job's rank count"),
        ("--csv=yes", "takes no value"),
        ("other.yaml", "give one config"),
    ],
)
def test_bad_usage(bench, flags, cause):
    assert cause in refusal(bench, TWO, *flags.split())


def test_a_file_runs_once_and_is_known_by_its_name(bench):
    write_matrix(bench, "here/a.mtx")
    write_matrix(bench, "there/a.mtx")
    config = "benchmarks: [{{workload: spmv, variant: cpu, size: [4, 9], matrix: [{}]}}]"
    rows = cases(bench, config.format("here/a.mtx, laplace2d, here/*.mtx"))
    assert sorted(cells(rows, "matrix", "size")) == ["a.mtx/", "laplace2d/4", "laplace2d/9"]
    assert cases(bench, config.format("there/a.mtx, laplace2d")) == rows
    assert "have one name" in refusal(bench, config.format("here/a.mtx, there/a.mtx"))


def test_plan_reads_the_input_files(bench):
    write(bench, "%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1\n", "a.mtx")
    assert "a.mtx:3:" in refusal(bench, "benchmarks: [{workload: spmv, matrix: a.mtx}]")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("size: [4, 9], solution: x.mtx", "several problems would overwrite"),
        ("ranks: [1, 2], scaling: weak, solution: x.mtx", "several problems would overwrite"),
        ("matrix: a.mtx, solution: link.mtx", "is an input of this run"),
        ("solution: study.yaml", "is an input of this run"),
        ("solution: nowhere/x.mtx", "nowhere: No such file"),
    ],
)
def test_a_solution_overwrites_nothing_of_value(bench, keys, cause):
    write_matrix(bench, "a.mtx")
    (bench.folder / "link.mtx").symlink_to("a.mtx")
    assert cause in refusal(bench, f"benchmarks: [{{workload: jor, {keys}}}]")


def test_one_problem_may_be_solved_in_many_ways(bench):
    config = "benchmarks: [{workload: jor, variant: [tuned, cpu], ranks: [1, 2], solution: x.mtx}]"
    assert len(cases(bench, config)) == 4
    weak_study = ["--study=1,2", "--set=ranks=all", "--set=scaling=weak"]
    assert "several problems would overwrite" in refusal(bench, config, *weak_study)


def test_the_resolved_config_gives_the_same_plan_from_elsewhere(bench):
    write_matrix(bench, "sets/a [1], 'é': #.mtx")
    config = 'defaults: {matrix: "sets/*.mtx", max_seconds: 0.25}\n' + TWO
    config += '  - {name: "null", workload: spmv, ranks: [1, 2..4 x2, all]}\n'
    flags = ["--set", "dtype=float,double", "--only", "null", "--only", "sums"]
    before = cases(bench, config, *flags, "--ranks", "3")
    resolved = bench.call("plan", "study.yaml", "--yaml", *flags).stdout
    write_matrix(bench, "sets/later.mtx")
    copy = write(bench, resolved, "elsewhere/config.yaml")
    assert cases_of(bench, copy, "--ranks", "3") == before
    assert bench.call("plan", copy, "--yaml").stdout == resolved


def notes(bench, config, *flags):
    planned = bench.call("plan", write(bench, config), *flags)
    assert planned.returncode == 0, planned.stderr
    return [line.removeprefix("rankbench: ") for line in planned.stderr.splitlines()]


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ("reduce, variant: tuned, block_size: [128, 256]", "block_size @ variant tuned of reduce"),
        ("reduce, variant: [cub, cpu], Blocks: 8", "blocks @ variants cub, cpu of reduce"),
        ("reduce, variant: cpu, comm: nccl", "comm @ variant cpu of reduce"),
        ("reduce, variant: cpu, timer: [events, wall]", "timer: events @ variant cpu of reduce"),
        ("spmv, variant: cusparse, storage: tiles", "storage @ variant cusparse of spmv"),
        ("stream, comm: nccl", "comm @ any variant of stream"),
        ("spmv, matrix: a.mtx, size: [4, 9]", "size @ spmv with these settings"),
        ("reduce, dtype: f64, accumulator: f64", "accumulator @ reduce with these settings"),
        ("jor, check_every: 0, tolerance: 1e-3", "tolerance @ jor with these settings"),
        ("collective, scaling: weak", "scaling @ collective with these settings"),
        ("reduce, variant: [tuned, shuffle], block_size: [128, 256]", None),
        ("reduce, block_size: 128, timer: events", None),
        ("spmv, matrix: [a.mtx, laplace2d], size: 4", None),
        ("[stream, reduce], comm: nccl", None),
    ],
)
def test_a_key_that_no_case_uses_gets_a_note(bench, keys, note):
    write_matrix(bench, "a.mtx")
    right = [f"study.yaml:2: note: {note}, and is ignored".replace("@", "means nothing to")]
    assert notes(bench, f"benchmarks:\n- {{workload: {keys}}}") == (right if note else [])


def test_a_shared_key_gets_one_note_unless_a_benchmark_uses_it(bench):
    config = TWO + "  - {name: shaped, workload: reduce, variant: shuffle}\n"
    defaults = "defaults: {block_size: 64}\n"
    assert notes(bench, defaults + config) == []
    assert notes(bench, defaults + config, "--only=sums") == []
    assert notes(bench, defaults + config, "--only=stream") == []
    (note,) = notes(bench, defaults + config.replace("shuffle", "cub"))
    assert note.startswith("study.yaml:1: note: block_size means nothing to variant cpu")
    (note,) = notes(bench, config, "--set=block_size=64", "--only=sums")
    assert note.startswith("--set: note: block_size means nothing to variant cpu")
    (note,) = notes(bench, config, "--set=omega=0.5")
    assert note.startswith("--set: note: omega means nothing to the workloads of this run")


def test_run_gives_a_note_once_and_none_for_a_missing_gpu(bench):
    reduce = {"workload": "reduce", "size": 10, "block_size": [128, 256]}
    run = bench.run(
        {**reduce, "variant": "cpu"},
        {**reduce, "name": "all"},
        ranks=2,
        env={"CUDA_VISIBLE_DEVICES": ""},
    )
    assert len(run.ok_rows()) == 2
    assert re.findall(r"note: (\w+ means nothing to .*),", run.stderr) == [
        "block_size means nothing to variant cpu of reduce"
    ]


def test_the_table_shows_cases_and_memory(bench):
    config = "benchmarks: [{workload: reduce, variant: [cub, cpu], size: 1e9, ranks: [2, 4]}]"
    table = bench.call("plan", write(bench, config), "--ranks", "2").stdout
    assert re.search(r"\n  cub +1000000000 .* 4(\.\d+)? GB", table)
    assert table.count("needs a larger job") == 2
    assert "4 cases in a job of 2 ranks" in table
    on_gpu, on_cpu = cases(bench, config)[:2]
    assert (on_gpu["needs_gpu"], on_cpu["needs_gpu"], on_cpu["gpu_bytes"]) == ("true", "false", "0")
    assert float(on_gpu["gpu_bytes"]) == pytest.approx(4e9, rel=0.05)
    assert float(on_cpu["host_bytes"]) == pytest.approx(4e9, rel=0.05)


@pytest.mark.parametrize(
    ("workload", "plain", "copying"),
    [
        ("spmv", "cusparse", ["cusparse-sell", "cusparse-bsr", "tuned"]),
        ("cg", "textbook", ["library", "tuned", "reproducible"]),
        ("jor", "textbook", ["tuned"]),
    ],
)
def test_memory_counts_a_variants_own_copy_of_the_matrix(bench, workload, plain, copying):
    variants = ", ".join([plain, *copying])
    config = f"benchmarks: [{{workload: {workload}, variant: [{variants}], size: 1e6}}]"
    needs = {case["variant"]: float(case["gpu_bytes"]) for case in cases(bench, config)}
    five_entries_a_row = 1e6 * 5 * (8 + 4)
    for name in copying:
        assert needs[name] - needs[plain] == pytest.approx(five_entries_a_row, rel=0.01), name


def test_the_defaults_that_list_shows_are_those_of_a_plan(bench):
    overview = bench.call("list").stdout
    assert re.search(r"comm mpi +available", overview)
    workloads = re.findall(r"^  (\S+)", overview.split("\n\n")[0], re.MULTILINE)
    assert {"stream", "reduce", "spmv"} <= set(workloads)
    for workload in workloads:
        _, variants, keys, _ = bench.call("list", workload).stdout.split("\n\n")
        shown = re.findall(r"^  (\S+) .*\n.*; default ([^;\n]+)", keys, re.MULTILINE)
        assert "size" in dict(shown)
        config = f"benchmarks: [{{workload: {workload}}}]"
        rows = cases(bench, config)
        assert cells(rows, "variant") == re.findall(r"^  (\S+) .*$(?!\n +it needs)", variants, re.M)
        assert cases(bench, config, *(f"--set={key}={text}" for key, text in shown)) == rows


def test_list_suggests_a_workload(bench):
    listed = bench.call("list", "reduse")
    assert listed.returncode == 2
    assert "did you mean 'reduce'?" in listed.stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.name)
def test_a_shipped_config_has_cases_and_no_note(bench, path):
    assert cases_of(bench, path)
    said = bench.call("plan", path).stderr.splitlines()
    assert [
        note for note in said if not re.search("left out: there is no .*/matrices/", note)
    ] == []


def test_a_benchmark_may_be_omitted_for_a_missing_file(bench):
    files = (
        "- {name: files, workload: spmv, variant: cpu, matrix: in/*.mtx, omit_if_missing: yes}\n"
    )
    config = f"benchmarks:\n{files}- {{workload: pi-quad, variant: cpu}}\n"
    assert cells(cases(bench, config), "benchmark") == ["pi-quad"]
    assert notes(bench, config) == [
        "study.yaml:2: note: benchmark files is left out: there is no in/*.mtx"
    ]
    assert "no file matches" in refusal(bench, config, "--only", "files")
    assert "no file matches" in refusal(bench, config, "--set", "matrix=out/*.mtx")
    assert len(notes(bench, config.replace("spmv", "[spmv, jor]"))) == 1
    assert "no file matches" in refusal(bench, config.replace("yes", "no"))
    assert "omit_if_missing: " in refusal(bench, config.replace("yes", "[yes]"))
    assert "did you mean" in refusal(bench, config.replace("in/*.mtx", "laplace2"))
    assert "nothing to run" in refusal(bench, f"benchmarks:\n{files}")
    write_matrix(bench, "in/a.mtx")
    assert cells(cases(bench, config), "benchmark") == ["files", "pi-quad"]


def test_the_examples_in_the_manual_have_cases(bench):
    for name in ("matrices/a.mtx", "beam.mtx", "plate.mtx"):
        write_matrix(bench, name)
    for name in ("beam_b.mtx", "plate_b.mtx"):
        write(bench, "%%MatrixMarket matrix array real general\n2 1\n1\n1\n", name)
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/configs.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        assert cases(bench, example)
