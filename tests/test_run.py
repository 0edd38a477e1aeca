"""`run`: its checks, its output and the result folder."""

import csv
import os
import pty
import re
import shutil
import statistics
import subprocess

import pytest
import yaml

from harness import ROOT, Run, read_csv
from preloading import nvml_stand_in

SUM = {"workload": "reduce", "variant": "cpu", "size": 1000}
PI = {"workload": "pi-quad", "variant": "cpu", "size": 1000}
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def manifest_of(folder):
    return yaml.safe_load((folder / "run.yaml").read_text(encoding="utf-8"))


def header_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return next(csv.reader(file))


def test_the_files_of_a_folder_agree(bench, with_peak):
    run = bench.run({**SUM, "ranks": [1, 2], "min_samples": 5}, ranks=2)
    rows = run.ok_rows()
    assert [(row["ranks"], row["nodes"], row["gpus"]) for row in rows] == [
        ("1", "1", "0"),
        ("2", "1", "0"),
    ]
    for row in rows:
        times = [float(s["time_us"]) for s in run.table("samples") if s["case"] == row["case"]]
        assert len(times) == int(row["samples"]) == 5
        assert float(row["median_us"]) == statistics.median(times)
        assert float(row["min_us"]) == min(times)
        assert float(row["bytes"]) == 8000
        rate = 8000 / statistics.median(times) / 1000
        assert float(row["gb_per_s"]) == pytest.approx(rate)
        assert float(row["pct_of_peak"]) == pytest.approx(100 * rate / float(row["peak_gb_per_s"]))
        assert (row["us_per_iteration"], row["attempt"], row["baseline"]) == ("", "0", "cub")
        ranks = [r["rank"] for r in run.table("ranks") if r["case"] == row["case"]]
        assert ranks == [str(rank) for rank in range(int(row["ranks"]))]
    assert [(p["rank"], p["attempt"]) for p in run.table("placement")] == [("0", "0"), ("1", "0")]
    assert not (run.folder / "residuals.csv").exists()
    assert run.process.stdout.count("2 of 2 cases ok") == 1


def test_the_manifest_describes_the_run(bench):
    env = {"NCCL_DEBUG": "1.0", "SLURM_JOB_PARTITION": "no", "SECRET": "x"}
    env["SLURM_JOB_NAME"] = "caf\udce9"
    run = bench.run(SUM, flags=["--set", "size=77"], env=env)
    (row,) = run.ok_rows()
    manifest = manifest_of(run.folder)
    assert (manifest["format"], manifest["job_ranks"], manifest["planned_cases"]) == (1, 1, 1)
    assert manifest["command"][-2:] == ["--set", "size=77"]
    assert manifest["environment"]["NCCL_DEBUG"] == "1.0"
    assert manifest["slurm"]["job_name"] == "caf?"
    assert not [name for name in manifest["environment"] if "SECRET" in name or "_orte_" in name]
    assert manifest["slurm"]["partition"] == "no"
    assert manifest["cpu"] == row["device"]
    assert manifest["defaults"]["reduce"]["op"] == "sum"
    assert {"variant", "size", "op"} <= set(manifest["parameters"]) <= set(row)
    assert {"variant", "cache"} <= set(manifest["method_parameters"]) <= set(manifest["parameters"])
    assert manifest["attempts"][0]["hosts"] == [run.table("placement")[0]["host"]]

    again = bench.folder / "again.yaml"
    again.write_text(yaml.safe_dump(manifest["config"], sort_keys=False))
    out = bench.folder / "again"
    (same,) = Run(bench.call("run", again, "--out", out), out).ok_rows()
    assert (same["case"], same["size"]) == (row["case"], "77")


def test_a_solver_gives_its_sweeps_and_their_history(bench):
    solver = {"workload": "jacobi1d", "variant": "cpu", "size": 1001, "tolerance": 1e-3}
    run = bench.run({**solver, "history": 100, "left": -5, "right": -10})
    (row,) = run.ok_rows()
    assert float(row["left"]) == -5
    assert float(row["us_per_iteration"]) == pytest.approx(float(row["median_us"]) / 678)
    history = run.table("residuals")
    assert [int(point["sweep"]) for point in history[:3]] == [100, 200, 300]
    for point in history:
        assert re.search(
            rf"sweep +{point['sweep']} +residual {float(point['residual']):.6e}", run.stderr
        )


def test_one_rank_that_asks_for_no_peak_is_enough(bench, with_peak):
    on_rank_1 = 'export RANKBENCH_NO_PEAK=${OMPI_COMM_WORLD_RANK#0}; exec "$@"'
    (row,) = bench.run(SUM, ranks=2, through=["sh", "-c", on_rank_1, "sh"]).ok_rows()
    assert (row["peak_gb_per_s"], row["pct_of_peak"]) == ("", "")
    assert float(row["gb_per_s"]) > 0


def test_work_that_moves_no_memory_has_no_share_of_the_peak(bench, with_peak):
    (row,) = bench.run(PI).ok_rows()
    assert row["pct_of_peak"] == ""
    assert float(row["gflop_per_s"]) > 0


@pytest.mark.parametrize(
    "grant",
    [
        {"SLURM_MEM_PER_NODE": "100"},
        {"SLURM_MEM_PER_CPU": "25", "SLURM_JOB_CPUS_PER_NODE": "4(x2)"},
        {"SLURM_MEM_PER_GPU": "50", "SLURM_GPUS_ON_NODE": "2"},
        {"SLURM_MEM_PER_GPU": "50", "SLURM_JOB_GPUS": "1,3"},
    ],
)
def test_a_case_past_the_memory_that_slurm_granted_is_skipped(bench, grant):
    run = bench.run({**SUM, "size": [2**23, 2**24]}, env=grant)
    assert [(row["status"], row["reason"]) for row in run.rows] == [
        ("ok", ""),
        ("skipped", "it needs 0.134 GB of host memory, and 0.0944 GB are there"),
    ]


def test_format_1_keeps_its_files_columns_and_keys(bench):
    fixture = ROOT / "tests/fixtures/format1"
    config = bench.folder / "fixture.yaml"
    config.write_text(yaml.safe_dump(manifest_of(fixture)["config"], sort_keys=False))
    out = bench.folder / "out"
    run = Run(bench.call("run", config, "--out", out, ranks=2), out)
    old_rows = read_csv(fixture / "results.csv")
    assert [row["case"] for row in run.ok_rows()] == [row["case"] for row in old_rows]
    assert set(manifest_of(fixture)) <= set(manifest_of(out))

    manual = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    assert len(list(fixture.glob("*.csv"))) == 5
    for old in fixture.glob("*.csv"):
        columns = set(header_of(out / old.name))
        assert set(header_of(old)) <= columns
        for name in columns - set(manifest_of(out)["parameters"]) | set(manifest_of(out)):
            assert f"`{name}`" in manual


def test_the_table_has_what_varies_and_the_list_has_what_is_not_ok(bench):
    run = bench.run({**SUM, "name": "sums", "size": [10, 2000], "op": "max", "ranks": [1, 3]})
    assert run.code == 0
    lines = [line.split() for line in run.process.stdout.splitlines() if line]
    assert lines[0][:2] == ["sums", "(reduce)"]
    assert "op=max" in lines[0]
    assert lines[1][:2] == ["size", "variant"]
    assert "speed-up" not in lines[1]  # of the baseline against itself
    ok = [row for row in run.rows if row["status"] == "ok"]
    for line, row in zip(lines[2:4], ok, strict=True):
        assert line[:2] == [row["size"], "cpu"]
        assert f"{float(row['median_us']):.2f}" in line
    assert lines[4] == ["skipped:"]
    skipped = next(row for row in run.rows if row["status"] == "skipped")
    assert skipped["reason"] in run.process.stdout
    assert run.process.stdout.endswith(f"2 of 4 cases ok, 2 skipped. Results are in {run.folder}\n")
    assert "\r" not in run.stderr
    assert "\033" not in run.stderr


def live_lines(bench, *benchmarks, fault=None, env=None):
    config = bench.config(*benchmarks)
    screen, terminal = pty.openpty()
    subprocess.run(
        bench.command("run", config, fault=fault),
        env=bench.environment(fault, env),
        cwd=bench.folder,
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        check=True,
    )
    os.close(terminal)
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    return shown


def test_a_terminal_gets_a_live_line(bench):
    shown = live_lines(bench, {**SUM, "size": [10, 20]})
    assert re.search(r"\r1 of 2 done, about \d+ s left; now reduce cpu size=20", shown)


def test_a_warning_takes_the_place_of_the_live_line(bench):
    env = nvml_stand_in(bench.folder) | {"STAND_IN_NO_DRIVER": "1"}
    shown = live_lines(bench, {**PI, "seed": 13}, fault="telemetry", env=env)
    assert re.search(r"now pi-quad[^\r]*\r\033\[Krankbench: warning: telemetry is missing", shown)


def test_the_time_left_follows_the_estimates_of_the_cases_that_run(bench):
    """Each case may take 100 hours, and ends at once: beside that, its real time is nothing."""
    long = {**SUM, "max_seconds": 360_000, "target_ci": 1}
    shown = live_lines(bench, {**long, "size": [10, 20, 30]}, {**long, "ranks": 2})
    assert re.findall(r"about (\d+)\.\d h left", shown) == ["300", "100", "33"]
    planned = csv.DictReader(bench.call("plan", "config.yaml", "--csv").stdout.splitlines())
    assert {round(float(row["estimated_seconds"]), 1) for row in planned} == {360_000.5}


def test_a_case_without_room_does_not_correct_the_time_left(bench):
    long = {**SUM, "max_seconds": 360_000, "target_ci": 1}
    shown = live_lines(bench, {**long, "name": "huge", "size": "2^44"}, long)
    assert "1 of 2 done, about 100.0 h left" in shown


def test_a_run_in_which_nothing_ran_fails(bench):
    run = bench.run({**SUM, "ranks": 2})
    assert [row["status"] for row in run.rows] == ["skipped"]
    assert run.code == 1


def test_a_name_stays_text(bench):
    name = '=1+1, "é"'
    run = bench.run({**SUM, "name": name})
    assert run.ok_rows()[0]["benchmark"] == "'" + name
    assert manifest_of(run.folder)["config"]["benchmarks"][0]["name"] == name
    assert name in run.process.stdout


def test_a_decimal_comma_in_the_locale_changes_nothing(bench):
    if not shutil.which("localedef") or not os.path.exists("/usr/share/i18n/locales/de_DE"):
        pytest.skip("needs the sources of the de_DE locale")
    subprocess.run(["localedef", "-i", "de_DE", bench.folder / "de_DE"], check=True)
    german = {"LOCPATH": str(bench.folder), "LC_ALL": "de_DE"}
    printf = ["/usr/bin/printf", "%.1f", "1"]
    assert subprocess.check_output(printf, env=german, text=True) == "1,0"
    (plain,), (row,) = bench.run(SUM).ok_rows(), bench.run(SUM, env=german).ok_rows()
    assert (row["case"], row["value"]) == (plain["case"], plain["value"])
    assert "." in row["value"]


def test_runs_without_out_get_folders_of_their_own(bench):
    config = bench.config(SUM)
    command = bench.command("run", config)
    twins = [subprocess.Popen(command, env=bench.environment(), cwd=bench.folder) for _ in range(2)]
    assert [twin.wait() for twin in twins] == [0, 0]
    folders = list((bench.folder / "results").iterdir())
    assert len(folders) == 2
    for folder in folders:
        assert re.fullmatch(r"config-\d{8}-\d{6}(-2)?", folder.name)
        assert len(read_csv(folder / "results.csv")) == 1


def test_nothing_is_overwritten(bench):
    run = bench.run(SUM)
    before = (run.folder / "results.csv").read_bytes()
    config = bench.config(SUM)
    second = bench.call("run", config, "--out", run.folder)
    assert second.returncode == 2
    assert "already holds a run" in second.stderr
    assert (run.folder / "results.csv").read_bytes() == before

    strange = bench.call("run", config, "--out", bench.folder, "--resume")
    assert strange.returncode == 2
    assert "holds other files" in strange.stderr
    assert not (bench.folder / "journal.txt").exists()

    file = bench.call("run", config, "--out", config)
    assert file.returncode == 2
    assert "cannot make the folder" in file.stderr


@pytest.mark.parametrize(
    ("second", "flags", "message"),
    [
        ({"workload": "reduce", "sise": 5}, [], "sise"),
        ({"workload": "spmv", "matrix": "short.mtx"}, [], "short.mtx"),
        ({**SUM, "variant": "cub"}, [], "variant cub needs a GPU"),
        ({**SUM, "size": 5}, ["--require-gpu"], "--require-gpu was given"),
        ({**SUM, "size": 5}, ["--frobnicate"], "--frobnicate"),
    ],
)
def test_bad_input_is_told_once_and_leaves_no_folder(bench, second, flags, message):
    (bench.folder / "short.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n2 2 2\n"
    )
    run = bench.run(SUM, second, flags=flags, ranks=2, env=NO_GPU)
    assert run.code == 2
    assert len([line for line in run.stderr.splitlines() if message in line]) == 1
    assert not run.folder.exists()


def test_resume_needs_a_folder(bench):
    process = bench.call("run", bench.config(SUM), "--resume")
    assert process.returncode == 2
    assert "--resume needs --out" in process.stderr


def test_without_a_gpu_a_run_says_why_and_can_skip(bench):
    run = bench.run({**SUM, "variant": ["cub", "cpu"]}, flags=["--skip-unavailable"], env=NO_GPU)
    assert run.code == 0
    by_variant = {row["variant"]: row for row in run.rows}
    assert (by_variant["cub"]["status"], by_variant["cpu"]["status"]) == ("skipped", "ok")
    why = re.search(r"no GPU, so only cpu variants run: (.+)", run.stderr).group(1)
    assert by_variant["cub"]["reason"] == f"variant cub needs a GPU: {why}"
    assert by_variant["cub"]["median_us"] == by_variant["cub"]["gb_per_s"] == ""


@pytest.mark.gpu
def test_ranks_that_share_a_gpu_are_marked_and_warned_of(bench):
    one_gpu = {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]}
    run = bench.run({**SUM, "variant": "cub", "ranks": [1, 2]}, ranks=2, env=one_gpu)
    assert [(row["gpus"], row["shared_gpu"]) for row in run.ok_rows()] == [
        ("1", "false"),
        ("1", "true"),
    ]
    assert run.stderr.count("ranks share a GPU") == 1
    assert [device["name"] for device in manifest_of(run.folder)["devices"]] == [
        run.rows[0]["device"]
    ]


def test_32_oversubscribed_ranks_finish(bench):
    spmv = {"workload": "spmv", "variant": "cpu", "size": 400}
    run = bench.run(SUM, spmv, {**PI, "ranks": 5}, ranks=32, env=NO_GPU)
    assert [row["ranks"] for row in run.ok_rows()] == ["32", "32", "5"]
    assert len(run.table("placement")) == 32
