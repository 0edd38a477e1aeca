"""Matrix Market files through `spmv`: public matrices, ordinary forms, near misses and limits."""

import csv
import functools
import gzip
import resource
import subprocess

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from declared import gpu_variants
from harness import BINARY

GENERAL = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = GENERAL + "3 3 4\n1 1 0.45\n2 1 1\n2 3 0.0015\n3 2 -20\n"
PLAIN = [[0.45, 0, 0], [1, 0, 0.0015], [0, -20, 0]]
SYMMETRIC = [[1, 2, 0], [2, 0, 3], [0, 3, 0]]
SKEW = [[0, -2, -5], [2, 0, -3], [5, 3, 0]]

REFUSED = {
    "mhd1280b.mtx": ":1: complex matrices are not supported",
    "skew_fp64.mtx": ":4: the value 'inf' is not finite",
}


def market(kind, body):
    return f"%%MatrixMarket matrix {kind}\n{body}"


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def packed(content):
    return gzip.compress(as_bytes(content), mtime=0)


def spmv(matrix, **keys):
    return {"workload": "spmv", "variant": "cpu", "matrix": str(matrix), **keys}


# name: (content, the matrix, its entries)
FORMS = {
    name: (content, PLAIN, 4)
    for name, content in {
        "clean": CLEAN,
        "crlf": CLEAN.replace("\n", "\r\n"),
        "cr": CLEAN.replace("\n", "\r"),
        "cr-in-many-blocks": CLEAN.replace("\n", "\r" + "% 1 1 1\r" * 20000),
        "cr-cr-lf": CLEAN.replace("\n", "\r\r\n"),
        "utf-16": ("% Zoë 矩阵 🙂\n" + CLEAN).replace("\n", "\r\n").encode("utf-16"),
        "utf-16-big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
        "utf-16-without-mark": CLEAN.encode("utf-16-le"),
        # At one of the two offsets, the end of a piece divides a surrogate pair.
        "utf-16-pairs": (f"%{'🙂' * 5000}x{'🙂' * 5000}\n" + CLEAN).encode("utf-16"),
        "utf-16-half-a-pair": ("% \ud83d\n" + CLEAN).encode("utf-16", "surrogatepass"),
        "utf-16-in-many-blocks": packed(CLEAN.replace("\n", "\n% é矩\n" * 20000).encode("utf-16")),
        "byte-order-mark": "\ufeff" + CLEAN,
        "tabs": CLEAN.replace(" ", "\t"),
        "padded": CLEAN.replace(" ", "   ").replace("\n", " \n  "),
        "upper-case": CLEAN.upper(),
        "lower-case": CLEAN.lower(),
        "one-percent-sign": CLEAN[1:],
        "double": CLEAN.replace("real", "double"),
        "comments-anywhere": "% by Zoë\n\n" + CLEAN.replace("\n", " % 1\n\n% 1 1 1\n \n"),
        "no-final-newline": CLEAN[:-1],
        "short-numbers": CLEAN.replace("0.45", ".45").replace("2 1 1", "+2 01 +1."),
        "fortran": CLEAN.replace("0.0015", "1.5D-03").replace("-20", "-0.2d+2"),
        "fortran-three-digits": CLEAN.replace("0.45", f"45{'0' * 99}.-101").replace(
            "-20", f"-0.{'0' * 100}2+102"
        ),
        "long-number": CLEAN.replace("0.45", "0.45" + "0" * 2000 + "1"),
        "longest-line": CLEAN + "%" * (256 * 1024 - 1) + "\n",
        "unsorted-repeated": GENERAL + "3 3 5\n3 2 -5\n2 3 .0015\n2 1 1\n3 2 -15\n1 1 .45\n",
        "gzip": packed(CLEAN),
        "gzip-in-two-members": packed(CLEAN[:55]) + packed(CLEAN[55:]),
    }.items()
} | {
    "lower": (market("coordinate real symmetric", "3 3 3\n1 1 1\n2 1 2\n3 2 3\n"), SYMMETRIC, 5),
    "upper": (market("coordinate real symmetric", "3 3 3\n1 1 1\n1 2 2\n2 3 3\n"), SYMMETRIC, 5),
    "mixed": (market("coordinate real hermitian", "3 3 3\n1 1 1\n1 2 2\n3 2 3\n"), SYMMETRIC, 5),
    "skew": (market("coordinate integer skew-symmetric", "3 3 3\n2 1 2\n3 1 5\n3 2 3\n"), SKEW, 6),
    "skew-upper": (
        market("coordinate real skew-symmetric", "2 2 1\n1 2 7\n"),
        [[0, 7], [-7, 0]],
        2,
    ),
    "pattern": (market("coordinate pattern general", "1 3 3\n1 3\n1 1\n1 3\n"), [[1, 0, 2]], 2),
    "explicit-zero": (GENERAL + "2 1 2\n1 1 0\n2 1 3\n", [[0], [3]], 2),
    "no-entries": (GENERAL + "2 2 0", [[0, 0], [0, 0]], 0),
    "array": (market("array real general", "2 3\n1\n2\n3\n4\n0\n6\n"), [[1, 3, 0], [2, 4, 6]], 6),
    "array-symmetric": (market("array integer symmetric", "3 3\n1\n2\n0\n0\n3\n0\n"), SYMMETRIC, 9),
    "array-skew": (market("array real skew-symmetric", "3 3\n2\n5\n3\n"), SKEW, 9),
}

LONG = GENERAL + "9 9 200000\n" + "1 2 3.25\n" * 200000

# name: (content, line, cause)
NEAR_MISSES = {
    "empty": ("", 1, "the file is empty"),
    "no-banner": (CLEAN[len(GENERAL) :], 1, "starts with a banner such as '%%MatrixMarket matrix"),
    "unbreakable-space": (CLEAN.replace(" ", "\xa0"), 1, "Market<no-break space U+00A0>"),
    "unbreakable-entry": (CLEAN.replace("2 1 1", "2\xa01 1"), 4, "'2<no-break space U+00A0>1'"),
    "quoted-value": (CLEAN.replace("0.45", "\u201c0.45\u201d"), 3, "<typographic quote U+201C>"),
    "latin-1": (CLEAN.replace("0.45", "0.45\xa0").encode("latin1"), 3, r"'0.45\xa0' is not"),
    "short-banner": (CLEAN.replace(" general", ""), 1, "the banner ends where 'general'"),
    "misspelt-banner": (CLEAN.replace("real", "rael"), 1, "the banner has 'rael'"),
    "long-banner": (CLEAN.replace("general", "general x"), 1, "unexpected 'x'"),
    "complex": (CLEAN.replace("real", "complex"), 1, "complex matrices are not supported"),
    "array-pattern": (market("array pattern general", "1 1\n"), 1, "cannot be a pattern"),
    "no-sizes": (GENERAL + "%\n", 2, "ends before the size line"),
    "two-sizes": (GENERAL + "3 3\n", 2, "lacks the number of entries"),
    "grouped-size": (GENERAL + "1,000 3 0\n", 2, "'1,000' is not a number of rows"),
    "no-rows": (GENERAL + "0 0 0\n", 2, "has no rows"),
    "oblong-symmetric": (market("array real symmetric", "2 3\n"), 2, "must be square, not 2 x 3"),
    "truncated": (CLEAN[:-8], 5, "truncated: it ends after 3 of 4 entries"),
    "truncated-line": (CLEAN[:-4], 6, "the value is missing"),
    "truncated-array": (market("array real general", "2 1\n1\n"), 3, "after 1 of 2 entries"),
    "truncated-gzip": (packed(CLEAN)[:-4], 7, "the gzip stream is truncated"),
    "truncated-long-gzip": (packed(LONG)[:-8], 200003, "the gzip stream is truncated"),
    "damaged-gzip": (packed(CLEAN)[:-8] + bytes(8), 1, "the gzip stream is damaged"),
    "index-zero": (CLEAN.replace("2 1 1", "0 1 1"), 4, "row index is 0, but indices start at 1"),
    "index-negative": (CLEAN.replace("2 1 1", "2 -1 1"), 4, "column index is -1"),
    "index-past": (CLEAN.replace("2 3 0", "2 4 0"), 5, "index 4 is past the matrix's 3 columns"),
    "index-wraps": (CLEAN.replace("2 1 1", f"{2**64 + 1} 1 1"), 4, "past the matrix's 3 rows"),
    "index-real": (CLEAN.replace("2 1 1", "2 1.5"), 4, "'1.5' is not a whole number"),
    "extra-entry": (CLEAN + "\n3 3 1\n", 8, "more entries than the 4 that the header announces"),
    "extra-entry-late": (LONG + "1 1 1\nx\n", 200003, "more entries than the 200000"),
    "junk": (CLEAN.replace("0.45", "0.45abc"), 3, "'0.45abc' is not a number"),
    "percent": (CLEAN.replace("0.45", "45%"), 3, "'45%' is not a number"),
    "half-exponent": (CLEAN.replace("0.45", "4.5e"), 3, "'4.5e' is not a number"),
    "hexadecimal": (CLEAN.replace("0.45", "0x1p3"), 3, "'0x1p3' is not a number"),
    "decimal-comma": (CLEAN.replace("0.45", "0,45"), 3, "write a decimal point"),
    "typeset-minus": (CLEAN.replace("-20", "\u221220"), 6, "'<typographic minus U+2212>20' is not"),
    "minus-in-utf-16": (CLEAN.replace("-20", "\u221220").encode("utf-16"), 6, "minus U+2212"),
    "junk-after-cr": (CLEAN.replace("-20", "x").replace("\n", "\r"), 6, "'x' is not a number"),
    "difference": (CLEAN.replace("0.45", "0.45-10"), 3, "'0.45-10' is not a number"),
    "imaginary-part": (CLEAN.replace("0.45", "0.45 2"), 3, "unexpected '2'"),
    "fraction": (CLEAN.replace("real", "integer"), 3, "'0.45' is not whole"),
    "valued-pattern": (CLEAN.replace("real", "pattern"), 3, "a line of a pattern holds"),
    "array-by-rows": (market("array real general", "1 2\n1 2\n"), 3, "holds one real value"),
    "nan": (CLEAN.replace("-20", "NaN"), 6, "'NaN' is not finite"),
    "infinity": (CLEAN.replace("-20", "-Infinity"), 6, "'-Infinity' is not finite"),
    "overflow": (CLEAN.replace("-20", "1e309"), 6, "'1e309' is not finite"),
    "sum-overflows": (GENERAL + "2 2 3\n1 1 1\n2 1 1e308\n2 1 1e308\n", 4, "(2, 1) is not finite"),
    "both-triangles": (
        market("coordinate real symmetric", "2 2 2\n2 1 5\n1 2 5\n"),
        4,
        "both (1, 2) and (2, 1) are listed",
    ),
    "skew-diagonal": (market("coordinate real skew-symmetric", "2 2 1\n1 1 5\n"), 3, "only zeros"),
}

PAST_LIMITS = {
    "entries": (GENERAL + f"9 9 {10**12}\n1 1 1\n", 2, "more than the limit of 10000000000"),
    "rows": (GENERAL + f"{10**9 + 1} 9 1\n1 1 1\n", 2, "more than the limit of 1000000000"),
    "columns": (GENERAL + f"9 {10**30} 1\n1 1 1\n", 2, "more than the limit of 1000000000"),
    "cells": (market("array real general", f"{10**6} {10**6}\n1\n"), 2, "more than the limit"),
    "announced": (GENERAL + f"{10**9} {10**9} {10**10}\n1 1 1\n", 3, "after 1 of 10000000000"),
    "line": (CLEAN + "%" * 256 * 1024 + "\n", 7, "longer than the limit of 256 KiB"),
    "blank-lines": (packed(CLEAN) + packed("\n" * 10**6) * 1000, None, "comments and blank lines"),
}


def write(folder, name, content):
    path = folder / f"{name}.mtx"
    path.write_bytes(as_bytes(content))
    return path


def expect_spmv_value(row, matrix):
    x = 1 + np.arange(matrix.shape[1]) % 7 / 8
    assert int(row["rows"]) == matrix.shape[0], row
    bound = 1e-13 * (abs(matrix) @ x).sum()
    assert abs(float(row["value"]) - (matrix @ x).sum()) <= bound, row


def expect_refusal(process, path, line, cause):
    assert process.returncode == 2, process.stderr
    assert (f"{path}:{line}: " if line else f"{path}:") in process.stderr
    assert cause in process.stderr


def public_matrices(data):
    with open(data / "matrices/expected.tsv", newline="", encoding="utf-8") as file:
        table = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return {row["file"]: row for row in table if row["file"] not in REFUSED}


def run_public(bench, data, ranks, variant):
    expected = public_matrices(data)
    benchmarks = [spmv(data / "matrices" / name, name=name, variant=variant) for name in expected]
    return expected, bench.run(*benchmarks, ranks=ranks)


def expect_public(row, expected):
    right = expected[row["benchmark"]]
    assert (row["status"], row["rows"], row["nnz"]) == ("ok", right["rows"], right["nnz"]), row
    error = abs(float(row["value"]) - float(right["sum_y"]))
    assert error <= 1e-12 * float(right["sum_abs_terms"]), row


@pytest.mark.parametrize("ranks", [1, 4])
def test_public_matrices(bench, data, ranks):
    expected, run = run_public(bench, data, ranks, "cpu")
    assert [row["benchmark"] for row in run.ok_rows()] == list(expected)
    for row in run.rows:
        expect_public(row, expected)


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 4])
def test_public_matrices_on_the_gpu(bench, data, ranks):
    expected, run = run_public(bench, data, ranks, gpu_variants("spmv"))
    assert run.code == 0, run.stderr
    ran = {(row["benchmark"], row["variant"]) for row in run.rows}
    assert ran == {(name, variant) for name in expected for variant in gpu_variants("spmv")}
    for row in run.rows:
        if row["variant"] in ("cusparse-sell", "cusparse-bsr") and row["status"] == "skipped":
            assert "padding" in row["reason"], row
        else:
            expect_public(row, expected)


@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize("name", REFUSED)
def test_public_matrices_are_refused_before_the_run(bench, data, name, ranks):
    run = bench.run(spmv("laplace2d", size=4), spmv(data / "matrices" / name), ranks=ranks)
    assert run.code == 2
    assert run.stderr.count(name + REFUSED[name]) == 1
    assert not run.folder.exists()


@pytest.mark.parametrize("ranks", [1, 4])
def test_ordinary_forms(bench, ranks):
    files = [spmv(write(bench.folder, name, form[0]), name=name) for name, form in FORMS.items()]
    rows = bench.run(*files, ranks=ranks).ok_rows()
    assert [row["benchmark"] for row in rows] == list(FORMS)
    for row in rows:
        _, dense, entries = FORMS[row["benchmark"]]
        assert int(row["nnz"]) == entries, row
        expect_spmv_value(row, np.array(dense, dtype=float))


def test_large_file_that_scipy_wrote(bench):
    """Each rank's rows take several messages."""
    random = np.random.default_rng(7)
    places = random.integers(3000, size=(2, 1_400_000))
    matrix = scipy.sparse.coo_array((random.normal(size=places.shape[1]), tuple(places)))
    scipy.io.mmwrite(bench.folder / "large.mtx", matrix)
    (row,) = bench.run(spmv("large.mtx"), ranks=2).ok_rows()
    assert int(row["nnz"]) == matrix.tocsr().nnz
    expect_spmv_value(row, matrix)


def test_value_beyond_f32_skips_only_that_type(bench):
    path = write(bench.folder, "huge", CLEAN.replace("-20", "1e39"))
    run = bench.run(spmv(path, dtype=["f32", "f64"]), ranks=2)
    assert [row["status"] for row in run.rows] == ["skipped", "ok"]
    assert "row 3 holds a value outside the range of f32" in run.rows[0]["reason"]


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(bench, name):
    content, line, cause = NEAR_MISSES[name]
    path = write(bench.folder, "matrix", content)
    expect_refusal(bench.call("plan", bench.config(spmv(path))), path, line, cause)


@functools.cache
def is_sanitized():
    return b"__asan_init" in BINARY.read_bytes()


def cap_memory():
    """AddressSanitizer reserves terabytes of address space, so it runs without the cap."""
    if not is_sanitized():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_limit_is_refused_within_a_gigabyte(bench, name):
    content, line, cause = PAST_LIMITS[name]
    path = write(bench.folder, "matrix", content)
    process = subprocess.run(
        bench.command("plan", bench.config(spmv(path))),
        env=bench.environment(env={"OMP_NUM_THREADS": "2"}),
        preexec_fn=cap_memory,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    expect_refusal(process, path, line, cause)
