"""Flag the posts below which an export shows that replies are missing."""

import polars as pl

# Here the count on a submission or a video is of all the comments below it, at any depth.
_COUNTS_WHOLE_THREAD = pl.col("platform").is_in(["reddit", "youtube"]) & (pl.col("post_id") == pl.col("thread_id"))


def flag_cut(posts: pl.DataFrame, exported: pl.DataFrame, stubs: pl.DataFrame) -> pl.DataFrame:
    """Set `cut` where the platform counts more replies than were `exported`, or where a stub stands for one.

    A platform counts replies when the export is made, so those after the end of observation are not missing.
    """
    cut = pl.col("cut")
    if posts["replies_expected"].count():
        replies = exported.filter(~pl.col("is_repost"), pl.col("post_id").ne_missing(pl.col("thread_id")))
        replies = replies.select("post_id", "parent_id", "thread_id").unique("post_id")
        if replies["thread_id"].has_nulls():
            replies = replies.update(posts.select("post_id", "thread_id"), on="post_id")
            replies = replies.filter(pl.col("post_id").ne_missing(pl.col("thread_id")))
        # A table without parents shows only which thread a reply is in.
        parent = replies.select(pl.coalesce("parent_id", "thread_id")).to_series()
        held = pl.when(_COUNTS_WHOLE_THREAD).then(_number_in(replies["thread_id"])).otherwise(_number_in(parent))
        is_known = (pl.col("post_id") == pl.col("thread_id")) | pl.col("parent_id").is_not_null()
        cut |= (is_known & ~pl.col("is_repost") & (pl.col("replies_expected") > held)).fill_null(False)
    if len(stubs):
        parents = stubs.join(exported, on="post_id", how="anti")["parent_id"].drop_nulls().implode()
        # Where the source is missing too, its other replies carry the flag.
        is_beside = pl.col("parent_id").is_in(parents) & ~pl.col("parent_id").is_in(pl.col("post_id").implode())
        cut |= pl.col("post_id").is_in(parents) | is_beside.fill_null(False)
    return posts.with_columns(cut=cut)


def _number_in(ids: pl.Series) -> pl.Expr:
    """How often each post's id is among `ids`."""
    names, numbers = ids.drop_nulls().value_counts()
    return pl.col("post_id").replace_strict(names, numbers, default=0, return_dtype=pl.Int64)
