"""What the approximations for Poisson counts share: the mean, a prior on the variance, and Newton's step."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from pointproc._ext import binned
from pointproc.gp.inference.base import Approximation, Inference
from pointproc.gp.inputs import Floats, Inputs
from pointproc.gp.kernels.base import Kernel, Sum
from pointproc.gp.kernels.stationary import Stationary
from pointproc.gp.kernels.tasks import PerTask
from pointproc.gp.solvers.base import Factor, Solver

MAX_STEPS = 300
USUAL_VARIANCE = 4.0  # up to here the variance of the log rate has a flat prior; beyond, its logarithm's is normal
_PRIOR_SPREAD = 0.5
LEAST_COUNT = 0.5  # where no event came, half an event is assumed, as Jeffreys' prior does
_PROBED_TASKS = 200  # enough for the mean of the tasks' variances


@dataclass(frozen=True)
class Settled:
    """Where an iteration ended: the point whose rates are the site precisions, and their factor."""

    point: Point
    factor: Factor
    alpha: Floats
    log_evidence: float  # without the log factorials
    converged: bool


class PoissonInference(Inference):
    """counts ~ Poisson(exposure * exp(mean + f)).

    A mean of None is the one under which the expected rate far from all data is the data's average rate.
    """

    def __init__(self, counts: Floats, exposure: Floats, mean: float | None) -> None:
        self.counts, self.log_exposure, self.mean = counts, np.log(exposure), mean
        self.log_rate = float(np.log(max(counts.sum(), LEAST_COUNT) / exposure.sum()))
        self.constant = -float(gammaln(counts + 1).sum())
        expected = np.exp(self.log_rate) * exposure
        excess = np.sum((counts - expected) ** 2 - counts) / (expected @ expected)
        offset = 0.0 if mean is None else (mean - self.log_rate) ** 2
        self.variance = float(np.clip(np.log1p(max(excess, 0)), 0.01, USUAL_VARIANCE)) + offset
        # The first sites treat each log count as observed with Gaussian noise.
        self.tau = counts + np.minimum(expected, LEAST_COUNT)
        self.nu = self.tau * (np.log(self.tau) - self.log_exposure)

    @abstractmethod
    def settle(self, solver: Solver, start: Point, tolerance: float) -> Settled:
        """Iterate from a point near the posterior's mean."""

    def implicit(self, end: Settled) -> Floats:
        """What to add to beta in the gradient, if the evidence is not stationary in the sites."""
        return np.zeros(len(self.counts))

    def run(self, solver: Solver, theta: Floats, tolerance: float) -> Approximation:
        variance, by_theta = fading_variance(solver.kernel, solver.x)
        mean = self.log_rate - variance / 2 if self.mean is None else self.mean
        offset, nu = self.log_exposure + mean, self.nu - self.tau * mean
        warm = Point(self.counts, offset, *(solver.solve(self.tau, nu) or solver.factor(self.tau).solve(nu)))
        flat = Point(self.counts, offset, *np.zeros((2, len(offset))))
        end = self.settle(solver, warm if warm.value > flat.value else flat, tolerance)

        tau, nu = end.point.rate, end.point.rate * end.point.f + end.point.slope
        if end.converged:
            self.tau, self.nu = tau, nu + tau * mean
        excess = float(np.log(max(variance / USUAL_VARIANCE, 1))) / _PRIOR_SPREAD

        def gradient() -> Floats:
            implicit = self.implicit(end)
            pull = -excess / _PRIOR_SPREAD / max(variance, USUAL_VARIANCE)  # the derivative by the prior variance
            if self.mean is None:  # the mean falls as that variance grows
                pull -= (end.alpha.sum() + implicit.sum()) / 2
            return np.asarray(end.factor.gradient(end.alpha, end.alpha / 2 + implicit) + pull * by_theta)

        evidence = end.log_evidence + self.constant
        return Approximation(tau, nu, end.factor, evidence, gradient, mean, -(excess**2) / 2, end.converged)


class Point:
    """f = K alpha, with the log posterior there and the likelihood's derivatives."""

    def __init__(self, counts: Floats, offset: Floats, f: Floats, alpha: Floats) -> None:
        self.counts, self.offset, self.f, self.alpha = counts, offset, f, alpha
        self.rate, self.slope = np.empty((2, len(f)))
        self.value = binned.poisson(counts, offset, f, self.rate, self.slope) - float(alpha @ f) / 2

    def moved(self, df: Floats, dalpha: Floats, size: float) -> Point:
        """Newton's step, halved until it gains. One that moves no f by over 1/2 always does."""
        length = 1.0
        while True:
            new = Point(self.counts, self.offset, self.f + length * df, self.alpha + length * dalpha)
            if new.value > self.value or not 0.5 < length * size < np.inf:
                return new
            length /= 2


def fades(term: Kernel) -> bool:
    """Whether a summand of a kernel is stationary, so that far from the data it is as it was before them."""
    leaves = [leaf for leaf in term.leaves() if leaf.uses_data or isinstance(leaf, PerTask)]
    return bool(leaves) and all(isinstance(leaf, Stationary) for leaf in leaves)


def fading_variance(kernel: Kernel, x: Inputs) -> tuple[float, Floats]:
    """The prior variance that returns far from the data, averaged over tasks, and its gradient by `theta`."""

    def probes() -> Inputs:
        tasks = np.arange(0, max(len(x.labels), 1), 1 + len(x.labels) // _PROBED_TASKS)
        return Inputs(x.data[np.zeros(len(tasks), np.intp)], x.labels, None if x.codes is None else tasks)

    at, variance, gradients = x.cached("one input a task", probes), 0.0, []
    for term in Sum.parts_of(kernel):
        if fades(term):
            variance += float(term.diag(at).mean())
            gradients.append(term.gradient(at, np.eye(len(at)) / len(at)))
        else:
            gradients.append(np.zeros(len(term.theta)))
    return variance, np.concatenate(gradients)
