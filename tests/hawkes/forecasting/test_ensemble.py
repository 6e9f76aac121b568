"""Forecasts that carry the uncertainty of a fit."""

import pickle

import numpy as np
import pytest
from scipy import stats

from benches.accuracy.intervals import Case, scores_of
from pointproc import Events, Hawkes, load
from pointproc.hawkes import Fading, GutenbergRichter, Periodic, PerSequence
from tests.hawkes.simulated import exact

ONE = Hawkes.from_params(0.5, 0.5, 2.0)
MARKED = Hawkes.from_params([0.3, 0.2], np.full((2, 2), 0.15), 2.0, marks="exp", mark_law=GutenbergRichter(1, 0, 3))


def test_a_forecast_over_a_whole_window_covers_only_with_the_uncertainty():
    default, plain = (scores_of(Case(100, 0.5), range(40), is_plain)["the whole window"] for is_plain in (False, True))
    assert default[0] > 0.84 > 0.8 > plain[0]


@pytest.mark.parametrize("options", [{"marks": "exp"}, {"baseline": Periodic(10, 2), "decay_by": "target"}], ids=str)
def test_the_mean_is_that_of_the_members_and_of_the_samples(options):
    events = MARKED.simulate(150, seed=0)
    model, edges = exact(**options).fit(events), [150, 153, 200]
    forecast = model.forecast(events, edges, seed=0, n_samples=6400)
    members = [model._with_process(member).forecast(events, edges, n_samples=1) for member in model._posterior.members]
    np.testing.assert_allclose(forecast.mean, np.mean([each.mean for each in members], axis=0), rtol=1e-8)
    assert (np.abs(forecast.samples.mean(axis=0) - forecast.mean) < 4 * forecast.samples.std(axis=0) / 80).all()


def test_a_fit_near_one_does_not_explode_but_one_far_beyond_does():
    samples = (Hawkes.from_params(0.1, 0.97, 2.0).simulate(200, seed=seed) for seed in range(100))
    events, model = next((e, m) for e in samples if 1 < (m := exact().fit(e)).spectral_radius_ < 1.03)
    assert model.expected_size(events) < model.expected_size(events, uncertainty=False) == np.inf
    growth = np.diff(model.forecast(events, [200, 1000, 1100, 1200], seed=0, n_samples=50).mean[1:, 0], prepend=0)
    assert growth[1] < 0.1 * growth[0]

    events = Hawkes.from_params(10.0, 1.2, 5.0).simulate(4, seed=0)
    model = exact().fit(events)
    assert model.expected_size(events) == np.inf
    assert model.forecast(events, [4, 6], seed=0, n_samples=50).mean.item() > len(events)


def test_the_expected_size_is_the_members_trimmed_mean():
    events = Hawkes.from_params(8.0, 0.6, 0.5, baseline_form=Fading(3.0)).simulate(8, seed=0)
    model = exact(baseline="fading").fit(events)
    sizes = [model._with_process(member).expected_size(events) for member in model._posterior.members]
    assert model.expected_size(events) == pytest.approx(stats.trim_mean(sizes, 0.1))
    assert model.expected_size(events) > model.expected_size(events, uncertainty=False)


@pytest.mark.parametrize("batch", [1, 100, 400])
def test_a_stream_forecasts_as_its_history_does_and_does_not_grow(batch):
    events = MARKED.simulate(500, seed=0)
    model = exact(marks="exp").fit(events.between(end=100))
    stream, later = model.stream(events.between(end=100)), events.between(start=100)
    size = len(pickle.dumps(stream))
    for rows in np.array_split(np.arange(len(later)), len(later) // batch):
        stream.update(later.times[rows], later.types[rows], later.marks[rows])
    assert len(pickle.dumps(stream)) < 1.1 * size
    streamed, whole = stream.update(until=500).forecast([500, 501, 520], 0), model.forecast(events, [500, 501, 520], 0)
    np.testing.assert_allclose(streamed.mean, whole.mean)
    np.testing.assert_array_equal(streamed.chance_above(2), whole.chance_above(2))


@pytest.mark.parametrize("baseline", [None, "per_sequence"])
def test_forecasts_of_unequal_sequences_cover_whether_they_were_seen_or_not(baseline):
    gamma = np.random.default_rng(0).gamma(3, 1 / 3, 40)
    truth = Hawkes.from_params(1.0, 0.3, 5.0, baseline_form=PerSequence(gamma))
    seen = truth.simulate(80, 40, seed=0).between(end=20)
    future = np.array([np.diff(truth.simulate(80, 40, seed=seed).between(start=20).offsets) for seed in range(20)])
    model = Hawkes(baseline=baseline).fit(seen)
    ends = [model.forecast(seen.take_sequences(i), [20, 80], i, n_samples=200).interval() for i in range(40)]
    for lower, upper in np.reshape(ends, (-1, 2)).T, np.ravel(model.forecast(None, [0, 60], 0).interval()):
        assert 0.8 < np.mean((lower <= future) & (future <= upper)) < 0.99


def test_a_short_forecast_after_much_data_needs_no_posterior():
    events = ONE.simulate(100_000, seed=0)
    model = exact().fit(events)
    model.forecast(events, [100_000, 100_010])
    assert "posterior" not in vars(model._fit)
    assert model.forecast(events, [100_000, 101_000], n_samples=3).samples.all() and "posterior" in vars(model._fit)


def test_a_saved_model_forecasts_as_it_did(tmp_path):
    events = Events(ONE.simulate(60, seed=0).times, window=(0, 60))
    model = Hawkes().fit(events)
    model.save(tmp_path / "model")
    forecasts = [each.forecast(events, [60, 120], seed=0) for each in (model, load(tmp_path / "model"))]
    np.testing.assert_array_equal(*(forecast.samples for forecast in forecasts))


def scattered(n_events, n_types, seed=0, **columns):
    """Events without any excitation, in a window of length 10."""
    rng = np.random.default_rng(seed)
    times, types = rng.uniform(0, 10, n_events), rng.integers(n_types, size=n_events)
    return Events(times, types, type_labels=range(n_types), window=(0, 10), **columns)


@pytest.mark.filterwarnings("ignore::pointproc.ConvergenceWarning")
@pytest.mark.parametrize(
    ("events", "options"),
    [
        (scattered(5, 5), {"kernel": "free"}),
        (scattered(5, 12), {}),
        (scattered(12, 12), {"method": "exact"}),
        (scattered(20, 1), {"kernel": "power_law"}),
        (scattered(12, 12, marks=np.arange(12) / 8), {"marks": "exp"}),
        (scattered(20, 1), {"varying_influence": "smooth"}),
        (Events([9.0, 9.999], [0, 1], type_labels=range(12), window=(0, 10)), {}),
    ],
)
def test_a_few_scattered_events_forecast_about_as_many_for_long(events, options):
    model = Hawkes(**options).fit(events)
    forecast = model.forecast(events, [10, 110], seed=0, n_samples=200).total()
    lower, upper = np.ravel(forecast.interval())
    assert lower < 10 * len(events) < upper
    assert forecast.mean.item() < 25 * (len(events) + 1)  # a flat prior adds an event to each window
    assert model.interval("spectral_radius")[1] < 2.5


def test_a_baseline_whose_fading_is_in_doubt_does_not_last_for_ever():
    events = Events([0.1, 0.3, 0.4, 1.0, 1.1, 2.5, 6.0, 6.1], window=(0, 10))
    assert 8 < exact(baseline="fading").fit(events).expected_size(events) < 30
