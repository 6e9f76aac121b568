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

import numpy as np
from scipy import special
from scipy.optimize import minimize

from pointproc.utils.checks import Floats, Ints

# Parameters: the baseline's level, tilt and trend in age; the same for replies; a shared curvature; log s; growth.
_STRETCH, _GROWTH = 7, 8
_PRIOR_SD = np.array([3, 1, 1, 1, 1, 1, 1, 1, 0.3])
# Counts come in bursts and the windows of one thread overlap, so a count weighs far less than an independent one.
_WEIGHT = 0.15
# The loss is Poisson for small counts and relative beyond this many, so that one huge thread cannot decide the fit.
_SIZE = 20.0
_TINY = 1e-9


@dataclass(frozen=True)
class Response:
    """The expected counts of threads that are about `age` seconds old, up to `reach` seconds ahead."""

    age: float
    reach: float

    @cached_property
    def scales(self) -> Floats:
        """The time scales, about threefold apart, from a fraction of the age or reach to a multiple of their sum."""
        shortest, longest = min(self.age, self.reach) / 40, 3 * (self.age + self.reach)
        return np.geomspace(shortest, longest, round(np.log(longest / shortest) / np.log(3)) + 1)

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

    def fit(self, ages: Floats, excitation: Floats, leads: Floats, counts: Ints, weights: Floats) -> Floats:
        """The parameters that best predict the weighted counts between `age + leads`, under a weak prior."""
        state, trend = self._state(ages, excitation)
        n_scales = len(self.scales)
        # Before any data, a reply has one descendant in all, as at a branching ratio of a half.
        prior = np.array([-np.log(n_scales), 0, 0, -np.log(n_scales), 0, 0, 0, np.log(2), 0])
        weights = _WEIGHT * weights
        replies = np.arange(2 * n_scales) >= n_scales

        def loss(parameters: Floats) -> tuple[float, Floats]:
            amplitudes, shapes = self._amplitudes(parameters, state, trend), self._shapes(parameters, leads)
            mean = amplitudes @ shapes + _TINY
            value = np.vdot(weights, (counts + _SIZE) * np.log1p(mean / _SIZE) - counts * np.log(mean))
            slope = weights * ((counts + _SIZE) / (mean + _SIZE) - counts / mean)
            by_log_shape = (amplitudes.T @ slope) * shapes
            by_log_weight = by_log_shape.sum(axis=1)
            by_trend = (((amplitudes * trend[:, None]).T @ slope) * shapes).sum(axis=1)
            speeds, rates = self._rates(parameters)
            by_rate = -(by_log_shape * _centroids(rates, leads)).sum(axis=1)
            gradient = np.r_[
                by_log_weight @ self._design[0] + by_trend @ self._design[1],
                -(by_log_weight + by_rate * speeds)[replies].sum(),
                -by_rate.sum() / self.reach,
            ]
            distance = (parameters - prior) / _PRIOR_SD
            return float(value + distance @ distance / 2), gradient + distance / _PRIOR_SD

        bounds = list(zip(prior - 8 * _PRIOR_SD, prior + 8 * _PRIOR_SD, strict=True))
        fitted: Floats = minimize(
            loss, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7, "maxcor": 20}
        ).x
        return fitted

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
        return np.asarray(state * np.exp(level + trend[:, None] * slope))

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
