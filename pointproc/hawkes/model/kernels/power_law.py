"""The power law, as a sum of exponentials.

x^-p is the integral over u of exp(p u - x e^u) / Gamma(p). The trapezoid rule in u turns it into exponentials with the
rates e^u, and converges geometrically as the step shrinks.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pointproc.hawkes.model.kernels.base import Derivative, Kernel, Terms
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.parameters import Duration, Parameter, TimeScales
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

RELATIVE_ERROR = 1e-6  # of the sum, at every lag
MAX_EXPONENT = 10.0  # beyond it the law is an exponential
STEPS = (
    (1.75, 0.5),
    (3.5, 0.42),
    (6.0, 0.35),
    (math.inf, 0.29),
)  # (up to this exponent, the step that meets the error)
LONGEST_LAG = 1e5  # for a stream: in horizons, or in lengths of its history


@saved_as("PowerLaw", cutoff="cutoff", exponent="exponent", horizon="horizon")
@dataclass(frozen=True, eq=False)
class PowerLaw(Kernel):
    """The kernel `(lag + cutoff)^-exponent`, scaled to integrate to 1 over lags up to `horizon`.

    Parameters
    ----------
    cutoff, exponent : float, optional
        Learned if None.
    horizon : float or duration, optional
        The lag up to which the influence counts children; by default the longest window. The kernel goes on beyond.

    Examples
    --------
    >>> PowerLaw(cutoff=1.0, exponent=2.0, horizon=1e9).density([0, 1]).round(3)
    array([1.  , 0.25])

    References
    ----------
    Y. Ogata (1988). Statistical models for earthquake occurrences and residual analysis for point processes. Journal
    of the American Statistical Association 83(401), 9-27.
    """

    cutoff: Any = None
    exponent: Any = None
    horizon: Any = None

    parameters = Duration("cutoff"), Parameter("exponent", start=1.5, low=0.05, high=MAX_EXPONENT, limit=MAX_EXPONENT)
    scan_ratio = Kernel.scan_ratio**2  # the likelihood is much flatter in a cutoff than in a decay

    @property
    def title(self) -> str:
        return "power-law kernel"

    @property
    def log_integral(self) -> float:
        """Of `(lag + cutoff)^-exponent` up to the horizon."""
        reach, power = math.log1p(self.horizon / self.cutoff), 1 - self.exponent
        integral_in_cutoffs = math.expm1(power * reach) / power if power else reach
        return float(power * math.log(self.cutoff) + math.log(integral_in_cutoffs))

    @property
    def power_form(self) -> tuple[float, float, float]:
        return math.exp(-self.log_integral), self.cutoff, self.exponent

    def _grid(self, span: float) -> tuple[Floats, float]:
        """Log rates, and their spacing, that keep the error within its bound for lags up to `span`."""
        step = next(step for most, step in STEPS if self.exponent <= most)
        lowest = math.log(RELATIVE_ERROR / 5) / (1 + self.exponent) - math.log(span + self.cutoff)
        highest = math.log((15 + 2.6 * self.exponent) / self.cutoff)  # faster terms add less than the error
        origin = -math.log(self.horizon)  # so that the grid does not slide as the other parameters move
        first, last = math.floor((lowest - origin) / step) - 1, math.ceil((highest - origin) / step)
        return origin + step * np.arange(first, last + 1), step

    def _scales(self, grid: Floats, step: float) -> Floats:
        logs = self.exponent * grid - self.cutoff * np.exp(grid) - math.lgamma(self.exponent) - self.log_integral
        scales: Floats = step * np.exp(logs)
        scales[0] /= -math.expm1(-self.exponent * step)  # the slowest term stands for all that are slower still
        return scales

    def terms(self, span: float) -> Terms:
        grid, step = self._grid(span)
        return Terms(np.exp(grid), self._scales(grid, step))

    def derivative(self, parameter: Parameter, layout: Layout, span: float) -> Derivative:
        """On this kernel's own grid, so that only the scales change."""
        grid = self._grid(span)
        above, below, distance = self.nudged(parameter)
        return ((above._scales(*grid) - below._scales(*grid)) / distance)[:, None], None

    def prepared(self, scales: TimeScales) -> tuple[Self, list[str]]:
        horizon = scales.span if self.horizon is None else scales.clock.to_numbers(self.horizon, "horizon")
        return Kernel.prepared(replace(self, horizon=float(checks.positive("horizon", horizon))), scales)

    def check(self, span: float) -> None:
        for name in ("cutoff", "exponent", "horizon"):
            checks.positive(name, getattr(self, name))
        if self.exponent > MAX_EXPONENT:
            raise InputError(f"exponent must be at most {MAX_EXPONENT:g}, but is {self.exponent}; use an exponential.")

    @property
    def counted_lags(self) -> float:
        return float(self.horizon)

    @property
    def lifetime_children(self) -> float:
        if self.exponent <= 1:
            return math.inf
        return -1 / math.expm1((1 - self.exponent) * math.log1p(self.horizon / self.cutoff))

    def is_mixture(self, span: float) -> bool:
        return True

    def longest_lag(self, history_span: float) -> float:
        return LONGEST_LAG * max(self.counted_lags, history_span)

    def mass_beyond_terms(self, span: float) -> float:
        rates, scales = self.terms(span)
        return self.lifetime_children - float((scales / rates).sum())

    def remarks(self, weights: Floats) -> list[str]:
        factor = self.power_form[0]
        amplitude = f"{factor * weights.item():.5g}" if weights.size == 1 else f"influence x {factor:.5g}"
        return [f"amplitude {amplitude}, in amplitude x (lag + cutoff)^-exponent"]
