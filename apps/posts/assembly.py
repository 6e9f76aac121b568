"""Put the rows of any readers into the one table of posts."""

import logging
from collections.abc import Sequence
from datetime import datetime

import numpy as np
import polars as pl

from pointproc.apps.posts.order import by_thread
from pointproc.apps.posts.replies import with_threads
from pointproc.apps.posts.schema import FLAGS, STORED, TIME
from pointproc.apps.tables.table import shown
from pointproc.utils.errors import InputError

_log = logging.getLogger("pointproc")


def assemble(parts: Sequence[pl.DataFrame], as_of: datetime | None, extra: Sequence[str] = ()) -> pl.DataFrame:
    """Join the rows of several inputs into the table of posts.

    Each part has some of the `STORED` columns, and may have `as_of`, and `replies`: how many direct replies the
    platform says a post has. A post without a thread id takes that of the posts it replies to.
    """
    posts = pl.concat([_complete(part, as_of, extra) for part in parts]).rechunk()
    # Ids are compared by their 64-bit hashes, which is several times quicker than as strings.
    posts = posts.with_columns(key=posts["post_id"].hash())
    seen = _once(posts if as_of is None else _until(posts, as_of))
    seen = _flag_cut(seen, posts).with_columns(pl.col(FLAGS).fill_null(False))
    seen = seen.with_columns(stance=pl.when(~pl.col("is_repost")).then("stance"))
    return by_thread(with_threads(seen), extra)


def _complete(part: pl.DataFrame, as_of: datetime | None, extra: Sequence[str]) -> pl.DataFrame:
    columns = {**STORED, "replies": pl.Int64(), **dict.fromkeys(extra, pl.String())}
    part = part.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in columns.items() if name not in part)
    own_end = pl.col("as_of") if "as_of" in part else pl.col("created_at").max()
    return part.select(*columns, as_of=(own_end if as_of is None else pl.lit(as_of)).cast(TIME))


def _until(posts: pl.DataFrame, as_of: datetime) -> pl.DataFrame:
    times = posts["created_at"]
    kept = posts.filter(times <= as_of)
    if kept.is_empty() and not posts.is_empty():
        first = f"the first is dated {times.min()!s}" if times.count() else "none has a time"
        raise InputError(f"no post is as early as --as-of {as_of}: {first}")
    if later := times.count() - len(kept):
        _log.warning(f"posts after the end of observation, left out: {later:,}")
    if times.null_count():
        _log.warning(f"posts without a time, left out since they may be later: {times.null_count():,}")
    return kept


def _once(posts: pl.DataFrame) -> pl.DataFrame:
    """Keep one row for a post that is given twice, with each field from the first copy that has it."""
    hashes = np.sort(posts["key"].to_numpy())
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
        raise InputError(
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
