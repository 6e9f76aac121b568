"""Predictive distributions of counts: Poisson, with an uncertain mean."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp, ndtr, pdtr, wrightomega, xlogy

from pointproc.base.distributions import least_counts
from pointproc.gp.inputs import Floats
from pointproc.gp.solvers.base import chunks
from pointproc.utils import checks
from pointproc.utils.errors import InputError

_DEPTH = 36.0  # quadrature covers the range in which the log integrand is within this of its peak


class Counts(ABC):
    """The distributions of several counts, each on its own. Methods take one value for all, or one for each."""

    mean: Floats
    variance: Floats

    @abstractmethod
    def _log_pmf(self, y: Floats, which: Any) -> Floats: ...

    @abstractmethod
    def _cdf(self, y: Floats, which: Any) -> Floats: ...

    def _each(self, function: Callable[[Floats, Any], Floats], y: Floats) -> Floats:
        if y.shape[-1:] not in ((), (1,), self.mean.shape) and len(self.mean) != 1:
            raise InputError(f"Expected one count, or one for each of the {len(self.mean)}, but got shape {y.shape}.")
        y, which = np.broadcast_arrays(y, np.arange(len(self.mean)))
        return _in_chunks(function, y.ravel(), which.ravel()).reshape(y.shape)

    def log_pmf(self, y: Any) -> Floats:
        """The log probability of exactly `y`."""
        return self._each(self._log_pmf, as_counts("y", y))

    def cdf(self, y: Any) -> Floats:
        """The probability of `y` or fewer."""
        y = np.floor(checks.finite("y", y))
        return np.where(y < 0, 0.0, np.clip(self._each(self._cdf, np.maximum(y, 0)), 0, 1))

    def quantile(self, probability: float) -> Floats:
        """The least counts whose `cdf` reaches this probability."""
        if not 0 < probability < 1:
            raise InputError(f"probability must lie between 0 and 1, but is {probability!r}.")
        spread = np.sqrt(self.variance * probability / (1 - probability))  # Cantelli's bound

        def cdf(counts: Any, which: Any) -> Floats:
            return _in_chunks(self._cdf, counts.astype(float), np.flatnonzero(which))

        return least_counts(cdf, probability, np.ceil(self.mean + spread)).astype(float)

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """Lower and upper counts that hold the outcome with at least this probability."""
        lower, upper = checks.tails(level)
        return self.quantile(lower), self.quantile(upper)


class LognormalCounts(Counts):
    """Poisson counts whose log mean is normal, by quadrature that is exact to about 1e-9."""

    def __init__(self, location: Floats, variance: Floats) -> None:
        self._location, self._variance = location, np.maximum(variance, 1e-18)
        self.mean = np.exp(location + variance / 2)
        with np.errstate(over="ignore"):  # it may be infinite while the mean is of use
            self.variance = self.mean + self.mean**2 * np.expm1(variance)

    def _log_pmf(self, y: Floats, which: Any) -> Floats:
        m, v = self._location[which], self._variance[which]
        rate = wrightomega(m + y * v + np.log(v)) / v  # at the mode of the integrand
        # The mode less m, by whichever of two equal forms does not cancel.
        shift = np.where(rate * v > 1, np.log(np.maximum(rate, 1 / v)) - m, v * (y - rate))
        d, step = _nodes(rate, 1 / v)
        shape = -rate[:, None] * (np.expm1(d) - d) - d**2 / (2 * v[:, None])
        peak = y * (m + shift) - rate - gammaln(y + 1) - shift**2 / (2 * v) - np.log(2 * np.pi * v) / 2
        return np.asarray(peak + np.log(np.exp(shape).sum(axis=1) * step))

    def _cdf(self, y: Floats, which: Any) -> Floats:
        # The count is y or less when a Gamma(y + 1) variable exceeds the mean: integrate over the narrower of the two.
        m, sd, out = self._location[which, None], np.sqrt(self._variance[which, None]), np.empty(len(y))
        narrow, z = sd[:, 0] ** 2 * (y + 1) < 1, np.linspace(-8, 8, 65)
        out[narrow] = (
            pdtr(y[narrow, None], np.exp(m[narrow] + sd[narrow] * z)) @ np.exp(-(z**2) / 2) / np.sqrt(32 * np.pi)
        )
        if not narrow.all():
            shape = y[~narrow] + 1
            d, _ = _nodes(shape, np.zeros(len(shape)))
            weight = np.exp(-shape[:, None] * (np.expm1(d) - d))
            below = ndtr((np.log(shape[:, None]) + d - m[~narrow]) / sd[~narrow])
            out[~narrow] = (weight * below).sum(axis=1) / weight.sum(axis=1)
        return out


class MixedCounts(Counts):
    """Poisson counts whose mean is one of `draws[draw, count]`, rescaled to the exact `mean`."""

    def __init__(self, draws: Floats, mean: Floats) -> None:
        average = draws.mean(axis=0)
        self._draws = (draws * np.divide(mean, average, out=np.zeros_like(mean), where=average > 0)).T
        self.mean, self.variance = mean, mean + self._draws.var(axis=1)

    def _log_pmf(self, y: Floats, which: Any) -> Floats:
        draws = self._draws[which]
        return np.asarray(logsumexp(xlogy(y[:, None], draws) - draws, axis=1) - gammaln(y + 1) - np.log(draws.shape[1]))

    def _cdf(self, y: Floats, which: Any) -> Floats:
        return np.asarray(pdtr(y[:, None], self._draws[which]).mean(axis=1))


def as_counts(name: str, values: Any) -> Floats:
    """Whole numbers, 0 or more, as floats."""
    counts = checks.non_negative(name, values)
    checks.require_all(counts == np.floor(counts), name, counts, "be whole counts")
    return counts


def _in_chunks(function: Callable[[Floats, Any], Floats], y: Floats, which: Any) -> Floats:
    parts = [function(y[rows], which[rows]) for rows in chunks(len(y), 4000) if len(rows)]
    return np.concatenate([np.zeros(0), *parts])


def _nodes(rate: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """Even nodes d, and their step, for the trapezoid rule on exp(-rate (e^d - 1 - d) - precision d^2 / 2)."""
    width = 1 / np.sqrt(rate + precision)
    with np.errstate(divide="ignore"):
        right = np.minimum(np.sqrt(2 * _DEPTH) * width, np.log(2 + 2 * _DEPTH / rate) + 1)
        left = np.minimum(np.sqrt(2 * _DEPTH / precision), np.sqrt(2 * _DEPTH / rate) + _DEPTH / rate)
    n = int(min(np.max((left + right) / np.minimum(width / 2, 0.3)), 4000)) + 2
    return np.linspace(-left, right, n, axis=1), (left + right) / (n - 1)
