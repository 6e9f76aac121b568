"""Limited-memory BFGS within bounds, for the few smooth parameters outside the concave solve.

It is ours and not SciPy's because each evaluation is a whole solve: it carries its curvature from a pilot over to the
full data, stops on a gain in nats, and tells an optimum from a slope that flattens out for ever.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pointproc.utils import progress
from pointproc.utils.checks import Floats

LONGEST_STEP = 1.5
MEMORY = 30
FEW = 12  # up to this many parameters, each must come to rest; among more, some always lack data


@dataclass
class Curvature:
    """A guess at the diagonal, and the (step, fall in slope) pairs seen since."""

    diagonal: Floats
    pairs: list[tuple[Floats, Floats]] = field(default_factory=list)

    def scaled(self, factor: float) -> "Curvature":
        return Curvature(self.diagonal * factor, [(step, fall * factor) for step, fall in self.pairs])

    def solve(self, slope: Floats, free: Any) -> Floats:
        pairs = self.pairs if free.all() else [(step * free, fall * free) for step, fall in self.pairs]
        usable = [(step, fall, product) for step, fall in pairs if (product := step @ fall) > 0]
        direction, shares = slope * free, []
        for step, fall, product in reversed(usable):
            shares.append(step @ direction / product)
            direction = direction - shares[-1] * fall
        direction = direction / self.diagonal
        if usable:
            direction *= usable[-1][2] / (usable[-1][1] ** 2 @ (1 / self.diagonal))
        for step, fall, product in usable:
            direction += (shares.pop() - fall @ direction / product) * step
        return np.asarray(direction)

    def learn(self, step: Floats, fall: Floats) -> None:
        if step @ fall > 0:
            self.pairs = [*self.pairs, (step, fall)][-min(MEMORY, 3 * len(step) - 2) :]
        else:  # the surface curves upwards here, so stride out
            self.pairs, self.diagonal = [], self.diagonal / 4


@dataclass(frozen=True)
class Summit:
    point: Any  # as `evaluate` gave it
    x: Floats
    converged: bool
    drifting: Any  # the parameters that were still on the move when the gain had died out


def climb(
    evaluate: Callable[[Floats, Any], Any],
    slope_at: Callable[[Any], Floats],
    x: Floats,
    point: Any,
    limits: tuple[Floats, Floats],
    curvature: Curvature,
    tolerance: float,
    most_steps: int,
) -> Summit:
    """Climb from `point`, which lies at `x`, until steps are shorter than `tolerance`, or gain a tenth of it.

    `evaluate(x, near)` gives a point with a `value`, warm-started from the point `near`.
    """
    low, high = limits
    slope, last_length, small_gains = slope_at(point), np.inf, 0
    settled = np.zeros(len(x), dtype=bool)
    for _ in progress.track(range(most_steps), "refining", None):
        free = np.where(slope > 0, x < high, x > low)
        direction = curvature.solve(slope, free)
        length, gain = np.abs(direction).max(), float(direction @ slope) / 2
        if not np.isfinite(gain):
            break
        noise = 1e-9 + 1e-13 * abs(point.value)
        small = noise if len(x) <= FEW else min(5 * len(x), 1e3) * max(tolerance, 1e-8)
        small_gains = small_gains + 1 if gain < small else 0
        is_near = length < tolerance or (len(x) > 1 and gain < tolerance / 10 and length < 0.01)
        if (is_near and (curvature.pairs or not length)) or small_gains > 3:
            return Summit(point, x, True, (np.abs(direction) > 0.05) & (len(x) <= FEW))
        step = direction * min(1.0, LONGEST_STEP / length) if len(x) <= FEW else direction.clip(-1, 1)
        for attempt in range(12):
            moved = np.clip(x + step, low, high)
            trial = evaluate(moved, point)
            if trial.value >= point.value - noise:
                break
            step = direction * min(1.0, LONGEST_STEP / length) * 0.3 ** (attempt + 1)
        else:
            if not curvature.pairs:
                return Summit(point, x, gain < 1e-3, settled)
            curvature.pairs = []
            continue
        # In one dimension this is the secant method, whose error is the product of its last two.
        if len(x) == 1 and length * max(last_length, length) < tolerance:
            return Summit(trial, moved, True, settled)
        new_slope = slope_at(trial)
        curvature.learn(moved - x, slope - new_slope)
        x, point, slope, last_length = moved, trial, new_slope, length
    return Summit(point, x, False, settled)
