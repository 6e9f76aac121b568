"""The posts at one path: a file, a folder or an archive."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import polars as pl

from pointproc.apps.posts.exports import Exports
from pointproc.apps.posts.flat import from_table, sought
from pointproc.apps.posts.json_files import JsonFile
from pointproc.apps.posts.options import PostOptions
from pointproc.apps.posts.releases import Keys, Release, is_key, is_release, is_thread_part
from pointproc.apps.posts.schema import MICROSECONDS_IN_HOUR, TIME
from pointproc.apps.tables.archive import Member, Walk, is_archive
from pointproc.apps.tables.json_records import is_json
from pointproc.apps.tables.read import read_table, text_file
from pointproc.apps.tables.source import EmptyFileError, Source, bare_name, load_source, without_compression
from pointproc.apps.tables.table import Table
from pointproc.apps.tables.thread_file import is_thread_file, read_thread_file
from pointproc.utils import progress

_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".xlsb", ".ods")
_X_ARCHIVE_POSTS = re.compile(r"tweets?(-part\d+)?\.js|.*_tweets\.js")


class Input:
    """What one path holds. A folder or an archive is one input, with one latest post.

    `is_reference` says that the options were given for other files, so that a name holds only where it is found.
    """

    def __init__(self, name: str, options: PostOptions, keys: Keys, *, is_reference: bool) -> None:
        self.name = name
        self.empty: list[str] = []  # a message for each file without posts
        self._options = options
        self._keys = keys
        self._is_reference = is_reference
        self._by_platform = is_reference or not options.names_layout
        self._skipped: Counter[str] = Counter()
        self._tables: list[pl.DataFrame] = []
        self._release = Release()
        self._exports = Exports(options, by_platform=self._by_platform, is_reference=is_reference)
        with self._unless_empty():
            self._add_path(Path(name))

    def part(self) -> pl.DataFrame | None:
        """All the posts, or None if there are none. Call it when every input's files of labels have been read."""
        exports = self._exports.part(self.name, bare_name(str(Path(self.name).resolve())))
        release = self._release.part(self.name, self._keys)
        frames = [frame for frame in (*self._tables, exports, release) if frame is not None]
        return pl.concat(frames, how="diagonal") if frames else None

    @property
    def skipped(self) -> Counter[str]:
        """How many of each kind of thing were not read."""
        return self._skipped + self._exports.found.skipped + self._release.skipped

    @property
    def faults(self) -> list[str]:
        """The records that should have been posts, each with its place and the reason."""
        return self._exports.found.faults

    @property
    def error_answers(self) -> list[str]:
        """The errors that a platform answered with, each with its place."""
        return self._exports.found.error_answers

    @contextmanager
    def _unless_empty(self) -> Iterator[None]:
        """An export of a quiet day is no reason to refuse the other files."""
        try:
            yield
        except EmptyFileError as error:
            self.empty.append(str(error))

    def _add_path(self, path: Path) -> None:
        walk = Walk(self.name)
        if path.is_dir():
            self._add_members(walk, list(walk.folder(path)))
        elif is_archive(source := load_source(self.name)):
            self._add_members(walk, list(walk.archive(source, PurePosixPath(source.stem))))
        elif is_key(path.name):
            self._keys.read(source.as_utf8(None), path.name)
        else:
            self._add_file(source)

    def _add_members(self, walk: Walk, members: list[Member]) -> None:
        # Beside its threads a release holds retweets, linked pages and notes, which are not to be read as tables.
        release = is_release(member.path for member in members)
        unread = walk.hidden
        for member in progress.track(members, "Reading files"):
            if is_key(member.path.name):
                self._keys.read(walk.load(member).as_utf8(None), member.path.name)
            elif release and is_thread_part(member.path):
                self._release.read(walk.load(member).as_utf8(None), member.path)
            elif not release and _may_hold_posts(walk, member):
                with self._unless_empty():
                    self._add_file(walk.load(member))
            else:
                unread += 1
        self._skipped["files that hold no posts or labels, not read"] += unread

    def _add_file(self, source: Source) -> None:
        text = text_file(source, self._options)
        if text and is_json(text):
            self._add_json(text)
        elif text and is_thread_file(text):
            self._tables.append(_from_thread_file(text))
        else:
            self._add_table(read_table(text or source, self._options, sought(self._options)), source)

    def _add_json(self, source: Source) -> None:
        file = JsonFile(source, self._options, by_platform=self._by_platform)
        table = file.table(sought(self._options))
        if file.has_platform_records and not self._by_platform:
            self._skipped["exports read without their nested fields, such as parents, as columns are named"] += 1
        if table is None:
            self._exports.read(source.name, file.documents())
        else:
            self._add_table(table, source)

    def _add_table(self, table: Table, source: Source) -> None:
        options = self._options.where_present(table) if self._is_reference else self._options
        self._tables.append(from_table(table, options, source.stem).with_columns(file=pl.lit(source.name)))


def _may_hold_posts(walk: Walk, member: Member) -> bool:
    name = without_compression(member.path.name).lower()
    if name.endswith(".txt"):
        return is_thread_file(walk.load(member))
    if name.startswith(("~$", "annotation-scheme.")):  # Excel's lock file, and PHEME's notes
        return False
    is_dump = member.name.lower().endswith(".zst")
    return is_dump or name.endswith(_TABLE_SUFFIXES) or _X_ARCHIVE_POSTS.fullmatch(name) is not None


def _from_thread_file(source: Source) -> pl.DataFrame:
    """These files have no dates, and number their posts from 0: threads start at 1970, and ids get the file's name."""
    prefix = f"{source.stem}:"
    return read_thread_file(source).frame.select(
        "stance",
        "clusters",
        thread_id=prefix + pl.col("post").get(pl.col("hours").arg_min()).over("thread"),
        post_id=prefix + pl.col("post"),
        parent_id=prefix + pl.col("parent"),
        created_at=(pl.col("hours") * MICROSECONDS_IN_HOUR).round().cast(pl.Int64, strict=False).cast(TIME),
        event=pl.lit(source.stem),
        platform=pl.lit("twitter"),
    )
