"""The spectral radius of a matrix with no entry below 0."""

from contextlib import suppress
from typing import Any

import numpy as np

MOST_DENSE = 300  # rows, beyond which an iterative method is faster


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
