"""What submit writes and refuses on a login node, without Slurm."""

import os
import re
import subprocess
import sys

import pytest

from folders import page_without_figures
from harness import BINARY, ROOT
from rankbench.submit.slurm import time_in_seconds

SUM = {"workload": "reduce", "variant": "cpu", "size": 1000}


def dry_run(bench, *flags, site=None, nodes="1,2"):
    if not (bench.folder / "config.yaml").exists():
        bench.config(SUM)
    if site is not None:
        (bench.folder / "site.ini").write_bytes(site if isinstance(site, bytes) else site.encode())
        flags = ("--site", "site.ini", *flags)
    return bench.call("submit", "config.yaml", "--nodes", nodes, "--out=s", "--dry-run", *flags)


def script(bench, *flags, name="nodes-2", **options):
    written = dry_run(bench, *flags, **options)
    assert written.returncode == 0, written.stderr
    return (bench.folder / f"s/{name}.sbatch").read_text()


def refusal(bench, *flags, **options):
    refused = dry_run(bench, *flags, **options)
    assert refused.returncode == 2
    assert "Traceback" not in refused.stderr
    return refused.stderr


SITE = """\
partition = gpu
account = p-1
gpus_per_node = 4
cores_per_node = 64
time = 1:00:00
launcher = srun --mpi=pmix
modules = cuda/13 openmpi
environment =
    NCCL_DEBUG=WARN
"""


def test_a_script_holds_the_site_and_the_options(bench):
    lines = script(bench, "--", "-q", "short", "--exclusive", site=SITE).splitlines()
    options = ["--nodes=2", "--ntasks-per-node=4", "--gpus-per-node=4", "--cpus-per-task=16"]
    options += ["--partition=gpu", "--account=p-1", "--time=1:00:00", "--signal=B:USR1@120"]
    assert {f"#SBATCH {option}" for option in [*options, "-q short --exclusive"]} <= set(lines)
    assert {"module load cuda/13 openmpi", "export NCCL_DEBUG=WARN"} <= set(lines)
    assert "launcher=(srun --mpi=pmix)" in lines
    assert lines[-1].endswith(" --study=4,8")
    report = (bench.folder / "s/report.sbatch").read_text()
    assert "#SBATCH --qos=short" in report
    assert not re.search("--gpus|--exclusive", report)


@pytest.mark.parametrize(
    "site",
    [
        "\ufeff" + SITE.replace("\n", "\r\n"),
        SITE.rstrip(),
        SITE.replace("cuda/13 openmpi", '"cuda/13\xa0openmpi"'),
        SITE.replace("gpus_per_node = 4", "GPUs-per-node:\t4  # of 8"),
        SITE.replace("p-1", '"p-1"').replace("srun --mpi=pmix", "'srun --mpi=pmix'"),
        SITE.replace("13 ", "13, ").replace("NCCL", "export NCCL"),
    ],
)
def test_a_profile_as_people_write_it(bench, site):
    assert script(bench, site=site) == script(bench, site=SITE)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "account",
            "acount",
            ":2: 'acount' is not a key of a site profile; did you mean 'account'",
        ),
        ("account", "Partition", ":2: partition: the key is repeated"),
        ("account = p-1", "[gpu]", ":2: expected 'key = value'"),
        ("account", "  account", ":1: partition: takes one word"),
        ("= 4", "= 4,5", ":3: gpus_per_node: '4,5' has a comma"),
        ("64", "2", "4 ranks do not fit"),
        ("1:00:00", "1h", ":5: time: '1h' is not a time"),
        ("srun --mpi=pmix", "'srun", ":6: launcher: No closing quotation"),
        ("NCCL_DEBUG", "A;B", ":8: environment: 'A;B' is not NAME=VALUE"),
        ("p-1", "'p\n  #SBATCH\n  touch x'", "control character"),
    ],
)
def test_a_wrong_profile(bench, old, new, cause):
    assert cause in refusal(bench, site=SITE.replace(old, new))
    assert not (bench.folder / "s").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set", "sise=1"], "did you mean 'size'?"),
        (["--nodes", "1,0"], "counts, each from 1"),
        (["--nodes", "1,,2"], "--nodes: '' is not a count"),
        (["--nodes", "2^99"], "'2^99' is too large"),
        (["--nodes", "1-4"], "'1-4' is not a count"),
        (["--site", "nowhere.ini"], "no such file; the shipped profiles are cpu, mpirun, srun"),
        (["--set", "variant=cub", "--gpus-per-node", "0"], "variant cub needs a GPU"),
        (["--set", "ranks=9"], "every job would be empty"),
        (["--", "-N4"], "--nodes cannot be set"),
        (["--", "--time=soon"], "'soon' is not a time"),
        (["--", "--comment=a\ntouch x"], "control character"),
    ],
)
def test_a_typo_fails_on_the_login_node(bench, flags, cause):
    assert cause in refusal(bench, *flags)
    assert not (bench.folder / "s").exists()


def test_gpus_are_required_where_they_are_asked_for_and_needed(bench):
    assert "--require-gpu" not in script(bench)
    assert "--require-gpu" in script(bench, "--set", "variant=all")
    assert "gpu" not in script(bench, "--set", "variant=all", "--gpus-per-node", "0").replace(
        str(bench.folder), ""
    )


def test_an_empty_job_is_named_and_the_others_are_estimated(bench):
    bench.config({**SUM, "ranks": [1, 2, 7, 9], "max_seconds": 1800})
    written = dry_run(bench, "--gpus-per-node", "2", nodes="1,2,4")
    assert re.search(r"\n +2 +4 +empty", written.stdout)
    assert "About 3.03 node-hours" in written.stdout  # 1 node for 1 h, 4 for half, and start-up
    assert "no job has 9 ranks" in written.stderr
    names = sorted(path.stem for path in bench.folder.glob("s/*.sbatch"))
    assert names == ["nodes-1", "nodes-4", "report"]


def test_a_short_job_is_warned_late_enough(bench):
    assert "--signal=B:USR1@30\n" in script(bench, "--", "-t", "2")


def test_times_are_read_as_sbatch_reads_them():
    texts = ["90", "1:30", "1:30:05", "2-12", "2-0:30", "1-1:1:1", "UNLIMITED"]
    seconds = [5400, 90, 5405, 216000, 174600, 90061, float("inf")]
    assert [time_in_seconds(text) for text in texts] == seconds


def test_the_report_of_a_study_has_the_configs_name(bench):
    bench.config(SUM).rename(bench.folder / "sums.yaml")
    flags = ("--nodes=1", "--out=s", "--dry-run")
    assert bench.call("submit", "sums.yaml", *flags).returncode == 0
    assert bench.call("run", "s/config.yaml", "--study=1", "--out=s/nodes-1").returncode == 0
    assert bench.call("submit", "s/config.yaml", *flags, "--nodes=2").returncode == 0
    assert "<h1>sums " in page_without_figures(bench.folder / "s")


def test_a_study_that_has_begun_keeps_its_config_and_shape(bench):
    bench.config({**SUM, "ranks": [1, "all"], "seed": [1, 2]})
    script(bench)
    assert bench.call("run", "s/config.yaml", "--study=1,2", "--out=s/nodes-1").returncode == 0
    assert "another config" in refusal(bench, "--set", "size=5")
    assert "with 1 ranks on a node, not 2" in refusal(bench, "--gpus-per-node", "2")
    assert re.search(r"\n +1 +1 +complete", dry_run(bench).stdout)
    assert script(bench, nodes="4", name="nodes-4").endswith(" --study=1,4\n")

    table = bench.folder / "s/nodes-1/results.csv"
    table.write_bytes(table.read_bytes()[:-3])
    assert re.search(r"\n +1 +1 +1 .* nodes-1.sbatch", dry_run(bench).stdout)


def test_another_folder_is_left_alone(bench):
    (bench.folder / "s").mkdir()
    (bench.folder / "s/config.yaml").write_text("mine")
    assert "is no study" in refusal(bench)
    assert (bench.folder / "s/config.yaml").read_text() == "mine"


def test_the_standard_library_is_enough(bench):
    env = {"PYTHONPATH": str(ROOT / "tools"), "RANKBENCH_BINARY": str(BINARY), "PATH": ""}
    written = subprocess.run(
        [sys.executable, "-S", "-m", "rankbench", "submit", bench.config(SUM), "--nodes=1"],
        env=env | {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")},
        cwd=bench.folder,
        capture_output=True,
        text=True,
    )
    assert "sbatch is not on PATH" in written.stderr
    assert len(list(bench.folder.glob("results/config-*/nodes-1.sbatch"))) == 1


def test_the_largest_job_of_each_benchmark_predicts(bench):
    assert " --predict=64,512" in script(bench, "--predict=512,64")
    assert "--predict" not in (bench.folder / "s/nodes-1.sbatch").read_text()
    assert " --predict=64,512" in script(bench, "--predict=2^9,2**6,512")
    assert "2 is not above the 2 ranks of nodes-2" in refusal(bench, "--predict=2,64")
    assert "from 1 to 1048576" in refusal(bench, "--predict=2000000")
    bench.config(SUM, {**SUM, "name": "short", "ranks": [1, 2]})
    scripts = [script(bench, "--predict=64", nodes="1,2,4", name=f"nodes-{n}") for n in (1, 2, 4)]
    assert ["--predict=64" in text for text in scripts] == [False, True, True]


def test_counts_are_written_as_for_run(bench):
    text = script(bench, "--predict=1Ki, 2k,1_500,3e3,4^6", "--gpus-per-node=2^1", nodes="2e0")
    assert " --predict=1024,1500,2000,3000,4096" in text
    assert " --study=4 " in text


@pytest.mark.parametrize("counts", ["1.024", "064", "1KiB", "2Mi"])
def test_a_count_is_refused_in_the_words_of_run(bench, counts):
    of_run = bench.call("run", bench.config(SUM), f"--predict={counts}")
    cause = of_run.stderr.partition("--predict: ")[2].splitlines()[0]
    assert f"--predict: {cause}" in refusal(bench, f"--predict={counts}")
