"""The intensities of several processes at a sample of the events, which is all that a choice of model looks at."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.model.kernels.exponential import Exponential
from pointproc.hawkes.model.process import Process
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


def measure(likelihoods: Sequence[Likelihood], thetas: Sequence[Floats], rows: Ints) -> tuple[Floats, Floats, Floats]:
    """The `intensities`, `ratios` and `children` of one timeline. `rows` count its history too."""
    scored = likelihoods[0].timeline.scored
    intensities, ratios = np.empty((len(thetas), len(rows))), np.empty(len(thetas))
    children = np.empty((len(thetas), likelihoods[0].layout.n_types))
    for position, (likelihood, theta) in enumerate(zip(likelihoods, thetas, strict=True)):
        found, layout = likelihood.intensities(theta), likelihood.layout
        if position == 0:
            inverse = 1 / found if scored is None else np.divide(1, found, out=np.zeros(len(found)), where=scored)
        intensities[position], ratios[position] = found[rows], found @ inverse
        by_pair = (theta * likelihood.cost)[layout.weight_index].sum(axis=0)
        children[position] = np.bincount(layout.targets, by_pair, layout.n_types)
    return intensities, ratios, children
