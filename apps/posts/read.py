"""Read posts from files, folders, archives and frames."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Unpack

import polars as pl

from pointproc.apps.notes import note
from pointproc.apps.posts.assembly import assemble
from pointproc.apps.posts.columns import labels_from_table
from pointproc.apps.posts.flat import from_table, sought
from pointproc.apps.posts.inputs import Input
from pointproc.apps.posts.options import PostKeywords, PostOptions
from pointproc.apps.posts.releases import Keys
from pointproc.apps.posts.schema import SCHEMA, TIME, CheckedPosts, PostsLike
from pointproc.apps.tables.archive import sole_file
from pointproc.apps.tables.read import from_frame, read_table
from pointproc.apps.tables.source import load_source
from pointproc.apps.tables.times import as_moment
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.files import AnyPath


def read_posts(
    paths: AnyPath | Iterable[AnyPath], *, as_of: str | datetime | None = None, **options: Unpack[PostKeywords]
) -> pl.DataFrame:
    """The table of posts in one or more files, folders or archives.

    Parameters
    ----------
    paths
        Tables (CSV, TSV, JSON Lines, Parquet, Excel; compressed or not); exports of X, Bluesky, Mastodon, Reddit,
        YouTube, Telegram or 4CAT; the PHEME and RumourEval downloads; or the processed thread files of Lukasik et al.
    as_of
        The end of observation; later posts are left out. The default is each file's latest post.
    **options
        Those of `PostOptions`, such as `text_column="body"` or `date_order="dmy"`.

    Returns
    -------
    polars.DataFrame
        The columns of `SCHEMA`: each post once, thread by thread, the source first and then by time. What was left out
        is counted in warnings of the logger "pointproc".
    """
    if isinstance(paths, CheckedPosts) or hasattr(paths, "columns"):
        raise InputTypeError("read_posts takes paths; for a pandas or Polars frame, use as_posts")
    settings = PostOptions(**options)
    return _read(paths, settings, _end(as_of, settings), is_reference=False)


def read_reference(paths: AnyPath | Iterable[AnyPath], **options: Unpack[PostKeywords]) -> pl.DataFrame:
    """Threads to learn growth from, read with the `options` of the posts to forecast.

    They need no text, and a column's name holds only for the files that have such a column.
    """
    settings = replace(PostOptions(**options), needs_text=False, keep_columns=())
    return _read(paths, settings, None, is_reference=True)


def as_posts(frame: PostsLike, *, as_of: str | datetime | None = None, **options: Unpack[PostKeywords]) -> pl.DataFrame:
    """The table of posts in a pandas or Polars frame, whose columns are found and read as those of a file are.

    The arguments are those of `read_posts`. Rows of a table of posts keep their end of observation.
    """
    settings = PostOptions(**options)
    end = _end(as_of, settings)
    if isinstance(frame, CheckedPosts):
        frame = frame.frame
        if set(settings.extra) <= set(frame.columns) and (end is None or (frame["as_of"] == end).all()):
            return frame
    if isinstance(frame, pl.DataFrame) and frame.is_empty() and frame.schema == SCHEMA:
        return frame
    table = from_frame(frame, [*sought(settings), "as_of"])
    part = from_table(table, settings, None)
    if table.frame.schema.get("as_of") == TIME:
        part = part.with_columns(table.frame["as_of"])
    return assemble([part], end, settings.extra)


def read_labels(path: AnyPath, **options: Unpack[PostKeywords]) -> pl.DataFrame:
    """The columns post_id and stance of a file of labels; rows without a stance are left out."""
    given = PostOptions(**options)
    table = read_table(sole_file(load_source(path)), given, sought(given))
    turned_off = [field for field, name in given.named.items() if name == "none"]
    labels = labels_from_table(table, given.without(*turned_off).where_present(table))
    first = labels.select(pl.col("stance").drop_nulls().first().over("post_id")).to_series()
    clashes = (labels["stance"] != first).arg_true()
    if len(clashes):
        raise InputError(
            f"{table.locate(clashes[0])}: the post {labels['post_id'][clashes[0]]} has another stance above; keep one"
        )
    return labels.drop_nulls().unique("post_id", maintain_order=True)


def _end(as_of: str | datetime | None, options: PostOptions) -> datetime | None:
    return None if as_of is None else as_moment("--as-of", as_of, options).item()


def _read(
    paths: AnyPath | Iterable[AnyPath], options: PostOptions, end: datetime | None, *, is_reference: bool
) -> pl.DataFrame:
    keys = Keys()
    names = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not names:
        raise InputError("expected at least one file of posts, got none")
    inputs = [Input(name, options, keys, is_reference=is_reference) for name in names]
    parts = [part for one in inputs if (part := one.part()) is not None]
    if not parts:
        reasons = [message for one in inputs for message in one.empty]
        raise InputError(reasons[0] if reasons else f"found no posts in {', '.join(names)}")
    _note_unread(inputs)
    if keys.stance and (absent := keys.stance.keys() - {post for part in parts for post in part["post_id"]}):
        note(f"labels whose post is absent: {len(absent):,}")
    posts = assemble(parts, end, options.extra)
    _note_gaps(posts)
    return posts


def _note_unread(inputs: list[Input]) -> None:
    cases = {
        "empty files, passed over": [message for one in inputs for message in one.empty],
        "records that could not be read": [message for one in inputs for message in one.faults],
        "saved error answers, passed over": [message for one in inputs for message in one.error_answers],
    }
    for what, messages in cases.items():
        if messages:
            note(f"{what}: {len(messages):,} ({messages[0]})")
    for what, count in sum((one.skipped for one in inputs), Counter[str]()).items():
        note(f"{what}: {count:,}")


def _note_gaps(posts: pl.DataFrame) -> None:
    if undated := posts["created_at"].null_count():
        note(f"posts without a time, kept: {undated:,}")
    if posts["cut"].any():
        threads = posts["thread_id"].filter(posts["cut"]).n_unique()
        note(f"threads that may look too quiet, as the export shows that replies are missing: {threads:,}")
