"""The arithmetic of score tests: projecting fitted parameters out, and the tails of the statistics.

A *direction* h(t) turns an intensity to `intensity * (1 + step * h)`. Its *score* is the sum of h over the events less
the integral of `h * intensity`. Under the right model that has mean 0, and the *information*, which is the integral
of `h * h' * intensity`, is its covariance with the score of h'.

References
----------
J. Neyman (1959). Optimal asymptotic tests of composite statistical hypotheses. In Probability and Statistics: the
Harald Cramér Volume, 213-234.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pointproc.utils.checks import Floats

SINGULAR = 1e-10  # eigenvalues of a correlation matrix below this are rounding noise


class Projection(NamedTuple):
    """All directions, less what the known ones explain of them. Leading axes run over separate sets of events."""

    scores: Floats  # [..., direction]
    information: Floats  # [..., direction, direction]
    coefficients: Floats  # [..., known, direction]


def generalised_inverse(information: Floats) -> Floats:
    """Of each matrix in the last two axes, whatever the directions' units, and though some repeat others."""
    sizes = np.sqrt(np.maximum(np.diagonal(information, axis1=-2, axis2=-1), 0))
    sizes = np.where(sizes > 0, sizes, np.inf)
    scales = sizes[..., None] * sizes[..., None, :]
    values, vectors = np.linalg.eigh(information / scales)
    inverses = 1 / np.where(values > SINGULAR, values, np.inf)
    return np.asarray((vectors * inverses[..., None, :]) @ vectors.swapaxes(-1, -2) / scales)


def project_out(scores: Floats, information: Floats, known: Sequence[int]) -> Projection:
    """What is left to test once the known directions have been fitted, to first order and so without a refit."""
    places = np.array(known, dtype=np.intp)
    cross = information[..., places, :]
    coefficients = generalised_inverse(cross[..., places]) @ cross
    explained = np.einsum("...k,...kd->...d", scores[..., places], coefficients)
    return Projection(scores - explained, information - cross.swapaxes(-1, -2) @ coefficients, coefficients)


def chi_square(scores: Floats, information: Floats) -> Floats:
    """The statistic for a step in any combination of the directions."""
    return np.asarray(np.maximum(np.einsum("...a,...ab,...b", scores, generalised_inverse(information), scores), 0))


def summed_z(scores: Floats, information: Floats) -> Floats:
    """The z-score of the sum of the directions' z-scores; 0 if they have no information."""
    variances = np.diagonal(information, axis1=-2, axis2=-1)
    weights = 1 / np.sqrt(np.where(variances > 0, variances, np.inf))
    variance = np.einsum("...a,...ab,...b", weights, information, weights)
    return np.asarray((scores * weights).sum(axis=-1) / np.sqrt(np.where(variance > 0, variance, np.inf)))


def without_skew(z: Floats, skewness: Floats) -> Floats:
    """A z-score as a normal one, if it lies in the long tail: by the deviance of a Poisson count with this skewness."""
    excess = np.maximum(z * skewness, 1e-4)  # of that count over its mean, as a share of the mean
    deviance = 2 * ((1 + excess) * np.log1p(excess) - excess)
    return np.asarray(z * np.sqrt(deviance) / excess)


def towards_zero(z: Floats, allowance: Floats | float) -> Floats:
    """The part of a z-score that a bias of this size cannot explain."""
    return np.asarray(np.sign(z) * np.maximum(np.abs(z) - allowance, 0))


def best_of(pvalue: float, n_tries: float) -> float:
    """The chance that the least of so many independent p-values is as small as this, by Šidák's rule."""
    return 1.0 if pvalue >= 1 else -math.expm1(math.log1p(-pvalue) * n_tries)


def normal_tail(z: float) -> float:
    """The chance that a standard normal exceeds z."""
    return math.erfc(z / math.sqrt(2)) / 2


def chi_square_tail(statistic: float, degrees: int) -> float:
    """In closed form, since importing SciPy takes longer than most fits.

    >>> [round(chi_square_tail(statistic, degrees), 3) for statistic, degrees in [(6.635, 1), (9.21, 2), (11.345, 3)]]
    [0.01, 0.01, 0.01]
    """
    half = max(statistic, 0) / 2
    powers = [degrees / 2 - step for step in range(1, degrees // 2 + 1)]
    series = math.exp(-half) * sum(half**power / math.gamma(power + 1) for power in powers)
    return series + math.erfc(math.sqrt(half)) if degrees % 2 else series
