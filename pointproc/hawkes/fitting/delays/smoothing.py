"""How smoothly the influence varies: the stiffness of its prior with the highest evidence, by Laplace's method.

The roots of the levels take a random walk. So where the data say little, as for the latest parents, the curve stays
level and its band widens.
"""

from dataclasses import replace

import numpy as np

from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.parameters import DIFFERENCE_STEP
from pointproc.hawkes.model.varying import CONTRASTS, Varying
from pointproc.utils.checks import Floats

STIFFNESSES = np.geomspace(0.1, 1e7, 81)
# Of the stiffnesses within so many nats of the best, the least is taken. The best alone would often be that of a
# constant, whose band is too narrow for a weak variation that the data cannot exclude.
AS_LIKELY = 0.5


def best_stiffness(data: Data, layout: Layout, solution: Solution) -> tuple[Varying, float]:
    """The variation with that stiffness, and what the evidence adds to its penalised log-likelihood."""
    varying = solution.shape.varying
    assert varying is not None
    slope, information = _expansion(data, layout, solution)

    # In coordinates that make the prior's precision the identity and the information diagonal.
    root = np.linalg.cholesky(varying.step_precision)
    sizes, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, information).T))
    sizes = np.maximum(sizes, 0)
    slope_at_zero = axes.T @ np.linalg.solve(root, slope) + sizes * (axes.T @ root.T @ varying.influence_contrasts)
    prices = np.log1p(sizes / STIFFNESSES[:, None]).sum(axis=1) / 2
    evidence = (slope_at_zero**2 / (sizes + STIFFNESSES[:, None])).sum(axis=1) / 2 - prices
    chosen = int(np.argmax(evidence >= evidence.max() - AS_LIKELY))
    return replace(varying, stiffness=float(STIFFNESSES[chosen])), -float(prices[chosen])


def _expansion(data: Data, layout: Layout, solution: Solution) -> tuple[Floats, Floats]:
    """The log-likelihood's slope and information in the contrasts. The weights hardly move with them."""
    shape = solution.shape
    contrasts = np.asarray(shape.values[CONTRASTS.name])

    def slope_at(point: Floats) -> Floats:
        sums = data.at(layout, shape.with_values({CONTRASTS.name: point}))
        return np.asarray(sums.derivatives(solution.theta, [CONTRASTS.name])[1][CONTRASTS.name])

    slope = slope_at(contrasts)
    falls = np.array([slope - slope_at(contrasts + step) for step in DIFFERENCE_STEP * np.eye(len(contrasts))])
    return slope, (falls + falls.T) / (2 * DIFFERENCE_STEP)
