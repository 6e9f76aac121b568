"""The solver for any kernel: one Cholesky factor of B = I + S K S, where S = sqrt(T). O(N^3)."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular
from scipy.sparse.linalg import LinearOperator, cg

from pointproc._ext import gram
from pointproc.gp.inputs import Floats, Inputs, task_inputs
from pointproc.gp.kernels.base import Kernel
from pointproc.gp.solvers.base import CovarianceFactor, Factor, Solver, cholesky, chunks
from pointproc.gp.solvers.terms import Term, split
from pointproc.utils.blas import threads_for

_LEAST_TAU = 1e-60  # keeps S invertible, and changes no result
_CALL_COST = 2e6  # the overhead of a product with K, as the operations that take as long
_USUAL_ITERATIONS = 100  # conjugate gradients are tried if a factor costs more than this many products


class _Separable:
    """A term's Gram matrix, held as one over its distinct inputs and one over the tasks."""

    def __init__(self, term: Term, x: Inputs) -> None:
        self.term = term
        self.points, self.point = term.points(x)
        if term.tasks.needs_tasks:
            self.tasks, self.task = x.cached("tasks", lambda: task_inputs(x.labels)), x.tasks
        else:
            self.tasks, self.task = task_inputs((None,)), np.zeros(len(x), np.intp)
        self.by_point = np.ascontiguousarray(term.inputs.gram(self.points))
        self.by_task = np.ascontiguousarray(term.tasks.gram(self.tasks))
        self.cell = self.task * len(self.points) + self.point

    def times(self, vector: Floats) -> Floats:
        """The Gram matrix times a vector, by the Kronecker product over the grid of tasks and points."""
        grid = np.bincount(self.cell, vector, len(self.tasks) * len(self.points)).reshape(len(self.tasks), -1)
        return np.asarray((self.by_task @ grid @ self.by_point).ravel()[self.cell])


class Dense(Solver):
    """The N x N Gram matrix."""

    def __init__(self, kernel: Kernel, x: Inputs) -> None:
        super().__init__(kernel, x)
        self.terms = [_Separable(term, x) for term in split(kernel)]
        self.upper = np.zeros((len(x), len(x)))
        for term in self.terms:
            gram.add_separable(term.by_point, term.point, term.by_task, term.task, self.upper)

    def factor(self, tau: Floats) -> Factor:
        return _DenseFactor(self, tau)

    def solve(self, tau: Floats, nu: Floats) -> tuple[Floats, Floats] | None:
        """On a grid of tasks and points, conjugate gradients: a product with K is then far cheaper than N^2."""
        n, sizes = len(tau), [(len(term.tasks), len(term.points)) for term in self.terms]
        affordable = int(n**3 / 3 / sum(_CALL_COST + 2 * m * p * (m + p) + 40 * p * p for m, p in sizes))
        if affordable < _USUAL_ITERATIONS:
            return None

        def times(vector: Floats) -> Floats:
            return sum((term.times(vector) for term in self.terms[1:]), start=self.terms[0].times(vector))

        # alpha = nu - S B^-1 S K nu, whose right-hand side stays small where tau is.
        s = np.sqrt(tau)
        matrix = LinearOperator((n, n), lambda z: z + s * times(s * z), dtype=float)
        right = s * times(nu)
        z, failed = cg(
            matrix, right, rtol=0, atol=1e-4 * min(np.linalg.norm(right), np.linalg.norm(nu)), maxiter=affordable
        )
        alpha = nu - s * z
        return None if failed else (times(alpha), alpha)


class _DenseFactor(CovarianceFactor):
    def __init__(self, prior: Dense, tau: Floats) -> None:
        self.prior, self.s = prior, np.sqrt(np.maximum(tau, _LEAST_TAU))
        matrix = np.empty_like(prior.upper)
        gram.scale_add_identity(prior.upper, self.s, matrix)
        self.lower = cholesky(matrix)

    @cached_property
    def inverse_lower(self) -> Floats:
        with threads_for(len(self.s) ** 3 / 3):
            return np.asarray(lapack.dtrtri(self.lower, lower=True)[0])

    def log_det(self) -> float:
        return 2 * float(np.log(np.diag(self.lower)).sum())

    def alpha(self, nu: Floats) -> Floats:
        half = blas.dtrsv(self.lower, nu / self.s, lower=True)
        return np.asarray(self.s * blas.dtrsv(self.lower, half, lower=True, trans=True))

    def solve(self, nu: Floats) -> tuple[Floats, Floats]:
        alpha = self.alpha(nu)
        return blas.dsymv(1.0, self.prior.upper.T, alpha, lower=True), alpha

    def variances(self) -> Floats:
        # (1 - diag(B^-1)) / tau, with the 1 cancelled by hand so that each term is of the order of tau.
        left, below, unused = np.zeros((3, len(self.s)))
        gram.square_sums(self.lower.T, unused, left)
        gram.square_sums(self.inverse_lower.T, below, unused)
        tau = self.s**2
        return np.asarray(((tau * np.diag(self.prior.upper) - left) / np.diag(self.lower) ** 2 - below) / tau)

    def gradient(self, alpha: Floats, beta: Floats) -> Floats:
        with threads_for(len(self.s) ** 3 / 3):
            inverse = lapack.dlauum(self.inverse_lower, lower=True)[0].T
        total = np.zeros(len(self.prior.kernel.theta))
        for part in self.prior.terms:
            by_point, by_task = np.zeros_like(part.by_point), np.zeros_like(part.by_task)
            gram.contract_separable(
                inverse, self.s, alpha, beta, part.by_point, part.point, part.by_task, part.task, by_point, by_task
            )
            total[part.term.inputs_at] = part.term.inputs.gradient(part.points, by_point + by_point.T)
            total[part.term.tasks_at] = part.term.tasks.gradient(part.tasks, by_task + by_task.T)
        return total

    def whiten(self, cross: Floats) -> Floats:
        with threads_for(len(self.s) * cross.size):
            return np.asarray(solve_triangular(self.lower, (cross * self.s).T, lower=True, check_finite=False))

    def predict(self, nu: Floats, new: Inputs) -> tuple[Floats, Floats]:
        kernel, alpha = self.prior.kernel, self.alpha(nu)
        mean, variance = np.empty(len(new)), kernel.diag(new).copy()
        for rows in chunks(len(new), len(alpha)):
            cross = kernel.gram(new[rows], self.prior.x)
            white = self.whiten(cross)
            mean[rows] = cross @ alpha
            variance[rows] -= np.einsum("ij,ij->j", white, white)
        return mean, variance

    def covariance(self, new: Inputs) -> Floats:
        white = self.whiten(self.prior.kernel.gram(new, self.prior.x))
        return np.asarray(self.prior.kernel.gram(new) - white.T @ white)
