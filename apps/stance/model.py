"""Training a stance model, and labelling posts with it."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pointproc.apps.posts import STANCES, as_posts
from pointproc.apps.stance.default import classifier
from pointproc.apps.stance.labels import attach
from pointproc.apps.stance.methods import DefaultMethod, Method
from pointproc.apps.stance.names import GOALS, MODELS
from pointproc.apps.stance.papers.baselines import BASELINES, Baseline
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.scores import Scores, compare
from pointproc.apps.stance.threads import N_STANCES, UNLABELLED, Prediction, Threads
from pointproc.apps.stance.trained import Examples, State, Weights
from pointproc.apps.stance.training_set import training_rows, without_test
from pointproc.base.estimator import Estimator
from pointproc.base.storage import Stored, load
from pointproc.utils import checks
from pointproc.utils.errors import InputError

SHIPPED = Path(__file__).with_name("default.npz")
_log = logging.getLogger("pointproc")


class StanceModel(Estimator, Stored):
    """Labels each post of a rumour's thread as support, deny, query or comment.

    Parameters
    ----------
    model : "default", or one of the papers' models in `MODELS`.
    clusters : a file of Brown clusters. The default model reads them beside the words, the others in their place.
    embeddings : a sentence-embedding model for the default model to add, by hub name or folder.
    goal : what the default model's labels aim at, "macro-f1" or "accuracy". It may be changed after fitting.
    temporal : whether the default model uses its Hawkes prior.
    decay : the rate per hour of "hawkes-approx" and "hawkes-grad", in place of the thesis' 0.1.

    Attributes
    ----------
    n_posts_ : the number of posts learned from.
    held_out_ : the default model's `Scores` in cross-validation over the training events, or over threads where
        there are few events. None with fewer than five threads, and for the other models.
    """

    def __init__(
        self,
        model: str = "default",
        *,
        clusters: str | os.PathLike[str] | None = None,
        embeddings: str | os.PathLike[str] | None = None,
        goal: str = "macro-f1",
        temporal: bool = True,
        decay: float | None = None,
    ) -> None:
        self.model = model
        self.clusters = clusters
        self.embeddings = embeddings
        self.goal = goal
        self.temporal = temporal
        self.decay = decay

    @classmethod
    def shipped(cls) -> StanceModel:
        """The model that comes with the package: the default, trained on English posts from Twitter and Reddit."""
        return cls.load(SHIPPED)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> StanceModel:
        """A saved model. Unlike `pointproc.load`, this refuses other kinds of model."""
        model = load(path)
        if not isinstance(model, cls):
            raise InputError(f"{path} holds a {type(model).__name__}, but a stance model is needed. Train one first.")
        return model

    def fit(self, posts: Any, y: None = None) -> Self:
        """Learn from the posts that have a `stance`, except the split "test" and simple retweets."""
        posts = as_posts(posts)
        method, reader = self.method(posts), self.reader(posts)
        posts = without_test(posts)
        threads = Threads.of(posts)
        rows = training_rows(threads)
        if absent := [name for code, name in enumerate(STANCES) if code not in threads.label[rows]]:
            _log.warning(f"stances that no training post has, so the model will not choose them: {', '.join(absent)}")
        training, features = threads.take(rows), method.encode(posts, threads, reader, rows)
        self._trained: Weights | Examples
        held_out = None
        if isinstance(method, Baseline):
            settings = method.tune(training, features, np.arange(len(rows)))
            self._trained = Examples(self.model, training, features, settings)
        else:
            calibration, decisions = classifier.calibrate(training, features, self.temporal)
            self._trained = Weights(classifier.fit(training, features, calibration))
            held_out = {goal: compare(training, labels) for goal, labels in decisions.items()}
        self._reader, self._held_out = reader, held_out or {}
        self._seen = np.unique(_digests(posts["thread_id"].gather(rows).unique()))
        self.n_posts_ = len(rows)
        return self

    @property
    def held_out_(self) -> Scores | None:
        """The cross-validated scores for the current `goal`."""
        self._check_fitted("n_posts_")
        return self._held_out.get(self.goal)

    def label(self, posts: Any, labels: Any = None) -> pl.DataFrame:
        """One row for each post, in the order given: post_id, stance, and the probability of each stance.

        The posts' own `stance` column is not read. `labels`, a frame of post_id and stance or a dict, gives labels
        that you trust: those posts keep them, and the model adapts to them.

        For the goal "macro-f1", `stance` favours the rare stances, so is not always the most probable one. To
        estimate the share of a stance, average its probability.
        """
        self._check_fitted("n_posts_")
        self._check_options()
        posts = as_posts(posts)
        self._reader.check(posts)
        posts = posts.with_columns(stance=pl.lit(None, pl.String) if labels is None else attach(posts, labels))
        if posts.is_empty():
            return Prediction(np.empty(0, np.intp), np.empty((0, N_STANCES))).frame(posts["post_id"])
        threads = Threads.of(posts)
        known = np.flatnonzero(threads.label != UNLABELLED)
        prediction = self._trained.predict(posts, threads, self._reader, known, self.goal)
        return prediction.frame(posts["post_id"]).sort(posts["row"])

    def seen_threads(self, posts: Any) -> list[str]:
        """The threads of `posts` that the model was trained on. On those it looks better than it is."""
        self._check_fitted("n_posts_")
        ids = as_posts(posts)["thread_id"].unique(maintain_order=True)
        return ids.filter(np.isin(_digests(ids), self._seen)).to_list()

    def method(self, posts: pl.DataFrame, *, evaluating: bool = False) -> Method:
        """The steps of learning that the options call for."""
        self._check_options()
        if self.model == "default":
            return DefaultMethod(self.goal, self.temporal)
        baseline = BASELINES[self.model]
        # On their own files, the thesis' authors smooth the language models over all clusters of a file.
        as_authors = evaluating and not baseline.costly and posts["clusters"].count() > 0
        grid = baseline.grid if self.decay is None else ({"decay": self.decay},)
        return replace(baseline, grid=grid, whole_vocabulary=as_authors)

    def reader(self, posts: pl.DataFrame) -> Reader:
        """What the options have the model read of `posts`."""
        return Reader.suiting(posts, self.clusters, self.embeddings)

    def _check_options(self) -> None:
        for name, choices in {"model": MODELS, "goal": GOALS}.items():
            checks.one_of(name, getattr(self, name), choices)
        if self.model != "default" and (self.embeddings is not None or self.goal != GOALS[0] or not self.temporal):
            raise InputError(
                f"embeddings, goal and temporal are options of the default model, and not of {self.model}."
            )
        if self.decay is not None:
            if not self.model.startswith("hawkes"):
                raise InputError(f"decay is an option of hawkes-approx and hawkes-grad, and not of {self.model}.")
            checks.positive("decay", self.decay)

    def _state(self) -> State:
        self._check_fitted("n_posts_")
        options = {
            name: str(value) if isinstance(value, os.PathLike) else value for name, value in self.get_params().items()
        }
        return {
            "options": options,
            "reader": self._reader.state(),
            "trained": self._trained.state(),
            "held_out": {goal: scores.to_dict() for goal, scores in self._held_out.items()},
            "seen": self._seen,
            "n_posts": self.n_posts_,
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = cls(**state["options"])
        model._check_options()
        model._reader = Reader.from_state(state["reader"])
        model._trained = (Examples if "name" in state["trained"] else Weights).from_state(state["trained"])
        model._held_out = {goal: Scores.from_dict(scores) for goal, scores in state["held_out"].items()}
        model._seen, model.n_posts_ = state["seen"], state["n_posts"]
        return model


def _digests(ids: Iterable[str]) -> NDArray[np.uint64]:
    return np.frombuffer(b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in ids), "<u8")
