"""Expectation propagation for the probit likelihood, with all sites updated at once: one factor a sweep."""

from __future__ import annotations

import numpy as np
from pointproc.gp.inference.base import Approximation, Inference
from pointproc.gp.inputs import Floats
from pointproc.gp.solvers.base import Solver
from scipy.special import erfcx, log_ndtr

MAX_SWEEPS = 500
_MEMORY = 6  # the sweeps that Anderson's extrapolation looks back on


class ProbitEP(Inference):
    """P(y | f) = Phi(y f), for y of -1 or 1."""

    def __init__(self, y: Floats) -> None:
        self.y = y
        self.sites: Floats | None = None

    def run(self, solver: Solver, own: Floats, tolerance: float) -> Approximation:
        if self.sites is None:
            self.sites = self._matched_sites(np.zeros(len(self.y)), solver.kernel.diag(solver.x))
        mixer = _Mixer()
        for _ in range(MAX_SWEEPS):
            tau, nu = sites = self.sites
            factor = solver.factor(tau)
            (mean, alpha), variance = factor.solve(nu), np.maximum(factor.variances(), 0)
            cavity_variance = variance / np.maximum(1 - tau * variance, 1e-12)
            cavity_mean = mean - cavity_variance * alpha
            step = self._matched_sites(cavity_mean, cavity_variance) - sites
            # What the step does to each marginal, on the scale on which the probit sees it.
            effect = np.r_[step[0] * (1 + variance), (step[1] - step[0] * mean) * np.sqrt(1 + variance)]
            if converged := bool(np.abs(effect).max() < tolerance):
                break
            self.sites = mixer.advance(sites, step, effect)

        shrink = 1 + tau * cavity_variance
        site_mass = (2 * cavity_mean * nu + nu**2 * cavity_variance - tau * cavity_mean**2) / shrink - np.log(shrink)
        tilted_mass = log_ndtr(self.y * cavity_mean / np.sqrt(1 + cavity_variance))
        evidence = float(tilted_mass.sum() + (nu @ mean - factor.log_det() - site_mass.sum()) / 2)
        return Approximation(tau, nu, factor, evidence, lambda: factor.gradient(alpha, alpha / 2), converged=converged)

    def _matched_sites(self, mean: Floats, variance: Floats) -> Floats:
        """(tau, nu) that give each cavity the mean and variance that the true likelihood would."""
        scale = np.sqrt(1 + variance)
        z = self.y * mean / scale
        ratio = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))  # phi(z) / Phi(z)
        curvature = np.clip(ratio * (z + ratio), 0, 1) / (1 + variance)
        return np.asarray(np.array([curvature, self.y * ratio / scale + mean * curvature]) / (1 - variance * curvature))


class _Mixer:
    """Steps to a fixed point: damped when they overshoot, and extrapolated (Anderson) while they shrink."""

    def __init__(self) -> None:
        self.damping = 1.0
        self.targets: list[Floats] = []
        self.effects: list[Floats] = []

    def advance(self, sites: Floats, step: Floats, effect: Floats) -> Floats:
        if self.effects and np.linalg.norm(effect) > 0.9 * np.linalg.norm(self.effects[-1]):
            reversed_ = effect @ self.effects[-1] < 0
            self.damping = self.damping / 2 if reversed_ else min(1.0, self.damping * 1.2)
            self.targets, self.effects = [], []
        self.targets = [*self.targets[-_MEMORY:], sites + self.damping * step]
        self.effects = [*self.effects[-_MEMORY:], effect]
        target = self.targets[-1]
        if len(self.effects) == 1 or np.abs(effect).max() > 0.3:
            return target
        weights = np.linalg.lstsq(np.diff(self.effects, axis=0).T, effect, rcond=1e-8)[0]
        mixed = target - np.tensordot(weights, np.diff(self.targets, axis=0), 1)
        return np.where(mixed[0] > 0, mixed, target)
