"""Events as the compiled core reads them: history and scored events in one set of arrays."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pointproc._ext.sweep_inputs import Track, run_numbers, tally
from pointproc.events import Events, labels, rounding
from pointproc.events.labels import Labels
from pointproc.hawkes.likelihood import subsample
from pointproc.hawkes.model.layout import Layout
from pointproc.utils.checks import Codes, Floats, Ints

if TYPE_CHECKING:
    from pointproc.hawkes.model.process import Process, Shape


@dataclass(frozen=True, eq=False)
class Timeline:
    """Events in the order of sequence and time, with the model's codes for their types.

    Events that are not `scored` only excite. Probes, which are not `real`, are scored and excite nothing.
    `parents` tells which of the sequences of `events` each sequence here is, or is a piece of.
    """

    events: Events
    n_types: int
    times: Floats
    types: Codes
    marks: Floats | None
    offsets: Ints
    starts: Floats
    ends: Floats
    scored: NDArray[np.bool_] | None = None
    real: NDArray[np.bool_] | None = None
    parents: Any = field(default_factory=lambda: slice(None))

    @staticmethod
    def of(events: Events, type_labels: Labels, unit: str | None) -> "Timeline":
        """The timeline of these events for a model with these types and this unit of time."""
        remembered = vars(events).get("_timeline")
        if remembered is not None and remembered[0] is type_labels and remembered[1] == unit:
            timeline: Timeline = remembered[2]
            return timeline
        scaled = events.in_unit(unit)._with()  # a copy, so that no cycle keeps the events alive
        whole, scored = scaled.with_history(), None
        types, own = whole.type_codes, events.type_labels
        if own is not type_labels and own.tolist() != type_labels[: len(own)].tolist():
            present = np.flatnonzero(np.bincount(types, minlength=len(own)))
            codes = np.zeros(len(own), np.int32)
            if len(type_labels) > 1 or own.tolist() != [0]:  # events without types suit any model of one type
                codes[present] = labels.positions("types", own[present], type_labels, "the model's types")
            types = codes[types]
        if scaled.history is not None:
            first_scored = whole.offsets[:-1] + np.diff(scaled.history.offsets)
            scored = np.arange(len(whole)) >= first_scored[whole.sequence_codes]
        arrays = whole.times, types, whole.marks, whole.offsets, scaled.starts, scaled.ends
        timeline = Timeline(scaled, len(type_labels), *arrays, scored)
        vars(events)["_timeline"] = type_labels, unit, timeline
        return timeline

    @staticmethod
    def under(process: "Process", events: Events) -> "Timeline":
        """The timeline of these events for a process that has its parameters."""
        return Timeline.of(events, process.type_labels, process.clock.unit)

    @cached_property
    def sequences(self) -> Codes:
        return run_numbers(self.offsets)

    def each(self, values: Floats) -> Floats:
        """Values by sequence as values by event, or as one that broadcasts to them."""
        return values if len(values) == 1 else values[self.sequences]

    @cached_property
    def counts(self) -> Floats:
        """Scored events by type."""
        return self._totals if self.scored is None else self._by_type(self.scored)

    @cached_property
    def _totals(self) -> Floats:
        return self._by_type(None)

    def _by_type(self, weights: Any) -> Floats:
        if self.n_types == 1:
            return np.array([len(self.times) if weights is None else weights.sum()], dtype=float)
        return tally(self.types, self.n_types, None if weights is None else weights.astype(float, copy=False))

    @cached_property
    def exposure(self) -> Floats:
        """The length of all windows, as an array of one."""
        return np.array([(self.ends - self.starts).sum()])

    @cached_property
    def span(self) -> float:
        """The longest lag at which a kernel is needed."""
        past = self.events.history
        return float((self.ends - (self.starts if past is None else past.starts[self.parents])).max())

    def gaps(self) -> tuple[float, float]:
        """The `subsample.short_gaps` within sequences."""
        rows = subsample.gap_rows(len(self.times))
        if len(self.starts) > 1:
            rows = rows[self.sequences[rows] == self.sequences[rows - 1]]
        return subsample.short_gaps(self.times[rows] - self.times[rows - 1], len(self.times), self.span)

    def own(self, shape: "Shape") -> Floats:
        """The baseline's number for each sequence."""
        return np.asarray(shape.baseline.own(self.events)[self.parents])

    def weights(self, shape: "Shape") -> Floats | None:
        weights = None if shape.marks is None else shape.marks.weights(self.marks)
        return weights if self.real is None else np.where(self.real, 1.0 if weights is None else weights, 0.0)

    @cached_property
    def type_order(self) -> Ints:
        """The order by type in which a sweep along links wants the events."""
        return rounding.sort_by(self.types, np.arange(len(self.types)))

    @cached_property
    def _arrays(self) -> list[Any]:
        return [self.times, self.types, self.sequences if len(self.starts) > 1 else None, self.scored]

    @cached_property
    def _arrays_by_type(self) -> list[Any]:
        return [None if array is None else array[self.type_order] for array in self._arrays]

    @cached_property
    def plain_track(self) -> Track:
        return self.track(False, None, None, None)

    def track(self, by_type: bool, weights: Floats | None, pieces: Codes | None, levels: Floats | None) -> Track:
        totals = self._totals if weights is None else self._by_type(weights)
        extras: list[Any] = [weights, pieces, levels]
        type_start = None
        if by_type:
            extras = [None if array is None else array[self.type_order] for array in extras]
            type_start = np.r_[0, np.cumsum(self._totals)].astype(np.int64)
        arrays = self._arrays_by_type if by_type else self._arrays
        return Track(
            *arrays, *extras, type_start, self.counts, totals, None if self.scored is None else self.starts, self.ends
        )

    def probed(self, moments: Floats, owners: Codes) -> tuple["Timeline", Ints]:
        """This timeline with probes as its only scored events, and their places in it.

        There is a probe of each type at each of the `moments`, which are sorted within their sequences, `owners`.
        """
        before = np.searchsorted(self.times, moments) if len(self.starts) == 1 else self._places(moments, owners)
        times, types = moments.repeat(self.n_types), np.tile(np.arange(self.n_types, dtype=np.int32), len(moments))
        places = before.repeat(self.n_types) + np.arange(len(times))
        real = np.ones(len(self.times) + len(times), dtype=bool)
        real[places] = False

        def merged(own: Any, added: Any) -> Any:
            array = np.empty(len(real), own.dtype)
            array[real], array[places] = own, added
            return array

        return replace(
            self,
            times=merged(self.times, times),
            types=merged(self.types, types),
            marks=None if self.marks is None else merged(self.marks, self.marks[0] if len(self.marks) else 1),
            offsets=self.offsets + self.n_types * np.searchsorted(owners, np.arange(len(self.offsets))),
            scored=~real,
            real=real,
        ), places

    def _places(self, times: Floats, sequences: Codes) -> Ints:
        # Complex numbers sort by their real part first.
        return np.searchsorted(self.sequences + 1j * self.times, sequences + 1j * times)

    def pilot(self, layout: Layout) -> "Timeline | None":
        """A small part of the data on which to search for the shape, or None if all of it is small.

        With few weights that is some stretches of time; with many, all of the time for some of the targets.
        """
        if bounds := subsample.stretch_bounds(len(self.times), layout):
            return self._stretches(bounds)
        chosen = subsample.targets(len(self.times), self.counts)
        if chosen is None:
            return None
        return replace(self, scored=chosen[self.types] if self.scored is None else chosen[self.types] & self.scored)

    def _stretches(self, bounds: list[tuple[int, int]]) -> "Timeline":
        rows, scored, offsets, starts, ends, parents = subsample.stretches(
            bounds, self.times, self.offsets, self.starts, self.ends
        )
        marks = None if self.marks is None else self.marks[rows]
        scored = scored if self.scored is None else scored & self.scored[rows]
        arrays = self.times[rows], self.types[rows], marks, offsets, starts, ends
        return Timeline(self.events, self.n_types, *arrays, scored, None, parents)
