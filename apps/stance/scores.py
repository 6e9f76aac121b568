"""How well predicted stances match the true ones, with intervals that treat a thread as the unit of chance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pointproc.apps.posts import STANCES
from pointproc.apps.stance.threads import N_STANCES, UNLABELLED, Floats, Rows, Threads
from pointproc.utils.errors import InputError

_RESAMPLES = 1000
Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores of predictions, pooled over all posts.

    `confusion[true, predicted]` counts posts in the order of `classes`, the stances that occur on either side.
    The intervals are 95% bootstrap intervals over threads, and None for a single thread. `replies` holds the same
    scores without the source posts, which nearly always support; it is None where there are no replies.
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
        return self._by_class(_f1(self.confusion))

    def _by_class(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.classes, values.tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """All scores as JSON values."""
        names = "accuracy accuracy_interval macro_f1 macro_f1_interval n_posts n_threads classes precision recall f1"
        replies = self.replies and self.replies.to_dict()
        values = {name: getattr(self, name) for name in names.split()}
        return values | {"confusion": self.confusion.tolist()} | ({"replies": replies} if replies else {})

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Scores:
        """The inverse of `to_dict`."""
        accuracy, macro_f1 = (
            values[name] and tuple(values[name]) for name in ("accuracy_interval", "macro_f1_interval")
        )
        replies = cls.from_dict(values["replies"]) if "replies" in values else None
        confusion = np.array(values["confusion"], dtype=np.int64)
        return cls(tuple(values["classes"]), confusion, values["n_threads"], accuracy, macro_f1, replies)

    def __str__(self) -> str:
        return "\n\n".join(
            [self._table("All posts"), *([self.replies._table("Replies alone")] if self.replies else [])]
        )

    def __repr__(self) -> str:
        return f"Scores(accuracy={self.accuracy:.3f}, macro_f1={self.macro_f1:.3f}, n_posts={self.n_posts})"

    def _table(self, title: str) -> str:
        def bounded(value: float, interval: Interval | None) -> str:
            return f"{value:.3f}" + ("" if interval is None else f" (95%: {interval[0]:.3f} to {interval[1]:.3f})")

        lines = [
            f"{title}: {self.n_posts:,} in {self.n_threads:,} thread{'s' * (self.n_threads != 1)}",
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


def resampled(by_thread: NDArray[Any]) -> Floats:
    """Sums over bootstrap samples of the threads, which are the first axis. Every call draws the same samples."""
    rng, n_threads = np.random.default_rng(0), len(by_thread)
    n_batches = min(_RESAMPLES, 1 + n_threads // 1000)  # keeps the table of draws small
    shares, values = np.full(n_threads, 1 / n_threads), by_thread.astype(float)
    draws = (rng.multinomial(n_threads, shares, _RESAMPLES // n_batches) for _ in range(n_batches))
    return np.concatenate([np.tensordot(counts, values, 1) for counts in draws])


def interval(samples: Floats) -> Interval:
    """The middle 95%."""
    lower, upper = np.quantile(samples, [0.025, 0.975]).tolist()
    return lower, upper


def _scores(by_thread: NDArray[np.int64], replies: Scores | None) -> Scores:
    confusion, samples = by_thread.sum(axis=0), resampled(by_thread)
    occurs = np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))
    accuracy, macro_f1 = (interval(of(samples)) if len(by_thread) > 1 else None for of in (accuracy_of, macro_f1_of))
    classes = tuple(STANCES[k] for k in occurs)
    return Scores(classes, confusion[np.ix_(occurs, occurs)], len(by_thread), accuracy, macro_f1, replies)


def accuracy_of(confusion: NDArray[Any]) -> Any:
    """Of a confusion matrix, or of each in a stack."""
    return np.trace(confusion, axis1=-2, axis2=-1) / confusion.sum(axis=(-2, -1))


def _f1(confusion: NDArray[Any]) -> Any:
    return (
        2 * np.diagonal(confusion, axis1=-2, axis2=-1) / np.maximum(confusion.sum(axis=-1) + confusion.sum(axis=-2), 1)
    )


def macro_f1_of(confusion: NDArray[Any]) -> Any:
    """Of a confusion matrix, or of each in a stack, over the stances that occur in it."""
    return _f1(confusion).sum(axis=-1) / np.count_nonzero(confusion.sum(axis=-1) + confusion.sum(axis=-2), axis=-1)
