"""Topologies with several kinds of memory, with parts missing, and in HWLOC_XMLFILE."""

import itertools
import xml.etree.ElementTree as ElementTree

import pytest

from placing import ALLOWED_CPUS, launch, numbers, rows_of


def mask(indices):
    bits = sum(1 << index for index in indices)
    words = range(max(bits.bit_length() - 1, 0) // 32, -1, -1)
    return ",".join(f"0x{bits >> 32 * word & 0xFFFFFFFF:08x}" for word in words)


def memory(index, kind=None, size=2**33):
    return {"os_index": index, "local_memory": size, **({"subtype": kind} if kind else {})}


def machine(*packages, shared=(), levels=("Core", "PU"), version="2.0"):
    """Each package is its processors, its NUMA nodes and perhaps a GPU's bus id."""
    root = ElementTree.Element("topology", version=version)
    serial = itertools.count(1)

    def add(parent, kind, cpus=None, nodes=(), **more):
        if cpus is not None:
            sets = {"cpuset": mask(cpus), "nodeset": mask(node["os_index"] for node in nodes)}
            more |= sets | {f"complete_{name}": value for name, value in sets.items()}
        attributes = {"type": kind, **more, "gp_index": next(serial)}
        return ElementTree.SubElement(parent, "object", {k: str(v) for k, v in attributes.items()})

    all_cpus = [cpu for package in packages for cpu in package[0]]
    all_nodes = [*shared, *(node for package in packages for node in package[1])]
    top = add(root, "Machine", all_cpus, all_nodes, os_index=0)
    top.set("allowed_cpuset", top.get("cpuset"))
    top.set("allowed_nodeset", top.get("nodeset"))
    for node in shared:
        add(top, "NUMANode", all_cpus, [node], **node)
    for index, (cpus, nodes, *gpus) in enumerate(packages):
        package = add(top, "Package", cpus, [*nodes, *shared], os_index=index)
        for node in nodes:
            add(package, "NUMANode", cpus, [node], **node)
        for cpu in cpus:
            part = package
            for level in levels:
                part = add(part, level, [cpu], [*nodes, *shared], os_index=cpu)
        for bus_id in gpus:
            add(package, "PCIDev", pci_busid=bus_id, pci_type="0302 [10de:2330] [0000:0000] a1")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode")


def save(bench, text):
    (bench.folder / "node.xml").write_text(text)
    return str(bench.folder / "node.xml")


def place(bench, text, *flags):
    process = bench.call("topo", "--csv", "--xml", save(bench, text), *flags)
    return [(row["cpus"], row["numa"]) for row in rows_of(process)]


@pytest.mark.parametrize(
    ("first", "second", "shared", "homes"),
    [
        ([memory(0), memory(4, "GPUMemory")], [memory(1), memory(12, "GPUMemory")], [], "01"),
        ([memory(0), memory(2), memory(3, size=0)], [memory(1), memory(4)], [], "01"),
        ([memory(0, "HBM"), memory(2, "DRAM")], [memory(1, "HBM"), memory(3, "DRAM")], [], "23"),
        ([memory(0, size=0), memory(2)], [memory(1)], [], "21"),
        ([memory(0, "HBM")], [memory(1, "HBM")], [], "01"),
        ([memory(1)], [memory(2)], [memory(0)], "12"),
    ],
)
def test_a_rank_takes_the_main_memory_of_its_cores(bench, first, second, shared, homes):
    expected = [(numbers("0-4"), homes[0]), (numbers("5-7"), homes[1])]
    packages = [(range(5), first), (range(5, 8), second)]
    assert place(bench, machine(*packages, shared=shared), "--ranks", 2) == expected
    with_gpus = [(*package, f"000{n}:05:00.0") for n, package in enumerate(packages)]
    assert place(bench, machine(*with_gpus, shared=shared)) == expected


def test_a_gpu_beside_memory_alone_is_near_all_cores(bench):
    text = machine((range(4), [memory(0)]), ([], [memory(1, "GPUMemory")], "0008:01:00.0"))
    process = bench.call("topo", "--csv", "--xml", save(bench, text))
    assert [(row["cpus"], row["numa"]) for row in rows_of(process)] == [({0, 1, 2, 3}, "0")]
    assert process.stderr == ""


def test_processors_without_cores_count_as_cores(bench):
    text = machine((range(4), [memory(0)]), levels=["PU"])
    assert place(bench, text, "--ranks", 2) == [({0, 1}, "0"), ({2, 3}, "0")]


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        (machine((range(4), [memory(0)], "0000:41:00.0"), levels=[]), ["lists no processors"]),
        (machine((range(4), [memory(0)]), levels=["Core"]), ["lists no processors"]),
        (machine((range(4), [memory(0)]), version="7.1"), ["version 7.1", "--export-xml-flags v2"]),
        ('<system version="1"><cpu numaid="0"/></system>', ["NCCL's", "lstopo"]),
        ("", ["not a topology"]),
    ],
    ids=["no cores", "cores alone", "later version", "NCCL's", "empty"],
)
def test_a_file_that_cannot_be_used_gets_its_cause(bench, text, phrases):
    process = bench.call("topo", "--xml", save(bench, text))
    assert (process.returncode, process.stdout) == (2, "")
    for phrase in ["node.xml", *phrases]:
        assert phrase in process.stderr


def site_file(bench, cpus):
    return {"HWLOC_XMLFILE": save(bench, machine((sorted(cpus), [memory(0)])))}


@pytest.mark.two_processors
def test_taskset_holds_with_a_topology_from_the_environment(bench):
    last = max(ALLOWED_CPUS)
    process = launch(bench, "taskset", "-c", last, env=site_file(bench, ALLOWED_CPUS))
    assert [row["cpus"] for row in rows_of(process)] == [{last}]
    assert "refused to bind to cores" not in process.stderr


@pytest.mark.two_processors
def test_the_record_is_what_the_system_reports(bench):
    path = site_file(bench, ALLOWED_CPUS)["HWLOC_XMLFILE"]
    unbound = ["mpirun", "-n", 2, "--bind-to", "none", "env", f"HWLOC_XMLFILE={path}"]
    first, second = (row["cpus"] for row in rows_of(launch(bench, *unbound)))
    assert (first & second, first | second) == (set(), ALLOWED_CPUS)

    process = launch(bench, *unbound, "HWLOC_THISSYSTEM=0")  # which makes hwloc ignore a binding
    assert [row["cpus"] for row in rows_of(process)] == [ALLOWED_CPUS] * 2
    assert "refused to bind to cores" in process.stderr


@pytest.mark.two_processors
def test_a_topology_of_another_machine_is_refused(bench):
    last = max(ALLOWED_CPUS)
    process = launch(bench, "taskset", "-c", last, env=site_file(bench, ALLOWED_CPUS - {last}))
    assert (process.returncode, process.stdout) == (2, "")
    assert "unset HWLOC_XMLFILE" in process.stderr


def test_a_file_in_the_environment_gets_its_cause_too(bench):
    path = save(bench, machine((sorted(ALLOWED_CPUS), [memory(0)]), version="7.1"))
    process = launch(bench, env={"HWLOC_XMLFILE": path})
    assert (process.returncode, process.stdout) == (2, "")
    assert "version 7.1" in process.stderr
