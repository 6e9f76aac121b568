"""Which event is the child of which."""

from dataclasses import dataclass

import numpy as np

from pointproc._ext.parents import likeliest_parents
from pointproc.events import Events, matching
from pointproc.hawkes.likelihood import rounded, spline_sums
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.kernels.base import Terms
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.parallel import filled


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


def _parents_under_mixture(process: Process, likelihood: Likelihood) -> tuple[Ints, Floats]:
    """Each event's likeliest parent, or -1, and what that adds to its intensity; for a kernel that only falls."""
    layout, timeline, cutoff, exponent = process.layout, likelihood.timeline, 0.0, 0.0
    if power_form := process.shape.kernel.power_form:
        factor, cutoff, exponent = power_form
        rates = heights = process.weights * factor
    else:
        rates, heights = process.heights(timeline.span)
    live = heights.any(axis=0)
    return likeliest_parents(
        timeline.times,
        timeline.types,
        timeline.sequences,
        likelihood.weights,
        np.r_[0, np.cumsum(live)][layout.starts],
        layout.sources[live],
        np.ascontiguousarray(heights.T[live]),
        np.ascontiguousarray(rates.T[live]),
        cutoff,
        exponent,
        likelihood.n_threads,
    )


def _parents_under_any_kernel(process: Process, timeline: Timeline, weights: Floats) -> tuple[Ints, Floats]:
    """The same where the kernel may rise. All events step back together, each until the envelope rules out a gain."""
    times, types, layout = timeline.times, timeline.types, process.layout
    terms = Terms(*(array[:, 0] for array in process.shape.kernel.mixture(layout, timeline.span)))
    influence = layout.sparse(process.weights[0])
    strongest = np.zeros(layout.n_types)
    np.maximum.at(strongest, layout.targets, process.weights[0] * weights.max(initial=0))

    parents, added = np.full(len(times), -1), np.zeros(len(times))
    searching, steps_back = np.arange(len(times)), 1
    while len(searching := searching[searching - steps_back >= timeline.offsets[timeline.sequences[searching]]]):
        candidates = searching - steps_back
        lags = times[searching] - times[candidates]
        effects = influence[types[candidates], types[searching]] * weights[candidates] * terms.at(lags)
        is_better = (effects > added[searching]) & (lags > 0)
        parents[searching[is_better]], added[searching[is_better]] = candidates[is_better], effects[is_better]
        searching = searching[strongest[types[searching]] * terms.envelope.at(lags) > added[searching]]
        steps_back += 1
    return parents, added


def _likeliest_parents(process: Process, likelihood: Likelihood) -> tuple[Ints, Floats]:
    timeline = likelihood.timeline
    if likelihood.spline is None and process.shape.kernel.is_mixture(timeline.span):
        return _parents_under_mixture(process, likelihood)
    weights = np.ones(len(timeline.times)) if likelihood.weights is None else likelihood.weights
    if likelihood.spline is None:
        return _parents_under_any_kernel(process, timeline, weights)
    return spline_sums.likeliest_parents(likelihood.spline, timeline, weights, process.layout, process.weights)


def causes(process: Process, events: Events, n_jobs: int | None) -> Causes:
    """Each event's chance of being an immigrant, and its likeliest parent."""
    exact = rounded.as_scored(process, events, n_jobs)
    timeline = Timeline.under(process, exact)
    likelihood = Likelihood(timeline, process.layout, process.shape, n_jobs)
    intensity, (parent, added) = likelihood.intensities(process.theta), _likeliest_parents(process, likelihood)
    size, n_threads = len(intensity), likelihood.n_threads
    background = filled(lambda rows: likelihood.background(process.theta, rows) / intensity[rows], size, n_threads)
    chances = filled(lambda rows: added[rows] / intensity[rows], size, n_threads)
    if exact is events and timeline.scored is None:
        return Causes(background, parent, chances)

    # `position` undoes both the merge with the history and the spreading of tied events.
    scored = np.ones(len(intensity), dtype=bool) if timeline.scored is None else timeline.scored
    position = np.full(len(intensity) + 1, -1)
    if events.history is not None and exact.history is not None:
        position[:-1][~scored] = len(events) + matching.rows_in(events.history, exact.history)
    position[:-1][scored] = np.arange(len(events)) if exact is events else matching.rows_in(events, exact)
    rows = np.empty(len(events), np.intp)
    rows[position[:-1][scored]] = np.flatnonzero(scored)
    return Causes(background[rows], position[parent[rows]], chances[rows])
