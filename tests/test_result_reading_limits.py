"""The Python commands refuse a huge or endless input with exit 2, and read large real ones."""

import os
import re

import pytest

from folders import case, write_csv, write_run
from harness import read_csv
from rankbench import __main__ as program
from rankbench import reading
from rankbench.results import table
from rankbench.results.cases import read_cases
from rankbench.results.details import read_details
from rankbench.results.run import find_runs

HUGE = 3 << 30


@pytest.fixture
def refusal(tmp_path, capsys, monkeypatch):
    """Runs a command beside the result folder `run`, and returns its one line of refusal."""
    write_run(tmp_path / "run", [case("tuned", 10, ranks=2, compute=[9, 9])])
    (tmp_path / "config.yaml").write_text("benchmarks: [{workload: reduce, variant: cpu}]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(program.gc, "set_threshold", lambda _: None)

    def call(command):
        assert program.main(command.split()) == 2
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return call


def make_sparse(path, size):
    path.parent.mkdir(exist_ok=True)
    path.touch()
    os.truncate(path, size)


SUBMIT = "submit config.yaml --nodes 1 --dry-run"


@pytest.mark.parametrize(
    ("command", "file", "mib"),
    [
        ("compare run run", "run/samples.csv", "256"),
        ("compare run run", "run/results.csv", "256"),
        ("compare run run", "run/run.yaml", "64"),
        ("check run", "run/ranks.csv", "256"),
        ("check run", "run/links.csv", "256"),
        ("check run", "run/placement.csv", "256"),
        ("check run --expect limits.yaml", "limits.yaml", "4"),
        ("report run", "run/residuals.csv", "256"),
        ("report run", "run/prediction_terms.csv", "256"),
        ("report run", "run/report/index.html", "1,024"),
        (f"{SUBMIT} --site site.ini", "site.ini", "1"),
        (f"{SUBMIT} --out study", "study/study.json", "1,024"),
    ],
)
def test_a_huge_file_is_refused_with_its_limit(tmp_path, refusal, command, file, mib):
    make_sparse(tmp_path / file, HUGE)
    assert refusal(command).endswith(f"{file}: the file passes the limit of {mib} MiB")


def test_an_endless_file_is_refused(tmp_path, refusal):
    assert "limit of 1 MiB" in refusal(f"{SUBMIT} --site /dev/zero")
    (tmp_path / "run/links.csv").symlink_to("/dev/zero")
    assert "links.csv: a row passes the limit of 64 KiB" in refusal("check run")


def test_the_limit_grows_with_the_samples_that_the_run_took(tmp_path, refusal):
    (row,) = read_csv(tmp_path / "run/results.csv")
    write_csv(tmp_path / "run/results.csv", [row | {"samples": 10**8}])
    make_sparse(tmp_path / "run/samples.csv", HUGE)
    assert "a row passes the limit" in refusal("compare run run")  # and not the file


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("run.yaml", "a: " + "[" * 10**5 + "]" * 10**5, "limit of 64 levels"),
        (
            "run.yaml",
            "k0: &k0 x\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(40)),
            "limit of 4,000,000 items",
        ),
    ],
    ids=["nesting", "aliases"],
)
def test_a_small_file_that_would_exhaust_a_parser_is_refused(tmp_path, refusal, file, text, cause):
    with open(tmp_path / "run" / file, "a") as end:
        end.write(text)
    assert re.search(f"{file}: .*{cause}", refusal("compare run run"))


@pytest.mark.parametrize(
    ("error", "said"), [(MemoryError(), "out of memory"), (KeyError("x"), "KeyError: 'x'")]
)
def test_an_unexpected_error_is_no_regression(refusal, monkeypatch, error, said):
    def fail(*_):
        raise error

    monkeypatch.setattr("rankbench.compare.comparison.find_changes", fail)
    assert said in refusal("compare run run")


@pytest.mark.parametrize("block_bytes", [509, 1000])
def test_a_table_reads_alike_in_pieces(tmp_path, monkeypatch, block_bytes):
    rows = [case("tuned", 10 + n, n + 1, reason='é, "a"\nb') for n in range(12)]
    folder = write_run(tmp_path / "run", rows)
    for module in (reading, table):
        monkeypatch.setattr(module, "BLOCK_BYTES", block_bytes)
    cases = read_cases(find_runs([folder]))
    samples = read_details(cases, "samples.csv", ["time_us"])
    assert [(each.reason, list(samples[each]["time_us"])) for each in cases] == [
        (row["reason"], row["times"]) for row in rows
    ]
    with open(folder / "samples.csv", "a") as end:
        end.write("a,0,soon\r\n")
    with pytest.raises(table.InputError, match=f"row {12 * 11 + 2}: time_us is 'soon'"):
        read_details(cases, "samples.csv", ["time_us"])
