"""The last round of the shrinkage, as a solution and as a posterior that can be saved."""

import numpy as np

from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.fitting.shrinkage.means import Estimate
from pointproc.hawkes.fitting.weight_posterior import Coincidences, WeightPosterior
from pointproc.hawkes.model.parameters import Values
from pointproc.utils.checks import Floats, Ints

NEGLIGIBLE_SHARE = 0.005  # of all children: the smallest weights that explain no more together are set to 0
MOST_MISSING = 2.0  # times the events that are found to be missing; any more are missing because of bounds
NOTABLE = 1.0  # nats by which a weight must beat 0 to be a candidate for an edge


def as_solution(estimate: Estimate) -> tuple[Solution, Floats]:
    """The posterior means as a solution, and the slopes of the log-likelihood in the logs of its theta."""
    unknowns, sums, layout = estimate.expansion.unknowns, estimate.sums, estimate.expansion.unknowns.layout
    theta = unknowns.clipped(_without_negligible(estimate, _with_all_events(estimate)))
    found = sums.sums(theta, True, unknowns.diagonal_request)  # which gives the values by target
    values = found[: layout.n_types] - unknowns.by_target(theta * sums.cost)
    value = float(values.sum()) - unknowns.rules.penalty(theta[layout.weight_index]) - estimate.shape.penalty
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
    is_negligible = (sizes < least) & unknowns.has_free_rate[unknowns.targets] & (unknowns.low[unknowns.weights] == 0)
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


def as_posterior(plan: Plan, estimate: Estimate, solution: Solution, shape_errors: Values) -> WeightPosterior:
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
    rows = np.flatnonzero(conditionals.gains > NOTABLE)
    notable, by_row = conditionals.take(rows), dispersion[unknowns.targets[rows]]
    return Coincidences(unknowns.pairs[rows], notable.observed / by_row, notable.chance / by_row, unknowns.n_pairs)
