"""Which posts a model is trained on. Those that are left out are counted in a note."""

import numpy as np
import polars as pl

from pointproc.apps.notes import note
from pointproc.apps.posts import STANCES, as_posts
from pointproc.apps.stance.threads import UNLABELLED, Rows, Threads
from pointproc.utils.errors import InputError


def without_test(posts: pl.DataFrame) -> pl.DataFrame:
    """The table without the split "test"."""
    is_test = posts["split"].eq_missing("test")
    if not is_test.any():
        return posts
    if not posts.filter(~is_test)["stance"].count() and posts["stance"].count():
        raise InputError(
            "All labelled posts have the split 'test', which training skips. Drop that column to use them."
        )
    note(f"posts of the test split, left out of training: {is_test.sum():,}")
    return as_posts(posts.filter(~is_test))


def training_rows(threads: Threads) -> Rows:
    """The rows to learn from, which must hold two stances or more."""
    rows = threads.trainable(np.arange(len(threads)))
    n_labelled = np.count_nonzero(threads.label != UNLABELLED)
    present = [STANCES[k] for k in np.unique(threads.label[rows])]
    if len(present) < 2:
        found = f"only {present[0]}" if present else "none; if their column has another name, give --stance-column"
        raise InputError(f"Training takes posts of at least two stances, simple retweets aside, but there is {found}.")
    if n_unlabelled := len(threads) - n_labelled:
        note(f"posts without a stance, left out of training: {n_unlabelled:,}")
    if n_retweets := n_labelled - len(rows):
        note(f"simple retweets, left out of training: {n_retweets:,}")
    return rows
