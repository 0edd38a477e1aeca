"""What `run` prints for the workloads that time only the network."""

import re

from pytest import approx

from harness import Run

THREE_DIGITS = 0.0051


def printed_rows(run):
    """The numbers of the first table. Each ends in the column where its title ends."""
    header, *lines = run.process.stdout.split("\n\n")[0].strip().splitlines()[1:]
    ends = {title[0]: title.end() for title in re.finditer(r"\S+( \S+)*", header)}
    cells = [{cell.end(): cell[0] for cell in re.finditer(r"\S+", line)} for line in lines]
    return [{title: row.get(end, "") for title, end in ends.items()} for row in cells]


def test_a_collective_prints_bytes_algbw_and_busbw(bench):
    keys = {"workload": "collective", "variant": "cpu", "bytes": [8, "1M"], "ranks": [1, 3]}
    run = bench.run(keys, ranks=3)
    printed = printed_rows(run)
    assert [shown["bytes"] for shown in printed] == ["8", "8", "1048576", "1048576"]
    for shown, row in zip(printed, run.ok_rows(), strict=True):
        assert "GB/s" not in shown
        if row["ranks"] == "1":
            assert shown["algbw GB/s"] == shown["busbw GB/s"] == ""
        else:
            algbw = int(shown["bytes"]) / float(row["median_us"]) / 1e3
            assert float(shown["algbw GB/s"]) == approx(algbw, rel=THREE_DIGITS)
            assert float(shown["busbw GB/s"]) == approx(algbw * 4 / 3, rel=THREE_DIGITS)


def test_link_prints_its_slowest_link_also_after_a_resume(bench):
    run = bench.run({"workload": "link", "variant": "cpu", "size": [1, 4096]}, ranks=3)
    for shown, row in zip(printed_rows(run), run.ok_rows(), strict=True):
        links = [link for link in run.table("links") if link["case"] == row["case"]]
        slowest = max(links, key=lambda link: float(link["time_us"]))
        assert ("GB/s" in shown, shown["bytes"]) == (False, slowest["bytes"])
        assert float(shown["slowest link us"]) == approx(float(slowest["time_us"]), abs=0.0051)
        assert float(shown["link GB/s"]) == approx(float(slowest["gb_per_s"]), rel=THREE_DIGITS)
    resumed = bench.call("run", "config.yaml", "--resume", "--out", run.folder, ranks=3)
    assert printed_rows(Run(resumed, run.folder)) == printed_rows(run)
