"""`Events` from arrays that a model has made itself. They are not copied, sorted or checked, but become read-only."""

from typing import Any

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
    sequence_labels: Labels,
    clock: Clock,
) -> Events:
    """Events with these attributes. Their times are exact, and in the order of sequence and time."""
    return Events._assemble(
        times=times,
        type_codes=type_codes,
        marks=marks,
        offsets=offsets,
        starts=starts,
        ends=ends,
        type_labels=type_labels,
        sequence_labels=sequence_labels,
        clock=clock,
        _resolution=0.0,
    )


def replace(events: Events, **changes: Any) -> Events:
    """A shallow copy with some attributes changed."""
    if "resolution" in changes:
        changes["_resolution"] = changes.pop("resolution")
    return events._with(**changes)


def with_past(events: Events, history: Events) -> Events:
    """The events with this history, which is matched to them as the constructor matches it."""
    joined = events._with()
    joined._attach(history)
    return joined
