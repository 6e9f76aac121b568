"""Spans of time that were not observed, and the stretches of the windows that they leave."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.labels import Labels, plain, plain_list
from pointproc.events.moments import Times
from pointproc.utils import checks, ragged
from pointproc.utils.checks import Codes, Flags, Floats, Ints
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

MAX_STRETCHES = 50_000_000  # over all sequences

Unobserved: TypeAlias = Times | Mapping[Hashable, Times] | None  # a list of (start, end), or such lists by sequence


class Spans(NamedTuple):
    """Stretches of time that do not overlap, in the order of sequence and time. `owners` are their sequences."""

    owners: Ints
    starts: Floats
    ends: Floats

    @staticmethod
    def of_windows(starts: Floats, ends: Floats) -> "Spans":
        return Spans(np.arange(len(starts)), starts, ends)

    @property
    def length(self) -> float:
        """Of all the stretches together."""
        return float((self.ends - self.starts).sum())

    def by_sequence(self, values: Floats) -> Floats:
        """A figure of each stretch, summed within each sequence."""
        return np.asarray(np.bincount(self.owners, values), dtype=float)

    def holding(self, sequences: Codes | Ints, times: Floats) -> Ints:
        """The stretch of each time: the latest of its sequence that has begun by then, or else its first."""
        if self.owners[-1] == len(self.owners) - 1:  # one for each sequence
            return sequences.astype(np.int64)
        # Complex numbers sort by their real part first: here by sequence, and then by time.
        latest = np.searchsorted(self.owners + 1j * self.starts, sequences + 1j * times, "right") - 1
        return np.maximum(latest, np.searchsorted(self.owners, sequences))

    def within(self, sequences: Ints, starts: Floats, ends: Floats) -> "Spans":
        """The parts in these windows of these sequences. Each window is an owner, and has at least one part."""
        firsts, lasts = self.holding(sequences, starts), self.holding(sequences, ends)
        sizes = lasts - firsts + 1
        refuse_above(sizes.sum(), MAX_STRETCHES, "watched stretches, over all sequences,")
        rows, owners = ragged.ranges(firsts, sizes), np.repeat(np.arange(len(sizes)), sizes)
        opens, closes = (np.clip(edges[rows], starts[owners], ends[owners]) for edges in (self.starts, self.ends))
        has_length = opens < closes
        is_blank = np.bincount(owners, has_length, len(sizes)) == 0
        is_kept = has_length | (is_blank[owners] & (rows == firsts[owners]))
        return Spans(owners[is_kept], opens[is_kept], closes[is_kept])

    def between(self, starts: Floats, ends: Floats) -> "Spans":
        """What the stretches leave of their sequences' windows."""
        is_first = np.r_[True, self.owners[1:] != self.owners[:-1]]
        is_last = np.r_[is_first[1:], True]
        earlier_ends = np.where(is_first, starts[self.owners], np.roll(self.ends, 1))
        # Each stretch has a gap before it, and the last of a sequence has one after it too.
        opens = np.column_stack([earlier_ends, self.ends]).ravel()
        closes = np.column_stack([self.starts, np.where(is_last, ends[self.owners], self.ends)]).ravel()
        has_length = opens < closes
        return Spans(self.owners.repeat(2)[has_length], opens[has_length], closes[has_length])


@dataclass(frozen=True, eq=False)
class Gaps:
    """Unobserved spans, each from its start up to its end: `spans[i]` for the sequence `owners[i]`, or None for all.

    They go by the sequences' labels and may reach past the windows, so any part of the events has the same gaps.
    """

    owners: list[Hashable]
    spans: list[Floats]

    @classmethod
    def read(cls, unobserved: Unobserved, sequence_labels: Labels, clock: Clock) -> Self:
        """From what a user gives."""
        by_owner = unobserved if isinstance(unobserved, Mapping) else {None: unobserved}
        by_owner = {plain(owner): given for owner, given in by_owner.items() if given is not None}
        if by_owner.keys() - {None} and (unknown := by_owner.keys() - {None, *plain_list(sequence_labels)}):
            raise InputError(f"unobserved names the sequence {unknown.pop()!r}, which the events do not have.")
        spans = {owner: _intervals(given, clock) for owner, given in by_owner.items()}
        spans = {owner: found for owner, found in spans.items() if len(found)}
        return cls(list(spans), list(spans.values()))

    def __bool__(self) -> bool:
        return bool(self.spans)

    def joined(self, other: "Gaps") -> "Gaps":
        """The gaps of both."""
        if other is self or not other:
            return self
        spans = dict(zip(self.owners, self.spans, strict=True))
        for owner, added in zip(other.owners, other.spans, strict=True):
            spans[owner] = np.unique(np.concatenate([spans.get(owner, added), added]), axis=0)
        return Gaps(list(spans), list(spans.values()))

    def converted(self, clock: Clock, onto: Clock) -> "Gaps":
        """On another clock."""
        return Gaps(self.owners, [clock.convert(spans, onto) for spans in self.spans]) if self else self

    def of_only(self, label: Hashable) -> "Gaps":
        """Those of one sequence, in a form that holds whatever it is called."""
        pairs = zip(self.owners, self.spans, strict=True)
        spans = [spans for owner, spans in pairs if owner is None or owner == plain(label)]
        return Gaps([None], [np.concatenate(spans)]) if spans else NO_GAPS

    def _open_time(self, labels: Labels) -> tuple[Spans, Ints]:
        """All time outside the gaps, for each distinct set of them; and the set of each of these sequences."""
        by_owner = dict(zip(self.owners, self.spans, strict=True))
        shared = by_owner.pop(None, np.zeros((0, 2)))
        sets = [_around(shared), *(_around(np.r_[shared, spans]) for spans in by_owner.values())]
        set_of_sequence = np.zeros(len(labels), np.int64)
        if by_owner:
            numbers = {owner: number for number, owner in enumerate(by_owner, start=1)}
            set_of_sequence[:] = [numbers.get(label, 0) for label in plain_list(labels)]
        starts, ends = np.concatenate(sets).T
        return Spans(np.repeat(np.arange(len(sets)), [len(each) for each in sets]), starts, ends), set_of_sequence

    def watched(self, labels: Labels, starts: Floats, ends: Floats) -> Spans:
        """What the gaps leave of the windows of these sequences; of one that they cover, a stretch of length 0."""
        if not self:
            return Spans.of_windows(starts, ends)
        open_time, sets = self._open_time(labels)
        return open_time.within(sets, starts, ends)

    def hides(self, labels: Labels, sequences: Codes, times: Floats) -> Flags:
        """Whether each of these times, in the sequence at its position among the labels, lies in a gap."""
        open_time, sets = self._open_time(labels)
        return times >= open_time.ends[open_time.holding(sets[sequences], times)]

    def after_ticks(self, labels: Labels, sequences: Codes, times: Floats, tick: float) -> "Gaps":
        """With each start put off until the tick of any event at or just before it is over."""
        positions = {label: at for at, label in enumerate(plain_list(labels))} if self.owners != [None] else {}
        moved = []
        for owner, spans in zip(self.owners, self.spans, strict=True):
            if owner is None:
                seen = np.sort(times)
            else:
                seen = times[slice(*np.searchsorted(sequences, [positions[owner], positions[owner] + 1]))]
            latest = np.r_[-np.inf, seen][np.searchsorted(seen, spans[:, 0], "right")]
            starts = np.maximum(spans[:, 0], np.maximum(latest + tick, np.nextafter(latest, np.inf)))
            moved.append(np.column_stack([np.minimum(starts, spans[:, 1]), spans[:, 1]]))
        return Gaps(self.owners, moved)


NO_GAPS = Gaps([], [])
_FOR_EVER = float(np.finfo(float).max)  # an infinite time would spoil the complex numbers by which stretches are found


def _around(gaps: Floats) -> Floats:
    """The (start, end) of the time before, between and after gaps, which may overlap."""
    gaps = gaps[gaps[:, 0] < gaps[:, 1]]
    gaps = gaps[np.argsort(gaps[:, 0])]
    starts, ends = np.maximum.accumulate(np.r_[-_FOR_EVER, gaps[:, 1]]), np.r_[gaps[:, 0], _FOR_EVER]
    return np.asarray(np.column_stack([starts, ends])[starts < ends])


def _intervals(given: Times, clock: Clock) -> Floats:
    spans = clock.to_numbers(given, "unobserved")
    if spans.size and (spans.ndim > 2 or spans.shape[-1:] != (2,)):
        raise InputError(f"unobserved must be a list of (start, end), but has shape {spans.shape}.")
    spans = spans.reshape(-1, 2)
    checks.require_all(spans[:, 0] <= spans[:, 1], "unobserved", spans, "not end before it starts")
    return spans
