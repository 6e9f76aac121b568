"""Threads as arrays of post ages."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pointproc.apps.notes import note
from pointproc.apps.popularity.spans import Mask
from pointproc.apps.posts import PostsLike, as_posts
from pointproc.apps.resampling import balanced_blocks
from pointproc.utils import ragged
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

_LONGEST = np.finfo(float).max  # stands for an infinite age, which times 1j would be NaN


def as_timed_posts(frame: PostsLike, as_of: str | datetime | None = None) -> pl.DataFrame:
    """The table of posts in a frame that may have no text."""
    return as_posts(frame, as_of=as_of, needs_text=False)


@saved_as("popularity.Threads", ids="ids", ages="ages", offsets="offsets", starts="starts", watched="watched")
@dataclass(frozen=True)
class ThreadAges:
    """Thread i has the posts `offsets[i]:offsets[i + 1]`, in order of age; its first is the source, at age 0.

    Ages are seconds since the source. `watched` is the age at which observation ended: nothing is known of later times.
    `starts` are microseconds since 1970, and `texts` has each post's text for the models that read it.
    """

    ids: pl.Series
    ages: Floats
    offsets: Ints
    starts: Ints
    watched: Floats
    texts: pl.Series | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.ids, pl.Series):  # a model file holds them as plain values
            object.__setattr__(self, "ids", pl.Series("thread_id", list(self.ids), pl.String))

    @classmethod
    def from_posts(cls, posts: pl.DataFrame, *, text: bool = False) -> ThreadAges:
        """The threads of a table of posts. A reply dated before its source counts as made at the same moment."""
        if posts.is_empty():
            raise InputError("There are no posts.")
        undated = posts["created_at"].null_count()
        if undated == len(posts):
            raise InputError("Popularity needs the times of posts, but no post has one. Name them with --time-column.")
        if undated:
            note(f"posts without a time, left out of the counts: {undated:,}")
            posts = posts.drop_nulls("created_at")
        lengths, ids = posts["thread_id"].rle().struct.unnest()
        sizes = lengths.to_numpy().astype(np.int64)
        offsets = np.r_[0, sizes.cumsum()]
        times, ends = (posts[name].to_physical().to_numpy() for name in ("created_at", "as_of"))
        starts = times[offsets[:-1]]
        ages = np.maximum(times - starts.repeat(sizes), 0) / 1e6
        watched = (ends[offsets[:-1]] - starts) / 1e6
        return cls(
            ids.alias("thread_id"), ages, offsets, starts, watched, posts["text"].fill_null("") if text else None
        )

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def owner(self) -> Ints:
        """The thread of each post."""
        return np.arange(len(self)).repeat(np.diff(self.offsets))

    @cached_property
    def _keys(self) -> NDArray[np.complex128]:
        # NumPy orders complex numbers by their real part and then their imaginary part, so these are sorted.
        return self.owner + 1j * self.ages

    def before(self, ages: Floats | float, threads: Ints | None = None) -> Ints:
        """The number of posts younger than each age. The first axis of `ages` runs over `threads` (default: all)."""
        threads = np.arange(len(self)) if threads is None else threads
        threads = threads.reshape(-1, *[1] * (np.ndim(ages) - 1))
        counts: Ints = np.searchsorted(self._keys, threads + 1j * np.minimum(ages, _LONGEST)) - self.offsets[threads]
        return counts

    def counts(self, edges: Floats) -> Ints:
        """Posts in each bin of age, as `[thread, bin]`."""
        return np.diff(self.before(edges[None]))

    def replies(self, age: float) -> Ints:
        """The positions of the posts younger than `age`, sources apart."""
        younger = self.ages < age
        younger[self.offsets[:-1]] = False
        return np.flatnonzero(younger)

    def without_text(self) -> ThreadAges:
        """The same threads, lighter to send to another process."""
        return replace(self, texts=None)

    def take(self, chosen: Ints | Mask) -> ThreadAges:
        """Some of the threads."""
        chosen, posts, offsets = ragged.take(self.offsets, chosen)
        texts = None if self.texts is None else self.texts.gather(posts)
        return ThreadAges(
            self.ids.gather(chosen), self.ages[posts], offsets, self.starts[chosen], self.watched[chosen], texts
        )

    def keep(self, posts: Mask) -> ThreadAges:
        """The same threads with only some of their posts."""
        offsets = np.r_[0, posts.cumsum()][self.offsets]
        texts = None if self.texts is None else self.texts.filter(posts)
        return ThreadAges(self.ids, self.ages[posts], offsets, self.starts, self.watched, texts)

    def folds(self, n_folds: int) -> Ints:
        """The fold of each thread, dealt in order of start, so that neither later posts nor row order can change it."""
        order = np.lexsort((self.ids.rank("ordinal").to_numpy(), self.starts))
        return balanced_blocks(np.argsort(order), n_folds)
