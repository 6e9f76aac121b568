"""The background that the default fit learns: a trend, times a rhythm, times a factor for each sequence."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pointproc.events import labels as label_tools
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.events.outline import Outline
from pointproc.hawkes.model.baselines.base import Anchor, Baseline, Pick, Rows, Windows
from pointproc.hawkes.model.baselines.cycle import Cycle
from pointproc.hawkes.model.parameters import Parameter, Signed, Values
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

MOST_BREAKS = 20_000  # in a forecast; over a longer time, the rhythm is averaged within as many equal stretches
LARGEST_COEFFICIENT = 50.0
SHIFT, FACTOR = 0, 1  # the two numbers of an anchor


@saved_as(
    "Pattern",
    trend_edges="trend_edges",
    trend_terms="trend_terms",
    cycle="cycle",
    cycle_edges="cycle_edges",
    cycle_terms="cycle_terms",
    log_scale="log_scale",
    words="words",
)
@dataclass(frozen=True, eq=False)
class Pattern:
    """A level that is constant in cells, and whose logarithm is linear in some coefficients.

    The trend's cells lie between `trend_edges`, with one before and one after them that go on for ever. The rhythm's
    cells start at the phases `cycle_edges`. Each has a row of terms, and the trend's coefficients come first.
    """

    trend_edges: Floats
    trend_terms: Floats
    cycle: Cycle | None
    cycle_edges: Floats
    cycle_terms: Floats
    log_scale: float  # which gives the level a mean of 1 over the training windows
    words: tuple[str, ...]  # what the terms are

    @property
    def n_coefficients(self) -> int:
        return int(self.trend_terms.shape[1] + self.cycle_terms.shape[1])

    def with_coefficients(self, coefficients: Floats) -> "Level":
        of_trend, of_cycle = np.split(coefficients, [self.trend_terms.shape[1]])
        return Level(self, np.exp(self.trend_terms @ of_trend + self.log_scale), np.exp(self.cycle_terms @ of_cycle))


@dataclass(frozen=True, eq=False)
class Level:
    """A pattern's value in each cell of its trend and of its rhythm."""

    pattern: Pattern
    trend: Floats
    rhythm: Floats

    def cells(self, times: Floats) -> tuple[Ints, Ints]:
        """Each time's cell of the trend and of the rhythm."""
        pattern = self.pattern
        of_trend = np.searchsorted(pattern.trend_edges, times, side="right")
        if pattern.cycle is None:
            return of_trend, np.zeros(len(times), np.int64)
        return of_trend, np.searchsorted(pattern.cycle_edges, pattern.cycle.phases(times), side="right") - 1

    def at(self, times: Floats) -> Floats:
        of_trend, of_cycle = self.cells(times)
        return self.trend[of_trend] * self.rhythm[of_cycle]

    def _rhythm_integral(self, times: Floats) -> Floats:
        cycle = self.pattern.cycle
        if cycle is None:
            return times
        edges = np.r_[self.pattern.cycle_edges, cycle.period]
        running = np.r_[0, np.cumsum(self.rhythm * np.diff(edges))]

        def by_reading(readings: Floats) -> Floats:
            turns, phases = np.divmod(readings, cycle.period)
            return np.asarray(turns * running[-1] + np.interp(phases, edges, running))

        return cycle.integral(by_reading, times)

    def integral(self, times: Floats) -> Floats:
        """An antiderivative of the level."""
        edges = self.pattern.trend_edges
        # Within a cell it is the trend times the rhythm's integral, plus a constant that joins the cells up.
        constants = np.r_[0, np.cumsum(-np.diff(self.trend) * self._rhythm_integral(edges))]
        cells = np.searchsorted(edges, times, side="right")
        return np.asarray(constants[cells] + self.trend[cells] * self._rhythm_integral(times))

    def total(self, windows: Windows) -> float:
        """The integral over all windows, each with its sequence's factor."""
        shifts, factors = windows.anchors.T
        return float(factors @ (self.integral(windows.ends + shifts) - self.integral(windows.starts + shifts)))

    def total_slopes(self, windows: Windows) -> Floats:
        """The derivatives of `total` in the coefficients. It is linear in the trend, and in the rhythm."""
        by_trend = [replace(self, trend=self.trend * term).total(windows) for term in self.pattern.trend_terms.T]
        by_cycle = [replace(self, rhythm=self.rhythm * term).total(windows) for term in self.pattern.cycle_terms.T]
        return np.array(by_trend + by_cycle)

    def breaks(self, start: float, end: float) -> Floats:
        pattern = self.pattern
        if pattern.cycle is None:
            return pattern.trend_edges
        if (end - start) / pattern.cycle.period * len(pattern.cycle_edges) > MOST_BREAKS:
            return np.linspace(start, end, MOST_BREAKS)
        return np.concatenate([pattern.trend_edges, pattern.cycle.crossings(pattern.cycle_edges, start, end)])


@saved_as(
    "Learned",
    patterns="patterns",
    pattern_of_type="pattern_of_type",
    background_coefficients="coefficients",
    clock="clock",
    by_age="by_age",
    factors="factors",
    labels="labels",
)
@dataclass(frozen=True, eq=False)
class Learned(Baseline):
    """A background as the default fit found it. `Hawkes.background` gives its values, and `words` tells its parts.

    Each type follows one of the `patterns`. Beyond the training window a trend keeps its last level, and a rhythm goes
    on. If `by_age`, a trend runs over the age of each sequence. A sequence not among `labels` has a factor of 1.

    Examples
    --------
    >>> from pointproc import Hawkes
    >>> rng = np.random.default_rng(0)
    >>> times = np.r_[rng.uniform(0, 100, 400), rng.uniform(100, 200, 100)]
    >>> Hawkes().fit(times).background([50, 150]).round().ravel()
    array([4., 1.])
    """

    patterns: tuple[Pattern, ...] = field(repr=False)
    pattern_of_type: Ints = field(repr=False)
    background_coefficients: Floats
    clock: Clock = field(repr=False)
    by_age: bool = False
    factors: Floats | None = field(default=None, repr=False)
    labels: Labels | None = field(default=None, repr=False)

    parameters = (Signed("background_coefficients", start=0, low=-LARGEST_COEFFICIENT, high=LARGEST_COEFFICIENT),)
    is_listed = False

    @property
    def title(self) -> str:
        return "learned background"

    @property
    def words(self) -> list[str]:
        """The parts of the background, such as "a daily rhythm"."""
        words = list(dict.fromkeys(word for pattern in self.patterns for word in pattern.words))
        if len(self.patterns) > 1:
            words.append("differences between the types")
        return words if self.factors is None else [*words, "a level for each sequence"]

    @cached_property
    def _levels(self) -> list[Level]:
        ends = np.cumsum([pattern.n_coefficients for pattern in self.patterns])
        parts = np.split(self.background_coefficients, ends[:-1])
        return [pattern.with_coefficients(part) for pattern, part in zip(self.patterns, parts, strict=True)]

    def _by_pattern(self, types: Codes) -> Iterator[tuple[Level, slice | NDArray[np.bool_]]]:
        """Each pattern's level, and which of these types follow it."""
        for number, level in enumerate(self._levels):
            yield level, slice(None) if len(self._levels) == 1 else (self.pattern_of_type == number)[types]

    def prepared(self, outline: Outline | None) -> Self:
        if outline is None:
            return self
        if len(outline.type_labels) != len(self.pattern_of_type) or outline.clock.unit not in (None, self.clock.unit):
            raise InputError("A learned background suits only events with the same types and unit of time.")
        if self.background_coefficients is None:  # to be learned anew, with the same terms
            return replace(self, background_coefficients=np.zeros(sum(each.n_coefficients for each in self.patterns)))
        return self

    def fits(self, n_types: int) -> bool:
        n_coefficients = sum(pattern.n_coefficients for pattern in self.patterns)
        return self.pattern_of_type.shape == (n_types,) and self.background_coefficients.shape == (n_coefficients,)

    def anchors(self, outline: Outline) -> Floats:
        """[sequence, 2]: what puts its times on the trend's axis, and its factor."""
        anchors = np.tile(self.new_anchor(outline.clock), (len(outline.starts), 1))
        if self.by_age:
            anchors[:, SHIFT] = -outline.origins
        if self.factors is not None and self.labels is not None and outline.has_sequence_labels:
            places = label_tools.find(outline.sequence_labels, self.labels)
            anchors[:, FACTOR] = np.where(places == label_tools.ABSENT, 1.0, self.factors[places])
        return anchors

    def level_precision(self, rates: Floats, sequence: Windows) -> float:
        """Factors have a gamma law, whose shape each immigrant of a known sequence raises by one."""
        if self.factors is None or not (spread := float(np.var(self.factors))):
            return np.inf
        is_known = sequence.anchors[0, FACTOR] != 1
        return 1 / spread + (float((self.exposure(sequence) * rates).sum()) if is_known else 0.0)

    def new_anchor(self, clock: Clock) -> Floats:
        return np.array([0.0 if self.by_age else clock.relative_to(self.clock)[1], 1.0])

    def at(self, times: Floats, anchors: Floats) -> tuple[None, Floats]:
        """Of the first type."""
        return self.at_events(times, np.zeros(len(times), np.int32), anchors)

    def amounts(self, times: Floats, anchors: Floats) -> Floats:
        """Of the first type."""
        level = self._levels[self.pattern_of_type[0]]
        return np.asarray(level.integral(times + anchors[:, SHIFT]) * anchors[:, FACTOR])[:, None]

    def at_events(self, times: Floats, types: Codes, anchors: Floats) -> tuple[None, Floats]:
        shifted, levels = times + anchors[:, SHIFT], np.empty(len(times))
        for level, rows in self._by_pattern(types):
            levels[rows] = level.at(shifted[rows])
        return None, np.asarray(levels * anchors[:, FACTOR])

    def rates_at(self, rates: Floats, times: Floats, anchors: Floats) -> Floats:
        levels = np.array([level.at(times + anchors[:, SHIFT]) * anchors[:, FACTOR] for level in self._levels])
        return np.asarray(levels[self.pattern_of_type].T * rates)

    def exposure(self, windows: Windows) -> Floats:
        return np.array([[level.total(windows) for level in self._levels]]).take(self.pattern_of_type, axis=1)

    def expected(self, rates: Floats, windows: Windows, rows: Rows) -> Floats:
        shifts, factors = windows.anchors.T
        found = np.empty(len(rows.times))
        for level, chosen in self._by_pattern(rows.types):
            sequences = rows.sequences[chosen]
            at_starts = level.integral(windows.starts + shifts)
            found[chosen] = level.integral(rows.times[chosen] + shifts[sequences]) - at_starts[sequences]
        return np.asarray(found * factors[rows.sequences] * rates[0, rows.types])

    def expected_totals(self, rates: Floats, windows: Windows) -> Floats:
        shifts, factors = windows.anchors.T
        amounts = [
            each.integral(windows.ends + shifts) - each.integral(windows.starts + shifts) for each in self._levels
        ]
        return np.asarray(np.bincount(self.pattern_of_type, rates[0], len(self.patterns)) @ amounts * factors)

    def slope(self, parameter: Parameter, rates: Floats, windows: Windows, rows: Rows, shares: Floats) -> Floats:
        shifted = rows.times + windows.anchors[rows.sequences, SHIFT]
        rate_by_pattern = np.bincount(self.pattern_of_type, rates[0], len(self.patterns))
        slopes = []
        for (level, chosen), rate in zip(self._by_pattern(rows.types), rate_by_pattern, strict=True):
            both_terms = level.pattern.trend_terms, level.pattern.cycle_terms
            gains = [
                np.bincount(cells, shares[chosen], len(terms)) @ terms
                for cells, terms in zip(level.cells(shifted[chosen]), both_terms, strict=True)
            ]
            slopes.append(np.concatenate(gains) - rate * level.total_slopes(windows))
        return np.concatenate(slopes)

    def information(self, n_immigrants: float) -> Values:
        return {"background_coefficients": n_immigrants / 10}  # the mean square of a term is about a tenth

    def breaks(self, start: float, end: float, anchor: Anchor) -> Floats:
        shift = np.asarray(anchor)[SHIFT]
        return np.concatenate([level.breaks(start + shift, end + shift) for level in self._levels]) - float(shift)

    def stretch_rates(self, rates: Floats, edges: Floats, anchor: Anchor) -> Floats:
        shift, factor = np.asarray(anchor)
        amounts = np.diff([level.integral(edges + shift) for level in self._levels], axis=1)
        return np.asarray((np.maximum(amounts, 0) / np.diff(edges))[self.pattern_of_type].T * rates * factor)

    def draw(
        self, rates: Floats, start: float, end: float, anchors: Floats, rng: np.random.Generator, pick: Pick
    ) -> Rows:
        """By thinning, under the rhythm's peak within each cell of the trend. All sequences have one anchor."""
        shift, factor = anchors[0]
        drawn = []
        for number, level in enumerate(self._levels):
            types = np.flatnonzero(self.pattern_of_type == number).astype(np.int32)
            edges = np.clip(np.r_[start, level.pattern.trend_edges - shift, end], start, end)
            bounds = level.trend * level.rhythm.max()
            means = np.outer(bounds * np.diff(edges), rates[0, types]) * factor * len(anchors)
            cells, kinds = np.divmod(pick(means.ravel()), len(types))
            times = rng.uniform(edges[cells], edges[cells + 1])
            is_kept = rng.random(len(times)) * bounds[cells] < level.at(times + shift)
            sequences = rng.integers(len(anchors), size=np.count_nonzero(is_kept), dtype=np.int32)
            drawn.append(Rows(times[is_kept], types[kinds[is_kept]], sequences))
        return Rows.joined(drawn)
