"""One sequence followed as it happens, and its future."""

from typing import Any

import numpy as np

from pointproc.base.forecast import Forecast
from pointproc.events import Events, labels, trusted
from pointproc.hawkes.forecasting.expectation import Past, background, expected_counts, expected_descendants
from pointproc.hawkes.forecasting.simulation import Simulation
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines import PerSequence
from pointproc.hawkes.model.kernels import PowerLaw
from pointproc.hawkes.model.process import Process
from pointproc.utils import checks, limits
from pointproc.utils.checks import Floats, Seed
from pointproc.utils.errors import InputError

LONGEST_LAG = 1e5  # in a power law's horizons, or lengths of the history
EVENTS_AT_ONCE = 4_000_000


class Stream:
    """A model's view of one sequence, from `Hawkes.stream`. It keeps no events, so each update costs the same.

    `time` is the moment up to which the sequence has been watched, and `counts` its events so far, by type.
    Times are numbers in the model's unit, or date-times if the history has them.
    """

    def __init__(self, process: Process, history: Events | None) -> None:
        history = Events([], window=(0, 0), marks=[]) if history is None else history
        if history.n_sequences > 1:
            raise InputError(
                f"Expected the history of one sequence, but got {history.n_sequences}: pick it with "
                "events.take_sequences(i), or --only-sequence."
            )
        timeline, kernel = Timeline.under(process, history), process.shape.kernel
        self._process, self.clock = process, timeline.events.clock
        self._own = float(timeline.own(process.shape)[0])
        self._first = float(timeline.ends[0] - timeline.span)
        span = LONGEST_LAG * max(kernel.horizon, timeline.span) if isinstance(kernel, PowerLaw) else np.inf
        self._past = Past(float(timeline.ends[0]), span)
        self.counts = np.zeros(process.layout.n_types, dtype=np.int64)
        self._add(self.time, timeline.times, timeline.types, timeline.marks)

    @property
    def time(self) -> float:
        return self._past.time

    def _later(self, times: Any, name: str) -> Floats:
        numbers = self.clock.to_numbers(times, name)
        checks.require_all(numbers >= self.time, name, numbers, f"not come before the end of the history, {self.time}")
        limits.refuse_above(
            numbers.max(initial=self.time) - self._first, self._past.span, "units of time for a power law"
        )
        return numbers

    def _add(self, until: float, times: Floats, types: Any, marks: Floats | None) -> None:
        scaling = self._process.shape.marks
        weights = None if scaling is None or not len(times) else scaling.weights(marks)
        self._past = self._past.after(self._process, until, times, types, weights)
        self.counts = self.counts + np.bincount(types, minlength=len(self.counts))

    def update(self, times: Any = (), types: Any = None, marks: Any = None, until: Any = None) -> "Stream":
        """Add one event or several, and move `time` to the last of them, or to `until`."""
        numbers, known = np.atleast_1d(self._later(times, "times")), self._process.type_labels
        if types is None and len(known) > 1 and len(numbers):
            raise InputError(f"The model has {len(known)} types, so give the types of the new events.")
        codes = np.zeros(len(numbers), np.int32)
        if types is not None:
            codes = labels.positions("types", np.atleast_1d(labels.label_array(types)), known, "the model's types")
            checks.same_length("types", codes, len(numbers))
        if marks is not None:
            marks = np.atleast_1d(checks.finite("marks", marks))
            checks.same_length("marks", marks, len(numbers))
        end = float(numbers.max(initial=self.time) if until is None else self._later(until, "until"))
        checks.require_all(numbers <= end, "times", numbers, "not come after until")
        order = np.argsort(numbers)
        self._add(end, numbers[order], codes[order], None if marks is None else marks[order])
        return self

    def intensity(self, time: Any = None) -> Floats:
        """The intensity of each type just after the latest update, or at a later `time` if nothing happens first."""
        process = self._process
        moment = self.time if time is None else float(self._later(time, "time"))
        rates, levels = self._past.levels(process)
        excited = (levels * np.exp(-rates * (moment - self.time))).sum(axis=0)
        return np.bincount(process.layout.targets, excited, len(self.counts)) + background(process, moment, self._own)

    def forecast(self, edges: Any, seed: Seed = None, n_samples: int = 1000) -> Forecast:
        """Counts in the bins between `edges`. Time before the first edge is simulated, not taken as empty."""
        process, n = self._process, len(self.counts)
        bounds = checks.increasing("edges", self._later(edges, "edges"))
        n_bins = len(bounds) - 1
        cells = checks.count("n_samples", n_samples) * n_bins * n
        limits.refuse_above(cells, limits.MAX_FORECAST_CELLS, "simulated counts", "Ask for fewer bins or samples.")
        mean = expected_counts(process, self._past, bounds, self._own)
        rng = np.random.default_rng(seed)
        samples = np.zeros((n_samples, n_bins, n), dtype=np.int32)
        largest = None if process.shape.marks is None else np.full((n_samples, n_bins), -np.inf)
        Simulation(process, self._past, bounds[-1], np.full(n_samples, self._own), rng).check_size(
            n_samples * mean.sum()
        )
        batch = int(EVENTS_AT_ONCE / (mean.sum() + 1)) + 1
        for first in range(0, n_samples, batch):
            size = min(batch, n_samples - first)
            simulation = Simulation(process, self._past, bounds[-1], np.full(size, self._own), rng)
            times, types, sequences = simulation.run().events()
            inside = times >= bounds[0]
            places = (sequences * np.int64(n_bins) + np.searchsorted(bounds[1:-1], times, side="right"))[inside]
            counts = np.bincount(places * n + types[inside], minlength=size * n_bins * n)
            samples[first : first + size] = counts.reshape(size, n_bins, n)
            if largest is not None:
                np.maximum.at(largest[first : first + size].reshape(-1), places, simulation.marks[: len(times)][inside])
        return Forecast(bounds, mean[1:], samples, process.type_labels, self.clock, largest)

    def expected_size(self) -> float:
        """The events so far and all that they, and a fading baseline, are expected to beget; inf if that explodes."""
        return float(self.counts.sum() + expected_descendants(self._process, self._past, self._own).sum())


def simulate_afresh(process: Process, end: Any, n_sequences: int, rng: np.random.Generator, method: str) -> Events:
    """Sequences that start empty at time 0."""
    baseline, clock = process.shape.baseline, process.clock
    stop = float(end if type(end) in (int, float) and abs(end) < np.inf else clock.to_numbers(end, "end"))
    past = Past(0.0, stop)
    if not isinstance(baseline, PerSequence) or len(baseline.gamma) != n_sequences:
        return _simulate(process, past, stop, np.full(n_sequences, baseline.fresh(clock)), rng, method, clock)
    events = _simulate(process, past, stop, baseline.gamma, rng, method, clock)
    return events if baseline.labels is None else events._with(sequence_labels=baseline.labels)


def simulate_onward(
    process: Process, history: Events, end: Any, n_sequences: int, rng: np.random.Generator, method: str
) -> Events:
    """Futures of one sequence, each with a copy of its `history`."""
    history = history.in_unit(process.clock.unit)
    limits.refuse_above(n_sequences * len(history), limits.MAX_SIMULATED_EVENTS, "copies of events of history")
    stream = Stream(process, history)
    stop, own = float(stream._later(end, "end")), np.full(n_sequences, stream._own)
    events = _simulate(process, stream._past, stop, own, rng, method, stream.clock)
    past = history.with_history().take_sequences(np.zeros(n_sequences, int))
    if n_sequences == 1:
        events.sequence_labels = history.sequence_labels
    past.sequence_labels, past.marks = events.sequence_labels, None if events.marks is None else past.marks
    return trusted.with_past(events, past)


def _simulate(
    process: Process, past: Past, end: float, own: Floats, rng: np.random.Generator, method: str, clock: Any
) -> Events:
    """One sequence for each of the baseline's numbers `own`, from the end of `past`."""
    if not end > past.time:
        raise InputError(f"end must come after the start of the simulation, {past.time}, but is {end}.")
    return Events._assemble(
        **Simulation(process, past, end, own, rng).ordered(method),
        type_labels=process.type_labels,
        sequence_labels=np.arange(len(own)),
        starts=np.full(len(own), past.time),
        ends=np.full(len(own), end),
        clock=clock,
        _resolution=0.0,
    )
