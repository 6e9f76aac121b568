"""Earlier events, joined to those that they excite."""

import numpy as np

from pointproc.events import labels
from pointproc.events.arrays import AnyEvents, EventArrays, sorted_rows
from pointproc.events.labels import Labels
from pointproc.utils import checks
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError, InputTypeError

_ROUNDING_STEPS = 4  # by which a change of clock can move a time


def all_sequences(sequences: Column | None, n: int, history: EventArrays) -> Labels | None:
    """The labels of the sequences of `n` events and of their history. Unnamed events carry on a single named one."""
    if sequences is not None:
        return labels.union(labels.encode("sequences", sequences, n)[1], history.sequence_labels)
    return history.sequence_labels if history.has_sequence_labels and history.n_sequences == 1 else None


def attach(events: AnyEvents, history: EventArrays) -> AnyEvents:
    """The events with this history, which gets their clock and their labels, and has its own history folded in."""
    if (history.clock.origin is None) != (events.clock.origin is None):
        raise InputTypeError("history and times must both be date-times or both be numbers.")
    if (history.marks is None) != (events.marks is None):
        raise InputError("history and the events must both have marks, or neither.")
    past = history.with_history()
    events = _with_types_of(past, events)
    types = labels.find(past.type_labels, events.type_labels)[past.type_codes]
    places = _places_of_sequences(past, events)
    sequences = places[past.sequence_codes]

    times, limits = past.clock.convert(past.times, events.clock), events.starts[sequences]
    scale, shift = past.clock.relative_to(events.clock)
    slack = 0 if (scale, shift) == (1, 0) else _ROUNDING_STEPS * np.spacing(np.abs(times) + abs(shift))
    checks.require_all(times <= limits + slack, "history", times, "not pass the start of the window")

    starts = events.starts.copy()
    np.minimum.at(starts, places, past.clock.convert(past.starts, events.clock))
    rows = sorted_rows(np.minimum(times, limits), types, past.marks, sequences, events.n_sequences)
    gaps = past.gaps.converted(past.clock, events.clock)
    if events.n_sequences == 1:
        gaps = gaps.of_only(past.sequence_labels[0])
    joined = events._with(**rows, starts=starts, ends=events.starts, gaps=gaps, history=None, _resolution=0.0)
    return events._with(history=joined._with(parents=None))


def starts_after_ticks(events: EventArrays, history: EventArrays) -> Floats:
    """The windows' starts, moved past the last tick of a rounded history: all of that tick's events are history.

    A history without a length is the source of a cascade, from which its window counts.
    """
    has_history = (np.diff(history.offsets) > 0) & (history.starts < events.starts)
    latest = events.ends.copy()
    has_events = np.diff(events.offsets) > 0
    latest[has_events] = events.times[events.offsets[:-1][has_events]]
    starts = events.starts.copy()
    starts[has_history] = (history.times + history.ticks)[history.offsets[1:][has_history] - 1]
    return np.clip(starts, events.starts, latest)


def _places_of_sequences(past: EventArrays, events: EventArrays) -> Codes:
    """Which sequence each of the history's belongs to. One sequence follows another whatever their labels."""
    if events.n_sequences == 1 and past.n_sequences == 1:
        return np.zeros(1, np.int32)
    return labels.positions("history", past.sequence_labels, events.sequence_labels, "the sequences")


def _with_types_of(past: EventArrays, events: AnyEvents) -> AnyEvents:
    """The events, with the types that only the history has among their labels."""
    merged = labels.union(events.type_labels, past.type_labels)
    if len(merged) == events.n_types:
        return events
    codes, merged = labels.encode("types", merged, len(merged))
    return events._with(type_codes=codes[events.type_codes], type_labels=merged)
