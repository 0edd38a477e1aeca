"""Asks `rankbench plan` about a config that a test spells out byte by byte."""

import csv
import io


def write(bench, content, name="study.yaml"):
    path = bench.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def cases_of(bench, name, *flags, **options):
    planned = bench.call("plan", name, "--csv", *flags, **options)
    assert planned.returncode == 0, planned.stderr
    return list(csv.DictReader(io.StringIO(planned.stdout)))


def cases(bench, content, *flags, **options):
    return cases_of(bench, write(bench, content), *flags, **options)


def cells(rows, *columns):
    return ["/".join(row[column] for column in columns) for row in rows]


def refusal(bench, content, *flags):
    planned = bench.call("plan", write(bench, content), *flags)
    assert (planned.returncode, planned.stdout) == (2, ""), planned.stderr
    return planned.stderr


def write_matrix(bench, name):
    write(bench, "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 2\n2 2 4\n", name)
