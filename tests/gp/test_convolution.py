import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from pointproc import load
from pointproc.gp import GPClassifier, GPPoisson, GPRegressor
from pointproc.gp.kernels import RBF, Bias, Linear, convolution_sums
from pointproc.gp.kernels.convolution import (
    Streams,
    SummedText,
    SummedTime,
    TextConvolution,
    TextTimeConvolution,
    TimeConvolution,
)
from tests.gp.contract import check_kernel


def random_streams(seed=0, sizes=(3, 1, 7, 0, 4, 12), width=6, span=3.0):
    rng = np.random.default_rng(seed)
    return [(span * rng.random(n), rng.poisson(0.5, (n, width)) * rng.normal(size=(n, width))) for n in sizes]


def double_sum(one, other, between_posts, normalize):
    def entry(a, b):
        total = sum(between_posts(t, w, s, v) for t, w in zip(*a, strict=True) for s, v in zip(*b, strict=True))
        return total / max(len(a[0]) * len(b[0]), 1) if normalize else total

    return np.array([[entry(a, b) for b in other] for a in one])


def bell(t, s, lengthscale):
    return np.exp(-((t - s) ** 2) / (2 * lengthscale**2))


def drifting(n=40, seed=0):
    """Streams whose two words trade places over time, in one direction for each class."""
    rng = np.random.default_rng(seed)
    labels, times = np.arange(n) % 2, rng.random((n, 10))
    first = rng.binomial(10, np.abs(labels[:, None] - times)).ravel()
    return Streams(times.ravel(), np.c_[first, 10 - first], [10] * n), labels


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(
    ("make", "between_posts"),
    [
        (lambda n: TextConvolution(2.0, n), lambda t, w, s, v: 2 * w @ v),
        (lambda n: SummedText(Linear(2.0), n), lambda t, w, s, v: 2 * w @ v),
        (lambda n: TimeConvolution(2.0, 0.7, n), lambda t, w, s, v: 2 * bell(t, s, 0.7)),
        (lambda n: TextTimeConvolution(2.0, 0.7, n), lambda t, w, s, v: 2 * w @ v * bell(t, s, 0.7)),
        (
            lambda n: TextConvolution(2.0, n) + TimeConvolution(1.0, 0.7, n),
            lambda t, w, s, v: 2 * w @ v + bell(t, s, 0.7),
        ),
    ],
)
def test_kernels_are_their_double_sums(make, between_posts, normalize):
    one, other, kernel = random_streams(), random_streams(1, (5, 2)), make(normalize)
    assert_allclose(kernel(one), double_sum(one, one, between_posts, normalize), atol=1e-10)
    assert_allclose(kernel(other, one), double_sum(other, one, between_posts, normalize), atol=1e-10)
    check_kernel(kernel, one)


def test_summed_time_compares_the_sums_of_times():
    kernel = SummedTime(RBF(2.0, 3.0))
    assert_allclose(kernel([[1.0, 2.0], [0.5]])[0], [2, 2 * bell(3, 0.5, 3)])
    check_kernel(kernel, random_streams())


@given(seed=st.integers(0, 1000), log_lengthscale=st.floats(-6, 6), origin=st.sampled_from([0.0, -50.0, 1.7e9]))
def test_any_length_scale_and_origin(seed, log_lengthscale, origin):
    streams = [(origin + times.round(1), words) for times, words in random_streams(seed, (3, 5, 2))]
    lengthscale = 10**log_lengthscale
    expected = double_sum(streams, streams, lambda t, w, s, v: w @ v * bell(t, s, lengthscale), False)
    assert_allclose(TextTimeConvolution(1.0, lengthscale, normalize=False)(streams), expected, atol=1e-9)


def test_a_vanishing_length_scale_counts_ties():
    assert_allclose(TimeConvolution(1.0, 1e-300, normalize=False)([[0, 1, 1], [1, 2]]), [[5, 2], [2, 2]])


def test_batches_and_both_ways_of_multiplying_agree(monkeypatch):
    streams, kernel = random_streams(sizes=[4] * 30, width=40), TextTimeConvolution(1.0, 0.2)
    expected = kernel(streams)
    monkeypatch.setattr(convolution_sums, "_BATCH", 50)
    for gain in (0, 10**6):
        monkeypatch.setattr(convolution_sums, "_DENSE_GAIN", gain)
        assert_allclose(kernel(streams), expected, atol=1e-13)


def test_memory_does_not_grow_with_pairs_of_posts():
    rng = np.random.default_rng(0)
    streams = Streams(rng.random(100_000), sp.random_array((100_000, 50), density=0.02, rng=rng), [10_000] * 10)
    tracemalloc.start()
    TextTimeConvolution(1.0, 0.1)(streams)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_only_text_by_time_separates_drifting_classes():
    streams, labels = drifting()
    assert cross_val_score(SVC(kernel="precomputed"), TextTimeConvolution(1.0, 0.3)(streams), labels).mean() > 0.95
    assert cross_val_score(GPClassifier(TextTimeConvolution()), streams, labels, cv=2).mean() > 0.95
    assert cross_val_score(GPClassifier(TextConvolution()), streams, labels, cv=2).mean() < 0.75


@pytest.mark.parametrize("estimator", [GPRegressor, GPPoisson, GPClassifier])
def test_estimators_fit_save_and_load(estimator, tmp_path):
    streams, labels = drifting()
    model = estimator(TextTimeConvolution() + SummedTime() + Bias()).fit(streams[:30], 8 * labels[:30])
    predicted = model.predict(streams[30:])
    assert ((predicted > 3) == labels[30:]).all()
    model.save(tmp_path / "model")
    assert_allclose(load(tmp_path / "model").predict(streams[30:]), predicted)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Streams([0, np.nan], None, [2]), "times holds NaN"),
        (lambda: Streams([0, 1], np.ones((3, 2)), [2]), "a row for each of the 2 times"),
        (lambda: Streams([0, 1], None, [3, -1]), "add up to 2"),
        (lambda: Streams(np.array(["2020-01-01"], "M8[s]"), None, [1]), "one number for each post"),
        (lambda: TextConvolution()([[0.0, 1.0]]), "no words"),
        (lambda: TimeConvolution()([]), "at least one stream"),
        (lambda: TimeConvolution()([1.0, 2.0]), "array of times"),
        (lambda: TextTimeConvolution()([([0.0], [[1, 2]]), ([0.0], [[1]])]), "stream 1 must have the shape"),
        (lambda: TextTimeConvolution()([([0.0], [[1, 2]])], [([0.0], [[1]])]), "share a vocabulary"),
        (lambda: TimeConvolution(lengthscale=0.0), "above 0"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
