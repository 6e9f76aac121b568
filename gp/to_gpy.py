"""A fitted model as a GPy model."""

from __future__ import annotations

import operator
from collections.abc import Hashable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from pointproc.gp.inference.ep import ProbitEP
from pointproc.gp.inference.variational import poisson_inference
from pointproc.gp.inputs import Floats, Inputs, dense, task_inputs
from pointproc.gp.kernels import RBF, Bias, Coregional, Kernel, Linear, Matern, Periodic, PerTask, Product, Sum
from pointproc.gp.kernels.base import GPyKernel, Gradients, KernelLike
from pointproc.gp.posterior import TOLERANCE, Posterior
from pointproc.gp.solvers.base import refuse_large
from pointproc.gp.solvers.dense import Dense
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.extras import require

GPy = require("GPy", "gpy")

_NEARLY_ZERO = 1e-30  # GPy's kappa must be positive


def to_gpy(posterior: Posterior, y: Floats, exposure: Floats | None) -> Any:
    """A `GPy.core.GP` with GPy's own kernels and likelihood. Its attribute `tasks` lists the labels of the tasks."""
    x, kernel = posterior.x, posterior.kernel
    if kernel.collection is not None:
        raise InputTypeError(
            f"GPy takes rows of numbers, so a model of {kernel.collection.__name__} cannot be converted."
        )
    refuse_large(80.0 * len(x) ** 2, f"A GPy model of {len(x):,} inputs", "GPy holds the whole Gram matrix.")
    # Tasks that only PerTask knows can be predicted too, if every PerTask knows them.
    listed = [set(leaf.tasks) for leaf in kernel.leaves() if isinstance(leaf, PerTask)]
    tasks = (*x.labels, *sorted(set.intersection(*listed) - set(x.labels) if listed else (), key=repr))
    X = np.c_[dense(x.rows), x.tasks] if kernel.needs_tasks else dense(x.rows)
    mean = GPy.mappings.Constant(X.shape[1], 1, posterior.mean)
    mean.fix()
    if posterior.method == "exact":
        if not len(posterior.likelihood_theta):
            raise InputError("A model with a noise for each point cannot be converted: GPy's has one for all.")
        likelihood, method = GPy.likelihoods.Gaussian(variance=np.exp(posterior.likelihood_theta[0])), None
    else:
        likelihood = GPy.likelihoods.Bernoulli() if exposure is None else GPy.likelihoods.Poisson()
        method = _OurInference(posterior.method, exposure)
    parts = convert(kernel, x.rows.shape[1], tasks), likelihood
    model = GPy.core.GP(X, y[:, None], *parts, mean_function=mean, inference_method=method)
    model.tasks = tasks if kernel.needs_tasks else ()
    return model


def convert(kernel: Kernel, width: int, tasks: tuple[Hashable, ...] = ()) -> KernelLike:
    """GPy's kernel for ours, on `width` features followed by a column of positions in `tasks`."""
    if isinstance(kernel, Sum | Product):
        parts = [convert(part, width, tasks) for part in kernel.parts]
        return reduce(operator.add if isinstance(kernel, Sum) else operator.mul, parts)
    if isinstance(kernel, GPyKernel):
        return kernel.kernel.copy()
    if isinstance(kernel, Coregional | PerTask):
        return _task_kernel(kernel, width, tasks)
    if isinstance(kernel, Bias):
        return GPy.kern.Bias(width, kernel.variance)
    if isinstance(kernel, Linear):
        return GPy.kern.Linear(width, kernel.variance, ARD=bool(np.ndim(kernel.variance)))
    if not isinstance(kernel, RBF | Matern):
        raise InputTypeError(f"GPy has no kernel like {kernel!r}.")
    ard = bool(np.ndim(kernel.lengthscale))
    if isinstance(kernel, Periodic):
        return GPy.kern.StdPeriodic(width, kernel.variance, kernel.period, kernel.lengthscale / 2, ARD2=ard)
    name = {0.5: "Exponential", 1.5: "Matern32", 2.5: "Matern52"}[kernel.nu] if isinstance(kernel, Matern) else "RBF"
    return getattr(GPy.kern, name)(width, kernel.variance, kernel.lengthscale, ARD=ard)


def _task_kernel(kernel: Coregional | PerTask, column: int, tasks: tuple[Hashable, ...]) -> KernelLike:
    if isinstance(kernel, Coregional) and kernel.v.size:
        v, kappa = kernel.factors(tasks)
        return GPy.kern.Coregionalize(1, len(tasks), v.shape[1], v, kappa, active_dims=[column])
    values, vectors = np.linalg.eigh(kernel.gram(task_inputs(tasks)))
    root = vectors * np.sqrt(np.maximum(values, 0))
    frozen = GPy.kern.Coregionalize(
        1, len(tasks), len(tasks), root, np.full(len(tasks), _NEARLY_ZERO), active_dims=[column]
    )
    frozen.fix()
    return frozen


@dataclass(eq=False, repr=False)
class _Matrix(Kernel):
    """A given Gram matrix, which keeps the derivative by itself that a solver hands it."""

    matrix: Floats
    derivative: Floats | None = None

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        return self.matrix.copy()

    def diag(self, x: Inputs) -> Floats:
        return np.diag(self.matrix).copy()

    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        return {}

    def gradient(self, x: Inputs, weights: Floats) -> Floats:
        self.derivative = weights
        return np.zeros(0)


class _OurInference(GPy.inference.latent_function_inference.LatentFunctionInference):  # type: ignore[misc,name-defined]
    """Our inference inside a GPy model: GPy's own has no exposure, and fails on large counts."""

    def __init__(self, method: str, exposure: Floats | None) -> None:
        self.method, self.exposure = method, exposure

    def inference(self, kern: Any, X: Any, likelihood: Any, Y: Any, mean_function: Any, *_: Any, **__: Any) -> Any:
        y, n, kernel = np.array(Y[:, 0]), len(Y), _Matrix(np.array(kern.K(X)))
        mean = float(mean_function.f(X)[0, 0])
        method = (
            ProbitEP(2 * y - 1) if self.exposure is None else poisson_inference(self.method, y, self.exposure, mean)
        )
        found = method.run(Dense(kernel, Inputs(np.zeros((n, 0)))), np.zeros(0), TOLERANCE)
        found.gradient()
        s = np.sqrt(found.tau)
        inverse = s[:, None] * np.linalg.solve(np.eye(n) + np.outer(s, s) * kernel.matrix, np.diag(s))
        posterior = GPy.inference.latent_function_inference.posterior.Posterior(
            woodbury_vector=found.factor.solve(found.nu)[1][:, None], woodbury_inv=inverse, K=kernel.matrix
        )
        derivatives = {"dL_dK": kernel.derivative, "dL_dthetaL": np.zeros(0), "dL_dm": np.zeros((n, 1))}
        return posterior, found.log_evidence, derivatives
