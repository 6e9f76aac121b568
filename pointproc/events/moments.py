"""Times from any container as one NumPy array, with the zone that they carried."""

import datetime as dt
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pointproc.events import zones
from pointproc.utils import checks, containers
from pointproc.utils.checks import Ints
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError

# One time or a column of them: numbers, date-times of any library, ISO 8601 text, or durations.
Times: TypeAlias = Any
_FindZone: TypeAlias = Callable[[], str | None]  # put off until it is wanted, since it can take a search

_SECOND = dt.timedelta(seconds=1)
_EXPECTED = "must be numbers or ISO 8601 date-times"
_ISO_DATE = re.compile(r"\s*(\d{4}-\d\d(?:-\d\d)?)\s*")
# Digits beyond the nanosecond are dropped.
_ISO_DATE_TIME = re.compile(
    r"\s*(\d{4}-\d\d-\d\d[T ]\d\d(?::\d\d(?::\d\d(?:\.\d{0,9})?)?)?)(?:(?<=\d{9})\d+)?\s*(Z|[+-]\d\d(?::?\d\d)?)?\s*"
)


class Moments(NamedTuple):
    """`array` holds numbers, `timedelta64`, or `datetime64` in UTC. `zone` is spelled as in `zones`."""

    array: NDArray[Any]
    zone: str | None = None


def as_array(name: str, times: Times) -> NDArray[Any]:
    """`times` as a NumPy array of numbers, `timedelta64`, or `datetime64` (in UTC if they carry a zone)."""
    return _read(name, times)[0]


def read(name: str, times: Times) -> Moments:
    """`times` as an array, and their zone."""
    array, find_zone = _read(name, times)
    return Moments(array, find_zone())


def _read(name: str, times: Times) -> tuple[NDArray[Any], _FindZone]:
    if isinstance(times, Moments):
        return times.array, lambda: times.zone
    column, zone = _without_zone(times)
    try:
        array = containers.to_array(name, column)
    except InputError:
        raise
    except ValueError:  # lists of unequal length
        raise InputError(f"{name} must be one flat list; for a list per type, use Events.from_lists.") from None
    if array.dtype.kind not in "OUT" or not array.size:
        return array, lambda: None if zone is None else zones.name_of(zone)
    items = array.ravel().tolist()
    kinds = set(map(type, items))
    if any(issubclass(kind, str | dt.date | np.datetime64) for kind in kinds):
        flat, find_zone = _date_times(name, items)
        return flat.reshape(array.shape), find_zone
    if any(issubclass(kind, dt.timedelta | np.timedelta64) for kind in kinds):
        array = _durations(name, items).reshape(array.shape)
    return array, lambda: None


def _without_zone(column: Column) -> tuple[Column, dt.tzinfo | str | None]:
    """A typed column such that NumPy reads it as UTC in one step, and the zone of its type."""
    dtype = getattr(column, "dtype", None)
    if hasattr(column, "as_py"):  # an Arrow scalar
        return column.as_py(), None
    if isinstance(column, dt.datetime):  # one of pandas' would leave its zone behind in `to_numpy`
        return np.array(column, dtype=object), None
    if containers.is_arrow(column):
        return column, getattr(getattr(column.type, "value_type", column.type), "tz", None)
    if hasattr(dtype, "pyarrow_dtype"):  # pandas on Arrow
        return _without_zone((column.array if hasattr(column, "array") else column).__arrow_array__())
    categories = getattr(getattr(dtype, "categories", None), "dtype", None)
    if getattr(categories, "kind", None) == "M":
        return _without_zone(column.astype(categories))
    if (zone := getattr(dtype, "tz", None)) is not None:  # pandas
        return (column.dt if containers.is_pandas(column) else column).tz_convert(None), zone
    return column, getattr(dtype, "time_zone", None)  # Polars


def _durations(name: str, items: list[Any]) -> NDArray[np.timedelta64]:
    is_duration = [isinstance(item, dt.timedelta | np.timedelta64) for item in items]
    checks.require_all(np.array(is_duration), name, np.array(items, dtype=object), "all be durations, or none")
    exact = [item.to_timedelta64() if hasattr(item, "to_timedelta64") else item for item in items]
    return np.array(exact, dtype="timedelta64")


def _date_times(name: str, items: list[Any]) -> tuple[NDArray[np.datetime64], _FindZone]:
    """Date-times given one by one, as UTC, and their zone. NumPy would warn of each offset, so it sees none."""
    clock_times, offsets = [], []
    for position, item in enumerate(items):
        parts = _split_text(item) if isinstance(item, str) else _split_object(item)
        if parts is None:
            raise InputError(f"{name} {_EXPECTED}, but {name}[{position}] is {item!r}.")
        clock_times.append(parts[0])
        offsets.append(parts[1])
    array = _parsed(name, clock_times)
    distinct = set(offsets)
    if distinct == {None}:
        return array, lambda: None
    checks.present(~np.isnat(array), name)
    if None in distinct and any(distinct):
        position = offsets.index(None)
        raise InputError(f"{name}[{position}] is {items[position]!r}, which has no time zone, though others have one.")
    seconds = np.array([offset or 0 for offset in offsets], np.int64)
    array = array - seconds.astype("timedelta64[s]")
    return array, lambda: _shared_zone(items) or zones.from_offsets(_instants(array), seconds)


def _instants(array: NDArray[np.datetime64]) -> Ints:
    return array.astype("datetime64[s]").view(np.int64)


def _split_text(text: str) -> tuple[str, int | None] | None:
    """ISO 8601 text without its offset, and the offset; None for other text, such as "12", a year to NumPy."""
    if match := _ISO_DATE_TIME.fullmatch(text):
        return match[1], None if match[2] is None else zones.offset_in(match[2].replace("Z", "UTC"))
    if match := _ISO_DATE.fullmatch(text):
        return match[1], None
    return None


def _split_object(item: Any) -> tuple[Any, int | None] | None:
    """A date-time without its zone, and its offset; None for an object that is no date-time."""
    if not isinstance(item, dt.date | np.datetime64 | None):
        return None
    offset = None
    if isinstance(item, dt.datetime) and item.tzinfo is not None:
        offset = (item.utcoffset() or dt.timedelta()) // _SECOND
        item = item.replace(tzinfo=None)
    return item.to_datetime64() if hasattr(item, "to_datetime64") else item, offset  # pandas has nanoseconds


def _parsed(name: str, clock_times: list[Any]) -> NDArray[np.datetime64]:
    try:
        array = np.array(clock_times, dtype="datetime64")
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} {_EXPECTED}: {error}.") from None
    if array.dtype == "datetime64[ns]":
        coarse = np.array(clock_times, dtype="datetime64[us]")
        if (array.astype(coarse.dtype) != coarse).any():  # nanoseconds wrap around outside the years 1678 to 2261
            return coarse
    return array


def _shared_zone(items: list[Any]) -> str | None:
    """The one zone that all these date-times have, if there is one."""
    found: list[Any] = [getattr(item, "tzinfo", None) for item in items]
    distinct = {id(zone): zone for zone in found}.values()  # some kinds of tzinfo have no hash
    # Each parsed date-time has a fixed offset of its own. Those tell nothing that the offsets do not.
    if any(zone is None or isinstance(zone, dt.timezone) for zone in distinct):
        return None
    names = set(map(zones.name_of, {repr(zone): zone for zone in distinct}.values()))
    return names.pop() if len(names) == 1 else None


def joined(columns: list[Moments]) -> Moments:
    """Flat columns of times, one after another."""
    filled = [column for column in columns if len(column.array)]
    if not filled:
        return Moments(np.zeros(0))
    if len({column.array.dtype.kind if column.array.dtype.kind in "Mm" else "number" for column in filled}) > 1:
        raise InputError("times must all be numbers, all be date-times, or all be durations.")
    array, names = np.concatenate([column.array for column in filled]), {column.zone for column in filled}
    if len(names) == 1:
        return Moments(array, names.pop())
    instants = [_instants(column.array) for column in filled]
    offsets = [
        np.broadcast_to(zones.offsets_over(column.zone, at.min(), at.max()).at(at), at.shape)
        for column, at in zip(filled, instants, strict=True)
    ]
    return Moments(array, zones.from_offsets(np.concatenate(instants), np.concatenate(offsets)))
