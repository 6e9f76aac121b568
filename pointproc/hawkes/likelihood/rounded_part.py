"""A bounded part of rounded events, which stands for all where a pass is repeated hundreds of times.

It is picked by rows and cut between ticks, so it is the same in memory and on a cluster, in any order of tied rows.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from pointproc.events import Events, trusted
from pointproc.events.outline import Outline
from pointproc.hawkes.likelihood.imputation import Ticked
from pointproc.utils.checks import Codes, Flags, Floats, Ints

LEAST_EVENTS = 100_000
EVENTS_PER_PAIR = 200  # of types
MOST_FOR_PAIRS = 1_000_000
LEAST_TICKS = 400
N_STRETCHES = 4
LEAD_IN = 10  # one part in this many of a stretch is only history


class Columns(NamedTuple):
    times: Floats
    types: Codes
    marks: Floats | None
    scored: Flags


Read: TypeAlias = Callable[[Ints], Columns]


def size_of_part(outline: Outline, tick: float) -> int:
    """The number of events in the part. Data that have no more are taken whole."""
    for_pairs = min(EVENTS_PER_PAIR * len(outline.type_labels) ** 2, MOST_FOR_PAIRS)
    n_ticks = np.maximum(outline.watched_times / tick, 1).sum()
    return max(LEAST_EVENTS, for_pairs, int(LEAST_TICKS * outline.n_events / n_ticks))


def part_of(events: Events) -> Ticked:
    """The part of events in memory."""
    if len(events) <= size_of_part(events.outline, events.resolution):
        return Ticked.of(events)
    whole = events.with_history()
    first_scored = whole.offsets[1:] - np.diff(events.offsets)

    def read(rows: Ints) -> Columns:
        scored = rows >= first_scored[np.searchsorted(whole.offsets, rows, side="right") - 1]
        marks = None if whole.marks is None else whole.marks[rows]
        return Columns(whole.times[rows], whole.type_codes[rows], marks, scored)

    return stretches(events, events.outline, whole.offsets, read)


def stretches(like: Events, outline: Outline, offsets: Ints, read: Read) -> Ticked:
    """Evenly spaced stretches of the rows that `offsets` divides into sequences.

    `like` has the labels, windows and resolution of the data set, with or without its events.
    """
    length = size_of_part(outline, like.resolution) // N_STRETCHES
    begins = np.linspace(0, offsets[-1] - length, N_STRETCHES).astype(np.int64)
    rows = (begins[:, None] + np.arange(length)).ravel()
    times, types, marks, scored = read(rows)

    # A piece is what one stretch holds of one sequence.
    sequences = np.searchsorted(offsets, rows, side="right") - 1
    opens = (np.diff(sequences, prepend=-1) != 0) | (np.arange(len(rows)) % length == 0)
    pieces, firsts = np.cumsum(opens) - 1, np.flatnonzero(opens)
    lasts, parents = np.r_[firsts[1:], len(rows)] - 1, sequences[firsts]
    lacks_head, lacks_tail = rows[firsts] > offsets[parents], rows[lasts] + 1 < offsets[parents + 1]
    head = np.where(lacks_head, times[firsts], -np.inf)
    tail = np.where(lacks_tail, times[lasts], np.inf)
    lead_in = np.where(lacks_head, times[firsts + (lasts - firsts) // LEAD_IN], -np.inf)
    is_kept = (times > head[pieces]) & (times < tail[pieces])
    scored = scored & (times > lead_in[pieces])
    starts = np.maximum(outline.starts[parents], lead_in)
    ends = np.clip(tail, starts, outline.ends[parents])

    def assembled(chosen: Flags, starts: Floats, ends: Floats) -> Events:
        return trusted.assemble(
            times=times[chosen],
            type_codes=types[chosen],
            marks=None if marks is None else marks[chosen],
            offsets=np.r_[0, np.cumsum(np.bincount(pieces[chosen], minlength=len(firsts)))],
            starts=starts,
            ends=ends,
            type_labels=like.type_labels,
            sequence_labels=None,
            clock=like.clock,
        )

    history = assembled(is_kept & ~scored, outline.origins[parents], starts)
    events = assembled(is_kept & scored, starts, ends)
    part = Ticked.of(trusted.ticking_as(trusted.replace(events, history=history), like))
    return replace(part, timeline=replace(part.timeline, events=like, parents=parents))
