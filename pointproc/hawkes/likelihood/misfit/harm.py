"""How far the branching ratio would move: a small fit along the directions that a cure would use."""

from typing import NamedTuple

import numpy as np

from pointproc.base.score_tests import generalised_inverse
from pointproc.hawkes.likelihood.misfit.evidence import Evidence
from pointproc.hawkes.likelihood.misfit.kernels import Fitted
from pointproc.utils.checks import Floats

MOST_STEPS = 40
MOST_HALVINGS = 12
SETTLED = 0.05  # nats
LEAST_FACTOR = 1e-3  # on the intensity at any point, which must stay positive


class Refit(NamedTuple):
    """The gain in nats, and the children that are added within the windows, with their standard error."""

    gain: float
    children: float
    error: float


class Move(NamedTuple):
    """The branching ratio as it is, as a cure would leave it, and the standard error of that."""

    now: float
    cured: float
    error: float


def refit(evidence: Evidence, directions: list[tuple[int, int | None]]) -> Refit:
    """Each of the directions is for one group, or for all."""
    values, costs, children = map(np.array, zip(*(_restricted(evidence, *each) for each in directions), strict=True))
    gain, steps, covariance = _fit(values, costs, evidence.points.event_weights)
    return Refit(gain, float(children @ steps), float(np.sqrt(max(children @ covariance @ children, 0))))


def branching_move(evidence: Evidence, fitted: Fitted, found: Refit) -> Move:
    """The ratio is taken to grow as the children do."""
    process, n_events = evidence.process, evidence.counts.sum()
    now = process.spectral_radius if process.knows_future_marks else fitted.children / n_events
    per_child = now / fitted.children if fitted.is_excited and now else 1 / n_events
    return Move(float(now), max(float(now + per_child * found.children), 0.0), float(per_child * found.error))


def _restricted(evidence: Evidence, position: int, group: int | None) -> tuple[Floats, float, float]:
    """A direction's values, cost and children, with nothing outside the group.

    The rows may be a sample, so the cost is what gives it its exact score. No sample stands for a wild direction.
    """
    direction, groups = evidence.directions[position], slice(None) if group is None else slice(group, group + 1)
    values, rows = np.zeros(len(direction.values)), slice(None) if group is None else evidence.points.slices[group]
    values[rows] = direction.values[rows]
    children = direction.children[groups].sum()
    cost = children if direction.is_wild else values @ evidence.points.event_weights - direction.scores[groups].sum()
    return values, cost, children


def _fit(values: Floats, costs: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
    """The greatest gain in log-likelihood, by Newton's method; the steps that give it; and their covariance."""
    steps, factors, gain = np.zeros(len(costs)), np.ones(len(weights)), 0.0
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
    return float(gain), steps, covariance
