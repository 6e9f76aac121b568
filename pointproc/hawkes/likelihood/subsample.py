"""Which small part of a large data set the search for the shape looks at first, in memory and on a cluster."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.model.layout import Layout
from pointproc.utils.checks import Floats, Ints

SUBSAMPLE_EVENTS = 24_000  # enough to fix a decay within a few per cent
EVENTS_PER_WEIGHT = 100  # the least in a subsample, for the same reason
SUBSAMPLE_STRETCHES = 8  # spread over the window, so that no one episode decides
SUBSAMPLE_TARGETS = 12
WORTH_STRETCHES = 6  # times the subsample's size, from which it saves more than it costs
WORTH_WIDE_STRETCHES = 3  # the same where many weights set that size, since the scan is then most of the work
WORTH_TARGETS = 4  # the same for a subsample of targets, which needs no history
WORTH_TYPES = 3  # and times its number of targets
GAP_SAMPLE = 20_000
SHORT_GAP_RANK = 200  # one gap in this many is short
LEAST_ECHOES = 3  # fewer very short gaps are a freak, and no time scale
TIED_GAP = 1 / 3  # in ticks: the mean gap between two tied events that are spread
SURPRISING = 10.0  # nats by which very short gaps must beat chance to be a time scale


@cache
def _jitter() -> Floats:
    return np.random.default_rng(0).random(GAP_SAMPLE)


def gap_rows(n_events: int) -> Ints:
    """The events whose gaps to the one before are looked at, in order: all but the first, or a fixed random sample.

    Evenly spaced rows would see only the long gaps, or only the short, among events that come in pairs.
    """
    if n_events <= GAP_SAMPLE:
        return np.arange(1, n_events)
    bounds = 1 + np.arange(GAP_SAMPLE + 1) * (n_events - 1) // GAP_SAMPLE
    return bounds[:-1] + (np.diff(bounds) * _jitter()).astype(np.int64)


def short_gaps(gaps: Floats, n_events: int, span: float) -> tuple[float, float]:
    """From the gaps at `gap_rows`: about the shortest time between two events, and the shortest scale worth a look.

    That is a gap which few fall below; or less, if some of those few are far shorter than chance would make them.
    """
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return span, span
    n = len(gaps) // SHORT_GAP_RANK + 1
    least, ranks = np.sort(np.partition(gaps, n - 1)[:n]), np.arange(1, n + 1)
    by_chance = n * least / least[-1]  # how many would be this short
    surprise = ranks * (np.log(ranks / by_chance) - 1) + by_chance  # a Poisson log-likelihood ratio
    surprise[ranks < LEAST_ECHOES] = 0
    short = least[surprise.argmax() // 2] if surprise.max() > SURPRISING else least[-1]
    return float(least[0]) / max(n_events / GAP_SAMPLE, 1), float(short)


def at_least_ticks(gaps: tuple[float, float], tick: float) -> tuple[float, float]:
    """The `short_gaps` of times that were made up within their ticks, where gaps far below a tick are no evidence."""
    return gaps[0], max(gaps[1], TIED_GAP * tick)


def stretch_bounds(n_events: int, layout: Layout) -> list[tuple[int, int]]:
    """The first and the end row of evenly spaced stretches of events; none if they would not be a small part."""
    size = max(SUBSAMPLE_EVENTS, EVENTS_PER_WEIGHT * layout.size)
    fewest = max(WORTH_STRETCHES * SUBSAMPLE_EVENTS, WORTH_WIDE_STRETCHES * size)
    return [] if n_events < fewest else even_bounds(n_events, size)


def even_bounds(n_events: int, size: int) -> list[tuple[int, int]]:
    """Those of stretches that hold `size` events in all."""
    length = size // SUBSAMPLE_STRETCHES
    return [
        (begin, begin + length) for begin in np.linspace(0, n_events - length, SUBSAMPLE_STRETCHES).astype(int).tolist()
    ]


def targets(n_events: int, counts: Floats) -> NDArray[np.bool_] | None:
    """Targets, drawn by their number of events, that have a subsample's worth of those; None if there are few."""
    if n_events < WORTH_TARGETS * SUBSAMPLE_EVENTS or len(counts) < WORTH_TYPES * SUBSAMPLE_TARGETS:
        return None
    n = max(SUBSAMPLE_TARGETS, int(SUBSAMPLE_EVENTS * len(counts) / counts.sum()))
    chosen = np.zeros(len(counts), dtype=bool)
    chosen[np.searchsorted(np.cumsum(counts), (np.arange(n) + 0.5) / n * counts.sum())] = True
    return chosen


def stretches(bounds: list[tuple[int, int]], times: Any, offsets: Ints, starts: Floats, ends: Floats) -> list[Any]:
    """Each stretch, after half as many events of history, as sequences of its own.

    Returns their rows, which of those are scored, and their offsets, starts, ends and parent sequences.
    `times` is read only at the row before each bound.
    """
    parts: list[tuple[Any, ...]] = []
    for begin, end in bounds:
        first, last = (np.searchsorted(offsets, [begin, end - 1], side="right") - 1).tolist()
        rows = np.arange(max(begin - (end - begin) // 2, offsets[first]), end)
        opens, closes = starts[first : last + 1].copy(), ends[first : last + 1].copy()
        if rows[0] < begin:
            opens[0] = max(opens[0], times[begin - 1])
        if end < offsets[last + 1]:
            closes[-1] = max(opens[-1], times[end - 1])
        sizes = np.diff(np.clip(offsets[first : last + 2], rows[0], end))
        parts.append((rows, rows >= begin, sizes, opens, closes, np.arange(first, last + 1)))
    rows, scored, sizes, *others = map(np.concatenate, zip(*parts, strict=True))
    return [rows, scored, np.r_[0, np.cumsum(sizes)], *others]
