"""Forecast how many posts threads will get."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any, Self

import numpy as np
import polars as pl
from pointproc.apps.popularity.cascade import Band, Cascade, cross_predict, learn_and_predict
from pointproc.apps.popularity.result import PopularityForecast, check_request
from pointproc.apps.popularity.spans import Duration, Spans
from pointproc.apps.popularity.threads import Threads
from pointproc.apps.posts import as_posts

from pointproc.estimator import Estimator
from pointproc.storage import Stored

FEW_THREADS = 20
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
    posts = as_posts(posts, as_of=as_of)
    threads = Threads.from_posts(posts)
    check_request(threads, spans, threshold)
    if reference is None:
        outlook, notes = cross_predict(threads, spans, n_jobs), _few(len(threads) - 1)
    else:
        reference = as_posts(reference)
        if as_of is not None:
            reference = _until(reference, posts["as_of"][0])
        others, notes = _apart(Threads.from_posts(reference), threads)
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
        threads = Threads.from_posts(as_posts(reference))
        self.cascade_, self.reference_ = Cascade.fit(threads, spans), threads
        return self

    def forecast(self, posts: Any, *, as_of: str | datetime | None = None, threshold: int = 10) -> PopularityForecast:
        """Forecast every thread of a table of posts. If some are reference threads, a refit without those is used."""
        cascade = self._fitted()
        posts = as_posts(posts, as_of=as_of)
        threads = Threads.from_posts(posts)
        check_request(threads, cascade.spans, threshold)
        others, notes = _apart(self.reference_, threads)
        if len(others) < len(self.reference_):
            cascade = Cascade.fit(others, cascade.spans, threads)
        return PopularityForecast.of(threads, cascade.spans, cascade.predict(threads), threshold, notes + _cut(posts))

    def _fitted(self) -> Cascade:
        self._check_fitted("cascade_")
        return self.cascade_

    def _state(self) -> dict[str, Any]:
        cascade, threads = self._fitted(), self.reference_
        return {
            "spans": vars(cascade.spans),
            "bands": {str(k): band._asdict() for k, band in cascade.bands.items()},
            "ids": threads.ids.to_list(),
            "threads": {name: getattr(threads, name) for name in ("ages", "offsets", "starts", "watched")},
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        spans = Spans(**state["spans"])
        observed = timedelta(seconds=spans.observed) if spans.observed else None
        model = cls(observed, timedelta(seconds=spans.horizon), timedelta(seconds=spans.bin))
        model.cascade_ = Cascade(spans, {int(k): Band(**band) for k, band in state["bands"].items()})
        model.reference_ = Threads(pl.Series("thread_id", state["ids"]), **state["threads"])
        return model


def suggest_horizon(posts: Any) -> timedelta:
    """A round horizon near the age of a typical reply, and short enough to be learned from these threads."""
    threads = Threads.from_posts(as_posts(posts))
    ages = threads.ages[threads.ages > 0]
    pace = np.median(ages) if len(ages) else 3600.0
    learnable = max(np.sort(threads.watched)[-2:][0] / 2, _ROUND_HORIZONS[0])
    horizons = _ROUND_HORIZONS[learnable >= _ROUND_HORIZONS]
    return timedelta(seconds=horizons[np.abs(np.log(horizons / pace)).argmin()])


def _until(reference: pl.DataFrame, as_of: datetime) -> pl.DataFrame:
    """The posts up to `as_of`. A reference file may have ended long before, so each ends at its last such post."""
    earlier = reference.filter(pl.col("created_at") <= as_of)
    if earlier.is_empty():
        raise ValueError(
            f"There are no usable reference threads: no reference post is as early as --as-of ({as_of}), and nothing "
            "later is read. Give earlier threads."
        )
    return as_posts(earlier.with_columns(as_of=pl.col("created_at").max().over("as_of")))


def _apart(reference: Threads, targets: Threads) -> tuple[Threads, list[str]]:
    """The reference threads that are not among those forecast, and notes on them."""
    shared = reference.ids.is_in(targets.ids.implode()).to_numpy()
    if shared.all():
        raise ValueError(
            "There are no usable reference threads: every one is among the threads to forecast. To forecast each "
            "thread from the others, leave out --reference; in Python, call forecast(posts)."
        )
    if not shared.any():
        return reference, _few(len(reference))
    overlap = f"Reference threads that are also forecast, and so were left out of the reference: {shared.sum():,}."
    return reference.take(~shared), [overlap, *_few(int((~shared).sum()))]


def _few(n_threads: int) -> list[str]:
    if n_threads >= FEW_THREADS:
        return []
    return [f"Threads to learn from: only {n_threads}, so the forecast is rough. Give more with --reference."]


def _cut(posts: pl.DataFrame) -> list[str]:
    n_cut = posts.filter("cut")["thread_id"].n_unique()
    if not n_cut:
        return []
    return [
        f"Threads that the export cut short: {n_cut:,}. They look quieter than they are, so their forecasts are low."
    ]
