"""The one table of posts, and how rows from any reader are put into it."""

import logging
from collections.abc import Sequence
from datetime import datetime

import numpy as np
import polars as pl

STANCES = ("support", "deny", "query", "comment")
TIME = pl.Datetime("us", "UTC")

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
        "cut": pl.Boolean(),
    }
)
SCHEMA = pl.Schema({**STORED, "is_source": pl.Boolean(), "hours": pl.Float64(), "as_of": TIME, "row": pl.UInt32()})

_log = logging.getLogger("pointproc")
_NEVER = np.iinfo(np.int64).max


def assemble(parts: Sequence[pl.DataFrame], as_of: datetime | None) -> pl.DataFrame:
    """Join the rows of several files, each with some of the `STORED` columns, into the table of posts."""
    posts = pl.concat([_complete(part, as_of) for part in parts], rechunk=False)
    if as_of is not None:
        posts = _until(posts, as_of)
    return _by_thread(_once(posts).with_row_index("row"))


def _complete(part: pl.DataFrame, as_of: datetime | None) -> pl.DataFrame:
    absent = [pl.lit(None, dtype).alias(name) for name, dtype in STORED.items() if name not in part.columns]
    end = pl.col("as_of") if "as_of" in part.columns else pl.col("created_at").max()
    return part.with_columns(absent).select(*STORED, as_of=end if as_of is None else pl.lit(as_of).cast(TIME))


def _until(posts: pl.DataFrame, as_of: datetime) -> pl.DataFrame:
    times = posts["created_at"]
    kept = posts.filter(times <= as_of)
    if kept.is_empty() and not posts.is_empty():
        first = f"the first is dated {times.min()!s}" if times.count() else "none has a time"
        raise ValueError(f"no post is as early as --as-of {as_of}: {first}")
    if later := times.count() - len(kept):
        _log.warning(f"posts after the end of observation, left out: {later:,}")
    if times.null_count():
        _log.warning(f"posts without a time, left out since they may be later: {times.null_count():,}")
    return kept


def _once(posts: pl.DataFrame) -> pl.DataFrame:
    """Keep one row for a post that is given twice, with each field from the first copy that has it."""
    if posts["post_id"].n_unique() == len(posts):
        return posts
    merged = posts.group_by("post_id", maintain_order=True).agg(pl.exclude("post_id").drop_nulls().first())
    _log.warning(f"repeated posts, counted once: {len(posts) - len(merged):,}")
    return merged


def _by_thread(posts: pl.DataFrame) -> pl.DataFrame:
    thread = posts.select(pl.col("row").first().over("thread_id")).to_series().to_numpy()
    time = posts["created_at"].to_physical().fill_null(_NEVER).to_numpy()
    named = (posts["post_id"] == posts["thread_id"]).to_numpy()
    parentless = (posts["parent_id"].is_null() | (posts["parent_id"] == posts["post_id"])).to_numpy()
    order = np.lexsort((time, thread))
    rank = np.where(named, 0, np.where(parentless, 1, 2))[order]
    posts = posts[order].with_columns(rank=rank, thread=thread[order])
    source = (pl.col("rank") < 2) & (pl.int_range(pl.len()) == pl.col("rank").arg_min()).over("thread")
    posts = posts.with_columns(is_source=source).sort("thread", ~pl.col("is_source"), maintain_order=True)
    start = pl.col("created_at").drop_nulls().first().over("thread")
    return posts.with_columns(
        parent_id=pl.when(~pl.col("is_source") & (pl.col("parent_id") != pl.col("post_id"))).then("parent_id"),
        cut=pl.col("cut").fill_null(False),
        hours=(pl.col("created_at") - start).dt.total_microseconds() / 3.6e9,
        as_of=pl.col("as_of").max().over("thread"),
    ).select(SCHEMA.names())
