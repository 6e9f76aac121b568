"""Expected counts under a kernel that is a spline, from the renewal equation.

Time is cut into equal steps, within each of which parents are taken as evenly spread. The error of that falls as the
square of the step, so two solutions are extrapolated to a step of 0. The first generation is exact.
"""

import math
from dataclasses import dataclass

import numpy as np

from pointproc._ext import splines
from pointproc.hawkes.forecasting.recent import Recent
from pointproc.hawkes.model.baselines.base import Anchor, Rows, Windows
from pointproc.hawkes.model.kernels.spline import Spline
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Floats

STEPS_IN_WIDTH = 8  # for each of the kernel's interquartile ranges, in the coarser solution
FEWEST_STEPS = 64
MOST_STEPS = 1 << 13  # longer steps still give each child its mean lag
MOST_WORK = 1e8  # multiplications in the coarser solution, unless the fewest steps take more


@dataclass(frozen=True, eq=False)
class Renewal:
    """A process at the time `now`, after these events."""

    process: Process
    spline: Spline
    recent: Recent
    now: float
    anchor: Anchor

    def expected_counts(self, ends: Floats) -> Floats:
        """[bin, type]: from now to the first of `ends`, and from each to the next."""
        with np.errstate(over="ignore", invalid="ignore"):
            counts = np.diff(self._first_generation(ends) + self._descendants(ends), axis=0, prepend=0)
        return np.where(np.isnan(counts), np.inf, np.maximum(counts, 0))

    def _first_generation(self, times: Floats) -> Floats:
        """[time, type]: the immigrants and the children of past events, from now to each of these times."""
        process, n_types = self.process, self.process.layout.n_types
        windows = Windows(np.array([self.now]), times[-1:], np.array([self.anchor]))
        types = np.tile(np.arange(n_types, dtype=np.int32), len(times))
        rows = Rows(times.repeat(n_types), types, np.zeros_like(types))
        immigrants = process.shape.baseline.expected(process.baseline, windows, rows).reshape(-1, n_types)
        to_come = self.recent.sums(process, self.spline.remainder, np.r_[self.now, times])
        return np.asarray(immigrants + to_come[0] - to_come[1:])

    def _descendants(self, times: Floats) -> Floats:
        """The same for all later generations."""
        length = float(times[-1] - self.now)
        if not length or not self.process.weights.any():
            return np.zeros((len(times), self.process.layout.n_types))
        overall = self.spline.mixed(self.process.weights.sum(axis=1))
        wanted = math.ceil(STEPS_IN_WIDTH * length / (overall.quantile(0.75) - overall.quantile(0.25)))
        n_steps = max(min(wanted, self._affordable_steps(length)), FEWEST_STEPS)
        found = (4 * self._solved(times, 2 * n_steps) - self._solved(times, n_steps)) / 3
        is_early = times - self.now < length / min(n_steps / FEWEST_STEPS + 1, FEWEST_STEPS)
        if n_steps < wanted and is_early.any():  # long steps would blur the start
            found[is_early] = self._descendants(times[is_early])
        return np.asarray(found)

    def _affordable_steps(self, length: float) -> int:
        layout = self.process.layout
        for_two_steps = layout.n_types * layout.n_slots * min(self.spline.reach / length, 0.5)
        return int(min(MOST_STEPS, MOST_WORK / layout.size, math.sqrt(MOST_WORK / for_two_steps)))

    def _solved(self, times: Floats, n_steps: int) -> Floats:
        from scipy.interpolate import CubicSpline

        process, layout, varying = self.process, self.process.layout, self.process.shape.varying
        ages, step = np.linspace(0, times[-1] - self.now, n_steps + 1, retstep=True)
        first = np.diff(self._first_generation(self.now + ages), axis=0)
        factors = process.mean_weight * (
            np.ones(n_steps) if varying is None else varying.means_between(self.now + ages)
        )
        influence = np.ascontiguousarray(process.weights.T)
        shares = self._shares(float(step), n_steps)
        counts = splines.renewal(first, factors, shares, layout.sources, layout.targets, influence)
        totals = np.vstack([np.zeros(layout.n_types), np.cumsum(counts - first, axis=0)])
        if not (totals < np.finfo(float).max ** 0.5).all():
            return np.full((len(times), layout.n_types), np.inf)
        return np.asarray(CubicSpline(np.arange(n_steps + 1), totals)((times - self.now) / step))

    def _shares(self, step: float, n_steps: int) -> Floats:
        """[distance, slot]: of the children of parents who are spread over one step, those so many steps later."""
        lags = step * np.arange(min(math.ceil(self.spline.reach / step) + 1, n_steps) + 1, dtype=float)
        still_to_come = np.diff(self.spline.remainder.integral(lags), axis=0) / step
        return -np.diff(still_to_come, axis=0, prepend=self.spline.masses[None])
