"""Which posts get no stance, and why."""

from collections.abc import Collection

import polars as pl

from pointproc.apps.posts import IS_READABLE
from pointproc.apps.stance.names import DELETED, LANGUAGE, REPOST
from pointproc.apps.text.languages import languages_of

# With fewer labels than this, a rare stance may not have been seen once.
_LABELS_FOR_A_LANGUAGE = 20
_PLACEHOLDER = r"^\s*\[(?:deleted|removed)\]\s*$"

# A repost is a rumour's spread. It takes no place among the replies, so it changes none of their labels.
IN_CONVERSATION = ~pl.col("is_repost") | pl.col("stance").is_not_null()


def with_languages(posts: pl.DataFrame) -> pl.DataFrame:
    """The posts of the conversation, each with its settled `language`."""
    posts = posts.filter(IN_CONVERSATION)
    return posts.with_columns(language=languages_of(posts))


def why_no_stance(posts: pl.DataFrame, readable: Collection[str] | None) -> pl.Series:
    """The reason for each post, or null if it gets a stance, as each does that was given one.

    `readable` are the languages that the model reads, or None for any. Enough given stances teach it another.
    """
    is_given = pl.col("stance").is_not_null()
    is_foreign = pl.lit(False)
    if readable is not None:
        given = posts.filter(is_given)["language"].drop_nulls().value_counts()
        taught = given.filter(pl.col("count") >= _LABELS_FOR_A_LANGUAGE)["language"]
        is_foreign = ~pl.col("language").is_in([*readable, *taught])
    reason = (
        pl.when(is_given)
        .then(pl.lit(None, pl.String))
        .when("is_repost")
        .then(pl.lit(REPOST))
        .when(~IS_READABLE | pl.col("text").str.contains(_PLACEHOLDER))
        .then(pl.lit(DELETED))
        .when(is_foreign)
        .then(pl.lit(LANGUAGE))
    )
    return posts.select(reason=reason).to_series()
