"""The labelled posts behind the stance tables, from the folder of data sets."""

from pathlib import Path

import polars as pl

from pointproc.apps.posts import read_posts

FILES = {"Ottawa": "ottawa", "Ferguson": "ferguson", "Charlie Hebdo": "charlie", "Sydney": "sydney"}
_PHEME_EVENTS = ("ottawashooting", "ferguson", "charliehebdo", "sydneysiege", "germanwings-crash")


def authors_posts(data: Path, event: str) -> pl.DataFrame:
    """The posts of one of `FILES`, as in chapter 7."""
    return read_posts(data / "pheme_stance_lukasik" / f"{FILES[event]}.txt")


def pheme_posts(data: Path, event_column: str | None = None) -> pl.DataFrame:
    """The five events of chapter 4, or the groups that another column names."""
    files = [data / "pheme_scheme" / f"{event}.jsonl.gz" for event in _PHEME_EVENTS]
    return read_posts(files, event_column=event_column)


def rumoureval_2019(data: Path, platform: str, *splits: str) -> pl.DataFrame:
    """The posts from "twitter" or "reddit" in these splits."""
    posts = read_posts([data / "rumoureval2019" / f"{split}.jsonl.gz" for split in splits])
    return posts.filter(pl.col("platform") == platform)
