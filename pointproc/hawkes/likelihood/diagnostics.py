"""What a process says about given events: intensity, compensator and residuals."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from pointproc.base.gap_tests import Gaps
from pointproc.base.residuals import Residuals, rescaled_gaps
from pointproc.base.verdict import Verdict
from pointproc.events import Events
from pointproc.events.moments import Times
from pointproc.hawkes.likelihood import rounded
from pointproc.hawkes.likelihood.linear import NO_DECAY, Likelihood
from pointproc.hawkes.likelihood.misfit.examination import examine
from pointproc.hawkes.likelihood.origin import Origin
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.process import SIMULTANEOUS, Process
from pointproc.utils import checks
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

MAX_LAG = 1e-16 / NO_DECAY  # beyond it, what is meant not to fade would
MAX_PROBES = 100_000_000
PROBES_AT_ONCE = 4_000_000
TESTED_GAPS = 30_000  # the most whose law a verdict tests; its score tests look at all events
TESTED_RUNS = 500_000  # and the most (sequence, type) pairs in which it works them out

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
    # Each kernel integrates to its whole mass less what is left of it.
    if likelihood.spline is None:
        masses = likelihood.scales / likelihood.rates
        left = likelihood.sweeper_for(likelihood.rates, masses)
    else:
        masses, left = likelihood.spline.masses[:, None], likelihood.spline_sweeper(likelihood.spline.remainder)
    whole = masses if layout.n_slots > 1 else masses.sum(axis=0, keepdims=True)
    found = likelihood.intensities(excitation, likelihood.sweeper_for(np.full(whole.shape, NO_DECAY), whole))
    found -= likelihood.intensities(excitation, left)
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


def residuals(process: Process, events: Events, origin: Origin, n_jobs: int | None) -> Residuals:
    """The rescaled gaps of every type in every watched stretch, and the means to a verdict."""
    scored = rounded.as_scored(process, events, n_jobs)
    timeline_of = _reader(process, events)
    gaps = _gaps(process, timeline_of(scored), n_jobs)

    def verdict() -> Verdict:
        tested = _opening(scored, TESTED_GAPS)
        some_gaps = gaps if tested is scored else _gaps(process, timeline_of(tested), n_jobs)
        return examine(process, timeline_of(scored), some_gaps, origin, n_jobs)

    return Residuals(gaps.values, verdict)


def residual_test(process: Process, events: Events, origin: Origin, n_jobs: int | None) -> dict[str, Any]:
    """The same verdict as JSON values. Only the gaps that it looks at are worked out, and are in its "statistic"."""
    scored, timeline_of = rounded.as_scored(process, events, n_jobs), _reader(process, events)
    gaps = _gaps(process, timeline_of(_opening(scored, TESTED_GAPS)), n_jobs)
    verdict = examine(process, timeline_of(scored), gaps, origin, n_jobs)
    return {"statistic": gaps.distance, **verdict.to_dict()}


def _reader(process: Process, events: Events) -> Callable[[Events], Timeline]:
    """What gives the timeline of some of these events, with any hidden parents that their likelihood allows for."""
    if not events.gaps or (bins := rounded.as_counts(process, events)) is None:
        return partial(Timeline.under, process)
    return lambda part: bins.with_hidden_parents(Timeline.under(process, part))


def _opening(events: Events, n_events: int) -> Events:
    """The events themselves if they are few; else their first sequences, or the beginning of the first with events."""
    n_sequences = min(int(np.searchsorted(events.offsets[1:], n_events, side="right")), TESTED_RUNS // events.n_types)
    if n_sequences == events.n_sequences:
        return events
    first = int(np.searchsorted(events.offsets[1:], 0, side="right"))
    if events.n_sequences > 1:
        events = events.take_sequences(slice(first, first + max(n_sequences - first, 1)))
    return events.between(None, events.times[n_events]) if len(events) > n_events else events


def _gaps(process: Process, timeline: Timeline, n_jobs: int | None) -> Gaps:
    watched = timeline.watched
    edges = np.column_stack([watched.starts, watched.ends]).ravel()
    at_edges = _probe(_antiderivative, process, timeline, edges, watched.owners.astype(np.int32).repeat(2), n_jobs)
    starts, ends = at_edges[0::2].T.ravel(), at_edges[1::2].T.ravel()
    order = timeline.type_order if timeline.n_types > 1 else np.arange(len(timeline.times))
    order = order if timeline.scored is None else order[timeline.scored[order]]
    types = timeline.types[order]
    runs = types.astype(np.int64) * len(watched.owners) + timeline.watched_rows.sequences[order]
    at_events, totals = _antiderivative(process, timeline, n_jobs)[order] - starts[runs], ends - starts
    if process.rounded_times == SIMULTANEOUS and len(order):
        # Simultaneous rows of a type count as one event, of a process that is rarer by as much.
        is_new = np.r_[True, (np.diff(timeline.times[order]) != 0) | (np.diff(runs) != 0)]
        shares = np.bincount(types, is_new, timeline.n_types) / np.maximum(timeline.counts, 1)
        shares = shares.repeat(len(watched.owners))
        at_events, totals = (at_events * shares[runs])[is_new], totals * shares
        runs, types = runs[is_new], types[is_new]
    return Gaps(rescaled_gaps(at_events, runs, totals), types, process.type_labels)
