"""Rumour popularity on the PHEME threads: Tables 5.1, 5.2, 6.5 and 6.6."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pointproc.apps.popularity.arrivals import score_arrivals
from pointproc.apps.popularity.evaluation import FORWARD_ONLY, CountScores, make_task, score_counts
from pointproc.apps.popularity.popular import popular_folds, score_popular
from pointproc.apps.popularity.scores import ThreadScores
from pointproc.apps.popularity.task import SETTINGS, Task
from pointproc.apps.posts import read_posts
from pointproc.apps.reproduce.result import Cell, Reproduction
from pointproc.apps.text import BrownClusters
from pointproc.base.distributions import PoissonLognormal

Published = tuple[float | None, float | None]
NONE: Published = (None, None)

# MSE and log-likelihood when extrapolating, then when interpolating.
COUNTS: dict[str, tuple[Published, ...]] = {
    "hpp": ((7.14, 10.1), (-23.5, 10.1), (7.66, 7.55), (-25.8, 11.0)),
    "gp": ((4.58, 11.0), NONE, (6.13, 6.57), NONE),
    "interpolate": ((4.90, 13.1), NONE, (5.29, 6.06), NONE),
    "zero": ((2.76, 7.81), NONE, (7.65, 11.0), NONE),
    "lgcp": ((3.44, 9.99), (-15.8, 11.6), (6.01, 6.29), (-21.0, 8.77)),
    "lgcp-pooled": ((2.50, 8.62), (-15.1, 11.8), (5.05, 10.43), (-18.9, 11.9)),
    "lgcp-icm": ((2.46, 7.82), (-14.8, 11.2), (8.59, 19.9), (-20.7, 9.87)),
    "lgcp-text": ((2.32, 7.06), (-14.7, 9.12), (3.66, 5.67), (-16.9, 5.91)),
    "lgcp-icm-text": ((2.31, 7.80), (-14.6, 10.8), (3.92, 5.20), (-16.8, 5.34)),
    "lgcp-text-time": ((2.21, 7.09), (-14.2, 8.6)),
    "hawkes": (NONE, NONE),
    "default": (NONE, NONE),
}
ARRIVALS: dict[str, tuple[Published, Published]] = {
    "gp-linear": ((20.60, 22.01), (1279.78, 903.90)),
    "hpp": ((21.85, 22.82), (431.4, 96.5)),
    "lgcp": ((13.31, 14.28), (261.26, 92.97)),
    "lgcp-text": ((15.52, 18.79), (154.05, 115.70)),
    "default": (NONE, NONE),
}
POPULAR: dict[str, Published] = {
    "majority": (0.701, 0.021),
    "text": (0.678, 0.025),
    "time": (0.740, 0.015),
    "text+time": (0.738, 0.011),
    "text-time": (0.748, 0.009),
    "default": NONE,
}
MEDIAN_NOTE = (
    'An LGCP predicts its mean, exp(m + v / 2), which grows with the uncertainty of the log rate. "MSE at median" '
    "scores exp(m) instead."
)


def table_5_1(data: Path) -> Reproduction:
    """Counts of Ferguson threads, extrapolated and interpolated."""
    cells, notes = [], []
    for i, setting in enumerate(SETTINGS):
        task = pheme_task(data, setting=setting)
        scores = [score_counts(task, name) for name in COUNTS if name not in ("lgcp-text-time", *FORWARD_ONLY)]
        cells += [
            cell for each in scores for cell in _count_cells(each, COUNTS[each.model][2 * i :], f"{setting[:5]}. ")
        ]
        notes.append(_significance(scores, "zero" if setting == "extrapolation" else "interpolate", setting))
    return Reproduction(
        "Table 5.1: posts in ten 6-minute bins", cells, [_data_note(task), MEDIAN_NOTE, *notes], digits=2
    )


def table_6_5(data: Path) -> Reproduction:
    """Counts of Ferguson threads in hour two, with the text-by-time kernel and our own two models."""
    task = pheme_task(data)
    scores = [score_counts(task, name) for name in COUNTS if name != "lgcp-pooled"]
    cells = [cell for each in scores for cell in _count_cells(each, COUNTS[each.model])]
    notes = [_data_note(task), MEDIAN_NOTE, _significance(scores, "zero", "extrapolation")]
    return Reproduction("Table 6.5: posts in the ten 6-minute bins of hour two", cells, notes, digits=2)


def table_5_2(data: Path) -> Reproduction:
    """The times of posts in hour two of Ferguson threads."""
    task, cells = pheme_task(data), []
    for name, published in ARRIVALS.items():
        scores = score_arrivals(task, name, method="midpoint")
        cells += [
            _cell(scores, score, score.upper(), theirs) for score, theirs in zip(scores.names, published, strict=True)
        ]
        cells.append(Cell(name, "threads with an ARMSE", scores.by_thread["armse"].count()))
    rule = (
        "ARMSE is undefined where no post came or none was predicted, and those threads are left out of it. Their "
        "PRMSE is its penalty alone."
    )
    return Reproduction("Table 5.2: arrival times in hour two, in minutes", cells, [_data_note(task), rule], digits=2)


def table_6_6(data: Path) -> Reproduction:
    """Whether a Ferguson or Ottawa thread gets two or more posts in hour two."""
    task, cells = pheme_task(data, ("ferguson", "ottawashooting"), min_posts=1), []
    folds = popular_folds(task)
    for name, (theirs, their_spread) in POPULAR.items():
        right = score_popular(task, name, threshold=2).by_thread["accuracy"].to_numpy()
        by_fold = np.bincount(folds, right) / np.bincount(folds)
        cells.append(Cell(name, "accuracy", float(by_fold.mean()), theirs, float(by_fold.std()), their_spread))
    note = f"The public release has {len(folds)} threads, and the thesis 758. Spreads are over five folds."
    return Reproduction("Table 6.6: whether a thread gets two or more posts in hour two", cells, [note])


def pheme_task(data: Path, events: Sequence[str] = ("ferguson",), **options: Any) -> Task:
    """Two hours of the PHEME rumour threads in 6-minute bins, with Brown clusters for their text."""
    posts = read_posts([data / "pheme_rnr" / f"{event}.jsonl.gz" for event in events])
    clusters = BrownClusters(data / "brown_clusters" / "50mpaths2.txt.gz")
    return make_task(posts, "1h", "1h", "6min", text=clusters, **options)


def _cell(scores: ThreadScores, score: str, column: str, published: Published) -> Cell:
    return Cell(scores.model, column, scores.mean(score), published[0], scores.spread(score), published[1])


def _count_cells(scores: CountScores, published: Sequence[Published], prefix: str = "") -> list[Cell]:
    law = scores.answer.bins
    median = float(np.mean((law.median_rate - scores.counts) ** 2)) if isinstance(law, PoissonLognormal) else None
    return [
        _cell(scores, "mse", f"{prefix}MSE", published[0]),
        Cell(scores.model, f"{prefix}MSE at median", median),
        _cell(scores, "log_likelihood", f"{prefix}LL", published[1]),
    ]


def _significance(scores: Sequence[ThreadScores], baseline: str, setting: str) -> str:
    plain = next(each for each in scores if each.model == baseline)
    compared = {each.model: each.compare(plain, "mse") for each in scores if each is not plain}
    listed = "; ".join(
        f"{name} {c.difference:+.2f} ({c.lower:+.2f} to {c.upper:+.2f}, p = {c.p_value:.2g})"
        for name, c in compared.items()
    )
    return f"MSE in {setting} minus that of {baseline}, with a paired 95% interval and Wilcoxon's p: {listed}."


def _data_note(task: Task) -> str:
    return (
        f"Means +- standard deviations over the {len(task.scored)} Ferguson threads with 15 or more posts in hour "
        "one. The thesis has 114: it seems to count repeated source posts twice, and to have a few threads that the "
        "public release lacks."
    )
