"""Read posts from files, folders, archives and frames."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from pointproc.apps.posts.assembly import assemble
from pointproc.apps.posts.columns import PostOptions, from_table, labels_from_table, sought
from pointproc.apps.posts.exports import Found, is_export
from pointproc.apps.posts.releases import Keys, Release, is_key, is_release, is_thread_part
from pointproc.apps.posts.schema import SCHEMA, TIME, CheckedPosts, PostsLike
from pointproc.apps.tables.archive import Member, Walk, is_archive, sole_file
from pointproc.apps.tables.json_records import is_json
from pointproc.apps.tables.read import from_frame, read_table, text_file
from pointproc.apps.tables.source import EmptyFileError, Source, bare_name, load_source, without_compression
from pointproc.apps.tables.thread_file import is_thread_file, read_thread_file
from pointproc.apps.tables.times import as_moment
from pointproc.utils import progress
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.files import AnyPath

_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".xlsb", ".ods")
_log = logging.getLogger("pointproc")


def read_posts(
    paths: AnyPath | Iterable[AnyPath], *, as_of: str | datetime | None = None, **options: Any
) -> pl.DataFrame:
    """The table of posts in one or more files, folders or archives.

    Args:
        paths: Tables (CSV, TSV, JSON Lines, Parquet, Excel; compressed or not), exports of X, Bluesky, Mastodon,
            Reddit or 4CAT, the PHEME and RumourEval downloads, or the processed thread files of Lukasik et al.
        as_of: The end of observation; later posts are left out. The default is each file's latest post.
        **options: Those of `PostOptions`, such as `text_column="body"` or `date_order="dmy"`.

    Returns:
        A Polars frame with the columns of `SCHEMA`: each post once, thread by thread, the source first and then by
        time. What was left out is counted in warnings of the logger "pointproc".
    """
    if hasattr(paths, "columns"):
        raise InputTypeError("read_posts takes paths; for a pandas or Polars frame, use as_posts")
    settings = PostOptions(**options)
    return _read(paths, settings, _end(as_of, settings), beside=False)


def read_reference(paths: AnyPath | Iterable[AnyPath], **options: Any) -> pl.DataFrame:
    """Threads to learn growth from, read with the `options` of the posts to forecast.

    They need no text, and a column's name holds only for the files that have such a column.
    """
    return _read(paths, replace(PostOptions(**options), needs_text=False, keep_columns=()), None, beside=True)


def _read(paths: AnyPath | Iterable[AnyPath], options: PostOptions, end: datetime | None, beside: bool) -> pl.DataFrame:
    keys = Keys()
    inputs = [
        _Input(os.fspath(path), options, beside).read(keys)
        for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]
    parts = [part for one in inputs if (part := one.part(keys)) is not None]
    empty = [message for one in inputs for message in one.empty]
    if not parts:
        if empty:
            raise InputError(empty[0])
        names = ", ".join(one.name for one in inputs)
        raise InputError(f"found no posts in {names}" if names else "expected at least one file of posts, got none")
    if keys.stance:
        ids = pl.concat([part["post_id"] for part in parts])
        inputs[0].skipped["labels whose post is absent"] += (~pl.Series(list(keys.stance)).is_in(ids.implode())).sum()  # type: ignore[assignment]
    if empty:
        _log.warning(f"empty files, passed over: {len(empty):,} ({empty[0]})")
    for what, count in sum((one.skipped for one in inputs), Counter()).items():
        _log.warning(f"{what}: {count:,}")
    posts = assemble(parts, end, options.extra)
    _describe_gaps(posts)
    return posts


def as_posts(frame: PostsLike, *, as_of: str | datetime | None = None, **options: Any) -> pl.DataFrame:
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


def read_labels(path: AnyPath, **options: Any) -> pl.DataFrame:
    """The columns post_id and stance of a file of labels; rows without a stance are left out."""
    given = PostOptions(**options)
    table = read_table(sole_file(load_source(path)), given, sought(given))
    named = {key: name for key in ("id_column", "stance_column") if (name := getattr(given, key)) != "none"}
    labels = labels_from_table(table, PostOptions(**named).where_present(table))
    first = labels.select(pl.col("stance").drop_nulls().first().over("post_id")).to_series()
    clashes = (labels["stance"] != first).arg_true()
    if len(clashes):
        raise InputError(
            f"{table.locate(clashes[0])}: the post {labels['post_id'][clashes[0]]} has another stance above; keep one"
        )
    return labels.drop_nulls().unique("post_id", maintain_order=True)


def _end(as_of: str | datetime | None, options: PostOptions) -> datetime | None:
    return None if as_of is None else as_moment("--as-of", as_of, options).item()


def _describe_gaps(posts: pl.DataFrame) -> None:
    if undated := posts["created_at"].null_count():
        _log.warning(f"posts without a time, kept: {undated:,}")
    if posts["cut"].any():
        threads = posts["thread_id"].filter(posts["cut"]).n_unique()
        _log.warning(f"threads that may look too quiet, as the export shows that replies are missing: {threads:,}")


@dataclass
class _Input:
    """What one path holds. A folder or an archive is one input, with one latest post."""

    name: str
    options: PostOptions
    beside: bool  # whether the options were given for other files
    empty: list[str] = field(default_factory=list)
    tables: list[pl.DataFrame] = field(default_factory=list)
    exports: Found = field(default_factory=Found)
    release: Release = field(default_factory=Release)
    skipped: Counter[str] = field(default_factory=Counter)

    def read(self, keys: Keys) -> "_Input":
        with self._unless_empty():
            self._add_path(Path(self.name), keys)
        return self

    @contextmanager
    def _unless_empty(self) -> Iterator[None]:
        """An export of a quiet day is no reason to refuse the other files."""
        try:
            yield
        except EmptyFileError as error:
            self.empty.append(str(error))

    def _add_path(self, path: Path, keys: Keys) -> None:
        walk = Walk(self.name)
        if path.is_dir():
            self._add_members(walk, list(walk.folder(path)), keys)
        elif is_archive(source := load_source(self.name)):
            self._add_members(walk, list(walk.archive(source, PurePosixPath(source.stem))), keys)
        elif is_key(path.name):
            keys.read(source.as_utf8(None), path.name)
        else:
            self._add_file(source)

    def _add_members(self, walk: Walk, members: list[Member], keys: Keys) -> None:
        # Beside its threads a release holds retweets, linked pages and notes, which are not to be read as tables.
        release = is_release(member.path for member in members)
        unread = walk.hidden
        for member in progress.track(members, "Reading files"):
            if is_key(member.path.name):
                keys.read(walk.load(member).as_utf8(None), member.path.name)
            elif release and is_thread_part(member.path):
                self.release.read(walk.load(member).as_utf8(None), member.path)
            elif not release and _may_hold_posts(walk, member):
                with self._unless_empty():
                    self._add_file(walk.load(member))
            else:
                unread += 1
        self.skipped["files that hold no posts or labels, not read"] += unread

    def _add_file(self, source: Source) -> None:
        text = text_file(source, self.options)
        nested = text is not None and is_json(text) and is_export(text)
        if text and nested and (self.beside or not self.options.chosen):
            self.exports.read(text)
        elif text and is_thread_file(text):
            self.tables.append(_from_thread_file(text))
        else:
            if nested:
                self.skipped["exports read without their nested fields, such as parents, as columns are named"] += 1
            table = read_table(text or source, self.options, sought(self.options))
            options = self.options.where_present(table) if self.beside else self.options
            self.tables.append(from_table(table, options, source.stem))

    def part(self, keys: Keys) -> pl.DataFrame | None:
        """All the posts, or None if there are none."""
        frames = list(self.tables)
        for found in (self.exports, self.release.found(keys)):
            if found.posts:
                frames.append(found.part(self.name, self.options, bare_name(str(Path(self.name).resolve()))))
            self.skipped += found.skipped
        return pl.concat(frames, how="diagonal") if frames else None


def _may_hold_posts(walk: Walk, member: Member) -> bool:
    name = without_compression(member.name).lower()
    if name.endswith(".txt"):
        return is_thread_file(walk.load(member))
    if member.path.name.startswith(("~$", "annotation-scheme.")):  # Excel's lock file, and PHEME's notes
        return False
    return name.endswith(_TABLE_SUFFIXES) or member.name.lower().endswith(".zst")


def _from_thread_file(source: Source) -> pl.DataFrame:
    """These files have no dates, and number their posts from 0: threads start at 1970, and ids get the file's name."""
    prefix = f"{source.stem}:"
    return read_thread_file(source).frame.select(
        "stance",
        "clusters",
        thread_id=prefix + pl.col("post").get(pl.col("hours").arg_min()).over("thread"),
        post_id=prefix + pl.col("post"),
        parent_id=prefix + pl.col("parent"),
        created_at=(pl.col("hours") * 3.6e9).round().cast(pl.Int64, strict=False).cast(TIME),
        event=pl.lit(source.stem),
        platform=pl.lit("twitter"),
    )
