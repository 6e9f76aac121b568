"""A GPy kernel behind our interface."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pointproc.gp.inputs import Floats, Inputs, dense
from pointproc.gp.kernels.base import Kernel
from pointproc.utils.errors import InputError


@dataclass(eq=False, repr=False)
class GPyKernel(Kernel):
    """Wraps a GPy kernel; estimators do so by themselves. GPy's constraints and fixed values are honoured."""

    kernel: Any

    def __repr__(self) -> str:
        return f"GPyKernel({self.kernel.name})"

    def bind(self, x: Inputs) -> Kernel:
        needed = int(max(self.kernel._all_dims_active)) + 1
        if x.rows.shape[1] < needed:
            raise InputError(f"The GPy kernel reads {needed} features, but the inputs have {x.rows.shape[1]}.")
        return self.replace(kernel=self.kernel.copy())

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        return np.array(self.kernel.K(self._array(a), None if b is None else self._array(b)), order="C")

    def diag(self, x: Inputs) -> Floats:
        return np.array(self.kernel.Kdiag(self._array(x)))

    def gradients(self, x: Inputs, weights: Floats) -> dict[str, Any]:
        self.kernel.update_gradients_full(weights, self._array(x))
        return {"kernel": self.kernel._transform_gradients(self.kernel.gradient.copy())}

    @property
    def free(self) -> list[str]:
        return ["kernel"]

    @property
    def theta(self) -> Floats:
        return np.array(self.kernel.optimizer_array)

    @property
    def names(self) -> list[str]:
        return ["GPyKernel.kernel"] * len(self.theta)

    def with_theta(self, theta: Floats) -> Kernel:
        kernel = self.kernel.copy()
        kernel.optimizer_array = theta.copy()
        return self.replace(kernel=kernel)

    def _array(self, x: Inputs) -> Floats:
        """A new array each time, because GPy caches by identity; with task indices checked, because GPy does not."""
        array = dense(x.rows).copy()

        def check_tasks(part: Any) -> None:
            if type(part).__name__ == "Coregionalize":
                known = np.isin(array[:, part.active_dims[0]], np.arange(part.output_dim))
                if not known.all():
                    raise InputError(
                        f"GPy's Coregionalize knows tasks 0 to {part.output_dim - 1}, but row {np.argmin(known)} has "
                        "another. pointproc's Coregional takes any task."
                    )

        self.kernel.traverse(check_tasks)
        return array
