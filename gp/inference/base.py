"""What the search for hyperparameters asks of a method of inference."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pointproc.gp.inputs import Floats
from pointproc.gp.solvers.base import Factor, Solver

ROUNDING = 1e-4  # steps below this that have stopped shrinking are rounding error


@dataclass(frozen=True)
class Approximation:
    """The sites of a Gaussian posterior for f less `mean`, and its log evidence.

    `gradient()` is that of `log_evidence + log_prior`: by the kernel's `theta`, then by the method's `theta`.
    """

    tau: Floats
    nu: Floats
    factor: Factor
    log_evidence: float
    gradient: Callable[[], Floats]
    mean: float = 0.0
    log_prior: float = 0.0
    converged: bool = True


class Inference(ABC):
    """The observations under their likelihood. Each run starts from the result of the last."""

    name: str
    rough_tolerance = 1e-5  # enough for the steps of a search
    variance: float = 1.0  # a guess at the variance of f
    theta: Floats = np.zeros(0)  # the likelihood's hyperparameters, as given
    theta_guess: Floats = np.zeros(0)  # and as the data suggest
    theta_names: tuple[str, ...] = ()

    @abstractmethod
    def run(self, solver: Solver, theta: Floats, tolerance: float) -> Approximation:
        """Iterate until the posterior moves by less than about `tolerance`."""

    def successor(self, found: Approximation) -> Inference | None:
        """Another method to start again with, if this one's result cannot be trusted."""
        return None
