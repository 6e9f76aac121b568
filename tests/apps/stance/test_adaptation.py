"""What given labels teach the default model about the other posts."""

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from pointproc.apps.posts import as_posts
from pointproc.apps.reproduce.stance_data import rumoureval_2019
from pointproc.apps.reproduce.stance_labels import gains
from pointproc.apps.stance import StanceModel, score
from pointproc.apps.stance.default.regression import log_evidence
from pointproc.apps.stance.default.structure import structure
from pointproc.apps.stance.methods import softmax
from pointproc.apps.stance.threads import Threads
from tests.apps.stance.simulated import simulate

SOURCE = "Breaking: the harbour bridge has collapsed"
ITALIAN = {"support": ["vero davvero"], "deny": ["bufala totale"], "query": ["fonte prego"], "comment": ["che giorno"]}


@pytest.fixture(scope="module")
def shipped():
    return StanceModel.shipped()


def table(*replies):
    """Threads a and b with these (id, parent, text), a minute apart. An id starts with its thread's letter."""
    rows = [("a", None, SOURCE), ("b", None, SOURCE), *replies]
    posts = pl.DataFrame(rows, ["post_id", "parent_id", "text"], orient="row")
    minutes = (pl.int_range(pl.len()) * 60 * 10**6).cast(pl.Datetime)
    return posts.with_columns(thread_id=pl.col("post_id").str.head(1), created_at=minutes)


def lifts(model, posts, labels, stance="deny"):
    """By how much the labels multiply each post's probability of the stance."""
    return dict(zip(posts["post_id"], model.label(posts, labels)[stance] / model.label(posts)[stance], strict=True))


def test_a_label_says_most_about_posts_in_a_like_place(shipped):
    places = {"a1": "a", "a2": "a", "a3": "a1", "a4": "a2", "a5": "a3", "b1": "b"}
    posts = table(*((post, parent, "hm") for post, parent in places.items()))
    lift = lifts(shipped, posts, {"a1": "deny"})
    assert min(lift["a2"], lift["a5"]) > 1.2 * lift["a4"]  # another answer to the source, and its own branch
    assert lift["a4"] > 1.1 * lift["b1"]


def test_a_label_reaches_other_threads_through_its_words(shipped):
    posts = table(("a1", "a", "that is Lisbon footage"), ("b1", "b", "Lisbon footage again"), ("b2", "b", "that is it"))
    lift = lifts(shipped, posts, {"a1": "deny"})
    assert lift["b1"] > 1.4 * lift["b2"]


def test_one_odd_thread_does_not_change_the_others(shipped):
    posts = table(*((f"a{i}", "a", f"word{chr(97 + i)}") for i in range(25)), ("b1", "b", "hm"))
    lift = lifts(shipped, posts, {f"a{i}": "deny" for i in range(24)})
    assert lift["a24"] > 8
    assert lift["b1"] < 1.6


@pytest.mark.parametrize("given", [40, 400])
def test_labels_teach_it_an_unknown_language(shipped, given):
    posts = simulate(40, seed=2, phrases=ITALIAN, n_events=1)
    assert score(posts[given:], shipped.label(posts)).replies.macro_f1 < 0.4
    assert score(posts[given:], shipped.label(posts, posts[:given])).replies.macro_f1 > 0.9


def test_labels_of_sources_alone(shipped):
    assert lifts(shipped, table(("a1", "a", "hm")), {"a": "deny"})["b"] > 1.2


def test_fifty_labels_mend_reddit_and_keep_its_denials(data):
    model = StanceModel().fit(rumoureval_2019(data, "twitter", "train"))
    posts = rumoureval_2019(data, "reddit", "train", "dev").sort("created_at", nulls_last=True, maintain_order=True)
    before, after = model.label(posts), model.label(posts, posts[:50])
    old, new = score(posts[50:], before), score(posts[50:], after)
    macro_f1, accuracy, log_loss = gains("", posts[50:], before, after)
    assert (macro_f1.ours, accuracy.ours) == pytest.approx((new.macro_f1 - old.macro_f1, new.accuracy - old.accuracy))
    assert macro_f1.ours > macro_f1.ours_spread > 0
    assert log_loss.ours < -0.1
    assert new.recall["deny"] > 0.2


def test_a_branch_is_followed_to_any_depth():
    posts = as_posts(table(("a0", "a", ""), *((f"a{i + 1}", f"a{i}", "") for i in range(100)), ("ax", "a", "")))
    branch = structure(posts, Threads.of(posts)).branch
    assert posts["post_id"].gather(branch).to_list() == ["a", *["a0"] * 101, "ax", "b"]


def test_the_evidence_agrees_with_sampling():
    rng = np.random.default_rng(0)
    matrix, labels, offsets = 0.6 * rng.normal(size=(6, 2)), rng.integers(4, size=6), rng.normal(size=(6, 4))
    logits = offsets + matrix @ rng.normal(size=(50_000, 2, 4))
    likelihoods = softmax(logits.reshape(-1, 4)).reshape(logits.shape)[:, np.arange(6), labels].prod(axis=1)
    assert log_evidence(csr_array(matrix), labels, offsets) == pytest.approx(np.log(likelihoods.mean()), abs=0.1)
