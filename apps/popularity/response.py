"""The default model's expected counts: a fading baseline plus the response to each reply so far.

With time scales tau_k, the rate at lead u after a thread has reached age a is

    exp(growth u / horizon) * sum_k [ b_k exp(-(a + u) / tau_k) / tau_k  +  w_k S_k exp(-u / (s tau_k)) / (s tau_k) ],

where S_k sums exp(-lag / tau_k) over the replies so far. With one scale this is the conditional mean of a Hawkes
process with branching ratio 1 - 1 / s: replies have replies, so a burst outlasts its kernel by the stretch s. Both
log b and log w are smooth in log tau, which gives a heavy tail from a few parameters. No weight is negative, so one
more reply never lowers a forecast, and a ceiling on the size of threads cannot be expressed.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from pointproc.apps.popularity.newton import Local, Minimizer
from pointproc.utils.checks import Floats, Ints

# Parameters: the baseline's level, tilt and trend in age; the same for replies; a shared curvature; log s; growth.
_STRETCH, _GROWTH = 7, 8
_PRIOR_SD = np.array([3, 1, 1, 1, 1, 1, 1, 1, 0.3])
_NARROWING = 0.5  # of a learned prior, so that the past of a single thread moves it only a little
# Counts come in bursts and the windows of one thread overlap, so a count weighs far less than an independent one.
_WEIGHT = 0.15
# The loss is Poisson for small counts and relative beyond this many, so that one huge thread cannot decide the fit.
_SIZE = 20.0
_TINY = 1e-9  # added to every mean, so that no count is impossible
_SCALE_RATIO = 3.0
_SHORTEST_SCALE, _LONGEST_SCALE = 1 / 40, 3.0
_CURVATURE_EXAMPLES = 300  # the curvature only steers the search, so a sample of the examples will do
_MOST_SDS = 8  # how far from the prior's centre a parameter may go


class NormalPrior(NamedTuple):
    """Independent normal distributions of the parameters."""

    centre: Floats
    sd: Floats


@dataclass(frozen=True)
class Response:
    """The expected counts of threads that are about `age` seconds old, up to `reach` seconds ahead."""

    age: float
    reach: float

    @cached_property
    def scales(self) -> Floats:
        """The time scales, about threefold apart, from a fraction of the age or reach to a multiple of their sum."""
        shortest = _SHORTEST_SCALE * min(self.age, self.reach)
        longest = _LONGEST_SCALE * (self.age + self.reach)
        return np.geomspace(shortest, longest, round(np.log(longest / shortest) / np.log(_SCALE_RATIO)) + 1)

    @cached_property
    def neutral(self) -> Floats:
        """The parameters before any data: a reply has one descendant in all, as at a branching ratio of a half."""
        level = -np.log(len(self.scales))
        return np.array([level, 0, 0, level, 0, 0, 0, np.log(2), 0])

    def excitation(self, lags: Floats, groups: Ints, n_groups: int) -> Floats:
        """S as `[group, scale]`, from the lag and the group of each reply."""
        return np.stack(
            [np.bincount(groups, np.exp(lags / -scale), n_groups) for scale in self.scales], axis=1, dtype=float
        )

    def mean(self, parameters: Floats, ages: Floats, excitation: Floats, gaps: Floats, leads: Floats) -> Floats:
        """Expected counts as `[thread, bin]`. Each thread's bins have the edges `age + gap + leads`."""
        amplitudes = self._amplitudes(parameters, *self._state(ages, excitation))
        _, rates = self._rates(parameters)
        return (amplitudes * np.exp(-gaps[:, None] * rates)) @ self._shapes(parameters, leads) + _TINY

    def prior(self, learned: Floats, trust: float) -> NormalPrior:
        """A weak prior at the neutral parameters. With `trust`, from 0 to 1, it moves to learned ones and narrows."""
        centre = trust * learned + (1 - trust) * self.neutral
        return NormalPrior(centre, _PRIOR_SD * (1 - _NARROWING * trust))

    def fit(
        self,
        ages: Floats,
        excitation: Floats,
        leads: Floats,
        counts: Ints,
        weights: Floats,
        prior: NormalPrior,
        minimize: Minimizer,
    ) -> Floats:
        """The parameters that best predict the weighted counts between `age + leads`."""
        state, trend = self._state(ages, excitation)
        weights = _WEIGHT * weights
        some = np.flatnonzero(counts)
        weighted_counts = (weights * counts).ravel()[some]
        weighted_sizes = weights * (counts + _SIZE)
        sample, stands_for = busiest(weights[:, 0] * (1 + excitation.sum(axis=1)), _CURVATURE_EXAMPLES)
        sample_weights = weights[sample] * stands_for[:, None]

        def loss(parameters: Floats) -> Local:
            amplitudes = self._amplitudes(parameters, state, trend)
            shapes = self._shapes(parameters, leads)
            slopes = self._slopes(parameters, shapes, leads)
            mean = amplitudes @ shapes + _TINY
            mean_of_some = mean.ravel()[some]
            value = np.vdot(weighted_sizes, np.log1p(mean / _SIZE)) - weighted_counts @ np.log(mean_of_some)
            by_mean = weighted_sizes / (mean + _SIZE)
            by_mean.ravel()[some] -= weighted_counts / mean_of_some
            by_term = [amplitudes.T @ by_mean, amplitudes.T @ (by_mean * trend[:, None])]
            gradient = np.ravel(by_term) @ slopes.reshape(-1, len(parameters))

            terms = np.hstack([amplitudes[sample], amplitudes[sample] * trend[sample, None]])
            jacobian = (terms @ slopes.reshape(len(slopes), -1)).reshape(-1, len(parameters))
            precision = sample_weights * _SIZE / (mean[sample] * (mean[sample] + _SIZE))
            information = jacobian.T @ (jacobian * precision.reshape(-1, 1))

            distance = (parameters - prior.centre) / prior.sd
            return Local(
                float(value + distance @ distance / 2),
                gradient + distance / prior.sd,
                information + np.diag(prior.sd**-2),
            )

        return minimize(loss, prior.centre, _MOST_SDS * _PRIOR_SD)

    def _slopes(self, parameters: Floats, shapes: Floats, leads: Floats) -> Floats:
        """The mean's derivatives as `[term, bin, parameter]`, for the amplitudes and then for those times the trend."""
        speeds, rates = self._rates(parameters)
        centroids = _centroids(rates, leads)
        replies = slice(len(self.scales), None)
        log_slopes = np.zeros((2, *shapes.shape, len(parameters)))
        log_slopes[..., :_STRETCH] = self._design[:, :, None]
        log_slopes[0, replies, :, _STRETCH] = centroids[replies] * speeds[replies, None] - 1
        log_slopes[0, :, :, _GROWTH] = centroids / self.reach
        return np.concatenate(log_slopes * shapes[..., None])

    @cached_property
    def _design(self) -> Floats:
        """Log weights are `(design[0] + trend * design[1]) @ parameters`: the baseline's first, then the replies'."""
        x = np.linspace(-1.4, 1.4, len(self.scales))
        design = np.zeros((2, 2, len(x), _STRETCH))
        for part in (0, 1):
            design[0, part, :, 3 * part] = design[1, part, :, 3 * part + 2] = 1
            design[0, part, :, 3 * part + 1] = x
        design[0, :, :, 6] = x**2
        return design.reshape(2, -1, _STRETCH)

    def _state(self, ages: Floats, excitation: Floats) -> tuple[Floats, Floats]:
        trend = np.log(np.clip(ages / self.age, 0.5, 2))
        return np.hstack([np.exp(-ages[:, None] / self.scales), excitation]), trend

    def _amplitudes(self, parameters: Floats, state: Floats, trend: Floats) -> Floats:
        level, slope = self._design @ parameters[:_STRETCH]
        # The baseline's terms share one slope in the trend, and those of the replies another.
        n_scales = len(self.scales)
        factors = np.exp(trend[:, None] * slope[::n_scales]).repeat(n_scales, axis=1)
        return np.asarray(state * np.exp(level) * factors)

    def _rates(self, parameters: Floats) -> tuple[Floats, Floats]:
        """How fast each term is spent, and how fast it falls once growth is allowed for."""
        speeds = np.concatenate([1 / self.scales, np.exp(-parameters[_STRETCH]) / self.scales])
        return speeds, speeds - parameters[_GROWTH] / self.reach

    def _shapes(self, parameters: Floats, leads: Floats) -> Floats:
        speeds, rates = (column[:, None] for column in self._rates(parameters))
        widths = np.diff(leads)
        return np.asarray(speeds * np.exp(-rates * leads[:-1]) * widths * special.exprel(-rates * widths))


def _centroids(rates: Floats, leads: Floats) -> Floats:
    """The mean lead within each bin under the density exp(-rate * lead), as `[rate, bin]`."""
    widths = np.diff(leads)
    x = rates[:, None] * widths
    x = np.where(np.abs(x) < 1e-6, 1e-6, x)
    return np.asarray(leads[:-1] + widths * (1 - 1 / special.exprel(x)) / x)


def busiest(activity: Floats | Ints, at_most: int) -> tuple[Ints, Floats]:
    """A sample of all the busiest and ever fewer of the rest, and for how many each stands."""
    if len(activity) <= at_most:
        return np.arange(len(activity)), np.ones(len(activity))
    ranks = np.arange(at_most) + np.geomspace(1, len(activity) - at_most + 1, at_most).astype(int) - 1
    return np.argsort(-activity, kind="stable")[ranks], np.diff(ranks, prepend=-1.0)
