"""`timer: batch`: a sample is the mean of many calls, which are still verified."""

import pytest

from building import PLUGINS, build_plugin
from declared import gpu_variants
from gpu_sharing import options_for, run_over, with_nvshmem_collectives
from planning import cases, cells

SOLVE = {"tolerance": 0, "max_iters": 4}
WORKLOADS = {
    "stream": {"size": 1000, "op": ["read", "triad"]},
    "reduce": {"size": 1000},
    "segments": {"size": 1000, "length": 9, "lengths": "uniform"},
    "spmv": {"size": 400},
    "jacobi1d": {"size": 100, **SOLVE},
    "jacobi2d": {"size": 20, **SOLVE},
    "jor": {"size": 36, **SOLVE},
    "cg": {"size": 100, **SOLVE},
    "pi-quad": {"size": 1001},
    "pi-mc": {"size": 1001},
    "collective": {"size": [1, 1000], "op": ["allreduce", "halo"], "in_place": [False, True]},
    "link": {"size": 10},
}


@pytest.fixture(scope="module")
def counting(tmp_path_factory):
    library = tmp_path_factory.mktemp("counting") / "counting.so"
    return [f"--plugin={build_plugin(PLUGINS / 'counting.c', library)}"]


def values_by_timer(rows):
    return [
        [float(row["value"] or 0) for row in rows if row["timer"] == timer]
        for timer in ("wall", "batch")
    ]


def test_a_batch_has_a_hot_cache_and_says_so_of_a_cold_one(bench):
    text = "benchmarks:\n- {workload: reduce, variant: tuned, timer: [events, batch]%s}\n"
    assert cells(cases(bench, text % ""), "timer", "cache") == ["events/cold", "batch/hot"]
    assert not bench.call("plan", "study.yaml").stderr
    rows = cases(bench, text % ", cache: [cold, hot]")
    assert cells(rows, "timer", "cache") == ["events/cold", "batch/hot", "events/hot"]
    assert "cache: cold is ignored under timer: batch" in bench.call("plan", "study.yaml").stderr


def test_every_workload_gives_the_same_in_a_batch(bench, case):
    keys = {"timer": ["wall", "batch"], "ranks": [1, 2]}
    benchmarks = [case(name, **own, **keys) for name, own in WORKLOADS.items()]
    benchmarks[-1]["ranks"] = 2  # a link has two ends
    rows = bench.run(*benchmarks, ranks=2).ok_rows()
    assert {row["workload"] for row in rows if row["timer"] == "batch"} == set(WORKLOADS)
    single, batched = values_by_timer(rows)
    assert batched == pytest.approx(single, rel=1e-9)


def test_a_sample_is_the_mean_of_as_many_calls_on_every_rank(bench, counting):
    paced = {"workload": "paced", "timer": "batch", "size": [20, 3000], "min_samples": 21}
    run = bench.run(paced, ranks=2, flags=counting)
    short, long = run.ok_rows()
    assert 40 <= float(short["min_us"]) < 400
    assert float(short["value"]) > 21 * 5
    assert float(long["min_us"]) >= 6000
    assert float(long["value"]) < 2 * 21
    counts = [row["value"] for row in run.table("ranks") if row["case"] == short["case"]]
    assert counts == [short["value"]] * 2


def test_a_plug_in_gets_its_reset_before_every_call(bench, counting):
    rows = bench.run({"workload": "resetting", "timer": "batch"}, flags=counting).ok_rows()
    assert cells(rows, "timer", "value") == ["batch/1"]


@pytest.mark.parametrize("workload", ["stream", "reduce", "collective"])
def test_one_wrong_batch_is_caught(bench, case, workload):
    run = bench.run(
        case(workload, size=99, timer="batch", seed=13, min_samples=3), fault="one-sample"
    )
    assert {row["status"] for row in run.rows} == {"wrong"}
    assert all("in sample 2" in row["reason"] for row in run.rows)


@pytest.mark.gpu
@pytest.mark.whole_gpu
def test_a_batch_leaves_out_the_launch_and_not_the_work(bench):
    keys = {"size": ["2^10", "2^26"], "timer": ["events", "wall", "batch"], "min_samples": 20}
    rows = bench.run({"workload": "reduce", "variant": "tuned", **keys}).ok_rows()
    times = {(int(row["size"]), row["timer"]): float(row["median_us"]) for row in rows}
    assert 0.3 < times[2**10, "batch"] < times[2**10, "wall"]
    assert times[2**26, "batch"] == pytest.approx(times[2**26, "events"], rel=0.15)


@pytest.mark.gpu
@pytest.mark.whole_gpu
def test_a_plug_in_is_batched_on_the_gpu(bench):
    flags = [f"--plugin={build_plugin(PLUGINS / 'cub.cu', bench.folder / 'cub.so')}"]
    keys = {"variant": ["cub", "cub-plugin"], "size": "2^22", "timer": "batch"}
    built_in, plugged_in = bench.run({"workload": "reduce", **keys}, flags=flags).ok_rows()
    assert plugged_in["value"] == built_in["value"]
    assert 0.3 < float(plugged_in["median_us"]) / float(built_in["median_us"]) < 3


@pytest.mark.gpu
@pytest.mark.slow
@pytest.mark.parametrize("comm", ["nccl", "nvshmem", "ipc"])
def test_graphs_give_the_same_on_several_ranks(bench, comm):
    keys = {"comm": comm, "timer": ["wall", "batch"], "min_samples": 3}
    benchmarks = [
        {"workload": name, "variant": gpu_variants(name), **WORKLOADS[name], **keys}
        for name in ("reduce", "spmv", "pi-quad", "collective")
    ]
    benchmarks[-1]["allreduce"] = ["auto", "native", "one-shot", "two-shot", "ring", "tree"]
    env = with_nvshmem_collectives(3) if comm == "nvshmem" else options_for(comm, 3)["env"]
    rows = run_over(bench, comm, 3, *benchmarks, env=env).ok_rows()
    single, batched = values_by_timer(rows)
    assert batched == pytest.approx(single, rel=1e-9)
    assert all(float(row["comm_us"]) > 0 for row in rows if row["workload"] == "collective")
