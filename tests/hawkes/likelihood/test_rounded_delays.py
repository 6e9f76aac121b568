"""Kernels with a delay on rounded times and on counts, against plain twins and known truths."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln

from pointproc import Events, Hawkes
from pointproc.hawkes import Basis, Fading, Gamma, Periodic, Piecewise
from pointproc.hawkes.likelihood import rounded
from pointproc.hawkes.likelihood.binned import BinnedLikelihood
from pointproc.hawkes.likelihood.bins import Bins
from tests.hawkes.likelihood.test_imputation import END, INFLUENCE, MARKS, RATES, TIMES, TYPES, copies, figures

MODELS = {
    "narrow": Hawkes.from_params(RATES, INFLUENCE, kernel=Gamma(0.8, 0.25)),
    "within the tick": Hawkes.from_params(RATES, [[0, 0.8], [0, 0]], kernel=Gamma(0.3, 0.2)),
    "marks": Hawkes.from_params(RATES, INFLUENCE / 2, kernel=Gamma(1.0, 0.4), marks="exp"),
    "fading": Hawkes.from_params(RATES, INFLUENCE, kernel=Gamma(1.2, 0.5), baseline_form=Fading(0.7)),
    "basis": Hawkes.from_params(RATES, [0 * INFLUENCE, INFLUENCE, INFLUENCE.T, 0 * INFLUENCE], kernel=Basis(1.5, 4)),
}


def likelihoods(model, times):
    """Of each row of times, pair by pair."""
    process = model._process
    weights, spline = np.ones(len(TIMES)) if process.shape.marks is None else np.exp(MARKS), process.shape.kernel.spline
    influence, fading = process.layout.matrix(process.weights), getattr(process.shape.baseline, "fade", 0)
    intensities = process.baseline[0, TYPES] * np.exp(-fading * times)
    integral = process.baseline.sum() * (-np.expm1(-fading * END) / fading if fading else END)
    for i, source in enumerate(TYPES):
        lags, strengths = times - times[:, [i]], weights[i] * influence[:, source]
        intensities += (lags > 0) * np.einsum("nek,ke->ne", spline.at(lags), strengths[:, TYPES])
        integral = integral + spline.integral(END - times[:, i]) @ strengths.sum(axis=1)
    return intensities.prod(axis=1) * np.exp(-integral)


@pytest.mark.parametrize("name", MODELS)
def test_draws_and_likelihood_agree_with_the_twin(name, monkeypatch):
    monkeypatch.setattr("tests.hawkes.likelihood.test_imputation.N_COPIES", 5000)
    model, events = MODELS[name], copies(TIMES)
    even = TIMES + np.random.default_rng(0).random((40_000, len(TIMES)))
    weights, drawn, times = likelihoods(model, even), rounded.drawn(model._process, events, 1), np.empty(len(events))
    times[drawn.order] = drawn.times
    found = figures(times.reshape(-1, len(TIMES))).mean(axis=0)
    assert_allclose(found, weights @ figures(even) / weights.sum(), atol=0.03)
    few = events.take_sequences(slice(250))
    assert model.log_likelihood(few) / 250 == pytest.approx(np.log(weights.mean()), abs=0.05)


def counted(events, tick):
    edges = np.arange(0, events.ends[0] + tick / 2, tick)
    return Events.from_counts(np.histogram(events.times, edges)[0], edges)


def test_the_default_finds_a_delay_that_is_narrower_than_a_day():
    """Evenly spread times would give a spread of 0.57, and a model that the verdict rejects."""
    model = Hawkes().fit(counted(Hawkes.from_params(0.2, 0.7, kernel=Gamma(3, 0.3)).simulate(3500, seed=1), 1))
    for name, truth in {"delay": 3, "spread": 0.3, "influence": 0.7}.items():
        lower, upper = model.interval(name, 0.99)
        assert lower < truth < upper < 1.7 * truth
    assert not model.residuals().rejected


def test_weekly_counts_give_the_influence_under_a_known_delay():
    """Evenly spread times would give 0.5."""
    events = counted(Hawkes.from_params(0.1, 0.7, kernel=Gamma(10, 2)).simulate(3500, seed=1), 7)
    assert Hawkes(kernel=Gamma(10, 2)).fit(events).spectral_radius_ == pytest.approx(0.7, abs=0.08)


EPIDEMIC = {"varying_influence": Piecewise([7.5, 16]), "influence_factors": [1.5, 0.7, 1]}
CROWDED = {
    "gamma": Hawkes.from_params([30, 20], INFLUENCE, kernel=Gamma(1.5, 1.2), **EPIDEMIC),
    "exponential": Hawkes.from_params([30, 20], INFLUENCE, 1.3, baseline_form=Fading(20.0), **EPIDEMIC),
    "basis": Hawkes.from_params(
        [[30, 20], [20, 40]], [INFLUENCE / 4] * 4, kernel=Basis(5.0, 4), baseline_form=Periodic(7, 2)
    ),
}


def crowded(model):
    """Two sequences on days, with a history and a gap."""
    exact = model.simulate(30, 2, seed=0)
    seen = (exact.times < 20) | (exact.times >= 22)
    columns = np.floor(exact.times[seen]), exact.types[seen], exact.sequences[seen]
    return Events(*columns, window=(0, 30), unobserved=[(20, 22)], resolution=1).between(3)


def test_the_likelihood_of_counts_is_that_of_plain_sums():
    model, law = CROWDED["gamma"], stats.gamma(1.25**2, scale=1.2**2 / 1.5)
    events = crowded(model)
    bins, value = Bins.of(events), 0.0
    parents = bins.parents * np.array([1.5, 0.7, 1])[np.searchsorted([7.5, 16], bins.times)]
    for sequence, day in np.argwhere(bins.is_watched):
        shares = law.cdf(day + 1 - bins.times[sequence]) - law.cdf(day - bins.times[sequence])
        children = (parents[:, sequence] * shares).sum(axis=1)  # [source, day]
        for target, n in enumerate(bins.counts[:, sequence, day]):
            whole = [30, 20][target] + children.sum(axis=1) @ INFLUENCE[:, target]
            value += np.log(whole - children[target, day] * INFLUENCE[target, target]) + (n - 1) * np.log(whole) - whole
    assert model.log_likelihood(events) == pytest.approx(value, abs=1e-2)


def test_the_chances_of_a_crowded_bins_counts_sum_to_one(monkeypatch):
    monkeypatch.setattr("pointproc.hawkes.likelihood.bins.CLEAR_TREND", np.inf)
    model, counts = Hawkes.from_params(600, 0.6, kernel=Gamma(0.5, 0.4)), np.arange(800, 1800, 10)
    events = [Events.from_counts([1000, 1000, n], np.arange(4)) for n in counts]
    logs = np.array([model.log_likelihood(each) for each in events]) - gammaln(counts + 1)
    earlier = model.log_likelihood(Events.from_counts([1000, 1000], np.arange(3)))
    assert 10 * np.exp(logs - earlier).sum() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("name", CROWDED)
def test_the_derivatives_of_counts_are_the_slopes(name):
    process, bins = CROWDED[name]._process, Bins.of(crowded(CROWDED[name]))
    layout, shape, theta = process.layout, process.shape, process.theta
    sums = BinnedLikelihood(bins, layout, shape)
    found, slopes = sums.derivatives(theta, list(shape.values))
    for parameter, value in shape.values.items():
        step = 1e-4 * np.linspace(1, 2, np.size(value)).reshape(np.shape(value))
        above, below = (replace(process, shape=shape.with_values({parameter: value + each})) for each in (step, -step))
        ends = [BinnedLikelihood(bins, layout, each.shape).value(theta) for each in (above, below)]
        assert np.sum(slopes[parameter] * step) == pytest.approx((ends[0] - ends[1]) / 2, rel=1e-3), parameter

    step, width = 1e-7 * theta * np.linspace(1, 2, len(theta)), len(theta) // 2
    assert (found[2:] - sums.cost) @ step == pytest.approx(sums.value(theta + step) - sums.value(theta), rel=1e-3)
    request = np.tile(np.arange(width, dtype=np.int32), 2), width * np.arange(3), width**2 * np.arange(3), False
    hessians = sums.sums(theta, True, request)[len(found) :].reshape(2, width, width)
    assert_allclose((hessians @ step.reshape(2, -1, 1)).ravel(), (found - sums.sums(theta + step))[2:], rtol=1e-4)


@pytest.mark.parametrize("tick", [1, 7])
def test_an_epidemics_counts_give_its_reproduction_numbers(tick):
    form, factors, times = Piecewise([28, 56]), [1.6, 1.1, 0.7], [10, 40, 70]
    truth = Hawkes.from_params(3, 1, kernel=Gamma(7, 3), varying_influence=form, influence_factors=factors)
    events = counted(truth.simulate(98, seed=0), tick)
    model = Hawkes(kernel=Gamma(7, 3), varying_influence=form).fit(events)
    lower, upper = model.interval("reproduction", 0.99, times=times)
    assert np.all((lower < factors) & (factors < upper) & (upper - lower < 0.6))
    assert model.log_likelihood(events) == pytest.approx(model.log_likelihood_)
    assert "the count in each" in model.summary()
    assert not model.residuals().rejected


@pytest.mark.parametrize("hidden", [np.arange(90) % 7 > 4, abs(np.arange(90) - 42) < 6], ids=["weekends", "an outage"])
def test_the_cases_of_unobserved_days_have_children_too(hidden):
    """If they had none, the seen cases would seem to have 1.4 times as many with the weekends hidden."""
    form, factors = Piecewise([28, 56]), [1.5, 1.1, 0.7]
    truth = Hawkes.from_params(3, 1, kernel=Gamma(6, 2.5), varying_influence=form, influence_factors=factors)
    counts = np.histogram(truth.simulate(90, seed=0).times, np.arange(91))[0]
    events = Events.from_counts(np.where(hidden, np.nan, counts), np.arange(91))
    model = Hawkes(kernel=Gamma(6, 2.5), varying_influence=form).fit(events)
    assert_allclose(model.reproduction([10, 40, 70]), factors, rtol=0.1)
    assert not model.residuals().rejected
    assert len(model.residuals().values) == len(events)


def test_the_default_fits_the_delay_of_crowded_days_by_their_counts():
    events = counted(Hawkes.from_params(4, 0.7, kernel=Gamma(8, 1)).simulate(2000, seed=0), 1)
    model = Hawkes().fit(events)
    assert (model.kernel_.delay, model.kernel_.spread) == pytest.approx((8, 1), abs=0.3)
    assert model.log_likelihood(events) == pytest.approx(model.log_likelihood_)
    assert "the count in each" in model.summary()
