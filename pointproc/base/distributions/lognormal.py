"""Poisson counts whose log mean is normal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln, ndtr, pdtr, wrightomega

from pointproc.base.distributions.base import CountLaw
from pointproc.utils.checks import Floats

_DEPTH = 36.0  # quadrature covers the range in which the log integrand is within this of its peak
_MAX_NODES = 4000
_LEAST_VARIANCE = 1e-18  # keeps the quadrature's precision finite, and changes no probability


@dataclass(frozen=True)
class PoissonLognormal(CountLaw):
    """Poisson counts whose log mean is normal, by quadrature that is exact to about 1e-9.

    Examples
    --------
    >>> counts = PoissonLognormal.of(log_mean=np.log([20.0]), log_variance=np.array([0.25]))
    >>> counts.mean.round(1), counts.median_rate.round(1)
    (array([22.7]), array([20.]))
    """

    log_mean: Floats
    log_variance: Floats

    @classmethod
    def of(cls, log_mean: Floats, log_variance: Floats) -> Self:
        """From the mean and variance of the logarithm of the Poisson mean."""
        return cls(np.exp(log_mean + log_variance / 2), log_mean, np.maximum(log_variance, _LEAST_VARIANCE))

    @property
    def variance(self) -> Floats:
        with np.errstate(over="ignore"):  # it may be infinite while the mean is of use
            return np.asarray(self.mean + self.mean**2 * np.expm1(self.log_variance))

    @property
    def median_rate(self) -> Floats:
        """The median of the Poisson mean. Unlike `mean`, it does not grow with the uncertainty."""
        return np.exp(self.log_mean)

    @property
    def _batch_size(self) -> int:
        return 1000  # of up to _MAX_NODES nodes each

    def _log_pmf(self, counts: Floats) -> Floats:
        y, m, v = counts.ravel(), self.log_mean.ravel(), self.log_variance.ravel()
        rate = wrightomega(m + y * v + np.log(v)) / v  # at the mode of the integrand
        # The mode less m, by whichever of two equal forms does not cancel.
        shift = np.where(rate * v > 1, np.log(np.maximum(rate, 1 / v)) - m, v * (y - rate))
        nodes, step = _nodes(rate, 1 / v)
        fall = rate[:, None] * (np.expm1(nodes) - nodes) + nodes**2 / (2 * v[:, None])
        peak = y * (m + shift) - rate - gammaln(y + 1) - shift**2 / (2 * v) - np.log(2 * np.pi * v) / 2
        return np.reshape(peak + np.log(np.exp(-fall).sum(axis=1) * step), counts.shape)

    def _cdf(self, counts: Floats) -> Floats:
        # The count is y or less when a Gamma(y + 1) variable exceeds the mean: integrate over the narrower of the two.
        narrow = self.log_variance * (counts + 1) < 1
        chances = np.empty(counts.shape)
        chances[narrow] = self[narrow]._cdf_over_normal(counts[narrow])
        if not narrow.all():
            chances[~narrow] = self[~narrow]._cdf_over_gamma(counts[~narrow])
        return chances

    def _cdf_over_normal(self, counts: Floats) -> Floats:
        z, step = np.linspace(-8, 8, 65, retstep=True)
        means = np.exp(self.log_mean[:, None] + np.sqrt(self.log_variance[:, None]) * z)
        return np.asarray(pdtr(counts[:, None], means) @ np.exp(-(z**2) / 2) * step / np.sqrt(2 * np.pi))

    def _cdf_over_gamma(self, counts: Floats) -> Floats:
        shape = counts + 1
        nodes, _ = _nodes(shape, np.zeros(len(shape)))
        weights = np.exp(-shape[:, None] * (np.expm1(nodes) - nodes))
        z = (np.log(shape[:, None]) + nodes - self.log_mean[:, None]) / np.sqrt(self.log_variance[:, None])
        return np.asarray((weights * ndtr(z)).sum(axis=1) / weights.sum(axis=1))


def _nodes(rate: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """Even nodes d, and their step, for the trapezoid rule on exp(-rate (e^d - 1 - d) - precision d^2 / 2)."""
    width = 1 / np.sqrt(rate + precision)
    with np.errstate(divide="ignore"):
        right = np.minimum(np.sqrt(2 * _DEPTH) * width, np.log(2 + 2 * _DEPTH / rate) + 1)
        left = np.minimum(np.sqrt(2 * _DEPTH / precision), np.sqrt(2 * _DEPTH / rate) + _DEPTH / rate)
    longest_step = np.minimum(width / 2, 0.3)  # resolves both the peak and the bend of e^d
    n = int(min(np.max((left + right) / longest_step), _MAX_NODES)) + 2
    return np.linspace(-left, right, n, axis=1), (left + right) / (n - 1)
