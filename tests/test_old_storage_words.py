"""`slices` and `rows` are no storages, but result folders of release 1.0.0 hold them."""

import pytest
import yaml

from folders import Analysis, case, tool, write_run
from harness import read_csv

OLD_WORDS = ["slices", "rows"]
SPMV = {"workload": "spmv", "variant": ["cpu", "tuned"], "size": 100}
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def write_spmv(folder, storages):
    tuned = [case("tuned", 10, workload="spmv", storage=word, detail=word) for word in storages]
    return write_run(folder, [case("cusparse", 30, workload="spmv"), *tuned])


@pytest.mark.parametrize("word", OLD_WORDS)
def test_a_config_is_refused_with_the_words_to_choose_from(bench, word):
    process = bench.call("plan", bench.config(SPMV | {"storage": word}))
    assert process.returncode == 2
    assert f"'{word}' is not one of its values" in process.stderr
    assert "choose from auto, diagonals, tiles, sorted, compressed" in process.stderr


def test_a_folder_is_reported_whole(tmp_path):
    found = Analysis(write_spmv(tmp_path / "old", OLD_WORDS))
    assert [found.column("cases", "speedup", storage=word) for word in OLD_WORDS] == [[3], [3]]


def test_compare_matches_an_old_word_only_with_itself(tmp_path):
    old = write_spmv(tmp_path / "old", OLD_WORDS)
    new = write_spmv(tmp_path / "new", ["rows", "compressed"])
    tool("compare", old, new, "--csv", tmp_path / "changes.csv")
    verdicts = {row["storage"]: row["verdict"] for row in read_csv(tmp_path / "changes.csv")}
    assert verdicts == {
        "": "unchanged",
        "rows": "unchanged",
        "slices": "missing",
        "compressed": "new",
    }


def test_a_resume_names_the_cause_and_leaves_the_folder_alone(bench):
    folder = bench.run(
        SPMV | {"storage": "compressed"}, flags=["--skip-unavailable"], env=NO_GPU
    ).folder
    manifest = yaml.safe_load((folder / "run.yaml").read_text().replace('"compressed"', '"slices"'))
    manifest["build"]["commit"] = "abc1234"
    (folder / "run.yaml").write_text(yaml.safe_dump(manifest, sort_keys=False))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    flags = ["--out", folder, "--resume", "--skip-unavailable"]
    for config, cause in ((folder, "'slices' is not one of"), ("config.yaml", "its build differs")):
        process = bench.call("run", config, *flags, env=NO_GPU)
        assert process.returncode == 2
        assert cause in process.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
