"""Kernels that depend on the distance between two inputs."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from pointproc.gp.inputs import Floats, Inputs, Rows, column_forms, column_sums, dense, row_sums, scale_columns
from pointproc.gp.kernels.base import Gradients, Hyperparameter, Kernel
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

# Past this exponent a covariance stays at 1e-100 of the variance: denormal numbers would slow BLAS down.
MAX_EXPONENT = 230.0
_FEW_FEATURES = 16  # up to here, subtracting rows is as quick as multiplying them, and it is more exact


@dataclass(eq=False, repr=False)
class Stationary(Kernel):
    """`variance * correlation(r^2)`, where r is the distance between two inputs in length scales."""

    positive = ("variance", "lengthscale")
    arrays = ("lengthscale",)
    variance: float = 1.0
    lengthscale: Hyperparameter = 1.0
    ard: bool = False

    @abstractmethod
    def correlation(self, r2: Floats) -> Floats:
        """The correlation at squared distances `r2`."""

    @abstractmethod
    def slope(self, r2: Floats, correlation: Floats) -> Floats:
        """-2 times the derivative of the correlation by `r2`."""

    def points(self, x: Inputs) -> Rows:
        """The inputs in the space where r is measured."""
        return scale_columns(x.rows, 1 / self.lengthscale)

    def distances(self, a: Inputs, b: Inputs | None = None) -> Floats:
        """r^2 between the inputs."""
        if b is None and not np.ndim(self.lengthscale):
            return a.cached("squared distances", lambda: _squared_distances(a.rows)) / float(self.lengthscale) ** 2
        return _squared_distances(self.points(a), None if b is None else self.points(b))

    def bind(self, x: Inputs) -> Kernel:
        return self.per_feature("lengthscale", self.ard, x)

    def guess(self, x: Inputs, variance: float, detail: float) -> Kernel:
        start = super().guess(x, variance, detail)
        if "lengthscale" in self.fixed:
            return start
        rows = _centred(x.rows)
        spread = column_sums(rows * rows) / len(x) - (column_sums(rows) / len(x)) ** 2
        if not np.ndim(self.lengthscale):
            return start.replace(lengthscale=detail * float(np.sqrt(spread.sum()))) if spread.sum() > 0 else start
        return start.replace(lengthscale=np.where(spread > 0, detail * np.sqrt(len(spread) * abs(spread)), 1.0))

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        gram = self.correlation(self.distances(a, b))
        gram *= self.variance
        return gram

    def diag(self, x: Inputs) -> Floats:
        return np.full(len(x), float(self.variance))

    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        r2 = self.distances(x)
        correlation = self.correlation(r2)
        pull = weights * self.slope(r2, correlation)
        found = {"variance": np.vdot(weights, correlation), **self.distance_gradients(x, r2, pull)}
        return {name: self.variance * value for name, value in found.items()}

    def distance_gradients(self, x: Inputs, r2: Floats, pull: Floats) -> Gradients:
        """The derivatives of `-sum(pull * r2) / 2` by the logarithms of what `r2` depends on."""
        if not np.ndim(self.lengthscale):
            return {"lengthscale": np.vdot(pull, r2)}
        points = _centred(self.points(x))
        return {"lengthscale": 2 * ((points * points).T @ pull.sum(axis=1) - column_forms(points, pull))}


@saved_as("gp.RBF", variance="variance", lengthscale="lengthscale", ard="ard", fixed="fixed")
class RBF(Stationary):
    """`variance * exp(-d^2 / (2 lengthscale^2))` at distance d: very smooth functions.

    Each feature has its own length scale if `lengthscale` is an array or `ard=True`.

    Examples
    --------
    >>> RBF(lengthscale=2.0)([[0.0]], [[0.0], [2.0], [6.0]]).round(2)
    array([[1.  , 0.61, 0.01]])

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, section 4.2.
    """

    def correlation(self, r2: Floats) -> Floats:
        return _decay(0.5 * r2)

    def slope(self, r2: Floats, correlation: Floats) -> Floats:
        return correlation


@saved_as("gp.Matern", variance="variance", lengthscale="lengthscale", ard="ard", nu="nu", fixed="fixed")
@dataclass(eq=False, repr=False)
class Matern(Stationary):
    """The Matern kernel of smoothness `nu` (0.5, 1.5 or 2.5): rougher than `RBF`, and O(N) on one feature.

    Each feature has its own length scale if `lengthscale` is an array or `ard=True`.

    Examples
    --------
    >>> Matern(nu=0.5)([[0.0]], [[0.0], [1.0], [3.0]]).round(2)
    array([[1.  , 0.37, 0.05]])

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, section 4.2.
    """

    nu: float = 1.5

    def check(self) -> None:
        super().check()
        if self.nu not in (0.5, 1.5, 2.5):
            raise InputError(f"Matern's nu must be 0.5, 1.5 or 2.5, not {self.nu!r}. For a smoother kernel use RBF.")

    def correlation(self, r2: Floats) -> Floats:
        s = np.sqrt(2 * self.nu * r2)
        if self.nu == 0.5:
            return _decay(s)
        polynomial = 1 + s if self.nu == 1.5 else 1 + s + s * s / 3
        return np.asarray(polynomial * _decay(s))

    def slope(self, r2: Floats, correlation: Floats) -> Floats:
        s = np.sqrt(2 * self.nu * r2)
        if self.nu == 0.5:
            return np.asarray(np.divide(correlation, s, out=np.zeros_like(s), where=s > 0))
        return (3 if self.nu == 1.5 else 5 / 3 * (1 + s)) * _decay(s.copy())


@saved_as("gp.Periodic", variance="variance", lengthscale="lengthscale", ard="ard", period="period", fixed="fixed")
@dataclass(eq=False, repr=False)
class Periodic(RBF):
    """`variance * exp(-2 sin^2(pi d / period) / lengthscale^2)`, multiplied over the features.

    Each feature has its own length scale if `lengthscale` is an array or `ard=True`. The period is refined from the
    value given, not searched for; `fixed=["period"]` keeps it.

    Examples
    --------
    >>> Periodic(period=24.0)([[0.0]], [[12.0], [24.0]]).round(2)
    array([[0.14, 1.  ]])

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, section 4.2.
    """

    positive = ("variance", "lengthscale", "period")  # type: ignore[assignment]
    period: float = 1.0

    def points(self, x: Inputs) -> Rows:
        angles = self._angles(x)
        return np.hstack([np.cos(angles) / self.lengthscale, np.sin(angles) / self.lengthscale])

    def distances(self, a: Inputs, b: Inputs | None = None) -> Floats:
        return _squared_distances(self.points(a), None if b is None else self.points(b))

    def guess(self, x: Inputs, variance: float, detail: float) -> Kernel:
        return Kernel.guess(self, x, variance, detail)  # its length scale has no unit

    def distance_gradients(self, x: Inputs, r2: Floats, pull: Floats) -> Gradients:
        scale = super().distance_gradients(x, r2, pull)["lengthscale"]
        cos, sin = np.hsplit(self.points(x), 2)
        return {
            "lengthscale": np.reshape(scale, (2, -1)).sum(axis=0) if np.ndim(scale) else scale,
            "period": 2 * np.sum(_centred(self._angles(x)) * (sin * (pull @ cos) - cos * (pull @ sin))),
        }

    def _angles(self, x: Inputs) -> Floats:
        return 2 * np.pi / self.period * dense(x.rows)


def _decay(exponent: Floats) -> Floats:
    """exp(-exponent), overwriting its argument."""
    np.minimum(exponent, MAX_EXPONENT, out=exponent)
    return np.asarray(np.exp(np.negative(exponent, out=exponent), out=exponent))


def _centred(rows: Rows) -> Rows:
    return rows if sp.issparse(rows) else rows - rows.mean(axis=0)


def _squared_distances(a: Rows, b: Rows | None = None) -> Floats:
    other = a if b is None else b
    if a.shape[1] <= _FEW_FEATURES:
        return np.asarray(cdist(dense(a), dense(other), "sqeuclidean"))
    if not (sp.issparse(a) or sp.issparse(other)):
        centre = a.mean(axis=0)
        a, other = a - centre, other - centre
    r2 = -2 * dense(a @ other.T)
    r2 += row_sums(a * a)[:, None]
    r2 += row_sums(other * other)
    if b is None:
        np.fill_diagonal(r2, 0)
    return np.asarray(np.maximum(r2, 0, out=r2))
