"""The default model's spread around its expected counts, learned across threads.

A count with mean m has the variance m + c m + d m^2. The term in c comes from bursts, and the term in d from
differences between threads that their past does not show. Both depend on the lead, and d on how busy the thread is.
"""

from __future__ import annotations

import numpy as np
from scipy import special
from scipy.optimize import minimize

from pointproc.base.distributions import NegativeBinomial
from pointproc.utils.checks import Floats, Ints

# The bins of a thread, and its windows, are far from independent.
_WEIGHT = 0.3
# Five parameters need no more counts than this, so of more only every few bins of each example are used.
_MAX_COUNTS = 10_000


def fit_spread(mean: Floats, leads: Floats, counts: Ints, weights: Floats) -> Floats:
    """Parameters for `spread`, from counts and means as `[example, bin]`. `leads` are shares of the reach."""
    busy = np.log(mean.mean(axis=1, keepdims=True))
    centre = np.average(busy[:, 0], weights=np.sqrt(mean.mean(axis=1)))
    frame = np.array([centre, busy.min(), busy.max()])
    stride = -(-weights.size // _MAX_COUNTS)
    known = (weights > 0) & (np.indices(weights.shape).sum(axis=0) % stride == 0)
    lead, level = (np.broadcast_to(x, mean.shape)[known] for x in _covariates(frame, busy, leads))
    mean, counts, weights = mean[known], counts[known], _WEIGHT * stride * weights[known]
    some = counts > 0

    def loss(parameters: Floats) -> tuple[float, Floats]:
        bursts, threads = _terms(parameters, mean, lead, level)
        size = 1 / (bursts + threads)
        by_size = (mean - counts) / (size + mean) - np.log1p(mean / size)
        by_size[some] += special.digamma(counts[some] + size[some]) - special.digamma(size[some])
        c, d = weights * by_size * size**2 * np.array([bursts, threads])
        # The prior is Student's t: it keeps a handful of threads from narrowing the spread, and gives way to more.
        value = np.log1p(parameters**2 / 2).sum() - weights @ NegativeBinomial(mean, size).log_pmf(counts)
        return float(value), parameters / (1 + parameters**2 / 2) + np.array(
            [c.sum(), c @ lead, d.sum(), d @ lead, d @ level]
        )

    fitted = minimize(loss, np.zeros(5), jac=True, method="L-BFGS-B", bounds=[(-8, 8)] * 5, options={"ftol": 1e-7})
    return np.concatenate([fitted.x, frame])


def spread(parameters: Floats, mean: Floats, leads: Floats, n_threads: int) -> NegativeBinomial:
    """The distribution of counts with these means. It is wider where they were learned from few threads."""
    covariates = _covariates(parameters[5:], np.log(mean.mean(axis=1, keepdims=True)), leads)
    bursts, threads = _terms(parameters, mean, *covariates)
    return NegativeBinomial(mean, 1 / (bursts + threads * (1 + 2 / n_threads) + 2 / n_threads**2))


def _covariates(frame: Floats, busy: Floats, leads: Floats) -> tuple[Floats, Floats]:
    """The lead and the thread's level, on log scales near zero. The level stays within what training saw."""
    centre, least, most = frame
    return np.log(2 * leads), (np.clip(busy, least, most) - centre) / 2


def _terms(parameters: Floats, mean: Floats, lead: Floats, level: Floats) -> tuple[Floats, Floats]:
    """c / m and d, whose sum is one over the negative binomial's size."""
    c, c_lead, d, d_lead, d_level = parameters[:5]
    return np.exp(c + c_lead * lead) / mean, np.exp(d + d_lead * lead + d_level * level)
