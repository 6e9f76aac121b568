"""The variational approximation for Poisson counts, and the choice between it and Laplace's.

In a long run of empty bins the posterior is the prior with its upper tail cut off. The curvature at the mode does not
show that cut, so under Laplace's approximation E[exp(f)] can be far above anything that the data allow. The normal
nearest to the posterior in Kullback-Leibler divergence has expected rates that answer to the counts.
"""

from __future__ import annotations

import numpy as np

from pointproc.gp.inference.anderson import Mixer
from pointproc.gp.inference.base import ROUNDING, Approximation, Inference
from pointproc.gp.inference.laplace import PoissonLaplace
from pointproc.gp.inference.poisson import MAX_STEPS, Point, PoissonInference, Settled
from pointproc.gp.inputs import Floats
from pointproc.gp.solvers.base import Solver
from pointproc.utils import checks


class PoissonVariational(PoissonInference):
    """Newton's steps for the mean under the rates exp(mean + variance / 2), in turn with steps for the variances.

    Its log evidence is a lower bound of the true one.
    """

    name = "variational"
    rough_tolerance = 1e-4
    variances: Floats | None = None

    def settle(self, solver: Solver, start: Point, tolerance: float) -> Settled:
        state = np.array(
            [np.zeros(len(self.counts)) if self.variances is None else self.variances, start.f, start.alpha]
        )
        mixer, size = Mixer(), np.inf
        for _ in range(MAX_STEPS):
            variances, f, alpha = state
            point = Point(self.counts, start.offset + variances / 2, f, alpha)
            factor = solver.factor(point.rate)
            reached = np.maximum(factor.variances(), 0)
            # A larger variance raises the precisions, which lower it again by up to reached / 2 times as much.
            dv = np.minimum((reached - variances) / (1 + reached / 2), 1)
            df, dalpha = factor.solve(point.slope - alpha - point.rate * dv / 2)
            last, size = size, float(max(np.abs(df).max(), np.abs(reached - variances).max()))
            if converged := size < tolerance or last < size < ROUNDING / 10:
                self.variances = variances
                break
            moved = Point(self.counts, point.offset + dv / 2, f, alpha).moved(df, dalpha, float(np.abs(df).max()))
            state = mixer.advance(state, np.array([dv, moved.f - f, moved.alpha - alpha]), np.r_[dv, df])[1]
        exact = Point(self.counts, start.offset + reached / 2, point.f, point.alpha)
        bound = exact.value + float((point.rate - self.counts) @ reached - factor.log_det()) / 2
        return Settled(point, factor, point.alpha + dalpha, bound, converged)


class _CheckedLaplace(PoissonLaplace):
    """Laplace's approximation, unless it expects clearly more events in the data than there are."""

    def successor(self, found: Approximation) -> Inference | None:
        with np.errstate(over="ignore"):
            expected, total = found.tau @ np.exp(found.factor.variances() / 2), self.counts.sum()
        # With few events a small excess already buys false evidence, for a spike at each of them.
        most_plausible = min(1.02 * total + np.sqrt(total + 1), 1.1 * total) if total else 1
        if expected < most_plausible:
            return None
        return PoissonVariational(self.counts, np.exp(self.log_exposure), self.mean)


def poisson_inference(method: str, counts: Floats, exposure: Floats, mean: float | None) -> PoissonInference:
    """The inference for the option `method`. Under a mean that is given, "auto" is plain Laplace."""
    auto = _CheckedLaplace if mean is None else PoissonLaplace
    methods = {"auto": auto, "laplace": PoissonLaplace, "variational": PoissonVariational}
    inference: PoissonInference = methods[checks.one_of("method", method, methods)](counts, exposure, mean)
    return inference
