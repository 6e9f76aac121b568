"""A rhythm whose period no calendar tells, from the periodogram of what the background leaves unexplained."""

import numpy as np

from pointproc.hawkes.fitting.background.grid import DAYS_IN_WEEK, Rhythm
from pointproc.hawkes.fitting.background.regression import Regression
from pointproc.utils.checks import Floats
from pointproc.utils.units import UNITS

PERIOD_PRICE = 7.0  # nats, for the pick among a few thousand frequencies
MOST_BINS = 1 << 14
LEAST_TURNS = 4  # within the span; slower waves are left to the trend
OVERSAMPLING = 2
BANDS = 8  # of frequencies, within each of which the noise is taken as even
MOST_OVERTONE = 8  # the highest peak may be this multiple of the fundamental
MOST_OVERTONE_OF_SPIKE = 48  # or this, if the first few are all clear: those of a brief spike are equally high
CLEAR_PEAK = 6.0  # nats, at a frequency that is known in advance
REFINED_HARMONICS = 12


def hidden_rhythm(fit: Regression, shortest_gap: float, least_gain: float = 0.0) -> Rhythm | None:
    """The rhythm of the highest peak, if that could earn its price."""
    grid, table = fit.design.grid, fit.design.table
    n_bins = min(1 << len(grid.times).bit_length(), MOST_BINS)
    edges = np.linspace(grid.trend_edges[0], grid.trend_edges[-1], n_bins + 1)
    expected = np.diff(np.interp(edges, grid.segment_edges, np.r_[0, np.cumsum(fit.expected)])) / table.weight
    places = (grid.times - edges[0]) / grid.span
    observed = np.bincount(np.minimum(places * n_bins, n_bins - 1).astype(np.intp), fit.shares, n_bins)

    spectrum = np.fft.rfft(observed - expected, OVERSAMPLING * n_bins)[:-1]
    gains = table.weight * (spectrum.real**2 + spectrum.imag**2) / np.square(fit.shares).sum()
    if n_bins < 4 * BANDS:
        return None
    bands = gains.reshape(BANDS, -1)
    bands /= np.maximum(np.median(bands, axis=1, keepdims=True) / np.log(2), 1)  # as noise is exponential
    turns = np.arange(len(gains)) / OVERSAMPLING
    # A coarse clock has a peak at its tick, which is no longer than the shortest gap.
    gains[(turns < LEAST_TURNS) | (turns > grid.span / shortest_gap / 4)] = 0
    peak = int(gains.argmax())
    if gains[peak] < max(2 * table.unit_price + PERIOD_PRICE, least_gain):
        return None

    middles = (np.arange(n_bins) + 0.5) / n_bins
    fundamental = _refined(
        turns[peak] / _overtone(gains, peak), np.r_[places, middles], np.r_[fit.shares, -expected], n_bins
    )
    return _as_rhythm(fit, grid.span / fundamental)


def _overtone(gains: Floats, peak: int) -> int:
    """Which multiple of the fundamental the peak is."""

    def is_clear(place: float) -> bool:
        return bool(gains[round(place)] > max(CLEAR_PEAK, gains[peak] / 5))

    low = [n for n in range(2, MOST_OVERTONE + 1) if is_clear(peak / n)]
    of_spikes = range(MOST_OVERTONE + 1, MOST_OVERTONE_OF_SPIKE + 1)
    high = [n for n in of_spikes if all(is_clear(multiple * peak / n) for multiple in (1, 2, 3))]
    return max([1, *low, *high])


def _refined(turns: float, places: Floats, masses: Floats, n_bins: int) -> float:
    """The number of turns near this one at which the most harmonics are strongest."""
    reach = 1 / OVERSAMPLING
    for n_harmonics in (1, 3, REFINED_HARMONICS, REFINED_HARMONICS):
        tried = turns + np.linspace(-reach, reach, 7)
        powers = [_power(each * places, masses, min(n_harmonics, int(n_bins / 2 / turns) or 1)) for each in tried]
        best = int(np.clip(np.argmax(powers), 1, len(tried) - 2))
        below, top, above = powers[best - 1 : best + 2]
        vertex = np.clip((above - below) / 2 / max(2 * top - below - above, 1e-300), -1, 1)  # of their parabola
        turns, reach = float(tried[best] + vertex * reach / 3), reach / 5
    return turns


def _power(turns: Floats, masses: Floats, n_harmonics: int) -> float:
    first = np.exp(2j * np.pi * turns)
    waves, total = masses.astype(complex), 0.0
    for _ in range(n_harmonics):
        waves *= first
        total += abs(waves.sum()) ** 2
    return total


def _as_rhythm(fit: Regression, period: float) -> Rhythm | None:
    """With date-times, a period that the data cannot tell from a year or an hour is that; from a day or week, None."""
    grid = fit.design.grid
    clock = grid.outline.clock
    if clock.origin is not None and clock.unit is not None:
        lengths = {name: UNITS[name] / UNITS[clock.unit] for name in ("years", "hours", "days")}
        lengths["weeks"] = DAYS_IN_WEEK * lengths["days"]
        for name, length in lengths.items():
            if abs(1 / period - 1 / length) * grid.span < 0.25:
                return Rhythm.of(length, grid.span, is_calendar=False) if name in ("years", "hours") else None
    return Rhythm.of(period, grid.span, is_calendar=False)
