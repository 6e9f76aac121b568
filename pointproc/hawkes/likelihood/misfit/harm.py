"""How far the branching ratio would move: a small fit along the directions that a cure would use."""

from typing import NamedTuple

import numpy as np

from pointproc.base.score_tests import generalised_inverse
from pointproc.hawkes.likelihood.misfit.evidence import Evidence
from pointproc.hawkes.likelihood.misfit.kernels import Fitted
from pointproc.utils.checks import Floats

MOST_STEPS = 12
MOST_HALVINGS = 12
SETTLED = 0.05  # nats
LEAST_FACTOR = 1e-3  # on the intensity at any point, which must stay positive


class Move(NamedTuple):
    """The branching ratio as it is, as a cure would leave it, and the standard error of that."""

    now: float
    cured: float
    error: float


def branching_move(evidence: Evidence, fitted: Fitted, cures: list[tuple[int, int | None]]) -> Move:
    """`cures` are directions, each for one group or for all."""
    values, scores, added = map(np.array, zip(*(_restricted(evidence, *cure) for cure in cures), strict=True))
    steps, covariance = _fit(values, scores, evidence.points.event_weights)

    process, n_events = evidence.process, evidence.counts.sum()
    now = process.spectral_radius if process.knows_future_marks else fitted.children / n_events
    added = added * (now / fitted.children if fitted.is_excited and now else 1 / n_events)
    return Move(now, max(now + float(added @ steps), 0.0), float(np.sqrt(max(added @ covariance @ added, 0))))


def _restricted(evidence: Evidence, position: int, group: int | None) -> tuple[Floats, float, float]:
    """A direction's values, score and children, with nothing outside the group."""
    direction = evidence.directions[position]
    if group is None:
        return direction.values, direction.scores.sum(), direction.children.sum()
    values, rows = np.zeros(len(direction.values)), evidence.points.slices[group]
    values[rows] = direction.values[rows]
    return values, direction.scores[group], direction.children[group]


def _fit(values: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The steps that maximise the likelihood, by Newton's method, and their covariance.

    The rows may be a sample, so the cost of each direction is set to what gives it its exact score.
    """
    costs = values @ weights - scores
    steps, factors, gain = np.zeros(len(scores)), np.ones(len(weights)), 0.0
    for _ in range(MOST_STEPS):
        ratios = values / factors
        covariance = generalised_inverse((ratios * weights) @ ratios.T)
        change = covariance @ (ratios @ weights - costs)
        for size in 0.5 ** np.arange(MOST_HALVINGS):
            tried = steps + size * change
            tried_factors = 1 + tried @ values
            if tried_factors.min() > LEAST_FACTOR and (found := weights @ np.log(tried_factors) - costs @ tried) > gain:
                break
        else:
            break
        steps, factors, gain, progress = tried, tried_factors, found, found - gain
        if progress < SETTLED:
            break
    return steps, covariance
