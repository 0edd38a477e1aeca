"""The includes of the C and CUDA sources have no cycle, and point the way that the design says."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

from harness import BUILD
from making import output_of

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("bench", "kernels", "include")
SUFFIXES = (".c", ".h", ".cu", ".cuh")
INCLUDE = re.compile(r'^\s*#\s*(?:include|define\s+TYPED_FILE)\s*["<]([^">]+)[">]', re.MULTILINE)

Edge = tuple[str, str]

# From the bottom up. A layer includes only itself and those below it.
LAYERS = (
    "include/",
    "kernels/core/",
    "kernels/primitives/",
    "kernels/distributed/",
    "kernels/krylov/",
    "kernels/matrices/",
    "kernels/lib/",
    "kernels/workloads/",
)
# Those that know no trial, no setting and no global.
LIBRARY_LAYERS = LAYERS[1:6]

# Besides, the files under a folder include nothing whose path starts like one of these.
FORBIDDEN = {
    "bench/": ("kernels/workloads/",),
    "kernels/": ("bench/",),
    "kernels/matrices/": ("kernels/krylov/",),
    "kernels/matrices/files/": tuple(
        f"kernels/matrices/{name}.h" for name in ("generator", "matrix", "source")
    ),
    "kernels/matrices/generator.": ("kernels/matrices/files/", "kernels/distributed/"),
}
for height, layer in enumerate(LAYERS):
    FORBIDDEN[layer] = (*FORBIDDEN.get(layer, ()), *LAYERS[height + 1 :], "bench/")
for layer in LAYERS[:-2]:
    FORBIDDEN[layer] += ("kernels/workload.h",)


def resolve(source: Path, name: str) -> str:
    """A header of the project as its path from the root, and any other as it is written."""
    for folder in (source.parent, ROOT, ROOT / "include"):
        if (folder / name).is_file():
            return (folder / name).resolve().relative_to(ROOT).as_posix()
    return name


@pytest.fixture(scope="module")
def includes() -> list[Edge]:
    edges = [
        (source.relative_to(ROOT).as_posix(), resolve(source, name))
        for folder in FOLDERS
        for source in sorted((ROOT / folder).rglob("*"))
        if source.suffix in SUFFIXES
        for name in INCLUDE.findall(source.read_text(encoding="utf-8"))
    ]
    assert ("kernels/registry.c", "kernels/workload.h") in edges
    return edges


def module_cycles(includes: list[Edge]) -> list[str]:
    """A module is the files whose paths differ only in the suffix."""
    uses: dict[str, list[str]] = defaultdict(list)
    for source, header in includes:
        user, used = source.rpartition(".")[0], header.rpartition(".")[0]
        if (ROOT / header).is_file() and used not in (user, *uses[user]):
            uses[user].append(used)
    cycles = []
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            cycles.append(" -> ".join(cycle))
            uses[cycle[0]].remove(cycle[1])
        else:
            return cycles


def workload_of(path: str) -> str | None:
    match = re.match(r"kernels/workloads/([^/]+)/", path)
    return match[1] if match else None


def test_modules_have_no_include_cycle(includes: list[Edge]) -> None:
    cycles = module_cycles(includes)
    assert not cycles, "\n".join(cycles)


def test_a_cycle_through_a_source_file_is_found() -> None:
    team, error = "kernels/distributed/team", "kernels/core/error"
    one_way = [(f"{team}.c", f"{team}.h"), (f"{team}.h", f"{error}.h")]
    assert module_cycles(one_way) == []
    assert len(module_cycles([*one_way, (f"{error}.c", f"{team}.h")])) == 1


def test_what_one_gpu_needs_reaches_no_mpi(includes: list[Edge]) -> None:
    folders = ("kernels/core/", "kernels/primitives/", "kernels/krylov/")
    reached = {source for source, _ in includes if source.startswith(folders)}
    while more := {header for source, header in includes if source in reached} - reached:
        reached |= more
    assert "kernels/distributed/comm.h" in reached
    assert "mpi.h" not in reached


def test_the_library_layers_have_no_global() -> None:
    """A constant that holds an address is in .data.rel.ro. `powers` is filled before `main`."""
    objects = [
        BUILD / f"{source.relative_to(ROOT)}.o"
        for layer in LIBRARY_LAYERS
        for source in (ROOT / layer).rglob("*.c")
    ]
    symbols = output_of("objdump", "--syms", *filter(Path.exists, objects))
    assert set(re.findall(r" O \.(?:bss|data|data\.rel|data\.rel\.local)\s.* (\S+)", symbols)) == {
        "powers"
    }
    statics = [
        line
        for layer in LIBRARY_LAYERS
        for source in (ROOT / layer).rglob("*.cu*")
        for line in re.findall(r"^ *static (?!constexpr)[^(\n]*[=;].*", source.read_text(), re.M)
    ]
    assert not statics


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_dependencies_point_one_way(includes: list[Edge], folder: str) -> None:
    inside = [(source, header) for source, header in includes if source.startswith(folder)]
    assert inside, f"{folder} has moved"
    assert not [edge for edge in inside if edge[1].startswith(FORBIDDEN[folder])]


def test_no_workload_includes_another(includes: list[Edge]) -> None:
    assert not [
        (source, header)
        for source, header in includes
        if workload_of(source) and workload_of(header) not in (None, workload_of(source))
    ]
