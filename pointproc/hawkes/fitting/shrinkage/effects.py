"""How much more than others a source excites, or a target responds: an effect on the log scale of its weights.

Effects follow a type's log count by a learned slope, and scatter about that by a learned spread, which is 0 where
types are alike. They are what finds hubs, and the main part of a network of low rank.

References
----------
R. E. Fay and R. A. Herriot (1979). Estimates of income for small places. Journal of the American Statistical
Association 74(366), 269-277.
"""

from typing import NamedTuple

import numpy as np

from pointproc.utils.checks import Codes, Floats

SPREADS = np.array([0.0, 0.15, 0.3, 0.45, 0.6, 0.8, 1.0, 1.4])
SPREAD_PRIOR = np.r_[0.5, np.full(len(SPREADS) - 1, 0.5 / (len(SPREADS) - 1))]
SLOPE_PRECISION = 1.0  # of the slope's normal prior: weights in proportion to a type's count are no surprise
LEVEL_PRECISION = 1e-6  # the level that all types share belongs to the mixture, and is all but free here
LONGEST_STEP = 0.7  # over which the log-likelihood is near enough to a parabola


class Effects(NamedTuple):
    """By type."""

    means: Floats
    variances: Floats
    charge: float  # nats by which the likelihood at the present effects overstates their evidence


def information(types: Codes, scores: Floats, curvatures: Floats, n_types: int) -> Floats:
    """The greater of its two estimates, as either may be far too small for a type with few edges."""
    return np.maximum(np.bincount(types, scores**2, n_types), np.bincount(types, curvatures, n_types), dtype=float)


def improved(present: Floats, types: Codes, scores: Floats, information: Floats, counts: Floats) -> Effects:
    """One step towards the posterior of the effects, from each weight's type and its slope in its log scale."""
    pulls = np.bincount(types, scores, len(present)) + information * present  # the slopes at effects of 0
    log_counts = np.log1p(counts)
    means, variances, log_evidence = _posterior(pulls, information, log_counts - log_counts.mean())

    gain_of_level = scores.sum() ** 2 / (information.sum() + LEVEL_PRECISION) / 2
    gain = pulls @ present - information @ present**2 / 2 + gain_of_level
    steps = np.clip(means - present, -LONGEST_STEP, LONGEST_STEP)
    return Effects(present + steps, variances, float(gain - log_evidence))


def _posterior(pulls: Floats, information: Floats, covariate: Floats) -> tuple[Floats, Floats, float]:
    """Means, variances and log evidence under the log-likelihood `pulls * e - information * e^2 / 2`.

    Given the spread, this is a weighted regression on a level and the covariate. The spreads are averaged over.
    """
    design, scatter = np.array([np.ones(len(pulls)), covariate]), SPREADS[:, None] ** 2
    firmness = 1 / (1 + scatter * information)  # [spread, type]: the regression's share in a type's effect

    precision = (design * (information * firmness)[:, None]) @ design.T + np.diag([LEVEL_PRECISION, SLOPE_PRECISION])
    covariance, totals = np.linalg.inv(precision), (pulls * firmness) @ design.T
    coefficients = np.einsum("sab,sb->sa", covariance, totals)
    by_scatter = (np.log(firmness) + scatter * firmness * pulls**2).sum(axis=1)
    by_line = (coefficients * totals).sum(axis=1) + np.log(covariance[:, 1, 1] * SLOPE_PRECISION)
    log_joint = (by_scatter + by_line) / 2 + np.log(SPREAD_PRIOR)
    log_evidence = float(np.logaddexp.reduce(log_joint))
    chances = np.exp(log_joint - log_evidence)

    means = chances @ (firmness * (coefficients @ design + scatter * pulls) - coefficients[:, :1])
    variances = chances @ (firmness * scatter + covariance[:, 1, 1, None] * (firmness * covariate) ** 2)
    return means, variances, log_evidence
