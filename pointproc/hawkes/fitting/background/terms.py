"""The terms of which a log background is made, each with the gain in nats that it must bring.

A price is BIC's for the term's coefficients, in units of half the log of the number of events, plus about the log of
the number of terms like it among which it was picked. So chance alone buys a term in about one fit in two hundred.

A smooth term's fields may be arrays. It then stands for a whole family, and its columns have an axis for the members.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from pointproc.hawkes.fitting.background.grid import DAYS_IN_WEEK, Axis, Grid
from pointproc.hawkes.fitting.prices import SLOWEST_KERNEL
from pointproc.utils.checks import Floats
from pointproc.utils.units import in_words

ENTRY_PRICE = 1.5  # nats for leaving the constant background at all
SURGE_UNITS = 3  # added to the price of what is as short as a burst of children
OUTAGE = np.log(0.1)  # a level below this share of the usual one is called so

EVERY_DAY, WORKDAYS, WEEKEND = (0, 1, 2, 3, 4, 5, 6), (0, 1, 2, 3, 4), (5, 6)
SETS_OF_DAYS = (EVERY_DAY, WORKDAYS, WEEKEND, *((day,) for day in EVERY_DAY))
PRICE_OF_DAYS = {7: 0.0, 5: 1.0, 2: 1.0, 1: 3.0}  # by their number

DEGREES = np.arange(1, 9)
HARMONICS = np.arange(1, 11)
SHAPE_UNIT = 1.1  # about AIC's price
TREND_SHAPE_UNIT = 2.5  # dearer, since a trend does not recur: wiggles would follow the noise of small samples
WEEK_HARMONICS = np.arange(1, 4)
BUMPS = np.array([(step / parts, 1 / parts) for parts in (8, 16, 32) for step in range(parts + 1)]).T  # centres, widths
POLES = np.array([-1e-4, -1e-3, -0.01, -0.1, 1.01, 1.1])  # in shares of the span
WAVE_STEP = 0.5  # turns within the span, between the waves that are proposed
CELLS_IN_WAVE = 6  # the fewest of the trend's cells that can show one


@dataclass(frozen=True)
class Term(ABC):
    axis: ClassVar[Axis]

    @abstractmethod
    def columns(self, grid: Grid) -> Floats:
        """[cell, coefficient], after any axis for the members of a family."""

    @abstractmethod
    def price(self, unit: float) -> Any:
        """In nats, for each member."""

    def price_beside(self, others: Sequence["Term"], unit: float) -> Any:
        """The price in a background that has these terms already. A trend makes no rhythm cheaper, nor the reverse."""
        opens_second_axis = bool(others) and all(other.axis is not self.axis for other in others)
        return self.price(unit) + ENTRY_PRICE * opens_second_axis

    def word(self, grid: Grid, coefficient: float) -> str:
        """How a summary names it."""
        return "a smooth trend"

    def is_aftermath(self, coefficient: float) -> bool:
        """Whether it falls steeply from the start, as the children of one great event there would."""
        return False

    def neighbours(self) -> list[Self]:
        """Terms of the same price that might suit better."""
        return []

    def member(self, position: int) -> Self:
        """One term of a family."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return replace(self, **{name: v[position].item() for name, v in values.items() if isinstance(v, np.ndarray)})


def _gaussian(distances: Floats, widths: Floats | float) -> Floats:
    return np.asarray(np.exp(-np.square(distances / np.asarray(widths)[..., None]) / 2)[..., None])


def _waves(turns: Floats) -> Floats:
    return np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)], axis=-1)


@dataclass(frozen=True)
class Curve(Term):
    """A smooth term that spans the whole trend, and so cannot follow one burst."""

    axis = Axis.TREND

    def price_beside(self, others: Sequence[Term], unit: float) -> Any:
        """Once there is a smooth trend, its finer shape comes cheap, as a rhythm's does."""
        is_cheap = any(other.axis is Axis.TREND and not isinstance(other, Box) for other in others)
        return super().price_beside(others, min(unit, TREND_SHAPE_UNIT) if is_cheap else unit)


@dataclass(frozen=True)
class Polynomial(Curve):
    """Legendre's, over the span."""

    degree: Any

    def columns(self, grid: Grid) -> Floats:
        by_degree = np.polynomial.legendre.legvander(2 * grid.positions - 1, int(np.max(self.degree))).T
        return np.asarray(by_degree[self.degree][..., None])

    def price(self, unit: float) -> Any:
        return unit + self.degree / 2


@dataclass(frozen=True)
class Gaussian(Term):
    centre: Any
    width: Any

    def price(self, unit: float) -> Any:
        return unit + 2 - np.log(self.width)

    def neighbours(self) -> list[Self]:
        moved = [replace(self, centre=self.centre + sign * self.width / 4) for sign in (1, -1)]
        return moved + [replace(self, width=self.width * factor) for factor in (0.75, 1 / 0.75)]


@dataclass(frozen=True)
class Bump(Gaussian):
    """Placed in shares of the span."""

    axis = Axis.TREND

    def columns(self, grid: Grid) -> Floats:
        return _gaussian(np.subtract.outer(self.centre, grid.positions), self.width)


@dataclass(frozen=True)
class Wave(Term):
    """So many turns within the span, such as the seasons of several years."""

    turns: Any
    axis = Axis.TREND

    def columns(self, grid: Grid) -> Floats:
        return _waves(np.multiply.outer(self.turns, grid.positions - 0.5))  # neighbours agree in the middle

    def price(self, unit: float) -> Any:
        return np.full(np.shape(self.turns), 2 * unit + 8)  # above a rhythm of the same period, which can be forecast

    def neighbours(self) -> list[Self]:
        return [replace(self, turns=self.turns + change) for change in (WAVE_STEP / 4, -WAVE_STEP / 4)]


@dataclass(frozen=True)
class Power(Curve):
    """The logarithm of the distance from a `pole` outside the span, such as for a ramp from 0 or a fading burst."""

    pole: Any

    def columns(self, grid: Grid) -> Floats:
        return np.asarray(np.log(np.abs(np.subtract.outer(self.pole, grid.positions)))[..., None])

    def price(self, unit: float) -> Any:
        return np.full(np.shape(self.pole), unit + 2)

    def is_aftermath(self, coefficient: float) -> bool:
        return bool(-SLOWEST_KERNEL < self.pole < 0 and coefficient < 0)

    def neighbours(self) -> list[Self]:
        end = 0 if self.pole < 0 else 1
        return [replace(self, pole=end + (self.pole - end) * factor) for factor in (1 / 4, 4)]


@dataclass(frozen=True)
class CycleTerm(Term):
    axis = Axis.CYCLE

    @property
    def is_weekly(self) -> bool:
        return True

    @property
    def shapes_most_days(self) -> bool:
        return not self.is_weekly

    def word(self, grid: Grid, coefficient: float) -> str:
        assert grid.rhythm is not None
        if grid.rhythm.is_calendar:
            return "a weekly rhythm" if self.is_weekly else "a daily rhythm"
        period = grid.rhythm.day * (grid.n_days if self.is_weekly else 1)
        return f"a rhythm with a period of {in_words(period, grid.outline.clock.unit)}"


def has_daily_shape(terms: Sequence[Term]) -> bool:
    """Whether one of them varies with the hour on most days."""
    return any(isinstance(term, CycleTerm) and term.shapes_most_days for term in terms)


def _on_days(days: tuple[int, ...], by_slot: Floats, grid: Grid) -> Floats:
    """Columns [..., slot, coefficient] as [..., cell, coefficient], with 0 on the other days."""
    none = np.zeros(by_slot.shape)
    return np.concatenate([by_slot if day in days else none for day in range(grid.n_days)], axis=-2)


@dataclass(frozen=True)
class Harmonic(CycleTerm):
    """So many turns in a day, on some days of the week."""

    order: Any
    days: tuple[int, ...]

    @property
    def is_weekly(self) -> bool:
        return self.days != EVERY_DAY

    def columns(self, grid: Grid) -> Floats:
        return _on_days(self.days, _waves(np.multiply.outer(self.order, grid.middles(Axis.CYCLE))), grid)

    def price(self, unit: float) -> Any:
        return 2 * unit + (self.order - 1) / 4 + PRICE_OF_DAYS[len(self.days)]

    def price_beside(self, others: Sequence[Term], unit: float) -> Any:
        """Once there is a rhythm, its finer shape comes cheap: what is left out of it would pass for children."""
        is_cheap = not self.is_weekly and has_daily_shape(others)
        return super().price_beside(others, min(unit, SHAPE_UNIT) if is_cheap else unit)


@dataclass(frozen=True)
class Peak(Gaussian, CycleTerm):
    """Around one time of each day, in shares of a day."""

    @property
    def is_weekly(self) -> bool:
        return False

    def columns(self, grid: Grid) -> Floats:
        distances = (np.subtract.outer(self.centre, grid.middles(Axis.CYCLE)) + 0.5) % 1 - 0.5
        return _on_days(EVERY_DAY, _gaussian(distances, self.width), grid)


@dataclass(frozen=True)
class WeekHarmonic(CycleTerm):
    """So many turns in a week."""

    order: Any

    def columns(self, grid: Grid) -> Floats:
        weeks = (np.arange(grid.n_days)[:, None] + grid.middles(Axis.CYCLE)).ravel() / DAYS_IN_WEEK
        return _waves(np.multiply.outer(self.order, weeks))

    def price(self, unit: float) -> Any:
        return 2 * unit + self.order / 2


@dataclass(frozen=True)
class Box(Term):
    """A level of its own from `start` to `end`."""

    start: float
    end: float

    @property
    def inner_edges(self) -> list[str]:
        """The fields that the data place."""
        return ["start", "end"]

    def holds(self, places: Floats) -> Floats:
        """1 for the places within it, and 0 for the others. On a cycle it may wrap around."""
        after_start, before_end = places >= self.start, places < self.end
        return np.asarray(after_start & before_end if self.start < self.end else after_start | before_end, dtype=float)

    def spread(self, by_place: Floats, grid: Grid) -> Floats:
        """A figure for each of the trend's cells, or for each slot of a day, on the cells that the box can reach."""
        return by_place

    def columns(self, grid: Grid) -> Floats:
        return self.spread(self.holds(grid.middles(self.axis)), grid)[:, None]


@dataclass(frozen=True)
class Step(Box):
    """From `start` on. Close to an end of the span, it is a short surge if the level is higher there."""

    is_short_surge: bool = False
    axis = Axis.TREND

    @property
    def inner_edges(self) -> list[str]:
        return ["start"]

    def price(self, unit: float) -> float:
        return (2 + SURGE_UNITS if self.is_short_surge else 2) * unit + 1

    def word(self, grid: Grid, coefficient: float) -> str:
        return f"a step {'up' if coefficient > 0 else 'down'} at {_moment(grid, self.start)}"


@dataclass(frozen=True)
class Spell(Box):
    """An outage, a lull or a surge. A short surge is what excitation looks like, so it costs more."""

    is_short_surge: bool
    axis = Axis.TREND

    def price(self, unit: float) -> float:
        return (3 + SURGE_UNITS if self.is_short_surge else 3) * unit + 1

    def word(self, grid: Grid, coefficient: float) -> str:
        kind = "a surge" if coefficient > 0 else "an outage" if coefficient < OUTAGE else "a lull"
        return f"{kind} from {_moment(grid, self.start)} to {_moment(grid, self.end)}"


@dataclass(frozen=True)
class Hours(Box, CycleTerm):
    """The same hours, as shares of a day, on some days of the week; or the whole of those days."""

    days: tuple[int, ...]

    @property
    def is_weekly(self) -> bool:
        return self.days != EVERY_DAY

    @property
    def inner_edges(self) -> list[str]:
        return [] if (self.start, self.end) == (0, 1) else ["start", "end"]

    @property
    def shapes_most_days(self) -> bool:
        return bool(self.inner_edges) and self.days in (EVERY_DAY, WORKDAYS)

    def spread(self, by_place: Floats, grid: Grid) -> Floats:
        return _on_days(self.days, by_place[:, None], grid)[:, 0]

    def price(self, unit: float) -> float:
        if not self.inner_edges:
            return unit + PRICE_OF_DAYS[len(self.days)]
        return 2 * unit + 2 + 2 * PRICE_OF_DAYS[len(self.days)]  # a few days' bursts can coincide by chance


def _moment(grid: Grid, time: float) -> str:
    return f"the age of {time:.4g}" if grid.by_age else grid.outline.clock.show_roughly(time, grid.span)


def smooth_families(grid: Grid) -> list[Term]:
    """All the smooth terms that the grid can show."""
    most_turns = min(np.diff(grid.trend_edges).max() ** -1 * grid.span / CELLS_IN_WAVE, 24)
    families: list[Term] = [Polynomial(DEGREES), Bump(*BUMPS), Wave(np.arange(1, most_turns, WAVE_STEP))]
    families.append(Power(POLES))
    if len(grid.slot_edges) > 2:
        families += [Harmonic(HARMONICS, EVERY_DAY), Peak(*BUMPS)]
    if grid.n_days > 1:
        families.append(WeekHarmonic(WEEK_HARMONICS))
    if grid.n_days > 1 and len(grid.slot_edges) > 2:
        families.append(Harmonic(HARMONICS[:3], WEEKEND))
    return families
