"""Sort posts thread by thread, and derive the columns that depend on their thread."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pointproc.apps.posts.schema import MICROSECONDS_IN_HOUR, SCHEMA, STORED

_IS_NAMED = pl.col("post_id") == pl.col("thread_id")
_HAS_NO_PARENT = (pl.col("parent_id") == pl.col("post_id")).fill_null(True)


def by_thread(posts: pl.DataFrame, extra: Sequence[str]) -> pl.DataFrame:
    """The table of posts: threads in the order of their first rows, each with its source first and then by time."""
    posts = _below_missing_sources(posts)
    links = _links(posts)
    if (links["is_root"] & posts["parent_id"].is_not_null()).any():
        posts = posts.with_columns(parent_id=pl.when(~links["is_root"]).then("parent_id"))
    if posts["as_of"].n_unique() > 1:
        posts = posts.with_columns(pl.col("as_of").max().over(links["thread"]))

    links = links.sort("thread", "time", nulls_last=True, maintain_order=True)
    claim = pl.col("claim")
    candidate = (claim > 0) & (claim == claim.max().over("thread"))
    links = links.with_columns(is_source=candidate & pl.when(candidate).then("thread").is_first_distinct())
    # The rows are nearly in order already, which NumPy's stable sort turns to account.
    place = 2 * links["thread"].to_numpy().astype(np.int64) - links["is_source"].to_numpy()
    links = links[np.argsort(place, kind="stable")]
    origin = pl.col("time").first(ignore_nulls=True).over("thread")
    ages = links.select(pl.col("time") - origin).to_series().to_numpy()
    # NumPy divides exactly, where Polars multiplies by the reciprocal.
    derived = links.select("is_source", "row", hours=pl.Series(ages / MICROSECONDS_IN_HOUR, nan_to_null=True))

    posts = posts.select(pl.selectors.by_name(*STORED, "as_of", *extra))
    if not derived["row"].is_sorted():
        posts = posts[derived["row"]]
    return posts.hstack(derived).select(pl.selectors.by_name(*SCHEMA, *extra))


def _below_missing_sources(posts: pl.DataFrame) -> pl.DataFrame:
    """Where a thread is known to be named after a post that is absent, posts without a parent become its replies."""
    is_orphan = _HAS_NO_PARENT & ~_IS_NAMED & pl.col("names_source")
    if not posts.select(is_orphan.any()).item():
        return posts
    lacks_source = ~_IS_NAMED.any().over(pl.col("thread_id").hash())
    return posts.with_columns(parent_id=pl.when(is_orphan & lacks_source).then("thread_id").otherwise("parent_id"))


def _links(posts: pl.DataFrame) -> pl.DataFrame:
    """For each post its row, its time, its thread as a number, and its claim to be the source.

    The post that a thread is named after has the highest claim. Next come those that reply to nothing.
    """
    links = posts.select(
        thread=pl.col("thread_id").hash(),  # hashes are grouped several times quicker than strings
        time=pl.col("created_at").to_physical(),
        is_root=_IS_NAMED | _HAS_NO_PARENT,
        claim=pl.when("is_repost").then(0).when(_IS_NAMED).then(2).when(_HAS_NO_PARENT).then(1).otherwise(0),
    )
    return links.with_row_index("row").with_columns(thread=pl.col("row").min().over("thread"))
