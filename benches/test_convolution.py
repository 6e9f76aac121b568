"""The text-by-time Gram matrix of the PHEME threads, against a vectorised NumPy double sum."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pointproc.apps.popularity.threads import ThreadAges
from pointproc.apps.posts import read_posts
from pointproc.apps.text import BrownClusters
from pointproc.gp.kernels import Streams, TextTimeConvolution


@cache
def pheme_streams():
    data = Path(os.environ["POINTPROC_DATA"])
    threads = ThreadAges.from_posts(read_posts(sorted((data / "pheme_rnr").glob("*.jsonl.gz"))), text=True)
    words = BrownClusters(data / "brown_clusters" / "50mpaths2.txt.gz").fit_transform(threads.texts)
    return Streams(threads.ages / 3600, words, np.diff(threads.offsets))


def double_sum(streams, lengthscale, block=16):
    """The upper triangle only, a few threads at a time, so that the pairs of posts stay in the cache."""
    words, times = streams.words, streams.times / (np.sqrt(2) * lengthscale)
    starts, gram = np.r_[0, streams.sizes.cumsum()], np.zeros((len(streams), len(streams)))
    for first in range(0, len(streams), block):
        last = min(first + block, len(streams))
        a, b = starts[first], starts[last]
        pairs = np.square(times[a:, None] - times[a:b])
        np.exp(-np.minimum(pairs, 700, out=pairs), out=pairs)  # exp is slow where it underflows
        pairs *= words[a:] @ words[a:b].T.toarray()
        by_column = np.add.reduceat(pairs, starts[first:last] - a, axis=1)
        gram[first:, first:last] = np.add.reduceat(by_column, starts[first:-1] - a, axis=0)
    return (np.tril(gram) + np.tril(gram, -1).T) / np.outer(streams.sizes, streams.sizes)


@pytest.mark.parametrize("library", ["pointproc", "NumPy"])
@pytest.mark.parametrize("lengthscale", [0.05, 0.5])
def test_text_by_time_gram(benchmark, small, library, lengthscale):
    streams = pheme_streams()[:: 2 if small else 1]
    benchmark.group = f"text-by-time Gram, {len(streams)} threads, length scale {lengthscale} h"
    benchmark.extra_info["library"] = library
    kernel = TextTimeConvolution(1.0, lengthscale)
    if library == "pointproc":
        benchmark.extra_info["target"] = 10
        benchmark.pedantic(kernel, (streams,), rounds=5)
    else:
        assert_allclose(benchmark.pedantic(double_sum, (streams, lengthscale), rounds=2), kernel(streams), atol=1e-8)
