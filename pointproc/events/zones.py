"""Time zones as text, and their offsets from UTC. Instants are seconds since 1970 UTC, and offsets are seconds.

A zone is spelled in one of three ways, so that a model file can hold any `tzinfo`:

- a name of the IANA database, such as "America/New_York";
- a fixed offset, such as "UTC" or "UTC+05:30";
- offsets and the instants between them, such as "UTC-05:00 1710054000 UTC-04:00", for rules that have no name.
"""

import datetime as dt
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from pointproc.utils.checks import Floats, Ints
from pointproc.utils.errors import InputError

HOUR = 3600
DAY = 24 * HOUR
YEAR = 31_557_600
# No zone changed its clocks before the first of these years. After the last, the last offset holds.
_NAMED_YEARS = (1800, 2500)
_NAMELESS_YEARS = (1950, 2070)  # over which rules without a name are written out
_NAMED_STEP = 3 * DAY  # no two changes of clocks have been closer than this
_NAMELESS_STEP = 20 * DAY  # such rules are seasonal, and slow to ask
_MOST_CHANGES_A_YEAR = 2
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_FIXED = re.compile(r"(?:UTC)?(?:([+-])(\d\d):?(\d\d)?(?::(\d\d))?)?")


@dataclass(frozen=True, eq=False)
class Offsets:
    """A zone over some span: `offsets[i]` holds up to `changes[i]`, and the last one after them all."""

    changes: Ints
    offsets: Ints

    def at(self, instants: Floats | Ints) -> Ints:
        """The offset at each instant; a single one if it never changes."""
        if not len(self.changes):
            return self.offsets.reshape(())
        return self.offsets[np.searchsorted(self.changes, instants, side="right")]

    def at_local(self, wall_times: Floats) -> Ints:
        """The offset at each local time. One that is skipped or repeated takes the offset from before the change."""
        passed = self.changes + np.maximum(self.offsets[:-1], self.offsets[1:])
        return self.offsets[np.searchsorted(passed, wall_times, side="right")]

    def spelled(self) -> str:
        """The zone as text."""
        words = [_fixed_name(self.offsets[0])]
        for change, offset in zip(self.changes, self.offsets[1:], strict=True):
            words += [str(change), _fixed_name(offset)]
        return " ".join(words)


def offset_in(text: str) -> int | None:
    """The seconds of a fixed offset such as "UTC", "UTC+05:30" or "-0400"; None for any other text."""
    match = _FIXED.fullmatch(text)
    if match is None:
        return None
    hours, minutes, seconds = (int(part or 0) for part in match.groups()[1:])
    size = hours * HOUR + minutes * 60 + seconds
    return -size if match[1] == "-" else size


def _fixed_name(offset: int) -> str:
    return dt.timezone(dt.timedelta(seconds=int(offset))).tzname(None)


def name_of(zone: dt.tzinfo | str) -> str:
    """The spelling of a `tzinfo` of any library, or of a zone as Polars and Arrow give it."""
    if isinstance(zone, str):
        offset = offset_in(zone)
        return zone if offset is None else _fixed_name(offset)
    if isinstance(zone, dt.timezone):
        return _fixed_name(_offset_at(zone, 0))
    for attribute in ("key", "zone", "_filename"):  # of zoneinfo, pytz and dateutil
        name = getattr(zone, attribute, None)
        if isinstance(name, str) and _is_known(name := name.rpartition("zoneinfo/")[2]):
            return name
    return _search(zone, *map(_start_of, _NAMELESS_YEARS), step=_NAMELESS_STEP).spelled()


def _is_known(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return False
    return True


def from_offsets(instants: Ints, offsets: Ints) -> str:
    """The zone of date-times that each state their own offset, as ISO 8601 text does.

    Offsets that change as daylight saving does are one place's, and each change is put midway between the instants
    around it. Any others come from several places, whose common zone is UTC.
    """
    order = np.lexsort((offsets, instants))
    instants, offsets = instants[order], offsets[order]
    before = np.flatnonzero(np.diff(offsets))
    years = 1 + np.ptp(instants) // YEAR
    if np.ptp(offsets) > HOUR or len(before) > _MOST_CHANGES_A_YEAR * years:
        return "UTC"
    changes = (instants[before] + instants[before + 1] + 1) // 2
    return Offsets(changes, offsets[np.r_[0, before + 1]]).spelled()


def offsets_over(zone: str | None, first: float, last: float) -> Offsets:
    """The offsets of a zone over at least the span between two instants. Without a zone, time is UTC."""
    words = (zone or "UTC").split()
    if offset_in(words[0]) is not None:
        offsets = [offset_in(word) for word in words[::2]]
        return Offsets(np.array(words[1::2], np.int64), np.array(offsets, np.int64))
    # A year of slack on each side covers the drift of the calendar, and the difference between local time and UTC.
    first_year = int(np.clip(1969 + first // YEAR, *_NAMED_YEARS))
    last_year = int(np.clip(1971 + last // YEAR, *_NAMED_YEARS))
    years = [_named_year(str(zone), year) for year in range(first_year, last_year + 1)]
    changes = np.concatenate([year.changes for year in years])
    return Offsets(changes, np.concatenate([years[0].offsets[:1], *(year.offsets[1:] for year in years)]))


@lru_cache(maxsize=4096)
def _named_year(name: str, year: int) -> Offsets:
    if not _is_known(name):
        raise InputError(f"The time zone {name!r} is unknown on this machine. The package tzdata brings all zones.")
    return _search(ZoneInfo(name), _start_of(year), _start_of(year + 1), step=_NAMED_STEP)


def _start_of(year: int) -> int:
    return int(dt.datetime(year, 1, 1, tzinfo=dt.UTC).timestamp())


def _offset_at(zone: dt.tzinfo, instant: int) -> int:
    offset = (_EPOCH + dt.timedelta(seconds=instant)).astimezone(zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0


def _search(zone: dt.tzinfo, first: int, last: int, *, step: int) -> Offsets:
    """Find the changes of clocks by bisection, since a `tzinfo` does not list them."""
    changes, offsets = [], [_offset_at(zone, first)]
    for before, after in pairwise([*range(first, last, step), last]):
        if _offset_at(zone, after) == offsets[-1]:
            continue
        while after - before > 1:
            middle = (before + after) // 2
            if _offset_at(zone, middle) == offsets[-1]:
                before = middle
            else:
                after = middle
        changes.append(after)
        offsets.append(_offset_at(zone, after))
    return Offsets(np.array(changes, np.int64), np.array(offsets, np.int64))
