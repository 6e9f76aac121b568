"""One sequence followed as it happens, and its future."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pointproc.base.forecast import Forecast
from pointproc.events import Events, by_label, labels, matching, trusted
from pointproc.events.labels import Labels
from pointproc.events.moments import Times
from pointproc.hawkes.forecasting.ensemble import Doubt, Ensemble, mean_descendants, start
from pointproc.hawkes.forecasting.expectation import Course, Past, expected_counts, mean_counts
from pointproc.hawkes.forecasting.simulation import Simulation, simulated_counts
from pointproc.hawkes.likelihood import rounded
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.process import Process
from pointproc.utils import checks, limits
from pointproc.utils.checks import Codes, Floats, Seed
from pointproc.utils.errors import InputError

MOST_SOLVED_APART = 11  # members of an ensemble that a forecast uses, if their means cannot be found together


class Stream:
    """A model's view of one sequence, from `Hawkes.stream`. Its size and the cost of an update do not grow.

    `time` is the moment up to which the sequence has been watched, and `counts` its events so far, by type.
    Times are date-times, or numbers on `clock`: that of the history, or else of the model. Intensities are those of
    the estimate, in the model's unit. Forecasts and the expected size carry the uncertainty of a fit.

    Examples
    --------
    >>> from pointproc import Hawkes
    >>> stream = Hawkes.from_params(baseline=0.5, influence=0.4, decay=2.0).stream()
    >>> stream.update(3.0).intensity()
    array([1.3])
    """

    def __init__(self, process: Process, history: Events | None, doubt: Doubt | None = None) -> None:
        history = Events([], window=(0, 0), marks=[]) if history is None else history
        if history.n_sequences > 1:
            raise InputError(
                f"Expected the history of one sequence, but got {history.n_sequences}: pick it with "
                "events.take_sequences(i)."
            )
        timeline = Timeline.under(process, rounded.as_history(process, history.with_history(), None))
        self.clock = history.clock.completed_by(process.clock)
        self._time = float(history.ends[0])
        self._inner_clock = timeline.events.clock  # in the model's unit; `_past` and all simulation are on it
        self._first = float(timeline.ends[0] - timeline.span)
        self._course = start(process, timeline)
        self._ensemble = None if doubt is None else Ensemble(process, doubt, timeline)
        self.counts = np.bincount(timeline.types, minlength=process.layout.n_types)

    @classmethod
    def lasting(cls, process: Process, history: Events | None, doubt: Doubt | None) -> Self:
        """A stream for many updates. It draws its ensemble now, so that it holds neither the history nor the fit."""
        stream = cls(process, history, doubt)
        if stream._ensemble is not None:
            stream._ensemble.courses()
        return stream

    @property
    def _past(self) -> Past:
        return self._course.past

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
        self._course = self._course.after(until, times, types, marks)
        if self._ensemble is not None:
            self._ensemble.add(until, times, types, marks)
        self.counts = self.counts + np.bincount(types, minlength=len(self.counts))

    def update(
        self, times: Times = (), types: object = None, marks: ArrayLike | None = None, until: Times | None = None
    ) -> Self:
        """Add one event or several, and move `time` to the last of them, or to `until`."""
        by_label.refuse_misaligned(times=times, types=types, marks=marks)
        numbers, known = np.atleast_1d(self._later(times, "times")), self._course.process.type_labels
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
        process = self._course.process
        moment = self._past.time if time is None else float(self._inner(self._later(time, "time")))
        rates, levels = self._past.levels(process)
        excited = (levels * np.exp(-rates * (moment - self._past.time))).sum(axis=0)
        background = process.shape.baseline.rates_at(
            process.baseline, np.array([moment]), np.array([self._course.anchor])
        )[0]
        return np.asarray(background + np.bincount(process.layout.targets, excited, len(self.counts)))

    def forecast(self, edges: Times, seed: Seed = None, n_samples: int = 1000) -> Forecast:
        """Counts in the bins between `edges`. Time before the first edge is simulated, not taken as empty."""
        given = checks.increasing("edges", self._later(edges, "edges"))
        bounds, rng = self._inner(given), np.random.default_rng(seed)
        n_cells = checks.count("n_samples", n_samples) * (len(bounds) - 1) * len(self.counts)
        limits.refuse_above(n_cells, limits.MAX_FORECAST_CELLS, "simulated counts", "Ask for fewer bins or samples.")
        courses, mean = self._courses_and_mean(bounds)
        Simulation.of(courses[len(courses) // 2], bounds[-1], n_samples, rng).check_size(n_samples * mean.sum())
        samples, largest = simulated_counts(courses, bounds, n_samples, mean.sum(), rng)
        return Forecast(given, mean[1:], samples, self._course.process.type_labels, self.clock, largest)

    def _courses_and_mean(self, ends: Floats) -> tuple[list[Course], Floats]:
        """The courses from which to simulate, and their `expected_counts`."""
        process, past, anchor = self._course
        mean = expected_counts(process, past, ends, anchor)
        if self._ensemble is None or mean.sum() < self._ensemble.negligible_count:
            return [self._course], mean
        courses = self._ensemble.courses()
        if (exact := mean_counts(courses, ends)) is not None:
            return courses, exact
        stride = -(-len(courses) // MOST_SOLVED_APART)
        courses = courses[stride // 2 :: stride]
        return courses, np.mean([expected_counts(each, past, ends, anchor) for each, past, anchor in courses], axis=0)

    def futures(
        self, end: Times, n_sequences: int, rng: np.random.Generator, method: str, names: Labels | None
    ) -> Events:
        """Simulated events from `time` to `end`, on `clock`."""
        stop = _one_time(self._later(end, "end"))
        simulation = Simulation.of(self._course, float(self._inner(stop)), n_sequences, rng)
        events = simulation.events(method, self._inner_clock, names)
        if self.clock == self._inner_clock:
            return events
        # The way there and back may have moved the edges of the window by a rounding.
        times = np.clip(self._inner_clock.convert(events.times, self.clock), self.time, stop)
        starts, ends = np.full(n_sequences, self.time), np.full(n_sequences, stop)
        return trusted.replace(events, times=times, starts=starts, ends=ends, clock=self.clock)

    def expected_size(self) -> float:
        """The events so far, their expected descendants and those of a fading baseline; inf if they explode."""
        to_come = mean_descendants([self._course])
        if self._ensemble is not None and max(to_come, 1) >= self._ensemble.negligible_count:
            to_come = mean_descendants(self._ensemble.courses())
        return float(self.counts.sum() + to_come)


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
