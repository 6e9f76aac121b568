"""Rounded times, drawn within their ticks from a process."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from pointproc._ext.imputation import Sampler
from pointproc.events import Events, matching, rounding
from pointproc.hawkes.likelihood import delay_imputation
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines.base import Baseline
from pointproc.hawkes.model.process import Process
from pointproc.utils import parallel
from pointproc.utils.checks import Codes, Floats, Ints

BLOCK = 1 << 15  # events that are drawn together. Only the few at its start miss the parents that came before
LEAST_SWEEPS = 6  # from an even spread to a draw
LEAST_SWEEPS_OF_DELAY = 2  # whose sweeps move each time more than once
SWEEPS_PER_STEEPNESS = 6  # more, since parent and child must find each other within the tick
MOST_SWEEPS = 150
STEEPEST_DELAY = 10.0  # a narrower peak sends its children into the same ticks

# Up to this steepness an even spread is as good as a draw. It biases the decay by under half a per cent; but among
# several types it also turns a quarter of that share of the children into parents.
LEVEL_FOR_ONE_TYPE = 0.15
LEVEL_FOR_SEVERAL = 0.02
STEEPEST_FALL = 1e-3  # of the baseline within half a tick: it bounds the slope where a step goes to 0
NO_LEVEL = 1e-300  # in place of a baseline of 0, which has no logarithm

PieceAndLevel: TypeAlias = tuple[Codes | None, Floats | None]


@dataclass(frozen=True, eq=False)
class Ticked:
    """A timeline whose times were spread, with the `floors` and `widths` of their ticks.

    `tick` is the longest, and `keys` are the events' rows in the data set.
    """

    timeline: Timeline
    floors: Floats
    widths: Floats
    tick: float
    keys: Ints

    @staticmethod
    def of(events: Events) -> "Ticked":
        """Of rounded events, with their own types and clock."""
        spread = matching.as_scored(events)
        timeline = Timeline.of(spread, spread.type_labels, spread.clock)
        floors, widths = matching.ticks_of(events, spread)
        return Ticked(timeline, floors, widths, events.resolution, np.arange(len(floors)))

    def steepness(self, process: Process) -> float:
        return steepness(process, self.tick, self.timeline.span)

    def pairs_apart(self) -> tuple[float, float, float]:
        """The `rounding.pairs_apart` of the times as they were recorded."""
        order = rounding.sort_order(self.floors, self.timeline.sequences)
        return rounding.pairs_apart(self.floors[order], self.timeline.offsets, self.tick)

    def baseline_at(self, baseline: Baseline, share: float) -> PieceAndLevel:
        """At this share of each event's tick."""
        anchors = self.timeline.each(self.timeline.windows(baseline).anchors)
        return baseline.at_events(self.floors + share * self.widths, self.timeline.types, anchors)

    def run_starts(self) -> Ints:
        """The bounds of the runs within which events can pass each other. Ticks overlap if times are off the grid."""
        sequences, floors, ceilings = self.timeline.sequences, self.floors, self.ceilings()
        # Complex numbers compare by their real part first, so each sequence starts afresh.
        reach = np.maximum.accumulate(sequences + 1j * (ceilings - 4 * np.spacing(np.abs(ceilings))))
        lowest_ahead = np.minimum.accumulate((sequences + 1j * floors)[::-1])[::-1]
        return np.flatnonzero(np.r_[True, lowest_ahead[1:] >= reach[:-1], True])

    def ceilings(self) -> Floats:
        """The latest that each time can be."""
        timeline, ceilings = self.timeline, self.floors + self.widths
        if timeline.scored is None:
            return ceilings
        return np.where(timeline.scored, ceilings, np.minimum(ceilings, timeline.each(timeline.starts)))


def rates_at(process: Process, point: PieceAndLevel, types: Codes) -> Floats:
    """The baseline's rates for events of these types."""
    pieces, levels = point
    return np.asarray(process.baseline[0 if pieces is None else pieces, types] * (1.0 if levels is None else levels))


def steepness(process: Process, tick: float, span: float) -> float:
    """How fast the excitation changes, in ticks: the decay of one exponential, or 1 over the spread of a delay."""
    if process.shape.kernel.spline is not None:
        return min(tick / delay_imputation.peak_width(process), STEEPEST_DELAY)
    rates, heights = process.heights(span)
    heights = np.abs(heights)
    return float(tick * np.vdot(rates, heights) / heights.sum()) if heights.any() else 0.0


def level_steepness(process: Process) -> float:
    """The steepness up to which times need not be drawn."""
    return LEVEL_FOR_ONE_TYPE if process.layout.n_types == 1 else LEVEL_FOR_SEVERAL


class Edges(NamedTuple):
    """A process' excitation, as `Sampler.set_model` takes it."""

    edge_start: Ints
    edge_source: Codes
    edge_cell: Ints
    heights: Floats
    cell_start: Ints
    rates: Floats
    masses: Floats

    @staticmethod
    def of(process: Process, span: float) -> "Edges":
        layout = process.layout
        rates, heights = process.heights(span)
        is_live = heights.any(axis=0)
        sources, heights = layout.sources[is_live], np.ascontiguousarray(heights.T[is_live])
        if process.shape.kernel.owner == "shared":
            cells, cell_start = sources.astype(np.int64), np.arange(layout.n_types + 1)
            cell_rates = np.tile(rates[:, 0], (layout.n_types, 1))
        else:
            by_source = np.argsort(sources, kind="stable")
            cells = np.argsort(by_source)
            cell_start = np.searchsorted(sources[by_source], np.arange(layout.n_types + 1))
            cell_rates = np.ascontiguousarray(rates.T[is_live][by_source])
        masses = np.zeros(cell_rates.shape)
        np.add.at(masses, cells, heights / cell_rates[cells])
        edge_start = np.r_[0, np.cumsum(is_live)][layout.starts]
        return Edges(edge_start, sources, cells, heights, cell_start, cell_rates, masses)


class Chain:
    """The Markov chain over the times. `times` and `rows`, which are rows of the spread timeline, are its state."""

    def __init__(self, ticked: Ticked, n_jobs: int | None) -> None:
        timeline = ticked.timeline
        self.ticked, self.n_threads, self.n_sweeps = ticked, parallel.resolve_jobs(n_jobs), 0
        self.times, self._ceilings = timeline.times.copy(), ticked.ceilings()
        self._ticks = ticked.run_starts()
        watched = timeline.watched  # children are missed from the end of each stretch on
        self._ends = np.maximum(watched.ends[watched.holding(timeline.sequences, ticked.floors)], self._ceilings)
        passes_a_block = np.flatnonzero(np.diff(ticked.keys[self._ticks[:-1]] // BLOCK)) + 1
        bounds = np.r_[0, self._ticks[passes_a_block], len(self.times)]
        self._blocks = [slice(*each) for each in pairwise(bounds.tolist())]
        self._first_rows = np.repeat(bounds[:-1], np.diff(bounds))
        self._rows_in_block = np.arange(len(self.times)) - self._first_rows
        self._baseline: object = None

    @property
    def rows(self) -> Ints:
        return np.asarray(self._first_rows + self._rows_in_block)

    def timeline(self) -> Timeline:
        """At the present times."""
        timeline, rows = self.ticked.timeline, self.rows
        marks = None if timeline.marks is None else timeline.marks[rows]
        return replace(timeline, times=self.times.copy(), types=timeline.types[rows], marks=marks)

    def advance(self, process: Process, n_sweeps: int) -> None:
        """Sweep under this process."""
        numbers = range(self.n_sweeps, self.n_sweeps + n_sweeps)
        sweep = self._sweep_blocks if process.shape.kernel.spline is None else self._sweep_under_delay
        sweep(process, numbers)
        self.n_sweeps += n_sweeps

    def _sweep_under_delay(self, process: Process, numbers: range) -> None:
        """All blocks at once, since a delay may reach across several."""
        rows = self.rows
        room = delay_imputation.Room(self.ticked.floors, self._ceilings, *self._background(process))
        self.times, order = delay_imputation.swept(process, self.timeline(), room.of(rows), numbers)
        self._rows_in_block = rows[order] - self._first_rows

    def _sweep_blocks(self, process: Process, numbers: range) -> None:
        timeline = self.ticked.timeline
        edges, (levels, slopes) = Edges.of(process, timeline.span), self._background(process)
        weights = timeline.weights_under(process.shape)
        weights = np.ones(len(levels)) if weights is None else weights

        def run(block: slice) -> None:
            sampler = self._sampler(block)
            sampler.set_model(*edges, weights[block], levels[block], slopes[block])
            for number in numbers:
                sampler.sweep(number)

        list(parallel.in_threads(run, self._blocks, self.n_threads))

    def _sampler(self, block: slice) -> Sampler:
        ticked, timeline = self.ticked, self.ticked.timeline

        def within(bounds: Ints) -> Ints:
            inner = slice(np.searchsorted(bounds, block.start, side="right"), np.searchsorted(bounds, block.stop))
            return np.asarray(np.r_[block.start, bounds[inner], block.stop] - block.start)

        state = self.times[block], self._rows_in_block[block]
        places = ticked.keys[block], self._ends[block]
        limits = ticked.floors[block], self._ceilings[block]
        runs = within(timeline.offsets), within(self._ticks)
        return Sampler(*state, *places, *runs, timeline.types[block], *limits, timeline.n_types)

    def _background(self, process: Process) -> tuple[Floats, Floats]:
        """Each event's baseline at the start of its tick, and the slope of its logarithm.

        They go through two points of the tick, which is exact for a level that is constant or fades there.
        """
        timeline, floors, baseline = self.ticked.timeline, self.ticked.floors, process.shape.baseline
        if baseline.is_constant:
            return process.baseline[0, timeline.types], np.zeros(len(floors))
        if baseline is not self._baseline:
            self._baseline, self._points = baseline, [self.ticked.baseline_at(baseline, at) for at in (0.25, 0.75)]
        early, late = (rates_at(process, point, timeline.types) for point in self._points)
        least = np.maximum(early, late) * STEEPEST_FALL + NO_LEVEL
        early, rise = np.maximum(early, least), np.log(np.maximum(late, least) / np.maximum(early, least))
        return early * np.exp(-rise / 2), 2 * rise / self.ticked.widths


def impute(process: Process, ticked: Ticked, n_jobs: int | None) -> Chain:
    """The chain after enough sweeps to forget the even spread from which it starts."""
    steep = ticked.steepness(process)
    least = LEAST_SWEEPS if process.shape.kernel.spline is None else LEAST_SWEEPS_OF_DELAY
    chain = Chain(ticked, n_jobs)
    chain.advance(process, round(min(least + SWEEPS_PER_STEEPNESS * steep, MOST_SWEEPS)))
    return chain
