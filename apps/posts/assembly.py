"""Put the rows of any readers into the one table of posts."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from pointproc.apps.notes import note
from pointproc.apps.posts.gaps import flag_cut
from pointproc.apps.posts.order import by_thread
from pointproc.apps.posts.repeats import once, under_first_ids
from pointproc.apps.posts.replies import with_threads
from pointproc.apps.posts.schema import FLAGS, STORED, TIME, Role, kept_name
from pointproc.apps.posts.spread import with_spread
from pointproc.apps.tables.table import shown
from pointproc.utils.errors import InputError

# What a part may tell of its rows, beside the stored columns.
_HINTS = {
    "replies_expected": pl.Int64(),  # how many replies the export should hold, by the platform's count
    "names_source": pl.Boolean(),  # whether the thread's id is known to be that of its source
    "role": pl.Int8(),
    "version": pl.Int32(),  # of a platform's own JSON: how many edits came before this copy
    "version_id": pl.String(),  # the id that this version of an edited post has
    "file": pl.Categorical(),
}
_DEFAULTS = {**dict.fromkeys((*FLAGS, "names_source"), False), "role": int(Role.POST)}


def assemble(parts: Sequence[pl.DataFrame], as_of: datetime | None, extra: Sequence[str] = ()) -> pl.DataFrame:
    """Join the rows of several inputs into the table of posts, which keeps the columns `extra` too.

    Each part has some of the stored columns and of the hints, and may have `as_of`. A post without a thread id takes
    that of the posts it replies to or reposts.
    """
    for name in extra:
        if not any(kept_name(name) in part for part in parts):
            raise InputError(f"the posts have no column {shown(name)}")
    exported = pl.concat([_complete(part, as_of, extra) for part in parts])
    stubs = exported.filter(role=Role.STUB)
    exported = under_first_ids(exported.filter(pl.col("role") != Role.STUB))
    if exported.is_empty():
        raise InputError("found no posts, only stubs for replies that were not fetched")
    posts = once(exported if as_of is None else _until(exported, as_of))
    posts = _without_strays(with_threads(with_spread(posts)))
    posts = by_thread(flag_cut(posts, exported, stubs), [kept_name(name) for name in extra])
    return posts.rename({kept_name(name): name for name in extra})


def _complete(part: pl.DataFrame, as_of: datetime | None, extra: Sequence[str]) -> pl.DataFrame:
    types = {**STORED, **_HINTS, **dict.fromkeys(map(kept_name, extra), pl.String())}
    columns = []
    for name, dtype in types.items():
        default = pl.lit(_DEFAULTS.get(name), dtype)
        column = pl.lit(part[name]).cast(dtype, strict=False).fill_null(default) if name in part else default
        columns.append(column.alias(name))
    latest = pl.col("as_of") if "as_of" in part else pl.col("created_at").max()
    return part.select(*columns, as_of=(latest if as_of is None else pl.lit(as_of)).cast(TIME))


def _until(posts: pl.DataFrame, as_of: datetime) -> pl.DataFrame:
    times = posts["created_at"]
    kept = posts.filter(times <= as_of)
    if kept.is_empty():
        first = f"the first is dated {times.min()!s}" if times.count() else "none has a time"
        raise InputError(f"no post is as early as --as-of {as_of}: {first}")
    if later := times.count() - len(kept):
        note(f"posts after the end of observation, left out: {later:,}")
    if times.null_count():
        note(f"posts without a time, left out since they may be later: {times.null_count():,}")
    return kept


def _without_strays(posts: pl.DataFrame) -> pl.DataFrame:
    """Leave out the threads that the export holds only because a post of another thread refers to them."""
    if not (posts["role"] == Role.CONTEXT).any():
        return posts
    kept = posts.filter((pl.col("role") == Role.POST).any().over("thread_id"))
    if kept.is_empty():  # the posts that refer to them came after the end of observation
        return posts
    if strays := len(posts) - len(kept):
        note(f"quoted posts of other threads, left out: {strays:,}")
    return kept
