"""The spectral radius of a matrix with no entry below 0."""

from contextlib import suppress
from typing import Any

import numpy as np

from pointproc.utils import blas
from pointproc.utils.checks import Codes, Floats

MOST_DENSE = 300  # rows, beyond which an iterative method is faster
MOST_BATCHED = 6  # the same for many matrices at once
POWER_STEPS = 300
POWER_TOLERANCE = 2e-6  # of a step; the error is at most about the number of steps times this


def radius(matrix: Any) -> float:
    """Of a sparse matrix, or of a dense one with up to `MOST_DENSE` rows."""
    if matrix.shape[0] <= MOST_DENSE:
        return _largest_eigenvalue(matrix)
    from scipy.sparse.csgraph import connected_components

    # The radius is the largest among the strongly connected parts, on which the iterative method is sound.
    parts = connected_components(matrix, connection="strong")[1]
    order, sizes = np.argsort(parts, kind="stable"), np.bincount(parts)
    matrix, ends = matrix[order][:, order], np.cumsum(sizes)
    blocks = (slice(end - size, end) for end, size in zip(ends[sizes > 1], sizes[sizes > 1], strict=True))
    return float(max([matrix.diagonal().max(), *(_largest_eigenvalue(matrix[block, block]) for block in blocks)]))


def radii(rows: Codes, columns: Codes, entries: Floats) -> Floats:
    """Of many matrices that have their `entries[matrix]` at the same places."""
    from scipy import sparse

    used, places = np.unique([rows, columns], return_inverse=True)
    n, (row, column) = len(used), places.reshape(2, -1)
    if n <= 1:
        return np.asarray(entries.sum(axis=1))
    if n <= MOST_BATCHED:
        matrices = np.zeros((len(entries), n, n))
        matrices[:, row, column] = entries
        return np.asarray(np.abs(np.linalg.eigvals(matrices)).max(axis=1))

    # Power iteration, on all of them as the blocks of one matrix. Adding half of the vector breaks any cycle.
    offsets = n * np.arange(len(entries))[:, None]
    blocks = sparse.csr_array(
        (entries.ravel(), ((offsets + row).ravel(), (offsets + column).ravel())), shape=(n * len(entries),) * 2
    )
    blocks.eliminate_zeros()
    vectors, growth = np.full((len(entries), n), 1 / n), np.zeros(len(entries))
    for _ in range(POWER_STEPS):
        images = (blocks @ vectors.ravel()).reshape(-1, n)
        before, growth = growth, images.sum(axis=1)
        is_settled = np.abs(growth - before) <= POWER_TOLERANCE * growth
        if is_settled.all():
            break
        vectors = vectors / 3 + images / np.maximum(1.5 * growth, np.finfo(float).tiny)[:, None]
    for at in np.flatnonzero(~is_settled):
        growth[at] = radius(blocks[at * n : (at + 1) * n, at * n : (at + 1) * n])
    return growth


@blas.on_one_thread
def _largest_eigenvalue(matrix: Any) -> float:
    if matrix.shape[0] <= MOST_DENSE:
        return float(np.abs(np.linalg.eigvals(matrix.toarray() if hasattr(matrix, "toarray") else matrix)).max())
    from scipy import sparse
    from scipy.sparse.linalg import ArpackNoConvergence, eigs, spsolve

    vector = np.ones(matrix.shape[0])
    with suppress(ArpackNoConvergence):
        return float(eigs(matrix, 1, which="LR", v0=vector, tol=1e-10, maxiter=100)[0][0].real)
    # Long cycles crowd the eigenvalues together, but factorise cheaply: Noda's iteration closes in from both sides.
    for _ in range(200):
        growth = matrix @ vector / vector
        if np.ptp(growth) < 1e-9 * growth.max():
            break
        vector = spsolve((growth.max() * (1 + 1e-12) * sparse.eye_array(len(vector)) - matrix).tocsc(), vector)
        vector /= vector.max()
    return float(growth.max())
