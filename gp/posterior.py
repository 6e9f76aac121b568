"""The fitted latent function that every model here is built on."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from pointproc.base.estimator import ConvergenceWarning
from pointproc.gp import saving
from pointproc.gp.inference.base import Inference
from pointproc.gp.inputs import Floats, Inputs
from pointproc.gp.kernels.base import Kernel, as_kernel
from pointproc.gp.search import Optimum, search
from pointproc.gp.solvers import choose
from pointproc.gp.solvers.base import Factor
from pointproc.utils import checks
from pointproc.utils.errors import InputError

TOLERANCE = 1e-6


@dataclass(eq=False)
class Posterior:
    """A Gaussian process with a constant `mean`, conditioned on the sites (`tau`, `nu`) at the inputs `x`."""

    kernel: Kernel
    x: Inputs
    tau: Floats
    nu: Floats
    mean: float
    own: Floats
    method: str
    log_evidence: float
    n_iter: int
    converged: bool
    at_bound: list[str]

    @classmethod
    def fit(
        cls, kernel: Any, x: Inputs, inference: Inference, optimize: bool, max_iter: int, shortest: float = 0
    ) -> Posterior:
        """Run the inference, after learning the hyperparameters if asked, with no length scale below `shortest`."""
        checks.count("max_iter", max_iter)
        kernel = as_kernel(kernel).bind(x)
        solver = choose(kernel, x)
        best = search(kernel, x, solver, inference, max_iter, shortest) if optimize else Optimum(kernel, inference.own)
        found = inference.run(solver(best.kernel, x), best.own, TOLERANCE)
        if (successor := inference.successor(found)) is not None:
            return cls.fit(kernel, x, successor, optimize, max_iter, shortest)
        if not np.isfinite(found.log_evidence):
            raise InputError("The evidence overflowed. Scale the inputs, or lower the kernel's variance or the mean.")
        if not found.converged:
            message = "The posterior did not converge. Scale the inputs, or lower the kernel's variance."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        elif not best.converged:
            message = f"The hyperparameters had not converged after {best.n_iter} of max_iter={max_iter} steps."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        outcome = found.log_evidence, best.n_iter, best.converged and found.converged, list(best.at_bound)
        posterior = cls(best.kernel, x, found.tau, found.nu, found.mean, best.own, inference.name, *outcome)
        posterior.factor = found.factor
        return posterior

    @cached_property
    def factor(self) -> Factor:
        """Not saved or pickled: the sites give it back."""
        return choose(self.kernel, self.x)(self.kernel, self.x).factor(self.tau)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def predict(self, new: Inputs) -> tuple[Floats, Floats]:
        """The mean and variance of the latent function at new inputs."""
        if self.kernel.collection is None and new.rows.shape[1] != self.x.rows.shape[1]:
            raise InputError(f"The model was fitted to {self.x.rows.shape[1]} features, but X has {new.rows.shape[1]}.")
        if not len(new):
            return np.zeros(0), np.zeros(0)
        mean, variance = self.factor.predict(self.nu, new)
        return mean + self.mean, np.maximum(variance, 0)

    def state(self) -> dict[str, Any]:
        """All but the inputs, which several posteriors may share, for a model file."""
        return {name: saving.encode(value) for name, value in self.__getstate__().items() if name != "x"}

    @classmethod
    def from_state(cls, state: dict[str, Any], inputs: dict[str, Any]) -> Posterior:
        """The inverse of `state`, checked before any compiled code sees it."""
        values = {name: saving.decode(value) for name, value in state.items()}
        x = saving.decode_inputs(inputs, as_kernel(values["kernel"]))
        tau, nu = checks.non_negative("tau", values["tau"]), checks.finite("nu", values["nu"])
        if not tau.shape == nu.shape == (len(x),):
            raise InputError("there must be one site for each input")
        values.update(kernel=values["kernel"].bind(x), x=x, tau=tau, nu=nu)
        return cls(**values)


def constant_mean(mean: Any) -> float | None:
    """The option `mean` as a number, or None for "auto"."""
    if isinstance(mean, str) and mean == "auto":
        return None
    if not isinstance(mean, int | float | np.number) or not np.isfinite(mean):
        raise InputError(f'mean must be "auto" or a finite number, but is {mean!r}.')
    return float(mean)
