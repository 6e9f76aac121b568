"""The growth model that ships with the package, and how an export's own threads take over from it."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize as scipy_minimize

from pointproc.apps.popularity import forecast, newton
from pointproc.apps.popularity.cascade import predict_from_each_other
from pointproc.apps.popularity.prior import SHIPPED, shipped_prior
from pointproc.apps.popularity.rebuild import build
from pointproc.apps.popularity.spans import Spans
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.apps.posts import read_posts
from tests.apps.popularity.simulated import table, threads


def test_the_shipped_file_holds_three_small_tables_of_numbers():
    with np.load(SHIPPED) as tables:
        assert {name: (table.dtype, table.shape) for name, table in tables.items()} == {
            "response": (float, (10, 9, 9)),
            "bins": (float, (10, 9, 8)),
            "total": (float, (10, 9, 8)),
        }


@pytest.mark.parametrize("horizon", ["1s", "10min", "1h", "1d", "400d"])
@pytest.mark.parametrize("hours", [0, 0.1, 50, 1e5])
def test_one_thread_of_any_age_gets_a_forecast_for_any_horizon(horizon, hours):
    posts = table([np.minimum(np.arange(8) / 100, hours)], end=hours)
    ((lower, expected, upper),) = forecast(posts, horizon=horizon).threads.select("lower", "expected", "upper").rows()
    assert 0 <= lower <= expected < 500
    assert lower <= upper


def test_a_lone_thread_is_forecast_by_its_pace():
    busy, slow = (forecast(table([np.linspace(0, 0.5, n)])).threads["expected"][0] for n in (100, 4))
    assert busy > 10 * slow > 0


def test_own_threads_take_over_as_they_accumulate():
    """Sources that never draw a reply are unlike breaking news, where a new one draws about ten in its first hour."""

    def expected_of_a_new_one(n_silent):
        posts = table([np.zeros(1)] * (n_silent + 1), [0] * n_silent + [2])
        return forecast(posts).threads["expected"][0]

    none, few, many = map(expected_of_a_new_one, (0, 3, 30))
    assert none > 5
    assert none > 2 * few > 4 * many


def test_with_enough_threads_the_prior_has_no_say():
    ages, spans = ThreadAges.from_posts(threads(25)), Spans.parse("1h", "1h", None)
    prior = shipped_prior()
    other = type(prior)(prior.response + 1, prior.bins + 1, prior.total + 1)
    ours, theirs = (predict_from_each_other(ages, spans, one).total for one in (prior, other))
    assert_allclose([ours.mean, ours.size], [theirs.mean, theirs.size])


def test_trained_without_an_event_it_beats_zero_in_that_events_first_hour(data):
    posts = read_posts(data / "pheme_rnr" / "ottawashooting.jsonl.gz")
    now = datetime(2014, 10, 22, 14, 45, tzinfo=UTC)
    young = ThreadAges.from_posts(posts.filter(pl.col("created_at") <= now).with_columns(as_of=now))
    assert young.watched.max() < 3600
    later = posts.filter(pl.col("created_at").is_between(now, now + timedelta(hours=1), "right"))["thread_id"]
    came = np.array([(later == thread).sum() for thread in young.ids])
    prior = build(data, without="ottawashooting")
    total = predict_from_each_other(young, Spans.parse(None, "1h", None), prior).total
    lower, upper = total.interval()
    assert np.mean((total.mean - came) ** 2) < 0.6 * np.mean(came**2)
    assert np.mean((lower <= came) & (came <= upper)) > 0.85


def test_newtons_method_finds_what_scipy_finds_from_the_loss_alone(monkeypatch):
    excess, minimize = [], newton.minimize

    def both(loss, start, reach):
        ours = minimize(loss, start, reach)
        excess.append(loss(ours).value - scipy_minimize(lambda point: loss(point).value, ours, method="BFGS").fun)
        return ours

    monkeypatch.setattr(newton, "minimize", both)
    forecast(threads(3), threads(40, seed=1, prefix="r"), observed="1h")
    assert len(excess) == 3
    assert max(excess) < 0.02
