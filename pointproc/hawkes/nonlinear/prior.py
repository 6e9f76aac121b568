"""The normal prior on a fit's points, and how its variances are learned from the evidence."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pointproc.hawkes.nonlinear.graded import Graded
from pointproc.hawkes.nonlinear.wiring import Wiring
from pointproc.utils.checks import Floats, Ints

PIECE_SPREAD = 3.0  # of a piece's effect about the mean of all pieces
LEVEL_SPREAD = 30.0  # of that mean: it only keeps a type without events finite
SHAPE_SPREAD = 1.0  # of the factor with which a type follows a learned background
GRADE_SPREAD = 0.05  # of a grade's effect about that
SOFTNESS_SPREAD = 1.5  # about 0, which is a scale equal to the mean rate
FLAT = 1e3  # a spread of effects that shrinks nothing, and keeps a weight finite where the data would let it go
# How many weights' worth of pull a variance has toward the common one. A pair has few weights to speak for it.
PSEUDO_WEIGHTS = 0.5
PSEUDO_TERMS = 0.02
DOUBT, DOUBT_OF_USUAL = 2.0, 0.5  # with these, 90% intervals cover about that often in simulations
MUTED = 1e-6  # of the usual variance
NOTHING = 1e-12  # in place of 0, which has no logarithm
JITTER = 1e-12  # on the diagonal, so that rounding leaves a precision positive definite
MOST_GROWTH = 10.0  # of a variance in one step, which rests on an expansion that may be poor


@dataclass(frozen=True, eq=False)
class Prior:
    """A height's variance is the product of a factor for its term and one for its pair of types.

    So a time scale at which nothing happens is switched off for all pairs, and so is a pair at all time scales. Each
    kind of pair has its own factors for the terms, since a type acts on itself at other lags than on others.

    References
    ----------
    D. J. C. MacKay (1992). Bayesian interpolation. Neural Computation 4(3), 415-447.
    """

    wiring: Wiring
    usual: Floats  # [term]: the variances before any data
    by_term: Floats  # [kind, term]
    by_pair: Floats  # [target, place]
    is_learned: bool

    @classmethod
    def first(cls, wiring: Wiring, remembered: Floats, is_learned: bool) -> Self:
        """Given how many events each term remembers on average. Those that remember many get less for each."""
        usual = (1.0 if is_learned else FLAT**2) / (1 + remembered)
        return cls(wiring, usual, np.tile(usual, (2 * wiring.n_roles, 1)), np.ones(wiring.sources.shape), is_learned)

    def of_terms(self, terms: slice, n_muted: int) -> Self:
        """This prior for a part of the bank, where it stays as it is. The first terms of that may be muted."""
        usual, by_term = self.usual[terms], self.by_term[:, terms].copy()
        by_term[:, :n_muted] = MUTED * usual[:n_muted]
        return replace(self, usual=usual, by_term=by_term, is_learned=False)

    def doubted(self) -> Self:
        """A wider prior, for intervals. The learned variances are estimates too, and one near 0 would claim to know."""
        return replace(self, by_term=DOUBT * self.by_term + DOUBT_OF_USUAL * self.usual)

    def with_latest(self, reigns: Floats, variance: float) -> Self:
        """This prior, with one variance for all the heights that the latest event has besides."""
        by_term = np.vstack([self.by_term, np.full(self.by_term.shape, variance)])
        by_pair = np.stack([self.by_pair, np.ones(self.by_pair.shape)], axis=2).reshape(len(self.by_pair), -1)
        return type(self)(replace(self.wiring, reigns=reigns), self.usual, by_term, by_pair, is_learned=True)

    @cached_property
    def _kinds(self) -> Ints:
        """[target, place]: on another type or on its own, and then the same two for the latest event."""
        roles, types = np.divmod(self.wiring.sources, self.wiring.n_types)
        return np.asarray(2 * roles + (types == np.arange(self.wiring.n_types)[:, None]))

    @cached_property
    def variances(self) -> Floats:
        """[target, term, place]"""
        return np.asarray(self.by_term[self._kinds].swapaxes(1, 2) * self.by_pair[:, None, :])

    @cached_property
    def _of_heights(self) -> Floats:
        return 1 / self.variances.reshape(self.wiring.n_types, -1)

    @cached_property
    def level_covariance(self) -> Floats:
        """Pieces that the user gave are free. The grades of a learned background follow its shape."""
        form, n = self.wiring.baseline, self.wiring.baseline.n_pieces
        if isinstance(form, Graded):
            apart = SHAPE_SPREAD**2 * form.contrasts @ form.contrasts.T + GRADE_SPREAD**2 * np.eye(n)
        else:
            apart = PIECE_SPREAD**2 * (np.eye(n) - 1 / n)
        return np.asarray(LEVEL_SPREAD**2 + apart)

    @cached_property
    def _of_others(self) -> Floats:
        """The precision among the levels and the softness."""
        n = self.wiring.baseline.n_pieces
        precision = np.zeros((n + 1, n + 1))
        precision[:n, :n] = np.linalg.inv(self.level_covariance)
        precision[n, n] = 1 / SOFTNESS_SPREAD**2
        return precision

    def pull(self, points: Floats) -> Floats:
        """The precision times the points."""
        n = self._of_heights.shape[1]
        return np.hstack([self._of_heights * points[:, :n], points[:, n:] @ self._of_others])

    def penalty(self, points: Floats) -> Floats:
        """By target, in nats."""
        return np.asarray(np.vecdot(points, self.pull(points)) / 2)

    def added_to(self, curvature: Floats) -> Floats:
        """The posterior's precision."""
        n, precision = self._of_heights.shape[1], curvature.copy()
        precision[:, np.arange(n), np.arange(n)] += self._of_heights
        precision[:, n:, n:] += self._of_others
        np.einsum("tii->ti", precision)[:] *= 1 + JITTER
        return precision

    @property
    def log_determinant(self) -> float:
        """Of the precision, over all targets."""
        return float(np.log(self._of_heights).sum() + self.wiring.n_types * np.linalg.slogdet(self._of_others)[1])

    def updated(self, means: Floats, variances: Floats) -> Self:
        """One of MacKay's steps, from the posterior's means and variances [target, weight] under this prior."""
        squares = self.wiring.heights(means) ** 2
        determined = np.maximum(1 - self.wiring.heights(variances) / self.variances, 0)

        is_kind = (self._kinds[:, :, None] == np.arange(len(self.by_term))).astype(float)
        relative = squares / self.by_pair[:, None] / self.usual[:, None]
        of_terms, counted = (np.einsum("tkp,tpg->gk", each, is_kind) for each in (relative, determined))
        by_term = _towards(self.by_term, self.usual * _pooled(of_terms, counted, PSEUDO_TERMS))
        of_pairs = (squares / by_term[self._kinds].swapaxes(1, 2)).sum(axis=1), determined.sum(axis=1)
        return replace(self, by_term=by_term, by_pair=_towards(self.by_pair, _pooled(*of_pairs, PSEUDO_WEIGHTS)))


def _towards(old: Floats, new: Floats) -> Floats:
    return np.minimum(new, MOST_GROWTH * old)


def _pooled(squares: Floats, determined: Floats, pseudo: float) -> Floats:
    """Each group's mean square for a determined weight, drawn toward the geometric mean of all groups.

    Under an arithmetic mean, the huge heights of one refractory period would lift the shrinkage from all the rest.
    """
    logs = np.log((squares + NOTHING) / (determined + NOTHING))
    common = np.exp(np.vdot(determined, logs) / (determined.sum() + 1))
    return np.asarray((squares + pseudo * common) / (determined + pseudo))
