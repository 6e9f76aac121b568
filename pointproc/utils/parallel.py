"""How many threads the compiled loops may use."""

import os

from pointproc.utils import checks


def resolve_jobs(n_jobs: int | None) -> int:
    """The number of threads: `None` or -1 means the cores available to this process, -2 all but one."""
    if n_jobs is not None and not (isinstance(n_jobs, int) and n_jobs < 0):
        return checks.count("n_jobs", n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores + 1 + (n_jobs or -1))
