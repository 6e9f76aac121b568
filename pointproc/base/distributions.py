"""Quantiles of distributions over counts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pointproc.utils.checks import Floats, Ints


def least_counts(cdf: Callable[[Ints, Any], Floats], level: float, most: Floats) -> Ints:
    """For each of many distributions, the least count up to `most` whose cumulative probability reaches `level`.

    `cdf(counts, which)` gives those probabilities for the distributions that the mask `which` picks.
    """
    low = np.full(most.shape, -1)
    high: Ints = np.minimum(most, 2.0**53).astype(np.int64)
    while (unsure := high - low > 1).any():
        lower, upper = low[unsure], high[unsure]
        middle = np.where(lower < 0, upper // 16, (lower + upper) // 2)  # a bound is mostly far too high
        enough = cdf(middle, unsure) >= level
        low[unsure], high[unsure] = np.where(enough, lower, middle), np.where(enough, middle, upper)
    return high
