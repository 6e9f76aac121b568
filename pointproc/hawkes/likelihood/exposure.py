"""How much of each event's kernel falls within the time that was watched."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.utils.checks import Floats, Ints

ALL_HIDDEN = 1e-12  # the share of a cost that rounding may leave of one that lies wholly in gaps


def seen_shares(timeline: Timeline, integral: Callable[[Floats], Floats], reach: float) -> tuple[Ints, Floats]:
    """The events whose kernel is not seen whole, and [event, slot] its integral over the watched time.

    `integral(lags)` is [lag, slot], and constant from the lag `reach` on.
    """
    to_start, to_end = (timeline.each(edges) - timeline.times for edges in (timeline.starts, timeline.ends))
    is_cut = (to_end < reach) | (to_start > 0)
    has_gaps = bool(timeline.events.gaps)
    rows = np.arange(len(is_cut)) if has_gaps else np.flatnonzero(is_cut)
    shares = integral(np.maximum(to_end[rows], 0))
    is_past = to_start[rows] > 0
    shares[is_past] -= integral(to_start[rows[is_past]])
    if has_gaps:
        watched = shares - _hidden_shares(timeline, integral, reach, shares.shape[1])
        shares = np.where(np.abs(watched) > ALL_HIDDEN * np.abs(shares), watched, 0.0)
    return rows, shares


def _hidden_shares(timeline: Timeline, integral: Callable[[Floats], Floats], reach: float, n_slots: int) -> Floats:
    """[event, slot]: the integral over the gaps. All events go on to their next gap together, while it is in reach."""
    gaps, times, sequences = (
        timeline.watched.between(timeline.starts, timeline.ends),
        timeline.times,
        timeline.sequences,
    )
    hidden, rows = np.zeros((len(times), n_slots)), np.arange(len(times))
    owners, starts = np.r_[gaps.owners, -1], np.r_[gaps.starts, np.inf]
    # Complex numbers sort by their real part first.
    following = np.searchsorted(gaps.owners + 1j * gaps.ends, sequences + 1j * times, side="right")
    while (is_near := (owners[following] == sequences[rows]) & (starts[following] - times[rows] < reach)).any():
        rows, following = rows[is_near], following[is_near]
        first, last = (np.maximum(edges[following] - times[rows], 0) for edges in (gaps.starts, gaps.ends))
        hidden[rows] += integral(last) - integral(first)
        following += 1
    return hidden


def expected_children(timeline: Timeline, kernel: Kernel, strengths: Floats) -> Floats:
    """By event, for a weight of 1: its children in the watched time. `strengths` are those in all, [type, slot]."""
    integral, reach = partial(kernel.slot_integrals, span=timeline.span), kernel.lasts_until(timeline.span)
    rows, shares = seen_shares(timeline, integral, reach)
    children = (strengths @ integral(np.array([reach]))[0])[timeline.types]
    children[rows] = (strengths[timeline.types[rows]] * shares).sum(axis=1)
    return np.asarray(children)
