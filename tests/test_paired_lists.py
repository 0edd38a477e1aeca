"""The key `paired`: lists that advance together, and are not crossed."""

import pytest
import yaml

from harness import read_csv
from planning import cases, cases_of, cells, refusal, write

PAIRS = """benchmarks:
  - workload: cg
    variant: cpu
    matrix: [a.mtx, b.mtx]
    rhs: [a_b.mtx, b_b.mtx]
    paired: [matrix, rhs]
"""
RIGHT = ["a.mtx/a_b.mtx", "b.mtx/b_b.mtx"]


def write_system(bench, name, rows, folders=("", "")):
    """Twice the identity, and a right-hand side that fits no other size."""
    entries = "".join(f"{row} {row} 2\n" for row in range(1, rows + 1))
    head = f"%%MatrixMarket matrix coordinate real general\n{rows} {rows} {rows}\n"
    write(bench, head + entries, f"{folders[0]}{name}.mtx")
    vector = f"%%MatrixMarket matrix array real general\n{rows} 1\n" + f"{2 * rows}\n" * rows
    write(bench, vector, f"{folders[1]}{name}_b.mtx")


@pytest.fixture(autouse=True)
def systems(bench):
    write_system(bench, "a", 2)
    write_system(bench, "b", 3)


def test_pairs_are_crossed_with_other_lists_but_not_with_each_other(bench):
    rows = cases(bench, PAIRS, "--set", "dtype=f32,f64", "--set", "preconditioner=none,jacobi")
    assert cells(rows, "matrix", "rhs") == [RIGHT[0]] * 4 + [RIGHT[1]] * 4
    assert len({row["case"] for row in rows}) == 8
    assert "b_b.mtx" in refusal(bench, PAIRS, "--set", "paired=none")


def test_a_pair_has_the_id_of_the_same_case_alone(bench):
    alone = "benchmarks: [{workload: cg, variant: cpu, matrix: b.mtx, rhs: b_b.mtx}]"
    assert cells(cases(bench, PAIRS), "case")[1:] == cells(cases(bench, alone), "case")


def test_ranges_methods_and_sampling_settings_pair_too(bench):
    config = """benchmarks:
      - {workload: reduce, variant: [shared, cpu], size: 2^10..2^12 x2, block_size: [64, 128, 256],
         min_samples: [30, 20, 10], paired: [Size, block-size, min_samples]}"""
    assert cells(cases(bench, config), "variant", "size", "block_size", "min_samples") == [
        *("shared/1024/64/30", "cpu/1024//30", "shared/2048/128/20", "cpu/2048//20"),
        *("shared/4096/256/10", "cpu/4096//10"),
    ]


def test_defaults_and_set_pair_what_each_workload_has(bench):
    config = """defaults: {variant: cpu, matrix: [a.mtx, b.mtx], rhs: [a_b.mtx, b_b.mtx]}
benchmarks: [{workload: [spmv, jor]}]"""
    expected = ["a.mtx/", "b.mtx/", *RIGHT]
    assert cells(cases(bench, config, "--set", "paired=matrix,rhs"), "matrix", "rhs") == expected
    shared = config.replace("cpu,", "cpu, paired: [matrix, rhs],")
    assert cells(cases(bench, shared), "matrix", "rhs") == expected
    assert bench.call("plan", "study.yaml").stderr == ""


def test_one_word_serves_every_pair(bench):
    rows = cases(bench, PAIRS, "--set", "rhs=ones")
    assert cells(rows, "matrix", "rhs") == ["a.mtx/ones", "b.mtx/ones"]


def test_patterns_pair_in_order_and_swapped_names_get_a_note(bench):
    config = PAIRS.replace("[a.mtx, b.mtx]", "A/*.mtx").replace("[a_b.mtx, b_b.mtx]", "b/*.mtx")
    for name in ("a", "b"):
        write_system(bench, name, 2, ("A/", "b/"))
    assert cells(cases(bench, config), "matrix", "rhs") == RIGHT
    assert bench.call("plan", "study.yaml").stderr == ""
    write_system(bench, "a2", 2, ("A/", "b/"))
    note = "study.yaml:2: note: a2_b.mtx is paired with a.mtx, though its name fits a2.mtx"
    assert note in bench.call("plan", "study.yaml").stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b_b.mtx]", "b_b.mtx, ones]", ":5: rhs: has 3 values, but is paired with matrix, which"),
        (", b_b.mtx]", "]", ":5: rhs: has 1 value, but is paired with matrix, which has 2"),
        ("rhs]", "rsh]", ":6: paired: 'rsh' is not a key"),
        ("rhs]", "omega]", ":6: paired: cg has no key omega"),
        ("rhs]", "variant]", ":6: paired: does not take variant"),
        (", rhs]", "]", ":6: paired: takes two keys or more"),
        ("rhs]", "matrix]", ":6: paired: takes two keys or more"),
        ("[matrix, rhs]", "{matrix: rhs}", ":6: paired: takes a value or a list"),
        ("cpu", "cpu\n    solution: [x.mtx, y.mtx]", ":4: solution: takes one value"),
    ],
)
def test_mistakes_are_refused_by_line(bench, old, new, message):
    assert f"study.yaml{message}" in refusal(bench, PAIRS.replace(old, new))


def test_set_cannot_shift_the_pairs(bench):
    assert "matrix, which has 1 (--set)" in refusal(bench, PAIRS, "--set", "matrix=b.mtx")


def test_one_case_cannot_have_two_solution_files(bench):
    config = """benchmarks:
      - {workload: cg, matrix: [a.mtx, a.mtx], solution: [x, y], paired: [matrix, solution]}"""
    assert "two pairs are one case, but differ in solution" in refusal(bench, config)


def test_a_benchmark_that_is_left_out_needs_no_files(bench):
    absent = PAIRS.replace("b_b.mtx", "absent.mtx") + "    omit_if_missing: true\n"
    config = absent + "  - {workload: stream, variant: cpu, op: copy}\n"
    for flags in ([], ["--only", "stream"]):
        assert set(cells(cases(bench, config, *flags), "workload")) == {"stream"}


def test_the_resolved_config_keeps_the_pairs(bench):
    resolved = bench.call("plan", write(bench, PAIRS), "--yaml").stdout
    assert yaml.safe_load(resolved)["benchmarks"][0]["paired"] == ["matrix", "rhs"]
    assert cases(bench, resolved) == cases(bench, PAIRS)


def test_a_run_saves_each_solution_and_resumes(bench):
    config = PAIRS.replace("rhs]", "rhs, solution]") + "    solution: [a_x.mtx, b_x.mtx]\n"
    command = ["run", write(bench, config), "--set", "max_seconds=0", "--out", "out"]
    assert bench.call(*command).returncode == 0
    for name, rows in (("a", 2), ("b", 3)):
        x = (bench.folder / f"{name}_x.mtx").read_text().split()[-rows:]
        assert list(map(float, x)) == [rows] * rows
    results = bench.folder / "out" / "results.csv"
    assert cells(cases_of(bench, "out/run.yaml"), "case") == cells(read_csv(results), "case")
    results.write_bytes(b"".join(results.read_bytes().splitlines(keepends=True)[:2]))
    assert bench.call(*command, "--resume").returncode == 0
    assert cells(read_csv(results), "matrix", "rhs", "attempt") == [
        f"{RIGHT[0]}/0",
        f"{RIGHT[1]}/1",
    ]


def test_a_study_keeps_the_pairs(bench):
    options = ["--site", "cpu", "--nodes", "1,2", "--out", "s", "--dry-run"]
    submitted = bench.call("submit", write(bench, PAIRS), *options)
    assert submitted.returncode == 0, submitted.stderr
    assert cells(cases_of(bench, "s/config.yaml"), "matrix", "rhs") == RIGHT
