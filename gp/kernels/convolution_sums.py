"""Sums over pairs of posts of (words . words') exp(-(t - t')^2 / (2 lengthscale^2)), in time linear in the posts.

`pointproc._ext.convolution` turns the sums into dot products of sparse features, which are multiplied here in batches.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas

from pointproc._ext import convolution
from pointproc.gp.inputs import Floats, Indices, Rows

# A grid step of 0.45 length scales, with features cut 10.5 steps from a post, leaves an error of 1e-10 for each pair.
_STEP, _REACH = 0.45, 10.5
_SHARPNESS = _STEP**2
_NORM = np.sqrt(2 * _SHARPNESS / np.pi)
_BATCH = 1 << 19
# BLAS does about this many multiply-adds in the time of one scattered one.
_DENSE_GAIN = 15


class PairSums:
    """The posts of `n_streams` streams, indexed by word and then time. `words` carry any weights of the posts."""

    def __init__(self, times: Floats, words: Rows, owner: Indices, n_streams: int) -> None:
        order = np.argsort(times)
        by_word = sp.csc_array(words[order])
        by_word.sort_indices()
        posts = order[by_word.indices]
        self.n_streams = n_streams
        self.times = times[posts] - (times[order[len(order) // 2]] if len(order) else 0.0)
        self.counts = by_word.data
        self.streams = owner[posts].astype(np.int32)
        self.word_ends = by_word.indptr[1:].astype(np.int64)

    def gram(self, lengthscale: float) -> Floats:
        """The sums for all pairs of streams."""
        total = np.zeros((self.n_streams, self.n_streams))
        for features, _ in self._features(lengthscale):
            _add_product(features, features, total)
        total += total.T
        total *= _NORM
        total.flat[:: self.n_streams + 1] /= 2
        return total

    def cross(self, lengthscale: float, split: int) -> Floats:
        """The sums between the first `split` streams and the rest."""
        total = np.zeros((split, self.n_streams - split))
        for features, _ in self._features(lengthscale):
            _add_product(features[:split], features[split:], total)
        total *= _NORM
        return total

    def diag(self, lengthscale: float) -> Floats:
        """The sum for each stream with itself."""
        total = np.zeros(self.n_streams)
        for features, _ in self._features(lengthscale):
            total += np.bincount(features.indices, features.data**2, self.n_streams)
        return np.asarray(_NORM * total)

    def slope(self, lengthscale: float, weights: Floats) -> float:
        """The derivative of `sum(weights * gram)` by the log length scale, for symmetric weights."""
        total = np.zeros((self.n_streams, self.n_streams))
        for features, squares in self._features(lengthscale):
            # The grid stays where it is, so the constant before the sum falls as one over the length scale.
            data = 4 * _SHARPNESS * squares - features.data
            _add_product(features, sp.csc_array((data, features.indices, features.indptr), shape=features.shape), total)
        return float(_NORM * np.vdot(weights, total))

    def _features(self, lengthscale: float) -> Iterator[tuple[Rows, Floats]]:
        """Batches of feature columns, each with the entries that it would have if weighted by squared distance."""
        # Nodes are counted in doubles, which bounds how fine the grid can be.
        times = self.times / max(_STEP * lengthscale, 1e-14 * np.abs(self.times).max(initial=0))
        size = min(_BATCH, len(times) * round(2 * _REACH + 2)) + self.n_streams
        work = np.empty((len(times), 2)), np.full(self.n_streams, -1, np.int32)
        indptr, indices = np.empty(size + 1, np.int32), np.empty(size, np.int32)
        values, squares = np.empty(size), np.empty(size)
        posts, position = (self.word_ends, times, self.counts, self.streams), (0, 0, 0, 0.0)
        while position[0] < len(self.word_ends):
            n, position = convolution.fill_columns(
                *posts, _SHARPNESS, _REACH, *position, *work, indptr, indices, values, squares
            )
            end = indptr[n]
            yield sp.csc_array((values[:end], indices[:end], indptr[: n + 1]), shape=(self.n_streams, n)), squares[:end]


def _add_product(left: Rows, right: Rows, total: Floats) -> None:
    """total += left @ right.T: full columns through BLAS, and the rest entry by entry.

    If `left` is `right`, each product off the diagonal is added on one side of it only.
    """
    full = np.diff(left.indptr).astype(np.int64) * np.diff(right.indptr) * _DENSE_GAIN > total.size
    if full.any() and left is right:
        blas.dsyrk(1.0, left[:, full].toarray(), 1.0, total.T, overwrite_c=True)
    elif full.any():
        blas.dgemm(1.0, right[:, full].toarray(), left[:, full].toarray(), 1.0, total.T, trans_b=True, overwrite_c=True)
    arrays = left.indptr, left.indices, left.data, right.indptr, right.indices, right.data
    convolution.add_outer_products(*arrays, np.flatnonzero(~full), left is right, total)
