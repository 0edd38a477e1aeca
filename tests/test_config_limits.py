"""What passes a stated limit is refused within a second of CPU time and 1 GB of memory."""

import resource
import subprocess

import pytest

from harness import BINARY
from planning import cases, write

HEAD = "benchmarks:\n  - workload: reduce\n"


def multiplying(first, repeat):
    levels = [f"a{n}: &a{n} {repeat(f'*a{n - 1}')}" for n in range(1, 30)]
    return "\n".join([f"a0: &a0 {first}", *levels, HEAD])


def entries(count, keys):
    return "benchmarks:\n" + "".join(f"  - {{name: b{n}, {keys}}}\n" for n in range(count))


PAST_A_LIMIT = {
    "file size": (lambda: HEAD + "#" * 2**22, "4 MiB"),
    "aliases": (lambda: multiplying("[1]", lambda a: f"[{', '.join([a] * 9)}]"), "500000 items"),
    "merges": (lambda: multiplying("{k: 1}", lambda a: f"{{<<: [{a}, {a}]}}"), "500000 items"),
    "long alias": (lambda: f"a: &a {'1' * 10**6}\n{HEAD}    size: [{'*a, ' * 9999}]", "500000"),
    "items": (lambda: f"{HEAD}    size: [{'1, ' * 10**6}]", "500000 items"),
    "anchors": (lambda: f"[{''.join(f'&{n:x} [1], *{n:x}, ' for n in range(2**17))}]", "500000"),
    "brackets": (lambda: f"{HEAD}    size: {'[' * 20000}{']' * 20000}", "32 levels"),
    "braces": (lambda: "{a: " * 20000, "32 levels"),
    "dashes": (lambda: "- " * 20000, "32 levels"),
    "keys": (lambda: "".join(f"k{n}: 1\n" for n in range(200000)), "100 keys"),
    "range": (lambda: HEAD + "    size: 1..1e9 +1", "1000000 cases"),
    "product": (lambda: HEAD + "    size: 1..1e4 +1\n    seed: 1..1e5 +1", "1000000 cases"),
    "sum of products": (lambda: entries(2, "workload: reduce, size: 1..1e5 +1"), "1000000 cases"),
    "many ranges": (lambda: entries(500, "workload: reduce, size: 1..1e6 +1"), "2000000 values"),
    "benchmarks": (lambda: entries(10001, "workload: reduce"), "10000 entries"),
    "defaults": (
        lambda: f"defaults: {{size: [{'1, ' * 1000}]}}\n" + entries(1000, "workload: reduce"),
        "500000 items",
    ),
    "name": (lambda: f"{HEAD}    name: {'n' * 201}", "200 bytes"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))


@pytest.fixture(scope="module")
def limits():
    """None for AddressSanitizer, which reserves terabytes of addresses."""
    return None if b"__asan_init" in BINARY.read_bytes() else cap


def refusal_under(limits, path):
    planned = subprocess.run(
        [BINARY, "plan", path], preexec_fn=limits, capture_output=True, text=True, timeout=60
    )
    assert planned.returncode == 2, planned.stderr
    return planned.stderr


@pytest.mark.parametrize("kind", PAST_A_LIMIT)
def test_a_config_past_a_limit(bench, limits, kind):
    make, cause = PAST_A_LIMIT[kind]
    message = refusal_under(limits, bench.folder / write(bench, make()))
    assert "study.yaml:" in message
    assert cause in message


def test_a_file_without_end(limits):
    assert "4 MiB" in refusal_under(limits, "/dev/zero")


def test_large_configs_below_the_limits(bench):
    assert len(cases(bench, entries(10000, "workload: reduce, variant: cpu"))) == 10000
    rows = cases(bench, HEAD + "    variant: cpu\n    size: 1..30000 +1")
    assert len({row["case"] for row in rows}) == 30000
