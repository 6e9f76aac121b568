"""The past under a kernel that is a spline: the events that are still within its reach."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pointproc._ext import splines
from pointproc.hawkes.model.kernels.spline import Spline
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Codes, Floats

CELLS_AT_ONCE = 1 << 22  # of an array [time, slot, pair]


class Recent(NamedTuple):
    """Events in the order of time."""

    times: Floats = np.zeros(0)
    types: Codes = np.zeros(0, np.int32)
    weights: Floats = np.zeros(0)

    def after(self, earliest: float, times: Floats, types: Codes, weights: Floats | None) -> "Recent":
        """With these later events, and without any before `earliest`."""
        added = np.ones(len(times)) if weights is None else weights
        old, new = (slice(np.searchsorted(each, earliest), None) for each in (self.times, times))
        return Recent(
            np.concatenate([self.times[old], times[new]]),
            np.concatenate([self.types[old], types[new]]),
            np.concatenate([self.weights[old], added[new]]),
        )

    def sums(self, process: Process, spline: Spline, times: Floats) -> Floats:
        """[time, target]: influence * weight * spline(lag), summed over the events, just after these rising times."""
        layout, order = process.layout, np.argsort(self.types, kind="stable")
        n, every_type = layout.n_types, np.arange(layout.n_types, dtype=np.int32)
        type_start = np.searchsorted(self.types[order], np.arange(n + 1))
        sources = self.times[order], None, self.weights[order], None, type_start
        found, size = np.zeros((len(times), n)), CELLS_AT_ONCE // max(process.weights.size, n) + 1
        has_sources = np.diff(layout.starts) > 0
        for first in range(0, len(times), size):
            moments = times[first : first + size]
            targets = moments, None, None, None, np.array([0, len(moments)])
            sums = splines.lag_sums(spline, targets, sources, np.array([0, n]), every_type, None, 1)
            sums = sums.reshape(len(moments), -1, n)
            if len(self.times) and moments[0] == self.times[-1]:  # a lag of 0 counts
                now = slice(np.searchsorted(self.times, moments[0]), None)
                just_now = np.outer(spline.at(np.array(0.0)), np.bincount(self.types[now], self.weights[now], n))
                sums[moments == moments[0]] += just_now
            by_pair = np.einsum("tsp,sp->tp", sums[:, :, layout.sources], process.weights)
            found[first : first + size, has_sources] = np.add.reduceat(by_pair, layout.starts[:-1][has_sources], axis=1)
        return found

    def draw_children(
        self,
        process: Process,
        spline: Spline,
        window: tuple[float, float],
        pick: Callable[[Floats], Codes],
        rng: np.random.Generator,
    ) -> tuple[Floats, Codes]:
        """The times and types of their children within a later window. `pick` draws from Poisson laws."""
        layout = process.layout
        low, high = (spline.integral(edge - self.times) for edge in window)
        means = self.weights[:, None] * process.strengths[self.types] * np.maximum(high - low, 0)
        parents, slots = np.divmod(pick(means.ravel()).astype(np.int64), layout.n_slots)
        lags = spline.lags_of(slots, rng.uniform(low[parents, slots], high[parents, slots]))

        # With all weights laid end to end by slot and source, a uniform spot in the parent's stretch picks the pair.
        running = np.r_[0, np.cumsum(process.weights[:, layout.by_source])]
        source_start = np.searchsorted(layout.sources[layout.by_source], np.arange(layout.n_types + 1))
        first, end = (slots * layout.n_pairs + source_start[self.types[parents] + side] for side in (0, 1))
        places = np.searchsorted(running, rng.uniform(running[first], running[end]), side="right") - 1
        pairs = layout.by_source[np.clip(places, first, end - 1) - slots * layout.n_pairs]
        return np.clip(self.times[parents] + lags, *window), layout.targets[pairs]
