import pickle
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.stats import kstest
from sklearn.base import clone

from pointproc import load
from pointproc.apps.popularity import PopularityModel, forecast, suggest_horizon
from pointproc.apps.posts import as_posts, read_posts, write_posts
from tests.apps.popularity.simulated import cascade, moment, table, threads

REFERENCE = threads(150, seed=1, hours=4, prefix="r")


def of_thread(result, thread):
    return result.bins.filter(thread_id=thread)


def expected(result):
    """Each thread's total, in the order in which `table` was given them."""
    return result.threads.sort(pl.col("thread_id").str.slice(1).cast(int))["expected"].to_numpy()


def live(n, span, horizon, seed=0):
    """Threads of every age up to `span` hours, and how many posts each gets in the next `horizon`."""
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, span, n)
    ages = [cascade(rng, span + horizon - start) for start in starts]
    return table(ages, starts, end=span), np.array([(a + s > span).sum() for a, s in zip(ages, starts, strict=True)])


def test_tables_hold_bins_totals_and_ranks():
    result = forecast(threads(30), observed="1h", horizon="1h", bin="20min", threshold=5)
    assert result.bins.columns == ["thread_id", "bin_start", "mean", "lower", "upper"]
    assert of_thread(result, "t3")["bin_start"].to_list() == [
        datetime(2020, 1, 1, 1, m, tzinfo=UTC) for m in (0, 20, 40)
    ]
    assert result.threads["rank"].to_list() == list(range(1, 31))
    assert result.threads["expected"].is_sorted(descending=True)
    assert_allclose(result.bins["mean"].to_numpy().reshape(30, 3).sum(axis=1), result.threads["expected"])
    assert_allclose(
        result.threads["chance"], 1 - sum(np.exp(result.total_law.log_pmf(np.full(30, k))) for k in range(5))
    )
    assert result.as_of == datetime(2020, 1, 1, 2, tzinfo=UTC)


def test_the_total_does_not_depend_on_the_bin():
    coarse, fine = (forecast(threads(5), REFERENCE, observed="1h", bin=width) for width in ("1h", "30s"))
    assert_allclose(expected(coarse), expected(fine), rtol=1e-6)


@pytest.mark.parametrize(("span", "horizon"), [(5, 1), (2, 0.1), (100, 24)])
def test_threads_of_any_age_are_calibrated(span, horizon):
    posts, future = live(500, span, horizon)
    result = forecast(posts, horizon=timedelta(hours=horizon))
    future = future[result.threads["thread_id"].str.slice(1).cast(int)]
    assert kstest(result.total_law.pit(future, 0), "uniform").statistic < 0.08
    assert result.total_law.mean.sum() == pytest.approx(future.sum(), rel=0.25)
    assert result.bins["bin_start"].min() == result.as_of


def test_a_handful_of_threads_gets_honest_intervals_and_a_note():
    inside = []
    for seed in range(40):
        posts, future = live(5, 6, 1, seed)
        result = forecast(posts)
        future = future[result.threads["thread_id"].str.slice(1).cast(int)]
        inside += list((result.threads["lower"].to_numpy() <= future) & (future <= result.threads["upper"].to_numpy()))
    assert np.mean(inside) > 0.85
    assert "built-in growth model" in result.notes[0]


def test_minutes_and_weeks_give_the_same_counts():
    results = [
        forecast(threads(40, hour=hour), observed=timedelta(seconds=hour), horizon=timedelta(seconds=hour))
        for hour in (60, 7 * 86400)
    ]
    assert_allclose(*map(expected, results), rtol=0.01)


def test_own_later_posts_do_not_change_a_forecast():
    posts = threads(25)
    later = (pl.col("thread_id") == "t4") & (pl.col("hours") >= 1)
    before, after = (forecast(p, observed="1h") for p in (posts, posts.filter(~later)))
    assert_frame_equal(of_thread(before, "t4"), of_thread(after, "t4"), check_exact=True)
    assert not of_thread(before, "t5").equals(of_thread(after, "t5"))  # the others do learn from them


@pytest.mark.parametrize("reference", [None, REFERENCE])
def test_posts_after_as_of_are_never_read(reference):
    posts, as_of = threads(20, hours=4), datetime(2020, 1, 1, 2, 30, tzinfo=UTC)
    cut = [p if p is None else p.filter(pl.col("created_at") <= as_of).drop("as_of") for p in (posts, reference)]
    assert_frame_equal(forecast(posts, reference, as_of=as_of).bins, forecast(*cut, as_of=as_of).bins, check_exact=True)


def test_with_a_reference_nothing_is_learned_from_the_file():
    posts = threads(20)
    alone, together = (forecast(p, REFERENCE, observed="1h") for p in (posts.filter(thread_id="t4"), posts))
    assert_frame_equal(alone.bins, of_thread(together, "t4"))


def test_threads_in_both_are_left_out_of_the_reference():
    posts = threads(6, hours=4)
    both = as_posts(pl.concat([REFERENCE, posts]))
    clean = forecast(posts, REFERENCE, observed="1h")
    for result in (forecast(posts, both, observed="1h"), PopularityModel("1h").fit(both).forecast(posts)):
        assert_frame_equal(result.bins, clean.bins)
        assert "left out of the reference: 6" in result.notes[0]


def test_time_after_a_reference_ends_is_not_silence():
    rng = np.random.default_rng(0)
    steady = [np.r_[0, np.sort(rng.uniform(0, 2.2, 132))] for _ in range(61)]  # 60 posts an hour
    reference = table(steady[1:], np.linspace(0, 1.2, 60), end=2.2, prefix="r")
    target = table(steady[:1], starts=[500])
    result = forecast(target, reference, as_of=moment(501).item(), observed="1h")
    assert result.threads["expected"][0] == pytest.approx(60, rel=0.15)


def test_a_thread_younger_than_observed_is_not_read_as_silent():
    burst = np.linspace(0, 0.2, 30)
    result = forecast(table([burst, burst], starts=[0, 1.8], end=2), REFERENCE, observed="1h")
    silent, unknown = expected(result)
    assert unknown > 2 * silent
    assert of_thread(result, "t1")["bin_start"][0] == datetime(2020, 1, 1, 2, 48, tzinfo=UTC)
    assert "watched for less than 1 h: 1" in result.notes[0]


def test_one_post_gets_a_forecast():
    result = forecast(table([np.zeros(1)]), REFERENCE)
    assert 8 < result.threads["expected"][0] < 30  # the reference threads average 18 replies in their first hour
    assert result.threads["posts"][0] == 1


def test_files_that_are_forecast_together_share_one_now(tmp_path):
    burst, trickle = np.linspace(0, 0.1, 20), np.linspace(0, 0.2, 5)
    for name, ages, start in [("dead", burst, 0), ("live", trickle, 3)]:
        write_posts(table([ages], [start], prefix=name), tmp_path / f"{name}.csv")
    files, folder = read_posts(sorted(tmp_path.iterdir())), read_posts(tmp_path)
    for ask in (forecast, PopularityModel().fit(REFERENCE).forecast):
        assert ask(files).threads["thread_id"].to_list() == ["live0", "dead0"]
        assert_frame_equal(ask(files).bins, ask(folder).bins)


def test_a_sample_without_replies_is_not_called_quiet():
    (*_, remark) = forecast(table([np.zeros(1)] * 30, np.arange(30) / 10)).notes
    assert remark.startswith("This export is a sample without replies")


def test_quiet_threads_are_called_quiet():
    rng = np.random.default_rng(0)
    ages = [cascade(rng, 2) for _ in range(25)]
    assert "gone quiet" in forecast(table(ages, end=500)).notes[0]
    assert not forecast(table(ages, end=2)).notes


def test_the_collectors_cap_is_not_learned(data):
    model = PopularityModel("1h").fit(read_posts(data / "pheme_rnr" / "ferguson.jsonl.gz"))
    sizes = np.array([15, 17, 19, 21, 23, 100, 10_000])
    totals = expected(model.forecast(table([np.arange(n) / n for n in sizes], end=1)))
    slopes = np.diff(totals) / np.diff(sizes)
    assert slopes.min() > 0.9 * slopes.max() > 0


def test_a_model_survives_saving_pickling_and_cloning(tmp_path):
    model, posts = PopularityModel(horizon="30min").fit(REFERENCE), live(20, 9, 1)[0]
    model.save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), clone(model).fit(REFERENCE)):
        assert_frame_equal(copy.forecast(posts).bins, forecast(posts, REFERENCE, horizon="30min").bins)


def test_neither_workers_nor_row_order_matter():
    from joblib import parallel_config

    posts = threads(15)
    plain = forecast(posts, observed="1h")
    with parallel_config("threading"):
        other = forecast(posts.sample(fraction=1, shuffle=True, seed=0).drop("row"), observed="1h", n_jobs=2)
    assert_allclose(expected(plain), expected(other), rtol=1e-3)


def test_undated_posts_and_replies_before_the_source_are_survived():
    posts = threads(3)
    odd = pl.when(post_id="t0-1").then(None).when(post_id="t1-1").then(datetime(1999, 1, 1, tzinfo=UTC))
    source = pl.col("post_id").str.strip_suffix("-0")
    edited = posts.with_columns(created_at=odd.otherwise("created_at"), post_id=source).drop("row")
    result = forecast(edited, REFERENCE)
    assert result.threads["posts"].sum() == len(posts) - 1
    assert_allclose(expected(result), expected(forecast(posts, REFERENCE)), rtol=0.1)


def test_the_suggested_horizon_follows_the_pace():
    assert suggest_horizon(threads(20, hours=9, hour=60)) == timedelta(minutes=1)
    assert suggest_horizon(threads(20, hours=9, hour=86400)) == timedelta(days=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: forecast(threads(5), REFERENCE, horizon="1w"), "no usable reference threads.*7 d.*4 h"),
        (lambda: forecast(threads(5), threads(5)), "every one is among the threads to forecast"),
        (
            lambda: forecast(threads(5), table([np.zeros(1)], [9], prefix="r"), as_of="2020-01-01T01:00:00Z"),
            "as early as",
        ),
        (lambda: forecast(threads(5), bin="7min"), r"horizon \(1 h\) is not a multiple of the bin \(7 min\)"),
        (lambda: forecast(threads(5), bin="2h"), "not a multiple"),
        (lambda: forecast(threads(5), horizon="1w", bin="1s"), "604,800 bins"),
        (lambda: forecast(threads(5), REFERENCE, observed="3h"), "beyond the end of the data"),
        (lambda: forecast(threads(5), threshold=0), "threshold"),
        (lambda: forecast(threads(5), horizon=60), "with its unit"),
        (lambda: PopularityModel().forecast(threads(5)), "not fitted"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
