"""The log-likelihood around one theta, as far as two sweeps tell it, and the step that it allows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.shrinkage.conditionals import LEAST_COST, TINY, Conditionals
from pointproc.hawkes.fitting.shrinkage.unknowns import Unknowns
from pointproc.hawkes.likelihood.protocols import Sums
from pointproc.utils.checks import Floats

NUDGE = 1e-6  # the relative step of a difference of gradients
LEAST_CURVATURE = 1e-4  # of a weight's own: what is left to it if its feature is all but constant
LEAST_KEPT = 0.1  # of its posterior mean, which a step leaves to every weight
MOST_COMPENSATION = 0.5  # in one step: a baseline that is crushed takes long to recover


@dataclass(frozen=True, eq=False)
class Expansion:
    """The log-likelihood around one theta.

    A weight that rises takes its events from elsewhere: from the baseline, or from the whole intensity if the baseline
    is held. That is its target's *compensation*, a relative fall in those entries of theta.
    """

    unknowns: Unknowns
    theta: Floats
    log_likelihood: float
    conditionals: Conditionals
    curvature: Floats  # by weight, with the compensation at its best
    coupling: Floats  # by weight: the information that it shares with the compensation
    stiffness: Floats  # by target: the information of the compensation
    is_held: NDArray[np.bool_]  # by target
    rate_steps: Floats  # by rate: Newton's relative step
    rate_information: Floats  # by rate, in its logarithm
    overlap: Floats  # by weight: the information that it shares with a factor on its target's other weights

    @property
    def weights(self) -> Floats:
        return self.theta[self.unknowns.weights]

    @property
    def common_information(self) -> float:
        """In the logarithm of a factor on all weights."""
        return float(self.weights @ (self.curvature * self.weights + self.overlap))

    @property
    def information(self) -> Floats:
        """By weight, its part in that: its children, as far as they can be told from immigrants."""
        return self.weights * (self.weights * self.curvature + np.maximum(self.overlap, 0))

    def counted_twice(self, means: Floats) -> float:
        """The nats by which the conditionals overstate what all weights gain by moving to these means at once."""
        pressure = self.unknowns.over_sources(self.overlap * (means - self.weights))
        shared = self.unknowns.over_sources(self.overlap * self.weights)
        return float(np.sum(pressure[shared > 0] ** 2 / shared[shared > 0]) / 2)

    def moved(self, means: Floats, variances: Floats) -> Floats:
        """Theta after a step of the weights towards these posterior means, and of the rates after them."""
        unknowns, theta = self.unknowns, self.theta.copy()
        steps = means - self.weights
        steps = np.maximum(steps - self._overshoot(steps, variances), LEAST_KEPT * means - self.weights)
        compensation = unknowns.over_sources(self.coupling * steps) / self.stiffness
        lengths = MOST_COMPENSATION / np.maximum(compensation, MOST_COMPENSATION)
        theta[unknowns.weights] += steps * lengths[unknowns.targets]
        compensation = np.where(self.is_held, 0, compensation * lengths)
        theta[unknowns.rates] *= 1 + _within_reach(self.rate_steps - compensation[unknowns.rate_targets])
        return unknowns.clipped(theta)

    def _overshoot(self, steps: Floats, variances: Floats) -> Floats:
        """Sources are busy at the same times, so weights that move one way at once go too far, by this much.

        What all weights do together is up to the data alone, as the prior follows it. What one target's weights do
        beyond that is checked by the prior too.
        """
        unknowns, weights = self.unknowns, self.weights
        is_positive = unknowns.over_sources(self.overlap * weights) > 0
        overlap = self.overlap * is_positive[unknowns.targets]
        shared = unknowns.over_sources(overlap * weights)
        if not shared.any():
            return np.zeros(len(steps))
        pressure = unknowns.over_sources(overlap * steps)
        common = pressure.sum() / (shared.sum() + self.curvature @ weights**2)
        beyond = pressure - shared * pressure.sum() / shared.sum()
        by_target = beyond / np.maximum(shared + unknowns.over_sources(variances * overlap**2), TINY)
        return np.asarray(common * weights + variances * overlap * by_target[unknowns.targets])


def _within_reach(steps: Floats) -> Floats:
    """Relative steps of rates, bent so that none falls to 0."""
    return np.asarray(steps / (1 + np.maximum(-steps, 0)))


def expand(unknowns: Unknowns, sums: Sums, theta: Floats) -> Expansion:
    """From two sweeps: one for the slopes and curvatures, and one for the coupling."""
    layout, rules = unknowns.layout, unknowns.rules
    n_types, weights, targets = layout.n_types, unknowns.weights, unknowns.targets
    logs, gains, squares = np.split(sums.sums(theta, True, unknowns.diagonal_request), [n_types, n_types + layout.size])

    rates, rate_targets = theta[unknowns.rates], unknowns.rate_targets
    rate_slopes = rates * (gains - sums.cost)[unknowns.rates] + _prior_slopes(unknowns, sums.cost, theta)
    rate_information = rates**2 * squares[unknowns.rates] + 1
    is_moving = np.where(rate_slopes > 0, rates < unknowns.high[unknowns.rates], rates > unknowns.low[unknowns.rates])
    n_moving = np.bincount(rate_targets, is_moving, n_types)

    direction = theta * (n_moving == 0)[layout.row_targets]
    direction[unknowns.rates[is_moving]] = rates[is_moving]
    shared = (gains - sums.sums(theta + NUDGE * direction)[n_types:]) / NUDGE
    stiffness = np.maximum(unknowns.by_target(shared * direction) + n_moving, 1)
    newton_steps = _within_reach(np.bincount(rate_targets, rate_slopes * is_moving, n_types) / stiffness)

    present, coupling, gain, cost = theta[weights], shared[weights], gains[weights], sums.cost[weights]
    curvature = np.maximum(squares[weights] - coupling**2 / stiffness[targets], LEAST_CURVATURE * squares[weights])
    cost = np.maximum(cost + coupling * newton_steps[targets], LEAST_COST * cost) + rules.l1 + rules.l2 * present
    # The intensity is linear, so the information that a weight shares with all of theta is its gain.
    excited = unknowns.over_sources(present * coupling) / stiffness
    joint = np.where(n_moving[targets] > 0, gain - coupling * (1 + excited[targets]), gain * excited[targets])
    return Expansion(
        unknowns,
        theta,
        float(logs.sum() - sums.cost @ theta),
        Conditionals.matching(present, gain, cost, curvature),
        curvature,
        coupling,
        stiffness,
        n_moving == 0,
        rate_slopes / rate_information,
        rate_information,
        overlap=joint - curvature * present,
    )


def _prior_slopes(unknowns: Unknowns, cost: Floats, theta: Floats) -> Floats:
    """In the logarithm of each rate, the slope of an exponential prior about a learned share of its type's rate.

    The peak in the logarithm is the posterior mean, and never 0.
    """
    if not len(unknowns.rates):
        return np.zeros(0)
    shares = theta[unknowns.rates] * unknowns.exposures(cost) / (unknowns.counts[unknowns.rate_targets] + 1)
    return np.asarray(1 - shares / max(shares.mean(), TINY))
