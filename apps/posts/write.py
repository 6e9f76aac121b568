"""Write a table of posts."""

from collections.abc import Sequence

import polars as pl

from pointproc.apps.posts.schema import FLAGS, SCHEMA, STORED
from pointproc.apps.tables.write import write_table
from pointproc.utils.files import AnyPath

_ALWAYS = ("thread_id", "post_id", "parent_id", "created_at", "text")


def write_posts(posts: pl.DataFrame, path: AnyPath, *, keep_columns: Sequence[str] = ()) -> None:
    """Write a table of posts as .jsonl, .csv, .tsv or .parquet, without the derived columns and the empty ones.

    `keep_columns` names further columns of the frame to write.
    """
    used = [name for name in STORED if _is_needed(posts, name)]
    extra = [name for name in dict.fromkeys(keep_columns) if name not in SCHEMA]
    write_table(posts[used + extra], path)


def _is_needed(posts: pl.DataFrame, name: str) -> bool:
    if name not in posts:
        return False
    # Without `cut`, a reader would take the replies after the end of observation for missing ones.
    if name in _ALWAYS or (name == "cut" and _is_needed(posts, "reply_count")):
        return True
    return posts[name].any() if name in FLAGS else posts[name].count() > 0
