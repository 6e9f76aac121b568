"""Which entries of theta the shrinkage moves, and how they are grouped."""

import numpy as np

from pointproc.hawkes.fitting.plan import Plan
from pointproc.utils.checks import Floats, Ints


class Unknowns:
    """The entries of theta that are free to move. Entries that no event bears on are not."""

    def __init__(self, plan: Plan, cost: Floats, counts: Floats) -> None:
        layout = plan.layout
        self.layout, self.rules, self.counts = layout, plan.rules, counts
        self.low, self.high = plan.rules.limits(layout)
        is_free = (self.low < self.high) & (cost > 0)
        self.slots, self.pairs = np.nonzero(is_free[layout.weight_index])
        self.sources, self.targets = layout.sources[self.pairs], layout.targets[self.pairs]
        self.weights: Ints = layout.weight_index[self.slots, self.pairs]
        self.rates: Ints = layout.baseline_index[is_free[layout.baseline_index]]
        self.rate_targets = layout.row_targets[self.rates]
        self.has_free_rate = np.bincount(self.rate_targets, minlength=layout.n_types) > 0  # by target
        self.n_pairs = int(is_free[layout.weight_index].any(axis=0).sum())
        self.source_counts = counts[self.sources] + 1  # the 1 for a source that is seen only in the history
        self.is_between = self.sources != self.targets
        # Weights that are alike, and share a prior: those of one slot, on the diagonal or off it.
        keys = 2 * self.slots + self.is_between
        self.groups: list[Ints] = [np.flatnonzero(keys == key) for key in np.flatnonzero(np.bincount(keys))]
        columns = np.arange(layout.size) - layout.row_start[layout.row_targets]
        self.diagonal_request = columns.astype(np.int32), layout.row_start, layout.row_start, True

    def by_target(self, values: Floats) -> Floats:
        """Sums of values that are laid out as theta."""
        return np.add.reduceat(values, self.layout.row_start[:-1])

    def over_sources(self, values: Floats) -> Floats:
        """Sums by target of values by free weight."""
        return np.asarray(np.bincount(self.targets, values, self.layout.n_types), dtype=float)

    def by_slot_and_pair(self, values: Floats) -> Floats:
        """Values by free weight as [slot, pair], with 0 for the others."""
        table = np.zeros(self.layout.weight_index.shape)
        table[self.slots, self.pairs] = values
        return table

    def exposures(self, cost: Floats) -> Floats:
        """By free rate: the cost of all its target's free rates."""
        return np.asarray(np.bincount(self.rate_targets, cost[self.rates])[self.rate_targets], dtype=float)

    def clipped(self, theta: Floats) -> Floats:
        return np.minimum(np.maximum(theta, self.low), self.high)
