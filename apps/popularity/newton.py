"""Newton's method for the few parameters of a band.

A forecast makes dozens of small fits. `scipy.optimize` needs four times as many steps for each, as it is not told
the curvature, and takes longer to import than they all take to run.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pointproc.apps.popularity.spans import Mask
from pointproc.utils.checks import Floats

_MAX_STEPS = 50
_LONGEST_STEP = 2.0  # parameters are on log scales, where the quadratic model holds no further
_SMALLEST_GAIN = 5e-3  # in nats: the minimum is then within a tenth of a standard error
_MAX_HALVINGS = 12
_LEAST_CURVATURE = 0.05


class Local(NamedTuple):
    """A loss at one point: its value, its gradient, and its Hessian or a stand-in such as Fisher's information."""

    value: float
    gradient: Floats
    curvature: Floats


Loss = Callable[[Floats], Local]
Minimizer = Callable[[Loss, Floats, Floats | float], Floats]


def minimize(loss: Loss, start: Floats, reach: Floats | float) -> Floats:
    """The minimum of a negative log-posterior, no further than `reach` from `start` in any parameter."""
    lowest, highest = start - reach, start + reach
    point, here = start, loss(start)
    for _ in range(_MAX_STEPS):
        held = np.where(here.gradient > 0, point <= lowest, point >= highest)
        step = _newton_step(here, held)
        if -here.gradient @ step / 2 < _SMALLEST_GAIN:
            break
        step *= min(1.0, _LONGEST_STEP / np.abs(step).max())
        for halvings in range(_MAX_HALVINGS):
            trial = np.clip(point + step / 2**halvings, lowest, highest)
            if (there := loss(trial)).value < here.value:
                break
        else:
            break
        point, here = trial, there
    return point


def _newton_step(here: Local, held: Mask) -> Floats:
    """The step in the parameters that no bound holds. It goes downhill even where the loss is not convex."""
    free = ~held
    curvatures, directions = np.linalg.eigh(here.curvature * np.outer(free, free))
    along = (here.gradient * free) @ directions / np.maximum(np.abs(curvatures), _LEAST_CURVATURE)
    return np.asarray(-directions @ along)
