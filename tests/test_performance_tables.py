"""The published figures are those of the reference run."""

import shutil

import pytest
import yaml

import shared_gpu_tables
from declared import workloads
from folders import write_csv
from harness import ROOT, read_csv
from performance_tables import FIGURES, PAGES, PLACE, Suite, cg, headline, losses, with_figures
from rankbench.results.table import InputError

REFERENCE = ROOT / "results/reference/h100"
OLD_RUN = ROOT / "tests/fixtures/headline"  # it lacks the newer peers, the files and cg


def changed_run(folder, cells, **wanted):
    table = shutil.copytree(OLD_RUN, folder / "run") / "results.csv"
    rows = read_csv(table)
    write_csv(table, [row | cells if wanted.items() <= row.items() else row for row in rows])
    return table.parent


def test_the_pages_are_up_to_date():
    suite = Suite(REFERENCE, REFERENCE.with_name("h100-toolkit"))
    pages = [page.read_text("utf-8") for page in PAGES]
    assert {name for page in pages for name in PLACE.findall(page)} == set(FIGURES)
    assert [with_figures(page, suite) for page in pages] == pages


def test_the_figures_of_the_shared_gpu_are_up_to_date():
    page = shared_gpu_tables.PAGE.read_text("utf-8")
    assert PLACE.findall(page) == ["shared"]
    assert shared_gpu_tables.with_figures(page, REFERENCE.with_name("h100-shared")) == page


@pytest.mark.parametrize("algorithm", shared_gpu_tables.NCCLS_OWN)
@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"allreduce": "two-shot"}, "lacks a case of nccl"),
        ({"status": "skipped"}, "no case skipped"),
    ],
)
def test_the_allreduce_is_not_published_without_each_of_nccls(tmp_path, algorithm, cells, cause):
    table = shutil.copytree(REFERENCE.with_name("h100-shared"), tmp_path / "run") / "results.csv"
    write_csv(table, [r | cells if r["allreduce"] == algorithm else r for r in read_csv(table)])
    with pytest.raises(InputError, match=cause):
        shared_gpu_tables.with_figures("<!-- shared -->\n<!-- end -->", table.parent)


def test_a_loss_to_any_peer_is_listed(tmp_path):
    rows = read_csv(OLD_RUN / "results.csv")
    tuned = next(row for row in rows if (row["variant"], row["matrix"]) == ("tuned", "laplace3d"))
    cells = dict.fromkeys(
        ("median_us", "ci95_low_us", "ci95_high_us"), float(tuned["median_us"]) / 2
    )
    folder = changed_run(tmp_path, cells, variant="cusparse-alg2", matrix="laplace3d")
    assert "| spmv f64, laplace3d 2²⁴ | `tuned` | `cusparse-alg2` | 0.50× |" in losses(
        Suite(folder)
    )


@pytest.mark.parametrize(("variant", "is_listed"), [("cusparse-alg2", True), ("tuned", False)])
def test_another_build_gives_only_its_faster_peers(tmp_path, variant, is_listed):
    cells = dict.fromkeys(("median_us", "ci95_low_us", "ci95_high_us"), 1)
    other = changed_run(tmp_path, cells, variant=variant, matrix="laplace3d")
    alone, both = Suite(OLD_RUN), Suite(OLD_RUN, other)
    assert ("laplace3d 2²⁴ | `tuned` | `cusparse-alg2`" in losses(both)) == is_listed
    assert (headline(both) != headline(alone)) == is_listed


def test_another_build_counts_whatever_the_order_of_its_parameters(tmp_path):
    cells = dict.fromkeys(("median_us", "ci95_low_us", "ci95_high_us"), 1)
    other = changed_run(tmp_path, cells, variant="cusparse-alg2", matrix="laplace3d")
    run = yaml.safe_load((other / "run.yaml").read_bytes())
    run["parameters"].reverse()
    (other / "run.yaml").write_text(yaml.safe_dump(run), "utf-8")
    assert "laplace3d 2²⁴ | `tuned` | `cusparse-alg2`" in losses(Suite(OLD_RUN, other))


def test_another_build_may_not_have_other_problems(tmp_path):
    other = changed_run(tmp_path, {"seed": 2}, matrix="laplace3d")
    with pytest.raises(InputError, match="the first run lacks case"):
        Suite(OLD_RUN, other)


def made_up_suite(folder, like, *cases):
    """The old run and more cases, each as (changes to one `like` this, microseconds)."""
    table = shutil.copytree(OLD_RUN, folder / "run") / "results.csv"
    rows = read_csv(table)
    model = next(row for row in rows if like.items() <= row.items())
    for index, (cells, time_us) in enumerate(cases):
        times = dict.fromkeys(("median_us", "ci95_low_us", "ci95_high_us"), time_us)
        rows.append(model | cells | times | {"case": f"made-up-{index}"})
    write_csv(table, rows)
    description = table.with_name("run.yaml")
    run = yaml.safe_load(description.read_bytes())
    description.write_text(yaml.safe_dump(run | {"workloads": workloads()}), "utf-8")
    return Suite(table.parent)


def test_a_sum_meets_the_peers_that_promise_no_more(tmp_path):
    times = {"cub": 12, "cub-atomic": 9, "tuned": 10, "cub-reproducible": 30, "reproducible": 20}
    cases = [({"variant": name, "size": 1000}, time_us) for name, time_us in times.items()]
    suite = made_up_suite(tmp_path, {"workload": "reduce", "dtype": "f32"}, *cases)
    assert "| the faster of `cub-atomic` and `cub` | 0.90× in geometric mean" in headline(suite)
    assert "`reproducible` | `cub-reproducible` | 1.50× in geometric mean" in headline(suite)
    assert "| sums f32, 1,000 | `tuned` | `cub-atomic` | 0.90× |" in losses(suite)


def test_the_headline_of_spmv_is_for_the_files_and_the_best_peer(tmp_path):
    times = {"a.mtx": (40, 20, 10), "b.mtx": (5, 30, 10)}
    cases = [
        ({"matrix": matrix, "size": "", "variant": name}, time_us)
        for matrix, own in times.items()
        for name, time_us in zip(("cusparse", "cusparse-bsr", "tuned"), own, strict=True)
    ]
    assert (
        "| SpMV on 2 realistic matrices: `tuned` | the best of 2 methods of cuSPARSE"
        " | 1.00× in geometric mean, 0.50× at least |"
    ) in headline(made_up_suite(tmp_path, {"workload": "spmv"}, *cases))


def test_cg_is_compared_by_an_iteration(tmp_path):
    times = {"library": 3000, "tuned": 2000, "reproducible": 4000}
    cases = [
        ({"workload": "cg", "variant": name, "iterations": 100}, time_us)
        for name, time_us in times.items()
    ]
    suite = made_up_suite(tmp_path, {"workload": "jor"}, *cases)
    assert "| laplace2d 2¹⁶ |  | 30.0 | 20.0 | 40.0 | 1.50× |" in cg(suite)
    assert "| cg f64, laplace2d 2¹⁶ | `reproducible` | `library` | 0.75× |" in losses(suite)


def test_the_headline_of_cg_is_for_the_meshes_in_f64(tmp_path):
    mesh = {"matrix": "a.mtx", "size": ""}
    times_of_library = [(mesh, 3000), (mesh | {"dtype": "f32"}, 1000), ({}, 9000)]
    cases = [
        ({"workload": "cg", "variant": name, "iterations": 100, **problem}, time_us)
        for problem, library_us in times_of_library
        for name, time_us in (("library", library_us), ("tuned", 2000), ("reproducible", 2000))
    ]
    suite = made_up_suite(tmp_path, {"workload": "jor"}, *cases)
    assert "cuSPARSE | 1.50× in geometric mean, 1.50× at least |" in headline(suite)
    assert "| cg f32, a | `tuned` | `library` | 0.50× |" in losses(suite)


@pytest.mark.parametrize("cells", [{"status": "wrong"}, {"preempted": "true"}])
def test_a_run_that_lost_a_peer_gives_no_figures(tmp_path, cells):
    with pytest.raises(InputError, match="no case wrong or preempted"):
        Suite(changed_run(tmp_path, cells, variant="cusparse-sell", matrix="laplace3d"))
