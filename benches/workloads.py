"""The simulated Hawkes workloads: decay 1.5, and a uniformly drawn influence scaled to a spectral radius of 0.6."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from pointproc import Events, Hawkes
from pointproc.utils.checks import Floats

DECAY = 1.5
RADIUS = 0.6
SHRINK = 25  # a small run has this many times fewer events

# name: types, share of the pairs with any influence, events, sequences
WORKLOADS = {
    "W1": (1, 1.0, 1_000_000, 1),
    "W2": (4, 1.0, 1_000_000, 1),
    "W3": (10, 1.0, 1_000_000, 1),
    "W4": (100, 0.05, 1_000_000, 1),
    "W5": (4, 1.0, 400_000, 20_000),
    "W6": (4, 1.0, 1_000, 1),
}


def network(n_types: int, density: float = 1.0, seed: int = 0) -> tuple[Floats, Floats]:
    """A baseline, and an influence [source, target] in which about the share `density` of the pairs is not 0."""
    rng = np.random.default_rng(seed)
    influence = rng.uniform(size=(n_types, n_types)) * (rng.uniform(size=(n_types, n_types)) < density)
    return rng.uniform(0.3, 0.7, n_types), influence * RADIUS / np.abs(np.linalg.eigvals(influence)).max()


def time_for(model: Hawkes, n_events: float) -> float:
    """The end of a window in which this stationary model expects that many events, from an empty past."""
    baseline, influence = model.baseline_, model.influence_graph()
    rates = baseline
    for _ in range(100):
        rates = baseline + rates @ influence
    return float(n_events / rates.sum() + (1 - baseline.sum() / rates.sum()) / (1 - RADIUS) / DECAY)


@dataclass(eq=False)
class Workload:
    """The true model, on one thread, and events from it on [0, end]."""

    model: Hawkes
    end: float
    n_sequences: int = 1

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


@cache
def workload(name: str, small: bool = False) -> Workload:
    n_types, density, n_events, n_sequences = WORKLOADS[name]
    if small and name != "W6":
        n_events, n_sequences = n_events // SHRINK, max(n_sequences // SHRINK, 1)
    model = Hawkes.from_params(*network(n_types, density), DECAY, n_jobs=1)
    return Workload(model, time_for(model, n_events / n_sequences), n_sequences)
