"""Forecast how many posts threads will get."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Self

import numpy as np
import polars as pl

from pointproc.apps.popularity import version_1
from pointproc.apps.popularity.cascade import Cascade, predict_from_each_other, predict_from_reference
from pointproc.apps.popularity.prior import shipped_prior
from pointproc.apps.popularity.reference import apart, until
from pointproc.apps.popularity.remarks import on_learning, on_outlook
from pointproc.apps.popularity.result import PopularityForecast, check_request
from pointproc.apps.popularity.spans import Duration, Spans
from pointproc.apps.popularity.threads import ThreadAges, as_timed_posts
from pointproc.apps.posts import PostsLike, with_one_now
from pointproc.base.estimator import Estimator
from pointproc.base.storage import Stored
from pointproc.utils import blas
from pointproc.utils.blas import OnOneThread
from pointproc.utils.codec import State, decode, encode

_ROUND_HORIZONS = 60.0 * np.array([1, 5, 15, 60, 180, 360, 720, 1440, 4320, 10080, 40320])


@blas.on_one_thread
def forecast(
    posts: PostsLike,
    reference: PostsLike | None = None,
    *,
    as_of: str | datetime | None = None,
    observed: Duration | None = None,
    horizon: Duration | None = "1h",
    bin: Duration | None = None,
    threshold: int = 10,
    n_jobs: int | None = None,
) -> PopularityForecast:
    """Forecast the new replies and reposts of every thread with the default model.

    Parameters
    ----------
    posts : a table of posts: from `read_posts`, or a pandas or Polars frame.
    reference : posts of other threads, to learn from them alone. By default the model learns from `posts`, with the
        help of the growth model that ships with the package where they are few or young.
    as_of : the end of observation, by default the latest post of all. No later post is read, in `reference` either.
    observed : use this much of each thread, such as "1h", and forecast what follows it. By default each thread is
        forecast from `as_of` on, whatever its age.
    horizon : how far to forecast.
    bin : the width of a bin, by default a tenth of the horizon.
    threshold : the number of new posts whose chance is reported.
    n_jobs : joblib's number of workers, for the folds that `observed` needs.
    """
    spans = Spans.parse(observed, horizon, bin)
    table, threads = _threads_to_forecast(posts, as_of, spans, threshold)
    if reference is None:
        outlook = predict_from_each_other(threads, spans, shipped_prior(), n_jobs)
        notes = on_learning(threads, spans)
    else:
        reference = as_timed_posts(reference)
        if as_of is not None:
            reference = until(reference, table["as_of"][0])
        others, notes = apart(ThreadAges.from_posts(reference), threads)
        outlook = predict_from_reference(others, threads, spans)
    notes += on_outlook(table, threads, spans, outlook)
    return PopularityForecast.of(threads, spans, outlook, threshold, notes)


def _threads_to_forecast(
    posts: PostsLike, as_of: str | datetime | None, spans: Spans, threshold: int
) -> tuple[pl.DataFrame, ThreadAges]:
    table = with_one_now(as_timed_posts(posts, as_of=as_of))
    threads = ThreadAges.from_posts(table)
    check_request(threads, spans, threshold)
    return table, threads


class PopularityModel(Estimator, Stored, OnOneThread):
    """The default popularity model, learned once from reference threads and used on many others.

    Parameters
    ----------
    observed : use this much of each thread, such as "1h", and forecast what follows it. By default each thread is
        forecast from the end of observation on, whatever its age.
    horizon : how far to forecast.
    bin : the width of a bin, by default a tenth of the horizon.

    References
    ----------
    A. G. Hawkes, "Spectra of some self-exciting and mutually exciting point processes", Biometrika 58 (1971).

    Examples
    --------
    >>> def thread(name, minutes):
    ...     times = [datetime(2025, 3, 14) + timedelta(minutes=minute) for minute in minutes]
    ...     return pl.DataFrame({"thread_id": name, "post_id": [f"{name}{m}" for m in minutes], "created_at": times})
    >>> model = PopularityModel(horizon="30min").fit(thread("old", [0, 1, 2, 4, 9, 20, 45, 120]))
    >>> model.forecast(thread("new", [0, 1, 3])).threads.select("thread_id", "posts").rows()
    [('new', 3)]
    """

    def __init__(self, observed: Duration | None = None, horizon: Duration = "1h", bin: Duration | None = None) -> None:
        self.observed = observed
        self.horizon = horizon
        self.bin = bin

    def fit(self, reference: PostsLike) -> Self:
        """Learn from a table of posts alone. Each of its files ends where it ends."""
        spans = Spans.parse(self.observed, self.horizon, self.bin)
        threads = ThreadAges.from_posts(as_timed_posts(reference))
        self.cascade_ = Cascade.fit(threads, spans)
        self.reference_ = threads
        return self

    def forecast(
        self, posts: PostsLike, *, as_of: str | datetime | None = None, threshold: int = 10
    ) -> PopularityForecast:
        """Forecast every thread of a table of posts. If some are reference threads, a refit without those is used."""
        cascade = self._fitted()
        spans = cascade.spans
        table, threads = _threads_to_forecast(posts, as_of, spans, threshold)
        others, notes = apart(self.reference_, threads)
        if len(others) < len(self.reference_):
            cascade = Cascade.fit(others, spans, threads, as_version_1=cascade.as_version_1)
        outlook = cascade.predict(threads)
        notes += on_outlook(table, threads, spans, outlook)
        return PopularityForecast.of(threads, spans, outlook, threshold, notes)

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
        return version_1.migrate(state) if version == 1 else state


def suggest_horizon(posts: PostsLike) -> timedelta:
    """A round horizon near the age of a typical reply, and short enough to be learned from these threads."""
    threads = ThreadAges.from_posts(with_one_now(as_timed_posts(posts)))
    ages = threads.ages[threads.ages > 0]
    pace = np.median(ages) if len(ages) else timedelta(hours=1).total_seconds()
    second_oldest = np.sort(threads.watched)[-2:].min()
    learnable = max(second_oldest / 2, _ROUND_HORIZONS[0])
    horizons = _ROUND_HORIZONS[learnable >= _ROUND_HORIZONS]
    return timedelta(seconds=horizons[np.abs(np.log(horizons / pace)).argmin()])
