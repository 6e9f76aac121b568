"""A factor on each sequence's background. Unequal sequences would otherwise pass for a slow kernel.

The factors have a gamma law with a mean of 1, whose shape is learned, so short sequences are drawn towards the rest.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointproc.hawkes.fitting.background.regression import Regression
from pointproc.utils.checks import Floats

SHAPES = np.geomspace(0.1, 1000, 25)
LEAST_ROWS = 20  # for each sequence, on average, where a row stands for several events
OVERDISPERSED = 2.5  # standard deviations
MOST_ROUNDS = 30
TOLERANCE = 0.1  # nats


class Factors(NamedTuple):
    """A regression whose grid has the factors, and what those cost in nats."""

    fit: Regression
    price: float


def _by_sequence(fit: Regression) -> tuple[Floats, Floats, Floats]:
    """The immigrants, their information, and the number expected for a factor of 1."""
    grid, table = fit.design.grid, fit.design.table
    weighted, sequences = table.weight * fit.shares, table.rows.sequences
    immigrants = np.bincount(sequences, weighted, len(grid.factors)).astype(float)
    information = np.bincount(sequences, weighted * fit.shares, len(grid.factors)).astype(float)
    return immigrants, information, grid.over_windows(fit.segment_levels)


def _inflation(fit: Regression) -> float:
    table = fit.design.table
    miscounts = (table.weight - 1) * len(fit.design.grid.factors) / len(table.rows.times)  # by a row, at its ends
    return table.inflation(fit.shares) + miscounts


def can_tell_apart(fit: Regression) -> bool:
    table, n_sequences = fit.design.table, len(fit.design.grid.factors)
    return n_sequences > 1 and (table.weight == 1 or len(table.rows.times) >= LEAST_ROWS * n_sequences)


def are_unequal(fit: Regression) -> bool:
    """Whether the sequences' residuals vary more than chance would make them."""
    immigrants, information, expected = _by_sequence(fit)
    residuals = immigrants - expected * fit.design.grid.factors
    variances = np.maximum(information - residuals, 0) * _inflation(fit)
    excess = np.square(residuals).sum() - variances.sum()
    return bool(excess > OVERDISPERSED * np.sqrt(2 * np.square(variances).sum() + variances.sum()))


def with_factors(fit: Regression) -> Factors:
    """By turns with the other parameters, as in EM."""
    best = None
    for _ in range(MOST_ROUNDS):
        found = _improved(fit)
        fit = found.fit
        gain = np.inf if best is None else (fit.value - found.price) - (best.fit.value - best.price)
        best = found if gain > 0 else best
        if gain < TOLERANCE:
            break
    assert best is not None
    return best


def _improved(fit: Regression) -> Factors:
    grid, inflation = fit.design.grid, _inflation(fit)
    immigrants, information, expected = (figure / inflation for figure in _by_sequence(fit))
    # Each sequence as the Poisson count that has the same slope and curvature in the factor, at its present one.
    share = np.divide(information, immigrants, out=np.ones(len(expected)), where=immigrants > 0)
    exposures = expected * np.maximum(share, 0.05)
    counts = np.maximum(exposures * grid.factors + immigrants - expected * grid.factors, 0)

    shape = SHAPES[np.argmax([_evidence(each, counts, exposures) for each in SHAPES])]
    factors = (shape + counts) / (shape + exposures)
    factors /= np.average(factors, weights=grid.outline.watched_times)
    against_prior = shape * (factors - 1 - np.log(factors)).sum()
    narrowing = np.log1p(inflation * counts / shape).sum() / 2  # from each prior to its posterior
    from_sampling = (inflation - 1) * (counts / (shape + counts)).sum() / 2  # the gain that its noise has brought
    price = against_prior + narrowing + from_sampling + inflation * fit.design.table.unit_price
    return Factors(fit.with_design(grid=replace(grid, factors=factors)).fitted(), float(price))


def _evidence(shape: float, counts: Floats, exposures: Floats) -> float:
    """The negative binomial log-likelihood, but for what the shape does not change."""
    from scipy.special import gammaln

    logs = (
        gammaln(shape + counts) - gammaln(shape) + shape * np.log(shape) - (shape + counts) * np.log(shape + exposures)
    )
    return float(logs.sum())
