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

STEP = 1e-3  # in the softness; the error of a central difference is its square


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

    def gradient(self, points: Floats, sums: Sums, counts: Floats) -> Floats:
        """Of the log-likelihood at the points of some targets, by the chain rule."""
        gradient = np.zeros(points.shape)
        gradient[:, :-1] = self._gain(points) * sums.slope
        if self.link.has_scale:  # the softness moves both the weights and the scale
            gradient[:, -1] = np.vecdot(sums.slope, self._velocity(points)) + counts - sums.integral
        return gradient

    def curvature(self, points: Floats, sums: Sums) -> Floats:
        """The same for its negative Hessian."""
        assert sums.curvature is not None
        gain, curvature = self._gain(points), np.zeros((*points.shape, points.shape[1]))
        np.multiply(gain[:, :, None] ** 2, sums.curvature, out=curvature[:, :-1, :-1])
        if not self.link.has_scale:
            return curvature
        velocity = self._velocity(points)
        acceleration = (self.theta(points, STEP) - 2 * self.theta(points) + self.theta(points, -STEP)) / STEP**2
        gain_slope = (self._gain(points, STEP) - self._gain(points, -STEP)) / (2 * STEP)
        pull = np.vecdot(sums.curvature, velocity[:, None]) + sums.integral_gradient
        curvature[:, -1, :-1] = curvature[:, :-1, -1] = gain * pull - sums.slope * gain_slope
        curvature[:, -1, -1] = (
            np.vecdot(velocity, pull + sums.integral_gradient) + sums.integral - np.vecdot(sums.slope, acceleration)
        )
        return curvature

    def _gain(self, points: Floats, softer: float = 0.0) -> Floats:
        """The drive for a unit of effect."""
        return self.link.tangent(np.exp(-points[:, -1:] - softer))[1]

    def _velocity(self, points: Floats) -> Floats:
        """The derivative of theta in the softness."""
        return (self.theta(points, STEP) - self.theta(points, -STEP)) / (2 * STEP)
