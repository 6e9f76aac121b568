"""The arrays that make up `Events`, and how parts of them are taken."""

from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from pointproc._ext.sweep_inputs import run_numbers, tally
from pointproc.events import rounding
from pointproc.events.clock import Clock
from pointproc.events.gaps import NO_GAPS, Gaps, Spans
from pointproc.events.labels import Labels
from pointproc.utils import ragged
from pointproc.utils.checks import Codes, Flags, Floats, Ints


class EventArrays:
    """Events in the order of sequence and time. The compiled core trusts these arrays, so they are read-only."""

    times: Floats
    type_codes: Codes
    type_labels: Labels
    sequence_labels: Labels
    offsets: Ints
    starts: Floats
    ends: Floats
    marks: Floats | None = None
    history: Self | None = None
    clock: Clock = Clock()
    has_sequence_labels: bool = True
    gaps: Gaps = NO_GAPS
    parents: Ints | None = None
    _order: Ints | None = None  # None if the input was in order
    _resolution: float | None = None  # None if it is to be inferred
    _tick_edges: Floats | None = None  # of unequal ticks, such as months, of which `resolution` is the longest

    @classmethod
    def _assemble(cls, **parts: Any) -> Self:
        """Events from attributes that are known to be consistent."""
        events = cls.__new__(cls)
        events.__setstate__(parts)
        return events

    def __getstate__(self) -> dict[str, Any]:
        """The attributes, without what was worked out from them and cached."""
        return {name: value for name, value in vars(self).items() if name in _ATTRIBUTES}

    def __setstate__(self, parts: dict[str, Any]) -> None:
        for value in parts.values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
        vars(self).update(parts)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Events cannot be changed. Make new ones with the {name} that you want.")

    def _with(self, **changes: Any) -> Self:
        events = self._assemble(**changes)
        vars(events).update(self.__getstate__() | changes)
        return events

    def _take(self, rows: Ints | Flags, **changes: Any) -> Self:
        """These rows. The caller gives the `offsets`, if they change."""
        taken = {
            "times": self.times[rows],
            "type_codes": self.type_codes[rows],
            "marks": None if self.marks is None else self.marks[rows],
            "parents": None,
            "_order": rows if self._order is None and rows.dtype == np.int64 else self.order[rows],
            "_resolution": self.resolution,  # a part has the clock of the whole, though it may show too few ties
        }
        return self._with(**(taken | changes))

    def _ticking_as(self, other: "EventArrays") -> Self:
        return self._with(_resolution=other.resolution, _tick_edges=other._tick_edges)

    def _select(self, keep: Flags, **changes: Any) -> Self:
        rows = np.flatnonzero(keep)
        return self._take(rows, offsets=np.searchsorted(rows, self.offsets), **changes)

    def __len__(self) -> int:
        return len(self.times)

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
    def window(self) -> tuple[float, float] | tuple[Floats, Floats]:
        """(start, end): numbers if all sequences share them, else one per sequence."""
        if np.ptp(self.starts) or np.ptp(self.ends):
            return self.starts, self.ends
        return float(self.starts[0]), float(self.ends[0])

    @cached_property
    def resolution(self) -> float:
        """The tick of the clock, given or inferred; 0 if the times are exact."""
        return rounding.infer(self.times, self.offsets) if self._resolution is None else self._resolution

    @property
    def ticks(self) -> float | Floats:
        """The length of each event's tick: `resolution`, unless the events were counted in unequal bins."""
        if self._tick_edges is None or not self.resolution:
            return self.resolution
        return np.diff(self._tick_edges)[np.searchsorted(self._tick_edges[1:-1], self.times, "right")]

    @cached_property
    def watched(self) -> Spans:
        """The stretches of the windows that lie outside the unobserved spans."""
        return self.gaps.watched(self.sequence_labels, self.starts, self.ends)

    def take_sequences(self, positions: ragged.Index) -> Self:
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

    def with_history(self) -> Self:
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
            gaps=self.gaps.joined(past.gaps),
            history=None,
            parents=None,
            _order=None,
        )


_ATTRIBUTES = frozenset(EventArrays.__annotations__)
AnyEvents = TypeVar("AnyEvents", bound=EventArrays)


def sorted_rows(
    times: Floats, types: Codes, marks: Floats | None, sequences: Codes, n_sequences: int, is_rising: bool = False
) -> dict[str, Any]:
    """The attributes that hold these rows in the order of sequence and time. Tied rows keep their order.

    `is_rising` tells that the times are known never to fall.
    """
    offsets = np.array([0, len(times)], dtype=np.int64)
    if n_sequences == 1:
        is_sorted = is_rising or not (times[1:] < times[:-1]).any()
    else:
        offsets = np.r_[0, np.cumsum(tally(sequences, n_sequences), dtype=np.int64)]
        falls = (times[1:] < times[:-1]) & (sequences[1:] == sequences[:-1])
        is_sorted = not (falls | (sequences[1:] < sequences[:-1])).any()
    order = None
    if not is_sorted:
        order = rounding.sort_order(times, sequences if n_sequences > 1 else None)
        times, types = times[order], types[order]
        marks = None if marks is None else marks[order]
    return {"times": times, "type_codes": types, "marks": marks, "offsets": offsets, "_order": order}
