"""A process in pictures. Matplotlib is imported only when one is drawn."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.likelihood import diagnostics
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model import curves, intervals
from pointproc.hawkes.model.kernels.base import Terms
from pointproc.hawkes.model.posterior import Posterior
from pointproc.hawkes.model.process import Process
from pointproc.utils import units
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GRID_POINTS = 2000  # about one for each pixel
MOST_CURVES = 8  # more types are drawn as their total
MOST_JUMPS = 10_000  # events whose jumps can still be told apart
MOST_MAPPED_TYPES = 1000
KERNEL_POINTS = 200
DELAY_POINTS = 600  # a narrow peak takes only a few of them
DELAY_MARGIN = 1.2  # by which the lags drawn pass those of nearly all children
MOST_KERNELS = 6  # pairs whose curves are drawn
SHOWN_CHILDREN = 0.99  # the share of them that come within the lags drawn
LINEAR_RANGE = 20  # in median waits: a kernel that lasts longer is drawn on logarithmic axes
UNEXCITED_WAITS = (0.1, 5.0)  # in the posterior's median waits: the lags drawn if no excitation was found
EVENTS_PER_BAR = 25  # in the histogram behind the background
MOST_BARS = 100
RATIO_BARS = 25
WINDOW_WAITS = 100  # mean waits for a child: the window that is drawn for a model without data


def intensity(process: Process, sequence: Events, n_jobs: int | None, ax: "Axes | None") -> "Axes":
    """The intensity over the window of one sequence."""
    shown = Timeline.under(process, sequence).events
    return intensity_curves(shown, lambda grid: diagnostics.at_times(process, shown, grid, False, n_jobs), ax)


def intensity_curves(shown: Events, intensity_at: Callable[[Floats], Floats], ax: "Axes | None") -> "Axes":
    """An intensity [time, type] over the window of one sequence, which has the model's types."""
    from pointproc.base import plots

    names = shown.type_labels
    grid = np.linspace(shown.starts[0], shown.ends[0], GRID_POINTS)
    if len(shown) <= MOST_JUMPS and len(names) <= MOST_CURVES:
        grid = np.sort(np.r_[grid, shown.times, np.nextafter(shown.times, np.inf)])
    values = intensity_at(grid)
    if len(names) > MOST_CURVES:
        values, names = values.sum(axis=1), names[:1]
    return plots.intensity(grid, values, names, shown.times, shown.clock, ax)


def influence(process: Process, ax: "Axes | None") -> "Axes":
    """The matrix of expected children, for the types that have the most."""
    from pointproc.base import plots

    graph = process.layout.sparse(process.weights.sum(axis=0))
    shown = np.sort(np.argsort(-graph.sum(axis=1))[:MOST_MAPPED_TYPES])
    return plots.influence(graph[shown][:, shown].toarray(), process.type_labels[shown], ax)


def _pairs_to_draw(process: Process, posterior: Posterior | None) -> Ints:
    """Those with the most children. If none has any, the first few: their bands tell what cannot be excluded."""
    children = process.weights.sum(axis=0)
    strongest = np.argsort(-children, kind="stable")[:MOST_KERNELS]
    return strongest[children[strongest] > 0] if children.any() or posterior is None else strongest


def _lags_to_draw(process: Process, posterior: Posterior | None, pairs: Ints) -> tuple[Floats, bool]:
    """Those within which nearly all children of these pairs come, and whether they need a logarithmic axis."""
    if (spline := process.shape.kernel.spline) is not None:
        last = spline.mixed(process.weights[:, pairs].sum(axis=1)).quantile(SHOWN_CHILDREN)
        return np.linspace(0, DELAY_MARGIN * last, DELAY_POINTS)[1:], False  # at 0, a gamma law may be infinite
    longest = process.shape.kernel.counted_lags
    rates, heights = (array[:, pairs].ravel() for array in process.heights(longest))
    if not heights.any() and posterior is not None:  # the estimated kernel then means nothing
        wait = float(np.median(intervals.median_wait(posterior).values))
        return wait * np.linspace(*UNEXCITED_WAITS, KERNEL_POINTS), False
    terms = Terms(rates, heights) if heights.any() else process.shape.kernel.as_arrays(longest)
    first, median, last = (terms.quantile(share, longest) for share in (1 - SHOWN_CHILDREN, 0.5, SHOWN_CHILDREN))
    if last > LINEAR_RANGE * median:
        return np.geomspace(first, last, KERNEL_POINTS), True
    return np.linspace(0, last, KERNEL_POINTS), False


def kernel(
    process: Process, posterior: Posterior | None, lags: Floats | None, level: float, ax: "Axes | None"
) -> "Axes":
    """The kernel's curve for the strongest pairs, each within its band."""
    from pointproc.base import plots

    pairs, is_logarithmic = _pairs_to_draw(process, posterior), False
    if lags is None:
        lags, is_logarithmic = _lags_to_draw(process, posterior, pairs)
    names, layout = process.type_labels, process.layout
    labels = [f"{names[layout.sources[pair]]} \u2192 {names[layout.targets[pair]]}" for pair in pairs]
    band = None if posterior is None else intervals.kernel_ends(posterior, lags, level, pairs)
    values, unit = curves.kernel_at(process, lags, pairs), process.clock.unit
    shown_unit = None if unit is None else units.plain_unit(float(np.median(lags)), unit)
    scale = 1.0 if unit is None or shown_unit is None else units.UNITS[unit] / units.UNITS[shown_unit]

    ax = plots.curves(lags * scale, values, band, labels if len(names) > 1 else [], ax)
    ax.set(xlabel=f"lag ({shown_unit})" if unit else "lag", ylabel=f"added {plots.rate_label(process.clock)}")
    if is_logarithmic:
        ax.set(xscale="log", yscale="log", ylim=(values.sum(axis=1).min() / 10, None))
    return ax


def background(
    process: Process, posterior: Posterior | None, sequence: Events, level: float, ax: "Axes | None"
) -> "Axes":
    """The background over the window of one sequence, in front of the rate of all its events."""
    from pointproc.base import plots

    timeline, names = Timeline.under(process, sequence), process.type_labels
    shown = timeline.events
    grid = np.linspace(shown.starts[0], shown.ends[0], GRID_POINTS)

    def rates_of(each: Process) -> Floats:
        baseline = each.shape.baseline
        rates = baseline.rates_at(each.baseline, grid, timeline.windows(baseline).anchors)
        return rates if len(names) <= MOST_CURVES else rates.sum(axis=1, keepdims=True)

    band = None if posterior is None else intervals.curve(posterior, rates_of).ends(level)
    labels = list(map(str, names)) if 1 < len(names) <= MOST_CURVES else ["background"]
    ax = plots.axes(ax)
    if len(shown):
        n_bars = int(np.clip(len(shown) // EVENTS_PER_BAR, 1, MOST_BARS))
        counts, edges = np.histogram(shown.times, n_bars, (grid[0], grid[-1]))
        ax.stairs(counts / np.diff(edges), shown.clock.to_datetimes(edges), fill=True, color="0.9", label="all events")
    plots.curves(shown.clock.to_datetimes(grid), rates_of(process), band, labels, ax)
    ax.set_ylabel(plots.rate_label(shown.clock))
    plots.time_axis(ax, shown.clock)
    return ax


def branching_ratio(posterior: Posterior, level: float, ax: "Axes") -> "Axes":
    """Its posterior, with the estimate and its interval. For one type this says more than a matrix of one entry."""
    radius = intervals.drawn(posterior, "spectral_radius")
    lower, upper = radius.interval(level)
    reach = (upper - lower) / 4 if upper < np.inf else 0.0
    shown = max(lower - reach, 0), min(upper + reach, radius.values[np.isfinite(radius.values)].max(initial=lower))
    ax.hist(radius.values, RATIO_BARS, range=shown, color="C0", alpha=0.4)
    ax.axvspan(lower, min(upper, shown[1]), color="0.9", zorder=0, label=f"{level:.0%} interval")
    ax.axvline(posterior.estimate.spectral_radius, color="C0", label="estimate")
    ax.set(xlabel="branching ratio", ylabel="posterior draws")
    ax.legend(fontsize="small")
    return ax


def reproduction(
    process: Process, posterior: Posterior | None, times: Floats, level: float, ax: "Axes | None"
) -> "Axes":
    """The reproduction number of parents at these times, and the line at 1."""
    from pointproc.base import plots

    def numbers_of(each: Process) -> Floats:
        return curves.reproduction_at(each, times)[:, None]

    band = None if posterior is None else intervals.curve(posterior, numbers_of).ends(level)
    ax = plots.curves(process.clock.to_datetimes(times), numbers_of(process), band, [], ax)
    ax.axhline(1, color="0.5", linestyle=":")
    ax.set_ylabel("children of an event")
    plots.time_axis(ax, process.clock)
    return ax


def overview(panels: Sequence[tuple[str, Callable[["Axes"], object]]], ax: "Axes | None") -> "Axes":
    """Titled panels: the first in `ax`, which shrinks to make room for a row of the others below it."""
    from pointproc.base import plots

    first = plots.axes(ax, size=(11, 6.5))
    place = first.get_subplotspec()
    if place is None:
        raise InputError("ax must be a subplot, since the figure's panels take its place in the grid.")
    grid = place.subgridspec(2, len(panels) - 1)
    first.set_subplotspec(grid[0, :])
    others = [first.figure.add_subplot(grid[1, column]) for column in range(len(panels) - 1)]
    for (title, draw), axes in zip(panels, [first, *others], strict=True):
        draw(axes)
        axes.set_title(plots.literal(title), loc="left")
    return first
