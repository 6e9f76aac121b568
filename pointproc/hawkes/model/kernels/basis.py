"""A kernel of any smooth shape: cubic B-splines, with influence weights for each."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pointproc.hawkes.model.kernels.delay import Delay
from pointproc.hawkes.model.kernels.exponential import MAX_COMPONENTS
from pointproc.hawkes.model.kernels.spline import Spline, b_splines
from pointproc.hawkes.model.parameters import TimeScales
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.limits import refuse_above

DEGREE = 3
FEWEST = DEGREE + 1  # functions, which then make one cubic
MOST_CROWDING = 8.0


@saved_as("Basis", reach="reach", n_functions="n_functions", crowding="crowding")
@dataclass(frozen=True, eq=False)
class Basis(Delay):
    """Any smooth shape up to the lag `reach`, and one of its own for each pair of types.

    It is a sum of cubic B-splines, each scaled to integrate to 1 and with an influence weight of its own.

    Parameters
    ----------
    reach : float or duration, optional
        The longest lag.
    n_functions : int, optional
        The number of B-splines, from 4 to 64.
    crowding : float, optional
        The knots are `reach * (k / n)^crowding`, so above 1 they resolve short lags more finely.

    What is left as None is chosen by a fit, by Akaike's criterion; if the other two are given, the knots are even.

    Examples
    --------
    >>> from pointproc import Hawkes
    >>> from pointproc.hawkes import Gamma
    >>> events = Hawkes.from_params(0.1, 0.6, kernel=Gamma(5, 1)).simulate(20_000, seed=0)
    >>> model = Hawkes(kernel=Basis(reach=10, n_functions=12)).fit(events)
    >>> int(model.kernel_values(np.arange(10)).argmax())
    5

    References
    ----------
    J. O. Ramsay (1988). Monotone regression splines in action. Statistical Science 3(4), 425-441.
    """

    reach: Any = None
    n_functions: Any = None
    crowding: Any = None

    order = DEGREE + 1

    @property
    def title(self) -> str:
        return f"smooth kernel of {self.n_functions} B-splines up to a lag of {self.reach:.4g}"

    @property
    def is_sum(self) -> bool:
        return True

    @property
    def is_one_curve(self) -> bool:
        return True

    @property
    def n_slots(self) -> int:
        return int(self.n_functions)

    @property
    def is_open(self) -> bool:
        """Whether a fit has to choose its knots."""
        return self.reach is None or self.n_functions is None

    def knots(self) -> Floats:
        return np.asarray(self.reach * np.linspace(0, 1, self.n_functions - DEGREE + 1) ** (self.crowding or 1))

    def curve(self, lags: Floats) -> Floats:
        return b_splines(self.knots(), DEGREE, lags)

    def unscaled_on(self, knots: Floats) -> Spline:
        """With exact zeros in the pieces that a function does not reach, where its ends would leave rounding."""
        spline = super().unscaled_on(knots)
        places = np.arange(self.n_slots) - np.arange(len(knots) - 1)[:, None]
        spline.coefficients[(places < 0) | (places > DEGREE)] = 0
        return spline

    def prepared(self, scales: TimeScales) -> tuple[Self, list[str]]:
        reach = None if self.reach is None else scales.clock.to_numbers(self.reach, "reach")
        kernel = replace(self, reach=None if reach is None else checks.one_number("reach", reach))
        replace(kernel, reach=1 if reach is None else kernel.reach, n_functions=_or(self.n_functions, FEWEST)).check(1)
        return kernel, []

    def check(self, span: float) -> None:
        checks.one_number("reach", checks.positive("reach", self.reach))
        refuse_above(checks.count("n_functions", self.n_functions, FEWEST), MAX_COMPONENTS, "functions of a basis")
        crowding = checks.one_number("crowding", checks.positive("crowding", _or(self.crowding, 1)))
        refuse_above(crowding, MOST_CROWDING, "for crowding")


def _or(value: Any, default: int) -> Any:
    return default if value is None else value
