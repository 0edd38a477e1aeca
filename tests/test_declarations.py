"""The Python tools know a workload only by what run.yaml declares of it."""

import html
import re

import pytest
import yaml
from pytest import approx

import declared
from folders import Analysis, case, page_without_figures, plots_of, tool, write_run
from harness import ROOT, clear_preempted, read_csv
from rankbench.results import released
from rankbench.results.run import find_runs
from rankbench.results.table import InputError
from rankbench.results.workloads import Trait, parse_workloads

VARIANTS = {
    "plain": {"description": "a thread for each <b>pair</b>", "traits": ["gpu", "strategy"]},
    "tree": {"description": "Barnes and Hut", "traits": ["gpu", "strategy"]},
    "multipole": {"description": "expansions of order 4", "traits": ["gpu", "tuned"]},
    "absent": {"description": "not in the config", "traits": []},
}
TIMES = {"plain": (100, 0), "tree": (80, 20), "multipole": (60, 200)}  # a run, and the set-up


def declaration(*traits, **keys):
    texts = {"description": "forces between bodies", "size_unit": "bodies", "run_name": "step"}
    return texts | {"baseline": "plain", "traits": list(traits), "variants": VARIANTS} | keys


def nbody(workload="nbody", **columns):
    return [
        case(name, time, workload=workload, baseline="plain", setup_us=setup, **columns)
        for name, (time, setup) in TIMES.items()
    ]


def write_nbody(folder, cases, *traits, **keys):
    return write_run(folder, cases, workloads={cases[0]["workload"]: declaration(*traits, **keys)})


@pytest.mark.parametrize(
    ("trait", "sentence"),
    [
        ("compute-bound", "multipole takes 60.0 µs and reaches 8.74 G bodies/s per GPU."),
        ("reuses-setup", "multipole repays its set-up against plain after 5 steps."),
        ("network-only", "GB/s per rank. The least time on as many ranks is 60.0 µs"),
    ],
)
def test_a_trait_brings_its_sentence(tmp_path, trait, sentence):
    cases = nbody(ranks=2, bytes=1e6)
    assert sentence in Analysis(write_nbody(tmp_path / "with", cases, trait)).text
    assert sentence not in Analysis(write_nbody(tmp_path / "without", cases)).text


def test_strategies_and_set_up_are_in_the_tables(tmp_path):
    found = Analysis(write_nbody(tmp_path / "run", nbody(), "reuses-setup"))
    assert found.column("winners", "winner", among="strategies") == ["tree"]
    assert found.column("setup", "products_to_repay") == [1, 5]


def test_a_compute_bound_baseline_may_run_at_another_size(tmp_path):
    cases = [nbody(size=2**10)[0], nbody(size=2**20)[2]]
    found = Analysis(write_nbody(tmp_path / "with", cases, "compute-bound"))
    assert found.column("speedups", "geometric_mean") == approx([1024 * 100 / 60])
    assert not Analysis(write_nbody(tmp_path / "without", cases)).rows("speedups")


@pytest.mark.parametrize(
    ("traits", "scales", "slow"),
    [
        ([], True, 1),
        (["network-only"], False, 0),
        (["square-mesh"], True, 0),
        (["uneven-shares"], True, 0),
    ],
)
def test_traits_say_what_shows_scaling_and_slow_ranks(tmp_path, traits, scales, slow):
    """Each of 64 ranks has enough unknowns, but as a square grid only 31 rows."""
    keys = {"size": 2000, "global_size": 2000**2}
    cases = [nbody(**keys)[0], nbody(ranks=64, compute=[150] + [100] * 63, **keys)[0]]
    found = Analysis(write_nbody(tmp_path / "run", cases, *traits))
    assert found.column("scaling", "base_ranks") == [1 if scales else ""] * 2
    assert len(found.findings.slow) == slow


def test_figures_take_their_units_from_the_declaration(tmp_path):
    cases = [row for size in (10, 100, 1000) for row in nbody(size=size, error=1e-3)]
    for matrix in ("a.mtx", "b.mtx", "c.mtx"):
        cases += nbody(benchmark="files", size="", global_size=9, matrix=matrix)
    traits = ("compute-bound", "reuses-setup", "error-varies")
    plots = plots_of(Analysis(write_nbody(tmp_path / "run", cases, *traits)))
    rate = plots["nbody-rate"]
    assert (rate.along.label, rate.value.label) == ("size (bodies)", "rate (G bodies/s)")
    assert plots["files-matrices-setup"].value.label == "steps to repay set-up"
    assert {series.name for series in plots["nbody-error"].series} == set(TIMES)


def test_a_declaration_stands_over_the_table_for_released_folders(tmp_path):
    assert not Analysis(write_nbody(tmp_path / "run", nbody("spmv"))).rows("setup")


def test_the_page_describes_the_workload_and_the_variants_that_ran(tmp_path):
    page = page_without_figures(write_nbody(tmp_path / "run", nbody()))
    assert "forces between bodies" in page
    for name, variant in VARIANTS.items():
        assert (f"<td>{html.escape(variant['description'])}</td>" in page) == (name in TIMES)


def test_a_released_folder_joins_a_later_one_that_declares_its_workload(tmp_path):
    write_run(tmp_path / "old", nbody(), started="2025-01-01T00:00:00Z")
    assert "Barnes and Hut" not in page_without_figures(tmp_path)
    write_nbody(tmp_path / "new", nbody(ranks=2), "compute-bound")
    assert Analysis(tmp_path).summary[0]["speed"].unit == "G bodies/s"
    assert "Barnes and Hut" in page_without_figures(tmp_path)


def test_traits_and_keys_of_a_later_release_are_ignored(tmp_path):
    known = Analysis(write_nbody(tmp_path / "known", nbody(), "compute-bound"))
    later = write_nbody(tmp_path / "later", nbody(), "new-trait", "compute-bound", new_key=[1])
    assert Analysis(later).text == known.text


@pytest.mark.parametrize(
    ("workloads", "message"),
    [
        ("", "not of the kind that a run writes: workloads"),
        ({"nbody": ["bodies"]}, "writes: workloads.nbody"),
        ({"nbody": {"description": ""}}, "the key 'workloads.nbody.size_unit' is missing"),
        ({"nbody": declaration(run_name=["step"])}, "writes: workloads.nbody.run_name"),
        ({"nbody": declaration() | {"traits": "gpu"}}, "writes: workloads.nbody.traits"),
        ({"nbody": declaration(["gpu"])}, "writes: workloads.nbody.traits"),
        ({"nbody": declaration(variants=["tree"])}, "writes: workloads.nbody.variants"),
        ({"nbody": declaration(variants={"tree": {}})}, "variants.tree.description' is missing"),
    ],
)
def test_a_damaged_map_is_named_with_its_key(tmp_path, workloads, message):
    with pytest.raises(InputError, match=f"run.yaml: .*{re.escape(message)}$"):
        find_runs([write_run(tmp_path / "run", nbody(), workloads=workloads)])


def test_a_damaged_map_is_bad_input_to_both_commands(tmp_path):
    folder = write_run(tmp_path / "run", nbody(), workloads=[])
    for done in (tool("report", folder), tool("compare", folder, folder)):
        assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr


def test_a_workload_that_the_map_lacks_gets_a_note(tmp_path):
    (run,) = Analysis(write_run(tmp_path / "run", nbody(), workloads={})).findings.runs
    assert run.notes == ["run.yaml does not declare nbody, so its units may be wrong"]


def test_the_table_for_released_folders_agrees_with_the_program():
    """Not in the variants that came later, of which no released folder has a case."""
    program = parse_workloads(declared.workloads())
    published = {row["variant"] for row in read_csv(ROOT / "tests/fixtures/headline/results.csv")}
    for name, old in released.WORKLOADS.items():
        new = program[name]
        assert (old.size_unit, old.run_name) == (new.size_unit, new.run_name), name
        assert old.traits == new.traits, name
        for variant in new.variants.keys() & {*published, *old.variants}:
            assert old.variant(variant).traits == new.variant(variant).traits, (name, variant)


def test_every_trait_is_one_of_the_programs_and_is_in_the_manual():
    words = set(re.findall(r'X\(TRAIT_\w+, "(.+?)"', (ROOT / "kernels/lib/param.h").read_text()))
    assert {trait.value for trait in Trait} <= words
    assert words <= set(re.findall(r"`(.+?)`", (ROOT / "docs/results.md").read_text("utf-8")))


def test_a_real_run_reaches_the_page_with_its_descriptions(bench):
    run = bench.run({"workload": "pi-quad", "variant": "cpu", "size": 1000})
    clear_preempted(run.folder)
    (workload,) = yaml.safe_load((run.folder / "run.yaml").read_bytes())["workloads"].values()
    page = html.unescape(page_without_figures(run.folder))
    assert workload["description"] in page
    assert workload["variants"]["cpu"]["description"] in page
    assert re.search(r"\b[GM] intervals/s", page)  # the prefix follows this machine's speed


def test_the_tools_name_no_workload_outside_that_table():
    names = re.compile(rf"\b({'|'.join(map(re.escape, declared.workloads()))})\b")
    package = ROOT / "tools/rankbench"
    bindings = {"__init__.py", "abi.py", "library", "plugin"}  # of the public headers
    naming = {
        path.name
        for path in package.rglob("*.py")
        if path.relative_to(package).parts[0] not in bindings
        and names.search(path.read_text("utf-8"))
    }
    assert naming == {"released.py"}
