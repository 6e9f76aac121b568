"""Marks: how one scales its event's influence, and the laws from which future ones are drawn."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class Marks:
    """An event weighs exp(mark_exponent * (mark - reference)) if `kind` is "exp", else (mark / reference)^..."""

    kind: str
    mark_exponent: float
    reference: float

    @property
    def values(self) -> dict[str, Any]:
        return {"mark_exponent": self.mark_exponent}

    def sizes(self, marks: Floats | None) -> Floats:
        """The log weight for an exponent of 1; 0 for a mark of 0 under a power, which weighs nothing."""
        if marks is None:
            raise InputError(f"marks={self.kind!r} needs events with marks: give Events(..., marks=) or --mark.")
        if self.kind == "exp":
            return marks - self.reference
        if marks.min(initial=0) < 0:
            raise InputError(f'marks must not be negative with marks="power", but the least is {marks.min():g}.')
        return np.log(np.where(marks > 0, marks / self.reference, 1.0))

    def weights(self, marks: Floats | None) -> Floats:
        logs = self.mark_exponent * self.sizes(marks)
        if logs.max(initial=0) > 400:
            raise InputError(
                f"A mark gives its event a weight of exp({logs.max():.0f}), which is too large to compute with. "
                'For counts, such as followers, use marks="power".'
            )
        weights = np.exp(logs, out=logs)
        return weights if self.kind == "exp" else np.multiply(weights, marks != 0, out=weights)


def extremes(marks: Floats) -> Floats:
    """The least mark, the least above 0 and the greatest: those that weigh least and most, whatever the exponent."""
    return np.array([marks.min(), marks.min(where=marks > 0, initial=marks.max()), marks.max()])


@dataclass(frozen=True, eq=False)
class Empirical:
    """Future marks are drawn from these `marks`, each as often as `counts` says, or equally often."""

    marks: Any
    counts: Any = None

    def __post_init__(self) -> None:
        if not checks.finite("marks", self.marks).size:
            raise InputError("An empirical law needs at least one mark.")

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.choice(self._urn, n)

    @cached_property
    def _urn(self) -> Floats:
        return np.sort(np.repeat(np.asarray(self.marks, dtype=float), 1 if self.counts is None else self.counts))

    def mean_weight(self, marks: Marks) -> float:
        return float(marks.weights(self._urn).mean())


@dataclass(frozen=True)
class GutenbergRichter:
    """Magnitudes with a density that falls as 10^(-b * magnitude), from `minimum` up to `maximum`."""

    b: float
    minimum: float
    maximum: float

    def __post_init__(self) -> None:
        checks.positive("b", self.b)
        checks.increasing("(minimum, maximum)", [self.minimum, self.maximum])

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self.minimum + rng.exponential(1 / (self.b * math.log(10)), n) % (self.maximum - self.minimum)

    def mean_weight(self, marks: Marks) -> float:
        nodes, shares = np.polynomial.legendre.leggauss(100)
        above = (nodes + 1) / 2 * (self.maximum - self.minimum)
        return float(np.average(marks.weights(self.minimum + above), weights=shares * 10 ** (-self.b * above)))


@dataclass(frozen=True)
class Pareto:
    """Marks from `minimum` up, with a density that falls as mark^-exponent."""

    exponent: float
    minimum: float = 1.0

    def __post_init__(self) -> None:
        checks.positive("exponent - 1", self.exponent - 1)
        checks.positive("minimum", self.minimum)

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self.minimum * (1 + rng.pareto(self.exponent - 1, n))

    def mean_weight(self, marks: Marks) -> float:
        room = self.exponent - 1 - marks.mark_exponent
        if marks.kind == "exp" or room <= 0:
            return math.inf if marks.mark_exponent else 1.0
        return float(marks.weights(np.array([self.minimum]))[0]) * (self.exponent - 1) / room


Law: TypeAlias = Empirical | GutenbergRichter | Pareto
