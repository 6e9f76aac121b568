"""Find threads from who replies to whom, for exports that name no thread."""

import numpy as np
import polars as pl

from pointproc.apps.tables.table import shown
from pointproc.utils.errors import InputError


def with_threads(posts: pl.DataFrame) -> pl.DataFrame:
    """Give each post without a thread id that of its nearest ancestor with one, or else its chain's first id."""
    unknown = posts["thread_id"].is_null()
    if not unknown.any():
        return posts
    rows = np.arange(len(posts))
    parent = posts["parent_id"].replace_strict(posts["post_id"], rows, default=-1, return_dtype=pl.Int64)
    above = parent.fill_null(-1).to_numpy()
    above = np.where(unknown.to_numpy() & (above >= 0), above, rows)
    is_top = above == rows
    # Each pass doubles the distance climbed, so a chain of any depth takes a few passes.
    for _ in range(len(posts).bit_length()):
        if is_top[above].all():
            break
        above = above[above]
    if not is_top[above].all():
        post = posts["post_id"][int(above[np.argmin(is_top[above])])]
        raise InputError(f"the post {shown(post)} is in a circle of replies, so it has no thread; check the parent ids")
    tops = posts.select(pl.coalesce("thread_id", "parent_id", "post_id")).to_series()
    return posts.with_columns(thread_id=tops.gather(above))
