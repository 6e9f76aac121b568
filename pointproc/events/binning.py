"""Events as counts in bins, beside the time for which each bin was watched."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.events import Events
from pointproc.events.labels import plain, plain_list
from pointproc.events.moments import Times
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

MAX_BINS = 20_000_000  # over all types and sequences
_COVER_SLACK = 1e-9  # share of their span by which bins may miss the window, through rounding
_SLIVER = 1e-6  # share of a grid's step below which a cell is only rounding


@dataclass(frozen=True)
class Gaps:
    """Unobserved intervals, each from its start up to its end: `spans[i]` for sequence `owners[i]`, or None for all."""

    owners: list[Hashable]
    spans: list[Floats]

    @classmethod
    def read(cls, unobserved: Times | Mapping[Hashable, Times] | None, events: Events) -> Self:
        """From a list of (start, end), or a dict of such lists by sequence."""
        by_owner = unobserved if isinstance(unobserved, Mapping) else {None: unobserved}
        by_owner = {plain(owner): given for owner, given in by_owner.items()}
        if unknown := by_owner.keys() - {None, *plain_list(events.sequence_labels)}:
            raise InputError(f"unobserved names the sequence {unknown.pop()!r}, which the events do not have.")
        spans = {owner: _intervals(given, events.clock) for owner, given in by_owner.items() if given is not None}
        return cls(list(spans), list(spans.values()))

    def watched(self, events: Events) -> tuple[Ints, Floats, Floats, Ints]:
        """The sequence, start and end of each watched stretch; and the stretch of each event, or -1."""
        codes = events.sequence_codes.astype(np.int64)
        if not self.spans:
            return np.arange(events.n_sequences), events.starts, events.ends, codes
        owners, firsts, lasts = self._stretches(events)
        # Complex numbers sort by their real part first: here by sequence, and then by time.
        stretch = np.searchsorted(owners + 1j * firsts, codes + 1j * events.times, "right") - 1
        closes = np.where(lasts == events.ends[owners], np.inf, lasts)  # a window holds its own end
        # The entries appended here answer for the stretch -1, which is before all others.
        is_watched = (np.r_[owners, -1][stretch] == codes) & (events.times < np.r_[closes, -np.inf][stretch])
        return owners, firsts, lasts, np.where(is_watched, stretch, -1)

    def _stretches(self, events: Events) -> tuple[Ints, Floats, Floats]:
        by_owner = dict(zip(self.owners, self.spans, strict=True))
        shared = by_owner.pop(None, np.zeros((0, 2)))
        usual = _between(shared)
        labels = plain_list(events.sequence_labels)
        each = [_between(np.r_[shared, by_owner[label]]) if label in by_owner else usual for label in labels]
        owners = np.repeat(np.arange(len(each)), [len(spans) for spans in each])
        firsts, lasts = np.clip(np.concatenate(each), events.starts[owners, None], events.ends[owners, None]).T
        has_length = firsts < lasts
        return owners[has_length], firsts[has_length], lasts[has_length]


NO_GAPS = Gaps([], [])


def _between(gaps: Floats) -> Floats:
    """The (start, end) of the time before, between and after gaps. Where gaps overlap, an end precedes its start."""
    gaps = gaps[np.argsort(gaps[:, 0])]
    return np.column_stack([np.maximum.accumulate(np.r_[-np.inf, gaps[:, 1]]), np.r_[gaps[:, 0], np.inf]])


def _intervals(given: Times, clock: Clock) -> Floats:
    spans = clock.to_numbers(given, "unobserved")
    if spans.size and (spans.ndim > 2 or spans.shape[-1:] != (2,)):
        raise InputError(f"unobserved must be a list of (start, end), but has shape {spans.shape}.")
    spans = spans.reshape(-1, 2)
    checks.require_all(spans[:, 0] <= spans[:, 1], "unobserved", spans, "not end before it starts")
    return spans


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
    owners, firsts, lasts, stretch = gaps.watched(events)
    rows = events.sequence_codes if apart else 0
    cells = (rows * np.int64(shape[1]) + events.type_codes) * shape[2] + bin_of(events, edges)
    counts = np.bincount(cells[stretch >= 0], minlength=math.prod(shape)).reshape(shape)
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
