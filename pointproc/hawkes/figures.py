"""A process in pictures. Matplotlib is imported only when one is drawn."""

from typing import TYPE_CHECKING

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.likelihood import diagnostics
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.process import Process

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GRID_POINTS = 2000  # about one for each pixel
MOST_CURVES = 8  # more types are drawn as their total
MOST_JUMPS = 10_000  # events whose jumps can still be told apart
MOST_MAPPED_TYPES = 1000


def intensity(process: Process, sequence: Events, n_jobs: int | None, ax: "Axes | None") -> "Axes":
    """The intensity over the window of one sequence."""
    from pointproc.base import plots

    shown, names = Timeline.under(process, sequence).events, process.type_labels
    grid = np.linspace(shown.starts[0], shown.ends[0], GRID_POINTS)
    if len(shown) <= MOST_JUMPS and len(names) <= MOST_CURVES:
        grid = np.sort(np.r_[grid, shown.times, np.nextafter(shown.times, np.inf)])
    values = diagnostics.at_times(process, shown, grid, False, n_jobs)
    if len(names) > MOST_CURVES:
        values, names = values.sum(axis=1), names[:1]
    return plots.intensity(grid, values, names, shown.times, shown.clock, ax)


def influence(process: Process, ax: "Axes | None") -> "Axes":
    """The matrix of expected children, for the types that have the most."""
    from pointproc.base import plots

    graph = process.layout.sparse(process.weights.sum(axis=0))
    shown = np.sort(np.argsort(-graph.sum(axis=1))[:MOST_MAPPED_TYPES])
    return plots.influence(graph[shown][:, shown].toarray(), process.type_labels[shown], ax)
