"""Rounded events that crowd their ticks, as a table of counts."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pointproc.events import Events, labels, matching, rounding
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines.base import Baseline, Rows
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Flags, Floats

CROWDED = 10  # events of a type in a bin, on average, from which their places within it are much alike
LEAST_EVENTS = 2000  # the times of fewer are drawn quickly enough
WITH_GAPS = 1, 0.5  # both are lower then, since only bins allow for the children of hidden events
OFF_THE_GRID = 1e-6  # in ticks
N_PARTS = 8  # of a bin, at whose middles its events stand as parents
STEEPEST_TREND = 2.0  # of the log rate over a bin
# In units of a count's relative error. A trend that is chance would let a count help to predict itself.
CLEAR_TREND = 3.0


def may_be_counted(shape: Shape) -> bool:
    """Whether a process of this shape reads crowded ticks as counts."""
    is_epidemic = shape.kernel.spline is not None or shape.varying is not None
    return is_epidemic and shape.marks is None


@dataclass(frozen=True, eq=False)
class Bins:
    """`counts[type, sequence, bin]`, in bins of one `tick` from each sequence's origin. Watched bins are scored."""

    timeline: Timeline  # of the events, evenly spread
    tick: float
    origins: Floats
    counts: Floats
    is_watched: Flags  # [sequence, bin]
    _latest: list[tuple[Baseline, Floats]] = field(default_factory=list)

    @staticmethod
    def of(events: Events) -> "Bins | None":
        """None unless the ticks are equal and crowded, and the windows and gaps consist of whole ticks."""
        tick, (least_events, crowded) = events.resolution, WITH_GAPS if events.gaps else (LEAST_EVENTS, CROWDED)
        if not tick or np.ndim(events.ticks) or len(events) < least_events:
            return None
        spread = matching.as_scored(events)
        timeline = Timeline.of(spread, spread.type_labels, spread.clock)
        origins, watched = timeline.outline.origins, timeline.watched
        size = events.n_types, len(origins), round(timeline.span / tick)
        if size[2] < 2 or len(events) < crowded * np.prod(size, dtype=float):
            return None
        whole = events.with_history()
        bins = (whole.times - origins[whole.sequence_codes]) / tick
        edges = (np.array([watched.starts, watched.ends]) - origins[watched.owners]) / tick
        if any(np.abs(each - np.rint(each)).max() > OFF_THE_GRID for each in (bins, edges)):
            return None

        cells = np.ravel_multi_index((whole.type_codes, whole.sequence_codes, np.rint(bins).astype(int)), size, "clip")
        counts = np.bincount(cells, minlength=np.prod(size)).reshape(size).astype(float)
        is_watched = np.zeros(size[1:], dtype=bool)
        for sequence, first, end in zip(watched.owners, *np.rint(edges).astype(int), strict=True):
            is_watched[sequence, first:end] = True
        return Bins(timeline, tick, origins, counts, is_watched) if counts[:, is_watched].sum() == len(events) else None

    @cached_property
    def places(self) -> Floats:
        """The middle of each part, as a share of its bin."""
        return (np.arange(N_PARTS) + 0.5) / N_PARTS

    @cached_property
    def times(self) -> Floats:
        """[sequence, part, bin]: those middles."""
        return np.asarray(self.origins[:, None, None] + self.tick * np.add.outer(self.places, self._numbers))

    @property
    def _numbers(self) -> Floats:
        return np.arange(self.counts.shape[2], dtype=float)

    def _with_hidden(self) -> Floats:
        """The counts, with those of a gap on the line between its neighbours. Their children are seen all the same."""
        is_known, counts = self.is_watched | (self.times[:, 0] < self.timeline.starts[:, None]), self.counts.copy()
        for sequence in np.flatnonzero(is_known.any(axis=1) & ~is_known.all(axis=1)):
            known = np.flatnonzero(is_known[sequence])
            for row in counts[:, sequence]:
                row[:] = np.interp(self._numbers, known, row[known])
        return counts

    @cached_property
    def parents(self) -> Floats:
        """[type, sequence, part, bin]: each count, shared out along any clear trend from the bin before to the next."""
        counts = self._with_hidden()
        trends = np.gradient(np.log1p(counts), axis=2).clip(-STEEPEST_TREND, STEEPEST_TREND)
        trends[trends**2 * counts < CLEAR_TREND**2] = 0
        shares = np.exp(trends[:, :, None] * self.places[:, None])
        return np.asarray(counts[:, :, None] * shares / shares.sum(axis=2, keepdims=True))

    def with_hidden_parents(self, timeline: Timeline) -> Timeline:
        """A timeline of these events, or of some of them, with those that its gaps hide. These only excite."""
        own = labels.find(timeline.events.sequence_labels, self.timeline.events.sequence_labels)
        counts = (self._with_hidden() - self.counts)[:, own] * (self.times[own, -1] < timeline.ends[:, None])
        whole = np.diff(np.rint(counts.cumsum()), prepend=0).astype(np.int64)
        types, sequences, bins = np.unravel_index(np.arange(counts.size).repeat(whole), counts.shape)
        times = self.origins[own][sequences] + self.tick * (bins + rounding.shares(0, len(bins)))
        order = np.lexsort((times, sequences))
        hidden = Rows(times[order], types[order].astype(np.int32), sequences[order].astype(np.int32))
        merged, places = timeline.with_probes(hidden)
        scored = np.ones(len(timeline.times), dtype=bool) if timeline.scored is None else timeline.scored
        return replace(merged, real=None, scored=np.insert(scored, places - np.arange(len(places)), False))

    def exposures(self, baseline: Baseline) -> Floats:
        """[piece, type, watched bin]: the expected immigrants at a rate of 1. The latest are remembered."""
        if not self._latest or self._latest[0][0] is not baseline:
            n_types, windows = len(self.counts), self.timeline.windows(baseline)
            sequences, bins = np.nonzero(self.is_watched)
            edges = self.origins[sequences, None] + self.tick * (bins[:, None] + np.arange(2))
            types = np.arange(n_types, dtype=np.int32).repeat(edges.size)
            rows = Rows(np.tile(edges.ravel(), n_types), types, np.tile(sequences.repeat(2), n_types).astype(np.int32))
            units = np.eye(baseline.n_pieces)[:, :, None] * np.ones(n_types)
            totals = np.array([baseline.expected(rates, windows, rows) for rates in units])
            self._latest[:] = [(baseline, np.diff(totals.reshape(len(units), n_types, -1, 2))[..., 0].clip(min=0))]
        return self._latest[0][1]
