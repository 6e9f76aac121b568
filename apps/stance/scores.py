"""How well predicted stances match the true ones, with intervals that treat a thread as the unit of chance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pointproc.apps.posts import STANCES
from pointproc.apps.resampling import interval, resampled
from pointproc.apps.stance.threads import N_STANCES, UNLABELLED, Floats, Rows, Threads
from pointproc.utils.codec import State, saved_as
from pointproc.utils.errors import InputError

Interval = tuple[float, float]
Confusions = NDArray[np.int64] | Floats  # [true, predicted], or a stack of such matrices
_FEWEST_ABOVE_A_FLOOR = 10  # among fewer replies, half may be right by luck


@saved_as(
    "stance.Scores",
    classes="classes",
    confusion="confusion",
    n_threads="n_threads",
    accuracy_interval="accuracy_interval",
    macro_f1_interval="macro_f1_interval",
    replies="replies",
)
@dataclass(frozen=True, eq=False)
class Scores:
    """Scores of predictions, pooled over all posts.

    `confusion[true, predicted]` counts posts in the order of `classes`, the stances that occur on either side.
    The intervals are 95% bootstrap intervals over threads, and None for a single thread. `replies` holds the same
    scores without the source posts, which nearly always support; it is None where there are no replies.

    Examples
    --------
    >>> scores = Scores(("deny", "comment"), np.array([[1, 1], [0, 8]]), 1, None, None)
    >>> scores.accuracy, scores.precision["deny"], scores.recall["deny"]
    (0.9, 1.0, 0.5)
    """

    classes: tuple[str, ...]
    confusion: NDArray[np.int64]
    n_threads: int
    accuracy_interval: Interval | None
    macro_f1_interval: Interval | None
    replies: Scores | None = None

    @property
    def n_posts(self) -> int:
        """The number of posts scored."""
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        """The share of posts labelled rightly, which the thesis calls micro-F1."""
        return float(accuracy_of(self.confusion))

    @property
    def macro_f1(self) -> float:
        """The mean of the classes' F1."""
        return float(macro_f1_of(self.confusion))

    @property
    def precision(self) -> dict[str, float]:
        """By stance; 0 for one that is never predicted."""
        return self._by_class(np.diag(self.confusion) / np.maximum(self.confusion.sum(axis=0), 1))

    @property
    def recall(self) -> dict[str, float]:
        """By stance; 0 for one that never occurs."""
        return self._by_class(np.diag(self.confusion) / np.maximum(self.confusion.sum(axis=1), 1))

    @property
    def f1(self) -> dict[str, float]:
        """By stance."""
        return self._by_class(f1_of(self.confusion))

    def _by_class(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.classes, values.tolist(), strict=True))

    def to_dict(self) -> dict[str, State]:
        """All scores as JSON values."""
        names = "accuracy accuracy_interval macro_f1 macro_f1_interval n_posts n_threads classes precision recall f1"
        values = {name: getattr(self, name) for name in names.split()}
        values["confusion"] = self.confusion.tolist()
        if self.replies is not None:
            values["replies"] = self.replies.to_dict()
        return values

    def __str__(self) -> str:
        tables = [self._table("All posts")]
        if self.replies is not None:
            tables.append(self.replies._table("Replies alone"))
        return "\n\n".join(tables)

    def __repr__(self) -> str:
        return f"Scores(accuracy={self.accuracy:.3f}, macro_f1={self.macro_f1:.3f}, n_posts={self.n_posts})"

    def _table(self, title: str) -> str:
        def bounded(value: float, interval: Interval | None) -> str:
            return f"{value:.3f}" + ("" if interval is None else f" (95%: {interval[0]:.3f} to {interval[1]:.3f})")

        threads = "thread" if self.n_threads == 1 else "threads"
        lines = [
            f"{title}: {self.n_posts:,} in {self.n_threads:,} {threads}",
            f"  accuracy {bounded(self.accuracy, self.accuracy_interval)}",
            f"  macro-F1 {bounded(self.macro_f1, self.macro_f1_interval)}",
            "  true     precision  recall     F1   labelled:" + "".join(f"{name:>9}" for name in self.classes),
        ]
        for name, row in zip(self.classes, self.confusion, strict=True):
            scores = f"{self.precision[name]:9.3f} {self.recall[name]:7.3f} {self.f1[name]:6.3f}"
            lines.append(f"  {name:8} {scores}{'':12}" + "".join(f"{count:9,}" for count in row))
        return "\n".join(lines)


def compare(threads: Threads, predicted: Rows) -> Scores:
    """The scores over the posts that have both a label and a prediction."""
    scored = (threads.label != UNLABELLED) & (predicted != UNLABELLED)
    if not scored.any():
        raise InputError("There is nothing to score: no post has both a stance and a predicted stance.")
    of_all, of_replies = (
        confusions(threads.thread[rows], threads.label[rows], predicted[rows])
        for rows in (scored, scored & ~threads.is_source)
    )
    return _scores(of_all, _scores(of_replies, None) if len(of_replies) else None)


def confusions(thread: Rows, true: Rows, predicted: Rows) -> NDArray[np.int64]:
    """A confusion matrix for each thread that occurs."""
    ids, codes = np.unique(thread, return_inverse=True)
    shape = len(ids), N_STANCES, N_STANCES
    return np.bincount(np.ravel_multi_index((codes, true, predicted), shape), minlength=np.prod(shape)).reshape(shape)


def precision_floors(threads: Threads, probabilities: Floats) -> dict[str, float]:
    """By stance, the lowest probability such that half or more of the replies from there up have that stance.

    A stance that has no such floor is left out.
    """
    is_reply = ~threads.is_source
    floors = {}
    for code, stance in enumerate(STANCES):
        negated, level = np.unique(-probabilities[is_reply, code], return_inverse=True)  # the likeliest first
        n_above = np.cumsum(np.bincount(level))
        n_right = np.cumsum(np.bincount(level, weights=threads.label[is_reply] == code))
        precise = (2 * n_right >= n_above) & (n_above >= _FEWEST_ABOVE_A_FLOOR)
        if precise.any():
            floors[stance] = float(-negated[precise].max())
    return floors


def _scores(by_thread: NDArray[np.int64], replies: Scores | None) -> Scores:
    confusion, samples = by_thread.sum(axis=0), resampled(by_thread)
    occurs = np.flatnonzero(_true_and_predicted(confusion))
    accuracy, macro_f1 = (interval(of(samples)) if len(by_thread) > 1 else None for of in (accuracy_of, macro_f1_of))
    classes = tuple(STANCES[k] for k in occurs)
    return Scores(classes, confusion[np.ix_(occurs, occurs)], len(by_thread), accuracy, macro_f1, replies)


def accuracy_of(confusion: Confusions) -> Floats:
    """The accuracy of a confusion matrix, or of each in a stack."""
    return np.asarray(np.trace(confusion, axis1=-2, axis2=-1) / confusion.sum(axis=(-2, -1)))


def f1_of(confusion: Confusions) -> Floats:
    """The F1 of each stance, which is the last axis."""
    n_right = np.diagonal(confusion, axis1=-2, axis2=-1)
    return np.asarray(2 * n_right / np.maximum(_true_and_predicted(confusion), 1))


def macro_f1_of(confusion: Confusions) -> Floats:
    """The mean F1 of the stances that occur in a confusion matrix, or in each of a stack."""
    return np.asarray(f1_of(confusion).sum(axis=-1) / np.count_nonzero(_true_and_predicted(confusion), axis=-1))


def _true_and_predicted(confusion: Confusions) -> Floats:
    return np.asarray(confusion.sum(axis=-1) + confusion.sum(axis=-2))
