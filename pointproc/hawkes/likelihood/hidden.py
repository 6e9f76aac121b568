"""What the kernels spend in unobserved spans, where no event could have been seen."""

from typing import NamedTuple

import numpy as np

from pointproc.events.gaps import Spans
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.utils.checks import Floats


class GapEdges(NamedTuple):
    """A timeline with probes at both edges of each gap. `signs` is 1 at a start, -1 at an end, and 1 at an event."""

    timeline: Timeline
    signs: Floats

    @staticmethod
    def of(timeline: Timeline) -> "GapEdges | None":
        """None if no gap lies in the windows."""
        owners, starts, ends = timeline.watched.between(timeline.starts, timeline.ends)
        if not len(owners):
            return None
        if timeline.scored is not None:
            owners, starts, ends = _cut_at_events(Spans(owners, starts, ends), timeline)
        # A probe sees only what came strictly before it, and an event of the history may lie at the very start.
        edges = np.column_stack([np.nextafter(starts, ends), ends]).ravel()
        probed, places = timeline.probed(edges, owners.astype(np.int32).repeat(2))
        signs = np.ones(len(probed.times))
        signs[places.reshape(-1, 2, timeline.n_types)[:, 1]] = -1
        return GapEdges(probed, signs)


def _cut_at_events(gaps: Spans, timeline: Timeline) -> Spans:
    """So that a hidden event that is known to the timeline lies at the start of a gap, and not within one."""
    assert timeline.scored is not None
    # Complex numbers sort by their real part first.
    starts, ends = gaps.owners + 1j * gaps.starts, gaps.owners + 1j * gaps.ends
    events = (timeline.sequences + 1j * timeline.times)[~timeline.scored]
    within = np.unique(events[np.searchsorted(starts, events) > np.searchsorted(ends, events, "right")])
    starts, ends = np.sort(np.r_[starts, within]), np.sort(np.r_[ends, within])
    return Spans(starts.real.astype(np.int64), starts.imag, ends.imag)


def tails(rates: Floats, scales: Floats, slopes: Floats | None) -> tuple[Floats, Floats | None]:
    """The scales and slopes of the integral from each lag on of `(scales + slopes * lag) * exp(-rates * lag)`."""
    if slopes is None:
        return scales / rates, None
    return (scales + slopes / rates) / rates, slopes / rates
