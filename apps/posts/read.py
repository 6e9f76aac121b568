"""Read posts from files and frames."""

from collections.abc import Iterable
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from pointproc.apps.posts.schema import STANCES, TIME, assemble


def _dated(frame: pl.DataFrame) -> pl.DataFrame:
    if frame.schema["created_at"] == pl.String:
        return frame.with_columns(pl.col("created_at").str.to_datetime(time_unit="us", time_zone="UTC"))
    return frame


def _moment(as_of: str | datetime | None) -> datetime | None:
    return pl.Series([as_of]).str.to_datetime(time_zone="UTC").item() if isinstance(as_of, str) else as_of


def _read(path: Path) -> pl.DataFrame:
    if path.suffix != ".txt":
        return _dated(pl.read_ndjson(path, infer_schema_length=None))
    names = ["thread", "post", "parent", "label", "hours", "n", "clusters"]
    frame = pl.read_csv(path, separator="\t", has_header=False, new_columns=names, infer_schema=False)
    pairs = (text.split() for text in frame["clusters"].fill_null(""))
    return frame.select(
        thread_id=f"{path.stem}:" + pl.col("post").get(pl.col("hours").cast(float).arg_min()).over("thread"),
        post_id=f"{path.stem}:" + pl.col("post"),
        parent_id=f"{path.stem}:" + pl.col("parent"),
        created_at=(pl.col("hours").cast(float) * 3.6e9).round().cast(pl.Int64).cast(TIME),
        stance=pl.col("label").replace_strict(list("0123"), STANCES),
        event=pl.lit(path.stem),
        clusters=pl.Series(
            [" ".join(p.split(":")[0] for p in ps for _ in range(int(p.split(":")[1]))) for ps in pairs]
        ),
    )


def read_posts(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]], *, as_of: str | datetime | None = None, **options: Any
) -> pl.DataFrame:
    """The table of posts in one or more files."""
    paths = [paths] if isinstance(paths, str | PathLike) else paths
    return assemble([_read(Path(path)) for path in paths], _moment(as_of))


def as_posts(frame: Any, *, as_of: str | datetime | None = None, **options: Any) -> pl.DataFrame:
    """The table of posts in a pandas or Polars frame."""
    return assemble([_dated(pl.DataFrame(frame))], _moment(as_of))
