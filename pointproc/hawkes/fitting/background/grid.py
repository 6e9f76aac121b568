"""The cells in which a background is constant: along the trend's axis, and around the rhythm's cycle."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pointproc.events.outline import Outline
from pointproc.hawkes.fitting.background.offset import Offset
from pointproc.hawkes.model.baselines.base import Rows
from pointproc.hawkes.model.baselines.cycle import Cycle
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.units import DAY, UNITS

DAYS_IN_WEEK = 7
LEAST_TURNS = 2  # of a rhythm within the data, for it to be told from a trend
MOST_SEGMENTS = 500_000  # that a rhythm may cut the data's span into
SLOT_COUNTS = (24, 96, 288)  # in a day: the coarsest is taken that holds few events at a time
FINE_SLOTS = 2.0  # events in a slot, on average: a rush hour has several times as many
ROUGH_SLOTS = 8.0  # for a test
TICKS_IN_DAY = (1, 24, 48, 96, 144, 288, 1440)  # coarse clocks: days, hours, and so on down to minutes
EARLY_EDGES = 2.0 ** -np.arange(1, 9)  # within the first cell, since a background can begin with a burst
SILENCES = 8
LONG_GAP = 10  # mean gaps; chance hardly gives one
SUBDIVISION = 12  # cells into which one is cut, to place an edge more exactly


class Axis(IntEnum):
    TREND = 0
    CYCLE = 1


@dataclass(frozen=True)
class Rhythm:
    """A period, which is called a day, and the cycle of one or seven of them."""

    day: float
    n_days: int
    is_calendar: bool

    @classmethod
    def of(cls, day: float, span: float, is_calendar: bool) -> Self | None:
        """None if the span is too short or too long for it."""
        if not LEAST_TURNS <= span / day <= MOST_SEGMENTS:
            return None
        return cls(day, DAYS_IN_WEEK if span / day > (LEAST_TURNS - 0.1) * DAYS_IN_WEEK else 1, is_calendar)

    @classmethod
    def of_calendar(cls, outline: Outline) -> Self | None:
        clock, (start, end) = outline.clock, outline.window
        if clock.origin is None or clock.unit is None:
            return None
        return cls.of(DAY / UNITS[clock.unit], end - start, is_calendar=True)


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells, the rows that fall in each, and the time for which each was watched.

    The cycle's cells are the slots of a day, day after day. A *segment* is a stretch of time within one cell of each.
    """

    outline: Outline
    by_age: bool  # whether the trend's axis is the age of each sequence
    rhythm: Rhythm | None
    trend_edges: Floats
    slot_edges: Floats  # as shares of a day, from 0 to 1
    finest_slot: float  # a tick of the data's clock, if that is coarse
    rows: Rows
    factors: Floats  # on each sequence's background
    offset: Offset

    @classmethod
    def of(
        cls,
        outline: Outline,
        rows: Rows,
        n_events: float,
        rhythm: Rhythm | None,
        by_age: bool,
        offset: Offset,
        events_in_slot: float = FINE_SLOTS,
    ) -> "Grid":
        """Cells so fine that no kernel could gain from the steps which they leave in a smooth background."""
        shifts = outline.origins if by_age else 0
        start, end = (outline.starts - shifts).min(), (outline.ends - shifts).max()
        shares = np.linspace(0, 1, max(int(np.cbrt(100 * n_events)), 32) + 1)
        shares = np.union1d(shares, shares[1] * EARLY_EDGES)
        n_slots, finest = 1, 1.0
        if rhythm is not None:
            n_slots, finest = _slots(
                rows.times / rhythm.day, n_events / events_in_slot, (end - start) / rhythm.day, outline, rhythm
            )
        times = rows.times - outline.origins[rows.sequences] if by_age else rows.times
        trend_edges = np.union1d(start + shares * (end - start), _around_silences(times))
        slot_edges = np.linspace(0, 1, n_slots + 1)
        return cls(outline, by_age, rhythm, trend_edges, slot_edges, finest, rows, np.ones(len(outline.starts)), offset)

    @property
    def span(self) -> float:
        return float(self.trend_edges[-1] - self.trend_edges[0])

    @property
    def n_days(self) -> int:
        return 1 if self.rhythm is None else self.rhythm.n_days

    @cached_property
    def cycle(self) -> Cycle | None:
        if self.rhythm is None:
            return None
        period, clock = self.rhythm.day * self.rhythm.n_days, self.outline.clock
        return Cycle.on(clock, period) if self.rhythm.is_calendar else Cycle(period, replace(clock, zone=None))

    @cached_property
    def cycle_edges(self) -> Floats:
        """The phase at which each cell of the cycle starts."""
        day = 1.0 if self.rhythm is None else self.rhythm.day
        return (np.arange(self.n_days)[:, None] + self.slot_edges[:-1]).ravel() * day

    def edges(self, axis: Axis) -> Floats:
        """Of the trend's cells, or of a day's slots."""
        return self.trend_edges if axis is Axis.TREND else self.slot_edges

    def middles(self, axis: Axis) -> Floats:
        edges = self.edges(axis)
        return (edges[:-1] + edges[1:]) / 2

    @cached_property
    def positions(self) -> Floats:
        """The middle of each of the trend's cells, from 0 to 1."""
        return np.asarray((self.middles(Axis.TREND) - self.trend_edges[0]) / self.span)

    @cached_property
    def sizes(self) -> tuple[int, int]:
        """The number of cells on each axis."""
        return len(self.trend_edges) - 1, len(self.cycle_edges)

    @cached_property
    def times(self) -> Floats:
        """Of the rows, on the trend's axis."""
        return self.rows.times - self.outline.origins[self.rows.sequences] if self.by_age else self.rows.times

    def _cells_at(self, times: Floats) -> tuple[Ints, Ints]:
        of_trend = np.searchsorted(self.trend_edges[1:-1], times, side="right")
        if self.cycle is None:
            return of_trend, np.zeros(len(times), np.int64)
        return of_trend, np.searchsorted(self.cycle_edges[1:], self.cycle.phases(times), side="right")

    @cached_property
    def row_cells(self) -> tuple[Ints, Ints]:
        """By axis."""
        return self._cells_at(self.times)

    @cached_property
    def segment_edges(self) -> Floats:
        if self.cycle is None:
            return self.trend_edges
        crossings = self.cycle.crossings(self.cycle_edges, self.trend_edges[0], self.trend_edges[-1])
        return np.sort(np.concatenate([crossings, self.trend_edges]), kind="stable")

    @cached_property
    def segment_cells(self) -> tuple[Ints, Ints]:
        """By axis."""
        return self._cells_at((self.segment_edges[:-1] + self.segment_edges[1:]) / 2)

    @cached_property
    def days(self) -> tuple[Ints, Ints]:
        """With a rhythm: the day of each row and of each segment, counted from the start."""
        assert self.rhythm is not None
        start, day = self.trend_edges[0], self.rhythm.day
        return ((self.times - start) / day).astype(np.int64), ((self.segment_edges[:-1] - start) / day).astype(np.int64)

    @cached_property
    def windows(self) -> tuple[Floats, Floats]:
        """The starts and ends of the watched stretches, on the trend's axis."""
        owners, starts, ends = self.offset.spans
        shifts = self.outline.origins[owners] if self.by_age else 0
        return starts - shifts, ends - shifts

    @cached_property
    def row_factors(self) -> Floats:
        """Each row's factor, times its offset."""
        return self.factors[self.rows.sequences] * self.offset.at(self.rows)

    @cached_property
    def is_on_edge(self) -> NDArray[np.bool_]:
        """Whether each row lies on the start or the end of its window."""
        times, sequences = self.rows.times, self.rows.sequences
        return np.asarray((times == self.outline.starts[sequences]) | (times == self.outline.ends[sequences]))

    @cached_property
    def exposure(self) -> Floats:
        """The time `watched`, with a mean gap more wherever a window ends on an event.

        Such a window was cut to its events. A narrow term around its ends would otherwise gain without limit.
        """
        segments = np.searchsorted(self.segment_edges[1:-1], self.times[self.is_on_edge], side="right")
        mean_gap = self.watched.sum() / len(self.times)
        return np.asarray(self.watched + mean_gap * np.bincount(segments, minlength=len(self.watched)))

    @cached_property
    def watched(self) -> Floats:
        """For each segment, each sequence's watched time in it, times its factor and the offset, summed."""
        factors = self.factors[self.offset.spans.owners] * self.offset.levels
        if len(factors) == 1 and not self.outline.gaps:
            return np.diff(self.segment_edges) * float(factors[0])
        turns = np.concatenate(self.windows)
        order = np.argsort(turns, kind="stable")
        watching = np.cumsum(np.r_[factors, -factors][order])[:-1]
        watching[watching < 1e-9 * factors.min()] = 0  # what rounding leaves between the windows
        running = np.r_[0, np.cumsum(watching * np.diff(turns[order]))]
        return np.maximum(np.diff(np.interp(self.segment_edges, turns[order], running)), 0)

    def over_windows(self, levels: Floats) -> Floats:
        """For each sequence, the integral over its window of these levels by segment."""
        running = np.r_[0, np.cumsum(levels * np.diff(self.segment_edges) * (self.watched > 0))]
        starts, ends = (np.interp(times, self.segment_edges, running) for times in self.windows)
        return self.offset.spans.by_sequence((ends - starts) * self.offset.levels)

    def by_cell(self, axis: Axis, of_rows: Floats) -> Floats:
        """Sums of a figure of the rows."""
        return np.asarray(np.bincount(self.row_cells[axis], of_rows, self.sizes[axis]), dtype=float)

    def segments_by_cell(self, axis: Axis, of_segments: Floats) -> Floats:
        """Sums of a figure of the segments."""
        return np.asarray(np.bincount(self.segment_cells[axis], of_segments, self.sizes[axis]), dtype=float)

    def finer_around(self, axis: Axis, places: list[float], most_rows: int) -> "Grid":
        """With the cells on both sides of these edges cut up, if they hold more rows than that.

        Rows at one time count once: a cell that closed in on them would have an endless likelihood.
        """
        edges = self.edges(axis)
        cells = self.row_cells[axis] % (len(edges) - 1)
        added = []
        for place in np.searchsorted(edges, places).tolist():
            beside = np.array([place - 1, place]) % (len(edges) - 1)
            if max(len(np.unique(self.times[cells == cell])) for cell in beside) > most_rows:
                added += [np.linspace(edges[cell], edges[cell + 1], SUBDIVISION + 1)[1:-1] for cell in beside]
        if not added:
            return self
        new = np.concatenate(added)
        if axis is Axis.TREND:
            return replace(self, trend_edges=np.union1d(edges, new))
        new = np.rint(new / self.finest_slot) * self.finest_slot
        is_apart = np.abs(new[:, None] - edges).min(axis=1) > self.finest_slot / 2
        return replace(self, slot_edges=np.union1d(edges, new[is_apart])) if is_apart.any() else self


def _around_silences(times: Floats) -> Floats:
    """Edges just within the longest gaps between rows, any of which may be an outage."""
    if len(times) <= 10 * SILENCES:
        return np.zeros(0)
    ordered = np.sort(times, kind="stable")
    gaps = np.diff(ordered)
    longest = np.argpartition(gaps, -SILENCES)[-SILENCES:]
    longest = longest[gaps[longest] > LONG_GAP * gaps.mean()]
    return np.concatenate([ordered[longest] + gaps.mean() / 2, ordered[longest + 1] - gaps.mean() / 2])


def _slots(days: Floats, n_wanted: float, n_days: float, outline: Outline, rhythm: Rhythm) -> tuple[int, float]:
    """The number of slots in a day, given how many are wanted in all, and the finest slot as a share of it.

    Times that lie on a coarse clock, without enough ties to be taken as rounded, say nothing of the time within a tick.
    """
    watched_days = min(outline.watched.length / rhythm.day, n_days)
    n_slots = next((n for n in SLOT_COUNTS if n * watched_days >= n_wanted), SLOT_COUNTS[-1])
    n_slots = max((n for n in SLOT_COUNTS if n <= n_slots and n * n_days <= MOST_SEGMENTS), default=1)
    ticks = np.multiply.outer(TICKS_IN_DAY, np.diff(days[:: len(days) // 64 + 1]))
    is_coarse = (np.abs(ticks - np.rint(ticks)) < 1e-4).sum(axis=1) > ticks.shape[1] / 2
    if not is_coarse.any():
        return n_slots, 1 / 86_400 if n_slots > 1 else 1.0
    n_ticks = TICKS_IN_DAY[is_coarse.argmax()]
    return int(np.gcd(n_slots, n_ticks)), 1 / n_ticks if n_slots > 1 else 1.0
