"""Matplotlib drawings shared by the models. Imported only when something is drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.utils.checks import Floats

if TYPE_CHECKING:
    from pointproc.base.forecast import Forecast


def axes(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def literal(label: Any) -> str:
    """A user's label as text that Matplotlib does not read as mathematics."""
    return str(label).replace("$", r"\$")


def time_axis(ax: Axes, clock: Clock) -> None:
    """Label the x axis for times that were drawn as `clock.to_datetimes(times)`."""
    if clock.origin is None:
        ax.set_xlabel(f"time ({clock.unit})" if clock.unit else "time")
        return
    from matplotlib import dates

    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]


def intensity(grid: Floats, values: Floats, names: Labels, times: Floats, clock: Clock, ax: Axes | None) -> Axes:
    """Curves `values[point, name]` over `grid`, above a tick for each of up to 5,000 events."""
    ax = axes(ax)
    lines = ax.plot(clock.to_datetimes(grid), values, linewidth=0.8)
    if len(times) <= 5000:
        ticks = clock.to_datetimes(times)
        ax.plot(ticks, np.full(len(times), 0.015), "k|", markersize=5, alpha=0.3, transform=ax.get_xaxis_transform())
    if len(names) > 1:
        ax.legend(lines, map(literal, names), title="type", fontsize="small")
    ax.set_ylabel(f"events per {clock.unit[:-1]}" if clock.unit else "intensity")
    time_axis(ax, clock)
    return ax


def influence(matrix: Floats, names: Labels, ax: Axes | None) -> Axes:
    """A heat map of `matrix[source, target]`."""
    ax = axes(ax)
    image = ax.imshow(matrix, vmin=0, vmax=matrix.max() or 1, cmap="Blues")
    ax.figure.colorbar(image, ax=ax, label="expected children")
    if len(names) <= 20:
        ax.set_xticks(range(len(names)), map(literal, names), rotation=90 * (len(names) > 6))
        ax.set_yticks(range(len(names)), map(literal, names))
    if len(names) <= 8:
        for (source, target), value in np.ndenumerate(matrix):
            colour = "white" if value > matrix.max() / 2 else "black"
            ax.text(target, source, f"{value:.2f}", ha="center", va="center", color=colour)
    ax.set(xlabel="target", ylabel="source")
    return ax


def quantiles(residuals: Floats, ax: Axes | None) -> Axes:
    """Up to 2,000 quantiles of `residuals` against the unit exponential's, dense in the tail."""
    ax = axes(ax)
    n = len(residuals)
    ranks = n - np.unique(np.rint(np.geomspace(1, n, 2000)).astype(int))
    ax.plot(-np.log1p(-(ranks + 0.5) / n), np.sort(residuals)[ranks], ".", markersize=3)
    ax.axline((0, 0), slope=1, color="black", linewidth=0.8)
    ax.set(xlabel="unit exponential quantile", ylabel="residual quantile")
    return ax


def forecast(result: "Forecast", level: float, ax: Axes | None) -> Axes:
    """Expected counts per bin over all types, with a central interval."""
    ax = axes(ax)
    lower, upper = (ends[:, 0] for ends in result.by_bin().interval(level))
    edges = result.clock.to_datetimes(result.edges)
    ax.stairs(upper, edges, baseline=lower, fill=True, alpha=0.25, color="C0", label=f"{level:.0%} interval")
    ax.stairs(result.mean.sum(axis=1), edges, baseline=None, color="C0", label="expected")
    ax.set_ylabel("events per bin")
    time_axis(ax, result.clock)
    ax.legend()
    return ax
