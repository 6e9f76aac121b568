from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from pointproc.apps.posts import STANCES, as_posts
from pointproc.apps.stance import MODELS, StanceModel, score, telling_features
from pointproc.apps.stance.papers import learners
from pointproc.apps.stance.papers.baselines import BASELINES
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.threads import Threads
from pointproc.apps.text import BagOfWords
from tests.apps.stance.simulated import simulate, write_clusters

POSTS, NEW = simulate(6, 15), simulate(4, 15, seed=1, prefix="n", n_events=1)


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(learners, "_TREES", (3, 8))
    grid = [settings | {"trees": trees} for settings in learners.FORESTS[::5] for trees in (3, 8)]
    monkeypatch.setitem(BASELINES, "random-forest", replace(BASELINES["random-forest"], grid=grid))


def test_every_name_has_a_model():
    assert ("default", *BASELINES) == MODELS


@pytest.mark.parametrize("name", BASELINES)
def test_each_model_trains_saves_and_labels(name, tmp_path):
    model = StanceModel(name).fit(POSTS)
    model.save(tmp_path / "model")
    posts = NEW.with_columns(pl.when(pl.int_range(pl.len()) % 9 != 5).then("created_at"))
    given = posts.head(25)
    labelled = StanceModel.load(tmp_path / "model").label(posts, given)
    assert_frame_equal(labelled, model.label(posts, given))
    assert labelled["stance"].head(25).equals(given["stance"])
    np.testing.assert_allclose(labelled.select(STANCES).to_numpy().sum(axis=1), 1)
    least = {"majority": 0.15, "hawkes-approx": 0.25, "gp-target": 0.6}.get(name, 0.8)
    assert score(posts, labelled[25:]).accuracy > least


@pytest.mark.parametrize("name", [name for name in BASELINES if name != "gp-target"])
def test_two_training_posts_are_enough(name):
    model = StanceModel(name).fit(POSTS.head(2).with_columns(stance=pl.Series(["support", "query"])))
    assert set(model.label(NEW)["stance"]) <= {"support", "query"}


def test_gp_target_needs_labels():
    with pytest.raises(ValueError, match="--labels"):
        StanceModel("gp-target").fit(POSTS).label(NEW)


def test_naive_bayes_is_scikit_learns():
    peer = make_pipeline(BagOfWords(), MultinomialNB()).fit(POSTS["text"], POSTS["stance"].to_list())
    new = NEW.with_columns(pl.col("text") + " unseen")
    labelled = StanceModel("naive-bayes").fit(POSTS).label(new)
    np.testing.assert_allclose(labelled.select(peer.classes_.tolist()), peer.predict_proba(new["text"]))


def test_the_quick_sweep_equals_growing_each_forest():
    posts, forests = as_posts(POSTS), BASELINES["random-forest"]
    threads = Threads.of(posts)
    counts = forests.encode(posts, threads, Reader(text=True), np.arange(len(posts))).matrix
    train, target = learners.Sample(threads.take(np.arange(20)), counts[:20]), learners.Sample(threads, counts)
    slow = [learners.forest(train, target, **settings).labels for settings in forests.grid]
    np.testing.assert_array_equal(list(learners.all_forests(train, target)), slow)


def test_too_many_posts_for_a_gp_are_refused():
    with pytest.raises(ValueError, match="limit of 10,000"):
        StanceModel("gp-icm").fit(simulate(2, 5001))


def test_ard_finds_the_telling_clusters(tmp_path):
    table = telling_features(POSTS, clusters=write_clusters(tmp_path / "clusters"), top=1)
    best = {stance: (feature, word) for stance, feature, word, _ in table.iter_rows()}
    assert best["deny"][0] == "110"
    assert best["query"] == ("00110", "?")
