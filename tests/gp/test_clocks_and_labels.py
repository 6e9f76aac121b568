"""Results do not depend on where time starts, or on how a label is spelled."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pointproc import Events, load
from pointproc.gp import LGCP, GPPoisson, GPRegressor
from pointproc.gp.kernels import RBF, Coregional, Linear, PerTask
from pointproc.poisson import Poisson

RNG = np.random.default_rng(0)
TIMES = 10 * RNG.beta(2, 5, 300)
OWNERS = RNG.choice(3, 300, p=[0.1, 0.2, 0.7])
DAYS = np.array(["2020-01-01", "2020-01-02", "2020-01-03"], "datetime64[D]")
LABELS = {
    "days": DAYS,
    "nanoseconds": DAYS.astype("datetime64[ns]") + np.timedelta64(1, "h"),
    "dates": DAYS.astype(object),
    "timestamps": np.array(list(pd.to_datetime(DAYS, utc=True)), object),
    "durations": DAYS - DAYS[0],
    "tuples": pd.Series([(1, "a"), (1, "b"), (2, "a")]).to_numpy(),
    "mixed": np.array([1, "1", "b"], object),
}


def dated(hours):
    return np.datetime64("2020-03-01") + (np.asarray(hours) * 3600e6).astype("timedelta64[us]")


def watched(**labels):
    return Events(TIMES, window=(0, 10), **labels)


def reloaded(model, folder):
    model.save(folder / "model")
    return load(folder / "model")


@pytest.mark.parametrize("kind", [Poisson, LGCP])
@pytest.mark.parametrize("move", [lambda t: t + 1851, lambda t: t - 20, dated])
def test_a_simulation_is_on_the_models_clock(kind, move):
    plain = kind(bins=20).fit(watched())
    moved = kind(bins=20).fit(Events(move(TIMES), window=(move(0), move(10)), unit="hours"))
    expected, simulated = plain.simulate(10, 3, seed=1), moved.simulate(move(10), 3, seed=1)
    assert simulated.clock == moved.clock_
    assert_allclose(simulated.window, moved.edges_[[0, -1]])
    assert_allclose(simulated.times - moved.edges_[0], expected.times, atol=1e-6)
    assert_allclose(moved.residuals(simulated).values, plain.residuals(expected).values, atol=1e-4)
    assert_allclose(moved.simulate(dt.timedelta(hours=10), 3, seed=1).times, simulated.times)
    if kind is Poisson:
        assert moved.log_likelihood(simulated) == pytest.approx(plain.log_likelihood(expected))
    with pytest.raises(ValueError, match="after the start of the model's window"):
        moved.simulate(move(-1))


def test_a_simulated_task_is_tested_against_its_own_intensity():
    model = LGCP(bins=20, tasks="sequences").fit(watched(sequences=OWNERS))
    one, repeats = (model.simulate(10, n, seed=0, task=2) for n in (1, 3))
    assert_allclose(model.residuals(one).values, model.residuals(one, task=2).values)
    assert model.residuals(repeats, task=2).values.mean() == pytest.approx(1, abs=0.2)
    assert model.residuals(repeats, task=0).rejected


def test_task_names_the_sequence_of_a_history():
    model = LGCP(bins=20, tasks="sequences").fit(watched(sequences=OWNERS))
    early = TIMES[TIMES < 1]
    for task in (2, "new"):
        named = Events(early, sequences=[task] * len(early), window=(0, 1))
        forecast = model.forecast(Events(early, window=(0, 1)), [1, 4], n_samples=1, task=task)
        assert_allclose(forecast.mean, model.forecast(named, [1, 4], n_samples=1).mean)


def test_bare_times_are_of_the_only_type():
    model = Poisson().fit(watched(types=["quake"] * 300))
    assert model.log_likelihood(watched()) == pytest.approx(300 * np.log(30) - 300)


@pytest.mark.parametrize("names", LABELS.values(), ids=LABELS)
def test_any_labels_act_as_numbers_do_also_after_saving(names, tmp_path):
    def answers(names):
        sequences, types = watched(sequences=names[OWNERS]), watched(types=names[OWNERS])
        gapped = reloaded(Poisson().fit(sequences, unobserved={names[0]: [(1, 2)]}), tmp_path)
        found = [gapped.log_likelihood(sequences), reloaded(Poisson().fit(types), tmp_path).log_likelihood(types)]
        for events in (sequences, types):
            model = LGCP(RBF() * Coregional(tasks=names), bins=10, optimize=False).fit(events)
            found += [reloaded(model, tmp_path).intensity(2, task=name) for name in names]
        model = LGCP(optimize=False).fit_counts([[1, 2], [30, 40], [5, 0]], [0, 1, 2], tasks=list(names))
        found.append(model.intensity(1, task=names[0]))
        model = GPRegressor(RBF() * Coregional(), optimize=False).fit(TIMES[:30, None], OWNERS[:30], names[OWNERS[:30]])
        return [*found, *reloaded(model, tmp_path).predict([[2]] * 3, task=list(names))]

    assert_allclose(answers(names), answers(np.arange(3)))


@pytest.mark.parametrize("day", ["2020-01-01", "2020-01-01T00:00:00.000000000"])
def test_a_date_is_one_task_however_it_is_spelled(day):
    column = pd.Series(DAYS[OWNERS[:30]].astype("datetime64[ns]"))
    model = GPRegressor(RBF() * Coregional(), optimize=False).fit(TIMES[:30, None], OWNERS[:30], column)
    spellings = np.datetime64(day), pd.Timestamp(day), dt.date(2020, 1, 1), dt.datetime(2020, 1, 1)
    assert_allclose([model.predict([[2]], task) for task in spellings], model.predict([[2]], DAYS[0]).item())
    assert model.predict([[2]], DAYS[0]) < model.predict([[2]], "unseen") - 0.1


def test_options_given_as_pandas_columns_are_saved(tmp_path):
    kernel = RBF() * PerTask(Linear(), pd.DataFrame(np.eye(3)), pd.Index(["a", "b", "c"]))
    model = GPRegressor(kernel, optimize=False).fit([[0], [1], [2]], [1, 5, 2], task=["a", "b", "c"])
    assert_allclose(reloaded(model, tmp_path).predict([[1]], "b"), model.predict([[1]], "b"))


@pytest.mark.parametrize(
    "call",
    [
        lambda: GPRegressor().fit(DAYS[:, None], [1, 2, 3]),
        lambda: GPRegressor().fit(pd.DataFrame({"day": DAYS}), [1, 2, 3]),
        lambda: GPPoisson().fit([[1], [2], [3]], [1, 2, 3], exposure=np.timedelta64(1, "h")),
        lambda: RBF()(DAYS[:, None]),
    ],
)
def test_times_are_not_read_as_ticks(call):
    with pytest.raises(TypeError, match="must hold plain numbers"):
        call()


@pytest.mark.parametrize("times", [[1, 2], [0, 0.31, 0.33, 0.8, 1]])
def test_a_few_scattered_events_make_no_spikes(times):
    assert_allclose(LGCP().fit(times).intensity(times), len(times), rtol=0.5)
