"""Lags at which events are followed by more events than a model expects: where a search for a delay should look.

Each event, weighted by one over its intensity, stands for the time in which it was expected. Less the time itself,
these weights are noise under a true model, whatever came before. Their correlation with earlier counts is taken at all
lags at once, and summed over ever doubling widths, so a narrow peak far from lag 0 shows as well as a wide one. Lags
of only a few bins are taken pair by pair, in a thorough search.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.model.baselines.base import Rows
from pointproc.utils import ragged
from pointproc.utils.checks import Floats, Ints

BINS_PER_EVENT = 8
MOST_BINS = 1 << 13  # data that need more are so many that a peak shows in wider bins,
MOST_IN_BIN = 8  # but a thorough search keeps to about so many events in each
FEWEST_BINS = 32
FLANK = 2  # widths from a peak to the two lags that it must stand above, which a trend would raise as well
NEAR = 16  # widths; a peak further out is the best of more lags, and is charged for that
DISTINCT = 1.4  # the ratio of lags from which two peaks count as two
MOST_CANDIDATES = 16  # of one width
STEADY = 0.3  # the standard deviation of the weights over their mean
SHORT_BINS = 8  # lags below so many are taken pair by pair
CELLS_PER_OCTAVE = 4  # of those lags
LEAST_PAIRS = 4096  # that may be looked at; with more events, one for each
ON_A_GRID = 30  # times the shortest lag, below which the grid of a clock could pass for peaks


class Echo(NamedTuple):
    z_score: float
    lag: float
    width: float
    is_resolved: bool  # or the peak may be far narrower than this


def find(events: Events, rows: Rows, weights: Floats, least_z: float, is_thorough: bool = True) -> list[Echo]:
    """From the clearest. The `rows` are a sample of the events, whose `weights` are 1 over their intensities.

    A search that `is_thorough` costs about as much as the fit of one exponential, and any other next to nothing.
    """
    lengths, effort = events.ends - events.starts, len(events) if is_thorough else 0
    n_bins = 1 << max(min(BINS_PER_EVENT * len(events), MOST_BINS), effort // MOST_IN_BIN).bit_length() - 1
    edges, width = np.linspace(0, lengths.sum(), n_bins + 1, retstep=True)
    shifts = np.cumsum(lengths) - events.ends  # which lay all windows end to end
    if len(shifts) == 1:
        counts = np.diff(np.searchsorted(events.times, edges - shifts)).astype(float)
    else:
        counts = np.diff(np.searchsorted(events.times + shifts[events.sequence_codes], edges)).astype(float)
    bins = np.clip(((rows.times + shifts[rows.sequences]) / width).astype(np.int64), 0, n_bins - 1)
    surplus, n_used = _surplus(bins, weights, counts)
    n_pairs = n_used * len(events) / n_bins  # that chance puts at one lag

    # A correlation around the circle of bins: lags of up to half of it are told apart from negative ones.
    counts -= counts.mean()
    by_lag = np.fft.irfft(np.fft.rfft(surplus) * np.fft.rfft(counts).conj())[1 : n_bins // 2]
    by_lag, found, size = by_lag[: int(lengths.max() / width) + FLANK], [], 1
    while len(counts) >= FEWEST_BINS and len(by_lag) > 2 * FLANK:
        for z_score, place in _peaks(by_lag, counts, n_pairs * size, least_z):
            found.append(Echo(z_score, (place * size + (size + 1) / 2) * float(width), size * float(width), size > 2))
        counts, by_lag, size = counts[::2] + counts[1::2], by_lag[:-1:2] + by_lag[1::2], 2 * size
    if is_thorough:
        found += _at_short_lags(events, rows, weights, shifts, SHORT_BINS * float(width), least_z)
    return _distinct(found)


def _surplus(bins: Ints, weights: Floats, counts: Floats) -> tuple[Floats, float]:
    """The rows' weights by bin, with a total variance of 1, and the number of events that they speak for.

    Where the intensity hardly varies, a delay shows only in the counts, so the rows lend their weights to all events.
    """
    totals = np.bincount(bins, weights, len(counts)).astype(float, copy=False)
    if len(weights) == counts.sum() or weights.std() > STEADY * weights.mean():
        return totals / np.sqrt(weights @ weights), len(weights)
    n_rows = np.bincount(bins, minlength=len(counts))
    filled = np.flatnonzero(n_rows)
    totals = counts * np.interp(np.arange(len(counts)), filled, totals[filled] / n_rows[filled])
    return totals / (totals.std() * np.sqrt(len(counts)) or np.inf), counts.sum()


def _at_short_lags(
    events: Events, rows: Rows, weights: Floats, shifts: Floats, longest: float, least_z: float
) -> Iterator[Echo]:
    """Cells of lags whose weighted pairs stand above both flanks. Under a true model they lie evenly."""
    owners, lags, n_rows = _pairs(events, rows, shifts, longest)
    if not len(lags):
        return
    cells = (CELLS_PER_OCTAVE * np.log2(longest / lags)).astype(np.int64).clip(min=0)
    n_cells = int(CELLS_PER_OCTAVE * np.log2(longest / lags.min() / ON_A_GRID))
    if n_cells <= 2 * FLANK:
        return
    # The pairs of one row in one cell are no independent evidence, so they count as one, of a greater weight.
    firsts = np.flatnonzero(np.diff(cells, prepend=-1) | np.diff(owners, prepend=-1))
    amounts = np.diff(firsts, append=len(cells)) * weights[owners[firsts]]
    edges = longest * 2 ** (-np.arange(n_cells + 1) / CELLS_PER_OCTAVE)
    widths, inner = -np.diff(edges), np.arange(FLANK, n_cells - FLANK)
    heights, squares = (np.bincount(cells[firsts], amounts**k, n_cells)[:n_cells] / widths**k for k in (1, 2))
    variances = np.maximum(squares - heights**2 / n_rows, 0)
    flanks = np.array([inner - FLANK, inner + FLANK])
    errors = np.sqrt(variances[inner] + variances[flanks])
    z_scores = ((heights[inner] - heights[flanks]) / np.where(errors > 0, errors, np.inf)).min(axis=0)
    for at in np.flatnonzero(z_scores > least_z).tolist():
        cell = inner[at]
        yield Echo(float(z_scores[at]), float(edges[cell] - widths[cell] / 2), float(widths[cell]), is_resolved=False)


def _pairs(events: Events, rows: Rows, shifts: Floats, longest: float) -> tuple[Ints, Floats, int]:
    """For some of the rows, each event at most so long before: the row, and the lag. And how many rows those are."""
    times = events.times if len(shifts) == 1 else events.times + shifts[events.sequence_codes]
    budget = max(LEAST_PAIRS, len(events))
    by_chance = len(rows.times) * len(events) * longest / (events.ends - events.starts).sum()
    chosen = np.arange(0, len(rows.times), int(by_chance / budget) + 1)
    sequences = rows.sequences[chosen]
    moments = rows.times[chosen] + (0 if len(shifts) == 1 else shifts[sequences])
    begins = np.maximum(np.searchsorted(times, moments - longest), events.offsets[sequences])
    sizes = np.maximum(np.searchsorted(times, moments) - begins, 0)
    kept = slice(None, None, int(sizes.sum() / (2 * budget)) + 1)  # bursts hold more pairs than chance does
    lags = moments[kept].repeat(sizes[kept]) - times[ragged.ranges(begins[kept], sizes[kept])]
    return chosen[kept].repeat(sizes[kept]), lags, len(chosen[kept])


def _peaks(by_lag: Floats, counts: Floats, n_pairs: float, least_z: float) -> Iterator[tuple[float, int]]:
    """The z-scores and places of lags whose correlation is high, and also stands above its flanks."""
    heights, spread = by_lag[FLANK:-FLANK], np.sqrt(counts @ counts / len(counts))
    if not heights.max() > least_z * spread > 0:
        return
    bends = _bends(counts)
    z_scores = np.minimum(heights / spread, _bends(by_lag) / (np.sqrt(bends @ bends / len(bends)) or np.inf))
    for at in np.argsort(-z_scores)[:MOST_CANDIDATES].tolist():
        if z_scores[at] <= least_z:
            return
        excess = z_scores[at] / np.sqrt(n_pairs)
        deviance = 2 * n_pairs * ((1 + excess) * np.log1p(excess) - excess)  # few pairs are Poisson, and not normal
        if (square := deviance - 2 * np.log1p(at / NEAR)) > least_z**2:
            yield float(np.sqrt(square)), at + FLANK


def _bends(values: Floats) -> Floats:
    return np.asarray(values[FLANK:-FLANK] - (values[: -2 * FLANK] + values[2 * FLANK :]) / 2)


def _distinct(echoes: list[Echo]) -> list[Echo]:
    kept: list[Echo] = []
    for echo in sorted(echoes, reverse=True):
        if not any(1 / DISTINCT < echo.lag / other.lag < DISTINCT for other in kept):
            kept.append(echo)
    return kept
