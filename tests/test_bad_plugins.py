"""A bad plug-in gets a clear error or status, and nothing is lost."""

import csv
import re
import shutil

import pytest

from building import PLUGINS, build_plugin
from gpu_sharing import without_mps
from harness import ROOT, Run, clear_preempted, read_csv

pytestmark = pytest.mark.xdist_group("bad-plugins")

CPU = {"workload": "reduce", "variant": "cpu", "size": 1000}
FAULTY = {**CPU, "variant": "faulty"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    for name in ("misdeclared", "misbehaving"):
        build_plugin(PLUGINS / f"{name}.c", folder / f"{name}.so")
    build_plugin(PLUGINS / "misbehaving.c", folder / "rebuilt.so", "-DBUILD_NUMBER=2")
    return folder


@pytest.fixture
def mine(bench, built):
    """The flag for a copy of the plug-in whose cases misbehave."""
    shutil.copy(built / "misbehaving.so", bench.folder / "mine.so")
    return ["--plugin=mine.so"]


def rebuild(bench, built):
    shutil.copy(built / "rebuilt.so", bench.folder / "mine.so")


def refusal(bench, *flags, **options):
    run = bench.run(CPU, flags=flags, **options)
    assert (run.code, run.folder.exists()) == (2, False), run.stderr
    return run.stderr


def outcomes(run):
    return [(row["status"], re.sub(r"rank \d on \S+ ", "", row["reason"])) for row in run.rows]


def test_a_missing_file(bench):
    assert "there is no plug-in absent.so" in refusal(bench, "--plugin=absent.so", ranks=2)
    (bench.folder / "study.yaml").write_text("\nplugins: [a.so]\nbenchmarks: [{workload: jor}]")
    for command in (["plan"], ["profile"], ["submit", "--nodes=1", "--dry-run"]):
        process = bench.call(*command, "study.yaml")
        assert process.returncode == 2
        assert "study.yaml:2: there is no plug-in a.so" in process.stderr


@pytest.mark.parametrize(
    ("length", "cause"), [(0, "does not load as a shared object"), (5000, "is cut short")]
)
def test_a_file_that_is_cut_short(bench, built, length, cause):
    (bench.folder / "cut.so").write_bytes((built / "misbehaving.so").read_bytes()[:length])
    assert cause in refusal(bench, "--plugin=cut.so")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("int run(void) { return 0; }", "it lacks the symbol rb_plugin_entry; write RB_PLUGIN"),
        ("void lost(void); RB_PLUGIN(p) { lost(); }", "undefined symbol: lost"),
        ("#define RB_PLUGIN_VERSION 3\nRB_PLUGIN(p) {}", "built for version 3 .* has version 2"),
        (
            "#define RB_PLUGIN_VERSION 3\nvoid rb_new(void); RB_PLUGIN(p) { rb_new(); }",
            "built for version 3 .* has version 2",
        ),
    ],
    ids=["no-entry", "undefined", "newer", "newer-calls"],
)
def test_a_missing_symbol_or_a_newer_version(bench, source, cause):
    file = bench.folder / "bad.c"
    file.write_text(f"#include <rankbench/plugin.h>\n{source}\n")
    build_plugin(file, bench.folder / "bad.so", "-w", "-Wl,-z,lazy")
    assert re.search(f"plug-in .*/bad.so: .*{cause}", refusal(bench, "--plugin=bad.so"))


MISTAKES = {
    "taken-variant": "variant 'cub': the name is taken",
    "all": "variant 'ALL': the name is taken",
    "taken-workload": "workload 'Pi_Quad': the name is taken",
    "other-default": "parameter 'tile': the name is taken by a key of other variants (1 to 1024;",
    "other-kind": "parameter 'tolerance': the name is taken by another kind of key in jacobi1d",
    "formula": "'=1+1' cannot be its name",
    "no-name": "'' cannot be its name",
    "no-space": "its space must be RB_GPU or RB_HOST",
    "no-run": "it needs a function to run",
    "no-ops": "it must list the ops",
    "no-words": "parameter 'label': it must list its words",
    "bad-dtype": "'f8' is not one of the dtypes",
    "bad-flag": "a flag that is not for its kind",
    "bad-default": "the default of tile: '2048' is out of range: it must be 1 to 1024",
    "bad-size": "workload 'own': the default of size: '0' is out of range",
    "many": "reduce would pass the limit of 22 keys",
    "no-setup": "workload 'own': it needs a setup",
    "no-variant": "workload 'own' has no variant",
    "unknown-workload": "'owm' is not a workload; did you mean 'own'?",
    "built-in": "jor is built in",
    "empty": "it adds nothing",
    "crash": "it crashed while it was loaded",
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_in_a_declaration(bench, built, mistake):
    process = bench.call("list", "--plugin", built / "misdeclared.so", env={"MISTAKE": mistake})
    assert (process.returncode, process.stdout) == (2, "")
    assert process.stderr.startswith(f"rankbench: plug-in {built}/misdeclared.so: ")
    assert MISTAKES[mistake] in process.stderr


def test_a_name_that_another_plug_in_has(bench, built, mine):
    assert "variant 'faulty': the name is taken" in refusal(
        bench, *mine, f"--plugin={built}/rebuilt.so"
    )


def test_no_parameter_takes_the_name_of_a_column(bench, built):
    run = bench.run({**CPU, "variant": "mine"}, flags=[f"--plugin={built}/misdeclared.so"])
    assert bench.call("report", run.folder).returncode == 0
    assert "<script>" not in (run.folder / "report/index.html").read_text(encoding="utf-8")
    bench.call("compare", run.folder, run.folder, "--csv", "changes.csv")
    planned = bench.call("plan", "config.yaml", "--csv", "--set=variant=cpu").stdout
    columns = {*run.ok_rows()[0], *read_csv(bench.folder / "changes.csv")[0]}
    columns |= set(next(csv.reader(planned.splitlines())))
    for column in columns - {"tile", "block_size"}:  # these two are declared alike
        process = bench.call("list", "--plugin", built / "misdeclared.so", env={"PARAM": column})
        assert "the name is taken" in process.stderr, column


def test_a_variant_may_share_block_size(bench, built):
    benchmark = {**CPU, "variant": ["cpu", "mine"], "block_size": [32, 64]}
    flags = [f"--plugin={built}/misdeclared.so"]
    rows = bench.run(benchmark, flags=flags, env={"PARAM": "block_size"}).ok_rows()
    assert [row["block_size"] for row in rows] == ["", "32", "64"]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("rebuilt.so", r"plug-in \S+/1/mine.so differs between ranks: .* on rank 1 on "),
        ("misdeclared.so", r"plug-in \S+/1/mine.so differs between ranks"),
        (None, r"rank 1 on \S+ there is no plug-in mine.so"),
    ],
)
def test_a_file_that_differs_between_ranks(bench, built, second, cause):
    for rank, name in enumerate(["misbehaving.so", second]):
        (bench.folder / str(rank)).mkdir()
        if name:
            shutil.copy(built / name, bench.folder / f"{rank}/mine.so")
    own_folder = ["sh", "-c", 'cd "${OMPI_COMM_WORLD_RANK-$PMI_RANK}" && exec "$@"', "sh"]
    flags = ["--plugin=mine.so", "--set=variant=faulty"]
    assert re.search(cause, refusal(bench, *flags, ranks=2, through=own_folder))


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_wrong_answer(bench, mine, ranks):
    faults = ["lost-element", "low-precision", "no-result", "adds-to-result", "none"]
    run = bench.run({**FAULTY, "fault": faults}, flags=mine, ranks=ranks)
    assert [row["status"] for row in run.rows] == [*4 * ["wrong"], "ok"]
    assert ["does not start as 0" in row["reason"] for row in run.rows[:4]] == [0, 0, 1, 1]
    assert run.code == 1


def test_a_variant_that_writes_to_the_matrix_harms_no_other(bench, mine):
    run = bench.run({"workload": "spmv", "variant": ["vandal", "cpu"], "size": 100}, flags=mine)
    assert [row["status"] for row in run.rows] == ["wrong", "ok"]


def test_a_failure_in_a_run(bench, mine):
    faults = ["fail", "alloc", "unknown-param", "none"]
    assert outcomes(bench.run({**FAULTY, "fault": faults}, flags=mine, ranks=2)) == [
        ("failed", "tile 3 is ? odd"),
        ("failed", "rb_alloc is for a set-up or a check"),
        ("failed", "rb_param_count: the case has no count named 'fault'"),
        ("ok", ""),
    ]


def test_help_becomes_one_line_of_valid_text(bench, mine):
    assert "what goes ? wrong" in bench.call("list", "reduce", *mine).stdout
    assert "sets A ? to 7" in bench.call("list", "spmv", *mine).stdout


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(("fault", "cause"), [("crash", "SIGSEGV"), ("hang", "case_timeout")])
def test_a_resume_goes_on_after_a_crash_or_hang(bench, mine, fault, cause, ranks):
    faulty = {**FAULTY, "name": "bad", "fault": fault, "case_timeout": 3}
    first = bench.run(CPU, faulty, FAULTY, flags=mine, ranks=ranks)
    assert first.code != 0
    again = bench.call("run", "config.yaml", "--out", first.folder, "--resume", *mine, ranks=ranks)
    assert again.returncode == 1
    assert [row["status"] for row in first.rows] == ["ok", "failed", "ok"]
    assert cause in first.rows[1]["reason"]


def test_a_workload_that_slips(bench, mine):
    buffer = "rb_allreduce: each buffer must be as rb_alloc_comm returned it, and large enough"
    expected = {
        "off": ("wrong", "element 0 of total is off by 1, where 0.5 is allowed"),
        "nan-bound": ("wrong", "element 0 of total is off by 1, where 0 is allowed"),
        "idle": ("wrong", "element 0 of total is off by nan, where 0.5 is allowed"),
        "empty-check": ("unchecked", "the workload's check never called rb_expect"),
        "no-memory": ("failed", "out of host memory: 9.223e+09 GB more was needed"),
        "bad-peer": ("failed", "rb_exchange_create: peer 2 is no other rank of the case"),
        "long-message": ("failed", "rb_exchange_create: 8 bytes go to peer 0, which expects 0"),
        "no-message": ("failed", "rb_exchange_create: peer 1 does not list this rank"),
        "plain-buffer": ("failed", buffer),
        "long-count": ("failed", buffer),
        "returns": (
            "failed",
            "the plug-in returned while other ranks communicate; every rank must make the same "
            "calls, even with a count of 0",
        ),
        "in-exchange": ("failed", "rb_allreduce: an exchange has begun and not ended"),
        "no-end": ("failed", "rb_exchange_begin has no rb_exchange_end"),
        "none": ("ok", ""),
    }
    benchmark = {"workload": "count", "slip": list(expected), "case_timeout": 30}
    assert outcomes(bench.run(benchmark, flags=mine, ranks=2)) == list(expected.values())


def test_a_workload_without_a_check_is_timed_and_marked(bench, mine):
    run = bench.run({"workload": "count-blindly"}, flags=mine)
    clear_preempted(run.folder)
    assert (run.code, outcomes(run)) == (0, [("unchecked", "the workload has no check")])
    assert float(run.rows[0]["median_us"]) >= 0
    assert "0 of 1 cases ok, 1 unchecked" in run.process.stdout
    assert "no check" in bench.call("list", "count-blindly", *mine).stdout
    assert bench.call("report", run.folder).returncode == 0
    assert "unchecked" in (run.folder / "report/index.html").read_text(encoding="utf-8")
    assert bench.call("compare", run.folder, run.folder).returncode == 0


def test_compare_fails_a_case_that_has_lost_its_check(bench, mine):
    checked = bench.run({"workload": "count"}, flags=mine)
    clear_preempted(checked.folder)
    table = shutil.copytree(checked.folder, bench.folder / "later") / "results.csv"
    table.write_bytes(table.read_bytes().replace(b",ok,", b",unchecked,"))
    compared = bench.call("compare", checked.folder, "later")
    assert compared.returncode == 1
    assert re.search(r"No longer ok \(1\):\n  count: cpu +unchecked", compared.stdout)
    assert bench.call("compare", "later", checked.folder).returncode == 0


def test_a_changed_plug_in_is_not_resumed_and_compare_shows_it(bench, built, mine):
    old = bench.run(FAULTY, flags=mine)
    before = {file: file.read_bytes() for file in old.folder.iterdir()}
    rebuild(bench, built)
    resumed = bench.call("run", "config.yaml", "--out", old.folder, "--resume", *mine)
    assert resumed.returncode == 2
    assert f"its plug-in differs: {bench.folder}/mine.so has changed" in resumed.stderr
    assert before == {file: file.read_bytes() for file in old.folder.iterdir()}
    compared = bench.call("compare", old.folder, bench.run(FAULTY, flags=mine).folder).stdout
    assert re.search(r"What differs:\n  plugin.mine.so: [-\w]+ -> [-\w]+\n", compared)


def test_a_study_keeps_to_the_plug_in_that_was_submitted(bench, built, mine):
    flags = ["--nodes=1", "--gpus-per-node=0", "--out=study", "--dry-run", *mine]
    assert bench.call("submit", bench.config(FAULTY), *flags).returncode == 0
    job = ["run", "study/config.yaml", "--out"]
    Run(bench.call(*job, "study/nodes-1"), bench.folder / "study/nodes-1").ok_rows()
    rebuild(bench, built)
    for process, cause in [
        (bench.call(*job, "study/nodes-2"), "mine.so: it has changed"),
        (bench.call("submit", "config.yaml", *flags), "a study of another config or plug-in"),
    ]:
        assert (process.returncode, cause in process.stderr) == (2, True), process.stderr


def test_a_run_writes_no_solution_over_its_plug_in(bench, mine):
    process = bench.call("plan", "--set=workload=jor", "--set=solution=mine.so", *mine)
    assert (process.returncode, "is an input of this run" in process.stderr) == (2, True)


@pytest.mark.gpu
@pytest.mark.whole_gpu
def test_work_on_another_stream_is_caught(bench):
    source = ROOT / "tests/plugins/streams.cu"
    flags = [f"--plugin={build_plugin(source, bench.folder / 'streams.so')}"]
    sound = ["given", "own-joined"]
    stray = [
        "default",
        "default-half",
        "default-waits",
        "thread",
        "own",
        "own-waits",
        "own-forked",
        "own-first-stage",
        "given-waits",
    ]
    benchmark = {"workload": "reduce", "size": [1000, "2^20"], "timer": ["events", "wall"]}
    run = bench.run(
        {**benchmark, "variant": "queued", "where": [*sound, *stray, "given-bad-launch"]},
        {**benchmark, "variant": "synchronous", "where": ["default", "own-waits", "given-waits"]},
        {"workload": "two-stages", "stage": ["given", "default"]},
        flags=flags,
    )
    *rows, in_order, early = run.rows
    assert (in_order["status"], "another stream" in early["reason"]) == ("unchecked", True)
    assert len(rows) == 2 * 2 * 12 + 2 * 3
    for row in rows:
        if row["variant"] == "synchronous" or row["where"] in sound:
            assert row["status"] == "ok", row
            assert row["variant"] == "queued" or row["timer"] == "wall"
        else:
            cause = "RB_SYNCHRONOUS" if row["where"] in stray else "a kernel launch"
            assert (row["status"], cause in row["reason"]) == ("failed", True), row


@pytest.mark.gpu
@pytest.mark.outside_mps
def test_a_tool_that_delays_launches_fails_no_sound_plug_in(bench):
    flags = [f"--plugin={build_plugin(PLUGINS / 'streams.cu', bench.folder / 'streams.so')}"]
    benchmark = {"workload": "reduce", "variant": "queued", "size": 1000, "min_samples": 1}
    benchmark["where"] = ["given", "own-joined"]
    tools = [["env", "CUDA_LAUNCH_BLOCKING=1"], ["compute-sanitizer"]]
    for tool in (tool for tool in tools if shutil.which(tool[0])):
        run = bench.run(benchmark, flags=flags, through=tool, env=without_mps(bench.folder))
        assert len(run.ok_rows()) == 2
