"""Matching a table of labels to the posts."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias, Union

import polars as pl

from pointproc.apps.notes import note
from pointproc.apps.posts import STANCES
from pointproc.utils.errors import InputError, InputTypeError

if TYPE_CHECKING:
    import pandas as pd  # type: ignore[import-untyped]

LabelsLike: TypeAlias = Union[pl.DataFrame, "pd.DataFrame", Mapping[str, str | None]]


def attach(posts: pl.DataFrame, labels: LabelsLike) -> pl.Series:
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
        note(f"labels for posts that are not in the input, unused: {strays:,}")
    return stances


def _table(labels: LabelsLike) -> pl.DataFrame:
    if isinstance(labels, Mapping):
        ids, stances = _texts(labels.keys()), _texts(labels.values())
    elif {"post_id", "stance"} <= set(getattr(labels, "columns", ())):
        ids, stances = _texts(labels["post_id"]), _texts(labels["stance"])
    else:
        raise InputTypeError(
            "Labels must be a frame with the columns post_id and stance, or a dict from post id to stance, but got "
            f"{list(labels.columns) if hasattr(labels, 'columns') else type(labels).__name__}."
        )
    table = pl.DataFrame({"post_id": ids, "stance": stances.str.strip_chars().str.to_lowercase()})
    return table.filter(pl.col("stance") != "").unique(maintain_order=True)


def _texts(values: Iterable[object]) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.cast(pl.String)
    missing = ("None", "nan", "<NA>")  # as Python, NumPy and pandas print it
    return pl.Series([None if text in missing else text for text in map(str, values)], dtype=pl.String)
