"""Chapter 4 of the thesis: three stances in five PHEME events, with the first posts of the held-out event labelled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from pointproc.apps.reproduce.result import Cell, Reproduction
from pointproc.apps.reproduce.stance_cells import MEASURES, by_class, curves, measured
from pointproc.apps.reproduce.stance_data import pheme_posts
from pointproc.apps.reproduce.stance_published import BY_CLASS_PART_OUT, LEAVE_PART_OUT
from pointproc.apps.stance import Evaluation, Scores, StanceModel
from pointproc.apps.stance.evaluation import FIRST
from pointproc.utils.progress import track

_NOTES = [
    "Each of five events is held out in turn, and scored after its first 50 labelled posts. Comments are left out.",
    "Settings and kernels are chosen on the other events alone; the thesis chooses them again for each size.",
    "Only the PHEME half is here, as the England riots data is not public.",
]


@cache
def _evaluation(data: Path, row: str) -> Evaluation:
    model, _, words = row.partition(", ")
    clusters = None if words else data / "brown_clusters" / "50mpaths2.txt.gz"
    return Evaluation(pheme_posts(data), StanceModel(model, clusters=clusters), leave_out="event", classes=3)


@cache
def _scores(data: Path, row: str, first: int) -> Scores:
    return _evaluation(data, row).scores(first)


def _table(data: Path, title: str, rows: Sequence[str]) -> Reproduction:
    runs = [(row, k) for row in rows for k in FIRST if k or not row.startswith("gp-target")]
    scores = {run: _scores(data, *run) for run in track(runs, "models and sizes", len(runs))}
    cells = [
        Cell(f"{measure}: {row}", str(k), measured(scores[row, k], measure) if (row, k) in scores else None, thesis)
        for measure in MEASURES
        for row in rows
        for k, thesis in zip(FIRST, LEAVE_PART_OUT[measure][row], strict=True)
    ]
    return Reproduction(title, cells, ["Columns are the number of labelled posts of the held-out event.", *_NOTES])


def table_4_1(data: Path) -> Reproduction:
    """The Gaussian-process models on Brown clusters and on words."""
    rows = [row for row in LEAVE_PART_OUT[MEASURES[0]] if row.startswith("gp-")]
    return _table(data, "Table 4.1: Gaussian processes on Brown clusters and on words", rows)


def table_4_2(data: Path) -> Reproduction:
    """All models on Brown clusters."""
    rows = [row for row in LEAVE_PART_OUT[MEASURES[0]] if not row.endswith("words")]
    return _table(data, "Table 4.2: three stances, on Brown clusters", rows)


def table_4_3(data: Path) -> Reproduction:
    """The best three models by class, with 20 labelled posts."""
    cells = [
        cell
        for model, published in BY_CLASS_PART_OUT.items()
        for cell in by_class(model, _scores(data, model, 20), published)
    ]
    return Reproduction("Table 4.3: scores by class, with 20 labelled posts of the event", cells, _NOTES)


def figure_4_2(data: Path) -> Reproduction:
    """The curves of Table 4.2, for the models that learn from other events."""
    rows = ["gp-pooled", "gp-icm", "maxent", "svm", "random-forest"]
    result = _table(data, "Figure 4.2: scores against the number of labelled posts", rows)
    return replace(result, figure=curves(result.cells, "labelled posts of the held-out event", "linear"))
