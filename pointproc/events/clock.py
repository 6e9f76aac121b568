"""Date-times to numbers and back, from one clock to another, and to local time."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pointproc.events import moments, zones
from pointproc.events.moments import Times
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputTypeError
from pointproc.utils.units import SECOND, UNITS, unit_name

MICROSECOND = UNITS["microseconds"]
FIRST_MONDAY = 4 * zones.DAY  # 1970-01-05, in seconds since 1970
_TICKS = {"ns": 1, "us": MICROSECOND, "ms": UNITS["milliseconds"], "s": SECOND}  # NumPy's codes, in nanoseconds
_FINER_THAN_NANOSECONDS = ("ps", "fs", "as")
_FURTHEST = 2.0**62  # microseconds from the origin, or 146,000 years, beyond which `datetime64` could overflow


def _ticks(name: str, array: NDArray[Any]) -> tuple[Ints, int]:
    """Date-times or durations as whole ticks, and the nanoseconds in a tick."""
    checks.require_all(~np.isnat(array), name, array, "not be missing")
    code = np.datetime_data(array.dtype)[0]
    if code not in _TICKS:
        code = "ns" if code in _FINER_THAN_NANOSECONDS else "s"
    return array.astype(f"{array.dtype.kind}8[{code}]", copy=False).view(np.int64), _TICKS[code]


def _in_unit(microseconds: Floats, nanoseconds: Ints | int, unit: str) -> Floats:
    """A length of time as a number of units. Whole microseconds are rounded only once."""
    if unit == "nanoseconds":
        return microseconds * MICROSECOND + nanoseconds
    if np.any(nanoseconds):
        microseconds = microseconds + nanoseconds / MICROSECOND
    return microseconds / (UNITS[unit] // MICROSECOND)


def _rescaled(lengths: Floats, unit: str, new_unit: str) -> Floats:
    """Lengths in another unit. Dividing by 60 is exact where multiplying by 1 / 60 is not."""
    size, new_size = UNITS[unit], UNITS[new_unit]
    return lengths * (size / new_size) if size >= new_size else lengths / (new_size / size)


@saved_as("Clock", origin="origin", unit="unit", zone="zone")
@dataclass(frozen=True)
class Clock:
    """How the numbers in `Events.times` relate to the calendar.

    Attributes
    ----------
    origin : int or None
        The moment of time 0, in nanoseconds since 1970 UTC. None if the times were given as numbers.
    unit : str or None
        The unit of time, if it is known.
    zone : str or None
        The time zone that the date-times carried. A date-time without a zone counts as UTC.

    Examples
    --------
    >>> clock = Clock.for_times(["2024-03-04T09:00+01:00"], unit="hours")
    >>> clock.to_numbers(["2024-03-04T10:30+01:00"])
    array([1.5])
    >>> clock.local_seconds([1.5]) % 86_400 / 3600
    array([10.5])
    """

    origin: int | None = None
    unit: str | None = None
    zone: str | None = None

    @classmethod
    def for_times(cls, times: Times, unit: str | None = None) -> "Clock":
        """The clock for these times. Date-times count from the earliest; they and durations in seconds by default."""
        array, zone = moments.read("times", times)
        if array.dtype.kind == "M" and array.size:
            ticks, size = _ticks("times", array)
            return cls(int(ticks.min()) * size, unit_name(unit or "seconds"), zone)
        if unit is None and array.dtype.kind == "m":
            return cls(unit="seconds")
        return cls(unit=None if unit is None else unit_name(unit))

    def completed_by(self, other: "Clock") -> "Clock":
        """This clock, with whatever it lacks taken from `other`: plain numbers are on a model's own clock."""
        if self.origin is not None or other.unit is None:
            return self
        return replace(other, unit=self.unit or other.unit)

    def to_numbers(self, values: Times, name: str = "times") -> Floats:
        """Numbers as they are, and date-times and durations in this clock's unit."""
        if isinstance(values, float) and math.isfinite(values):  # as in each update of a stream, so it must be quick
            return np.array(values)
        array = moments.as_array(name, values)
        if array.dtype.kind not in "Mm":
            return checks.finite(name, array)
        origin = self.origin if array.dtype.kind == "M" else 0
        if origin is None or self.unit is None:
            raise InputTypeError(f"{name} must be plain numbers, as the events' times are, but has type {array.dtype}.")
        ticks, size = _ticks(name, array)
        nanoseconds: Ints | int = 0
        if size < MICROSECOND:  # differences of nanoseconds would overflow after 292 years
            whole = ticks // MICROSECOND
            ticks, nanoseconds, size = whole, ticks - whole * MICROSECOND, MICROSECOND
        # The origin is subtracted in integers, so that no digit is lost.
        origin_ticks, rest = divmod(origin, size)
        microseconds = np.multiply(ticks - origin_ticks, size // MICROSECOND, dtype=np.float64)
        if rest >= MICROSECOND:
            microseconds -= rest // MICROSECOND
        return np.asarray(_in_unit(microseconds, nanoseconds - rest % MICROSECOND, self.unit))

    def convert(self, times: Times, onto: "Clock", name: str = "times") -> Floats:
        """Times that are given on this clock, as numbers on another.

        Every model reads times through this method. Whatever this clock lacks is taken to be as on `onto`. A time at a
        whole microsecond gets the very number that `onto` would give its date-time, so it stays on its side of an edge.
        """
        source = self.completed_by(onto)
        numbers = source.to_numbers(times, name)
        if source.unit is None or onto.unit is None:
            return numbers
        if source.origin is None or onto.origin is None:
            return np.asarray(_rescaled(numbers, source.unit, onto.unit))
        if (source.origin, source.unit) == (onto.origin, onto.unit):
            return numbers
        (whole, rest), (new_whole, new_rest) = divmod(source.origin, MICROSECOND), divmod(onto.origin, MICROSECOND)
        microseconds = source._microseconds(numbers)
        remainders = numbers - _in_unit(microseconds, -rest, source.unit)
        exact = _in_unit(microseconds + (whole - new_whole), -new_rest, onto.unit)
        return np.asarray(exact + _rescaled(remainders, source.unit, onto.unit))

    def relative_to(self, other: "Clock") -> tuple[float, float]:
        """(scale, shift) such that time t here is about `t * scale + shift` on `other`. For times, use `convert`."""
        if self.unit is None or other.unit is None:
            return 1.0, 0.0
        gap = 0 if self.origin is None or other.origin is None else self.origin - other.origin
        return UNITS[self.unit] / UNITS[other.unit], gap / UNITS[other.unit]

    def _calendar(self) -> tuple[int, str]:
        if self.origin is None or self.unit is None:
            raise InputTypeError("This needs date-times, but the times are plain numbers.")
        return self.origin, self.unit

    def _microseconds(self, times: ArrayLike) -> Floats:
        """The nearest whole microseconds, counted from the one in which the origin lies."""
        origin, unit = self._calendar()
        microseconds = _rescaled(np.asarray(times, dtype=float), unit, "microseconds")
        return np.asarray(np.rint(microseconds + origin % MICROSECOND / MICROSECOND))

    def to_datetimes(self, times: ArrayLike) -> NDArray[Any]:
        """Numbers on this clock as `datetime64[us]` in UTC; on a clock with no origin, the numbers themselves."""
        if self.origin is None or self.unit is None:
            return np.asarray(times)
        microseconds = np.clip(self._microseconds(times), -_FURTHEST, _FURTHEST).astype(np.int64)
        return (microseconds + self.origin // MICROSECOND).astype("datetime64[us]")

    def _instants(self, times: ArrayLike) -> Floats:
        """Seconds since 1970 UTC."""
        return (self._microseconds(times) + self._calendar()[0] // MICROSECOND) / (SECOND // MICROSECOND)

    def _from_instants(self, instants: Floats | Ints) -> Floats:
        origin, unit = self._calendar()
        microseconds = np.rint(instants * float(SECOND // MICROSECOND)) - origin // MICROSECOND
        return _in_unit(microseconds, -(origin % MICROSECOND), unit)

    def _offsets_over(self, instants: Floats) -> zones.Offsets:
        first, last = (instants.min(), instants.max()) if instants.size else (0.0, 0.0)
        return zones.offsets_over(self.zone, first, last)

    def local_seconds(self, times: ArrayLike) -> Floats:
        """What a wall clock in this zone shows at these times, as seconds since the start of Monday, 1970-01-05.

        So `seconds % 86_400` is the time of day, and `seconds // 86_400 % 7` the weekday, with Monday as 0.
        """
        instants = self._instants(times)
        return instants + (self._offsets_over(instants).at(instants) - FIRST_MONDAY)

    def from_local_seconds(self, seconds: ArrayLike) -> Floats:
        """The inverse of `local_seconds`. Of a local time that comes twice, it gives the first."""
        wall_times = np.asarray(seconds, dtype=float) + FIRST_MONDAY
        return self._from_instants(wall_times - self._offsets_over(wall_times).at_local(wall_times))

    def zone_changes(self, start: float, end: float) -> tuple[Floats, Floats]:
        """The changes of clocks after `start` and up to `end`, and the offsets from UTC around them.

        Both are in this clock's unit. There is one more offset than there are changes.
        """
        span = self._instants([start, end])
        zone = self._offsets_over(span)
        first, last = np.searchsorted(zone.changes, span, side="right")
        offsets = _rescaled(zone.offsets[first : last + 1].astype(float), "seconds", self._calendar()[1])
        return self._from_instants(zone.changes[first:last]), offsets

    def show_roughly(self, time: float, span: float) -> str:
        """One time as text: a number to about a thousandth of this span; a date-time to the minute, if it is long."""
        if self.origin is None:
            return self.show(round(time, 3 - int(np.floor(np.log10(span)))))
        if self.to_datetimes(span) - self.to_datetimes(0.0) < np.timedelta64(1, "h"):
            return self.show(time)
        minute = str(self.to_datetimes(time).astype("datetime64[m]")).replace("T", " ")
        return f"{minute} UTC" if self.zone else minute

    def show(self, time: float) -> str:
        """One time as text."""
        if self.origin is None:
            return f"{time:.10g}"
        text = str(self.to_datetimes(time)).removesuffix(".000000").replace("T", " ")
        return f"{text} UTC" if self.zone else text
