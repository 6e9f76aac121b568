"""The table of posts as arrays, which folds of an evaluation can index cheaply."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pointproc.apps.posts import STANCES
from pointproc.apps.text.preprocess import is_retweet
from pointproc.utils import checks
from pointproc.utils.checks import Floats as Floats

Rows = NDArray[np.intp]
N_STANCES = len(STANCES)
UNLABELLED = -1


@dataclass(frozen=True)
class Threads:
    """One entry per post, in the table's order: by thread, the source first and then by time.

    `thread` and `event` number the threads and events, `hours` counts from the source and is NaN without a time,
    and `label` is a position in `STANCES` or `UNLABELLED`.
    """

    thread: Rows
    event: Rows
    hours: Floats
    is_source: NDArray[np.bool_]
    is_retweet: NDArray[np.bool_]
    label: Rows

    @classmethod
    def of(cls, posts: pl.DataFrame, classes: int = N_STANCES) -> Threads:
        """The arrays of a table of posts. A thread belongs to the event of its first post.

        With `classes=3`, comments count as unlabelled.
        """
        label = stance_codes(posts["stance"])
        label[label >= checks.one_of("classes", classes, (3, 4))] = UNLABELLED  # comment is the last stance
        thread = _integers(posts["thread_id"].rle_id())
        event = _integers(posts["event"].rank("dense").fill_null(0))[np.searchsorted(thread, thread)]
        hours = np.maximum(posts["hours"].to_numpy(), 0)
        is_source = posts["is_source"].to_numpy()
        return cls(thread, event, hours, is_source, is_retweet(posts["text"]), label)

    def take(self, rows: Rows) -> Threads:
        """The entries `rows`."""
        return Threads(**{name: values[rows] for name, values in vars(self).items()})

    def trainable(self, rows: Rows) -> Rows:
        """Those of `rows` that have a label and are not simple retweets."""
        kept: Rows = rows[(self.label[rows] != UNLABELLED) & ~self.is_retweet[rows]]
        return kept


class Features(NamedTuple):
    """A row of `matrix` per post; `columns` names its columns."""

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


class Prediction(NamedTuple):
    """For each post a position in `STANCES`, and a probability for each stance."""

    labels: Rows
    probabilities: Floats

    def frame(self, post_ids: pl.Series) -> pl.DataFrame:
        """The columns post_id, stance, and one probability for each stance."""
        stances = pl.Series(STANCES).gather(self.labels)
        return pl.DataFrame(
            {"post_id": post_ids, "stance": stances, **dict(zip(STANCES, self.probabilities.T, strict=True))}
        )


def stance_codes(stances: pl.Series) -> Rows:
    """Positions in `STANCES`, with `UNLABELLED` for null."""
    return _integers(stances.cast(pl.Enum(STANCES)).to_physical().cast(pl.Int8).fill_null(UNLABELLED))


def run_offsets(thread: Rows) -> Rows:
    """Where each run of equal thread numbers starts, and then the total length."""
    return np.flatnonzero(np.diff(thread, prepend=-1, append=-1))


def balanced_blocks(groups: Rows, n_blocks: int) -> Rows:
    """A block number for each entry. Blocks keep groups whole and are of about equal size."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    block, load = np.empty(len(sizes), np.intp), np.zeros(min(n_blocks, len(sizes)))
    for group in np.argsort(-sizes, kind="stable"):
        block[group] = load.argmin()
        load[block[group]] += sizes[group]
    return block[codes]


def _integers(series: pl.Series) -> Rows:
    return series.to_numpy().astype(np.intp)
