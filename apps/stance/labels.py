"""Matching a table of labels to the posts."""

import logging
from collections.abc import Mapping
from typing import Any

import polars as pl

from pointproc.apps.posts import STANCES
from pointproc.utils.errors import InputError, InputTypeError

_log = logging.getLogger("pointproc")


def attach(posts: pl.DataFrame, labels: Any) -> pl.Series:
    """The stance that `labels`, a frame of post_id and stance or a dict of them, gives each post; null for none."""
    table = _table(labels)
    wrong = table.filter(~pl.col("stance").is_in(STANCES))
    if len(wrong):
        post, stance = wrong.row(0)
        raise InputError(f"The label of post {post} is {stance!r}, but a stance is one of {', '.join(STANCES)}.")
    repeated = table.filter(pl.col("post_id").is_duplicated())
    if len(repeated):
        raise InputError(f"The labels give post {repeated['post_id'][0]} more than one stance. Keep one.")
    stances = posts.select("post_id").join(table, on="post_id", how="left", maintain_order="left")["stance"]
    if len(table) and len(posts) and not stances.count():
        raise InputError(
            f"None of the {len(table):,} labels is for one of these posts. "
            f"The labels have ids like {table['post_id'][0]!r}, and the posts like {posts['post_id'][0]!r}."
        )
    if strays := len(table) - stances.count():
        _log.warning(f"labels for posts that are not in the input, unused: {strays:,}")
    return stances


def _table(labels: Any) -> pl.DataFrame:
    if isinstance(labels, Mapping):
        columns = [list(labels), list(labels.values())]
    elif {"post_id", "stance"} <= set(getattr(labels, "columns", ())):
        columns = [labels["post_id"], labels["stance"]]
    else:
        raise InputTypeError(
            "Labels must be a frame with the columns post_id and stance, or a dict from post id to stance, but got "
            f"{list(labels.columns) if hasattr(labels, 'columns') else type(labels).__name__}."
        )
    ids, stances = (
        c.cast(pl.String) if isinstance(c, pl.Series) else pl.Series([_text(value) for value in c], dtype=pl.String)
        for c in columns
    )
    table = pl.DataFrame({"post_id": ids, "stance": stances.str.strip_chars().str.to_lowercase()})
    return table.filter(pl.col("stance") != "").unique(maintain_order=True)


def _text(value: object) -> str | None:
    return None if str(value) in ("None", "nan", "<NA>") else str(value)
