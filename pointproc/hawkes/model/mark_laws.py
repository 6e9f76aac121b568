"""The laws from which future marks are drawn."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np

from pointproc.hawkes.model.marks import Marks
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError, InputTypeError

QUADRATURE_NODES = 100  # exact to rounding for a weight that is smooth in the magnitude
MOST_STEPS = 2000  # across a tail; finer rounding does not change a mean


@cache
def _quadrature() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(QUADRATURE_NODES)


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

    def falloff(self, marks: Floats) -> Floats:
        """The chance of these marks or more, if there were no maximum."""
        return np.asarray(10 ** (-self.b * (marks - self.minimum)))

    def nodes(self) -> tuple[Floats, Floats]:
        """Marks and their shares, over which a smooth function has its mean."""
        nodes, shares = _quadrature()
        marks = self.minimum + (nodes + 1) / 2 * (self.maximum - self.minimum)
        return marks, shares * self.falloff(marks)

    def mean_weight(self, marks: Marks) -> float:
        """The mean factor on the influence of a future event."""
        return _mean_weight(marks, *self.nodes())


@saved_as("Pareto", exponent="exponent", minimum="minimum", maximum="maximum")
@dataclass(frozen=True)
class Pareto:
    """Marks from `minimum` up to any `maximum`, with a density that falls as `mark^-exponent`.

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
    maximum: float | None = None

    def __post_init__(self) -> None:
        checks.positive("exponent - 1", self.exponent - 1)
        checks.positive("minimum", self.minimum)
        if self.maximum is not None:
            checks.increasing("(minimum, maximum)", [self.minimum, self.maximum])

    def _of_logs(self, maximum: float) -> GutenbergRichter:
        return GutenbergRichter((self.exponent - 1) / math.log(10), math.log(self.minimum), math.log(maximum))

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """`n` independent marks."""
        if self.maximum is not None:
            return np.exp(self._of_logs(self.maximum).draw(n, rng))
        return self.minimum * (1 + rng.pareto(self.exponent - 1, n))

    def falloff(self, marks: Floats) -> Floats:
        """The chance of these marks or more, if there were no maximum."""
        return np.asarray((marks / self.minimum) ** (1 - self.exponent))

    def nodes(self) -> tuple[Floats, Floats]:
        """Marks and their shares, over which a smooth function has its mean. It needs a `maximum`."""
        assert self.maximum is not None
        logs, shares = self._of_logs(self.maximum).nodes()
        return np.exp(logs), shares

    def mean_weight(self, marks: Marks) -> float:
        """The mean factor on the influence of a future event; inf if the tail is too heavy for one."""
        if self.maximum is not None:
            return _mean_weight(marks, *self.nodes())
        room = self.exponent - 1 - marks.mark_exponent
        if marks.kind == "exp" or room <= 0:
            return math.inf if marks.mark_exponent else 1.0
        return float(marks.weights(np.array([self.minimum]))[0]) * (self.exponent - 1) / room


@saved_as("Tailed", body="body", tail="tail", tail_share="tail_share", step="step")
@dataclass(frozen=True, eq=False)
class Tailed:
    """Observed marks up to a threshold, and a law beyond it. This is what the default fit learns.

    Parameters
    ----------
    body : Empirical
    tail : GutenbergRichter or Pareto
        With a `maximum`.
    tail_share : float
        The chance that a mark comes from the tail.
    step : float
        If not 0, the tail's marks are rounded to multiples of this, as the observed ones were.

    Examples
    --------
    >>> law = Tailed(Empirical([3.8, 3.9]), GutenbergRichter(b=1, minimum=3.95, maximum=9), 0.5, step=0.1)
    >>> round(float(np.mean(law.draw(100_000, np.random.default_rng(0)) >= 5)), 2), law.maximum
    (0.05, 9.0)
    """

    body: Empirical
    tail: GutenbergRichter | Pareto
    tail_share: float
    step: float = 0.0

    def __post_init__(self) -> None:
        if not (isinstance(self.body, Empirical) and isinstance(self.tail, GutenbergRichter | Pareto)):
            raise InputTypeError("Tailed needs an Empirical body, and a GutenbergRichter or Pareto tail.")
        if self.tail.maximum is None or not 0 <= self.tail_share <= 1:
            raise InputError("Tailed needs a tail with a maximum, and a tail_share from 0 to 1.")
        checks.non_negative("step", self.step)

    @property
    def maximum(self) -> float:
        """The upper limit of the tail."""
        assert self.tail.maximum is not None
        return float(self.tail.maximum)

    def _rounded(self, marks: Floats) -> Floats:
        # Dividing by 10 gives the floats that a catalogue's text does, which multiplying by 0.1 does not.
        return np.minimum(np.round(marks / self.step) / (1 / self.step), self.maximum) if self.step else marks

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """`n` independent marks."""
        marks, is_tail = self.body.draw(n, rng), rng.random(n) < self.tail_share
        marks[is_tail] = self._rounded(self.tail.draw(int(is_tail.sum()), rng))
        return marks

    @cached_property
    def _tail_nodes(self) -> tuple[Floats, Floats]:
        """Where the steps are coarse enough to matter, the marks that the tail rounds to."""
        low, high = self.tail.minimum, self.maximum
        if not high - low < MOST_STEPS * self.step:
            return self.tail.nodes()
        marks = np.arange(round(low / self.step), round(high / self.step) + 1) * self.step
        edges = np.r_[marks - self.step / 2, high].clip(low, high)
        return marks.clip(max=high), -np.diff(self.tail.falloff(edges))

    def mean_weight(self, marks: Marks) -> float:
        """The mean factor on the influence of a future event."""
        of_tail = _mean_weight(marks, *self._tail_nodes)
        return (1 - self.tail_share) * self.body.mean_weight(marks) + self.tail_share * of_tail


def _mean_weight(effect: Marks, marks: Floats, shares: Floats) -> float:
    return float(np.average(effect.weights(marks), weights=shares))


Law: TypeAlias = Empirical | GutenbergRichter | Pareto | Tailed
