"""Features whose dot products give a kernel on the training inputs: its own, or those of its eigenvectors."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np
import scipy.sparse as sp

from pointproc.gp.inputs import Floats, Inputs, Rows, column_sums, dense, join_columns
from pointproc.gp.kernels.base import Sum
from pointproc.gp.kernels.linear import Featured
from pointproc.gp.solvers.blocks import Blocks
from pointproc.gp.solvers.terms import Term

_ROUNDING = 1e-14  # an eigenvalue below this share of the largest is rounding error


class Sensitivity(Protocol):
    """G, the derivative of an objective by the Gram matrix, in the forms that a basis can use."""

    def by_column(self, columns: slice) -> Floats:
        """diag(U' G U) for some columns of the solver's own features U."""

    def sandwich(self, v: Rows) -> Floats:
        """v' G v."""


class Basis(ABC):
    """A term's kernel on the inputs, as `features @ features.T`."""

    features: Rows

    @abstractmethod
    def at(self, new: Inputs) -> Rows:
        """The features of new inputs. They give the covariance with the training inputs, not the whole variance."""

    @abstractmethod
    def within(self, blocks: Blocks) -> Floats:
        """The diagonal blocks of the Gram matrix."""

    @abstractmethod
    def gradient(self, g: Sensitivity, shared: list[tuple[slice, Floats]], private: Rows | None) -> Floats:
        """The gradient by the hyperparameters of the term's kernel on the inputs.

        `shared` has, for each rank, its columns in U and the loading of each row. `private` is kappa times G's blocks.
        """


def featured_parts(term: Term) -> list[Featured] | None:
    """The summands of the kernel on the inputs, if each has explicit features."""
    parts = [part for outer in Sum.parts_of(term.inputs) for part in Sum.parts_of(outer)]
    featured = [part for part in parts if isinstance(part, Featured)]
    return featured if len(featured) == len(parts) else None


class Explicit(Basis):
    """The kernel's own features, less the sparse columns that no training input uses."""

    def __init__(self, parts: list[Featured], x: Inputs) -> None:
        self.parts = parts
        each = [part.features(x) for part in parts]
        self.ends = np.cumsum([features.shape[1] for features in each])
        full = join_columns(each)
        self.used = np.unique(full.indices) if sp.issparse(full) else np.arange(full.shape[1])
        self.features = self._trim(full)

    def _trim(self, full: Rows) -> Rows:
        return full if len(self.used) == full.shape[1] else full[:, self.used]

    def at(self, new: Inputs) -> Rows:
        return self._trim(join_columns([part.features(new) for part in self.parts]))

    def within(self, blocks: Blocks) -> Floats:
        return blocks.forms(self.features, None, self.features)

    def gradient(self, g: Sensitivity, shared: list[tuple[slice, Floats]], private: Rows | None) -> Floats:
        by_column = np.zeros(self.ends[-1])
        for columns, _ in shared:
            by_column[self.used] += g.by_column(columns)
        if private is not None:
            by_column[self.used] += column_sums(self.features * (private @ self.features))
        pieces = np.split(by_column, self.ends[:-1])
        return np.concatenate([part.feature_gradient(piece) for part, piece in zip(self.parts, pieces, strict=True)])


class Spectral(Basis):
    """The eigenvectors of the Gram matrix over few distinct inputs, down to rounding error."""

    def __init__(self, term: Term, x: Inputs) -> None:
        self.kernel = term.inputs
        self.points, self.point = term.points(x)
        self.gram = self.kernel.gram(self.points)
        values, vectors = np.linalg.eigh(self.gram)
        keep = values > _ROUNDING * values[-1]
        self.projection = vectors[:, keep] / np.sqrt(values[keep])
        self.features = (vectors[:, keep] * np.sqrt(values[keep]))[self.point]

    def at(self, new: Inputs) -> Rows:
        return self.kernel.gram(new, self.points) @ self.projection

    def within(self, blocks: Blocks) -> Floats:
        return self.gram.take(self.point[blocks.rows] * len(self.gram) + self.point[blocks.columns])

    def gradient(self, g: Sensitivity, shared: list[tuple[slice, Floats]], private: Rows | None) -> Floats:
        n, p = len(self.point), len(self.gram)

        def spread(values: Floats) -> Rows:
            return sp.csr_array((values, self.point, np.arange(n + 1)), shape=(n, p))

        weights = sum((g.sandwich(spread(loading)) for _, loading in shared), start=np.zeros((p, p)))
        if private is not None:
            member = spread(np.ones(n))
            weights += dense(member.T @ (private @ member))
        return self.kernel.gradient(self.points, (weights + weights.T) / 2)
