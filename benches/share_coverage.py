"""How often the report's 90% range holds a thread's true share of denying and questioning replies.

Run `python -m benches.share_coverage` with POINTPROC_DATA set. The first column, by which the width was chosen, holds
out RumourEval 2019's training events in turn; the second trains on all of them and tests on its dev set.
"""

import logging
import os
from pathlib import Path

import polars as pl
from sklearn.model_selection import GroupKFold

from pointproc.apps.posts import IS_REPLY, STANCES, read_posts
from pointproc.apps.report.dispute import disputed_shares
from pointproc.apps.stance import StanceModel


def predicted(train: pl.DataFrame, test: pl.DataFrame) -> pl.DataFrame:
    return test.hstack(StanceModel().fit(train).label(test).select(STANCES))


def coverage(posts: pl.DataFrame, thread_error: float) -> str:
    replies = posts.filter(IS_REPLY, pl.col("deny").is_not_null())
    truth = replies.group_by("thread_id").agg(truth=pl.col("stance").is_in(["deny", "query"]).mean())
    threads = disputed_shares(posts, thread_error).join(truth, on="thread_id")
    threads = threads.with_columns(
        held=pl.col("truth").is_between(pl.col("share_lower") - 1e-9, pl.col("share_upper") + 1e-9)
    )
    large = threads.filter(pl.col("replies_read") >= 20)
    return f"{threads['held'].mean():.3f} of {len(threads)} (20+ replies: {large['held'].mean():.3f} of {len(large)})"


def main() -> None:
    logging.disable(logging.WARNING)
    folder = Path(os.environ["POINTPROC_DATA"]) / "rumoureval2019"
    train, dev = (read_posts(folder / f"{name}.jsonl.gz") for name in ("train", "dev"))
    folds = GroupKFold(5).split(train["event"], groups=train["event"])
    held_out, tested = pl.concat(predicted(train[seen], train[unseen]) for seen, unseen in folds), predicted(train, dev)
    for thread_error in (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6):
        print(f"{thread_error:.1f}   train: {coverage(held_out, thread_error)}   dev: {coverage(tested, thread_error)}")


if __name__ == "__main__":
    main()
