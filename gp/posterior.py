"""The fitted latent function that every model here is built on."""

from __future__ import annotations

from dataclasses import dataclass, fields
from numbers import Real

import numpy as np

from pointproc.base.estimator import ConvergenceWarning
from pointproc.gp.inference.base import Approximation, Inference
from pointproc.gp.inputs import Floats, Inputs
from pointproc.gp.kernels.base import Kernel, as_kernel
from pointproc.gp.search import Optimum, search
from pointproc.gp.solvers import choose
from pointproc.gp.solvers.base import Factor
from pointproc.utils import caller, checks, codec
from pointproc.utils.codec import State
from pointproc.utils.errors import InputError

TOLERANCE = 1e-6


@dataclass(eq=False)
class Posterior:
    """A Gaussian process with a constant `mean`, conditioned on the sites (`tau`, `nu`) at the inputs `x`.

    `likelihood_theta` holds the hyperparameters of the likelihood. Nothing changes after construction, but that the
    factor, which follows from the sites, may be kept.
    """

    kernel: Kernel
    x: Inputs
    tau: Floats
    nu: Floats
    mean: float
    likelihood_theta: Floats
    method: str
    log_evidence: float
    n_iter: int
    converged: bool
    at_bound: list[str]
    keeps_factor: bool = True
    _factor: Factor | None = None

    @classmethod
    def fit(
        cls, kernel: Kernel, x: Inputs, inference: Inference, optimize: bool, max_iter: int, shortest: float = 0
    ) -> Posterior:
        """Run the inference, after learning the hyperparameters if asked, with no length scale below `shortest`."""
        checks.count("max_iter", max_iter)
        kernel = as_kernel(kernel).bind(x)
        solver = choose(kernel, x)
        best = Optimum(kernel, inference.theta)
        if optimize:
            best = search(kernel, x, solver, inference, max_iter, shortest)
        found = inference.run(solver(best.kernel, x), best.likelihood_theta, TOLERANCE)
        if (successor := inference.successor(found)) is not None:
            return cls.fit(kernel, x, successor, optimize, max_iter, shortest)
        if not np.isfinite(found.log_evidence):
            raise InputError("The evidence overflowed. Scale the inputs, or lower the kernel's variance or the mean.")
        if not found.converged:
            message = "The posterior did not converge. Scale the inputs, or lower the kernel's variance."
            caller.warn(message, ConvergenceWarning)
        elif not best.converged:
            message = f"The hyperparameters had not converged after {best.n_iter} of max_iter={max_iter} steps."
            caller.warn(message, ConvergenceWarning)
        return cls.of(best, x, inference.name, found)

    @classmethod
    def of(cls, best: Optimum, x: Inputs, method: str, found: Approximation, keeps_factor: bool = True) -> Posterior:
        """The posterior that a method of inference found under these hyperparameters."""
        return cls(
            kernel=best.kernel,
            x=x,
            tau=found.tau,
            nu=found.nu,
            mean=found.mean,
            likelihood_theta=best.likelihood_theta,
            method=method,
            log_evidence=found.log_evidence,
            n_iter=best.n_iter,
            converged=best.converged and found.converged,
            at_bound=list(best.at_bound),
            keeps_factor=keeps_factor,
            _factor=found.factor if keeps_factor else None,
        )

    def factor(self) -> Factor:
        """The factored covariance. It is not saved or pickled: the sites give it back."""
        factor = self._factor or choose(self.kernel, self.x)(self.kernel, self.x).factor(self.tau)
        if self.keeps_factor:
            self._factor = factor
        return factor

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"_factor": None}

    def predict(self, new: Inputs) -> tuple[Floats, Floats]:
        """The mean and variance of the latent function at new inputs."""
        if self.kernel.collection is None and new.rows.shape[1] != self.x.rows.shape[1]:
            raise InputError(f"The model was fitted to {self.x.rows.shape[1]} features, but X has {new.rows.shape[1]}.")
        if not len(new):
            return np.zeros(0), np.zeros(0)
        mean, variance = self.factor().predict(self.nu, new)
        return mean + self.mean, np.maximum(variance, 0)

    def state(self) -> dict[str, State]:
        """All but the inputs, which several posteriors may share, for a model file."""
        return {
            "kernel": codec.encode(self.kernel),
            "tau": self.tau,
            "nu": self.nu,
            "mean": self.mean,
            "likelihood_theta": self.likelihood_theta,
            "method": self.method,
            "log_evidence": self.log_evidence,
            "n_iter": self.n_iter,
            "converged": self.converged,
            "at_bound": self.at_bound,
        }

    @classmethod
    def from_state(cls, state: dict[str, State], x: Inputs, keeps_factor: bool = True) -> Posterior:
        """The inverse of `state`, checked before any compiled code sees it."""
        tau, nu = checks.non_negative("tau", state["tau"]), checks.finite("nu", state["nu"])
        if not tau.shape == nu.shape == (len(x),):
            raise InputError("there must be one site for each input")
        return cls(
            kernel=saved_kernel(state).bind(x),
            x=x,
            tau=tau,
            nu=nu,
            mean=state["mean"],
            likelihood_theta=state["likelihood_theta"],
            method=state["method"],
            log_evidence=state["log_evidence"],
            n_iter=state["n_iter"],
            converged=state["converged"],
            at_bound=state["at_bound"],
            keeps_factor=keeps_factor,
        )


def saved_kernel(state: dict[str, State]) -> Kernel:
    """The kernel in a `Posterior.state`, which says how the inputs are to be read."""
    return as_kernel(codec.decode(state["kernel"]))


def constant_mean(mean: float | str) -> float | None:
    """The option `mean` as a number, or None for "auto"."""
    if isinstance(mean, str) and mean == "auto":
        return None
    if not isinstance(mean, Real) or not np.isfinite(mean):
        raise InputError(f'mean must be "auto" or a finite number, but is {mean!r}.')
    return float(mean)
