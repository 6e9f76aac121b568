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


def best_stiffness(varying: Varying, slope: Floats, information: Floats) -> tuple[Varying, float]:
    """From the log-likelihood's slope and information in the contrasts.

    Returns the variation with that stiffness, near its optimum, and what the evidence adds to its penalised likelihood.
    """
    # In coordinates that make the prior's precision the identity and the information diagonal.
    root = np.linalg.cholesky(varying.step_precision)
    sizes, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, information).T))
    sizes = np.maximum(sizes, 0)
    slope_at_zero = axes.T @ np.linalg.solve(root, slope) + sizes * (axes.T @ root.T @ varying.influence_contrasts)
    prices = np.log1p(sizes / STIFFNESSES[:, None]).sum(axis=1) / 2
    evidence = (slope_at_zero**2 / (sizes + STIFFNESSES[:, None])).sum(axis=1) / 2 - prices
    chosen = int(np.argmax(evidence >= evidence.max() - AS_LIKELY))
    stiffness, contrasts = float(STIFFNESSES[chosen]), varying.influence_contrasts
    if stiffness > varying.stiffness:  # a step towards more roughness might overshoot
        contrasts = np.asarray(np.linalg.solve(root.T, axes @ (slope_at_zero / (sizes + stiffness))), dtype=float)
    return replace(varying, stiffness=stiffness, influence_contrasts=contrasts), -float(prices[chosen])


def slope_at(data: Data, layout: Layout, solution: Solution, step: Floats | float = 0.0) -> Floats:
    """The log-likelihood's, in the contrasts, after they have taken this step."""
    shape = solution.shape.with_values({CONTRASTS.name: solution.shape.values[CONTRASTS.name] + step})
    return np.asarray(data.at(layout, shape).derivatives(solution.theta, [CONTRASTS.name])[1][CONTRASTS.name])


def information_at(data: Data, layout: Layout, solution: Solution, slope: Floats) -> Floats:
    """In the contrasts, where they have this slope. The weights hardly move with them."""
    steps = DIFFERENCE_STEP * np.eye(len(slope))
    falls = np.array([slope - slope_at(data, layout, solution, step) for step in steps])
    return np.asarray((falls + falls.T) / (2 * DIFFERENCE_STEP))
