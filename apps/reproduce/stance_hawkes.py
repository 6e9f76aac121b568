"""Chapter 7 of the thesis: four stances in the authors' own files, leaving one thread out."""

from functools import cache
from pathlib import Path

from pointproc.apps.reproduce.result import Cell, Reproduction
from pointproc.apps.reproduce.stance_cells import MEASURES, by_class, curves, measured
from pointproc.apps.reproduce.stance_data import FILES, authors_posts
from pointproc.apps.reproduce.stance_published import BY_CLASS_THREAD_OUT, LEAVE_THREAD_OUT
from pointproc.apps.stance import Scores, StanceModel, evaluate
from pointproc.utils.progress import track

_DECAY = 0.1
_SEARCHES = 3
_SHARED = (
    f"Settings are searched {_SEARCHES} times an event, each time without the threads that then use them; "
    "the thesis searches once a thread."
)


@cache
def _scores(data: Path, event: str, model: str, decay: float | None = None) -> Scores:
    return evaluate(authors_posts(data, event), StanceModel(model, decay=decay), searches=_SEARCHES)


def table_7_1(data: Path) -> Reproduction:
    """Macro-F1 and accuracy of ten models in four events."""
    runs = [(event, model) for model in LEAVE_THREAD_OUT[MEASURES[0]] for event in FILES]
    scores = {run: _scores(data, *run) for run in track(runs, "models and events", len(runs))}
    cells = [
        Cell(f"{measure}: {model}", event, measured(scores[event, model], measure), thesis)
        for measure, models in LEAVE_THREAD_OUT.items()
        for model, published in models.items()
        for event, thesis in zip(FILES, published, strict=True)
    ]
    swapped = "By its Table 7.3, the thesis prints crf's accuracies for Charlie Hebdo and Sydney in each other's place."
    return Reproduction("Table 7.1: four stances, leaving one thread out", cells, [_SHARED, swapped])


def table_7_2(data: Path) -> Reproduction:
    """Scores by class in Ottawa and Ferguson."""
    return _by_class(data, "7.2", ["Ottawa", "Ferguson"])


def table_7_3(data: Path) -> Reproduction:
    """Scores by class in Charlie Hebdo and Sydney."""
    return _by_class(data, "7.3", ["Charlie Hebdo", "Sydney"])


def _by_class(data: Path, number: str, events: list[str]) -> Reproduction:
    cells = [
        cell
        for event in events
        for model, published in BY_CLASS_THREAD_OUT[event].items()
        for cell in by_class(f"{event}, {model}", _scores(data, event, model), published)
    ]
    notes = [_SHARED, "Where the thesis prints the scores of deny and query in each other's place, they are put back."]
    return Reproduction(f"Table {number}: scores by class in {' and '.join(events)}", cells, notes)


def figure_7_5(data: Path) -> Reproduction:
    """The two Hawkes classifiers in Ferguson, as the decay varies."""
    cells = [
        Cell(
            f"{measure}: {model}",
            f"{decay:g}",
            measured(_scores(data, "Ferguson", model, decay), measure),
            LEAVE_THREAD_OUT[measure][model][list(FILES).index("Ferguson")] if decay == _DECAY else None,
        )
        for measure in MEASURES
        for model in ("hawkes-grad", "hawkes-approx")
        for decay in (0.001, 0.01, _DECAY, 1, 10, 100)
    ]
    notes = ["Columns are the decay, per hour. The thesis gives numbers for 0.1 only, in Table 7.1."]
    return Reproduction("Figure 7.5: Ferguson, by decay", cells, notes, figure=curves(cells, "decay, per hour", "log"))
