"""Linear algebra for Gaussian processes, chosen from the kernel's structure. Every solver is exact."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from pointproc.gp.inputs import Inputs
from pointproc.gp.kernels.base import Kernel
from pointproc.gp.kernels.stationary import Matern
from pointproc.gp.kernels.tasks import Coregional
from pointproc.gp.solvers.base import MAX_BYTES, Solver, refuse_large
from pointproc.gp.solvers.bases import Explicit, featured_parts
from pointproc.gp.solvers.dense import Dense
from pointproc.gp.solvers.low_rank import LowRank
from pointproc.gp.solvers.state_space import StateSpace
from pointproc.gp.solvers.terms import split


def choose(kernel: Kernel, x: Inputs) -> type[Solver]:
    """The cheapest solver that fits. A problem that would need too much memory is refused."""
    if isinstance(kernel, Matern) and x.rows.shape[1] == 1:
        return StateSpace
    n = float(len(x))
    options: list[tuple[float, float, type[Solver]]] = [(2 / 3 * n**3 + 100 * n**2, 80 * n**2, Dense)]
    if cost := _low_rank_cost(kernel, x):
        options.append((*cost, LowRank))
    # Of those that fit in memory, the quickest; if none does, the smallest.
    _, size, solver = min(options, key=lambda option: (max(option[1], MAX_BYTES), option[0]))
    refuse_large(
        size,
        f"A Gaussian process with this kernel on {len(x):,} inputs",
        "Use fewer inputs or bins, or a kernel with structure: Matern on one feature, or Linear on fewer features.",
    )
    return solver


def _low_rank_cost(kernel: Kernel, x: Inputs) -> tuple[float, float] | None:
    """Roughly, the operations for a factor with its variances and the bytes; None if the solver does not apply."""
    n = len(x)
    width = filled = entries = 0.0
    operations = 2e7  # its overhead in Python takes as long as this many
    sizes = np.bincount(x.tasks).astype(float) if kernel.needs_tasks else np.ones(n)
    for term in split(kernel):
        if term.inputs.needs_tasks or (term.tasks.needs_tasks and not isinstance(term.tasks, Coregional)):
            return None
        rank = term.tasks.v.shape[1] if isinstance(term.tasks, Coregional) else 1
        if featured := featured_parts(term):
            features = Explicit(featured, x).features
            columns, stored = features.shape[1], features.size
            if sp.issparse(features):
                operations += rank * 100 * stored * (stored / n + sizes @ sizes / n)
            else:
                operations += 4 * n * (rank * columns) ** 2
        else:
            columns = len(term.points(x)[0])
            stored = n * columns
            operations += 3 * columns**3 + 4 * n * (rank * columns) ** 2
            entries += 8 * columns**2
        width, filled = width + rank * columns, filled + (rank + 1) * stored
    operations += width**3 + 100 * width**2 + (6 * sizes**3 + 500 * sizes**2).sum()
    return operations, 8 * (entries + 5 * width**2 + 3 * filled + 16 * float(sizes @ sizes))
