"""The solver for K = D + U U', with D block diagonal, by Woodbury's identity.

A linear kernel is U U' alone, and this is then inference in weight space. Under ICM, what each task has of its own is
a block of D, and what the tasks share is U. With J = (I + D T)^-1 and R = T J, only A = I + U' R U is factored.
Inside, rows are ordered by block.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import blas, lapack

from pointproc._ext import gram
from pointproc.gp.inputs import Floats, Indices, Inputs, Rows, dense, join_columns, row_sums, scale_rows
from pointproc.gp.kernels.base import Kernel
from pointproc.gp.kernels.tasks import Coregional
from pointproc.gp.solvers.base import CovarianceFactor, Factor, Solver, cholesky, chunks
from pointproc.gp.solvers.bases import Basis, Explicit, Spectral, featured_parts
from pointproc.gp.solvers.blocks import Blocks
from pointproc.gp.solvers.terms import Term, split

_LEAST_ROUGH_WIDTH = 200  # columns of U; with fewer, the factor is a small part of the work
_MOST_ROUGH_DIAGONAL = 1e4  # of A, whose rounding in single precision must stay small beside its least eigenvalue, 1


class _Layout:
    """The training inputs in the order of their blocks: one for each task, or one for each input."""

    def __init__(self, x: Inputs, by_task: bool) -> None:
        group = x.tasks if by_task else np.arange(len(x))
        sizes = np.bincount(group)
        ranked = np.argsort(sizes, kind="stable")
        self.order = np.lexsort((group, sizes[group]))
        self.back = np.argsort(self.order)
        self.x, self.blocks = x[self.order], Blocks(sizes[ranked])
        self.block_of = {x.labels[task]: block for block, task in enumerate(ranked)} if by_task else {}


class _Part:
    """What one term adds to D and to U."""

    def __init__(self, term: Term, layout: _Layout) -> None:
        self.term, x = term, layout.x
        featured = featured_parts(term)
        self.basis: Basis = Explicit(featured, x) if featured else Spectral(term, x)
        self.icm = term.tasks if isinstance(term.tasks, Coregional) else None
        self.v, self.kappa = self.factors(x)
        self.within = self.basis.within(layout.blocks) if self.icm else np.zeros(0)

    def factors(self, x: Inputs) -> tuple[Floats, Floats]:
        """v and kappa, by row."""
        if self.icm is None:
            return np.ones((len(x), 1)), np.zeros(len(x))
        v, kappa = self.icm.factors(x.labels)
        return v[x.tasks], kappa[x.tasks]


class LowRank(Solver):
    """For kernels whose terms have features or few distinct inputs, and no kernel on the tasks but `Coregional`."""

    def __init__(self, kernel: Kernel, x: Inputs) -> None:
        super().__init__(kernel, x)
        self.has_blocks = kernel.needs_tasks
        self.layout = x.cached(("layout", self.has_blocks), lambda: _Layout(x, self.has_blocks))
        self.blocks = self.layout.blocks
        self.parts = [_Part(term, self.layout) for term in split(kernel)]
        self.u = _shared([(part.basis.features, part.v) for part in self.parts])
        self.d = np.zeros(self.blocks.indptr[-1])
        for part in self.parts:
            if part.icm:
                self.d += part.kappa[self.blocks.rows] * part.within
        self.d_matrix = self.blocks.matrix(self.d)

    def factor(self, tau: Floats) -> Factor:
        return _LowRankFactor(self, tau[self.layout.order])

    def rough_factor(self, tau: Floats) -> Factor | None:
        """In single precision, which takes half the time."""
        ordered = tau[self.layout.order]
        if self.u.shape[1] < _LEAST_ROUGH_WIDTH or (ordered @ self._squares).max() > _MOST_ROUGH_DIAGONAL:
            return None
        return _LowRankFactor(self, ordered, np.float32)

    @cached_property
    def _squares(self) -> Rows:
        return self.u * self.u


class _LowRankFactor(CovarianceFactor):
    def __init__(self, prior: LowRank, tau: Floats, precision: DTypeLike = np.float64) -> None:
        self.prior, self.blocks, self.tau = prior, prior.blocks, tau
        self.j_inverse = self.blocks.identity + prior.d * tau[self.blocks.columns]
        self.j = self.blocks.inverse(self.j_inverse) if prior.has_blocks else self.j_inverse
        self.j_transposed = self.blocks.matrix(self.j).T
        self.r = tau[self.blocks.rows] * self.j
        a = self.blocks.sandwich(self.r, prior.u)
        a.flat[:: len(a) + 1] += 1
        self.lower = cholesky(a.astype(precision, copy=False))

    @cached_property
    def q(self) -> Floats:
        """A^-1, the posterior covariance of the weights."""
        (potri,) = lapack.get_lapack_funcs(["potri"], [self.lower])
        q = np.asarray(potri(self.lower, lower=True)[0].T, dtype=float)
        gram.mirror(q)
        return q

    @cached_property
    def m(self) -> Floats:
        """The diagonal blocks of U A^-1 U'."""
        return self.blocks.forms(self.prior.u, self.q, self.prior.u)

    def log_det(self) -> float:
        of_blocks = self.blocks.log_det(self.j_inverse) if self.prior.has_blocks else 0.0
        return of_blocks + 2 * float(np.log(np.diag(self.lower)).sum())

    def weights(self, nu: Floats) -> tuple[Floats, Floats, Floats]:
        """The posterior mean of the weights, U times it, and alpha, in block order."""
        nu, u = nu[self.prior.layout.order], self.prior.u
        (trsv,) = blas.get_blas_funcs(["trsv"], [self.lower])
        half = trsv(self.lower, (self.j_transposed @ nu) @ u, lower=True)
        weights = trsv(self.lower, half, lower=True, trans=True).astype(float)
        shared = u @ weights
        return weights, shared, self.j_transposed @ (nu - self.tau * shared)

    def solve(self, nu: Floats) -> tuple[Floats, Floats]:
        _, shared, alpha = self.weights(nu)
        return (shared + self.prior.d_matrix @ alpha)[self.prior.layout.back], alpha[self.prior.layout.back]

    def variances(self) -> Floats:
        # The diagonal of J D + J U A^-1 U' J'.
        entries = self.j * (self.prior.d + self.blocks.product(self.j, self.m))
        return self.blocks.row_sums(entries)[self.prior.layout.back]

    def gradient(self, alpha: Floats, beta: Floats) -> Floats:
        prior, blocks, x = self.prior, self.blocks, self.prior.layout.x
        g = _Sensitivity(self, alpha[prior.layout.order], beta[prior.layout.order])
        total, at = np.zeros(len(prior.kernel.theta)), 0
        for part in prior.parts:
            features = part.basis.features
            shared = []
            for loading in part.v.T:
                shared.append((slice(at, at + features.shape[1]), loading.copy()))
                at += features.shape[1]
            private = blocks.matrix(part.kappa[blocks.rows] * g.within) if part.icm else None
            total[part.term.inputs_at] = part.basis.gradient(g, shared, private)
            if part.icm:
                by_v = np.empty((len(x.labels), len(shared)))
                for rank, (columns, _) in enumerate(shared):
                    by_v[:, rank] = np.bincount(x.tasks, g.by_loading(features, columns))
                by_kappa = np.bincount(x.tasks, blocks.row_sums(g.within * part.within)).astype(float)
                total[part.term.tasks_at] = part.icm.pack(part.icm.factor_gradients(x.labels, by_v, by_kappa))
        return total

    def private_covariances(self, new: Inputs) -> Iterator[tuple[Indices, slice, Floats, Floats]]:
        """For each training task among `new`: its rows there and here, D's part of their covariance, and that x R."""
        layout, bounds = self.prior.layout, self.blocks.bounds
        for task in np.unique(new.tasks) if self.prior.has_blocks else ():
            if (block := layout.block_of.get(new.labels[task])) is not None:
                rows, old = np.flatnonzero(new.tasks == task), np.arange(bounds[block], bounds[block + 1])
                pair = new[rows], layout.x[old]
                cross = np.sum([p.kappa[old[0]] * p.term.inputs.gram(*pair) for p in self.prior.parts if p.icm], axis=0)
                r = self.r[self.blocks.starts[block] : self.blocks.starts[block + 1]].reshape(len(old), -1)
                yield rows, slice(old[0], old[-1] + 1), cross, cross @ r

    def features(self, new: Inputs) -> Rows:
        return _shared([(part.basis.at(new), part.factors(new)[0]) for part in self.prior.parts])

    def predict(self, nu: Floats, new: Inputs) -> tuple[Floats, Floats]:
        weights, _, alpha = self.weights(nu)
        results = []
        for chunk in chunks(len(new), len(weights) + int(self.blocks.widths[-1])):
            some = new[chunk]
            u = self.features(some)
            mean, variance = u @ weights, self.prior.kernel.diag(some) - row_sums(u * u)
            u = dense(u) if self.prior.has_blocks else u
            for rows, old, cross, damped in self.private_covariances(some):
                mean[rows] += cross @ alpha[old]
                variance[rows] -= (cross * damped).sum(axis=1)
                u[rows] -= damped @ self.prior.u[old]
            results.append((mean, variance + Blocks(np.ones(len(chunk), np.intp)).forms(u, self.q, u)))
        return np.concatenate([mean for mean, _ in results]), np.concatenate([variance for _, variance in results])

    def covariance(self, new: Inputs) -> Floats:
        u = dense(self.features(new))
        covariance = self.prior.kernel.gram(new) - u @ u.T
        for rows, old, cross, damped in self.private_covariances(new):
            covariance[np.ix_(rows, rows)] -= damped @ cross.T
            u[rows] -= damped @ self.prior.u[old]
        return np.asarray(covariance + u @ self.q @ u.T)


class _Sensitivity:
    """G = (beta alpha' + alpha beta' - R + R U A^-1 U' R) / 2, never formed."""

    def __init__(self, factor: _LowRankFactor, alpha: Floats, beta: Floats) -> None:
        self.factor, self.blocks, self.u, self.alpha, self.beta = factor, factor.blocks, factor.prior.u, alpha, beta
        self.u_alpha, self.u_beta = alpha @ self.u, beta @ self.u

    @cached_property
    def within(self) -> Floats:
        """G's diagonal blocks."""
        rows, columns, r = self.blocks.rows, self.blocks.columns, self.factor.r
        outer = self.beta[rows] * self.alpha[columns] + self.alpha[rows] * self.beta[columns]
        return (outer - r + self.blocks.product(self.blocks.product(r, self.factor.m), r)) / 2

    def by_column(self, columns: slice) -> Floats:
        return np.asarray((self.u_alpha * self.u_beta - (1 - np.diag(self.factor.q)) / 2)[columns])

    def by_loading(self, features: Rows, columns: slice) -> Floats:
        """The derivative by each row's loading, where these columns of U are that loading times `features`."""
        forms = self.blocks.forms(features, self.factor.q[columns], self.u)
        fit = self.beta * (features @ self.u_alpha[columns]) + self.alpha * (features @ self.u_beta[columns])
        return np.asarray(fit - self.blocks.row_sums(forms * self.factor.r))

    def sandwich(self, v: Rows) -> Floats:
        damped = self.blocks.matrix(self.factor.r) @ v
        through, outer = dense(damped.T @ self.u), np.outer(self.alpha @ v, self.beta @ v)
        return np.asarray((outer + outer.T - dense(v.T @ damped) + through @ self.factor.q @ through.T) / 2)


def _shared(parts: list[tuple[Rows, Floats]]) -> Rows:
    """U, from each term's features and loadings. If nothing is shared, a column of zeros."""
    columns = [scale_rows(features, loading) for features, v in parts for loading in v.T if features.shape[1]]
    return join_columns(columns or [np.zeros((len(parts[0][1]), 1))])
