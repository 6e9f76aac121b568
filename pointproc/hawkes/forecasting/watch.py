"""What every stream does, whatever its model: keeping the time, checking new events, and handing out futures."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from pointproc.events import Events, by_label, labels, matching, trusted
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.events.moments import Times
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.utils import checks, limits
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.errors import InputError


class Labelled(Protocol):
    """A process of any kind."""

    @property
    def clock(self) -> Clock: ...

    @property
    def type_labels(self) -> Labels: ...


def one_history(history: Events | None) -> Events:
    """The history of one sequence; by default an empty one, at time 0."""
    history = Events([], window=(0, 0), marks=[]) if history is None else history
    if history.n_sequences > 1:
        raise InputError(
            f"Expected the history of one sequence, but got {history.n_sequences}: pick it with "
            "events.take_sequences(i)."
        )
    return history


def one_time(end: Floats) -> float:
    if end.ndim:
        raise InputError(f"end must be one time, but has shape {end.shape}.")
    return float(end)


class Watch(ABC):
    """One sequence, watched up to `time`, with its `counts` by type. Times are date-times, or numbers on `clock`."""

    def __init__(self, history: Events, timeline: Timeline, model_clock: Clock) -> None:
        self.clock = history.clock.completed_by(model_clock)
        self.counts = np.bincount(timeline.types, minlength=timeline.n_types)
        self._type_labels = timeline.events.type_labels
        self._time = float(history.ends[0])
        self._inner_clock = timeline.events.clock  # in the model's unit; `_now` and all simulation are on it
        self._now = float(timeline.ends[0])

    @abstractmethod
    def _add(self, until: float, times: Floats, types: Codes, marks: Floats | None) -> None:
        """Take in sorted events, and go from `_now` to `until`."""

    @abstractmethod
    def _simulated(
        self, end: float, n_sequences: int, rng: np.random.Generator, method: str, names: Labels | None
    ) -> Events:
        """Futures from `_now` to `end`."""

    @property
    def time(self) -> float:
        return self._time

    def _later(self, times: Times, name: str) -> Floats:
        """Times as numbers on `clock`, which must not lie in the past."""
        numbers = self.clock.to_numbers(times, name)
        checks.require_all(numbers >= self.time, name, numbers, f"not come before the end of the history, {self.time}")
        return numbers

    def _inner(self, numbers: Floats | float) -> Floats:
        """Numbers from `_later` in the model's unit."""
        inner = np.asarray(numbers)
        if self.clock.unit != self._inner_clock.unit:
            inner = np.maximum(self.clock.convert(inner, self._inner_clock), self._now)
        return inner

    def _checked_edges(self, edges: Times, n_samples: int) -> Floats:
        """Those of a forecast, as numbers on `clock`."""
        given = checks.increasing("edges", self._later(edges, "edges"))
        n_cells = checks.count("n_samples", n_samples) * (len(given) - 1) * len(self.counts)
        limits.refuse_above(n_cells, limits.MAX_FORECAST_CELLS, "simulated counts", "Ask for fewer bins or samples.")
        return given

    def update(
        self, times: Times = (), types: object = None, marks: ArrayLike | None = None, until: Times | None = None
    ) -> Self:
        """Add one event or several, and move `time` to the last of them, or to `until`."""
        by_label.refuse_misaligned(times=times, types=types, marks=marks)
        numbers, known = np.atleast_1d(self._later(times, "times")), self._type_labels
        if types is None and len(known) > 1 and len(numbers):
            raise InputError(f"The model has {len(known)} types, so give the types of the new events.")
        codes = np.zeros(len(numbers), np.int32)
        if isinstance(types, tuple) and np.ndim(times) == 0 and known.dtype == object:  # one label, which is a tuple
            types = [types]
        if types is not None:
            codes = labels.positions(
                "types", np.atleast_1d(labels.label_array(types, "types")), known, "the model's types"
            )
            checks.same_length("types", codes, len(numbers))
        sizes = None if marks is None else np.atleast_1d(checks.finite("marks", marks))
        if sizes is not None:
            checks.same_length("marks", sizes, len(numbers))
        end = float(numbers.max(initial=self.time) if until is None else self._later(until, "until"))
        checks.require_all(numbers <= end, "times", numbers, "not come after until")
        order = np.argsort(numbers)
        now = float(self._inner(end))
        self._add(now, self._inner(numbers[order]), codes[order], None if sizes is None else sizes[order])
        self._time, self._now = end, now
        self.counts = self.counts + np.bincount(codes, minlength=len(self.counts))
        return self

    def futures(
        self, end: Times, n_sequences: int, rng: np.random.Generator, method: str, names: Labels | None
    ) -> Events:
        """Simulated events from `time` to `end`, on `clock`."""
        stop = one_time(self._later(end, "end"))
        events = self._simulated(float(self._inner(stop)), n_sequences, rng, method, names)
        if self.clock == self._inner_clock:
            return events
        # The way there and back may have moved the edges of the window by a rounding.
        times = np.clip(self._inner_clock.convert(events.times, self.clock), self.time, stop)
        starts, ends = np.full(n_sequences, self.time), np.full(n_sequences, stop)
        return trusted.replace(events, times=times, starts=starts, ends=ends, clock=self.clock)


def simulate_onward(
    process: Labelled,
    follow: Callable[[Events], Watch],
    history: Events,
    end: Times,
    n_sequences: int,
    rng: np.random.Generator,
    method: str,
) -> Events:
    """Futures of one sequence, each with a copy of its `history`. `follow` makes the process' stream."""
    history = matching.for_model(history, history.clock.completed_by(process.clock), process.type_labels)
    limits.refuse_above(n_sequences * len(history), limits.MAX_SIMULATED_EVENTS, "copies of events of history")
    stream = follow(history)
    names = history.sequence_labels if n_sequences == 1 and history.has_sequence_labels else None
    events = stream.futures(end, n_sequences, rng, method, names)
    past = history.with_history().take_sequences(np.zeros(n_sequences, int))
    marks = None if events.marks is None else past.marks
    gaps = past.gaps.of_only(past.sequence_labels[0])
    return trusted.with_past(
        events, trusted.replace(past, sequence_labels=events.sequence_labels, marks=marks, gaps=gaps)
    )
