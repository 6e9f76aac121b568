"""What is known of a data set without looking at its events, which may lie on other machines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.gaps import NO_GAPS, Gaps, Spans
from pointproc.events.labels import Labels
from pointproc.utils.checks import Floats, Ints


@dataclass(frozen=True, eq=False)
class Outline:
    """The labels, windows and sizes of a data set, named as in `Events`.

    `origins` are the times at which the sequences began, which is before their `starts` if they have a history.
    """

    clock: Clock
    type_labels: Labels
    sequence_labels: Labels
    offsets: Ints
    starts: Floats
    ends: Floats
    origins: Floats
    has_sequence_labels: bool = True
    n_history: int = 0
    gaps: Gaps = NO_GAPS

    @cached_property
    def watched(self) -> Spans:
        """The stretches of the windows that lie outside the unobserved spans."""
        return self.gaps.watched(self.sequence_labels, self.starts, self.ends)

    @property
    def watched_times(self) -> Floats:
        """For how long each sequence was watched."""
        return self.watched.by_sequence(self.watched.ends - self.watched.starts)

    @property
    def n_events(self) -> int:
        return int(self.offsets[-1])

    @property
    def window(self) -> tuple[float, float]:
        """The earliest start and the latest end."""
        return float(self.starts.min()), float(self.ends.max())

    def describe(self) -> str:
        """The counts and the window in one line."""
        parts = ["1 event" if self.n_events == 1 else f"{self.n_events:,} events"]
        for noun, labels in (("types", self.type_labels), ("sequences", self.sequence_labels)):
            if len(labels) != 1:
                parts.append(f"{len(labels):,} {noun}")
        if self.n_history:
            parts.append(f"{self.n_history:,} more as history")
        if self.gaps and (hidden := self.watched.between(self.starts, self.ends).length):
            parts.append(f"{100 * hidden / (self.ends - self.starts).sum():.3g}% of the time unobserved")
        if not len(self.starts):
            return ", ".join(parts)
        span = " to ".join(map(self.clock.show, self.window))
        if np.ptp(self.starts) or np.ptp(self.ends):
            return f"{', '.join(parts)}; a window for each sequence, within {span}"
        return f"{', '.join(parts)}; window {span}"
