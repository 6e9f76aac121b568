"""Which method draws from a fit's posterior, and how the draws of several fits are pooled."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.posterior import gibbs, priors
from pointproc.hawkes.fitting.posterior.importance import Importance, Sample, affords_exact
from pointproc.hawkes.fitting.posterior.laplace import Laplace, ShapeDraws, making_up_for, normals
from pointproc.hawkes.fitting.posterior.mode import near_mode
from pointproc.hawkes.fitting.posterior.priors import ShapePrior, SharedLevel
from pointproc.hawkes.fitting.posterior.shrunk import shrunk_sampler
from pointproc.hawkes.fitting.result import Fit, Rival
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.mark_laws import GutenbergRichter, Pareto
from pointproc.hawkes.model.marks import EXPONENT
from pointproc.hawkes.model.posterior import Draws, Posterior
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Floats

MOST_DRAWS = 1000  # which fix the ends of a 95% interval within a tenth of a standard deviation
FEWEST_DRAWS = 100
MOST_NUMBERS = 1_000_000  # in all draws together, unless the fewest take more
LEAST_SHARE = 0.01  # of a rival that is worth drawing from
EXCITED_SHARE = 0.75  # the least, among models of a like background: a weak excitation may not earn its price
LEAST_TEMPERING = 0.2  # of the log odds of a constant background against one that varies
BURSTS_FAVOUR = 3.0  # nats, added to those: on a hundred events, bursts often win a background by about so much
MOST_LOG_ODDS = 1.0  # that this can give, so that the chosen model keeps about a quarter of the draws
PLAUSIBLE_RADIUS = 1.5  # times 1, or times a greater estimate: beyond, the prior falls as the radius' square

# Importance sampling is for small models on data that leave the posterior far from normal.
MOST_SAMPLED_VALUES = 5
MOST_SAMPLED_WEIGHTS = 36
MOST_SAMPLED_WIDTH = 12  # free weights of one target
MOST_SAMPLED_TYPES = 20
FEW_EVENTS = 300  # of a type
VAGUE = 0.1  # a value's standard deviation on the search's scale


def posterior_of(process: Process, fits: Sequence[tuple[Fit, Data]]) -> Posterior:
    """The posterior of a fitted process. Each of the `fits`, with its rivals, gives equally many draws."""
    rng, parts = np.random.default_rng(0), []
    for fit, data in fits:
        shares = _shares(fit)
        candidates = [fit, *(rival.fit for rival in fit.rivals)]
        worthwhile = [each for each, share in zip(candidates, shares, strict=True) if share]
        samplers = [shrunk_sampler(each, data) or _Sampler(each, data) for each in worthwhile]
        n_draws = np.clip(MOST_NUMBERS // max(sampler.size for sampler in samplers), FEWEST_DRAWS, MOST_DRAWS)
        for sampler, share in zip(samplers, shares[shares > 0], strict=True):
            draws = sampler.draw(max(round(share * n_draws / len(fits)), 2), rng)
            parts.append(replace(draws, law_factors=_law_factors(sampler.fit.process, data, len(draws), rng)))
    posterior = Posterior(process, tuple(parts))
    return _under_prior_of_radius(posterior, rng) if all(affords_exact(data) for _, data in fits) else posterior


def _under_prior_of_radius(posterior: Posterior, rng: np.random.Generator) -> Posterior:
    """Thinned. An event whose children would come after the window's end could otherwise have any number of them."""
    if not posterior.estimate.knows_future_marks:
        return posterior
    limits = PLAUSIBLE_RADIUS * max(posterior.estimate.spectral_radius, 1) / np.sqrt(1 - rng.random(len(posterior)))
    is_kept = (posterior.radii <= limits) | np.isinf(posterior.radii)  # as a law of marks may make it
    return posterior if is_kept.all() or not is_kept.any() else posterior.take(is_kept)


def _law_factors(process: Process, data: Data, n_draws: int, rng: np.random.Generator) -> Floats | None:
    """The error in the mean weight of future marks, where their law comes from a sample and not from a formula."""
    if process.shape.marks is None or isinstance(process.law, GutenbergRichter | Pareto):
        return None
    weights = process.shape.marks.weights(data.some_marks())
    relative_error = weights.std() / (weights.mean() or 1) / np.sqrt(len(weights))
    return np.asarray(np.exp(relative_error * normals(rng, n_draws, 1)[:, 0]))


def _tempered_odds(chosen: Process, rival: Rival) -> float:
    """A background that varies is fitted to the very bursts that a near-critical process makes, which flatters it."""
    process = rival.fit.process
    if chosen.shape.baseline.is_constant or not (process.shape.baseline.is_constant and priors.can_excite(rival.fit)):
        return rival.log_odds
    tempering = math.sqrt(max(1 - process.spectral_radius, 0))
    return min(rival.log_odds * max(tempering, LEAST_TEMPERING) + BURSTS_FAVOUR, MOST_LOG_ODDS)


def _shares(fit: Fit) -> Floats:
    """Of the fit itself, and of each rival."""
    log_odds = np.array([0.0, *(_tempered_odds(fit.process, rival) for rival in fit.rivals)])
    fits = [fit, *(rival.fit for rival in fit.rivals)]
    excites = np.array([priors.can_excite(each) for each in fits])
    is_constant = np.array([each.process.shape.baseline.is_constant for each in fits])
    for is_alike in is_constant, ~is_constant:
        excited, quiet = is_alike & excites, is_alike & ~excites
        of_all, of_excited, of_quiet = (np.logaddexp.reduce(log_odds[some]) for some in (is_alike, excited, quiet))
        if excited.any() and of_excited - of_all < np.log(EXCITED_SHARE):
            log_odds[excited] += of_all - of_excited + np.log(EXCITED_SHARE)
            log_odds[quiet] += of_all - of_quiet + np.log(1 - EXCITED_SHARE)
    shares = np.exp(log_odds - np.logaddexp.reduce(log_odds))
    shares[1:][shares[1:] < LEAST_SHARE] = 0
    return np.asarray(shares / shares.sum())


class _Sampler:
    """Draws from the posterior of one model, whose estimate is the maximum of its likelihood."""

    def __init__(self, fit: Fit, data: Data) -> None:
        self.data = data
        self.fit, self.weight_prior = gibbs.with_prior(near_mode(fit, data) if affords_exact(data) else fit, data)
        self.shape_prior = ShapePrior.of(self.fit, data)
        self.laplace = Laplace(self.fit, data, self.shape_prior)
        process = self.fit.process
        self.low, self.high = self.fit.rules.limits(process.layout)
        self.places = np.flatnonzero(self.high > 0)
        self.size = len(self.places) + self.shape_prior.coordinates.size

    def draw(self, n_draws: int, rng: np.random.Generator) -> Draws:
        sampled = self._sampled_coordinates()
        sample = self._by_importance(n_draws, sampled, rng)
        if sample is None:
            shapes = self.laplace.draw(n_draws, rng)
            theta = gibbs.draw_weights(self.fit, self.data, self.weight_prior, self.places, n_draws, rng)
            surplus = theta.mean(axis=0) @ self.laplace.cost[self.places] - self.data.counts.sum() - 1
            theta *= self._making_up_for_marks(shapes)
        else:
            shapes, theta = self.laplace.draw(n_draws, rng, left_out=sampled), sample.theta[:, self.places]
            shapes.points[:, sampled] = sample.points[:, sampled]
            surplus = np.count_nonzero(self._rate_costs) - 1  # a flat prior adds one event to each rate
        theta[:, np.searchsorted(self.places, shapes.places)] *= shapes.factors
        theta = np.clip(theta, self.low[self.places], self.high[self.places])
        process, values = self.fit.process, self.shape_prior.values(shapes.points)
        can_vanish = not self.low[process.layout.weight_index].any()
        draws = Draws(process.layout, process.shape, self.places, theta, values, can_vanish)
        immigrants = draws.at(process.layout.baseline_index).mean(axis=0) * self._rate_costs
        return replace(draws, rate_factors=priors.without_surplus(immigrants, surplus))

    @property
    def _rate_costs(self) -> Floats:
        """[piece, type], with 0 for a rate that is fixed."""
        return np.asarray((self.laplace.cost * (self.low < self.high))[self.fit.process.layout.baseline_index])

    def _making_up_for_marks(self, shapes: ShapeDraws) -> Floats | float:
        """[draw, place]: factors that keep the children of the weights which the normal law leaves out, being 0."""
        layout, marks = self.fit.process.layout, self.fit.process.shape.marks
        exponents = self.shape_prior.values(shapes.points).get(EXPONENT.name)
        if marks is None or exponents is None:
            return 1.0
        is_left_out = np.isin(self.places, np.setdiff1d(layout.weight_index, shapes.places))
        return np.where(is_left_out, making_up_for(marks, self.data, exponents)[:, None], 1)

    def _sampled_coordinates(self) -> NDArray[np.bool_]:
        """Those of a kernel that all pairs share, of the marks, and the baseline's single numbers."""
        shape, coordinates = self.fit.process.shape, self.shape_prior.coordinates
        is_sampled = {
            name: shape.kernel.owner == "shared" if name in shape.kernel.values else not coordinates.shapes[name]
            for name in coordinates.places
        }
        return coordinates.flatten(is_sampled) > 0

    def _by_importance(self, n_draws: int, sampled: NDArray[np.bool_], rng: np.random.Generator) -> Sample | None:
        """None where it is not needed, or cannot be done."""
        is_free = (self.low < self.high) & (self.laplace.cost > 0)
        widths = np.bincount(self.fit.process.layout.row_targets[is_free], minlength=1)
        is_small = 0 < widths.sum() <= MOST_SAMPLED_WEIGHTS and widths.max() <= MOST_SAMPLED_WIDTH
        is_simple = sampled.sum() <= MOST_SAMPLED_VALUES and len(self.data.counts) <= MOST_SAMPLED_TYPES
        if not is_small or not is_simple or self.fit.rules.is_penalised:
            return None
        covariance = self.laplace.covariance_of(np.flatnonzero(sampled))
        is_skewed = self.data.counts.min() < FEW_EVENTS and affords_exact(self.data)
        if not is_skewed and not (covariance.diagonal() > VAGUE**2).any():
            return None
        level = SharedLevel.of(self.fit, self.data, self.laplace.cost)
        importance = Importance(self.fit, self.data, self.shape_prior, level, is_free, sampled, rng)
        return importance.draw(n_draws, covariance)
