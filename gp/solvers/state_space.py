"""The solver for a Matern kernel on one feature, which is a Markov process: O(N) by the Kalman smoother."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from pointproc._ext import kalman
from pointproc.gp.inputs import Floats, Indices, Inputs, dense
from pointproc.gp.kernels.base import Kernel
from pointproc.gp.kernels.stationary import Matern
from pointproc.gp.solvers.base import Factor, Solver

# The stationary covariance of the state that pointproc._ext.kalman describes, by nu.
_STATIONARY = {
    0.5: [[1, 0, 0], [0, 0, 0], [0, 0, 0]],
    1.5: [[1, 1, 0], [1, 2, 0], [0, 0, 0]],
    2.5: [[1, 1, 2 / 3], [1, 4 / 3, 4 / 3], [2 / 3, 4 / 3, 8 / 3]],
}
_INDEPENDENT = 1e3  # over a longer scaled gap the correlation is 0 all the same, and its square might overflow
_ROUNDING = 1e-13  # an eigenvalue below this share of the largest is rounding error


class StateSpace(Solver):
    """The inputs in order of time, with the transition over each gap."""

    def __init__(self, kernel: Kernel, x: Inputs) -> None:
        super().__init__(kernel, x)
        assert isinstance(kernel, Matern)
        self.order, self.back, gaps = x.cached("order of time", lambda: _sort(dense(x.rows)[:, 0]))
        r = np.minimum(gaps * (np.sqrt(2 * kernel.nu) / kernel.lengthscale), _INDEPENDENT)
        self.steps = np.column_stack([r, np.exp(-r)])
        self.prior = kernel.variance * np.array(_STATIONARY[kernel.nu], float)

    def factor(self, tau: Floats) -> _Smoother:
        return _Smoother(self, tau)


class _Smoother(Factor):
    def __init__(self, solver: StateSpace, tau: Floats) -> None:
        self.solver, self.tau, self.drop = solver, tau[solver.order], np.empty((len(tau), 3, 3))
        self.filtered = (solver.steps, solver.prior, self.tau, self.drop)
        kalman.covariances(*self.filtered)

    def log_det(self) -> float:
        return float(np.log1p(self.tau * (self.solver.prior[0, 0] - self.drop[:, 0, 0])).sum())

    def solve(self, nu: Floats) -> tuple[Floats, Floats]:
        mean, alpha = np.empty((2, len(nu)))
        kalman.solve(*self.filtered, nu[self.solver.order], mean, alpha)
        return mean[self.solver.back], alpha[self.solver.back]

    @cached_property
    def smoothed(self) -> tuple[Floats, float]:
        variances = np.empty(len(self.tau))
        return variances, kalman.variances(*self.filtered, variances)

    def variances(self) -> Floats:
        return self.smoothed[0][self.solver.back]

    def gradient(self, alpha: Floats, beta: Floats) -> Floats:
        solver, (variances, by_lengthscale) = self.solver, self.smoothed
        alpha, beta = alpha[solver.order], beta[solver.order]
        halves = [kalman.lower_form(solver.steps, solver.prior, *pair) for pair in [(alpha, beta), (beta, alpha)]]
        form, slope = np.sum(halves, axis=0)
        by_variance = form + solver.prior[0, 0] * (alpha @ beta) - self.tau @ variances / 2
        return solver.kernel.pack({"variance": by_variance, "lengthscale": slope - by_lengthscale / 2})

    def joined(self, new: Inputs) -> _Smoother:
        """The same posterior over the training inputs followed by new ones, which have empty sites."""
        both = Inputs(np.vstack([dense(self.solver.x.rows), dense(new.rows)]))
        return StateSpace(self.solver.kernel, both).factor(np.r_[self.tau[self.solver.back], np.zeros(len(new))])

    def predict(self, nu: Floats, new: Inputs) -> tuple[Floats, Floats]:
        joined = self.joined(new)
        return joined.solve(np.r_[nu, np.zeros(len(new))])[0][len(nu) :], joined.variances()[len(nu) :]

    def deviations(self, new: Inputs, size: int, rng: np.random.Generator) -> Floats:
        joined, n = self.joined(new), len(new)
        places = np.arange(len(joined.tau))[joined.solver.back][len(self.tau) :]
        order, back, _ = _sort(places.astype(float))
        within, cross, moves = np.zeros((3, n, 3, 3))
        kalman.chain(*joined.filtered, places[order], within, cross)
        # Each state given the one before: the posterior is a Markov chain too.
        moves[1:] = cross[:-1] @ np.linalg.pinv(within[:-1], _ROUNDING, hermitian=True)
        within[1:] -= moves[1:] @ cross[:-1].mT
        values, vectors = np.linalg.eigh(within)
        roots, draws = vectors * np.sqrt(np.maximum(values, 0))[:, None], np.empty((size, n))
        kalman.run_chain(moves, np.ascontiguousarray(roots), rng.standard_normal((size, n, 3)), draws)
        return draws[:, back]


def _sort(times: Floats) -> tuple[Indices | slice, Indices | slice, Floats]:
    """The order of the times, its inverse, and the gap before each in that order."""
    gaps = np.diff(times, prepend=times[:1])
    if (gaps >= 0).all():
        return slice(None), slice(None), gaps
    order = np.argsort(times, kind="stable")
    back = np.empty_like(order)
    back[order] = np.arange(len(order))
    return order, back, np.diff(times[order], prepend=times[order[0]])
