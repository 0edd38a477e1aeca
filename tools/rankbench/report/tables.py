"""The derived tables, as rows for CSV files."""

import math
from collections.abc import Iterator

from rankbench.report.analysis.findings import Findings, Standings
from rankbench.report.analysis.scaling import Curve, communication_share
from rankbench.report.analysis.speedup import against_first
from rankbench.report.columns import parameter_column
from rankbench.results.cases import Case
from rankbench.results.table import Cell

Row = dict[str, Cell]

STEPS = ("iterations", "us_per_iteration")
MESSAGES = ("message_bytes", "algbw_gb_per_s", "busbw_gb_per_s")


def derived_tables(findings: Findings) -> dict[str, list[Row]]:
    """By file name, without those that would be empty."""
    makers = {
        "cases": _cases,
        "winners": _winners,
        "speedups": _speedups,
        "scaling": _scaling,
        "predicted": _predicted,
        "partitions": _partitions,
        "transports": _transports,
        "allocation": _allocation,
        "setup": _setup,
    }
    tables = {
        name: [
            row | {"run_group": standings.label}
            for section in findings.sections
            for standings in section.standings
            for row in make(standings)
        ]
        for name, make in makers.items()
    }
    tables["ratios"] = list(_ratios(findings))
    tables["health"] = list(_health(findings))
    tables["troubles"] = [
        _about(case)
        | {"status": case.status, "reason": case.reason}
        | _origin(case)
        | _parameters(case.settings)
        for case in findings.troubles
    ]
    return {f"{name}.csv": rows for name, rows in tables.items() if rows}


def _about(case: Case) -> Row:
    return {"benchmark": case.benchmark, "workload": case.workload, "machine": case.run.machine}


def _parameters(settings: dict[str, str]) -> Row:
    return {parameter_column(name): value for name, value in settings.items()}


def _origin(case: Case) -> Row:
    return {"run": str(case.run.folder), "case": case.case}


def _problem(standings: Standings, case: Case) -> Row:
    conditions = {name: case.setting(name) for name in standings.benchmark.conditions}
    return {"size": case.size, "ranks": case.ranks, **_parameters(conditions)}


def _transport(case: Case) -> Row:
    """With the algorithm, where the case has that key."""
    algorithm: Row = {"allreduce": case.setting("allreduce")} if case.uses("allreduce") else {}
    return {"comm": case.setting("comm"), **algorithm}


def _split(case: Case) -> Row:
    """Nothing for a workload without layouts. An older folder has only the layout."""
    if not case.halo_bytes >= 0:
        return {"layout": case.layout} if case.layout else {}
    halo: Row = {"halo_bytes": int(case.halo_bytes), "neighbours": case.neighbours}
    return {"layout": case.layout, **halo, "partition_us": case.partition_us}


def _cases(standings: Standings) -> Iterator[Row]:
    for case in (case for case in standings.benchmark.all_cases if case.succeeded):
        speedup = standings.speedups.get(case)
        yield {
            **_about(case),
            "variant": case.variant,
            "time_us": case.time_us,
            "low_us": case.interval_us[0],
            "high_us": case.interval_us[1],
            "gb_per_s": case.gb_per_s,
            "baseline": speedup.baseline.variant if speedup else "",
            "speedup": speedup.ratio if speedup else math.nan,
            "shared": case.shared,
            **_origin(case),
            **_parameters(case.settings),
            "preempted": case.preempted,
            "status": case.status,
            **({name: getattr(case, name) for name in MESSAGES} if case.message_bytes >= 0 else {}),
            **({name: getattr(case, name) for name in STEPS} if case.is_timed_to_solution else {}),
            **_split(case),
        }


def _winners(standings: Standings) -> Iterator[Row]:
    for among, contests in (
        ("all", standings.contests),
        ("strategies", standings.strategy_contests),
    ):
        for contest in contests:
            yield {
                **_about(contest.case),
                "among": among,
                "winner": contest.winner,
                "tied": "" if contest.winner else " ".join(contest.leaders),
                "runner_up": contest.runner_up,
                "lead": contest.lead,
                "time_us": contest.case.time_us,
                "tuning": standings.benchmark.tuning_of(contest.case),
                "shared": contest.shared,
                **_problem(standings, contest.case),
            }


def _speedups(standings: Standings) -> Iterator[Row]:
    for mean in standings.mean_speedups:
        yield {
            **_about(mean.speedups[0].case),
            "entrant": mean.entrant,
            "baseline": mean.baseline,
            "cases": len(mean.ratios),
            "geometric_mean": mean.mean,
            "least": min(mean.ratios),
            "most": max(mean.ratios),
        }


def _scaling(standings: Standings) -> Iterator[Row]:
    for curve in standings.curves:
        for case in curve.cases:
            counts = case in curve.points
            yield {
                **_about(case),
                "variant": case.variant,
                **_transport(case),
                "nodes": case.nodes,
                "time_us": case.time_us,
                "base_ranks": curve.points[0].ranks if counts else "",
                "speedup": curve.speedup(case) if counts else math.nan,
                "efficiency": curve.efficiency(case) if counts else math.nan,
                "comm_share": communication_share(case) if counts else math.nan,
                "shared": case.shared,
                **_problem(standings, case),
                **_partition_of(standings, curve, case),
                **_split(case),
            }


def _partition_of(standings: Standings, curve: Curve, case: Case) -> Row:
    """The curve's, also for the one rank that it shares with the curves of other partitions."""
    last = standings.benchmark.settings_of(curve.cases[-1])
    own = case.settings if case.ranks > 1 else last
    return {"partition": own["partition"]} if case.layout and "partition" in own else {}


def _partitions(standings: Standings) -> Iterator[Row]:
    for contest in standings.partition_contests:
        for place, (name, case) in enumerate(contest.places.items(), 1):
            yield {
                **_about(case),
                "variant": case.variant,
                **_transport(case),
                "place": place,
                "wins": name in contest.leaders,
                "time_us": case.time_us,
                "relative_time": case.time_us / contest.case.time_us,
                **_split(case),
                "tuning": standings.benchmark.tuning_of(case),
                "shared": case.shared,
                **_problem(standings, case),
            }


def _transports(standings: Standings) -> Iterator[Row]:
    for entries in (own for ranking in standings.transports for own in ranking.sizes.values()):
        for place, entry in enumerate(entries, 1):
            case = entry.case
            yield {
                **_about(case),
                "variant": case.variant,
                **_transport(case),
                "message_bytes": int(case.message_bytes),
                "place": place,
                "leads": entry.leads,
                "time_us": case.time_us,
                "relative_time": case.time_us / entries[0].case.time_us,
                "speedup_over_nccl": entry.over_nccl,
                "shared": case.shared,
                **_problem(standings, case),
            }


def _allocation(standings: Standings) -> Iterator[Row]:
    for each in standings.allocations:
        for cost in each.costs:
            case = cost.case
            yield {
                "benchmark": case.benchmark,
                "variant": case.variant,
                "comm": case.setting("comm"),
                "ranks": cost.ranks,
                "nodes": cost.nodes,
                "time_us": cost.time_us,
                "efficiency": cost.efficiency,
                "node_hours": cost.node_hours,
                "gpu_hours": cost.gpu_hours,
                "predicted": cost.predicted,
                "low_us": cost.band_us[0],
                "high_us": cost.band_us[1],
                "rows_per_rank": cost.rows / cost.ranks,
                "solves": cost.runs,
                "iterations": case.iterations or "",
                "shared": case.shared,
                "tuning": standings.benchmark.tuning_of(case),
                **_transport(case),
                **_about(case),
                **(_problem(standings, case) | {"ranks": cost.ranks}),
                **_partition_of(standings, each.curve, case),
                **({"layout": case.layout} if case.layout and not cost.predicted else {}),
            }


def _predicted(standings: Standings) -> Iterator[Row]:
    for each in standings.outlook.predictions:
        base = each.base
        yield {
            "benchmark": base.benchmark,
            "variant": base.variant,
            "comm": base.setting("comm"),
            "ranks": each.ranks,
            "time_us": each.time_us,
            "low_us": each.band_us[0],
            "high_us": each.band_us[1],
            "efficiency": each.efficiency,
            "gpu_hours": each.gpu_hours,
            "run_group": standings.label,
            **_about(base),
            **_parameters({name: text for name, text in base.settings.items() if name != "ranks"}),
            **each.terms_us,
            "base_ranks": base.ranks,
            "self_test_error": each.self_test.error,
            "self_test_extrapolates": each.self_test.extrapolates,
            "wins": standings.outlook.rivals(each)[0] is each,
        }


def _setup(standings: Standings) -> Iterator[Row]:
    for case, speedup in standings.speedups.items() if standings.repays_setup else []:
        runs = speedup.runs_to_repay
        yield {
            **_about(case),
            "entrant": standings.benchmark.entrant(case),
            "tuning": standings.benchmark.tuning_of(case),
            "baseline": speedup.baseline.variant,
            "setup_us": case.setup_us,
            "baseline_setup_us": speedup.baseline.setup_us,
            "gain_us": speedup.baseline.time_us - case.time_us,
            "products_to_repay": runs if runs < math.inf else "",
            **_problem(standings, case),
        }


def _ratios(findings: Findings) -> Iterator[Row]:
    for section in findings.sections:
        groups = [standings.benchmark.cases for standings in section.standings]
        for case, ratio in against_first(groups, lambda case: case.identity).items():
            yield {
                **_about(case),
                "run_group": section.standings_of[case].label,
                "against": section.standings[0].label,
                "time_us": case.time_us,
                "against_us": ratio.baseline.time_us,
                "speedup": ratio.ratio,
                **_origin(case),
                **_parameters(case.settings),
            }


def _health(findings: Findings) -> Iterator[Row]:
    for health in findings.health:
        row = dict(vars(health))
        device = row.pop("device")
        place = {name: getattr(device, name) for name in ("host", "bus_id", "uuid", "cpus")}
        yield place | {"workload": health.workload, "rank": device.rank} | row
