"""A period that repeats by the local clock, through any changes of clocks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pointproc.events.clock import FIRST_MONDAY, Clock
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.units import SECOND, UNITS

ON_EDGE = 1e-12  # of a period: a time that rounding leaves this close below an edge lies on it


@saved_as("Cycle", period="period", clock="clock", lead="lead")
@dataclass(frozen=True)
class Cycle:
    """A time's *reading* is itself plus `lead` plus the zone's offset. Its *phase* is that modulo the period."""

    period: float
    clock: Clock
    lead: float = 0.0

    @classmethod
    def on(cls, clock: Clock, period: float) -> Self:
        """Periods that count from time 0; for date-times, from local midnight before a Monday."""
        if clock.origin is None or clock.unit is None:
            return cls(period, clock)
        unit = UNITS[clock.unit]
        since_monday = clock.origin - FIRST_MONDAY * SECOND  # in whole nanoseconds, so that no digit is lost
        return cls(period, clock, since_monday % max(round(period * unit), 1) / unit)

    def shifts(self, start: float, end: float) -> tuple[Floats, Floats]:
        """The changes of clocks in a span, and what turns a time into its reading before, between and after them."""
        if self.clock.zone is None:
            return np.zeros(0), np.array([self.lead])
        changes, offsets = self.clock.zone_changes(start, end)
        return changes, offsets + self.lead

    def readings(self, times: Floats) -> Floats:
        changes, shifts = self.shifts(times.min(initial=0), times.max(initial=0))
        return times + (shifts[np.searchsorted(changes, times, side="right")] if len(changes) else shifts[0])

    def phases(self, times: Floats) -> Floats:
        turns = self.readings(times) / self.period + ON_EDGE
        return np.asarray((turns - np.floor(turns)) * self.period)

    def integral(self, by_reading: Callable[[Floats], Floats], times: Floats) -> Floats:
        """An antiderivative in time, from one in the reading, whose jumps at the changes of clocks are taken out."""
        changes, shifts = self.shifts(times.min(initial=0), times.max(initial=0))
        if not len(changes):
            return by_reading(times + shifts[0])
        jumps = by_reading(changes + shifts[1:]) - by_reading(changes + shifts[:-1])
        jumped = np.cumsum(np.concatenate([np.zeros_like(jumps[:1]), jumps]), axis=0)
        jumped -= jumped[np.searchsorted(changes, 0, side="right")]  # counted from time 0, whatever the span
        stretch = np.searchsorted(changes, times, side="right")
        return np.asarray(by_reading(times + shifts[stretch]) - jumped[stretch])

    def crossings(self, phases: Floats, start: float, end: float) -> Floats:
        """The times between `start` and `end` that have one of these sorted phases, and the changes of clocks."""
        changes, shifts = self.shifts(start, end)
        found = []
        for first, last, shift in zip(np.r_[start, changes], np.r_[changes, end], shifts, strict=True):
            turns = np.arange((first + shift) // self.period, (last + shift) // self.period + 1)
            times = (turns[:, None] * self.period + phases).ravel() - shift
            found += [times[(times > first) & (times < last)], [last]]
        return np.concatenate(found[:-1])
