"""A process as the simulations read it: edges from source types to target types."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pointproc._ext.sweep_inputs import run_numbers
from pointproc.hawkes.model.kernels.spline import Spline
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Codes, Floats, Ints


@dataclass(frozen=True)
class Edges:
    """Every term with any height, by source: those of source s are `start[s]:start[s + 1]`."""

    start: Ints
    targets: Codes
    rates: Floats
    heights: Floats
    children: Floats  # expected within the horizon, as a running sum within each source
    mean_children: float  # of an event, on average over the types

    @property
    def sources(self) -> Codes:
        return run_numbers(self.start)


@lru_cache(maxsize=2)
def edges_of(process: Process, span: float, horizon: float, joins_terms: bool) -> Edges:
    """If it `joins_terms`, a pair has one edge, whose lags are for the kernel to draw."""
    layout = process.layout
    rates, heights = (array.T[layout.by_source] for array in process.heights(span))  # [pair, term]
    children = heights * -np.expm1(-rates * horizon) / rates
    if joins_terms:
        children = children.sum(axis=1, keepdims=True)
        rates, heights = np.ones(children.shape), children
    return _edges(layout, rates, heights, children)


def _edges(layout: Layout, rates: Floats, heights: Floats, children: Floats) -> Edges:
    """From arrays [pair, term], with the pairs in the order of their sources."""
    is_live = heights != 0
    pairs = layout.by_source[np.nonzero(is_live)[0]]
    sources = layout.sources[pairs]
    start = np.searchsorted(sources, np.arange(layout.n_types + 1))
    running = np.concatenate([[0], np.cumsum(children[is_live])])
    within_source = running[1:] - running[start[sources]]
    mean_children = running[-1] / layout.n_types
    return Edges(start, layout.targets[pairs], rates[is_live], heights[is_live], within_source, mean_children)


def spline_edges(process: Process, spline: Spline, horizon: float) -> tuple[Edges, Ints]:
    """An edge for each weight, which is its height; and the slot of each."""
    heights = process.weights.T[process.layout.by_source]
    children = heights * spline.integral(np.array(horizon))
    return _edges(process.layout, np.ones(heights.shape), heights, children), np.nonzero(heights)[1].copy()
