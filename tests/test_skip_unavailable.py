"""A config that says itself what --skip-unavailable says."""

import pytest
import yaml

from harness import ROOT, Run
from planning import cases_of, cells, refusal

SUMS = """
benchmarks:
  - {workload: reduce, variant: [cub, cpu], size: 100, min_samples: 1, max_seconds: 0}
"""


def run(bench, config, out):
    return Run(bench.call("run", config, f"--out={out}"), bench.folder / out)


def test_the_key_skips_and_is_kept_in_the_result(bench):
    (bench.folder / "sums.yaml").write_text("Skip-Unavailable: yes" + SUMS)
    for config, out in (("sums.yaml", "first"), ("first", "again")):
        done = run(bench, config, out)
        assert (done.code, cells(done.rows, "status")) == (0, ["skipped", "ok"]), done.stderr


def test_false_refuses_as_without_the_key(bench):
    (bench.folder / "sums.yaml").write_text("skip_unavailable: false" + SUMS)
    done = run(bench, "sums.yaml", "out")
    assert (done.code, "variant cub needs a GPU" in done.stderr) == (2, True)


@pytest.mark.parametrize("value", ["maybe", "[true]", ""])
def test_the_key_takes_only_a_flag(bench, value):
    assert ":1: skip_unavailable: " in refusal(bench, f"skip_unavailable: {value}" + SUMS)


@pytest.mark.parametrize("name", ["strong", "weak", "strategies", "allreduce"])
def test_a_shipped_config_keeps_each_workload_where_only_mpi_works(bench, name):
    planned = cases_of(bench, ROOT / f"configs/{name}.yaml", "--ranks=8", "--no-layout")
    assert set(cells(planned, "skip_unavailable")) == {"true"}
    on_gpus = [case for case in planned if case["ranks"] == "8" and case["needs_gpu"] == "true"]
    over_mpi = [case for case in on_gpus if case["comm"] == "mpi"]
    assert set(cells(over_mpi, "workload")) == set(cells(on_gpus, "workload")) != set()


@pytest.mark.parametrize("name", ["strong", "weak"])
def test_submit_hands_the_key_to_its_jobs_and_still_wants_gpus(bench, name):
    submit = ("submit", ROOT / f"configs/{name}.yaml", "--nodes=1,2", "--out=s", "--dry-run")
    assert "these jobs ask for none" in bench.call(*submit, "--gpus-per-node=0").stderr
    done = bench.call(*submit, "--gpus-per-node=4")
    assert (done.returncode, "will be refused" in done.stderr) == (0, False), done.stderr
    assert yaml.safe_load((bench.folder / "s/config.yaml").read_text())["skip_unavailable"] is True
