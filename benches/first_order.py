"""How well the report's order finds the threads that go on to be disputed: `python -m benches.first_order`.

Each PHEME event is replayed hour by hour, with a stance model and a growth model that never saw it. An order's score is
the share of all later denials and questions, by the data set's labels, that went to its first five threads. Set
POINTPROC_DATA.
"""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benches.growth import EVENTS, HOUR, SPANS, as_of
from pointproc.apps.markdown import markdown_table
from pointproc.apps.popularity.cascade import predict_from_each_other
from pointproc.apps.popularity.rebuild import build
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.apps.posts import IS_REPLY, STANCES, CheckedPosts, read_posts
from pointproc.apps.report.dispute import disputed_shares, priority
from pointproc.apps.stance import StanceModel

TOP = 5
FEWEST_THREADS = 10
ORDERS = {
    "size": pl.col("spread"),
    "growth": pl.col("expected"),
    "share": pl.col("share").fill_null(0),
    "the report's": priority(),
}
VARIANTS = {f"{weight}, {share}": priority(weight, share) for weight in (0, 0.1, 0.3, 1) for share in (0.05, 0.2)}


def hours(data: Path, event: str) -> Iterator[pl.DataFrame]:
    """For each hour in which the event had new threads, their figures and how many disputing replies came later."""
    posts = read_posts(data / "pheme_scheme" / f"{event}.jsonl.gz")
    training = read_posts([data / "rumoureval2019" / f"{split}.jsonl.gz" for split in ("train", "dev")])
    unseen = (pl.col("event") != event) & ~pl.col("thread_id").is_in(posts["thread_id"].implode())
    model, prior = StanceModel().fit(training.filter(unseen)), build(data, without=event)
    disputing = posts.filter(IS_REPLY, pl.col("stance").is_in(["deny", "query"]))
    for now in posts.filter("is_source")["created_at"].dt.truncate("1h").unique().sort() + HOUR:
        seen = as_of(posts, now).with_columns(row=pl.int_range(pl.len(), dtype=pl.UInt32))
        threads = ThreadAges.from_posts(seen)
        if len(threads) < FEWEST_THREADS:
            continue
        later = disputing.filter(pl.col("created_at") > now)["thread_id"].value_counts(name="later")
        figures = disputed_shares(seen.hstack(model.label(CheckedPosts(seen)).select(STANCES))).with_columns(
            silence=(threads.watched - threads.ages[threads.offsets[1:] - 1]) / SPANS.horizon,
            expected=predict_from_each_other(threads, SPANS, prior).total.mean,
            spread=np.diff(threads.offsets),
        )
        yield figures.join(later, on="thread_id", how="left", maintain_order="left").fill_null(0)


def caught(replay: list[pl.DataFrame], order: pl.Expr) -> float:
    found = sum(hour.sort(order, descending=True, maintain_order=True)["later"].head(TOP).sum() for hour in replay)
    return found / sum(hour["later"].sum() for hour in replay)


def main() -> None:
    logging.disable(logging.WARNING)
    data = Path(os.environ["POINTPROC_DATA"])
    replays = {event: list(hours(data, event)) for event in EVENTS}
    rows = []
    for event, replay in replays.items():
        others = [one for name, one in replays.items() if name != event]
        best = max(VARIANTS, key=lambda name: sum(caught(one, VARIANTS[name]) for one in others))
        scores = [f"{caught(replay, order):.0%}" for order in (*ORDERS.values(), VARIANTS[best], pl.col("later"))]
        rows.append([event, str(len(replay)), *scores, best])
    header = ["event", "hours", *ORDERS, "tuned on the others", "hindsight", "tuned past weight, prior share"]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
