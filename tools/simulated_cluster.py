"""Runs the program in tests/smpi on a cluster that SimGrid's SMPI simulates."""

import json
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SOURCES = [*sorted(ROOT.glob("tests/smpi/*.c")), ROOT / "bench/predict/detour.c"]
NODES, RANKS_PER_NODE = 256, 4

# Four A100 on NVLink 3 share one HDR InfiniBand port. 8 nodes hang on a leaf switch, 8 leaves form
# a pod, and 4 pods the cluster. A link's latency is an estimate for a cable and a switch.
PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="cluster" prefix="node" suffix="" radical="0-{last}" speed="1Gf" core="{cores}"
           topology="FAT_TREE" topo_parameters="3;8,8,4;1,{uplinks},8;1,1,1"
           bw="200Gbps" lat="150ns" sharing_policy="SPLITDUPLEX"
           loopback_bw="100GBps" loopback_lat="100ns"/>
</platform>
"""
SETTINGS = {
    # The default model's corrections are those of TCP on Ethernet.
    "network/model": "CM02",
    "network/crosstraffic": "0",
    # With 0.4 µs at each end, a short message takes 1.1 µs under one switch.
    "smpi/os": "0:4e-7:0",
    "smpi/ois": "0:4e-7:0",
    "smpi/or": "0:4e-7:0",
    # Shorter messages are eager.
    "smpi/async-small-thresh": "8192",
    "smpi/send-is-detached-thresh": "8192",
    # Recursive doubling, as real libraries use for a few numbers. The defaults are linear.
    "smpi/allreduce": "rdb",
    "smpi/barrier": "ompi_recursivedoubling",
    # Only the program's sleeps and messages take time, so every run gives the same figures.
    "smpi/simulate-computation": "no",
    "smpi/wtime": "0",
    # Messages in a buffer of this size are not copied.
    "smpi/auto-shared-malloc-thresh": "1000000",
}


def build(folder: Path) -> Path:
    program = folder / "measure"
    _run(["smpicc", "-std=c11", "-O2", f"-I{ROOT}", *SOURCES, "-o", program], folder)
    return program


class Cluster:
    """A fat tree whose leaves have `oversubscription` nodes for each uplink."""

    def __init__(self, program: Path, oversubscription: int) -> None:
        self.program = program
        self.platform = program.with_name(f"fat-tree-{oversubscription}.xml")
        self.hosts = program.with_name("hosts")
        self.platform.write_text(
            PLATFORM.format(last=NODES - 1, cores=RANKS_PER_NODE, uplinks=8 // oversubscription)
        )
        self.hosts.write_text("".join(f"node{node}\n" * RANKS_PER_NODE for node in range(NODES)))

    def run(self, ranks: int, *arguments: str | int) -> list[dict[str, Any]]:
        """The rows that the program prints. Ranks fill the nodes in order."""
        command = [
            *("smpirun", "-no-privatize", "-np", ranks),
            *("-platform", self.platform.name, "-hostfile", self.hosts.name),
            *(f"--cfg={name}:{value}" for name, value in SETTINGS.items()),
            *("--log=root.thresh:warning", f"./{self.program.name}", *arguments),
        ]
        return [json.loads(line) for line in _run(command, self.program.parent).splitlines()]


def _run(command: list[Any], folder: Path) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    # A simulation that ends in a deadlock prints no row, but may exit with 0.
    if done.returncode or "Deadlock" in done.stderr:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
