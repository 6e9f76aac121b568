"""The default model's spread around its expected counts, learned across threads.

A count with mean m has the variance m + c m + d m^2. The term in c comes from bursts, and the term in d from
differences between threads that their past does not show. Both depend on the lead, and d on how busy the thread is.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from pointproc.apps.popularity.newton import Local, Minimizer
from pointproc.base.distributions import NegativeBinomial
from pointproc.utils.checks import Floats, Ints

# The bins of a thread, and its windows, are far from independent.
_WEIGHT = 0.3
# Five parameters need no more counts than this, so of more only every few bins of each example are used.
_MAX_COUNTS = 10_000
_N_COEFFICIENTS = 5  # log c and its slope in the lead; log d and its slopes in the lead and the level
_TERM = np.array(["c", "c", "d", "d", "d"])
_SAME_TERM = _TERM[:, None] == _TERM
_FURTHEST = 8.0  # from the prior's centre
NO_SPREAD = np.zeros(_N_COEFFICIENTS + 3)  # in place of a prior


def fit_spread(
    mean: Floats, leads: Floats, counts: Ints, weights: Floats, prior: Floats, trust: float, minimize: Minimizer
) -> Floats:
    """Parameters for `spread`, from counts and means as `[example, bin]`. `leads` are shares of the reach.

    The parameters are the five coefficients, and then the usual, least and greatest log mean. The fit is drawn toward
    those of `prior` in so far as it has `trust`, from 0 to 1.
    """
    average = mean.mean(axis=1, keepdims=True)
    log_mean = np.log(average)
    usual = np.average(log_mean, weights=np.sqrt(average))
    frame = (1 - trust) * np.array([usual, log_mean.min(), log_mean.max()]) + trust * prior[_N_COEFFICIENTS:]
    stride = -(-weights.size // _MAX_COUNTS)
    known = (weights > 0) & (np.indices(weights.shape).sum(axis=0) % stride == 0)
    lead, level = (np.broadcast_to(x, mean.shape)[known] for x in _covariates(frame, log_mean, leads))
    centre = trust * prior[:_N_COEFFICIENTS]
    loss = _Loss(mean[known], counts[known], _WEIGHT * stride * weights[known], lead, level, centre)
    return np.concatenate([minimize(loss, centre, _FURTHEST), frame])


class _Loss:
    """The negative log-posterior of the coefficients."""

    def __init__(
        self, mean: Floats, counts: Ints, weights: Floats, lead: Floats, level: Floats, centre: Floats
    ) -> None:
        self.mean, self.counts, self.weights, self.centre = mean, counts, weights, centre
        self.covariates = np.stack([np.ones(len(mean)), lead, np.ones(len(mean)), lead, level])
        self.some = np.flatnonzero(counts)

    def __call__(self, coefficients: Floats) -> Local:
        lead, level = self.covariates[3:]
        bursts, threads = _terms(coefficients, self.mean, lead, level)
        size = 1 / (bursts + threads)
        log_pmf, by_size, by_size_twice = self._log_pmf(size)

        # The loss's first two derivatives in 1 / size, and the first ones of that in the coefficients.
        first = self.weights * by_size * size**2
        second = -self.weights * (by_size_twice * size + 2 * by_size) * size**2 * size
        slopes = self.covariates * np.stack([bursts, bursts, threads, threads, threads])
        hessian = (slopes * second) @ slopes.T + (slopes * first) @ self.covariates.T * _SAME_TERM

        # The prior is Student's t: it keeps a handful of threads from narrowing the spread, and gives way to more.
        distance = coefficients - self.centre
        tails = 1 + distance**2 / 2
        return Local(
            np.log(tails).sum() - self.weights @ log_pmf,
            slopes @ first + distance / tails,
            hessian + np.diag((2 - tails) / tails**2),
        )

    def _log_pmf(self, size: Floats) -> tuple[Floats, Floats, Floats]:
        """The negative binomial's log-probabilities, and their first two derivatives in the size."""
        mean, counts, some = self.mean, self.counts, self.some
        log_odds = np.log1p(mean / size)
        total = size + mean
        excess = (mean - counts) / total
        log_pmf = -(size + counts) * log_odds
        first = excess - log_odds
        second = (mean / size - excess) / total
        size, counts = size[some], counts[some]
        log_pmf[some] -= special.betaln(counts, size) + np.log(counts) + counts * np.log(size / mean[some])
        first[some] += special.digamma(counts + size) - special.digamma(size)
        second[some] += _trigamma(counts + size) - _trigamma(size)
        return log_pmf, first, second


def _trigamma(x: Floats) -> Floats:
    """The trigamma function to four digits, which is enough for a curvature and much quicker than SciPy's."""
    inverse = 1 / (x + 2)
    return x**-2 + (x + 1) ** -2 + inverse * (1 + inverse * (1 / 2 + inverse * (1 / 6 - inverse**2 / 30)))


def spread(parameters: Floats, mean: Floats, leads: Floats, n_threads: float) -> NegativeBinomial:
    """The distribution of counts with these means. It is wider where they were learned from few threads."""
    covariates = _covariates(parameters[_N_COEFFICIENTS:], np.log(mean.mean(axis=1, keepdims=True)), leads)
    bursts, threads = _terms(parameters, mean, *covariates)
    return NegativeBinomial(mean, 1 / (bursts + threads * (1 + 2 / n_threads) + 2 / n_threads**2))


def _covariates(frame: Floats, log_mean: Floats, leads: Floats) -> tuple[Floats, Floats]:
    """The lead and the thread's level, on log scales near zero. The level stays within what training saw."""
    usual, least, most = frame
    return np.log(2 * leads), (np.clip(log_mean, least, most) - usual) / 2


def _terms(parameters: Floats, mean: Floats, lead: Floats, level: Floats) -> tuple[Floats, Floats]:
    """c / m and d, whose sum is one over the negative binomial's size."""
    c, c_lead, d, d_lead, d_level = parameters[:_N_COEFFICIENTS]
    return np.exp(c + c_lead * lead) / mean, np.exp(d + d_lead * lead + d_level * level)
