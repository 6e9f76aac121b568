"""Thin networks, by data augmentation (Tanner and Wong 1987): draw the times, shrink, draw the weights, and repeat.

Stochastic EM will not do for them. It draws times from the estimate, noise and all, and finds that noise confirmed.
"""

from dataclasses import dataclass, replace

import numpy as np

from pointproc.hawkes.fitting import shrinkage
from pointproc.hawkes.fitting.plan import Plan, time_scales
from pointproc.hawkes.fitting.profile import ROUGH, Profile
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.fitting.rounded.stochastic_em import rules_of_chain
from pointproc.hawkes.fitting.weight_posterior import Coincidences, WeightPosterior
from pointproc.hawkes.likelihood.imputation import Chain, Ticked
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.shape import Coordinates
from pointproc.utils import progress
from pointproc.utils.checks import Floats

SWEEPS_IN_ROUND = 6  # which cost less than the shrinking
LEAST_ROUNDS, ROUNDS_PER_STEEPNESS, MOST_ROUNDS = 4, 14, 60
WORK, LEAST_BUDGET = 3_000_000, 9  # events times rounds; and rounds
SETTLING = 3  # the first round in so many is left out
BETWEEN = (
    1.5  # times the variance between rounds: so short a chain shows only part of it, and its mean has an error too
)
BETWEEN_SCORES = 2 * BETWEEN  # a round lists only the high scores, which shows about half of their variance
NEGLIGIBLE = 1e-3  # of a target's events: a weight that explains fewer on average, and under one, is set to 0


@dataclass(frozen=True, eq=False)
class Pooled:
    """The posterior means and their posterior over all rounds, and the last draw."""

    estimate: Process
    posterior: WeightPosterior
    draw: Process


def augment(fit: Fit, ticked: Ticked) -> Pooled | None:
    """From a shrunk fit to spread or imputed times. None if the excitation does not last for a round."""
    rules, rng = rules_of_chain(fit, ticked.tick), np.random.default_rng(0)
    chain, draw = Chain(ticked, rules.n_jobs), fit.process
    scales = time_scales(InMemory(ticked.timeline, rules.n_jobs, ticked.tick))
    coordinates = Coordinates(draw.shape, Plan(draw.layout, draw.shape, rules, scales, frozenset()).learned)
    budget = int(np.clip(WORK / len(ticked.keys), LEAST_BUDGET, MOST_ROUNDS))
    rounds: list[tuple[Process, WeightPosterior]] = []
    for n_rounds in progress.track(range(1, budget + 1), "drawing times within their ticks", None):
        chain.advance(draw, SWEEPS_IN_ROUND)
        data = InMemory(chain.timeline(), rules.n_jobs, ticked.tick)
        start = Profile(data, draw.layout, rules).solve(draw.shape, None, ROUGH)
        shrunk = shrinkage.shrink(data, Plan(draw.layout, draw.shape, rules, scales, frozenset()), start)
        if shrunk.posterior is not None:
            means = replace(draw, shape=shrunk.solution.shape, theta=shrunk.solution.theta)
            rounds.append((means, shrunk.posterior))
            point = coordinates.to_search(means.shape.values)
            point += _shape_errors(shrunk.posterior, coordinates) * rng.standard_normal(len(point))
            values = {
                name: np.clip(value, *rules.bounds[name]) for name, value in coordinates.from_search(point).items()
            }
            draw = replace(means, shape=means.shape.with_values(values), theta=shrunk.posterior.draw(means, rng))
        if n_rounds >= LEAST_ROUNDS + ROUNDS_PER_STEEPNESS * ticked.steepness(draw):
            break
    if not rounds:
        return None
    return Pooled(*_pooled(rounds[len(rounds) // SETTLING :], coordinates, data), draw)


def _shape_errors(posterior: WeightPosterior, coordinates: Coordinates) -> Floats:
    errors = {name: posterior.shape_errors.get(name, 0.0) for name in coordinates.places}
    return np.nan_to_num(coordinates.flatten(errors)).clip(max=1)


def _pooled(
    rounds: list[tuple[Process, WeightPosterior]], coordinates: Coordinates, data: InMemory
) -> tuple[Process, WeightPosterior]:
    """By Rubin's rule: the mean variance within the rounds, and that between them."""
    last, posteriors = rounds[-1][0], [posterior for _, posterior in rounds]
    layout = last.layout
    thetas, within = np.array([means.theta for means, _ in rounds]), np.zeros(layout.size)
    for means, posterior in rounds:
        within[posterior.places] += (means.theta[posterior.places] * posterior.spreads) ** 2 / len(rounds)
    points = np.array([coordinates.to_search(means.shape.values) for means, _ in rounds])
    shape, theta = last.shape.with_values(coordinates.from_search(points.mean(axis=0))), thetas.mean(axis=0)

    children = theta * data.at(layout, shape).cost
    is_negligible = (children < np.minimum(NEGLIGIBLE * data.counts, 1)[layout.row_targets]) & (within > 0)
    is_negligible[layout.baseline_index] = False
    theta[is_negligible] = 0
    places = np.flatnonzero((within > 0) & (theta > 0))
    spreads = np.sqrt(within + BETWEEN * thetas.var(axis=0))[places] / theta[places]

    totals = np.log([means.weights.sum() for means, _ in rounds])
    common = np.mean([posterior.common_variance for posterior in posteriors]) + BETWEEN * totals.var()
    of_shape = np.mean([_shape_errors(posterior, coordinates) ** 2 for posterior in posteriors], axis=0)
    shape_errors = coordinates.unflatten(np.sqrt(of_shape + BETWEEN * points.var(axis=0)))
    coincidences = _pooled_coincidences([posterior.coincidences for posterior in posteriors], layout.n_pairs)
    pooled = WeightPosterior(places, spreads, children[places], float(common), dict(shape_errors), coincidences)
    return replace(last, shape=shape, theta=theta), pooled


def _pooled_coincidences(rounds: list[Coincidences], n_pairs: int) -> Coincidences:
    """The mean counts, scaled down by as much as they vary more than Poisson counts do."""
    scores, by_chance = np.zeros((2, len(rounds), n_pairs))
    for number, each in enumerate(rounds):
        found = (each.counts - each.by_chance) / np.sqrt(each.by_chance)
        rising = np.argsort(found)  # so that a pair keeps the best of its weights
        scores[number, each.pairs[rising]], by_chance[number, each.pairs[rising]] = (
            found[rising],
            each.by_chance[rising],
        )
    pairs = np.flatnonzero(by_chance.any(axis=0))
    scores, by_chance = (
        scores[:, pairs],
        by_chance[:, pairs].sum(axis=0) / np.count_nonzero(by_chance[:, pairs], axis=0),
    )
    dispersion = 1 + BETWEEN_SCORES * scores.var(axis=0)
    counts = by_chance + scores.mean(axis=0) * np.sqrt(by_chance)
    return Coincidences(pairs, counts / dispersion, by_chance / dispersion, rounds[-1].n_tested)
