"""How many threads may be used, and work spread over them."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pointproc.utils import checks

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MANY_ROWS = 2_000_000  # a pass over fewer takes about a millisecond
BLOCK = 1 << 17  # rows, whose numbers stay in the cache
LEAST_BLOCKS = 8  # from which threads save more time than they take to start
MOST_PYTHON_THREADS = 4  # more would wait for the interpreter's lock, each with its memory


def resolve_jobs(n_jobs: int | None) -> int:
    """The number of threads: `None` or -1 means the cores available to this process, -2 all but one."""
    if n_jobs is None:
        return available_cores()
    if type(n_jobs) is int and n_jobs > 0:  # as at each step of a fit, so it must be quick
        return n_jobs
    if isinstance(n_jobs, Integral) and n_jobs < 0:
        return max(1, available_cores() + 1 + int(n_jobs))
    return checks.count("n_jobs", n_jobs)


def threads_for_rows(n_rows: int) -> int:
    """For a plain pass over so many rows, in a call that has no `n_jobs`."""
    return available_cores() if n_rows >= MANY_ROWS else 1


def in_threads(
    function: Callable[[Item], Outcome], items: Sequence[Item], n_threads: int | None = None
) -> Iterator[Outcome]:
    """Like `map`, for a function that spends its time in libraries that release the interpreter's lock."""
    n_threads = min(len(items), n_threads or min(available_cores(), MOST_PYTHON_THREADS))
    if n_threads < 2:
        yield from map(function, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(n_threads) as pool:
        yield from pool.map(function, items)


def by_blocks(function: Callable[[slice], Outcome], n_rows: int, n_threads: int) -> list[Outcome]:
    """The function of each block of rows, of which there is at least one. The blocks do not depend on the threads."""
    blocks = [slice(first, first + BLOCK) for first in range(0, max(n_rows, 1), BLOCK)]
    return list(in_threads(function, blocks, n_threads if len(blocks) >= LEAST_BLOCKS else 1))


def filled(function: Callable[[slice], NDArray[Any]], n_rows: int, n_threads: int) -> NDArray[Any]:
    """The array of which the function gives each block. It may divide by 0 without a warning."""
    values_of = np.errstate(divide="ignore", invalid="ignore")(function)  # a setting that threads do not inherit
    if n_rows <= BLOCK:
        return values_of(slice(None))
    whole = np.empty(n_rows, function(slice(0)).dtype)
    by_blocks(lambda rows: np.copyto(whole[rows], values_of(rows)), n_rows, n_threads)
    return whole


def available_cores() -> int:
    """The cores that this process may run on, or fewer if its container has a quota of CPU time."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


@cache
def cpu_quota(root: Path = Path("/")) -> float:
    """The cores' worth of time that Linux's control groups allow this process; infinite if they set no limit.

    joblib knows this too, but takes longer to import than a small fit takes.
    """
    groups = root / "sys/fs/cgroup"
    version_1 = _words(groups / "cpu/cpu.cfs_quota_us") + _words(groups / "cpu/cpu.cfs_period_us")
    memberships = [line for line in _words(root / "proc/self/cgroup") if line.startswith("0::/")]
    group = Path(memberships[0].removeprefix("0::/") if memberships else ".")
    version_2 = [_words(groups / level / "cpu.max") for level in (group, *group.parents)]
    # Each is a quota and its period, in microseconds. No limit is written as "max" or -1.
    limits = [words for words in (version_1, *version_2) if len(words) == 2 and words[0].isdigit()]
    return min((int(quota) / int(period) for quota, period in limits), default=math.inf)


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
