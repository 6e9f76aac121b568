"""Rumours: each is one thread, or a claim that several threads make."""

import numpy as np
import polars as pl

from pointproc.apps.popularity import PopularityForecast
from pointproc.apps.posts import IS_REPLY
from pointproc.base.distributions import NegativeBinomial
from pointproc.utils.errors import InputError

PLATFORM_COUNTS = ("reply_count", "repost_count", "like_count")
# Threads that make one claim rise and fall together: this is the correlation of their forecasts' errors.
_CORRELATION = 0.25


def claims_of(posts: pl.DataFrame, column: str | None) -> pl.Series:
    """Each post's claim: the first value that its thread has in `column`, or null."""
    if column is None:
        return pl.repeat(None, len(posts), dtype=pl.String, eager=True)
    if not posts[column].count():
        raise InputError(f"There is nothing to group by: no post has a value in a column called {column!r}.")
    value = pl.col(column).cast(pl.String).str.strip_chars().replace("", None)
    return posts.select(value.drop_nulls().first().over("thread_id")).to_series()


def described(posts: pl.DataFrame) -> pl.DataFrame:
    """One row a rumour: its sizes, the platform's counts, and the source of its largest thread that has one."""
    threads = (
        posts.with_row_index("position")
        .with_columns(is_reply=IS_REPLY)
        .group_by("thread_id", maintain_order=True)
        .agg(
            pl.col("position").first(),
            pl.col("cut").any(),
            latest=pl.col("created_at").max(),
            size=pl.len(),
            reposts=pl.col("is_repost").sum(),
            replies=pl.col("is_reply").sum(),
        )
    )
    of_source = ("post_id", "author", "url", "text", *PLATFORM_COUNTS)
    firsts = posts[threads["position"]].select(
        "rumour", "claim", "is_source", "created_at", pl.when("is_source").then(pl.col(of_source))
    )
    threads = threads.hstack(firsts).sort("is_source", "size", descending=True, maintain_order=True)
    return threads.group_by("rumour", maintain_order=True).agg(
        pl.col("claim", "author", "url", "text").first(),
        pl.col("reposts", "replies").sum(),
        pl.col("cut").any(),
        pl.col("latest").max(),
        *(pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()).alias(name) for name in PLATFORM_COUNTS),
        source_id=pl.col("post_id").first(),
        posts=pl.col("size").sum() - pl.col("reposts").sum(),
        threads=pl.len(),
        started=pl.col("created_at").min(),
    )


def summed(
    forecast: PopularityForecast, law: NegativeBinomial, posts: pl.DataFrame
) -> tuple[pl.Series, NegativeBinomial]:
    """The rumours of `posts` that have a forecast, and the sum over each one's threads of one of the forecast's laws.

    The sum is negative binomial, with the mean and the variance that it should have.
    """
    members = posts.select("thread_id", "rumour").filter(pl.col("thread_id").is_first_distinct())
    members = members.join(forecast.threads.select("thread_id", "rank"), on="thread_id").sort("rumour", "rank")
    starts = members["rumour"].is_first_distinct().arg_true().to_numpy()
    part = law[members["rank"].to_numpy() - 1]
    excess_sd = part.mean / np.sqrt(part.size)  # beyond a Poisson count's
    mean, if_independent, summed_sd = (np.add.reduceat(x, starts) for x in (part.mean, excess_sd**2, excess_sd))
    excess_variance = (1 - _CORRELATION) * if_independent + _CORRELATION * summed_sd**2
    return members["rumour"].gather(starts), NegativeBinomial(mean, mean**2 / excess_variance)
