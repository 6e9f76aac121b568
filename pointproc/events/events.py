"""Sequences of timed events, with the windows in which they were watched."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pointproc._ext.sweep_inputs import run_numbers
from pointproc.events import labels, rounding, windows
from pointproc.events.clock import Clock, as_array, zone_of
from pointproc.events.labels import Labels
from pointproc.utils import checks, ragged
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.units import unit_name


class Events:
    """One or many sequences of events. Input is copied and sorted, and never changed.

    Parameters
    ----------
    times : numbers, date-times or durations, in any order.
    types, sequences : a label of any kind for each event.
    marks : a number for each event, such as a magnitude.
    window : `(start, end)`, each one value, one per sequence in the order of `sequence_labels`, or a dict by
        label; or `"shared"` or `"each"`. For one sequence the default is its first to its last event.
    history : earlier `Events`, matched by sequence, that excite these but are not scored.
    resolution : the tick of the clock, if times were rounded to it. By default it is inferred when over 1% of the
        events are tied on a grid; 0 takes the times as exact.
    unit : the unit in which date-times are counted, from "nanoseconds" to "years"; "seconds" by default.
    hours : daily opening hours such as `("09:30", "16:00")`: each day with events becomes a sequence.
        `"all"` says that hours which are empty on every day were watched all the same.
    type_labels, sequence_labels : all labels in the order wanted, including those without events.

    Attributes
    ----------
    times : float64, sorted by sequence and then by time. `clock` turns them back into date-times.
    type_codes : each event's position in `type_labels`.
    offsets : sequence i is `times[offsets[i]:offsets[i + 1]]`, watched from `starts[i]` to `ends[i]`.
    """

    times: Floats
    type_codes: Codes
    type_labels: Labels
    sequence_labels: Labels
    offsets: Ints
    starts: Floats
    ends: Floats
    marks: Floats | None = None
    history: "Events | None" = None
    clock: Clock = Clock()
    _order: Ints | None = None
    _resolution: float | None = None

    def __init__(
        self,
        times: Any,
        types: Any = None,
        sequences: Any = None,
        marks: Any = None,
        window: Any = None,
        history: "Events | None" = None,
        resolution: Any = None,
        *,
        unit: str | None = None,
        hours: Any = None,
        type_labels: Any = None,
        sequence_labels: Any = None,
    ) -> None:
        if history is not None and not isinstance(history, Events):
            raise InputTypeError(f"history must be Events, but is a {type(history).__name__}.")
        given = as_array("times", times)
        if given.ndim != 1:
            raise InputError(f"times must be one flat list, but has shape {given.shape}. See also Events.from_lists.")
        self.clock = clock_for(given, window, unit, zone_of(times), history)
        numbers = self.clock.to_numbers(given)
        n = len(numbers)
        if given.dtype.kind in "iu" and np.abs(numbers).max(initial=0) > 2**53:
            _refuse_lost_digits(given, numbers)
        self.type_codes, self.type_labels = labels.encode("types", types, n, type_labels)
        if marks is not None:
            self.marks = checks.finite("marks", marks)
            checks.same_length("marks", self.marks, n)
        if hours is not None and not (isinstance(hours, str) and hours == "all"):
            sequences, window = self._split_into_days(hours, numbers, sequences, window)
        elif sequences is not None and sequence_labels is None and history is not None:
            sequence_labels = labels.union(labels.encode("sequences", sequences, n)[1], history.sequence_labels)
        codes, self.sequence_labels = labels.encode("sequences", sequences, n, sequence_labels)
        self._sort(numbers, codes)
        self.starts, self.ends = windows.resolve(window, self.times, self.offsets, self.sequence_labels, self.clock)
        self._check_inside(numbers, codes, given)
        if hours is None:
            windows.refuse_closed_hours(n, self.clock, lambda look: [look(self.times, self.offsets)])
        if resolution is not None:
            self._resolution = float(checks.non_negative("resolution", self.clock.to_numbers(resolution, "resolution")))
        if history is not None:
            self._attach(history)
        self._freeze()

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
        """Events from the named columns of a pandas or Polars frame; `options` are those of `Events`."""
        for name in (time, type, sequence, mark):
            if name is not None and name not in frame.columns:
                raise InputError(f"The frame has no column {name!r}; it has {', '.join(map(repr, frame.columns))}.")
        return cls(*(None if name is None else frame[name] for name in (time, type, sequence, mark)), **options)

    @classmethod
    def from_lists(cls, lists: Sequence[Any] | Mapping[Any, Any], window: Any = None, **options: Any) -> Self:
        """Events from the times of each type: a list, or a dict by label.

        For many sequences, give a list of such lists. `options` are those of `Events`.
        """
        names = labels.label_array(list(lists) if isinstance(lists, Mapping) else range(len(lists)))
        parts = list(lists.values() if isinstance(lists, Mapping) else lists)
        nested = any(isinstance(part, list | tuple) and len(part) and np.ndim(part[0]) for part in parts)
        if nested:
            if len({len(part) for part in parts}) > 1:
                raise InputError("Every sequence in lists must have one list of times for each type.")
            options["sequence_labels"], names = names, np.arange(len(parts[0]))
            parts = [times for part in parts for times in part]
        arrays = [as_array("times", part) for part in parts]
        if not arrays or any(array.ndim != 1 for array in arrays):
            raise InputError("lists must hold one list of times for each type.")
        sequence, kind = np.divmod(np.repeat(np.arange(len(arrays)), [len(a) for a in arrays]), len(names))
        return cls(
            np.concatenate([array for array in arrays if len(array)] or [[]]),
            names[kind],
            options["sequence_labels"][sequence] if nested else None,
            window=window,
            type_labels=names,
            **options,
        )

    @classmethod
    def _assemble(cls, **parts: Any) -> Self:
        """Events from attributes that are known to be consistent."""
        events = cls.__new__(cls)
        vars(events).update(parts)
        events._freeze()
        return events

    def _with(self, **changes: Any) -> Self:
        kept = {name: value for name, value in vars(self).items() if name in Events.__annotations__}
        return self._assemble(**(kept | changes))

    def _freeze(self) -> None:
        # The compiled core trusts these arrays.
        for array in (self.times, self.type_codes, self.offsets, self.starts, self.ends, self.marks):
            if array is not None:
                array.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (vars(self._with()),)

    def _split_into_days(self, hours: Any, numbers: Floats, sequences: Any, window: Any) -> tuple[Any, Any]:
        if window is not None and not isinstance(window, str):
            raise InputError("hours gives each day its window, so leave out window=(start, end).")
        day, dates, starts, ends = windows.opening_hours(hours, numbers, self.clock)
        owner, owners = labels.encode("sequences", sequences, len(numbers))
        kept, position = np.unique(owner * np.int64(len(dates)) + day, return_inverse=True)
        owner_of, day_of = np.divmod(kept, len(dates))
        prefixes = [""] if sequences is None else [f"{label} " for label in owners]
        names = [prefixes[o] + dates[d] for o, d in zip(owner_of, day_of, strict=True)]
        window = tuple(dict(zip(names, edges[day_of], strict=True)) for edges in (starts, ends))
        return np.array(names)[position], window

    def _sort(self, times: Floats, codes: Codes) -> None:
        many = len(self.sequence_labels) > 1
        self.offsets = np.array([0, len(times)], dtype=np.int64)
        falls = times[1:] < times[:-1]
        if many:
            self.offsets = np.r_[0, np.cumsum(np.bincount(codes, minlength=len(self.sequence_labels)))]
            falls = (falls & (codes[1:] == codes[:-1])) | (codes[1:] < codes[:-1])
        self.times = times
        if falls.any():
            self._order = order = rounding.sort_order(times, codes if many else None)
            self.times, self.type_codes = times[order], self.type_codes[order]
            self.marks = None if self.marks is None else self.marks[order]

    def _check_inside(self, times: Floats, codes: Codes, given: Any) -> None:
        filled = self.offsets[1:] > self.offsets[:-1]
        early = self.times[self.offsets[:-1][filled]] < self.starts[filled]
        if early.any() or (self.times[self.offsets[1:][filled] - 1] > self.ends[filled]).any():
            inside = (times >= self.starts[codes]) & (times <= self.ends[codes])
            code = codes[np.argmin(inside)]
            span = f"{self.clock.show(self.starts[code])} to {self.clock.show(self.ends[code])}"
            checks.require_all(inside, "times", given, f"lie in the window, {span}")

    def _attach(self, history: "Events") -> None:
        """Keep `history`, with its own history folded in, on this clock and with these labels."""
        if (history.clock.origin is None) != (self.clock.origin is None):
            raise InputTypeError("history and times must both be date-times or both be numbers.")
        if (history.marks is None) != (self.marks is None):
            raise InputError("history and the events must both have marks, or neither.")
        past = history.with_history()
        scale, shift = past.clock.relative_to(self.clock)
        owners = np.zeros(1, np.int32)
        if len(self.sequence_labels) > 1 or len(past.sequence_labels) > 1:
            owners = labels.positions("history", past.sequence_labels, self.sequence_labels, "the sequences")
        times, codes = past.times * scale + shift, owners[past.sequence_codes]
        slack = 0 if (scale, shift) == (1, 0) else 4 * np.spacing(np.abs(times) + abs(shift))
        checks.require_all(times <= self.starts[codes] + slack, "history", times, "not pass the start of the window")
        if not set(past.type_labels.tolist()) <= set(self.type_labels.tolist()):
            merged = labels.union(past.type_labels, self.type_labels)
            merged = labels.encode("types", merged, len(merged))[1]
            self.type_codes = labels.positions("types", self.type_labels, merged, "the types")[self.type_codes]
            self.type_labels = merged
        self.history = Events._assemble(**vars(self._with(marks=past.marks, _order=None, _resolution=0.0)))
        self.history.type_codes = labels.positions("history", past.type_labels, self.type_labels, "")[past.type_codes]
        self.history._sort(np.minimum(times, self.starts[codes]), codes)
        self.history.starts, self.history.ends = self.starts.copy(), self.starts
        np.minimum.at(self.history.starts, owners, past.starts * scale + shift)
        self.history._freeze()

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        return f"<Events: {self.describe()}>"

    @property
    def types(self) -> Labels:
        """The type of each event."""
        return self.type_labels[self.type_codes]

    @property
    def sequences(self) -> Labels:
        """The sequence of each event."""
        return self.sequence_labels[self.sequence_codes]

    @property
    def sequence_codes(self) -> Codes:
        """Each event's position in `sequence_labels`."""
        return run_numbers(self.offsets)

    @property
    def order(self) -> Ints:
        """The position in the input of each event."""
        return np.arange(len(self)) if self._order is None else self._order

    @property
    def n_types(self) -> int:
        """The number of types, including those without events."""
        return len(self.type_labels)

    @property
    def n_sequences(self) -> int:
        """The number of sequences, including those without events."""
        return len(self.sequence_labels)

    @property
    def window(self) -> tuple[Any, Any]:
        """(start, end): numbers if all sequences share them, else one per sequence."""
        shared = not np.ptp(self.starts) and not np.ptp(self.ends)
        return (float(self.starts[0]), float(self.ends[0])) if shared else (self.starts, self.ends)

    @cached_property
    def resolution(self) -> float:
        """The tick of the clock, given or inferred; 0 if the times are exact."""
        return rounding.infer(self.times, self.offsets) if self._resolution is None else self._resolution

    def describe(self) -> str:
        """The counts and the window in one line."""
        counts = {"event": len(self), "type": self.n_types, "sequence": self.n_sequences}
        parts = [f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n != 1 or noun == "event"]
        if self.history:
            parts.append(f"{len(self.history):,} more as history")
        span = f"{self.clock.show(self.starts.min())} to {self.clock.show(self.ends.max())}"
        if isinstance(self.window[0], float):
            return f"{', '.join(parts)}; window {span}"
        return f"{', '.join(parts)}; a window for each sequence, within {span}"

    def to_lists(self, sequence: int = 0) -> list[Floats]:
        """The times of each type in the sequence at this position."""
        part = slice(*self.offsets[sequence : sequence + 2])
        codes = self.type_codes[part]
        ends = np.cumsum(np.bincount(codes, minlength=self.n_types))
        return np.split(
            self.times[part][np.argsort(codes.astype(np.min_scalar_type(self.n_types)), kind="stable")], ends[:-1]
        )

    def between(self, start: Any = None, end: Any = None) -> "Events":
        """The events after `start` and up to `end`, each one time or one per sequence.

        Events up to and at `start` become history, so `between(None, t)` and `between(t)` share no event.
        """
        first, last = (
            own if edge is None else np.clip(self.clock.to_numbers(edge, "window"), self.starts, self.ends)
            for edge, own in ((start, self.starts), (end, self.ends))
        )
        checks.require_all(last >= first, "end", last, "not come before start")
        codes, history = self.sequence_codes, self.history
        early = np.zeros(len(self), dtype=bool)
        if start is not None:
            early = self.times <= np.full(self.n_sequences, self.clock.to_numbers(start))[codes]
            history = self._select(early, ends=first).with_history()
        return self._select(~early & (self.times <= last[codes]), starts=first, ends=last, history=history)

    def after_first(self) -> "Events":
        """Each sequence from its first event on, with that event as history: the source of a cascade is no outcome."""
        filled = self.offsets[1:] > self.offsets[:-1]
        if self.history is not None:  # a sequence with history has its first event there
            filled &= np.diff(self.history.offsets) == 0
        starts, first = self.starts.copy(), np.zeros(len(self), dtype=bool)
        starts[filled], first[self.offsets[:-1][filled]] = self.times[self.offsets[:-1][filled]], True
        history = self._select(first, starts=starts, ends=starts).with_history()
        return self._select(~first, starts=starts, history=history)

    def _select(self, keep: Any, **changes: Any) -> "Events":
        return self._take(keep, offsets=np.r_[0, np.cumsum(keep)][self.offsets], **changes)

    def _take(self, rows: Any, **changes: Any) -> "Events":
        marks = None if self.marks is None else self.marks[rows]
        taken = {"times": self.times[rows], "type_codes": self.type_codes[rows], "marks": marks}
        return self._with(**(taken | {"_order": self.order[rows]} | changes))

    def take_sequences(self, positions: Any) -> "Events":
        """The sequences at these positions in `sequence_labels`."""
        chosen, rows, offsets = ragged.take(self.offsets, positions)
        return self._take(
            rows,
            offsets=offsets,
            starts=self.starts[chosen],
            ends=self.ends[chosen],
            sequence_labels=self.sequence_labels[chosen],
            history=None if self.history is None else self.history.take_sequences(chosen),
        )

    def with_history(self) -> "Events":
        """These events and their history as one, with windows that reach back over both."""
        past = self.history
        if past is None:
            return self
        at = self.offsets[past.sequence_codes]
        return self._with(
            times=np.insert(self.times, at, past.times),
            type_codes=np.insert(self.type_codes, at, past.type_codes),
            marks=None if self.marks is None or past.marks is None else np.insert(self.marks, at, past.marks),
            offsets=self.offsets + past.offsets,
            starts=past.starts,
            history=None,
            _order=None,
        )

    def in_unit(self, unit: str | None) -> "Events":
        """The same events with time counted in another unit. Unchanged if either unit is unknown."""
        if unit is None or self.clock.unit in (None, unit):
            return self
        clock = replace(self.clock, unit=unit_name(unit))
        scale = self.clock.relative_to(clock)[0]
        return self._with(
            times=self.times * scale,
            starts=self.starts * scale,
            ends=self.ends * scale,
            clock=clock,
            history=None if self.history is None else self.history.in_unit(unit),
            _resolution=self.resolution * scale,
        )

    def spread(self) -> "Events":
        """These events, each moved to a reproducible random place within its tick of `resolution`.

        Times count as rounded down, so a window grows where it ends inside the last tick.
        """
        if not self.resolution or not len(self):
            return self
        codes = self.sequence_codes
        moves = self.resolution * rounding.shares(0, len(self))
        times = rounding.spread(self.times, codes, self.type_codes, self.marks, moves)
        filled = self.offsets[1:] > self.offsets[:-1]
        ends = self.ends.copy()
        ends[filled] = np.maximum(ends[filled], self.times[self.offsets[1:][filled] - 1] + self.resolution)
        rows = rounding.sort_order(times, codes if self.n_sequences > 1 else None)
        return self._take(rows, times=times[rows], ends=ends, _resolution=0.0)


def _refuse_lost_digits(given: Any, numbers: Floats) -> None:
    if len(np.unique(numbers)) < len(np.unique(given)):
        raise InputError(
            "times are integers so large that some of them become equal as floats. Subtract the first, or, if they "
            'are nanoseconds since 1970, give times.astype("datetime64[ns]").'
        )


def _rebuild(parts: dict[str, Any]) -> Events:
    return Events._assemble(**parts)


def clock_for(times: Any, window: Any, unit: str | None, zone: str | None, history: Events | None) -> Clock:
    if history is not None and (times.dtype.kind == "M" or not len(times)) and history.clock.origin is not None:
        return replace(history.clock, unit=unit_name(unit or history.clock.unit or "seconds"))
    if not len(times) and isinstance(window, tuple | list):
        times = as_array("window", window[0])
    if times.dtype.kind == "M" and times.size:
        return Clock.starting_at(times, unit, zone)
    unit = unit or ("seconds" if times.dtype.kind == "m" else None)
    return Clock(None, None if unit is None else unit_name(unit))


def as_events(events: Any) -> Events:
    """`events` itself, or `Events` from a bare array of times or a list of them per type."""
    if isinstance(events, Events):
        return events
    if hasattr(events, "columns"):
        raise InputTypeError("Expected Events or an array of times, but got a frame: use Events.from_frame.")
    if isinstance(events, list | tuple) and events and np.ndim(events[0]):
        return Events.from_lists(events)
    return Events(events)
