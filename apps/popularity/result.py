"""A forecast of threads, as tables."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from pointproc.apps.popularity.cascade import Outlook
from pointproc.apps.popularity.spans import MAX_CELLS, Spans, spell
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.apps.posts import SCHEMA
from pointproc.base.distributions import NegativeBinomial
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above


@dataclass(frozen=True)
class PopularityForecast:
    """The posts that each thread is expected to get. Intervals are central, at 90%, with their ends included.

    Attributes
    ----------
    threads : one row a thread, the fastest growing first: `thread_id`, `rank`, `posts` (seen so far, reposts too),
        `expected`, `lower` and `upper` (new posts over the whole horizon), and `chance` (of at least `threshold`).
    bins : one row for each thread and bin, in the same order: `thread_id`, `bin_start`, `mean`, `lower`, `upper`.
    as_of : the end of observation, which all threads share.
    notes : what a reader should know about this forecast, as sentences.
    bin_law : the distribution of each `[thread, bin]`, for other intervals and for scoring.
    total_law : the distribution of each thread's total.

    Examples
    --------
    >>> from pointproc.apps.popularity import forecast
    >>> posts = pl.DataFrame({"thread_id": "a", "post_id": ["a", "b"], "created_at": "2025-03-14 10:00"})
    >>> forecast(posts, horizon="1h", bin="20min").bins.shape
    (3, 5)
    """

    threads: pl.DataFrame
    bins: pl.DataFrame = field(repr=False)
    as_of: datetime
    horizon: timedelta
    bin: timedelta
    threshold: int
    notes: list[str]
    bin_law: NegativeBinomial = field(repr=False)
    total_law: NegativeBinomial = field(repr=False)

    @classmethod
    def of(
        cls, threads: ThreadAges, spans: Spans, outlook: Outlook, threshold: int, notes: list[str]
    ) -> PopularityForecast:
        """Rank and tabulate the model's answer."""
        order = np.argsort(-outlook.total.mean, kind="stable")
        bins, total, ids = outlook.bins[order], outlook.total[order], threads.ids.gather(order)
        lower, upper = total.interval()
        summary = {
            "thread_id": ids,
            "rank": np.arange(1, len(ids) + 1),
            "posts": threads.before(spans.observed or np.inf)[order],
            "expected": total.mean,
            "lower": lower,
            "upper": upper,
            "chance": 1 - total.below(np.full(len(ids), min(threshold, 2**53))),
        }
        first = np.full(len(threads), spans.observed) if spans.observed else threads.watched
        starts = (threads.starts + _microseconds(first))[order, None] + _microseconds(spans.leads[:-1])
        lower, upper = bins.interval()
        detail = {
            "thread_id": ids.gather(np.arange(len(ids)).repeat(spans.n_bins)),
            "bin_start": pl.Series(starts.ravel()).cast(SCHEMA["created_at"]),
            "mean": bins.mean.ravel(),
            "lower": lower.ravel(),
            "upper": upper.ravel(),
        }
        end = int((threads.starts + _microseconds(threads.watched)).max())
        as_of = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=end)
        horizon, width = timedelta(seconds=spans.horizon), timedelta(seconds=spans.bin)
        return cls(pl.DataFrame(summary), pl.DataFrame(detail), as_of, horizon, width, threshold, notes, bins, total)


def check_request(threads: ThreadAges, spans: Spans, threshold: int) -> None:
    """Refuse a forecast that cannot be made, before any work is done."""
    checks.count("threshold", threshold)
    refuse_above(len(threads) * spans.n_bins, MAX_CELLS, "bins over all threads", "Widen the bin.")
    if spans.observed and threads.watched.max() < spans.observed:
        raise InputError(
            f"The observed span ({spell(spans.observed)}) goes beyond the end of the data: the oldest thread was "
            f"watched for {spell(threads.watched.max())}. Leave out --observed to forecast from there, or give the "
            "true end of observation with --as-of."
        )


def _microseconds(seconds: Floats) -> Ints:
    return np.asarray(np.round(seconds * 1e6), dtype=np.int64)
