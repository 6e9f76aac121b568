"""The coordinates in which a fit moves, and in which its prior and posterior are normal.

A target's point is its row of weights, as *effects* on the log intensity near its mean rate, and then its *softness*:
the logarithm of the link's scale over that rate. Neither has a unit, and the effects that fit best change little with
the softness. A very soft softplus is the exponential, and a very hard one is the linear model cut off at 0.
"""

from dataclasses import dataclass

import numpy as np

from pointproc.hawkes.model.links import Link
from pointproc.hawkes.nonlinear.likelihood import Sums
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as

DIFFERENCE_STEP = 1e-3  # in the softness; the error of a central difference is its square


@saved_as("Chart", link="link", mean_rates="mean_rates", n_pieces="n_pieces")
@dataclass(frozen=True, eq=False)
class Chart:
    link: Link
    mean_rates: Floats  # by target
    n_pieces: int

    def theta(self, points: Floats, softer: float = 0.0) -> Floats:
        """The weights of the drive at these points, [target, weight]."""
        drive, gain = self.link.tangent(np.exp(-points[:, -1:] - softer))
        theta = gain * points[:, :-1]
        theta[:, -self.n_pieces :] += drive
        return theta

    def scales(self, points: Floats) -> Floats:
        return np.asarray(self.mean_rates * np.exp(points[:, -1]))

    def derivatives(self, points: Floats, sums: Sums, counts: Floats) -> tuple[Floats, Floats]:
        """The log-likelihood's gradient and negative Hessian at the points of some targets, by the chain rule."""
        n, size = points.shape
        slope = sums.logs_gradient - sums.integral_gradient
        gradient, curvature = np.zeros((n, size)), np.zeros((n, size, size))
        below, gain, above = (self.link.tangent(np.exp(step - points[:, -1:]))[1] for step in _STEPS[::-1])
        gradient[:, :-1] = gain * slope
        np.multiply(gain[:, :, None] ** 2, sums.curvature, out=curvature[:, :-1, :-1])
        if not self.link.has_scale:
            return gradient, curvature

        # The softness moves both the weights and the scale.
        harder, here, softer = (self.theta(points, step) for step in _STEPS)
        velocity = (softer - harder) / (2 * DIFFERENCE_STEP)
        acceleration = (softer - 2 * here + harder) / DIFFERENCE_STEP**2
        pull = np.vecdot(sums.curvature, velocity[:, None]) + sums.integral_gradient
        gradient[:, -1] = np.vecdot(slope, velocity) + counts - sums.integral
        curvature[:, -1, :-1] = curvature[:, :-1, -1] = gain * pull - slope * (above - below) / (2 * DIFFERENCE_STEP)
        curvature[:, -1, -1] = (
            np.vecdot(velocity, pull + sums.integral_gradient) + sums.integral - np.vecdot(slope, acceleration)
        )
        return gradient, curvature


_STEPS = (-DIFFERENCE_STEP, 0.0, DIFFERENCE_STEP)
