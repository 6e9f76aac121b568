"""Exact inference under Gaussian noise."""

from __future__ import annotations

import numpy as np

from pointproc.gp.inference.base import Approximation, Inference
from pointproc.gp.inputs import Floats
from pointproc.gp.solvers.base import Solver


class Gaussian(Inference):
    """y = mean + f + noise. Its own hyperparameter is the log variance of the noise."""

    name = "exact"
    own_names = ("noise",)

    def __init__(self, y: Floats, mean: float, noise: float) -> None:
        self.y, self.mean = y - mean, mean
        self.variance = float(np.mean(self.y**2)) or 1.0
        self.own, self.own_guess = np.log([noise]), np.log([0.1 * (float(np.var(y)) or self.variance)])

    def run(self, solver: Solver, own: Floats, tolerance: float) -> Approximation:
        noise, n = float(np.exp(own[0])), len(self.y)
        tau, nu = np.full(n, 1 / noise), self.y / noise
        factor = solver.factor(tau)
        alpha = factor.solve(nu)[1]

        def gradient() -> Floats:
            by_noise = (noise * (alpha @ alpha) - n + factor.variances().sum() / noise) / 2
            return np.append(factor.gradient(alpha, alpha / 2), by_noise)

        evidence = -(self.y @ alpha + factor.log_det() + n * np.log(2 * np.pi * noise)) / 2
        return Approximation(tau, nu, factor, float(evidence), gradient, self.mean)
