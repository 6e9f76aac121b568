"""Training a stance model, and labelling posts with it."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from pointproc.apps.posts import PostsLike, as_posts
from pointproc.apps.stance import version_1
from pointproc.apps.stance.default.method import DefaultMethod
from pointproc.apps.stance.labels import LabelsLike, attach
from pointproc.apps.stance.learned import Learned, digests, learn_baseline, learn_default
from pointproc.apps.stance.methods import Prediction
from pointproc.apps.stance.names import GOALS, MODELS, SHIPPED_NAME
from pointproc.apps.stance.papers.baselines import BASELINES, Baseline
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.reasons import IN_CONVERSATION, why_no_stance, with_languages
from pointproc.apps.stance.scores import Scores
from pointproc.apps.stance.threads import UNLABELLED, Threads
from pointproc.base.estimator import Estimator
from pointproc.base.storage import Stored, load
from pointproc.utils import checks
from pointproc.utils.blas import OnOneThread
from pointproc.utils.codec import State, decode, encode
from pointproc.utils.errors import InputError
from pointproc.utils.files import AnyPath

SHIPPED = Path(__file__).with_name(f"{SHIPPED_NAME}.npz")


class StanceModel(Estimator, Stored, OnOneThread):
    """Labels each post of a rumour's thread as support, deny, query or comment.

    Parameters
    ----------
    model : str
        "default", or one of the papers' models in `MODELS`.
    clusters : path, optional
        A file of Brown clusters. The default model reads them beside the words, the others in their place.
    embeddings : str or path, optional
        A sentence-embedding model for the default model to add, by hub name or folder.
    goal : {"macro-f1", "accuracy"}
        What the default model's labels aim at. It may be changed after fitting.
    temporal : bool
        Whether the default model adds a Hawkes prior, from the earlier stances of a thread.
    decay : float, optional
        The rate per hour of "hawkes-approx" and "hawkes-grad", in place of the thesis' 0.1.

    References
    ----------
    M. Lukasik, P. K. Srijith, D. Vu, K. Bontcheva, A. Zubiaga and T. Cohn (2016). Hawkes processes for continuous time
    sequence classification: an application to rumour stance classification in Twitter. ACL.

    Examples
    --------
    >>> texts = ["Breaking: the bridge is closed", "Not true, it is a hoax", "Das ist falsch, die Meldung ist erfunden"]
    >>> posts = pl.DataFrame({"post_id": ["1", "2", "3"], "parent_id": [None, "1", "1"], "text": texts})
    >>> posts = posts.with_columns(thread_id=pl.lit("1"), created_at=pl.lit("2025-03-14 10:00"))
    >>> StanceModel.shipped().label(posts)["stance"].to_list()
    ['support', 'deny', 'deny']
    """

    def __init__(
        self,
        model: str = "default",
        *,
        clusters: AnyPath | None = None,
        embeddings: AnyPath | None = None,
        goal: str = "macro-f1",
        temporal: bool = False,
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
        """The model that comes with the package: the default, trained on English and Danish posts."""
        return cls.load(SHIPPED)

    @classmethod
    def load(cls, path: AnyPath) -> StanceModel:
        """A saved model. Unlike `pointproc.load`, this refuses other kinds of model."""
        model = load(path)
        if not isinstance(model, cls):
            raise InputError(f"{path} holds a {type(model).__name__}, but a stance model is needed. Train one first.")
        return model

    @classmethod
    def named(cls, name: AnyPath | None) -> StanceModel:
        """The model in the file `name`. For None, or "words" where no file is so called, the shipped one."""
        if name is not None and Path(name).is_file():
            return cls.load(name)
        if name is not None and os.fspath(name) != SHIPPED_NAME:
            raise InputError(f"{name} is neither a model file nor a shipped stance model ({SHIPPED_NAME}).")
        return cls.shipped()

    def fit(self, posts: PostsLike, y: None = None, *, noisy: PostsLike | None = None) -> Self:
        """Learn from the posts that have a `stance`, except the split "test" and simple retweets.

        Parameters
        ----------
        posts : table of posts
        y : None
            Ignored, for scikit-learn.
        noisy : table of posts, optional
            Further threads, whose labels you trust less. They get the weight that does best on held-out `posts`.
        """
        table = as_posts(posts)
        method, reader = self.method(table), self.reader(table)
        noisy_table = None if noisy is None else as_posts(noisy)
        if isinstance(method, Baseline):
            if noisy_table is not None:
                raise InputError(f"noisy= is an option of the default model, and not of {self.model}.")
            self._learned = learn_baseline(table, reader, self.model, method)
        else:
            self._learned = learn_default(table, noisy_table, reader, self.temporal)
        return self

    @property
    def n_posts_(self) -> int:
        """The number of posts learned from."""
        return self._fitted().n_posts

    @property
    def held_out_(self) -> Scores | None:
        """The default model's scores for the current `goal`, in its commonest training language.

        They are cross-validated over events, or over threads where events are few. None with fewer than five threads.
        """
        return self._fitted().held_out.get(self.goal)

    @property
    def floors_(self) -> dict[str, float]:
        """By stance, the probability from which at least half of the held-out replies had it. Absent if none is."""
        return dict(self._fitted().floors)

    @property
    def languages_(self) -> tuple[str, ...] | None:
        """The ISO 639 codes of the languages that the model reads, or None if it does not tell languages apart."""
        return self._fitted().languages

    @property
    def measured_languages_(self) -> tuple[str, ...]:
        """Those of `languages_` in which it has been scored on held-out labels."""
        return self._fitted().measured_languages

    def mark_measured(self, *languages: str) -> Self:
        """Record that you have scored the model in these languages, so that they no longer count as unmeasured."""
        measured = tuple(dict.fromkeys([*self.measured_languages_, *languages]))
        self._learned = replace(self._fitted(), measured_languages=measured)
        return self

    def label(self, posts: PostsLike, labels: LabelsLike | None = None, *, reasons: bool = False) -> pl.DataFrame:
        """Give each post a stance, but for reposts, deleted posts and those in a language that the model cannot read.

        Parameters
        ----------
        posts : table of posts
            Their own `stance` column is not read.
        labels : frame of post_id and stance, or dict, optional
            Labels that you trust: those posts keep them, and the model adapts to them.
        reasons : bool
            Add the columns `language` and `reason`: "repost", "deleted" or "language" where there is no stance.

        Returns
        -------
        DataFrame
            A row for each post, in the order given: post_id, stance, and the probability of each stance. For the goal
            "macro-f1", `stance` favours the rare stances, so is not always the most probable one. To estimate the
            share of a stance, average its probability.
        """
        learned = self._fitted()
        self._check_options()
        table = as_posts(posts)
        learned.reader.check(table)
        table = table.with_columns(stance=pl.lit(None, pl.String) if labels is None else attach(table, labels))
        if not learned.abstains:
            table = table.with_columns(is_repost=False)
        rows = table.select(pl.arg_where(IN_CONVERSATION)).to_series()
        conversation = with_languages(table)
        table = table.with_columns(table["language"].clone().scatter(rows, conversation["language"]))

        prediction = Prediction.blank(len(table))
        if len(rows):
            found = learned.trained.predict(conversation, Threads.of(conversation), learned.reader, self.goal)
            prediction.put(rows.to_numpy(), found)
        reason = why_no_stance(table, learned.languages)
        if not learned.abstains:
            reason = reason.clear(len(table))
        prediction.labels[reason.is_not_null().to_numpy()] = UNLABELLED
        labelled = prediction.frame(table["post_id"])
        if reasons:
            labelled = labelled.with_columns(table["language"], reason)
        return labelled.sort(table["row"])

    def seen_threads(self, posts: PostsLike) -> list[str]:
        """The threads of `posts` that the model was trained on. On those it looks better than it is."""
        ids = as_posts(posts)["thread_id"].unique(maintain_order=True)
        return ids.filter(np.isin(digests(ids), self._fitted().seen)).to_list()

    def method(self, posts: pl.DataFrame, *, evaluating: bool = False) -> DefaultMethod | Baseline:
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

    def _fitted(self) -> Learned:
        self._check_fitted("_learned")
        return self._learned

    def _check_options(self) -> None:
        checks.one_of("model", self.model, MODELS)
        checks.one_of("goal", self.goal, GOALS)
        if self.model != "default" and (self.embeddings is not None or self.goal != GOALS[0] or self.temporal):
            raise InputError(
                f"embeddings, goal and temporal are options of the default model, and not of {self.model}."
            )
        if self.decay is not None:
            if not self.model.startswith("hawkes"):
                raise InputError(f"decay is an option of hawkes-approx and hawkes-grad, and not of {self.model}.")
            checks.positive("decay", self.decay)

    def _state(self) -> dict[str, State]:
        options = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in self.get_params().items()
        }
        return {"options": encode(options), "learned": encode(self._fitted())}

    @classmethod
    def _from_state(cls, state: dict[str, State]) -> Self:
        model = cls(**decode(state["options"]))
        model._check_options()
        model._learned = decode(state["learned"])
        return model

    @classmethod
    def _migrate(cls, state: dict[str, State], version: int) -> dict[str, State]:
        return version_1.migrate(state) if version == 1 else state
