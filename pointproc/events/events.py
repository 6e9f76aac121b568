"""Sequences of timed events, with the windows in which they were watched."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import EllipsisType
from typing import Any, Self

import numpy as np

from pointproc.events import (
    by_label,
    construction,
    histories,
    labels,
    moments,
    opening_hours,
    rounding,
    stretches,
    windows,
)
from pointproc.events import counts as counting
from pointproc.events.arrays import EventArrays, sorted_rows
from pointproc.events.clock import Clock
from pointproc.events.gaps import Gaps, Unobserved
from pointproc.events.moments import Times
from pointproc.events.opening_hours import Hours
from pointproc.events.outline import Outline
from pointproc.events.windows import Window
from pointproc.utils import checks, containers, ragged
from pointproc.utils.checks import Floats
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.units import unit_name


class Events(EventArrays):
    """One or many sequences of events. Input is copied and sorted, and never changed.

    Parameters
    ----------
    times : array-like
        Numbers, date-times or durations, in any order.
    types, sequences : array-like, optional
        A label of any kind for each event.
    marks : array-like, optional
        A number for each event, such as a magnitude.
    window : (start, end), "shared" or "each", optional
        Each edge is one value, one per sequence in the order of `sequence_labels`, or a dict or series by label.
        For one sequence the default is its first to its last event.
    history : Events, optional
        Earlier events, matched by sequence, that excite these but are not scored.
    resolution : number or duration, optional
        The tick of the clock, if times were rounded to it. By default it is inferred when over 1% of the events are
        tied on a grid; 0 takes the times as exact.
    unobserved : list of (start, end), or a dict of such lists by sequence, optional
        Spans in which nobody watched, such as outages. No model takes the lack of events there as evidence.
    unit : str, optional
        The unit in which date-times are counted, from "nanoseconds" to "years"; "seconds" by default.
    hours : (opens, closes) or "all", optional
        Daily opening hours in the times' own zone, such as `("09:30", "16:00")`: each day with events becomes a
        sequence. `"all"` says that hours which are empty on every day were watched all the same.
    type_labels, sequence_labels : array-like, optional
        All labels in the order wanted, including those without events.

    Attributes
    ----------
    times : ndarray of float64
        Sorted by sequence and then by time. `clock` turns them back into date-times.
    type_codes : ndarray of int32
        Each event's position in `type_labels`.
    offsets, starts, ends : ndarray
        Sequence i is `times[offsets[i]:offsets[i + 1]]`, watched from `starts[i]` to `ends[i]`.
    parents : ndarray or None
        After `Hawkes.simulate(parents=True)`: the position of each event's parent, -1 for an immigrant, and
        `len(events) + i` for event i of the history. A part of the events has none.
    has_sequence_labels : bool
        False if no sequence was named. The label 0 is then a placeholder, and a model takes the sequence as new.

    Examples
    --------
    >>> events = Events([2.5, 1.0, 2.0], types=["sell", "buy", "buy"], window=(0, 4))
    >>> events
    <Events: 3 events, 2 types; window 0 to 4>
    >>> events.between(start=2).types.tolist()
    ['sell']
    """

    def __init__(
        self,
        times: Times,
        types: Column | None = None,
        sequences: Column | None = None,
        marks: Column | None = None,
        window: Window = None,
        history: "Events | None" = None,
        resolution: Times | None = None,
        *,
        unobserved: Unobserved = None,
        unit: str | None = None,
        hours: Hours | None = None,
        type_labels: Column | None = None,
        sequence_labels: Column | None = None,
    ) -> None:
        if history is not None and not isinstance(history, Events):
            raise InputTypeError(f"history must be Events, but is a {type(history).__name__}.")
        by_label.refuse_misaligned(times=times, types=types, sequences=sequences, marks=marks)
        given = moments.read("times", times)
        clock = construction.clock_for(given, window, unit, history)
        numbers, is_rising, has_few_ties = construction.numbers_of(given.array, clock)
        n = len(numbers)
        type_codes, type_labels = labels.encode("types", types, n, type_labels)
        if marks is not None:
            marks = checks.finite("marks", marks)
            checks.same_length("marks", marks, n)

        if hours is not None and not (isinstance(hours, str) and hours == "all"):
            if window is not None and not isinstance(window, str):
                raise InputError("hours gives each day its window, so leave out window=(start, end).")
            sequences, window = opening_hours.split_into_days(hours, numbers, sequences, clock)
        elif sequence_labels is None and history is not None:
            sequence_labels = histories.all_sequences(sequences, n, history)
        has_labels = sequences is not None or sequence_labels is not None
        if has_labels:
            codes, sequence_labels = labels.encode("sequences", sequences, n, sequence_labels)
        else:
            codes, sequence_labels = construction.one_sequence(n), labels.placeholder()

        rows = sorted_rows(numbers, type_codes, marks, codes, len(sequence_labels), is_rising)
        starts, ends = windows.resolve(window, rows["times"], rows["offsets"], sequence_labels, clock)
        events = self._assemble(
            **rows,
            starts=starts,
            ends=ends,
            clock=clock,
            type_labels=type_labels,
            sequence_labels=sequence_labels,
            has_sequence_labels=has_labels,
            _resolution=0.0 if resolution is None and has_few_ties else construction.resolution_of(resolution, clock),
        )
        construction.refuse_outside_window(events, numbers, codes, given.array)
        if unobserved is not None:
            events = events._with(gaps=construction.gaps_of(unobserved, events, numbers, codes))
        if hours is None and not events.gaps:
            opening_hours.refuse_closed_hours(n, clock, lambda look: [look(events.times, events.offsets)])
        vars(self).update(vars(events if history is None else histories.attach(events, history)))

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        time: str = "time",
        type: str | None = None,
        sequence: str | None = None,
        mark: str | None = None,
        **options: Any,
    ) -> Self:
        """Events from the named columns of a pandas, Polars or Arrow table; `options` are those of `Events`."""
        names = containers.column_names(frame)
        for name in (time, type, sequence, mark):
            if name is not None and name not in names:
                raise InputError(f"The frame has no column {name!r}; it has {', '.join(map(repr, names))}.")
        times, types, sequences, marks = (
            None if name is None else frame[name] for name in (time, type, sequence, mark)
        )
        return cls(times, types, sequences, marks, **options)

    @classmethod
    def from_lists(cls, lists: Sequence[Times] | Mapping[Any, Times], window: Window = None, **options: Any) -> Self:
        """Events from the times of each type: a list, or a dict by label.

        For many sequences, give a list of such lists. `options` are those of `Events`.
        """
        flat = construction.flatten(lists)
        if flat.sequence_labels is not None:
            options["sequence_labels"] = flat.sequence_labels
        options.setdefault("type_labels", flat.type_labels)
        return cls(flat.times, flat.types, flat.sequences, window=window, **options)

    @classmethod
    def from_counts(
        cls, counts: Column, edges: Times, *, unit: str | None = None, type_labels: Column | None = None
    ) -> Self:
        """Events from `counts[bin]` or `counts[bin, type]` in the bins between `edges`. NaN was not observed.

        Each event stands at the start of its bin, and every model takes its time as rounded down to there. The bins
        may be unequal, as months are. The keys of a dict of counts, or the columns of a frame, are the types.

        Examples
        --------
        >>> Events.from_counts([2, 0, float("nan"), 1], [0, 7, 14, 21, 28])
        <Events: 3 events, 25% of the time unobserved; window 0 to 28>
        """
        clock = Clock.for_times(edges, unit)
        bounds = checks.increasing("edges", clock.to_numbers(edges, "edges"))
        table = counting.read(counts, len(bounds) - 1, type_labels)
        bins, columns = table.events()
        names = np.arange(table.table.shape[1]) if table.type_labels is None else table.type_labels
        events = cls(bounds[bins], names[columns], window=bounds[[0, -1]], resolution=0, type_labels=names)
        gaps = Gaps.read(counting.spans_of(bounds, table.is_unobserved), events.sequence_labels, clock)
        return counting.in_bins(events._with(clock=clock), bounds, gaps)

    def __repr__(self) -> str:
        return f"<Events: {self.describe()}>"

    @property
    def shape(self) -> tuple[int]:
        """(the number of events,). With it and indexing, scikit-learn's cross-validation can split events."""
        return (len(self),)

    def __getitem__(self, rows: ragged.Index | tuple[ragged.Index, EllipsisType]) -> Self:
        """The stretches of time that hold these events, each a sequence with the events before it as history.

        `rows` are positions in `times`: a slice, integers or a mask. The log-likelihoods of `events[:n]` and
        `events[n:]` add up to that of all.
        """
        chosen = np.zeros(len(self), dtype=bool)
        chosen[rows] = True
        return stretches.around(self, chosen)

    __iter__ = None  # an event is no object of its own: loop over `times`

    @property
    def outline(self) -> Outline:
        """The labels, windows and sizes, without the events."""
        origins = self.starts if self.history is None else self.history.starts
        return Outline(
            self.clock,
            self.type_labels,
            self.sequence_labels,
            self.offsets,
            self.starts,
            self.ends,
            origins,
            self.has_sequence_labels,
            0 if self.history is None else len(self.history),
            self.gaps,
        )

    def describe(self) -> str:
        """The counts and the window in one line."""
        return self.outline.describe()

    def to_lists(self, sequence: int = 0) -> list[Floats]:
        """The times of each type in the sequence at this position."""
        if not -self.n_sequences <= sequence < self.n_sequences:
            raise InputError(f"sequence must be a position among {self.n_sequences} sequences, but is {sequence}.")
        rows = slice(self.offsets[:-1][sequence], self.offsets[1:][sequence])
        codes = self.type_codes[rows]
        by_type = np.argsort(codes.astype(np.min_scalar_type(self.n_types)), kind="stable")  # a radix sort, if few
        ends = np.cumsum(np.bincount(codes, minlength=self.n_types))
        return np.split(self.times[rows][by_type], ends[:-1])

    def between(self, start: Times | None = None, end: Times | None = None) -> Self:
        """The events after `start` and up to `end`, each given as an edge of `window` is.

        Events up to and at `start` become history, so `between(None, t)` and `between(t)` share no event.
        """
        codes, history = self.sequence_codes, self.history
        starts, ends, early = self.starts, self.ends, np.zeros(len(self), dtype=bool)
        if end is not None:
            ends = np.clip(windows.per_sequence(end, self.sequence_labels, self.clock), self.starts, self.ends)
        if start is not None:
            cuts = windows.per_sequence(start, self.sequence_labels, self.clock)
            starts, early = np.clip(cuts, self.starts, self.ends), self.times <= cuts[codes]
            history = self._select(early, ends=starts).with_history()
        checks.require_all(ends >= starts, "end", ends, "not come before start")
        return self._select(~early & (self.times <= ends[codes]), starts=starts, ends=ends, history=history)

    def after_first(self) -> Self:
        """Each sequence from its first event on, with that event as history: the source of a cascade is no outcome."""
        has_first = self.offsets[1:] > self.offsets[:-1]
        if self.history is not None:  # a sequence with history has its first event there
            has_first &= np.diff(self.history.offsets) == 0
        first_rows = self.offsets[:-1][has_first]
        is_first = np.zeros(len(self), dtype=bool)
        is_first[first_rows] = True
        starts = self.starts.copy()
        starts[has_first] = self.times[first_rows]
        history = self._select(is_first, starts=starts, ends=starts).with_history()
        return self._select(~is_first, starts=starts, history=history)

    def in_unit(self, unit: str | None) -> Self:
        """The same events with time counted in another unit. Unchanged if either unit is unknown."""
        if unit is None or self.clock.unit is None:
            return self
        return self.on_clock(replace(self.clock, unit=unit_name(unit)))

    def on_clock(self, clock: Clock, keep_origin: bool = False) -> Self:
        """The same events on another clock, such as a model's. What `clock` lacks stays as it is.

        With `keep_origin`, date-times go on counting from their own origin, which costs them no digits.
        """
        clock = clock.completed_by(self.clock)
        if keep_origin and self.clock.origin is not None:
            clock = replace(clock, origin=self.clock.origin)
        if clock == self.clock:
            return self
        changes: dict[str, Any] = {"history": None if self.history is None else self.history.on_clock(clock)}
        scale, shift = self.clock.relative_to(clock)
        if (scale, shift) != (1, 0):
            changes |= {name: self.clock.convert(getattr(self, name), clock) for name in ("times", "starts", "ends")}
            changes["_resolution"] = self.resolution * scale
            changes["gaps"] = self.gaps.converted(self.clock, clock)
            if self._tick_edges is not None:
                changes["_tick_edges"] = self.clock.convert(self._tick_edges, clock)
        return self._with(clock=clock, **changes)

    def spread(self) -> Self:
        """These events, each moved to a reproducible random place within its tick of `resolution`.

        Times count as rounded down, so a window grows where it ends inside the last tick, and starts later where the
        history's last tick reaches into it.
        """
        if not self.resolution or not len(self):
            return self
        filled = self.offsets[1:] > self.offsets[:-1]
        ends = self.ends.copy()
        ends[filled] = np.maximum(ends[filled], (self.times + self.ticks)[self.offsets[1:][filled] - 1])
        if self.history is None:
            return self._spread_within(ends)
        past = self.history._ticking_as(self)
        starts = histories.starts_after_ticks(self, past)
        return self._spread_within(ends)._with(starts=starts, history=past._spread_within(starts))

    def _spread_within(self, ends: Floats) -> Self:
        codes, moves = self.sequence_codes, self.ticks * rounding.shares(0, len(self))
        times = rounding.spread(self.times, codes, self.type_codes, self.marks, moves)
        rows = rounding.sort_order(times, codes if self.n_sequences > 1 else None)
        return self._take(rows, times=np.minimum(times[rows], ends[codes]), ends=ends, _resolution=0.0)


def as_events(events: Events | Times) -> Events:
    """`events` itself, or `Events` from a bare array of times or a list of them per type."""
    if isinstance(events, Events):
        return events
    if hasattr(events, "columns"):
        raise InputTypeError("Expected Events or an array of times, but got a frame: use Events.from_frame.")
    if isinstance(events, list | tuple) and events and isinstance(events[0], Events):
        raise InputTypeError("Expected one Events, but got a list of them. One holds many sequences: give sequences=.")
    if isinstance(events, list | tuple) and events and np.ndim(events[0]):
        return Events.from_lists(events)
    return Events(events)
