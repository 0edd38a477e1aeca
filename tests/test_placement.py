"""Placement on saved machines, held against hwloc-calc's answers, and on this machine."""

import csv
import xml.etree.ElementTree as ElementTree
from collections import Counter

import pytest

from harness import BINARY
from placing import ALLOWED_CPUS, launch, numbers, rows_of, union

DGX = "dgx2-16xV100.xml"
LASSEN = "lassen-power9-4xV100.xml"
TURIN = "turin-epyc-4xH200-plain.xml"
AWS = "aws-g4dn-metal-8xT4.xml"
WITHOUT_GPUS = {"tioga-epyc-amd-gpus.xml": 4, "quartz-cpu-only.xml": 2}  # their NUMA nodes


def assert_disjoint(rows):
    assert sum(len(row["cpus"]) for row in rows) == len(union(row["cpus"] for row in rows))


class Saved:
    def __init__(self, bench, data, name):
        self.bench, self.path = bench, data / "topologies" / name
        with open(self.path.parent / "expected.tsv", encoding="utf-8") as file:
            known = [row for row in csv.DictReader(file, delimiter="\t") if row["file"] == name]
        self.gpus = {row["pci_busid"]: row for row in known if row["pci_busid"] != "-"}
        self.cores = [
            {int(pu.get("os_index")) for pu in core.iterfind(".//object[@type='PU']")}
            for core in ElementTree.parse(self.path).iterfind(".//object[@type='Core']")
        ]

    def near(self, bus_id):
        return numbers(self.gpus[bus_id]["pus_os_index"])

    def place(self, *flags):
        process = self.bench.call("topo", "--csv", "--xml", self.path, *flags)
        rows = rows_of(process)
        for row in rows:
            assert row["cpus"] == union(core for core in self.cores if core & row["cpus"])
        return rows, process.stderr

    def assert_near(self, rows):
        for row in rows:
            assert row["cpus"] <= self.near(row["gpu_bus_id"])
            assert row["numa"] == self.gpus[row["gpu_bus_id"]]["numa_os_index"]


@pytest.fixture(params=[DGX, LASSEN, TURIN, AWS])
def machine(request, bench, data):
    return Saved(bench, data, request.param)


def test_one_rank_for_each_gpu_takes_all_the_cores_near_them(machine):
    rows, warnings = machine.place()
    assert sorted(row["gpu_bus_id"] for row in rows) == sorted(machine.gpus)
    machine.assert_near(rows)
    assert union(row["cpus"] for row in rows) == union(map(machine.near, machine.gpus))
    assert len({len(row["cpus"]) for row in rows}) == 1
    if len(rows) <= len(machine.cores):
        assert_disjoint(rows)
        assert warnings == ""
    else:
        assert "share a core" in warnings
        assert set(Counter(min(row["cpus"]) for row in rows).values()) == {4}


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_fewer_ranks_than_gpus(machine, ranks):
    rows, warnings = machine.place("--ranks", ranks)
    assert len({row["gpu_bus_id"] for row in rows}) == ranks
    machine.assert_near(rows)
    assert_disjoint(rows)
    assert warnings == ""


def test_with_more_ranks_than_gpus_the_first_have_distinct_ones(machine):
    count = len(machine.gpus)
    rows, warnings = machine.place("--ranks", 2 * count + 1)
    assert {row["gpu_bus_id"] for row in rows[:count]} == set(machine.gpus)
    assert set(Counter(row["gpu_bus_id"] for row in rows).values()) == {2, 3}
    assert "share a GPU" in warnings
    assert_disjoint(rows if len(rows) <= len(machine.cores) else rows[: len(machine.cores)])
    machine.assert_near(rows)


def test_one_visible_gpu(machine):
    last = list(machine.gpus)[-1]
    rows, warnings = machine.place("--ranks", 2, "--gpus", last)
    assert [row["gpu_bus_id"] for row in rows] == [last, last]
    assert union(row["cpus"] for row in rows) == machine.near(last)
    assert_disjoint(rows)
    assert "share a GPU" in warnings


def test_allowed_cores_on_the_far_socket(machine):
    first, *_, last = machine.gpus
    far = machine.gpus[last]
    rows, warnings = machine.place("--gpus", first, "--cpuset", far["pus_os_index"])
    assert [(row["gpu_bus_id"], row["cpus"], row["numa"]) for row in rows] == [
        (first, machine.near(last), far["numa_os_index"])
    ]
    assert "near the GPU" in warnings

    rows, warnings = machine.place("--ranks", 1, "--cpuset", far["pus_os_index"])
    machine.assert_near(rows)
    assert warnings == ""


def test_near_and_far_ranks_divide_one_socket(bench, data):
    rows, warnings = Saved(bench, data, LASSEN).place("--cpuset", "96-175")
    assert len({row["gpu_bus_id"] for row in rows}) == 4
    assert [row["cpus"] for row in rows] == [set(range(n, n + 20)) for n in (96, 116, 136, 156)]
    assert "near the GPU (rank 2" in warnings


def test_a_far_core_comes_before_a_shared_one(bench, data):
    rows, warnings = Saved(bench, data, DGX).place("--ranks", 3, "--gpus", "34:00.0")
    assert [row["cpus"] for row in rows] == [{0}, {1}, {24, 25}]
    assert "near the GPU (rank 2" in warnings
    assert "share a core" not in warnings


def test_half_a_core_is_not_widened(bench, data):
    rows = rows_of(
        bench.call("topo", "--csv", "--xml", data / "topologies" / AWS, "--cpuset", "0-47")
    )
    assert [row["cpus"] for row in rows] == [set(range(n, n + 6)) for n in range(0, 48, 6)]


@pytest.mark.parametrize("name", WITHOUT_GPUS)
@pytest.mark.parametrize("ranks", [1, 3, 8, 36])
def test_without_gpus_ranks_divide_all_cores(bench, data, name, ranks):
    machine = Saved(bench, data, name)
    rows, warnings = machine.place("--ranks", ranks)
    assert {row["gpu_bus_id"] for row in rows} == {""}
    assert_disjoint(rows)
    assert union(row["cpus"] for row in rows) == union(machine.cores)
    cores = [sum(core <= row["cpus"] for core in machine.cores) for row in rows]
    assert max(cores) - min(cores) <= 1
    if ranks % WITHOUT_GPUS[name] == 0:
        assert all(len(numbers(row["numa"])) == 1 for row in rows)
    assert "no NVIDIA GPU" in warnings


@pytest.mark.parametrize("typed", ["0000:3b:00.0", "00000000:3B:00.0", "3b:00.0, 0:3B:0.0"])
def test_bus_ids_as_other_tools_print_them(bench, data, typed):
    rows, _ = Saved(bench, data, DGX).place("--gpus", typed)
    assert [row["gpu_bus_id"] for row in rows] == ["0000:3b:00.0"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--gpus 04:00.0", "'04:00.0' is not the bus id"),  # its domain is 4
        ("--gpus 0002:02:00.0", "is not the bus id"),  # the management adapter
        ("--gpus 0004:04:00.0x", "is not the bus id"),
        ("--gpus 0,1", "'0' is not the bus id"),
        ("--cpuset 0-7", "only 8-87,96-175"),
        ("--cpuset 9-8", "not a list of processors"),
        ("--cpuset 8-", "not a list of processors"),
        ("--cpuset 8-99999999999", "not a list of processors"),
        ("--ranks 0", "from 1 to 4096"),
        ("--ranks 4x", "from 1 to 4096"),
        ("--ranks 4097", "from 1 to 4096"),
        ("--ranks", "--ranks needs a value"),
        ("--rnaks 2", "did you mean --ranks?"),
        ("extra", "extra"),
    ],
)
def test_bad_options(bench, data, flags, message):
    process = bench.call("topo", "--xml", data / "topologies" / LASSEN, *flags.split())
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr


def test_bad_files(bench):
    (bench.folder / "notes.xml").write_text("<notes/>")
    for flags, message in [
        (["--xml", "notes.xml"], "notes.xml: not a topology"),
        (["--xml", "absent.xml"], "absent.xml: No such file"),
        (["--ranks", 2], "need --xml"),
    ]:
        process = bench.call("topo", *flags)
        assert process.returncode == 2
        assert message in process.stderr


@pytest.mark.parametrize(
    ("launcher", "env"),
    [
        ([], {}),
        ([], {"OMP_PROC_BIND": "true"}),
        (["mpirun", "-n", 2], {}),
    ],
)
def test_default_bindings_are_widened(bench, launcher, env):
    rows = rows_of(launch(bench, *launcher, env=env))
    assert union(row["cpus"] for row in rows) == ALLOWED_CPUS


@pytest.mark.two_processors
def test_taskset_holds(bench):
    rows = rows_of(launch(bench, "taskset", "-c", max(ALLOWED_CPUS)))
    assert [row["cpus"] for row in rows] == [{max(ALLOWED_CPUS)}]


def test_a_binding_that_the_user_chose_holds(bench):
    rows = rows_of(launch(bench, "mpirun", "-n", 1, "--bind-to", "hwthread"))
    assert [len(row["cpus"]) for row in rows] == [1]


def test_ranks_on_one_core_are_warned_of(bench):
    process = launch(bench, *f"taskset -c {max(ALLOWED_CPUS)} mpirun -n 3 --oversubscribe".split())
    assert [row["cpus"] for row in rows_of(process)] == [{max(ALLOWED_CPUS)}] * 3
    assert process.stderr.count("share a core") == 1


def test_omp_num_threads_holds(bench):
    process = bench.call("topo", env={"OMP_NUM_THREADS": str(len(ALLOWED_CPUS) + 1)})
    header, row = (line.split() for line in process.stdout.splitlines())
    assert row[header.index("threads")] == str(len(ALLOWED_CPUS) + 1)
    assert "threads outnumber processors" in process.stderr


@pytest.mark.parametrize("variable", ["PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_copies_of_rank_0_are_refused(bench, variable):
    process = launch(bench, env={variable: "4"})
    assert (process.returncode, process.stdout) == (2, "")
    assert "started 4 processes" in process.stderr


@pytest.mark.gpu
def test_a_rank_without_a_gpu_is_named(bench):
    hidden = ["env", "CUDA_VISIBLE_DEVICES=", BINARY, "topo", "--csv"]
    process = bench.call("topo", "--csv", ":", "-n", 1, *hidden, ranks=2)
    assert [row["gpu_bus_id"] for row in rows_of(process)] == [""] * 3
    assert "1 of 3 ranks have none, the first on " in process.stderr


@pytest.mark.gpu
def test_a_gpu_is_known_by_its_uuid(bench):
    (alone,) = rows_of(bench.call("topo", "--csv"))
    assert alone["gpu_uuid"].startswith(("GPU-", "MIG-"))
    process = bench.call("topo", "--csv", ranks=2, env={"CUDA_VISIBLE_DEVICES": alone["gpu_uuid"]})
    assert [row["gpu_uuid"] for row in rows_of(process)] == [alone["gpu_uuid"]] * 2
    assert "share a GPU" in process.stderr
