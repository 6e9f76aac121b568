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


def with_past(events: Events, history: Events) -> Events:
    """The events with this history, which is matched to them as the constructor matches it."""
    return histories.attach(events, history)
