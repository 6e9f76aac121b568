"""Hyperparameters by the evidence: starts from the data, then L-BFGS with analytic gradients."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointproc.gp.inference.base import Approximation, Inference
from pointproc.gp.inputs import Floats, Inputs
from pointproc.gp.kernels.base import Kernel
from pointproc.gp.solvers.base import Solver

REACH = 12.0  # how far the log of a hyperparameter may go beyond the starts
LEAST_GAIN = 1e-3  # the search ends when three steps together gain less log evidence than this
_FLAT_SLOPE = 1e-3  # or when no derivative of the log evidence is larger than this
_SAME_START = 0.1  # starts whose logarithms differ by less lead to the same optimum
_OUT_OF_STEPS, _LINE_SEARCH_FAILED = 1, 2  # SciPy's statuses


@dataclass(frozen=True)
class Optimum:
    """The best hyperparameters found, with the names of those that ended on a bound."""

    kernel: Kernel
    likelihood_theta: Floats
    n_iter: int = 0
    converged: bool = True
    at_bound: tuple[str, ...] = ()


def search(
    kernel: Kernel, x: Inputs, solver: type[Solver], inference: Inference, max_iter: int, shortest: float
) -> Optimum:
    """Maximise the log evidence plus the log prior of the hyperparameters, with no length scale below `shortest`."""
    from scipy.optimize import minimize

    n = len(kernel.theta)
    names = np.array([*kernel.names, *inference.theta_names])
    if not len(names):
        return Optimum(kernel, inference.theta)

    def evaluate(theta: Floats) -> Trial:
        return Trial(kernel.with_theta(theta[:n]), theta, x, solver, inference)

    floor = np.full(len(names), -np.inf)
    if shortest:
        floor[np.isin(names, ["RBF.lengthscale", "Matern.lengthscale"])] = np.log(shortest)
    starts = np.maximum(_starts(kernel, x, inference), floor)
    best = max(map(evaluate, starts), key=lambda trial: trial.value)
    if best.found is None:
        return Optimum(kernel, inference.theta)  # the final inference will name the cause
    # With bounds all round, L-BFGS-B's first step is the whole gradient: scale it to a length of 1.
    scale = max(float(np.linalg.norm(best.gradient)), _FLAT_SLOPE)
    values = [best.value]

    def objective(theta: Floats) -> tuple[float, Floats]:
        nonlocal best
        trial = best if np.array_equal(theta, best.theta) else evaluate(theta)
        if trial.found is None:  # a finite value, well worse than the start's, makes the line search step back
            return (10 * scale - values[0]) / scale, np.zeros(len(theta))
        if trial.value > best.value:
            best = trial
        return -trial.value / scale, -trial.gradient / scale

    def stop_when_flat(intermediate_result: object) -> None:
        values.append(best.value)
        if len(values) > 3 and values[-1] - values[-4] < LEAST_GAIN:
            raise StopIteration

    lower, upper = np.maximum(starts.min(axis=0) - REACH, floor), starts.max(axis=0) + REACH
    options = {"maxiter": max_iter, "ftol": 0, "gtol": _FLAT_SLOPE / scale, "maxcor": 20, "maxls": 10}
    bounds = np.c_[lower, upper]
    result = minimize(
        objective, best.theta, jac=True, method="L-BFGS-B", bounds=bounds, callback=stop_when_flat, options=options
    )
    on_bound = (best.theta < lower + 1e-6) | (best.theta > upper - 1e-6)
    # A line search that fails where the slope is no steeper than this has met rounding error, near the optimum.
    rounding_slope = 0.5 + 1e-5 * abs(best.value)
    stuck = result.status == _LINE_SEARCH_FAILED and np.abs(best.gradient[~on_bound]).max(initial=0) > rounding_slope
    converged = result.status != _OUT_OF_STEPS and not stuck
    at_bound = tuple(dict.fromkeys(names[on_bound].tolist()))
    return Optimum(best.kernel, best.theta[n:], int(result.nit), converged, at_bound)


class Trial:
    """The log evidence plus the log prior at one point; -inf where the arithmetic breaks down."""

    def __init__(self, kernel: Kernel, theta: Floats, x: Inputs, solver: type[Solver], inference: Inference) -> None:
        self.kernel, self.theta, self.value = kernel, theta.copy(), -np.inf
        self.found: Approximation | None = None
        try:
            with np.errstate(all="ignore"):
                found = inference.run(solver(kernel, x), theta[len(kernel.theta) :], inference.rough_tolerance)
        except np.linalg.LinAlgError:
            return
        if found.converged and np.isfinite(found.log_evidence):
            self.found = found
            self.value = found.log_evidence + found.log_prior + kernel.log_prior()[0]

    @cached_property
    def gradient(self) -> Floats:
        """By `theta`."""
        assert self.found is not None
        gradient, of_prior = self.found.gradient(), self.kernel.log_prior()[1]
        gradient[: len(of_prior)] += of_prior
        return gradient


def _starts(kernel: Kernel, x: Inputs, inference: Inference) -> list[Floats]:
    """The values given, and the data's: with length scales from the inputs' spread down to about their spacing."""
    n_dimensions = max(x.rows.shape[1], 1) if kernel.collection is None else 2
    n_across = (len(x) / max(len(x.labels), 1)) ** (1 / n_dimensions)  # the inputs of one task along one axis
    n_scales = max(2, np.log(max(n_across, 1)) / np.log(4))
    starts = [np.r_[kernel.theta, inference.theta]]
    for detail in 4.0 ** -np.arange(n_scales):
        start = np.r_[kernel.guess(x, inference.variance, detail).theta, inference.theta_guess]
        if not any(np.allclose(start, other, rtol=0, atol=_SAME_START) for other in starts):
            starts.append(start)
    return starts
