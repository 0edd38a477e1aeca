"""Two builds of one plug-in share a run under labels."""

import pytest
import yaml

from building import PLUGINS, build_plugin, run_study

WORKLOAD = """
#include <rankbench/plugin.h>
static void setup(struct rb_workload_args *args) { args->value = BUILD; }
static void check(struct rb_workload_args *args) { rb_expect(args->context, "x", 0, 0, 0, 0); }
static void run(const struct rb_workload_args *args)
{
    if (args->value != BUILD)
        rb_fail(args->context, "it runs on the set-up of another build");
}
RB_PLUGIN(plugin)
{
    rb_add_workload(plugin, &(struct rb_workload){"own", .default_size = "1", .setup = setup,
                                                  .check = check, .flags = FLAGS});
    rb_add_variant(plugin, "own", &(struct rb_variant){"plain", .space = RB_HOST}, NULL, run);
}
"""


def build(bench, name, number, flags=0):
    (bench.folder / "own.c").write_text(WORKLOAD)
    defines = f"-DBUILD={number}", f"-DFLAGS={flags}"
    build_plugin(bench.folder / "own.c", bench.folder / name, *defines)


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["before=old.so", "new.so"], ["before.plain", "plain"]),
        (["old.so", "after=new.so"], ["plain", "after.plain"]),
    ],
)
def test_each_build_of_a_workload_runs_on_its_own_set_up(bench, given, names):
    build(bench, "old.so", 1)
    build(bench, "new.so", 2)
    run = bench.run({"workload": "own"}, flags=[f"--plugin={text}" for text in given])
    assert [(row["variant"], row["value"], row["baseline"]) for row in run.ok_rows()] == [
        (names[0], "1", names[0]),
        (names[1], "2", names[0]),
    ]


def test_builds_with_other_flags_are_refused(bench):
    build(bench, "old.so", 1)
    build(bench, "new.so", 2, "RB_COMMUNICATES")
    process = bench.call("list", "--plugin=a=old.so", "--plugin=new.so")
    assert (process.returncode, "its flags differ" in process.stderr) == (2, True)


def test_labels_in_a_config_last_through_a_resume_and_a_single_case(bench):
    build_plugin(PLUGINS / "misbehaving.c", bench.folder / "mine.so")
    listed = [{"file": "mine.so", "label": label} for label in ("a", "b")]
    benchmark = {"workload": "reduce", "variant": ["a.faulty", "b.faulty"], "size": 100}
    config = bench.folder / "study.yaml"
    config.write_text(yaml.safe_dump({"plugins": listed, "benchmarks": [benchmark]}))
    run = run_study(bench, config)
    first, _ = run.ok_rows()
    assert run_study(bench, config, "--resume").code == 0
    again = bench.call("run", run.folder, "--case", first["case"], "--out", "again")
    assert (again.returncode, "a.faulty" in again.stdout) == (0, True), again.stderr


def test_a_file_may_have_an_equals_sign_and_a_label_must_be_a_name(bench):
    build(bench, "tile=4.so", 1)
    assert "\n  plain" in bench.call("list", "own", "--plugin=tile=4.so").stdout
    process = bench.call("list", "--plugin=a b=tile=4.so")
    assert (process.returncode, "cannot be a plug-in's label" in process.stderr) == (2, True)


def test_two_builds_in_python_import_their_own_modules(bench):
    for build_name in ("old", "new"):
        folder = bench.folder / build_name
        folder.mkdir()
        (folder / "kernel.py").write_text(f"NAME = {build_name!r}\n")
        (folder / "mine.py").write_text(
            "import kernel\n"
            "from rankbench import plugin\n"
            "@plugin.reduce(space='host')\n"
            "def mine(case):\n"
            "    raise plugin.Skip(kernel.NAME)\n"
        )
    flags = ["--plugin=old=old/mine.py", "--plugin=new/mine.py"]
    rows = bench.run({"workload": "reduce", "variant": ["old.mine", "mine"]}, flags=flags).rows
    assert [row["reason"] for row in rows] == ["old", "new"]
