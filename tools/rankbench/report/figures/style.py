"""One look for all figures: a variant has its colour and marker, a transport its dashes."""

import zlib
from typing import Any

from rankbench.results.cases import Case
from rankbench.results.workloads import Trait

# The palette of Okabe and Ito, with Paul Tol's wine and indigo. Variants that never meet in one
# workload may share a colour. Markers tell them apart without colour.
VERMILION, BLUE, GREEN, ORANGE = "#d55e00", "#0072b2", "#009e73", "#e69f00"
SKY, PURPLE, WINE, INDIGO = "#56b4e9", "#cc79a7", "#882255", "#332288"
BLACK, GREY = "#000000", "#888888"

VARIANTS = {
    "tuned": (VERMILION, "o"),
    "cub": (BLUE, "s"),
    "textbook": (BLACK, "X"),
    "library": (INDIGO, "2"),
    "atomic": (ORANGE, "v"),
    "shared": (GREEN, "^"),
    "shuffle": (PURPLE, "D"),
    "cub-block": (SKY, "P"),
    "cub-atomic": (INDIGO, "x"),
    "cub-reproducible": (INDIGO, "+"),
    "reproducible": (WINE, "*"),
    "cusparse": (BLUE, "p"),
    "cusparse-alg2": (SKY, "h"),
    "cusparse-sell": (GREEN, "d"),
    "cusparse-bsr": (WINE, "8"),
    "cusparse-op": (INDIGO, "1"),
    "csr-scalar": (ORANGE, "<"),
    "csr-vector": (PURPLE, ">"),
    "cpu": (GREY, "H"),
}
SPARES = ((INDIGO, "D"), ("#999933", "^"), ("#44aa99", "v"), ("#aa4499", "s"), ("#cc6677", "d"))
# In the figures that compare partitions, each of which shows one variant.
PARTITIONS = {
    "rows": (BLUE, "s"),
    "blocks": (VERMILION, "o"),
    "graph": (GREEN, "^"),
    "file": (PURPLE, "D"),
    "auto": (BLACK, "x"),
}
# The dashes of a line, and the fill of a marker.
TRANSPORTS = {
    "mpi": ("-", "full"),
    "mpi-gpu": ("--", "left"),
    "nccl": ("-.", "bottom"),
    "nvshmem": (":", "right"),
    "ipc": ((0, (5, 1, 1, 1, 1, 1)), "top"),
}
# In the figures that compare transports and algorithms, a transport has a colour too.
TRANSPORT_COLOURS = {
    "mpi": GREY,
    "mpi-gpu": BLACK,
    "nccl": GREEN,
    "nvshmem": BLUE,
    "ipc": VERMILION,
}
# A named allreduce algorithm has its own marker, in place of the variant's.
ALGORITHMS = {"native": "s", "one-shot": "^", "two-shot": "v", "ring": "D", "tree": "P"}
GROUP_DASHES = ("-", (0, (3, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))

GUIDE: dict[str, Any] = {"color": "#444444", "linewidth": 0.8, "zorder": 1.8}
DASHED = GUIDE | {"linestyle": (0, (6, 2))}
DOTTED = GUIDE | {"linestyle": (0, (1, 2))}
OFF_SCALE = GUIDE | {"color": GREY, "linestyle": (0, (4, 1, 1, 1))}
STRIPE = "#f1f1f1"  # behind every other row, where a row has a lane for each group of runs
MARKER_ONLY: dict[str, Any] = {"marker": "o", "linestyle": ""}
PREDICTED: dict[str, Any] = {
    "linestyle": (0, (2.5, 1.5)),
    "markerfacecolor": "white",
    "markeredgewidth": 0.9,
    "zorder": 1.85,  # below what was measured
}
BAND_ALPHA = 0.14
# The name and look of each term of a prediction.
TERMS: dict[str, tuple[str, dict[str, Any]]] = {
    "compute_us": ("compute", {"color": BLACK, "marker": "o"}),
    "halo_us": ("halo", {"color": GREEN, "marker": "s"}),
    "allreduce_us": ("allreduce", {"color": PURPLE, "marker": "^"}),
}
SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.6,
    "text.hinting": "no_hinting",  # fitting letters to pixels is slow, and is not seen at 300 dpi
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "svg.fonttype": "none",  # text stays text, for searching and editing
    "svg.hashsalt": "rankbench",  # the same results give the same file
}


def look(case: Case) -> tuple[str, str]:
    """Its variant's colour and marker. A user's own gets them from its name, or the next free."""
    spares: dict[str, int] = {}
    for name in dict.fromkeys([*case.declaration.variants, case.variant]):
        if name not in VARIANTS:
            start = zlib.crc32(name.encode())
            choices = ((start + step) % len(SPARES) for step in range(len(SPARES)))
            spares[name] = min(choices, key=list(spares.values()).count)
    return VARIANTS.get(case.variant) or SPARES[spares[case.variant]]


def line_style(case: Case) -> dict[str, Any]:
    colour, marker = look(case)
    dashes, fill = TRANSPORTS.get(case.setting("comm"), TRANSPORTS["mpi"])
    return {
        "color": colour,
        "marker": ALGORITHMS.get(case.algorithm, marker),
        "linestyle": dashes,
        "fillstyle": fill,
        "markerfacecoloralt": "white",
        "markeredgewidth": 0.7,
        "zorder": 3 if case.has(Trait.TUNED) else 2,
    }


def transport_style(case: Case) -> dict[str, Any]:
    colour = TRANSPORT_COLOURS.get(case.setting("comm")) if case.has(Trait.TUNED) else None
    return line_style(case) | ({"color": colour} if colour else {})


def earlier_style(age: int, keep_dashes: bool) -> dict[str, Any]:
    """What changes for a group of runs that `age` later ones follow."""
    dashes = {} if keep_dashes else {"linestyle": GROUP_DASHES[age % len(GROUP_DASHES)]}
    return {"alpha": 0.9 / (1 + age**0.7), "zorder": 1.9, **dashes} if age else {}


def group_style(style: dict[str, Any], with_line: bool) -> dict[str, Any]:
    """For the legend: a series' style without its variant."""
    mark = {"linestyle": style["linestyle"], "linewidth": 2.2} if with_line else MARKER_ONLY
    return {"color": BLACK, "alpha": style.get("alpha"), **mark}
