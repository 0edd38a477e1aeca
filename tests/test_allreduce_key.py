"""The keys `allreduce`, `bytes` and `in_place`: in plans, in runs and beside older folders."""

import csv
import re

import pytest

from folders import PARAMETERS, Analysis, case, tool, write_run
from harness import ROOT, Run, read_csv
from planning import cases, cases_of, cells, refusal, write


def config(keys, workload="collective"):
    return f"benchmarks:\n- {{workload: {workload}, {keys}}}\n"


def test_a_sweep_leaves_out_the_pairs_that_do_not_exist(bench):
    rows = cases(bench, config("comm: [ipc, nccl], allreduce: [auto, ring]"))
    assert cells(rows, "variant", "comm", "allreduce") == [
        *("tuned/ipc/auto", "tuned/nccl/auto", "tuned/nccl/ring", "cpu/mpi/")
    ]
    assert len({row["case"] for row in rows}) == 4


@pytest.mark.parametrize("more", ["variant: tuned", "variant: all", "op: [halo, allreduce]"])
def test_a_benchmark_without_a_possible_pair_is_refused(bench, more):
    said = refusal(bench, config(f"comm: [ipc, mpi], allreduce: [ring, tree], {more}"))
    assert "study.yaml:2: allreduce: ring and tree need comm nccl" in said


@pytest.mark.parametrize(
    ("workload", "keys", "count"),
    [
        *((name, "seed: 1", 1) for name in ("stream", "spmv", "link")),
        *((name, "seed: 1", 2) for name in ("reduce", "jor", "pi-mc", "collective")),
        ("collective", "op: halo, in_place: [false, true]", 1),
        ("jacobi2d", "check_every: 0", 1),
        ("cg", "check_every: 0", 2),
    ],
)
def test_only_a_case_that_sums_is_swept(bench, workload, keys, count):
    text = config(f"variant: tuned, size: 64, allreduce: [one-shot, two-shot], {keys}", workload)
    expected = [""] if count == 1 else ["one-shot", "two-shot"]
    assert cells(cases(bench, text), "allreduce") == expected
    said = bench.call("plan", write(bench, text)).stderr
    assert ("allreduce means nothing" in said) == (count == 1)


def test_a_released_run_keeps_its_ids(bench):
    folder = ROOT / "tests/fixtures/format1"
    released = {row["case"] for row in read_csv(folder / "results.csv")}
    assert released <= {row["case"] for row in cases_of(bench, folder, "--ranks=2")}


def test_a_collective_on_one_rank_keeps_the_wall_clock_and_so_its_id(bench):
    assert cells(cases(bench, config("variant: tuned")), "timer") == ["wall"]


def test_bytes_are_counted_as_in_nccl_tests(bench):
    given = "bytes: [8, 16B, 8K, 3kB, 16MiB, 2^20, 1G, 1.5Ki, 64..1K x4]"
    sizes = [8, 16, 8192, 3072, 2**24, 2**20, 2**30, 1536, 64, 256, 1024]
    rows = cases(bench, config(f"variant: cpu, {given}"))
    assert [8 * int(row["size"]) for row in rows] == sizes
    assert not bench.call("plan", "study.yaml").stderr
    assert cells(cases(bench, config("variant: cpu, size: 8K")), "size") == ["8000"]


def test_bytes_and_size_give_one_case(bench):
    by_bytes = cases(bench, config("variant: cpu, bytes: 8K, dtype: [f32, f64]"))
    assert cells(by_bytes, "size") == ["2048", "1024"]
    assert by_bytes[1:] == cases(bench, config("variant: cpu, size: 1024"))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("size: 8, bytes: 64", "bytes: size is given too"),
        ("bytes: 12", "bytes: 12 is no multiple of 8, the size of an f64"),
        ("bytes: 1G, dtype: f32", "passes the limit of 536870912 for f32"),
        ("bytes: 0", "out of range"),
        ("bytes: 8Q", "is not a number of bytes"),
        ("size: 8KiB", "names bytes"),
    ],
)
def test_bad_bytes_are_refused(bench, keys, cause):
    assert cause in refusal(bench, config(keys))


def test_the_first_layer_with_a_size_decides(bench):
    assert cells(cases(bench, config("variant: cpu, bytes: 64"), "--set=size=3"), "size") == ["3"]
    text = "defaults: {size: 5}\n" + config("variant: cpu, bytes: 64")
    assert cells(cases(bench, text), "size") == ["8"]


def test_a_run_by_bytes_has_one_column_of_that_name_and_resumes(bench):
    run = bench.run({"workload": "collective", "variant": "cpu", "bytes": "1K"}, ranks=2)
    assert cells(run.ok_rows(), "size", "message_bytes", "bytes") == ["128/1024/2048"]
    with open(run.folder / "results.csv", newline="") as file:
        header = next(csv.reader(file))
    assert len(header) == len(set(header))
    again = bench.call("run", run.folder, "--out", run.folder, "--resume", ranks=2)
    assert Run(again, run.folder).ok_rows() == run.rows


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_sum_in_place_gives_the_same(bench, case, ranks):
    keys = {"bytes": [8, 4104], "dtype": ["bf16", "f64"], "timer": ["wall", "batch"]}
    rows = bench.run(case("collective", in_place=[False, True], **keys), ranks=ranks).ok_rows()
    apart, in_place = (
        cells([row for row in rows if row["in_place"] == flag], "size", "dtype", "timer", "value")
        for flag in ("false", "true")
    )
    assert len(apart) == 8
    assert apart == in_place


@pytest.mark.parametrize("fault", ["nothing", "lost-total@1", "nan@1", "one-sample@1"])
def test_a_wrong_sum_in_place_is_caught(bench, fault):
    keys = {"variant": "cpu", "in_place": True, "timer": ["wall", "batch"], "seed": 13}
    run = bench.run({"workload": "collective", "size": 50, **keys}, ranks=2, fault=fault)
    assert cells(run.rows, "status") == ["wrong", "wrong"]


def test_the_shipped_config_runs_without_a_gpu(bench):
    flags = "--set=max_seconds=0", "--set=min_samples=2", "--out=out"
    done = bench.call("run", ROOT / "configs/allreduce.yaml", *flags, ranks=2)
    assert done.returncode == 0, done.stderr
    rows = [row for row in read_csv(bench.folder / "out/results.csv") if row["status"] == "ok"]
    assert [int(row["message_bytes"]) for row in rows] == [8**power for power in range(1, 9)]


def test_a_folder_without_the_columns_compares_with_one_that_has_them(tmp_path):
    def folder(name, later, **keys):
        sums = case("tuned", 9, 8, 2, "collective", op="allreduce", **keys)
        rows = [sums, case("tuned", 9, 8, 2, "collective", op="halo")]
        defaults = {"collective": keys}
        return write_run(tmp_path / name, rows, parameters=PARAMETERS + later, defaults=defaults)

    old = folder("old", [])
    new = folder("new", ["allreduce", "in_place"], allreduce="auto", in_place="false")
    compared = tool("compare", old, new, "--csv", tmp_path / "out.csv")
    assert compared.returncode == 0, compared.stdout
    assert cells(read_csv(tmp_path / "out.csv"), "old_us", "new_us") == ["9.0/9.0"] * 2
    assert len(Analysis(old, new).findings.sections[0].ratios) == 2


@pytest.mark.gpu
def test_a_run_ends_with_who_leads(bench):
    keys = {"comm": ["mpi", "ipc"], "bytes": [8, "1M"], "timer": "batch"}
    run = bench.run({"workload": "collective", "variant": "tuned", **keys}, ranks=2)
    if all(row["preempted"] == "false" for row in run.ok_rows()):
        assert re.search(r"^(ipc|mpi) leads (at every size|up to 8 B)", run.process.stdout, re.M)
