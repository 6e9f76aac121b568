"""Rounded events on workers, for the default fit.

Stochastic EM passes over its events hundreds of times, so it runs here, on the part that a fit in memory takes. The
workers draw all times once for each choice of a model. Their random numbers are those of the draw in memory, so the two
differ only for the events just after a partition's start, whose parents lie in the partition before.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pointproc.events import Events, trusted
from pointproc.hawkes.distributed import chunks
from pointproc.hawkes.distributed.chunks import Chunk
from pointproc.hawkes.distributed.data import Remote
from pointproc.hawkes.distributed.loading import Loaded
from pointproc.hawkes.likelihood import rounded_part
from pointproc.hawkes.likelihood.imputation import Ticked, impute
from pointproc.hawkes.likelihood.rounded_part import Columns
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.ragged import ranges


@dataclass(frozen=True, eq=False)
class RoundedRemote:
    """`Rounded` over loaded partitions."""

    loaded: Loaded

    @property
    def is_small(self) -> bool:
        """Whether the part would be all of the events."""
        return self.loaded.outline.n_events <= rounded_part.size_of_part(self.loaded.outline, self.loaded.tick)

    def gathered(self) -> Events:
        """All the events, in memory."""
        outline = self.loaded.outline
        return self._events(self._read(np.arange(outline.n_events)), outline.offsets)

    @cached_property
    def part(self) -> Ticked:
        outline = self.loaded.outline
        like = self._events(self._read(np.zeros(0, np.int64)), np.zeros_like(outline.offsets))
        return rounded_part.stretches(like, outline, outline.offsets, self._read)

    def _read(self, rows: Ints) -> Columns:
        runs = self.loaded.runs
        times, types, marks = runs.columns(rows).T.copy()
        has_marks = runs.extreme_marks is not None
        return Columns(times, types.astype(np.int32), marks if has_marks else None, np.ones(len(rows), dtype=bool))

    def _events(self, columns: Columns, offsets: Ints) -> Events:
        outline = self.loaded.outline
        events = trusted.assemble(
            times=columns.times,
            type_codes=columns.types,
            marks=columns.marks,
            offsets=offsets,
            starts=outline.starts,
            ends=outline.ends,
            type_labels=outline.type_labels,
            sequence_labels=outline.sequence_labels if outline.has_sequence_labels else None,
            clock=outline.clock,
        )
        return trusted.replace(events, resolution=self.loaded.tick)

    def as_given(self) -> Remote:
        return Remote.of(self.loaded.runs, self.loaded.outline)

    def distinct(self) -> None:
        return None

    def spread(self) -> Remote:
        return replace(self.loaded.spread(), tick=self.loaded.tick)

    def imputed(self, process: Process) -> Remote:
        runs, outline, tick = self.loaded.runs, self.loaded.spread_outline, self.loaded.tick
        sequences = np.cumsum(runs.opens) - 1
        moved = runs.moved(tick, partial(_impute, process, tick), outline.starts[sequences], outline.ends[sequences])
        return replace(Remote.of(moved, outline), tick=tick)


def _impute(process: Process, tick: float, rows: Ints, starts: Floats, ends: Floats, chunk: Chunk) -> Chunk:
    """Given each run's first row in the data set, and the window of its sequence."""
    spread, floors = chunks.spread_with_floors(tick, rows, chunk)
    events = trusted.assemble(
        times=spread.times,
        type_codes=spread.types,
        marks=spread.marks,
        offsets=spread.offsets,
        starts=starts,
        ends=ends,
        type_labels=process.type_labels,
        sequence_labels=spread.sequences,
        clock=process.clock,
    )
    widths, keys = np.broadcast_to(tick, len(floors)), ranges(rows, np.diff(chunk.offsets))
    ticked = Ticked(Timeline.under(process, events), floors, widths, tick, keys)
    chain = impute(process, ticked, 1)
    return spread.taken(chain.rows, chain.times)
