"""A process with a link in pictures. Matplotlib is imported only when one is drawn."""

from typing import TYPE_CHECKING

import numpy as np

from pointproc.events import Events
from pointproc.hawkes import figures as linear
from pointproc.hawkes.nonlinear import diagnostics
from pointproc.hawkes.nonlinear.posterior import Posterior
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.utils.checks import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BACKGROUND_POINTS = 600
LINEAR_RANGE = 10  # in usual rates: a higher peak would hide all inhibition on a linear axis


def kernel(
    process: LinkedProcess, posterior: Posterior | None, lags: Floats | None, level: float, ax: "Axes | None"
) -> "Axes":
    """What one event adds to an intensity at its mean rate, for the pairs that stand out most, each within its band.

    The data determine that much better than the kernel, which goes with the link's scale. The two have the same sign.
    """
    from pointproc.base import plots

    sizes = np.abs(process.kernel_at(process.lags) if posterior is None else posterior.kernel_scores).sum(axis=0)
    strongest = np.argsort(-sizes, axis=None, kind="stable")[: linear.MOST_KERNELS]
    sources, targets = np.unravel_index(strongest[process.wiring.allowed.ravel()[strongest]], sizes.shape)
    is_logarithmic = lags is None and len(process.rates) > 1
    if lags is None:
        lags = process.lags if is_logarithmic else np.linspace(0, process.lags[-1], len(process.lags))

    usual = process.mean_background if posterior is None else posterior.mean_rates

    def curves(each: LinkedProcess, at: Floats) -> Floats:
        return each.response(at, sources, targets, usual)

    names, unit = process.type_labels, process.clock.unit
    labels = [f"{names[source]} \u2192 {names[target]}" for source, target in zip(sources, targets, strict=True)]
    band = None if posterior is None else posterior.band(curves, lags, level)
    ax = plots.curves(lags, curves(process, lags), band, labels if len(names) > 1 else [], ax)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.autoscale(axis="y")
    if curves(process, lags).max(initial=0) > LINEAR_RANGE * usual.max():
        ax.set_yscale("symlog", linthresh=usual.max())
    what = f"added {plots.rate_label(process.clock)}"
    ax.set(xlabel=f"lag ({unit})" if unit else "lag", ylabel=what, xscale="log" if is_logarithmic else "linear")
    return ax


def influence(process: LinkedProcess, ax: "Axes | None") -> "Axes":
    """The matrix of the kernels' integrals."""
    from pointproc.base import plots

    return plots.influence(process.components.sum(axis=0), process.type_labels, ax, is_signed=True)


def background(
    process: LinkedProcess, posterior: Posterior | None, window: list[float], level: float, ax: "Axes"
) -> "Axes":
    """The intensity when no event is remembered."""
    from pointproc.base import plots

    names, grid = process.type_labels, np.linspace(window[0], window[1], BACKGROUND_POINTS)

    def curves(each: LinkedProcess, at: Floats) -> Floats:
        rates = each.background_at(at)
        return rates if len(names) <= linear.MOST_CURVES else rates.sum(axis=1, keepdims=True)

    band = None if posterior is None else posterior.band(curves, grid, level)
    labels = list(map(str, names)) if 1 < len(names) <= linear.MOST_CURVES else []
    ax = plots.curves(process.clock.to_datetimes(grid), curves(process, grid), band, labels, ax)
    ax.set_ylabel(plots.rate_label(process.clock))
    plots.time_axis(ax, process.clock)
    return ax


def intensity(process: LinkedProcess, sequence: Events, n_jobs: int | None, ax: "Axes | None") -> "Axes":
    """The intensity over the window of one sequence."""
    shown = diagnostics.timeline_under(process, sequence).events
    return linear.intensity_curves(shown, lambda grid: diagnostics.at_times(process, shown, grid, False, n_jobs), ax)
