"""When a sequence was watched: its window, and daily opening hours."""

import datetime as dt
from collections.abc import Callable
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.errors import InputError
from pointproc.utils.units import DAY, UNITS

SLOTS = 288  # of five minutes, in a day


def resolve(window: Any, times: Floats, offsets: Ints, labels: Labels, clock: Clock) -> tuple[Floats, Floats]:
    """The start and end of each sequence, whose sorted times are `times[offsets[i]:offsets[i + 1]]`."""
    n = len(labels)
    if window is None and n > 1:
        raise InputError(
            f'There are {n} sequences, so say when each was watched: window="shared" (from the earliest to the latest '
            'event of all), window="each" (from its own first to its own last event) or window=(start, end).'
        )
    if window is not None and not isinstance(window, str):
        if not hasattr(window, "__len__") or len(window) != 2:
            raise InputError(f'window must be (start, end), "shared" or "each", but is {window!r}.')
        if any(edge is None for edge in window):
            defaults = resolve(None, times, offsets, labels, clock)
            window = [default if edge is None else edge for edge, default in zip(window, defaults, strict=True)]
        starts, ends = (_per_sequence(edge, labels, clock) for edge in window)
        checks.require_all(ends >= starts, "window's end", ends, "not come before its start")
        return starts, ends
    filled = offsets[1:] > offsets[:-1]
    if not len(times) or not (filled.all() or window == "shared"):
        raise InputError("times has no events for a sequence, so its window is unknown: give window=(start, end).")
    firsts, lasts = times[offsets[:-1][filled]], times[offsets[1:][filled] - 1]
    if checks.one_of("window", window, ("shared", "each", None)) != "shared":
        return firsts, lasts
    order = np.argsort(firsts)
    overlapping = np.count_nonzero(firsts[order][1:] <= np.maximum.accumulate(lasts[order])[:-1])
    if len(firsts) > 1 and not overlapping:
        raise InputError(
            'window="shared" would count each sequence as watched and silent during all the others, but they do not '
            'overlap in time. Use window="each", or give window=(starts, ends).'
        )
    return np.full(n, firsts.min()), np.full(n, lasts.max())


def _per_sequence(edge: Any, labels: Labels, clock: Clock) -> Floats:
    if hasattr(edge, "to_dict") and set(labels.tolist()) <= set(edge.keys()):  # a pandas series by label
        edge = edge.to_dict()
    if isinstance(edge, dict):
        missing = [label for label in labels.tolist() if label not in edge]
        if missing:
            raise InputError(f"window has no value for the sequence {missing[0]!r}.")
        edge = [edge[label] for label in labels.tolist()]
    values = clock.to_numbers(edge, "window")
    if values.ndim and values.shape != labels.shape:
        raise InputError(f"window needs one value or one per sequence, {len(labels)}, but has {values.size}.")
    return np.full(len(labels), values)


def _zone(clock: Clock) -> dt.tzinfo:
    if clock.zone is None or clock.zone.startswith("UTC"):  # a fixed offset reads "UTC+02:00"
        return dt.datetime.fromisoformat(f"2000-01-01T00:00{(clock.zone or '')[3:] or 'Z'}").tzinfo or dt.UTC
    return ZoneInfo(clock.zone)


def _local(clock: Clock, time: float) -> dt.datetime:
    moment: dt.datetime = clock.to_datetimes(time).item()
    return moment.replace(tzinfo=dt.UTC).astimezone(_zone(clock))


def opening_hours(hours: Any, times: Floats, clock: Clock) -> tuple[Ints, list[str], Floats, Floats]:
    """For daily `hours` (opens, closes): each event's day, and the date, start and end of every day."""
    if clock.origin is None:
        raise InputError("hours needs date-times, but times are plain numbers.")
    try:
        opens, closes = (dt.time.fromisoformat(str(hour).zfill(5)) for hour in hours)
    except (TypeError, ValueError):
        raise InputError(
            f'hours must be "all" or (opens, closes), such as ("09:30", "16:00"): got {hours!r}.'
        ) from None
    first, last = _local(clock, times.min()).date(), _local(clock, times.max()).date()
    dates = [first + dt.timedelta(day) for day in range(-1, (last - first).days + 1)]
    starts, ends = (
        clock.to_numbers([dt.datetime.combine(date + dt.timedelta(later), hour, _zone(clock)) for date in dates])
        for hour, later in ((opens, 0), (closes, int(closes <= opens)))
    )
    day = np.searchsorted(starts, times, side="right") - 1
    checks.require_all(times <= ends[day], "times", clock.to_datetimes(times), f"lie within the hours {hours}")
    return day, [str(date) for date in dates], starts, ends


def _by_slot(in_days: float, times: Floats, offsets: Ints) -> Ints:
    days = times * in_days
    return np.bincount(((days - np.floor(days)) * SLOTS + 1e-6).astype(np.intp) % SLOTS, minlength=SLOTS)


def _nights(in_days: float, night: float, closed: float, times: Floats, offsets: Ints) -> tuple[Any, ...]:
    """Sums over the gaps, and (days since `night`, time) for the events that come first and last in their day."""
    days = times * in_days
    within = np.ones(len(times) + 1, dtype=bool)
    within[offsets] = False
    nights = np.diff(np.floor(days - night))[within[1:-1]]
    open_gaps = np.diff(days)[within[1:-1]] - nights * closed
    sums = np.count_nonzero(nights), np.maximum(open_gaps - closed, 0).sum(), open_gaps.sum()
    since = (days - night) % 1
    return sums, *((since[at], times[at]) for at in (since.argmin(), since.argmax()))


def refuse_closed_hours(n_events: int, clock: Clock, each: Callable[[Callable[[Floats, Ints], Any]], Any]) -> None:
    """Raise if the same hours are empty on every day, far beyond chance: nights would pass for self-excitation.

    `each(look)` lists `look(times, offsets)` for every part in which the events are kept.
    """
    if clock.origin is None or clock.unit is None or n_events < 30:
        return
    in_days = UNITS[clock.unit] / DAY
    taken = np.flatnonzero(sum(each(partial(_by_slot, in_days))))
    steps = np.diff(taken, append=taken[0] + SLOTS)
    widest = int(np.argmax(steps))
    closed = (steps[widest] - 1) / SLOTS
    if closed < 1 / 48 or steps[widest] <= 2 * np.gcd.reduce(steps):  # under half an hour, or just a coarse clock
        return
    sums, firsts, lasts = zip(*each(partial(_nights, in_days, (taken[widest] + 1.5) / SLOTS, closed)), strict=True)
    n_nights, excess, open_time = np.sum(sums, axis=0)
    # The chance that a span of this length is empty on one day, judged by the gaps while open.
    empty = excess / max(open_time, 1e-300)
    if n_nights < 2 or max(empty**n_nights / closed, n_events * (1 - closed) ** (n_events - 1)) > 1e-6:
        return
    opens, closes = _local(clock, min(firsts)[1]), _local(clock, max(lasts)[1]) + dt.timedelta(minutes=1)
    raise InputError(
        f"No event falls between {closes:%H:%M} and {opens:%H:%M} on any day. If those are closed hours, give the "
        f'daily opening hours, such as hours=("{opens:%H:%M}", "{closes:%H:%M}"); if events could have come '
        'then, hours="all".'
    )
