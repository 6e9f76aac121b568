"""Covariates in the baseline: against plain sums, a known truth, and published effects."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from pointproc import Events, Hawkes, InputError, load
from pointproc.hawkes import Covariates, Periodic, Piecewise
from pointproc.hawkes.baselines import Constant
from pointproc.testing import check_baseline

STEP = 0.25  # every change in the plain comparison lies on this grid


def weather(end, seed=0, step=3.0):
    rng, times = np.random.default_rng(seed), np.arange(0, end, step)
    return {"time": times, "rain": rng.random(len(times)) < 0.3, "pressure": rng.normal(1000, 10, len(times))}


def truth(frame, effects=None, rates=0.5, influence=0.4):
    effects = effects or {"rain": 0.8, "pressure": -0.03}
    centred = frame | {"pressure": frame["pressure"] - 1000}
    return Hawkes.from_params(rates, influence, 3.0, baseline_form=Covariates(centred, effects))


@pytest.fixture(scope="module")
def fitted():
    frame = weather(3000)
    events = truth(frame).simulate(3000, seed=0)
    return Hawkes().fit(events, covariates=frame), events, frame


@pytest.mark.parametrize("rest", [Constant(), Piecewise([4.5]), Periodic(3.0, 2)], ids=repr)
@pytest.mark.parametrize("effects", [{"x": 0.7, "y": -0.4}, {"x": [0.7, -0.2], "y": 0.3}], ids=["shared", "by type"])
def test_the_likelihood_is_that_of_plain_sums(rest, effects):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"time": [0, 2.25, 7, -1, 5.5], "sequence": list("aaabb"), "x": rng.normal(size=5)})
    frame["y"] = rng.normal(size=5)
    rates = rng.uniform(0.5, 1, (rest.prepared(None).n_pieces, 2))
    times = np.r_[rng.uniform(0, 3, 10), rng.uniform(4, 10, 18), 2.25, 5.5]
    events = Events(times, rng.integers(2, size=30), rng.choice(["b", "a"], 30), window=(0, 10), unobserved=[(3, 4)])
    plain = Hawkes.from_params(rates, np.full((2, 2), 0.2), 2.0, baseline_form=rest)

    def by_hand(effects):
        def background(sequence, time):
            row = frame[(frame.sequence == sequence) & (frame.time <= time)].iloc[-1]
            return plain.background([time])[0] * np.exp(row.x * effects[0] + row.y * effects[1])

        excited = Hawkes.from_params([0, 0], np.full((2, 2), 0.2), 2.0)
        value = 0.0
        for at, sequence in enumerate(events.sequence_labels):
            own = events.take_sequences(at)
            added = excited.intensity(own, own.times)
            value += sum(
                np.log(background(sequence, t) + more)[k]
                for t, k, more in zip(own.times, own.types, added, strict=True)
            )
            value -= STEP * sum(background(sequence, t).sum() for t in np.arange(0, 10, STEP) if not 3 <= t < 4)
            value -= np.diff(excited.compensator(own, [0, 3, 4, 10]), axis=0)[::2].sum()
        return value

    form = Covariates(frame.sample(frac=1, random_state=0), effects, rest)
    model = Hawkes.from_params(rates, np.full((2, 2), 0.2), 2.0, baseline_form=form)
    given, (value, gradient) = model.background_.effects, model.log_likelihood_and_gradient(events)
    assert value == pytest.approx(by_hand(given))
    direction = rng.normal(size=given.shape)
    slope = (by_hand(given + 1e-6 * direction) - value) / 1e-6
    assert gradient.covariate_effects @ direction.ravel() == pytest.approx(slope, rel=1e-4)
    steps, first = model.one_step(events), events.take_sequences(0)
    assert steps.log_likelihood.sum() + steps.remainder == pytest.approx(value)
    assert steps.expected_time[1] == pytest.approx(model.next_event(first.between(end=first.times[0])).mean)


def test_the_contract_of_baselines():
    check_baseline(Covariates(weather(100), {"rain": 1.0}, Piecewise([40.0])), end=100)


def test_effects_are_found_with_intervals_and_the_baseline_is_the_mean_rate(fitted):
    model, events, frame = fitted
    lower, upper = model.interval("covariate_effects", 0.99)
    for name, effect in {"rain": 0.8, "pressure": -0.03}.items():
        assert lower[name] < effect < upper[name]
        assert model.covariate_effects_[name] == pytest.approx(effect, rel=0.2)
    assert model.spectral_radius_ == pytest.approx(0.4, abs=0.05)
    assert model.background(frame["time"]).mean() == pytest.approx(model.baseline_.item())
    assert model.log_likelihood(events) == pytest.approx(model.log_likelihood_)
    assert "covariate_effects[pressure]" in model.summary()
    assert not model.residuals().rejected


def test_an_effect_stays_finite_where_a_value_has_no_immigrants():
    frame, times = {"time": [0, 90], "holiday": [0, 1]}, np.random.default_rng(0).uniform(0, 90, 20)
    model = Hawkes().fit(Events(times, window=(0, 100)), covariates=frame)
    lower, upper = model.interval("covariate_effects")
    assert lower["holiday"] < model.covariate_effects_["holiday"] < 0 < upper["holiday"]
    assert model.log_likelihood(Events(times, window=(0, 100))) == pytest.approx(model.log_likelihood_)


def test_a_thin_network_takes_covariates():
    frame = weather(300)
    events = truth(frame, {"rain": 1.0}, [0.1] * 15, 0.4 * np.eye(15, k=1)).simulate(300, seed=0)
    model = Hawkes().fit(events, covariates=frame)
    assert model.covariate_effects_["rain"] == pytest.approx(1, abs=0.2)
    assert model.log_likelihood(events) == pytest.approx(model.log_likelihood_, abs=1e-6)


def test_effects_by_type():
    frame = weather(3000)
    events = truth(frame, {"rain": [1.0, -1.0]}, [0.5, 0.5], np.eye(2) * 0.3).simulate(3000, seed=0)
    model = Hawkes(covariates_by="type").fit(events, covariates=pa.table(frame))
    assert_allclose(model.covariate_effects_["rain"], [1, -1], atol=0.25)
    assert model.interval("covariate_effects")[0]["pressure"].shape == (2,)


def test_a_rhythm_that_goes_with_a_covariate_is_not_taken_for_its_effect(tmp_path):
    times = np.arange(0, 2400, 3.0)
    daylight = np.where(times % 24 < 12, -0.7, 0.7)
    frame = {"time": times, "heat": daylight + np.random.default_rng(0).normal(0, 0.6, len(times))}
    form = Covariates(frame | {"daylight": daylight}, {"heat": 0.5, "daylight": 1.0})
    events = Hawkes.from_params(0.6, 0.4, 3.0, baseline_form=form).simulate(2400, seed=0)
    assert Hawkes(method="exact").fit(events, covariates=frame).covariate_effects_["heat"] > 0.85
    model = Hawkes().fit(events, covariates=frame)
    assert model.covariate_effects_["heat"] == pytest.approx(0.5, abs=0.1)
    assert not model.residuals(model.simulate(2400, seed=1)).rejected
    assert "background_coefficients" not in model.summary()

    baseline, step = model.background_, np.full(len(model.background_.rest.background_coefficients), 1e-6)
    nudged = replace(
        baseline,
        rest=baseline.rest.with_values({"background_coefficients": baseline.values["background_coefficients"] + step}),
    )
    other = Hawkes.from_params(model.baseline_, model.influence_, model.decay_, baseline_form=nudged)
    part = events.between(100, 333)
    value, gradient = model.log_likelihood_and_gradient(part)
    assert other.log_likelihood(part) - value == pytest.approx(gradient.background_coefficients @ step, rel=1e-3)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").log_likelihood(part) == value


def test_forecasts_and_scores_take_later_values(fitted, tmp_path):
    model, events, _ = fitted
    model.save(tmp_path / "model")
    future = pl.DataFrame({"time": [3000, 3100], "pressure": [1000.0, 1000.0], "rain": [0, 1], "unused": ["a", "b"]})
    edges, ratio = [3020, 3100, 3120, 3200], np.exp(model.covariate_effects_["rain"])
    for each in (model, load(tmp_path / "model")):
        forecast = each.forecast(events, edges, seed=0, n_samples=200, covariates=future)
        assert forecast.mean[2] / forecast.mean[0] == pytest.approx(ratio, rel=0.01)
        assert_allclose(forecast.samples.mean(axis=0), forecast.mean, rtol=0.06)
    informed = model.with_covariates(future)
    assert informed.log_likelihood(events) == model.log_likelihood(events)
    later = informed.simulate(3200, seed=0, history=events)
    assert (
        model.log_likelihood(later, covariates=future) == informed.log_likelihood(later) > model.log_likelihood(later)
    )
    assert model.forecast(events, edges, n_samples=1).mean[[0, 2]].std() < 0.01  # the last values hold


def test_date_times_and_counts(fitted):
    model, events, frame = fitted

    def dates(hours):
        return pd.Timestamp("2024-01-01", tz="Europe/Paris") + pd.to_timedelta(hours, "h")

    dated = Events(dates(events.times), window=dates(np.array([0, 3000])), unit="days")
    by_date = pd.DataFrame(frame).assign(time=dates(frame["time"])).set_index("time")
    in_days = Hawkes(method="exact").fit(dated, covariates=by_date)
    assert in_days.covariate_effects_ == pytest.approx(model.covariate_effects_, rel=1e-3)
    part = Events(dates(events.times[500:]), window=dates(np.array([events.times[499], 3000])), unit="hours")
    assert in_days.log_likelihood(part, covariates=by_date) == pytest.approx(in_days.log_likelihood(part))
    edges = np.arange(0, 3000.1, 0.5)
    counted = Hawkes().fit(Events.from_counts(np.histogram(events.times, edges)[0], edges), covariates=frame)
    assert counted.covariate_effects_ == pytest.approx(model.covariate_effects_, rel=0.1)


def test_each_sequence_has_its_own_values():
    frame = {"time": np.zeros(40), "sequence": np.arange(40), "size": np.linspace(-1, 1, 40)}
    source = Hawkes.from_params(1.0, 0.3, 5.0, baseline_form=Covariates(frame, {"size": 1.0}))
    model = Hawkes().fit(source.simulate(50, 40, seed=0), covariates=frame)
    assert model.covariate_effects_["size"] == pytest.approx(1, abs=0.12)
    new = Events([1.0], sequences=["new"], window=(0, 2))
    with pytest.raises(InputError, match="no row for the sequence 'new'"):
        model.log_likelihood(new)
    large, small = (
        model.forecast(
            new, [5, 50], covariates={"time": [0], "sequence": ["new"], "size": [size]}, uncertainty=False
        ).mean.item()
        for size in (1, 0)
    )
    assert large / small == pytest.approx(np.exp(model.covariate_effects_["size"]), rel=1e-3)


@pytest.mark.parametrize(
    ("options", "changes", "message"),
    [
        ({}, {"time": [1, 2, 3]}, "begin at 1, after the window's start, 0"),
        ({}, {"time": [0, 2, 2]}, "two rows with different values for the time 2"),
        ({}, {"x": [1, np.nan, 2]}, r"covariates\['x'\]"),
        ({}, {"x": ["wet", "dry", "wet"]}, "For categories"),
        ({}, {"y": [4, 4, 4]}, "'y' never changes"),
        ({}, {"y": [3, 1, 5]}, "'y' follows from the ones before it"),
        ({}, {"sequence": list("aab")}, "the events have no labels"),
        ({"baseline": "fading"}, {}, "covariates with the fading baseline"),
        ({"method": "approx", "decay": 1.0}, {}, "with covariates"),
        ({"covariates_by": "type", "baseline": "auto"}, {}, "does not support"),
    ],
)
def test_refusals(options, changes, message):
    frame = {"time": [0, 2, 4], "x": [1, 0, 2]} | changes
    with pytest.raises(InputError, match=message):
        Hawkes(**options).fit(Events([1.0, 3, 5], window=(0, 6)), covariates=frame)


def test_the_published_effects_on_meningococcal_disease(data):
    cases = pl.read_csv(data / "imd_meningococcal/cases.csv", null_values=["NA"]).drop_nulls("agegrp")
    starts = pl.read_csv(data / "imd_meningococcal/months.csv")["start"].to_numpy()
    years = starts / 365
    frame = {"time": starts, "trend": years - 3.5, "sin": np.sin(2 * np.pi * years), "cos": np.cos(2 * np.pi * years)}
    events = Events.from_frame(cases, type="type", window=(0, 2557))
    effects = Hawkes(bounds={"influence": 0}).fit(events, covariates=frame).covariate_effects_
    assert effects == pytest.approx({"trend": -0.0444, "sin": 0.2733, "cos": 0.3509}, abs=0.001)
