"""Matplotlib drawings shared by the models. Imported only when something is drawn."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.utils.checks import Floats
from pointproc.utils.control_characters import one_line

_MOST_EVENT_TICKS = 5000
_MOST_NAMED_TYPES = 20  # on the axes of a heat map
_MOST_UPRIGHT_NAMES = 6
_MOST_TYPES_WITH_FIGURES = 8
_MOST_QUANTILES = 2000


def axes(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """`ax`, or the axes of a new pyplot figure of this size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def literal(label: object) -> str:
    """A user's label as text that Matplotlib does not read as mathematics."""
    return one_line(label).replace("$", r"\$")


def time_axis(ax: Axes, clock: Clock) -> None:
    """Label the x axis for times that were drawn as `clock.to_datetimes(times)`."""
    if clock.origin is None:
        ax.set_xlabel(f"time ({clock.unit})" if clock.unit else "time")
        return
    from matplotlib import dates

    if clock.zone is not None:
        ax.set_xlabel("UTC")
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]


def rate_label(clock: Clock) -> str:
    """For an axis of intensities."""
    return f"events per {clock.unit[:-1]}" if clock.unit else "intensity"


def curves(x: Any, values: Floats, band: tuple[Floats, Floats] | None, labels: list[str], ax: Axes | None) -> Axes:
    """Curves `values[point, curve]` above 0, each within its band, with a legend if they have labels."""
    ax = axes(ax)
    lines = [ax.plot(x, curve, color=f"C{number}", linewidth=1.2)[0] for number, curve in enumerate(values.T)]
    if band is not None:
        for number, (lower, upper) in enumerate(zip(band[0].T, band[1].T, strict=True)):
            ax.fill_between(x, lower, upper, color=f"C{number}", alpha=0.2, linewidth=0)
    if labels:
        drawn, names = ax.get_legend_handles_labels()
        ax.legend([*lines, *drawn], [*map(literal, labels), *names], fontsize="small", loc="upper right")
    ax.margins(x=0)
    ax.set_ylim(bottom=0)
    return ax


def intensity(grid: Floats, values: Floats, names: Labels, times: Floats, clock: Clock, ax: Axes | None) -> Axes:
    """Curves `values[point, name]` over `grid`, above a tick for each event if they are few."""
    ax = axes(ax)
    lines = ax.plot(clock.to_datetimes(grid), values, linewidth=0.8)
    if len(times) <= _MOST_EVENT_TICKS:
        ticks = clock.to_datetimes(times)
        ax.plot(ticks, np.full(len(times), 0.015), "k|", markersize=5, alpha=0.3, transform=ax.get_xaxis_transform())
    if len(names) > 1:
        ax.legend(lines, map(literal, names), title="type", fontsize="small")
    ax.set_ylabel(rate_label(clock))
    time_axis(ax, clock)
    return ax


def influence(matrix: Floats, names: Labels, ax: Axes | None, is_signed: bool = False) -> Axes:
    """A heat map of `matrix[source, target]`."""
    ax = axes(ax)
    largest = np.abs(matrix).max() or 1
    image = ax.imshow(matrix, vmin=-largest if is_signed else 0, vmax=largest, cmap="RdBu" if is_signed else "Blues")
    ax.figure.colorbar(image, ax=ax, label="integral of the kernel" if is_signed else "expected children")
    if len(names) <= _MOST_NAMED_TYPES:
        ax.set_xticks(range(len(names)), map(literal, names), rotation=90 if len(names) > _MOST_UPRIGHT_NAMES else 0)
        ax.set_yticks(range(len(names)), map(literal, names))
    if len(names) <= _MOST_TYPES_WITH_FIGURES:
        for (source, target), value in np.ndenumerate(matrix):
            colour = "white" if abs(value) > largest / 2 else "black"
            ax.text(target, source, f"{value:.2f}", ha="center", va="center", color=colour)
    ax.set(xlabel="target", ylabel="source")
    return ax


def quantiles(residuals: Floats, ax: Axes | None) -> Axes:
    """Quantiles of `residuals` against the unit exponential's, dense in the tail."""
    ax = axes(ax)
    n = len(residuals)
    ranks = n - np.unique(np.rint(np.geomspace(1, n, _MOST_QUANTILES)).astype(int))
    ax.plot(-np.log1p(-(ranks + 0.5) / n), np.sort(residuals)[ranks], ".", markersize=3)
    ax.axline((0, 0), slope=1, color="black", linewidth=0.8)
    ax.set(xlabel="unit exponential quantile", ylabel="residual quantile")
    return ax


def forecast(
    edges: Floats, mean: Floats, band: tuple[Floats, Floats], level: float, clock: Clock, ax: Axes | None
) -> Axes:
    """Expected counts per bin, inside the `band` that has this probability."""
    ax = axes(ax)
    lower, upper = band
    edges = clock.to_datetimes(edges)
    ax.stairs(upper, edges, baseline=lower, fill=True, alpha=0.25, color="C0", label=f"{level:.0%} interval")
    ax.stairs(mean, edges, baseline=None, color="C0", label="expected")
    ax.set_ylabel("events per bin")
    time_axis(ax, clock)
    ax.legend()
    return ax
