"""Lags at which events are followed by more events than a model expects: where a search for a delay should look.

Each event, weighted by one over its intensity, stands for the time in which it was expected. Less the time itself,
these weights are noise under a true model, whatever came before. Their correlation with earlier counts is taken at all
lags at once, and summed over ever doubling widths, so a narrow peak far from lag 0 shows as well as a wide one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.model.baselines.base import Rows
from pointproc.utils.checks import Floats

BINS_PER_EVENT = 8
MOST_BINS = 1 << 13  # data that need more are so many that a peak shows in wider bins
FEWEST_BINS = 32
FLANK = 2  # widths from a peak to the two lags that it must stand above, which a trend would raise as well
NEAR = 16  # widths; a peak further out is the best of more lags, and is charged for that
DISTINCT = 1.4  # the ratio of lags from which two peaks count as two
MOST_CANDIDATES = 16  # of one width


class Echo(NamedTuple):
    z_score: float
    lag: float
    width: float
    is_resolved: bool  # or the peak may be far narrower than this


def find(events: Events, rows: Rows, weights: Floats, least_z: float) -> list[Echo]:
    """From the clearest. The `rows` are a sample of the events, whose `weights` are 1 over their intensities."""
    lengths = events.ends - events.starts
    n_bins = min(1 << (BINS_PER_EVENT * len(events)).bit_length() - 1, MOST_BINS)
    edges, width = np.linspace(0, lengths.sum(), n_bins + 1, retstep=True)
    shifts = np.cumsum(lengths) - events.ends  # which lay all windows end to end
    if len(shifts) == 1:
        counts = np.diff(np.searchsorted(events.times, edges - shifts)).astype(float)
    else:
        counts = np.diff(np.searchsorted(events.times + shifts[events.sequence_codes], edges)).astype(float)
    bins = np.clip(((rows.times + shifts[rows.sequences]) / width).astype(np.int64), 0, n_bins - 1)
    surplus = np.bincount(bins, weights / np.sqrt(weights @ weights), n_bins)
    n_pairs = len(weights) * len(events) / n_bins  # that chance puts at one lag

    # A correlation around the circle of bins: lags of up to half of it are told apart from negative ones.
    counts -= counts.mean()
    by_lag = np.fft.irfft(np.fft.rfft(surplus) * np.fft.rfft(counts).conj())[1 : n_bins // 2]
    by_lag, found, size = by_lag[: int(lengths.max() / width) + FLANK], [], 1
    while len(counts) >= FEWEST_BINS and len(by_lag) > 2 * FLANK:
        for z_score, place in _peaks(by_lag, counts, n_pairs * size, least_z):
            found.append(Echo(z_score, (place * size + (size + 1) / 2) * float(width), size * float(width), size > 2))
        counts, by_lag, size = counts[::2] + counts[1::2], by_lag[:-1:2] + by_lag[1::2], 2 * size
    return _distinct(found)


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
