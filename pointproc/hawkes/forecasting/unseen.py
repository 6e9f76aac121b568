"""The events that a history's unobserved spans hide, which go on exciting all the same."""

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.forecasting.expectation import Course, expected_counts
from pointproc.hawkes.likelihood.timeline import Timeline

MOST_GAPS = 12  # the latest ones. What earlier gaps hide has had that many watched stretches in which to fade
REMEMBERED_WAITS = 30  # median waits for a child, after which a gap no longer matters
CELLS_IN_GAP = 24


def through_gaps(course: Course, history: Timeline) -> Course:
    """A course without events, taken through one sequence. Each gap gets the events that are expected in it."""
    process, end = course.process, float(history.ends[0])
    _, starts, ends = history.watched.between(history.starts, history.ends)
    wait = np.log(2) / process.overall_decay
    is_recent = (ends > end - REMEMBERED_WAITS * wait) & process.weights.any() & process.knows_future_marks

    def with_events(course: Course, rows: slice, until: float) -> Course:
        marks = None if history.marks is None else history.marks[rows]
        return course.after(until, history.times[rows], history.types[rows], marks)

    n_taken = 0
    for start, stop in zip(starts[is_recent][-MOST_GAPS:], ends[is_recent][-MOST_GAPS:], strict=True):
        n_before = int(np.searchsorted(history.times, start, "right"))
        course = _bridged(with_events(course, slice(n_taken, n_before), start), stop, wait)
        n_taken = n_before
    return with_events(course, slice(n_taken, None), end)


def _bridged(course: Course, end: float, wait: float) -> Course:
    """At the end of a gap. Its cells get finer towards there, and each has one event of each type, weighted."""
    process, past, anchor = course
    ages = wait * np.expm1(np.linspace(np.log1p((end - past.time) / wait), 0, CELLS_IN_GAP + 1))
    edges = np.unique(np.r_[past.time, np.clip(end - ages[1:], past.time, end)])
    counts = expected_counts(process, past, edges[1:], anchor)
    n_cells, n_types = counts.shape
    times, types = ((edges[:-1] + edges[1:]) / 2).repeat(n_types), np.tile(np.arange(n_types, dtype=np.int32), n_cells)
    weights = counts.ravel() * process.mean_weight
    if process.shape.varying is not None:
        weights *= process.shape.varying.means_between(edges).repeat(n_types)
    return course._replace(past=past.after(process, end, times, types, weights))


def until_last_watched(history: Events) -> Events:
    """Without a gap at its end, which a forecast can then simulate as it does any time before its first edge."""
    if not history.gaps or history.n_sequences > 1:
        return history
    return history.between(end=max(history.watched.ends[-1], history.times.max(initial=-np.inf)))
