"""The columns of the table of posts, and what can be told from them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import IntEnum
from typing import TYPE_CHECKING, TypeAlias, Union

import polars as pl

if TYPE_CHECKING:
    import pandas as pd  # type: ignore[import-untyped]

STANCES = ("support", "deny", "query", "comment")
TIME = pl.Datetime("us", "UTC")
FIRST_YEAR, LAST_YEAR = datetime(1900, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
MICROSECONDS_IN_HOUR = 3.6e9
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


class Role(IntEnum):
    """Why an export mentions a post. Of several copies of a post, the lowest holds."""

    POST = 0
    CONTEXT = 1  # spelled out because another post refers to it; it counts only in the thread of a post
    STUB = 2  # known only as a reply that was not fetched


@dataclass(frozen=True)
class CheckedPosts:
    """A frame from `read_posts` or `as_posts`, marked so that functions which take posts do not check it again.

    Examples
    --------
    >>> import polars as pl
    >>> from pointproc.apps.posts import CheckedPosts, as_posts
    >>> posts = as_posts(pl.DataFrame({"thread_id": "1", "post_id": "1", "created_at": "2025-03-14", "text": "Hm"}))
    >>> as_posts(CheckedPosts(posts)) is posts
    True
    """

    frame: pl.DataFrame


PostsLike: TypeAlias = Union[CheckedPosts, pl.DataFrame, pl.LazyFrame, "pd.DataFrame"]


def kept_name(name: str) -> str:
    """What a user's further column is called while posts are read, so that it clashes with none of ours."""
    return f"kept: {name}"


def with_one_now(posts: pl.DataFrame) -> pl.DataFrame:
    """The posts with the latest end of observation for all, as threads that are forecast together need."""
    return posts.with_columns(pl.col("as_of").max())


def is_sample(posts: pl.DataFrame) -> bool:
    """Whether a table holds posts without their replies, as a keyword search does, so that silence means nothing.

    That is so if under a tenth of the threads hold a conversation, of those that may have had one, or if the table
    holds under a tenth of the replies that the platform counts.
    """
    threads = posts.group_by("thread_id").agg(
        has_source=pl.col("is_source").any(),
        held=IS_REPLY.sum(),
        counted=pl.col("reply_count").filter("is_source").max(),
        cut=pl.col("cut").any(),
    )
    is_conversation = threads["held"] > (~threads["has_source"]).cast(pl.UInt32)  # a reply, and one more post
    is_known_silent = threads["counted"].is_not_null() & ~threads["cut"] & ~is_conversation
    if is_conversation.sum() < _SAMPLE_SHARE * len(threads.filter(~is_known_silent)):
        return True
    # A thread that is not cut has all its replies, or had them until the end of observation.
    due = threads.select(pl.when("cut").then(pl.max_horizontal("counted", "held")).otherwise("held").sum())
    return bool(threads["held"].sum() < _SAMPLE_SHARE * due.item())
