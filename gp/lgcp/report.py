"""A fitted log-Gaussian Cox process in words, as JSON values and as a picture."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pointproc.events.labels import objects, plain
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.control_characters import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pointproc.gp.lgcp.estimator import LGCP

_SHOWN = 10  # tasks


def lines(model: LGCP, per_unit: str) -> list[str]:
    """The model's own lines of its summary."""
    middles, show, many = _middles(model.edges_), model.clock_.show, len(model.tasks_) > 1
    width = f"{np.diff(model.edges_).mean():.4g} {model.clock_.unit or ''}".strip()
    text = [f"{len(middles):,} bins of {width}; kernel {model.kernel_!r}"]
    for task in model.tasks_[:_SHOWN]:
        rates = model.intensity(middles, task)
        low, high = rates.argmin(), rates.argmax()
        span = f"from {rates[low]:.3g} (at {show(middles[low])}) to {rates[high]:.3g} (at {show(middles[high])})"
        span = span if rates[high] > 1.01 * rates[low] else f"steady at {rates.mean():.3g}"
        text.append(f"intensity{f' of {one_line(task)}' * many}: {span} {per_unit}")
    if len(model.tasks_) > _SHOWN:
        text.append(f"and {len(model.tasks_) - _SHOWN:,} more tasks")
    text.append(f"log evidence of the counts: {model.log_evidence_:.4f} ({model.method_})")
    if model.at_bound_:
        text.append(f"On a bound, so not determined by the data: {', '.join(model.at_bound_)}.")
    return text if model.converged_ else [*text, "The fit did not converge."]


def values(model: LGCP) -> dict[str, Any]:
    """The model's own entries of `to_dict`."""
    middles = _middles(model.edges_)
    curves = (curve.reshape(len(middles), -1).tolist() for curve in _curves(model, middles, None, 0.9))
    return {
        "tasks": [task if isinstance(task, str | int | float) else str(task) for task in model.tasks_],
        "kernel": repr(model.kernel_),
        "mean": model.mean_,
        "method": model.method_,
        "log_evidence": model.log_evidence_,
        "converged": model.converged_,
        "at_bound": model.at_bound_,
        **dict(zip(("intensity", "lower", "upper"), curves, strict=True)),
    }


def plot(model: LGCP, task: Any, level: float, end: Any, ax: Axes | None) -> Axes:
    """The intensity and its band; for one task, over the observed rates in up to 50 groups of bins."""
    from pointproc.base import plots

    tasks = model.tasks_[:_SHOWN] if task is None else [plain(task)]
    start, end = checks.increasing("(start, end)", [model.edges_[0], end])
    grid = np.linspace(start, end, 2000)
    mean, lower, upper = np.stack([_curves(model, grid, task, level) for task in tasks], axis=2)
    ax = plots.axes(ax)
    first, dates = len(ax.lines), model.clock_.to_datetimes
    plots.intensity(grid, mean, objects(tasks), np.zeros(0), model.clock_, ax)
    for column, line in enumerate(ax.lines[first : first + len(tasks)]):
        line.set(linewidth=1.6, label="expected intensity")
        band = lower[:, column], upper[:, column]
        ax.fill_between(dates(grid), *band, color=line.get_color(), alpha=0.2, lw=0, label=f"{level:.0%} credible band")
    if len(tasks) == 1 and tasks[0] in model.tasks_:
        row, n = model.tasks_.index(tasks[0]), len(model.edges_) - 1
        groups = np.linspace(0, n, min(n, 50), endpoint=False).astype(int)
        counts, exposure = (np.add.reduceat(table[row], groups) for table in (model.counts_, model.exposure_))
        rates = np.divide(counts, exposure, out=np.full(len(groups), np.nan), where=exposure > 0)
        ax.stairs(rates, dates(model.edges_[np.r_[groups, n]]), fill=True, color="0.87", zorder=0, label="observed")
        ax.legend()
    elif (legend := ax.get_legend()) is not None:
        legend.set_title("task")
    ax.set_ylim(bottom=0)
    return ax


def _middles(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2


def _curves(model: LGCP, times: Floats, task: Any, level: float) -> Floats:
    return np.array([model.intensity(times, task), *model.band(times, level, task)])
