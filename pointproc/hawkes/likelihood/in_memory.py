"""Events in memory, as a fit sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pointproc.events import Events
from pointproc.events.outline import Outline
from pointproc.hawkes.likelihood import diagnostics, subsample
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.origin import Origin
from pointproc.hawkes.likelihood.protocols import Sample
from pointproc.hawkes.likelihood.sample import measure
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model import marks
from pointproc.hawkes.model.baselines.base import Rows
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Floats, Ints


@dataclass(frozen=True, eq=False)
class InMemory:
    """`Data` over a timeline."""

    timeline: Timeline
    n_jobs: int | None
    tick: float = 0.0  # within which the times were made up
    is_drawn: bool = False  # from a model, and not evenly

    @classmethod
    def of(cls, events: Events, n_jobs: int | None) -> "InMemory":
        """These events, with their own types and clock."""
        return cls(Timeline.of(events, events.type_labels, events.clock), n_jobs)

    @property
    def outline(self) -> Outline:
        return self.timeline.outline

    @property
    def events(self) -> Events:
        return self.timeline.events

    @property
    def counts(self) -> Floats:
        return self.timeline.counts

    @property
    def span(self) -> float:
        return self.timeline.span

    @property
    def n_rows(self) -> int:
        """What the cost of the sums grows with."""
        return len(self.timeline.times)

    def gaps(self) -> tuple[float, float]:
        return subsample.at_least_ticks(self.timeline.gaps(), self.tick)

    def extreme_marks(self) -> Floats | None:
        return None if self.timeline.marks is None else marks.extremes(self.timeline.marks)

    def some_marks(self) -> Floats | None:
        return self.events.marks

    def at(self, layout: Layout, shape: Shape) -> Likelihood:
        return Likelihood(self.timeline, layout, shape, self.n_jobs)

    def subsample(self, layout: Layout) -> "InMemory | None":
        part = self.timeline.subsample(layout)
        return None if part is None else InMemory(part, self.n_jobs)

    def sample(self, processes: Sequence[Process], rows: Ints) -> Sample:
        timeline = self.timeline
        if timeline.scored is not None:
            rows = np.flatnonzero(timeline.scored)[rows]
        likelihoods = [self.at(process.layout, process.shape) for process in processes]
        sequences = timeline.sequences[rows] if len(timeline.starts) > 1 else np.zeros(len(rows), np.int32)
        found = measure(likelihoods, [process.theta for process in processes], rows)
        return Sample(Rows(timeline.times[rows], timeline.types[rows], sequences), *found)

    def residual_test(self, process: Process, origin: Origin) -> tuple[dict[str, Any], int]:
        return diagnostics.residual_test(process, self.events, origin, self.n_jobs), len(self.events)
