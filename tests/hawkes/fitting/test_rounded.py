"""The default fit of simulated times that were rounded, and of real trades."""

import pickle

import numpy as np
import polars as pl
import pytest

from pointproc import Events, Hawkes, load
from pointproc.hawkes.likelihood import rounded_part
from tests.hawkes.simulated import exact, floored, network

A_TO_B = Hawkes.from_params([0.1, 0.1], [[0, 0.5], [0, 0]], 1.0)
ONE = Hawkes.from_params(0.1, 0.5, 1.0)


@pytest.mark.parametrize("tick", [1, 3])
def test_rounding_neither_reverses_an_influence_nor_slows_the_kernel(tick):
    events = floored(A_TO_B.simulate(60_000, seed=0), tick)
    model, plain = Hawkes().fit(events), exact().fit(events)
    assert model.influence_[1, 0] < 0.03 < plain.influence_[1, 0]
    assert model.decay_ == pytest.approx(1, rel=0.1)
    assert plain.decay_ < 0.8
    assert model.kernel_.n_slots == 1
    assert "drawn within their ticks" in model.summary()


def test_intervals_hold_the_decay_at_a_coarse_tick():
    models = [Hawkes().fit(floored(ONE.simulate(2000, seed=seed), 10)) for seed in range(4)]
    intervals = np.array([model.interval("decay") for model in models])
    assert np.all((intervals[:, 0] > 0.2) & (intervals[:, 0] < 1) & (intervals[:, 1] > 1))


def test_intervals_count_what_a_coarse_tick_hides(tmp_path):
    unrounded = ONE.simulate(8000, seed=0)
    events = floored(unrounded, 6)
    model, knowing = Hawkes().fit(events), Hawkes().fit(unrounded)
    lower, upper = model.interval("decay")
    assert upper - lower > 1.5 * np.ptp(knowing.interval("decay"))
    error_of_wait = model.standard_errors().decay / model.decay_**2  # in which the likelihood is normal
    assert error_of_wait == pytest.approx((1 / lower - 1 / upper) / 4, rel=0.2)
    model.save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.interval("decay") == (lower, upper)
        assert copy.score(events) == pytest.approx(model.log_likelihood_)


def test_doubled_rows_on_a_fine_clock_are_simultaneous():
    times = floored(Hawkes.from_params(0.5, 0.5, 1.0).simulate(10_000, seed=0), 0.001).times
    model = Hawkes().fit(np.r_[times, times[::10]])
    assert model.decay_ == pytest.approx(1, rel=0.15)
    assert model.influence_ == pytest.approx(0.5, abs=0.04)
    assert "simultaneous" in model.summary()
    assert len(model.residuals()) == len(np.unique(times))


def test_trades_show_no_time_scale_finer_than_their_clock(data):
    trades = pl.read_csv(data / "trades_highfrequency/taq_trades.csv.gz", try_parse_dates=True)["time"][1000:6000]
    model = Hawkes().fit(Events(trades))
    assert "simultaneous" in model.summary()
    assert np.max(model.kernel_.decay) < 1000


def test_dates_with_a_weekly_rhythm_show_no_excitation():
    days = np.arange(700)
    counts = np.random.default_rng(0).poisson(np.where(days % 7 < 5, 4, 1))
    model = Hawkes().fit(Events(np.datetime64("2024-04-01") + days.repeat(counts), unit="days"))
    assert model.spectral_radius_ == 0


def test_hundreds_of_events_in_unequal_bins():
    edges = np.cumsum(np.r_[0, np.tile([0.7, 1.3], 100)])
    counts = np.histogram(Hawkes.from_params(50, 0.6, 1.0).simulate(200, seed=0).times, edges)[0]
    model = Hawkes(baseline="constant").fit(Events.from_counts(counts, edges))
    for name, truth in (("decay", 1), ("spectral_radius", 0.6)):
        lower, upper = model.interval(name)
        assert truth / 3 < lower < truth < upper < 3 * truth


def test_a_tick_far_below_the_kernel_is_only_spread():
    events = floored(ONE.simulate(20_000, seed=0), 0.05)
    assert events.resolution == pytest.approx(0.05)
    assert Hawkes().fit(events).decay_ == pytest.approx(exact().fit(events).decay_, rel=1e-5)


def test_large_data_learn_the_kernel_on_a_part(monkeypatch):
    monkeypatch.setattr(rounded_part, "LEAST_EVENTS", 6000)
    events = floored(ONE.simulate(25_000, 4, seed=0), 2).between(100)
    model = Hawkes().fit(events)
    assert "was learned on" in model.summary()
    assert model.decay_ == pytest.approx(1, rel=0.1)
    assert model.score(events) == pytest.approx(model.log_likelihood_)


def test_a_thin_network_does_not_confirm_its_own_noise():
    truth = network(12, 2)
    model = Hawkes().fit(floored(truth.simulate(300, seed=0), 2 / 3))
    assert "shrunk" in model.summary()
    assert model.decay_ == pytest.approx(1.5, rel=0.2)
    assert model.spectral_radius_ == pytest.approx(truth.spectral_radius_, abs=0.1)
    sources, targets = model.influence_graph(0.05).nonzero()
    assert len(sources) >= 8
    assert np.mean(truth.influence_[sources, targets] == 0) <= 0.15


def test_held_out_scores_prefer_the_true_decay_and_residuals_accept_it():
    test = floored(ONE.simulate(20_000, seed=0), 3).between(5000)
    scores = {decay: Hawkes.from_params(0.1, 0.5, decay).score(test) for decay in (0.25, 0.5, 1.0, 2.0, 4.0)}
    assert max(scores, key=scores.get) == 1
    assert not ONE.residuals(test).rejected
    assert ONE.residuals(test.spread()).rejected
