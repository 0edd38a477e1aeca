"""Writes result folders with known numbers, and calls `report` and `compare` on them."""

import csv
import hashlib
import os
import subprocess
import sys
from unittest import mock
from xml.etree import ElementTree

import yaml

from harness import ROOT
from rankbench.report import sentences, status, summary
from rankbench.report.analysis.findings import analyse
from rankbench.report.figures.gallery import Gallery, Painter, Pictures, draw_gallery
from rankbench.report.page import render_page
from rankbench.report.tables import derived_tables
from rankbench.results.cases import read_cases
from rankbench.results.run import find_runs

GPUS_PER_NODE = 4
METHODS = [
    "variant",
    "comm",
    "cache",
    "timer",
    "block_size",
    "accumulator",
    "storage",
    "tile",
    "partition",
]
PARAMETERS = [*METHODS, "dtype", "size", "scaling", "ranks", "seed", "op", "matrix", "tolerance"]
DEFAULTS = {"comm": "mpi", "cache": "cold", "dtype": "f64", "scaling": "strong", "seed": 1}
BASELINES = {"reduce": "cub", "spmv": "cusparse", "stream": "cpu", "collective": "cpu"}
# A case's samples, as multiples of its spread around the median.
OFFSETS = (0, 1, -1, 0.2, -0.2, 0.4, -0.4, 0.6, -0.6, 0.8, -0.8)


def case(variant, median_us, size=2**20, ranks=1, workload="reduce", **columns):
    """A row of results.csv. `spread`, `times`, `compute` and `history` shape the other files."""
    row = {"benchmark": workload, "workload": workload, "variant": variant, **DEFAULTS}
    row |= {"size": size, "ranks": ranks, "timer": "wall", "status": "ok", "reason": ""}
    row |= {"gpus": 0 if variant == "cpu" else ranks, "nodes": -(-ranks // GPUS_PER_NODE)}
    row |= {"shared_gpu": "false", "shared_cores": "false", "spread": 0.002} | columns
    row.setdefault("global_size", size * ranks if row["scaling"] == "weak" else size)
    row.setdefault("baseline", BASELINES.get(workload, "textbook"))
    identity = repr([row.get(name) for name in ("benchmark", "workload", *PARAMETERS)])
    row.setdefault("case", hashlib.sha256(identity.encode()).hexdigest()[:16])
    row["median_us"] = median_us
    if median_us is not None:
        row.setdefault("times", [median_us * (1 + row["spread"] * step) for step in OFFSETS])
        row |= {"ci95_low_us": min(row["times"]), "ci95_high_us": max(row["times"])}
    if "bytes" in row:
        row["gb_per_s"] = row["bytes"] / median_us / 1e3
        row["peak_gb_per_s"] = ranks * (3000 if row["gpus"] else 100)
        row["pct_of_peak"] = 100 * row["gb_per_s"] / row["peak_gb_per_s"]
    return row


def place(rank, gpu):
    host, slot = f"node{rank // GPUS_PER_NODE:03}", rank % GPUS_PER_NODE
    row = {"rank": rank, "host": host, "numa": slot // 2, "cpus": f"{8 * slot}-{8 * slot + 7}"}
    card = {"gpu_bus_id": f"0000:{slot + 1}b:00.0", "gpu_uuid": f"GPU-{rank:08x}", "gpu_name": gpu}
    return row | (card if gpu else {}) | {"attempt": 0}


def write_csv(path, rows, **dialect):
    columns = dict.fromkeys(name for row in rows for name in row)
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, **dialect)
        writer.writeheader()
        writer.writerows(rows)


def write_run(folder, cases, gpu="NVIDIA H100 80GB HBM3", places=None, **record):
    """`places` changes the placement of some ranks, and `record` keys of run.yaml."""
    folder.mkdir(parents=True)
    ranks = max(row["ranks"] for row in cases)
    placed = [place(rank, gpu) | (places or {}).get(rank, {}) for rank in range(ranks)]
    tables = {"placement": placed, "results": [], "samples": [], "ranks": [], "residuals": []}
    for row in map(dict, cases):
        key = {"case": row["case"], "attempt": row.pop("attempt", 0)}
        del row["spread"]
        tables["samples"] += [key | {"time_us": time} for time in row.pop("times", [])]
        tables["residuals"] += [
            key | {"sweep": s, "residual": r} for s, r in row.pop("history", [])
        ]
        for where, time in zip(placed, row.pop("compute", []), strict=False):
            tables["ranks"].append(where | key | {"compute_us": time, "clock_mhz": 1980})
        tables["results"].append(row | key)
    for name, rows in tables.items():
        if rows:
            write_csv(folder / f"{name}.csv", rows)
    content = {
        "format": 1,
        "name": "known",
        "command": ["rankbench", "run", "known.yaml"],
        "started": "2026-01-01T00:00:00Z",
        "job_ranks": ranks,
        "nodes": -(-ranks // GPUS_PER_NODE),
        "planned_cases": len(cases),
        "parameters": [name for name in PARAMETERS if any(name in row for row in cases)],
        "method_parameters": METHODS,
        "defaults": {row["workload"]: DEFAULTS | {"storage": "auto"} for row in cases},
        "build": {"version": "1.0.0", "commit": "abc1234"},
        "libraries": {"mpi": "Open MPI v4.1.6", "driver": "580.10"},
        "devices": [{"name": gpu, "l2_bytes": 50 * 2**20} for _ in placed if gpu],
        "cpu": "A CPU",
        "attempts": [{"attempt": 0, "hosts": sorted({where["host"] for where in placed})}],
    }
    (folder / "run.yaml").write_text(yaml.safe_dump(content | record), encoding="utf-8")
    return folder


class Analysis:
    """What a report says, without the time that its figures take."""

    def __init__(self, *folders, solves=0):
        runs = find_runs(folders)
        self.findings = analyse(runs, read_cases(runs), slow_threshold=0.08, solves=solves)
        self.tables = derived_tables(self.findings)
        pairs = [(part, own) for part in self.findings.sections for own in part.standings]
        self.summary = [summary.summarize(*pair) for pair in pairs]
        self.alerts = [*status.wrong_results(self.findings, 10), *status.alerts(self.findings, 10)]
        self.sentences = [sentences.answer(*pair) for pair in pairs]
        caveats = [text for _, own in pairs for text in sentences.caveats(own)]
        self.text = "\n".join([*self.alerts, *self.sentences, *caveats])

    def rows(self, table, **wanted):
        rows = self.tables.get(f"{table}.csv", [])
        return [row for row in rows if wanted.items() <= row.items()]

    def column(self, table, name, **wanted):
        return [row[name] for row in self.rows(table, **wanted)]


def page_without_figures(*folders):
    findings = Analysis(*folders).findings
    nothing = dict.fromkeys(findings.sections, Pictures([], [], 0))
    return render_page(findings, Gallery([], nothing), [])


def plots_of(analysis, everything=True):
    """By file name, as data: drawing is slow."""

    def keep(painter):
        kept.update({picture.name: plot for picture, plot in painter.planned.items()})

    kept = {}
    with mock.patch.object(Painter, "paint", keep):
        draw_gallery(analysis.findings, None, everything)
    return kept


def svg_texts(path):
    return {text.text for text in ElementTree.parse(path).iterfind(".//{*}text")}


def tool(*arguments):
    """As the binary starts it."""
    return subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-m", "rankbench", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT / "tools")},
        capture_output=True,
        text=True,
        check=False,
    )
