"""One sequence followed as it happens, and its future."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pointproc.base.forecast import Forecast
from pointproc.events import Events, by_label, labels, matching, trusted
from pointproc.events.labels import Labels
from pointproc.events.moments import Times
from pointproc.hawkes.forecasting.expectation import Past, expected_counts, expected_descendants
from pointproc.hawkes.forecasting.simulation import Simulation
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines.base import repeated
from pointproc.hawkes.model.process import Process
from pointproc.utils import checks, limits
from pointproc.utils.checks import Codes, Floats, Seed
from pointproc.utils.errors import InputError

EVENTS_AT_ONCE = 4_000_000  # simulated for a forecast, which bounds its memory


class Stream:
    """A model's view of one sequence, from `Hawkes.stream`. It keeps no events, so each update costs the same.

    `time` is the moment up to which the sequence has been watched, and `counts` its events so far, by type.
    Times are date-times, or numbers on `clock`: that of the history, or else of the model. Intensities are in the
    model's unit.

    Examples
    --------
    >>> from pointproc import Hawkes
    >>> stream = Hawkes.from_params(baseline=0.5, influence=0.4, decay=2.0).stream()
    >>> stream.update(3.0).intensity()
    array([1.3])
    """

    def __init__(self, process: Process, history: Events | None) -> None:
        history = Events([], window=(0, 0), marks=[]) if history is None else history
        if history.n_sequences > 1:
            raise InputError(
                f"Expected the history of one sequence, but got {history.n_sequences}: pick it with "
                "events.take_sequences(i)."
            )
        timeline, kernel = Timeline.under(process, matching.as_history(history.with_history())), process.shape.kernel
        self._process, self.clock = process, history.clock.completed_by(process.clock)
        self._time = float(history.ends[0])
        self._inner_clock = timeline.events.clock  # in the model's unit; `_past` and all simulation are on it
        self._anchor = timeline.windows(process.shape.baseline).anchors[0]
        self._first = float(timeline.ends[0] - timeline.span)
        self._past = Past(float(timeline.ends[0]), kernel.longest_lag(timeline.span))
        self.counts = np.zeros(process.layout.n_types, dtype=np.int64)
        self._add(self._past.time, timeline.times, timeline.types, timeline.marks)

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
            inner = np.maximum(self.clock.convert(inner, self._inner_clock), self._past.time)
        if self._past.span < np.inf:
            longest_lag = inner.max(initial=self._first) - self._first
            limits.refuse_above(longest_lag, self._past.span, "units of time for a power law")
        return inner

    def _add(self, until: float, times: Floats, types: Codes, marks: Floats | None) -> None:
        scaling = self._process.shape.marks
        weights = None if scaling is None or not len(times) else scaling.weights(marks)
        self._past = self._past.after(self._process, until, times, types, weights)
        self.counts = self.counts + np.bincount(types, minlength=len(self.counts))

    def update(
        self, times: Times = (), types: object = None, marks: ArrayLike | None = None, until: Times | None = None
    ) -> Self:
        """Add one event or several, and move `time` to the last of them, or to `until`."""
        by_label.refuse_misaligned(times=times, types=types, marks=marks)
        numbers, known = np.atleast_1d(self._later(times, "times")), self._process.type_labels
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
        self._add(
            float(self._inner(end)), self._inner(numbers[order]), codes[order], None if sizes is None else sizes[order]
        )
        self._time = end
        return self

    def intensity(self, time: Times | None = None) -> Floats:
        """The intensity of each type just after the latest update, or at a later `time` if nothing happens first."""
        process = self._process
        moment = self._past.time if time is None else float(self._inner(self._later(time, "time")))
        rates, levels = self._past.levels(process)
        excited = (levels * np.exp(-rates * (moment - self._past.time))).sum(axis=0)
        background = process.shape.baseline.rates_at(process.baseline, np.array([moment]), np.array([self._anchor]))[0]
        return np.asarray(background + np.bincount(process.layout.targets, excited, len(self.counts)))

    def forecast(self, edges: Times, seed: Seed = None, n_samples: int = 1000) -> Forecast:
        """Counts in the bins between `edges`. Time before the first edge is simulated, not taken as empty."""
        process, n_types = self._process, len(self.counts)
        given = checks.increasing("edges", self._later(edges, "edges"))
        bounds = self._inner(given)
        n_bins = len(bounds) - 1
        n_cells = checks.count("n_samples", n_samples) * n_bins * n_types
        limits.refuse_above(n_cells, limits.MAX_FORECAST_CELLS, "simulated counts", "Ask for fewer bins or samples.")
        mean = expected_counts(process, self._past, bounds, self._anchor)
        rng = np.random.default_rng(seed)
        self.simulation(bounds[-1], n_samples, rng).check_size(n_samples * mean.sum())

        samples = np.zeros((n_samples, n_bins, n_types), dtype=np.int32)
        largest = None if process.shape.marks is None else np.full((n_samples, n_bins), -np.inf)
        batch_size = int(EVENTS_AT_ONCE / (mean.sum() + 1)) + 1
        for first in range(0, n_samples, batch_size):
            batch = slice(first, min(first + batch_size, n_samples))
            simulation = self.simulation(bounds[-1], batch.stop - first, rng)
            times, types, sequences = simulation.run().events()
            inside = times >= bounds[0]
            places = (sequences * np.int64(n_bins) + np.searchsorted(bounds[1:-1], times, side="right"))[inside]
            counts = np.bincount(places * n_types + types[inside], minlength=samples[batch].size)
            samples[batch] = counts.reshape(-1, n_bins, n_types)
            if largest is not None:
                np.maximum.at(largest[batch].reshape(-1), places, simulation.marks[: len(times)][inside])
        return Forecast(given, mean[1:], samples, process.type_labels, self.clock, largest)

    def simulation(self, end: float, n_sequences: int, rng: np.random.Generator) -> Simulation:
        """Futures of this sequence up to `end`, in the model's unit, which are yet to be run."""
        return Simulation(self._process, self._past, end, repeated(self._anchor, n_sequences), rng)

    def futures(
        self, end: Times, n_sequences: int, rng: np.random.Generator, method: str, names: Labels | None
    ) -> Events:
        """Simulated events from `time` to `end`, on `clock`."""
        stop = _one_time(self._later(end, "end"))
        events = self.simulation(float(self._inner(stop)), n_sequences, rng).events(method, self._inner_clock, names)
        if self.clock == self._inner_clock:
            return events
        # The way there and back may have moved the edges of the window by a rounding.
        times = np.clip(self._inner_clock.convert(events.times, self.clock), self.time, stop)
        starts, ends = np.full(n_sequences, self.time), np.full(n_sequences, stop)
        return trusted.replace(events, times=times, starts=starts, ends=ends, clock=self.clock)

    def expected_size(self) -> float:
        """The events so far, their expected descendants and those of a fading baseline; inf if they explode."""
        return float(self.counts.sum() + expected_descendants(self._process, self._past, self._anchor).sum())


def _one_time(end: Floats) -> float:
    if end.ndim:
        raise InputError(f"end must be one time, but has shape {end.shape}.")
    return float(end)


def simulate_afresh(process: Process, end: Times, n_sequences: int, rng: np.random.Generator, method: str) -> Events:
    """Sequences that start empty at time 0."""
    is_plain = isinstance(end, int | float) and abs(end) < np.inf  # which is quicker to read
    stop = float(end) if is_plain else _one_time(process.clock.to_numbers(end, "end"))
    anchors, names = process.shape.baseline.simulated_sequences(n_sequences, process.clock)
    return Simulation(process, Past(0.0, stop), stop, anchors, rng).events(method, process.clock, names)


def simulate_onward(
    process: Process, history: Events, end: Times, n_sequences: int, rng: np.random.Generator, method: str
) -> Events:
    """Futures of one sequence, each with a copy of its `history`."""
    history = matching.for_model(history, history.clock.completed_by(process.clock), process.type_labels)
    limits.refuse_above(n_sequences * len(history), limits.MAX_SIMULATED_EVENTS, "copies of events of history")
    stream = Stream(process, history)
    names = history.sequence_labels if n_sequences == 1 and history.has_sequence_labels else None
    events = stream.futures(end, n_sequences, rng, method, names)
    past = history.with_history().take_sequences(np.zeros(n_sequences, int))
    marks = None if events.marks is None else past.marks
    return trusted.with_past(events, trusted.replace(past, sequence_labels=events.sequence_labels, marks=marks))
