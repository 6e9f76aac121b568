"""Masked and labelled input; and fitted models, which nothing changes and threads may share."""

import copy
import datetime as dt
import pickle
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import accuracy_score, r2_score

from pointproc import EventModel, Events, InputError, load
from pointproc._ext import gram
from pointproc.gp import LGCP, GPClassifier, GPPoisson, GPRegressor
from pointproc.gp.kernels import RBF, Coregional, Linear, PerTask, Streams, TimeConvolution
from pointproc.poisson import Poisson

RNG = np.random.default_rng(0)
X, COUNTS, TASK = RNG.normal(size=(12, 2)), RNG.poisson(3, 12), np.array(list("abc") * 4)
EVENTS = Events(10 * RNG.beta(2, 4, 80), window=(0, 10), unit="hours")
HIDDEN = np.ma.masked_equal([1.0, 9.0, 2.0], 9)
THREE = [[0], [1], [2]]


@pytest.mark.parametrize(
    "use",
    [
        lambda: GPRegressor().fit(THREE, HIDDEN),
        lambda: GPRegressor().fit(HIDDEN[:, None], [1, 2, 3]),
        lambda: GPRegressor(noise=HIDDEN).fit(THREE, [1, 2, 3]),
        lambda: GPRegressor(Coregional()).fit(THREE, [1, 2, 3], task=HIDDEN),
        lambda: GPRegressor().fit(THREE, [1, 2, 3]).predict(HIDDEN[:, None]),
        lambda: GPRegressor().fit(THREE, [1, 2, 3]).score(THREE, HIDDEN),
        lambda: GPPoisson().fit(THREE, [1, 2, 3], exposure=HIDDEN),
        lambda: GPClassifier().fit(THREE, HIDDEN),
        lambda: RBF(lengthscale=HIDDEN),
        lambda: Streams(HIDDEN, None, [3]),
        lambda: TimeConvolution()([HIDDEN]),
        lambda: LGCP().fit_counts([1, 2], HIDDEN),
        lambda: Poisson.from_params(HIDDEN),
        lambda: Poisson().fit(EVENTS).intensity(HIDDEN),
    ],
)
def test_what_is_masked_is_missing(use):
    with pytest.raises(InputError, match="not be missing"):
        use()


def test_a_masked_or_missing_count_was_not_observed():
    rows = np.ma.masked_equal([[1.0, 9.0, 2.0]], 9)
    for counts in (
        HIDDEN,
        rows,
        [HIDDEN],
        pd.DataFrame([[1, None, 2]], dtype="Int64"),
        pd.Series([1, None, 2], dtype="Int64"),
    ):
        assert_array_equal(LGCP(optimize=False).fit_counts(counts, np.arange(4)).exposure_, [[1, 0, 1]])


def test_a_noise_for_each_point_is_known(tmp_path):
    noise = RNG.uniform(0.1, 2, 12)
    model = GPRegressor(RBF(), noise, mean=0).fit(X, COUNTS)
    kernel = model.kernel_
    expected = kernel(X + 1, X) @ np.linalg.solve(kernel(X) + np.diag(noise), COUNTS)
    model.save(tmp_path / "model")
    assert_allclose(load(tmp_path / "model").predict(X + 1), expected)
    assert model.noise_ == pytest.approx(noise.mean())
    with pytest.raises(InputError, match="noise must be one value, or one for each of the 12"):
        GPRegressor(noise=noise[1:]).fit(X, COUNTS)


@pytest.mark.parametrize("tasks", [None, ["b", "c", "a"]])
def test_labelled_values_are_matched_by_label(tasks, tmp_path):
    table = pd.DataFrame({"v": [1.0, 2.0, 3.0], "kappa": [0.1, 0.5, 0.9]}, index=list("abc"))
    shuffled = table.loc[["c", "a", "b"]]
    plain = Coregional(table.v.to_numpy(), table.kappa.to_numpy()) + PerTask(Linear(), table.to_numpy(), list("abc"))
    labelled = Coregional(shuffled.v, table.kappa.to_dict(), tasks=tasks) + PerTask(Linear(), shuffled, tasks)
    GPRegressor(labelled, optimize=False).fit(X, COUNTS, TASK).save(tmp_path / "model")
    for kernel in labelled, load(tmp_path / "model").kernel:
        assert_allclose(kernel(X, task=TASK), plain(X, task=TASK))

    model = LGCP(optimize=False).fit_counts(10 * shuffled, [0, 1, 2], tasks)
    assert dict(zip(model.tasks_, model.counts_[:, 0], strict=True)) == {"a": 10, "b": 20, "c": 30}


def test_columns_that_pandas_pairs_otherwise_are_refused():
    frame, y = pd.DataFrame(X, columns=["u", "w"]), pd.Series(COUNTS)
    with pytest.raises(InputError, match="different indexes"):
        GPPoisson().fit(frame, y.sort_values())
    with pytest.raises(InputError, match="feature names"):
        GPPoisson(optimize=False).fit(frame, y).predict(frame[["w", "u"]])


def test_scores_are_scikit_learns():
    weights = RNG.random(12)
    numbers, classes = GPRegressor(optimize=False).fit(X, COUNTS), GPClassifier(optimize=False).fit(X, TASK)
    assert_allclose(numbers.score(X, COUNTS, weights), r2_score(COUNTS, numbers.predict(X), sample_weight=weights))
    assert_allclose(classes.score(X, TASK, weights), accuracy_score(TASK, classes.predict(X), sample_weight=weights))


def test_a_model_keeps_copies_of_what_it_is_given_and_hands_out():
    rows, y, scales, features = X.copy(), COUNTS.astype(float), np.ones(2), np.eye(3)
    kernel = RBF(lengthscale=scales) * PerTask(Linear(), features, list("abc"))
    model = GPRegressor(kernel, optimize=False).fit(rows, y, TASK)
    expected = model.predict(X, TASK)
    for array in rows, y, scales, features, model.kernel_.parts[0].lengthscale:
        array += 1
    model.kernel_.parts[0].variance = 9.0
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X, TASK), expected)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_fitted_values_are_read_only(duplicate):
    cox, poisson = duplicate(LGCP(bins=5, optimize=False).fit(EVENTS)), duplicate(Poisson(2).fit(EVENTS))
    classifier = duplicate(GPClassifier(optimize=False).fit(X, TASK))
    arrays = cox.edges_, cox.counts_, cox.exposure_, cox.type_labels_, poisson.rate_, classifier.classes_
    assert not any(array.flags.writeable for array in arrays)
    for model, name in (cox, "mean_"), (poisson, "rate_"), (classifier, "kernel_"):
        with pytest.raises(AttributeError):
            setattr(model, name, 1.0)


def test_threads_share_models_and_leave_the_warning_filters_alone(monkeypatch):
    cox, classifier = LGCP(RBF(), bins=10).fit(EVENTS), GPClassifier().fit(X, TASK)

    def answers(models):
        cox, classifier = models
        forecast = cox.forecast(EVENTS.between(0, 5), [5, 6], seed=0, n_samples=5)
        refitted = GPPoisson(max_iter=50).fit(X, COUNTS)
        return np.r_[forecast.samples.ravel(), cox.band(3), classifier.score(X, TASK), refitted.score(X, COUNTS)]

    expected, shared = answers((cox, classifier)), copy.deepcopy((cox, classifier))  # a copy has nothing cached
    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as pool:
        patch.delattr(warnings, "catch_warnings")
        found = list(pool.map(answers, [shared] * 4))
    assert_array_equal(found, [expected] * 4)


def test_a_long_compiled_loop_hears_a_signal():
    n = 1200
    features = sp.csr_array(np.ones((n, n)))
    arrays = features.indptr.astype(np.intp), features.indices.astype(np.intp), features.data
    out, blocks = np.zeros((n, n)), np.ones(n)
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_PROF, 0.02)
            gram.sandwich(*arrays, np.arange(n + 1), blocks, out)
    finally:
        signal.signal(signal.SIGPROF, previous)
    assert out[0, 0] < n  # it stopped before the last row


@pytest.mark.parametrize("kind", [Poisson, LGCP])
def test_events_in_any_unit_origin_and_zone_get_the_same_answers(kind):
    start = pd.Timestamp("2024-03-30T20:00", tz="UTC")

    def dated(hours, zone="UTC"):
        return (start + pd.to_timedelta(np.round(np.multiply(hours, 3600e6)), "us")).tz_convert(zone)

    model = kind(bins=8).fit(Events(dated(np.r_[0, EVENTS.times]), window=tuple(dated([0, 10])), unit="hours"))
    assert isinstance(model, EventModel)
    late = EVENTS.between(2, 8)
    zoned = Events(dated(late.times, "Europe/Berlin"), window=tuple(dated([2, 8])), unit="minutes")
    spellings = [
        (zoned, dated([8, 9, 12], "Asia/Kolkata")),
        (zoned, zoned.ends[0] + np.array([0, 60, 240])),
        (Events(late.times * 60, window=(120, 480), unit="minutes"), [480, 540, 720]),
        (Events(late.times, window=(2, 8), unit="hours"), [dt.timedelta(hours=hours) for hours in (8, 9, 12)]),
    ]
    plain = Events(late.times, window=(2, 8))
    expected = model.forecast(plain, [8, 9, 12], n_samples=1).mean
    for events, edges in spellings:
        assert_allclose(model.forecast(events, edges, n_samples=1).mean, expected, rtol=1e-6)
        assert_allclose(model.score(events), model.log_likelihood(plain), rtol=1e-6)


@pytest.mark.parametrize("bins", [7, [0, 2.5, 10]])
def test_scoring_reads_rounded_times_as_fitting_does(bins):
    rounded = Events(np.floor(np.repeat(EVENTS.times, 3)), window=(0, 10))
    model = Poisson(bins).fit(rounded)
    assert rounded.resolution == 1
    assert model.log_likelihood(rounded) == pytest.approx(model.log_likelihood_)


def test_a_sequence_without_a_label_is_a_new_one():
    model = LGCP(optimize=False).fit_counts([[50, 60], [1, 2], [2, 1]], [0, 1, 2])
    bare, named = (Events([0.5], window=(0, 1), **label) for label in ({}, {"sequences": ["new"]}))
    assert_allclose(model.forecast(bare, [1, 2]).mean, model.forecast(named, [1, 2]).mean)
    assert model.intensity(1, task="0") == model.intensity(1, task=0)


def test_a_scale_beyond_the_arithmetic_is_refused():
    with pytest.raises(InputError, match="use another unit"):
        LGCP().fit(EVENTS.times * 1e200)
