"""The laws from which future marks are drawn."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from pointproc.hawkes.model.marks import Marks
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

QUADRATURE_NODES = 100  # exact to rounding for a weight that is smooth in the magnitude


@saved_as("Empirical", marks="marks", counts="counts")
@dataclass(frozen=True, eq=False)
class Empirical:
    """Future marks are drawn from these `marks`, each as often as `counts` says, or equally often.

    Examples
    --------
    >>> Empirical([5.0, 6.0], counts=[1, 0]).draw(2, np.random.default_rng(0))
    array([5., 5.])
    """

    marks: Any
    counts: Any = None

    def __post_init__(self) -> None:
        # Copies, so that the law does not follow later changes to the caller's arrays.
        object.__setattr__(self, "marks", checks.finite("marks", self.marks))
        object.__setattr__(self, "counts", None if self.counts is None else np.array(self.counts))
        if not self.marks.size:
            raise InputError("An empirical law needs at least one mark.")

    @cached_property
    def _urn(self) -> Floats:
        return np.sort(np.repeat(np.asarray(self.marks, dtype=float), 1 if self.counts is None else self.counts))

    def tallied(self) -> "Empirical":
        """The same law with each mark listed once, which is smaller and forgets the order of the events."""
        return Empirical(*np.unique(self._urn, return_counts=True))

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """`n` independent marks."""
        return rng.choice(self._urn, n)

    def mean_weight(self, marks: Marks) -> float:
        """The mean factor on the influence of a future event."""
        return float(marks.weights(self._urn).mean())


@saved_as("GutenbergRichter", b="b", minimum="minimum", maximum="maximum")
@dataclass(frozen=True)
class GutenbergRichter:
    """Magnitudes with a density that falls as `10^(-b * magnitude)`, from `minimum` up to `maximum`.

    Examples
    --------
    >>> magnitudes = GutenbergRichter(b=1, minimum=3, maximum=9).draw(100_000, np.random.default_rng(0))
    >>> round(float(np.mean(magnitudes > 4)), 2)
    0.1

    References
    ----------
    B. Gutenberg and C. F. Richter (1944). Frequency of earthquakes in California. Bulletin of the Seismological
    Society of America 34(4), 185-188.
    """

    b: float
    minimum: float
    maximum: float

    def __post_init__(self) -> None:
        checks.positive("b", self.b)
        checks.increasing("(minimum, maximum)", [self.minimum, self.maximum])

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """`n` independent marks. An exponential modulo a length is that exponential, cut off at the length."""
        return self.minimum + rng.exponential(1 / (self.b * math.log(10)), n) % (self.maximum - self.minimum)

    def mean_weight(self, marks: Marks) -> float:
        """The mean factor on the influence of a future event."""
        nodes, shares = np.polynomial.legendre.leggauss(QUADRATURE_NODES)
        excess = (nodes + 1) / 2 * (self.maximum - self.minimum)
        return float(np.average(marks.weights(self.minimum + excess), weights=shares * 10 ** (-self.b * excess)))


@saved_as("Pareto", exponent="exponent", minimum="minimum")
@dataclass(frozen=True)
class Pareto:
    """Marks from `minimum` up, with a density that falls as `mark^-exponent`.

    Examples
    --------
    >>> followers = Pareto(exponent=2, minimum=10).draw(100_000, np.random.default_rng(0))
    >>> round(float(np.mean(followers > 100)), 2)
    0.1

    References
    ----------
    A. Clauset, C. R. Shalizi and M. E. J. Newman (2009). Power-law distributions in empirical data. SIAM Review 51(4),
    661-703.
    """

    exponent: float
    minimum: float = 1.0

    def __post_init__(self) -> None:
        checks.positive("exponent - 1", self.exponent - 1)
        checks.positive("minimum", self.minimum)

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """`n` independent marks."""
        return self.minimum * (1 + rng.pareto(self.exponent - 1, n))

    def mean_weight(self, marks: Marks) -> float:
        """The mean factor on the influence of a future event; inf if the tail is too heavy for one."""
        room = self.exponent - 1 - marks.mark_exponent
        if marks.kind == "exp" or room <= 0:
            return math.inf if marks.mark_exponent else 1.0
        return float(marks.weights(np.array([self.minimum]))[0]) * (self.exponent - 1) / room


Law: TypeAlias = Empirical | GutenbergRichter | Pareto
