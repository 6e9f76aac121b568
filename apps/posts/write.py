"""Write a table of posts."""

import polars as pl

from pointproc.apps.posts.schema import FLAGS, STORED
from pointproc.apps.tables.write import write_table
from pointproc.utils.files import AnyPath

_ALWAYS = ("thread_id", "post_id", "parent_id", "created_at", "text")


def write_posts(posts: pl.DataFrame, path: AnyPath) -> None:
    """Write a table of posts as .jsonl, .csv, .tsv or .parquet, without the derived columns and the empty ones."""
    used = [name for name in STORED if name in _ALWAYS or (posts[name].any() if name in FLAGS else posts[name].count())]
    write_table(posts.select(used), path)
