"""Directions that let the baseline vary: by a trend, a step, an episode or a rhythm.

Each is constant within equal bins of time, so its score needs only each bin's immigrants, observed and expected.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointproc._ext.sweep_inputs import tally
from pointproc.base.gap_tests import cubic
from pointproc.hawkes.likelihood.misfit.evidence import Direction, Evidence, Hypothesis
from pointproc.hawkes.model.baselines.base import Rows
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.ragged import ranges
from pointproc.utils.units import UNITS, in_words

# Shares of the level of significance.
TREND_SHARE, STEP_SHARE, EPISODE_SHARE, RHYTHM_SHARE, CALENDAR_SHARE = 0.05, 0.05, 0.04, 0.09, 0.03

MOST_BINS = 8192
LEAST_BINS = 8
MOST_CELLS = 1 << 17  # of a group and a bin
CHEAP_INTEGRALS = 20_000  # of a baseline that varies, each for one sequence, bin and type
EVENTS_PER_INTEGRAL = 32  # which allow more of them
MOST_INTEGRALS = 4_000_000

STEP_PLACES = np.linspace(0.05, 0.95, 46)  # as shares of the expected immigrants
STEP_TRIES = 20  # the independent tests that they amount to, at such small p-values as matter
EPISODE_EDGES = np.linspace(0, 1, 65)[1:-1]
SHORTEST_EPISODE = 1 / 50
EPISODE_TRIES = 700
LEAST_TURNS = 2.5  # of a rhythm within the window; slower waves are a trend
BINS_IN_TURN = 4
OVERSAMPLING = 4
TRIES_PER_TURN = 3.5  # as for the steps: Rice's formula for the peaks of a periodogram
CALENDAR = {"days": "a daily rhythm", "weeks": "a weekly rhythm"}


@dataclass(frozen=True, eq=False)
class Bins:
    """The immigrants in equal bins of time, or of the age of each sequence."""

    evidence: Evidence
    edges: Floats
    surplus: Floats  # [group, bin]: the observed less the expected
    expected: Floats
    of_rows: Codes

    @classmethod
    def of(cls, evidence: Evidence, zeros: Floats) -> "Bins | None":
        """`zeros` are the times from which each sequence's are counted. None if bins would cost too much."""
        timeline, groups = evidence.points.timeline, evidence.points.groups
        starts, ends = timeline.starts - zeros, timeline.ends - zeros
        first, last = starts.min(), ends.max()
        n_bins = _count_bins(evidence, last - first)
        if not n_bins:
            return None
        edges = np.linspace(first, last, n_bins + 1)
        shares, rows = evidence.immigrant_shares[0], evidence.points.rows

        def bin_of(points: Ints | slice) -> Codes:
            offsets = timeline.times[points] - (zeros + first)[timeline.sequences[points] if len(zeros) > 1 else 0]
            offsets *= n_bins / (last - first)
            return np.asarray(np.clip(offsets, 0, n_bins - 1, out=offsets), dtype=np.int32)

        if len(zeros) == 1 and groups.count == 1:  # the events are then in the order of their bins
            bounds = np.r_[0, np.searchsorted(timeline.times, edges[1:-1] + zeros), len(shares)]
            observed, is_filled = np.zeros(n_bins), np.diff(bounds) > 0
            observed[is_filled] = np.add.reduceat(shares, bounds[:-1][is_filled])
        else:
            first_cells = groups.of_type * np.int32(n_bins)
            cells = evidence.filled(lambda points: bin_of(points) + first_cells.take(timeline.types[points]))
            observed = tally(cells, groups.count * n_bins, shares)
        expected = _expected(evidence, edges, zeros)
        return cls(evidence, edges, observed.reshape(expected.shape) - expected, expected, bin_of(rows))

    @property
    def n_bins(self) -> int:
        return len(self.edges) - 1

    @property
    def span(self) -> float:
        return float(self.edges[-1] - self.edges[0])

    def add(self, curves: Floats) -> list[int]:
        """The directions that scale the baseline by each of `curves[curve, bin]`."""
        shares, children = self.evidence.immigrant_shares[1], np.zeros(len(self.surplus))
        directions = [Direction(self.surplus @ curve, curve[self.of_rows] * shares, children) for curve in curves]
        return [self.evidence.add(direction) for direction in directions]

    def end_of(self, position: int) -> str:
        """When a bin ends, in words."""
        return self.evidence.points.timeline.events.clock.show_roughly(self.edges[position + 1], self.span)

    def waves(self, turns: float) -> Floats:
        """[2, bin]: a cosine and a sine that make so many turns in all."""
        angles = (np.arange(self.n_bins) + 0.5) * (2 * np.pi * turns / self.n_bins)
        return np.array([np.cos(angles), np.sin(angles)])

    @cached_property
    def standardised(self) -> tuple[Floats, Floats]:
        """For all events, and then for each named type: the surplus over its spread, and the share of the expected."""
        n_named = self.evidence.points.groups.n_apart
        surplus, expected = (np.vstack([table.sum(axis=0), table[:n_named]]) for table in (self.surplus, self.expected))
        totals = np.maximum(expected.sum(axis=1, keepdims=True), 1)
        return (surplus - expected * surplus.sum(axis=1, keepdims=True) / totals) / np.sqrt(totals), expected / totals


def _count_bins(evidence: Evidence, span: float) -> int:
    """A power of 2, or 0."""
    timeline, n_events = evidence.points.timeline, evidence.counts.sum()
    most = min(MOST_BINS, 2 * n_events, MOST_CELLS / evidence.points.groups.count)
    if not evidence.process.shape.baseline.is_constant:
        per_bin = timeline.n_types * timeline.exposure.item() / span
        if timeline.n_types * len(timeline.watched.starts) + LEAST_BINS * per_bin > MOST_INTEGRALS:
            return 0
        most = min(most, max(CHEAP_INTEGRALS, n_events / EVENTS_PER_INTEGRAL) / per_bin)
    return 1 << int(np.log2(max(most, LEAST_BINS)))


def _expected(evidence: Evidence, edges: Floats, zeros: Floats) -> Floats:
    """[group, bin]: the integral of the baseline."""
    process, timeline, groups = evidence.process, evidence.points.timeline, evidence.points.groups
    watched = timeline.watched
    starts, ends = watched.starts - zeros[watched.owners], watched.ends - zeros[watched.owners]
    if process.shape.baseline.is_constant:
        lengths = np.diff(_time_since(starts, edges) - _time_since(ends, edges))
        return np.outer(groups.totals(process.baseline[0]), np.maximum(lengths, 0))

    n_bins, n_types = len(edges) - 1, timeline.n_types
    first, last = (np.searchsorted(edges[1:-1], times, side="right") for times in (starts, ends))
    bins = ranges(first, last - first + 1)
    stretches = np.arange(len(starts), dtype=np.int32).repeat(last - first + 1)
    until = np.minimum(edges[bins + 1] + zeros[watched.owners[stretches]], watched.ends[stretches])
    types = np.arange(n_types, dtype=np.int32).repeat(len(bins))
    rows = Rows(np.tile(until, n_types), types, np.tile(stretches, n_types))
    windows = timeline.watched_windows(evidence.likelihood.windows)
    running = process.shape.baseline.expected(process.baseline, windows, rows).reshape(n_types, -1)
    amounts = np.where(bins == first[stretches], running, np.diff(running, prepend=0))
    cells = (groups.of_type[:, None] * n_bins + bins).ravel()
    return tally(cells.astype(np.int32), groups.count * n_bins, amounts.ravel()).reshape(-1, n_bins)


def _time_since(moments: Floats, edges: Floats) -> Floats:
    """At each edge, the sum of the times since those of the moments that have passed."""
    ordered = np.sort(moments) - edges[0]
    n_passed = np.searchsorted(ordered, edges - edges[0])
    return np.asarray(n_passed * (edges - edges[0]) - np.r_[0, np.cumsum(ordered)][n_passed])


def varying_background(evidence: Evidence) -> list[Hypothesis]:
    """That the baseline varies with the time, or with the age of sequences that began at different times."""
    timeline = evidence.points.timeline
    origins, hypotheses = timeline.outline.origins, []
    if bins := Bins.of(evidence, np.zeros(len(origins))):
        hypotheses += [*_trend_and_step(bins, ""), _episode(bins), *_calendar_rhythms(bins), *_any_rhythm(bins)]
    if np.ptp(origins) and (bins := Bins.of(evidence, origins)):
        hypotheses += _trend_and_step(bins, " with the age of a sequence")
    return hypotheses


def _trend_and_step(bins: Bins, of_what: str) -> list[Hypothesis]:
    surplus, expected = bins.standardised
    passed = np.cumsum(expected[0])
    trend = bins.add(cubic(passed - expected[0] / 2))

    places = np.minimum(np.searchsorted(passed, STEP_PLACES), bins.n_bins - 2)
    before = np.cumsum(expected, axis=1)[:, places]
    sizes = np.cumsum(surplus, axis=1)[:, places] ** 2 / np.maximum(before * (1 - before), STEP_PLACES[0] / 2)
    last_before = places[sizes.max(axis=0).argmax()]
    step = bins.add(np.array([np.arange(bins.n_bins) > last_before], dtype=float))
    words = f"a change of level{of_what}"
    if not of_what:
        words += f", at about {bins.end_of(last_before)}"
    return [
        Hypothesis("trend", f"a trend{of_what}", trend, TREND_SHARE),
        Hypothesis("trend", words, step, STEP_SHARE, n_tries=STEP_TRIES),
    ]


def _episode(bins: Bins) -> Hypothesis:
    """The stretch whose level stands out most, as that of an outage does."""
    surplus, expected = (np.cumsum(table, axis=1) for table in bins.standardised)
    places = np.minimum(np.searchsorted(expected[0], EPISODE_EDGES), bins.n_bins - 1)
    firsts, lasts = (places[ends] for ends in np.triu_indices(len(places), 1))
    within = expected[:, lasts] - expected[:, firsts]
    sizes = (surplus[:, lasts] - surplus[:, firsts]) ** 2 / np.maximum(within * (1 - within), SHORTEST_EPISODE)
    best = sizes.max(axis=0).argmax()
    curve = np.zeros((1, bins.n_bins))
    curve[0, firsts[best] + 1 : lasts[best] + 1] = 1
    words = f"another level from about {bins.end_of(firsts[best])} to {bins.end_of(lasts[best])}"
    return Hypothesis("trend", words, bins.add(curve), EPISODE_SHARE, n_tries=EPISODE_TRIES)


def _calendar_rhythms(bins: Bins) -> list[Hypothesis]:
    clock = bins.evidence.points.timeline.events.clock
    if clock.origin is None or clock.unit is None:
        return []
    turns = {words: bins.span * UNITS[clock.unit] / UNITS[period] for period, words in CALENDAR.items()}
    return [
        Hypothesis("rhythm", words, bins.add(bins.waves(n_turns)), CALENDAR_SHARE)
        for words, n_turns in turns.items()
        if LEAST_TURNS <= n_turns <= bins.n_bins / 2.5
    ]


def _any_rhythm(bins: Bins) -> list[Hypothesis]:
    """At the highest peak of the periodogram."""
    first, end = int(LEAST_TURNS * OVERSAMPLING), bins.n_bins * OVERSAMPLING // BINS_IN_TURN
    if end <= first:
        return []
    spectra = np.fft.rfft(bins.standardised[0], OVERSAMPLING * bins.n_bins)[:, first:end]
    powers = spectra.real**2 + spectra.imag**2
    turns = (first + int(powers.max(axis=0).argmax())) / OVERSAMPLING
    words = f"a rhythm with a period of about {in_words(bins.span / turns, bins.evidence.process.clock.unit)}"
    # The fewer its turns, the more a rhythm passes for excitation, so the tries are shared out in the logarithm.
    n_tries = TRIES_PER_TURN * turns * max(np.log(end / first), 1)
    return [Hypothesis("rhythm", words, bins.add(bins.waves(turns)), RHYTHM_SHARE, n_tries=n_tries)]
