"""The classifiers of chapters 4 and 7 of the thesis. Each learns from one sample of posts and labels another."""

import tempfile
from collections.abc import Iterator
from itertools import pairwise, product
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from pointproc.apps.stance.methods import Prediction, softmax
from pointproc.apps.stance.threads import N_STANCES, Floats, Rows, Threads, run_offsets
from pointproc.sequence_classifier import HawkesClassifier, word_log_probabilities

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestClassifier

COSTS = tuple({"cost": 10.0**power} for power in range(-5, 3))
_CRITERIA, _SPLITS, _TREES = ("gini", "entropy"), (2, 5, 10), (10, 50, 100, 150, 200)
FORESTS = tuple({"criterion": c, "split": s, "trees": t} for c, s, t in product(_CRITERIA, _SPLITS, _TREES))


class Sample(NamedTuple):
    """Posts and their counts of words or clusters. Posts to be labelled show only the labels that may be used."""

    threads: Threads
    counts: csr_array


def spread(classes: Rows, probabilities: Floats) -> Prediction:
    """The prediction for probabilities of only some stances."""
    full = np.zeros((len(probabilities), N_STANCES))
    full[:, classes] = probabilities
    return Prediction(full.argmax(axis=1), full)


def majority(train: Sample, target: Sample) -> Prediction:
    """The frequencies of the stances, whatever the post."""
    frequencies = np.bincount(train.threads.label, minlength=N_STANCES) / len(train.threads)
    return spread(np.arange(N_STANCES), np.tile(frequencies, (len(target.threads), 1)))


def multinomial(train: Sample, target: Sample, *, prior: bool) -> Prediction:
    """A language model for each stance (eq. 7.4): naive Bayes, if weighed by the frequencies of the stances."""
    classes, codes, sizes = np.unique(train.threads.label, return_inverse=True, return_counts=True)
    logits = target.counts @ word_log_probabilities(train.counts, codes, len(classes)).T
    if prior:
        logits += np.log(sizes)
    return spread(classes, softmax(logits))


def hawkes(train: Sample, target: Sample, *, method: str, decay: float) -> Prediction:
    """The Hawkes sequence classifier, with one window for all threads: from the source to the latest training time."""
    hours = _filled_hours(train.threads)
    model = HawkesClassifier(method=method, decay=decay)
    window = (0.0, hours.max() or 1.0)
    model.fit(train.counts, train.threads.label, hours, train.threads.thread, window=window, resolution=0)
    labels = target.threads.label
    known = {row: labels[row] for row in np.flatnonzero(np.isin(labels, model.classes_)).tolist()}
    probabilities = model.predict_proba(
        target.counts, _filled_hours(target.threads), target.threads.thread, known=known
    )
    return spread(model.classes_, probabilities)


def _filled_hours(threads: Threads) -> Floats:
    """Posts without a time take that of the last post before them in their thread."""
    missing = np.isnan(threads.hours)
    if not missing.any():
        return threads.hours
    usable = ~missing | (np.diff(threads.thread, prepend=-1) != 0)
    last_usable = np.maximum.accumulate(np.where(usable, np.arange(len(usable)), 0))
    hours: Floats = np.nan_to_num(threads.hours)[last_usable]
    return hours


def maxent(train: Sample, target: Sample, *, cost: float) -> Prediction:
    """Logistic regression with an l1 penalty, one stance against the rest."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier

    # scikit-learn 1.10 replaces C and liblinear. Both solvers get liblinear's intercept, which is penalised.
    is_new = "alpha" in LogisticRegression().get_params()
    options = {"alpha": 1 / cost, "solver": "newton-cd"} if is_new else {"C": cost, "solver": "liblinear"}
    binary = LogisticRegression(l1_ratio=1, fit_intercept=False, tol=1e-3, max_iter=1000, random_state=0, **options)
    known, new = (hstack([s.counts, np.ones((s.counts.shape[0], 1))], format="csr") for s in (train, target))
    model = OneVsRestClassifier(binary).fit(known, train.threads.label)
    return spread(model.classes_, model.predict_proba(new))


def svm(train: Sample, target: Sample, *, cost: float) -> Prediction:
    """A linear support vector machine. It has no probabilities of its own; these are the softmax of its votes."""
    from sklearn.svm import SVC

    model = SVC(C=cost, kernel="linear").fit(train.counts, train.threads.label)
    margins = model.decision_function(target.counts)
    votes = softmax(margins if margins.ndim == 2 else np.column_stack([-margins, margins]))
    return Prediction(model.predict(target.counts), spread(model.classes_, votes).probabilities)


def _forest(train: Sample, criterion: str, split: int, trees: int) -> "RandomForestClassifier":
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(trees, criterion=criterion, min_samples_split=split, random_state=0)
    return model.fit(train.counts, train.threads.label)


def forest(train: Sample, target: Sample, *, criterion: str, split: int, trees: int) -> Prediction:
    """A random forest."""
    model = _forest(train, criterion, split, trees)
    return spread(model.classes_, model.predict_proba(target.counts))


def all_forests(train: Sample, target: Sample) -> Iterator[Rows]:
    """The labels that each of `FORESTS` gives. A smaller forest is the first trees of the largest, at no cost."""
    counts = target.counts.astype(np.float32)
    for criterion, split in product(_CRITERIA, _SPLITS):
        model = _forest(train, criterion, split, max(_TREES))
        votes = np.zeros((counts.shape[0], len(model.classes_)))
        for size, tree in enumerate(model.estimators_, start=1):
            votes += tree.predict_proba(counts, check_input=False)
            if size in _TREES:
                yield model.classes_[votes.argmax(axis=1)]


def crf(train: Sample, target: Sample, *, cost: float) -> Prediction:
    """A linear-chain CRF over each thread in order of time, with l2 penalty `cost`: Viterbi labels, and marginals."""
    import pycrfsuite

    trainer = pycrfsuite.Trainer(params={"c2": cost}, verbose=False)
    for rows, items in _chains(train):
        trainer.append(items, train.threads.label[rows].astype(str).tolist())
    tagger = pycrfsuite.Tagger()
    with tempfile.TemporaryDirectory() as folder:  # CRFsuite hands over its model only as a file
        trainer.train(str(Path(folder, "model")))
        tagger.open(str(Path(folder, "model")))
    labels, probabilities = Prediction.blank(len(target.threads))
    for rows, items in _chains(target):
        labels[rows] = list(map(int, tagger.tag(items)))
        for name in tagger.labels():
            probabilities[rows, int(name)] = [tagger.marginal(name, position) for position in range(len(items))]
    return Prediction(labels, probabilities)


def _chains(sample: Sample) -> Iterator[tuple[slice, list[dict[str, float]]]]:
    names, values = list(map(str, sample.counts.indices.tolist())), sample.counts.data.tolist()
    posts = [dict(zip(names[a:b], values[a:b], strict=True)) for a, b in pairwise(sample.counts.indptr.tolist())]
    for start, stop in pairwise(run_offsets(sample.threads.thread).tolist()):
        yield slice(start, stop), posts[start:stop]
