"""How well the growth model that ships forecasts an event that it never saw: `python -m benches.growth`.

Each PHEME event is replayed with a prior built from the other events. A thread is forecast "alone", as in an export of
one thread, and "together" with its event's other threads. Set POINTPROC_DATA.
"""

import logging
import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from pointproc.apps.markdown import markdown_table
from pointproc.apps.popularity.cascade import predict_from_each_other
from pointproc.apps.popularity.rebuild import build, event_files
from pointproc.apps.popularity.spans import Spans
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.apps.posts import read_posts

EVENTS = ("charliehebdo", "sydneysiege", "germanwings-crash", "ferguson", "ottawashooting")
HOUR = timedelta(hours=1)
SPANS = Spans.parse(None, HOUR, None)
LONE_AGES = [timedelta(minutes=minutes) for minutes in (5, 20, 60, 180)]
LONE_THREADS = 40  # of each event, evenly spaced


def as_of(posts: pl.DataFrame, now: datetime) -> pl.DataFrame:
    return posts.filter(pl.col("created_at") <= now).with_columns(as_of=now)


def replayed(posts: pl.DataFrame, now: datetime, prior) -> pl.DataFrame:
    """Each thread's forecast for the hour after `now`, beside what came."""
    threads = ThreadAges.from_posts(as_of(posts, now))
    total = predict_from_each_other(threads, SPANS, prior).total
    later = posts.filter(pl.col("created_at").is_between(now, now + HOUR, "right"))["thread_id"].value_counts()
    came = threads.ids.replace_strict(later["thread_id"], later["count"], default=0, return_dtype=pl.Int64).to_numpy()
    lower, upper = total.interval()
    covered = (lower <= came) & (came <= upper)
    return pl.DataFrame({"expected": total.mean, "came": came, "covered": covered, "fit": total.log_pmf(came)})


def alone(posts: pl.DataFrame, prior) -> Iterator[pl.DataFrame]:
    threads = posts.partition_by("thread_id")
    for thread in threads[:: -(-len(threads) // LONE_THREADS)]:
        for age in LONE_AGES:
            yield replayed(thread, thread["created_at"][0] + age, prior)


def young_event(posts: pl.DataFrame, prior) -> Iterator[pl.DataFrame]:
    """The threads of each clock hour with three or more new ones, as if the event had begun with that hour."""
    started = pl.col("created_at").first().over("thread_id").dt.truncate("1h")
    for (hour,), threads in posts.with_columns(hour=started).group_by("hour", maintain_order=True):
        if threads["thread_id"].n_unique() >= 3:
            yield replayed(threads, hour + HOUR - timedelta(seconds=1), prior)


def cells(forecasts: Iterator[pl.DataFrame]) -> list[str]:
    expected, came, covered, fit = pl.concat(forecasts)
    errors = f"{((expected - came) ** 2).mean():.1f} against {(came**2).mean():.1f}"
    return [f"{len(came)}", errors, f"{expected.sum() / came.sum():.2f}", f"{covered.mean():.0%}", f"{fit.mean():.3f}"]


def main() -> None:
    logging.disable(logging.WARNING)
    data = Path(os.environ["POINTPROC_DATA"])
    rows = []
    for event in EVENTS:
        posts, prior = read_posts(event_files(data)[event]), build(data, without=event)
        rows += [[event, "alone", *cells(alone(posts, prior))], [event, "together", *cells(young_event(posts, prior))]]
    header = ["event", "threads", "forecasts", "MSE, against zero's", "expected / came", "in 90%", "log-likelihood"]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
