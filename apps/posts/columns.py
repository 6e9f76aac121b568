"""The columns of a table as the fields of posts: which they are, and what their values mean."""

from collections.abc import Callable, Mapping

import polars as pl

from pointproc.apps.notes import note
from pointproc.apps.posts.names import LABEL, NAMES, PUBLISHED
from pointproc.apps.posts.options import PostOptions
from pointproc.apps.posts.schema import COUNTS, FIRST_YEAR, FLAGS, LAST_YEAR, kept_name
from pointproc.apps.tables.table import Table
from pointproc.apps.tables.times import as_moments, find_times
from pointproc.apps.tables.values import MISSING, as_ids, as_keywords, as_labels, as_words
from pointproc.utils.errors import InputError

_STANCE_WORDS: dict[str, str | None] = {
    **dict.fromkeys(("support", "supports", "supporting"), "support"),
    **dict.fromkeys(("deny", "denies", "denying", "denial"), "deny"),
    **dict.fromkeys(("query", "queries", "querying", "question", "questions", "questioning"), "query"),
    **dict.fromkeys(("comment", "comments", "commenting"), "comment"),
}
_SPLIT_WORDS: dict[str, str | None] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
}
_YES = ("true", "yes", "y", "t", "1", "1.0")
_NO_AUTHOR = ("", "[deleted]", "{...}", "[...]")
# Undetermined, several, or none; and X's tags for posts of only mentions, cashtags, hashtags, media, emoji or signs.
_NO_LANGUAGE = ("und", "mul", "zxx", "qam", "qct", "qht", "qme", "qst", "art", "nan")
_WITHDRAWN_TAGS = {"in": "id", "iw": "he"}  # which X and YouTube still write


def find(table: Table, field: str, options: PostOptions) -> str | None:
    """The column of a field that has an option of its own."""
    return table.find(f"--{field}-column", options.named.get(field), *([name] for name in NAMES[field]))


def nothing(table: Table) -> pl.Series:
    """A column of strings that are all null."""
    return pl.Series(dtype=pl.String).clear(len(table.frame))


def words(table: Table, *names: str) -> pl.Series:
    """The first column with one of `names` that holds plain values, as strings; nulls if there is none."""
    for name in table.matching(names):
        dtype = table.frame.schema[name]
        if not dtype.is_nested() and dtype not in (pl.Object, pl.Binary, pl.Duration):
            return as_words(table.column(name))
    return nothing(table)


def ids(table: Table, name: str | None, expected: str | None = None) -> pl.Series:
    """A column of ids, which may have gaps unless the id is `expected`."""
    if name is None:
        return nothing(table)
    column = table.column(name)
    values = as_ids(column)
    if expected:
        column.refuse(values.is_null(), expected)
    return values


def times(table: Table, options: PostOptions) -> pl.Series:
    """When each post was made."""
    column = find_times(table, "--time-column", options.time_column, *([name] for name in NAMES["time"]))
    if column is None and options.time_column is None and (published := table.matching(PUBLISHED)):
        column = table.column(published[0])
    if column is None:
        table.lacks("created_at", "--time-column")
    if column.values.name in table.frame.columns:
        table.refuse_short(column.values.name)
    moments = as_moments(column, options)
    in_range = moments.is_between(FIRST_YEAR, LAST_YEAR)
    column.refuse(~in_range, f"a date between {FIRST_YEAR.year} and {LAST_YEAR.year}")
    return moments


def _stances(table: Table, name: str) -> pl.Series:
    return as_keywords(table.column(name), _STANCE_WORDS, "support, deny, query, comment or nothing")


def labels_from_table(table: Table, options: PostOptions) -> pl.DataFrame:
    """The columns post_id and stance."""
    stance = find(table, "stance", options) or table.find("--stance-column", None, [LABEL])
    stances = _stances(table, stance or table.lacks("stance", "--stance-column"))
    post = find(table, "id", options) or table.lacks("post_id", "--id-column")
    return pl.DataFrame({"post_id": ids(table, post, "the post's id"), "stance": stances})


def annotations(table: Table, options: PostOptions) -> dict[str, pl.Series]:
    """What people add to posts, where the table has it: the event, the stance, the split, and columns to keep."""
    event, stance, split = (find(table, field, options) for field in ("event", "stance", "split"))
    found = {name: words(table, name) for name in ("veracity", "clusters") if table.matching([name])}
    found |= {kept_name(name): words(table, name) for name in options.extra if table.matching([name])}
    if event is not None:
        found["event"] = as_labels(table.column(event))
    if split is not None:
        found["split"] = as_keywords(table.column(split), _SPLIT_WORDS, "train, dev, test or nothing")
    if stance is not None:
        found["stance"] = _stances(table, stance)
    elif options.stance_column is None and (labels := table.matching([LABEL])):
        try:
            found["stance"] = _stances(table, labels[0])
        except InputError as error:
            note(f"labels not read as stances: {error}")
    return found


def details(table: Table) -> dict[str, pl.Series]:
    """What platforms tell of posts, where the table has it. A value that makes no sense is left out, not refused."""
    counts = _read(table, dict.fromkeys((*COUNTS, "quote_count", "replies_expected"), _counts))
    others = _read(table, {"platform": pl.Series.clone, **dict.fromkeys(FLAGS, _flags)})
    return descriptions(table) | with_quotes_as_reposts(counts) | others


def descriptions(table: Table) -> dict[str, pl.Series]:
    """The author, the link and the language, where the table has them."""
    return _read(table, {"author": _authors, "url": web_links, "language": _languages})


def _read(table: Table, readers: Mapping[str, Callable[[pl.Series], pl.Series]]) -> dict[str, pl.Series]:
    found = {field: words(table, *NAMES[field]) for field in readers}
    return {field: readers[field](values) for field, values in found.items() if values.count()}


def with_quotes_as_reposts(counts: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """The same columns, with the count of quotes added to that of reposts."""
    counts = dict(counts)
    if (quotes := counts.pop("quote_count", None)) is not None:
        reposts = counts.get("repost_count", quotes.clear(len(quotes)))
        counts["repost_count"] = (reposts + quotes).fill_null(reposts).fill_null(quotes)
    return counts


def web_links(values: pl.Series) -> pl.Series:
    """The values that are http or https addresses. Others, such as `javascript:`, must never reach a page."""
    return values.str.extract(r"^\s*((?i:https?)://[^\s\p{Cc}]+)\s*$")


def _flags(values: pl.Series) -> pl.Series:
    """Yes and no, however they are spelled."""
    return values.str.strip_chars().str.to_lowercase().is_in(_YES)


def _authors(values: pl.Series) -> pl.Series:
    names = values.str.strip_chars().str.strip_chars_start("@")
    return names.set(names.is_in(_NO_AUTHOR).fill_null(False), None)


def _languages(values: pl.Series) -> pl.Series:
    """The first part of each tag: "pt" for "pt-BR"."""
    tags = values.set(values.is_in(MISSING).fill_null(False), None)
    tags = tags.str.to_lowercase().str.extract(r"^\s*([a-z]{2,3})\s*(?:[-_,]|$)").replace(_WITHDRAWN_TAGS)
    return tags.set(tags.is_in(_NO_LANGUAGE).fill_null(False), None)


def _counts(values: pl.Series) -> pl.Series:
    """Whole numbers, also as a spreadsheet shows them: 1,200 or 12.0. Tools write -1 for a count that they lack."""
    text = values.str.normalize("NFKC").str.strip_chars()
    is_grouped = text.str.contains(r"^\d{1,3}([ ,.']\d{3})+([.,]0+)?$")
    whole = text.str.replace(r"[.,]0{1,2}$", "")
    numbers = (
        whole.str.replace_all(r"\D", "").zip_with(is_grouped.fill_null(False), whole).cast(pl.Float64, strict=False)
    )
    return numbers.set((numbers < 0).fill_null(False), None).cast(pl.Int64, strict=False)
