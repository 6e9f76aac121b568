"""The gamma law as a kernel: a delay with a mean and a spread."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pointproc.hawkes.model.kernels.delay import Delay
from pointproc.hawkes.model.kernels.spline import Spline
from pointproc.hawkes.model.parameters import Bounds, Duration, TimeScales, Values
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as

NEGLIGIBLE = math.log(1e-9)  # about the mass beyond the outer knots
SHORTEST_LAG = 2.0**-50  # in mean delays; below it the density is taken as flat, with the mass that it has there
LEAST_SHAPE = 3.0  # that sets a step: towards lag 0, knots then shrink by a factor of about 2
STEEPEST = 2.5  # the most by which the log density falls over a piece in the tails
NARROWEST = 1e-4  # the least ratio of the spread to the delay; less counts as this
WIDEST = 1e2  # and the greatest


class _Length(Duration):
    def bounds(self, scales: TimeScales) -> Bounds:
        """No longer than the window, since children who come later are never seen."""
        return super().bounds(scales)[0], scales.span


@saved_as("Gamma", delay="delay", spread="spread")
@dataclass(frozen=True, eq=False)
class Gamma(Delay):
    """A lag that follows a gamma law, such as the serial interval of a disease.

    It is computed as a spline, whose integral is within 1e-6 of the law's at every lag above 1e-15 delays.

    Parameters
    ----------
    delay, spread : float or duration, optional
        The lag's mean and its standard deviation. Learned if None. If they are equal, the law is exponential.

    Examples
    --------
    >>> Gamma(delay=10, spread=2).cumulative([6, 10, 14]).round(3)
    array([0.011, 0.527, 0.968])

    References
    ----------
    A. Cori, N. M. Ferguson, C. Fraser and S. Cauchemez (2013). A new framework and software to estimate time-varying
    reproduction numbers during epidemics. American Journal of Epidemiology 178(9), 1505-1512.
    """

    delay: Any = None
    spread: Any = None

    parameters = _Length("delay"), _Length("spread", start=0.5)

    @property
    def title(self) -> str:
        return "gamma kernel"

    @property
    def law_shape(self) -> float:
        """The gamma law's shape parameter."""
        return min(max(float(self.spread / self.delay), NARROWEST), WIDEST) ** -2

    @property
    def mode(self) -> float:
        """The lag at which the density peaks."""
        return float(self.delay) * max(1 - 1 / self.law_shape, 0)

    def _steps(self, direction: int) -> Iterator[float]:
        """Knots from the mean outwards, in mean delays, until the rest of the law is negligible."""
        shape, lag = self.law_shape, 1.0
        while lag > SHORTEST_LAG and shape * (math.log(lag) + 1 - lag) > NEGLIGIBLE:
            slope = (shape - 1) / lag - shape
            step = 1 / math.hypot(math.sqrt(max(shape, LEAST_SHAPE)) / lag, slope / STEEPEST)
            lag = lag + step if direction > 0 else lag / (1 + step / lag)
            yield lag

    def knots(self) -> Floats:
        return np.asarray(np.array([0.0, *reversed([*self._steps(-1)]), 1.0, *self._steps(1)]) * self.delay)

    def curve(self, lags: Floats) -> Floats:
        ratios = np.maximum(lags / self.delay, SHORTEST_LAG / 4)
        return np.asarray(np.exp((self.law_shape - 1) * np.log(ratios) - self.law_shape * (ratios - 1)))

    def unscaled_on(self, knots: Floats) -> Spline:
        """No polynomial follows a power of the lag down to 0, so the first piece is flat, with that power's mass."""
        spline = super().unscaled_on(knots)
        spline.coefficients[0] = 0
        spline.coefficients[0, 0, 0] = self.curve(knots[1]) / self.law_shape
        return spline

    def prepared(self, scales: TimeScales) -> tuple[Self, list[str]]:
        given = {
            name: checks.one_number(name, checks.positive(name, scales.clock.to_numbers(value, name)))
            for name, value in self.values.items()
            if value is not None
        }
        kernel, learned = Delay.prepared(replace(self, **given), scales)
        return kernel.at_time_scale(1 / kernel.delay, learned), learned

    def around(self, lag: float, width: float, names: list[str]) -> Self:
        return self.with_values({name: value for name, value in (("delay", lag), ("spread", width)) if name in names})

    def check(self, span: float) -> None:
        self.require_values()
        for name, value in self.values.items():
            checks.one_number(name, checks.positive(name, value))

    def information(self, n_children: float) -> Values:
        """The narrower the law, the more sharply its mean is known."""
        return {"delay": n_children * max(self.law_shape, 1)}
