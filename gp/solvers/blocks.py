"""Block-diagonal matrices, held as one flat array of their blocks' entries."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from pointproc._ext import gram
from pointproc.gp.inputs import Floats, Indices, Rows, dense
from pointproc.utils.blas import threads_for


class Blocks:
    """The layout of consecutive square blocks. Runs of equal sizes are worked on as one stack, so sort the sizes."""

    def __init__(self, sizes: Indices) -> None:
        self.bounds = np.r_[0, np.cumsum(sizes)]
        self.starts = np.r_[0, np.cumsum(sizes**2)]  # of each block, among the entries
        self.widths = np.repeat(sizes, sizes)
        self.indptr = np.r_[0, np.cumsum(self.widths)]
        firsts = np.r_[0, np.flatnonzero(np.diff(sizes)) + 1, len(sizes)]
        self._runs = [
            (int(sizes[a]), slice(self.bounds[a], self.bounds[b]), slice(self.starts[a], self.starts[b]))
            for a, b in pairwise(firsts)
        ]

    @cached_property
    def rows(self) -> Indices:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    @cached_property
    def columns(self) -> Indices:
        """The column of each entry."""
        first = np.repeat(self.bounds[:-1], np.diff(self.bounds))
        return np.asarray(np.arange(self.indptr[-1]) + np.repeat(first - self.indptr[:-1], self.widths))

    @cached_property
    def identity(self) -> Floats:
        """The entries of the identity matrix."""
        return np.asarray(self.rows == self.columns, float)

    def stacks(self, entries: Floats) -> Iterator[Floats]:
        """Each run, with shape (blocks, size, size)."""
        return (entries[among].reshape(-1, size, size) for size, _, among in self._runs)

    def matrix(self, entries: Floats) -> Rows:
        """As a sparse matrix."""
        return sp.csr_array((entries, self.columns, self.indptr), shape=(len(self.widths),) * 2)

    def row_sums(self, entries: Floats) -> Floats:
        """The sum of each row."""
        return np.add.reduceat(entries, self.indptr[:-1])

    def product(self, left: Floats, right: Floats) -> Floats:
        """The matrix product."""
        return _flat(a @ b for a, b in zip(self.stacks(left), self.stacks(right), strict=True))

    def inverse(self, entries: Floats) -> Floats:
        """The matrix inverse."""
        return _flat(np.asarray(np.linalg.inv(stack)) for stack in self.stacks(entries))

    def log_det(self, entries: Floats) -> float:
        """The log determinant."""
        return float(sum(np.linalg.slogdet(stack)[1].sum() for stack in self.stacks(entries)))

    def sandwich(self, entries: Floats, u: Rows) -> Floats:
        """u' R u, where R has these entries."""
        if not sp.issparse(u):
            pairs = zip(self.stacks(entries), self._by_run(u), strict=True)
            right = _flat(block @ rows for block, rows in pairs).reshape(u.shape)
            with threads_for(2 * u.size * u.shape[1]):
                return np.asarray(u.T @ right)
        out = np.zeros((u.shape[1],) * 2)
        gram.sandwich(*_arrays(u), self.bounds, entries, out)
        return out

    def forms(self, v: Rows, middle: Floats | None, u: Rows) -> Floats:
        """The entries of the diagonal blocks of v middle u'. None is the identity."""
        if sp.issparse(u):
            out = np.empty(self.indptr[-1])
            gram.block_forms(*_arrays(sp.csr_array(v)), middle, *_arrays(u), u.shape[1], self.bounds, out)
            return out
        left = dense(v if middle is None else v @ middle)
        return _flat(a @ b.mT for a, b in zip(self._by_run(left), self._by_run(u), strict=True))

    def _by_run(self, matrix: Floats) -> Iterator[Floats]:
        for size, rows, _ in self._runs:
            yield matrix[rows].reshape((rows.stop - rows.start) // size, size, matrix.shape[1])


def _flat(stacks: Iterator[Floats]) -> Floats:
    parts = [stack.ravel() for stack in stacks]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _arrays(matrix: Rows) -> tuple[Indices, Indices, Floats]:
    return matrix.indptr.astype(np.intp, copy=False), matrix.indices.astype(np.intp, copy=False), matrix.data
