"""Poisson counts whose mean is known, has a gamma distribution, or is one of several."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from pointproc.base.distributions.base import CountLaw
from pointproc.utils.checks import Floats

_TERMS_AT_ONCE = 2**22  # 32 MB for each array of a mixture's terms


@dataclass(frozen=True)
class PoissonLaw(CountLaw):
    """Poisson counts.

    Examples
    --------
    >>> PoissonLaw(np.array([0.5, 20.0])).interval(0.9)
    (array([ 0, 13]), array([ 2, 28]))
    """

    @property
    def variance(self) -> Floats:
        return self.mean

    def _log_pmf(self, counts: Floats) -> Floats:
        return np.asarray(special.xlogy(counts, self.mean) - self.mean - special.gammaln(counts + 1))

    def _cdf(self, counts: Floats) -> Floats:
        return np.asarray(special.pdtr(counts, self.mean))


@dataclass(frozen=True)
class NegativeBinomial(CountLaw):
    """Counts with variance `mean + mean**2 / size`.

    Examples
    --------
    >>> NegativeBinomial(mean=np.array([20.0]), size=np.array([2.0])).interval(0.9)
    (array([3]), array([49]))
    """

    size: Floats

    @property
    def variance(self) -> Floats:
        return self.mean + self.mean**2 / self.size

    def _log_pmf(self, counts: Floats) -> Floats:
        odds = self.mean / self.size
        log_pmf = -self.size * np.log1p(odds)
        some = counts > 0
        y = counts[some]
        log_pmf[some] -= special.betaln(y, self.size[some]) + np.log(y) + y * np.log1p(1 / odds[some])
        return log_pmf

    def _cdf(self, counts: Floats) -> Floats:
        return np.asarray(special.betainc(self.size, counts + 1, self.size / (self.size + self.mean)))


@dataclass(frozen=True)
class Mixture(CountLaw):
    """Counts that follow `components[..., k]` with the probability `weights[k]`.

    Examples
    --------
    >>> quiet_or_busy = Mixture.of(PoissonLaw(np.array([[1.0, 9.0]])), np.array([0.75, 0.25]))
    >>> quiet_or_busy.mean, quiet_or_busy.variance
    (array([3.]), array([15.]))
    """

    components: CountLaw
    weights: Floats

    @classmethod
    def of(cls, components: CountLaw, weights: Floats) -> Self:
        """The mixture along the last axis of `components`."""
        return cls(components.mean @ weights, components, weights)

    @classmethod
    def of_draws(cls, draws: Floats, mean: Floats) -> Self:
        """Poisson counts whose mean is one of `draws[draw, count]`, which are rescaled to the exact `mean`."""
        average = draws.mean(axis=0)
        scale = np.divide(mean, average, out=np.zeros_like(mean), where=average > 0)
        return cls(mean, PoissonLaw((draws * scale).T), np.full(len(draws), 1 / len(draws)))

    def __getitem__(self, index: Any) -> Self:
        return replace(self, mean=self.mean[index], components=self.components[index])

    @property
    def variance(self) -> Floats:
        between = (self.components.mean - self.mean[..., None]) ** 2
        return (self.components.variance + between) @ self.weights

    @property
    def _batch_size(self) -> int:
        return max(_TERMS_AT_ONCE // len(self.weights), 1)

    def _log_pmf(self, counts: Floats) -> Floats:
        return np.asarray(special.logsumexp(self.components.log_pmf(counts[..., None]), axis=-1, b=self.weights))

    def _cdf(self, counts: Floats) -> Floats:
        return self.components.cdf(counts[..., None]) @ self.weights
