"""The kernel and the variation of the influence, found together.

A delay may show only once the influence is free to vary, and the other way round. So at each kernel of a scan the
variation is fitted too. The pieces or knots are then laid out anew, by the parents whose children could be seen.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointproc.hawkes.fitting.delays import smoothing
from pointproc.hawkes.fitting.delays.peaks import plain_echoes, start_at
from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.prices import trend_price
from pointproc.hawkes.fitting.profile import ROUGH, Profile, Solution
from pointproc.hawkes.fitting.search import MIDWAY, ON_SUBSAMPLE, Search
from pointproc.hawkes.likelihood.exposure import expected_children
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.kernels.exponential import rates_between
from pointproc.hawkes.model.shape import Shape
from pointproc.hawkes.model.varying import CONTRASTS, Varying, for_parents
from pointproc.utils import progress

FEW_EVENTS = 5000  # up to which delays are scanned finely
FINE_RATIO = 1.5  # between the delays of such a scan
FINE_WIDTH = 0.25  # of its kernels, in delays
SCAN_STEPS = 6  # of the variation, at each kernel of a scan
LARGE_SCAN_STEPS = 1
MOST_PEAKS = 3
WITHIN_REACH = 10.0  # nats behind the best, from which a peak is given up
ALIKE = 0.1  # the share by which the kernels of one peak may differ
SMOOTHING_ROUNDS = 4
SETTLED = 1.5  # the factor by which the stiffness may still move in the last of them


class Variation(NamedTuple):
    """A shape whose influence varies, and its log-likelihood less a price for the variation."""

    shape: Shape
    score: float


class VariationSearch:
    """For a plan whose shape has a flat variation of this `form`, which is the user's option."""

    def __init__(self, data: InMemory, plan: Plan, form: object) -> None:
        self.data, self.plan, self.form = data, replace(plan, rules=replace(plan.rules, l1=0.0, l2=0.0)), form

    @property
    def _is_small(self) -> bool:
        return self.data.n_rows <= FEW_EVENTS

    def run(self) -> list[Variation]:
        """The peaks of the likelihood that are within reach of the best, which comes first."""
        peaks = sorted((self._climbed(self.data, shape) for shape in self._peaks()), key=lambda peak: -peak.value)
        near = _distinct([Variation(peak.shape, peak.value) for peak in peaks])
        found = [self._laid_out_anew(peak.shape) for peak in near]
        return _distinct([Variation(shape, score - self._price(shape.kernel)) for shape, score in found])

    def _price(self, kernel: Kernel) -> float:
        """A narrow peak is the best of many; and with a long delay, any wave can be made the echo of an earlier one."""
        if not set(kernel.values) & set(self.plan.learned):
            return 0.0
        sharpness = sum(np.log(each).sum() for each in kernel.information(1.0).values()) / 2
        return float(sharpness + trend_price(kernel.median_lag(), self.data.span))

    def _peaks(self) -> list[Shape]:
        """Of a scan of the kernel, and at echoes."""
        plan, kernel = self.plan, self.plan.shape.kernel
        if kernel.time_scale is None or kernel.time_scale.name not in plan.learned or kernel.n_slots > 1:
            return [Search(self.data, plan).run().solution.shape]
        part = self.data.subsample(plan.layout) or self.data
        scan = [self._with_variation(part, shape) for shape in progress.track(self._scanned(), "scanning", None)]
        values = np.array([-np.inf, *(solution.value for solution in scan), -np.inf])
        peaks = [scan[at] for at in np.flatnonzero((values[1:-1] >= values[:-2]) & (values[1:-1] >= values[2:]))]
        shapes = [peak.shape for peak in sorted(peaks, key=lambda peak: -peak.value)[:MOST_PEAKS]]
        if kernel.spline is not None:
            shapes += [start_at(plan, plan.shape, echo.lag, echo.width) for echo in plain_echoes(self.data)[:1]]
        if len(shapes) == 1 or self._is_small:
            return shapes
        rough = [self._with_variation(self.data, shape) for shape in shapes]
        return [max(rough, key=lambda solution: solution.value).shape]

    def _scanned(self) -> list[Shape]:
        plan, kernel = self.plan, self.plan.shape.kernel
        rates = Search(self.data, plan).scanned_rates(kernel)
        if kernel.spline is None or not self._is_small:
            moved = [each.name for each in kernel.parameters if each.is_time_scale and each.name in plan.learned]
            return [replace(plan.shape, kernel=kernel.at_time_scale(rate, moved)) for rate in rates]
        rates = rates_between(rates[0], rates[-1], FINE_RATIO)
        return [start_at(plan, plan.shape, 1 / rate, FINE_WIDTH / rate) for rate in rates]

    def _with_variation(self, data: Data, shape: Shape) -> Solution:
        """After a few steps of the variation alone."""
        start = Profile(data, self.plan.layout, self.plan.rules).solve(shape, None, ROUGH)
        if start.value == -np.inf or not start.theta[self.plan.layout.weight_index].any():
            return start._replace(sums=None)
        search = Search(data, self.plan)
        curvature = search.profile.curvature(start, [CONTRASTS.name])
        n_steps = SCAN_STEPS if self._is_small else LARGE_SCAN_STEPS
        return search.profile.climb(start, [CONTRASTS.name], curvature, MIDWAY, n_steps)._replace(sums=None)

    def _climbed(self, data: Data, shape: Shape) -> Solution:
        search = Search(data, self.plan)
        return search.climb(search.profile.solve(shape), self.plan.learned, ON_SUBSAMPLE).solution._replace(sums=None)

    def _laid_out_anew(self, shape: Shape) -> Variation:
        timeline, kernel = self.data.timeline, shape.kernel
        seen = expected_children(timeline, kernel, np.full((timeline.n_types, kernel.n_slots), 1 / kernel.n_slots))
        flat = for_parents(self.form, self.data.outline, timeline.times, np.maximum(seen, 0))
        solution = self._climbed(self.data, replace(shape, varying=_resembling(flat, shape.varying)))
        if not flat.is_smooth or solution.value == -np.inf:
            return Variation(solution.shape, solution.value - len(flat.shares))
        return self._smoothed(solution)

    def _smoothed(self, solution: Solution) -> Variation:
        """The stiffness and the optimum under it, in turn."""
        information = None
        for _ in range(SMOOTHING_ROUNDS):
            before, slope = solution.shape.varying, smoothing.slope_at(self.data, self.plan.layout, solution)
            assert before is not None
            if information is None or self._is_small:  # that of large data hardly changes
                information = smoothing.information_at(self.data, self.plan.layout, solution, slope)
            smoothed, evidence = smoothing.best_stiffness(before, slope, information)
            solution = self._climbed(self.data, replace(solution.shape, varying=smoothed))
            if 1 / SETTLED < smoothed.stiffness / before.stiffness < SETTLED:
                break
        return Variation(solution.shape, solution.value + evidence)


def _distinct(peaks: list[Variation]) -> list[Variation]:
    """From the best: those within its reach, and one for each kernel."""
    kept: list[Variation] = []
    for peak in sorted(peaks, key=lambda peak: -peak.score):
        is_new = not any(_are_alike(peak.shape.kernel, other.shape.kernel) for other in kept)
        if not kept or (is_new and peak.score >= kept[0].score - WITHIN_REACH):
            kept.append(peak)
    return kept


def _are_alike(kernel: Kernel, other: Kernel) -> bool:
    return all(np.allclose(value, other.values[name], rtol=ALIKE, atol=0) for name, value in kernel.values.items())


def _resembling(flat: Varying, other: Varying | None) -> Varying:
    """A level of exactly 0 has no slope, so all start a little above it."""
    assert other is not None
    return flat.with_levels(other.at(flat.centres) + 0.02)
