"""What a user's labels change in the default model's scores, paired with no labels on the same test set."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from pointproc.apps.posts import STANCES
from pointproc.apps.reproduce.result import Cell
from pointproc.apps.reproduce.stance_data import pheme_posts, rumoureval_2019
from pointproc.apps.reproduce.stance_published import ACCURACY, MACRO_F1
from pointproc.apps.resampling import interval, resampled
from pointproc.apps.stance import Evaluation, StanceModel
from pointproc.apps.stance.scores import accuracy_of, confusions, macro_f1_of
from pointproc.apps.stance.threads import Floats, stance_codes

_FEW, _MANY = 10, 50


def gains_from_labels(data: Path) -> Iterator[Cell]:
    """For the first labels of a new event, rumour, thread and platform."""
    twitter, pheme = rumoureval_2019(data, "twitter", "train"), pheme_posts(data)
    for name, posts, classes in (("events", twitter, 4), ("PHEME events, three stances", pheme, 3)):
        events = Evaluation(posts, leave_out="event", classes=classes)
        unaided = events.labels(0)
        for first in (_FEW, _MANY):
            yield from gains(f"{name}, {first} labels", posts, unaided, events.labels(first))

    rumours = Evaluation(pheme_posts(data, event_column="story"), leave_out="event", searches=2)
    yield from gains(f"PHEME rumours, {_FEW} labels", pheme, rumours.labels(0, _FEW), rumours.labels(_FEW, _FEW))
    threads = Evaluation(twitter, folds=5, searches=2)
    yield from gains("threads, 5 labels", twitter, threads.labels(0, 5), threads.labels(5, 5))

    model, reddit = StanceModel().fit(twitter), rumoureval_2019(data, "reddit", "train", "dev")
    in_time = reddit.sort("created_at", nulls_last=True, maintain_order=True)
    for first in (_FEW, _MANY):
        aided = model.label(reddit, in_time[:first])
        yield from gains(f"Twitter to Reddit, {first} labels", in_time[_MANY:], model.label(reddit), aided)


def gains(row: str, posts: pl.DataFrame, before: pl.DataFrame, after: pl.DataFrame) -> Iterator[Cell]:
    """The scores of the labelling `after` less those of `before`, on the posts that have a stance in all three."""
    posts = posts.drop_nulls("stance").join(
        before.drop_nulls("stance"), on="post_id", how="semi", maintain_order="left"
    )
    thread, true = np.unique(posts["thread_id"], return_inverse=True)[1], stance_codes(posts["stance"])
    tables = [posts.select("post_id").join(each, on="post_id", maintain_order="left") for each in (before, after)]

    def cell(column: str, value: float | Floats, samples: Floats) -> Cell:
        lower, upper = interval(samples)
        return Cell(row, column, float(value), None, (upper - lower) / 2)

    old, new = (confusions(thread, true, stance_codes(table["stance"])) for table in tables)
    for column, of in {MACRO_F1: macro_f1_of, ACCURACY: accuracy_of}.items():
        yield cell(column, of(new.sum(axis=0)) - of(old.sum(axis=0)), of(resampled(new)) - of(resampled(old)))
    old, new = (np.log(table.select(STANCES).to_numpy()[np.arange(len(true)), true]) for table in tables)
    losses, sizes = np.bincount(thread, old - new), np.bincount(thread)
    yield cell("log loss", losses.sum() / sizes.sum(), resampled(losses) / resampled(sizes))
