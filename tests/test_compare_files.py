"""compare --json and --markdown."""

import json
import re

import pytest

from checking import slow_gpus
from folders import case, write_run
from harness import ROOT
from made_up_health import MadeUpRun
from rankbench.compare import main
from rankbench.compare.verdicts import Verdict

GITHUB_LIMIT = 65_536


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def compare(tmp_path):
    """Returns the JSON and the Markdown of the folders old and new."""

    def call(*options, new="new"):
        code = main(["old", new, "--json", "out.json", "--markdown", "out.md", *options])
        data = json.loads((tmp_path / "out.json").read_bytes(), parse_constant=pytest.fail)
        assert data["exit_code"] == code
        return data, (tmp_path / "out.md").read_text(encoding="utf-8")

    return call


@pytest.fixture
def runs(tmp_path):
    old = [case("slow", 100), case("same", 10), case("gone", 10), case("bad", 10)]
    new = [case("slow", 150), case("same", 10), case("bad", None, status="wrong", reason="off")]
    write_run(tmp_path / "old", old)
    write_run(tmp_path / "new", new, planned_cases=4)


def test_the_json_has_every_case_and_the_causes_of_the_exit_code(runs, compare):
    data, _ = compare("--threshold", "7")
    slow, same, gone, bad = data.pop("cases")
    run = {"machine": "NVIDIA H100 80GB HBM3", "started": "2026-01-01T00:00:00Z"}
    assert data == {
        "format": 1,
        "verdict": "fail",
        "exit_code": 1,
        "causes": [
            {"cause": "no longer ok", "cases": 1, "folders": []},
            {"cause": "missing", "cases": 1, "folders": []},
            {"cause": "slower", "cases": 1, "folders": []},
            {"cause": "the new run is unfinished", "cases": 0, "folders": ["new"]},
        ],
        "threshold_percent": 7,
        "floor_us": 0.5,
        "old_runs": [{"folder": "old"} | run],
        "new_runs": [{"folder": "new"} | run],
        "counts": {verdict.value: 0 for verdict in Verdict}
        | dict.fromkeys(["no longer ok", "missing", "slower", "unchanged"], 1),
    }
    assert (slow["fails"], slow["old_us"], slow["new_us"], slow["ratio"]) == (True, 100, 150, 1.5)
    assert (slow["variant"], slow["parameters"]["size"]) == ("slow", "1048576")
    assert (same["verdict"], same["fails"]) == ("unchanged", False)
    assert (gone["new"], gone["ratio"], gone["p_value"]) == (None, None, None)
    assert (bad["old"]["status"], bad["new"]["status"], bad["new"]["reason"]) == (
        "ok",
        "wrong",
        "off",
    )
    assert slow.keys() == gone.keys() == bad.keys()


def test_the_markdown_has_the_verdict_and_a_table_for_each_kind_of_change(runs, compare):
    _, text = compare()
    assert "**FAIL: 1 no longer ok, 1 missing, 1 slower, the new run is unfinished (`new`)." in text
    assert (
        "### Slower (1)\n\n| Case | Change | Old | New |\n| --- | --: | --: | --: |\n"
        "| `reduce: slow` | +50.0% | 100 µs | 150 µs |\n"
    ) in text
    assert "| `reduce: bad` | `wrong: off` |" in text
    assert "reduce: same" not in text


def test_the_manual_has_every_key_and_verdict_of_the_json(tmp_path, compare):
    MadeUpRun(8).write(tmp_path / "old")
    slow_gpus(MadeUpRun(8, 2), [5], 1.5).write(tmp_path / "new")
    data, _ = compare()
    slower = next(each for each in data["cases"] if each["gpus"])
    objects = [data, data["counts"], data["causes"][0], data["old_runs"][0]]
    objects += [slower, slower["old"], slower["gpus"][0]]
    manual = (ROOT / "docs/compare.md").read_text(encoding="utf-8")
    assert [key for each in objects for key in each if f"`{key}`" not in manual] == []


def test_a_pass_has_no_cause_and_no_table(tmp_path, compare):
    write_run(tmp_path / "old", [case("tuned", 10)])
    data, text = compare(new="old")
    assert (data["verdict"], data["exit_code"], data["causes"]) == ("pass", 0, [])
    assert ("**PASS: no regression.**" in text, "|" in text) == (True, False)


def test_the_files_change_neither_the_output_nor_the_exit_code(runs, compare, capsys):
    plain = main(["old", "new"]), capsys.readouterr()
    assert (compare()[0]["exit_code"], capsys.readouterr()) == plain


def test_a_slower_gpu_is_in_both_files(tmp_path, compare):
    MadeUpRun(8).write(tmp_path / "old")
    slow_gpus(MadeUpRun(8, 2), [5], 1.5).write(tmp_path / "new")
    data, text = compare()
    assert {gpu["uuid"] for each in data["cases"] for gpu in each["gpus"]} == {"GPU-00000005"}
    assert re.search(r"GPUs that are slower \(1\)\n\n\| GPU .*\n.*\n\| `rank 5 on node0001", text)


@pytest.mark.parametrize(
    ("words", "span"),
    [
        ("a|b \\| c", r"`wrong: a\|b \\| c`"),
        ("a `b` ```", "`` wrong: a `b` ``` ``"),
        ("`" * 100, f"` wrong: {'`' * 100} `"),
        ("</details><img src=x> &amp;", "`wrong: </details><img src=x> &amp;`"),
        ("[a](b) www.a.test @c #1 :x: $y$", "`wrong: [a](b) www.a.test @c #1 :x: $y$`"),
        ("a\n\n# b\u2028c", "`wrong: a  # b c`"),
    ],
)
def test_a_users_text_stays_text(tmp_path, compare, words, span):
    marked = f"MARK{words}"
    named = {"variant": marked, "benchmark": marked}
    folder = marked.replace("/", "")
    write_run(tmp_path / "old", [case(median_us=10, **named)])
    broken = case(median_us=None, status="wrong", reason=words, **named)
    write_run(tmp_path / folder, [broken], gpu=marked, planned_cases=2)
    data, text = compare(new=folder)
    assert data["cases"][0]["new"]["reason"] == words
    (row,) = [line for line in text.splitlines() if line.endswith(f" | {span} |")]
    assert len(re.findall(r"(?<!\\)\|", row)) == 3
    prose = "\n".join(line for line in text.splitlines() if not line.startswith("    "))
    outside_code = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", prose)
    assert not re.search("MARK|`|@|<img|# b", outside_code)
    assert outside_code.count("</details>") == 1


@pytest.mark.parametrize("options", [[], ["--all"]])
def test_thousands_of_cases_fit_in_a_comment_with_the_worst_of_each_kind(
    tmp_path, compare, options
):
    sizes, keys = range(1, 1001), {"benchmark": "𝛑|" * 500, "times": [100]}
    write_run(tmp_path / "old", [case(name, 100, n, **keys) for name in "abc" for n in sizes])
    new = [case("a", 300 + n, n, **keys | {"times": [300 + n]}) for n in sizes]
    new += [case("b", None, n, status="failed", reason="é" * 2000, **keys) for n in sizes]
    new += [case("d", 100, n, **keys) for n in sizes]
    write_run(tmp_path / "new", new, libraries={f"library{n}": "x" * 300 for n in sizes})
    data, text = compare(*options)
    assert len(data["cases"]) == 4000
    assert GITHUB_LIMIT / 2 < len(text.encode()) < GITHUB_LIMIT
    assert re.findall(r"### (.*) \(1,000\)", text) == ["No longer ok", "Missing", "Slower", "New"]
    assert ": a size=1000` | +1200.0% |" in text
    left_out = re.findall(r"And (\d+) more", text)
    assert text.count("\n| `") + sum(map(int, left_out)) == 4000
    assert text.endswith("more lines\n\n</details>\n")


@pytest.mark.parametrize("option", ["--json", "--markdown"])
@pytest.mark.parametrize("path", ["nowhere/out", "old", "/dev/full"])
def test_an_unwritable_file_is_named_and_the_verdicts_are_printed(runs, capsys, option, path):
    assert main(["old", "new", option, path]) == 2
    said = capsys.readouterr()
    assert said.err.startswith(f"rankbench compare: {path}: ")
    assert "FAIL: 1 no longer ok" in said.out


@pytest.mark.parametrize("option", ["--json", "--markdown", "--csv"])
@pytest.mark.parametrize("path", ["new/run.yaml", "soft.json", "hard.md", "study.json"])
def test_an_input_is_never_overwritten(tmp_path, runs, capsys, option, path):
    (tmp_path / "soft.json").symlink_to("old/results.csv")
    (tmp_path / "hard.md").hardlink_to("new/samples.csv")
    (tmp_path / "study.json").write_text("{}")
    before = (tmp_path / path).read_bytes()
    assert main(["old", "new", option, path]) == 2
    assert f"{path}: will not overwrite" in capsys.readouterr().err
    assert (tmp_path / path).read_bytes() == before


def test_the_files_may_be_written_again_in_a_result_folder(runs):
    for _ in range(2):
        assert main(["old", "new", "--json", "new/c.json", "--markdown", "new/c.md"]) == 1


def test_two_options_may_not_name_one_file(tmp_path, runs, capsys):
    assert main(["old", "new", "--json", "out", "--markdown", "old/../out"]) == 2
    assert "two options name this file" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
