"""The intensities of several processes at a sample of the events, which is all that a choice of model looks at."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.model.kernels.exponential import Exponential
from pointproc.hawkes.model.process import Process
from pointproc.utils import parallel
from pointproc.utils.checks import Floats, Ints


def sampled_rows(n_events: int, n_rows: int) -> Ints:
    """All events if they are few; else one, at a fixed random place, from each of `n_rows` equal runs.

    So a count over any stretch of time is nearly exact.
    """
    if n_events <= n_rows:
        return np.arange(n_events)
    places = np.arange(n_rows) + np.random.default_rng(0).random(n_rows)
    return (places * (n_events / n_rows)).astype(np.int64)


def with_exponential(process: Process, rate: float, weights: Floats) -> Process:
    """A probe for another time scale: these weights by pair under one exponential, and no immigrants."""
    layout = process.layout.with_slots(1)
    shape = replace(process.shape, kernel=Exponential(np.array(rate)))
    return replace(process, layout=layout, shape=shape, theta=layout.pack(0, weights))


def _sum_of_ratios(likelihood: Likelihood, above: Floats, below: Floats) -> float:
    """Over the scored events."""
    scored = likelihood.timeline.scored

    def of_block(rows: slice) -> float:
        if scored is None:
            return float((above[rows] / below[rows]).sum())
        kept = scored[rows]  # an event of the history may have an intensity of 0
        return float((above[rows][kept] / below[rows][kept]).sum())

    return sum(parallel.by_blocks(of_block, len(above), likelihood.n_threads))


def measure(likelihoods: Sequence[Likelihood], thetas: Sequence[Floats], rows: Ints) -> tuple[Floats, Floats, Floats]:
    """The `intensities`, `ratios` and `children` of one timeline. `rows` count its history too."""
    of_fit = np.zeros(0)
    intensities, ratios = np.empty((len(thetas), len(rows))), np.empty(len(thetas))
    children = np.empty((len(thetas), likelihoods[0].layout.n_types))
    for position, (likelihood, theta) in enumerate(zip(likelihoods, thetas, strict=True)):
        found, layout = likelihood.intensities(theta), likelihood.layout
        of_fit = found if position == 0 else of_fit
        intensities[position], ratios[position] = found[rows], _sum_of_ratios(likelihood, found, of_fit)
        by_pair = (theta * likelihood.cost)[layout.weight_index].sum(axis=0)
        children[position] = np.bincount(layout.targets, by_pair, layout.n_types)
    return intensities, ratios, children
