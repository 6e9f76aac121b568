"""Sort posts thread by thread, and derive the columns that depend on their thread."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pointproc.apps.posts.schema import SCHEMA, STORED

_MICROSECONDS_IN_HOUR = 3.6e9


def by_thread(posts: pl.DataFrame, extra: Sequence[str]) -> pl.DataFrame:
    """The table of posts: threads in the order of their first rows, each with its source first and then by time."""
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
    derived = links.select("is_source", "row", hours=(pl.col("time") - origin) / _MICROSECONDS_IN_HOUR)

    posts = posts.select(pl.selectors.by_name(*STORED, "as_of", *extra))
    if not derived["row"].is_sorted():
        posts = posts[derived["row"]]
    return posts.hstack(derived).select(pl.selectors.by_name(*SCHEMA, *extra))


def _links(posts: pl.DataFrame) -> pl.DataFrame:
    """For each post its row, its time, its thread as a number, and its claim to be the source.

    The post that a thread is named after has the highest claim. Next come those that reply to nothing.
    """
    is_named = pl.col("post_id") == pl.col("thread_id")
    has_no_parent = (pl.col("parent_id") == pl.col("post_id")).fill_null(True)
    links = posts.select(
        thread=pl.col("thread_id").hash(),  # hashes are grouped several times quicker than strings
        time=pl.col("created_at").to_physical(),
        is_root=is_named | has_no_parent,
        claim=pl.when("is_repost").then(0).when(is_named).then(2).when(has_no_parent).then(1).otherwise(0),
    )
    return links.with_row_index("row").with_columns(thread=pl.col("row").min().over("thread"))
