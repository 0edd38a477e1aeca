"""Every partition gives the answers of one rank, and has the halo that it should."""

import csv
import gzip
import itertools
import math

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from cg_cases import chain, random_system, system
from declared import gpu_variants
from gpu_sharing import TRANSPORTS, run_over
from making import made
from planning import cases_of, cells

COUNTS = list(range(1, 9))
LAPLACIANS = ["laplace2d", "laplace3d", "laplace3d27"]
WORKLOADS = ["spmv", "jor", "cg"]
WORDS = ["auto", "rows", "blocks", "graph"]
SWEEPS = {"tolerance": 0, "max_iters": 7}


def on_cpu(workload, **keys):
    return {"workload": workload, "variant": "cpu", "min_samples": 1, **keys}


def planned(bench, ranks, *benchmarks):
    return cases_of(bench, bench.config(*benchmarks), f"--ranks={ranks}")


@pytest.fixture
def metis(bench):
    if cells(planned(bench, 2, on_cpu("spmv", partition="graph")), "layout") != ["graph"]:
        pytest.skip("needs a build with METIS")


def shuffled(matrix, seed):
    order = np.random.default_rng(seed).permutation(matrix.shape[0])
    return matrix.tocsr()[order][:, order]


def unsymmetric(seed, size):
    """Its diagonal dominates both its rows and its columns. Some rows have no other entry."""
    others = scipy.sparse.random(size, size, min(1, 2 / size), random_state=seed)
    weights = np.ravel(others.sum(axis=0)) + np.ravel(others.sum(axis=1))
    return (scipy.sparse.diags(2 * weights + 1) - others).tocsr()


def islands(seed):
    """Nodes of three unknowns, a chain, and rows that touch no other."""
    nodes = scipy.sparse.kron(chain(11), np.eye(3) + 0.25) + scipy.sparse.identity(33)
    pieces = [nodes, random_system(seed)[0], chain(5), scipy.sparse.identity(4)]
    return shuffled(scipy.sparse.block_diag(pieces), seed)


def scattered_parts(bench, name, rows, ranks):
    """From three ranks on, one has no row. That is rank 0 for some counts."""
    random = np.random.default_rng([rows, ranks])
    used = [rank for rank in range(ranks) if ranks < 3 or rank != ranks % 3]
    np.savetxt(bench.folder / f"{name}.part.{ranks}", random.choice(used, rows), fmt="%d")
    return f"{name}.part.{ranks}"


def under_each_partition(bench, keys, rows, counts):
    """A benchmark for each count and partition, each with its own solution file. The first is on
    one rank. `rows` is None for a grid."""
    found = []
    for ranks in counts:
        last = "blocks" if rows is None else scattered_parts(bench, keys["name"], rows, ranks)
        for partition in [last] if ranks == 1 else ["auto", "rows", "graph", last]:
            name = f"{keys['name']}-{len(found)}"
            saved = {} if keys["workload"] == "spmv" else {"solution": f"x-{name}.mtx"}
            found.append(keys | saved | {"name": name, "ranks": ranks, "partition": partition})
    return found


def assert_as_on_one_rank(bench, problems):
    groups = [under_each_partition(bench, keys, rows, COUNTS) for keys, rows in problems]
    run = bench.run(*itertools.chain(*groups), ranks=COUNTS[-1])
    results = {row["benchmark"]: row for row in run.ok_rows()}
    for (_, rows), (first, *others) in zip(problems, groups, strict=True):
        alone = results[first["name"]]
        assert (alone["layout"], alone["halo_bytes"], alone["neighbours"]) == ("rows", "0", "0")
        layouts = {word: word for word in WORDS} | {"auto": "graph" if rows else "blocks"}
        for keys in others:
            row = results[keys["name"]]
            assert row["layout"] == layouts.get(keys["partition"], "file"), row
            assert bool(row["partition_us"]) == (row["layout"] == "graph"), row
            for column in ("rows", "nnz", "iterations"):
                assert row[column] == alone[column], row
            assert float(row["value"]) == pytest.approx(float(alone["value"]), rel=1e-10), row
            if "solution" in keys:
                paths = [bench.folder / case["solution"] for case in (keys, first)]
                assert len({path.read_text().splitlines()[1] for path in paths}) == 1  # checksums
                x, expected = map(scipy.io.mmread, paths)
                assert np.abs(x - expected).max() <= 1e-10 * np.abs(expected).max(), row
    return [results[group[0]["name"]] for group in groups]


def test_spmv_is_as_on_one_rank(bench, metis):
    holed = scipy.sparse.random(61, 61, 0.02, random_state=1)  # with empty rows and columns
    matrices = {"islands": islands(1), "holed": holed, "tiny": unsymmetric(2, 3)}
    files = [(on_cpu("spmv", **system(bench, n, a)), a.shape[0]) for n, a in matrices.items()]
    grids = [
        (on_cpu("spmv", name=name, matrix=name, size=size, matrix_values="random"), None)
        for name, size in zip(LAPLACIANS, [169, 27, 343], strict=True)
    ]
    alone = assert_as_on_one_rank(bench, files + grids)
    for row, matrix in zip(alone, matrices.values(), strict=False):
        y = matrix @ (1 + np.arange(matrix.shape[1]) % 7 / 8)
        assert float(row["value"]) == pytest.approx(y.sum(), rel=1e-12)


def test_jor_is_as_on_one_rank(bench, metis):
    matrix = unsymmetric(3, 97)
    b, start = np.random.default_rng(3).normal(size=(2, 97))
    keys = system(bench, "a", matrix, rhs=b, initial=start) | {"tolerance": 1e-9}
    problems = [
        (on_cpu("jor", **keys), 97),
        (on_cpu("jor", **keys | {"name": "transposed"}, transpose=True), 97),
        (on_cpu("jor", **system(bench, "tiny", unsymmetric(4, 2)), tolerance=1e-3), 2),
        (on_cpu("jor", name="grid", matrix="laplace3d27", size=125, **SWEEPS), None),
    ]
    assert_as_on_one_rank(bench, problems)
    for name, solved in (("a", matrix), ("transposed", matrix.T)):
        x = scipy.io.mmread(bench.folder / f"x-{name}-0.mtx").ravel()
        assert solved @ x == pytest.approx(b, abs=1e-7)


def test_cg_is_as_on_one_rank(bench, metis):
    matrix = islands(5)
    b, start = np.random.default_rng(5).normal(size=(2, matrix.shape[0]))
    keys = system(bench, "a", matrix, rhs=b, initial=start)
    path_of_b = system(bench, "b", chain(2), rhs=np.arange(49.0) % 5)["rhs"]
    grid = {"name": "grid", "matrix": "laplace2d", "size": 49, "rhs": path_of_b}
    problems = [
        (on_cpu("cg", **keys, preconditioner="jacobi"), matrix.shape[0]),
        (on_cpu("cg", **grid, algorithm="pipelined", **SWEEPS), None),
    ]
    assert_as_on_one_rank(bench, problems)
    x = scipy.io.mmread(bench.folder / "x-a-0.mtx").ravel()
    assert matrix @ x == pytest.approx(b, abs=1e-5)


def test_messages_count_rows_in_the_users_order(bench, metis):
    def with_diagonal(value):
        matrix = shuffled(chain(40), 6).tolil()
        matrix[22, 22] = value
        return matrix

    b = np.where(np.arange(40) == 22, 1e60, 1)
    keys = {"partition": ["rows", "graph", scattered_parts(bench, "a", 40, 3)], "dtype": "f32"}
    run = bench.run(
        on_cpu("spmv", **system(bench, "large", with_diagonal(1e60)), **keys),
        on_cpu("jor", **system(bench, "small", with_diagonal(1e-42)), **keys),
        on_cpu("cg", **system(bench, "sign", with_diagonal(-1)), **keys, preconditioner="jacobi"),
        on_cpu("cg", **system(bench, "b", with_diagonal(2), rhs=b), **keys),
        ranks=3,
    )
    assert len(run.rows) == 12, run.stderr
    for row in run.rows:
        assert row["status"] == "skipped", row
        assert "row 23 " in row["reason"], row


def split_of(row):
    return row["layout"], int(row["halo_bytes"]), int(row["neighbours"])


def halo_under(matrix, parts):
    """The most bytes in f64 that a part receives, and the most parts that it receives from."""
    ghosts = [
        [column for column in set(matrix[parts == part].indices) if parts[column] != part]
        for part in set(parts)
    ]
    return 8 * max(map(len, ghosts)), max(len(set(parts[columns])) for columns in ghosts)


def test_plan_shows_the_split_that_a_run_records(bench, metis):
    matrix = unsymmetric(7, 300)
    own = scattered_parts(bench, "a", 300, 6)
    wide = system(bench, "wide", scipy.sparse.random(50, 90, 0.1, random_state=7))
    benchmarks = [
        on_cpu("spmv", **system(bench, "a", matrix), partition=[own, "rows", "graph"]),
        on_cpu("jor", matrix="a.mtx", transpose=True, partition=[own, "graph"], **SWEEPS),
        on_cpu("spmv", **wide),
        on_cpu("spmv", name="grids", matrix=LAPLACIANS, size=1000, partition=WORDS, dtype="f32"),
        on_cpu("spmv", name="others", matrix=["random", "ragged"], size=500),
    ]
    recorded = [split_of(row) for row in bench.run(*benchmarks, ranks=6).ok_rows()]
    assert [split_of(row) for row in planned(bench, 6, *benchmarks)] == recorded
    parts = np.loadtxt(bench.folder / own, int)
    assert recorded[0] == ("file", *halo_under(matrix, parts))
    assert recorded[3] == ("file", *halo_under(matrix.T.tocsr(), parts))
    assert [recorded[i][0] for i in (5, -2, -1)] == ["rows"] * 3


def test_a_shared_partition_gives_each_workload_the_values_that_it_has(bench):
    spmv = on_cpu("spmv", **system(bench, "a", chain(6)))
    config = bench.config(spmv, on_cpu("jacobi2d"), partition=["rows", "graph"])
    assert cells(cases_of(bench, config), "workload", "partition") == [
        "spmv/rows",
        "spmv/graph",
        "jacobi2d/rows",
    ]
    assert cells(cases_of(bench, config, "--set=partition=graph"), "partition") == ["graph", "rows"]
    own = scattered_parts(bench, "a", 6, 2)
    chosen = cases_of(bench, bench.config(spmv), "--ranks=2", f"--set=partition={own}")
    assert cells(chosen, "layout") == ["file"]


def test_the_table_of_plan_shows_the_split_unless_told_not_to(bench):
    config = bench.config(on_cpu("spmv", matrix="laplace3d", size=1000))
    shown, hidden = (
        bench.call("plan", config, "--ranks=8", *flags).stdout for flags in ([], ["--no-layout"])
    )
    assert all(word in shown for word in ("layout", "halo", "neighbours", "blocks", "600 B"))
    assert not any(word in hidden for word in ("layout", "halo", "neighbours", "blocks"))


@pytest.mark.parametrize(
    ("matrix", "ranks", "box", "sides"),
    [
        ("laplace2d", 7, (84, 12), (0, 2)),
        ("laplace2d", 12, (28, 21), (2, 2)),
        ("laplace3d", 8, (6, 6, 6), (1, 1, 1)),
        ("laplace3d", 12, (6, 6, 4), (1, 1, 2)),
        ("laplace3d", 512, (161, 161, 161), (2, 2, 2)),
        ("laplace3d27", 8, (6, 6, 6), (1, 1, 1)),
        ("laplace3d27", 36, (4, 4, 3), (2, 2, 2)),
    ],
)
def test_boxes_have_the_halo_of_the_closed_form(bench, matrix, ranks, box, sides):
    """`sides` counts the neighbours of an inner box along each axis."""
    points = math.prod(box)
    if matrix == "laplace3d27":
        ghosts = math.prod(np.add(box, sides)) - points
        neighbours = math.prod(np.add(sides, 1)) - 1
    else:
        ghosts, neighbours = sum(points // np.array(box) * sides), sum(sides)
    (row,) = planned(bench, ranks, on_cpu("spmv", matrix=matrix, size=points * ranks))
    assert split_of(row) == ("blocks", 8 * ghosts, neighbours)


def test_metis_is_seeded_and_runs_once_for_a_matrix_and_rank_count(bench, metis):
    keys = system(bench, "a", random_system(8)[0]) | {"ranks": [3, 4]}
    benchmarks = [
        on_cpu("spmv", **keys, dtype=["f64", "f32"]),
        on_cpu("spmv", name="between", partition="graph", size=100),
        on_cpu("cg", **keys | {"name": "again"}, **SWEEPS),
    ]
    rows = [r for r in bench.run(*benchmarks, ranks=4).ok_rows() if r["benchmark"] != "between"]
    assert len(rows) == 6
    assert len(set(cells(rows, "ranks", "partition_us"))) == 2
    seeded = on_cpu("spmv", **keys | {"ranks": 16}, seed=list(range(1, 9)))
    halos = [cells(planned(bench, 16, seeded), "halo_bytes") for _ in range(2)]
    assert halos[0] == halos[1]
    assert len(set(halos[0])) > 1


def test_a_partition_that_does_not_suit_the_matrix_is_skipped(bench):
    unsuited = [
        on_cpu("spmv", name="a", matrix="random", size=9, partition="blocks"),
        on_cpu("spmv", name="b", matrix="ragged", size=9, partition="graph"),
    ]
    run = bench.run(*unsuited, ranks=2)
    assert cells(run.rows, "status", "reason") == [
        "skipped/partition: blocks needs a Laplacian's grid; use graph or rows",
        "skipped/partition: graph needs a square matrix; use rows",
    ]


def test_a_build_without_metis_skips_graph_and_splits_by_rows(bench):
    made(
        "METIS=no", "WERROR=1", f"BUILD={bench.folder}", bench.folder / "kernels/matrices/metis.c.o"
    )
    assert b"METIS_PartGraphKway" not in (bench.folder / "kernels/matrices/metis.c.o").read_bytes()
    benchmark = on_cpu("spmv", **system(bench, "a", chain(9)), partition=["auto", "graph"])
    run = bench.run(benchmark, ranks=2, fault="no-metis")
    assert cells(run.rows, "status", "layout") == ["ok/rows", "skipped/"]
    assert "needs METIS, which this build lacks; run `make setup`" in run.rows[1]["reason"]


PART_LINES = ["0", "1", "2", "2", "1", "0"]


def plan_with_parts(bench, content, **keys):
    (bench.folder / "a.part").write_bytes(content)
    keys = system(bench, "a", chain(6)) | {"partition": "a.part"} | keys
    return bench.call("plan", bench.config(on_cpu("spmv", **keys)), "--ranks=3", "--csv")


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(PART_LINES).encode(),
        ("\r\n".join(PART_LINES) + "\r\n\r\n  \r\n").encode("utf-8-sig"),
        "\r".join(PART_LINES).encode("utf-16"),
        "".join(f" {float(line):.18e}\t\n" for line in PART_LINES).encode(),
        gzip.compress("\n".join(["# from gpmetis", *PART_LINES]).encode(), mtime=0),
    ],
    ids=["no-newline", "windows", "utf-16", "numpy", "gzip"],
)
def test_the_forms_of_a_partition_file(bench, content):
    process = plan_with_parts(bench, content)
    rows = list(csv.DictReader(process.stdout.splitlines()))
    assert cells(rows, "layout", "halo_bytes", "neighbours") == ["file/32/2"], process.stderr


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (PART_LINES[:5], "5: the file ends after 5 parts, and the matrix has 6 rows"),
        ([*PART_LINES, "", "1"], "8: the matrix has only 6 rows, and the file goes on"),
        (["0", "1", "3"], "3: part 3 does not exist: 3 ranks have the parts 0 to 2"),
        (["0", "-1"], "2: part -1 does not exist"),
        (["0", "9" * 400], "2: part 999"),
        (["0", "", "1.5"], "3: '1.5' is no part number"),
        (["part"], "1: 'part' is no part number"),
        (["-nan"], "1: '-nan' is no part number"),
        (["0", "1 2"], "2: a line must hold one part number"),
    ],
)
def test_a_wrong_partition_file_is_refused_by_line(bench, lines, message, newline):
    process = plan_with_parts(bench, newline.join([*lines, ""]).encode("utf-8-sig"))
    assert process.returncode == 2
    assert f"a.part:{message}" in process.stderr


def test_a_partition_file_must_fit_each_rank_count_and_a_matrix_file(bench):
    content = "\n".join(PART_LINES).encode()
    fewer = plan_with_parts(bench, content, ranks=[3, 2])
    assert "a.part:3: part 2 does not exist: 2 ranks" in fewer.stderr
    assert "needs a matrix file" in plan_with_parts(bench, content, matrix="laplace2d").stderr
    empty = plan_with_parts(bench, b"")
    assert (empty.returncode, "a.part" in empty.stderr) == (2, True)


@pytest.mark.parametrize("peer", [1, 3, 7], ids=["face", "edge", "corner"])
def test_one_stale_side_of_a_box_is_wrong(bench, peer):
    """Of eight boxes, rank 0 shares a face with rank 1, an edge with 3 and a corner with 7."""
    keys = {"matrix": "laplace3d27", "size": 216, "seed": [1, 13]}
    benchmarks = [on_cpu("spmv", **keys), *(on_cpu(w, **keys, **SWEEPS) for w in ("jor", "cg"))]
    run = bench.run(*benchmarks, ranks=8, fault=f"stale-message@0,{peer}")
    assert cells(run.rows, "layout", "status") == ["blocks/ok", "blocks/wrong"] * 3, run.stderr


@pytest.mark.gpu
@pytest.mark.parametrize("comm", TRANSPORTS)
def test_the_gpu_variants_under_every_partition(bench, metis, monkeypatch, comm):
    """One job holds all, since it is slow to start. `tuned` takes every partition. The others take
    turns, so that each meets every transport and every partition."""
    monkeypatch.setenv("RANKBENCH_NO_PEAK", "1")
    matrix = islands(9)
    rows = matrix.shape[0]
    file = system(bench, "a", matrix)
    grid = {"name": "grid", "matrix": "laplace3d27", "size": 343}
    splits = [(file, "graph"), (file, scattered_parts(bench, "a", rows, 4)), (grid, "blocks")]
    few = {"tolerance": 0, "max_iters": 3}
    benchmarks = []
    for workload, (index, (keys, partition)) in itertools.product(WORKLOADS, enumerate(splits)):
        name = f"{workload}{index}"
        problem = on_cpu(workload, **keys, **({} if workload == "spmv" else few))
        others = [variant for variant in gpu_variants(workload) if variant != "tuned"]
        variants = ["tuned", *others[(index + TRANSPORTS.index(comm)) % 3 :: 3]]
        benchmarks += [
            problem | {"name": f"{name}-alone", "ranks": 1},
            problem | {"name": name, "variant": variants, "comm": comm, "partition": partition},
        ]
    exact = {"workload": "cg", "variant": "reproducible", "comm": comm, "min_samples": 1, **few}
    groups = [
        under_each_partition(bench, exact | keys | {"name": f"bits-{keys['name']}"}, size, [1, 4])
        for keys, size in ((file, rows), (grid, None))
    ]
    groups = [[keys for keys in group if keys["partition"] != "auto"] for group in groups]

    run = run_over(bench, comm, 4, *benchmarks, *itertools.chain(*groups))
    ran = [row for row in run.rows if "padding" not in row["reason"]]
    assert [row for row in ran if row["status"] != "ok"] == [], run.stderr
    assert {row["layout"] for row in ran} == {"rows", "blocks", "graph", "file"}
    values = {row["benchmark"]: float(row["value"]) for row in ran}
    for row in (row for row in ran if f"{row['benchmark']}-alone" in values):
        assert float(row["value"]) == pytest.approx(values[f"{row['benchmark']}-alone"], rel=1e-9)
    for group in groups:
        assert len({(bench.folder / keys["solution"]).read_bytes() for keys in group}) == 1
