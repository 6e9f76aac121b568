"""Chosen events as stretches of watched time, which is how cross-validation splits them."""

import numpy as np

from pointproc.events.arrays import AnyEvents, EventArrays
from pointproc.utils import ragged
from pointproc.utils.checks import Flags, Ints
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

MAX_HISTORY_COPIES = 50_000_000  # events, over all stretches


def around(events: AnyEvents, chosen: Flags) -> AnyEvents:
    """A sequence for each run of chosen events, with all that came before it as history.

    A run is watched from the event before it up to its own last event, or to the edge of the window where it reaches
    that. So every moment belongs to one event, and the log-likelihoods of complementary choices add up.
    """
    if not chosen.any():
        raise InputError("No event is chosen, so there is no stretch of time to take.")
    begins, stops, sequences = _runs(events, chosen)
    first_rows, end_rows = events.offsets[sequences], events.offsets[sequences + 1]
    starts = np.where(begins == first_rows, events.starts[sequences], events.times[begins - 1])
    ends = np.where(stops == end_rows, events.ends[sequences], events.times[stops - 1])
    names = events.sequence_labels[sequences]

    whole, history = events.with_history(), None
    n_earlier = np.diff(whole.offsets)[sequences] - (end_rows - begins)
    if n_earlier.any() or events.history is not None:
        advice = "Split into blocks of consecutive events, without shuffling."
        refuse_above(n_earlier.sum(), MAX_HISTORY_COPIES, "copies of earlier events", advice)
        rows, offsets = ragged.ranges(whole.offsets[sequences], n_earlier), np.r_[0, np.cumsum(n_earlier)]
        history = whole._take(rows, offsets=offsets, starts=whole.starts[sequences], ends=starts, sequence_labels=names)

    rows, offsets = ragged.ranges(begins, stops - begins), np.r_[0, np.cumsum(stops - begins)]
    return events._take(rows, offsets=offsets, starts=starts, ends=ends, history=history, sequence_labels=names)


def _runs(events: EventArrays, chosen: Flags) -> tuple[Ints, Ints, Ints]:
    """The first row, the row after the last, and the sequence of each run.

    A sequence without events is evidence too. It goes with the next event, as a run of no rows.
    """
    is_cut = np.r_[True, chosen[1:] != chosen[:-1], True]
    is_cut[events.offsets] = True
    cuts = np.flatnonzero(is_cut)
    begins, stops = cuts[:-1][chosen[cuts[:-1]]], cuts[1:][chosen[cuts[:-1]]]
    sequences = np.searchsorted(events.offsets, begins, side="right") - 1

    silent = np.flatnonzero(np.diff(events.offsets) == 0)
    silent = silent[chosen[np.minimum(events.offsets[silent], len(events) - 1)]]
    sequences = np.r_[sequences, silent]
    order = np.argsort(sequences, kind="stable")
    return np.r_[begins, events.offsets[silent]][order], np.r_[stops, events.offsets[silent]][order], sequences[order]
