"""Kernels with a delay, and influence that varies, against the plain twin and against their own simulations."""

import json
import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.base import clone

from pointproc import Events, Hawkes, load
from pointproc.hawkes import Basis, Gamma, Piecewise, PowerLaw
from pointproc.hawkes.forecasting.expectation import expected_counts
from pointproc.hawkes.kernels import Delay, Duration
from pointproc.testing import check_kernel
from pointproc.utils.errors import InputError
from tests.hawkes.delay_twin import INFLUENCE_CHANGES, delay_twin, gamma_law
from tests.hawkes.twin import awkward_events

# (kernel, baseline, marks, types, influence varies, sparse)
CASES = [
    ("gamma", "constant", None, 1, False, False),
    ("gamma", "piecewise", "exp", 3, True, False),
    ("gamma", "constant", "power", 40, True, True),
    ("basis", "fading", None, 1, True, False),
    ("basis", "periodic", "power", 2, False, False),
    ("exp", "constant", None, 1, True, False),
    ("exp", "periodic", "exp", 3, True, False),
]


@pytest.fixture(params=CASES, ids=lambda case: "-".join(map(str, case)))
def twin(request):
    return delay_twin(np.random.default_rng(CASES.index(request.param)), *request.param)


def events_for(twin, n=90, n_sequences=2, with_history=True):
    return awkward_events(np.random.default_rng(1), n, twin.influence.shape[-1], n_sequences, with_history)


@pytest.mark.parametrize("ratio", [1e-4, 0.003, 0.05, 0.16, 0.3, 0.5, 0.7, 0.9, 1, 1.3, 3, 30])
@pytest.mark.parametrize("delay", [1e-7, 3.0])
def test_the_gamma_spline_is_within_its_stated_error(delay, ratio):
    kernel, law = Gamma(delay, ratio * delay), gamma_law(delay, ratio * delay)
    lags = np.r_[law.ppf(np.linspace(1e-5, 1 - 1e-5, 500)), delay * np.geomspace(1e-15, 1e6, 500)]
    is_far_enough = lags >= 1e-15 * delay
    assert np.abs(kernel.cumulative(lags) - law.cdf(lags))[is_far_enough].max() < 1e-6
    bulk = lags[:500][is_far_enough[:500]]
    assert_allclose(kernel.density(bulk), law.pdf(bulk), rtol=1e-4)
    assert kernel.spline.at(np.linspace(kernel.spline.knots[:-1], kernel.spline.knots[1:], 9)).min() >= 0


@pytest.mark.parametrize("with_history", [False, True])
def test_the_likelihood_is_the_twins(twin, with_history):
    events = events_for(twin, with_history=with_history)
    assert twin.model().log_likelihood(events) == pytest.approx(twin.log_likelihood(events), abs=1e-4)


def test_the_gradient_is_the_slope(twin):
    events, model = events_for(twin), twin.model()
    gradient, process = model.log_likelihood_and_gradient(events)[1].to_dict(), model._process
    for name, value in process.shape.values.items():
        step = 1e-5 * np.linspace(1, 2, np.size(value)).reshape(np.shape(value))
        above, below = (
            model._with_process(replace(process, shape=process.shape.with_values({name: value + change})))
            for change in (step, -step)
        )
        difference = (above.log_likelihood(events) - below.log_likelihood(events)) / 2
        assert np.sum(gradient[name] * step) == pytest.approx(difference, rel=1e-3), name


def test_crowds_give_the_plain_sums(twin):
    """Hundreds of events in each piece of a spline are summed through their moments, far from time 0 too."""
    events, model = events_for(twin, 6000, 1), twin.model()
    times = np.r_[np.linspace(2.02, 12, 300), 69.5, 70]
    intensities, compensators = model.intensity(events, times), model.compensator(events, times)
    for at in [*range(0, 300, 37), 300, 301]:
        assert_allclose(intensities[at], twin.intensity(events, 0, times[at]), rtol=1e-5, atol=1e-5)
        assert_allclose(compensators[at], twin.compensator(events, 0, times[at]), rtol=1e-5, atol=1e-5)


def test_the_likeliest_parent_adds_the_most(twin):
    events = events_for(twin, 1500, 1, with_history=False)
    found = twin.model().causes(events)
    for at in range(0, 1500, 60):
        effects = twin.effects(events, 0, events.times[at])[:, events.types[at]]
        intensity = twin.intensity(events, 0, events.times[at])[events.types[at]]
        assert found.parent_probability[at] == pytest.approx(effects.max() / intensity, rel=1e-4, abs=1e-6)
        assert effects[found.parent[at]] == pytest.approx(effects.max(), rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("method", ["branching", "thinning"])
def test_simulations_pass_the_residual_test(twin, method):
    model = twin.model()
    n_sequences = 600 // len(model.type_labels_)
    afresh = model.simulate(10, n_sequences, seed=1, method=method)
    history = events_for(twin, 60, 1, False).between(None, 2.2)
    onward = model.simulate(7, n_sequences, seed=1, method=method, history=history)
    for events in (afresh, onward):
        assert model.residuals(events).pvalue > 1e-3
    expected = model.forecast(None, [0, 10], n_samples=1).mean.sum()
    assert abs(len(afresh) / n_sequences - expected) < 4.5 * np.diff(afresh.offsets).std() / np.sqrt(n_sequences)


def test_the_forecast_mean_is_that_of_its_simulations(twin):
    history = events_for(twin, 60, 1, False).between(None, 2.2)
    forecast = twin.model().forecast(history, [2.3, 2.6, 4, 9], seed=2, n_samples=4000)
    errors = np.sqrt(np.maximum(forecast.samples.var(axis=0), forecast.mean) / 4000)
    assert np.all(np.abs(forecast.samples.mean(axis=0) - forecast.mean) < 4.5 * errors)


@pytest.mark.parametrize("edges", [[10, 10.01, 11, 15, 30], [10, 10.5, 12, 100, 1e4, 1e7]])
@pytest.mark.parametrize("influence", [0.6, 0.95])
def test_the_renewal_equation_agrees_with_the_exact_one(edges, influence):
    history = Events([7, 9.5, 10], window=(0, 10))
    spline, exact = (
        Hawkes.from_params(0.3, influence, **kernel).stream(history)._course
        for kernel in ({"kernel": Gamma(2, 2)}, {"decay": 0.5})
    )
    means = [expected_counts(process, past, np.array(edges), anchor) for process, past, anchor in (spline, exact)]
    assert_allclose(*means, rtol=1e-4)


def test_a_stream_follows_the_whole_history_and_forgets_what_is_out_of_reach(twin):
    model, events = twin.model(), events_for(twin, 60, 1, False).between(None, 9)
    stream = model.stream(events.between(None, 3.1))
    for at in np.flatnonzero(events.times > 3.1):
        stream.update(events.times[at], events.types[at], events.marks[at])
    assert_allclose(stream.intensity(9.5), twin.intensity(events, 0, 9.5), rtol=1e-5)
    assert_allclose(stream.intensity(), twin.intensity(events, 0, events.times[-1] + 1e-12), rtol=1e-5)
    assert not len(stream.update(until=1000)._past.recent.times)


def test_the_expected_size_counts_the_children_to_come():
    history, factors = Events([0.0, 4.0], window=(0, 5)), {"influence_factors": [3, 0.5]}
    model = Hawkes.from_params(0, 0.8, kernel=Gamma(4, 2), varying_influence=Piecewise([2]), **factors)
    children = 0.8 * (3 * gamma_law(4, 2).sf(5) + 0.5 * gamma_law(4, 2).sf(1))
    assert model.expected_size(history) == pytest.approx(2 + children / (1 - 0.4), rel=1e-5)
    with pytest.raises(InputError, match="varying_influence is still to change"):
        model.expected_size(history.between(None, 1))


@dataclass(frozen=True)
class Arch(Delay):
    length: float | None = None
    parameters = (Duration("length"),)

    def knots(self):
        return np.linspace(0, self.length, 3)

    def curve(self, lags):
        return (lags * np.maximum(self.length - lags, 0)) ** 3


@pytest.mark.parametrize("kernel", [Gamma(3.0, 0.5), Arch(2.0)])
def test_the_contract_holds(kernel):
    check_kernel(kernel, marks=["exp"])


def test_the_threads_do_not_change_the_sums():
    twin = delay_twin(np.random.default_rng(0), "gamma")
    events = twin.model().simulate(20_000, seed=0)
    assert twin.model(1).log_likelihood(events) == twin.model(3).log_likelihood(events)


FITS = {
    "gamma": {"kernel": "gamma"},
    "basis": {"kernel": "basis", "baseline": "constant"},
    "pieces": {"kernel": "gamma", "varying_influence": Piecewise(INFLUENCE_CHANGES)},
    "smooth": {"kernel": Gamma(1.0, 0.3), "varying_influence": "smooth", "method": "exact"},
}


@pytest.fixture(scope="module", params=FITS)
def fitted(request):
    options = FITS[request.param]
    twin = delay_twin(np.random.default_rng(0), "gamma", varies="varying_influence" in options)
    truth = replace(twin, delay=1.0, spread=0.3).model()
    events = truth.simulate(12, 120, seed=0)
    return truth, events, Hawkes(**options).fit(events)


def test_a_fit_finds_the_truth_within_its_intervals(fitted):
    truth, events, model = fitted
    assert model.converged_
    assert model.log_likelihood(events) == pytest.approx(model.log_likelihood_)
    assert model.influence_.shape == (2, 2)
    assert model.residuals().pvalue > 1e-3
    times, lags = [1.0, 4.2, 9.0], [0.7, 1.0, 1.4]
    lower, upper = model.interval("reproduction", 0.999, times=times)
    assert np.all((lower < truth.reproduction(times)) & (truth.reproduction(times) < upper) & (upper - lower < 0.6))
    lower, upper = model.interval("kernel_values", 0.999, lags=lags)
    assert np.all((lower <= truth.kernel_values(lags)) & (truth.kernel_values(lags) <= upper))
    assert model.to_dict()["median_wait"] == pytest.approx(truth.kernel_.median_lag(), abs=0.1)


def test_copies_of_a_fit_are_whole(fitted, tmp_path):
    _, events, model = fitted
    model.save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.summary() == model.summary()
        assert json.dumps(copy.to_dict(), allow_nan=False) == json.dumps(model.to_dict())
        assert copy.log_likelihood(events) == model.log_likelihood(events)
        np.testing.assert_array_equal(copy.simulate(5, seed=0).times, model.simulate(5, seed=0).times)
    assert clone(load(tmp_path / "model")).fit(events).log_likelihood_ == model.log_likelihood_


def test_a_fit_is_drawn_and_forecasts_with_its_doubt(fitted):
    truth, events, model = fitted
    x, y = model.plot_reproduction(ax=Figure().subplots()).lines[0].get_data()
    assert_allclose(y, model.reproduction(x))
    x, y = model.plot_kernel(ax=Figure().subplots()).lines[0].get_data()
    assert x[y.argmax()] == pytest.approx(0.91, abs=0.2)
    history = events.take_sequences(0)
    means = [each.forecast(history, [12, 20], seed=0, n_samples=100).mean for each in (model, truth)]
    assert_allclose(*means, rtol=0.25)


@pytest.mark.parametrize(
    ("kernel", "end"),
    [(Gamma(6, 2.5), 3000), (Gamma(200, 5), 3000), (Gamma(10, 0.4), 20_000), (Gamma(0.05, 0.002), 2000)],
    ids=repr,
)
def test_the_default_takes_the_delay_that_the_data_call_for(kernel, end):
    """The last two lie within the first bins of the correlation, and could pass for two exponentials."""
    found = Hawkes().fit(Hawkes.from_params(0.4, 0.6, kernel=kernel).simulate(end, seed=0)).kernel_
    assert found.delay == pytest.approx(kernel.delay, abs=kernel.spread / 3)
    assert found.spread == pytest.approx(kernel.spread, rel=0.25)


@pytest.mark.parametrize(("influence", "decay"), [(0, 1), (0.6, 1), (0.9, 20), ([0.3, 0.3], [0.1, 3])])
def test_the_default_takes_no_other_delay(influence, decay):
    truth = Hawkes.from_params(0.2, influence, decay)
    assert not any(isinstance(Hawkes().fit(truth.simulate(3000, seed=seed)).kernel_, Delay) for seed in range(3))


@pytest.mark.parametrize("kernel", [Gamma(10, 0.4), PowerLaw(0.1, 1.5, 1e3)], ids=repr)
def test_a_basis_follows_a_narrow_peak_and_a_long_tail(kernel):
    truth = Hawkes.from_params(0.4, 0.6, kernel=kernel)
    model, new = Hawkes(kernel="basis").fit(truth.simulate(20_000, seed=0)), truth.simulate(5000, seed=1)
    assert model.log_likelihood(new) > truth.log_likelihood(new) - 15


def test_a_second_wave_is_not_taken_for_the_echo_of_the_first():
    """Without its price, a delay of over 70 days wins on these events."""
    days = np.arange(120) + 0.5
    wave = 1 + 0.6 * np.cos(2 * np.pi * days / 80)
    varying = {"varying_influence": Piecewise(np.arange(1, 120)), "influence_factors": wave}
    events = Hawkes.from_params(0.5, 1, kernel=Gamma(6, 2.5), **varying).simulate(120, seed=11)
    model = Hawkes(kernel="gamma", varying_influence="smooth").fit(events)
    lower, upper = model.interval("reproduction", times=days)
    assert 4 < model.kernel_.delay < 10
    assert np.mean((lower < wave) & (wave < upper)) > 0.9
    assert np.median(upper - lower) < 1.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"varying_influence": "wavy"}, 'must be "smooth" or Piecewise'),
        ({"varying_influence": "smooth", "decay_by": "pair"}, "varying_influence with decay_by"),
        ({"varying_influence": "smooth", "baseline": "auto"}, 'varying_influence with baseline="auto"'),
        ({"varying_influence": "smooth", "method": "approx", "decay": 1}, 'varying_influence with method="approx"'),
        ({"varying_influence": Piecewise([1e6])}, "at least two of its pieces"),
        ({"kernel": "gamma", "decay": 1}, "decay with kernel='gamma'"),
        ({"kernel": Gamma(-1)}, "delay must be"),
        ({"kernel": Gamma(1, [1, 2])}, "spread must be one number"),
        ({"kernel": Basis(n_functions=3)}, "n_functions"),
        ({"kernel": Basis(reach=0)}, "reach must be"),
    ],
)
def test_what_does_not_combine_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        Hawkes(**options).fit(np.random.default_rng(0).uniform(0, 100, 50))
