"""Each event predicted from those before it, and the next event after a history."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pointproc._ext import splines
from pointproc._ext.waiting import Levels
from pointproc.base.next_event import Intensity, NextEvent
from pointproc.base.steps import Steps, step_starts
from pointproc.events import Events
from pointproc.events.clock import Clock
from pointproc.hawkes.forecasting import waits
from pointproc.hawkes.forecasting.expectation import Course
from pointproc.hawkes.likelihood import diagnostics, rounded
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines.base import Windows
from pointproc.hawkes.model.kernels.spline import Spline
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Codes, Floats, Ints

CELLS_AT_ONCE = 1 << 20  # of an array [event, term]
SPLINE_CELLS_AT_ONCE = 1 << 23  # of an array [event, lag]
LAG_STEP = 0.05  # the share by which each step of a grid of lags is longer than the one before
FINITE_MEAN_EXPONENT = 2.0  # up to it, the lags of a power law have no mean


def one_step(process: Process, events: Events, n_jobs: int | None) -> Steps:
    """Of the events that are not history."""
    timeline = Timeline.under(process, rounded.as_scored(process, events, n_jobs))
    likelihood = Likelihood(timeline, process.layout, process.shape, n_jobs)
    walk = Walk(process, likelihood) if likelihood.spline is None else SplineWalk(process, likelihood)
    integrals = walk.integrals()
    with np.errstate(divide="ignore"):
        values = np.log(np.maximum(likelihood.intensities(process.theta)[walk.rows], 0)) - integrals
    remainder = min(float(integrals.sum() - likelihood.cost @ process.theta), 0.0)
    steps = Steps(values, remainder, process.type_labels, timeline.events.clock, walk.expected_times, walk.intensities)
    return steps.as_given(events, timeline.events)


@dataclass(frozen=True, eq=False)
class Walk:
    """The steps of a timeline: one for each scored event, from its `origin` to its time."""

    process: Process
    likelihood: Likelihood

    @property
    def timeline(self) -> Timeline:
        return self.likelihood.timeline

    @cached_property
    def rows(self) -> Ints:
        scored = self.timeline.scored
        return np.arange(len(self.timeline.times)) if scored is None else np.flatnonzero(scored)

    @cached_property
    def sequences(self) -> Codes:
        return self.timeline.sequences[self.rows]

    @cached_property
    def steps(self) -> Windows:
        timeline, times = self.timeline, self.timeline.times[self.rows]
        origins = step_starts(timeline.watched, timeline.watched.holding(self.sequences, times), times)
        return Windows(origins, times, self.likelihood.windows.anchors[self.sequences])

    def _levels(self, span: float, by_target: bool) -> tuple[Levels, Floats]:
        """With a column for each target, or else for each decay; and the distinct decays."""
        timeline, layout, weights = self.timeline, self.process.layout, self.likelihood.weights
        rates, heights = (array.T[layout.by_source] for array in self.process.heights(span))  # [pair, term]
        is_live = heights != 0
        pairs = layout.by_source[np.nonzero(is_live)[0]]
        decays, terms = np.unique(rates[is_live], return_inverse=True)
        n_columns, columns = (layout.n_types, layout.targets[pairs]) if by_target else (len(decays), terms)
        keys, cells = np.unique(terms * n_columns + columns, return_inverse=True)
        # A source's edges into one cell become one.
        edges, merged = np.unique(layout.sources[pairs] * np.int64(len(keys)) + cells, return_inverse=True)
        sources, cells = np.divmod(edges, max(len(keys), 1))
        levels = Levels(
            timeline.times,
            timeline.types,
            np.ones(len(timeline.times)) if weights is None else weights,
            timeline.offsets,
            np.searchsorted(sources, np.arange(layout.n_types + 1)),
            cells,
            np.bincount(merged, heights[is_live]).astype(float),
            *np.divmod(keys, max(n_columns, 1)),
            decays,
            n_columns,
        )
        return levels, decays

    def _at_origins(self, span: float) -> Iterator[tuple[slice, Floats, Floats]]:
        """Batches of steps, each with the excitation [step, term] at its origins, and the terms' decays."""
        levels, decays = self._levels(span, by_target=False)
        size = CELLS_AT_ONCE // (len(decays) + 1) + 1
        for first in range(0, len(self.rows), size):
            batch = slice(first, first + size)
            yield batch, levels.at(self.steps.starts[batch], self.sequences[batch], self.rows[batch]), decays

    def integrals(self) -> Floats:
        """Of the intensity of all types over each step."""
        found = self.process.shape.baseline.expected_totals(self.process.baseline, self.steps)
        lengths = self.steps.ends - self.steps.starts
        for batch, levels, decays in self._at_origins(self.likelihood.span):
            found[batch] -= (levels * np.expm1(-np.outer(lengths[batch], decays))) @ (1 / decays)
        return found

    def intensities(self) -> Floats:
        """[step, type]: just before its event, which events at the same time do not excite."""
        timeline, (_, times, anchors) = self.timeline, self.steps
        is_new = np.r_[True, (np.diff(timeline.times) != 0) | (np.diff(timeline.sequences) != 0)]
        first_of_ties = np.flatnonzero(is_new)[np.cumsum(is_new) - 1][self.rows]
        excitation = self._levels(self.likelihood.span, by_target=True)[0].at(times, self.sequences, first_of_ties)
        return np.maximum(excitation, 0) + self.process.shape.baseline.rates_at(self.process.baseline, times, anchors)

    def expected_times(self) -> Floats:
        """Of each step's event, as seen from its origin."""
        process, (origins, _, anchors) = self.process, self.steps
        found = origins.copy()
        for batch, levels, decays in self._at_origins(process.shape.kernel.longest_lag(self.timeline.span)):
            means, is_endless = waits.under_exponentials(process, origins[batch], anchors[batch], levels, decays)
            found[batch] += np.where(~is_endless & levels.any(axis=1) & _has_no_mean_lag(process), np.inf, means)
        return found


class SplineWalk(Walk):
    """The same under a kernel that is a spline."""

    def _probed(self, measure: diagnostics.Measure, times: Floats) -> Floats:
        return diagnostics._probe(
            measure, self.process, self.timeline, times, self.sequences, self.likelihood.n_threads
        )

    def _to_come(self, batch: slice, lag: float) -> Floats:
        """For some steps: the children that earlier events are still to have, from this lag after each origin."""
        assert self.likelihood.spline is not None
        remainder, n_types = self.likelihood.spline.remainder, self.timeline.n_types
        knots = np.unique(np.maximum(remainder.knots - lag, 0))
        later = Spline.through(lambda lags: remainder.at(lags + lag), knots, remainder.coefficients.shape[2])
        moments = np.nextafter(self.steps.starts[batch], self.steps.ends[batch])  # so that an event there counts
        targets = moments, self.sequences[batch], None, None, np.array([0, len(moments)])
        sources, every_type = self._sources, np.arange(n_types, dtype=np.int32)
        sums = splines.lag_sums(later, targets, sources, np.array([0, n_types]), every_type, None, 1)
        return np.asarray(sums.reshape(len(moments), -1) @ self.process.strengths.T.ravel())

    @cached_property
    def _sources(self) -> tuple[Floats, Codes, Floats | None, None, Ints]:
        timeline, order, weights = self.timeline, self.timeline.type_order, self.likelihood.weights
        by_type = None if weights is None else weights[order]
        return timeline.times[order], timeline.sequences[order], by_type, None, timeline.type_start

    def integrals(self) -> Floats:
        at_origins, at_events = (self._probed(diagnostics._antiderivative, times) for times in self.steps[:2])
        return np.asarray(np.maximum((at_events - at_origins).sum(axis=1), 0))

    def intensities(self) -> Floats:
        return np.maximum(self._probed(diagnostics._intensity, self.steps.ends), 0)

    def expected_times(self) -> Floats:
        """With the excitation taken as constant between the lags of a grid, which leaves errors of about 0.1%."""
        assert self.likelihood.spline is not None
        reach, (origins, _, anchors) = self.likelihood.spline.reach, self.steps
        highest = float(self.intensities().sum(axis=1).max(initial=0))
        lags = _lag_grid(min(1 / highest if highest else reach, np.log(2) / self.process.overall_decay), reach)
        found, size = origins.copy(), SPLINE_CELLS_AT_ONCE // max(len(lags), self.process.strengths.size) + 1
        for first in range(0, len(origins), size):
            batch = slice(first, first + size)
            to_come = np.column_stack([self._to_come(batch, lag) for lag in lags[:-1]])
            added = np.maximum(-np.diff(to_come, append=0), 0) / np.diff(lags)
            found[batch] += waits.under_table(self.process, origins[batch], anchors[batch], lags, added)
        return found


def _lag_grid(shortest: float, reach: float) -> Floats:
    """From 0 to the reach, in steps that are small beside the `shortest` time scale and then beside the lag."""
    logs = np.log1p(reach / shortest)
    return np.asarray(shortest * np.expm1(np.linspace(0, logs, int(logs / LAG_STEP) + 2)))


def _has_no_mean_lag(process: Process) -> bool:
    """Whether the mean wait is infinite once the background has ended. Below an exponent of 1, children never end."""
    power_form = process.shape.kernel.power_form
    return power_form is not None and 1 < power_form[2] <= FINITE_MEAN_EXPONENT


def _excitation(course: Course) -> tuple[Intensity, Floats]:
    """What the past adds to the intensity at later lags, and the rates at which that changes."""
    (process, past, _), layout = course, course.process.layout
    if (spline := process.shape.kernel.spline) is not None:
        rates = 1 / np.array([np.diff(spline.knots).min(), spline.reach] if len(past.recent.times) else [])
        return lambda lags: past.recent.sums(process, spline, past.time + lags), rates
    rates, levels = past.levels(process)
    is_live = levels != 0
    decays, terms = np.unique(rates[is_live], return_inverse=True)
    by_target = np.zeros((len(decays), layout.n_types))
    np.add.at(by_target, (terms, layout.targets[np.nonzero(is_live)[1]]), levels[is_live])
    return lambda lags: np.exp(-np.outer(lags, decays)) @ by_target, decays


def next_event(course: Course, clock: Clock) -> NextEvent:
    """After the course's past, whose times are on this clock."""
    (process, past, anchor), (excitation, decays) = course, _excitation(course)
    baseline = process.shape.baseline

    def intensity(lags: Floats) -> Floats:
        return baseline.rates_at(process.baseline, past.time + lags, np.array([anchor])) + excitation(lags)

    def breaks(first: float, last: float) -> Floats:
        return baseline.breaks(past.time + first, past.time + last, anchor) - past.time

    usual_rate = process.baseline.sum() / baseline.n_pieces
    scales = 1 / np.array([rate for rate in (*decays, usual_rate, baseline.fade) if rate > 0] or [1.0])
    coming = NextEvent.from_intensity(
        intensity, past.time, scales.min(), scales.max(), process.type_labels, clock, breaks if usual_rate else None
    )
    has_no_mean = len(decays) and _has_no_mean_lag(process) and not intensity(coming.lags[-1:]).any()
    return replace(coming, mean=np.inf) if has_no_mean else coming
