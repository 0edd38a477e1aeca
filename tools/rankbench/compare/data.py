"""Puts a comparison into data for programs: rows of a CSV file, and JSON."""

import json
import math
from collections import Counter
from dataclasses import asdict

from rankbench.compare.comparison import Comparison
from rankbench.compare.verdicts import FAILING, Change, Verdict
from rankbench.results.cases import Case
from rankbench.results.run import Run
from rankbench.results.table import Cell

JSON_FORMAT = 1  # a new key leaves it as it is


def table_row(change: Change) -> dict[str, Cell]:
    case = change.case
    return {
        "verdict": change.verdict.value,
        "benchmark": case.benchmark,
        "workload": case.workload,
        "old_status": change.old.status if change.old else "",
        "new_status": change.new.status if change.new else "",
        "old_us": change.old_us,
        "new_us": change.new_us,
        "ratio": change.ratio,
        "p_value": change.p_value,
        **{
            f"{side}_layout": own.layout
            for side, own in (("old", change.old), ("new", change.new))
            if own and own.layout
        },
        **case.settings,
    }


def as_json(comparison: Comparison) -> str:
    counts = Counter(change.verdict for change in comparison.changes)
    content = {
        "format": JSON_FORMAT,
        "verdict": "fail" if comparison.causes else "pass",
        "exit_code": comparison.exit_code,
        "causes": [
            {"cause": cause.name, "cases": cause.cases, "folders": [*map(str, cause.folders)]}
            for cause in comparison.causes
        ],
        # 7% is kept as 0.07, and 100 times that is not quite 7.
        "threshold_percent": round(100 * comparison.tolerance.fraction, 10),
        "floor_us": comparison.tolerance.floor_us,
        "old_runs": [*map(_run, comparison.old)],
        "new_runs": [*map(_run, comparison.new)],
        "counts": {verdict.value: counts[verdict] for verdict in Verdict},
        "cases": [*map(_change, comparison.changes)],
    }
    return json.dumps(content, indent=1, allow_nan=False) + "\n"


def _run(run: Run) -> dict[str, str]:
    return {"folder": str(run.folder), "machine": run.machine, "started": run.started}


def _change(change: Change) -> dict[str, object]:
    case = change.case
    return {
        "verdict": change.verdict.value,
        "fails": change.verdict in FAILING,
        "benchmark": case.benchmark,
        "workload": case.workload,
        "variant": case.variant,
        "parameters": {name: text for name, text in case.settings.items() if name != "variant"},
        "old_us": _number(change.old_us),
        "new_us": _number(change.new_us),
        "ratio": _number(change.ratio),
        "p_value": _number(change.p_value),
        "old": _side(change.old) if change.old else None,
        "new": _side(change.new) if change.new else None,
        "gpus": [
            asdict(gpu.device) | {"old_us": _number(gpu.old_us), "new_us": _number(gpu.new_us)}
            for gpu in change.gpus
        ],
    }


def _side(case: Case) -> dict[str, object]:
    return {
        "folder": str(case.run.folder),
        "case": case.case,
        "status": case.status,
        "reason": case.reason,
        "layout": case.layout,
        "setup_us": _number(case.setup_us),
    }


def _number(value: float) -> float | None:
    """JSON has no NaN and no infinity."""
    return value if math.isfinite(value) else None
