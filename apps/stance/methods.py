"""What the default model and the papers' models have in common: what they take, and what they give."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pointproc.apps.posts import STANCES
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.threads import N_STANCES, UNLABELLED, Floats, Rows, Threads

Tuning = TypeVar("Tuning")


@dataclass(frozen=True)
class Features:
    """A row of `matrix` per post. `columns` names its columns: by words for the papers' models, or else by hashes."""

    matrix: csr_array
    columns: NDArray[Any]

    def take(self, rows: Rows) -> Features:
        """The features of some of the posts."""
        return Features(self.matrix[rows], self.columns)


class Fold(NamedTuple):
    """A model learns from `reference` and from `known`, a part of `target`, and labels `target`: whole threads."""

    reference: Rows
    known: Rows
    target: Rows

    def training(self, threads: Threads) -> Rows:
        """All rows that a model may learn from, in order."""
        return np.union1d(self.reference, threads.trainable(self.known))

    def shown(self, threads: Threads) -> Threads:
        """The target, with only the labels that may be used."""
        labels = np.full(len(self.target), UNLABELLED)
        labels[np.searchsorted(self.target, self.known)] = threads.label[self.known]
        return replace(threads.take(self.target), label=labels)


class Prediction(NamedTuple):
    """For each post a position in `STANCES`, and a probability for each stance."""

    labels: Rows
    probabilities: Floats

    @classmethod
    def blank(cls, n_posts: int) -> Prediction:
        """A prediction to fill in, with no post labelled."""
        return cls(np.full(n_posts, UNLABELLED), np.zeros((n_posts, N_STANCES)))

    def put(self, rows: Rows, part: Prediction) -> None:
        """Fill in `rows`."""
        self.labels[rows] = part.labels
        self.probabilities[rows] = part.probabilities

    def frame(self, post_ids: pl.Series) -> pl.DataFrame:
        """The columns post_id, stance, and one probability for each stance: all null for a post without a label."""
        columns = dict(zip(STANCES, self.probabilities.T, strict=True))
        table = pl.DataFrame({"stance": pl.Series(STANCES).gather(self.labels), **columns})
        is_labelled = pl.Series(self.labels != UNLABELLED)
        return table.select(post_ids.alias("post_id"), pl.when(is_labelled).then(pl.all()).name.keep())


class Method(Protocol[Tuning]):
    """A way to learn stances, in three steps whose results the folds of an evaluation can share."""

    @property
    def costly(self) -> bool:
        """Whether a fold takes long enough to be worth sending to another process."""

    def encode(self, posts: pl.DataFrame, threads: Threads, reader: Reader, rows: Rows) -> Features:
        """The features of the posts `rows`. No label is read."""

    def tune(self, threads: Threads, features: Features, rows: Rows) -> Tuning:
        """The settings that suit the labelled `rows`."""

    def predict(self, threads: Threads, features: Features, fold: Fold, settings: Tuning) -> Prediction:
        """Learn from the fold's reference and known rows, and label its target."""


class Trained(Protocol):
    """What training leaves behind, and a model file holds."""

    def predict(self, posts: pl.DataFrame, threads: Threads, reader: Reader, goal: str) -> Prediction:
        """Label the posts. Those that `threads` has a label for keep it, and the model learns from them."""


def softmax(logits: Floats) -> Floats:
    """Probabilities, row by row."""
    exps = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Floats = exps / exps.sum(axis=1, keepdims=True)
    return probabilities
