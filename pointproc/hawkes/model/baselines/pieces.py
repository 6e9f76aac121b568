"""Baselines that are constant in pieces of time, with a rate for each piece and type."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.outline import Outline
from pointproc.hawkes.model.baselines.base import Baseline
from pointproc.utils import checks
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above
from pointproc.utils.units import DAY, UNITS

MAX_PIECES = 1000
MAX_BREAKS = 1_000_000  # changes of piece within one forecast
ROUNDING = 4 * np.finfo(float).eps  # relative error of a time after a change of unit and origin
FIRST_MONDAY = 4 * DAY  # of 1970


def _shifted(times: Floats, anchors: Floats) -> Floats:
    """Times on the baseline's clock. One that only rounding keeps before an edge gets past it."""
    return times + anchors + ROUNDING * (np.abs(times) + np.abs(anchors))


class InPieces(Baseline):
    """A baseline whose level is 1 in every piece."""

    def stretch_rates(self, rates: Floats, edges: Floats, anchor: float) -> Floats:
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
        return np.searchsorted(self.changes, _shifted(times, anchors), side="right").astype(np.int32), None

    def amounts(self, times: Floats, anchors: Floats) -> Floats:
        return np.clip((times + anchors)[:, None], np.r_[-np.inf, self.changes], np.r_[self.changes, np.inf])

    def time_at(self, amounts: Floats, pieces: Codes, anchors: Floats, start: float, end: float) -> Floats:
        return amounts - anchors

    def breaks(self, start: float, end: float, anchor: float) -> Floats:
        return np.asarray(self.changes - anchor)


@saved_as("Periodic", period="period", pieces="pieces", clock="clock")
@dataclass(frozen=True, eq=False)
class Periodic(InPieces):
    """A rate for each of `pieces` equal parts of a repeating `period`.

    Periods count from time 0; for date-times, from midnight UTC before a Monday.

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
    clock: Clock = field(default_factory=Clock, repr=False)  # whose time 0 starts a period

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
        return replace(self, period=period, clock=Clock(None if clock.origin is None else FIRST_MONDAY, clock.unit))

    def new_anchor(self, clock: Clock) -> float:
        if clock.origin is None or self.clock.origin is None or self.clock.unit is None:
            return 0.0
        unit = UNITS[self.clock.unit]  # in floats, the decades between the origins would cost digits
        return float((clock.origin - self.clock.origin) % Fraction(self.period * unit) / unit)

    def at(self, times: Floats, anchors: Floats) -> tuple[Codes, None]:
        pieces_so_far = np.floor(_shifted(times, anchors) / self._width).astype(np.int64)
        return (pieces_so_far % self.pieces).astype(np.int32), None

    def amounts(self, times: Floats, anchors: Floats) -> Floats:
        cycles, phase = np.divmod((times + anchors)[:, None], self.period)
        in_this_cycle = np.clip(phase - self._width * np.arange(self.pieces), 0, self._width)
        return np.asarray(cycles * self._width + in_this_cycle)

    def time_at(self, amounts: Floats, pieces: Codes, anchors: Floats, start: float, end: float) -> Floats:
        cycles, rest = np.divmod(amounts, self._width)
        return np.asarray(cycles * self.period + pieces * self._width + rest - anchors)

    def breaks(self, start: float, end: float, anchor: float) -> Floats:
        refuse_above((end - start) / self._width, MAX_BREAKS, "changes of the baseline", "Shorten the forecast.")
        pieces_so_far = np.arange(np.ceil((start + anchor) / self._width), (end + anchor) / self._width)
        return np.asarray(self._width * pieces_so_far - anchor)
