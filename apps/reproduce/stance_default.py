"""The default stance model's held-out figures: against the thesis' best, on RumourEval, and what its parts add."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from pointproc.apps.posts import STANCES, read_posts
from pointproc.apps.reproduce.result import Cell, Reproduction
from pointproc.apps.reproduce.stance_cells import with_interval
from pointproc.apps.reproduce.stance_data import FILES, authors_posts, rumoureval_2019
from pointproc.apps.reproduce.stance_labels import gains_from_labels
from pointproc.apps.reproduce.stance_published import ACCURACY, LEAVE_THREAD_OUT, MACRO_F1
from pointproc.apps.stance import Evaluation, StanceModel, evaluate, score
from pointproc.apps.text import DEFAULT_EMBEDDINGS

_NOTE = "After +- is half the width of the 95% bootstrap interval over threads."
_MIN_REPLIES = 10


def table_stance(data: Path) -> Reproduction:
    """All the figures that need no download."""
    cells = [*_against_the_thesis(data), *_rumoureval_2017(data, StanceModel()), *_new_events(data), *_reddit(data)]
    cells += gains_from_labels(data)
    notes = [
        _NOTE,
        "The thesis' figure is its best model's for that event and measure.",
        "Events: the Twitter posts of RumourEval 2019 train, leaving one event out.",
        "A row with labels gives the change that they make on one test set: the posts after the first 50 of an event "
        "or of Reddit, the first 10 of a rumour, or the first 5 of a thread.",
        f"Ranking is Spearman's correlation, over threads with {_MIN_REPLIES} or more replies, between the true share "
        "of denying and querying replies and their mean probability. Miscalibration is the expected calibration error "
        "in ten bins, averaged over the stances.",
    ]
    return Reproduction("The default stance model", cells, notes)


def table_stance_embeddings(data: Path) -> Reproduction:
    """The figures with sentence embeddings."""
    model = StanceModel(embeddings=DEFAULT_EMBEDDINGS)
    cells = [*_rumoureval_2017(data, model), *_row("events", *_held_out_events(data, model))]
    return Reproduction(f"The default stance model with {DEFAULT_EMBEDDINGS}", cells, [_NOTE])


def _against_the_thesis(data: Path) -> Iterator[Cell]:
    for measure, goal in {MACRO_F1: "macro-f1", ACCURACY: "accuracy"}.items():
        best = np.max(list(LEAVE_THREAD_OUT[measure].values()), axis=0).tolist()
        for event, thesis in zip(FILES, best, strict=True):
            scores = evaluate(authors_posts(data, event), StanceModel(goal=goal))
            yield with_interval(f"{event}, goal {goal}", measure, scores, thesis)


def _rumoureval_2017(data: Path, model: StanceModel) -> Iterator[Cell]:
    folder = data / "rumoureval2017"
    model.fit(read_posts([folder / "train.jsonl.gz", folder / "dev.jsonl.gz"]))
    test = read_posts(folder / "test.jsonl.gz")
    yield from _row("RumourEval 2017 test", test, model.label(test))
    yield from _row("RumourEval 2017 test, goal accuracy", test, model.set_params(goal="accuracy").label(test))
    model.set_params(goal="macro-f1")


def _held_out_events(data: Path, model: StanceModel) -> tuple[pl.DataFrame, pl.DataFrame]:
    posts = rumoureval_2019(data, "twitter", "train")
    return posts, Evaluation(posts, model, leave_out="event").labels()


def _new_events(data: Path) -> Iterator[Cell]:
    yield from _row("events", *_held_out_events(data, StanceModel()))
    yield from _row("events, Hawkes prior", *_held_out_events(data, StanceModel(temporal=True)))


def _reddit(data: Path) -> Iterator[Cell]:
    twitter, reddit = rumoureval_2019(data, "twitter", "train"), rumoureval_2019(data, "reddit", "train", "dev")
    yield from _row("Twitter to Reddit", reddit, StanceModel().fit(twitter).label(reddit))
    both = Evaluation(pl.concat([twitter, reddit]), folds=5, searches=2).labels()
    yield from _row("both to Reddit", reddit, both.join(reddit, on="post_id", how="semi"))


def _row(name: str, posts: pl.DataFrame, labelled: pl.DataFrame) -> Iterator[Cell]:
    from scipy.stats import spearmanr

    scores = score(posts, labelled)
    yield from (with_interval(name, measure, scores) for measure in (MACRO_F1, ACCURACY))
    yield Cell(name, "replies' macro-F1", scores.replies.macro_f1 if scores.replies else None)
    yield Cell(name, "deny recall", scores.recall["deny"])
    yield Cell(name, "deny precision", scores.precision["deny"])

    both = posts.drop_nulls("stance").join(labelled.drop_nulls("stance").drop("stance"), on="post_id")
    probabilities, truth = both.select(STANCES).to_numpy(), both["stance"].to_numpy()[:, None] == np.array(STANCES)
    yield Cell(name, "log loss", float(-np.log(probabilities[truth]).mean()))
    gaps = [np.bincount((10 * p).astype(int), p - t) for p, t in zip(probabilities.T, truth.T, strict=True)]
    yield Cell(name, "miscalibration", float(np.mean([np.abs(gap).sum() for gap in gaps]) / len(both)))

    shares = (
        both.filter(~pl.col("is_source"))
        .group_by("thread_id")
        .agg(
            pl.len(),
            true=pl.col("stance").is_in(["deny", "query"]).mean(),
            ours=(pl.col("deny") + pl.col("query")).mean(),
        )
        .filter(pl.col("len") >= _MIN_REPLIES)
    )
    yield Cell(name, "ranking", float(spearmanr(shares["true"], shares["ours"]).statistic))
