"""What a fit hands back."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pointproc.hawkes.fitting.plan import Rules
from pointproc.hawkes.fitting.weight_posterior import WeightPosterior
from pointproc.hawkes.model.process import Process
from pointproc.utils.codec import saved_as


@saved_as(
    "Result",
    log_likelihood="log_likelihood",
    n_events="n_events",
    n_parameters="n_parameters",
    problem="problem",
    notes="notes",
    approximate="approximate",
    learned="learned",
    comparison="comparison",
    has_chosen_background="has_chosen_background",
    shrinkage="shrinkage",
)
@dataclass(frozen=True, eq=False)
class Result:
    """The figures of a fit, and how it ended."""

    log_likelihood: float
    n_events: int
    n_parameters: int
    problem: str = ""  # why it has not converged
    notes: tuple[str, ...] = ()
    approximate: bool = False  # by the thesis' closed-form updates
    learned: tuple[str, ...] = ()  # the shape's values that ended at a true optimum
    comparison: tuple[dict[str, Any], ...] = ()  # the candidates among which it chose
    shrinkage: WeightPosterior | None = None  # if the weights are posterior means
    has_chosen_background: bool = False

    @property
    def remarks(self) -> list[str]:
        """The problem, if there is one, and the notes."""
        return [self.problem, *self.notes] if self.problem else list(self.notes)

    @property
    def aic(self) -> float:
        return 2 * (self.n_parameters - self.log_likelihood)

    @property
    def bic(self) -> float:
        return float(self.n_parameters * np.log(self.n_events) - 2 * self.log_likelihood)


@dataclass(frozen=True, eq=False)
class Fit:
    """A process, the result of fitting it, and the rules that held."""

    process: Process
    result: Result
    rules: Rules
    rivals: tuple["Rival", ...] = ()  # the models that were nearly chosen in its place

    def with_notes(self, *notes: str) -> Self:
        return replace(self, result=replace(self.result, notes=(*self.result.notes, *notes)))


@dataclass(frozen=True, eq=False)
class Rival:
    """Another fit of the same data, and the logarithm of its odds against the chosen one."""

    fit: Fit
    log_odds: float
