"""From what a user gives to the checked columns of `Events`."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pointproc._ext import columns
from pointproc.events import labels, moments, rounding
from pointproc.events.arrays import EventArrays
from pointproc.events.clock import Clock
from pointproc.events.gaps import NO_GAPS, Gaps, Unobserved
from pointproc.events.labels import Labels
from pointproc.events.moments import Moments, Times
from pointproc.events.windows import Window
from pointproc.utils import checks, parallel
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.errors import InputError
from pointproc.utils.units import unit_name

_LARGEST_EXACT = 2**53  # larger integers lose digits as floats


def clock_for(times: Moments, window: Window, unit: str | None, history: EventArrays | None) -> Clock:
    """The clock of new events. Date-times carry on their history's; without any times, the window tells."""
    is_empty = not times.array.size
    if history is not None and history.clock.origin is not None and (is_empty or times.array.dtype.kind == "M"):
        unit = unit_name(unit or history.clock.unit or "seconds")
        return replace(history.clock, unit=unit, zone=times.zone or history.clock.zone)
    if is_empty and isinstance(window, Collection) and not isinstance(window, str) and len(window):
        start = next(iter(window))
        starts = moments.read("window", list(start.values()) if isinstance(start, Mapping) else start)
        times = Moments(starts.array, times.zone or starts.zone)
    return Clock.for_times(times, unit)


class Numbers(NamedTuple):
    """Times as numbers. The flags are False where it is not known."""

    times: Floats
    is_rising: bool = False
    has_few_ties: bool = False  # too few to suggest a coarse clock, in whatever sequences they are


def numbers_of(given: NDArray[Any], clock: Clock) -> Numbers:
    """A copy of the times as numbers on the clock, of which none may be lost."""
    if given.ndim != 1:
        raise InputError(f"times must be one flat list, but has shape {given.shape}. See also Events.from_lists.")
    if given.dtype == np.float64 and given.flags.c_contiguous and len(given):
        numbers, n_falls, n_ties = columns.copied_times(given, parallel.threads_for_rows(len(given)))
        if not n_falls and math.isfinite(numbers[0]) and math.isfinite(numbers[-1]):
            return Numbers(numbers, True, n_ties <= rounding.TIED_SHARE * len(given))
        checks.require_all(np.isfinite(numbers), "times", numbers, "be finite")
        return Numbers(numbers)
    numbers = clock.to_numbers(given)
    may_lose_digits = given.dtype.kind in "iuO" and np.abs(numbers).max(initial=0) > _LARGEST_EXACT
    if may_lose_digits and len(np.unique(numbers)) < len(np.unique(given)):
        raise InputError(
            "times are integers so large that some of them become equal as floats. Subtract the first, or, if they "
            'are nanoseconds since 1970, give times.astype("datetime64[ns]").'
        )
    return Numbers(numbers)


def one_sequence(n: int) -> Codes:
    """The codes of `n` events in one sequence, which take no memory."""
    return np.ndarray((n,), np.int32, bytes(4), strides=(0,))


def _leaves_a_window(events: EventArrays) -> bool:
    if events.n_sequences == 1:
        return bool(len(events) and (events.times[0] < events.starts[0] or events.times[-1] > events.ends[0]))
    filled = events.offsets[1:] > events.offsets[:-1]
    early = events.times[events.offsets[:-1][filled]] < events.starts[filled]
    late = events.times[events.offsets[1:][filled] - 1] > events.ends[filled]
    return bool(early.any() or late.any())


def refuse_outside_window(events: EventArrays, times: Floats, sequences: Codes, given: NDArray[Any]) -> None:
    """Name the first event outside its window. `times`, `sequences` and `given` are in the order of the input."""
    if _leaves_a_window(events):
        starts, ends, clock = events.starts[sequences], events.ends[sequences], events.clock
        at = np.argmax((times < starts) | (times > ends))
        shown = given[at] if clock.origin is None else clock.show(times[at])
        raise InputError(
            f"times must lie in the window, {clock.show(starts[at])} to {clock.show(ends[at])}, "
            f"but times[{at}] is {shown}."
        )


def gaps_of(unobserved: Unobserved, events: EventArrays, times: Floats, sequences: Codes) -> Gaps:
    """The unobserved spans, in which no event may lie. `times` and `sequences` are in the order of the input."""
    names, clock = events.sequence_labels, events.clock
    gaps = Gaps.read(unobserved, names, clock)
    if not gaps:
        return NO_GAPS
    gaps = gaps.after_ticks(names, events.sequence_codes, events.times, events.resolution)
    if (is_hidden := gaps.hides(names, sequences, times)).any():
        at = is_hidden.argmax()
        raise InputError(
            f"times must not lie in a span that was unobserved, but times[{at}], {clock.show(times[at])}, does. "
            "Leave out the events in such spans, or mend the spans."
        )
    return gaps


def resolution_of(given: Times | None, clock: Clock) -> float | None:
    """The tick that was given, as a number on the clock."""
    if given is None:
        return None
    tick = checks.non_negative("resolution", clock.to_numbers(given, "resolution"))
    if tick.ndim:
        raise InputError(f"resolution must be one length of time, but has shape {tick.shape}.")
    return float(tick)


class Flattened(NamedTuple):
    """Lists of times as columns. `sequences` and their labels are None if there is just one."""

    times: Moments
    types: Labels
    type_labels: Labels
    sequences: Labels | None
    sequence_labels: Labels | None


def flatten(lists: Sequence[Times] | Mapping[Any, Times]) -> Flattened:
    """The times of each type, or for each sequence a list of those, as columns."""
    names = labels.label_array(list(lists) if isinstance(lists, Mapping) else range(len(lists)))
    parts = list(lists.values() if isinstance(lists, Mapping) else lists)
    type_labels, sequence_labels = names, None
    if any(isinstance(part, list | tuple) and len(part) and np.ndim(part[0]) for part in parts):
        if len({len(part) for part in parts}) > 1:
            raise InputError("Every sequence in lists must have one list of times for each type.")
        type_labels, sequence_labels = np.arange(len(parts[0])), names
        parts = [times for part in parts for times in part]
    columns = [moments.read("times", part) for part in parts]
    if not columns or any(column.array.ndim != 1 for column in columns):
        raise InputError("lists must hold one list of times for each type.")
    list_numbers = np.repeat(np.arange(len(columns)), [len(column.array) for column in columns])
    sequence_codes, type_codes = np.divmod(list_numbers, len(type_labels))
    sequences = None if sequence_labels is None else sequence_labels[sequence_codes]
    return Flattened(moments.joined(columns), type_labels[type_codes], type_labels, sequences, sequence_labels)
