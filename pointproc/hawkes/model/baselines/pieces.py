"""Baselines that are constant in pieces of time, with a rate for each piece and type."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.outline import Outline
from pointproc.hawkes.model.baselines.base import Anchor, Baseline, Pick, Rows, Windows
from pointproc.hawkes.model.baselines.cycle import Cycle
from pointproc.utils import checks
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

MAX_PIECES = 1000
UNWATCHED = 1e-9  # of the most watched piece's time
MAX_BREAKS = 1_000_000  # changes of piece within one forecast
ROUNDING = 4 * float(np.finfo(float).eps)  # relative error of a time after a change of unit and origin


def shifted(times: Floats, anchors: Floats) -> Floats:
    """Times on the baseline's clock. One that only rounding keeps before an edge gets past it."""
    return np.asarray(times + anchors + ROUNDING * (np.abs(times) + np.abs(anchors)))


class InPieces(Baseline):
    """A baseline whose level is 1 in every piece."""

    def stretch_rates(self, rates: Floats, edges: Floats, anchor: Anchor) -> Floats:
        return self.rates_at(rates, (edges[:-1] + edges[1:]) / 2, np.array([anchor]))


@saved_as("Piecewise", changes="changes", clock="clock")
@dataclass(frozen=True, eq=False)
class Piecewise(InPieces):
    """A rate of its own between the `changes`. The first and the last piece go on for ever.

    Parameters
    ----------
    changes : list of times, or int
        Where the rate changes, or a number of equal pieces of the window.

    Examples
    --------
    >>> from pointproc import Hawkes
    >>> model = Hawkes.from_params([1.0, 3.0], 0.0, 1.0, baseline_form=Piecewise([10]))
    >>> model.forecast(None, [0, 10, 20]).mean.ravel().round(6)
    array([10., 30.])
    """

    changes: Any
    clock: Clock = field(default_factory=Clock, repr=False)  # of the changes; an anchor shifts times onto it

    @property
    def n_pieces(self) -> int:
        return len(self.changes) + 1

    @property
    def title(self) -> str:
        return "piecewise baseline"

    def prepared(self, outline: Outline | None) -> Self:
        clock = self.clock if outline is None else outline.clock
        if isinstance(self.changes, int | np.integer) and outline is not None:
            refuse_above(checks.count("changes", self.changes, 2), MAX_PIECES, "pieces of a baseline")
            return replace(self, changes=np.linspace(*outline.window, self.changes + 1)[1:-1], clock=clock)
        changes = clock.to_numbers(self.changes, "changes")
        if changes.ndim != 1 or not len(changes):
            raise InputError(f"changes must be a list of times at which the baseline changes, but is {self.changes!r}.")
        checks.require_all(np.diff(changes, prepend=-np.inf) > 0, "changes", changes, "increase")
        refuse_above(len(changes) + 1, MAX_PIECES, "pieces of a baseline")
        return replace(self, changes=changes, clock=clock)

    def new_anchor(self, clock: Clock) -> float:
        return clock.relative_to(self.clock)[1]

    def at(self, times: Floats, anchors: Floats) -> tuple[Codes, None]:
        return np.searchsorted(self.changes, shifted(times, anchors), side="right").astype(np.int32), None

    def amounts(self, times: Floats, anchors: Floats) -> Floats:
        return np.clip((times + anchors)[:, None], np.r_[-np.inf, self.changes], np.r_[self.changes, np.inf])

    def time_at(self, amounts: Floats, pieces: Codes, anchors: Floats, start: float, end: float) -> Floats:
        return amounts - anchors

    def breaks(self, start: float, end: float, anchor: Anchor) -> Floats:
        return np.asarray(self.changes - anchor)


@saved_as("Periodic", period="period", pieces="pieces", clock="clock", lead="lead")
@dataclass(frozen=True, eq=False)
class Periodic(InPieces):
    """A rate for each of `pieces` equal parts of a repeating `period`.

    Periods count from time 0; for date-times, from midnight before a Monday, by the local clock of their zone.

    Parameters
    ----------
    period : float or duration
    pieces : int

    Examples
    --------
    >>> from pointproc import Hawkes
    >>> model = Hawkes.from_params([1.0, 3.0], 0.0, 1.0, baseline_form=Periodic(24, pieces=2))
    >>> model.forecast(None, [0, 12, 48]).mean.ravel().round(6)
    array([12., 84.])
    """

    period: Any
    pieces: int = 24
    clock: Clock = field(default_factory=Clock, repr=False)
    lead: float = field(default=0.0, repr=False)  # see `Cycle`

    @property
    def n_pieces(self) -> int:
        return self.pieces

    @property
    def title(self) -> str:
        return "periodic baseline"

    @property
    def _width(self) -> float:
        return float(self.period / self.pieces)

    def prepared(self, outline: Outline | None) -> Self:
        clock = self.clock if outline is None else outline.clock
        refuse_above(checks.count("pieces", self.pieces, 2), MAX_PIECES, "pieces of a baseline")
        period = float(checks.positive("period", clock.to_numbers(self.period, "period")))
        if outline is None:
            return replace(self, period=period)
        return replace(self, period=period, clock=clock, lead=Cycle.on(clock, period).lead)

    @property
    def _cycle(self) -> Cycle:
        return Cycle(self.period, self.clock, self.lead)

    def new_anchor(self, clock: Clock) -> float:
        shift = clock.relative_to(self.clock)[1]
        return shift if self.clock.zone else float(shift % self.period)  # whole periods would only cost digits

    def at(self, times: Floats, anchors: Floats) -> tuple[Codes, None]:
        pieces = (self._cycle.phases(times + anchors) / self._width).astype(np.int32)
        return np.minimum(pieces, self.pieces - 1), None

    def amounts(self, times: Floats, anchors: Floats) -> Floats:
        def by_reading(readings: Floats) -> Floats:
            turns, phases = np.divmod(readings[:, None], self.period)
            in_this_turn = np.clip(phases - self._width * np.arange(self.pieces), 0, self._width)
            return np.asarray(turns * self._width + in_this_turn)

        return self._cycle.integral(by_reading, times + anchors)

    def exposure(self, windows: Windows) -> Floats:
        """A piece that only rounding lets a window reach, such as the hour before a market opens, is unwatched."""
        exposure = super().exposure(windows)
        return np.where(exposure > UNWATCHED * exposure.max(), exposure, 0)

    def time_at(self, amounts: Floats, pieces: Codes, anchors: Floats, start: float, end: float) -> Floats:
        """Without a zone."""
        turns, rest = np.divmod(amounts, self._width)
        return np.asarray(turns * self.period + pieces * self._width + rest - anchors - self.lead)

    def draw(
        self, rates: Floats, start: float, end: float, anchors: Floats, rng: np.random.Generator, pick: Pick
    ) -> Rows:
        """From one change of clocks to the next. All sequences have one anchor."""
        changes, shifts = self._cycle.shifts(start + anchors[0], end + anchors[0])
        edges = np.r_[start, changes - anchors[0], end]
        stretches = zip(edges[:-1], edges[1:], shifts, strict=True)
        return Rows.joined(
            [
                Baseline.draw(Periodic(self.period, self.pieces, lead=shift), rates, first, last, anchors, rng, pick)
                for first, last, shift in stretches
            ]
        )

    def breaks(self, start: float, end: float, anchor: Anchor) -> Floats:
        refuse_above((end - start) / self._width, MAX_BREAKS, "changes of the baseline", "Shorten the forecast.")
        shift = float(anchor)
        return (
            self._cycle.crossings(self._width * np.arange(self.pieces, dtype=float), start + shift, end + shift) - shift
        )
