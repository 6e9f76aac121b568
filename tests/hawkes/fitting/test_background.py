"""The default fit tells a background that varies from excitation. All events are simulated, but for the real sets."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benches.accuracy.backgrounds import DAYS, MONDAY, SHAPES, dated, exponential, simulate
from benches.accuracy.excitation import CASES, ratios, timed_fit
from pointproc import Events, Hawkes, InputError, load
from pointproc.hawkes import Periodic
from pointproc.testing import check_baseline
from tests.hawkes.simulated import exact


def days_of(shape, n_events=2000, branching=0.0, seed=0):
    return simulate(np.random.default_rng(seed), shape, n_events, branching)


@pytest.mark.parametrize("case", [case for case in CASES if "slow" not in case])
def test_the_branching_ratio_is_right(case):
    draw, truth = CASES[case]
    model, _ = timed_fit(draw(np.random.default_rng(0), 2000), "auto")
    assert model.spectral_radius_ == pytest.approx(truth, abs=0.1 if truth else 0.05)


def rhythm_and_trend(days):
    return (1 + 0.3 * np.sin(2 * np.pi * days)) * np.exp(-0.9 * days / DAYS)


def early_step(days):
    return np.where(days > DAYS / 8, 1.8, 1.0)


def two_crests(days):
    return (1 + 0.3 * np.sin(2 * np.pi * days)) * (1 + 0.6 * np.sin(2 * np.pi * 2.1 * days / DAYS))


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("shape", [rhythm_and_trend, early_step, two_crests])
def test_a_slow_component_beside_brief_bursts_does_not_hide_a_background(shape, seed):
    days = simulate(np.random.default_rng(seed), shape, 12_000, 0.6, exponential(DAYS / 60_000))
    assert Hawkes().fit(dated(days)).spectral_radius_ == pytest.approx(0.6, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_a_ramp_from_nothing_is_no_critical_process(seed):
    assert Hawkes().fit(dated(days_of("ramp from 0", 20_000, seed=seed))).spectral_radius_ == 0


@pytest.mark.parametrize("seed", [1, 5, 7])
def test_a_brief_job_by_the_clock_is_found_in_plain_numbers(seed):
    events = Events(days_of("nightly job", 2400, seed=seed), window=(0, DAYS))
    assert Hawkes().fit(events).spectral_radius_ < 0.1


def test_a_background_does_not_close_in_on_simultaneous_rows():
    counts = [3, 2, 12, 71, 20, 8, 4, 336, 4, 5, 47, 3, 8, 95, 3, 3, 17, 20, 1, 34]
    dates = np.datetime64("2024-04-01") + np.arange(20).repeat(counts)
    model = Hawkes().fit(Events(dates, unit="days"))
    assert model.background(dates).max() < 10 * max(counts)


def test_a_slow_kernel_is_not_taken_for_a_trend():
    default, plain = ratios("constant, slow kernel (6 hours)", 2000, range(11)).T
    assert np.median(default - plain) == pytest.approx(0, abs=0.01)
    assert default.min() > 0.5


@pytest.mark.parametrize("shape", ["office hours on workdays", "short outages"])
def test_edges_are_placed_on_large_data(shape):
    assert Hawkes().fit(dated(days_of(shape, 100_000))).spectral_radius_ < 0.05


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ("office hours", "with a daily rhythm,"),
        ("weekly rhythm", "with a weekly rhythm,"),
        ("trend", "with a smooth trend,"),
        ("level shift", "with a step up at 2024-04-17"),
        ("outage", "with an outage from 2024-04-12"),
    ],
)
def test_the_background_is_the_true_one_and_is_named(shape, words):
    events = dated(days_of(shape, 4000))
    model = Hawkes().fit(events)
    days = np.random.default_rng(0).uniform(0, DAYS, 5000)
    levels = SHAPES[shape](days) / SHAPES[shape](days).mean()
    assert model.baseline_ == pytest.approx([len(events) / DAYS / 24], rel=1e-3)
    found = model.background(MONDAY + (days * 86_400e6).astype("m8[us]"))[:, 0] / model.baseline_
    assert np.abs(found - levels).mean() < 0.05
    assert words in model.summary()
    assert "no excitation" in model.summary()


def test_a_rhythm_goes_on_beyond_the_window_and_a_trend_keeps_its_last_level():
    model = Hawkes().fit(dated(days_of(lambda days: SHAPES["office hours"](days) * SHAPES["level shift"](days), 8000)))
    times = MONDAY + np.timedelta64(DAYS + 70, "D") + np.array([3, 12], "m8[h]")
    night, noon = model.background(times)[:, 0]
    assert noon == pytest.approx(model.background(times - np.timedelta64(71, "D"))[1, 0])
    assert noon / night == pytest.approx(10, rel=0.15)


def test_an_event_in_an_outage_is_not_impossible():
    model = Hawkes().fit(dated(days_of("outage")))
    assert np.isfinite(model.log_likelihood(dated(days_of("constant", seed=1))))


def new_york_trades(n_events):
    """Poisson trades from 09:30 to 16:00 local time, busiest at the open, across the change of clocks in March."""
    rng = np.random.default_rng(0)
    hours = 9.5 + 6.5 * rng.beta(0.7, 1, n_events)
    local = pd.Timestamp("2024-02-26") + pd.to_timedelta(rng.integers(28, size=n_events) * 24 + hours, "h")
    return local.tz_localize("America/New_York")


@pytest.mark.parametrize("hours", ["all", ("09:30", "16:00")])
def test_a_rhythm_follows_the_local_clock(hours):
    model = Hawkes().fit(Events(new_york_trades(6000), hours=hours))
    assert model.spectral_radius_ < 0.05
    mornings = pd.to_datetime(["2024-03-05 09:45", "2024-03-12 09:45", "2024-11-12 09:45"]).tz_localize(
        "America/New_York"
    )
    assert np.ptp(model.background(mornings)) == 0


def test_periodic_follows_the_local_clock_and_counts_only_watched_pieces():
    events = Events(new_york_trades(6000), hours=("09:30", "16:00"), unit="hours")
    model = exact(1.0, baseline=Periodic(24, 48), bounds={"influence": 0}).fit(events)
    slots = (events.clock.local_seconds(events.times) % 86_400 // 1800).astype(int)
    assert_allclose(model.baseline_[19:32, 0], np.bincount(slots)[19:32] / 14, rtol=1e-6)
    assert model.aic_ == pytest.approx(2 * (13 - model.log_likelihood_))


def test_a_periodic_baseline_simulates_and_forecasts_through_a_change_of_clocks():
    events = Events(new_york_trades(6000), hours="all", unit="hours")
    model = exact(1.0, baseline=Periodic(24, 48), bounds={"influence": 0}).fit(events)
    runs = model.simulate(24 * 21, 20, seed=0)
    hours = runs.clock.local_seconds(runs.times) % 86_400 / 3600
    assert 9.5 <= hours.min() < hours.max() < 16
    assert not model.residuals(runs).rejected
    autumn = pd.to_datetime(["2024-11-03 00:00", "2024-11-03 09:30", "2024-11-03 16:00"]).tz_localize(
        "America/New_York"
    )
    day = model.baseline_.sum() / 2
    assert_allclose(model.forecast(events, autumn, n_samples=1).mean.ravel(), [0, day], atol=0.01 * day)


def test_dates_without_a_time_of_day_give_no_daily_rhythm():
    dates = MONDAY + np.random.default_rng(0).choice(20_000, 300, replace=False).astype("m8[D]")
    assert Hawkes().fit(Events(dates, hours="all")).background_.is_constant


def test_one_burst_is_no_weekly_rhythm():
    rng = np.random.default_rng(0)
    model = Hawkes().fit(dated(np.r_[rng.uniform(0, DAYS, 2000), rng.uniform(6.5, 6.7, 60)]))
    assert "rhythm" not in model.comparison_[0]["background"]


@pytest.mark.parametrize("options", [{"kernel": "free"}, {"kernel": "power_law"}, {"n_components": 2}, {"decay": 0.1}])
@pytest.mark.filterwarnings("ignore::pointproc.ConvergenceWarning")
def test_no_kernel_counts_a_trend_as_children(options):
    events = dated(days_of("trend"))
    assert exact(**options).fit(events).spectral_radius_ > 0.5
    assert Hawkes(**options).fit(events).spectral_radius_ < 0.05


def test_a_baseline_that_is_given_is_kept():
    events = dated(days_of("daily rhythm"))
    model = Hawkes(baseline="constant", kernel="exp").fit(events)
    assert model.log_likelihood_ == pytest.approx(exact().fit(events).log_likelihood_)


def test_the_result_does_not_depend_on_the_unit_or_the_origin():
    days = days_of("three steps", branching=0.3)
    first, second = (Hawkes().fit(Events(a + b * days, window=(a, a + b * DAYS))) for a, b in ((0, 1), (1e6, 1e3)))
    assert_allclose(second.influence_, first.influence_, rtol=1e-4)
    assert_allclose(1e3 * second.background(1e6 + 1e3 * days), first.background(days), rtol=1e-3)


@pytest.fixture(scope="module")
def rich():
    """Two types with backgrounds of their own, and its events."""
    events = CASES["2 types, each its own, excited"][0](np.random.default_rng(1), 3000)
    return Hawkes().fit(events), events


def test_each_type_gets_its_own_background(rich):
    model, _ = rich
    times = MONDAY + np.array([17 * 24 + 3, 17 * 24 + 12, 3 * 24 + 12], "m8[h]")
    night, noon, early_noon = model.background(times)
    assert noon / night == pytest.approx([10, 1], rel=0.35)
    assert noon / early_noon == pytest.approx([1, 6], rel=0.35)


def test_a_learned_background_keeps_the_contract(rich):
    check_baseline(rich[0].background_, end=24 * DAYS)


def test_the_slopes_in_a_learned_background_are_exact(rich):
    model, events = rich
    background, step = (
        model.background_,
        np.random.default_rng(0).normal(0, 1e-5, len(model.background_.values["background_coefficients"])),
    )

    def at(change):
        form = background.with_values({"background_coefficients": background.background_coefficients + 0.1 + change})
        return Hawkes.from_params(model.baseline_, model.influence_, model.decay_, baseline_form=form)

    plain = Events(events.times, events.type_codes, window=events.window)
    slopes = at(0).log_likelihood_and_gradient(plain)[1].background_coefficients
    assert slopes @ step == pytest.approx(
        (at(step).log_likelihood(plain) - at(-step).log_likelihood(plain)) / 2, rel=1e-5
    )


def test_copies_of_a_learned_background_are_whole(rich, tmp_path):
    model, events = rich
    model.save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.summary() == model.summary()
        assert copy.log_likelihood(events) == pytest.approx(model.log_likelihood_, abs=1e-6)
    with pytest.raises(InputError, match="same types"):
        Hawkes(baseline=model.background_).fit(dated(days_of("trend")))


def test_sequences_that_begin_at_different_times_get_a_trend_by_age():
    rng = np.random.default_rng(0)
    starts, sequences = rng.uniform(0, 1000, 100), rng.integers(100, size=3000)
    ages = rng.exponential(2, 3000) % 10
    model = Hawkes().fit(Events(starts[sequences] + ages, sequences=sequences, window=(starts, starts + 10)))
    assert model.spectral_radius_ < 0.05
    assert_allclose(model.background([0.5, 4.5])[:, 0], 15 * np.exp([-0.25, -2.25]), rtol=0.12)


def test_a_known_sequence_is_forecast_at_its_own_level():
    events = CASES["50 unequal sequences"][0](np.random.default_rng(0), 20_000)
    model, sizes = Hawkes().fit(events), np.diff(events.offsets)
    for position in (sizes.argmin(), sizes.argmax()):
        history = events.take_sequences(position)
        mean = model.forecast(history, history.ends[0] + np.array([0, 24 * DAYS]), n_samples=1).mean.item()
        assert mean == pytest.approx(sizes[position], rel=0.15)


def test_windows_that_are_cut_to_their_events_give_no_spike_at_their_ends():
    rng = np.random.default_rng(0)
    sequences = rng.integers(200, size=3000)
    events = Events(rng.uniform(0, 5000, 200)[sequences] + rng.uniform(0, 15, 3000), sequences=sequences, window="each")
    assert Hawkes().fit(events).comparison_[0]["background"] == "constant"
