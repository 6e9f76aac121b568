"""A posterior as equally likely draws of a process, which may come from several models."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.model import curves, spectrum
from pointproc.hawkes.model.baselines.covariate_table import CovariateTable
from pointproc.hawkes.model.baselines.covariates import Covariates
from pointproc.hawkes.model.layout import SPARSE_SHARE, Layout
from pointproc.hawkes.model.marks import EXPONENT
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.codec import saved_as

SOME_DRAWS = 250  # for a figure that is worked out draw by draw
EXPONENT_STEP = 0.05  # between the exponents at which the mean weight is exact, in log weights of the mean
MOST_EXPONENTS = 65

MOST_MEMBERS = 32  # draws that stand for all in a forecast
FEWEST_MEMBERS = 4
MEMBER_WEIGHTS = 200_000  # in all members together, unless the fewest take more
EXPLOSIVE_SHARE = 0.95  # of the draws: up to it, a forecast takes the process not to explode
MOST_MIRRORED = 1.5  # draws with a greater spectral radius are then left out
NEAR_CRITICAL = 0.7  # unless a quarter of the draws pass this radius, those beyond 1 are the prior's, and are left out
GOLDEN = (5**0.5 - 1) / 2  # whose multiples spread evenly over (0, 1)


@saved_as(
    "Draws",
    layout="layout",
    shape="shape",
    places="places",
    theta="theta",
    values="values",
    can_vanish="can_vanish",
    law_factors="law_factors",
    rate_factors="rate_factors",
)
@dataclass(frozen=True, eq=False)
class Draws:
    """Draws of one model: `theta[draw]` at the rising `places`, with 0 elsewhere, and `values[name][draw]`."""

    layout: Layout
    shape: Shape  # with the values that are not drawn
    places: Ints
    theta: Floats
    values: dict[str, Floats]
    can_vanish: bool = True  # whether the bounds allow an influence of 0
    law_factors: Floats | None = None  # by draw: on the mean weight of future marks, if their law was learned
    rate_factors: Floats | None = None  # [piece, type]: on the baseline in forecasts, against the bias of its prior

    def __len__(self) -> int:
        return len(self.theta)

    def process(self, draw: int, like: Process) -> Process:
        """One draw, with the types, the clock and the law of marks of another process."""
        theta = np.zeros(self.layout.size)
        theta[self.places] = self.theta[draw]
        shape = self.shape.with_values({name: values[draw].copy() for name, values in self.values.items()})
        return replace(like, layout=self.layout, shape=shape, theta=theta)

    def take(self, is_kept: NDArray[np.bool_]) -> "Draws":
        values = {name: drawn[is_kept] for name, drawn in self.values.items()}
        law_factors = None if self.law_factors is None else self.law_factors[is_kept]
        return replace(self, theta=self.theta[is_kept], values=values, law_factors=law_factors)

    def at(self, index: Ints) -> Floats:
        """[draw, ...]: the entries of theta at this index."""
        found = np.zeros((len(self), *index.shape))
        is_drawn = np.isin(index, self.places)
        found[:, is_drawn] = self.theta[:, np.searchsorted(self.places, index[is_drawn])]
        return found

    @cached_property
    def pairs(self) -> Ints:
        """Those that have any influence in some draw."""
        return np.flatnonzero(np.isin(self.layout.weight_index, self.places[self.theta.any(axis=0)]).any(axis=0))

    def weights(self, pairs: Ints) -> Floats:
        """[draw, slot, pair]"""
        return self.at(self.layout.weight_index[:, pairs])

    def value(self, name: str) -> Floats:
        """[draw, ...]: a value of the shape, drawn or not."""
        fixed = self.shape.values[name]
        return self.values.get(name, np.broadcast_to(fixed, (len(self), *np.shape(fixed))))

    def compact(self) -> "Draws":
        """The same draws in a layout that lists only their pairs, if those are few."""
        layout, pairs = self.layout, self.pairs
        if self.shape.kernel.owner != "shared" or not 0 < len(pairs) <= SPARSE_SHARE * layout.n_pairs:
            return self
        starts = np.searchsorted(layout.targets[pairs], np.arange(layout.n_types + 1))
        listed = replace(layout, pair_start=starts, pair_source=layout.sources[pairs])
        index = listed.pack(layout.baseline_index, layout.weight_index[:, pairs]).astype(np.int64)
        return replace(self, layout=listed, places=np.arange(listed.size), theta=self.at(index))

    @property
    def future_factors(self) -> Floats:
        """By draw: on the influence of future events."""
        return np.ones(len(self)) if self.law_factors is None else self.law_factors

    @property
    def future_rates(self) -> Floats:
        """[piece, type]: the factors on the baseline in forecasts."""
        return np.ones(self.layout.baseline_index.shape) if self.rate_factors is None else self.rate_factors

    def radii(self, like: Process) -> tuple[Floats, float]:
        """The spectral radius of each draw, and that of their mean."""
        layout, children = self.layout, self.weights(self.pairs).sum(axis=1)
        factors = np.where(children.any(axis=1), self.mean_weights(like) * self.future_factors, 0)
        is_finite = np.isfinite(factors)
        children = np.vstack([children, factors[is_finite] @ children[is_finite] / max(is_finite.sum(), 1)])
        radii = spectrum.radii(layout.sources[self.pairs], layout.targets[self.pairs], children)
        return radii[:-1] * np.where(radii[:-1] > 0, factors, 0), float(radii[-1])

    def mean_weights(self, like: Process) -> Floats:
        """By draw. Their logarithm is smooth in the exponent, and is interpolated: a law may have millions of marks."""
        marks = self.shape.marks
        if marks is None:
            return np.ones(len(self))

        def log_means(exponents: Floats) -> Floats:
            return np.log([like.mark_law.mean_weight(replace(marks, mark_exponent=each)) for each in exponents])

        drawn = self.value(EXPONENT.name)
        ends = np.array([drawn.min(), drawn.max()])
        at_ends = log_means(ends)
        if not np.isfinite(at_ends).all():
            return np.asarray(np.exp(log_means(drawn)))
        n_between = int(min(np.ptp(at_ends) / EXPONENT_STEP, MOST_EXPONENTS))
        between = np.quantile(drawn, np.arange(1, n_between + 1) / (n_between + 1))
        return np.asarray(
            np.exp(np.interp(drawn, np.insert(ends, 1, between), np.insert(at_ends, 1, log_means(between))))
        )

    def is_sound(self, like: Process) -> bool:
        """Whether the compiled core can trust every draw. They may come from a file."""
        layout, places, parameters = self.layout, self.places, self.shape.parameters
        if not layout.is_sound() or places.dtype != np.int64 or self.theta.shape[1:] != places.shape:
            return False
        if not len(self) or not (np.diff(places, prepend=-1, append=layout.size) > 0).all():
            return False
        if not np.array_equal(layout.sources, like.layout.sources):
            return False
        if any(drawn.shape != (len(self), *np.shape(self.shape.values[name])) for name, drawn in self.values.items()):
            return False
        if self.future_factors.shape != (len(self),) or self.future_rates.shape != layout.baseline_index.shape:
            return False
        floors = [
            (self.theta, 0.0),
            (self.future_factors, 0.0),
            (self.future_rates, 0.0),
            *((drawn, parameters[name].least) for name, drawn in self.values.items()),
        ]
        are_numbers = all(
            drawn.dtype == float and (np.isfinite(drawn) & (drawn >= least)).all() for drawn, least in floors
        )
        return are_numbers and self.process(0, like).is_sound()


@dataclass(frozen=True, eq=False)
class Posterior:
    """The draws of all `parts`, numbered in their order. They have the pairs of types that the `estimate` has."""

    estimate: Process
    parts: tuple[Draws, ...]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    @property
    def can_vanish(self) -> bool:
        return any(part.can_vanish for part in self.parts)

    def processes(self, draws: Ints) -> Iterator[Process]:
        """The draws with these numbers."""
        return (part.process(draw, self.estimate) for part, draw in self._located(draws))

    def _located(self, draws: Ints) -> Iterator[tuple[Draws, int]]:
        """Each draw's part, and its number within that."""
        starts = np.cumsum([0, *map(len, self.parts)])
        for draw, part in zip(draws, np.searchsorted(starts, draws, side="right") - 1, strict=True):
            yield self.parts[part], draw - starts[part]

    def take(self, is_kept: NDArray[np.bool_]) -> "Posterior":
        by_part = np.split(is_kept, np.cumsum([len(part) for part in self.parts])[:-1])
        parts = (part.take(kept) for part, kept in zip(self.parts, by_part, strict=True) if kept.any())
        return replace(self, parts=tuple(parts))

    @cached_property
    def compact(self) -> "Posterior":
        """For draws that are used on their own: their cost then follows the pairs that have influence."""
        return replace(self, parts=tuple(part.compact() for part in self.parts))

    @property
    def size(self) -> int:
        """The most weights in a draw."""
        return max(part.layout.size for part in self.parts)

    @cached_property
    def with_excitation(self) -> "Posterior":
        """Without the models in which the kernel means nothing, unless there are no others."""
        return replace(self, parts=tuple(part for part in self.parts if len(part.pairs)) or self.parts)

    @cached_property
    def overall_decays(self) -> Floats:
        """ln 2 over the median wait for a child, in some draws or all."""
        if all(curves.is_one_exponential(part.shape.kernel) for part in self.parts):
            return np.concatenate([part.value("decay").ravel() for part in self.parts])
        return np.array([each.overall_decay for each in self.compact.some(SOME_DRAWS)])

    def some(self, most: int) -> Iterator[Process]:
        """Evenly spaced draws."""
        return self.processes(np.linspace(0, len(self) - 1, min(most, len(self))).astype(np.int64))

    @cached_property
    def _radii_by_part(self) -> list[tuple[Floats, float]]:
        return [part.radii(self.estimate) for part in self.parts]

    @cached_property
    def radii(self) -> Floats:
        """The spectral radius of each draw."""
        return np.concatenate([radii for radii, _ in self._radii_by_part])

    @property
    def radius_bias(self) -> float:
        """What noise in the weights adds to the radius: of several types that are alike, it takes the luckiest."""
        excess = np.concatenate([radii - of_mean for radii, of_mean in self._radii_by_part])
        return float(excess[np.isfinite(excess)].sum() / len(excess))

    @cached_property
    def members(self) -> list[Process]:
        """A few draws that stand for all in forecasts: evenly spread in the radius, and in the baseline given that.

        Unless nearly all draws explode, the few that do would set a forecast's upper end. Those that are only a little
        beyond a radius of 1 are then scaled to 1 over its root, so that they still count as nearly critical.
        """
        # Under an influence that varies the radius is only a mean, and an epidemic may well be growing.
        is_stable = self.estimate.shape.varying is None and np.mean(self.radii >= 1) <= EXPLOSIVE_SHARE
        is_near_critical = np.quantile(self.radii, 0.75, method="lower") > NEAR_CRITICAL
        usable = np.flatnonzero(self.radii < ((MOST_MIRRORED if is_near_critical else 1) if is_stable else np.inf))
        if not len(usable):
            return [self.estimate]
        factors = np.maximum(self.radii, 1) ** -1.5 if is_stable else np.ones(len(self))
        chosen = self._spread_evenly(usable[np.argsort(self.radii[usable] * factors[usable], kind="stable")])
        # One member would set a long forecast's mean if it came by chance from the very top.
        radii = self.radii * factors
        if highest := np.quantile(radii[usable], 1 - 0.5 / len(chosen), method="lower"):
            factors[chosen] *= highest / np.maximum(radii[chosen], highest)
        members = []
        for (part, draw), factor in zip(self.compact._located(chosen), factors[chosen], strict=True):
            member = part.process(draw, self.estimate)
            scales = part.layout.pack(part.future_rates, factor * part.future_factors[draw])
            members.append(replace(member, theta=member.theta * scales))
        return members

    def _spread_evenly(self, ordered: Ints) -> Ints:
        """One draw from each of equal runs of these, at ranks of the baseline that differ from run to run."""
        n_members = min(max(MEMBER_WEIGHTS // self.compact.size, FEWEST_MEMBERS), MOST_MEMBERS, len(ordered))
        baselines = np.concatenate([part.at(part.layout.baseline_index).mean(axis=(1, 2)) for part in self.parts])
        runs = [run[np.argsort(baselines[run])] for run in np.array_split(ordered, n_members)]
        return np.array([run[int((0.5 + number * GOLDEN) % 1 * len(run))] for number, run in enumerate(runs)])

    def is_sound(self) -> bool:
        return bool(self.parts) and all(isinstance(part, Draws) and part.is_sound(self.estimate) for part in self.parts)


Shaped = TypeVar("Shaped", Process, Draws)


def with_table(model: Shaped, table: CovariateTable) -> Shaped:
    """A model whose background has covariates, with this table of their values."""
    assert isinstance(model.shape.baseline, Covariates)
    return replace(model, shape=replace(model.shape, baseline=replace(model.shape.baseline, table=table)))
