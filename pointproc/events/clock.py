"""Date-times to numbers and back."""

import datetime as dt
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.units import SECOND, UNITS, unit_name

_CODES = {"ns": 1, "us": 10**3, "ms": 10**6, "s": SECOND}


def zone_of(values: Any) -> str | None:
    """The name of the time zone that a pandas, Polars or Python collection of date-times carries, if any."""
    dtype = getattr(values, "dtype", None)
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    if zone is None and isinstance(values, list | tuple) and values:
        zone = getattr(values[0], "tzinfo", None)
    return None if zone is None else str(zone)


def as_array(name: str, values: Any) -> Any:
    """`values` as a NumPy array of numbers, `datetime64` (in UTC if they carry a zone) or `timedelta64`."""
    if getattr(getattr(values, "dtype", None), "tz", None) is not None:  # pandas would make an object of each value
        values = getattr(values, "dt", values).tz_convert(None)
    try:
        array = np.asarray(values.to_numpy() if hasattr(values, "to_numpy") else values)
    except ValueError:
        raise InputError(f"{name} must be one flat list; for a list per type, use Events.from_lists.") from None
    if array.dtype.kind not in "OUT" or not array.size:
        return array
    items = array.ravel().tolist()
    if isinstance(items[0], dt.timedelta):
        return np.array(items, dtype="timedelta64[us]").reshape(array.shape)
    if not isinstance(items[0], str | dt.date | np.datetime64):
        return array
    for position, item in enumerate(items):
        # NumPy would read "12" as a year.
        if isinstance(item, int | float) or (isinstance(item, str) and item[4:5] != "-"):
            raise InputError(f"{name} must be numbers or ISO 8601 date-times, but {name}[{position}] is {item!r}.")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that a zone is converted to UTC
        try:
            items = [item.to_datetime64() if hasattr(item, "to_datetime64") else item for item in items]
            return np.array(items, dtype="datetime64").reshape(array.shape)
        except ValueError as error:
            raise InputError(f"{name} must be numbers or ISO 8601 date-times: {error}.") from None


def _ticks(name: str, array: Any) -> tuple[Ints, int]:
    """Date-times or durations as whole ticks, and the nanoseconds in a tick."""
    checks.require_all(~np.isnat(array), name, array, "not be missing")
    code = np.datetime_data(array.dtype)[0]
    code = code if code in _CODES else "s"
    return array.astype(f"{array.dtype.kind}8[{code}]", copy=False).view(np.int64), _CODES[code]


@saved_as("Clock", origin="origin", unit="unit", zone="zone")
@dataclass(frozen=True)
class Clock:
    """How the numbers in `Events.times` relate to the calendar.

    `origin` is the moment of time 0 in nanoseconds since 1970 UTC, or None if the times were given as numbers.
    `unit` names the unit of time, if it is known. `zone` is the time zone that the date-times carried.
    """

    origin: int | None = None
    unit: str | None = None
    zone: str | None = None

    @classmethod
    def starting_at(cls, moments: Any, unit: str | None, zone: str | None) -> "Clock":
        """The clock whose time 0 is the earliest of these `datetime64` values."""
        ticks, size = _ticks("times", moments)
        return cls(int(ticks.min()) * size, unit_name(unit or "seconds"), zone)

    def to_numbers(self, values: Any, name: str = "times") -> Floats:
        """Numbers as they are, and date-times and durations in this clock's unit."""
        array = as_array(name, values)
        if array.dtype.kind not in "Mm":
            return checks.finite(name, array)
        origin = self.origin if array.dtype.kind == "M" else 0
        if origin is None or self.unit is None:
            raise InputTypeError(f"{name} must be plain numbers, as the events' times are, but has type {array.dtype}.")
        ticks, size = _ticks(name, array)
        whole, rest = divmod(origin, size)  # the origin goes in integers, so that nanoseconds survive
        return np.asarray((ticks - whole - rest / size) / (UNITS[self.unit] / size))

    def to_datetimes(self, times: Any) -> Any:
        """Numbers on this clock as `datetime64[us]` in UTC; on a clock with no origin, the numbers themselves."""
        if self.origin is None or self.unit is None:
            return np.asarray(times)
        whole, rest = divmod(self.origin, 1000)
        microseconds = np.rint(np.asarray(times) * (UNITS[self.unit] / 1000) + rest / 1000).astype(np.int64)
        return (microseconds + whole).astype("datetime64[us]")

    def relative_to(self, other: "Clock") -> tuple[float, float]:
        """(scale, shift) such that time t here is `t * scale + shift` on `other`, as far as both clocks tell."""
        if self.unit is None or other.unit is None:
            return 1.0, 0.0
        gap = 0 if self.origin is None or other.origin is None else self.origin - other.origin
        return UNITS[self.unit] / UNITS[other.unit], gap / UNITS[other.unit]

    def show(self, time: float) -> str:
        """One time as text."""
        if self.origin is None:
            return f"{time:.10g}"
        return str(self.to_datetimes(time)).removesuffix(".000000").replace("T", " ") + (" UTC" if self.zone else "")
