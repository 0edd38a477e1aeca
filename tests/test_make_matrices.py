"""tools/make_matrices.py writes matrices that rankbench reads."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.io

from harness import ROOT
from make_matrices import KINDS, MAX_SHRINK


def make_matrices(*arguments):
    command = [sys.executable, ROOT / "tools/make_matrices.py", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_every_kind_runs_and_does_not_depend_on_the_others(bench):
    assert make_matrices(bench.folder, "--shrink", MAX_SHRINK).returncode == 0
    rows = bench.run({"workload": "spmv", "variant": "cpu", "matrix": "*.mtx"}).ok_rows()
    assert sorted(row["matrix"] for row in rows) == sorted(f"{kind}.mtx" for kind in KINDS)
    for row in rows:
        matrix = scipy.io.mmread(bench.folder / row["matrix"])
        y = matrix @ (1 + np.arange(matrix.shape[1]) % 7 / 8)
        assert float(row["value"]) == pytest.approx(y.sum(), rel=1e-9), row

    make_matrices(bench.folder / "alone", "--shrink", MAX_SHRINK, "--kinds", "web")
    assert (bench.folder / "alone/web.mtx").read_bytes() == (bench.folder / "web.mtx").read_bytes()


def test_a_shrink_past_the_limit_is_refused(tmp_path):
    process = make_matrices(tmp_path / "none", "--shrink", MAX_SHRINK + 1)
    assert (process.returncode, "--shrink" in process.stderr) == (2, True)
    assert not (tmp_path / "none").exists()


def test_the_meshes_of_the_headline_suite_are_definite(bench):
    meshes = [kind for kind in KINDS if kind.startswith("definite")]
    suite = (ROOT / "configs/headline.yaml").read_text(encoding="utf-8")
    assert all(f"/{kind}.mtx" in suite for kind in meshes)
    make_matrices(bench.folder, "--shrink", MAX_SHRINK, "--kinds", *meshes)
    for kind in meshes:
        matrix = scipy.io.mmread(bench.folder / f"{kind}.mtx").toarray()
        assert (matrix == matrix.T).all()
        assert np.linalg.cholesky(matrix).diagonal().min() > 0
