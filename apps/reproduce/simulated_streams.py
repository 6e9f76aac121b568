"""The simulated streams of section 6.5 of the thesis."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from pointproc.gp.kernels.convolution import Streams
from pointproc.utils.checks import Floats, Ints

# The thesis gives neither variance, and says only that the noise is small.
TEXT_VARIANCE = TIME_VARIANCE = 0.01


def shapes_in_time(rng: np.random.Generator) -> tuple[Streams, Ints]:
    """Two classes of 50 streams whose times have one mean: peaked in the middle, or at both ends."""
    modes = ((0.5, 0.5), (0.0, 1.0))
    times = [rng.permutation(np.r_[rng.triangular(0, a, 0.5, 500), rng.triangular(0.5, b, 1, 500)]) for a, b in modes]
    return Streams(np.concatenate(times), None, _dealt(rng)), np.repeat([0, 1], 50)


def trading_words(rng: np.random.Generator) -> tuple[Streams, Ints]:
    """Two classes of 1,000 streams in which one word gives way to another, in opposite directions."""
    labels = np.repeat([0, 1], 1000)
    times = rng.normal(0.5, 0.1, 11 * len(labels))
    times = times[(times >= 0) & (times <= 1)][: 10 * len(labels)]
    first = rng.binomial(10, np.abs(labels.repeat(10) - times))
    return Streams(times, np.c_[first, 10 - first], np.full(len(labels), 10)), labels


def drifting_classes(
    rng: np.random.Generator, text_variance: float = TEXT_VARIANCE, time_variance: float = TIME_VARIANCE
) -> tuple[Streams, Ints]:
    """Two sources of Table 6.3, each with 1,000 posts dealt among 50 streams."""
    times, words, _ = _drifting_posts(rng, 2, 1000, text_variance, time_variance)
    return Streams(times, words, _dealt(rng)), np.repeat([0, 1], 50)


def drifting_streams(rng: np.random.Generator) -> tuple[Streams, Floats]:
    """100 sources of Table 6.3 with 20 posts each, and how far each one's language drifts."""
    times, words, drift = _drifting_posts(rng, 100, 20, TEXT_VARIANCE, TIME_VARIANCE)
    return Streams(times, words, np.full(100, 20)), drift


def _dealt(rng: np.random.Generator) -> Ints:
    """The sizes of two classes of 50 streams, each of which shares 1,000 posts at random."""
    return rng.multinomial(1000, np.full(50, 1 / 50), 2).ravel()


def _drifting_posts(
    rng: np.random.Generator, n_sources: int, n_posts: int, text_variance: float, time_variance: float
) -> tuple[Floats, sp.csr_array, Floats]:
    """Table 6.3. A word is a geometric number whose mean moves from `first` at time 0 to `last` at time 1."""
    shape, middle, stop = rng.uniform(1, 10), rng.triangular(1, 1.5, 2), max(rng.normal(0.1, 0.05), 0.01)
    start = rng.uniform(max(1, 2 * middle - 2), min(2, 2 * middle - 1), (n_sources, 1))
    first, last = rng.normal([start, 2 * middle - start], np.sqrt(text_variance))
    a, b = rng.normal(shape, np.sqrt(time_variance), (2, n_sources, 1)).clip(min=0.1)
    times = rng.beta(a, b, (n_sources, n_posts))
    means = (first + (last - first) * times).ravel().clip(min=1)
    posts = np.arange(times.size).repeat(rng.geometric(stop, times.size))
    words = sp.csr_array((np.ones(len(posts)), (posts, rng.geometric(1 / means[posts]) - 1)))
    return times.ravel(), words, (first - last).ravel()
