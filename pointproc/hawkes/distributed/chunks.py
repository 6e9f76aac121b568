"""One partition's events on a worker, while they are made ready for a fit. The chunk is each task's last argument."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pointproc._ext.sweep_inputs import run_numbers
from pointproc.events import labels, rounding
from pointproc.events.clock import Clock
from pointproc.events.events import Events
from pointproc.events.labels import Labels
from pointproc.hawkes.model.marks import extremes
from pointproc.utils.checks import Codes, Floats, Ints


@dataclass(frozen=True, eq=False)
class Chunk:
    """Events in the order of sequence and time. Run i, `times[offsets[i]:offsets[i + 1]]`, is of `sequences[i]`."""

    times: Floats
    types: Codes
    offsets: Ints
    sequences: Labels
    type_labels: Labels
    marks: Floats | None

    def __sizeof__(self) -> int:  # by which a worker decides to spill to disk
        return sum(array.nbytes for array in vars(self).values() if array is not None)

    def taken(self, order: Ints, times: Floats) -> "Chunk":
        """In another order within each run, and at other times."""
        marks = None if self.marks is None else self.marks[order]
        return replace(self, times=times, types=self.types[order], marks=marks)


def clock_of(unit: str | None, frame: Any) -> Clock | None:
    """The clock that this partition would have by itself; None if it is empty."""
    times = frame["time"].dropna()
    return Clock.for_times(times, unit) if len(times) else None


def read(clock: Clock, number: int, frame: Any) -> Chunk | None:
    """The sorted events of a pandas frame; None if it is empty."""
    if not len(frame):
        return None
    try:
        times = clock.to_numbers(frame["time"])
        events = Events(times, frame.get("type"), frame.get("sequence"), frame.get("mark"), window="each")
    except (TypeError, ValueError) as error:
        raise type(error)(f"In partition {number}: {error}") from None
    return Chunk(
        events.times, events.type_codes, events.offsets, events.sequence_labels, events.type_labels, events.marks
    )


def survey(chunk: Chunk | None) -> dict[str, Any] | None:
    """For each run: its sequence, size, first and last time, and the number and least size of its gaps above 0."""
    if chunk is None:
        return None
    begins, gaps = chunk.offsets[:-1], np.diff(chunk.times, prepend=0.0)
    gaps[begins] = 0
    return {
        "sequence": chunk.sequences,
        "begin": begins,
        "size": np.diff(chunk.offsets),
        "first": chunk.times[begins],
        "last": chunk.times[chunk.offsets[1:] - 1],
        "n_steps": np.add.reduceat(gaps > 0, begins, dtype=np.int64),
        "least_step": np.minimum.reduceat(np.where(gaps > 0, gaps, np.inf), begins),
        "type_labels": chunk.type_labels,
        "extreme_marks": np.zeros(0) if chunk.marks is None else extremes(chunk.marks),
    }


def recode(type_labels: Labels, chunk: Chunk) -> Chunk:
    """With the type codes of the whole data set."""
    codes = labels.positions("types", chunk.type_labels, type_labels, "the labels given")
    return replace(chunk, types=codes[chunk.types], type_labels=np.zeros(0))


def _kinds(rows: slice, chunk: Chunk) -> Any:
    """The types of these rows; with marks, as complex numbers whose imaginary parts are the marks."""
    return chunk.types[rows] if chunk.marks is None else chunk.types[rows] + 1j * chunk.marks[rows]


def heads(begins: Ints, sizes: Ints, chunk: Chunk) -> list[tuple[Any, Ints]]:
    """For these runs, the `_kinds` of event that occur at the run's first time, and how often."""
    found = []
    for begin, end in zip(begins, begins + sizes, strict=True):
        tied = np.searchsorted(chunk.times[begin:end], chunk.times[begin], side="right")
        found.append(np.unique(_kinds(slice(begin, begin + tied), chunk), return_counts=True))
    return found


def mend(lost: dict[int, int], gained: dict[int, list[tuple[Any, Ints]]], chunk: Chunk) -> Chunk | None:
    """By the row at which a run begins: without its first `lost` events, and with `gained` ones at its last time."""
    if not lost and not gained:
        return chunk
    times, kinds = [], []
    for begin, end in zip(chunk.offsets[:-1].tolist(), chunk.offsets[1:].tolist(), strict=True):
        kept, added = slice(begin + lost.get(begin, 0), end), [np.repeat(*head) for head in gained.get(begin, [])]
        kinds += [_kinds(kept, chunk), *added]
        times.append(np.r_[chunk.times[kept], np.full(sum(map(len, added)), chunk.times[end - 1])])
    sizes, joined = np.array([len(run) for run in times]), np.concatenate(kinds)
    if not sizes.any():
        return None
    offsets, sequences = np.r_[0, np.cumsum(sizes[sizes > 0])], chunk.sequences[sizes > 0]
    types, marks = joined.real.astype(np.int32), None if chunk.marks is None else joined.imag.copy()
    return Chunk(np.concatenate(times), types, offsets, sequences, chunk.type_labels, marks)


def spread(tick: float, rows: Ints, chunk: Chunk) -> Chunk:
    """As `Events.spread` moves them, given the row in the whole data set at which each run begins."""
    return spread_with_floors(tick, rows, chunk)[0]


def spread_with_floors(tick: float, rows: Ints, chunk: Chunk) -> tuple[Chunk, Floats]:
    """The same, and the time that each event had."""
    sizes = np.diff(chunk.offsets)
    apart = np.flatnonzero(np.r_[True, rows[1:] != (rows + sizes)[:-1]])
    shares = map(rounding.shares, rows[apart].tolist(), np.add.reduceat(sizes, apart).tolist())
    runs = run_numbers(chunk.offsets)
    times = rounding.spread(chunk.times, runs, chunk.types, chunk.marks, tick * np.concatenate(list(shares)))
    order = rounding.sort_order(times, runs if len(sizes) > 1 else None)
    return chunk.taken(order, times[order]), chunk.times[order]


def columns_at(rows: Ints, chunk: Chunk) -> Floats:
    """[row]: the time, the type and the mark, or 0."""
    marks = np.zeros(len(rows)) if chunk.marks is None else chunk.marks[rows]
    return np.column_stack([chunk.times[rows], chunk.types[rows], marks])


def with_previous(look: Callable[..., Any], previous: Floats, chunk: Chunk) -> Any:
    """`look(times, offsets)`, with each run led by the time of the event before it, where that is not NaN."""
    led = ~np.isnan(previous)
    return look(
        np.insert(chunk.times, chunk.offsets[:-1][led], previous[led]), chunk.offsets + np.r_[0, np.cumsum(led)]
    )


def short_steps(longest: float, times: Floats, offsets: Ints) -> tuple[Floats, Ints]:
    """The sizes of the gaps above 0 and up to `longest`, and how often each occurs."""
    gaps = np.diff(times)
    gaps[offsets[1:-1] - 1] = 0
    return np.unique(gaps[(gaps > 0) & (gaps <= longest)], return_counts=True)


def gaps_at(rows: Ints, previous: Floats, chunk: Chunk) -> Floats:
    """The time to each of these rows from the row before, or from its `previous` where that is not NaN."""
    return np.asarray(chunk.times[rows] - np.where(np.isnan(previous), chunk.times[rows - 1], previous))


def marks_at(rows: Ints, chunk: Chunk) -> Floats:
    assert chunk.marks is not None
    return chunk.marks[rows]
