"""Draws of the weights at the estimated shape, where the log-likelihood is taken as quadratic.

Targets are independent. Within one, the weights that are far from their bounds are normal. The others are found by a
few sweeps of Gibbs sampling, with one chain for each draw, started at the estimate.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting import uncertainty
from pointproc.hawkes.fitting.posterior import priors
from pointproc.hawkes.fitting.posterior.laplace import covariance_from, normals, root_of
from pointproc.hawkes.fitting.posterior.priors import WeightPrior
from pointproc.hawkes.fitting.profile import ROUGH, Profile
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.utils.checks import Floats, Ints

CLEAR = 4.0  # standard deviations from its bounds, beyond which a weight does not feel them
FEWEST_SWEEPS = 3
MOST_UPDATES = 600  # of one target's weights in a chain, unless the fewest sweeps take more
ALL_DRAWN = 500  # weights that may be 0, up to which none counts as negligible
NEGLIGIBLE_LOG_ODDS = -3.0  # of not being 0: a chance of 5%
MOST_PAIRS = 128  # of a target that are not negligible


def with_prior(fit: Fit, data: Data) -> tuple[Fit, WeightPrior]:
    """The prior of the weights, and the fit without those that it makes negligible."""
    layout = fit.process.layout
    has_spike = priors.may_be_absent(layout, fit.rules)
    level = priors.SharedLevel.of(fit, data.counts, data.at(layout, fit.process.shape).cost)
    prior = level.at(level.log_estimate)
    if np.count_nonzero(has_spike) < priors.FEWEST_LEARNED:
        return fit, prior
    places, slope, curvature = _likelihood_of_each(fit, data, has_spike)
    if len(places) < priors.FEWEST_LEARNED:
        return fit, prior
    totals, log_odds = (data.counts + 1)[layout.row_targets[places]], np.full(layout.size, np.inf)
    learned, log_odds[places] = priors.learned_prior(slope, curvature, totals, len(places) / layout.n_types)
    prior.tilt[:] = 0
    prior.log_spike[places], prior.tilt[places] = learned
    return fit if len(places) <= ALL_DRAWN else _without_negligible(fit, data, log_odds), prior


def _likelihood_of_each(fit: Fit, data: Data, chosen: NDArray[np.bool_]) -> tuple[Ints, Floats, Floats]:
    """The chosen weights that bear on any time, with each count's slope at 0 and its curvature.

    As one count moves, the others of its target shrink or grow together to make up for it.
    """
    layout, theta = fit.process.layout, fit.process.theta
    sums = data.at(layout, fit.process.shape)
    every = (np.arange(layout.size) - layout.row_start[layout.row_targets]).astype(np.int32)
    found = sums.sums(theta, True, (every, layout.row_start, layout.row_start, True))[layout.n_types :]
    places = np.flatnonzero(chosen & (sums.cost > 0))
    cost, totals = sums.cost[places], (data.counts + 1)[layout.row_targets[places]]
    gain, squares = found[places] / cost, found[layout.size + places] / cost**2
    curvature = np.maximum(squares - gain**2 / totals, totals**-2.0)
    return places, gain - 1 + curvature * theta[places] * cost, curvature


def _without_negligible(fit: Fit, data: Data, log_odds: Floats) -> Fit:
    process, layout = fit.process, fit.process.layout
    by_pair = log_odds[layout.weight_index].max(axis=0)
    allowed = np.ones(layout.n_pairs, bool) if fit.rules.allowed is None else fit.rules.allowed
    order = np.lexsort((-by_pair, ~allowed, layout.targets))
    is_kept = allowed & (by_pair > NEGLIGIBLE_LOG_ODDS)
    is_kept[order[np.arange(layout.n_pairs) - layout.starts[layout.targets] >= MOST_PAIRS]] = False
    rules = replace(fit.rules, allowed=is_kept)
    solution = Profile(data, layout, rules).solve(process.shape, None, ROUGH)
    if solution.value == -np.inf:  # with no baseline, some event needs one of them
        return fit
    return replace(fit, process=replace(process, theta=solution.theta), rules=rules)


@dataclass(frozen=True, eq=False)
class Quadratic:
    """One target's counts, whose log density is `slope @ x - x @ curvature @ x / 2` in the step x from `start`."""

    start: Floats
    slope: Floats
    curvature: Floats
    low: Floats
    high: Floats
    log_spike: Floats

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """[draw, weight]"""
        room = np.minimum(self.start - self.low, self.high - self.start)
        is_clear = room > CLEAR * np.sqrt(_inverse(self.curvature).diagonal())
        clear, near = np.flatnonzero(is_clear), np.flatnonzero(~is_clear)
        covariance = _inverse(self.curvature[np.ix_(clear, clear)])
        coupling = self.curvature[np.ix_(near, clear)]
        response = coupling @ covariance

        steps = np.empty((n_draws, len(self.start)))
        slope = self.slope[near] - response @ self.slope[clear]
        curvature = self.curvature[np.ix_(near, near)] - response @ coupling.T
        bounded = Quadratic(self.start[near], slope, curvature, self.low[near], self.high[near], self.log_spike[near])
        steps[:, near] = bounded._chains(n_draws, rng)
        steps[:, clear] = covariance @ self.slope[clear] - steps[:, near] @ response
        steps[:, clear] += normals(rng, n_draws, len(clear)) @ root_of(covariance).T
        return np.clip(self.start + steps, self.low, self.high)

    def _n_sweeps(self) -> int:
        """A chain takes about one over the least eigenvalue of the correlations to cross the posterior."""
        scale = np.sqrt(self.curvature.diagonal())
        least = np.linalg.eigvalsh(self.curvature / np.outer(scale, scale))[0]
        return int(max(FEWEST_SWEEPS, min(2 / max(least, 1 / MOST_UPDATES), MOST_UPDATES / len(scale))))

    def _chains(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """[draw, weight]: steps from the start."""
        steps = np.zeros((len(self.start), n_draws))
        for _ in range(self._n_sweeps() if len(steps) else 0):
            for k, row in enumerate(self.curvature):
                slope_at_zero = self.slope[k] - row @ steps + row[k] * (steps[k] + self.start[k])
                steps[k] = self._given_others(k, slope_at_zero, rng) - self.start[k]
        return steps.T

    def _given_others(self, k: int, slope_at_zero: Floats, rng: np.random.Generator) -> Floats:
        curvature = self.curvature[k, k]
        counts, is_in_slab = np.zeros(len(slope_at_zero)), np.ones(len(slope_at_zero), bool)
        if self.log_spike[k] > -np.inf:
            is_in_slab = rng.logistic(size=len(counts)) < priors.log_slab(slope_at_zero, curvature) - self.log_spike[k]
        means = slope_at_zero[is_in_slab] / curvature
        counts[is_in_slab] = _truncated_normal(means, curvature**-0.5, self.low[k], self.high[k], rng)
        return counts


def _inverse(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrix), dtype=float)


def _truncated_normal(means: Floats, spread: float, low: float, high: float, rng: np.random.Generator) -> Floats:
    """By inversion, in the logarithm of the tail on the side of the interval, which keeps its digits far out."""
    from scipy.special import log_ndtr, ndtri_exp

    side = np.where(means < (low + high) / 2, -1.0, 1.0)
    ends = side * (low - means) / spread, side * (high - means) / spread
    near, far = log_ndtr(np.maximum(*ends)), log_ndtr(np.minimum(*ends))
    tails = near + np.log1p(rng.random(len(means)) * np.expm1(far - near))
    return np.asarray(np.clip(means + side * spread * ndtri_exp(tails), low, high))


def draw_weights(
    fit: Fit, data: Data, prior: WeightPrior, places: Ints, n_draws: int, rng: np.random.Generator
) -> Floats:
    """[draw, place]. A penalty counts as a part of the prior, and what is fixed keeps its value."""
    layout, theta, rules = fit.process.layout, fit.process.theta, fit.rules
    sums, (low, high) = data.at(layout, fit.process.shape), rules.limits(layout)
    gradient = (
        sums.sums(theta)[layout.n_types :] - sums.cost - layout.pack(0, rules.l1 + rules.l2 * fit.process.weights)
    )
    is_piece = layout.pack(layout.n_pieces > 1, 0) > 0
    drawn = np.tile(theta[places], (n_draws, 1))
    for at, information in uncertainty.hessians(sums, fit.process, (low < high) & (sums.cost > 0), rules.l2):
        cost, total = sums.cost[at], data.counts[layout.row_targets[at[0]]] + 1
        curvature = _inverse(covariance_from(information / np.outer(cost, cost), np.full(len(at), total**-2.0)))
        slope, start = gradient[at] / cost - prior.tilt[at], theta[at] * cost
        counts = Quadratic(start, slope, curvature, low[at] * cost, high[at] * cost, prior.log_spike[at]).draw(
            n_draws, rng
        )
        pieces = is_piece[at] & (start > 1)
        counts[:, pieces] = _skewed(counts[:, pieces], start[pieces])
        drawn[:, np.searchsorted(places, at)] = counts / cost
    return drawn


def _skewed(counts: Floats, estimates: Floats) -> Floats:
    """Normal counts, bent towards the gamma law of a piece with few events (Wilson and Hilferty, 1931)."""
    return np.asarray(counts + (counts - estimates) ** 2 / (3 * np.maximum(counts.var(axis=0), estimates)))
