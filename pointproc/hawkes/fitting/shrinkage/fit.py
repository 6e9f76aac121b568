"""From the exact solution of a thin network to the shrunk one."""

from dataclasses import dataclass, replace

import numpy as np

from pointproc.hawkes.fitting.fit import finish
from pointproc.hawkes.fitting.narrowing import Narrowing, fit_unexcited
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.fitting.shrinkage import backbone, shapes
from pointproc.hawkes.fitting.shrinkage.means import Estimate, Shrinker
from pointproc.hawkes.fitting.shrinkage.results import as_posterior, as_solution
from pointproc.hawkes.fitting.shrinkage.thinness import unexcited_value
from pointproc.hawkes.fitting.weight_posterior import WeightPosterior
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.parameters import Values

LEAST_EVIDENCE = 3.0  # nats, below which there is no excitation


@dataclass(frozen=True, eq=False)
class Shrunk:
    """The posterior means; or, without a `posterior`, the fit with no excitation, which the evidence prefers."""

    solution: Solution
    posterior: WeightPosterior | None
    log_marginal: float  # the log-likelihood with the influence weights integrated out
    log_evidence: float  # that, less the log-likelihood with no excitation
    n_parameters: int  # a shrunk weight counts as far as the data determine it
    note: str
    scores: tuple[float, float] = (0.0, 0.0)  # in the log of a factor on the baseline, and on the whole intensity

    @property
    def price(self) -> float:
        """The nats by which the solution must beat no excitation: what it gains from noise, and a margin."""
        return max(self.solution.value - self.log_marginal, 0) + LEAST_EVIDENCE

    def finish(self, options: Options, data: Data, plan: Plan, notes: list[str]) -> Fit:
        """The process and the result."""
        fit = finish(options, data, plan, self.solution, [*notes, self.note])
        return replace(fit, result=replace(fit.result, n_parameters=self.n_parameters, shrinkage=self.posterior))


def shrink(data: Data, plan: Plan, exact: Solution) -> Shrunk:
    """Learn the prior of the weights and the shape by their evidence, and take the posterior means."""
    shrinker = Shrinker(data, plan, exact.cost)
    estimate = shrinker.solve(exact.shape, shrinker.start(exact), shapes.ROUGH)
    if estimate.value < unexcited_value(shrinker.unknowns, estimate.sums) + shapes.DECISIVE:
        estimate = shapes.scan_slower(shrinker, estimate)  # it may fit only coincidences
    return _concluded(shrinker, exact, *shapes.climb(shrinker, estimate))


def shrink_around(data: Data, narrowing: Narrowing, exact: Solution) -> tuple[Shrunk, bool]:
    """The same for all pairs, from the exact solution on a backbone; and whether that has most of the children."""
    shrinker = Shrinker(data, narrowing.wide, data.at(narrowing.wide.layout, exact.shape).cost)
    estimate, shape_errors = backbone.climb(shrinker, narrowing, exact)
    holds = backbone.has_most_children(estimate, narrowing.pairs)
    return _concluded(shrinker, exact, estimate, shape_errors), holds


def _concluded(shrinker: Shrinker, exact: Solution, estimate: Estimate, shape_errors: Values) -> Shrunk:
    """The best estimate, unless the evidence prefers no excitation."""
    data, plan, unknowns = shrinker.data, shrinker.plan, shrinker.unknowns
    unexcited = _without_excitation(data, plan, estimate)
    evidence = estimate.value - unexcited.value
    amount = f"{data.counts.sum() / unknowns.n_pairs:.3g} events for each of {unknowns.n_pairs:,} pairs of types"
    n_others = len(unknowns.rates) + sum(np.size(exact.shape.values[name]) for name in plan.learned)
    n_others -= exact.shape.baseline.n_constraints
    if evidence < LEAST_EVIDENCE:
        note = f"With {amount}, chance explains the influences of maximum likelihood, so they were shrunk to 0."
        return Shrunk(unexcited, None, estimate.value, evidence, n_others, note)
    note = (
        f"With {amount}, maximum likelihood would fit noise, so the influences were shrunk by empirical Bayes: they "
        'are posterior means under a prior learned from them all. method="exact" leaves them unshrunk.'
    )
    solution, slopes = as_solution(estimate)
    solution = solution._replace(converged=exact.converged)
    scores = float(slopes[plan.layout.baseline_index].sum()), float(slopes.sum())
    posterior = as_posterior(plan, estimate, solution, shape_errors)
    n_weights = round(float(estimate.freedom.sum()))
    return Shrunk(solution, posterior, estimate.value, evidence, n_others + n_weights, note, scores)


def _without_excitation(data: Data, plan: Plan, estimate: Estimate) -> Solution:
    """The best fit with the least influence that is allowed."""
    shape, least = estimate.shape, plan.rules.bounds["influence"][0]
    held = {name: (value, value) for name, value in shape.values.items() if name not in shape.baseline.values}
    rules = plan.rules.with_bounds(held | {"influence": (least, least)})
    return fit_unexcited(data, replace(plan, shape=shape, rules=rules))
