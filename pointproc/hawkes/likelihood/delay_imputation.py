"""Rounded times, drawn within their ticks from a process whose kernel has a delay."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointproc._ext.spline_imputation import Forest
from pointproc.events import rounding
from pointproc.hawkes.likelihood.exposure import expected_children
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Floats, Ints

N_QUANTILES = 15
WIDTH_TIMES_HEIGHT = 0.32  # of a normal law: its standard deviation times its density at a typical draw
STRIDE = 3.0  # of a move, in widths of the kernel
MOST_MOVES = 8  # of each time, for one draw of the parents


class Room(NamedTuple):
    """By event: the limits of its time, and its baseline, `levels * exp(slopes * (time - lows))`."""

    lows: Floats
    highs: Floats
    levels: Floats
    slopes: Floats

    def of(self, rows: Ints) -> "Room":
        return Room(*(each[rows] for each in self))


def peak_width(process: Process) -> float:
    """About the standard deviation of the kernel's peak, or of each if there are several. Infinite without any."""
    spline = process.shape.kernel.spline
    assert spline is not None
    if not process.weights.any():
        return np.inf
    overall = spline.mixed(process.weights.sum(axis=1))
    shares = np.linspace(0, 1, N_QUANTILES + 2)[1:-1]
    lags = overall.lags_of(np.zeros(N_QUANTILES, np.int64), shares * overall.masses[0])
    return float(WIDTH_TIMES_HEIGHT * np.median(np.diff(lags) / np.diff(shares)))


def swept(process: Process, timeline: Timeline, room: Room, numbers: range) -> tuple[Floats, Ints]:
    """The times after the sweeps with these numbers, in order, and the row of the timeline that each belongs to."""
    layout, times, rows = process.layout, timeline.times.copy(), np.arange(len(timeline.times))
    weights = timeline.weights_under(process.shape)
    weights = np.ones(len(times)) if weights is None else weights
    pulls = weights * _pulls(process, timeline, room)
    is_live = process.weights.any(axis=0)
    influence = np.ascontiguousarray(process.weights.T[is_live])
    pairs = np.r_[0, np.cumsum(is_live)][layout.starts], layout.sources[is_live]
    stride = STRIDE * peak_width(process)
    n_moves = min(2 + int((room.highs - room.lows).max() / stride * STRIDE), MOST_MOVES)

    for number in numbers:
        order = rows if layout.n_types == 1 else rows[rounding.sort_by(timeline.types[rows], np.arange(len(rows)))]
        moved, (lows, highs, levels, slopes) = times[order], room.of(order)
        forest = Forest(process.shape.kernel.spline, influence, moved, number)
        rates = levels * np.exp(slopes * (moved - lows))
        parents = forest.draw_parents(timeline.type_start, timeline.sequences[order], weights[order], rates, *pairs)
        tilts = pulls[order] + np.where(parents < 0, slopes, 0)
        for _ in range(n_moves):
            forest.move(lows, highs, tilts, stride)
        times[order] = moved
        rows = rounding.sort_order(times, timeline.sequences if len(timeline.starts) > 1 else None)
    return times[rows], rows


def _pulls(process: Process, timeline: Timeline, room: Room) -> Floats:
    """For a weight of 1: how fast the expected children in the watched time fall as an event moves through its tick."""
    strengths = process.layout.by_source_type(process.weights)
    early, late = (
        expected_children(replace(timeline, times=times), process.shape.kernel, strengths)
        for times in (room.lows, room.highs)
    )
    return np.divide(early - late, room.highs - room.lows, out=np.zeros(len(early)), where=room.highs > room.lows)
