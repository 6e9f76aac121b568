"""Large simulations with one decay and a constant baseline, which come out in the order of time and need no sort."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pointproc._ext.pending import Stretches, alias_table
from pointproc.hawkes.forecasting.edges import Edges
from pointproc.hawkes.model.process import Process
from pointproc.utils import limits
from pointproc.utils.checks import Codes, Floats, Ints

FEWEST_EVENTS = 100_000  # with fewer, the tables cost more than the sort
EVENTS_PER_ENTRY = 4  # the least for each entry of the tables, for the same reason
MOST_TYPES = 60_000  # a type takes 16 bits
MOST_CHILDREN = 100.0  # expected of one event; the chance of having none must not underflow
MOST_RADIUS = 0.99  # beyond it, the sizes of clusters vary too much to set room aside
FEWEST_IMMIGRANTS = FEWEST_EVENTS * (1 - MOST_RADIUS)
IMMIGRANTS_PER_WAIT = (1e-3, 1e8)  # within which their rate is exact enough, and fits, as an integer of the core
GENERATIONS = 12  # after which each is taken to shrink by the spectral radius
TASK_EVENTS = 50_000
MOST_TASKS = 256
CLUSTER_LIVES = 20  # the least length of a stretch, so that few descendants fall into later ones
SPARE_DEVIATIONS = 6  # of a task's number of events, for which there is room at the first try


@dataclass(frozen=True)
class InOrder:
    """Sequences that start empty, and last from `start` to `end`."""

    process: Process
    edges: Edges
    start: float
    end: float
    n_sequences: int

    @property
    def _decay(self) -> float:
        return float(self.edges.rates[0])

    @property
    def _immigration(self) -> float:
        return float(self.process.baseline.sum())

    @property
    def _children(self) -> Floats:
        """By type, the expected children of an event."""
        return np.bincount(self.edges.sources, self.edges.heights, self.process.layout.n_types) / self._decay

    def _expected(self) -> float:
        """About the number of events, or more if the window is short beside a cluster's life."""
        edges, radius = self.edges, self.process.spectral_radius
        generation, rate, sources = self.process.baseline[0], 0.0, edges.sources
        for _ in range(GENERATIONS):
            rate += generation.sum()
            generation = np.bincount(edges.targets, generation[sources] * edges.heights, len(generation)) / self._decay
        return float(rate + generation.sum() / (1 - radius)) * (self.end - self.start) * self.n_sequences

    def _shape_of_tables(self) -> tuple[int, int, int]:
        """[parent's type or the immigrants, type, its children], up to where the chance of more is below 1e-19."""
        n_types, most = self.process.layout.n_types, float(self._children.max())
        widest = max(int(np.diff(self.edges.start).max()), int(np.count_nonzero(self.process.baseline)))
        return n_types + 1, widest, int(most + 10 * math.sqrt(most) + 11)

    def suits(self) -> bool:
        """Whether the process is of this kind, and the simulation large enough to gain."""
        edges, immigrants = self.edges, self._immigration * (self.end - self.start) * self.n_sequences
        if not len(edges.rates) or np.ptp(edges.rates):
            return False
        if not IMMIGRANTS_PER_WAIT[0] < self._immigration / self._decay < IMMIGRANTS_PER_WAIT[1]:
            return False
        if self.process.layout.n_types > MOST_TYPES or self._children.max() > MOST_CHILDREN:
            return False
        fewest = max(FEWEST_EVENTS, EVENTS_PER_ENTRY * math.prod(self._shape_of_tables()))
        if immigrants < fewest * (1 - MOST_RADIUS) or self.process.spectral_radius > MOST_RADIUS:
            return False
        return fewest <= self._expected() <= limits.MAX_SIMULATED_EVENTS

    def _table(self) -> NDArray[np.uint64]:
        """The joint law of an event's type and its number of children, for each type of parent and for immigrants."""
        edges, baseline = self.edges, self.process.baseline[0]
        n_rows, widest, n_counts = self._shape_of_tables()
        types, shares = np.zeros((n_rows, widest), np.uint32), np.zeros((n_rows, widest))
        places = edges.sources, np.arange(len(edges.targets)) - edges.start[edges.sources]
        types[places], shares[places] = edges.targets, edges.heights
        arriving = np.flatnonzero(baseline)
        types[-1, : len(arriving)], shares[-1, : len(arriving)] = arriving, baseline[arriving]
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(float).tiny)

        means, counts = self._children[:, None], np.arange(n_counts, dtype=np.uint32)
        poisson = np.cumprod(np.hstack([np.exp(-means), means / counts[1:]]), axis=1)
        size = widest * n_counts
        shape = n_rows, 1 << (size - 1).bit_length()
        chances, outcomes = np.zeros(shape), np.zeros(shape, np.uint32)
        chances[:, :size] = (shares[..., None] * poisson[types]).reshape(n_rows, size)
        outcomes[:, :size] = (types[..., None] | counts << 16).reshape(n_rows, size)
        return alias_table(chances, outcomes)

    def run(
        self, rng: np.random.Generator, n_threads: int, check_size: Callable[[float], None]
    ) -> tuple[Floats, Codes, Ints]:
        """The times, the types and the offsets of the sequences."""
        expected, damping = self._expected(), 1 - self.process.spectral_radius
        wanted_tasks = int(min(max(expected / TASK_EVENTS, 1), MOST_TASKS))
        cluster_lives = (self.end - self.start) * self._decay * damping
        n_cuts = int(max(min(wanted_tasks / self.n_sequences, cluster_lives / CLUSTER_LIVES), 1))
        n_stretches = self.n_sequences * n_cuts
        per_task = -(-n_stretches // wanted_tasks)
        n_tasks = -(-n_stretches // per_task)

        seeds = rng.integers(2**64, size=(n_tasks, 4), dtype=np.uint64)
        cuts = np.linspace(self.start, self.end, n_cuts + 1)
        stretches = Stretches(self._immigration, self._decay, self._table(), cuts, self.n_sequences, per_task, seeds)
        mean = expected / n_stretches * per_task
        capacity = int(mean + SPARE_DEVIATIONS * math.sqrt(mean) / damping)
        while (found := stretches.run(capacity, n_threads)) is None:
            check_size(n_tasks * capacity / 2)
            capacity *= 2
        check_size(len(found[0]))
        return found
