"""Threads keep to their cores, and a time that other work stretched is marked and not compared."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from folders import Analysis, case, write_run
from rankbench.report import main

CPUS = sorted(os.sched_getaffinity(0))
# A sample lasts for many time slices. It moves no memory, so no peak bandwidth is measured.
LONG = {"workload": "pi-quad", "variant": "cpu", "size": 2**26, "min_samples": 3}


def kernel_counts_waits():
    schedstat = Path("/proc/thread-self/schedstat")
    return schedstat.exists() and schedstat.read_text().split()[2] != "0"


needs_schedstat = pytest.mark.skipif(
    not kernel_counts_waits(), reason="the kernel has no schedstat"
)


@contextmanager
def busy(cpu):
    process = subprocess.Popen(["taskset", "-c", str(cpu), sys.executable, "-c", "while 1: pass"])
    try:
        yield
    finally:
        process.kill()
        process.wait()


def on(*cpus):
    return ["taskset", "-c", ",".join(map(str, cpus))]


def threads_of(bench, **options):
    header, row = (line.split() for line in bench.call("topo", **options).stdout.splitlines()[:2])
    return int(row[header.index("threads")])


def affinities(pid):
    return {
        int(task.name): os.sched_getaffinity(int(task.name))
        for task in Path(f"/proc/{pid}/task").iterdir()
    }


@pytest.mark.two_processors
def test_the_main_thread_is_pinned_while_it_samples(bench):
    threads = threads_of(bench)
    if threads < 2:
        pytest.skip("needs two cores")
    config = bench.config({**LONG, "size": 2**22, "min_samples": 10**6})
    process = subprocess.Popen(
        bench.command("run", config), env=bench.environment(), cwd=bench.folder
    )
    try:
        deadline = time.monotonic() + 30
        while True:
            assert process.poll() is None
            assert time.monotonic() < deadline, "the main thread never got a core of its own"
            time.sleep(0.01)
            if not any(path.stat().st_size for path in bench.folder.glob("results/*/journal.txt")):
                continue
            others = affinities(process.pid)
            own = others.pop(process.pid)
            if sum(map(own.isdisjoint, others.values())) >= threads - 1:
                break
    finally:
        process.kill()
        process.wait()
    # The watchdog starts with the case, as a library's thread may, and must have all cores.
    assert own not in others.values()
    assert any(own < cpus for cpus in others.values())


@needs_schedstat
@pytest.mark.parametrize("cpus", [CPUS[-1:], CPUS[-2:]], ids=["main thread", "worker"])
def test_a_case_beside_a_busy_process_is_marked(bench, cpus):
    if threads_of(bench, through=on(*cpus)) < len(cpus):
        pytest.skip("the two CPUs are one core")
    with busy(cpus[-1]):
        run = bench.run(LONG, {**LONG, "size": 10, "min_samples": 99}, through=on(*cpus))
    assert [row["preempted"] for row in run.ok_rows()] == ["true", "false"]
    long, short = (line.split() for line in run.process.stdout.splitlines() if " cpu " in line)
    assert ("preempted" in long, "preempted" in short) == (True, False)
    assert "Preempted in pi-quad: cpu size=2^26." in Analysis(run.folder).text


def test_threads_that_share_cores_by_design_are_marked_as_that(bench):
    run = bench.run({**LONG, "size": 2**24}, through=on(CPUS[-1]), env={"OMP_NUM_THREADS": "2"})
    assert [(row["shared_cores"], row["preempted"]) for row in run.ok_rows()] == [("true", "false")]


@pytest.mark.gpu
def test_a_busy_host_does_not_mark_a_time_by_events(bench):
    with busy(CPUS[-1]):
        run = bench.run(
            {**LONG, "variant": "textbook", "size": 2**30, "timer": "events"}, through=on(CPUS[-1])
        )
    assert [(row["timer"], row["preempted"]) for row in run.ok_rows()] == [("events", "false")]


def test_the_report_ranks_no_preempted_case(tmp_path):
    crowded = {"ranks": 2, "size": 2**26, "compute": [100, 9000], "preempted": "true"}
    cases = [case("cub", 9000, preempted="true"), case("tuned", 10), case("shared", 20)]
    folder = write_run(
        tmp_path / "run", [*cases, case("cpu", 50, 2**26), case("cpu", 9000, **crowded)]
    )
    found = Analysis(folder)
    assert found.column("winners", "runner_up") == ["shared"]
    assert not found.rows("speedups") + found.rows("scaling") + found.rows("health")
    assert found.column("cases", "preempted") == [True, False, False, False, True]
    assert "Preempted in reduce: cub,cpu ranks=1,2 size=2^20,2^26 (2 cases)." in found.text


def test_a_run_of_only_preempted_cases_gets_a_page_that_says_so(tmp_path):
    folder = write_run(tmp_path / "run", [case("cpu", 9000, preempted="true")])
    assert main([str(folder)]) == 0
    assert "Preempted in reduce: cpu." in (folder / "report/index.html").read_text("utf-8")
