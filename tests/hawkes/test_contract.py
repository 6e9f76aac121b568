"""What every variant of the model must do, on events simulated from it."""

import itertools
import json
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.base import clone

from pointproc import load
from pointproc.events import trusted
from pointproc.hawkes import Periodic, Piecewise
from tests.hawkes.simulated import exact
from tests.hawkes.twin import BASELINES, CHANGES, PERIOD, random_twin

OPTIONS = {
    "exp": {},
    "sum": {"n_components": 2},
    "free": {"kernel": "free"},
    "power_law": {"kernel": "power_law", "horizon": 50},
    "target": {"decay_by": "target"},
    "pair": {"decay_by": "pair"},
}
MARKS = [None, "exp", "power"]
# Every kernel meets every baseline and every kind of marks, and every baseline every kind of marks.
VARIANTS = [
    (kernel, form, MARKS[(i + j) % len(MARKS)])
    for (i, form), (j, kernel) in itertools.product(enumerate(BASELINES), enumerate(OPTIONS))
]
N_SEQUENCES, END = 30, 40.0


class Variant:
    def __init__(self, kernel, form, marks):
        rng = np.random.default_rng(VARIANTS.index((kernel, form, marks)))
        self.twin = random_twin(rng, "sum" if kernel == "free" else kernel, form, marks, 2, N_SEQUENCES)
        if kernel in ("sum", "free"):
            self.twin.influence, self.twin.decay = self.twin.influence[:2] * 1.5, np.array([0.7, 15.0])
        elif kernel == "power_law":
            self.twin.cutoff, self.twin.exponent = 0.05, 1.3
        else:
            self.twin.decay = self.twin.decay**0.3 * 2
        if form == "per_sequence":
            self.twin.gamma /= self.twin.gamma.mean()
        self.truth = self.twin.model()
        self.events = self.truth.simulate(END, N_SEQUENCES, seed=rng)
        baseline = {"piecewise": Piecewise(CHANGES), "periodic": Periodic(PERIOD, 3)}.get(form, form)
        self.model = exact(baseline=baseline, marks=marks, mark_reference=marks and 1, **OPTIONS[kernel])
        self.model.fit(self.events)
        self.one = self.events.take_sequences(3)


@pytest.fixture(scope="module", params=VARIANTS, ids=lambda variant: "-".join(map(str, variant)))
def variant(request):
    return Variant(*request.param)


def test_the_variants_cross_all_pairs_of_parts():
    for first, second in itertools.combinations(range(3), 2):
        sizes = [len(OPTIONS), len(BASELINES), len(MARKS)]
        assert len({(variant[first], variant[second]) for variant in VARIANTS}) == sizes[first] * sizes[second]


def test_the_fit_is_an_optimum(variant):
    model, events = variant.model, variant.events
    value, gradient = model.log_likelihood_and_gradient(events)
    assert model.converged_
    assert model.log_likelihood_ == pytest.approx(value, abs=1e-6)
    assert value > variant.truth.log_likelihood(events) - 3 * (model.kernel == "free")
    for name, errors in model.standard_errors().to_dict().items():
        slopes = np.nan_to_num(getattr(gradient, name) * errors)
        assert np.where(getattr(model, name + "_") > 0, np.abs(slopes), slopes).max() < 0.02, name


def test_the_truth_lies_within_the_standard_errors(variant):
    for name, errors in variant.model.standard_errors().to_dict().items():
        if variant.model.kernel != "free" or name == "baseline":
            scores = (getattr(variant.model, name + "_") - getattr(variant.twin, name)) / errors
            assert np.nanmax(np.abs(scores)) < 5, name


@pytest.mark.parametrize("method", ["branching", "thinning"])
def test_simulations_pass_the_residual_test(variant, method):
    events = variant.truth.simulate(END, N_SEQUENCES, seed=1, method=method)
    assert variant.truth.residuals(events).pvalue > 1e-3
    onward = variant.truth.simulate(
        25, 300, seed=1, method=method, history=variant.events.between(None, 20).take_sequences(0)
    )
    onward = trusted.replace(onward, sequence_labels=np.zeros(300, int))  # all go on with the first sequence's gamma
    assert variant.truth.residuals(onward).pvalue > 1e-3


def test_residuals_agree_with_the_twin(variant):
    one = variant.one.between(5, 15)
    clocks = np.array([variant.twin.compensator(one, 0, time) for time in [*one.times, 15]])
    rescaled = np.r_[clocks[:-1][one.types == 0, 0], clocks[:-1][one.types == 1, 1] + clocks[-1, 0]]
    residuals = variant.truth.residuals(one)
    np.testing.assert_allclose(residuals.values, np.diff(rescaled, prepend=0), atol=1e-5)
    assert residuals.statistic == pytest.approx(stats.kstest(residuals.values, "expon").statistic)


def test_forecast_mean_is_that_of_the_simulations(variant):
    forecast = variant.model.forecast(variant.one.between(None, 2.2), [2.5, 2.6, 4, 9], seed=2, n_samples=20_000)
    error = forecast.samples.std(axis=0) / np.sqrt(20_000)
    assert np.all(np.abs(forecast.samples.mean(axis=0) - forecast.mean) < 4.5 * error)
    lower, upper = forecast.interval(0.9)
    assert np.all(((forecast.samples >= lower) & (forecast.samples <= upper)).mean(axis=0) >= 0.9)


def test_a_stream_follows_the_whole_history(variant):
    model, one = variant.model, variant.one
    stream = model.stream(one.between(None, 20))
    for i in np.flatnonzero(one.times > 20):
        stream.update(one.times[i], one.types[i], None if one.marks is None else one.marks[i])
    np.testing.assert_allclose(stream.intensity(END), model.intensity(one, END)[0], rtol=1e-5)
    expected = model.forecast(one, [END, END + 1], n_samples=1).mean
    np.testing.assert_allclose(stream.update(until=END).forecast([END, END + 1], n_samples=1).mean, expected, rtol=1e-9)


def test_copies_are_whole(variant, tmp_path):
    model = variant.model
    model.save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.summary() == model.summary()
        assert json.dumps(copy.to_dict(), allow_nan=False) == json.dumps(model.to_dict())
        assert copy.log_likelihood(variant.events) == model.log_likelihood(variant.events)
        np.testing.assert_array_equal(copy.simulate(5, seed=0).times, model.simulate(5, seed=0).times)
    assert clone(load(tmp_path / "model")).fit(variant.events).log_likelihood_ == model.log_likelihood_


def test_plots(variant):
    ax = Figure().subplots()
    lines = variant.model.plot_intensity(ax=ax).lines
    x, y = lines[1].get_data()
    np.testing.assert_allclose(y, variant.model.intensity(variant.events.take_sequences(0), x)[:, 1])
    assert variant.model.plot_residuals(ax=ax).lines[-2].get_ydata().max() == variant.model.residuals().values.max()
    image = variant.model.plot_influence(ax=ax).images[0].get_array()
    np.testing.assert_allclose(image, variant.model.influence_graph().toarray())


def test_standard_errors_invert_the_full_hessian(variant):
    model, errors = variant.model, variant.model.standard_errors().to_dict()
    fitted = {name: getattr(model, name + "_") for name in errors}
    twin = type(variant.twin)(**vars(variant.twin) | fitted)
    cells = [
        (name, at) for name in errors for at in np.ndindex(np.shape(errors[name])) if np.asarray(errors[name])[at] > 0
    ]
    events = variant.events

    def slopes(name, at, step):
        change = np.zeros(np.shape(errors[name]))
        change[at] = step
        gradient = twin.nudged(name, change).model().log_likelihood_and_gradient(events)[1]
        return np.array([np.asarray(getattr(gradient, other))[where] for other, where in cells])

    steps = [1e-5 * np.asarray(errors[name])[at] for name, at in cells]
    information = np.array(
        [(slopes(*cell, 0) - slopes(*cell, step)) / step for cell, step in zip(cells, steps, strict=True)]
    )
    information += 1e9 * np.outer(*[[name == "gamma" for name, _ in cells]] * 2)  # holds the mean of gamma
    expected = np.sqrt(np.linalg.inv((information + information.T) / 2).diagonal())
    np.testing.assert_allclose([np.asarray(errors[name])[at] for name, at in cells], expected, rtol=0.01)
