"""How an event's influence fades. To the compiled core every kernel is a mixture of exponentials."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from pointproc.hawkes.model.layout import Layout
from pointproc.utils.checks import Floats

POWER_LAW_ERROR = 1e-6  # relative, at every lag
MOST_EXPONENT = 10.0

# rates and scales, each [component, 1] or [component, link]: the kernel is sum(scales * exp(-rates * lag)).
Mixture: TypeAlias = tuple[Floats, Floats]
# For a parameter, the scales and slopes of the kernel's derivative in it: (scales + slopes * lag) * exp(...).
Derivatives: TypeAlias = dict[str, tuple[Floats, Floats | None]]


@dataclass(frozen=True, eq=False)
class Exponentials:
    """decay * exp(-decay * lag), with weights of its own for each decay.

    `decay` is one number; or one for each component of a sum; or, as `by` says, for each target or link.
    """

    decay: Floats
    by: str = "shared"

    def __post_init__(self) -> None:
        object.__setattr__(self, "decay", np.asarray(self.decay))

    @property
    def is_sum(self) -> bool:
        return self.by == "shared" and self.decay.ndim == 1

    @property
    def n_slots(self) -> int:
        return len(self.decay) if self.is_sum else 1

    @property
    def values(self) -> dict[str, Any]:
        return {"decay": self.decay}

    def mixture(self, layout: Layout, span: float) -> Mixture:
        if self.by == "shared":
            rates = self.decay.reshape(-1, 1)
        else:
            rates = (self.decay[layout.targets] if self.by == "target" else self.decay)[None]
        return rates, rates

    def derivatives(self, layout: Layout, span: float) -> Derivatives:
        rates = self.mixture(layout, span)[0]
        return {"decay": (np.ones(rates.shape), -rates)}

    def gather(self, layout: Layout, parts: Floats) -> Any:
        """The derivative in a parameter, from the parts[slot, link] that each weight adds to it."""
        if self.by == "shared":
            return parts.sum(axis=1).reshape(self.decay.shape)
        return np.bincount(layout.targets, parts[0], layout.n_types) if self.by == "target" else parts[0]

    def lifetime(self) -> float:
        """An event's expected children in all time, for a weight of 1."""
        return 1.0


@dataclass(frozen=True, eq=False)
class PowerLaw:
    """(lag + cutoff)^-exponent, scaled to integrate to 1 over lags up to `horizon`.

    x^-p is the integral over u of exp(p u - x e^u) / Gamma(p). The trapezoid rule in u turns it into exponentials,
    and converges geometrically as the step shrinks.
    """

    cutoff: float
    exponent: float
    horizon: float

    by = "shared"
    is_sum = False
    n_slots = 1

    @property
    def values(self) -> dict[str, Any]:
        return {"cutoff": self.cutoff, "exponent": self.exponent}

    def log_integral(self) -> float:
        """Of (lag + cutoff)^-exponent up to the horizon."""
        reach, power = math.log1p(self.horizon / self.cutoff), 1 - self.exponent
        return power * math.log(self.cutoff) + math.log(math.expm1(power * reach) / power if power else reach)

    def _grid(self, span: float) -> tuple[Floats, float]:
        """Log rates, and their spacing, that keep the error within its bound for lags up to `span`."""
        p = self.exponent
        step = 0.5 if p <= 1.75 else 0.42 if p <= 3.5 else 0.35 if p <= 6 else 0.29
        lowest = math.log(POWER_LAW_ERROR / 5) / (1 + p) - math.log(span + self.cutoff)
        highest = math.log((15 + 2.6 * p) / self.cutoff)
        origin = -math.log(self.horizon)
        first, last = math.floor((lowest - origin) / step) - 1, math.ceil((highest - origin) / step)
        return origin + step * np.arange(first, last + 1), step

    def _scales(self, grid: Floats, step: float) -> Floats:
        p = self.exponent
        scales = step * np.exp(p * grid - self.cutoff * np.exp(grid) - math.lgamma(p) - self.log_integral())
        scales[0] /= -math.expm1(-p * step)  # the slowest term stands for all that are slower still
        return scales[:, None]

    def mixture(self, layout: Layout, span: float) -> Mixture:
        grid, step = self._grid(span)
        return np.exp(grid)[:, None], self._scales(grid, step)

    def derivatives(self, layout: Layout, span: float) -> Derivatives:
        grid = self._grid(span)
        found: Derivatives = {}
        for name, value in self.values.items():
            change: dict[str, Any] = {name: value * (1 + 1e-5)}
            above = replace(self, **change)._scales(*grid)
            change[name] = value * (1 - 1e-5)
            found[name] = (above - replace(self, **change)._scales(*grid)) / (2e-5 * value), None
        return found

    def gather(self, layout: Layout, parts: Floats) -> Any:
        return parts.sum()

    def lifetime(self) -> float:
        if self.exponent <= 1:
            return math.inf
        return -1 / math.expm1((1 - self.exponent) * math.log1p(self.horizon / self.cutoff))


Kernel: TypeAlias = Exponentials | PowerLaw
