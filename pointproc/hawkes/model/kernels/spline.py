"""Functions of the lag that are polynomials between knots: what a kernel with a delay reduces to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pointproc._ext import splines
from pointproc.utils.checks import Floats, Ints

PLACES_IN_PIECE = 33  # at which a polynomial's greatest value is looked for
CEILING_MARGIN = 1.05  # between so many Chebyshev points, a polynomial of degree 7 rises by less than this factor


def chebyshev_points(n: int) -> Floats:
    """From -1 to 1. They include the ends, so polynomials through them join up."""
    return -np.cos(np.linspace(0, np.pi, n))


def b_splines(knots: Floats, degree: int, points: Floats) -> Floats:
    """[point, function]: the B-splines that sum to 1 from the first knot to the last, by de Boor's recursion."""
    padded = np.concatenate([np.full(degree, knots[0]), knots, np.full(degree, knots[-1])])
    pieces = np.searchsorted(knots[1:-1], points, side="right")
    values = np.eye(len(padded) - 1)[pieces + degree]
    for level in range(1, degree + 1):
        widths = padded[level:] - padded[:-level]
        rising = np.divide(points[:, None] - padded[:-level], widths, out=np.zeros(values.shape), where=widths > 0)
        values = (rising * values)[:, :-1] + ((1 - rising) * values)[:, 1:]
    return values


@cache
def _interpolation(order: int) -> tuple[Floats, Floats]:
    """Places from 0 to 1, and the matrix that turns the values there into coefficients."""
    points = chebyshev_points(order)
    return (points + 1) / 2, np.asarray(np.linalg.inv(np.vander(points, increasing=True)).T, dtype=float)


@dataclass(frozen=True, eq=False)
class Spline:
    """One function for each slot. All are 0 before the first of the `knots` and after the last.

    `coefficients[piece, slot, power]` are those of a polynomial in x, which runs from -1 to 1 over the piece.

    Examples
    --------
    >>> ramp = Spline.through(lambda lags: 2 * lags[:, None], np.array([0, 0.5, 1]), order=2)
    >>> ramp.integral(np.array([0.5, 3.0])).ravel().round(6)
    array([0.25, 1.  ])
    """

    knots: Floats
    coefficients: Floats

    @classmethod
    def through(cls, curves: Callable[[Floats], Floats], knots: Floats, order: int) -> "Spline":
        """The polynomials that meet `curves(lags)`, which is [lag, slot], at `order` lags of each piece."""
        places, matrix = _interpolation(order)
        lags = knots[:-1, None] + np.diff(knots)[:, None] * places
        values = curves(lags.ravel()).reshape(*lags.shape, -1)
        return cls(knots, np.ascontiguousarray(values.swapaxes(1, 2) @ matrix))

    @property
    def n_slots(self) -> int:
        return int(self.coefficients.shape[1])

    @property
    def reach(self) -> float:
        """The lag from which all is 0."""
        return float(self.knots[-1])

    @cached_property
    def stretches(self) -> Floats:
        """By piece: the change of x for a unit of lag."""
        return 2 / np.diff(self.knots)

    @cached_property
    def live(self) -> Ints:
        """[piece, 2]: the first slot that is not 0 there, and the one after the last."""
        is_live = np.asarray(self.coefficients.any(axis=2))
        return np.column_stack([is_live.argmax(axis=1), self.n_slots - is_live[:, ::-1].argmax(axis=1)])

    @cached_property
    def ceilings(self) -> Floats:
        """[piece, slot]: a bound that no value there exceeds, if none is negative."""
        powers = np.vander(chebyshev_points(PLACES_IN_PIECE), self.coefficients.shape[2], increasing=True)
        return np.asarray(CEILING_MARGIN * np.abs(self.coefficients @ powers.T).max(axis=2))

    def at(self, lags: Floats) -> Floats:
        """[..., slot]: the values."""
        return splines.values(self, np.ravel(lags).astype(float, copy=False)).reshape(*np.shape(lags), self.n_slots)

    @cached_property
    def antiderivative(self) -> "Spline":
        """From the first knot, and only up to the last."""
        powers = np.arange(1, self.coefficients.shape[2] + 1)
        raised = self.coefficients / powers / self.stretches[:, None, None]
        at_start = raised @ (-1.0) ** powers
        masses = raised.sum(axis=2) - at_start
        constants = masses.cumsum(axis=0) - masses - at_start
        return Spline(self.knots, np.concatenate([constants[:, :, None], raised], axis=2))

    def integral(self, lags: Floats) -> Floats:
        """[..., slot]: from 0 to each lag."""
        return self.antiderivative.at(np.minimum(lags, self.reach))

    @cached_property
    def masses(self) -> Floats:
        """Each slot's whole integral."""
        return np.asarray(self.antiderivative.coefficients[-1].sum(axis=1))

    @cached_property
    def remainder(self) -> "Spline":
        """The integral beyond each lag, from a lag of 0 on."""
        knots, coefficients = self.knots, -self.antiderivative.coefficients
        if knots[0] > 0:
            knots, coefficients = np.r_[0, knots], np.concatenate([np.zeros_like(coefficients[:1]), coefficients])
        coefficients[:, :, 0] += self.masses
        return Spline(knots, coefficients)

    def lags_of(self, slots: Ints, integrals: Floats) -> Floats:
        """The inverse of `integral`, for one slot each."""
        return splines.lags_of_levels(self.antiderivative, slots, integrals)

    def scaled(self, factors: Floats) -> "Spline":
        """With each slot times its factor."""
        return Spline(self.knots, self.coefficients * factors[:, None])

    def mixed(self, weights: Floats) -> "Spline":
        """The sum of the slots times their weights, as one slot. Without any weight, that of all alike."""
        shares = weights if weights.any() else np.ones(self.n_slots)
        return Spline(self.knots, self.scaled(shares).coefficients.sum(axis=1, keepdims=True))

    def quantile(self, share: float) -> float:
        """The lag by which the first slot has this share of its integral."""
        return float(self.lags_of(np.zeros(1, np.int64), share * self.masses[:1])[0])
