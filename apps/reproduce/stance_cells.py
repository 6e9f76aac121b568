"""What the stance tables and figures of chapters 4 and 7 share."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from pointproc.apps.reproduce.result import Cell
from pointproc.apps.reproduce.stance_published import ACCURACY, MACRO_F1
from pointproc.apps.stance import Scores

MEASURES = (MACRO_F1, ACCURACY)


def measured(scores: Scores, measure: str) -> float:
    """One of `MEASURES`."""
    return scores.macro_f1 if measure == MACRO_F1 else scores.accuracy


def with_interval(row: str, measure: str, scores: Scores, thesis: float | None = None) -> Cell:
    """One of `MEASURES`, with half the width of its interval."""
    interval = scores.macro_f1_interval if measure == MACRO_F1 else scores.accuracy_interval
    spread = None if interval is None else (interval[1] - interval[0]) / 2
    return Cell(row, measure, measured(scores, measure), thesis, spread)


def by_class(title: str, scores: Scores, published: str) -> Iterator[Cell]:
    """Precision, recall, F1 and the shares labelled as each stance, a row for each true stance."""
    lines = [list(map(float, line.split())) for line in published.strip().splitlines()]
    columns = ["precision", "recall", "F1", *(f"as {name}" for name in scores.classes)]
    for place, (name, counts) in enumerate(zip(scores.classes, scores.confusion, strict=True)):
        ours = [scores.precision[name], scores.recall[name], scores.f1[name], *(counts / counts.sum()).tolist()]
        theirs: Sequence[float | None] = [None] * len(ours)
        if place < len(lines):
            last_share = max(0.0, 1 - sum(lines[place][3:]))  # the shares follow precision, recall and F1
            theirs = [*lines[place], last_share]
        for column, our, their in zip(columns, ours, theirs, strict=True):
            yield Cell(f"{title}, {name}", column, our, their)


def curves(cells: Sequence[Cell], label: str, scale: str) -> Figure:
    """A panel for each measure, from rows named "measure: model" and columns named by numbers. The thesis is dashed."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, measure in zip(figure.subplots(1, len(MEASURES)), MEASURES, strict=True):
        for row in dict.fromkeys(cell.row for cell in cells if cell.row.startswith(measure)):
            x, ours, theirs = zip(*((float(c.column), c.ours, c.thesis) for c in cells if c.row == row), strict=True)
            (line,) = axes.plot(x, ours, marker="o", label=row.partition(": ")[2])
            axes.plot(x, theirs, "--x", color=line.get_color(), alpha=0.6)
        axes.set(xlabel=label, ylabel=measure, xscale=scale)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", title="dashed: the thesis")
    return figure
