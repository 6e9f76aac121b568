"""Convolution kernels: they compare two streams by summing a kernel over all pairs of their posts.

The text+time kernel is `TextConvolution() + TimeConvolution()`.
"""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from pointproc.gp.inputs import Floats, Inputs, Rows, dense, row_sums, scale_rows
from pointproc.gp.kernels.base import Gradients, Kernel, KernelLike, Wrapper, as_kernel
from pointproc.gp.kernels.convolution_streams import Streams
from pointproc.gp.kernels.convolution_sums import PairSums
from pointproc.gp.kernels.linear import Linear
from pointproc.gp.kernels.stationary import RBF
from pointproc.utils.codec import saved_as
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError, InputTypeError

__all__ = ["Streams", "SummedText", "SummedTime", "TextConvolution", "TextTimeConvolution", "TimeConvolution"]


class StreamKernel(Kernel):
    """A kernel on `Streams`, or on a list that `Streams.from_lists` reads."""

    objects = Streams
    normalize: bool

    def read(self, X: Column) -> Streams:
        return X if isinstance(X, Streams) else Streams.from_lists(X)


@dataclass(eq=False, repr=False)
class Summed(StreamKernel, Wrapper):
    """Another kernel, on one row of numbers that sums up each stream."""

    normalize: bool = False

    @abstractmethod
    def rows(self, streams: Streams) -> Rows:
        """What each post adds to its stream's sum."""

    def _sums(self, x: Inputs) -> Inputs:
        streams = _streams(x)
        return x.cached((type(self), self.normalize), lambda: Inputs(streams.sums(self.rows(streams), self.normalize)))

    def check(self) -> None:
        if self.fixed or as_kernel(self.kernel).collection:
            raise InputError(
                f"{type(self).__name__} takes a kernel on numbers; hyperparameters are fixed in that kernel."
            )

    def bind(self, x: Inputs) -> Kernel:
        return self.replace(kernel=as_kernel(self.kernel).bind(self._sums(x)))

    def guess(self, x: Inputs, variance: float, detail: float) -> Kernel:
        return self.replace(kernel=self.kernel.guess(self._sums(x), variance, detail))

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        return np.asarray(self.kernel.gram(self._sums(a), None if b is None else self._sums(b)))

    def diag(self, x: Inputs) -> Floats:
        return np.asarray(self.kernel.diag(self._sums(x)))

    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        return {"kernel": self.kernel.gradient(self._sums(x), weights)}


@saved_as("gp.SummedText", kernel="kernel", normalize="normalize", fixed="fixed")
@dataclass(eq=False, repr=False)
class SummedText(Summed):
    """`kernel` on the sum of each stream's word vectors, or on their mean if `normalize`.

    Examples
    --------
    >>> streams = [([0.0, 1.0], [[1, 0], [0, 1]]), ([0.0, 1.0], [[0, 1], [1, 0]])]  # two words, in either order
    >>> SummedText()(streams)[0]
    array([2., 2.])

    References
    ----------
    Lukasik (2017), Probabilistic Modeling of Rumour Stance and Popularity in Social Media, eq. 6.1.
    """

    kernel: KernelLike = field(default_factory=Linear)

    def rows(self, streams: Streams) -> Rows:
        return streams.text


@saved_as("gp.SummedTime", kernel="kernel", normalize="normalize", fixed="fixed")
@dataclass(eq=False, repr=False)
class SummedTime(Summed):
    """`kernel` on the sum of each stream's times, or on their mean if `normalize`.

    Examples
    --------
    >>> SummedTime()([[0.0, 1.0], [0.5, 0.5]])[0]
    array([1., 1.])
    """

    kernel: KernelLike = field(default_factory=RBF)

    def rows(self, streams: Streams) -> Rows:
        return streams.times[:, None]


@saved_as("gp.TextConvolution", variance="variance", normalize="normalize", fixed="fixed")
@dataclass(eq=False, repr=False)
class TextConvolution(StreamKernel):
    """`variance` times the mean over pairs of posts of `words . words'`; their sum if not `normalize`.

    Examples
    --------
    >>> streams = [([0.0, 1.0], [[1, 0], [0, 1]]), ([0.0, 1.0], [[0, 1], [1, 0]])]  # two words, in either order
    >>> TextConvolution()(streams)[0]
    array([0.5, 0.5])

    References
    ----------
    Lukasik (2017), Probabilistic Modeling of Rumour Stance and Popularity in Social Media, eq. 6.4.
    """

    positive = ("variance",)
    variance: float = 1.0
    normalize: bool = True

    def _sums(self, x: Inputs) -> Rows:
        return x.cached((type(self), self.normalize), lambda: _streams(x).sums(_streams(x).text, self.normalize))

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        if b is None:
            return self.variance * a.cached(
                ("text pairs", self.normalize), lambda: dense(self._sums(a) @ self._sums(a).T)
            )
        _same_width(_streams(a).text, _streams(b).text)
        return self.variance * dense(self._sums(a) @ self._sums(b).T)

    def diag(self, x: Inputs) -> Floats:
        return self.variance * row_sums(self._sums(x) * self._sums(x))

    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        return {"variance": np.vdot(weights, self.gram(x))}


@saved_as("gp.TimeConvolution", variance="variance", lengthscale="lengthscale", normalize="normalize", fixed="fixed")
@dataclass(eq=False, repr=False)
class TimeConvolution(StreamKernel):
    """`variance` times the mean over pairs of posts of `exp(-(t - t')^2 / (2 lengthscale^2))`.

    It is their sum if not `normalize`.

    Examples
    --------
    >>> TimeConvolution(lengthscale=0.1)([[0.0, 1.0], [0.5, 0.5]])[0].round(2)
    array([0.5, 0. ])

    References
    ----------
    Lukasik (2017), Probabilistic Modeling of Rumour Stance and Popularity in Social Media, eq. 6.5.
    """

    positive = ("variance", "lengthscale")
    variance: float = 1.0
    lengthscale: float = 1.0
    normalize: bool = True

    def words(self, streams: Streams) -> Rows:
        """The vectors whose dot product weights each pair of posts."""
        return sp.csr_array(np.ones((len(streams.times), 1)))

    def _weighted(self, streams: Streams) -> Rows:
        return scale_rows(self.words(streams), streams.weights(self.normalize))

    def _pairs(self, x: Inputs) -> PairSums:
        s = _streams(x)
        return x.cached((type(self), self.normalize), lambda: PairSums(s.times, self._weighted(s), s.owner, len(s)))

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        if b is None:
            # The evidence and its gradient both need the latest matrix.
            latest: dict[float, Floats] = a.cached(("latest", type(self), self.normalize), dict)
            if (gram := latest.get(self.lengthscale)) is None:
                latest.clear()
                gram = latest[self.lengthscale] = self._pairs(a).gram(self.lengthscale)
            return self.variance * gram
        one, other = _streams(a), _streams(b)
        _same_width(self.words(one), self.words(other))
        words = sp.vstack([self._weighted(one), self._weighted(other)], format="csr")
        both = PairSums(np.r_[one.times, other.times], words, np.r_[one.owner, len(a) + other.owner], len(a) + len(b))
        return self.variance * both.cross(self.lengthscale, len(a))

    def diag(self, x: Inputs) -> Floats:
        return self.variance * self._pairs(x).diag(self.lengthscale)

    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        found: Gradients = {"variance": float(np.vdot(weights, self.gram(x)))}
        if "lengthscale" in self.free:
            found["lengthscale"] = self.variance * self._pairs(x).slope(self.lengthscale, weights)
        return found

    def guess(self, x: Inputs, variance: float, detail: float) -> Kernel:
        times = _streams(x).times
        start = self
        if "lengthscale" in self.free and len(times) and times.std() > 0:
            start = self.replace(lengthscale=detail * float(times.std()))
        return Kernel.guess(start, x, variance, detail)


@saved_as(
    "gp.TextTimeConvolution", variance="variance", lengthscale="lengthscale", normalize="normalize", fixed="fixed"
)
class TextTimeConvolution(TimeConvolution):
    """The text-by-time kernel: as `TimeConvolution`, with each pair of posts weighted by `words . words'`.

    Two streams are alike if they use the same words at the same ages.

    Examples
    --------
    >>> streams = [([0.0, 1.0], [[1, 0], [0, 1]]), ([0.0, 1.0], [[0, 1], [1, 0]])]  # two words, in either order
    >>> TextTimeConvolution(lengthscale=0.1)(streams)[0].round(2)
    array([0.5, 0. ])

    References
    ----------
    Lukasik (2017), Probabilistic Modeling of Rumour Stance and Popularity in Social Media, eq. 6.8.
    """

    def words(self, streams: Streams) -> Rows:
        return streams.text


def _streams(x: Inputs) -> Streams:
    if not isinstance(x.data, Streams):
        raise InputTypeError(f"A convolution kernel compares Streams, but it was given {type(x.data).__name__}.")
    return x.data


def _same_width(one: Rows, other: Rows) -> None:
    if one.shape[1] != other.shape[1]:
        raise InputError(
            f"The streams must share a vocabulary, but have {one.shape[1]} and {other.shape[1]} text features."
        )
