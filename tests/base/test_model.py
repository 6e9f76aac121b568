"""The rules that every model of events keeps, through every one of its calls."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from pointproc import EventModel, Events, Hawkes, Poisson, load
from pointproc.gp import LGCP
from pointproc.hawkes import Periodic, Piecewise
from pointproc.utils.units import UNITS

MIDNIGHT = np.datetime64("2024-03-06", "us")
HOUR = np.timedelta64(3600, "s")
SOURCE = Hawkes.from_params([0.5, 0.3], [[0.2, 0.4], [0.1, 0.3]], 1.5).simulate(120, seed=0)
TYPES = np.array(["buy", "sell"])[SOURCE.type_codes]
MARKS = np.random.default_rng(0).exponential(0.3, len(SOURCE))
# Whole quarters of an hour put many events on the edges of bins and pieces, where rounding would show.
MOMENTS = MIDNIGHT + (SOURCE.times * 4).astype(int) * HOUR / 4
END = MIDNIGHT + 120 * HOUR
EDGES = END + np.array([0, 1, 7, 30]) * HOUR
PROBES = np.r_[MOMENTS[5:25], MIDNIGHT + np.arange(12, 120, 6) * HOUR]

MODELS = {
    "Hawkes": lambda: Hawkes(method="exact"),
    "power law": lambda: Hawkes(kernel="power_law", marks="exp", method="exact", bounds={"exponent": (1.5, 2)}),
    "piecewise": lambda: Hawkes(1.5, baseline=Piecewise(MIDNIGHT + np.arange(7, 120, 13) * HOUR), method="exact"),
    "periodic": lambda: Hawkes(1.5, baseline=Periodic(24 * HOUR, 8), method="exact"),
    "softplus": lambda: Hawkes(link="softplus", baseline=Piecewise(MIDNIGHT + np.arange(7, 120, 13) * HOUR)),
    "Poisson": lambda: Poisson(MIDNIGHT + np.arange(0, 121, 5) * HOUR),
    "LGCP": lambda: LGCP(bins=MIDNIGHT + np.arange(0, 121, 5) * HOUR, optimize=False),
}
CONTAINERS = [np.asarray, list, pd.Series, pa.array, lambda column: pl.Series(pa.array(column))]
ZONES = ["UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe"]


def training_events(resolution=0):
    return Events(MOMENTS, TYPES, None, MARKS, (MIDNIGHT, END), resolution=resolution, unit="hours", hours="all")


@cache
def fitted(name):
    return MODELS[name]().fit(training_events())


def spelled_otherwise(seed, resolution=0):
    """The same events in another order, unit, origin, zone and container, and a way to spell times for them."""
    rng = np.random.default_rng(seed)
    order, container, zone = rng.permutation(len(MOMENTS)), CONTAINERS[seed % 5], ZONES[seed % 4]

    def in_zone(moments):
        return container(pd.Series(moments).dt.tz_localize("UTC").dt.tz_convert(zone))

    columns = in_zone(MOMENTS[order]), container(TYPES[order]), None, container(MARKS[order])
    options = {"unit": list(UNITS)[seed % 9], "hours": "all", "type_labels": rng.permutation(["buy", "sell"])}
    events = Events(*columns, in_zone([MIDNIGHT, END]), resolution=resolution, **options)
    origin = events.clock.origin - int(rng.integers(10**15))
    events = events.on_clock(replace(events.clock, origin=origin))
    return events, in_zone if seed % 2 else events.clock.to_numbers


def answers(model, events, spell=np.asarray):
    """What each call that takes events gives, with times as hours since midnight."""

    def hours(clock, times):
        return (clock.to_datetimes(times) - MIDNIGHT) / HOUR

    def one(moment):
        return next(iter(spell(np.array([moment]))))

    forecast = model.forecast(events, spell(EDGES), seed=0, n_samples=3)
    steps, coming = model.one_step(events), model.next_event(events)
    found = {
        "log_likelihood": model.log_likelihood(events),
        "score": model.score(events.between(one(PROBES[-5]))),
        "residuals": np.sort(model.residuals(events).values),
        "forecast": forecast.mean,
        "edges": hours(forecast.clock, forecast.edges),
        "one_step": [steps.log_likelihood.sum(), *steps.type_probabilities.sum(axis=0)],
        "expected_time": hours(steps.clock, steps.expected_time)[np.diff(events.times, prepend=-np.inf) > 0],
        "next_event": [*hours(coming.clock, [coming.mean, *coming.interval()]), *coming.type_probabilities],
    }
    if not isinstance(model, Hawkes):
        return found
    future = model.simulate(one(EDGES[-1]), seed=0, history=events)
    stream = model.stream(events).update(spell(EDGES[1:3]), ["sell", "buy"], [0.1, 0.2])
    if model.link == "linear":
        found["gradient"] = model.log_likelihood_and_gradient(events)[1].influence
        found["causes"] = np.sort(model.causes(events).background)
        found["expected_size"] = model.expected_size(events)
    return found | {
        "intensity": model.intensity(events, spell(PROBES)),
        "compensator": model.compensator(events, spell(PROBES)),
        "simulate": hours(future.clock, np.r_[future.history.times, future.times, future.ends]),
        "stream": np.r_[stream.intensity(one(EDGES[-1])), hours(stream.clock, stream.time)],
    }


@pytest.mark.parametrize("name", MODELS)
def test_any_unit_origin_zone_and_container_gives_the_same_answers(name):
    model = fitted(name)
    assert isinstance(model, EventModel)
    expected = answers(model, training_events())
    for seed in range(9):
        for call, value in answers(model, *spelled_otherwise(seed)).items():
            assert value == pytest.approx(expected[call], rel=1e-6, abs=1e-8), (seed, call)


@pytest.mark.parametrize("name", ["Hawkes", "piecewise", "softplus", "Poisson"])
def test_a_fit_depends_on_the_clock_only_by_its_unit(name):
    for seed in range(0, 9, 2):
        events = spelled_otherwise(seed)[0]
        per_hour = UNITS["hours"] / UNITS[events.clock.unit]
        model = MODELS[name]()
        if model.get_params().get("decay"):
            model.set_params(decay=model.decay / per_hour)
        found = model.fit(events).log_likelihood_ + len(events) * np.log(per_hour)
        assert found == pytest.approx(fitted(name).log_likelihood_, abs=1e-3)


@pytest.mark.parametrize("name", ["Hawkes", "periodic", "softplus", "Poisson"])
def test_rounded_times_are_scored_as_they_were_fitted(name):
    events = training_events(resolution=None)
    assert events.resolution == pytest.approx(0.25)
    model = MODELS[name]().fit(events)
    assert model.log_likelihood(events) == model.score(events) == pytest.approx(model.log_likelihood_)


@pytest.mark.parametrize("name", MODELS)
def test_threads_may_share_a_model_and_events(name):
    expected = answers(fitted(name), training_events())
    model, events = copy.deepcopy(fitted(name)), training_events()  # with nothing cached yet
    with ThreadPoolExecutor(6) as pool:
        reports = pool.map(lambda _: model.summary(), range(2))
        for found in pool.map(lambda _: answers(model, events), range(6)):
            np.testing.assert_equal(found, expected)
        assert set(reports) == {fitted(name).summary()}


@pytest.mark.parametrize("name", MODELS)
def test_fitted_arrays_are_read_only_in_every_copy(name, tmp_path):
    model = fitted(name)
    model.save(tmp_path / "model")
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_") and hasattr(model, name)]
    for each in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)), load(tmp_path / "model")):
        values = {name: getattr(each, name) for name in names}
        arrays = {name: value.data if sparse.issparse(value) else value for name, value in values.items()}
        assert not [name for name, array in arrays.items() if isinstance(array, np.ndarray) and array.flags.writeable]
