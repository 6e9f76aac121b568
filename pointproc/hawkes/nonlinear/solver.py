"""The posterior's mode at fixed rates: damped Newton steps for each target, while the prior is learned.

At a fixed softness the problem is concave. The linear model's solver does not serve, since it takes the integral of the
intensity to be linear in the weights.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointproc.hawkes.nonlinear.chart import Chart
from pointproc.hawkes.nonlinear.likelihood import EXACT, SEARCHING, Likelihood, Sums
from pointproc.hawkes.nonlinear.prior import SOFTNESS_SPREAD, Prior
from pointproc.utils.checks import Flags, Floats, Ints

CLOSE = 0.005  # nats that a target's step must promise; it is then a tenth of a standard error long
# A target's expansion is trusted, for its softness and the prior, once a step promises less than this.
ROUGH = 0.04  # nats for each event
ROUGH_AT_LEAST = 3.0  # nats
NEAR = 0.5  # nats that a step must promise while the prior still changes
SETTLED = 0.1  # nats of evidence that a step of the prior must bring
MOST_PRIOR_STEPS = 30
SOFTNESS_STEP = 1.0  # the longest
# With many weights the Hessian is most of a pass, so a short step keeps the old one for as long as that predicts well.
MANY_WEIGHTS = 64
SHORT = 0.05  # the mean square of what a step changes in the log intensity
MISPREDICTED = 0.3  # of a step's gain
ROUNDING = 1e-6  # of an inverse, at worst
SUFFICIENT = 0.1  # the share of the slope's promise that a step must keep


@dataclass(frozen=True, eq=False)
class Mode:
    """Where a solve ended. `precision` is the posterior's."""

    rates: Floats
    points: Floats
    prior: Prior
    precision: Floats
    log_likelihood: float
    converged: bool

    @cached_property
    def covariance(self) -> Floats:
        return np.asarray(np.linalg.inv(self.precision), dtype=float)

    @cached_property
    def _of_prior(self) -> Floats:
        return self.prior.added_to(np.zeros(self.precision.shape))

    @property
    def doubt(self) -> Floats:
        """The covariance for intervals."""
        return np.asarray(np.linalg.inv(self.prior.doubted().added_to(self.precision - self._of_prior)), dtype=float)

    @property
    def n_determined(self) -> float:
        """The effective number of parameters: each counts for the share of its precision that the data gave."""
        return float(self.points.size - (self.covariance * self._of_prior).sum())

    @cached_property
    def _log_posterior(self) -> float:
        return self.log_likelihood - float(self.prior.penalty(self.points).sum())

    @cached_property
    def evidence(self) -> float:
        """The logarithm of the marginal likelihood, by Laplace's approximation."""
        return self._log_posterior + float(self.prior.log_determinant - np.linalg.slogdet(self.precision)[1].sum()) / 2

    @property
    def score(self) -> float:
        """What a search for the rates is to raise: the evidence, or without shrinkage the likelihood."""
        return self.evidence if self.prior.is_learned else self._log_posterior


class Solver:
    """Holds each target's point with the log-likelihood's value, gradient and negative Hessian there."""

    def __init__(self, likelihood: Likelihood, chart: Chart, counts: Floats, prior: Prior, start: Floats) -> None:
        self.likelihood, self.chart, self.counts, self.prior, self.points = likelihood, chart, counts, prior, start
        self._start_at(SEARCHING)

    def _start_at(self, tolerance: float) -> None:
        n, size = self.points.shape
        self.tolerance, self.fractions = tolerance, np.ones(n)  # of its full step that each target tries next
        self.values, self.gradient, self.curvature = np.zeros(n), np.zeros((n, size)), np.zeros((n, size, size))
        self.is_stale, self.predicts_well = np.zeros(n, bool), np.ones(n, bool)  # said of each target's curvature
        self._covariance, self._is_inverted = np.zeros((n, size - 1, size - 1)), np.zeros(n, bool)
        self._refresh(np.arange(n))

    def _sums(self, points: Floats, targets: Ints, with_curvature: bool) -> Sums:
        theta, scales = self.chart.theta(points), self.chart.scales(points)
        return self.likelihood.sums(theta, scales, targets, self.tolerance, with_curvature)

    def _refresh(self, targets: Ints) -> None:
        self._move(self.points, targets, self._sums(self.points, targets, with_curvature=True))

    def _move(self, points: Floats, targets: Ints, sums: Sums) -> None:
        """Bring these targets to their points, at which the sums were taken."""
        self.points = self.points.copy()
        self.points[targets], self.values[targets] = points[targets], sums.logs - sums.integral
        self.gradient[targets] = self.chart.gradient(points[targets], sums, self.counts[targets])
        self.is_stale[targets] = sums.curvature is None
        if sums.curvature is not None:
            self.curvature[targets], self._is_inverted[targets] = self.chart.curvature(points[targets], sums), False

    def solve(self, max_iter: int, is_rough: bool) -> Mode:
        """A rough solve ends as soon as the prior has settled."""
        prior_steps = MOST_PRIOR_STEPS if self.prior.is_learned else 0
        converged = False
        for _ in range(max_iter):
            steps, slopes, covariance, precision = self._newton()
            is_overshooting = ((self.fractions < 1) & ~self._is_near(slopes)).any()
            if prior_steps and not is_overshooting:
                updated = self.prior.updated((self.points + steps)[:, :-1], covariance.diagonal(axis1=1, axis2=2))
                is_settled = self._change(updated, covariance) < SETTLED and slopes.max() < 2 * NEAR
                prior_steps, self.prior = 0 if is_settled else prior_steps - 1, updated
                self._is_inverted[:] = False
                steps, slopes, covariance, precision = self._newton()
            is_far = slopes > 2 * (NEAR if prior_steps or is_rough else CLOSE)
            moving = np.flatnonzero(is_far & (self.fractions * slopes > CLOSE))
            if len(moving):
                self._step(steps, slopes, moving)
            elif self.is_stale.any() and (is_overshooting or not prior_steps) and (is_far.any() or not is_rough):
                self.fractions[self.is_stale] = 1
                self._refresh(np.flatnonzero(self.is_stale))
            elif slopes.max() > 2 * NEAR and self.tolerance > EXACT:  # the integral's error has stalled a target
                self._start_at(EXACT)
            elif not prior_steps or is_overshooting:
                converged = bool(slopes.max() < 2 * NEAR)
                break
        return Mode(self.likelihood.rates, self.points, self.prior, precision, float(self.values.sum()), converged)

    def _is_near(self, slopes: Floats) -> Flags:
        return slopes / 2 < ROUGH * self.counts + ROUGH_AT_LEAST

    def _change(self, updated: Prior, covariance: Floats) -> float:
        """About what a step of the prior adds to the evidence, for each target."""
        wiring, variances = self.prior.wiring, self.prior.variances
        determined = 1 - wiring.heights(covariance.diagonal(axis1=1, axis2=2)) / variances
        return float((determined * np.log(updated.variances / variances) ** 2).sum() / 2 / wiring.n_types)

    def _newton(self) -> tuple[Floats, Floats, Floats, Floats]:
        """By target: the step, the slope along it, the weights' covariance at a fixed softness, and the precision."""
        precision, gradient = self.prior.added_to(self.curvature), self.gradient - self.prior.pull(self.points)
        covariance, coupling, changed = self._covariance, precision[:, :-1, -1], ~self._is_inverted
        covariance[changed], self._is_inverted[changed] = np.linalg.inv(precision[changed, :-1, :-1]), True
        step, drift = np.vecdot(covariance, gradient[:, None, :-1]), np.vecdot(covariance, coupling[:, None])

        # Along the softness the weights follow their optimum. That profile need not be concave.
        slope = gradient[:, -1] - np.vecdot(coupling, step)
        bend = np.maximum(precision[:, -1, -1] - np.vecdot(coupling, drift), SOFTNESS_SPREAD**-2)
        precision[:, -1, -1] = bend + np.vecdot(coupling, drift) * (1 + ROUNDING)
        is_near = self._is_near(np.vecdot(step, gradient[:, :-1]))
        softer = np.where(is_near, np.clip(slope / bend, -SOFTNESS_STEP, SOFTNESS_STEP), 0)
        steps: Floats = np.column_stack([step - drift * softer[:, None], softer])
        return steps, np.vecdot(steps, gradient), covariance, precision

    def _step(self, steps: Floats, slopes: Floats, moving: Ints) -> None:
        is_short = self.predicts_well & (slopes < SHORT * self.counts) & (steps.shape[1] > MANY_WEIGHTS)
        for with_curvature, targets in ((False, moving[is_short[moving]]), (True, moving[~is_short[moving]])):
            if len(targets):
                self._try(steps, slopes[targets], targets, with_curvature)

    def _try(self, steps: Floats, slopes: Floats, targets: Ints, with_curvature: bool) -> None:
        """One pass. A target whose step gains too little stays, and tries a shorter one next."""
        trial, fractions = self.points + self.fractions[:, None] * steps, self.fractions[targets]
        sums = self._sums(trial, targets, with_curvature)
        with np.errstate(invalid="ignore"):  # at a point that is far too far
            gains = sums.logs - sums.integral - self.values[targets]
        gains -= (self.prior.penalty(trial) - self.prior.penalty(self.points))[targets]
        predicted = slopes * fractions * (1 - fractions / 2)
        self.predicts_well[targets] = np.abs(gains - predicted) < MISPREDICTED * predicted
        is_taken = gains > SUFFICIENT * fractions * slopes
        self._move(trial, targets[is_taken], sums.of(is_taken))
        self.fractions[targets] = np.minimum(fractions * np.where(is_taken, 3, 1 / 3), 1)
