"""What every model leaves unexplained of some events, and the verdict on it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pointproc.base.gap_tests import Gaps, kolmogorov_tail
from pointproc.base.verdict import Finding, Verdict, sentences
from pointproc.utils import blas, checks
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def rescaled_gaps(at_events: Floats, runs: Ints | Codes, totals: Floats) -> Floats:
    """The gaps, from the integrated intensity at each event.

    Events come in runs, one per sequence (and type): `runs` gives each event's, in rising order, and `totals`
    each run's integral over its whole window. The runs are laid end to end, so the gap that a window's end cuts
    short goes on in the next run. Dropping it would bias the test against short sequences.
    """
    return np.diff(at_events + (np.cumsum(totals) - totals)[runs], prepend=0.0)


@dataclass(frozen=True, eq=False)
class Residuals:
    """Gaps between events in rescaled time, and the verdict of all the tests of a model on these events.

    The right model gives independent unit exponentials as `values`. The tests are made when first asked for.

    Examples
    --------
    >>> from pointproc import Poisson
    >>> ticks = np.arange(300) + np.random.default_rng(0).uniform(0, 0.8, 300)
    >>> residuals = Poisson().fit(ticks).residuals(ticks)
    >>> residuals.rejected, residuals.findings[0].fault
    (True, 'regular')

    References
    ----------
    Y. Ogata (1988). Statistical models for earthquake occurrences and residual analysis for point processes. Journal
    of the American Statistical Association 83(401), 9-27.
    """

    values: Floats = field(repr=False)
    examine: Callable[[], Verdict] | None = field(default=None, repr=False)  # without it, only the gaps are tested

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        """With the verdict in place of the model and the events that it needs."""
        return Residuals, (self.values,), {"_verdict": self._verdict} if len(self) else None

    @cached_property
    def _gaps(self) -> Gaps:
        if not len(self):
            raise InputError("The residual test needs at least one event.")
        return Gaps(self.values)

    @cached_property
    @blas.on_one_thread
    def _verdict(self) -> Verdict:
        gaps = self._gaps
        return Verdict.of(gaps.all_tests()) if self.examine is None else self.examine()

    @property
    def statistic(self) -> float:
        """The Kolmogorov-Smirnov distance from the unit exponential."""
        return self._gaps.distance

    @property
    def ks_pvalue(self) -> float:
        """The p-value of `statistic` alone. On the fitted events it is far too high."""
        return kolmogorov_tail(self.statistic, len(self))

    @property
    def pvalue(self) -> float:
        """Of all the tests together. It is cautious, as some of them overlap."""
        return self._verdict.pvalue

    @property
    def rejected(self) -> bool:
        """Whether the tests together reject the model at the 1% level."""
        return self._verdict.rejected

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What is wrong with a rejected model, the clearest fault first."""
        return self._verdict.findings

    @property
    def branching_ratio(self) -> tuple[float, float] | None:
        """Of a rejected Hawkes process: the ratio as it is, and about as it would be with the faults allowed for."""
        return self._verdict.branching_ratio

    @property
    def harmless(self) -> bool:
        """Whether a rejected Hawkes process is so nearly right that its branching ratio would hardly move."""
        return self._verdict.is_harmless

    def to_dict(self) -> dict[str, Any]:
        """The outcome as JSON values."""
        return {"statistic": self.statistic, **self._verdict.to_dict()}

    def verdict(self) -> str:
        """The outcome in words, with what is wrong and what would help."""
        return sentences(self.to_dict())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the residuals' quantiles against the unit exponential's."""
        from pointproc.base import plots

        return plots.quantiles(checks.finite("residuals", self.values), ax)
