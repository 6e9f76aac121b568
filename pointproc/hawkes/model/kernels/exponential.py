"""Exponential kernels: one, a sum of several, or one for each target or pair."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np

from pointproc.hawkes.model.kernels.base import Derivative, Kernel, Terms
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.parameters import Parameter, Rate, TimeScales, Value
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

MAX_COMPONENTS = 64
OWNERS = ("shared", "target", "pair")
FREE_RATIO = 3.0  # between neighbouring decays of the free kernel; a finer grid fits no better


def rates_between(slowest: float, fastest: float, ratio: float) -> Floats:
    """Rates from `slowest` to `fastest`, evenly spaced in their logarithm and at most `ratio` apart."""
    reach = np.log(max(fastest / slowest, 1.0))
    n_steps = int(np.ceil(reach / np.log(ratio) - 1e-9))
    return np.asarray(slowest * np.exp(np.arange(n_steps + 1) * (reach / max(n_steps, 1))))


@saved_as("Exponentials", decay="decay", by="by", n_components="n_components")
@dataclass(frozen=True, eq=False)
class Exponential(Kernel):
    """The kernel `decay * exp(-decay * lag)`, or a sum of them with influence weights for each.

    Parameters
    ----------
    decay : float or array, optional
        Learned if None. A list makes a sum. With `by`, one for each target or a matrix [source, target].
    by : {"shared", "target", "pair"}
        Who has a decay of its own.
    n_components : int
        The number of exponentials in a sum whose decays are learned.

    Examples
    --------
    >>> Exponential(2.0).density([0, 1]).round(3)
    array([2.   , 0.271])

    References
    ----------
    T. Ozaki (1979). Maximum likelihood estimation of Hawkes' self-exciting point processes. Annals of the Institute of
    Statistical Mathematics 31, 145-155.
    """

    decay: Any = None
    by: str = "shared"
    _: KW_ONLY
    n_components: int = 1

    parameters = (Rate("decay"),)

    @property
    def owner(self) -> str:
        return self.by

    @property
    def is_sum(self) -> bool:
        return self.by == "shared" and np.ndim(self.decay) == 1

    @property
    def n_slots(self) -> int:
        return len(self.decay) if self.is_sum else 1

    @property
    def title(self) -> str:
        name = f"sum of {self.n_slots} exponentials" if self.is_sum else "exponential kernel"
        return name if self.by == "shared" else f"{name}, a decay per {self.by}"

    def terms(self, span: float) -> Terms:
        """Of a sum, or with a decay for each owner: the mean of the densities."""
        rates = np.ravel(self.decay)
        return Terms(rates, rates / len(rates))

    def mixture(self, layout: Layout, span: float) -> Terms:
        if self.by == "shared":
            rates = np.asarray(self.decay).reshape(-1, 1)
        elif self.by == "target":
            rates = self.decay[None, layout.targets]
        else:
            rates = self.decay[None]
        return Terms(rates, rates)

    def derivative(self, parameter: Parameter, layout: Layout, span: float) -> Derivative:
        rates = self.mixture(layout, span).rates
        return np.ones(rates.shape), -rates

    def gather(self, layout: Layout, parts: Floats) -> Value:
        if self.by == "shared":
            return np.asarray(parts.sum(axis=1).reshape(np.shape(self.decay)))
        if self.by == "target":
            return np.asarray(np.bincount(layout.targets, parts[0], layout.n_types), dtype=float)
        return np.asarray(parts[0])

    def prepared(self, scales: TimeScales) -> tuple[Self, list[str]]:
        checks.one_of("decay_by", self.by, OWNERS)
        refuse_above(checks.count("n_components", self.n_components), MAX_COMPONENTS, "components")
        if self.n_components > 1 and self.by != "shared":
            raise InputError(f"Hawkes does not support decay_by={self.by!r} with a sum of exponentials.")
        if self.decay is not None:
            return self, []
        shape = () if self.n_components == 1 else (self.n_components,)
        return replace(self, decay=np.full(shape, scales.event_rate)), ["decay"]

    def at_time_scale(self, rate: float, names: list[str]) -> Self:
        return type(self)(np.full(np.shape(self.decay), rate), self.by)

    def laid_out(self, layout: Layout) -> Self:
        return replace(self, decay=self._shared_decay() if self.by == "shared" else self._decay_by_owner(layout))

    def _shared_decay(self) -> Floats:
        decay = checks.positive("decay", self.decay)
        if decay.ndim > 1 or not 0 < decay.size <= MAX_COMPONENTS:
            raise self._wrong_shape(f"a list of up to {MAX_COMPONENTS}", decay)
        return decay

    def _decay_by_owner(self, layout: Layout) -> Floats:
        if self.by == "pair" and np.shape(self.decay) == (layout.n_types, layout.n_types):
            return checks.positive("decay", layout.on_pairs(self.decay))
        decay = checks.positive("decay", self.decay)
        if not layout.n_pairs:
            raise InputError(f"decay_by={self.by!r} needs at least one pair of types with influence.")
        if decay.ndim == 0:
            return np.full(layout.n_types if self.by == "target" else layout.n_pairs, decay)
        if self.by == "target" and decay.shape == (layout.n_types,):
            return decay
        raise self._wrong_shape("one per type" if self.by == "target" else "[source, target]", decay)

    def _wrong_shape(self, wanted: str, decay: Floats) -> InputError:
        return InputError(
            f"With decay_by={self.by!r}, decay must be one number or {wanted}, but has shape {decay.shape}."
        )

    def is_mixture(self, span: float) -> bool:
        return True

    def in_order(self) -> tuple[Self, slice | list[int]]:
        """A sum from its slowest component."""
        if not self.is_sum:
            return self, slice(None)
        order = np.argsort(self.decay).tolist()
        return replace(self, decay=self.decay[order]), order

    def check(self, span: float) -> None:
        """Positive decays always give a density, and `laid_out` has seen to that."""


@saved_as("FreeKernel", decay="decay", slowest="slowest")
@dataclass(frozen=True, eq=False)
class Free(Exponential):
    """Any mixture of exponentials on a grid of decays: by default from the window down to the short gaps of the data.

    Examples
    --------
    >>> Free([0.1, 1, 10]).n_slots
    3
    """

    slowest: float | None = field(default=None, kw_only=True)  # the grid's first decay

    @property
    def chooses_its_grid(self) -> bool:
        return self.decay is None

    def no_slower_than(self, rate: float) -> Self:
        return replace(self, slowest=self.slowest or rate)

    def prepared(self, scales: TimeScales) -> tuple[Self, list[str]]:
        if self.decay is not None:
            return replace(self, decay=np.atleast_1d(self.decay)), []
        grid = rates_between(self.slowest or 1 / scales.span, 1 / scales.short_gap, FREE_RATIO)
        return replace(self, decay=grid[:MAX_COMPONENTS]), []
