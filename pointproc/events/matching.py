"""Events as a fitted model reads them: on its clock, with its codes for their labels, and as a fit would."""

from weakref import WeakKeyDictionary

import numpy as np

from pointproc.events import labels, rounding
from pointproc.events.clock import Clock
from pointproc.events.events import Events
from pointproc.events.labels import ABSENT, Labels
from pointproc.utils.checks import Codes, Floats, Ints

# For as long as the events live, so that repeated scores of them start warm.
_SPREAD: WeakKeyDictionary[Events, Events] = WeakKeyDictionary()


def as_scored(events: Events) -> Events:
    """The events as a fit reads them: rounded times are spread within their ticks."""
    if not events.resolution or not len(events):
        return events
    if events not in _SPREAD:
        _SPREAD[events] = events.spread()
    return _SPREAD[events]


def within_windows(read: Events, ends: Floats) -> Events:
    """Events as they are scored, cut back to the `ends` that their windows had, since a forecast starts there."""
    return read._with(times=np.minimum(read.times, ends[read.sequence_codes]), ends=ends)


def without_repeats(events: Events) -> Events:
    """With one row for the events of a type that share a time: the one with the greatest mark."""
    groups = rounding.tied_groups(events.times, events.sequence_codes, events.type_codes)
    order = np.argsort(groups, kind="stable") if events.marks is None else np.lexsort((events.marks, groups))
    is_kept = np.zeros(len(events), dtype=bool)
    is_kept[order[np.diff(groups[order], append=-1) != 0]] = True
    return events._select(is_kept)


def ticks_of(events: Events, spread: Events) -> tuple[Floats, Floats]:
    """The start and the length of each event's tick, for the rows of `spread.with_history()`."""

    def unmoved(before: Events, after: Events) -> Events:
        return after._with(times=before.times[rows_in(before, after)])

    past = None if events.history is None or spread.history is None else unmoved(events.history, spread.history)
    whole = unmoved(events, spread)._with(history=past).with_history()._ticking_as(events)
    return whole.times, np.broadcast_to(whole.ticks, len(whole))


def rows_in(events: Events, moved: Events) -> Ints:
    """Where each of the `moved` events stands among the same `events` in another order."""
    row_of = np.empty(events.order.max(initial=0) + 1, np.int64)
    row_of[events.order] = np.arange(len(events))
    return row_of[moved.order]


def rows_as_given(scored: Events, events: Events) -> Ints | slice:
    """The rows of `scored`, which are some or all of the `events` with their times spread, in the order of those."""
    if np.array_equal(scored.order, events.order):
        return slice(None)
    place_of = np.empty(events.order.max() + 1, np.int64)
    place_of[events.order] = np.arange(len(events))
    return np.lexsort((place_of[scored.order], scored.sequence_codes))


def for_model(events: Events, clock: Clock, type_labels: Labels, keep_origin: bool = False) -> Events:
    """The events and their history on a model's clock and with its types. For `keep_origin`, see `Events.on_clock`."""
    return _with_types(events.on_clock(clock, keep_origin), type_labels)


def _with_types(events: Events, type_labels: Labels) -> Events:
    if events.type_labels is type_labels:
        return events
    history = None if events.history is None else _with_types(events.history, type_labels)
    return events._with(type_codes=type_codes(events, type_labels), type_labels=type_labels, history=history)


def type_codes(events: Events, type_labels: Labels) -> Codes:
    """Each event's position among a model's types. A type that the model lacks is refused, if it has events."""
    has_no_types = events.type_labels.tolist() == [0]
    if events.type_labels is type_labels or (has_no_types and len(type_labels) == 1):
        return events.type_codes
    places = labels.find(events.type_labels, type_labels)
    if places.tolist() == list(range(len(places))):
        return events.type_codes
    if (places == ABSENT).any():
        has_events = np.bincount(events.type_codes, minlength=events.n_types) > 0
        labels.positions("types", events.type_labels[has_events], type_labels, "the model's types")
    return places[events.type_codes]


def sequence_positions(events: Events, sequence_labels: Labels) -> Codes:
    """Each sequence's position among a model's; `ABSENT` for one that is new to it, as an unnamed one is."""
    if events.sequence_labels is sequence_labels:
        return np.arange(events.n_sequences, dtype=np.int32)
    if not events.has_sequence_labels:
        return np.full(events.n_sequences, ABSENT, np.int32)
    return labels.find(events.sequence_labels, sequence_labels)
