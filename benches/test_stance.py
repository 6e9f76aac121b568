"""The Hawkes rows of Table 7.1 against scikit-learn's naive Bayes, and the speed of labelling and decoding."""

import os
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from pointproc.apps.posts import as_posts, read_posts
from pointproc.apps.reproduce.stance_data import FILES, authors_posts
from pointproc.apps.stance import StanceModel, evaluate
from pointproc.sequence_classifier import HawkesClassifier

TABLE_7_1 = "stance Table 7.1, 249 folds"


@pytest.fixture(scope="module")
def folder():
    if "POINTPROC_DATA" not in os.environ:
        pytest.skip("set POINTPROC_DATA to the folder of public data sets")
    return Path(os.environ["POINTPROC_DATA"])


@pytest.fixture(scope="module")
def events(folder):
    return [authors_posts(folder, event) for event in FILES]


def test_both_hawkes_rows(benchmark, events):
    """From the table of posts to scores with intervals, for HP Approx. and HP Grad. together."""
    benchmark.group = TABLE_7_1
    benchmark.extra_info.update(library="pointproc", target=1 / 3)
    models = ("hawkes-approx", "hawkes-grad")
    scores = benchmark.pedantic(lambda: [evaluate(p, model, n_jobs=1) for model in models for p in events], rounds=5)
    assert sum(s.n_threads for s in scores) == 2 * 249
    assert scores[4].macro_f1 == pytest.approx(0.417, abs=0.005)


def test_naive_bayes(benchmark, events):
    """Only fitting and predicting: the counts are made beforehand."""
    benchmark.group = TABLE_7_1
    benchmark.extra_info["library"] = "scikit-learn"
    tables = [
        (
            CountVectorizer(analyzer=str.split).fit_transform(posts["clusters"].fill_null("")),
            posts["stance"].rank("dense").to_numpy(),
            posts["thread_id"].rle_id().to_numpy(),
        )
        for posts in events
    ]

    def run():
        return [
            np.sum(MultinomialNB().fit(X[thread != t], y[thread != t]).predict(X[thread == t]) == y[thread == t])
            for X, y, thread in tables
            for t in np.unique(thread)
        ]

    assert sum(benchmark.pedantic(run, rounds=5)[:58]) / 782 == pytest.approx(0.611, abs=0.005)


@pytest.mark.parametrize("copies", [1, 8, 80])
def test_labelling(benchmark, folder, small, copies):
    """Copies of 12,715 real posts, from raw text to the table of labels."""
    copies = min(copies, 2) if small else copies
    posts = read_posts(sorted((folder / "pheme_rnr").glob("*.jsonl.gz")))
    columns = ["thread_id", "post_id", "parent_id"]
    posts = as_posts(pl.concat(posts.select(pl.col(columns) + f"-{i}", "created_at", "text") for i in range(copies)))
    model = StanceModel.shipped()
    benchmark.group = f"stance labelling, {len(posts):,} posts"
    assert len(benchmark.pedantic(model.label, (posts,), rounds=3 if copies < 10 else 1)) == len(posts)
    benchmark.extra_info.update(library="pointproc", posts_per_second=len(posts) / benchmark.stats["min"])
    if copies < 10:
        tracemalloc.start()
        model.label(posts)
        benchmark.extra_info["peak_megabytes"] = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()


@pytest.mark.parametrize("beam", [1, 16])
def test_decoding(benchmark, small, beam):
    """One simulated sequence with four labels."""
    n, rng = 50_000 if small else 1_000_000, np.random.default_rng(0)
    y, times = np.repeat(rng.integers(4, size=n // 5), 5), np.cumsum(rng.exponential(size=n))
    counts = rng.poisson(0.5 + np.eye(4)[y])
    model = HawkesClassifier(decay=1.0, beam=beam).fit(counts[:20_000], y[:20_000], times[:20_000])
    benchmark.group = f"stance decoding, {n:,} events, beam {beam}"
    benchmark.extra_info["library"] = "pointproc"
    assert np.mean(benchmark.pedantic(model.predict, (counts, times), rounds=3) == y) > 0.5
