"""Forecast how many posts threads will get."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any, Self

import numpy as np
import polars as pl

from pointproc.apps.popularity.cascade import Cascade, cross_predict, learn_and_predict
from pointproc.apps.popularity.reference import apart, few, until
from pointproc.apps.popularity.result import PopularityForecast, check_request
from pointproc.apps.popularity.spans import Duration, Spans
from pointproc.apps.popularity.threads import ThreadAges, as_timed_posts
from pointproc.base.estimator import Estimator
from pointproc.base.storage import Stored
from pointproc.utils.codec import State, decode, encode

_ROUND_HORIZONS = 60.0 * np.array([1, 5, 15, 60, 180, 360, 720, 1440, 4320, 10080, 40320])


def forecast(
    posts: Any,
    reference: Any = None,
    *,
    as_of: str | datetime | None = None,
    observed: Duration | None = None,
    horizon: Duration | None = "1h",
    bin: Duration | None = None,
    threshold: int = 10,
    n_jobs: int | None = None,
) -> PopularityForecast:
    """Forecast every thread of a table of posts with the default model.

    Args:
        posts: A table of posts: from `read_posts`, or a pandas or Polars frame.
        reference: Posts of other threads to learn from. By default each thread is forecast from the others in `posts`.
        as_of: The end of observation, by default the latest post. No later post is read, in `reference` either.
        observed: Use this much of each thread, such as "1h", and forecast what follows it. By default each thread is
            forecast from `as_of` on, whatever its age.
        horizon: How far to forecast.
        bin: The width of a bin, by default a tenth of the horizon.
        threshold: The number of new posts whose chance is reported.
        n_jobs: joblib's number of workers.
    """
    spans = Spans.parse(observed, horizon, bin)
    posts = as_timed_posts(posts, as_of=as_of)
    threads = ThreadAges.from_posts(posts)
    check_request(threads, spans, threshold)
    if reference is None:
        outlook, notes = cross_predict(threads, spans, n_jobs), few(len(threads) - 1)
    else:
        reference = as_timed_posts(reference)
        if as_of is not None:
            reference = until(reference, posts["as_of"][0])
        others, notes = apart(ThreadAges.from_posts(reference), threads)
        outlook = learn_and_predict(others, threads, spans)
    return PopularityForecast.of(threads, spans, outlook, threshold, notes + _cut(posts))


class PopularityModel(Estimator, Stored):
    """The default popularity model, learned once from reference threads and used on many others.

    Args:
        observed: Use this much of each thread, such as "1h", and forecast what follows it. By default each thread is
            forecast from the end of observation on, whatever its age.
        horizon: How far to forecast.
        bin: The width of a bin, by default a tenth of the horizon.
    """

    def __init__(self, observed: Duration | None = None, horizon: Duration = "1h", bin: Duration | None = None) -> None:
        self.observed = observed
        self.horizon = horizon
        self.bin = bin

    def fit(self, reference: Any) -> Self:
        """Learn from a table of posts."""
        spans = Spans.parse(self.observed, self.horizon, self.bin)
        threads = ThreadAges.from_posts(as_timed_posts(reference))
        self.cascade_, self.reference_ = Cascade.fit(threads, spans), threads
        return self

    def forecast(self, posts: Any, *, as_of: str | datetime | None = None, threshold: int = 10) -> PopularityForecast:
        """Forecast every thread of a table of posts. If some are reference threads, a refit without those is used."""
        cascade = self._fitted()
        posts = as_timed_posts(posts, as_of=as_of)
        threads = ThreadAges.from_posts(posts)
        check_request(threads, cascade.spans, threshold)
        others, notes = apart(self.reference_, threads)
        if len(others) < len(self.reference_):
            cascade = Cascade.fit(others, cascade.spans, threads)
        return PopularityForecast.of(threads, cascade.spans, cascade.predict(threads), threshold, notes + _cut(posts))

    def _fitted(self) -> Cascade:
        self._check_fitted("cascade_")
        return self.cascade_

    def _state(self) -> dict[str, State]:
        return {"cascade": encode(self._fitted()), "reference": encode(self.reference_)}

    @classmethod
    def _from_state(cls, state: dict[str, State]) -> Self:
        cascade: Cascade = decode(state["cascade"])
        spans = cascade.spans
        observed = timedelta(seconds=spans.observed) if spans.observed else None
        model = cls(observed, timedelta(seconds=spans.horizon), timedelta(seconds=spans.bin))
        model.cascade_ = cascade
        model.reference_ = decode(state["reference"])
        return model

    @classmethod
    def _migrate(cls, state: dict[str, State], version: int) -> dict[str, State]:
        if version > 1:
            return state
        bands = [[int(k), {"part": "popularity.Band", **band}] for k, band in state["bands"].items()]
        cascade = {
            "part": "popularity.Cascade",
            "spans": {"part": "popularity.Spans", **state["spans"]},
            "bands": {"part": "mapping", "pairs": bands},
        }
        return {
            "cascade": cascade,
            "reference": {"part": "popularity.Threads", "ids": state["ids"], **state["threads"]},
        }


def suggest_horizon(posts: Any) -> timedelta:
    """A round horizon near the age of a typical reply, and short enough to be learned from these threads."""
    threads = ThreadAges.from_posts(as_timed_posts(posts))
    ages = threads.ages[threads.ages > 0]
    pace = np.median(ages) if len(ages) else 3600.0
    learnable = max(np.sort(threads.watched)[-2:][0] / 2, _ROUND_HORIZONS[0])
    horizons = _ROUND_HORIZONS[learnable >= _ROUND_HORIZONS]
    return timedelta(seconds=horizons[np.abs(np.log(horizons / pace)).argmin()])


def _cut(posts: pl.DataFrame) -> list[str]:
    n_cut = posts.filter("cut")["thread_id"].n_unique()
    if not n_cut:
        return []
    return [
        f"Threads that the export cut short: {n_cut:,}. They look quieter than they are, so their forecasts are low."
    ]
