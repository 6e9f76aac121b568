"""The features of a kernel that is a spline, which are worked out once and then swept like any others."""

from typing import Any

import numpy as np

from pointproc._ext import splines
from pointproc._ext.sweep import Sweeper
from pointproc._ext.sweep_inputs import Bank, Track, tally
from pointproc.hawkes.likelihood.exposure import seen_shares
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.kernels.spline import Spline
from pointproc.hawkes.model.layout import Layout
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.limits import refuse_above

MAX_FEATURES = 300_000_000  # doubles, for all events


def count_features(n_events: int, layout: Layout) -> int:
    """The doubles that a spline's features take."""
    return n_events * layout.n_slots * int(np.diff(layout.starts).max())


def _by_type(timeline: Timeline, weights: Floats | None) -> Any:
    """The events as `_ext.splines` takes them."""
    if timeline.n_types == 1:
        times, _, sequences, scored = timeline.arrays
        return times, sequences, weights, scored, timeline.type_start
    times, _, sequences, scored = timeline.arrays_by_type
    return times, sequences, None if weights is None else weights[timeline.type_order], scored, timeline.type_start


class SplineSweeper(Sweeper):
    """Sums over a `track` of the timeline, for a spline and events of these weights."""

    def __init__(
        self, spline: Spline, timeline: Timeline, weights: Floats | None, track: Track, layout: Layout, n_threads: int
    ) -> None:
        refuse_above(
            count_features(len(timeline.times), layout),
            MAX_FEATURES,
            "sums of a kernel with a delay, one for each event and each weight of its type,",
            "Give a sparse mask of the allowed pairs, merge rare types, or use an exponential kernel.",
        )
        self.spline, self.timeline, self.weights, self.layout = spline, timeline, weights, layout
        events, is_in_track_order = _by_type(timeline, weights), layout.pair_start is not None or layout.n_types == 1
        rows = None if is_in_track_order else timeline.type_order
        features = splines.lag_sums(spline, events, events, layout.starts, layout.sources, rows, n_threads)
        pairs = layout.pair_start, layout.pair_source
        bank = Bank.of_features(features, layout.n_types, layout.n_slots, layout.n_pieces, *pairs)
        super().__init__(track, bank, n_threads)

    def integrals(self, baseline: Floats) -> Floats:
        spline, timeline, layout = self.spline, self.timeline, self.layout
        rows, shares = seen_shares(timeline, spline.integral, spline.reach)
        weights = np.ones(len(timeline.times)) if self.weights is None else self.weights.copy()
        by_source = [np.bincount(timeline.types[rows], weights[rows] * slot, layout.n_types) for slot in shares.T]
        weights[rows] = 0
        totals = np.outer(spline.masses, tally(timeline.types, layout.n_types, weights)) + by_source
        return layout.pack(baseline[:, None], totals[:, layout.sources])


def likeliest_parents(
    spline: Spline, timeline: Timeline, weights: Floats, layout: Layout, influence: Floats
) -> tuple[Ints, Floats]:
    """Each event's likeliest parent, or -1, and what that adds to its intensity. `influence` is [slot, pair]."""
    is_live, order = influence.any(axis=0), timeline.type_order
    starts = np.r_[0, np.cumsum(is_live)][layout.starts]
    found, shares = splines.likeliest_parents(
        spline, _by_type(timeline, weights), starts, layout.sources[is_live], np.ascontiguousarray(influence.T[is_live])
    )
    parents, added = np.empty_like(found), np.empty_like(shares)
    parents[order], added[order] = np.where(found < 0, -1, order[found]), shares
    return parents, added
