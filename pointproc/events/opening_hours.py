"""Daily opening hours: each day as a sequence, and the refusal of closed hours that were not declared."""

import datetime as dt
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pointproc.events import labels
from pointproc.events.clock import FIRST_MONDAY, Clock
from pointproc.events.labels import Labels
from pointproc.events.zones import DAY
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError

Hours: TypeAlias = str | Iterable[str | dt.time]  # "all", or (opens, closes)
Look: TypeAlias = Callable[[Floats, Ints], Any]  # takes the times and the offsets of some sequences

SLOT = 300  # seconds
SLOTS = DAY // SLOT
_FEWEST_EVENTS = 30  # to judge by
_FEWEST_CLOSED_SLOTS = 6  # half an hour
_SAMPLE = 20_000  # events that usually suffice to see that no slot is empty
_CHANCE = 1e-6  # below which empty hours are no accident
# Doors open and shut at once, while a rhythm fades. Within an eighth of the empty stretch on either side of it, a
# smooth rhythm has only a handful of events, however many it has in all.
_MARGIN = 1 / 8
_FEWEST_IN_MARGINS = 20


class Days(NamedTuple):
    """The sequence of each event, and the start and the end of each sequence by its label."""

    sequences: Labels
    window: tuple[dict[str, float], dict[str, float]]


def split_into_days(hours: Hours, times: Floats, sequences: Column | None, clock: Clock) -> Days:
    """Make a sequence of each day that has events, within each of the `sequences`. `hours` are local."""
    if clock.origin is None or not len(times):
        raise InputError("hours needs date-times, but times are plain numbers, or there are none.")
    opens, closes = _seconds_of_day(hours)
    day_of_event = ((clock.local_seconds(times) - opens) // DAY).astype(np.int64)
    first_day, n_days = day_of_event.min(), np.ptp(day_of_event) + 1
    codes, names = labels.encode("sequences", sequences, len(times))
    kept, position = np.unique(codes * n_days + (day_of_event - first_day), return_inverse=True)
    midnights = (kept % n_days + first_day) * DAY
    starts, ends = clock.from_local_seconds(midnights + opens), clock.from_local_seconds(midnights + closes)

    outside = (times < starts[position]) | (times > ends[position])
    if outside.any():
        at = np.argmax(outside)
        local = str(_wall_times(clock.local_seconds(times[at]))).replace("T", " ")
        raise InputError(f"times must lie within the hours {hours}, but times[{at}] is {local} {_place(clock)}.")

    dates = _wall_times(midnights).astype("datetime64[D]").astype(str).tolist()
    if sequences is not None:
        dates = [f"{name} {date}" for name, date in zip(names[kept // n_days], dates, strict=True)]
    window = dict(zip(dates, starts, strict=True)), dict(zip(dates, ends, strict=True))
    return Days(np.array(dates)[position], window)


def _seconds_of_day(hours: Hours) -> tuple[int, int]:
    """When the doors open and shut, from the midnight before they open."""
    try:
        parsed = [dt.time() if hour == "24:00" else dt.time.fromisoformat(str(hour).zfill(5)) for hour in hours]
        opens, closes = (3600 * hour.hour + 60 * hour.minute + hour.second for hour in parsed)
    except (TypeError, ValueError):
        raise InputError(
            f'hours must be "all" or (opens, closes), such as ("09:30", "16:00"): got {hours!r}.'
        ) from None
    return opens, closes if closes > opens else closes + DAY


def _wall_times(local_seconds: Floats | Ints) -> Any:
    return np.ceil(local_seconds + FIRST_MONDAY).astype("datetime64[s]")


def _place(clock: Clock) -> str:
    if clock.zone is None:
        return "(the times have no zone)"
    return "in the times' own zone" if " " in clock.zone else f"in {clock.zone}"


def refuse_closed_hours(n_events: int, clock: Clock, each: Callable[[Look], list[Any]]) -> None:
    """Raise if the same hours are empty on every day, far beyond chance: nights would pass for self-excitation.

    `each(look)` lists `look(times, offsets)` for every part in which the events are kept.
    """
    if clock.origin is None or n_events < _FEWEST_EVENTS:
        return
    stretch = _closed_slots(np.sum(each(partial(_by_slot, clock)), axis=0))
    if stretch is None:
        return
    night, closed = (stretch.start + 0.5) * SLOT, len(stretch) / SLOTS
    parts: list[_Nights] = each(partial(_nights, clock, night, closed))
    n_nights = sum(part.n_nights for part in parts)
    # The chance that a stretch of this length is empty on one day, judged by the gaps while open.
    empty = sum(part.excess for part in parts) / (sum(part.open_time for part in parts) or 1)
    chance_if_bursty = empty**n_nights / closed
    chance_if_steady = n_events * (1 - closed) ** (n_events - 1)
    if n_nights < 2 or max(chance_if_bursty, chance_if_steady) > _CHANCE:
        return
    opens = _hours_and_minutes(night + min(part.earliest for part in parts))
    closes = _hours_and_minutes(night + max(part.latest for part in parts) + 60)
    raise InputError(
        f"No event falls between {closes} and {opens} {_place(clock)} on any day. If those are closed hours, give the "
        f'daily opening hours, such as hours=("{opens}", "{closes}"); if events could have come then, hours="all".'
    )


def _hours_and_minutes(seconds: float) -> str:
    hours, minutes = divmod(int(seconds % DAY) // 60, 60)
    return f"{hours:02}:{minutes:02}"


def _by_slot(clock: Clock, times: Floats, offsets: Ints) -> Ints:
    """The events in each slot of the day; just those of a sample, if it leaves no slot empty."""

    def count(some: Floats) -> Ints:
        return np.bincount(np.floor(clock.local_seconds(some) / SLOT).astype(np.int64) % SLOTS, minlength=SLOTS)

    step = len(times) // _SAMPLE + 1
    counts = count(times[::step])
    return counts if step == 1 or counts.all() else count(times)


def _closed_slots(counts: Ints) -> range | None:
    """The longest run of empty slots, if it looks like closed hours. It may run past midnight."""
    taken = np.flatnonzero(counts)
    steps = np.diff(taken, append=taken[0] + SLOTS)
    widest = np.argmax(steps)
    empty = range(taken[widest] + 1, taken[widest] + steps[widest])
    is_coarse_clock = steps[widest] <= 2 * np.gcd.reduce(steps)
    if len(empty) < _FEWEST_CLOSED_SLOTS or is_coarse_clock:
        return None
    # One slot more, since the outermost may have been open for only a moment.
    margin = np.arange(round(len(empty) * _MARGIN) + 1)
    beside = np.unique(np.r_[empty.start - 1 - margin, empty.stop + margin] % SLOTS)
    return empty if counts[beside].sum() >= _FEWEST_IN_MARGINS else None


class _Nights(NamedTuple):
    n_nights: int  # gaps between events that span a night
    open_time: float  # days in all gaps, without the closed hours
    excess: float  # the part of that time which lies deeper in its gap than the closed hours are long
    earliest: float  # seconds from the night to the event that is earliest in its day
    latest: float


def _nights(clock: Clock, night: float, closed: float, times: Floats, offsets: Ints) -> _Nights:
    """Sums over the gaps between events. `night` is a closed second of the day, and `closed` a share of the day."""
    seconds = clock.local_seconds(times) - night
    days = seconds / DAY
    within = np.ones(len(times) + 1, dtype=bool)
    within[offsets] = False
    nights = np.diff(np.floor(days))[within[1:-1]]
    open_gaps = np.diff(days)[within[1:-1]] - nights * closed
    excess = np.maximum(open_gaps - closed, 0).sum()
    since_night = seconds % DAY
    return _Nights(int(np.count_nonzero(nights)), open_gaps.sum(), excess, since_night.min(), since_night.max())
