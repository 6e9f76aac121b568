"""What a process says about given events: intensity, compensator, residuals, and who caused what."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pointproc._ext.branching import likeliest_parents
from pointproc.base.residuals import Residuals
from pointproc.events import Events
from pointproc.hawkes.likelihood.linear import NO_DECAY, Likelihood
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.kernels import PowerLaw
from pointproc.hawkes.model.process import Process
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

MAX_PROBES = 100_000_000
PROBES_AT_ONCE = 4_000_000


def _intensity(process: Process, timeline: Timeline, n_jobs: int | None, span: float | None = None) -> Floats:
    return Likelihood(timeline, process.layout, process.shape, n_jobs, span).intensities(process.theta)


def _antiderivative(process: Process, timeline: Timeline, n_jobs: int | None, span: float | None = None) -> Floats:
    """At each scored event, an antiderivative of its type's intensity."""
    layout, baseline = process.layout, process.shape.baseline
    likelihood = Likelihood(timeline, layout, process.shape, n_jobs, span)
    excitation = layout.pack(0, process.weights)
    # Each exponential integrates to its whole mass less what is left of it.
    masses = likelihood.scales / likelihood.rates
    whole = masses if layout.n_slots > 1 else masses.sum(axis=0, keepdims=True)
    found = likelihood.intensities(excitation, likelihood.sweeper_for(np.full(whole.shape, NO_DECAY), whole))
    found -= likelihood.intensities(excitation, likelihood.sweeper_for(likelihood.rates, masses))
    own = timeline.own(process.shape)
    before = baseline.amounts(timeline.starts, own)  # taken off first, so that a far origin of time costs no digits
    step = max(1 << 18, len(own)) // layout.n_pieces + 1
    for at in range(0, len(found), step):
        rows = slice(at, at + step)
        sequences = timeline.sequences[rows] if len(own) > 1 else slice(None)
        amounts = baseline.amounts(timeline.times[rows], own[sequences]) - before[sequences]
        found[rows] += np.einsum("np,np->n", amounts, process.baseline.T[timeline.types[rows]])
    return found


def _probe(
    measure: Any, process: Process, timeline: Timeline, times: Floats, sequences: Any, n_jobs: int | None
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


def at_times(process: Process, events: Events, times: Any, integrated: bool, n_jobs: int | None) -> Floats:
    """[time, type]: the intensity of one sequence just before these times, or its integral from the window's start."""
    if events.n_sequences > 1:
        raise InputError(f"Expected one sequence, but got {events.n_sequences}: pick it with events.take_sequences(i).")
    timeline = Timeline.under(process, events)
    given = np.atleast_1d(events.clock.to_numbers(times)).ravel() * events.clock.relative_to(process.clock)[0]
    checks.require_all(given >= timeline.starts[0], "times", given, "not come before the window")
    wanted = np.r_[timeline.starts[0], given]
    order = np.argsort(wanted, kind="stable")
    found = np.empty((len(wanted), process.layout.n_types))
    measure = _antiderivative if integrated else _intensity
    found[order] = _probe(measure, process, timeline, wanted[order], np.zeros(len(wanted), np.int32), n_jobs)
    return found[1:] - found[0] if integrated else found[1:]


def residuals(process: Process, events: Events, n_jobs: int | None) -> Residuals:
    """The rescaled gaps of every type in every sequence."""
    timeline = Timeline.under(process, events.spread())
    n_sequences = len(timeline.starts)
    edges = np.column_stack([timeline.starts, timeline.ends]).ravel()
    at_edges = _probe(
        _antiderivative, process, timeline, edges, np.arange(n_sequences, dtype=np.int32).repeat(2), n_jobs
    )
    starts, ends = at_edges[0::2].T.ravel(), at_edges[1::2].T.ravel()
    order = timeline.type_order if timeline.n_types > 1 else np.arange(len(timeline.times))
    order = order if timeline.scored is None else order[timeline.scored[order]]
    runs = timeline.types[order].astype(np.int64) * n_sequences + timeline.sequences[order]
    return Residuals.from_compensator(
        _antiderivative(process, timeline, n_jobs)[order] - starts[runs], runs, ends - starts
    )


@dataclass(frozen=True, eq=False)
class Causes:
    """For each event, in the order of `Events.times`.

    `background` is the probability that it came from the baseline. `parent` is the position of its likeliest
    parent: -1 if there is none, and `len(events) + i` for event i of the history. `parent_probability` is the
    probability that it is that event's child.
    """

    background: Floats
    parent: Ints
    parent_probability: Floats


def causes(process: Process, events: Events, n_jobs: int | None) -> Causes:
    exact = events.spread()
    timeline, layout = Timeline.under(process, exact), process.layout
    likelihood = Likelihood(timeline, layout, process.shape, n_jobs)
    intensity = likelihood.intensities(process.theta)
    kernel, cutoff, exponent = process.shape.kernel, 0.0, 0.0
    if isinstance(kernel, PowerLaw):
        rates = heights = process.weights * np.exp(-kernel.log_integral())
        cutoff, exponent = kernel.cutoff, kernel.exponent
    else:
        rates, heights = process.heights(timeline.span)
    live = heights.any(axis=0)
    parent, added = likeliest_parents(
        timeline.times,
        timeline.types,
        timeline.sequences,
        np.ones(len(intensity)) if likelihood.weights is None else likelihood.weights,
        np.r_[0, np.cumsum(live)][layout.starts],
        layout.sources[live],
        np.ascontiguousarray(heights.T[live]),
        np.ascontiguousarray(rates.T[live]),
        cutoff,
        exponent,
    )
    # `position` undoes both the merge with the history and the spreading of tied events.
    scored = np.ones(len(intensity), dtype=bool) if timeline.scored is None else timeline.scored
    position = np.full(len(intensity) + 1, -1)
    position[:-1][~scored] = len(events) + np.arange(np.count_nonzero(~scored))
    position[:-1][scored] = np.arange(len(events)) if exact is events else _places(exact.order, events.order)
    rows = np.empty(len(events), np.intp)
    rows[position[:-1][scored]] = np.flatnonzero(scored)
    with np.errstate(divide="ignore", invalid="ignore"):
        return Causes(
            (likelihood.background(process.theta) / intensity)[rows], position[parent[rows]], (added / intensity)[rows]
        )


def _places(values: Ints, among: Ints) -> Ints:
    """Where each of `values` stands in `among`, which holds the same numbers."""
    place_of = np.empty(among.max() + 1, np.int64)
    place_of[among] = np.arange(len(among))
    return place_of[values]
