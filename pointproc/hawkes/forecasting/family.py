"""The true parent of each simulated event."""

import numpy as np

from pointproc.events import Events, trusted
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model import curves
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Ints

IMMIGRANT = -1
IN_HISTORY = -2  # the parent of a child of the past, until it is drawn


def in_time_order(parents: Ints, births: Ints) -> Ints:
    """Parents that go by the order of birth, for the events with these places of birth, as positions among those."""
    position = np.empty(len(births), np.int64)
    position[births] = np.arange(len(births))
    found = parents[births]
    return np.where(found < 0, found, position[found])


def with_parents_in_history(process: Process, events: Events, rng: np.random.Generator) -> Events:
    """A simulation knows its past only as a sum. A child of that gets each event with its share of the sum."""
    assert events.parents is not None and events.history is not None
    parents, children = events.parents.copy(), np.flatnonzero(events.parents == IN_HISTORY)
    if not len(children):
        return events
    layout, past = process.layout, Timeline.under(process, events.history.take_sequences(0))
    weights = Likelihood(past, layout, process.shape, 1, span=1.0).weights
    times = events.clock.convert(events.times[children], past.events.clock)
    by_source = [np.flatnonzero(past.types == source) for source in range(layout.n_types)]
    for child, time, sequence in zip(children, times, events.sequence_codes[children], strict=True):
        shares, target = np.zeros(len(past.times)), events.type_codes[child]
        for pair in range(layout.starts[target], layout.starts[target + 1]):
            rows = by_source[layout.sources[pair]]
            shares[rows] = curves.kernel_at(process, time - past.times[rows], np.array([pair]))[:, 0]
        running = np.cumsum(shares if weights is None else shares * weights)
        drawn = np.searchsorted(running[:-1], rng.random() * running[-1], "right")
        parents[child] = len(events) + events.history.offsets[sequence] + drawn
    return trusted.replace(events, parents=parents)
