"""Which columns of a flat table are the fields of a post, and what their values mean."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

import polars as pl

from pointproc.apps.posts.schema import COUNTS, FLAGS, SCHEMA, STANCES
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.source import EmptyFileError
from pointproc.apps.tables.table import Table
from pointproc.apps.tables.times import TIME_NAMES, as_moments, find_times
from pointproc.apps.tables.values import as_ids, as_keywords, as_labels, as_words


@dataclass(frozen=True, kw_only=True)
class PostOptions(FileOptions):
    """`FileOptions`, and the names of columns that are not found unasked.

    `needs_text=False` accepts a table without a column of text, which is enough for a forecast.
    """

    thread_column: str | None = None
    id_column: str | None = None
    parent_column: str | None = None
    time_column: str | None = None
    text_column: str | None = None
    stance_column: str | None = None
    event_column: str | None = None
    split_column: str | None = None
    needs_text: bool = True
    keep_columns: Sequence[str] = ()

    @property
    def extra(self) -> list[str]:
        """The columns to keep that the table of posts does not have anyway."""
        return [name for name in dict.fromkeys(self.keep_columns) if name not in SCHEMA]

    @property
    def _named(self) -> dict[str, str]:
        names = {field.name: getattr(self, field.name) for field in fields(self) if field.name.endswith("_column")}
        return {option: name for option, name in names.items() if name is not None}

    @property
    def chosen(self) -> list[str]:
        """The column names that were given."""
        return list(self._named.values())

    def where_present(self, table: Table) -> "PostOptions":
        """For a file that comes beside the posts: the same options, but for the column names that it lacks."""
        absent: dict[str, Any] = {
            option: None
            for option, name in self._named.items()
            if name != "none" and not (table.matching([name]) or all(table.matching([x]) for x in name.split("+")))
        }
        return replace(self, **absent)


# Parents under these names come from platforms whose exports name no thread.
_PLATFORM_PARENTS = ("in_reply_to_status_id_str", "in_reply_to_status_id", "in_reply_to_tweet_id", "in_reply_to_id")
# For each field, the names that it goes by; an earlier one wins.
_NAMES = {
    "thread": ("thread_id", "conversation_id", "link_id", "root_id", "thread", "rumour_id", "rumor_id", "conversation"),
    "id": ("post_id", "id_str", "tweet_id", "status_id", "comment_id", "message_id", "id", "uri"),
    "parent": ("parent_id", *_PLATFORM_PARENTS, "referenced_tweets.replied_to.id", "in_reply_to", "reply_to", "parent"),
    "time": ("created_at", "unix_timestamp", "created_utc"),
    "text": ("text", "full_text", "body", "content", "message", "tweet"),
    "stance": ("stance",),
    "event": ("event",),
    "split": ("split",),
}
LINK_NAMES = (*_NAMES["thread"], *_NAMES["parent"])
_log = logging.getLogger("pointproc")
_YEARS = (datetime(1900, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC))
_REDDIT = ("title", "selftext", "subreddit")
_LABEL = ("label",)  # the stance, if that is what it holds
_KEPT = ("platform", "veracity", "clusters", "replies_expected", "author", "url", "language", *FLAGS, *COUNTS)

_STANCE_WORDS: dict[str, str | None] = {
    word: stance
    for stance, words in zip(
        STANCES,
        (
            "support supports supporting",
            "deny denies denying denial",
            "query queries querying question questions questioning",
            "comment comments commenting",
        ),
        strict=True,
    )
    for word in words.split()
}
_SPLIT_WORDS: dict[str, str | None] = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLIT_WORDS |= dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev")


def sought(options: PostOptions) -> list[str]:
    """Every name that `from_table` may look for."""
    return [
        *(name for names in _NAMES.values() for name in names),
        *TIME_NAMES,
        *_LABEL,
        *_REDDIT,
        *_KEPT,
        *options.chosen,
        *options.extra,
    ]


def _find(table: Table, field: str, options: PostOptions) -> str | None:
    return table.find(f"--{field}-column", getattr(options, f"{field}_column"), *([name] for name in _NAMES[field]))


def _ids(table: Table, name: str | None, expected: str | None = None) -> pl.Series:
    """A column of ids, which may have gaps unless the id is `expected`."""
    if name is None:
        return pl.Series(dtype=pl.String).clear(len(table.frame))
    column = table.column(name)
    ids = as_ids(column)
    if expected:
        column.refuse(ids.is_null(), expected)
    return ids


def _post_ids(table: Table, options: PostOptions) -> pl.Series:
    return _ids(table, _find(table, "id", options) or table.lacks("post_id", "--id-column"), "the post's id")


def _stances(table: Table, name: str) -> pl.Series:
    return as_keywords(table.column(name), _STANCE_WORDS, "support, deny, query, comment or nothing")


def labels_from_table(table: Table, options: PostOptions) -> pl.DataFrame:
    """The columns post_id and stance."""
    stance = _find(table, "stance", options) or table.find("--stance-column", None, _LABEL)
    stances = _stances(table, stance or table.lacks("stance", "--stance-column"))
    return pl.DataFrame({"post_id": _post_ids(table, options), "stance": stances})


def from_table(table: Table, options: PostOptions, event: str | None, *, threaded: bool = False) -> pl.DataFrame:
    """The posts in a table, as a part for `assemble`.

    `event` is for posts that name none. `threaded` says that a post without a thread id is to take its parent's.
    """
    if table.frame.is_empty() and not table.unread:
        raise EmptyFileError(f"{table.name} holds no posts")
    reddit = bool(table.matching(["link_id", "selftext"])) and not table.matching(["thread_id"])
    links, times = _links(table, options, threaded or reddit), _times(table, options)
    text = _find(table, "text", options)
    if text is not None:
        table.refuse_short(text)
    elif options.needs_text and not (options.text_column or reddit or table.matching(["clusters"])):
        table.lacks("text", "--text-column, or give --text-column none to do without")
    frame = pl.DataFrame(
        {**links, "created_at": times, "text": _text(table, text), **_labels(table, options), **_kept(table)}
    )
    frame = frame.with_columns(
        _text(table, found[0]).alias(name) for name in options.extra if (found := table.matching([name]))
    )
    if reddit:
        frame = _as_reddit(frame, table)
    named = "event" in frame and frame["event"].count()
    default = pl.lit(event, pl.String)  # a constant column costs nothing to sort
    return frame.with_columns(event=pl.col("event").fill_null(default) if named else default)


def _links(table: Table, options: PostOptions, threaded: bool) -> dict[str, pl.Series]:
    thread, parent = _find(table, "thread", options), _find(table, "parent", options)
    if thread is None and not (threaded or options.parent_column or table.matching(_PLATFORM_PARENTS)):
        table.lacks(
            "thread_id", "--thread-column" + ", or give --parent-column to find threads from replies" * bool(parent)
        )
    posts, parents = _post_ids(table, options), _ids(table, parent)
    threads = _ids(table, thread, None if threaded else "the thread's id")
    if (parents == "0").any() or (parents == "-1").any():  # as databases mark a post that replies to nothing
        parents = parents.replace({mark: None for mark in ("0", "-1") if mark not in posts and mark not in threads})
    return {"post_id": posts, "thread_id": threads, "parent_id": parents}


def _times(table: Table, options: PostOptions) -> pl.Series:
    column = find_times(table, "--time-column", options.time_column, *([name] for name in _NAMES["time"]))
    if column is None:
        table.lacks("created_at", "--time-column")
    if column.values.name in table.frame.columns:
        table.refuse_short(column.values.name)
    times = as_moments(column, options)
    column.refuse(~times.is_between(*_YEARS), "a date between 1900 and 2200")
    return times


def _labels(table: Table, options: PostOptions) -> dict[str, pl.Series]:
    """The event, the stance and the split, where the table has them."""
    event, stance, split = (_find(table, field, options) for field in ("event", "stance", "split"))
    labels = {} if event is None else {"event": as_labels(table.column(event))}
    if split is not None:
        labels["split"] = as_keywords(table.column(split), _SPLIT_WORDS, "train, dev, test or nothing")
    if stance is not None:
        labels["stance"] = _stances(table, stance)
    elif options.stance_column is None and (found := table.matching(_LABEL)):
        try:
            labels["stance"] = _stances(table, found[0])
        except ValueError as error:
            _log.warning(f"labels not read as stances: {error}")
    return labels


def _text(table: Table, name: str | None) -> pl.Series:
    return _ids(table, None) if name is None else as_words(table.column(name))


def _kept(table: Table) -> dict[str, pl.Series]:
    """The further columns that `pointproc convert` and the readers of exports write."""
    kept = {name: _text(table, found[0]) for name in _KEPT if (found := table.matching([name]))}
    kept |= {name: kept[name].is_in(["true", "True", "TRUE"]) for name in FLAGS if name in kept}
    kept |= {name: kept[name].cast(pl.Int64, strict=False) for name in COUNTS if name in kept}
    if "url" in kept:
        kept["url"] = kept["url"].str.extract(r"(?i)^\s*(https?://\S+)\s*$")
    if "replies_expected" in kept:
        kept["replies"] = kept.pop("replies_expected").cast(pl.Int64, strict=False)
    return kept


def _as_reddit(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Reddit marks ids with their kind (t1_, t3_), and a submission has a title and names no thread."""
    title, selftext, subreddit = (_text(table, next(iter(table.matching([name])), None)) for name in _REDDIT)
    frame = frame.with_columns(
        pl.col("post_id", "thread_id", "parent_id").str.strip_prefix("t1_").str.strip_prefix("t3_")
    )
    return frame.with_columns(
        text=pl.when(title.is_not_null())
        .then(title + ("\n\n" + selftext.replace("", None)).fill_null(""))
        .otherwise("text"),
        event=pl.coalesce(frame.get_column("event", default=None), "r/" + subreddit),
        platform=pl.lit("reddit"),
    )
