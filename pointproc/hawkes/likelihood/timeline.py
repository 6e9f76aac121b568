"""Events as the compiled core reads them: history and scored events in one set of arrays."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from pointproc._ext.sweep_inputs import Track, run_numbers, tally
from pointproc.events import Events, matching, rounding, trusted
from pointproc.events.clock import Clock
from pointproc.events.gaps import Spans
from pointproc.events.labels import Labels
from pointproc.events.outline import Outline
from pointproc.hawkes.likelihood import subsample
from pointproc.hawkes.model.baselines.base import Baseline, Rows, Windows
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.marks import Marks
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Codes, Floats, Ints


class Background(NamedTuple):
    """A baseline on a timeline."""

    baseline: Baseline
    windows: Windows
    pieces: Codes | None  # by event
    levels: Floats | None
    exposure: Floats


class _Remembered(NamedTuple):
    type_labels: Labels
    clock: Clock
    timeline: "Timeline"


# The latest timeline of each `Events`, for as long as those live: repeated calls on them then start warm.
_LATEST: WeakKeyDictionary[Events, _Remembered] = WeakKeyDictionary()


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
    def of(events: Events, type_labels: Labels, clock: Clock) -> "Timeline":
        """The timeline of these events for a model with these types and this clock."""
        latest = _LATEST.get(events)
        if latest is not None and latest.type_labels is type_labels and latest.clock == clock:
            return latest.timeline
        # A copy, since a timeline that held the events themselves would keep them alive for ever.
        matched = trusted.replace(matching.for_model(events, clock, type_labels, keep_origin=True))
        whole, scored = matched.with_history(), None
        if matched.history is not None:
            first_scored = whole.offsets[:-1] + np.diff(matched.history.offsets)
            scored = np.arange(len(whole)) >= first_scored[whole.sequence_codes]
        arrays = whole.times, whole.type_codes, whole.marks, whole.offsets, matched.starts, matched.ends
        timeline = Timeline(matched, len(type_labels), *arrays, scored)
        _LATEST[events] = _Remembered(type_labels, clock, timeline)
        return timeline

    @staticmethod
    def under(process: Process, events: Events) -> "Timeline":
        """The timeline of these events for a process that has its parameters."""
        return Timeline.of(events, process.type_labels, process.clock)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what is cached, which holds compiled objects."""
        return Timeline, tuple(getattr(self, each.name) for each in fields(self))

    @cached_property
    def outline(self) -> Outline:
        return self.events.outline

    @property
    def rows(self) -> Rows:
        return Rows(self.times, self.types, self.sequences)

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
        """The watched time, as an array of one."""
        return np.array([self.watched.length if self.events.gaps else (self.ends - self.starts).sum()])

    @cached_property
    def watched(self) -> Spans:
        """The stretches of the windows that lie outside the unobserved spans."""
        if not self.events.gaps:
            return Spans.of_windows(self.starts, self.ends)
        return self.events.watched.within(np.arange(self.events.n_sequences)[self.parents], self.starts, self.ends)

    @cached_property
    def watched_rows(self) -> Rows:
        """The `rows`, each with its watched stretch in place of its sequence."""
        if not self.events.gaps:
            return self.rows
        return Rows(self.times, self.types, self.watched.holding(self.sequences, self.times).astype(np.int32))

    def watched_windows(self, windows: Windows) -> Windows:
        """A window for each watched stretch, given those of the sequences."""
        if not self.events.gaps:
            return windows
        return Windows(self.watched.starts, self.watched.ends, windows.anchors[self.watched.owners])

    @cached_property
    def span(self) -> float:
        """The longest lag at which a kernel is needed."""
        past = self.events.history
        origins = self.starts if past is None else past.starts[self.parents]
        return float((self.ends - origins).max())

    def gaps(self) -> tuple[float, float]:
        """The `subsample.short_gaps` within sequences."""
        rows = subsample.gap_rows(len(self.times))
        if len(self.starts) > 1:
            rows = rows[self.sequences[rows] == self.sequences[rows - 1]]
        return subsample.short_gaps(self.times[rows] - self.times[rows - 1], len(self.times), self.span)

    def windows(self, baseline: Baseline) -> Windows:
        return Windows(self.starts, self.ends, baseline.anchors(self.outline)[self.parents])

    def background(self, baseline: Baseline) -> Background:
        """A search meets the same baseline with many kernels, so the latest is remembered."""
        latest = self._latest_background
        if not latest or (found := latest[0]).baseline is not baseline:
            windows = self.windows(baseline)
            pieces, levels = baseline.at_events(self.times, self.types, self.each(windows.anchors))
            found = Background(baseline, windows, pieces, levels, baseline.exposure(self.watched_windows(windows)))
            latest[:] = [found]
        return found

    @cached_property
    def _latest_background(self) -> list[Background]:
        return []

    def weights(self, marks: Marks | None) -> Floats | None:
        """How strongly each event excites; None if all do so equally."""
        weights = None if marks is None else self._weights_of_marks(marks)
        if self.real is None:
            return weights
        return np.where(self.real, 1.0 if weights is None else weights, 0.0)

    def _weights_of_marks(self, marks: Marks) -> Floats:
        """A fit meets the same exponent with many kernels, so the latest weights are remembered. They are shared."""
        latest, key = self._latest_weights, (marks.kind, float(marks.mark_exponent), marks.reference)
        if not latest or (found := latest[0])[0] != key:
            found = key, marks.weights(self.marks)
            found[1].flags.writeable = False
            latest[:] = [found]
        return found[1]

    @cached_property
    def _latest_weights(self) -> list[tuple[object, Floats]]:
        return []

    def weights_under(self, shape: Shape) -> Floats | None:
        """The same, times the factor for each event's time."""
        weights = self.weights(shape.marks)
        if shape.varying is None:
            return weights
        factors = shape.varying.on_clock(self.events.clock).at(self.times)
        return factors if weights is None else factors * weights

    def backwards(self, marks: Floats) -> "Timeline":
        """The events in reversed time, all scored. The `marks` are in the present order."""
        offsets = len(self.times) - self.offsets[::-1]
        arrays = -self.times[::-1], self.types[::-1].copy(), marks[::-1].copy(), offsets
        return Timeline(self.events, self.n_types, *arrays, -self.ends[::-1], -self.starts[::-1])

    @cached_property
    def type_start(self) -> Ints:
        """Where each type begins in `type_order`."""
        return np.concatenate([[0], np.cumsum(self._totals)]).astype(np.int64)

    @cached_property
    def type_order(self) -> Ints:
        """The order by type in which a sweep along listed pairs wants the events."""
        return rounding.sort_by(self.types, np.arange(len(self.types)))

    @cached_property
    def arrays(self) -> list[Any]:
        return [self.times, self.types, self.sequences if len(self.starts) > 1 else None, self.scored]

    @cached_property
    def arrays_by_type(self) -> list[Any]:
        return [None if array is None else array[self.type_order] for array in self.arrays]

    @cached_property
    def plain_track(self) -> Track:
        return self.track(False, None, None, None)

    def track(self, by_type: bool, weights: Floats | None, pieces: Codes | None, levels: Floats | None) -> Track:
        """What a sweep reads; `by_type` puts the events in `type_order`."""
        totals = self._totals if weights is None else self._by_type(weights)
        extras: list[Any] = [weights, pieces, levels]
        type_start = None
        if by_type:
            extras = [None if array is None else array[self.type_order] for array in extras]
            type_start = self.type_start
        arrays = self.arrays_by_type if by_type else self.arrays
        return Track(
            *arrays, *extras, type_start, self.counts, totals, None if self.scored is None else self.starts, self.ends
        )

    def probed(self, moments: Floats, owners: Codes) -> tuple["Timeline", Ints]:
        """This timeline with probes as its only scored events, and their places in it.

        There is a probe of each type at each of the `moments`, which are sorted within their sequences, `owners`.
        """
        before = self.places(moments, owners).repeat(self.n_types)
        types = np.tile(np.arange(self.n_types, dtype=np.int32), len(moments))
        return self._merged(Rows(moments.repeat(self.n_types), types, owners.repeat(self.n_types)), before)

    def with_probes(self, probes: Rows) -> tuple["Timeline", Ints]:
        """The same for any probes, in the order of sequence and time."""
        return self._merged(probes, self.places(probes.times, probes.sequences))

    def _merged(self, probes: Rows, before: Ints) -> tuple["Timeline", Ints]:
        times, types, owners = probes
        places = before + np.arange(len(times))
        real = np.ones(len(self.times) + len(times), dtype=bool)
        real[places] = False

        def merged(of_events: Any, of_probes: Any) -> Any:
            array = np.empty(len(real), of_events.dtype)
            array[real], array[places] = of_events, of_probes
            return array

        return replace(
            self,
            times=merged(self.times, times),
            types=merged(self.types, types),
            marks=None if self.marks is None else merged(self.marks, self.marks[0] if len(self.marks) else 1),
            offsets=self.offsets + np.searchsorted(owners, np.arange(len(self.offsets))),
            scored=~real,
            real=real if self.real is None else merged(self.real, False),
        ), places

    def places(self, times: Floats, sequences: Codes) -> Ints:
        """The number of events before each of these times of these sequences."""
        if len(self.starts) == 1:
            return np.searchsorted(self.times, times)
        # Complex numbers sort by their real part first.
        return np.searchsorted(self.sequences + 1j * self.times, sequences + 1j * times)

    def subsample(self, layout: Layout) -> "Timeline | None":
        """A small part of the data on which to search for the shape, or None if all of it is small.

        With few weights that is some stretches of time; with many, all of the time for some of the targets.
        """
        if bounds := subsample.stretch_bounds(len(self.times), layout):
            return self.stretches(bounds)
        chosen = subsample.targets(len(self.times), self.counts)
        if chosen is None:
            return None
        return replace(self, scored=chosen[self.types] if self.scored is None else chosen[self.types] & self.scored)

    def stretches(self, bounds: list[tuple[int, int]]) -> "Timeline":
        """The rows within these bounds, each run of them after some history."""
        rows, scored, offsets, starts, ends, parents = subsample.stretches(
            bounds, self.times, self.offsets, self.starts, self.ends
        )
        marks = None if self.marks is None else self.marks[rows]
        scored = scored if self.scored is None else scored & self.scored[rows]
        arrays = self.times[rows], self.types[rows], marks, offsets, starts, ends
        return Timeline(self.events, self.n_types, *arrays, scored, None, parents)
