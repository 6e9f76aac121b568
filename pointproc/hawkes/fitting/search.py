"""The search for the best shape: a scan over time scales, on a subsample if the data are large, then a climb."""

from dataclasses import dataclass, replace

import numpy as np

from pointproc.hawkes.fitting.lbfgs import Curvature
from pointproc.hawkes.fitting.pair_decays import PairDecays
from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.profile import ROUGH, Profile, Solution
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.kernels.exponential import Exponential, rates_between
from pointproc.hawkes.model.shape import Shape
from pointproc.utils import progress
from pointproc.utils.checks import Floats, Ints

# Tolerances of a climb, in the logs of the values.
PRECISE = 1e-7  # for one value
CLOSE = 1e-5  # for several; and after a subsample, where it is a few thousandths of a standard error
ON_SUBSAMPLE = 1e-3
MIDWAY = 1e-2  # for a sum that is still to get more components

MANY_EVENTS = 500_000  # with fewer, a subsample saves less than it costs if only theta is to be found
DECISIVE = 20.0  # nats by which a subsample must prefer its optimum to its slowest kernel
RISE = 0.3  # the most that a peak rises between two points of the scan, as a share of its height
RIVAL = 1 / 3  # a subsample's lesser peak, from this share of the best one's height, is tried on all the data too
EVENTS_PER_ROUGH = 300  # for each type; with more, peaks stand out more and a scan may be rougher
ROUGHEST = 25 * ROUGH
DISTINCT = 0.2  # in the log: a new component starts at least this far from the others
SPLIT_RATIO = 3.0  # between the halves of a component: closer ones can hardly be told apart
MOST_STARTS = 3
WITHIN_REACH = 3.0  # nats that a climb from a lesser start of a sum may make up
OWN_DECAY = 2.0  # nats that a target must gain to start away from the decay that suits all


@dataclass(frozen=True, eq=False)
class Found:
    solution: Solution
    curvature: Curvature | None = None
    margin: float = np.inf  # over the slowest kernel that was tried
    too_slow: bool = False  # every optimum lies at the slowest decay allowed
    rivals: tuple[tuple[Solution, float], ...] = ()  # the scan's other high peaks, with their heights


class Search:
    """The search for the plan's best shape on these data."""

    def __init__(self, data: Data, plan: Plan) -> None:
        self.data, self.plan, self.layout = data, plan, plan.layout
        self.profile = Profile(data, plan.layout, plan.rules)

    def run(self) -> Found:
        shape, names = self.plan.shape, self.plan.learned
        is_worth_a_start = names or self.data.counts.sum() >= MANY_EVENTS
        part = self.data.subsample(self.layout) if is_worth_a_start else None
        if part is not None and (names or part.counts.all()):
            shared_names = [name for name in names if not shape.parameters[name].per_sequence]
            rough = Search(part, self.plan)._explore(shape, shared_names, ON_SUBSAMPLE)
            if rough.margin > DECISIVE and not rough.too_slow and rough.solution.value > -np.inf:
                found = self._after_subsample(part, rough, names, names == shared_names)
                if self._is_optimum(found.solution):
                    return found
        return self._explore(shape, names)

    def _after_subsample(self, part: Data, rough: Found, names: list[str], saw_all_names: bool) -> Found:
        """Climb on all the data from the subsample's optimum, and from each rival that could turn out higher."""
        growth = self.data.counts.sum() / part.counts.sum()
        saw_all = saw_all_names and (rough.solution.shape.kernel.owner == "shared" or part.counts.all())
        curvature = rough.curvature.scaled(growth) if rough.curvature and saw_all else None
        best = self.climb(self.profile.solve_after(part, rough.solution), names, CLOSE, curvature)
        for rival, height in rough.rivals:
            start = self.profile.solve_after(part, rival)
            if start.value + RISE * height * growth > best.solution.value:
                other = self.climb(start, names)
                if self._is_optimum(other.solution) and other.solution.value > best.solution.value + ROUGH:
                    best = other
        return best

    def climb(
        self, start: Solution, names: list[str], tolerance: float | None = None, curvature: Curvature | None = None
    ) -> Found:
        """The optimum uphill from `start`; without a `tolerance`, to full precision."""
        if not names or start.value == -np.inf:
            return Found(start)
        curvature = curvature or self.profile.curvature(start, names)
        tolerance = tolerance or (PRECISE if len(curvature.diagonal) == 1 else CLOSE)
        return Found(self.profile.climb(start, names, curvature, tolerance), curvature)

    def _is_optimum(self, solution: Solution) -> bool:
        return solution.converged and not self._is_trend(solution)

    def _is_trend(self, solution: Solution) -> bool:
        """Whether the kernel ended as slow as the window, which the user did not ask for. That is no optimum."""
        kernel, bounds = solution.shape.kernel, self.plan.rules.bounds
        scale = kernel.time_scale
        if scale is None or not scale.marks_a_trend or scale.name in self.plan.given:
            return False
        value, (low, high) = kernel.values[scale.name], bounds[scale.name]
        return np.ndim(value) == 0 and bool(low < high and value <= low * (1 + 1e-9))

    def scanned_rates(self, kernel: Kernel) -> Floats:
        """From the window down to the short gaps between events, as far as the bounds allow."""
        scale = kernel.time_scale
        assert scale is not None
        least, most = scale.scanned_rates(*(float(np.min(bound)) for bound in self.plan.rules.bounds[scale.name]))
        slowest = min(max(least, 1 / self.data.span), most)
        fastest = min(most, max(slowest, 1 / self.plan.scales.short_gap))
        return rates_between(slowest, fastest, kernel.scan_ratio)

    def _scan(self, shape: Shape, kernels: list[Kernel]) -> list[Solution]:
        found: list[Solution] = []
        tolerance = min(ROUGH * max(self.data.counts.mean() / EVENTS_PER_ROUGH, 1), ROUGHEST)
        for kernel in progress.track(kernels, "scanning time scales", len(kernels)):
            near = found[-1] if found else None
            solution = self.profile.solve(shape.with_kernel(kernel), near, tolerance)
            found.append(solution._replace(sums=None))
        return found

    def _scan_time_scales(self, shape: Shape, names: list[str]) -> list[Solution]:
        """With all the kernel's learned time scales at each of the scanned rates."""
        kernel = shape.kernel
        moved = [each.name for each in kernel.parameters if each.is_time_scale and each.name in names]
        return self._scan(shape, [kernel.at_time_scale(rate, moved) for rate in self.scanned_rates(kernel)])

    def _explore(self, shape: Shape, names: list[str], tolerance: float | None = None) -> Found:
        kernel = shape.kernel
        if self.plan.is_started or kernel.time_scale is None or kernel.time_scale.name not in names:
            return self.climb(self.profile.solve(shape), names, tolerance)
        if kernel.n_slots > 1:
            return self._explore_sum(shape, names, tolerance)
        if kernel.owner != "shared":
            return self._explore_each(shape, names, tolerance)
        return self._best_peak(self._scan_time_scales(shape, names), names, tolerance)

    def _best_peak(self, scan: list[Solution], names: list[str], tolerance: float | None) -> Found:
        """Climb from each of the scan's peaks that could turn out the highest."""
        values = np.array([solution.value for solution in scan])
        peaks = _peaks(values)
        heights = values - values[values > -np.inf].min(initial=values.max()) if values.max() > -np.inf else values
        best: Found | None = None
        chosen = 0
        for peak in peaks[np.argsort(-values[peaks])].tolist():
            if best is not None and values[peak] + RISE * heights[peak] < best.solution.value + ROUGH:
                break
            found = self.climb(self.profile.solve(scan[peak].shape, scan[peak]), names, tolerance)
            if not self._is_trend(found.solution) and (best is None or found.solution.value > best.solution.value):
                best, chosen = found, peak
        if best is None:
            return Found(scan[0], too_slow=True)
        if values[0] > best.solution.value and not best.solution.theta[self.layout.weight_index].any():
            return Found(scan[0], too_slow=True)
        if best.solution.value == -np.inf:
            return best
        best_height = heights[chosen] + best.solution.value - values[chosen]
        others = [peak for peak in peaks.tolist() if peak not in (0, chosen) and heights[peak] > RIVAL * best_height]
        rivals = tuple((scan[peak], heights[peak]) for peak in others)
        return replace(best, margin=best.solution.value - values[0], rivals=rivals)

    def _explore_sum(self, shape: Shape, names: list[str], tolerance: float | None) -> Found:
        """Add one exponential at a time, and let all of them move.

        It starts at a good decay given the others; or as half of one of them, since a single exponential settles
        between two that are close, and leaves no gain for a new one beside it.
        """
        decays, n_slots = np.zeros(0), shape.kernel.n_slots
        for n in range(1, n_slots + 1):
            search = Search(self.data, replace(self.plan, layout=self.layout.with_slots(n)))
            rates = [r for r in self.scanned_rates(shape.kernel) if (np.abs(np.log(decays / r)) > DISTINCT).all()]
            scan = search._scan(shape, [Exponential(np.append(decays, r)) for r in rates or [decays.max() * 0.9]])
            splits = search._scan(shape, [Exponential(_split(decays, index)) for index in range(n - 1)])
            starts = [*(scan[peak] for peak in _peaks(np.array([each.value for each in scan]))), *splits]
            found = search._best_climb(starts, names, tolerance if n == n_slots else MIDWAY)
            decays = found.solution.shape.kernel.terms(self.data.span).rates
        # A component that gains little, or is as slow as a subsample allows, may be found elsewhere in all the data.
        if scan[0].value == -np.inf:
            return found
        return replace(found, margin=found.solution.value - scan[0].value)

    def _best_climb(self, starts: list[Solution], names: list[str], tolerance: float | None) -> Found:
        """From the highest start, and from the next few if they are within reach of where that one ends."""
        first, *others = sorted(starts, key=lambda solution: -solution.value)[:MOST_STARTS]
        best = self.climb(self.profile.solve(first.shape, first), names, tolerance)
        for start in others:
            if start.value + WITHIN_REACH > best.solution.value:
                found = self.climb(self.profile.solve(start.shape, start), names, tolerance)
                best = found if found.solution.value > best.solution.value + ROUGH else best
        return best

    def _explore_each(self, shape: Shape, names: list[str], tolerance: float | None) -> Found:
        """Targets do not interact, so one scan gives each its best decay."""
        rates, owner = self.scanned_rates(shape.kernel), shape.kernel.owner
        values = np.array([solution.values for solution in self._scan_time_scales(shape, names)])  # [rate, target]
        totals = values.sum(axis=1)
        stands_apart = values.max(axis=0) > values[totals.argmax()] + OWN_DECAY
        decays = rates[np.where(stands_apart, values.argmax(axis=0), totals.argmax())]
        if owner == "target":
            found = self.climb(self.profile.solve(shape.with_kernel(Exponential(decays, owner))), names, tolerance)
        else:
            pairs = PairDecays(self.profile, shape, rates)
            found = self.climb(pairs.start(decays[self.layout.targets]), names, tolerance)
            if (higher := pairs.on_other_peaks(found.solution)) is not None:
                found = self.climb(higher, names, tolerance)
        has_margin = self.data.counts.all() and totals.max() > -np.inf
        return replace(found, margin=totals.max() - totals[0] if has_margin else 0.0)


def _peaks(values: Floats) -> Ints:
    padded = np.r_[-np.inf, values, -np.inf]
    return np.flatnonzero((values >= padded[:-2]) & (values >= padded[2:]))


def _split(decays: Floats, index: int) -> Floats:
    """With one of the decays replaced by a slower and a faster one."""
    return np.append(np.delete(decays, index), decays[index] * SPLIT_RATIO ** np.array([-0.5, 0.5]))
