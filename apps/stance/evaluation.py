"""Held-out evaluation of stance models: leave a thread, an event or the test split out, or only a part of one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypedDict, TypeVar, Unpack

import numpy as np
import polars as pl

from pointproc.apps.notes import note
from pointproc.apps.posts import PostsLike, as_posts
from pointproc.apps.resampling import balanced_blocks
from pointproc.apps.stance.labels import LabelsLike, attach
from pointproc.apps.stance.methods import Features, Fold, Method, Prediction, Tuning
from pointproc.apps.stance.model import StanceModel
from pointproc.apps.stance.names import UNITS
from pointproc.apps.stance.reasons import with_languages
from pointproc.apps.stance.scores import Scores, compare
from pointproc.apps.stance.threads import UNLABELLED, Mask, Rows, Threads, stance_codes
from pointproc.utils import blas, checks
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above
from pointproc.utils.progress import track

MAX_FOLDS = 2000
FIRST = (0, 10, 20, 30, 40, 50)
_Result = TypeVar("_Result")


class _Protocol(TypedDict, total=False):
    leave_out: str
    classes: int
    folds: int | None
    searches: int | None
    n_jobs: int | None


@blas.on_one_thread
def evaluate(posts: PostsLike, model: str | StanceModel = "default", **options: Unpack[_Protocol]) -> Scores:
    """The scores of `model`, a name or a `StanceModel` with options, on posts that it was not trained on.

    The `options` are those of `Evaluation`; by default each thread is left out in turn.
    """
    return Evaluation(posts, model, **options).scores()


def score(posts: PostsLike, labelled: LabelsLike) -> Scores:
    """The scores of `labelled`, a table of post_id and stance such as `StanceModel.label` gives, against `posts`.

    Only the posts that have a stance in both are scored.
    """
    posts = as_posts(posts)
    return compare(Threads.of(posts), stance_codes(attach(posts, labelled)))


class Evaluation:
    """A model and a way to hold posts out. Features and tuned settings are computed once for all calls.

    `leave_out` is "thread", "event" or "test" (train on the other splits and score the split `test`). `folds` deals
    the threads or events into that many folds, in place of one each. With `classes=3` comments are neither learned
    nor scored.

    A model's settings (a grid search, a kernel, the default's calibration) are found `searches` times: the folds are
    dealt into that many blocks, and a block uses the settings found on the other blocks. So no post ever has a say
    in its own label. With `searches=None` each fold has a search of its own, which also sees the fold's given labels,
    as in the thesis.

    Folds run through joblib. `n_jobs=None` follows `joblib.parallel_config`, or else uses all cores where that pays.

    References
    ----------
    M. Lukasik, T. Cohn and K. Bontcheva (2015). Classifying tweet level judgements of rumours in social media. EMNLP.

    Examples
    --------
    >>> posts = pl.DataFrame({"post_id": list("abcdef"), "thread_id": list("aaccee"), "created_at": "2025-03-14"})
    >>> texts, stances = pl.Series(["Bridge closed", "Hoax"] * 3), pl.Series(["support", "deny"] * 3)
    >>> Evaluation(posts.with_columns(text=texts, stance=stances), "naive-bayes").scores()
    Scores(accuracy=1.000, macro_f1=1.000, n_posts=6)
    """

    def __init__(
        self,
        posts: PostsLike,
        model: str | StanceModel = "default",
        *,
        leave_out: str = "thread",
        classes: int = 4,
        folds: int | None = None,
        searches: int | None = 5,
        n_jobs: int | None = None,
    ) -> None:
        checks.one_of("leave_out", leave_out, UNITS)
        folds = None if folds is None else checks.count("folds", folds, 2)
        searches = None if searches is None else checks.count("searches", searches, 2)
        model = model if isinstance(model, StanceModel) else StanceModel(model)
        self._n_jobs, self._leave_out = n_jobs, leave_out
        self._posts = table = with_languages(_usable(as_posts(posts), leave_out))
        self._threads = threads = Threads.of(table, classes)
        self._method: Method[Any] = model.method(table, evaluating=True)
        self._unit, self._fold = _deal(table, threads, leave_out, folds)
        self._features = self._method.encode(table, threads, model.reader(table), np.arange(len(table)))
        self._settings = {} if searches is None else self._search(searches)

    def scores(self, first: int | None = None, test_from: int | None = None) -> Scores:
        """The scores of all held-out predictions together.

        To leave only a part out, `first` labelled posts of each held-out thread or event, the earliest, are given to
        the model. The test set is then what follows the earliest `test_from`: by default 50, or `first` if that is
        more. So `first=0` scores the same test set without labels.
        """
        return compare(self._threads, self._predict(first, test_from).labels)

    def curve(self, first: Sequence[int] = FIRST) -> dict[int, Scores]:
        """The scores for each number of given labels, on one test set."""
        return {k: self.scores(k, max([*first, FIRST[-1]])) for k in first}

    def labels(self, first: int | None = None, test_from: int | None = None) -> pl.DataFrame:
        """The held-out predictions behind `scores`, in the form of `StanceModel.label`."""
        labels, probabilities = self._predict(first, test_from)
        rows = np.flatnonzero(labels != UNLABELLED)
        return Prediction(labels[rows], probabilities[rows]).frame(self._posts["post_id"].gather(rows))

    def _predict(self, first: int | None, test_from: int | None) -> Prediction:
        if test_from is None:
            test_from = 0 if first is None else max(first, FIRST[-1])
        first = checks.count("first", first or 0, 0)
        test_from = checks.count("test_from, which cannot come before first,", test_from, first)
        rank = _rank_in_time(self._posts, self._unit, self._threads.label != UNLABELLED)
        tested = (rank >= test_from) & (self._fold >= 0)
        if not tested.any():
            raise InputError(
                f"The test set starts after {test_from} labelled posts, but no held-out {self._leave_out} has more. "
                "Leave an event out (--leave-out event), or start it earlier (--test-from)."
            )
        tasks = [
            (self._fold, number, (rank >= 0) & (rank < first), self._settings.get(number))
            for number in np.unique(self._fold[tested]).tolist()
        ]
        prediction = Prediction.blank(len(rank))
        for rows, of_fold in self._run(_label_fold, "folds", tasks):
            prediction.put(rows, of_fold)
        prediction.labels[~tested] = UNLABELLED
        return prediction

    def _search(self, searches: int) -> dict[int, object]:
        """Settings for each fold, found without the block of folds that it is in."""
        held = self._fold >= 0
        block = np.full(len(held), -1)
        block[held] = balanced_blocks(self._fold[held], searches)
        tuned = self._run(_tune, "tuning", [(block, number) for number in range(block.max() + 1)])
        return {fold: tuned[number] for fold, number in zip(self._fold[held].tolist(), block[held], strict=True)}

    def _run(self, function: Callable[..., _Result], label: str, tasks: Sequence[tuple[object, ...]]) -> list[_Result]:
        from joblib import Parallel, delayed
        from joblib.parallel import get_active_backend

        _, configured_jobs = get_active_backend()
        all_cores_pay = self._method.costly and len(tasks) > 1
        n_jobs = self._n_jobs or configured_jobs or (-1 if all_cores_pay else 1)
        shared = self._method, self._threads, self._features
        results = Parallel(n_jobs, return_as="generator")(delayed(function)(*shared, *task) for task in tasks)
        return list(track(results, label, len(tasks)))


def _outside(threads: Threads, groups: Rows, number: int) -> Rows:
    rows = threads.trainable(np.flatnonzero(groups != number))
    if not len(rows):
        raise InputError("With a fold left out, nothing is left to learn from but simple retweets.")
    return rows


def _tune(method: Method[Tuning], threads: Threads, features: Features, blocks: Rows, number: int) -> Tuning:
    return method.tune(threads, features, _outside(threads, blocks, number))


def _label_fold(
    method: Method[Tuning],
    threads: Threads,
    features: Features,
    folds: Rows,
    number: int,
    known: Mask,
    settings: Tuning | None,
) -> tuple[Rows, Prediction]:
    inside = folds == number
    fold = Fold(_outside(threads, folds, number), np.flatnonzero(inside & known), np.flatnonzero(inside))
    if settings is None:
        settings = method.tune(threads, features, fold.training(threads))
    return fold.target, method.predict(threads, features, fold, settings)


def _usable(posts: pl.DataFrame, leave_out: str) -> pl.DataFrame:
    """Cross-validation guides choices, so it leaves the test split alone, unless the posts are nothing else."""
    is_test = posts["split"].eq_missing("test")
    if leave_out == "test" or not is_test.any() or not posts.filter(~is_test)["stance"].count():
        return posts
    note(f"posts of the test split, left out of cross-validation (--leave-out test scores them): {is_test.sum():,}")
    return posts.filter(~is_test)


def _deal(posts: pl.DataFrame, threads: Threads, leave_out: str, folds: int | None) -> tuple[Rows, Rows]:
    """For each post its thread or event, and its fold: -1 for a post that is never held out."""
    labelled = threads.label != UNLABELLED
    if not labelled.any():
        raise InputError("No post has a stance to compare with. If the column has another name, give --stance-column.")
    if leave_out == "test":
        is_test = np.isin(threads.thread, threads.thread[posts["split"].eq_missing("test").to_numpy()])
        if len(np.unique(is_test[labelled])) < 2:
            raise InputError(
                "To leave the test split out, some labelled threads must have the split 'test' and some not."
            )
        return threads.event, np.where(is_test, 0, -1)
    unit = threads.thread if leave_out == "thread" else threads.event
    held = np.isin(unit, unit[labelled])
    n_units = len(np.unique(unit[held]))
    if n_units < 2:
        advice = " Give a file for each, or name their column with --event-column." if leave_out == "event" else ""
        raise InputError(f"Leaving one {leave_out} out takes labelled posts of two or more, but there is one.{advice}")
    refuse_above(min(n_units, folds or n_units), MAX_FOLDS, "folds", "Try --folds 10.")
    fold = np.full(len(unit), -1)
    fold[held] = balanced_blocks(unit[held], folds or n_units)
    return unit, fold


def _rank_in_time(posts: pl.DataFrame, unit: Rows, labelled: Mask) -> Rows:
    """Each labelled post's place among those of its unit, from 0; -1 for the others."""
    rows = np.flatnonzero(labelled)
    times = posts["created_at"].to_physical().fill_null(np.iinfo(np.int64).max).to_numpy()
    rows = rows[np.lexsort((times[rows], unit[rows]))]
    rank = np.full(len(unit), -1)
    rank[rows] = np.arange(len(rows)) - np.searchsorted(unit[rows], unit[rows])
    return rank
