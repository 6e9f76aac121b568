"""The columns of the table of posts, and what can be told from them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, Union

import polars as pl

if TYPE_CHECKING:
    import pandas as pd

STANCES = ("support", "deny", "query", "comment")
TIME = pl.Datetime("us", "UTC")
COUNTS = ("reply_count", "repost_count", "like_count")
FLAGS = ("cut", "is_repost", "is_quote")

# What a reader supplies, and `pointproc convert` writes.
STORED = pl.Schema(
    {
        "thread_id": pl.String(),
        "post_id": pl.String(),
        "parent_id": pl.String(),
        "created_at": TIME,
        "text": pl.String(),
        "stance": pl.String(),
        "event": pl.String(),
        "split": pl.String(),
        "platform": pl.String(),
        "veracity": pl.String(),
        "clusters": pl.String(),
        "author": pl.String(),
        "url": pl.String(),
        "language": pl.String(),
        **dict.fromkeys(FLAGS, pl.Boolean()),
        **dict.fromkeys(COUNTS, pl.Int64()),
    }
)
SCHEMA = pl.Schema({**STORED, "is_source": pl.Boolean(), "hours": pl.Float64(), "as_of": TIME, "row": pl.UInt32()})

IS_REPLY = ~pl.col("is_source") & ~pl.col("is_repost")
IS_READABLE = pl.col("text").str.contains(r"\S").fill_null(False) | pl.col("clusters").is_not_null()

# Whole threads lack some replies too, which were deleted or hidden, but never nine in ten.
_SAMPLE_SHARE = 0.1


@dataclass(frozen=True)
class CheckedPosts:
    """A frame from `read_posts` or `as_posts`, marked so that functions which take posts do not check it again.

    Examples
    --------
    >>> from pointproc.apps.posts import as_posts
    >>> posts = as_posts(pl.DataFrame({"thread_id": "1", "post_id": "1", "created_at": "2025-03-14", "text": "Hm"}))
    >>> as_posts(CheckedPosts(posts)) is posts
    True
    """

    frame: pl.DataFrame


PostsLike: TypeAlias = Union[CheckedPosts, pl.DataFrame, pl.LazyFrame, "pd.DataFrame"]


def with_one_now(posts: pl.DataFrame) -> pl.DataFrame:
    """The posts with the latest end of observation for all, as threads that are forecast together need."""
    return posts.with_columns(pl.col("as_of").max())


def is_sample(posts: pl.DataFrame) -> bool:
    """Whether a table holds posts without their replies, as a keyword search does, so that silence means nothing.

    That is so if no thread has both its source and a reply, unless the platform itself counts none, or if the table
    holds under a tenth of the replies that the platform counts.
    """
    threads = posts.group_by("thread_id").agg(
        has_source=pl.col("is_source").any(),
        held=IS_REPLY.sum(),
        counted=pl.col("reply_count").filter("is_source").max(),
        cut=pl.col("cut").any(),
    )
    if not (threads["has_source"] & (threads["held"] > 0)).any():
        return threads["counted"].has_nulls() or threads["cut"].any()
    # A thread that is not cut has all its replies, or had them until the end of observation.
    due = threads.select(pl.when("cut").then(pl.max_horizontal("counted", "held")).otherwise("held").sum())
    return bool(threads["held"].sum() < _SAMPLE_SHARE * due.item())
