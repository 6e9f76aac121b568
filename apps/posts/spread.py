"""Put reposts and quotes in the threads of their originals."""

from bisect import bisect_left

import polars as pl

from pointproc.apps.posts.made_ids import made_id

RETWEET_START = r"^RT @\w+: "
_ELLIPSIS = r"\s*(…|\.\.\.)$"  # ends the text of a retweet that X has shortened


def with_spread(posts: pl.DataFrame) -> pl.DataFrame:
    """Leave each repost with its original as its parent, or with a thread, so that `with_threads` can place it."""
    posts = posts.with_columns(is_repost=pl.col("is_repost") | pl.col("is_quote"))
    if not posts["is_repost"].any():
        return posts
    names_thread = pl.col("is_repost") & (pl.col("thread_id") == pl.col("post_id"))
    posts = posts.with_columns(thread_id=pl.when(names_thread).then(None).otherwise("thread_id"))
    posts = _with_originals_by_text(_start_threads(posts, _is_discussed(posts)))
    is_unplaced = pl.col("is_repost") & pl.col("thread_id").is_null() & pl.col("parent_id").is_null()
    posts = _start_threads(posts, is_unplaced)
    return posts.with_columns(stance=pl.when(~pl.col("is_repost")).then("stance"))


def _is_discussed(posts: pl.DataFrame) -> pl.Expr:
    """Replies take a stance on what they reply to, so a quote or a forward that has some is a claim of its own."""
    tops = posts.filter(~pl.col("is_repost")).select(pl.coalesce("thread_id", "parent_id")).to_series()
    return pl.col("is_repost") & pl.col("post_id").is_in(tops.drop_nulls().implode())


def _start_threads(posts: pl.DataFrame, chosen: pl.Expr) -> pl.DataFrame:
    return posts.with_columns(
        thread_id=pl.when(chosen).then("post_id").otherwise("thread_id"),
        parent_id=pl.when(~chosen).then("parent_id"),
        is_repost=pl.col("is_repost") & ~chosen,
        is_quote=pl.col("is_quote") & ~chosen,
    )


def _with_originals_by_text(posts: pl.DataFrame) -> pl.DataFrame:
    """Find the originals of the reposts that do not name them. Copies of an absent post get one made-up id for it."""
    is_copy = pl.col("is_repost") & ~pl.col("is_quote") & pl.col("thread_id").is_null() & pl.col("parent_id").is_null()
    copied = pl.when(is_copy).then(pl.col("text").str.replace(RETWEET_START, "").replace("", None))
    copies = posts.select(copied.drop_nulls().unique().alias("copy"))
    if copies.is_empty():
        return posts
    candidates = posts.filter(~pl.col("is_repost")).drop_nulls("text").sort("text", "created_at")
    texts, ids = candidates["text"].to_list(), candidates["post_id"]
    originals = {}
    for copy, start in copies.with_columns(start=pl.col("copy").str.replace(_ELLIPSIS, "")).iter_rows():
        at = bisect_left(texts, start)
        is_shortened = start not in (copy, "")
        is_found = at < len(texts) and (texts[at].startswith(start) if is_shortened else texts[at] == copy)
        originals[copy] = ids[at] if is_found else f"copy:{made_id(copy)}"
    return posts.with_columns(parent_id=pl.coalesce("parent_id", copied.replace(originals)))
