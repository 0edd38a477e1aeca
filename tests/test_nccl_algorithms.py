"""Which algorithm NCCL runs for each value of `allreduce`, as its own log tells."""

import re

import pytest

from gpu_sharing import options_for, run_over

pytestmark = pytest.mark.gpu

# Floats, because NCCL has symmetric kernels for them, which must not replace a ring or a tree.
SUM = {
    "workload": "collective",
    "variant": "tuned",
    "comm": "nccl",
    "op": "allreduce",
    "dtype": "f32",
    "min_samples": 1,
}


def algorithms_run(bench, keys, **env):
    """The algorithms of ncclAllReduce for each key, in one job. A case's size identifies it."""
    counts = [4096 * (index + 3) for index in range(len(keys))]
    cases = [{**SUM, "allreduce": key, "size": n} for key, n in zip(keys, counts, strict=True)]
    env |= options_for("nccl", 2)["env"] | {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "TUNING"}
    run = run_over(bench, "nccl", 2, *cases, env=env)
    assert len(run.ok_rows()) == len(keys)
    # The lines are those of NCCL's enqueue.cc and symmetric_sched.cc.
    line = r"AllReduce(?: \[Symmetric\])?: (\d+) Bytes -> (?:Algo|Kernel) (\w+)"
    calls = re.findall(line, run.process.stdout)
    return [{name.lower() for size, name in calls if int(size) == 4 * n} for n in counts]


def test_ring_and_tree_take_turns_in_one_job(bench):
    assert algorithms_run(bench, ["tree", "ring", "tree"]) == [{"tree"}, {"ring"}, {"tree"}]


@pytest.mark.parametrize(("own", "forced"), [("tree", "ring"), ("ring", "tree")])
def test_the_users_variable_holds_again_afterwards(bench, own, forced):
    used = algorithms_run(bench, [forced, "native"], NCCL_ALGO=own, NCCL_WIN_ENABLE="0")
    assert used == [{forced}, {own}]


def test_the_shots_do_not_call_nccls_allreduce(bench):
    one, two, native = algorithms_run(bench, ["one-shot", "two-shot", "native"])
    assert native
    assert one == two == set()
