"""Kernels with a delay, on simulated events: a free shape beside tick's `HawkesEM`, and the growth of each fit.

tick is told how far the true kernel reaches, and we are not. Its time counts only if we score no lower on new events.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from tick.hawkes import HawkesEM

from benches.measuring import timed
from pointproc import Events, Hawkes
from pointproc.hawkes import Covariates, Gamma, Piecewise
from pointproc.hawkes.kernels import Delay

REACH = 12.0
N_BINS = 30  # of tick's histogram
INFLUENCES = {1: [[0.6]], 3: [[0.3, 0.3, 0], [0, 0.3, 0.3], [0.3, 0, 0.3]]}
SHAPES = [(1, 10_000), (1, 100_000), (3, 30_000)]  # types and events


@dataclass(frozen=True)
class TwoPeaks(Delay):
    def knots(self):
        return np.linspace(0, REACH, 25)

    def curve(self, lags):
        return np.exp(-(((lags - 2) / 0.6) ** 2) / 2) + 0.5 * np.exp(-(((lags - 7) / 1.2) ** 2) / 2)


@cache
def two_peaks(n_types, n_events):
    """To train on and to score, with an event in each unit of time."""
    truth = Hawkes.from_params(np.full(n_types, 0.4 / n_types), INFLUENCES[n_types], kernel=TwoPeaks())
    return [truth.simulate(n_events, seed=seed) for seed in (0, 1)]


def free_shape(events):
    return Hawkes(kernel="basis", n_jobs=1).fit(events)


def prepared(n_types, n_events, small):
    n_events //= 10 if small else 1
    return f"fit, a kernel of any shape, {n_types} types, {n_events:,} events", *two_peaks(n_types, n_events)


@pytest.mark.parametrize(("n_types", "n_events"), SHAPES)
def test_free_shape(benchmark, small, n_types, n_events):
    group, train, test = prepared(n_types, n_events, small)
    model = timed(benchmark, group, lambda: free_shape(train), target=5)
    benchmark.extra_info["held_out"] = f"{model.log_likelihood(test) / len(test):.4f}"


def histogram_likelihood(fitted, events):
    """Of tick's fit, whose kernel is [target, source, bin]."""
    edges, lists, end = fitted.kernel_discretization, events.to_lists(0), events.ends[0]
    value = -fitted.baseline.sum() * end
    for target, times in enumerate(lists):
        rates = np.full(len(times), fitted.baseline[target])
        for heights, sources in zip(fitted.kernel[target], lists, strict=True):
            rates -= np.diff(np.searchsorted(sources, times[:, None] - edges)) @ heights
            value -= np.diff(np.minimum(edges, end - sources[:, None])).sum(axis=0) @ heights
        value += np.log(rates).sum()
    return value


@pytest.mark.parametrize(("n_types", "n_events"), SHAPES)
def test_tick(benchmark, small, n_types, n_events):
    group, train, test = prepared(n_types, n_events, small)
    lists, peer = [times.copy() for times in train.to_lists(0)], HawkesEM(REACH, N_BINS, n_threads=1)
    np.random.seed(0)  # noqa: NPY002, from which it starts
    timed(benchmark, group, lambda: peer.fit(lists, float(train.ends[0])), 1, library="tick")
    theirs = histogram_likelihood(peer, test)
    benchmark.extra_info["held_out"] = f"{theirs / len(test):.4f}"
    assert small or free_shape(train).log_likelihood(test) >= theirs


def steady(n_events):
    return Hawkes.from_params(0.3, 0.7, kernel=Gamma(6, 2)).simulate(n_events, seed=0), {}


def daily_counts(n_events):
    varying = {"varying_influence": Piecewise([30, 60, 100, 140]), "influence_factors": [1.7, 1.1, 0.7, 1.25, 0.75]}
    events = Hawkes.from_params(n_events / 5500, 1, kernel=Gamma(6, 2.5), **varying).simulate(180, seed=0)
    return Events.from_counts(np.histogram(events.times, np.arange(181))[0], np.arange(181)), {}


def weather(n_events):
    times, rng = np.arange(0, n_events, 3.0), np.random.default_rng(0)
    frame = {"time": times, "heat": rng.normal(size=len(times)), "rain": rng.random(len(times)) < 0.3}
    truth = Hawkes.from_params(0.4, 0.5, 2.0, baseline_form=Covariates(frame, {"heat": 0.3, "rain": 0.5}))
    return truth.simulate(n_events, seed=0), {"covariates": frame}


GROWING = {
    "a delay, by default": (steady, {}),
    "a gamma kernel": (steady, {"kernel": "gamma"}),
    "a kernel of any shape": (steady, {"kernel": "basis"}),
    "a smooth influence": (steady, {"kernel": "gamma", "varying_influence": "smooth"}),
    "a smooth influence, on daily counts": (daily_counts, {"kernel": Gamma(6, 2.5), "varying_influence": "smooth"}),
    "two covariates": (weather, {}),
}


@pytest.mark.parametrize("n_events", [10_000, 100_000, 1_000_000])
@pytest.mark.parametrize("name", GROWING)
def test_growth(benchmark, small, name, n_events):
    (simulate, options), n_events = GROWING[name], n_events // 100 + 1000 if small else n_events
    events, inputs = simulate(n_events)
    group = f"growth of the fit of {name}, {n_events:,} events"
    model = timed(benchmark, group, lambda: Hawkes(n_jobs=1, **options).fit(events, **inputs), 1)
    benchmark.extra_info["microseconds_an_event"] = 1e6 * benchmark.stats["min"] / len(events)
    assert model.converged_
