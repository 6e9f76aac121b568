"""A fitted log-Gaussian Cox process in words, as JSON values and as a picture."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.labels import objects
from pointproc.gp.lgcp.intensity import Intensity
from pointproc.gp.lgcp.table import CountTable
from pointproc.poisson.training import json_label, rate_unit
from pointproc.utils import checks
from pointproc.utils.control_characters import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TASKS_SHOWN = 10
_STEADY = 1.01  # a rate whose highest and lowest values are within this ratio
_POINTS_DRAWN = 2000
_MOST_BARS = 50


def lines(intensity: Intensity, clock: Clock) -> list[str]:
    """The model's own lines of its summary."""
    table, best = intensity.table, intensity.best
    middles, shown = table.middles, table.tasks[:TASKS_SHOWN]
    width = f"{np.diff(table.edges).mean():.4g} {clock.unit or ''}".strip()
    text = [f"{len(middles):,} bins of {width}; kernel {best.kernel!r}"]
    if len(intensity.components) > 1:
        text.append(f"averaged over {len(intensity.components)} variances and length scales that the data allow")
    for task, rates in zip(shown, intensity.expected(middles, shown), strict=True):
        low, high = rates.argmin(), rates.argmax()
        span = f"steady at {rates.mean():.3g}"
        if rates[high] > _STEADY * rates[low]:
            lowest, highest = (f"{rates[at]:.3g} (at {clock.show(middles[at])})" for at in (low, high))
            span = f"from {lowest} to {highest}"
        name = f"intensity of {one_line(task)}" if len(table.tasks) > 1 else "intensity"
        text.append(f"{name}: {span} {rate_unit(clock)}")
    if len(table.tasks) > TASKS_SHOWN:
        text.append(f"and {len(table.tasks) - TASKS_SHOWN:,} more tasks")
    return [*text, f"log evidence of the counts: {best.log_evidence:.4f} ({best.method})"]


def notes(intensity: Intensity) -> list[str]:
    """Remarks on how the fit ended."""
    best, remarks = intensity.best, []
    if best.at_bound:
        remarks.append(f"On a bound, so not determined by the data: {', '.join(best.at_bound)}.")
    if not best.converged:
        remarks.append("The fit did not converge.")
    return remarks


def values(intensity: Intensity) -> dict[str, object]:
    """The model's own entries of `to_dict`."""
    table, best = intensity.table, intensity.best
    lower, upper = intensity.band(table.middles, table.tasks, 0.9)
    return {
        "tasks": [json_label(task) for task in table.tasks],
        "kernel": repr(best.kernel),
        "mean": best.mean,
        "method": best.method,
        "log_evidence": best.log_evidence,
        "converged": best.converged,
        "at_bound": list(best.at_bound),
        "intensity": intensity.expected(table.middles, table.tasks).T.tolist(),
        "lower": lower.T.tolist(),
        "upper": upper.T.tolist(),
    }


def plot(intensity: Intensity, clock: Clock, tasks: list[Hashable], level: float, end: float, ax: Axes | None) -> Axes:
    """The intensity and its band; for one task, over the observed rates."""
    from pointproc.base import plots

    start, end = checks.increasing("(start, end)", [intensity.table.edges[0], end])
    grid = np.linspace(start, end, _POINTS_DRAWN)
    bands = zip(*intensity.band(grid, tasks, level), strict=True)
    ax = plots.axes(ax)
    first = len(ax.lines)
    plots.intensity(grid, intensity.expected(grid, tasks).T, objects(tasks), np.zeros(0), clock, ax)
    for line, (lower, upper) in zip(ax.lines[first : first + len(tasks)], bands, strict=True):
        line.set(linewidth=1.6, label="expected intensity")
        label = f"{level:.0%} credible band"
        ax.fill_between(clock.to_datetimes(grid), lower, upper, color=line.get_color(), alpha=0.2, lw=0, label=label)
    if len(tasks) == 1 and tasks[0] in intensity.table.tasks:
        _draw_observed(intensity.table, tasks[0], clock, ax)
        ax.legend()
    elif (legend := ax.get_legend()) is not None:
        legend.set_title("task")
    ax.set_ylim(bottom=0)
    return ax


def _draw_observed(table: CountTable, task: Hashable, clock: Clock, ax: Axes) -> None:
    """The observed rates, in groups of bins."""
    row, n_bins = table.row(task), len(table.middles)
    firsts = np.linspace(0, n_bins, min(n_bins, _MOST_BARS), endpoint=False).astype(int)
    counts, exposure = np.add.reduceat(table.counts[row], firsts), np.add.reduceat(table.exposure[row], firsts)
    rates = np.divide(counts, exposure, out=np.full(len(firsts), np.nan), where=exposure > 0)
    edges = clock.to_datetimes(table.edges[np.r_[firsts, n_bins]])
    ax.stairs(rates, edges, fill=True, color="0.87", zorder=0, label="observed")
