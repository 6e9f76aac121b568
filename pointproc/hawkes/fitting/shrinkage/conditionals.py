"""What the data say about each influence weight, while the others stay where they are.

The log-likelihood of one weight, a, is a sum of logs less a cost. It is taken as that of a Poisson count of
coincidences between source and target, with the mean `chance + cost * a`, and with the true slope and curvature at the
weight's present value. That keeps the skew which a normal law would miss among few events.
"""

from typing import NamedTuple

import numpy as np

from pointproc.utils.checks import Floats, Ints

LEAST_COST = 0.1  # of a weight's own, which only a baseline far from its optimum would undercut
# Coincidences of unequal closeness are more skewed than a Poisson count. The right figure is 0 for one coincidence,
# and 1/4 for many under an exponential kernel. In simulated networks, half of that leaves the radius the least bias.
EXTRA_SKEW = 1 / 8
MOST_EXPECTED = 1e7  # coincidences; a log-likelihood that is all but straight would else be lost in rounding
TINY = 1e-12  # expected events; stands for 0 under a logarithm


class Conditionals(NamedTuple):
    """By weight, the log-likelihood `observed * log(chance + cost * a) - cost * a`."""

    observed: Floats
    chance: Floats
    cost: Floats

    @staticmethod
    def matching(weights: Floats, gain: Floats, cost: Floats, curvature: Floats) -> "Conditionals":
        """Those that have the slope `gain - cost` and this curvature at these weights."""
        curvature = curvature + gain * cost / MOST_EXPECTED
        reach = np.divide(gain, curvature, out=np.zeros(len(gain)), where=curvature > 0)  # the offset plus the weight
        # Less of both gain and cost keeps the slope and the curvature, and adds skew. Only the offset gives way.
        offset_share = 1 - np.divide(weights, reach, out=np.ones(len(gain)), where=reach > weights)
        cut = EXTRA_SKEW * offset_share * cost / np.maximum(cost, gain / 2)
        cost, gain, reach = cost - cut * gain, gain * (1 - cut), reach * (1 - cut)
        return Conditionals(np.maximum(gain * reach, TINY), np.maximum((reach - weights) * cost, TINY), cost)

    def take(self, rows: Ints | slice) -> "Conditionals":
        return Conditionals(self.observed[rows], self.chance[rows], self.cost[rows])

    def slopes(self, weights: Floats) -> Floats:
        return self.cost * (self.observed / self.expected(weights) - 1)

    def with_slopes(self, weights: Floats, slopes: Floats) -> "Conditionals":
        """With the same curvature and skew at these weights, but other slopes."""
        cost = np.maximum(self.cost + self.slopes(weights) - slopes, LEAST_COST * self.cost)
        return Conditionals(self.observed, self.chance * cost / self.cost, cost)

    def expected(self, weights: Floats) -> Floats:
        """The coincidences that these weights would bring."""
        return self.chance + self.cost * weights

    def shortfall(self, expected: Floats) -> Floats:
        """How far the log-likelihood lies below its peak where so many coincidences are `expected`."""
        best = np.maximum(self.observed, self.chance)  # as no weight is below 0
        return np.asarray(expected - best - self.observed * np.log(expected / best))

    @property
    def gains(self) -> Floats:
        """The nats by which the best weight beats 0."""
        return self.shortfall(self.chance)

    def shortfall_at(self, weights: Floats) -> Floats:
        return self.shortfall(self.expected(weights))
