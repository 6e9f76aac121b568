"""Draws of the weights at the estimated shape, where the log-likelihood is taken as quadratic.

Targets are independent. Within one, the weights that are far from their bounds are normal. The others are found by a
few sweeps of Gibbs sampling, with one chain for each draw, started at the estimate.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.posterior import priors
from pointproc.hawkes.fitting.posterior.laplace import covariance_from, diagonals, normals, outer, root_of
from pointproc.hawkes.fitting.posterior.priors import WeightPrior
from pointproc.hawkes.fitting.profile import ROUGH, Profile
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.fitting.uncertainty import Block, hessians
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
    cost = data.at(layout, fit.process.shape).cost
    level = priors.SharedLevel.of(fit, data, cost)
    prior = level.at(level.log_estimate)
    if np.count_nonzero(has_spike) < priors.FEWEST_LEARNED:
        return fit, prior
    places, slope, curvature = _likelihood_of_each(fit, data, has_spike)
    if len(places) < priors.FEWEST_LEARNED:
        return fit, prior
    totals = (data.counts + 1)[layout.row_targets] * priors.seen_shares(fit, data, cost)
    log_odds = np.full(layout.size, np.inf)
    learned, log_odds[places] = priors.learned_prior(slope, curvature, totals[places], len(places) / layout.n_types)
    prior.tilt[:] = _tilt_of_own(fit, data, (prior.tilt > 0) & ~has_spike, cost, totals)
    prior.log_spike[places], prior.tilt[places] = learned
    return fit if len(places) <= ALL_DRAWN else _without_negligible(fit, data, log_odds), prior


def _tilt_of_own(fit: Fit, data: Data, is_own: NDArray[np.bool_], cost: Floats, totals: Floats) -> Floats:
    """For each type's influence on itself: a slab whose mean is the same share of the `totals` for all.

    Under flat priors, the largest of many weights that rest on few events would set the spectral radius.
    """
    tilt = np.zeros(len(is_own))
    if is_own.any():
        places, slope, curvature = _likelihood_of_each(fit, data, is_own)
        share = max(fit.process.theta[places] @ cost[places] / totals[places].sum(), priors.LEAST_GUESSED_LEVEL)
        tilt[places] = priors.sparing_clear(1 / (share * totals[places]), slope, curvature)
    return tilt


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
    """Counts [target, weight], whose log density is `slope @ x - x @ curvature @ x / 2` in the step x from `start`."""

    start: Floats
    slope: Floats
    curvature: Floats
    low: Floats
    high: Floats
    log_spike: Floats

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """[target, weight, draw]"""
        room = np.minimum(self.start - self.low, self.high - self.start)
        is_clear = room > CLEAR * np.sqrt(diagonals(_inverse(self.curvature)))
        covariance = _inverse(_restricted(self.curvature, is_clear)) * outer(is_clear.astype(np.float64))

        # The chains run on the other weights, with the clear ones integrated out.
        response = self.curvature @ covariance
        slope = self.slope - (response @ self.slope[..., None])[..., 0]
        curvature = _restricted(self.curvature - response @ self.curvature, ~is_clear)
        steps = replace(self, slope=slope, curvature=curvature)._chains(~is_clear, n_draws, rng)

        noise = np.zeros(steps.shape)
        noise[is_clear] = normals(rng, n_draws, int(is_clear.sum())).T
        steps += covariance @ self.slope[..., None] - response.mT @ steps * is_clear[..., None]
        steps += root_of(covariance) @ noise
        return np.clip(self.start[..., None] + steps, self.low[..., None], self.high[..., None])

    def _n_sweeps(self, moves: NDArray[np.bool_]) -> Floats:
        """By target. A chain takes about one over the least eigenvalue of the correlations to cross the posterior."""
        least = np.linalg.eigvalsh(self.curvature / outer(np.sqrt(diagonals(self.curvature))))[:, 0]
        needed, affordable = 2 / np.maximum(least, 1 / MOST_UPDATES), MOST_UPDATES / np.maximum(moves.sum(axis=1), 1)
        return np.asarray(np.maximum(FEWEST_SWEEPS, np.minimum(needed, affordable)))

    def _chains(self, moves: NDArray[np.bool_], n_draws: int, rng: np.random.Generator) -> Floats:
        """[target, weight, draw]: steps from the start, which are 0 for a weight that does not move."""
        steps, n_sweeps = np.zeros((*moves.shape, n_draws)), self._n_sweeps(moves)
        for sweep in range(1, int(n_sweeps.max()) + 1):
            for k in range(moves.shape[1]):
                if not len(targets := np.flatnonzero(moves[:, k] & (sweep <= n_sweeps))):
                    continue
                start, pull = self.start[targets, k, None], (self.curvature[:, k, None] @ steps)[targets, 0]
                curvature = self.curvature[targets, k, k, None]
                slope_at_zero = self.slope[targets, k, None] - pull + curvature * (start + steps[targets, k])
                limits = (array[targets, k, None] for array in (self.low, self.high, self.log_spike))
                steps[targets, k] = _spike_or_slab(slope_at_zero, curvature, *limits, rng=rng) - start
        return steps


def _inverse(matrices: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrices), dtype=float)


def _restricted(matrices: Floats, kept: NDArray[np.bool_]) -> Floats:
    """With the identity's entries outside the kept rows and columns."""
    return np.where(kept[..., :, None] & kept[..., None, :], matrices, np.eye(kept.shape[-1]))


def _spike_or_slab(
    slope_at_zero: Floats, curvature: Floats, low: Floats, high: Floats, log_spike: Floats, *, rng: np.random.Generator
) -> Floats:
    """One count for each slope."""
    is_in_slab = rng.logistic(size=slope_at_zero.shape) < priors.log_slab(slope_at_zero, curvature) - log_spike
    rows, counts = np.nonzero(is_in_slab)[0], np.zeros(slope_at_zero.shape)
    precision = curvature[rows, 0]
    means = slope_at_zero[is_in_slab] / precision
    counts[is_in_slab] = _truncated_normal(means, precision**-0.5, low[rows, 0], high[rows, 0], rng)
    return counts


def _truncated_normal(means: Floats, spread: Floats, low: Floats, high: Floats, rng: np.random.Generator) -> Floats:
    """By inversion, in the logarithm of the tail on the side of the interval, which keeps its digits far out."""
    from scipy.special import log_ndtr, ndtri_exp

    side = np.where(means < (low + high) / 2, -1.0, 1.0)
    ends = side * (low - means) / spread, side * (high - means) / spread
    near, far = log_ndtr(np.maximum(*ends)), log_ndtr(np.minimum(*ends))
    tails = near + np.log1p(rng.random(len(means)) * np.expm1(far - near))
    return np.asarray(np.clip(means + side * spread * ndtri_exp(tails), low, high))


def _stacked(blocks: Iterable[Block]) -> Iterator[Block]:
    """Blocks of one size as one, with a leading axis over their targets."""
    for _, alike in groupby(sorted(blocks, key=lambda block: len(block.places)), key=lambda block: len(block.places)):
        places, information = zip(*alike, strict=True)
        yield Block(np.array(places), np.array(information))


def draw_weights(
    fit: Fit, data: Data, prior: WeightPrior, places: Ints, n_draws: int, rng: np.random.Generator
) -> Floats:
    """[draw, place]. A penalty counts as a part of the prior, and what is fixed keeps its value."""
    layout, theta, rules = fit.process.layout, fit.process.theta, fit.rules
    sums, (low, high) = data.at(layout, fit.process.shape), rules.limits(layout)
    penalty_slope = layout.pack(0, rules.l1 + rules.l2 * fit.process.weights)
    gradient = sums.sums(theta)[layout.n_types :] - sums.cost - penalty_slope
    is_piece = layout.pack(layout.n_pieces > 1, 0) > 0
    drawn = np.tile(theta[places], (n_draws, 1))
    for at, information in _stacked(hessians(sums, fit.process, (low < high) & (sums.cost > 0), rules.l2)):
        cost, totals = sums.cost[at], data.counts[layout.row_targets[at]] + 1
        curvature = _inverse(covariance_from(information / outer(cost), totals**-2.0))
        slope, start = gradient[at] / cost - prior.tilt[at], theta[at] * cost
        quadratic = Quadratic(start, slope, curvature, low[at] * cost, high[at] * cost, prior.log_spike[at])
        counts, pieces = quadratic.draw(n_draws, rng), is_piece[at] & (start > 1)
        counts[pieces] = _skewed(counts[pieces], start[pieces][:, None])
        drawn[:, np.searchsorted(places, at)] = np.moveaxis(counts, 2, 0) / cost
    return drawn


def _skewed(counts: Floats, estimates: Floats) -> Floats:
    """Normal counts [piece, draw], bent towards the gamma law of few events (Wilson and Hilferty, 1931)."""
    variances = np.maximum(counts.var(axis=1, keepdims=True), estimates)
    return np.asarray(counts + (counts - estimates) ** 2 / (3 * variances))
