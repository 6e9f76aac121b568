"""Laplace's approximation for Poisson counts: the normal that matches the posterior's curvature at its mode."""

from __future__ import annotations

import numpy as np

from pointproc.gp.inference.base import ROUNDING
from pointproc.gp.inference.poisson import MAX_STEPS, Point, PoissonInference, Settled
from pointproc.gp.inputs import Floats
from pointproc.gp.solvers.base import Solver


class PoissonLaplace(PoissonInference):
    """Newton's method, with the solver's cheap steps until the mode is near."""

    name = "laplace"

    def settle(self, solver: Solver, start: Point, tolerance: float) -> Settled:
        point, size = start, np.inf
        near = tolerance**0.5 / 10  # Newton's method squares the error, so after such a step the next is the last
        for steps_left in reversed(range(MAX_STEPS)):
            residual, last = point.slope - point.alpha, size
            cheap_step = solver.solve(point.rate, residual) if steps_left and last > near else None
            if cheap_step is None:
                factor = solver.factor(point.rate)
            df, dalpha = cheap_step or factor.solve(residual)
            size = float(np.abs(df).max())
            converged = cheap_step is None and (size < tolerance or last / 2 < size < ROUNDING)
            if converged or not steps_left:
                break
            point = point.moved(df, dalpha, size)
        return Settled(point, factor, point.alpha + dalpha, point.value - factor.log_det() / 2, converged)

    def implicit(self, end: Settled) -> Floats:
        # The hyperparameters move the mode, and the mode moves the log determinant.
        return end.factor.solve(-end.factor.variances() * end.point.rate / 2)[1]
