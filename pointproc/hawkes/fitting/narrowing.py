"""A plan over all pairs, narrowed to a list of some. A sweep then costs in proportion to those that are listed."""

from dataclasses import replace

import numpy as np

from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.fitting.search import Search
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.utils.checks import Floats, Ints

LEAST_TYPES = 100  # with fewer, a sweep over all pairs costs little more than one along a list


def can_narrow(plan: Plan) -> bool:
    """Whether the plan has many pairs that are not listed, and lets each have no weight."""
    layout = plan.layout
    return layout.pair_start is None and layout.n_types >= LEAST_TYPES and not np.any(plan.rules.bounds["influence"][0])


class Narrowing:
    """`plan` is the `wide` one with only these `pairs`, which are in order."""

    def __init__(self, wide: Plan, pairs: Ints) -> None:
        self.wide, self.pairs = wide, pairs
        layout, self.places = wide.layout.narrowed(pairs)
        allowed = None if wide.rules.allowed is None else wide.rules.allowed[pairs]
        self.plan = replace(wide, layout=layout, rules=replace(wide.rules, allowed=allowed))

    def widen(self, values: Floats) -> Floats:
        """Values that are laid out as theta, with 0 for the other pairs."""
        wide = np.zeros(self.wide.layout.size)
        wide[self.places] = values
        return wide


def fit_unexcited(data: Data, plan: Plan) -> Solution:
    """The best fit under a plan that holds the kernel and the influence. Weights at 0 need not be swept."""
    narrowing = None
    if can_narrow(plan):
        narrowing = Narrowing(plan, np.arange(plan.layout.n_types) * (plan.layout.n_types + 1))  # the diagonal
    climber = Search(data, plan if narrowing is None else narrowing.plan)
    solution = climber.climb(climber.profile.solve(plan.shape), plan.learned).solution
    if narrowing is None:
        return solution
    sums = data.at(plan.layout, solution.shape)
    return solution._replace(theta=narrowing.widen(solution.theta), cost=sums.cost, sums=sums)
