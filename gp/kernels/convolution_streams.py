"""Streams of timed posts: what the convolution kernels compare."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from pointproc.gp.inputs import Floats, Indices, Objects, Rows, as_rows
from pointproc.utils import checks, ragged
from pointproc.utils.codec import saved_as
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError
from pointproc.utils.frozen import read_only


@saved_as("gp.Streams", times="times", words="words", sizes="sizes")
class Streams(Objects):
    """A collection of streams, each a set of posts with a time and, optionally, a vector for its text.

    Index it like an array to get some of the streams. scikit-learn's splitters do so.

    Parameters
    ----------
    times : array
        The time of each post, stream after stream, as numbers: usually the time since the stream began.
    words : matrix or None
        One row for each post, dense or sparse: word counts or an embedding. None if there is no text.
    sizes : array
        The number of posts in each stream. A stream may be empty.

    Examples
    --------
    >>> Streams([0.0, 0.5, 0.0], np.eye(3), sizes=[2, 1])
    <2 streams of 3 posts, with 3 text features>
    """

    def __init__(self, times: ArrayLike, words: Column, sizes: ArrayLike) -> None:
        if np.ndim(times) != 1 or np.asarray(times).dtype.kind in "mM":
            raise InputError("times must hold one number for each post, such as the hours since its stream began.")
        self.times: Floats = np.ravel(as_rows(np.reshape(times, (-1, 1)), "times"))  # type: ignore[arg-type]
        self.words: Rows = sp.csr_array((len(self.times), 0) if words is None else as_rows(words, "words"))
        if self.words.shape[0] != len(self.times):
            raise InputError(
                f"words must have a row for each of the {len(self.times)} times, not {self.words.shape[0]}."
            )
        counts = checks.finite("sizes", sizes)
        if counts.ndim != 1 or (counts < 0).any() or (counts % 1).any() or counts.sum() != len(self.times):
            raise InputError(f"sizes must be the streams' numbers of posts, which add up to {len(self.times)}.")
        self.sizes: Indices = counts.astype(np.intp)
        for array in self.times, self.words, self.sizes:
            read_only(array)

    @classmethod
    def from_lists(cls, streams: Iterable[Column]) -> Self:
        """From one item for each stream: its times, or the pair `(times, words)`."""
        pairs = [
            item if isinstance(item, tuple | list) and item and np.ndim(item[0]) else (item, None) for item in streams
        ]
        for i, pair in enumerate(pairs):
            checks.unmasked(f"The times of stream {i}", pair[0])
            if len(pair) != 2 or np.ndim(pair[0]) != 1 or (pair[1] is None) != (pairs[0][1] is None):
                raise InputError(
                    f"Every stream must be an array of times, or every one a pair (times, words): see stream {i}."
                )
        if not pairs:
            raise InputError("Expected at least one stream, but got none.")
        words = None
        if pairs[0][1] is not None:
            blocks = [sp.csr_array(as_rows(rows, f"The words of stream {i}")) for i, (_, rows) in enumerate(pairs)]
            for i, block in enumerate(blocks):
                if block.shape != (expected := (len(pairs[i][0]), blocks[0].shape[1])):
                    raise InputError(f"The words of stream {i} must have the shape {expected}, not {block.shape}.")
            words = sp.vstack(blocks)
        return cls(np.concatenate([times for times, _ in pairs]), words, [len(times) for times, _ in pairs])

    def __len__(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        return f"<{len(self)} streams of {len(self.times)} posts, with {self.words.shape[1]} text features>"

    @property
    def shape(self) -> tuple[int]:
        """The number of streams, as the shape of an array."""
        return (len(self),)

    def __getitem__(self, indices: Column) -> Self:
        _, posts, offsets = ragged.take(np.r_[0, self.sizes.cumsum()], indices)
        return type(self)(self.times[posts], self.words[posts], np.diff(offsets))

    @property
    def owner(self) -> Indices:
        """The stream of each post."""
        return np.arange(len(self)).repeat(self.sizes)

    @property
    def text(self) -> Rows:
        """`words`, which must be there."""
        if not self.words.shape[1]:
            raise InputError("This kernel compares text, but the streams have no words.")
        return self.words

    def weights(self, normalize: bool) -> Floats:
        """The weight of each post: 1, or one over the size of its stream."""
        return 1.0 / self.sizes[self.owner] if normalize else np.ones(len(self.times))

    def sums(self, rows: Rows, normalize: bool) -> Rows:
        """For each stream the sum, or the mean, of its posts' rows."""
        members = (self.weights(normalize), np.arange(len(self.times)), np.r_[0, self.sizes.cumsum()])
        return sp.csr_array(members, shape=(len(self), len(self.times))) @ rows
