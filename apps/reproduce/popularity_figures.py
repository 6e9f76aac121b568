"""Intensities of example Ferguson threads: Figures 5.2, 5.5 and 6.5."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pointproc.apps.popularity import cox
from pointproc.apps.popularity.task import SETTINGS, Task
from pointproc.apps.reproduce.popularity import pheme_task
from pointproc.apps.reproduce.result import Cell, Reproduction
from pointproc.utils.checks import Ints

STYLES = {"lgcp": "C1+", "lgcp-text": "C0o", "lgcp-icm": "C2D", "lgcp-text-time": "C3s"}
NOTE = (
    "The thesis' numbers for threads cannot be matched to the public release, so these are threads at even ranks among "
    "those with a post in hour two. Grey bars were observed and white ones held out; lines are expected counts."
)


def figure_5_2(data: Path) -> Reproduction:
    """The text and ICM models, extrapolating and interpolating."""
    figure, cells = Figure(figsize=(12, 11), layout="constrained"), []
    for setting, axes in zip(SETTINGS, figure.subplots(4, 3).reshape(2, 6), strict=True):
        cells += _draw(pheme_task(data, setting=setting), ("lgcp-text", "lgcp-icm"), list(axes))
    return _finish("Figure 5.2: posts in the held-out bins of example threads", cells, figure)


def figure_6_5(data: Path) -> Reproduction:
    """The same with the text-by-time kernel, extrapolating."""
    figure = Figure(figsize=(12, 8.5), layout="constrained")
    cells = _draw(pheme_task(data), ("lgcp-text", "lgcp-icm", "lgcp-text-time"), list(figure.subplots(3, 3).flat))
    return _finish("Figure 6.5: posts in hour two of example threads", cells, figure)


def figure_5_5(data: Path) -> Reproduction:
    """Predicted and actual arrival times."""
    task, models, figure = pheme_task(data), ("lgcp", "lgcp-text"), Figure(figsize=(11, 4), layout="constrained")
    axes = list(figure.subplots(1, 2))
    cells, examples = _draw(task, models, axes), _examples(task, len(axes))
    rows = {"actual": [task.threads.take(examples[[i]]).ages for i in range(len(axes))]}
    rows |= {model: cox.arrival_times(task, model, "midpoint", examples) for model in models}
    for row, (name, times) in enumerate(rows.items()):
        for ax, ages in zip(axes, times, strict=True):
            minutes = ages[(ages >= 3600) & (ages < 7200)] / 60
            height = np.full(len(minutes), 0.95 - 0.05 * row)
            ax.plot(minutes, height, STYLES.get(name, "kx"), transform=ax.get_xaxis_transform(), label=f"{name} times")
    return _finish("Figure 5.5: posts in hour two of example threads", cells, figure)


def _examples(task: Task, n: int) -> Ints:
    later = task.counts[:, -task.spans.n_bins :].sum(axis=1)
    ranked = np.argsort(-later, kind="stable")[: np.count_nonzero(later)]
    return ranked[np.arange(n) * len(ranked) // n]


def _draw(task: Task, models: tuple[str, ...], axes: list[Axes]) -> list[Cell]:
    examples, minutes = _examples(task, len(axes)), task.centres / 60
    means = {model: cox.every_bin(task, model, examples).mean for model in models}
    cells = []
    for i, (ax, thread) in enumerate(zip(axes, examples, strict=True)):
        hidden, name = task.held_out[thread], f"{task.threads.ids[int(thread)]}, {task.setting}"
        ax.bar(minutes, task.counts[thread], 6, color=np.where(hidden, "white", "darkgrey"), edgecolor="grey")
        cells.append(Cell(name, "actual", int(task.counts[thread, hidden].sum())))
        for model, mean in means.items():
            ax.plot(minutes, mean[i], STYLES[model] + "-", markersize=3, linewidth=1, label=model)
            cells.append(Cell(name, model, float(mean[i, hidden].sum())))
        ax.set(xlabel="minutes since the source", ylabel="posts")
        ax.set_title(name, fontsize="medium")
    return cells


def _finish(title: str, cells: list[Cell], figure: Figure) -> Reproduction:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return Reproduction(title, cells, [NOTE], digits=1, figure=figure)
