"""The default fit chooses its kernel, and whether there is excitation at all."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pointproc import Events, Hawkes
from pointproc.hawkes import PowerLaw
from tests.hawkes.simulated import exact
from tests.hawkes.test_published import columns

TWO_SCALES = Hawkes.from_params([0.3, 0.2], [np.full((2, 2), 0.15), 0.3 * np.eye(2)], [0.2, 30])
POWER_LAW = Hawkes.from_power_law(0.3, 0.06, 0.01, 1.3)


def chosen(model):
    (row,) = (row for row in model.comparison_ if row["chosen"])
    return row["kernel"], row["n_components"]


def test_the_default_is_the_exact_fit_where_that_is_true():
    truth, n_equal = Hawkes.from_params([0.5, 0.2], [[0.1, 0.7], [0, 0.3]], 2.0), 0
    for seed in range(100):
        events = truth.simulate(1500, seed=seed)
        default, plain = Hawkes().fit(events), exact().fit(events)
        n_equal += np.allclose(default.influence_, plain.influence_, atol=1e-6) and np.isclose(
            default.decay_, plain.decay_
        )
    assert n_equal >= 98


@pytest.mark.parametrize(("n_types", "n_events"), [(1, 50), (1, 1000), (3, 1000)])
def test_noise_is_not_called_excited(n_types, n_events):
    noise = Hawkes.from_params(np.full(n_types, 1 / n_types), np.zeros((n_types, n_types)), 1)
    assert sum(Hawkes().fit(noise.simulate(n_events, seed=seed)).spectral_radius_ > 0.1 for seed in range(200)) <= 2


def test_weak_excitation_is_found():
    truth = Hawkes.from_params(0.8, 0.2, 1)
    assert sum(Hawkes().fit(truth.simulate(2000, seed=seed)).spectral_radius_ > 0.1 for seed in range(50)) >= 45


@pytest.mark.parametrize(("truth", "expected"), [(POWER_LAW, ("power_law", 1)), (TWO_SCALES, ("exp", 2))])
@pytest.mark.parametrize("options", [{}, {"kernel": "auto", "method": "exact"}])
def test_a_richer_kernel_is_chosen_and_changes_no_shape(truth, expected, options):
    model, n_types = Hawkes(**options).fit(truth.simulate(10_000, seed=10)), len(truth.baseline_)
    assert chosen(model) == expected
    assert model.spectral_radius_ == pytest.approx(truth.spectral_radius_, abs=0.05)
    assert (model.baseline_.shape, model.influence_.shape, np.shape(model.decay_)) == ((n_types,), (n_types,) * 2, ())


def test_the_decay_of_a_chosen_kernel_gives_the_median_wait():
    model = Hawkes().fit(POWER_LAW.simulate(10_000, seed=10))
    assert isinstance(model.kernel_, PowerLaw)
    assert model.kernel_.cumulative(np.log(2) / model.decay_) == pytest.approx(0.5)


@pytest.mark.parametrize(("truth", "expected"), [(POWER_LAW, ("power_law", 1)), (TWO_SCALES, ("exp", 2))])
def test_kernels_are_told_apart_in_data_that_are_screened_on_a_subsample(truth, expected):
    assert chosen(Hawkes().fit(truth.simulate(300_000, seed=0))) == expected


def test_a_faint_slow_component_is_found_in_large_data():
    truth = Hawkes.from_params(0.4, [0.1, 0.5], [0.02, 1])
    assert Hawkes().fit(truth.simulate(1_000_000, seed=0)).spectral_radius_ == pytest.approx(0.6, abs=0.03)


def test_a_free_kernel_has_intervals_though_its_rivals_have_other_grids():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        counts = rng.poisson(10 * rng.gamma(6, 1 / 6, 40)) + 2
        events = Events(rng.random(counts.sum()), sequences=np.repeat(np.arange(40), counts), window=(0, 1))
        model = Hawkes(kernel="free").fit(events)
        assert model.interval("influence")[1].shape == model.influence_.shape


def test_what_is_given_is_kept():
    events = POWER_LAW.simulate(10_000, seed=10)
    assert Hawkes(decay=5).fit(events).decay_ == 5
    assert Hawkes(kernel="exp", baseline="constant").fit(events).decay_ == pytest.approx(exact().fit(events).decay_)
    assert Hawkes(bounds={"decay": (1, 2)}).fit(events).decay_ == pytest.approx(2)
    assert Hawkes(bounds={"exponent": 1.25}).fit(events).exponent_ == 1.25
    noise = Hawkes.from_params(1, 0, 1).simulate(500, seed=0)
    assert Hawkes(bounds={"influence": (0.2, None)}).fit(noise).influence_ >= 0.2


def test_the_coal_disasters_have_a_falling_rate_and_no_excitation(data):
    (years,) = columns(data / "coal_mining" / "coal.csv", "date")
    model = Hawkes().fit(years)
    assert model.spectral_radius_ == 0
    assert_allclose(model.background([1870, 1930])[:, 0], [3.1, 0.95], rtol=0.1)


@pytest.mark.parametrize("start", [None, 0.01])
def test_the_miyagi_aftershocks_are_etas_with_a_constant_background(data, start):
    times, magnitudes = columns(data / "miyagi_2003" / "main2003JUL26.csv", "time", "magnitude")
    kept = magnitudes >= 2.5
    model = Hawkes(marks="exp").fit(Events(times[kept], marks=magnitudes[kept], window=(0, 18.68)).between(start))
    assert model.background_.is_constant
    assert model.exponent_ == pytest.approx(1.05, abs=0.15)


def test_the_japan_catalogue_has_omori_decay_and_three_holes(data):
    seconds, magnitudes = columns(data / "japan_earthquakes" / "japanese-earthquakes.csv", "Timestamp", "Mag")
    model = Hawkes(marks="exp").fit(Events(seconds.astype("M8[s]"), marks=magnitudes, unit="days"))
    assert chosen(model) == ("power_law", 1)
    holes = np.array(["2018-06-08", "2018-07-08", "2019-07-08"], "M8[D]")  # each has no event for 15 days
    assert (model.background(holes) < 0.1 * model.baseline_).all()


@pytest.mark.filterwarnings("error")
def test_cascades_show_a_second_time_scale_though_their_sources_have_no_intensity():
    truth = Hawkes.from_params(0, [0.4, 0.4], [5.0, 0.1])
    cascades = truth.simulate(200, n_sequences=1000, seed=0, history=Events([0.0]))
    assert np.sort(Hawkes(baseline=0).fit(cascades).kernel_.decay) == pytest.approx([0.1, 5.0], rel=0.15)
