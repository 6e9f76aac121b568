"""How a process came by its numbers, and what that does to a test of it."""

from dataclasses import dataclass

import numpy as np

from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Floats

# A score's variance is off by about as much as the intensity is; this many standard errors of that are allowed for.
INTENSITY_ERRORS = 1.5


@dataclass(frozen=True)
class Origin:
    """The default is that of a process whose numbers were given."""

    n_events: int = 0  # that it was fitted to
    n_parameters: int = 0
    is_same_events: bool = False  # whether those are the ones now tested
    chose_kernel: bool = False
    chose_background: bool = False
    is_part: bool = False  # whether only some of the same events are tested, as on a cluster

    @property
    def is_held_out(self) -> bool:
        return bool(self.n_events) and not self.is_same_events

    @property
    def error(self) -> float:
        """About the relative variance of the intensity on other events, from the errors of the estimates."""
        return self.n_parameters / self.n_events if self.is_held_out else 0.0

    def doubt(self, n_tested: float) -> float:
        """The factor by which the errors of the estimates widen the variance of their own scores on other events."""
        return 1 + n_tested / self.n_events if self.is_held_out else 1.0

    def doubt_of_others(self, n_tested: float) -> float:
        """The same for a score from which they are projected out."""
        return min(1 + INTENSITY_ERRORS * float(np.sqrt(self.error)), self.doubt(n_tested))

    def estimates(self, process: Process) -> tuple[Floats, Floats]:
        """By type: the estimated weights above 0; and its share of the other estimates, such as levels by sequence."""
        layout, shape = process.layout, process.shape
        if not self.n_events:
            return np.zeros(layout.n_types), np.zeros(layout.n_types)
        n_levels = sum(np.size(shape.values[name]) for name, each in shape.parameters.items() if each.per_sequence)
        n_others = max(self.n_parameters - layout.size, n_levels)
        weights = np.bincount(layout.row_targets, process.theta > 0, layout.n_types)
        return np.asarray(weights, dtype=float), np.full(layout.n_types, n_others / layout.n_types)
