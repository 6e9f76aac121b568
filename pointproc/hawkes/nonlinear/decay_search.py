"""The search for the decay of one exponential under a link: a scan, and then parabolas through the best three."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pointproc.hawkes.nonlinear.solver import Mode
from pointproc.utils.checks import Floats

FIRST_STEP = 0.4  # in the logarithm of the decay: about a third of the scan's spacing
LEAST_STEP = 0.02
CLOSE = 0.1  # standard errors from the parabola's top
MOST_PARABOLAS = 12
LARGEST_ERROR = 1.0  # of the logarithm: beyond it the weights do not follow the decay in a straight line


class Found(NamedTuple):
    """The mode at the best decay, the standard error of its logarithm, and the derivative of the points in that."""

    mode: Mode
    error: float
    drift: Floats
    notes: list[str]


def search(solve: Callable[[Floats, Floats | None], Mode], scanned: Floats) -> Found:
    """`solve(rates, start)` fits the rest."""
    best = max((solve(np.array([rate]), None) for rate in scanned), key=lambda mode: mode.score)
    ends, step = np.log(scanned[[0, -1]]), FIRST_STEP
    for _ in range(MOST_PARABOLAS):
        below, above = (solve(best.rates * np.exp(move), best.points) for move in (-step, step))
        slope, bend = (above.score - below.score) / (2 * step), (2 * best.score - above.score - below.score) / step**2
        error = max(bend, LARGEST_ERROR**-2) ** -0.5
        drift = (above.points - below.points) / (2 * step)
        here = float(np.log(best.rates[0]))
        move = np.clip(here + np.clip(slope * error**2, -FIRST_STEP, FIRST_STEP), *ends) - here
        if abs(move) < CLOSE * error:
            break
        moved = solve(best.rates * np.exp(move), best.points + move * drift)
        wanted_step = float(np.clip(error, LEAST_STEP, FIRST_STEP))
        if moved.score <= best.score and wanted_step > step / 2:
            break
        best, step = max(best, moved, key=lambda mode: mode.score), wanted_step
    is_open = error >= LARGEST_ERROR or np.abs(ends - np.log(best.rates[0])).min() < LEAST_STEP
    return Found(best, error, drift, ["The data hardly determine the decay."] if is_open else [])
