"""One interface over the default model and the papers' models, for evaluation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import polars as pl

from pointproc.apps.stance.default import classifier
from pointproc.apps.stance.default.features import encode
from pointproc.apps.stance.default.structure import structure
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.threads import Features, Fold, Prediction, Rows, Threads


class Method(Protocol):
    """A way to learn stances, in three steps whose results the folds of an evaluation can share."""

    @property
    def costly(self) -> bool:
        """Whether a fold takes long enough to be worth sending to another process."""

    def encode(self, posts: pl.DataFrame, threads: Threads, reader: Reader, rows: Rows) -> Features:
        """The features of the posts `rows`. No label is read."""

    def tune(self, threads: Threads, features: Features, rows: Rows) -> Any:
        """The settings that suit the labelled `rows`."""

    def predict(self, threads: Threads, features: Features, fold: Fold, settings: Any) -> Prediction:
        """Learn from the fold's reference and known rows, and label its target."""


@dataclass(frozen=True)
class DefaultMethod:
    """The default model, which adapts to known labels as it does for a user, without seeing its training data again."""

    goal: str
    temporal: bool
    costly: bool = True

    def encode(self, posts: pl.DataFrame, threads: Threads, reader: Reader, rows: Rows) -> Features:
        return encode(posts, structure(posts, threads), rows, reader)

    def tune(self, threads: Threads, features: Features, rows: Rows) -> classifier.Calibration:
        return classifier.calibrate(threads.take(rows), features.take(rows), self.temporal)[0]

    def predict(self, threads: Threads, features: Features, fold: Fold, settings: classifier.Calibration) -> Prediction:
        model = classifier.fit(threads.take(fold.reference), features.take(fold.reference), settings)
        known = np.searchsorted(fold.target, fold.known)
        return model.predict(threads.take(fold.target), features.take(fold.target).take, known, self.goal)
