"""Shares the drawing among a few processes, since matplotlib keeps only one core busy."""

import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress

MAX_PROCESSES = 4  # a report often runs on a login node, which others need too
MIN_JOBS = 2  # for each process; a new one must load its fonts first

Job = Callable[[], None]


def run_all(jobs: Sequence[Job]) -> None:
    """A job may only write files, and must be safe to repeat.

    This process repeats the jobs of a child that failed or could not start. So an error is raised
    here, and a limit on processes or memory costs only time.
    """
    count = max(1, min(len(os.sched_getaffinity(0)), MAX_PROCESSES, len(jobs) // MIN_JOBS))
    own, children = list(jobs[::count]), {}
    try:
        for share in (jobs[first::count] for first in range(1, count)):
            try:
                children[_start(share)] = share
            except OSError:
                own += share
        _run(own)
        for child in list(children):
            succeeded, share = _succeeded(child), children.pop(child)
            if not succeeded:
                _run(share)
    finally:
        for child in children:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
            _succeeded(child)


def _run(jobs: Sequence[Job]) -> None:
    for job in jobs:
        job()


def _start(jobs: Sequence[Job]) -> int:
    """A forked child has the modules and the plots already, and a new Python would not."""
    if child := os.fork():
        return child
    try:
        _run(jobs)
        os._exit(0)
    finally:
        os._exit(1)


def _succeeded(child: int) -> bool:
    """Waits for it to end."""
    try:
        return os.waitpid(child, 0)[1] == 0
    except ChildProcessError:  # the caller of `report` ignores SIGCHLD, so the status is lost
        return False
