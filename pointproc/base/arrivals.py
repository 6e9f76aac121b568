"""The expected time of the next event, by importance sampling (Algorithm 3.1 of Lukasik's thesis)."""

from __future__ import annotations

import numpy as np

from pointproc.utils import checks
from pointproc.utils.checks import Floats, Seed
from pointproc.utils.limits import refuse_above

MAX_ARRIVALS = 100_000
_LEAST_RATE = 1e-100  # keeps logarithms and waits finite
_PROPOSAL_EVENTS = 6  # once this many events are expected, the wait for the first is over with a chance of 99.8%


class Arrivals:
    """Waiting times under an intensity that is linear between `rates` at the points of `grid`, and constant beyond."""

    def __init__(
        self, grid: Floats, rates: Floats, method: str, scale: float | None, n_samples: int, seed: Seed
    ) -> None:
        self.method = checks.one_of("method", method, ("exact", "midpoint"))
        self.scale = None if scale is None else float(checks.positive("scale", scale))
        self.n_samples, self.rng = checks.count("n_samples", n_samples), np.random.default_rng(seed)
        self.grid, self.rates = grid, np.maximum(rates, _LEAST_RATE)
        self.slopes = np.r_[np.diff(self.rates) / np.diff(grid), 0]
        self.totals = np.r_[0, np.cumsum(np.diff(grid) * (self.rates[1:] + self.rates[:-1]) / 2)]

    def _at(self, times: Floats) -> tuple[Floats, Floats]:
        """The intensity and its integral."""
        cell = np.searchsorted(self.grid[1:], times, "right")
        along = times - self.grid[cell]
        rates = self.rates[cell] + along * self.slopes[cell]
        return rates, self.totals[cell] + along * (self.rates[cell] + rates) / 2

    def _proposal_scale(self, time: float, before: float) -> float:
        """A third of the wait in which six events are expected: a heavier tail than the true wait has."""
        total = before + _PROPOSAL_EVENTS
        beyond = max(total - self.totals[-1], 0) / self.rates[-1]
        return float(np.interp(total, self.totals, self.grid) + beyond - time) / 3

    def next(self, time: float) -> float:
        """The expected time of the first event after `time`."""
        before = float(self._at(np.array(time))[1])
        scale = self.scale or self._proposal_scale(time, before)
        strata = (np.arange(self.n_samples) + self.rng.random(self.n_samples)) / self.n_samples
        waits = -scale * np.log1p(-strata)
        rates, totals = self._at(time + waits)
        passed = totals - before if self.method == "exact" else waits * self._at(time + waits / 2)[0]
        log_weights = np.log(np.maximum(rates, _LEAST_RATE)) - passed + waits / scale
        return time + float(np.average(waits, weights=np.exp(log_weights - log_weights.max())))

    def until(self, start: float, end: float) -> Floats:
        """Expected times, each after the last, up to `end`."""
        advice = "Ask for a shorter time, or use forecast for counts."
        refuse_above(float(np.ptp(self._at(np.array([start, end]))[1])), MAX_ARRIVALS, "expected arrivals", advice)
        times: list[float] = []
        while (start := self.next(start)) <= end:
            times.append(start)
            refuse_above(len(times), 2 * MAX_ARRIVALS, "arrivals", advice)
        return np.array(times)
