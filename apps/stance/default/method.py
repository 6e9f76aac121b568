"""The default model as a whole: a classifier for each route, trained together and used together."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from pointproc.apps.stance.default.classifier import Calibration, Classifier
from pointproc.apps.stance.default.features import VERSION, Encoder
from pointproc.apps.stance.default.routing import CUES_ONLY, POSTS_FOR_WORDS, Routing
from pointproc.apps.stance.default.scorers import LinearScorer, Scorer
from pointproc.apps.stance.default.training import Training
from pointproc.apps.stance.methods import Features, Fold, Prediction
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.threads import UNLABELLED, Floats, Rows, Threads
from pointproc.apps.text.cues import CUE_LANGUAGES
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

_NOISY_MIN_THREADS = 5  # where labels are noisy, the weights of rarer terms are mostly noise, and fill the file


@saved_as("stance.Weights", routing="routing", classifiers="classifiers", features_version="features")
@dataclass(frozen=True)
class Weights:
    """The trained default model. It keeps its weights, and nothing of its training posts."""

    routing: Routing
    classifiers: dict[str, Classifier]
    features_version: int = VERSION

    def __post_init__(self) -> None:
        if self.features_version != VERSION:
            raise InputError(
                f"The model was trained on version {self.features_version} of the features, and this pointproc "
                f"computes version {VERSION}. Train it again."
            )

    def predict(self, posts: pl.DataFrame, threads: Threads, reader: Reader, goal: str) -> Prediction:
        """Label the posts. Those that `threads` has a label for keep it, and the model adapts to them."""
        encoder = Encoder(posts, threads, reader, adapting=bool(np.any(threads.label != UNLABELLED)))
        return _predict(self.routing, self.classifiers.__getitem__, threads, encoder.encode, goal)


class Tuned(NamedTuple):
    """The routes, and for each classifier its calibration and the held-out probabilities of its training posts."""

    routing: Routing
    calibrations: dict[str, Calibration]
    held_out: dict[str, Floats]


@dataclass(frozen=True)
class DefaultMethod:
    """The default model, which adapts to known labels as it does for a user, without seeing its training data again."""

    goal: str
    temporal: bool
    costly: bool = True

    def encode(self, posts: pl.DataFrame, threads: Threads, reader: Reader, rows: Rows) -> Features:
        """The features of the posts `rows`."""
        return Encoder(posts, threads, reader, adapting=True).encode(rows)

    def tune(self, threads: Threads, features: Features, rows: Rows) -> Tuned:
        """Calibrate on `rows` the classifiers that the languages of `threads` need."""
        training = Training(threads, features, temporal=self.temporal).take(rows)
        return calibrate(training, np.intersect1d(threads.language, CUE_LANGUAGES).tolist())

    def predict(self, threads: Threads, features: Features, fold: Fold, settings: Tuned) -> Prediction:
        """Learn from the fold's reference, adapt to its known rows, and label its target."""
        training = Training(threads, features, temporal=self.temporal).take(fold.reference)
        classifier = partial(_fit, training, settings)
        return _predict(settings.routing, classifier, fold.shown(threads), features.take(fold.target).take, self.goal)


def calibrate(training: Training, cue_languages: Iterable[str], noisy: Training | None = None) -> Tuned:
    """Choose the routes, and calibrate a classifier for each.

    A classifier borrows from scorers of the other languages and of the `noisy` posts, as far as its held-out labels
    bear them out. So such posts cannot do it much harm, whatever their number.
    """
    routing = Routing.suiting(training.threads, cue_languages)
    noisy_cues = None if noisy is None else LinearScorer.fit(noisy.threads, noisy.features, terms=False)
    tuned = Tuned(routing, {}, {})
    for name in routing.names:
        rows = routing.learned_by(name, training.threads)
        others: list[Scorer] = []
        if len(rows) < len(training.threads):
            foreign = training.take(np.delete(np.arange(len(training.threads)), rows))
            others.append(LinearScorer.fit(foreign.threads, foreign.features, terms=False))
        if noisy is not None and noisy_cues is not None:
            others.append(_noisy_words(noisy, routing, name) or noisy_cues)
        tuned.calibrations[name], probabilities = _part(training, routing, name).calibrate(others)
        if probabilities is not None:
            tuned.held_out[name] = probabilities
    return tuned


def train(training: Training, tuned: Tuned) -> Weights:
    """The model of all these posts."""
    return Weights(tuned.routing, {name: _fit(training, tuned, name) for name in tuned.routing.names})


def _noisy_words(noisy: Training, routing: Routing, name: str) -> Scorer | None:
    """A scorer of the words of the noisy posts in a classifier's language, if there are enough of those."""
    rows = routing.labelled_by(name, noisy.threads)
    if name == CUES_ONLY or len(rows) < POSTS_FOR_WORDS:
        return None
    return LinearScorer.fit(noisy.threads.take(rows), noisy.features.take(rows), min_threads=_NOISY_MIN_THREADS)


def _part(training: Training, routing: Routing, name: str) -> Training:
    """What a classifier learns from: all posts, if its language occurs only among a fold's given labels."""
    rows = routing.learned_by(name, training.threads)
    return replace(training.take(rows) if len(rows) else training, terms=name != CUES_ONLY)


def _fit(training: Training, tuned: Tuned, name: str) -> Classifier:
    return _part(training, tuned.routing, name).fit(tuned.calibrations[name])


def _predict(
    routing: Routing,
    classifier: Callable[[str], Classifier],
    threads: Threads,
    encode: Callable[[Rows], Features],
    goal: str,
) -> Prediction:
    """Have each classifier label its posts, and adapt to the labels among them."""

    def label(name: str, rows: Rows) -> Prediction:
        return classifier(name).predict(threads.take(rows), lambda part: encode(rows[part]), goal)

    prediction = Prediction.blank(len(threads))
    for name in routing.names:
        rows = routing.labelled_by(name, threads)
        if len(rows):
            prediction.put(rows, label(name, rows))
    return prediction
