"""The table of posts as arrays, which folds of an evaluation can index cheaply."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pointproc.apps.posts import STANCES
from pointproc.apps.text.preprocess import is_retweet
from pointproc.utils import checks
from pointproc.utils.checks import Floats as Floats
from pointproc.utils.codec import saved_as

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
N_STANCES = len(STANCES)
UNLABELLED = -1
UNKNOWN_LANGUAGE = ""


@saved_as(
    "stance.Threads",
    thread="thread",
    event="event",
    hours="hours",
    is_source="is_source",
    is_retweet="is_retweet",
    label="label",
    language="language",
)
@dataclass(frozen=True)
class Threads:
    """One entry per post, in the table's order: by thread, the source first and then by time.

    `thread` and `event` number the threads and events, `hours` counts from the source and is NaN without a time,
    `label` is a position in `STANCES` or `UNLABELLED`, and `language` is a code or `UNKNOWN_LANGUAGE`.
    """

    thread: Rows
    event: Rows
    hours: Floats
    is_source: Mask
    is_retweet: Mask
    label: Rows
    language: NDArray[np.str_]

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
        language = _strings(posts["language"].fill_null(UNKNOWN_LANGUAGE))
        return cls(thread, event, hours, posts["is_source"].to_numpy(), is_retweet(posts["text"]), label, language)

    def __len__(self) -> int:
        return len(self.label)

    def take(self, rows: Rows) -> Threads:
        """The entries `rows`."""
        return Threads(**{name: values[rows] for name, values in vars(self).items()})

    def followed_by(self, later: Threads) -> Threads:
        """These entries and then those of `later`, whose threads and events get numbers of their own."""
        renumbered = {"thread": later.thread + self.thread.max() + 1, "event": later.event + self.event.max() + 1}
        columns = vars(later) | renumbered
        return Threads(**{name: np.concatenate([values, columns[name]]) for name, values in vars(self).items()})

    def trainable(self, rows: Rows) -> Rows:
        """Those of `rows` that have a label and are not simple retweets."""
        kept: Rows = rows[(self.label[rows] != UNLABELLED) & ~self.is_retweet[rows]]
        return kept


def stance_codes(stances: pl.Series) -> Rows:
    """Positions in `STANCES`, with `UNLABELLED` for null."""
    return _integers(stances.cast(pl.Enum(STANCES)).to_physical().cast(pl.Int8).fill_null(UNLABELLED))


def run_offsets(thread: Rows) -> Rows:
    """Where each run of equal thread numbers starts, and then the total length."""
    return np.flatnonzero(np.diff(thread, prepend=-1, append=-1))


def _integers(series: pl.Series) -> Rows:
    return series.to_numpy().astype(np.intp)


def _strings(series: pl.Series) -> NDArray[np.str_]:
    """A series of a few distinct strings as an array, without making a Python string for each entry."""
    distinct = series.unique()
    return np.array(distinct.to_list(), dtype="U3")[_integers(series.cast(pl.Enum(distinct)).to_physical())]
