"""The scores and the information of all the directions in which a process is tested."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pointproc._ext.sweep_inputs import tally
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.misfit.points import Points
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.process import Process
from pointproc.utils import parallel
from pointproc.utils.checks import Floats

WILD = 200.0  # times the intensity
LEAST_INTENSITY = 1e-30  # of the greatest; less counts as this much, so that no power of a direction overflows


class Direction(NamedTuple):
    """One way to bend the intensity: see `base.score_tests`."""

    scores: Floats  # by group; over all events, and so exact
    values: Floats  # at the rows of the points
    children: Floats  # by group: the children within the windows that a unit step adds

    @property
    def is_wild(self) -> bool:
        """Whether it dwarfs the intensity somewhere, as a slow kernel does where a cascade has died down."""
        return bool(np.abs(self.values).max(initial=0) > WILD)

    def change_from(self, other: "Direction", distance: float) -> "Direction":
        """The difference quotient."""
        return Direction(*((here - there) / distance for here, there in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Hypothesis:
    """That a step along some directions would help. `sign` is that of the step, or 0 if it may have either.

    Several directions with a sign are tested by the sum of their z-scores, and without one by their chi-square.
    """

    fault: str
    words: str
    directions: list[int]
    share: float  # of the level of significance
    sign: int = 0
    n_tries: float = 1  # among which these directions were picked as the best
    known: list[int] | None = None  # what is projected out, if not all that a fit moves

    @property
    def degrees(self) -> int:
        """Of freedom."""
        return 1 if self.sign else len(self.directions)

    @property
    def bends_background(self) -> bool:
        return self.fault in ("trend", "rhythm")


@dataclass(eq=False)
class Evidence:
    """Directions are added one by one, and known by their positions."""

    process: Process
    likelihood: Likelihood  # over the points' timeline
    points: Points
    directions: list[Direction] = field(default_factory=list)

    def add(self, direction: Direction) -> int:
        self.directions.append(direction)
        return len(self.directions) - 1

    def filled(self, function: Callable[[slice], NDArray[Any]]) -> NDArray[Any]:
        """A figure for every point, from a function that gives those of some."""
        return parallel.filled(function, len(self.points.timeline.times), self.likelihood.n_threads)

    @cached_property
    def intensities(self) -> Floats:
        """At every point."""
        return self.likelihood.intensities(self.process.theta)

    @cached_property
    def n_impossible(self) -> int:
        """Events at which the intensity is 0."""
        if self.intensities.min() > 0:
            return 0
        is_event, is_impossible = self.points.is_event, self.intensities <= 0
        return int(np.count_nonzero(is_impossible if is_event is None else is_impossible & is_event))

    @cached_property
    def inverses(self) -> Floats:
        """1 over the intensity at each event, and 0 at the other points."""
        is_event, intensities = self.points.is_event, self.intensities
        if is_event is None:
            return self.filled(lambda points: 1 / intensities[points])
        return np.divide(1, self.intensities, out=np.zeros(len(is_event)), where=is_event)

    @cached_property
    def row_inverses(self) -> Floats:
        """1 over the intensity at the rows, and 0 for a phantom that could not have come."""
        at_rows = self.intensities[self.points.rows]
        return np.asarray((at_rows > 0) / np.maximum(at_rows, LEAST_INTENSITY * at_rows.max(initial=0) or 1.0))

    @cached_property
    def counts(self) -> Floats:
        """Events by group."""
        timeline, is_event = self.points.timeline, self.points.is_event
        by_type = timeline.counts if is_event is None else np.bincount(timeline.types, is_event, timeline.n_types)
        return self.points.groups.totals(by_type)

    @cached_property
    def events_at_a_time(self) -> float:
        """The mean size of an event's group of ties. They move a score together, and so multiply its variance."""
        timeline = self.points.timeline
        is_tied = timeline.times[1:] == timeline.times[:-1]
        is_tied[timeline.offsets[(timeline.offsets > 0) & (timeline.offsets < len(timeline.times))] - 1] = False
        if self.points.is_event is not None:
            is_tied &= self.points.is_event[1:]
        if not is_tied.any():
            return 1.0
        changes = np.flatnonzero(np.diff(is_tied, prepend=False, append=False))
        n_others = changes[1::2] - changes[0::2]
        return float(1 + n_others @ (n_others + 1) / self.counts.sum())

    def integrals(self, by_weight: Floats, layout: Layout) -> Floats:
        """Figures that are laid out as theta, summed by group."""
        return self.points.groups.totals(np.bincount(layout.row_targets, by_weight, layout.n_types))

    def by_group(self, by_point: Floats, factors: Floats | None = None) -> Floats:
        """Figures for the points, each times any factor, summed by group."""
        timeline, groups = self.points.timeline, self.points.groups

        def of_block(points: slice) -> Floats:
            figures = by_point[points] if factors is None else by_point[points] * factors[points]
            if groups.count == 1:
                return np.array([figures.sum()])
            return groups.totals(tally(timeline.types[points], timeline.n_types, figures))

        return np.asarray(np.sum(parallel.by_blocks(of_block, len(by_point), self.likelihood.n_threads), axis=0))

    def excitation(self, other: Process, timeline: Timeline | None = None) -> Direction:
        """The direction that adds another process' excitation. `timeline` may give the points other marks."""
        layout, known = other.layout, self.likelihood
        likelihood = Likelihood(timeline or known.timeline, layout, other.shape, known.n_threads, known.span)
        theta = layout.pack(0, other.weights)
        added = likelihood.intensities(theta)
        values = added[self.points.rows] * self.row_inverses
        children = self.integrals(theta * likelihood.cost, layout)
        return Direction(self.by_group(added, self.inverses) - children, values, children)

    @cached_property
    def immigrant_shares(self) -> tuple[Floats, Floats]:
        """The baseline's share of the intensity: at each event, with 0 at the other points; and at the rows."""
        background, inverses = partial(self.likelihood.background, self.process.theta), self.inverses
        at_events = self.filled(lambda points: background(points) * inverses[points])
        return at_events, background(self.points.rows) * self.row_inverses

    # Once all directions have been added.

    @cached_property
    def values(self) -> Floats:
        """[direction, row]"""
        return np.array([direction.values for direction in self.directions])

    @cached_property
    def scores(self) -> Floats:
        """[group, direction]"""
        return np.array([direction.scores for direction in self.directions]).T

    @cached_property
    def information(self) -> Floats:
        """[group, direction, direction]"""
        weighted = self.values * np.sqrt(self.points.weights)
        return np.array([weighted[:, rows] @ weighted[:, rows].T for rows in self.points.slices])
