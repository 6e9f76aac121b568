"""What every kernel is: a density of lags, which reduces to a sum of exponentials or to a spline."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pointproc.hawkes.model.kernels.spline import Spline
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.parameters import Parameter, Part, TimeScales, Value, Values
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

INTEGRAL_TOLERANCE = 1e-4  # leaves room for terms that only approximate a kernel
BISECTIONS = 60  # which reach the precision of a float
LAST_STEP = 1e-9  # of Newton, whose square is below that precision
FADED = 40.0  # time constants, after which what is left of a term is below the precision of a float
MOST_PROPOSED = 1 << 18  # lags in one round of rejection, which bounds its memory


class Terms(NamedTuple):
    """The function `sum(scales * exp(-rates * lag))`. Rates are positive; a scale may be negative.

    Examples
    --------
    >>> terms = Terms(np.array([1.0, 2.0]), np.array([2.0, -2.0]))
    >>> terms.at(np.array([0.0])), terms.integral(np.array([np.inf]))
    (array([0.]), array([1.]))
    """

    rates: Floats
    scales: Floats

    def at(self, lags: Floats) -> Floats:
        """The function's values."""
        return np.asarray(np.exp(-np.multiply.outer(lags, self.rates)) @ self.scales)

    def integral(self, lags: Floats) -> Floats:
        """Its integral from 0 to each lag."""
        return np.asarray(-np.expm1(-np.multiply.outer(lags, self.rates)) @ (self.scales / self.rates))

    def median(self, longest: float) -> float:
        """The lag at which the integral reaches half of what it is at `longest`."""
        if len(self.rates) == 1 and longest == math.inf:
            return math.log(2) / float(self.rates[0])
        return self.quantile(0.5, longest)

    def quantile(self, share: float, longest: float) -> float:
        """The same for any share: Newton's steps in the logarithm, and bisection where one would leave the bracket."""
        wanted = share * self.integral(np.array(longest))
        low, high = math.log(1e-3 / self.rates.max()), math.log(min(100 / self.rates.min(), longest))
        point = (low + high) / 2
        for _ in range(BISECTIONS):
            lag = np.array(math.exp(point))
            missing, slope = float(wanted - self.integral(lag)), float(lag * self.at(lag))
            low, high = (point, high) if missing > 0 else (low, point)
            step = missing / slope if slope > 0 else math.inf
            if abs(step) < LAST_STEP:
                return math.exp(point + step)
            point = point + step if low < point + step < high else (low + high) / 2
        return math.exp(high)

    @property
    def envelope(self) -> "Terms":
        """The positive terms. Their sum only falls and is never below the function, so it is a bound for thinning."""
        return Terms(self.rates, np.maximum(self.scales, 0))


# (scales, slopes): a derivative of the kernel is `sum((scales + slopes * lag) * exp(-rates * lag))`.
Derivative: TypeAlias = tuple[Floats, Floats | None]


class Kernel(Part, ABC):
    """The density of the lag from an event to its child.

    To add a kernel, write a frozen dataclass with a field for each parameter, whose default is None. List them in
    `parameters`, the main time scale first, and define `terms`. All else follows from these two: the likelihood, its
    gradient, the search, simulation and forecasts. A field that is filled is kept, and one left as None is learned.
    `pointproc.saved_as` lets the kernel be saved, and `pointproc.testing.check_kernel` tests it. For a kernel that
    peaks late or sharply, see `Delay`.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from pointproc.hawkes.kernels import Rate
    >>> @dataclass(frozen=True)
    ... class RiseAndFall(Kernel):
    ...     decay: float | None = None
    ...     parameters = (Rate("decay"),)
    ...
    ...     def terms(self, span):
    ...         return Terms(self.decay * np.array([1, 2]), self.decay * np.array([2, -2]))
    >>> RiseAndFall(1.0).density([0, 1]).round(3)
    array([0.   , 0.465])

    References
    ----------
    A. G. Hawkes (1971). Spectra of some self-exciting and mutually exciting point processes. Biometrika 58(1), 83-90.
    """

    scan_ratio: ClassVar[float] = 4.5  # between neighbouring time scales of a scan; no peak is much narrower

    @abstractmethod
    def terms(self, span: float) -> Terms:
        """Exponentials whose sum is the density at every lag up to `span`, which may be infinite."""

    def as_arrays(self, span: float) -> Terms:
        """The terms as arrays of floats, in whatever form `terms` gave them."""
        rates, scales = self.terms(span)
        return Terms(np.array(rates, dtype=float), np.array(scales, dtype=float))

    @property
    def spline(self) -> Spline | None:
        """What a `Delay` has in place of terms."""
        return None

    def spline_derivative(self, parameter: Parameter) -> Spline:
        """The derivative of `spline` in a parameter."""
        raise NotImplementedError

    def lasts_until(self, span: float) -> float:
        """A lag by which the kernel is over."""
        return FADED / float(self.as_arrays(span).rates.min())

    def slot_integrals(self, lags: Floats, span: float) -> Floats:
        """[lag, slot]: the integral of each slot's density, if all pairs share them."""
        terms = self.as_arrays(span)
        return -np.expm1(-np.outer(lags, terms.rates)) if self.is_sum else terms.integral(lags)[:, None]

    # How the kernel shares the influence weights.

    @property
    def owner(self) -> str:
        """Who has parameters of its own: nobody ("shared"), each "target", or each "pair"."""
        return "shared"

    @property
    def is_sum(self) -> bool:
        """Whether each term has influence weights of its own."""
        return False

    @property
    def is_one_curve(self) -> bool:
        """Whether the terms of a sum mean nothing alone, so that only their total influence is shown."""
        return False

    @property
    def n_slots(self) -> int:
        """The number of influence weights for each pair of types."""
        return 1

    def laid_out(self, layout: Layout) -> Self:
        """This kernel with a value for each of the layout's owners."""
        return self

    def mixture(self, layout: Layout, span: float) -> Terms:
        """The terms as the compiled core takes them: [term, 1], or [term, pair] if pairs differ."""
        rates, scales = self.as_arrays(span)
        return Terms(rates[:, None], scales[:, None])

    def gather(self, layout: Layout, parts: Floats) -> Value:
        """Figures [slot, pair], one for each weight, summed into the shape of a parameter."""
        return float(parts.sum())

    def in_order(self) -> tuple[Self, slice | list[int]]:
        """This kernel with its slots in their usual order, and that order."""
        return self, slice(None)

    # Fitting.

    @property
    def time_scale(self) -> Parameter | None:
        """The parameter along which a search scans."""
        return next((parameter for parameter in self.parameters if parameter.is_time_scale), None)

    def prepared(self, scales: TimeScales) -> tuple[Self, list[str]]:
        """This kernel with its blanks filled for a search's start, and the names of the parameters to learn."""
        self.require_fields()
        learned = [name for name, value in self.values.items() if value is None]
        return self.at_time_scale(scales.event_rate, learned), learned

    @property
    def chooses_its_grid(self) -> bool:
        """Whether its terms are to be laid over the data's time scales, and not searched for."""
        return False

    def no_slower_than(self, rate: float) -> Self:
        """If it chooses its grid: this kernel with the grid starting at this rate."""
        return self

    def at_time_scale(self, rate: float, names: list[str]) -> Self:
        """This kernel with these parameters at their starts for the time scale 1 / rate."""
        return self.with_values({each.name: each.start_at(rate) for each in self.parameters if each.name in names})

    def information(self, n_children: float) -> Values:
        """Where it is known: about how sharply so many children determine each parameter, on the search's scale."""
        return {}

    def derivative(self, parameter: Parameter, layout: Layout, span: float) -> Derivative:
        """The derivative of `mixture` in a parameter: by default from central differences of its rates and scales."""
        above, below, distance = self.nudged(parameter)
        rates, scales = self.mixture(layout, span)
        high, low = above.mixture(layout, span), below.mixture(layout, span)
        if not high.rates.shape == low.rates.shape == rates.shape:
            raise InputError(f"The number of terms of {type(self).__name__} must not change with {parameter.name}.")
        return (high.scales - low.scales) / distance, -scales * (high.rates - low.rates) / distance

    def require_values(self) -> None:
        """Refuse a kernel with blanks."""
        self.require_fields()
        if blank := [parameter for parameter, value in self.values.items() if value is None]:
            raise InputError(f"{type(self).__name__} needs a value for {' and '.join(blank)}.")

    def check(self, span: float) -> None:
        """Refuse a kernel that is no density over lags up to `span`."""
        name = type(self).__name__
        self.require_values()
        rates, scales = self.terms(span)
        terms = Terms(checks.positive(f"{name}'s rates", rates), checks.finite(f"{name}'s scales", scales))
        if terms.rates.ndim != 1 or terms.rates.shape != terms.scales.shape:
            raise InputError(f"{name}.terms must give two flat arrays of one length, the rates and the scales.")
        lags = np.r_[0, np.geomspace(0.01 / terms.rates.max(), 30 / terms.rates.min(), 200)]
        negative = terms.at(lags) < -1e-9 * terms.envelope.at(lags)
        if negative.any():
            raise InputError(f"{name} must not be negative, but is at a lag of {lags[negative.argmax()]:.3g}.")
        integral = float(terms.integral(np.array(self.counted_lags)))
        if abs(integral - 1) > INTEGRAL_TOLERANCE:
            raise InputError(f"{name} must integrate to 1, so that influence counts children, but gives {integral:g}.")

    # Simulation and forecasts.

    @property
    def counted_lags(self) -> float:
        """The lag up to which the density integrates to 1, and the influence counts children."""
        return math.inf

    @property
    def lifetime_children(self) -> float:
        """An event's expected children in all time, for a weight of 1."""
        return 1.0

    def longest_lag(self, history_span: float) -> float:
        """The `span` for a stream that goes on for an unknown time after a history of this length."""
        return math.inf

    def mass_beyond_terms(self, span: float) -> float:
        """What `lifetime_children` has more than the integral of the terms, which end with the span."""
        return 0.0

    def is_mixture(self, span: float) -> bool:
        """Whether no term is negative. The kernel then only falls, and a lag is an exponential from one term."""
        return bool((self.as_arrays(span).scales >= 0).all())

    def draw_lags(self, n: int, longest: float, rng: np.random.Generator) -> Floats:
        """`n` lags from the density, given that they are at most `longest`: by rejection under the envelope.

        For a mixture, the simulator picks a term and draws its exponential, and this is not called.
        """
        terms = self.as_arrays(longest)
        envelope = terms.envelope
        masses = envelope.scales * -np.expm1(-envelope.rates * longest) / envelope.rates
        accepted_share = float(terms.integral(np.array(longest))) / masses.sum()
        lags = np.zeros(0)
        while len(lags) < n:
            n_proposed = min(int((n - len(lags)) / accepted_share) + 16, MOST_PROPOSED)
            chosen = rng.choice(len(masses), n_proposed, p=masses / masses.sum())
            proposed = rng.standard_exponential(n_proposed) / envelope.rates[chosen] % longest
            is_kept = rng.random(n_proposed) * envelope.at(proposed) < terms.at(proposed)
            lags = np.r_[lags, proposed[is_kept]]
        return lags[:n]

    # Description.

    def density(self, lags: ArrayLike) -> Floats:
        """The density at these lags."""
        at = checks.non_negative("lags", lags)
        return self.as_arrays(float(at.max(initial=0)) or 1.0).at(at)

    def cumulative(self, lags: ArrayLike) -> Floats:
        """The density's integral from 0 to these lags."""
        at = checks.non_negative("lags", lags)
        return self.as_arrays(float(at.max(initial=0)) or 1.0).integral(at)

    def median_lag(self) -> float:
        """The lag within which half of the counted children come."""
        return self.as_arrays(self.counted_lags).median(self.counted_lags)

    @property
    def title(self) -> str:
        return f"{type(self).__name__} kernel"

    @property
    def power_form(self) -> tuple[float, float, float] | None:
        """(factor, cutoff, exponent) if the density is `factor * (lag + cutoff)^-exponent`, which is quick to take."""
        return None

    def remarks(self, weights: Floats) -> list[str]:
        """Lines for a summary, given the influence weights [slot, pair]."""
        return []
