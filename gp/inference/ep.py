"""Expectation propagation for the probit likelihood, with all sites updated at once: one factor a sweep."""

from __future__ import annotations

import numpy as np
from scipy.special import erfcx, log_ndtr

from pointproc.gp.inference.anderson import Mixer
from pointproc.gp.inference.base import ROUNDING, Approximation, Inference
from pointproc.gp.inputs import Floats
from pointproc.gp.solvers.base import Factor, Solver

MAX_SWEEPS = 500
_MEAN_STEPS = 4  # for each factor
_FAR = 1000  # tolerances: after a step this long, the next sweep will not be the last, and may be rough
_LEAST_CAVITY_SHARE = 1e-12  # of a marginal's precision; rounding could otherwise make it negative


class ProbitEP(Inference):
    """P(y | f) = Phi(y f), for y of -1 or 1."""

    name = "ep"
    rough_tolerance = 2e-3  # the evidence is stationary in the sites, so its error is about the square of this

    def __init__(self, y: Floats) -> None:
        self.y = y
        self.sites: Floats | None = None

    def run(self, solver: Solver, theta: Floats, tolerance: float) -> Approximation:
        is_cold = self.sites is None
        if self.sites is None:
            self.sites = self._matched_sites(np.zeros(len(self.y)), solver.kernel.diag(solver.x))
        mixer, size = Mixer(), np.inf
        for _ in range(MAX_SWEEPS):
            tau = self.sites[0]
            is_far = is_cold and mixer.calm and size > _FAR * tolerance
            rough = solver.rough_factor(tau) if is_far else None
            factor = rough or solver.factor(tau)
            variance = np.maximum(factor.variances(), 0)
            cavity_variance = variance / np.maximum(1 - tau * variance, _LEAST_CAVITY_SHARE)
            nu, mean, alpha = self._match_means(factor, cavity_variance, _MEAN_STEPS if mixer.calm else 1, tolerance)
            sites, cavity_mean = np.array([tau, nu]), mean - cavity_variance * alpha
            step = self._matched_sites(cavity_mean, cavity_variance) - sites
            # What the step does to each marginal, on the scale on which the probit sees it.
            shift = factor.solve(step[1] - step[0] * mean)[0]
            effect = np.r_[step[0] * (1 + variance), shift / np.sqrt(1 + variance)]
            last, size = size, float(np.abs(effect).max())
            if converged := rough is None and (size < tolerance or last < size < ROUNDING):
                break
            plain, mixed = mixer.advance(sites, step, effect)
            self.sites = np.where(mixed[0] > 0, mixed, plain)

        shrink = 1 + tau * cavity_variance
        site_mass = (2 * cavity_mean * nu + nu**2 * cavity_variance - tau * cavity_mean**2) / shrink - np.log(shrink)
        tilted_mass = log_ndtr(self.y * cavity_mean / np.sqrt(1 + cavity_variance))
        evidence = float(tilted_mass.sum() + (nu @ mean - factor.log_det() - site_mass.sum()) / 2)
        return Approximation(tau, nu, factor, evidence, lambda: factor.gradient(alpha, alpha / 2), converged=converged)

    def _match_means(
        self, factor: Factor, cavity_variance: Floats, steps: int, tolerance: float
    ) -> tuple[Floats, Floats, Floats]:
        """nu, the mean and alpha after updates of nu alone, which need no new factor, for as long as they help."""
        assert self.sites is not None
        (tau, nu), least = self.sites, np.inf
        for _ in range(steps):
            mean, alpha = factor.solve(nu)
            miss = self._derivatives(mean - cavity_variance * alpha, cavity_variance)[0] - alpha
            size = float(np.linalg.norm(miss * np.sqrt(1 + cavity_variance)))
            if size > least:
                break
            best, least = (nu, mean, alpha), size
            if size < tolerance:
                break
            nu = nu + miss * (1 + tau * cavity_variance)
        return best

    def _derivatives(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The slope and minus the curvature, by the cavity's mean, of the log probability of each label."""
        scale = np.sqrt(1 + variance)
        z = self.y * mean / scale
        ratio = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))  # phi(z) / Phi(z)
        return self.y * ratio / scale, np.clip(ratio * (z + ratio), 0, 1) / (1 + variance)

    def _matched_sites(self, mean: Floats, variance: Floats) -> Floats:
        """(tau, nu) that give each cavity the mean and variance that the true likelihood would."""
        slope, curvature = self._derivatives(mean, variance)
        return np.asarray(np.array([curvature, slope + mean * curvature]) / (1 - variance * curvature))
