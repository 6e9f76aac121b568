"""The least baseline of a default fit. At a rate of 0, one new event would have a log-likelihood of minus infinity."""

import numpy as np

from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.likelihood.protocols import Data

LEAST_IMMIGRANTS = 0.5  # of each type in all the windows: the posterior mean, under Jeffreys' prior, after seeing none


def with_floor(data: Data, plan: Plan, solution: Solution) -> tuple[Solution, list[str]]:
    """The solution with no free rate below the floor, which costs at most half a nat for each type; and a note."""
    layout, most = plan.layout, plan.rules.bounds["baseline"][1]
    index = layout.baseline_index
    rates, exposures = solution.theta[index], solution.cost[index]
    totals = exposures.sum(axis=0)
    floor = np.minimum(np.divide(LEAST_IMMIGRANTS, totals, out=np.zeros(len(totals)), where=totals > 0), most)
    is_low = (rates < floor) & (exposures > 0) & np.less(*plan.rules.bounds["baseline"])
    if not is_low.any():
        return solution, []
    theta = solution.theta.copy()
    theta[index] = np.where(is_low, floor, rates)
    sums = solution.sums or data.at(layout, solution.shape)
    value = sums.sums(theta, False).sum() - sums.cost @ theta - plan.rules.penalty(theta[layout.weight_index])
    note = (
        f"{is_low.sum():,} of the baseline's rates were raised to half an event in all the time watched, so that no "
        "new event is impossible."
    )
    return solution._replace(theta=theta, value=float(value) - solution.shape.penalty), [note]
