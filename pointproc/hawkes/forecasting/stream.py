"""One sequence followed as it happens, and its future."""

from typing import Self

import numpy as np

from pointproc.base.forecast import Forecast
from pointproc.base.next_event import NextEvent
from pointproc.events import Events
from pointproc.events.labels import Labels
from pointproc.events.moments import Times
from pointproc.hawkes.forecasting.ensemble import Doubt, Ensemble, mean_descendants, start, without_runaways
from pointproc.hawkes.forecasting.expectation import Course, Past, expected_counts, mean_counts
from pointproc.hawkes.forecasting.simulation import Simulation, simulated_counts
from pointproc.hawkes.forecasting.steps import next_event
from pointproc.hawkes.forecasting.watch import Watch, one_history, one_time
from pointproc.hawkes.likelihood import rounded
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.process import Process
from pointproc.utils import blas, limits
from pointproc.utils.checks import Codes, Floats, Seed
from pointproc.utils.parallel import resolve_jobs

MOST_SOLVED_APART = 11  # members of an ensemble that a forecast uses, if their means cannot be found together


class Stream(Watch):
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

    def __init__(
        self,
        process: Process,
        history: Events | None,
        doubt: Doubt | None = None,
        n_jobs: int | None = 1,
        keeps_parents: bool = False,
    ) -> None:
        self._n_jobs, self._keeps_parents = n_jobs, keeps_parents
        history = one_history(history)
        timeline = Timeline.under(process, rounded.as_history(process, history.with_history(), None))
        super().__init__(history, timeline, process.clock)
        self._first = float(timeline.ends[0] - timeline.span)
        self._course = start(process, timeline)
        self._ensemble = None if doubt is None else Ensemble(process, doubt, timeline)

    @classmethod
    def lasting(cls, process: Process, history: Events | None, doubt: Doubt | None, n_jobs: int | None) -> Self:
        """A stream for many updates. It draws its ensemble now, so that it holds neither the history nor the fit."""
        stream = cls(process, history, doubt, n_jobs)
        if stream._ensemble is not None:
            stream._ensemble.courses()
        return stream

    @property
    def _past(self) -> Past:
        return self._course.past

    def _inner(self, numbers: Floats | float) -> Floats:
        inner = super()._inner(numbers)
        if self._past.span < np.inf:
            longest_lag = inner.max(initial=self._first) - self._first
            limits.refuse_above(longest_lag, self._past.span, "units of time for a power law")
        return inner

    def _add(self, until: float, times: Floats, types: Codes, marks: Floats | None) -> None:
        self._course = self._course.after(until, times, types, marks)
        if self._ensemble is not None:
            self._ensemble.add(until, times, types, marks)

    def intensity(self, time: Times | None = None) -> Floats:
        """The intensity of each type just after the latest update, or at a later `time` if nothing happens first."""
        process = self._course.process
        moment = self._past.time if time is None else float(self._inner(self._later(time, "time")))
        background = process.shape.baseline.rates_at(
            process.baseline, np.array([moment]), np.array([self._course.anchor])
        )[0]
        return np.asarray(background + self._past.excitation(process, moment))

    @blas.on_one_thread
    def next_event(self) -> NextEvent:
        """The time and the type of the first event after `time`, under the estimate."""
        return next_event(self._course, self._inner_clock).on_clock(self.clock)

    @blas.on_one_thread
    def forecast(self, edges: Times, seed: Seed = None, n_samples: int = 1000) -> Forecast:
        """Counts in the bins between `edges`. Time before the first edge is simulated, not taken as empty."""
        given, rng = self._checked_edges(edges, n_samples), np.random.default_rng(seed)
        bounds = self._inner(given)
        courses, mean = self._courses_and_mean(bounds)
        Simulation.of(courses[len(courses) // 2], bounds[-1], n_samples, rng).check_size(n_samples * mean.sum())
        samples, largest = simulated_counts(courses, bounds, n_samples, mean.sum(), rng, resolve_jobs(self._n_jobs))
        return Forecast(given, mean[1:], samples, self._course.process.type_labels, self.clock, largest)

    def _courses_and_mean(self, ends: Floats) -> tuple[list[Course], Floats]:
        """The courses from which to simulate, and their `expected_counts`."""
        process, past, anchor = self._course
        mean = expected_counts(process, past, ends, anchor)
        if self._ensemble is None or mean.sum() < self._ensemble.negligible_count:
            return [self._course], mean
        courses = without_runaways(self._ensemble.courses(), self._course, ends[-1])
        if (exact := mean_counts(courses, ends)) is not None:
            return courses, exact
        stride = -(-len(courses) // MOST_SOLVED_APART)
        courses = courses[stride // 2 :: stride]
        return courses, np.mean([expected_counts(each, past, ends, anchor) for each, past, anchor in courses], axis=0)

    def _simulated(
        self, end: float, n_sequences: int, rng: np.random.Generator, method: str, names: Labels | None
    ) -> Events:
        simulation = Simulation.of(self._course, end, n_sequences, rng)
        return simulation.events(method, self._inner_clock, names, self._keeps_parents)

    @blas.on_one_thread
    def expected_size(self) -> float:
        """The events so far, their expected descendants and those of a fading baseline; inf if they explode."""
        to_come = mean_descendants([self._course])
        if self._ensemble is not None and max(to_come, 1) >= self._ensemble.negligible_count:
            to_come = mean_descendants(self._ensemble.courses())
        return float(self.counts.sum() + to_come)


def simulate_afresh(
    process: Process,
    end: Times,
    n_sequences: int,
    rng: np.random.Generator,
    method: str,
    parents: bool,
    n_jobs: int | None,
) -> Events:
    """Sequences that start empty at time 0."""
    is_plain = isinstance(end, int | float) and abs(end) < np.inf  # which is quicker to read
    stop = float(end) if is_plain else one_time(process.clock.to_numbers(end, "end"))
    anchors, names = process.shape.baseline.simulated_sequences(n_sequences, process.clock)
    return Simulation(process, Past(0.0, stop), stop, anchors, rng).events(
        method, process.clock, names, parents, n_jobs
    )
