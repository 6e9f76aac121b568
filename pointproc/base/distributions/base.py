"""What follows from the probabilities of any distribution over counts: quantiles, intervals and scores."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints, Seed
from pointproc.utils.errors import InputError

LARGEST_COUNT = 2**53  # beyond it, doubles skip whole numbers
_NEGLIGIBLE_SCORE = 1e-8  # the sum of the ranked probability score stops when about this much is left


@dataclass(frozen=True)
class Prediction:
    """An array of predicted counts. All fields, here and in subclasses, are indexed as `mean` is."""

    mean: Floats

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence[Self], rows: Sequence[Ints]) -> Self:
        """One prediction from parts that each cover some of its rows."""
        joined = cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))
        return joined[np.argsort(np.concatenate(rows))]


class CountLaw(Prediction, ABC):
    """An array of distributions over the counts 0, 1, 2, ..., each on its own.

    Methods take one count for all, one for each, or any array that broadcasts against `mean`. A new distribution
    defines `variance`, `_log_pmf` and `_cdf`.
    """

    @property
    @abstractmethod
    def variance(self) -> Floats:
        """The variance of each count."""

    @abstractmethod
    def _log_pmf(self, counts: Floats) -> Floats:
        """`log_pmf` of whole counts, 0 or more, with the shape of `mean`."""

    @abstractmethod
    def _cdf(self, counts: Floats) -> Floats:
        """`cdf` of whole counts, 0 or more, with the shape of `mean`."""

    @property
    def _batch_size(self) -> int:
        """How many distributions are evaluated at once. It bounds the memory of those that are sums of many terms."""
        return sys.maxsize

    def log_pmf(self, y: ArrayLike) -> Floats:
        """The log probability of exactly `y`."""
        return self._in_batches(type(self)._log_pmf, as_counts("y", y))

    def cdf(self, y: ArrayLike) -> Floats:
        """The probability of `y` or fewer."""
        counts = np.floor(checks.finite("y", y))
        chances = self._in_batches(type(self)._cdf, np.maximum(counts, 0))
        return np.where(counts < 0, 0.0, np.clip(chances, 0, 1))

    def below(self, y: ArrayLike) -> Floats:
        """The probability of fewer than `y`."""
        return self.cdf(np.ceil(checks.finite("y", y)) - 1)

    def quantile(self, probability: float) -> Ints:
        """The least counts whose `cdf` reaches this probability."""
        if not 0 < probability < 1:
            raise InputError(f"probability must lie between 0 and 1, but is {probability!r}.")
        markov_bound = self.mean / (1 - probability)
        low = np.full(self.mean.shape, -1)
        high: Ints = np.minimum(markov_bound, LARGEST_COUNT).astype(np.int64)
        while (unsure := high - low > 1).any():
            lower, upper = low[unsure], high[unsure]
            middle = np.where(lower < 0, upper // 16, (lower + upper) // 2)  # the bound is mostly far too high
            enough = self[unsure]._in_batches(type(self)._cdf, middle.astype(float)) >= probability
            low[unsure] = np.where(enough, lower, middle)
            high[unsure] = np.where(enough, middle, upper)
        return high

    def interval(self, level: float = 0.9) -> tuple[Ints, Ints]:
        """The central interval, ends included. As counts are whole, it holds at least `level` of the probability."""
        lower, upper = map(self.quantile, checks.tails(level))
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
        while unfinished.any() and k < LARGEST_COUNT:
            step, count = max(k // 64, 1), counts[unfinished]
            cdf = self[unfinished].cdf(k + (step - 1) // 2)
            score[unfinished] += step * cdf**2 + (1 - 2 * cdf) * np.clip(k + step - count, 0, step)
            k += step
            unfinished[unfinished] = (k < count) | (k * (1 - cdf) ** 2 > _NEGLIGIBLE_SCORE)
        return score

    def _in_batches(self, function: Callable[[Self, Floats], Floats], counts: Floats) -> Floats:
        """`function` of the distributions and the counts, broadcast against each other."""
        try:
            shape = np.broadcast_shapes(counts.shape, self.mean.shape)
        except ValueError:
            raise InputError(
                f"Expected one count, or one for each of the {self.mean.size}, but got shape {counts.shape}."
            ) from None
        counts = np.broadcast_to(counts, shape)
        if shape == self.mean.shape and 0 < counts.size <= self._batch_size:
            return function(self, counts)
        positions = np.broadcast_to(np.arange(self.mean.size).reshape(self.mean.shape), shape).ravel()
        flat_counts, results = counts.ravel(), np.empty(counts.size)
        for first in range(0, counts.size, self._batch_size):
            batch = slice(first, first + self._batch_size)
            results[batch] = function(self[np.unravel_index(positions[batch], self.mean.shape)], flat_counts[batch])
        return results.reshape(shape)


def as_counts(name: str, values: ArrayLike) -> Floats:
    """Whole numbers, 0 or more, as floats."""
    counts = checks.non_negative(name, values)
    checks.require_all(counts == np.floor(counts), name, counts, "be whole counts")
    return counts
