"""A posterior's draws of the figures that users see, and their intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.model import curves
from pointproc.hawkes.model.baselines.covariates import EFFECTS
from pointproc.hawkes.model.posterior import SOME_DRAWS, Draws, Posterior
from pointproc.hawkes.model.process import Process
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.limits import refuse_above

MAX_NUMBERS = 200_000_000  # in the draws of one figure
NEAR_ZERO = 1 / 3  # of the quantile at ten times the chance; a normal likelihood that just reaches 0 gives a quarter

Figure: TypeAlias = Any  # a number, an array or a sparse matrix, as the model's attribute is


@dataclass(frozen=True, eq=False)
class Drawn:
    """A figure in every draw: `values[draw]` holds its entries `listed`; the others are 0 in all draws."""

    estimate: Floats
    listed: Ints  # positions in the flattened estimate
    values: Floats
    show: Callable[[Floats], Figure] = np.array  # from the form of `estimate` to the one that users see
    may_vanish: bool = False  # whether the figure can be exactly 0
    sizes: Floats | float = 1.0  # [draw, 1]: factors that make the draws comparable in their distance from 0
    is_shrunk: bool = False  # whether the prior pulls it towards 0; the upper end then gets back what the median lost
    bias: float = 0.0  # that noise gives the figure: once in the estimate, and once more in the draws about it

    @classmethod
    def whole(cls, estimate: Floats | float, values: Floats, show: Callable[[Floats], Figure] | None = None) -> "Drawn":
        """From all entries, [draw, ...]."""
        shown = show or (np.array if np.ndim(estimate) else float)
        return cls(np.asarray(estimate), np.arange(np.size(estimate)), values.reshape(len(values), -1), shown)

    def ends(self, level: float) -> tuple[Floats, Floats]:
        """The interval with equal tails, widened to hold the estimate and to undo the `bias`."""
        if not self.values.size:
            return np.zeros(self.estimate.shape), self.estimate
        low, high = _quantiles(self.values, list(checks.tails(level)))
        lower, upper = np.zeros(self.estimate.size), self.estimate.flatten()
        if self.may_vanish:
            low = np.where(_reaches_zero(self.values * self.sizes, level), 0, low)
        if self.is_shrunk:
            high += np.fmax(upper[self.listed] - _medians_above_zero(self.values), 0)
        if self.bias:
            low, high = np.maximum(low - 2 * max(self.bias, 0), 0), high - 2 * min(self.bias, 0)
        lower[self.listed] = np.minimum(low, upper[self.listed])
        upper[self.listed] = np.maximum(high, upper[self.listed])
        return lower.reshape(self.estimate.shape), upper.reshape(self.estimate.shape)

    def spread(self) -> Figure:
        """The standard deviation, as users see the figure."""
        spreads = np.zeros(self.estimate.size)
        with np.errstate(invalid="ignore"):
            spreads[self.listed] = (self.values - self.values[0]).std(axis=0)  # so exactly 0 for what is fixed
        return self.show(spreads.reshape(self.estimate.shape))

    def interval(self, level: float) -> tuple[Figure, Figure]:
        """The `ends`, as users see the figure."""
        lower, upper = self.ends(level)
        return self.show(lower), self.show(upper)


def _quantiles(values: Floats, chances: list[float]) -> Floats:
    """Such that one more draw falls below each with that chance, however few the draws are."""
    return np.asarray(
        np.quantile(values, chances, axis=0, method="weibull" if np.isfinite(values).all() else "nearest")
    )


def _reaches_zero(values: Floats, level: float) -> NDArray[np.bool_]:
    """Whether the interval that starts at 0 is the shorter one. No quantile of a continuous law would ever be 0.

    For a normal likelihood it is so when the estimate lies within two standard errors of 0. A long upper tail makes it
    so too, and therefore the lowest draws must also come near 0.
    """
    tail, upper_tail = checks.tails(level)
    low, further, end_from_zero, high = _quantiles(values, [tail, min(10 * tail, 0.5), level, upper_tail])
    return np.asarray((end_from_zero + low <= high) & (low <= NEAR_ZERO * further))


def _medians_above_zero(values: Floats) -> Floats:
    middle = np.minimum((np.count_nonzero(values == 0, axis=0) + len(values)) // 2, len(values) - 1)
    return np.asarray(np.take_along_axis(np.sort(values, axis=0), middle[None], axis=0)[0])


def _as_influence(figure: Drawn, posterior: Posterior) -> Drawn:
    return replace(figure, may_vanish=posterior.can_vanish, is_shrunk=posterior.estimate.weights.size > 1)


def names(process: Process) -> list[str]:
    """The fitted values that have an interval."""
    amplitude = [] if process.shape.kernel.power_form is None else ["amplitude"]
    return [*process.estimates.by_name, *amplitude, "spectral_radius"]


def drawn(posterior: Posterior, name: str) -> Drawn:
    """One of the `names`."""
    estimate = posterior.estimate
    match checks.one_of("name", name, names(estimate)):
        case "spectral_radius":
            radius = Drawn.whole(estimate.spectral_radius, posterior.radii)
            return replace(_as_influence(radius, posterior), bias=posterior.radius_bias)
        case "baseline":
            return _baseline(posterior)
        case "influence":
            return influence(posterior, by_slot=estimate.shape.kernel.is_sum and not estimate.has_chosen_kernel)
        case "amplitude":
            return _amplitude(posterior)
        case "decay" if estimate.has_chosen_kernel:
            return overall_decay(posterior)
    return _value(posterior, name)


def _baseline(posterior: Posterior) -> Drawn:
    estimate = posterior.estimate.estimates.baseline
    return Drawn.whole(estimate, np.concatenate([part.at(part.layout.baseline_index) for part in posterior.parts]))


def _pairs_with_influence(posterior: Posterior) -> Ints:
    return np.unique(np.concatenate([part.pairs for part in posterior.parts]))


def influence(posterior: Posterior, by_slot: bool) -> Drawn:
    """Expected children [slot, pair], or summed over the slots."""
    process, pairs = posterior.estimate, _pairs_with_influence(posterior)
    if by_slot:
        estimate, values = process.weights, [part.weights(pairs).reshape(len(part), -1) for part in posterior.parts]
        listed = (np.arange(len(estimate))[:, None] * process.layout.n_pairs + pairs).ravel()
    else:
        estimate, values = process.weights.sum(axis=0), [part.weights(pairs).sum(axis=1) for part in posterior.parts]
        listed = pairs
    children = Drawn(estimate, listed, np.concatenate(values), process.layout.matrix)
    if process.shape.marks is not None and process.knows_future_marks:  # an exponent that rises lowers the influence
        sizes = np.concatenate([part.mean_weights(process) for part in posterior.parts])
        children = replace(children, sizes=sizes[:, None] if np.isfinite(sizes).all() else 1.0)
    return _as_influence(children, posterior)


def _amplitude(posterior: Posterior) -> Drawn:
    """From the draws that are power laws."""

    def factor(process: Process) -> float:
        return (process.shape.kernel.power_form or (math.nan,))[0]

    laws = replace(posterior, parts=tuple(part for part in posterior.parts if part.shape.kernel.power_form))
    children, factors = influence(laws, by_slot=False), np.array([factor(each) for each in laws.some(len(laws))])
    amplitudes = children.values * factors[:, None]
    return replace(children, estimate=children.estimate * factor(laws.estimate), values=amplitudes, may_vanish=False)


def overall_decay(posterior: Posterior) -> Drawn:
    """ln 2 over the median wait for a child."""
    return Drawn.whole(posterior.estimate.overall_decay, posterior.with_excitation.overall_decays)


def median_wait(posterior: Posterior) -> Drawn:
    """The lag within which half of the children come."""
    decay = overall_decay(posterior)
    return Drawn.whole(math.log(2) / float(decay.estimate), math.log(2) / decay.values)


def _value(posterior: Posterior, name: str) -> Drawn:
    """A value of the shape, from the models that have it."""
    process = posterior.estimate
    estimate, of_baseline = process.shape.values[name], name in process.shape.baseline.values

    def has_it(part: Draws) -> bool:
        if of_baseline and np.ndim(estimate) and name != EFFECTS:  # its entries mean something else in another model
            return name in part.values and _is_like(part.shape.baseline, process.shape.baseline)
        return name in part.shape.values and np.shape(part.shape.values[name]) == np.shape(estimate)

    parts = [part for part in (posterior if of_baseline else posterior.with_excitation).parts if has_it(part)]
    values = np.concatenate([part.value(name) for part in parts]) if parts else np.array([estimate])
    by_pair = name in process.shape.kernel.values and process.shape.kernel.owner == "pair"
    return Drawn.whole(estimate, values, partial(process.layout.matrix, fill=np.nan) if by_pair else None)


def _is_like(one: Any, other: Any) -> bool:
    return type(one) is type(other) and all(
        np.array_equal(one.values.get(name), value) for name, value in other.values.items()
    )


def kernel_ends(posterior: Posterior, lags: Floats, level: float, pairs: Ints | None = None) -> tuple[Floats, Floats]:
    """[lag, pair]: the band about the kernel's curve. For these `pairs`, or for all."""
    listed = _pairs_with_influence(posterior) if pairs is None else pairs
    n_draws = len(posterior) if len(lags) * len(listed) * len(posterior) < MAX_NUMBERS // 20 else SOME_DRAWS
    refuse_above(len(lags) * len(listed) * n_draws, MAX_NUMBERS, "drawn values of the kernel", "Ask for fewer lags.")
    values = np.array([curves.kernel_at(each, lags, listed) for each in posterior.some(n_draws)])
    low, high = Drawn.whole(curves.kernel_at(posterior.estimate, lags, listed), values).ends(level)
    low[:, influence(posterior, by_slot=False).ends(level)[0][listed] == 0] = 0
    if pairs is not None:
        return low, high
    upper = curves.kernel_at(posterior.estimate, lags)
    lower = np.zeros(upper.shape)
    lower[:, listed], upper[:, listed] = low, high
    return lower, upper


def curve(posterior: Posterior, of_process: Callable[[Process], Floats]) -> Drawn:
    """Any array that follows from a process, such as its background at some times."""
    estimate = of_process(posterior.estimate)
    refuse_above(estimate.size * SOME_DRAWS, MAX_NUMBERS, "drawn values of a curve", "Ask for fewer times.")
    return Drawn.whole(estimate, np.array([of_process(each) for each in posterior.compact.some(SOME_DRAWS)]))
