import itertools
import pickle
import signal

import numpy as np
import pytest
import sklearn
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

import pointproc
from pointproc.sequence_classifier import HawkesClassifier


def bursts(seed, n=240):
    """Simulated bursts of one label each, with counts that hint at the label only weakly."""
    rng = np.random.default_rng(seed)
    codes = np.repeat(rng.integers(3, size=n // 8), 8)
    times = np.cumsum(rng.exponential(np.where(np.arange(n) % 8, 0.3, 15)))
    return rng.poisson(0.4 + 0.9 * np.eye(3)[codes]), np.array(list("abc"))[codes], times


X, Y, TIMES = bursts(0)


def log_intensity(model, times, path, n):
    """The obvious twin: the log intensities at event n, by a loop over earlier events."""
    hawkes = model.hawkes_
    terms = [
        hawkes.influence_[label] * hawkes.decay_ * np.exp(-hawkes.decay_ * (times[n] - time))
        for time, label in zip(times[:n], path, strict=False)
        if time < times[n]
    ]
    if model.method == "approx":
        return np.log(hawkes.baseline_) + sum(np.log(np.where(term > 0, term, 1)) for term in terms)
    return np.log(hawkes.baseline_ + sum(terms))


def joint(model, counts, times, path):
    hawkes, path = model.hawkes_, list(path)
    integral = hawkes.influence_.sum(axis=1)[path] @ (1 - np.exp(-hawkes.decay_ * (times[-1] - times)))
    text = counts @ model.text_model_.T
    return sum(text[n, y] + log_intensity(model, times, path, n)[y] for n, y in enumerate(path)) - integral


@pytest.mark.parametrize("method", ["grad", "approx"])
def test_greedy_decoding_equals_its_twin_with_ties(method):
    model = HawkesClassifier(method, decay=0.2).fit(X, Y, TIMES)
    counts, _, times = bursts(1, 40)
    times, path, expected = times.round(), [], []
    for n in range(40):
        expected.append(softmax(model.text_model_ @ counts[n] + log_intensity(model, times, path, n)))
        path.append(expected[-1].argmax())
    np.testing.assert_allclose(model.predict_proba(counts, times), expected, atol=1e-9)
    np.testing.assert_array_equal(model.predict(sparse.csr_array(counts), times), model.classes_[path])


@pytest.mark.parametrize("method", ["grad", "approx"])
@pytest.mark.parametrize("seed", range(3))
def test_a_full_beam_finds_the_best_of_all_paths(method, seed):
    model = HawkesClassifier(method, decay=1.0, beam=3**4).fit(X, Y, TIMES)
    rng = np.random.default_rng(seed)
    counts, times = rng.poisson(1.0, (5, 3)), np.cumsum(rng.integers(3, size=5) / 2)
    best = max(joint(model, counts, times, path) for path in itertools.product(range(3), repeat=5))
    found = np.searchsorted(model.classes_, model.predict(counts, times))
    assert joint(model, counts, times, found) == pytest.approx(best)


def test_time_helps_and_a_beam_helps_more():
    test = bursts(2, 1600)
    model = HawkesClassifier().fit(X, Y, TIMES)
    plain, greedy = MultinomialNB().fit(X, Y).score(*test[:2]), model.score(*test)
    assert plain < greedy < model.set_params(beam=16).score(*test) - 0.05


def test_any_classifier_serves_as_the_text_model():
    ours = HawkesClassifier(decay=1.0).fit(X, Y, TIMES)
    theirs = HawkesClassifier(decay=1.0, text_model=MultinomialNB()).fit(X, Y, TIMES)
    np.testing.assert_allclose(theirs.predict_proba(X, TIMES), ours.predict_proba(X, TIMES), atol=1e-9)
    steps = [("weigh", TfidfTransformer()), ("label", HawkesClassifier(text_model=LogisticRegression()))]
    assert np.mean(Pipeline(steps).fit(X, Y, label__times=TIMES).predict(X, times=TIMES) == Y) > 0.6


def test_sequences_are_apart_and_order_does_not_matter():
    sequences, order = np.arange(240) // 80, np.random.default_rng(0).permutation(240)
    times = TIMES - TIMES[sequences * 80]
    model = HawkesClassifier(decay=1.0, beam=4).fit(X[order], Y[order], times[order], sequences[order], window="each")
    each = np.vstack([model.predict_proba(X[sequences == s], times[sequences == s]) for s in range(3)])
    np.testing.assert_allclose(model.predict_proba(X[order], times[order], sequences[order]), each[order])
    in_order = clone(model).fit(X, Y, times, sequences, window="each")
    np.testing.assert_allclose(in_order.text_model_, model.text_model_)


def test_date_times_use_the_unit_of_training():
    moments = np.datetime64("2020-01-01") + (TIMES * 60e6).astype("timedelta64[us]")
    dated = HawkesClassifier(decay=1.0).fit(X, Y, moments, unit="minutes")
    plain = HawkesClassifier(decay=1.0).fit(X, Y, TIMES)
    np.testing.assert_allclose(dated.predict_proba(X, moments), plain.predict_proba(X, TIMES), atol=1e-4)
    with pytest.raises(TypeError, match="numbers"):
        plain.predict(X, moments)


def test_known_labels_are_kept_and_excite():
    model = HawkesClassifier(decay=1.0).fit(X, Y, TIMES)
    for label in "abc":
        assert model.predict(np.zeros((3, 3)), [0, 0.1, 0.2], known={0: label}).tolist() == [label] * 3


@pytest.mark.parametrize("method", ["grad", "approx"])
def test_saving_and_pickling(method, tmp_path):
    model = HawkesClassifier(method, decay=1.0, beam=2).fit(X, Y, TIMES)
    model.save(tmp_path / "model")
    for copy in (pointproc.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(X, TIMES), model.predict_proba(X, TIMES))
    with pytest.raises(TypeError, match="text_model"):
        model.set_params(text_model=MultinomialNB()).fit(X, Y, TIMES).save(tmp_path / "other")


def test_bad_input():
    with pytest.raises(ValueError, match="not fitted"):
        HawkesClassifier().predict(X, TIMES)
    with pytest.raises(TypeError, match="predict_proba"):
        HawkesClassifier(text_model=LinearSVC()).fit(X, Y, TIMES)
    for options, counts, message in [
        ({"method": "em"}, X, "method"),
        ({"decay": [1, 2]}, X, "decay"),
        ({}, -X, "negative"),
        ({}, X[1:], "240 events"),
    ]:
        with pytest.raises(ValueError, match=message):
            HawkesClassifier(**options).fit(counts, Y, TIMES)
    model = HawkesClassifier(decay=1.0).fit(X, Y, TIMES)
    for arguments, message in [
        ({"X": X[:, :2]}, "3 columns"),
        ({"times": np.r_[np.nan, TIMES[1:]]}, r"times\[0\]"),
        ({"times": []}, "empty"),
        ({"known": {240: "a"}}, "below 240"),
        ({"known": {0: "z"}}, "'z'"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(**{"X": X, "times": TIMES} | arguments)
    with pytest.raises(ValueError, match="limit"):
        model.set_params(beam=10**6).predict(X, TIMES)


def test_a_search_passes_the_times_on():
    folds = list(KFold(3).split(X))
    by_hand = [
        HawkesClassifier(decay=1.0).fit(X[train], Y[train], TIMES[train]).score(X[test], Y[test], TIMES[test])
        for train, test in folds
    ]
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(HawkesClassifier(), {"decay": [1.0]}, cv=folds).fit(X, Y, times=TIMES)
        renamed = HawkesClassifier().set_fit_request(times="when").set_score_request(times="when")
        again = GridSearchCV(renamed, {"decay": [1.0]}, cv=folds).fit(X, Y, when=TIMES)
    assert search.best_score_ == again.best_score_ == pytest.approx(np.mean(by_hand))


def test_a_score_without_times_says_that_it_judges_the_features_alone():
    with pytest.warns(UserWarning, match="enable_metadata_routing"):
        score = HawkesClassifier(decay=1.0).fit(X, Y, TIMES).score(X, Y)
    assert score == MultinomialNB().fit(X, Y).score(X, Y)


def test_decoding_hears_signals():
    model = HawkesClassifier(decay=1.0, beam=1024).fit(X, Y, TIMES)
    counts, _, times = bursts(1, 1600)
    heard_in = []
    previous = signal.signal(signal.SIGPROF, lambda _, frame: heard_in.append(frame.f_code.co_name))
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    try:
        model.predict(counts, times)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert heard_in.count("_decode") > 3  # a loop that is deaf hears just one, at its end
