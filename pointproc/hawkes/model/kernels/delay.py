"""Kernels with a delay. They would be ill-conditioned as sums of exponentials, and reduce to splines instead."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from pointproc.hawkes.model.kernels.base import Kernel, Terms
from pointproc.hawkes.model.kernels.spline import Spline
from pointproc.hawkes.model.parameters import Parameter
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

CHECKED_PLACES = 9  # in each piece, at which a kernel must not be negative


class Delay(Kernel):
    """A kernel that is given by its curve, and ends.

    To add one, write it as a `Kernel`, but in place of `terms` define `knots` and `curve`. Between two knots the curve
    is taken as the polynomial of degree 7 through it, so they should be about a standard deviation apart, or less where
    it bends sharply. The curve is scaled to integrate to 1. The cost for each event grows with the number of knots, and
    not with the number of events within reach.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from pointproc.hawkes.kernels import Duration
    >>> @dataclass(frozen=True)
    ... class Arch(Delay):
    ...     length: float | None = None
    ...     parameters = (Duration("length"),)
    ...
    ...     def knots(self):
    ...         return np.linspace(0, self.length, 3)
    ...
    ...     def curve(self, lags):
    ...         return (lags * (self.length - lags)) ** 2
    >>> Arch(2.0).cumulative([1, 2]).round(3)
    array([0.5, 1. ])
    """

    order: ClassVar[int] = 8  # coefficients of each polynomial
    scan_ratio = 2.2  # the likelihood has narrower peaks in a delay than in a decay

    @abstractmethod
    def knots(self) -> ArrayLike:
        """Rising lags, outside which the kernel is 0."""

    @abstractmethod
    def curve(self, lags: Floats) -> Floats:
        """The density at these lags, but for a constant factor. With several slots, [lag, slot]."""

    def spline_on(self, knots: Floats) -> Spline:
        """The density as polynomials between these knots, which are this kernel's or those of one very like it."""
        spline = self.unscaled_on(knots)
        return spline.scaled(1 / spline.masses)

    def unscaled_on(self, knots: Floats) -> Spline:
        """The same of the `curve`."""
        return Spline.through(self.curve, knots, self.order)

    @cached_property
    def spline(self) -> Spline:
        return self.spline_on(np.array(self.knots(), dtype=float))

    def spline_derivative(self, parameter: Parameter) -> Spline:
        """By central differences, on this kernel's own knots."""
        above, below, distance = self.nudged(parameter)
        knots = self.spline.knots
        return Spline(knots, (above.spline_on(knots).coefficients - below.spline_on(knots).coefficients) / distance)

    def terms(self, span: float) -> Terms:
        raise InputError(f"This needs a kernel that is a sum of exponentials, and a {self.title} is none.")

    def lasts_until(self, span: float) -> float:
        return self.spline.reach

    def slot_integrals(self, lags: Floats, span: float) -> Floats:
        return self.spline.integral(lags)

    def around(self, lag: float, width: float, names: list[str]) -> Self:
        """This kernel with these parameters at a start for a peak at this lag."""
        return self.at_time_scale(1 / lag, names)

    def check(self, span: float) -> None:
        name = type(self).__name__
        self.require_values()
        knots = checks.non_negative(f"{name}'s knots", checks.increasing(f"{name}'s knots", self.knots()))
        spline = self.unscaled_on(knots)
        lags = np.linspace(knots[:-1], knots[1:], CHECKED_PLACES).ravel()
        values = checks.finite(f"{name}'s curve", spline.at(lags))
        is_negative = (values < -1e-9 * values.max(axis=0)).any(axis=1)
        if is_negative.any():
            raise InputError(
                f"{name} must not be negative, but is at a lag of {lags[is_negative].min():.3g}. If its curve is not, "
                "it needs more knots there."
            )
        checks.positive(f"The integral of {name}'s curve", spline.masses)

    def is_mixture(self, span: float) -> bool:
        return False

    @cached_property
    def _overall(self) -> Spline:
        """The mean of the slots."""
        return self.spline.mixed(np.full(self.n_slots, 1 / self.n_slots))

    def draw_lags(self, n: int, longest: float, rng: np.random.Generator) -> Floats:
        return self._overall.lags_of(np.zeros(n, np.int64), rng.random(n) * self.cumulative(longest))

    def density(self, lags: ArrayLike) -> Floats:
        return np.maximum(self._overall.at(checks.non_negative("lags", lags))[..., 0], 0)

    def cumulative(self, lags: ArrayLike) -> Floats:
        return self._overall.integral(checks.non_negative("lags", lags))[..., 0]

    def median_lag(self) -> float:
        return self._overall.quantile(0.5)
