"""Kernels with finitely many features, which the solvers can treat in weight space."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from pointproc.gp.inputs import Floats, Inputs, Rows, column_forms, dense, row_sums, scale_columns
from pointproc.gp.kernels.base import Gradients, Hyperparameter, Kernel
from pointproc.utils.codec import saved_as


class Featured(Kernel):
    """A kernel that is the dot product of explicit features, each column with its own or a shared variance."""

    positive = ("variance",)
    variance: Hyperparameter

    @abstractmethod
    def features(self, x: Inputs) -> Rows:
        """The matrix whose product with its transpose is `gram(x)`."""

    def feature_gradient(self, by_column: Floats) -> Floats:
        """The gradient by `theta`, from the derivatives by the log variance of each column of `features`."""
        return self.pack({"variance": by_column if np.ndim(self.variance) else by_column.sum()})


@saved_as("gp.Linear", variance="variance", ard="ard", fixed="fixed")
@dataclass(eq=False, repr=False)
class Linear(Featured):
    """`sum over features d of variance[d] * x[d] * y[d]`.

    One variance serves all features, unless `variance` is an array or `ard=True`: then each feature learns its own,
    and a large one marks a feature that matters (automatic relevance determination).

    Examples
    --------
    >>> Linear(variance=[1.0, 0.5])([[1.0, 2.0]], [[3.0, 4.0]])
    array([[7.]])

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, section 4.2.
    """

    arrays = ("variance",)
    variance: Hyperparameter = 1.0
    ard: bool = False

    def bind(self, x: Inputs) -> Kernel:
        return self.per_feature("variance", self.ard, x)

    def features(self, x: Inputs) -> Rows:
        return scale_columns(x.rows, np.sqrt(self.variance))

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        if b is None and not np.ndim(self.variance):
            return float(self.variance) * _dot_products(a)
        return dense(scale_columns(a.rows, self.variance) @ (a if b is None else b).rows.T)

    def diag(self, x: Inputs) -> Floats:
        return row_sums(scale_columns(x.rows * x.rows, self.variance))

    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        if not np.ndim(self.variance):
            return {"variance": self.variance * np.vdot(weights, _dot_products(x))}
        return {"variance": self.variance * column_forms(x.rows, weights)}


@saved_as("gp.Bias", variance="variance", fixed="fixed")
@dataclass(eq=False, repr=False)
class Bias(Featured):
    """The same covariance, `variance`, between all inputs: an unknown constant.

    Examples
    --------
    >>> Bias(2.0)([[0.0]], [[5.0], [9.0]])
    array([[2., 2.]])
    """

    uses_data = False
    variance: float = 1.0

    def features(self, x: Inputs) -> Rows:
        return np.full((len(x), 1), np.sqrt(self.variance))

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        return np.full((len(a), len(a if b is None else b)), float(self.variance))

    def diag(self, x: Inputs) -> Floats:
        return np.full(len(x), float(self.variance))

    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        return {"variance": self.variance * weights.sum()}


def _dot_products(x: Inputs) -> Floats:
    return x.cached("dot products", lambda: dense(x.rows @ x.rows.T))
