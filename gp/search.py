"""Hyperparameters by the evidence: starts from the data, then L-BFGS with analytic gradients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pointproc.gp.inference.base import Approximation, Inference
from pointproc.gp.inputs import Floats, Inputs
from pointproc.gp.kernels.base import Kernel
from pointproc.gp.solvers.base import Solver

REACH = 12.0  # how far the log of a hyperparameter may go beyond the starts
LEAST_GAIN = 1e-3  # the search ends when three steps together gain less log evidence than this


@dataclass(frozen=True)
class Optimum:
    """The best hyperparameters found, with the names of those that ended on a bound."""

    kernel: Kernel
    own: Floats
    n_iter: int = 0
    converged: bool = True
    at_bound: tuple[str, ...] = ()


def search(
    kernel: Kernel, x: Inputs, solver: type[Solver], inference: Inference, max_iter: int, shortest: float
) -> Optimum:
    """Maximise the log evidence plus the log prior of the hyperparameters, with no length scale below `shortest`."""
    from scipy.optimize import minimize

    n = len(kernel.theta)
    names = np.array([*kernel.names, *inference.own_names])
    if not len(names):
        return Optimum(kernel, inference.own)

    def evaluate(theta: Floats) -> _Trial:
        return _Trial(kernel.with_theta(theta[:n]), theta, x, solver, inference)

    floor = np.full(len(names), -np.inf)
    floor[np.isin(names, ["RBF.lengthscale", "Matern.lengthscale"])] = np.log(shortest) if shortest else -np.inf
    starts = np.maximum(_starts(kernel, x, inference), floor)
    best = max(map(evaluate, starts), key=lambda trial: trial.value)
    if best.found is None:
        return Optimum(kernel, inference.own)  # the final inference will name the cause
    # With bounds all round, L-BFGS-B's first step is the whole gradient: scale it to a length of 1.
    scale = max(float(np.linalg.norm(best.gradient())), 1e-3)
    values = [best.value]

    def objective(theta: Floats) -> tuple[float, Floats]:
        nonlocal best
        trial = best if np.array_equal(theta, best.theta) else evaluate(theta)
        if trial.found is None:
            return (10 * scale - values[0]) / scale, np.zeros(len(theta))
        best = trial if trial.value > best.value else best
        return -trial.value / scale, -trial.gradient() / scale

    def stop_when_flat(intermediate_result: Any) -> None:
        values.append(best.value)
        if len(values) > 3 and values[-1] - values[-4] < LEAST_GAIN:
            raise StopIteration

    lower, upper = np.maximum(starts.min(axis=0) - REACH, floor), starts.max(axis=0) + REACH
    options = {"maxiter": max_iter, "ftol": 0, "gtol": 1e-3 / scale, "maxcor": 20, "maxls": 10}
    bounds = np.c_[lower, upper]
    result = minimize(
        objective, best.theta, jac=True, method="L-BFGS-B", bounds=bounds, callback=stop_when_flat, options=options
    )
    on_bound = (best.theta < lower + 1e-6) | (best.theta > upper - 1e-6)
    # A line search that fails near the optimum has met rounding error.
    stuck = result.status == 2 and np.abs(best.gradient()[~on_bound]).max(initial=0) > 0.5 + 1e-5 * abs(best.value)
    at_bound = tuple(dict.fromkeys(names[on_bound].tolist()))
    return Optimum(best.kernel, best.theta[n:], int(result.nit), result.status != 1 and not stuck, at_bound)


class _Trial:
    """The objective at one point; -inf where the arithmetic breaks down."""

    def __init__(self, kernel: Kernel, theta: Floats, x: Inputs, solver: type[Solver], inference: Inference) -> None:
        self.kernel, self.theta, self.value = kernel, theta.copy(), -np.inf
        self.found: Approximation | None = None
        self._gradient: Floats | None = None
        try:
            with np.errstate(all="ignore"):
                found = inference.run(solver(kernel, x), theta[len(kernel.theta) :], inference.rough_tolerance)
        except np.linalg.LinAlgError:
            return
        if found.converged and np.isfinite(found.log_evidence):
            self.found, self.value = found, found.log_evidence + found.log_prior + kernel.log_prior()[0]

    def gradient(self) -> Floats:
        if self._gradient is None:
            assert self.found is not None
            self._gradient, prior = self.found.gradient(), self.kernel.log_prior()[1]
            self._gradient[: len(prior)] += prior
        return self._gradient


def _starts(kernel: Kernel, x: Inputs, inference: Inference) -> list[Floats]:
    """The values given, and the data's: with length scales from the inputs' spread down to about their spacing."""
    across = len(x) / max(len(x.labels), 1)
    across **= 1 / max(x.rows.shape[1], 1) if kernel.collection is None else 1 / 2
    starts = [np.r_[kernel.theta, inference.own]]
    for detail in 4.0 ** -np.arange(max(2, np.log(max(across, 1)) / np.log(4))):
        start = np.r_[kernel.guess(x, inference.variance, detail).theta, inference.own_guess]
        if not any(np.allclose(start, other, rtol=0, atol=0.1) for other in starts):
            starts.append(start)
    return starts
