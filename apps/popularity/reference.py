"""The threads that a model learns from."""

from __future__ import annotations

from datetime import datetime

import polars as pl

from pointproc.apps.popularity.bands import ENOUGH_THREADS
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.apps.posts import as_posts
from pointproc.utils.errors import InputError


def until(reference: pl.DataFrame, as_of: datetime) -> pl.DataFrame:
    """The posts up to `as_of`. A reference file may have ended long before, so each ends at its last such post."""
    earlier = reference.filter(pl.col("created_at") <= as_of)
    if earlier.is_empty():
        raise InputError(
            f"There are no usable reference threads: no reference post is as early as --as-of ({as_of}), and nothing "
            "later is read. Give earlier threads."
        )
    return as_posts(earlier.with_columns(as_of=pl.col("created_at").max().over("as_of")))


def apart(reference: ThreadAges, targets: ThreadAges) -> tuple[ThreadAges, list[str]]:
    """The reference threads that are not among those forecast, and notes on them."""
    shared = reference.ids.is_in(targets.ids.implode()).to_numpy()
    if shared.all():
        raise InputError(
            "There are no usable reference threads: every one is among the threads to forecast. To forecast each "
            "thread from the others, leave out --reference; in Python, call forecast(posts)."
        )
    if not shared.any():
        return reference, _few(len(reference))
    overlap = f"Reference threads that are also forecast, and so were left out of the reference: {shared.sum():,}."
    return reference.take(~shared), [overlap, *_few(int((~shared).sum()))]


def _few(n_threads: int) -> list[str]:
    """A note if there is little to learn from."""
    if n_threads >= ENOUGH_THREADS:
        return []
    return [f"Reference threads to learn from: only {n_threads}, so the forecast is rough."]
