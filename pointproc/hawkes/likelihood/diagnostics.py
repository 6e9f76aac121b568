"""What a process says about given events: intensity, compensator and residuals."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from pointproc.base.residuals import Residuals
from pointproc.events import Events
from pointproc.events.moments import Times
from pointproc.hawkes.likelihood import rounded
from pointproc.hawkes.likelihood.linear import NO_DECAY, Likelihood
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.process import SIMULTANEOUS, Process
from pointproc.utils import checks
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

MAX_LAG = 1e-16 / NO_DECAY  # beyond it, what is meant not to fade would
MAX_PROBES = 100_000_000
PROBES_AT_ONCE = 4_000_000
TESTED_RUNS = 2_000_000  # (sequence, type) pairs that a residual test looks at unasked

# A figure at each scored event of a timeline, given the threads and the longest lag.
Measure: TypeAlias = Callable[[Process, Timeline, int | None, float], Floats]


def _intensity(process: Process, timeline: Timeline, n_jobs: int | None, span: float | None = None) -> Floats:
    return Likelihood(timeline, process.layout, process.shape, n_jobs, span).intensities(process.theta)


def _antiderivative(process: Process, timeline: Timeline, n_jobs: int | None, span: float | None = None) -> Floats:
    """At each scored event, an antiderivative of its type's intensity."""
    layout, baseline = process.layout, process.shape.baseline
    likelihood = Likelihood(timeline, layout, process.shape, n_jobs, span)
    if likelihood.span > MAX_LAG:
        raise InputError(f"Lags must stay below {MAX_LAG:g} units of time: count the times in a larger unit.")
    excitation = layout.pack(0, process.weights)
    # Each exponential integrates to its whole mass less what is left of it.
    masses = likelihood.scales / likelihood.rates
    whole = masses if layout.n_slots > 1 else masses.sum(axis=0, keepdims=True)
    found = likelihood.intensities(excitation, likelihood.sweeper_for(np.full(whole.shape, NO_DECAY), whole))
    found -= likelihood.intensities(excitation, likelihood.sweeper_for(likelihood.rates, masses))
    return found + baseline.expected(process.baseline, likelihood.windows, timeline.rows)


def _probe(
    measure: Measure, process: Process, timeline: Timeline, times: Floats, sequences: Codes, n_jobs: int | None
) -> Floats:
    """[time, type]: `measure` for every type at these times, which come in the order of sequence and time."""
    n = process.layout.n_types
    refuse_above(len(times) * n, MAX_PROBES, "pairs of a time and a type", "Ask for fewer times.")
    found, step = np.empty((len(times), n)), max(PROBES_AT_ONCE, len(timeline.times)) // n + 1
    span = timeline.span + max(float((times - timeline.ends[sequences]).max(initial=0)), 0)
    for at in range(0, len(times), step):
        rows = slice(at, at + step)
        probed, places = timeline.probed(times[rows], sequences[rows])
        found[rows] = measure(process, probed, n_jobs, span or 1.0)[places].reshape(-1, n)
    return found


def at_times(process: Process, events: Events, times: Times, integrated: bool, n_jobs: int | None) -> Floats:
    """[time, type]: the intensity of one sequence just before these times, or its integral from the window's start."""
    if events.n_sequences > 1:
        raise InputError(f"Expected one sequence, but got {events.n_sequences}: pick it with events.take_sequences(i).")
    timeline = Timeline.under(process, rounded.as_history(process, events, n_jobs))
    given = np.ravel(events.clock.convert(times, onto=timeline.events.clock, name="times"))
    checks.require_all(given >= timeline.starts[0], "times", given, "not come before the window")
    wanted = np.r_[timeline.starts[0], given]
    order = np.argsort(wanted, kind="stable")
    found = np.empty((len(wanted), process.layout.n_types))
    measure = _antiderivative if integrated else _intensity
    found[order] = _probe(measure, process, timeline, wanted[order], np.zeros(len(wanted), np.int32), n_jobs)
    return found[1:] - found[0] if integrated else found[1:]


def residuals(process: Process, events: Events, n_jobs: int | None) -> Residuals:
    """The rescaled gaps of every type in every watched stretch."""
    timeline = Timeline.under(process, rounded.as_scored(process, events, n_jobs))
    watched = timeline.watched
    edges = np.column_stack([watched.starts, watched.ends]).ravel()
    at_edges = _probe(_antiderivative, process, timeline, edges, watched.owners.astype(np.int32).repeat(2), n_jobs)
    starts, ends = at_edges[0::2].T.ravel(), at_edges[1::2].T.ravel()
    order = timeline.type_order if timeline.n_types > 1 else np.arange(len(timeline.times))
    order = order if timeline.scored is None else order[timeline.scored[order]]
    runs = timeline.types[order].astype(np.int64) * len(watched.owners) + timeline.watched_rows.sequences[order]
    at_events, totals = _antiderivative(process, timeline, n_jobs)[order] - starts[runs], ends - starts
    if process.rounded_times == SIMULTANEOUS and len(order):
        # Simultaneous rows of a type count as one event, of a process that is rarer by as much.
        is_new = np.r_[True, (np.diff(timeline.times[order]) != 0) | (np.diff(runs) != 0)]
        shares = np.bincount(timeline.types[order], is_new, timeline.n_types) / np.maximum(timeline.counts, 1)
        shares = shares.repeat(len(watched.owners))
        at_events, runs, totals = (at_events * shares[runs])[is_new], runs[is_new], totals * shares
    return Residuals.from_compensator(at_events, runs, totals)
