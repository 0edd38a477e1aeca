"""On seeded random runs: slowing a case never helps, and no case changes another's verdict."""

import shutil
from collections import Counter

import numpy as np
import pytest

from folders import case, write_csv, write_run
from harness import ROOT, read_csv
from rankbench.compare import main
from rankbench.compare.verdicts import FAILING
from rankbench.grouping import group_by

FAILS = {verdict.value for verdict in FAILING}
CASES = 150


def changes(old, new):
    """The rows of the comparison, whose exit code must agree with them."""
    table = new.parent / "changes.csv"
    code = main([str(old), str(new), "--csv", str(table)])
    rows = read_csv(table)
    assert code == int(any(row["verdict"] in FAILS for row in rows))
    return rows


def verdicts(old, new):
    """By size."""
    return {int(row["size"]): row["verdict"] for row in changes(old, new)}


def timed(kind, times, preempted):
    return case(median_us=float(np.median(times)), times=list(times), preempted=preempted, **kind)


def random_runs(chance, count):
    """Cases of every kind, with drift, stray samples, ties and changes both ways."""
    runs = [[] for _ in range(count)]
    for size in range(1, CASES + 1):
        variant, timer = [("cpu", "wall"), ("tuned", "wall"), ("tuned", "events")][size % 3]
        kind = {"variant": variant, "timer": timer, "size": size}
        time, noise = 10 ** chance.uniform(0.5, 3), chance.choice([0, 0.01, 0.08])
        for run in runs:
            samples = chance.choice([2, 4, 5, 7, 21, 32, 64, 64])
            drift = np.exp(chance.normal(0, noise, 4)).repeat(16)[:samples]
            strays = np.where(chance.random(samples) < 0.05, 3, 1)
            times = time * chance.choice([0.8, 1, 1, 1.1, 1.3]) * drift * strays
            times = (times * np.exp(chance.normal(0, noise, samples))).round(1)
            run.append((kind, times, chance.random() < 0.05))
    return runs


def write_baselines(folder, runs):
    for number, run in enumerate(runs):
        write_run(folder / str(number), [timed(*each) for each in run])
    return folder


@pytest.mark.parametrize(("seed", "baselines"), [(1, 1), (2, 1), (3, 3)])
def test_slowing_a_case_never_turns_a_failure_into_a_pass(tmp_path, seed, baselines):
    chance = np.random.default_rng(seed)
    new, *olds = random_runs(chance, 1 + baselines)
    old = write_baselines(tmp_path / "old", olds)
    failed, seen = set(), Counter()
    for step in range(6):
        found = verdicts(old, write_run(tmp_path / f"new{step}", [timed(*each) for each in new]))
        failing = {size for size, verdict in found.items() if verdict in FAILS}
        assert failed <= failing
        failed = failing
        seen.update(found.values())
        for index, (kind, times, preempted) in enumerate(new):
            struck = chance.random(len(times)) < chance.choice([0, 0.2, 1])
            slower = np.where(struck, times * chance.choice([1.01, 1.1, 1.4]), times)
            new[index] = kind, slower, preempted or chance.random() < 0.03
    assert {"slower", "faster", "unchanged", "within the scatter", "preempted"} <= set(seen)


def worsened(chance, row):
    """Slower, more scattered about its median, with fewer samples, or with another fault."""
    times, row = np.array(row["times"]), dict(row)
    middle = np.median(times)
    match chance.integers(7):
        case 0:
            times = times * chance.uniform(1, 1.3)
        case 1:
            times = middle * (times / middle) ** 3 * 1.001
        case 2:
            times = np.full(max(len(times) // 3, 1), middle * 1.001)
        case 3:
            row["setup_us"] *= chance.choice([3, 30])
        case 4:
            row["preempted"] = True
        case 5 if row["status"] == "ok" and chance.random() < 0.3:
            row["status"] = chance.choice(["wrong", "failed", "unconverged", "skipped"])
    bounds = {"ci95_low_us": times.min(), "ci95_high_us": times.max()}
    return row | bounds | {"times": list(times), "median_us": np.median(times)}


@pytest.mark.parametrize(("seed", "baselines"), [(6, 1), (7, 3)])
def test_a_worse_run_never_turns_a_failure_into_a_pass(tmp_path, seed, baselines):
    chance = np.random.default_rng(seed)
    new, *olds = (  # each with the 5 samples that a baseline needs
        [timed(kind | {"setup_us": 10}, np.resize(t, max(len(t), 5)), p) for kind, t, p in run]
        for run in random_runs(chance, 1 + baselines)
    )
    for number, run in enumerate(olds):
        write_run(tmp_path / "old" / str(number), run)
    failed, seen = set(), set()
    for step in range(8):
        found = verdicts(tmp_path / "old", write_run(tmp_path / f"new{step}", new))
        assert failed <= (failed := {size for size in found if found[size] in FAILS})
        seen.update(found.values())
        new = [worsened(chance, row) for row in new]
    assert {"slower", "slower to set up", "no longer ok", "preempted", "unchanged"} <= seen


@pytest.mark.parametrize("name", ["results/reference/h100", "results/reference/h200"])
def test_the_halves_of_a_real_run_pass_each_other_on_the_gpu(tmp_path, name):
    """The CPU's memory is shared with other machines, and its speed really changes in a run."""
    by_case = group_by(read_csv(ROOT / name / "samples.csv"), lambda row: row["case"])
    for half in (0, 1):
        folder = shutil.copytree(ROOT / name, tmp_path / str(half))
        kept = {key: np.array_split(rows, 2)[half] for key, rows in by_case.items()}
        write_csv(folder / "samples.csv", [row for rows in kept.values() for row in rows])
        results = read_csv(folder / "results.csv")
        counted = [row | {"samples": len(kept.get(row["case"], ()))} for row in results]
        write_csv(folder / "results.csv", counted)
    for old, new in ("01", "10"):
        rows = changes(tmp_path / old, tmp_path / new)
        assert {row["variant"] for row in rows if row["verdict"] in FAILS} <= {"cpu"}


@pytest.mark.parametrize(("seed", "baselines"), [(4, 1), (5, 3)])
def test_a_verdict_does_not_depend_on_other_cases(tmp_path, seed, baselines):
    chance = np.random.default_rng(seed)
    runs = random_runs(chance, 1 + baselines)

    def verdicts_among(name, indices):
        new, *olds = ([run[index] for index in indices] for run in runs)
        folder = write_run(tmp_path / name / "new", [timed(*each) for each in new])
        return verdicts(write_baselines(tmp_path / name / "old", olds), folder)

    together = verdicts_among("all", range(CASES))
    groups = {"cpu": range(2, CASES, 3), "half": chance.permutation(CASES)[: CASES // 2]}
    for verdict in set(together.values()):
        groups[verdict] = [size - 1 for size, found in together.items() if found == verdict]
    for name, indices in groups.items():
        assert verdicts_among(name, indices).items() <= together.items(), name


def test_slowing_one_of_several_equal_samples_does_not_help(tmp_path):
    old = write_run(tmp_path / "old", [case("tuned", 10, 1, times=[10] * 4)])
    fails = [
        verdicts(old, write_run(tmp_path / str(i), [case("tuned", 20, 1, times=times)]))[1] in FAILS
        for i, times in enumerate([[20, 20, 20, 20], [20, 21, 22, 23]])
    ]
    assert fails == sorted(fails)


def test_slower_solvers_fail_the_published_run_beside_faster_cpu_cases(tmp_path, capsys):
    published = ROOT / "tests/fixtures/headline"
    rows = read_csv(published / "results.csv")
    factors = {row["case"]: 0.84 for row in rows if row["variant"] == "cpu"}
    factors |= {row["case"]: 1.4 for row in rows if row["variant"] == "tuned" and row["iterations"]}
    changed = shutil.copytree(published, tmp_path / "changed")
    samples = read_csv(published / "samples.csv")
    for sample in samples:
        sample["time_us"] = float(sample["time_us"]) * factors.get(sample["case"], 1)
    write_csv(changed / "samples.csv", samples)
    assert main([str(published), str(changed)]) == 1
    assert "7 slower, 2 faster" in capsys.readouterr().out
