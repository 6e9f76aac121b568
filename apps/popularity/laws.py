"""Predictive distributions of counts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from scipy import special

from pointproc.base.distributions import least_counts
from pointproc.utils.checks import Floats, Ints, Seed, tails


@dataclass(frozen=True)
class Prediction:
    """An array of predicted counts. All fields, here and in subclasses, have the same shape."""

    mean: Floats

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence[Self], rows: Sequence[Ints]) -> Self:
        """One prediction from parts that each cover some of its rows."""
        joined = cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))
        return joined[np.argsort(np.concatenate(rows))]


class CountLaw(Prediction, ABC):
    """An array of distributions over the counts 0, 1, 2, ..."""

    @abstractmethod
    def log_pmf(self, counts: Ints) -> Floats:
        """The log-probability of each count."""

    @abstractmethod
    def cdf(self, counts: Ints) -> Floats:
        """The chance of at most each count, which is 0 or more."""

    def below(self, counts: Ints) -> Floats:
        """The chance of less than each count."""
        return np.where(counts > 0, self.cdf(np.maximum(counts - 1, 0)), 0.0)

    def quantile(self, level: float) -> Ints:
        """The least count whose cumulative probability reaches `level`."""
        most = self.mean / (1 - level)  # by Markov's inequality
        return least_counts(lambda counts, which: self[which].cdf(counts), level, most)

    def interval(self, level: float = 0.9) -> tuple[Ints, Ints]:
        """The central interval, ends included. As counts are whole, it holds at least `level` of the probability."""
        lower, upper = map(self.quantile, tails(level))
        return lower, upper

    def pit(self, counts: Ints, seed: Seed = None) -> Floats:
        """Randomised probability integral transforms, which are uniform if the counts follow these distributions."""
        below = self.below(counts)
        return below + np.random.default_rng(seed).random(counts.shape) * (self.cdf(counts) - below)

    def crps(self, counts: Ints) -> Floats:
        """The ranked probability score, sum over k of (cdf(k) - [k >= count])^2; k above 128 in steps of k / 64."""
        score = np.zeros(counts.shape)
        unfinished = np.ones(counts.shape, dtype=bool)
        k = 0
        while unfinished.any():
            step, count = max(k // 64, 1), counts[unfinished]
            cdf = self[unfinished].cdf(np.full(count.shape, k + (step - 1) // 2))
            score[unfinished] += step * cdf**2 + (1 - 2 * cdf) * np.clip(k + step - count, 0, step)
            k += step
            unfinished[unfinished] = ((k < count) | (k * (1 - cdf) ** 2 > 1e-8)) & (k < 2**53)
        return score


@dataclass(frozen=True)
class PoissonLaw(CountLaw):
    """Poisson counts."""

    def log_pmf(self, counts: Ints) -> Floats:
        return np.asarray(special.xlogy(counts, self.mean) - self.mean - special.gammaln(counts + 1))

    def cdf(self, counts: Ints) -> Floats:
        return np.asarray(special.pdtr(counts, self.mean))


@dataclass(frozen=True)
class NegativeBinomial(CountLaw):
    """Counts with variance `mean + mean**2 / size`."""

    size: Floats

    def log_pmf(self, counts: Ints) -> Floats:
        odds = self.mean / self.size
        log_pmf = -self.size * np.log1p(odds)
        some = counts > 0
        y = counts[some]
        log_pmf[some] -= special.betaln(y, self.size[some]) + np.log(y) + y * np.log1p(1 / odds[some])
        return log_pmf

    def cdf(self, counts: Ints) -> Floats:
        return np.asarray(special.betainc(self.size, counts + 1, self.size / (self.size + self.mean)))
