"""The posterior means at one shape: where each weight is the mean of its posterior, given the others' means."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.fitting.shrinkage.expansion import Expansion, expand
from pointproc.hawkes.fitting.shrinkage.prior import Prior, Update
from pointproc.hawkes.fitting.shrinkage.unknowns import Unknowns
from pointproc.hawkes.likelihood.protocols import Data, Sums
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Floats

STARTING_SHARE = 0.7  # of the exact weights, which are too large
FEW_CHILDREN = 4.0  # a weight with fewer starts at 0: from its exact value it would be slow to let go of them
DAMPING = 0.7  # of a step, since weights that move at once overshoot together
MEMORY = 5  # steps from which the next is extrapolated
MOST_STEPS = 25
SLACK = 1e-3  # nats: a weight is then within a twentieth of its standard error
LEAST_KEPT = 0.2  # of what a plain step leaves to an entry of theta, which an extrapolation must leave too
OVERSHOOT = 4.0  # the growth of a step's worth from which it is taken back


class State(NamedTuple):
    """Where a round starts."""

    children: Floats  # theta times its cost, which changes little with the shape
    prior: Prior

    @property
    def flat(self) -> Floats:
        return np.concatenate([self.children, self.prior.effects.ravel()])


@dataclass(frozen=True, eq=False)
class Estimate:
    """One round: the posteriors around one theta."""

    shape: Shape
    sums: Sums
    expansion: Expansion
    scales: Floats
    update: Update

    @cached_property
    def surplus(self) -> Floats:
        """By weight: its log marginal likelihood, less the log-likelihood at its present value."""
        return self.update.log_marginals + self.expansion.conditionals.shortfall_at(self.expansion.weights)

    @cached_property
    def value(self) -> float:
        """The log-likelihood with the weights integrated out."""
        gain = float(self.surplus.sum()) - self.expansion.counted_twice(self.update.moments.means)
        return self.expansion.log_likelihood + gain - self.update.charge

    @cached_property
    def theta(self) -> Floats:
        """With the weights at their posterior means."""
        return self.expansion.moved(self.update.moments.means, self.update.moments.variances)

    @cached_property
    def next(self) -> State:
        return State(self.theta * self.sums.cost, self.update.prior)

    @property
    def freedom(self) -> Floats:
        """By weight: its degree of freedom, which is how far the data and not the prior determine it."""
        return np.minimum(self.update.moments.variances * self.expansion.curvature, 1)

    def units(self) -> Floats:
        """For each entry of a flat state, about the inverse of its standard error."""
        expansion, unknowns = self.expansion, self.expansion.unknowns
        variances = np.full(len(expansion.theta), np.inf)
        variances[unknowns.weights] = np.maximum(expansion.conditionals.observed, expansion.conditionals.chance)
        immigrants = (expansion.theta * self.sums.cost)[unknowns.rates]
        variances[unknowns.rates] = immigrants**2 / expansion.rate_information
        information: Floats = np.concatenate([1 / (variances + 1), self.update.effect_information.ravel()])
        return np.sqrt(information)


class Shrinker:
    """Finds the posterior means, and with them the prior, at any shape."""

    def __init__(self, data: Data, plan: Plan, cost: Floats) -> None:
        self.data, self.plan, self.unknowns = data, plan, Unknowns(plan, cost, data.counts)

    def start(self, exact: Solution) -> State:
        """With a part of the exact influence, and baselines that explain the other events."""
        unknowns, cost = self.unknowns, exact.cost
        theta = exact.theta.copy()
        children = (theta * cost)[unknowns.weights]
        doubt = FEW_CHILDREN / np.maximum(children, FEW_CHILDREN)
        # Without a baseline, an event may have nothing else to explain it.
        theta[unknowns.weights] *= STARTING_SHARE * (1 - doubt * unknowns.has_free_rate[unknowns.targets])
        unexplained = unknowns.by_target((exact.theta - theta) * cost) + 1
        theta[unknowns.rates] += unexplained[unknowns.rate_targets] / unknowns.exposures(cost)
        return State(theta * cost, Prior.flat(unknowns, children))

    def _round(self, shape: Shape, sums: Sums, state: State) -> Estimate:
        unknowns = self.unknowns
        theta = np.divide(state.children, sums.cost, out=unknowns.low.copy(), where=sums.cost > 0)
        expansion, scales = expand(unknowns, sums, unknowns.clipped(theta)), state.prior.scales(sums.cost)
        return Estimate(shape, sums, expansion, scales, state.prior.updated(expansion, scales))

    def solve(self, shape: Shape, state: State, tolerance: float, most_steps: int = MOST_STEPS) -> Estimate:
        """Go round until a step is worth under `tolerance` nats, and a little for each degree of freedom."""
        sums = self.data.at(self.plan.layout, shape)
        estimate = self._round(shape, sums, state)
        steps = Steps(estimate.units())
        for _ in range(most_steps):
            here = State(estimate.expansion.theta * sums.cost, state.prior).flat
            if steps.add(here, estimate.next.flat - here) < tolerance + SLACK * estimate.freedom.sum():
                break
            children, effects = np.split(steps.extrapolated(), [len(sums.cost)])
            children = np.maximum(children, LEAST_KEPT * steps.plain()[: len(children)])
            state = State(children, replace(estimate.update.prior, effects=effects.reshape(2, -1)))
            estimate = self._round(shape, sums, state)
        return estimate


class _Step(NamedTuple):
    point: Floats
    step: Floats
    worth: float  # in nats


class Steps:
    """The recent steps of the iteration. `units` turn a step into standard errors.

    References
    ----------
    D. G. Anderson (1965). Iterative procedures for nonlinear integral equations. Journal of the ACM 12(4), 547-560.
    """

    def __init__(self, units: Floats) -> None:
        self.units, self.damping = units, DAMPING
        self.recent: list[_Step] = []

    def add(self, point: Floats, step: Floats) -> float:
        """Note a step, and return its worth. After an overshoot, go back to the best point with shorter steps."""
        worth = float(np.sum((step * self.units) ** 2)) / 2
        best = min(self.recent, key=lambda each: each.worth, default=None)
        if best is None or worth < OVERSHOOT * best.worth:
            self.recent = [*self.recent[-MEMORY:], _Step(point, step, worth)]
        else:
            self.recent, self.damping = [best], self.damping / 2
        return worth

    def plain(self, index: int = -1) -> Floats:
        """Where a damped step leads."""
        return self.recent[index].point + self.damping * self.recent[index].step

    def extrapolated(self) -> Floats:
        """A damped step from that mix of the recent points whose step is the shortest."""
        *earlier, last = self.recent
        if not earlier:
            return self.plain()
        changes = np.array([(last.step - each.step) * self.units for each in earlier])
        shares = np.linalg.lstsq(changes @ changes.T, changes @ (last.step * self.units), rcond=1e-8)[0]
        mixed = (1 - shares.sum()) * self.plain()
        for index, share in enumerate(shares):
            mixed += share * self.plain(index)
        return np.asarray(mixed)
