"""Forecasts of event counts, the same for every model."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Forecast:
    """Counts of future events in the bins between `edges`.

    Attributes
    ----------
    edges : ndarray
        Numbers on `clock`, which is that of the history.
    mean : ndarray [bin, type]
        The expected counts.
    samples : ndarray [sample, bin, type]
        Simulated counts.
    largest_marks : ndarray [sample, bin] or None
        For a model with marks, the largest simulated mark, or -inf.

    Examples
    --------
    >>> from pointproc import Poisson
    >>> forecast = Poisson.from_params([2.0, 1.0]).forecast(None, [0, 1, 3], seed=0)
    >>> forecast.by_bin().mean.ravel()
    array([3., 6.])
    >>> lower, upper = forecast.total().interval(0.9)
    """

    edges: Floats
    mean: Floats
    samples: NDArray[np.integer] = field(repr=False)
    type_labels: Labels | None = None
    clock: Clock = field(default_factory=Clock)
    largest_marks: Floats | None = field(default=None, repr=False)

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """Lower and upper counts, each [bin, type], that hold the outcome with at least this probability."""
        lower, upper = np.quantile(self.samples, checks.tails(level), axis=0, method="inverted_cdf")
        return lower.astype(float), upper.astype(float)

    def by_bin(self) -> "Forecast":
        """The forecast of all types together."""
        mean, samples = self.mean.sum(axis=1, keepdims=True), self.samples.sum(axis=2, keepdims=True)
        return replace(self, mean=mean, samples=samples, type_labels=None)

    def by_type(self) -> "Forecast":
        """The forecast of all bins together."""
        mean, samples = self.mean.sum(axis=0, keepdims=True), self.samples.sum(axis=1, keepdims=True)
        largest = None if self.largest_marks is None else self.largest_marks.max(axis=1, keepdims=True)
        return replace(self, edges=self.edges[[0, -1]], mean=mean, samples=samples, largest_marks=largest)

    def total(self) -> "Forecast":
        """The forecast of all bins and types together."""
        return self.by_type().by_bin()

    def chance_above(self, mark: float) -> Floats:
        """For each bin, the chance of at least one event with this mark or a larger one."""
        if self.largest_marks is None:
            raise InputError("chance_above needs the forecast of a model with marks.")
        chance: Floats = (self.largest_marks >= checks.finite("mark", mark)).mean(axis=0)
        return chance

    def plot(self, level: float = 0.9, ax: "Axes | None" = None) -> "Axes":
        """Draw the expected count per bin, all types together, with its interval."""
        from pointproc.base import plots

        together = self.by_bin()
        lower, upper = together.interval(level)
        return plots.forecast(self.edges, together.mean[:, 0], (lower[:, 0], upper[:, 0]), level, self.clock, ax)
