"""What every fit under a link must do, on events simulated from it; and what a link refuses."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from pointproc import Events, Hawkes, load
from pointproc.base.estimator import ConvergenceWarning, NotFittedError
from pointproc.hawkes import Piecewise
from pointproc.utils.errors import InputError
from tests.hawkes.nonlinear.twin import FORMS, random_twin

VARIANTS = {
    "bank": ("softplus", "piecewise", (0.7, 9.0), {}),
    "exp bank": ("exp", "constant", (0.7, 9.0), {}),
    "given decays": ("exp", "periodic", (0.7, 9.0), {"decay": [0.7, 9.0], "method": "exact"}),
    "learned decay": ("softplus", "constant", (4.0,), {"kernel": "exp"}),
}
LAGS = [0.05, 0.3, 1.5]


class Variant:
    def __init__(self, link, form, decay, options):
        self.truth = random_twin(np.random.default_rng(4), link, form, decay=decay).model()
        self.events = self.truth.simulate(30, 50, seed=0)
        self.model = Hawkes(link=link, baseline=FORMS[form], **options).fit(self.events)


@pytest.fixture(scope="module", params=VARIANTS)
def variant(request):
    return Variant(*VARIANTS[request.param])


def test_the_fit_reaches_the_truth(variant):
    model, truth, events = variant.model, variant.truth, variant.events
    assert model.converged_
    assert model.log_likelihood_ == model.log_likelihood(events) > truth.log_likelihood(events)
    fresh = truth.simulate(30, 50, seed=1)
    assert model.log_likelihood(fresh) > truth.log_likelihood(fresh) - 30
    assert not model.residuals().rejected


def test_intervals_hold_the_truth(variant):
    model, truth = variant.model, variant.truth
    errors = []  # in standard errors
    for (lower, upper), true in (
        (model.interval("kernel_values", 0.95, lags=LAGS), truth.kernel_values(LAGS)),
        (model.interval("background", 0.95, times=[1, 5]), truth.background([1, 5])),
        (model.interval("baseline", 0.95), truth.baseline_),
    ):
        errors += list(np.ravel(1.96 * (2 * true - lower - upper) / (upper - lower)))
    assert np.abs(errors).max() < 3.5 and 0.4 < np.sqrt(np.mean(np.square(errors))) < 1.6
    drawn = np.array([each.baseline_ for each in model.sample_parameters(400, seed=0)])
    assert_allclose(drawn.std(axis=0), model.standard_errors().baseline, rtol=0.2)
    names, matrix = model.covariance()
    assert names[0].startswith("baseline[0")
    assert np.sqrt(matrix[0, 0]) == pytest.approx(model.standard_errors().baseline.flat[0], rel=0.01)


def test_the_fitted_values_give_the_model_back(variant):
    model, parts = variant.model, variant.model.to_dict()["components"]
    options = {"link": model.link, "link_scale": getattr(model, "link_scale_", None), "baseline_form": model.baseline}
    given = Hawkes.from_params(model.baseline_, parts["influence"], parts["decay"], **options)
    assert given.log_likelihood(variant.events) == pytest.approx(model.log_likelihood_)
    assert_allclose(given.influence_.sum(axis=0), model.influence_graph().toarray())


def test_copies_are_whole(variant, tmp_path):
    model = variant.model
    model.save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.summary() == model.summary()
        assert json.dumps(copy.to_dict(), allow_nan=False) == json.dumps(model.to_dict())
        assert_array_equal(*(each.forecast(None, [0, 2], 0, n_samples=40).samples for each in (copy, model)))
    assert clone(load(tmp_path / "model")).fit(variant.events).log_likelihood_ == model.log_likelihood_
    variant.truth.save(tmp_path / "given")
    assert load(tmp_path / "given").log_likelihood(variant.events) == variant.truth.log_likelihood(variant.events)


def test_plots_show_the_inhibition():
    variant = Variant(*VARIANTS["bank"])
    model, ax = variant.model, Figure().subplots()
    added = model.plot(ax=ax).lines[0].get_ydata()
    assert added[0] < -0.5 > ax.get_ylim()[0] and abs(added[-1]) < 0.05
    assert_allclose(model.plot_influence(ax=Figure().subplots()).images[0].get_array(), model.influence_)
    x, y = model.plot_intensity(ax=Figure().subplots()).lines[1].get_data()
    assert_allclose(y, model.intensity(variant.events.take_sequences(0), x)[:, 1])
    assert "surest inhibition: none" not in model.summary()
    assert len(variant.truth.plot(ax=Figure().subplots()).figure.axes) == 4


def test_the_learned_decay_has_an_interval():
    lower, upper = Variant(*VARIANTS["learned decay"]).model.interval("decay", 0.998)
    assert 2 < lower < 4 < upper < 8


def test_a_forecast_of_a_small_fit_is_wider_for_its_doubt():
    model = Hawkes(link="exp").fit(Hawkes.from_params(2.0, -0.5, 3.0, link="exp").simulate(40, seed=0))
    sure, unsure = (model.forecast(None, [0, 300], 0, n_samples=200, uncertainty=each) for each in (False, True))
    assert unsure.samples.std() > 2 * sure.samples.std()


@pytest.mark.parametrize("link", ["softplus", "exp"])
def test_nothing_depends_on_the_unit(link):
    events = random_twin(np.random.default_rng(5), link, "constant").model().simulate(400, seed=0)
    model = Hawkes(link=link).fit(events)
    for factor in (1e-9, 1e12):
        other = Hawkes(link=link).fit(Events(events.times * factor, events.types, window=(0, 400 * factor)))
        assert other.log_likelihood_ + len(events) * np.log(factor) == pytest.approx(model.log_likelihood_, abs=1e-4)
        assert_allclose(other.baseline_ * factor, model.baseline_, rtol=1e-6)
        assert other.decay_ * factor == pytest.approx(model.decay_)


def test_a_mask_keeps_pairs_at_zero():
    events = random_twin(np.random.default_rng(6), "exp", "constant", 3).model().simulate(200, seed=0)
    mask = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0]])
    dense, listed = (Hawkes(link="softplus", mask=each).fit(events) for each in (mask, sparse.csr_array(mask)))
    assert_array_equal(dense.influence_ != 0, mask)
    assert_array_equal(dense.influence_, listed.influence_)
    assert_array_equal(np.isnan(dense.standard_errors().influence), mask == 0)


def test_the_verdict_finds_a_stimulus_that_the_baseline_lacks():
    truth = Hawkes.from_params([5.0, 10.0], -0.3, 20.0, link="exp", baseline_form=Piecewise([20]))
    events = truth.simulate(40, 8, seed=0)
    residuals = Hawkes(20.0, link="exp", baseline="constant").fit(events).residuals()
    assert residuals.rejected and "baseline=Piecewise" in residuals.verdict()
    assert not Hawkes(20.0, link="exp", baseline=Piecewise([20])).fit(events).residuals().rejected


def test_chance_alone_gives_no_influence():
    events = Hawkes.from_params([1.0, 2.0], np.zeros((2, 2)), 1.0).simulate(1000, seed=0)
    model = Hawkes(link="softplus").fit(events)
    assert np.abs(model.influence_).max() < 0.1
    assert model.summary().count("none stands out") == 2


ODD = {
    "one event": Events([1.0], window=(0, 2)),
    "a type without events": Events([1.0, 2.0, 2.5], ["a"] * 3, window=(0, 4), type_labels=["a", "b"]),
    "a metronome": Events(np.arange(300.0)),
    "ties": Events(np.arange(100.0).repeat(3), resolution=0),
    "one burst": Events(np.r_[1, 500 + np.linspace(0, 1e-6, 200) ** 1.1], window=(0, 1000)),
    "a strict cycle": Events(np.cumsum(np.random.default_rng(0).exponential(size=600)), np.arange(600) % 3),
}


@pytest.mark.parametrize("link", ["softplus", "exp"])
@pytest.mark.parametrize("name", ODD)
def test_odd_events_are_fitted_no_worse_than_by_a_constant_rate(name, link):
    events = ODD[name]
    model, counts = Hawkes(link=link).fit(events), np.unique(events.type_codes, return_counts=True)[1]
    assert model.converged_
    assert model.log_likelihood_ > counts @ (np.log(counts / (events.ends - events.starts)) - 1) - 1
    assert np.isfinite(model.one_step(events).log_likelihood).all()
    json.dumps(model.to_dict(), allow_nan=False)


def test_a_fit_that_is_cut_short_says_so():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not Hawkes(link="exp", max_iter=1).fit(ODD["a strict cycle"]).converged_


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"marks": "exp"}, "marks="),
        ({"bounds": {"decay": 1}}, "bounds="),
        ({"l1": 1.0}, "l1="),
        ({"varying_influence": Piecewise([5])}, "varying_influence="),
        ({"kernel": "gamma"}, "gamma"),
        ({"kernel": "power_law"}, "power"),
        ({"decay_by": "pair"}, "decay_by="),
        ({"n_components": 2}, "n_components="),
        ({"baseline": "fading"}, "baseline='fading'"),
        ({"baseline": 0.5}, "fixed baseline rates"),
        ({"method": "approx", "decay": 0.1}, "approx"),
    ],
)
def test_options_that_do_not_combine_are_refused_by_name(options, words):
    with pytest.raises(InputError, match=f"does not support .*{words}.* with link='exp'"):
        Hawkes(link="exp", **options).fit(ODD["a metronome"])


def test_calls_that_do_not_combine_are_refused_by_name(tmp_path):
    model, events = Hawkes.from_params(1.0, -0.5, 2.0, link="exp"), ODD["one event"]
    calls = {
        "causes": lambda: model.causes(events),
        "spectral_radius_": lambda: model.spectral_radius_,
        "link_scale_": lambda: model.link_scale_,
        "expected_size": lambda: model.expected_size(events),
        "objective": lambda: Hawkes(2.0, link="exp").objective(events),
        "parents=": lambda: model.simulate(1, parents=True),
        "words=": lambda: model.fit(events, words=np.ones((1, 1))),
        "covariates=": lambda: model.fit(events, covariates=pl.DataFrame({"time": [0], "rain": [1]})),
        "partitioned": lambda: model.fit(tmp_path / "events.parquet"),
        "marks=": lambda: Hawkes.from_params(1.0, -0.5, 2.0, link="exp", marks="exp"),
    }
    for words, call in calls.items():
        with pytest.raises(InputError, match=f"does not support {words}.* with link='exp'"):
            call()
    assert len(model.simulate(50, seed=0, parents=False))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Hawkes(link="relu").fit([1.0, 2.0]), "link must be one of"),
        (lambda: Hawkes.from_params(0.0, -0.5, 2.0, link="exp"), "baseline must be positive"),
        (lambda: Hawkes.from_params([1, 1], [1, 2], 2.0, link="exp"), r"\[source, target\]"),
        (lambda: Hawkes.from_params(1.0, 0.5, 2.0, link_scale=1), "link_scale needs"),
        (lambda: Hawkes(link="exp").fit(Events(np.arange(900.0) ** 2, np.arange(900) % 300)), "give a mask"),
    ],
)
def test_bad_input_is_refused(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_one_estimator_can_change_its_link():
    events, model = ODD["a strict cycle"], Hawkes(link="softplus")
    with pytest.raises(NotFittedError):
        model.summary()
    assert model.fit(events).influence_.min() < 0
    assert model.set_params(link="linear").influence_.min() < 0  # until it is fitted again
    assert model.set_params(method="exact", decay=1.0).fit(events).spectral_radius_ >= 0
    assert model.set_params(link="exp").fit(events).influence_.min() < 0


def test_real_spikes_inhibit_themselves(data):
    frame = pl.read_csv(data / "star_spikes" / "citronellal.csv").filter(pl.col("trial") % 3 != 0)
    events = Events.from_frame(frame, type="neuron", sequence="trial", window=(0, 13))
    model = Hawkes(link="softplus", baseline=Piecewise([6.14, 6.3, 6.64, 7.3, 9])).fit(events)
    upper = model.interval("kernel_values", lags=[0.003])[1][0]
    assert (upper.diagonal() < 0).all()
    # By the median, since a rare simulated trial locks into a burst that feeds itself.
    simulated, real = (
        np.unique(each.sequences, return_counts=True)[1] for each in (model.simulate(13, 31, seed=0), events)
    )
    assert np.median(simulated) == pytest.approx(np.median(real), rel=0.1)
