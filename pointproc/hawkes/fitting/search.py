"""The search for the best shape: a scan over the data's time scales, on a pilot if the data are large, then a climb."""

from dataclasses import dataclass, field, replace

import numpy as np

from pointproc.hawkes.fitting.lbfgs import Curvature
from pointproc.hawkes.fitting.profile import ROUGH, Data, Profile, Rules, Solution
from pointproc.hawkes.model.kernels import Exponentials, Kernel, PowerLaw
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.process import Shape
from pointproc.utils import progress
from pointproc.utils.checks import Floats

SCAN_RATIO = 4.5  # between neighbouring decays of the scan
PRECISE = 1e-7  # in the log of a lone decay
CLOSE = 1e-5  # in the logs of several values
DECISIVE = 20.0  # nats by which a pilot must prefer its optimum to its slowest kernel
RISE = 0.3  # the most that a peak rises between two points of the scan, as a share of its height
RIVAL = 1 / 3  # a pilot's lesser peak, from this share of the best one's height, is tried on all the data too


def time_scales(slowest: float, fastest: float, ratio: float) -> Floats:
    """Decays from `slowest` to `fastest`, at most `ratio` apart."""
    reach = np.log(max(fastest / slowest, 1.0))
    n = int(np.ceil(reach / np.log(ratio) - 1e-9))
    return np.asarray(slowest * np.exp(np.arange(n + 1) * (reach / max(n, 1))))


@dataclass
class Found:
    solution: Solution
    curvature: Curvature | None = None
    margin: float = np.inf  # over the slowest kernel that was tried
    too_slow: bool = False  # every optimum lies at the slowest decay allowed
    rivals: list[tuple[Solution, float]] = field(default_factory=list)  # the scan's other high peaks, with heights


class Search:
    """`short_gap` is the shortest time scale worth a look. With `trend_rule`, the lower bound on decays is the
    window's, and a kernel that ends there is a trend and no optimum."""

    def __init__(self, data: Data, layout: Layout, rules: Rules, short_gap: float, trend_rule: bool) -> None:
        self.data, self.layout, self.rules, self.short_gap, self.trend_rule = data, layout, rules, short_gap, trend_rule
        self.profile = Profile(data, layout, rules)

    def run(self, shape: Shape) -> Found:
        names = self.rules.free(shape)
        part = self.data.pilot(self.layout)
        if part is not None and (names or part.counts.all()):
            pilot = Search(part, self.layout, self.rules, self.short_gap, self.trend_rule)
            found = pilot._explore(shape, 1e-3, [name for name in names if name != "gamma"])
            if found.margin > DECISIVE and not found.too_slow and found.solution.value > -np.inf:
                found = self._after_pilot(pilot, found, names)
                if self._is_optimum(found.solution):
                    return found
        return self._explore(shape, 0, names)

    def _after_pilot(self, pilot: "Search", found: Found, names: list[str]) -> Found:
        """Climb on all the data from the pilot's optimum, and from each of its rivals that could turn out higher."""
        growth = self.data.counts.sum() / pilot.data.counts.sum()
        covers_all = "gamma" not in names and (found.solution.shape.kernel.by == "shared" or pilot.data.counts.all())
        curvature = found.curvature.scaled(growth) if found.curvature and covers_all else None
        best = self._climb(self.profile.solve_after(pilot.profile, found.solution), names, 0, curvature)
        for rival, height in found.rivals:
            start = self.profile.solve_after(pilot.profile, rival)
            if start.value + RISE * height * growth > best.solution.value:
                other = self._climb(start, names, 0)
                if self._is_optimum(other.solution) and other.solution.value > best.solution.value + ROUGH:
                    best = other
        return best

    def _is_optimum(self, solution: Solution) -> bool:
        return solution.converged and not self._is_trend(solution)

    def _climb(self, start: Solution, names: list[str], loose: float, curvature: Curvature | None = None) -> Found:
        if not names or start.value == -np.inf:
            return Found(start)
        curvature = curvature or self.profile.curvature(start, names)
        tolerance = loose or (PRECISE if len(curvature.diagonal) == 1 else CLOSE)
        return Found(self.profile.climb(start, names, curvature, tolerance), curvature)

    def _is_trend(self, solution: Solution) -> bool:
        kernel = solution.shape.kernel
        if not self.trend_rule or not isinstance(kernel, Exponentials) or kernel.decay.ndim:
            return False
        return bool(kernel.decay <= self.rules.bounds["decay"][0] * (1 + 1e-9))

    def _decays(self, name: str, ratio: float) -> Floats:
        low, high = (float(np.min(bound)) for bound in self.rules.bounds[name])
        low, high = (1 / high, 1 / low) if name == "cutoff" else (low, high)
        slowest = min(max(low, 1 / self.data.span), high) if self.trend_rule or name == "cutoff" else low
        return time_scales(slowest, min(high, max(slowest, 1 / self.short_gap)), ratio)

    def _scan(self, shape: Shape, kernels: list[Kernel]) -> list[Solution]:
        found: list[Solution] = []
        tolerance = ROUGH * min(max(self.data.counts.mean() / 300, 1), 25)  # with more events, peaks stand out more
        for kernel in progress.track(kernels, "scanning time scales", len(kernels)):
            near = found[-1] if found else None
            found.append(self.profile.solve(Shape(kernel, shape.baseline, shape.marks), near, tolerance))
            found[-1].sums = None  # which may hold arrays as long as the data
        return found

    def _explore(self, shape: Shape, loose: float, names: list[str]) -> Found:
        kernel = shape.kernel
        if isinstance(kernel, PowerLaw) and "cutoff" in names:
            kernels: list[Kernel] = [replace(kernel, cutoff=1 / rate) for rate in self._decays("cutoff", SCAN_RATIO**2)]
        elif not isinstance(kernel, Exponentials) or "decay" not in names:
            return self._climb(self.profile.solve(shape), names, loose)
        elif kernel.is_sum and kernel.n_slots > 1:
            return self._explore_sum(shape, kernel.n_slots, loose, names)
        elif kernel.by != "shared":
            return self._explore_each(shape, kernel, loose, names)
        else:
            kernels = [Exponentials(np.full(kernel.decay.shape, rate)) for rate in self._decays("decay", SCAN_RATIO)]
        return self._best_peak(self._scan(shape, kernels), loose, names)

    def _best_peak(self, scan: list[Solution], loose: float, names: list[str]) -> Found:
        values = np.array([-np.inf, *(solution.value for solution in scan), -np.inf])
        middle = values[1:-1]
        peaks = np.flatnonzero((middle >= values[:-2]) & (middle >= values[2:]))
        flat = middle[middle > -np.inf].min(initial=middle.max())
        best: Found | None = None
        chosen = 0
        for peak in peaks[np.argsort(-middle[peaks])].tolist():
            if best is not None and middle[peak] + RISE * (middle[peak] - flat) < best.solution.value + ROUGH:
                break
            found = self._climb(self.profile.solve(scan[peak].shape, scan[peak]), names, loose)
            if not self._is_trend(found.solution) and (best is None or found.solution.value > best.solution.value):
                best, chosen = found, peak
        if best is None or (
            middle[0] > best.solution.value and not best.solution.theta[self.layout.weight_index].any()
        ):
            return Found(scan[0], too_slow=True)
        best.margin = best.solution.value - middle[0] if middle[0] > -np.inf else np.inf
        least = (1 - RIVAL) * flat + RIVAL * best.solution.value
        others = [peak for peak in peaks.tolist() if peak not in (0, chosen) and middle[peak] > least]
        best.rivals = [(scan[peak], middle[peak] - flat) for peak in others]
        return best

    def _explore_sum(self, shape: Shape, n_slots: int, loose: float, names: list[str]) -> Found:
        """Add one exponential at a time, at the best decay given the others, and let all of them move."""
        decays = np.zeros(0)
        for n in range(1, n_slots + 1):
            search = Search(self.data, self.layout.with_slots(n), self.rules, self.short_gap, self.trend_rule)
            rates = [r for r in self._decays("decay", SCAN_RATIO) if np.abs(np.log(decays / r)).min(initial=1) > 0.2]
            scan = search._scan(shape, [Exponentials(np.append(decays, r)) for r in rates or [decays.max() * 0.9]])
            best = max(scan, key=lambda solution: solution.value)
            found = search._climb(search.profile.solve(best.shape, best), names, loose if n == n_slots else 1e-2)
            decays = found.solution.shape.values["decay"]
        # A component that gains little, or is as slow as the pilot allows, may be found elsewhere in all the data.
        if n_slots > 1 and scan[0].value > -np.inf:
            found.margin = found.solution.value - scan[0].value
        return found

    def _explore_each(self, shape: Shape, kernel: Exponentials, loose: float, names: list[str]) -> Found:
        """Targets do not interact, so one scan gives each its best decay."""
        rates = self._decays("decay", SCAN_RATIO)
        scan = self._scan(shape, [replace(kernel, decay=np.full(kernel.decay.shape, rate)) for rate in rates])
        values = np.array([solution.values for solution in scan])
        common = values.sum(axis=1)
        best = np.where(values.max(axis=0) > values[common.argmax()] + 2, values.argmax(axis=0), common.argmax())
        decay = rates[best if kernel.by == "target" else best[self.layout.targets]]
        start = self.profile.solve(shape.moved({"decay": decay}))
        found = self._climb(start if kernel.by == "target" else self._with_own_scales(start, rates), names, loose)
        found.margin = common.max() - common[0] if self.data.counts.all() else 0.0
        return found

    def _with_own_scales(self, start: Solution, rates: Floats) -> Solution:
        """Each pair at the time scale that a mixture of all `rates` gives it, for the targets that gain by that.

        From its target's decay a pair would not find a peak that is orders of magnitude away.
        """
        layout, shape = self.layout.with_slots(len(rates)), start.shape
        mixture = Profile(self.data, layout, self.rules).solve(replace(shape, kernel=Exponentials(rates)), None, ROUGH)
        evidence = mixture.theta[layout.weight_index] ** 2 * rates[:, None]  # about the square of a z-score
        total, shared = evidence.sum(axis=0), shape.values["decay"]
        own = np.exp(np.divide(np.log(rates) @ evidence, total, out=np.log(shared), where=total > 0))
        gains = self.profile.solve(shape.moved({"decay": own}), start).values > start.values
        return self.profile.solve(shape.moved({"decay": np.where(gains[layout.targets], own, shared)}), start)
