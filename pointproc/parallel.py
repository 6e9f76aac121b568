"""Threads for compiled loops that release the GIL."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

from pointproc import checks


def resolve_jobs(n_jobs: int | None) -> int:
    """The number of threads: `None` or -1 means the cores available to this process, -2 all but one."""
    if n_jobs is not None and not (isinstance(n_jobs, int) and n_jobs < 0):
        return checks.count("n_jobs", n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores + 1 + (n_jobs or -1))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(256, thread_name_prefix="pointproc")


def run(task: Callable[[int], object], n_tasks: int, n_jobs: int | None) -> None:
    """Call `task(0)` to `task(n_tasks - 1)` on up to `n_jobs` threads, the caller's among them.

    Tasks write to outputs of their own, so the result does not depend on the number of threads.
    Ctrl-C or an error stops the run between two tasks.
    """
    pending = list(range(n_tasks - 1, -1, -1))

    def work() -> None:
        try:
            while True:
                try:
                    index = pending.pop()
                except IndexError:
                    return
                task(index)
        finally:
            pending.clear()

    n_helpers = min(resolve_jobs(n_jobs), n_tasks) - 1 if n_tasks > 1 else 0
    helpers = [_pool(os.getpid()).submit(work) for _ in range(n_helpers)]
    try:
        work()
    finally:
        if helpers:
            wait(helpers)
    for helper in helpers:
        helper.result()
