"""Each event predicted from those before it, and the next event after a history, under a link."""

from functools import partial

import numpy as np

from pointproc.base.next_event import SURE_EVENTS, NextEvent
from pointproc.base.steps import Steps
from pointproc.events import Events
from pointproc.events.clock import Clock
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines.pieces import Periodic
from pointproc.hawkes.nonlinear.diagnostics import as_read, likelihood_of, timeline_under
from pointproc.hawkes.nonlinear.graded import Graded
from pointproc.hawkes.nonlinear.likelihood import Likelihood
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.simulation import Future
from pointproc.hawkes.nonlinear.spells import Schedule
from pointproc.utils.checks import Floats

MOST_AWAITED_PIECES = 100_000  # of a periodic baseline, after the last window
LEAST_RATE = 1e-100  # keeps a wait finite


def one_step(process: LinkedProcess, events: Events, n_jobs: int | None) -> Steps:
    """Of the events that are not history."""
    timeline = timeline_under(process, as_read(process, events))
    likelihood = likelihood_of(process, timeline, n_jobs)
    spells = likelihood.spells
    logs, expected = likelihood.at_events(process)
    running = np.cumsum(expected)
    in_steps = running[spells.scored] - running[spells.origins]
    values = logs[spells.scored] - in_steps
    finders = partial(_expected_times, process, likelihood, timeline), partial(_intensities, process, likelihood)
    remainder = min(float(in_steps.sum() - running[-1]), 0.0)
    steps = Steps(values, remainder, process.type_labels, timeline.events.clock, *finders)
    return steps.as_given(events, timeline.events)


def _intensities(process: LinkedProcess, likelihood: Likelihood) -> Floats:
    scored = likelihood.spells.scored
    return np.column_stack([intensities[scored] for _, intensities, _ in likelihood.by_type(process)])


def _expected_times(process: LinkedProcess, likelihood: Likelihood, timeline: Timeline) -> Floats:
    times, origins = likelihood.spells.times, likelihood.spells.origins
    anchors = timeline.windows(process.wiring.baseline).anchors
    schedule = Schedule.of(process.wiring.baseline, anchors[0], times.min(), times.max() + _longest_wait(process))
    shifts = (anchors - anchors[0])[timeline.events.sequence_codes]
    return np.asarray(times[origins] - shifts + likelihood.mean_waits(process, origins, schedule))


def _longest_wait(process: LinkedProcess) -> float:
    """By then all inhibition has faded, and the background has surely given an event."""
    form, totals = process.wiring.baseline, process.background_rates.sum(axis=1) + LEAST_RATE
    if not isinstance(form, Periodic):
        wait = SURE_EVENTS / process.rates[0] + SURE_EVENTS / totals.min()
        return float(min(wait, MOST_AWAITED_PIECES * form.cell_length) if isinstance(form, Graded) else wait)
    wait = SURE_EVENTS / process.rates[0] + SURE_EVENTS / totals.mean() + form.period
    return float(min(wait, MOST_AWAITED_PIECES * form.period / form.pieces))


def next_event(future: Future, clock: Clock) -> NextEvent:
    """After the start of a future, whose times are on this clock."""
    process, start = future.process, future.start

    def breaks(first: float, last: float) -> Floats:
        return process.wiring.baseline.breaks(start + first, start + last, future.anchor) - start

    scales = 1 / np.r_[process.rates, process.background_rates.sum(axis=1).mean() + LEAST_RATE]
    labels = process.type_labels
    return NextEvent.from_intensity(future.intensities, start, scales.min(), scales.max(), labels, clock, breaks)
