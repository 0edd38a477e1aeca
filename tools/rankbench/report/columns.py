"""Keeps a plug-in's parameter from taking the place of a column in the report's CSV files."""

from rankbench.results.cases import SPLIT_COLUMNS

# Those that results.csv lacks. Its own columns are refused as names of parameters.
OWN_COLUMNS = {
    "against", "against_us", "allreduce_us", "among", "base_ranks", "baseline_setup_us",
    "comm_share", "compute_us", "efficiency", "entrant", "gain_us", "gpu_hours", "halo_us", "high",
    "high_us", "lead", "low", "low_us", "machine", "node_hours", "place", "predicted",
    "products_to_repay", "relative_time", "rows_per_rank", "run", "run_group", "runner_up",
    "self_test_error", "self_test_extrapolates", "series", "shared", "solves", "speedup", "tied",
    "time_us", "tuning", "winner", "wins",
}  # fmt: skip


def parameter_column(name: str) -> str:
    return f"parameter_{name}" if name in OWN_COLUMNS or name in SPLIT_COLUMNS else name
