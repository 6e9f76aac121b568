"""Limited-memory BFGS within bounds, for the few smooth parameters outside the concave solve.

It is ours and not SciPy's because importing `scipy.optimize` takes longer than most fits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from pointproc.utils import progress
from pointproc.utils.checks import Floats

LONGEST_STEP = 1.5  # in the log of a parameter: about the distance between two points of a scan
MEMORY = 30  # steps
FEW = 12  # up to this many parameters, each must come to rest; among more, some always lack data
BACKTRACKS = 12
SHRINK = 0.3  # of a step, at each backtrack
SHORT_STEP = 0.01  # with a negligible gain too, the optimum is reached
DRIFT = 0.05  # a longer step that promises no gain means that the parameter is running off
PATIENCE = 3  # steps in a row that may promise no gain
MOST_SKEW = 0.3  # of the mean curvature over a step, by which that at its end may differ
LEAST_CURVATURE = 1e-12  # in nats, for a parameter that the data say nothing about
STUCK_GAIN = 1e-3  # nats that may be left where no step succeeds, for that to count as an optimum


class Valued(Protocol):
    @property
    def value(self) -> float: ...


Point = TypeVar("Point", bound=Valued)


@dataclass
class Curvature:
    """A guess, which is a diagonal plus any `coupling` matrix, and the (step, fall in slope) pairs seen since."""

    diagonal: Floats
    pairs: list[tuple[Floats, Floats]] = field(default_factory=list)
    coupling: Floats | None = None

    def scaled(self, factor: float) -> "Curvature":
        """That of a data set that is `factor` times as large."""
        return Curvature(self.diagonal * factor, [(step, fall * factor) for step, fall in self.pairs], self.coupling)

    def _over_guess(self, slope: Floats) -> Floats:
        diagonal = np.maximum(self.diagonal, LEAST_CURVATURE)
        if self.coupling is None:
            return slope / diagonal
        return np.asarray(np.linalg.solve(np.diag(diagonal) + self.coupling, slope), dtype=float)

    def solve(self, slope: Floats, free: NDArray[np.bool_]) -> Floats:
        """The quasi-Newton step in the free parameters, by the two-loop recursion (Nocedal 1980)."""
        if len(slope) == 1 and self.pairs:  # the secant method, at a tenth of the cost
            step, fall = self.pairs[-1]
            return np.asarray(slope * free * step / fall)
        pairs = self.pairs if free.all() else [(step * free, fall * free) for step, fall in self.pairs]
        usable = [(step, fall, product) for step, fall in pairs if (product := step @ fall) > 0]
        direction, shares = slope * free, []
        for step, fall, product in reversed(usable):
            shares.append(step @ direction / product)
            direction = direction - shares[-1] * fall
        direction = self._over_guess(direction)
        if usable:
            _, fall, product = usable[-1]
            direction *= product / (fall @ self._over_guess(fall))
        for step, fall, product in usable:
            direction += (shares.pop() - fall @ direction / product) * step
        return np.asarray(direction)

    def learn(self, step: Floats, fall: Floats) -> None:
        if step @ fall > 0:
            memory = min(MEMORY, 3 * len(step) - 2)  # for one parameter, the last pair: the secant method
            self.pairs = [*self.pairs, (step, fall)][-memory:]
        else:  # the surface curves upwards here, so take longer steps
            self.pairs, self.diagonal = [], self.diagonal / 4


@dataclass(frozen=True)
class Summit(Generic[Point]):
    point: Point
    converged: bool
    drifting: NDArray[np.bool_]  # the parameters that were still on the move when the gain had died out


@dataclass(frozen=True)
class Climb(Generic[Point]):
    """A climb until steps are shorter than `tolerance`, or gain a tenth of it.

    `evaluate(x, near)` gives the point at x, warm-started from the point `near`.
    """

    evaluate: Callable[[Floats, Point], Point]
    slope_at: Callable[[Point], Floats]
    low: Floats
    high: Floats
    curvature: Curvature
    tolerance: float
    most_steps: int

    def run(self, x: Floats, point: Point) -> Summit[Point]:
        """Climb from `point`, which lies at `x`."""
        slope, earlier_error, idle_steps = self.slope_at(point), np.inf, 0
        at_rest = np.zeros(len(x), dtype=bool)
        for _ in progress.track(range(self.most_steps), "refining", None):
            free = np.where(slope > 0, x < self.high, x > self.low)
            direction = self.curvature.solve(slope, free)
            length, gain = float(np.abs(direction).max()), float(direction @ slope) / 2
            if not math.isfinite(gain):
                break
            idle_steps = idle_steps + 1 if gain < self._negligible_gain(point) else 0
            if self._is_near(length, gain) or idle_steps > PATIENCE:
                return Summit(point, True, np.abs(direction) > DRIFT if len(x) <= FEW else at_rest)
            found = self._backtrack(x, point, direction, length)
            if found is None:
                if not self.curvature.pairs:
                    return Summit(point, gain < STUCK_GAIN, at_rest)
                self.curvature.pairs = []
                continue
            moved, rise, point = found[0], found[1].value - point.value, found[1]
            # The secant method's error is the product of its last two. A cubic has the earlier one twice.
            if len(x) == 1 and length * max(earlier_error, length) < self.tolerance:
                return Summit(point, True, at_rest)
            step, new_slope = moved - x, self.slope_at(point)
            cubic = _fall_by_cubic(step, rise, slope, new_slope, _rounding_noise(point)) if len(x) == 1 else None
            self.curvature.learn(step, slope - new_slope if cubic is None else cubic)
            x, slope, earlier_error = moved, new_slope, length if cubic is None else length**2
        return Summit(point, False, at_rest)

    def _negligible_gain(self, point: Point) -> float:
        n = len(self.low)
        return _rounding_noise(point) if n <= FEW else min(5 * n, 1e3) * max(self.tolerance, 1e-8)

    def _is_near(self, length: float, gain: float) -> bool:
        if length and not self.curvature.pairs:  # a guess at the curvature cannot tell
            return False
        is_flat = len(self.low) > 1 and gain < self.tolerance / 10 and length < SHORT_STEP
        return length < self.tolerance or is_flat

    def _backtrack(self, x: Floats, point: Point, direction: Floats, length: float) -> tuple[Floats, Point] | None:
        """The first of ever shorter steps that loses nothing."""
        capped = direction * min(1.0, LONGEST_STEP / length)
        step = capped if len(x) <= FEW else direction.clip(-1, 1)  # one parameter without data must not slow the rest
        for attempt in range(1, BACKTRACKS + 1):
            moved = np.minimum(np.maximum(x + step, self.low), self.high)
            trial = self.evaluate(moved, point)
            if trial.value >= point.value - _rounding_noise(point):
                return moved, trial
            step = capped * SHRINK**attempt
        return None


def _fall_by_cubic(step: Floats, rise: float, slope: Floats, new_slope: Floats, noise: float) -> Floats | None:
    """In one dimension: the step times the curvature at its end, from the cubic through both values and slopes.

    None if the values are too noisy to tell, or if it is so far from the mean curvature that no cubic fits.
    """
    length, fall = float(step[0]), float(slope[0] - new_slope[0])
    if abs(fall * length**3) <= 6 * noise:
        return None
    skew = 6 * rise / length - 3 * float(slope[0] + new_slope[0])
    return np.array([fall + skew]) if abs(skew) < MOST_SKEW * abs(fall) else None


def _rounding_noise(point: Valued) -> float:
    return 1e-9 + 1e-13 * abs(point.value)
