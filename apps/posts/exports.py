"""The posts in nested JSON files, with an account of all that is not read."""

from collections.abc import Iterable

import polars as pl

from pointproc.apps.posts import columns
from pointproc.apps.posts.flat import with_event, without_placeholders
from pointproc.apps.posts.names import LABEL
from pointproc.apps.posts.nested import Fields
from pointproc.apps.posts.options import PostOptions
from pointproc.apps.posts.platforms import reddit
from pointproc.apps.posts.platforms.found import Found, Place, Post
from pointproc.apps.posts.schema import COUNTS, FLAGS
from pointproc.apps.posts.walk import Walker
from pointproc.apps.tables.json_records import BrokenLine, Document, strings
from pointproc.apps.tables.source import EmptyFileError
from pointproc.apps.tables.table import Table
from pointproc.utils.errors import InputError

_ANNOTATIONS = ("stance", LABEL, "event", "split", "veracity", "clusters")
_NUMBERS = (*COUNTS, "quote_count", "replies_expected", "role", "version", "line")
_TYPES = {**dict.fromkeys(_NUMBERS, pl.Int64()), **dict.fromkeys(FLAGS, pl.Boolean())}  # the others are strings
_BATCH = 2_000  # posts that are held as Python's objects at a time


class Exports:
    """The posts in the nested JSON files of one input.

    With `by_platform=False`, fields go by their names alone. With `is_reference`, a field that is named may be absent.
    """

    def __init__(self, options: PostOptions, *, by_platform: bool = True, is_reference: bool = False) -> None:
        self._options = options
        self._is_reference = is_reference
        named = [options.named[field] for field in ("stance", "event", "split") if field in options.named]
        self.found = Found([*_ANNOTATIONS, *named, *options.extra])
        self._walker = Walker(self.found, Fields(options), by_platform=by_platform)
        self._posts: list[pl.DataFrame] = []
        self._annotations: list[pl.DataFrame] = []

    def read(self, name: str, documents: Iterable[Document]) -> None:
        """Add the posts of a file. A file that gives none is refused, with the first reason."""
        found = self.found
        posts, faults, errors = found.n_posts, len(found.faults), len(found.error_answers)
        for line, document in documents:
            if isinstance(document, BrokenLine):
                found.faults.append(document.message)
                continue
            if len(found.posts) >= _BATCH:
                self._set_aside()
            found.place, before = Place(name, line), found.n_accounted
            self._walker.walk(document)
            if found.n_accounted == before:
                found.skip("pages and records that hold no post")
        if found.n_posts > posts:
            return
        if len(found.faults) > faults:
            raise InputError(found.faults[faults])
        if len(found.error_answers) > errors:
            raise EmptyFileError(f"{name} holds no posts, only an error answer ({found.error_answers[errors]})")
        raise EmptyFileError(f"{name} holds no posts")

    def _set_aside(self) -> None:
        """Turn the posts found into columns, which take a fraction of the memory."""
        posts, places, annotations = self.found.take()
        if posts:
            raw = as_columns(posts, places)
            self._posts.append(raw)
            self._annotations.append(pl.DataFrame([raw["post_id"], *map(strings, annotations, annotations.values())]))

    def part(self, name: str, event: str | None) -> pl.DataFrame | None:
        """The posts, as a part for `assemble`, or None if there are none. `event` is for those that name none."""
        self._set_aside()
        if not self._posts:
            return None
        raw = pl.concat(self._posts, rechunk=True)
        posts = reddit.mend(as_part(name, raw, self._options))
        table = _located(name, pl.concat(self._annotations, how="diagonal"), raw)
        added = columns.annotations(table, self._options.where_present(table) if self._is_reference else self._options)
        if "event" in added:
            added["event"] = added["event"].fill_null(posts["event"])
        return with_event(posts.with_columns(**added), event)


def as_columns(posts: list[Post], places: list[Place]) -> pl.DataFrame:
    """Posts and their places as they are, with a column for each field."""
    fields = zip((*Post._fields, *Place._fields), (*zip(*posts, strict=True), *zip(*places, strict=True)), strict=True)
    return pl.DataFrame(
        [
            pl.Series(field, values, _TYPES[field], strict=False) if field in _TYPES else strings(field, values)
            for field, values in fields
        ]
    )


def as_part(name: str, raw: pl.DataFrame, options: PostOptions) -> pl.DataFrame:
    """The result of `as_columns`, with its ids, times and descriptions read as those of any table are."""
    table = _located(name, raw, raw)
    ids = {field: columns.ids(table, field) for field in ("post_id", "thread_id", "parent_id")}
    ids["parent_id"] = without_placeholders(ids["parent_id"], ids["post_id"], ids["thread_id"])
    counts = columns.with_quotes_as_reposts({field: raw[field] for field in ("repost_count", "quote_count")})
    return raw.drop("quote_count", "line").with_columns(
        created_at=columns.times(table, options.without("time")),
        names_source=pl.col("version").is_not_null(),
        **(ids | counts | columns.descriptions(table)),
    )


def _located(name: str, frame: pl.DataFrame, places: pl.DataFrame) -> Table:
    return Table(name, frame, lambda row: str(Place(places["file"][row], places["line"][row])))
