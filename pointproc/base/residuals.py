"""The time-rescaling test, the same for every model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIGNIFICANCE = 0.01


@dataclass(frozen=True, eq=False)
class Residuals:
    """Gaps between events in rescaled time, in which the right model gives independent unit exponentials."""

    values: Floats = field(repr=False)

    @classmethod
    def from_compensator(cls, at_events: Floats, runs: Any, totals: Floats) -> "Residuals":
        """Residuals from the integrated intensity at each event.

        Events come in runs, one per sequence (and type): `runs` gives each event's, in rising order, and `totals`
        each run's integral over its whole window. The runs are laid end to end, so the gap that a window's end cuts
        short goes on in the next run. Dropping it would bias the test against short sequences.
        """
        return cls(np.diff(at_events + (np.cumsum(totals) - totals)[runs], prepend=0.0))

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype=dtype, copy=copy)

    @cached_property
    def statistic(self) -> float:
        """The Kolmogorov-Smirnov distance from the unit exponential."""
        if not len(self):
            raise InputError("The residual test needs at least one event.")
        return distance_from_uniform(-np.expm1(-self.values))

    @property
    def pvalue(self) -> float:
        """The test's p-value, with Stephens' correction for small samples. It is cautious on the fitted data."""
        root = np.sqrt(len(self))
        distance = self.statistic * (root + 0.12 + 0.11 / root)
        # Kolmogorov's series, in place of an import of SciPy that takes longer than most fits.
        k = np.arange(1, 101)
        return 1.0 if distance < 0.1 else float(np.clip(-2 * (-1.0) ** k @ np.exp(-2 * (k * distance) ** 2), 0, 1))

    @property
    def rejected(self) -> bool:
        """Whether the test rejects the model at the 1% level."""
        return self.pvalue < SIGNIFICANCE

    def to_dict(self) -> dict[str, Any]:
        """The test's outcome as JSON values."""
        return {"statistic": self.statistic, "pvalue": self.pvalue, "rejected": self.rejected}

    def verdict(self, advice: str = "") -> str:
        """The outcome in a sentence, followed by `advice` if the model is rejected."""
        return verdict(self.to_dict(), advice)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the residuals' quantiles against the unit exponential's."""
        from pointproc.base import plots

        return plots.quantiles(checks.finite("residuals", self.values), ax)


def distance_from_uniform(values: Floats) -> float:
    """The Kolmogorov-Smirnov distance of a sample from the uniform distribution on [0, 1]."""
    above = np.sort(values) - np.arange(len(values)) / len(values)
    return float(max(above.max(), 1 / len(values) - above.min()))


def verdict(test: dict[str, Any], advice: str = "") -> str:
    """The sentence for an outcome of `Residuals.to_dict`."""
    figures = f"(KS distance {test['statistic']:.3g}, p = {test['pvalue']:.2g})"
    if test["rejected"]:
        return f"The residual test rejects this model {figures}. {advice}".strip()
    return f"The residual test finds no fault with this model {figures}."
