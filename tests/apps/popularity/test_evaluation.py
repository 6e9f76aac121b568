import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import wilcoxon

from pointproc.apps.popularity import MODELS, evaluate, evaluate_arrivals, evaluate_popular
from pointproc.apps.popularity.arrivals import armse, prmse
from pointproc.apps.popularity.evaluation import FORWARD_ONLY, make_task
from pointproc.apps.posts import as_posts, read_posts
from tests.apps.popularity.simulated import table, threads

SMALL = {"bin": "20min", "min_posts": 1, "n_groups": 2}


def rewritten(posts, thread, setting):
    """The table with each post in a held-out bin of the thread tripled, and its text replaced."""
    task = make_task(posts, "1h", "1h", setting=setting, **SMALL)
    hidden = np.flatnonzero(task.held_out[thread]).tolist()
    inside = (pl.col("thread_id") == f"t{thread}") & (pl.col("hours") * 3).floor().cast(int).is_in(hidden)
    changed = posts.filter(inside).with_columns(text=pl.lit("volcano fire fire"))
    assert len(changed)
    copies = [changed.with_columns(pl.col("post_id") + suffix) for suffix in "ab"]
    return as_posts(pl.concat([posts.filter(~inside), changed, *copies]).drop("row").sort("thread_id", "created_at"))


@pytest.mark.parametrize(
    ("model", "setting"),
    [(m, "extrapolation") for m in MODELS] + [(m, "interpolation") for m in MODELS if m not in FORWARD_ONLY],
)
def test_nothing_is_learned_from_held_out_posts(model, setting):
    posts = threads(6, size=20)
    before, after = (evaluate(p, model, setting=setting, **SMALL) for p in (posts, rewritten(posts, 2, setting)))
    assert after.counts[2].sum() == 3 * before.counts[2].sum()
    for name, values in vars(before.answer.bins).items():
        assert_array_equal(values[2], getattr(after.answer.bins, name)[2])
    learns_from_others = model.startswith("lgcp-") or model in FORWARD_ONLY
    assert np.array_equal(before.answer.bins.mean, after.answer.bins.mean) != learns_from_others


@pytest.mark.parametrize("model", ["gp-linear", "lgcp-text"])
def test_arrival_times_are_not_learned_from_held_out_posts(model):
    posts = threads(6, size=20)
    before, after = (evaluate_arrivals(p, model, **SMALL) for p in (posts, rewritten(posts, 2, "extrapolation")))
    assert len(before.predicted[2])
    assert_array_equal(before.predicted[2], after.predicted[2])


def test_baselines_by_hand():
    counts = [4, 2, 3, 1, 0, 2]
    posts = table([np.repeat(np.arange(6) / 3, counts) + 1e-4], end=2.1)
    zero, hpp, last = (evaluate(posts, model, **SMALL) for model in ("zero", "hpp", "interpolate"))
    assert (zero.mean("mse"), hpp.mean("mse"), last.mean("mse")) == pytest.approx((5 / 3, 14 / 3, 14 / 3))
    assert hpp.mean("log_likelihood") == pytest.approx(-9 + 3 * np.log(3) - np.log(2))
    assert zero.mean("log_likelihood") is None
    assert_array_equal(hpp.confusion()[:, 3], [1, 1, 1, 0])

    between = evaluate(posts, "interpolate", setting="interpolation", **SMALL)
    hidden = make_task(posts, "1h", "1h", setting="interpolation", **SMALL).held_out[0]
    seen = np.flatnonzero(~hidden)
    neighbours = [np.r_[seen[seen < b][-1:], seen[seen > b][:1]] for b in np.flatnonzero(hidden)]
    assert_allclose(between.answer.bins.mean[0], [np.take(counts, near).mean() for near in neighbours])


def test_an_observed_span_need_not_be_a_multiple_of_the_bin():
    posts = table([np.arange(120) / 60], end=2)
    for model in ("hpp", "interpolate", "gp", "lgcp"):
        assert_allclose(evaluate(posts, model, observed="50min", bin="20min").answer.bins.mean, 20, rtol=0.1)


def test_threads_that_were_not_watched_to_the_end_are_not_scored():
    posts = table([np.arange(120) / 60] * 3, starts=[0, 0.5, 1], end=2.5)
    assert evaluate(posts, "zero").by_thread["thread_id"].to_list() == ["t0", "t1"]


@pytest.mark.parametrize("size", [4, 40])
def test_the_default_is_calibrated_on_threads_without_a_cap(size):
    scores = evaluate(threads(700, size=size), min_posts=5)
    calibration = scores.calibration()
    assert calibration["bins"]["distance"] < 0.03
    assert calibration["total"]["distance"] < 0.08
    assert 0.9 <= scores.mean("coverage") < 0.99
    assert scores.answer.total.mean.sum() == pytest.approx(scores.counts.sum(), rel=0.1)


@pytest.mark.parametrize(
    ("event", "n", "mse", "fit"), [("ferguson", 102, 2.3, -7.6), ("ottawashooting", 144, 0.4, -4.5)]
)
def test_the_default_on_pheme(data, event, n, mse, fit):
    posts = read_posts(data / "pheme_rnr" / f"{event}.jsonl.gz")
    scores = evaluate(posts)
    assert len(scores.by_thread) == n
    assert scores.mean("mse") < mse
    assert scores.mean("log_likelihood") > fit
    assert scores.calibration()["bins"]["distance"] < 0.04
    assert scores.calibration()["total"]["distance"] < 1.36 / np.sqrt(n)


def test_the_baselines_on_ferguson(data):
    posts = read_posts(data / "pheme_rnr" / "ferguson.jsonl.gz")
    found = [evaluate(posts, model).mean("mse") for model in ("zero", "hpp", "interpolate")]
    assert_allclose(found, [2.92, 7.32, 5.32], atol=0.005)


def test_comparisons_are_paired_by_thread():
    posts = threads(60)
    ours, plain = evaluate(posts), evaluate(posts, "hpp")
    found = ours.compare(plain, "mse")
    assert found.lower < found.difference < found.upper < 0
    assert found.p_value == pytest.approx(wilcoxon(ours.by_thread["mse"], plain.by_thread["mse"]).pvalue)
    assert ours.compare(ours, "crps").p_value == 1
    assert ours.by_size()["threads"].sum() == found.n_threads
    assert json.loads(json.dumps(ours.to_dict()))["mse"] == ours.mean("mse")


def test_arrival_errors():
    assert armse([1, 2, 9], [2, 4]) == pytest.approx(np.sqrt(2.5))
    assert prmse([1, 2, 9], [2, 4], 10) == prmse([2, 4], [1, 2, 9], 10) == pytest.approx(np.sqrt(3.5))
    assert np.isnan(armse([], [7]))
    assert (prmse([], [7], 10), prmse([], [], 10)) == (3, 0)


@pytest.mark.parametrize("model", ["hpp", "gp-linear", "lgcp"])
def test_a_steady_thread_has_evenly_spaced_arrivals(model):
    scores = evaluate_arrivals(table([np.arange(120) / 60], end=2), model)
    assert_allclose(np.diff(scores.predicted[0]), 1, atol=0.1)
    assert scores.mean("armse") < 3


def test_no_predicted_post_leaves_armse_undefined():
    scores = evaluate_arrivals(table([np.r_[0, 1.5]], end=2), "zero", min_posts=1)
    assert (scores.mean("armse"), scores.mean("prmse")) == (None, 30)


@pytest.mark.parametrize("model", ["default", "time", "text+time", "text-time"])
def test_popular_threads_are_told_from_the_rest(model):
    rng = np.random.default_rng(0)
    posts = table([np.r_[0, np.sort(rng.uniform(0, span, n))] for span, n in [(0.3, 8), (2, 30), (0.3, 8)] * 20], end=2)
    assert evaluate_popular(posts, model).mean("accuracy") > 0.9
    assert evaluate_popular(posts, "majority").mean("accuracy") == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate(threads(3), "lgpc"), "lgcp-text-time"),
        (lambda: evaluate(threads(3), min_posts=1000), "Lower --min-posts"),
        (lambda: evaluate(threads(3), horizon="2h"), "beyond the end of the data"),
        (lambda: evaluate(threads(3), bin="7min"), "not a multiple"),
        (lambda: evaluate(threads(3), setting="interpolation"), "only forecasts"),
        (lambda: evaluate(threads(3), n_groups=1), "n_groups"),
        (lambda: evaluate(threads(1), "lgcp-icm", min_posts=1), "no usable reference threads"),
        (lambda: evaluate(threads(3).with_columns(text=None), "lgcp-text", min_posts=1), "--text-column"),
        (lambda: evaluate_popular(threads(3), "lgcp"), "text-time"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_default_carries_over_between_events(data):
    events = [read_posts(data / "pheme_rnr" / f"{event}.jsonl.gz") for event in ("ferguson", "ottawashooting")]
    for posts, reference, floor in zip(events, events[::-1], (2.39, 0.41), strict=True):
        assert evaluate(posts, reference=reference).mean("mse") < floor


def test_hawkes_beats_the_plain_baselines_on_cascades():
    posts, reference = threads(40), threads(100, seed=1, prefix="r")
    ours, plain = evaluate(posts, "hawkes", reference=reference), evaluate(posts, "hpp")
    assert ours.compare(plain, "log_likelihood").lower > 0
    assert ours.answer.total.mean.sum() == pytest.approx(ours.counts.sum(), rel=0.3)
