"""Where a post stands in its thread, judged from that post and earlier ones only."""

from typing import NamedTuple

import numpy as np
import polars as pl

from pointproc.apps.stance.threads import Floats, Mask, Rows, Threads

_MAX_DEPTH = 8
# Typical values in the training data stand in for what an export does not tell.
_TYPICAL = {"minutes": 20.0, "gap": 8.0, "earlier": 8.0, "siblings": 3.0, "depth": 1.5, "direct": 0.6}
# A thread far longer or slower than any seen in training must not push a linear model ever further.
_MOST = {"minutes": 3000.0, "gap": 3000.0, "earlier": 100.0, "siblings": 20.0}
_SCALES = {"minutes": 1 / 3, "gap": 1 / 3, "earlier": 1 / 2, "siblings": 1 / 2, "depth": 1.0}


class Structure(NamedTuple):
    """For each post the rows of its thread's source and of its parent (-1 for none), and named features.

    `branch` is the row of the answer to the source from which a reply descends. `thread` and `event` are numbers.
    """

    source: Rows
    parent: Rows
    branch: Rows
    thread: Rows
    event: Rows
    features: dict[str, Floats]


def structure(posts: pl.DataFrame, threads: Threads) -> Structure:
    """The structure of a table of posts."""
    first = np.searchsorted(threads.thread, threads.thread)
    source = np.where(threads.is_source[first] & ~threads.is_source, first, -1)
    parent = _parents(posts, threads)
    direct = ((parent == source) & (parent >= 0)) | posts["parent_id"].eq_missing(posts["thread_id"]).to_numpy()
    unknown = posts["parent_id"].is_null().to_numpy() & ~threads.is_source

    hours = threads.hours
    frame = pl.DataFrame({"thread": threads.thread, "parent": posts["parent_id"], "hours": hours}).fill_nan(None)
    ranks = frame.select(
        earlier=pl.col("hours").rank("min").over("thread") - 1,
        siblings=pl.col("hours").rank("min").over("thread", "parent") - 1,
    )
    raw = {
        "minutes": 60 * hours,
        "gap": np.where(parent >= 0, 60 * (hours - hours[parent]), np.nan),
        "earlier": ranks["earlier"].cast(pl.Float64).to_numpy(),
        "siblings": np.where(unknown, np.nan, ranks["siblings"].cast(pl.Float64).to_numpy()),
        "depth": np.where(unknown, np.nan, np.where(direct, 1, np.maximum(_depths(parent, threads), 2))),
    }
    logs = {
        name: np.log1p(np.minimum(np.nan_to_num(values, nan=_TYPICAL[name]), _MOST.get(name, np.inf)))
        for name, values in raw.items()
    }
    features = {name: np.where(threads.is_source, 0, _SCALES[name] * logs[name]) for name in logs}
    features |= {"source": 3.0 * threads.is_source, "direct": np.where(unknown, _TYPICAL["direct"], direct)}
    return Structure(source, parent, _branches(parent, direct), threads.thread, threads.event, features)


def _depths(parent: Rows, threads: Threads) -> Floats:
    """How many posts stand above each, up to `_MAX_DEPTH`. A parent that is absent counts as one."""
    answers_a_post = (parent >= 0) | ~threads.is_source
    depth, ancestor = np.zeros(len(parent)), np.arange(len(parent))
    for _ in range(_MAX_DEPTH):
        depth += (ancestor >= 0) & answers_a_post[ancestor]
        ancestor = np.where(ancestor >= 0, parent[ancestor], -1)
    return depth


def _branches(parent: Rows, direct: Mask) -> Rows:
    """The row of the answer to the source from which each post descends."""
    branch = np.where((parent >= 0) & ~direct, parent, np.arange(len(parent)))
    for _ in range(len(parent).bit_length()):  # each round doubles the steps taken
        branch = branch[branch]
    return branch


def _parents(posts: pl.DataFrame, threads: Threads) -> Rows:
    """The row of each post's parent, if that is in the same thread and not dated later."""
    rows = posts.select(parent_id="post_id").with_row_index("parent")
    joined = posts.select("parent_id").join(rows, on="parent_id", how="left", maintain_order="left")
    parent = joined["parent"].cast(pl.Int64).fill_null(-1).to_numpy().astype(np.intp)
    usable = (threads.thread[parent] == threads.thread) & ~(threads.hours[parent] > threads.hours)
    return np.where(usable, parent, -1)
