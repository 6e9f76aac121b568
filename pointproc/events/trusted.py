"""`Events` from arrays that a model has made itself. They are not copied, sorted or checked, but become read-only."""

from typing import Any

import numpy as np

from pointproc.events import histories
from pointproc.events.clock import Clock
from pointproc.events.events import Events
from pointproc.events.labels import Labels
from pointproc.utils.checks import Codes, Floats, Ints


def assemble(
    *,
    times: Floats,
    type_codes: Codes,
    marks: Floats | None,
    offsets: Ints,
    starts: Floats,
    ends: Floats,
    type_labels: Labels,
    sequence_labels: Labels | None,
    clock: Clock,
    parents: Ints | None = None,
) -> Events:
    """Events with these attributes. Their times are exact, and in the order of sequence and time.

    Without `sequence_labels`, the sequences are numbered; a single one is then new to every model.
    """
    return Events._assemble(
        times=times,
        type_codes=type_codes,
        marks=marks,
        offsets=offsets,
        starts=starts,
        ends=ends,
        type_labels=type_labels,
        sequence_labels=np.arange(len(starts)) if sequence_labels is None else sequence_labels,
        has_sequence_labels=sequence_labels is not None or len(starts) > 1,
        clock=clock,
        parents=parents,
        _resolution=0.0,
    )


def replace(events: Events, **changes: Any) -> Events:
    """A shallow copy with some attributes changed."""
    if "resolution" in changes:
        changes["_resolution"] = changes.pop("resolution")
        changes["_tick_edges"] = None
    if "sequence_labels" in changes:
        changes.setdefault("has_sequence_labels", True)
    return events._with(**changes)


def ticking_as(events: Events, other: Events) -> Events:
    """The events with the ticks of the others' clock."""
    return events._ticking_as(other)


def moved(events: Events, rows: Ints, times: Floats) -> Events:
    """These rows of `events.with_history()`, at these times. No event may leave its sequence, or the history."""
    past = events.history
    if past is None:
        return events._take(rows, times=times)
    is_past = np.insert(np.zeros(len(events), dtype=bool), events.offsets[past.sequence_codes], True)
    ranks = np.where(is_past, np.cumsum(is_past), np.cumsum(~is_past))[rows] - 1
    history = past._take(ranks[is_past], times=times[is_past])
    return events._take(ranks[~is_past], times=times[~is_past], history=history)


def with_past(events: Events, history: Events) -> Events:
    """The events with this history, which is matched to them as the constructor matches it."""
    return histories.attach(events, history)
