import joblib
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics

from pointproc.apps.posts import STANCES
from pointproc.apps.stance import Evaluation, StanceModel, evaluate, score
from tests.apps.stance.simulated import simulate

POSTS = simulate(9, 20)


def shuffled(posts, seed=0):
    return posts.with_columns(pl.col("stance").shuffle(seed))


def test_scores_are_scikit_learns():
    truth, guess = POSTS["stance"].to_list(), shuffled(POSTS)["stance"].to_list()
    scores = score(POSTS, shuffled(POSTS))
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, guess))
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(truth, guess, average="macro"))
    np.testing.assert_array_equal(scores.confusion, metrics.confusion_matrix(truth, guess, labels=STANCES))
    expected = metrics.precision_recall_fscore_support(truth, guess, labels=STANCES, average=None)[:3]
    np.testing.assert_allclose([list(s.values()) for s in (scores.precision, scores.recall, scores.f1)], expected)
    assert (scores.n_posts, scores.replies.n_posts, scores.n_threads) == (189, 180, 9)


def test_intervals_resample_threads():
    wrong = pl.col("stance").replace(STANCES, STANCES[::-1])
    by_thread = score(
        POSTS, POSTS.with_columns(stance=pl.when(pl.col("thread_id") < "t3").then(wrong).otherwise("stance"))
    )
    assert by_thread.accuracy_interval == pytest.approx((1 / 3, 1), abs=0.12)  # by posts it would be 0.60 to 0.73
    assert score(POSTS.head(21), POSTS.head(21)).accuracy_interval is None


@pytest.mark.parametrize("model", ["default", "maxent", "hawkes-grad", "gp-icm"])
def test_held_out_labels_have_no_say_in_their_own_predictions(model):
    posts = simulate(6, 8)
    inside = pl.col("event") == "t-event0"
    changed = posts.with_columns(stance=pl.when(inside).then(pl.col("stance").shuffle(0)).otherwise("stance"))
    before, after = (
        Evaluation(table, model, leave_out="event", n_jobs=1)
        .labels()
        .join(posts.filter(inside), on="post_id", how="semi")
        for table in (posts, changed)
    )
    assert_frame_equal(before, after)


def test_a_fold_equals_training_without_it():
    labelled = Evaluation(POSTS, "naive-bayes").labels()
    model = StanceModel("naive-bayes").fit(POSTS.filter(pl.col("thread_id") != "t0"))
    assert_frame_equal(labelled.head(21), model.label(POSTS.head(21)))


@pytest.mark.parametrize("searches", [2, None])
def test_leaving_part_out_keeps_one_test_set(searches):
    evaluation = Evaluation(POSTS, "naive-bayes", leave_out="event", searches=searches)
    assert {k: s.n_posts for k, s in evaluation.curve().items()} == dict.fromkeys(range(0, 51, 10), 3 * 13)
    latest = POSTS.sort("created_at").group_by("event").tail(13)
    assert set(evaluation.labels(10)["post_id"]) == set(latest["post_id"])
    assert not evaluation.labels(0).equals(evaluation.labels(50))


def test_three_classes_leave_comments_out():
    scores = evaluate(POSTS, classes=3, folds=2, n_jobs=1)
    assert scores.classes == STANCES[:3]
    assert scores.n_posts == (POSTS["stance"] != "comment").sum()


def test_the_test_split_is_scored_only_on_request(caplog):
    posts = POSTS.with_columns(split=pl.when(pl.col("thread_id") < "t2").then(pl.lit("test")))
    assert evaluate(posts, "naive-bayes", leave_out="test").n_threads == 2
    assert evaluate(posts, "naive-bayes").n_threads == 7
    assert "left out of cross-validation" in caplog.text


@pytest.mark.parametrize(
    ("posts", "options", "message"),
    [
        (POSTS.drop("stance"), {}, "No post has a stance"),
        (POSTS.head(21), {}, "two or more"),
        (POSTS.drop("event"), {"leave_out": "event"}, "--event-column"),
        (POSTS, {"leave_out": "test"}, "split 'test'"),
        (POSTS, {"leave_out": "post"}, "leave_out"),
        (POSTS, {"classes": 2}, "classes"),
        (POSTS, {"folds": 1}, "folds"),
        (simulate(2001, 0), {}, "--folds 10"),
    ],
)
def test_impossible_protocols(posts, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(posts, "majority", **options)


def test_a_test_set_must_remain_and_follow_the_given_labels():
    evaluation = Evaluation(POSTS, "majority")
    with pytest.raises(ValueError, match="--leave-out event"):
        evaluation.scores(first=10)
    with pytest.raises(ValueError, match="before first"):
        evaluation.scores(first=10, test_from=5)


def test_folds_run_on_a_dask_cluster_with_the_same_result():
    from distributed import Client, get_task_stream

    with Client(processes=False, n_workers=1, dashboard_address=None), get_task_stream() as stream:  # noqa: SIM117
        with joblib.parallel_config(backend="dask"):
            spread = Evaluation(POSTS, "hawkes-grad").labels()
    assert any("_label_fold" in str(task["key"]) for task in stream.data)
    assert_frame_equal(spread, Evaluation(POSTS, "hawkes-grad").labels())
