"""Time cut into spells, within which no event happens and the baseline stays in one piece."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pointproc.events.gaps import Spans
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines.base import Anchor, Baseline
from pointproc.utils import ragged
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.limits import refuse_above

NONE = -1
OPENS, WATCHED = 1, 2  # the flags of the compiled core
MAX_CHANGES = 50_000_000  # of the baseline's piece, in all windows


class Schedule(NamedTuple):
    """`pieces[0]` of a baseline holds up to `changes[0]`, `pieces[1]` from there on, and so forth."""

    changes: Floats
    pieces: Codes

    @classmethod
    def of(cls, baseline: Baseline, anchor: Anchor, start: float, end: float) -> "Schedule":
        changes = np.unique(baseline.breaks(start, end, anchor))
        changes = changes[(changes > start) & (changes < end)]
        edges = np.r_[start, changes, end]
        return cls(changes, _pieces_at(baseline, (edges[:-1] + edges[1:]) / 2, anchor))

    def before(self, times: Floats) -> Codes:
        """The piece just before each time."""
        return self.pieces[np.searchsorted(self.changes, times)]


@dataclass(frozen=True, eq=False)
class Spells:
    """Each spell is named by what ends it: an event, an edge of a window or of a piece, or a probe."""

    times: Floats  # on the baseline's schedule for the first sequence
    lengths: Floats
    flags: NDArray[np.uint8]
    pieces: Codes
    sources: Codes  # the type of the event, or NONE
    outcomes: Codes  # the same for scored events
    starts: Ints  # the spells that end where a watched stretch starts
    probes: Ints

    @classmethod
    def of(cls, timeline: Timeline, baseline: Baseline, probes: Floats | None = None) -> "Spells":
        """`probes` are times of a single sequence, which then counts as watched all the way to the last of them."""
        if probes is None:
            (owners, starts, ends), probes = timeline.watched, np.zeros(0)
        else:
            owners, starts, ends = Spans.of_windows(timeline.starts, np.array([probes.max(initial=timeline.ends[0])]))
        anchors = timeline.windows(baseline).anchors
        shifts = anchors - anchors[0]  # which put each sequence on the schedule of the first
        schedule = Schedule.of(baseline, anchors[0], (starts + shifts[owners]).min(), (ends + shifts[owners]).max())
        changes, stretches = _within(schedule.changes, starts + shifts[owners], ends + shifts[owners])
        changes = np.clip(changes - shifts[owners[stretches]], starts[stretches], ends[stretches])

        # An event that only rounding keeps before a change is in the new piece, and gets a spell of its own.
        points = np.r_[timeline.times, probes]
        point_owners = np.r_[timeline.sequences, np.zeros(len(probes), np.int32)]
        on_schedule = points + shifts[point_owners]
        point_pieces = _pieces_at(baseline, on_schedule, anchors[0])
        early = np.flatnonzero(point_pieces != schedule.before(on_schedule))
        cuts = [
            (starts, owners),
            (ends, owners),
            (changes, owners[stretches]),
            (points[early], point_owners[early]),
            (probes, np.zeros(len(probes), int)),
        ]
        events, (at_starts, at_ends, _, _, at_probes), times, sequences = _merged(timeline, cuts)

        opens = np.diff(sequences, prepend=-1) != 0
        lengths = np.where(opens, 0, np.diff(times, prepend=0))
        watching = np.zeros(len(times) + 1, np.int8)
        watching[at_starts + 1] += 1
        watching[at_ends + 1] -= 1
        flags = (OPENS * opens + WATCHED * np.cumsum(watching[:-1])).astype(np.uint8)
        times += shifts[sequences]
        pieces = schedule.before(times - lengths / 2)
        pieces[np.r_[events, at_probes]] = point_pieces
        sources = np.full(len(times), NONE, np.int32)
        sources[events] = timeline.types
        outcomes = sources.copy()
        if timeline.scored is not None:
            outcomes[events[~timeline.scored]] = NONE
        return cls(times, lengths, flags, pieces, sources, outcomes, at_starts, at_probes)

    def given_openers(self) -> "Spells":
        """These spells, with the events that come just as their windows open taken as history.

        Such an event usually set the window. No wait stands against it, so it would reward a baseline without bound.
        """
        watched = np.cumsum((self.flags & WATCHED > 0) & (self.lengths > 0))
        at_opening = np.maximum.accumulate(np.where(self.flags & OPENS, watched, 0))
        return replace(self, outcomes=np.where(watched == at_opening, np.int32(NONE), self.outcomes))

    def counts(self, n_types: int) -> Floats:
        """Scored events by type."""
        return np.bincount(self.outcomes[self.scored], minlength=n_types).astype(float)

    @property
    def for_core(self) -> tuple[NDArray[Any], ...]:
        return self.lengths, self.flags, self.pieces, self.sources, self.outcomes

    @cached_property
    def scored(self) -> Ints:
        """The spells that scored events end."""
        return np.flatnonzero(self.outcomes != NONE)

    @cached_property
    def origins(self) -> Ints:
        """For each scored event, the spell after which it was awaited: an event's, or the start of a stretch."""
        is_origin = (self.sources != NONE) | (self.flags & OPENS > 0)
        is_origin[self.starts] = True
        candidates = np.flatnonzero(is_origin)
        return candidates[np.searchsorted(candidates, self.scored) - 1]

    @cached_property
    def exposure(self) -> float:
        """The time that was watched."""
        return float(self.lengths[self.flags & WATCHED > 0].sum())


def _pieces_at(baseline: Baseline, times: Floats, anchor: Anchor) -> Codes:
    pieces = baseline.at(times, np.array([anchor]))[0]
    return np.zeros(len(times), np.int32) if pieces is None else pieces


def _within(times: Floats, starts: Floats, ends: Floats) -> tuple[Floats, Ints]:
    """The sorted `times` that lie in each stretch, and the position of that stretch."""
    first = np.searchsorted(times, starts)
    counts = np.searchsorted(times, ends) - first
    refuse_above(counts.sum(), MAX_CHANGES, "changes of the baseline within the windows", "Give it fewer pieces.")
    return times[ragged.ranges(first, counts)], np.arange(len(starts)).repeat(counts)


def _merged(timeline: Timeline, cuts: list[tuple[Floats, Any]]) -> tuple[Ints, list[Ints], Floats, Ints]:
    """Events and cuts (times, sequences) in one order: the places of each, and all times and sequences.

    At one time the cuts come first, in the order given.
    """
    cut_times, cut_sequences = (np.concatenate(arrays) for arrays in zip(*cuts, strict=True))
    order = np.lexsort((cut_times, cut_sequences))
    places = np.empty(len(order), np.int64)
    places[order] = timeline.places(cut_times[order], cut_sequences[order]) + np.arange(len(order))
    is_event = np.ones(len(timeline.times) + len(order), bool)
    is_event[places] = False
    events = np.flatnonzero(is_event)
    times, sequences = np.empty(len(is_event)), np.empty(len(is_event), np.int64)
    times[events], sequences[events] = timeline.times, timeline.sequences
    times[places], sequences[places] = cut_times, cut_sequences
    return events, np.split(places, np.cumsum([len(times) for times, _ in cuts[:-1]])), times, sequences
