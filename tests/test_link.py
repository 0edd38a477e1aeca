"""The link workload and links.csv."""

import itertools
import re

import pytest
from pytest import approx

from gpu_sharing import TRANSPORTS, run_over
from harness import ROOT, Run

COLUMNS = ["case", "attempt", "rank", "peer", "bytes", "time_us", "gb_per_s"]
OPS = ["pair", "to-device", "from-device"]
SLOW_RUN_US, SLOW_EXCHANGE_US = 50000, 20000  # as in tests/faults/planted.h
BATCH = 16  # exchanges of a small message in each sample
FAULTY = {"workload": "link", "variant": "cpu", "seed": 13, "size": "2^17", "min_samples": 5}


def links_of(run, row):
    return [link for link in run.table("links") if link["case"] == row["case"]]


def assert_links_are_complete(run):
    """For ranks on one node."""
    for row in run.ok_rows():
        ranks = [str(rank) for rank in range(int(row["ranks"]))]
        pairs = itertools.combinations(ranks, 2)
        expected = list(pairs if row["op"] == "pair" else itertools.product(ranks, [""]))
        links = links_of(run, row)
        assert [(link["rank"], link["peer"]) for link in links] == expected
        message = int(row["size"]) * int(row["dtype"][1:]) // 8
        for link in links:
            assert list(link) == COLUMNS
            assert int(link["bytes"]) == message
            assert float(link["gb_per_s"]) == approx(message / float(link["time_us"]) / 1e3)


def times_us(run):
    (row,) = run.ok_rows()
    return {(link["rank"], link["peer"]): float(link["time_us"]) for link in links_of(run, row)}


def test_every_link_of_a_node_has_one_row(bench, case):
    keys = {"op": OPS, "size": [1, 140001], "dtype": ["f32", "f64"], "ranks": [2, 3]}
    every = case("link", name="every", pairs="all", size=9, setups=2, min_samples=4)
    run = bench.run(case("link", **keys), every, ranks=4)
    assert len(run.rows) == 25
    assert_links_are_complete(run)


@pytest.mark.gpu
@pytest.mark.parametrize("comm", TRANSPORTS)
def test_pairs_are_right_over_every_transport(bench, comm):
    """With three ranks one is idle in each step, and with two the third is outside the case."""
    pairs = {"workload": "link", "variant": "tuned", "comm": comm, "ranks": [2, 3]}
    run = run_over(bench, comm, 3, pairs | {"size": [1, 1000003], "dtype": ["f32", "f64"]})
    assert [row["comm"] for row in run.rows] == [comm] * 8
    assert_links_are_complete(run)
    run = run_over(bench, comm, 3, pairs | {"seed": 13}, fault="corrupt-message@1,0")
    assert [row["status"] for row in run.rows] == ["wrong"] * 2


def test_one_rank_skips_the_pairs_of_the_health_config(bench):
    small = ["--set=variant=cpu", "--set=size=1000", "--set=max_seconds=0"]
    done = bench.call("run", ROOT / "configs/health.yaml", "--out=out", *small)
    run = Run(done, bench.folder / "out")
    assert run.code == 0, run.stderr
    assert [(row["op"], row["status"], row["reason"]) for row in run.rows[-4:]] == [
        *[("pair", "skipped", "a pair needs two ranks, and this case has one")] * 2,
        ("to-device", "ok", ""),
        ("from-device", "ok", ""),
    ]
    assert [(link["rank"], link["peer"]) for link in run.table("links")] == [("0", "")] * 2


def test_a_slow_end_makes_its_pair_slow_and_no_other(bench):
    """Rank 1 meets both after their delay. No pair but theirs may hold that part of a sample."""
    run = bench.run(FAULTY | {"size": 1}, fault="slow-pair@2,0", ranks=3)
    times = times_us(run)
    assert times.pop(("0", "2")) >= SLOW_EXCHANGE_US
    without_delay = float(run.rows[0]["median_us"]) / BATCH - SLOW_EXCHANGE_US / 2
    assert max(times.values()) < without_delay


def test_the_wait_for_a_late_rank_is_in_no_pair(bench):
    run = bench.run(FAULTY, fault="slow-rank@1", ranks=2)
    assert float(run.table("ranks")[1]["compute_us"]) >= SLOW_RUN_US
    assert times_us(run)["0", "1"] < float(run.rows[0]["median_us"]) - SLOW_RUN_US / 2


def test_one_flipped_bit_names_receiver_and_sender(bench, case):
    """The message is not the last that rank 0 receives."""
    benchmark = case("link", seed=13, size=100, dtype=["f32", "f64"])
    run = bench.run(benchmark, fault="corrupt-message@0,2", ranks=3)
    assert [row["status"] for row in run.rows] == ["wrong"] * 2
    for row in run.rows:
        cause = r"element 0 of the message from rank 2 is off by \S+ where 0 is allowed"
        assert re.fullmatch(rf"rank 0 on .+: {cause}", row["reason"])


def test_a_copy_that_is_not_made_is_wrong(bench, case):
    run = bench.run(case("link", seed=13, size=100, op=OPS[1:]), fault="nothing")
    assert [row["status"] for row in run.rows] == ["wrong"] * 2


def test_resume_drops_the_links_of_an_unfinished_case(bench):
    config = bench.config({"workload": "link", "variant": "cpu", "size": [1, 2]})
    folder = bench.folder / "out"
    for attempt in "01":
        run = Run(bench.call("run", config, "--out", folder, "--resume", ranks=3), folder)
        assert_links_are_complete(run)
        assert [link["attempt"] for link in run.table("links")] == ["0"] * 3 + [attempt] * 3
        for path in (folder / "results.csv", folder / "links.csv"):
            path.write_bytes(path.read_bytes()[:-5])


def test_all_pairs_of_a_large_job_are_refused(bench):
    config = bench.config({"workload": "link", "pairs": "all"})
    assert bench.call("plan", config, "--ranks=1024").returncode == 0
    refused = bench.call("plan", config, "--ranks=1025")
    assert refused.returncode == 2
    assert "at most 1024 ranks" in refused.stderr
