"""The parameters in which the intensity is not linear, and the parts of a model that have them."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from pointproc.events.clock import Clock
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

Value: TypeAlias = float | Floats
Values: TypeAlias = dict[str, Value]
Bounds: TypeAlias = tuple[Value, Value]

SMALLEST_POSITIVE = 1e-100  # stands for a bound of 0, which has no logarithm
DIFFERENCE_STEP = 1e-5  # about the cube root of the rounding error, which is best for central differences


@dataclass(frozen=True, eq=False)
class TimeScales:
    """The range of times that the data can speak about, from which starts and bounds follow."""

    span: float  # the longest lag between two moments of one sequence
    event_rate: float  # all events, over the span
    clock: Clock
    measure_gaps: Callable[[], tuple[float, float]]  # called only if a time scale is to be learned

    @cached_property
    def _gaps(self) -> tuple[float, float]:
        return self.measure_gaps()

    @property
    def shortest_gap(self) -> float:
        """About the shortest time between two events."""
        return self._gaps[0]

    @property
    def short_gap(self) -> float:
        """The shortest time scale that is worth a look."""
        return self._gaps[1]


@dataclass(frozen=True)
class Parameter:
    """A positive number without a unit, such as an exponent, and the base class of all parameters.

    A parameter says where a search starts, within which bounds it stays, and on which scale it moves. Its value is
    the attribute `name` of the kernel or baseline that lists it.

    Parameters
    ----------
    name : str
    start : float
        Where the search starts.
    low, high : float
        The bounds of a search, unless the user gives others.
    limit : float
        The greatest value that can be computed with.
    spread : float, optional
        On the scale of the search, the posterior's standard deviation where the data say nothing.

    Examples
    --------
    >>> exponent = Parameter("exponent", start=1.5, low=0.05, high=10)
    >>> exponent.checked_bounds((1, None))
    (1.0, inf)
    """

    name: str
    _: KW_ONLY
    start: float = 1.0
    low: float = 1e-3
    high: float = 1e3
    limit: float = np.inf
    spread: float | None = None

    is_time_scale: ClassVar[bool] = False
    marks_a_trend: ClassVar[bool] = False  # on its default lower bound, the kernel cannot be told from a trend
    per_sequence: ClassVar[bool] = False  # it holds one value for each sequence, and takes no bounds from users
    least: ClassVar[float] = SMALLEST_POSITIVE

    def start_at(self, rate: float) -> float:
        """The start for a search at the time scale 1 / rate."""
        return self.start

    def bounds(self, scales: TimeScales) -> Bounds:
        """The bounds of a search on data with these time scales."""
        return self.low, self.high

    def scanned_rates(self, low: float, high: float) -> tuple[float, float]:
        """For a time scale with these bounds: the least and the greatest rate at which to call `start_at`."""
        raise NotImplementedError

    def to_search(self, value: Floats) -> Floats:
        """The value on the scale on which a search moves it: by factors."""
        return np.log(value)

    def from_search(self, coordinate: Floats) -> Floats:
        """The inverse of `to_search`."""
        return np.exp(coordinate)

    def stretch(self, value: Floats) -> Floats:
        """The derivative of `from_search` at this value."""
        return value

    def remark_at_upper_bound(self) -> str | None:
        """What it means to end on the default upper bound; None if the data then fail to determine the model."""
        return None

    def checked_bounds(self, given: Any) -> Bounds:
        """A user's number, or (low, high) with None for no bound, as (low, high)."""
        is_pair = isinstance(given, tuple | list) and len(given) == 2
        low, high = given if is_pair else (given, given)
        low = self.least if low is None else low
        high = self.limit if high is None else high
        floor = min(self.least, 0)  # a lower bound of 0 is taken for a positive parameter too
        are_numbers = all(np.ndim(end) == 0 and np.asarray(end).dtype.kind in "iuf" for end in (low, high))
        if not (are_numbers and floor <= low <= high <= self.limit and high >= self.least and low < np.inf):
            raise InputError(
                f"bounds[{self.name!r}] must be a number or (low, high), from {floor} to {self.limit}, "
                f"but is {given!r}."
            )
        return float(max(low, self.least)), float(high)


class Rate(Parameter):
    """A number per unit of time, such as a decay. `start` is its ratio to the rate that a search is trying.

    Examples
    --------
    >>> Rate("rise", start=4).start_at(0.5)
    2.0
    """

    is_time_scale = True
    marks_a_trend = True

    def start_at(self, rate: float) -> float:
        return self.start * rate

    def bounds(self, scales: TimeScales) -> Bounds:
        """From a kernel as slow as the window to one that is over well within the shortest gap."""
        return 1 / scales.span, max(10 / scales.shortest_gap, 100 / scales.span)

    def scanned_rates(self, low: float, high: float) -> tuple[float, float]:
        return low / self.start, high / self.start


class Duration(Parameter):
    """A length of time, such as a cutoff. `start` is its ratio to the time scale that a search is trying.

    Examples
    --------
    >>> Duration("delay").start_at(0.5)
    2.0
    """

    is_time_scale = True

    def start_at(self, rate: float) -> float:
        return self.start / rate

    def bounds(self, scales: TimeScales) -> Bounds:
        """From well within the shortest gap to well beyond the window."""
        return min(scales.shortest_gap / 10, scales.span / 100), 10 * scales.span

    def scanned_rates(self, low: float, high: float) -> tuple[float, float]:
        return self.start / high, self.start / low


class Signed(Parameter):
    """A number of either sign, which a search moves by steps and not by factors.

    Examples
    --------
    >>> Signed("slope", start=0, low=-5, high=5).checked_bounds((None, 0))
    (-inf, 0.0)
    """

    least = -np.inf

    def to_search(self, value: Floats) -> Floats:
        return value

    def from_search(self, coordinate: Floats) -> Floats:
        return coordinate

    def stretch(self, value: Floats) -> Floats:
        return np.ones(np.shape(value))


class Weight(Parameter):
    """A parameter in which the intensity is linear: it may be 0, and is solved for and not searched for."""

    least = 0.0


WEIGHTS = Weight("baseline", low=0.0, high=np.inf), Weight("influence", low=0.0, high=np.inf)


class Part:
    """A kernel, a baseline or the effect of marks: a frozen dataclass with a field for each of its `parameters`."""

    parameters: ClassVar[tuple[Parameter, ...]] = ()
    is_listed: ClassVar[bool] = True  # whether a summary lists its parameters

    @property
    def values(self) -> Values:
        """The parameters' values by name."""
        return {parameter.name: getattr(self, parameter.name) for parameter in self.parameters}

    @property
    def prior_slopes(self) -> Values:
        """By name, for any values that a fit gives a normal prior about 0: the slopes of its logarithm."""
        return {}

    @property
    def unlisted(self) -> list[str]:
        """The parameters that a summary leaves out."""
        return [] if self.is_listed else list(self.values)

    @property
    def title(self) -> str:
        """How a summary names this part."""
        return type(self).__name__

    def with_values(self, values: Mapping[str, Value]) -> Self:
        """A copy with those of these values that belong to this part."""
        changes = {parameter.name: values[parameter.name] for parameter in self.parameters if parameter.name in values}
        return replace(self, **changes) if changes else self  # type: ignore[type-var]

    def without_values(self) -> Self:
        """A copy that leaves all its parameters to be learned."""
        return replace(self, **dict.fromkeys(self.values))  # type: ignore[type-var]

    def nudged(self, parameter: Parameter) -> tuple[Self, Self, float]:
        """Copies with one parameter a little higher and a little lower, and the distance between the two."""
        value = getattr(self, parameter.name)
        step = DIFFERENCE_STEP * float(parameter.stretch(value))
        above = self.with_values({parameter.name: value + step})
        below = self.with_values({parameter.name: value - step})
        return above, below, 2 * step

    def require_fields(self) -> None:
        """Refuse a class that cannot be copied with other values of its parameters."""
        fields = getattr(self, "__dataclass_fields__", {})
        for parameter in self.parameters:
            if parameter.name not in fields:
                raise InputError(f"{type(self).__name__} must be a dataclass with the field {parameter.name!r}.")
