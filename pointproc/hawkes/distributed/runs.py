"""The coordinator's view of a partitioned data set: a table of runs, and none of the events."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pointproc.events import labels, rounding
from pointproc.hawkes.distributed import chunks, tasks
from pointproc.hawkes.likelihood import subsample
from pointproc.hawkes.model import marks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.errors import InputError


def positions_by(keys: Ints, n_keys: int) -> list[Ints]:
    """For each key, the positions at which it stands, in rising order."""
    return np.split(np.argsort(keys, kind="stable"), np.cumsum(np.bincount(keys, minlength=n_keys))[:-1])


class Runs:
    """A run is the events of one sequence in one chunk. Each array has an entry per run, by sequence and time.

    `begin` is a run's first row in its `chunk`, and `row` that in the whole data set as `Events` would sort it.
    `previous` is the last time of the run before it in its sequence, or NaN. Steps are the gaps above 0 within
    sequences.
    """

    def __init__(self, planned: list[tasks.Kept]) -> None:
        kept = tasks.keep(planned)
        found = tasks.each(chunks.survey, kept)
        self.chunks = [chunk for chunk, survey in zip(kept, found, strict=True) if survey is not None]
        surveys = [survey for survey in found if survey is not None]
        if not surveys:
            raise InputError("The data set holds no events, so there is nothing to fit.")
        table = {name: np.concatenate([survey[name] for survey in surveys]) for name in surveys[0]}
        self.type_labels, extremes = table.pop("type_labels"), table.pop("extreme_marks")
        self.extreme_marks = marks.extremes(extremes) if len(extremes) else None
        table["chunk"] = np.repeat(np.arange(len(surveys)), [len(survey["size"]) for survey in surveys])
        table["sequence"], self.sequence_labels = labels.encode("sequences", table["sequence"], len(table["size"]))
        order = np.lexsort((table["last"], table["first"], table["sequence"]))
        self.chunk, self.begin, self.size = (table[name][order] for name in ("chunk", "begin", "size"))
        self.first, self.last = table["first"][order], table["last"][order]
        self.row = np.cumsum(self.size) - self.size
        self.opens = np.diff(table["sequence"][order], prepend=-1) > 0
        self.closes = np.roll(self.opens, -1)
        self.previous = np.where(self.opens, np.nan, np.roll(self.last, 1))
        leads = self.first > self.previous
        self.n_steps = int(table["n_steps"].sum() + leads.sum())
        self.least_step = float(np.r_[table["least_step"], (self.first - self.previous)[leads]].min())
        self.n_events = int(self.size.sum())
        self.offsets = np.r_[self.row[self.opens], self.n_events]
        self.overlap = bool((self.first < self.previous).any())
        self._by_chunk = positions_by(self.chunk, len(self.chunks))

    def by_chunk(self, values: Floats | Ints) -> list[Floats | Ints]:
        return [values[runs] for runs in self._by_chunk]

    def look(self, function: Callable[..., Any]) -> list[Any]:
        """`function(times, offsets)` for each chunk, such that each gap of the data set is seen once."""
        return tasks.each(partial(chunks.with_previous, function), self.chunks, self.by_chunk(self.previous))

    def mended(self) -> "Runs":
        """With the events that tie across a boundary on its earlier side, so that they do not excite each other."""
        tied = self.first == self.previous
        if not tied.any():
            return self
        givers = [runs[tied[runs]] for runs in self._by_chunk]
        found = tasks.each(
            chunks.heads, self.chunks, *([part[runs] for runs in givers] for part in (self.begin, self.size))
        )
        heads = {
            run: head for runs, some in zip(givers, found, strict=True) for run, head in zip(runs, some, strict=True)
        }
        # A run that is all one tie passes on what it would have received.
        takers = np.maximum.accumulate(np.where(tied & (self.first == self.last), 0, np.arange(len(tied))))
        lost: list[dict[int, int]] = [{} for _ in self.chunks]
        gained: list[dict[int, list[Any]]] = [defaultdict(list) for _ in self.chunks]
        for run in sorted(heads):
            taker = takers[run - 1]
            lost[self.chunk[run]][self.begin[run]] = heads[run][-1].sum()
            gained[self.chunk[taker]][self.begin[taker]].append(heads[run])
        return Runs(tasks.plan(chunks.mend, self.chunks, lost, gained))

    def inferred_tick(self) -> float:
        """As `rounding.infer` finds it in memory."""
        n_ties = self.n_events - len(self.sequence_labels) - self.n_steps
        if n_ties <= rounding.TIED_SHARE * self.n_events or self.n_steps < 2:
            return 0.0
        found = self.look(partial(chunks.short_steps, rounding.LONGEST_STEP * self.least_step))
        return rounding.grid(*map(np.concatenate, zip(*found, strict=True)))

    def spread(self, tick: float) -> "Runs":
        """With each event moved within its tick, to the same place as in memory."""
        return self.moved(tick, partial(chunks.spread, tick))

    def moved(self, tick: float, move: Callable[..., chunks.Chunk], *values: Floats) -> "Runs":
        """After `move(rows, *values, chunk)`, which gets those of a chunk's runs and keeps events in their ticks."""
        runs = Runs(tasks.plan(move, self.chunks, *map(self.by_chunk, (self.row, *values))))
        if runs.overlap:
            raise InputError(
                f"Partitioned does not support resolution={tick:.6g} for these times, as some lie closer together than "
                "that without being tied. Round the times down to it first, or give resolution=0."
            )
        return runs.mended()

    def gaps(self, span: float) -> tuple[float, float]:
        """As `Timeline.gaps` finds them in memory."""
        rows = subsample.gap_rows(self.n_events)
        run = self.holding(rows)
        inner = rows > self.row[run]
        kept, previous = inner | ~self.opens[run], np.where(inner, np.nan, self.previous[run])
        return subsample.short_gaps(self._at(chunks.gaps_at, rows[kept], previous[kept]), self.n_events, span)

    def some_marks(self) -> Floats:
        """All the marks if they are few, else a random sample."""
        few = self.n_events <= subsample.GAP_SAMPLE
        return self._at(chunks.marks_at, np.arange(self.n_events) if few else subsample.gap_rows(self.n_events))

    def columns(self, rows: Ints) -> Floats:
        """The `chunks.columns_at` of these rows of the data set."""
        by_holder = np.argsort(self.locate(rows)[0], kind="stable")
        return np.asarray(self._at(chunks.columns_at, rows)[np.argsort(by_holder)])

    def _at(self, function: Callable[..., Floats], rows: Ints, *values: Floats) -> Floats:
        """`function(rows, *values, chunk)` of each chunk, for those of these rows of the data set that it holds."""
        holders, within = self.locate(rows)
        held = positions_by(holders, len(self.chunks))
        asked = within, *values
        return np.concatenate(tasks.each(function, self.chunks, *([part[at] for at in held] for part in asked)))

    def locate(self, rows: Ints) -> tuple[Ints, Ints]:
        """The chunk that holds each of these rows of the data set, and its row there."""
        run = self.holding(rows)
        return self.chunk[run], self.begin[run] + rows - self.row[run]

    def holding(self, rows: Ints) -> Ints:
        """The run in which each of these rows of the data set lies."""
        return np.searchsorted(self.row, rows, side="right") - 1
