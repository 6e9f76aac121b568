"""The order of events, and clocks so coarse that events tie."""

from itertools import pairwise
from typing import Any

import numpy as np

from pointproc.utils import parallel
from pointproc.utils.checks import Codes, Floats, Ints

SAMPLE_STRIDE = 1009  # rows; a prime, so that the sample follows no cycle among them
TIED_SHARE = 0.01
LONGEST_STEP = 100  # in shortest gaps: longer ones would magnify the rounding in the shortest
MOST_TIED_PER_SPILLED = 20  # a kernel of which fewer children reach the next tick is too fast for the clock
TIED_PER_ADJACENT = 1.5  # pairs within a tick for each pair one tick apart: three times what chance gives


def sort_order(times: Floats, sequences: Codes | None) -> Ints:
    """The stable order by sequence and then by time."""
    n_parts = min(parallel.threads_for_rows(len(times)), parallel.MOST_PYTHON_THREADS)
    if n_parts == 1:
        return _sort_order(times, sequences)
    # Rows in different ranges of the first key never cross, so each thread sorts one range.
    keys = times if sequences is None else sequences
    cuts = np.quantile(keys[::SAMPLE_STRIDE], np.arange(1, n_parts) / n_parts)

    def sorted_within(bounds: tuple[float, float]) -> Ints:
        rows = np.flatnonzero((keys >= bounds[0]) & (keys < bounds[1]))
        return rows[_sort_order(times[rows], None if sequences is None else sequences[rows])]

    return np.concatenate(list(parallel.in_threads(sorted_within, list(pairwise([-np.inf, *cuts, np.inf])))))


def _sort_order(times: Floats, sequences: Codes | None) -> Ints:
    if sequences is not None and not (times[1:] < times[:-1]).any():  # as in a log
        return sort_by(sequences, np.arange(len(times)))
    order = np.argsort(times)  # several times faster than a stable sort
    ordered = times[order]
    if (tied := ordered[1:] == ordered[:-1]).any():
        order = sort_by(np.r_[0, np.cumsum(~tied)], order)
    return order if sequences is None else order[sort_by(sequences[order], np.arange(len(order)))]


def sort_by(keys: Ints | Codes, values: Ints) -> Ints:
    """`values`, all below 2^32, in the order of (key, value)."""
    return np.sort(keys.astype(np.int64) << 32 | values) & 0xFFFFFFFF


def infer(times: Floats, offsets: Ints) -> float:
    """The spacing of the grid that the times lie on, if over 1% of them are tied; else 0."""
    ties = times[1:] == times[:-1]
    if np.count_nonzero(ties) <= TIED_SHARE * len(times):
        return 0.0
    within = np.ones(len(times) + 1, dtype=bool)
    within[offsets] = False
    gaps = np.diff(times)[within[1:-1]]
    steps = gaps[gaps > 0]
    if len(gaps) - len(steps) <= TIED_SHARE * len(times) or len(steps) < 2:
        return 0.0
    return grid(steps[steps <= LONGEST_STEP * steps.min()])


def grid(steps: Floats, repeats: Any = 1) -> float:
    """The spacing of which all these gaps, each seen `repeats` times, are multiples; else 0."""
    for parts in range(1, 13):  # the shortest gap may span several ticks
        counts = np.rint(steps / (steps.min() / parts))
        tick = (steps * repeats).sum() / (counts * repeats).sum()
        if np.abs(steps / tick - counts).max() < 0.02 / parts:
            return float(tick)
    return 0.0


def pairs_apart(times: Floats, offsets: Ints, tick: float) -> tuple[float, float, float]:
    """The pairs of events in a sequence that are tied, one tick apart, and two ticks apart."""
    steps = np.diff(times, prepend=-np.inf) / tick
    steps[offsets[:-1][offsets[:-1] < len(times)]] = np.inf
    firsts = np.flatnonzero(steps > 0)
    sizes, steps = np.diff(firsts, append=len(times)).astype(float), np.rint(steps[firsts[1:]])
    neighbours = sizes[1:] * sizes[:-1]
    two_apart = neighbours @ (steps == 2) + (sizes[2:] * sizes[:-2]) @ (steps[1:] + steps[:-1] == 2)
    return float(sizes @ (sizes - 1) / 2), float(neighbours @ (steps == 1)), float(two_apart)


def are_simultaneous(tied: float, adjacent: float, two_apart: float) -> bool:
    """Whether these `pairs_apart` hold more ties than rounding explains.

    Events that follow each other closely fall now and then on either side of a tick's edge. Simultaneous ones never do.
    """
    most_spilled = max(adjacent - two_apart, 0) + 2 * np.sqrt(adjacent + two_apart + 1)
    return bool(tied > TIED_PER_ADJACENT * adjacent and tied - adjacent / 2 > MOST_TIED_PER_SPILLED * most_spilled)


def shares(first: int, n: int) -> Floats:
    """The uniform numbers by which `n` sorted events are spread, from this position among all events on."""
    return np.random.Generator(np.random.PCG64(0).advance(first)).random(n)


def tied_groups(times: Floats, sequences: Codes, types: Codes) -> Ints:
    """For sorted events, a key that rises with the time and then the type, and is equal where both are."""
    is_new = np.ones(len(times), dtype=bool)
    is_new[1:] = (times[1:] != times[:-1]) | (sequences[1:] != sequences[:-1])
    return np.asarray(np.cumsum(is_new) << 32 | types)


def spread(times: Floats, sequences: Codes, types: Codes, marks: Floats | None, moves: Floats) -> Floats:
    """The sorted `times` plus `moves`, whatever order tied events came in."""
    group = tied_groups(times, sequences, types)
    order = np.argsort(group, kind="stable") if marks is None else np.lexsort((marks, group))
    moved = np.empty(len(times))
    moved[order] = times[order] + moves
    return moved
