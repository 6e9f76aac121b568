"""The solver's `Data` and `Sums`, over parts that lie on workers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from pointproc.events.outline import Outline
from pointproc.hawkes.distributed import parts, tasks
from pointproc.hawkes.distributed.parts import Pieces
from pointproc.hawkes.distributed.runs import Runs, positions_by
from pointproc.hawkes.likelihood import subsample
from pointproc.hawkes.likelihood.origin import Origin
from pointproc.hawkes.likelihood.protocols import HessianRequest, Sample
from pointproc.hawkes.model.baselines.base import Rows
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.parameters import Values
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.shape import Coordinates, Shape
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.ragged import ranges


@dataclass(frozen=True, eq=False)
class Remote:
    """`Data` on workers. `pieces` come in the order of sequence and time, and each lies in `parts[owners[i]]`.

    `runs` and `outline` are those of the whole data set, also in a subsample.
    """

    runs: Runs
    outline: Outline
    parts: list[tasks.Kept]
    pieces: Pieces
    owners: Ints
    tick: float = 0.0  # within which the times were made up

    @staticmethod
    def of(runs: Runs, outline: Outline) -> "Remote":
        """All the events. The parts take the place of the runs' chunks, whose rows they keep."""
        begins = runs.offsets[:-1]
        whole = _cut(runs, outline, begins, begins, runs.offsets[1:], outline.starts, outline.ends)
        runs.chunks = whole.parts
        return whole

    @property
    def events(self) -> None:
        return None

    @cached_property
    def counts(self) -> Floats:
        return np.asarray(tasks.total(parts.counts, self.parts))

    @cached_property
    def span(self) -> float:
        return float((self.pieces["end"] - self.pieces["start"]).max())

    def gaps(self) -> tuple[float, float]:
        return subsample.at_least_ticks(self.runs.gaps(self.span), self.tick)

    def extreme_marks(self) -> Floats | None:
        return self.runs.extreme_marks

    def some_marks(self) -> Floats | None:
        return None if self.runs.extreme_marks is None else self.runs.some_marks()

    def at(self, layout: Layout, shape: Shape) -> "RemoteSums":
        return RemoteSums(self, layout, shape)

    @cached_property
    def cuts(self) -> tuple[Pieces, list[Ints]]:
        """The pieces that are less than a sequence, and which of those each part holds."""
        cut = parts.is_cut(self.pieces)
        return self.pieces[cut], positions_by(self.owners[cut], len(self.parts))

    def subsample(self, layout: Layout) -> "Remote | None":
        """The events that a fit in memory takes as its subsample, so that both searches take the same steps."""
        runs, outline = self.runs, self.outline
        if bounds := subsample.stretch_bounds(runs.n_events, layout):
            times = self._times_at(np.maximum(np.ravel(bounds) - 1, 0))
            rows, scored, offsets, *windows, _ = subsample.stretches(
                bounds, times, runs.offsets, outline.starts, outline.ends
            )
            begins, ends = rows[offsets[:-1]], rows[offsets[1:] - 1] + 1
            return _cut(runs, outline, begins, ends - np.add.reduceat(scored, offsets[:-1], dtype=int), ends, *windows)
        targets = subsample.targets(runs.n_events, self.counts)
        if targets is None:
            return None
        return replace(self, parts=tasks.keep(tasks.plan(partial(parts.aimed, targets), self.parts)))

    def _times_at(self, rows: Ints) -> dict[int, float]:
        holders, within = self.runs.locate(rows)
        found = tasks.each(parts.times_at, [self.parts[at] for at in holders], within)
        return dict(zip(rows.tolist(), found, strict=True))

    def sample(self, processes: Sequence[Process], rows: Ints) -> Sample:
        sums = [self.at(process.layout, process.shape) for process in processes]
        holders, within = self.runs.locate(rows)
        held = positions_by(holders, len(self.parts))
        ask = partial(parts.sample, [each.question for each in sums], [process.theta for process in processes])
        before = [list(states) for states in zip(*(each.before for each in sums), strict=True)]
        found = tasks.each(ask, self.parts, before, [within[at] for at in held])

        times, types, intensities, ratios, children = zip(*found, strict=True)
        order = np.argsort(np.concatenate(held))
        sequences = (np.searchsorted(self.outline.offsets, rows, side="right") - 1).astype(np.int32)
        events = Rows(np.concatenate(times)[order], np.concatenate(types)[order], sequences)
        return Sample(events, np.hstack(intensities)[:, order], np.sum(ratios, axis=0), np.sum(children, axis=0))

    def residual_test(self, process: Process, origin: Origin) -> tuple[dict[str, Any], int]:
        """The test's outcome and its number of events, in the part with the most events that open a sequence."""
        opening = np.bincount(self.owners, self.pieces["size"] * self.pieces["opens"])
        outcome, n_events = tasks.each(partial(parts.residual_test, process, origin), [self.parts[opening.argmax()]])[0]
        return outcome, n_events


def _cut(runs: Runs, outline: Outline, begins: Ints, scored: Ints, ends: Ints, *windows: Floats) -> Remote:
    """Data of the sequences that span the rows from `begins` to `ends`, and are scored from the rows `scored` on."""
    first, last = runs.holding(begins), runs.holding(ends - 1)
    run, sequence = ranges(first, last - first + 1), np.repeat(np.arange(len(first)), last - first + 1)
    low = np.maximum(runs.row[run], begins[sequence])
    pieces = np.empty(len(run), parts.PIECE)
    pieces["begin"] = runs.begin[run] + low - runs.row[run]
    pieces["size"] = np.minimum(runs.row[run] + runs.size[run], ends[sequence]) - low
    pieces["history"] = np.clip(scored[sequence] - low, 0, pieces["size"])
    pieces["start"], pieces["end"] = (edges[sequence] for edges in windows)
    position = np.searchsorted(outline.offsets, low, side="right") - 1  # of each piece's sequence in the data set
    pieces["origin"] = outline.origins[position]
    pieces["opens"] = run == first[sequence]
    pieces["until"] = np.where(run == last[sequence], np.nan, runs.first[np.roll(run, -1)])
    used, owners = np.unique(runs.chunk[run], return_inverse=True)
    make = partial(parts.make, len(outline.type_labels), outline.clock)
    held = positions_by(owners, len(used))
    labels = [outline.sequence_labels[position[rows]] for rows in held]
    planned = tasks.plan(make, [runs.chunks[at] for at in used], [pieces[rows] for rows in held], labels)
    return Remote(runs, outline, tasks.keep(planned), pieces, owners)


class RemoteSums:
    """`Sums` over `Remote` data: one round of tasks for the cost and the states, and then one for each call."""

    def __init__(self, data: Remote, layout: Layout, shape: Shape) -> None:
        self.parts, self.shape, self.layout = data.parts, shape, layout
        self.question = parts.Question(replace(layout), shape, data.span)  # a copy, without the cached tables
        opening: parts.Opening = tasks.total(self.question.opening, data.parts)
        self.cost = opening.cost
        pieces, held = data.cuts
        passing = np.concatenate([rows[~np.isnan(pieces["until"][rows])] for rows in held])
        left = dict(zip(passing.tolist(), opening.states, strict=True))
        before = _chained(pieces, left, shape.kernel.mixture(layout, data.span).rates)
        self.before = [[before[at] for at in rows] for rows in held]

    def sums(self, theta: Floats, gradient: bool = True, curvature: HessianRequest | None = None) -> Floats:
        ask = partial(self.question.sums, theta, gradient, curvature)
        return np.array(tasks.total(ask, self.parts, self.before))  # a copy, as the solver writes to it

    def derivatives(self, theta: Floats, names: Collection[str]) -> tuple[Floats, Values]:
        flat = tasks.total(partial(self.question.derivatives, theta, list(names)), self.parts, self.before)
        sums, slopes = np.split(flat, [self.layout.n_types + self.layout.size])
        return sums, dict(Coordinates(self.shape, list(names)).unflatten(slopes))


def _chained(pieces: Pieces, left: dict[int, Floats], rates: Floats) -> list[Floats | None]:
    """The state at each piece's first event, from what each piece's own events have `left` for the next."""
    before: list[Floats | None] = [None] * len(pieces)
    for at in sorted(left):
        state = left[at].copy()
        if (earlier := before[at]) is not None:
            gap = pieces["until"][at] - pieces["until"][at - 1]
            fall = np.exp(-rates * gap)
            state[:, :, 0] += fall * earlier[:, :, 0]
            state[:, :, 1] += fall * (earlier[:, :, 1] + gap * earlier[:, :, 0])
        before[at + 1] = state
    return before
