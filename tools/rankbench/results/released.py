"""Declarations for released folders, whose run.yaml has no `workloads`. The table never grows."""

from rankbench.results.workloads import Trait, Variant, Workload

STRATEGIES = {
    "atomic": "an atomic from each thread",
    "shared": "a tree in shared memory, then a second kernel",
    "shuffle": "warp shuffles, then the last block to finish",
    "cub-block": "cub::BlockReduce, then an atomic from each block",
    "cub": "a separate pass by cub::DeviceReduce",
}
OTHERS = {
    "reproducible": "the exact sum: the same bits on any ranks, shape and transport",
    "csr-scalar": "a thread for each row",
    "csr-vector": "part of a warp for each row",
    "cusparse": "cuSPARSE on CSR, algorithm 1",
    "cusparse-alg2": "cuSPARSE on CSR, algorithm 2",
    "cusparse-sell": "cuSPARSE on sliced ELL",
    "textbook": "the plain GPU form, not tuned",
    "cpu": "on the host's cores",
}


def _workload(size_unit: str, tuned: str, *traits: Trait, run_name: str = "run") -> Workload:
    variants = {name: Variant(text) for name, text in OTHERS.items()}
    for name, text in STRATEGIES.items():
        variants[name] = Variant(text, frozenset({Trait.STRATEGY}))
    variants["tuned"] = Variant(tuned, frozenset({Trait.TUNED}))
    return Workload("", size_unit, run_name, frozenset(traits), variants)


WORKLOADS = {
    "stream": _workload("elements", "16-byte accesses, several in flight"),
    "reduce": _workload("elements", "one launch, with wide loads", Trait.ERROR_VARIES),
    "spmv": _workload(
        "rows", "a format chosen for the matrix", Trait.REUSES_SETUP, run_name="SpMV call"
    ),
    "jacobi1d": _workload("points", "temporal blocking, 16 sweeps deep"),
    "jacobi2d": _workload(
        "points a side", "temporal blocking, 8 or 12 sweeps deep", Trait.SQUARE_MESH
    ),
    "jor": _workload("rows", "the tuned SpMV with the update as its epilogue"),
    "pi-quad": _workload("intervals", "32 intervals over one division", Trait.COMPUTE_BOUND),
    "pi-mc": _workload("points", "Philox with its constant rounds hoisted", Trait.COMPUTE_BOUND),
    "collective": _workload("elements", "from GPU memory", Trait.NETWORK_ONLY),
}
# What these workloads' ranks held before results.csv had the column `layout`.
LAYOUTS = dict.fromkeys(("spmv", "jor", "cg", "jacobi2d"), "rows")
USERS_OWN = _workload("elements", "")


def released_workload(name: str) -> Workload:
    return WORKLOADS.get(name, USERS_OWN)
