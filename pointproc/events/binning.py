"""Events as counts in bins, beside the time for which each bin was watched."""

import math
from typing import Literal

import numpy as np

from pointproc.events.events import Events
from pointproc.events.gaps import NO_GAPS, Gaps
from pointproc.events.moments import Times
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

MAX_BINS = 20_000_000  # over all types and sequences
_COVER_SLACK = 1e-9  # share of their span by which bins may miss the window, through rounding
_SLIVER = 1e-6  # share of a grid's step below which a cell is only rounding


def leaving_out(events: Events, gaps: Gaps) -> Events:
    """The events with these further gaps, and without those that lie in them."""
    if not gaps:
        return events
    # A window holds its own end, so an event there counts as just before it.
    times = np.minimum(events.times, np.nextafter(events.ends, events.starts)[events.sequence_codes])
    is_hidden = gaps.hides(events.sequence_labels, events.sequence_codes, times)
    return events._select(~is_hidden, gaps=events.gaps.joined(gaps))


def cut(events: Events, bins: int | Times) -> tuple[Events, Floats]:
    """The events to count and the edges, from a number of equal bins or the edges themselves.

    Equal bins may be finer than the tick of rounded times, so such events are spread within their ticks.
    """
    if not (events.ends > events.starts).any():
        raise InputError("The window has no length, so there is no rate to estimate. Give window=(start, end).")
    if np.ndim(bins) == 0:
        refuse_above(checks.count("bins", bins), MAX_BINS, "bins")
        events = events.spread()
        return events, checks.increasing("edges", np.linspace(events.starts.min(), events.ends.max(), bins + 1))
    edges = checks.increasing("bins", events.clock.to_numbers(bins, "bins"))
    start, end = events.starts.min(), events.ends.max()
    slack = _COVER_SLACK * (edges[-1] - edges[0])
    if edges[0] > start + slack or edges[-1] < end - slack:
        show = events.clock.show
        raise InputError(
            f"bins must cover the window, {show(start)} to {show(end)}, but run from {show(edges[0])} to "
            f"{show(edges[-1])}. To fit a part of it, use events.between(start, end)."
        )
    return events, edges


def tally(events: Events, edges: Floats, gaps: Gaps = NO_GAPS, apart: bool = False) -> tuple[Floats, Floats]:
    """`counts[sequence, type, bin]` and `exposure[sequence, bin]`. Unless `apart`, all sequences are added into one."""
    shape = (events.n_sequences if apart else 1, events.n_types, len(edges) - 1)
    refuse_above(math.prod(shape), MAX_BINS, "bins, over all sequences and types,", "Use fewer bins.")
    events = leaving_out(events, gaps)
    owners, firsts, lasts = events.watched
    rows = events.sequence_codes if apart else 0
    cells = (rows * np.int64(shape[1]) + events.type_codes) * shape[2] + bin_of(events, edges)
    counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    return counts.astype(float), _exposure(edges, firsts, lasts, owners if apart else 0, shape[0])


def _exposure(edges: Floats, firsts: Floats, lasts: Floats, rows: Ints | int, n_rows: int) -> Floats:
    """[row, bin]: the time that stretches from `firsts` to `lasts`, each in its row, spend in each bin."""
    first_bins = _locate(edges, firsts, "right")
    last_bins = np.maximum(first_bins, _locate(edges, lasts, "left"))

    def sums(bins: Ints, weights: Floats | None = None) -> Floats:
        totals = np.bincount(rows * len(edges) + bins, weights, n_rows * len(edges))
        return totals.reshape(n_rows, len(edges))[:, :-1].astype(float)

    # Whole bins from each stretch's first to its last, less the parts of those two that stick out.
    exposure = np.cumsum(sums(first_bins) - sums(last_bins + 1), axis=1) * np.diff(edges)
    exposure -= sums(first_bins, firsts - edges[first_bins]) + sums(last_bins, edges[last_bins + 1] - lasts)
    return np.maximum(exposure, 0)


def bin_of(events: Events, edges: Floats) -> Ints:
    """The bin of each event. A bin holds its start, and also its end where that ends the event's window."""
    at = _locate(edges, events.times, "right")
    closing = np.flatnonzero(events.times == events.ends[events.sequence_codes])
    at[closing] = _locate(edges, events.times[closing], "left")
    return at


def _locate(edges: Floats, times: Floats, side: Literal["left", "right"]) -> Ints:
    return np.asarray(np.searchsorted(edges[1:-1], times, side), np.int64)


def merge(edges: Floats, grid: Floats) -> Floats:
    """`edges` with the points of `grid` between them, but for those that only rounding sets apart from an edge."""
    inside = grid[(grid > edges[0]) & (grid < edges[-1])]
    at = _locate(edges, inside, "right")
    clear = np.minimum(inside - edges[at], edges[at + 1] - inside) > _SLIVER * np.diff(grid).min()
    return np.insert(edges, at[clear] + 1, inside[clear])
