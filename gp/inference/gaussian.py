"""Exact inference under Gaussian noise."""

from __future__ import annotations

import numpy as np

from pointproc.gp.inference.base import Approximation, Inference
from pointproc.gp.inputs import Floats
from pointproc.gp.solvers.base import Solver

_NOISE_SHARE = 0.1  # of the variance of y: a start for the search


class Gaussian(Inference):
    """y = mean + f + noise.

    One variance for all the noise is a hyperparameter, as its logarithm. A variance for each y counts as known.
    """

    name = "exact"

    def __init__(self, y: Floats, mean: float, noise: float | Floats) -> None:
        self.y, self.mean, self.noise = y - mean, mean, np.asarray(noise)
        self.variance = float(np.mean(self.y**2)) or 1.0
        if np.ndim(noise) == 0:
            self.theta, self.theta_names = np.log([self.noise]), ("noise",)
            self.theta_guess = np.log([_NOISE_SHARE * (float(np.var(y)) or self.variance)])

    def run(self, solver: Solver, theta: Floats, tolerance: float) -> Approximation:
        n = len(self.y)
        noise = np.full(n, np.exp(theta[0])) if len(theta) else self.noise
        tau, nu = 1 / noise, self.y / noise
        factor = solver.factor(tau)
        alpha = factor.solve(nu)[1]

        def gradient() -> Floats:
            by_kernel = factor.gradient(alpha, alpha / 2)
            if not len(theta):
                return by_kernel
            return np.append(by_kernel, (noise @ alpha**2 - n + factor.variances() @ tau) / 2)

        evidence = -(self.y @ alpha + factor.log_det() + np.log(2 * np.pi * noise).sum()) / 2
        return Approximation(tau, nu, factor, float(evidence), gradient, self.mean)
