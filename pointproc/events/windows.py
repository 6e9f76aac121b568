"""When each sequence was watched."""

import sys
from typing import Any, TypeAlias

import numpy as np

from pointproc.events import by_label
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.events.moments import Times
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.errors import InputError

# None, "shared", "each", or a pair (start, end) in any container.
Window: TypeAlias = Any


def resolve(window: Window, times: Floats, offsets: Ints, labels: Labels, clock: Clock) -> tuple[Floats, Floats]:
    """The start and end of each sequence, whose sorted times are `times[offsets[i]:offsets[i + 1]]`."""
    if window is None or isinstance(window, str):
        return _from_events(window, times, offsets)
    if not hasattr(window, "__len__") or len(window) != 2:
        raise InputError(f'window must be (start, end), "shared" or "each", but is {window!r}.')
    if type(window) is tuple and _are_plain_edges(*window):  # which are quicker to read
        return np.array([float(window[0])]).repeat(len(labels)), np.array([float(window[1])]).repeat(len(labels))
    starts, ends = (
        _from_events(None, times, offsets)[side] if edge is None else per_sequence(edge, labels, clock)
        for side, edge in enumerate(window)
    )
    checks.require_all(ends >= starts, "window's end", ends, "not come before its start")
    return starts, ends


def _are_plain_edges(start: Any, end: Any) -> bool:
    numbers = (int, float)
    return (
        isinstance(start, numbers)
        and isinstance(end, numbers)
        and -sys.float_info.max <= start <= end <= sys.float_info.max
    )


def per_sequence(edge: Times, labels: Labels, clock: Clock) -> Floats:
    """One edge of the windows, given as one time, one for each sequence, or by label."""
    values = clock.to_numbers(by_label.in_order("window", edge, labels, "sequence"), "window")
    if values.ndim and values.shape != labels.shape:
        raise InputError(f"window needs one value or one per sequence, {len(labels)}, but has {values.size}.")
    return np.full(len(labels), values)


def _from_events(rule: str | None, times: Floats, offsets: Ints) -> tuple[Floats, Floats]:
    """Windows that run from a first event to a last."""
    n = len(offsets) - 1
    if rule is None and n > 1:
        raise InputError(
            f'There are {n} sequences, so say when each was watched: window="shared" (from the earliest to the latest '
            'event of all), window="each" (from its own first to its own last event) or window=(start, end).'
        )
    filled = offsets[1:] > offsets[:-1]
    if not len(times) or not (filled.all() or rule == "shared"):
        raise InputError("times has no events for a sequence, so its window is unknown: give window=(start, end).")
    firsts, lasts = times[offsets[:-1][filled]], times[offsets[1:][filled] - 1]
    if checks.one_of("window", rule, ("shared", "each", None)) != "shared":
        return firsts, lasts
    order = np.argsort(firsts)
    overlapping = firsts[order][1:] <= np.maximum.accumulate(lasts[order])[:-1]
    if len(firsts) > 1 and not overlapping.any():
        raise InputError(
            'window="shared" would count each sequence as watched and silent during all the others, but they do not '
            'overlap in time. Use window="each", or give window=(starts, ends).'
        )
    return np.full(n, firsts.min()), np.full(n, lasts.max())
