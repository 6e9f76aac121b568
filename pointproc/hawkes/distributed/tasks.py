"""Calls on the partitions where they lie.

Every task is a pure function of its partition, so Dask rebuilds what a lost worker held, and the result is the same.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, reduce
from operator import add
from typing import Any, TypeAlias
from uuid import uuid4

from pointproc.utils.extras import require

Kept: TypeAlias = Any  # a `dask.delayed` value, whose class cannot be named without importing Dask

FAN_IN = 8  # results that one task adds up
PREFIX = "pointproc"  # of the tasks' keys

# Of Dask's local scheduler. Its own setting holds for the whole process, where fits may run side by side.
_N_THREADS: ContextVar[int | None] = ContextVar("n_threads", default=None)


@contextmanager
def threads(n_threads: int) -> Iterator[None]:
    """Meanwhile, this caller's tasks run on so many threads, if there is no client."""
    token = _N_THREADS.set(n_threads)
    try:
        yield
    finally:
        _N_THREADS.reset(token)


@contextmanager
def staying_with_data() -> Iterator[None]:
    """Meanwhile, keep a cluster's idle workers from stealing these tasks, which would move a partition each time."""
    client = getattr(require("dask.base", "dask").get_scheduler(), "__self__", None)
    if client is None or not hasattr(client, "run_on_scheduler"):
        yield
        return
    ticket = f"{PREFIX}:{uuid4().hex}"
    client.run_on_scheduler(_exempt_from_stealing, ticket)
    try:
        yield
    finally:
        if client.status == "running":
            client.run_on_scheduler(_end_exemption, ticket)


def _unstolen_prefixes() -> set[str]:
    """The scheduler's own list, which is no public interface. Without it a fit is only slower.

    Tying a task to a worker would do the same, but the task would then wait for ever if that worker were lost.
    """
    prefixes = getattr(sys.modules.get("distributed.stealing"), "fast_tasks", None)
    return prefixes if isinstance(prefixes, set) else set()


def _exempt_from_stealing(ticket: str) -> None:
    _unstolen_prefixes().update((PREFIX, ticket))


def _end_exemption(ticket: str) -> None:
    """Each running fit has a ticket in the list, and the last to end takes the prefix out."""
    prefixes = _unstolen_prefixes()
    prefixes.discard(ticket)
    if not any(prefix.startswith(f"{PREFIX}:") for prefix in prefixes):
        prefixes.discard(PREFIX)


def plan(function: Callable[..., Any], parts: Iterable[Kept], *arguments: Iterable[Any]) -> list[Any]:
    """A delayed `function(*items, part)` for each part, with its item of each of `arguments`."""
    delayed = require("dask", "dask").delayed
    # Bound arguments are not searched for Dask's collections, and not hashed.
    return [
        delayed(partial(function, *items), pure=False)(part, dask_key_name=f"{PREFIX}-{uuid4().hex}")
        for part, *items in zip(parts, *arguments, strict=True)
    ]


def keep(planned: list[Kept]) -> list[Any]:
    """Compute these, and leave the results on the workers."""
    return list(require("dask", "dask").persist(*planned, optimize_graph=False, num_workers=_N_THREADS.get()))


def fetch(planned: list[Kept]) -> list[Any]:
    return list(require("dask", "dask").compute(*planned, optimize_graph=False, num_workers=_N_THREADS.get()))


def each(function: Callable[..., Any], parts: Iterable[Kept], *arguments: Iterable[Any]) -> list[Any]:
    """The results of `plan`."""
    return fetch(plan(function, parts, *arguments))


def total(function: Callable[..., Any], parts: Iterable[Kept], *arguments: Iterable[Any]) -> Any:
    """The sum of the results of `plan`, added up on the workers in a fixed order."""
    planned, add_up = plan(function, parts, *arguments), require("dask", "dask").delayed(_add_up, pure=False)
    while len(planned) > FAN_IN:
        planned = [add_up(*planned[at : at + FAN_IN]) for at in range(0, len(planned), FAN_IN)]
    return _add_up(*fetch(planned))


def _add_up(*terms: Any) -> Any:
    return reduce(add, terms)
