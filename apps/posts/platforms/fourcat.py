"""4CAT's CSV files. All have id, thread_id, body and timestamp; what else they mean depends on the platform.

The columns are those of `map_item` in each of 4CAT's data sources.
"""

from dataclasses import replace

import polars as pl

from pointproc.apps.posts import columns
from pointproc.apps.posts.options import PostOptions
from pointproc.apps.posts.platforms import reddit, telegram
from pointproc.apps.tables.table import Table

_FORWARDED = ("unix_timestamp_forwarded_from", "author_forwarded_from_name")
_BLUESKY_LINKS = ("replied_to_post", "quoted_post")
COLUMNS = ("chat", "subject", *_FORWARDED, *_BLUESKY_LINKS)


def is_table(table: Table) -> bool:
    """Whether a flat table is one of 4CAT's."""
    has_usual_columns = all(table.matching([name]) for name in ("id", "thread_id", "body"))
    return has_usual_columns and bool(table.matching(["unix_timestamp", "replied_to_post"]))


def with_columns_named(table: Table, options: PostOptions) -> PostOptions:
    """In older files of X, `reply_to` is a user's name."""
    if options.parent_column is None and is_table(table) and table.matching(["is_retweet"]):
        return replace(options, parent_column="none")
    return options


def mend_table(posts: pl.DataFrame, table: Table, options: PostOptions) -> pl.DataFrame:
    """Read the columns as the file's platform means them."""
    if table.matching(["chat"]):
        return _as_telegram(posts, table) if options.thread_column is None else posts
    if "names_source" not in posts:  # but for files that were uploaded to 4CAT, a thread's id is one like a post's
        posts = posts.with_columns(
            names_source=pl.col("thread_id").str.len_chars() == pl.col("post_id").str.len_chars()
        )
    if options.text_column is None and (subjects := columns.words(table, "subject").replace("", None)).count():
        text = pl.concat_str(pl.lit(subjects), pl.col("text").replace("", None), separator="\n\n", ignore_nulls=True)
        posts = posts.with_columns(text=text)
    if table.matching(["subreddit"]):
        return reddit.mend(posts.with_columns(platform=pl.lit(reddit.PLATFORM)))
    if table.matching(["replied_to_post"]) and "url" in posts:
        return _as_bluesky(posts, table)
    return posts


def _as_telegram(posts: pl.DataFrame, table: Table) -> pl.DataFrame:
    """The thread's id is the chat's, a post's is "chat-17", and `reply_to` is the bare number."""
    chat = pl.col("post_id").str.extract(r"^(.*-)\d+$").fill_null("")
    parent = pl.col("parent_id")
    is_forward = pl.any_horizontal(pl.lit(columns.words(table, name)).fill_null("") != "" for name in _FORWARDED)
    return posts.with_columns(
        thread_id=pl.lit(None, pl.String),
        parent_id=pl.when(parent.str.contains(r"^\d+$")).then(chat + parent).otherwise(parent),
        is_repost=is_forward & parent.is_null(),
        url="https://t.me/" + pl.col("post_id").str.extract(r"^([A-Za-z]\w*-\d+)$").str.replace("-", "/"),
        platform=pl.lit(telegram.PLATFORM),
        names_source=False,
    )


def _as_bluesky(posts: pl.DataFrame, table: Table) -> pl.DataFrame:
    """The posts replied to and quoted are given by their links, which serve as the ids of those that are absent."""
    linked = posts.drop_nulls("url").unique("url")
    parent, quoted = (
        columns.web_links(columns.words(table, name)).replace(linked["url"], linked["post_id"])
        for name in _BLUESKY_LINKS
    )
    is_quote = parent.is_null() & quoted.is_not_null()
    return posts.with_columns(parent_id=parent.fill_null(quoted), is_repost=is_quote, is_quote=is_quote)
