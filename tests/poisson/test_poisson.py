import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from benches.accuracy import lgcp as simulated
from pointproc import Events, load
from pointproc.events import binning
from pointproc.poisson import Poisson, simulate_intensity


def test_the_homogeneous_fit():
    model = Poisson().fit(Events([1, 2], window=(0, 4)))
    assert model.rate_ == 0.5
    assert model.log_likelihood_ == pytest.approx(-3.386294361)
    assert_allclose(model.residuals(Events([1, 2], window=(0, 4))).values, [0.5, 0.5])


def test_a_rate_for_each_bin_and_type():
    events = Events([0, 0.5, 1, 3], ["a", "a", "b", "a"], window=(0, 3))
    model = Poisson([0, 1, 3]).fit(events)
    assert_allclose(model.rate_, [[2, 0], [0.5, 0.5]])
    assert model.log_likelihood_ == pytest.approx(2 * np.log(2) + 2 * np.log(0.5) - 4)
    assert_allclose(model.intensity([-1, 9]), model.rate_)
    assert_allclose(model.forecast(events, [0.5, 2, 10]).mean, [[1.5, 0.5], [4, 4]])


def test_unobserved_intervals_are_left_out():
    events = Events([0.5, 1.5, 1.6, 3.5], window=(0, 4))
    model = Poisson().fit(events, unobserved=[(1, 2.5), (2, 3)])
    assert model.rate_ == 1
    assert model.log_likelihood_ == pytest.approx(-2)
    assert_allclose(model.residuals(events).values, [0.5, 1])


quarters = st.integers(0, 40).map(lambda n: n / 4)
spans = st.tuples(quarters, quarters).map(sorted)


@given(st.lists(spans, min_size=1, max_size=3), st.lists(spans, max_size=3), st.booleans())
def test_binning_equals_counting_by_quarters(windows, unobserved, apart):
    middles, edges = np.arange(40) / 4 + 1 / 8, np.array([0, 1, 2.5, 3, 7, 10])
    inside = np.array([(a < middles) & (middles < b) for a, b in windows])
    sequence, at = np.nonzero(inside)
    events = Events(
        middles[at], None, sequence, window=tuple(np.transpose(windows)), sequence_labels=range(len(windows))
    )
    for a, b in unobserved:
        inside &= (middles < a) | (b < middles)
    expected = np.add.reduceat(inside.astype(float), (4 * edges[:-1]).astype(int), axis=1)
    expected = expected if apart else expected.sum(axis=0, keepdims=True)
    counts, exposure = binning.tally(
        events, edges, binning.Gaps.read(unobserved, events.sequence_labels, events.clock), apart
    )
    assert_allclose([counts[:, 0], 4 * exposure], [expected, expected])


def test_simulation_gives_back_its_rates():
    truth = Poisson.from_params([[1, 4], [3, 0]], edges=[0, 2, 5])
    events = truth.simulate(5, n_sequences=2000, seed=0)
    assert_allclose(Poisson([0, 2, 5]).fit(events).rate_, truth.rate_, rtol=0.05)
    assert not truth.residuals(events).rejected
    assert "Try LGCP" in Poisson().fit(events).summary()


@pytest.mark.parametrize("n_events", [30, 1000])
def test_forecasts_cover_although_the_rate_is_estimated(n_events):
    assert 0.86 <= simulated.forecast_coverage(Poisson, n_events, seeds=150) <= 0.95


def test_a_forecast_has_the_variance_of_each_bins_own_count():
    events = Events(np.r_[np.linspace(0, 0.9, 40), 1.2, 1.4, 1.6, 1.8], window=(0, 4))
    model = Poisson([0, 1, 2, 3, 4]).fit(events, unobserved=[(3, 4)])
    samples = model.forecast(None, [0, 0.5, 1, 2, 3, 4], seed=0, n_samples=40_000).samples[..., 0]
    assert_allclose(samples.mean(axis=0), [20, 20, 4, 0.5, 44 / 3], rtol=0.03)
    assert_allclose(samples.var(axis=0), [30, 30, 8, 1, 44 / 3 + 44 / 9], rtol=0.05)
    assert samples[:, :2].sum(axis=1).var() == pytest.approx(80, rel=0.05)
    given = Poisson.from_params(40).forecast(None, [0, 1], seed=0, n_samples=40_000)
    assert given.samples.var() == pytest.approx(40, rel=0.05)


def test_thinning_any_intensity():
    events = simulate_intensity(lambda t: 3 * t**2, 3, 1, n_sequences=20_000, seed=0)
    assert len(events) / 20_000 == pytest.approx(1, abs=0.03)
    assert events.times.mean() == pytest.approx(0.75, abs=0.01)


def test_reports_and_files(tmp_path):
    days = np.array(["2020-01-01T03", "2020-01-02T10", "2020-01-05T03"], "datetime64[h]")
    for model in Poisson(2).fit(Events(days, unit="days")), Poisson.from_params(2.0):
        model.save(tmp_path / "model")
        copy = load(tmp_path / "model")
        assert json.dumps(copy.to_dict()) == json.dumps(model.to_dict())
        assert copy.summary() == model.summary()
        assert copy.plot(Figure().subplots()).lines[0].get_ydata().max() == model.rate_.max()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: Poisson().simulate(1), "not fitted"),
        (lambda: Poisson.from_params(-1), "not be negative"),
        (lambda: Poisson.from_params([1, 2], [0, 1]), "a row for each of 1 bins"),
        (lambda: Poisson.from_params(1).simulate(1e12), "more than the limit"),
        (lambda: Poisson().fit([1, 2], [(0, 3)]), "nothing to fit"),
        (lambda: simulate_intensity(lambda t: t, 1, 100, seed=0), "between 0 and bound=1"),
    ],
)
def test_bad_input(use, message):
    with pytest.raises(ValueError, match=message):
        use()


def test_types_without_events_do_not_inflate_a_forecast_of_the_total():
    events = Events(np.linspace(0.1, 0.9, 20), np.arange(20), type_labels=range(100), window=(0, 1))
    assert Poisson().fit(events).forecast(events, [1, 2], seed=0).total().samples.mean() == pytest.approx(20.5, abs=0.6)
