"""The shipped stance model away from English news: on each data set, built without that set."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from pointproc.apps.posts import read_posts
from pointproc.apps.reproduce.result import Cell, Reproduction
from pointproc.apps.reproduce.stance_cells import with_interval
from pointproc.apps.reproduce.stance_published import MACRO_F1
from pointproc.apps.stance import Evaluation, StanceModel, score
from pointproc.apps.stance.rebuild import COVID_FILE, DANISH_FILE, build

_NOTES = [
    "Replies only. One that gets no stance counts as labelled a comment.",
    "After +- is half the width of the 95% bootstrap interval over threads.",
    "In five folds, the model learns from the other Danish threads and nothing else.",
]


def table_stance_languages(data: Path) -> Reproduction:
    """German, Danish and COVID's English, each held out whole, and Danish in folds of its own threads."""
    german, danish, covid = (read_posts(data / file) for file in ("pheme_de/posts.jsonl.gz", DANISH_FILE, COVID_FILE))
    cells = [
        *_row("German, held out", german, StanceModel.shipped().label(german)),
        *_row("Danish, held out", danish, build(data, danish=False).label(danish)),
        *_row("Danish, five folds", danish, Evaluation(danish, folds=5).labels()),
        *_row("COVID, held out", covid, build(data, covid=False).label(covid)),
    ]
    return Reproduction("The shipped stance model on other languages and topics", cells, _NOTES)


def _row(name: str, posts: pl.DataFrame, labelled: pl.DataFrame) -> Iterator[Cell]:
    scores = score(posts, labelled.with_columns(pl.col("stance").fill_null("comment")))
    replies = scores.replies or scores
    yield Cell(name, "replies", replies.n_posts)
    yield with_interval(name, MACRO_F1, replies)
    yield Cell(name, "deny precision", replies.precision["deny"])
    yield Cell(name, "deny recall", replies.recall["deny"])
