"""Read a kernel as a sum of terms, each a kernel on the inputs times a kernel on the tasks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pointproc.gp.inputs import Indices, Inputs
from pointproc.gp.kernels.base import Kernel, Product, Sum
from pointproc.gp.kernels.linear import Bias

_ONE = Bias(fixed=["variance"])
_FEW_FEATURES = 16  # rows with more are seldom repeated, and are slow to sort
_Placed = tuple[Kernel, Indices]  # a kernel, and where its hyperparameters stand in the whole kernel's theta


@dataclass(frozen=True)
class Term:
    """`inputs(x, x') * tasks(m, m')`. A factor that mixes inputs and tasks stays in `inputs`."""

    inputs: Kernel
    inputs_at: Indices
    tasks: Kernel
    tasks_at: Indices

    def points(self, x: Inputs) -> tuple[Inputs, Indices]:
        """The inputs that this term can tell apart, and which of them each input is."""
        if not self.inputs.needs_data:
            return x[np.zeros(1, np.intp)], np.zeros(len(x), np.intp)
        if self.inputs.needs_tasks or not isinstance(x.data, np.ndarray) or not 0 < x.rows.shape[1] <= _FEW_FEATURES:
            return x, np.arange(len(x))
        return x.cached("distinct rows", lambda: _distinct_rows(x))


def split(kernel: Kernel) -> list[Term]:
    """The terms. All summands that ignore the tasks make one."""
    terms, pooled, at = [], [], 0
    for summand in Sum.parts_of(kernel):
        factors = []
        for factor in Product.parts_of(summand):
            factors.append((factor, at + np.arange(len(factor.theta))))
            at += len(factor.theta)
        on_tasks = [f for f in factors if f[0].needs_tasks and not f[0].needs_data]
        on_inputs = _join(Product, [f for f in factors if f[0].needs_data or not f[0].needs_tasks])
        if on_tasks:
            terms.append(Term(*on_inputs, *_join(Product, on_tasks)))
        else:
            pooled.append(on_inputs)
    if pooled:
        terms.append(Term(*_join(Sum, pooled), *_join(Product, [])))
    return terms


def _join(kind: type[Sum | Product], parts: list[_Placed]) -> _Placed:
    if len(parts) < 2:
        return parts[0] if parts else (_ONE, np.arange(0))
    return kind(tuple(kernel for kernel, _ in parts)), np.concatenate([at for _, at in parts])


def _distinct_rows(x: Inputs) -> tuple[Inputs, Indices]:
    rows = x.rows[:, 0] if x.rows.shape[1] == 1 else x.rows
    distinct, which = np.unique(rows, axis=0, return_inverse=True)
    if len(distinct) == len(x):
        return Inputs(x.rows), np.arange(len(x))
    return Inputs(distinct.reshape(len(distinct), -1)), which.ravel()
