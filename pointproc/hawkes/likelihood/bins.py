"""Rounded events that crowd their ticks, as a table of counts."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pointproc.events import Events, matching
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines.base import Baseline, Rows
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Flags, Floats

CROWDED = 10  # events of a type in a bin, on average, from which their places within it are much alike
LEAST_EVENTS = 2000  # the times of fewer are drawn quickly enough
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
        tick = events.resolution
        if not tick or np.ndim(events.ticks) or len(events) < LEAST_EVENTS:
            return None
        spread = matching.as_scored(events)
        timeline = Timeline.of(spread, spread.type_labels, spread.clock)
        origins, watched = timeline.outline.origins, timeline.watched
        size = events.n_types, len(origins), round(timeline.span / tick)
        if len(events) < CROWDED * np.prod(size, dtype=float):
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

    @cached_property
    def parents(self) -> Floats:
        """[type, sequence, part, bin]: each count, shared out along any clear trend from the bin before to the next."""
        is_known = self.is_watched | (self.times[:, 0] < self.timeline.starts[:, None])
        is_step = np.pad(is_known[:, 1:] & is_known[:, :-1], ((0, 0), (1, 1)))
        logs = np.log1p(self.counts)
        steps = np.diff(logs, prepend=0, append=0) * is_step
        trends = (steps[..., :-1] + steps[..., 1:]) / np.maximum(1.0 * is_step[:, :-1] + is_step[:, 1:], 1)
        trends[trends**2 * self.counts < CLEAR_TREND**2] = 0
        shares = np.exp(np.clip(trends, -STEEPEST_TREND, STEEPEST_TREND)[:, :, None] * self.places[:, None])
        return np.asarray(self.counts[:, :, None] * shares / shares.sum(axis=2, keepdims=True))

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
