"""The posts in a table with a post in each row."""

import polars as pl

from pointproc.apps.posts import columns
from pointproc.apps.posts.made_ids import made_id
from pointproc.apps.posts.names import ALL_NAMES, COMMENT_TEXTS, COMMENTED, NAMES, NO_PARENT, PLATFORM_PARENTS
from pointproc.apps.posts.options import PostOptions
from pointproc.apps.posts.platforms import fourcat, reddit, x
from pointproc.apps.posts.spread import RETWEET_START
from pointproc.apps.tables.source import EmptyFileError
from pointproc.apps.tables.table import Table, fold
from pointproc.apps.tables.values import as_words

_PLATFORM_ID = r"^\d{15,}$"  # as X, TikTok and Mastodon number their posts
_MIN_TELLING_ID = 3  # characters; threads and posts that are each counted from 1 share shorter ids by chance


def sought(options: PostOptions) -> list[str]:
    """Every name that `from_table` may look for."""
    return [*ALL_NAMES, *reddit.COLUMNS, *fourcat.COLUMNS, *options.named.values(), *options.extra]


def from_table(table: Table, options: PostOptions, event: str | None) -> pl.DataFrame:
    """The posts in a table, as a part for `assemble`. `event` is for posts that name none."""
    if table.frame.is_empty() and not table.unread:
        raise EmptyFileError(f"{table.name} holds no posts")
    options = fourcat.with_columns_named(table, options)
    posts = pl.DataFrame(
        {
            **_links(table, options),
            "created_at": columns.times(table, options),
            "text": _text(table, options),
            **columns.details(table),
            **columns.annotations(table, options),
        }
    )
    if "post_id" not in posts:
        posts = posts.with_columns(post_id=_made_ids(posts))
    if "cut" not in table.frame.columns:  # a table that `write_posts` wrote has been through these steps
        posts = _with_reposts(posts, table)
        if "reply_count" in posts and "replies_expected" not in posts:
            posts = posts.with_columns(replies_expected="reply_count")
    for platform in (fourcat, reddit, x):
        if platform.is_table(table):
            posts = platform.mend_table(posts, table, options)
    return with_event(posts, event)


def with_event(posts: pl.DataFrame, event: str | None) -> pl.DataFrame:
    """The same posts, where those that name no event have this one."""
    default = pl.lit(event, pl.String)  # a constant column costs nothing to sort
    is_named = "event" in posts and posts["event"].count()
    return posts.with_columns(event=pl.col("event").fill_null(default) if is_named else default)


def without_placeholders(parents: pl.Series, posts: pl.Series, threads: pl.Series) -> pl.Series:
    """Parents' ids, with null for a mark such as 0, unless a post or a thread has that id."""
    marks = [mark for mark in NO_PARENT if mark in parents and mark not in posts and mark not in threads]
    return parents.replace(dict.fromkeys(marks)) if marks else parents


def _text(table: Table, options: PostOptions) -> pl.Series:
    name = columns.find(table, "text", options)
    if name is not None:
        table.refuse_short(name)
        return as_words(table.column(name))
    if options.needs_text and not (options.text_column or reddit.is_table(table) or table.matching(["clusters"])):
        table.lacks("text", "--text-column, or give --text-column none to do without")
    return columns.nothing(table)


def _links(table: Table, options: PostOptions) -> dict[str, pl.Series]:
    """The ids of each post, its thread and its parent. Comments that have no ids of their own get no `post_id`."""
    thread, post, parent = (columns.find(table, field, options) for field in ("thread", "id", "parent"))
    if commented := _commented_column(table, options, thread, post):
        return _comment_links(table, options, commented, parent)
    follows_replies = reddit.is_table(table) or (options.thread_column == "none" and parent is not None)
    if thread is None and not (follows_replies or options.parent_column or table.matching(PLATFORM_PARENTS)):
        advice = ", or give --parent-column to find threads from replies" if parent else ""
        table.lacks("thread_id", "--thread-column" + advice)
    posts = columns.ids(table, post or table.lacks("post_id", "--id-column"), "the post's id")
    parents = columns.ids(table, parent)
    threads = columns.ids(table, thread, None if follows_replies else "the thread's id")
    links = {"post_id": posts, "thread_id": threads, "parent_id": without_placeholders(parents, posts, threads)}
    has_orphans = (links["parent_id"].is_null() & (posts != threads)).any()
    if has_orphans and _threads_are_named_after_posts(threads, posts, parents):
        links["names_source"] = threads.is_not_null()
    return links


def _threads_are_named_after_posts(threads: pl.Series, posts: pl.Series, parents: pl.Series) -> bool:
    """Whether thread ids are those of posts, so that a thread without that post has lost its source."""
    if all(ids.head(100).str.contains(_PLATFORM_ID).all() for ids in (threads, posts)):
        return True
    named = threads.filter((threads == posts) | (threads == parents)).unique()
    return 2 * (named.str.len_chars() >= _MIN_TELLING_ID).sum() > threads.n_unique()


def _commented_column(table: Table, options: PostOptions, thread: str | None, post: str | None) -> str | None:
    """In a table of comments, the column of the post that they are on, which is often called post_id."""
    candidates = table.matching(COMMENTED)
    if thread is None:
        if options.thread_column or options.parent_column:
            return None
        return next((name for name in candidates if _holds_comments(table, options, name)), None)
    if options.id_column == "none" or (thread in candidates and thread != post):
        return thread
    # Where thread ids equal post ids throughout, either each post is alone or the ids are not the rows' own.
    if post in candidates and options.id_column is None and table.frame[thread].equals(table.frame[post]):
        return thread if _holds_comments(table, options, thread) else None
    return None


def _holds_comments(table: Table, options: PostOptions, commented: str) -> bool:
    if options.id_column is not None:
        return fold(options.id_column) != fold(commented)
    text = columns.find(table, "text", options)
    if table.matching(["comment_id"]) or text in table.matching(COMMENT_TEXTS) or fourcat.is_table(table):
        return True
    if fold(commented) == fold("post_id") and table.matching(PLATFORM_PARENTS):
        return False
    # Repeated pulls repeat a post with its time, while the comments on one post differ in time.
    pairs = pl.DataFrame({"post": table.frame[commented], "time": columns.times(table, options)})
    return pairs.n_unique() > pairs["post"].n_unique()


def _comment_links(table: Table, options: PostOptions, commented: str, parent: str | None) -> dict[str, pl.Series]:
    threads, parents = columns.ids(table, commented, "the thread's id"), columns.ids(table, parent)
    other_names = ([name] for name in NAMES["id"] if name not in COMMENTED)
    comment = table.find("--id-column", options.id_column, *other_names)
    if comment is None:
        are_replies = options.id_column is None or commented in table.matching(COMMENTED)
        return {"thread_id": threads, "parent_id": parents.fill_null(threads) if are_replies else parents}
    posts = columns.ids(table, comment).fill_null(threads)  # a row without a comment's id is the post itself
    parents = without_placeholders(parents, posts, threads).fill_null(threads)
    return {"post_id": posts, "thread_id": threads, "parent_id": parents}


def _made_ids(posts: pl.DataFrame) -> pl.Series:
    telling = posts.select(pl.selectors.by_name("created_at", "author", "text", require_all=False).cast(pl.String))
    return posts["thread_id"] + "/" + pl.Series([made_id(*row) for row in telling.iter_rows()], dtype=pl.String)


def _with_reposts(posts: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Mark the reposts and quotes that a table shows by the original's id or, in X's tables, by "RT @name:"."""
    names = [next(iter(table.matching(NAMES[field])), None) for field in ("reposted", "quoted")]
    is_ours = bool(table.matching(["thread_id"]))  # research data labels such text, and its threads are to stay
    if names == [None, None] and is_ours:
        return posts
    reposted, quoted = (pl.lit(columns.ids(table, name).replace("0", None)) for name in names)
    starts_thread = pl.col("parent_id").is_null() & (pl.col("thread_id") == pl.col("post_id")).fill_null(True)
    is_copy = pl.lit(not is_ours) & starts_thread & pl.col("text").str.contains(RETWEET_START).fill_null(False)
    is_quote = starts_thread & quoted.is_not_null() & reposted.is_null() & ~is_copy
    original = pl.when(is_quote).then(quoted).otherwise(reposted)
    was_flagged = {flag: pl.col(flag) if flag in posts else pl.lit(False) for flag in ("is_repost", "is_quote")}
    return posts.with_columns(
        is_repost=was_flagged["is_repost"] | original.is_not_null() | is_copy,
        is_quote=was_flagged["is_quote"] | is_quote,
        parent_id=pl.coalesce(original, "parent_id"),
        thread_id=pl.when(original.is_null()).then("thread_id"),
    )
