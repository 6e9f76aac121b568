"""Simulated inputs: Hawkes processes with a uniformly drawn influence, and labelled posts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from pointproc import Events, Hawkes
from pointproc.utils.checks import Floats, Ints

DECAY = 1.5
RADIUS = 0.6


def network(n_types: int, density: float = 1.0, seed: int = 0, radius: float = RADIUS) -> tuple[Floats, Floats]:
    """A baseline, and an influence [source, target] in which about the share `density` of the pairs is not 0."""
    rng = np.random.default_rng(seed)
    while True:  # a network without a cycle has a radius of 0, whatever its scale
        influence = rng.uniform(size=(n_types, n_types)) * (rng.uniform(size=(n_types, n_types)) < density)
        if drawn_radius := np.abs(np.linalg.eigvals(influence)).max():
            return rng.uniform(0.3, 0.7, n_types), influence * radius / drawn_radius


def time_for(model: Hawkes, n_events: float, radius: float = RADIUS, decay: float = DECAY) -> float:
    """The end of a window in which this stationary model expects that many events, from an empty past."""
    baseline, influence = model.baseline_, model.influence_graph()
    rates = baseline
    for _ in range(100):
        rates = baseline + rates @ influence
    return float(n_events / rates.sum() + (1 - baseline.sum() / rates.sum()) / (1 - radius) / decay)


@dataclass(eq=False)
class Workload:
    """The true model, on one thread, and events from it on [0, end]."""

    model: Hawkes
    end: float
    n_sequences: int = 1
    decay: float = DECAY

    @cached_property
    def events(self) -> Events:
        """Built as a user would, so that nothing which the simulator knows is carried over."""
        return Events(**self.columns)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The arguments of `Events`: plain arrays, in the order of sequence and time."""
        drawn = self.model.simulate(self.end, self.n_sequences, seed=1)
        columns = {"times": drawn.times, "types": drawn.types, "marks": drawn.marks, "window": (0, self.end)}
        if self.n_sequences > 1:
            columns |= {"sequences": drawn.sequences, "sequence_labels": drawn.sequence_labels}
        return columns

    @cached_property
    def lists(self) -> list[list[Floats]]:
        """[sequence][type]: sorted times, as the peers take them."""
        return to_lists(self.columns, self.n_types, self.n_sequences)

    @property
    def n_types(self) -> int:
        return len(self.model.type_labels_)


def to_lists(columns: dict[str, Any], n_types: int, n_sequences: int) -> list[list[Floats]]:
    """The peers' input from the columns, by the quickest way that we know in NumPy."""
    times, keys = columns["times"], columns["types"] + n_types * columns.get("sequences", 0)
    if n_types * n_sequences == 1:
        return [[times.copy()]]
    ordered = times[np.argsort(keys.astype(np.min_scalar_type(n_types * n_sequences)), kind="stable")]
    edges = [0, *np.cumsum(np.bincount(keys, minlength=n_types * n_sequences)).tolist()]
    parts = [ordered[start:stop] for start, stop in pairwise(edges)]
    return [parts[first : first + n_types] for first in range(0, len(parts), n_types)]


def posts(n: int, n_words: int = 860, length: float = 12, seed: int = 0) -> tuple[Floats, Ints, Ints]:
    """Counts of about `length` words each, a label that they predict, and a thread, of about 17 posts."""
    rng = np.random.default_rng(seed)
    frequency = 1 / (np.arange(n_words) + 10)
    X = rng.multinomial(1 + rng.poisson(length - 1, n), frequency / frequency.sum()).astype(float)
    thread = np.unique(rng.integers(0, n // 17, n), return_inverse=True)[1]
    weights = 0.3 * rng.normal(size=n_words) + 0.15 * rng.normal(size=(thread.max() + 1, n_words))
    return X, ((X * weights[thread]).sum(axis=1) + rng.normal(size=n) > 0.5).astype(int), thread
