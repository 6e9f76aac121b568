"""From a `Partitioned` to sorted events on the workers, under the same rules as `Events` applies in memory."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pointproc.events import labels, opening_hours, windows
from pointproc.events.clock import Clock
from pointproc.events.outline import Outline
from pointproc.hawkes.distributed import chunks, tasks
from pointproc.hawkes.distributed.data import Remote
from pointproc.hawkes.distributed.runs import Runs
from pointproc.hawkes.distributed.source import Partitioned
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

MOST_CUTS = 32  # sequences that a partition takes over from others, on average; each costs a call and a state


@dataclass(frozen=True)
class Loaded:
    """The events as they were recorded, the tick of their clock, and notes on how they were read."""

    runs: Runs
    outline: Outline
    tick: float
    notes: list[str]

    @property
    def spread_outline(self) -> Outline:
        """With windows that hold the whole of their last ticks."""
        return replace(self.outline, ends=np.maximum(self.outline.ends, self.runs.last[self.runs.closes] + self.tick))

    def spread(self) -> Remote:
        """Evenly at random within their ticks, if they have any."""
        return Remote.of(self.runs.spread(self.tick) if self.tick else self.runs, self.spread_outline)


def load(data: Partitioned, marked: bool) -> Loaded:
    """Read, sort and check the data where they lie. The column of marks is read only if the model is `marked`."""
    frame = data.frame(marked)
    clock = _clock(frame, data.unit)
    runs, notes = _in_order(frame, clock)
    seen = runs.type_labels if "type" in frame.columns else None
    type_labels = labels.encode("types", seen, len(runs.type_labels), data.type_labels)[1]
    if seen is not None:
        runs = Runs(tasks.plan(partial(chunks.recode, type_labels), runs.chunks))
    runs = runs.mended()
    starts, ends = _windows(runs, data.window, clock)
    if data.hours is None:
        opening_hours.refuse_closed_hours(runs.n_events, clock, runs.look)
    if data.resolution is None:
        tick = runs.inferred_tick()
    else:
        tick = float(checks.non_negative("resolution", clock.to_numbers(data.resolution, "resolution")))
    has_labels = "sequence" in frame.columns
    outline = Outline(clock, type_labels, runs.sequence_labels, runs.offsets, starts, ends, starts, has_labels)
    return Loaded(runs, outline, tick, notes)


def _clock(frame: Any, unit: str | None) -> Clock:
    """Date-times count from the earliest of all."""
    plain = Clock.for_times([], unit)
    if frame["time"].dtype.kind in "iuf":
        return plain
    found = tasks.each(partial(chunks.clock_of, unit), frame[["time"]].to_delayed())
    return min(filter(None, found), key=lambda clock: clock.origin or 0, default=plain)


def _read(frame: Any, clock: Clock) -> Runs:
    partitions = frame.to_delayed()
    return Runs(tasks.plan(partial(chunks.read, clock), partitions, range(len(partitions))))


def _in_order(frame: Any, clock: Clock) -> tuple[Runs, list[str]]:
    """Runs that follow each other in time, and not too many: as the data lie, or else after one shuffle."""
    runs = _read(frame, clock)
    small_sequences = np.diff(runs.offsets).max() <= np.bincount(runs.chunk, runs.size).max()
    if runs.overlap:
        reason = "The partitions overlap in time within a sequence"
    elif small_sequences and np.count_nonzero(~runs.opens) > MOST_CUTS * len(runs.chunks):
        reason = "Many sequences span partitions"
    else:
        return runs, []
    del runs
    key = "sequence" if small_sequences else "time"
    runs = _read(frame.shuffle(key) if small_sequences else frame.sort_values(key), clock)
    if runs.overlap:
        raise InputError("The partitions overlap in time, also when sorted as text: convert the times to date-times.")
    return runs, [f"{reason}, so the events were first shuffled by {key}. Storing them in that order saves this."]


def _windows(runs: Runs, window: Any, clock: Clock) -> tuple[Floats, Floats]:
    firsts, lasts = runs.first[runs.opens], runs.last[runs.closes]
    extremes, offsets = np.column_stack([firsts, lasts]).ravel(), 2 * np.arange(len(firsts) + 1)
    starts, ends = windows.resolve(window, extremes, offsets, runs.sequence_labels, clock)
    for at in np.flatnonzero((firsts < starts) | (lasts > ends))[:1]:
        owner = f"sequence {runs.sequence_labels.tolist()[at]!r}" if len(firsts) > 1 else "the data set"
        raise InputError(
            f"times must lie in the window, {clock.show(starts[at])} to {clock.show(ends[at])}, but {owner} runs from "
            f"{clock.show(firsts[at])} to {clock.show(lasts[at])}. Widen the window, or filter the frame."
        )
    return starts, ends
