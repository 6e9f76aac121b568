"""What EP, Laplace and regression ask of a solver.

Each of them stands in for the likelihood of f[i] with a Gaussian site, exp(-tau[i] f^2 / 2 + nu[i] f). With the prior
N(0, K) and T = diag(tau), the posterior has covariance (K^-1 + T)^-1, and its mean is that matrix times nu.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import lapack

from pointproc.gp.inputs import Floats, Indices, Inputs
from pointproc.gp.kernels.base import Kernel
from pointproc.utils.blas import threads_for
from pointproc.utils.errors import InputError

MAX_BYTES = 8 * 2**30
CHUNK_ENTRIES = 2**22  # predictions are made in chunks whose matrices have about this many entries


class Solver(ABC):
    """The prior that a kernel gives to the training inputs, in a form that suits its structure."""

    def __init__(self, kernel: Kernel, x: Inputs) -> None:
        self.kernel, self.x = kernel, x

    @abstractmethod
    def factor(self, tau: Floats) -> Factor:
        """The posterior covariance for site precisions `tau`, which are 0 or more."""

    def rough_factor(self, tau: Floats) -> Factor | None:
        """One whose means and variances have about four right digits or more, if that is much cheaper."""
        return None

    def solve(self, tau: Floats, nu: Floats) -> tuple[Floats, Floats] | None:
        """`factor(tau).solve(nu)`, if there is a way to it that is much cheaper than factoring."""
        return None


class Factor(ABC):
    """A factored posterior covariance."""

    @abstractmethod
    def log_det(self) -> float:
        """log det(I + K T)."""

    @abstractmethod
    def solve(self, nu: Floats) -> tuple[Floats, Floats]:
        """The posterior mean, and alpha, for which mean = K alpha."""

    @abstractmethod
    def variances(self) -> Floats:
        """The posterior variances at the training inputs."""

    @abstractmethod
    def gradient(self, alpha: Floats, beta: Floats) -> Floats:
        """The gradient of `beta' K alpha - log_det / 2` by the kernel's `theta`, with the vectors and T held."""

    @abstractmethod
    def predict(self, nu: Floats, new: Inputs) -> tuple[Floats, Floats]:
        """The posterior means and variances at new inputs."""

    @abstractmethod
    def deviations(self, new: Inputs, size: int, rng: np.random.Generator) -> Floats:
        """`size` joint draws of the posterior at new inputs, less its mean: shape (size, inputs)."""


def cholesky(upper: Floats) -> Floats:
    """LAPACK's lower factor of the matrix in the upper triangle of a C array, which is overwritten."""
    with threads_for(len(upper) ** 3 / 3):
        (potrf,) = lapack.get_lapack_funcs(["potrf"], [upper])
        factor, info = potrf(upper.T, lower=True, overwrite_a=True, clean=False)
    if info:
        raise np.linalg.LinAlgError(
            "The covariance is not positive definite to working precision. Scale the inputs, or lower the variance."
        )
    return np.asarray(factor)


class CovarianceFactor(Factor):
    """A factor that draws from the posterior through its whole covariance matrix."""

    @abstractmethod
    def covariance(self, new: Inputs) -> Floats:
        """The posterior covariance between new inputs."""

    def deviations(self, new: Inputs, size: int, rng: np.random.Generator) -> Floats:
        refuse_large(48.0 * len(new) ** 2, f"Drawing {len(new):,} values jointly", "Ask for fewer bins or tasks.")
        covariance = self.covariance(new)
        with threads_for(len(new) ** 3 / 3):
            factor, order, rank, _ = lapack.dpstrf(covariance, lower=True)  # pivoted: it may be singular
        return np.asarray(rng.standard_normal((size, rank)) @ np.tril(factor[:, :rank])[np.argsort(order)].T)


def chunks(n: int, width: int) -> list[Indices]:
    """0 to n - 1 in runs, so that a matrix with a run's rows and `width` columns stays small."""
    return np.array_split(np.arange(n), min(max(n, 1), 1 + n * width // CHUNK_ENTRIES))


def refuse_large(size: float, what: str, advice: str) -> None:
    """Raise InputError if `what` needs more bytes than the limit."""
    if size > MAX_BYTES:
        raise InputError(
            f"{what} would need {size / 2**30:,.1f} GiB of memory, and the limit is {MAX_BYTES // 2**30} GiB. {advice}"
        )
