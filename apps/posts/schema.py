"""The one table of posts, and how rows from any reader are put into it."""

import logging
from collections.abc import Sequence
from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pointproc.apps.posts.replies import with_threads
from pointproc.apps.tables.table import shown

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
_LOW_BITS = 2**32 - 1


def assemble(parts: Sequence[pl.DataFrame], as_of: datetime | None) -> pl.DataFrame:
    """Join the rows of several inputs into the table of posts.

    Each part has some of the `STORED` columns, and may have `as_of`, and `replies`: how many direct replies the
    platform says a post has. A post without a thread id takes that of the posts it replies to.
    """
    posts = pl.concat([_complete(part, as_of) for part in parts]).rechunk()
    seen = _once(posts if as_of is None else _until(posts, as_of))
    posts = _flag_cut(seen, posts)
    return _by_thread(with_threads(posts).with_row_index("row"))


def _complete(part: pl.DataFrame, as_of: datetime | None) -> pl.DataFrame:
    columns = {**STORED, "replies": pl.Int64()}
    part = part.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in columns.items() if name not in part)
    own_end = pl.col("as_of") if "as_of" in part else pl.col("created_at").max()
    return part.select(*columns, as_of=(own_end if as_of is None else pl.lit(as_of)).cast(TIME))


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
    hashes = np.sort(posts["post_id"].hash().to_numpy())
    if (hashes[1:] != hashes[:-1]).all():
        return posts
    posts = posts.with_row_index("row")
    repeated = posts["post_id"].is_duplicated()
    # A post that starts a thread of its own stays there, though another thread has it as a reply.
    copies = posts.filter(repeated).sort(pl.col("post_id").ne_missing(pl.col("thread_id")), maintain_order=True)
    _check_copies(copies)
    merged = copies.group_by("post_id").agg(
        pl.exclude("post_id", "row", "split", "as_of").drop_nulls().first(),
        pl.col("row").min(),
        pl.col("as_of").max(),
        split=pl.when((pl.col("split") == "test").any())
        .then(pl.lit("test"))
        .otherwise(pl.col("split").drop_nulls().first()),
    )
    _log.warning(f"repeated posts, counted once: {len(copies) - len(merged):,}")
    return pl.concat([posts.filter(~repeated), merged.select(posts.columns)]).sort("row").drop("row")


def _check_copies(copies: pl.DataFrame) -> None:
    differs = copies.group_by("post_id", maintain_order=True).agg(
        pl.col("thread_id", "text", "stance").drop_nulls().n_unique() > 1,
        time=(pl.col("created_at").max() - pl.col("created_at").min()).dt.total_seconds().fill_null(0) > 0,
    )
    distinct = differs.filter(pl.sum_horizontal("thread_id", "text", "time") > 1)
    if len(distinct):
        raise ValueError(
            f"the id {shown(distinct['post_id'][0])} is given to posts that differ in thread, time or text "
            f"({len(distinct):,} such ids in all); each post needs an id of its own, across threads and files. "
            "If a spreadsheet saved the file, the ids may have lost digits"
        )
    if conflicts := differs["stance"].sum():
        _log.warning(f"repeated posts whose stances differ, of which the first is kept: {conflicts:,}")


def _flag_cut(posts: pl.DataFrame, exported: pl.DataFrame) -> pl.DataFrame:
    """A platform counts replies when the export is made, so those after the end of observation are not missing."""
    cut = posts["cut"].fill_null(False)
    if posts["replies"].count():
        seen = exported.select("post_id", "parent_id").drop_nulls().unique("post_id")["parent_id"].value_counts()
        present = posts["post_id"].replace_strict(seen["parent_id"], seen["count"], default=0, return_dtype=pl.Int64)
        cut = cut | (posts["replies"] > present).fill_null(False)
    return posts.with_columns(cut=cut)


def _by_thread(posts: pl.DataFrame) -> pl.DataFrame:
    """Sort the posts, and derive the columns that depend on their thread."""
    # Ids are compared by their 64-bit hashes, which is several times quicker than as strings.
    keys = posts.select(pl.col("thread_id", "post_id", "parent_id").hash(), "row")
    first_row = keys.select(pl.col("row").first().over("thread_id")).to_series().to_numpy()
    time = posts["created_at"].to_physical().fill_null(_NEVER).to_numpy()
    order, starts = _sorted(first_row, time)
    sizes = np.diff(starts, append=len(posts))

    # The source is the post that the thread is named after, or else the earliest that replies to nothing.
    named = (keys["post_id"] == keys["thread_id"]).to_numpy()
    orphan = ((keys["parent_id"] == keys["post_id"]) | posts["parent_id"].is_null()).to_numpy()
    claim = (2 * named.view(np.uint8) + orphan.view(np.uint8))[order]
    best = np.maximum.reduceat(claim, starts)
    for thread in np.flatnonzero(claim[starts] < best):  # the source is not the earliest: move it to the front
        members = slice(starts[thread], starts[thread] + sizes[thread])
        head = order[members][: np.argmax(claim[members]) + 1]
        head[:] = np.roll(head, 1)
    is_source = np.zeros(len(posts), bool)
    is_source[starts] = best > 0

    time = time[order]
    origin = np.where(time[starts] == _NEVER, np.minimum.reduceat(time, starts), time[starts])
    hours = pl.Series((time - np.repeat(origin, sizes)) / 3.6e9).scatter(np.flatnonzero(time == _NEVER), None)
    if (order[1:] < order[:-1]).any():
        posts = posts[order]
    if posts["as_of"].min() != posts["as_of"].max() or posts["as_of"].has_nulls():
        posts = posts.with_columns(pl.col("as_of").max().over("thread_id"))
    return posts.with_columns(
        parent_id=pl.when(pl.Series(~(is_source | orphan[order]))).then("parent_id"),
        is_source=is_source,
        hours=hours,
    ).select(SCHEMA.names())


def _sorted(thread: NDArray[np.uint32], time: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The stable order by thread and time, and where each thread starts in it."""
    # Sorting keys that carry their row is several times quicker than an argsort, and most files need no more.
    keys = np.sort(thread.astype(np.int64) << 32 | np.arange(len(thread)))
    order, threads = keys & _LOW_BITS, keys >> 32
    new = np.ones(len(keys), bool)
    np.not_equal(threads[1:], threads[:-1], out=new[1:])
    ordered = time[order]
    if not (new[1:] | (ordered[1:] >= ordered[:-1])).all():
        order = order[np.lexsort((ordered, threads))]
    return order, np.flatnonzero(new)
