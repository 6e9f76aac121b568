"""From the exact solution of a thin network to the shrunk one."""

from dataclasses import dataclass, replace

import numpy as np

from pointproc.hawkes.fitting.fit import finish
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.fitting.search import Search
from pointproc.hawkes.fitting.shrinkage import shapes
from pointproc.hawkes.fitting.shrinkage.conditionals import Unknowns
from pointproc.hawkes.fitting.shrinkage.means import Estimate, Shrinker
from pointproc.hawkes.fitting.shrinkage.thinness import unexcited_value
from pointproc.hawkes.fitting.weight_posterior import Coincidences, WeightPosterior
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.parameters import Values
from pointproc.utils.checks import Floats, Ints

LEAST_EVIDENCE = 3.0  # nats, below which there is no excitation
NEGLIGIBLE_SHARE = 0.005  # of all children: the smallest weights that explain no more together are set to 0
MOST_MISSING = 2.0  # times the events that are found to be missing; any more are missing because of bounds
NOTABLE = 1.0  # nats by which a weight must beat 0 to be a candidate for an edge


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
    unknowns = Unknowns(plan, exact.cost, data.counts)
    shrinker = Shrinker(data, plan, unknowns)
    estimate = shrinker.solve(exact.shape, shrinker.start(exact), shapes.ROUGH)
    if estimate.value < unexcited_value(unknowns, estimate.sums) + shapes.DECISIVE:  # it may fit only coincidences
        estimate = shapes.scan_slower(shrinker, estimate)
    estimate, shape_errors = shapes.climb(shrinker, estimate)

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
    solution, slopes = _solution(estimate)
    solution = solution._replace(converged=exact.converged)
    scores = float(slopes[plan.layout.baseline_index].sum()), float(slopes.sum())
    posterior = _posterior(plan, estimate, solution, shape_errors)
    n_weights = round(float(estimate.freedom.sum()))
    return Shrunk(solution, posterior, estimate.value, evidence, n_others + n_weights, note, scores)


def _without_excitation(data: Data, plan: Plan, estimate: Estimate) -> Solution:
    """The best fit with the least influence that is allowed."""
    shape, least = estimate.shape, plan.rules.bounds["influence"][0]
    held = {name: (value, value) for name, value in shape.values.items() if name not in shape.baseline.values}
    rules = plan.rules.with_bounds(held | {"influence": (least, least)})
    return Search(data, replace(plan, shape=shape, rules=rules)).run().solution


def _solution(estimate: Estimate) -> tuple[Solution, Floats]:
    """The posterior means as a solution, and the slopes of the log-likelihood in the logs of its theta."""
    unknowns, sums, layout = estimate.expansion.unknowns, estimate.sums, estimate.expansion.unknowns.layout
    theta = unknowns.clipped(_without_negligible(estimate, _with_all_events(estimate)))
    found = sums.sums(theta, True, unknowns.diagonal_request)  # which gives the values by target
    values = found[: layout.n_types] - unknowns.by_target(theta * sums.cost)
    value = float(values.sum()) - unknowns.rules.penalty(theta[layout.weight_index])
    slopes = theta * (found[layout.n_types : layout.n_types + layout.size] - sums.cost)
    return Solution(estimate.shape, theta, sums.cost, sums, values, value, True), slopes


def _with_all_events(estimate: Estimate) -> Floats:
    """The means, raised to expect as many events as there were.

    Each was found beside the others' means, which fit the same events a little too well and so leave it too few.
    The events that are missing go to the rates, and to the weights as far as those are vague.
    """
    expansion, moments, unknowns = estimate.expansion, estimate.update.moments, estimate.expansion.unknowns
    missing = unknowns.over_sources(moments.means * expansion.conditionals.slopes(moments.means) - moments.scores)
    missing = np.maximum(missing, 0)
    if not unknowns.rules.is_penalised and missing.any():
        shortage = unknowns.counts.sum() - estimate.next.children.sum()
        missing *= np.clip(shortage / missing.sum(), 0, MOST_MISSING)
    takers = np.zeros(unknowns.layout.size)
    takers[unknowns.rates] = 1
    takers[unknowns.weights] = 1 - estimate.freedom
    taken = unknowns.by_target(takers * estimate.next.children)
    growth = missing / np.maximum(taken, 1)
    return np.asarray(estimate.theta * (1 + takers * growth[unknowns.layout.row_targets]))


def _without_negligible(estimate: Estimate, theta: Floats) -> Floats:
    """With the smallest weights at 0, if their target has a free baseline, which takes over their events."""
    unknowns, cost, theta = estimate.expansion.unknowns, estimate.sums.cost, theta.copy()
    children = (theta * cost)[unknowns.weights]
    # A rare source or target has few children even by a large weight, so the rarer one is the yardstick.
    sizes = children / np.minimum(unknowns.source_counts, unknowns.counts[unknowns.targets] + 1)
    ordered = np.sort(sizes)
    least = ordered[np.searchsorted(np.cumsum(ordered), NEGLIGIBLE_SHARE * ordered.sum())]
    has_free_rate = np.bincount(unknowns.rate_targets, minlength=unknowns.layout.n_types) > 0
    is_negligible = (sizes < least) & has_free_rate[unknowns.targets] & (unknowns.low[unknowns.weights] == 0)
    theta[unknowns.weights[is_negligible]] = 0
    freed = unknowns.over_sources(children * is_negligible)
    theta[unknowns.rates] += freed[unknowns.rate_targets] / unknowns.exposures(cost)
    return theta


def _in_order(plan: Plan, estimate: Estimate) -> Ints:
    """For each entry of theta in its usual form, where it stands now."""
    index, places = plan.layout.weight_index, np.arange(plan.layout.size)
    if set(plan.learned) & set(estimate.shape.kernel.values):
        places[index] = index[estimate.shape.kernel.in_order()[1]]
    return places


def _posterior(plan: Plan, estimate: Estimate, solution: Solution, shape_errors: Values) -> WeightPosterior:
    """For the usual form of the solution, in which its slots may have another order."""
    expansion, unknowns, kernel = estimate.expansion, estimate.expansion.unknowns, solution.shape.kernel
    variances = np.zeros(plan.layout.size)
    variances[unknowns.weights] = estimate.update.moments.variances
    variances[unknowns.rates] = solution.theta[unknowns.rates] ** 2 / expansion.rate_information
    order = _in_order(plan, estimate)
    places = np.flatnonzero(((solution.theta > 0) & (variances > 0))[order])
    listed = order[places]
    if plan.layout.n_slots > 1:
        by_slot = {name: np.asarray(errors) for name, errors in shape_errors.items() if name in kernel.values}
        shape_errors = shape_errors | {name: errors[kernel.in_order()[1]] for name, errors in by_slot.items()}

    return WeightPosterior(
        places,
        spreads=np.sqrt(variances[listed]) / solution.theta[listed],
        children=(solution.theta * solution.cost)[listed],
        # The prior's level is as uncertain as the sum of the weights, and as much again through the time scale.
        common_variance=(2 if shape_errors else 1) / max(expansion.common_information, 1),
        shape_errors=shape_errors,
        coincidences=_coincidences(estimate),
    )


def _coincidences(estimate: Estimate) -> Coincidences:
    """Of the weights that might be edges.

    A target's other weights are uncertain, so chance varies more than a Poisson count: by their degrees of freedom
    for each of its events.
    """
    unknowns, conditionals = estimate.expansion.unknowns, estimate.expansion.conditionals
    dispersion = 1 + unknowns.over_sources(estimate.freedom) / (unknowns.counts + 1)
    rows = np.flatnonzero(conditionals.shortfall(conditionals.chance) > NOTABLE)
    notable, by_row = conditionals.take(rows), dispersion[unknowns.targets[rows]]
    return Coincidences(unknowns.pairs[rows], notable.observed / by_row, notable.chance / by_row, unknowns.n_pairs)
