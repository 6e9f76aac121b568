"""Draws of a thin network, from the posterior that shrinkage finds for each weight."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pointproc.hawkes.fitting.plan import Plan, time_scales
from pointproc.hawkes.fitting.posterior.importance import affords_exact
from pointproc.hawkes.fitting.posterior.laplace import making_up_for, normals, with_levels
from pointproc.hawkes.fitting.posterior.priors import ShapePrior
from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.fitting.shrinkage import is_thin, shrink
from pointproc.hawkes.fitting.shrinkage.thinness import LEAST_PAIRS
from pointproc.hawkes.fitting.weight_posterior import WeightPosterior
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.marks import EXPONENT
from pointproc.hawkes.model.posterior import Draws
from pointproc.utils.checks import Ints


@dataclass(frozen=True, eq=False)
class ShrunkSampler:
    """The shape's values are independent and normal on the search's scale. Those without an error stay as they are."""

    fit: Fit
    data: Data
    weights: WeightPosterior

    @cached_property
    def _places(self) -> Ints:
        return np.flatnonzero(self.fit.process.theta)

    @property
    def size(self) -> int:
        """The numbers in one draw."""
        return len(self._places)

    def draw(self, n_draws: int, rng: np.random.Generator) -> Draws:
        process, places, prior = self.fit.process, self._places, ShapePrior.of(self.fit, self.data)
        errors = {name: self.weights.shape_errors.get(name, 0.0) for name in prior.coordinates.places}
        spreads = np.minimum(np.nan_to_num(prior.coordinates.flatten(errors)), prior.spread)
        steps = with_levels(spreads * normals(rng, n_draws, len(spreads)), self.fit, self.data, prior)
        values = prior.values(prior.folded(prior.estimate + steps))
        values = {name: drawn for name, drawn in values.items() if spreads[prior.coordinates.places[name]].any()}

        theta = np.array([self.weights.draw(process, rng)[places] for _ in range(n_draws)])
        is_influence = np.isin(places, process.layout.weight_index)
        if process.shape.marks is not None and EXPONENT.name in values:
            theta[:, is_influence] *= making_up_for(process.shape.marks, self.data, values[EXPONENT.name])[:, None]
        low, high = (end[places] for end in self.fit.rules.limits(process.layout))
        return Draws(
            process.layout, process.shape, places, np.clip(theta, low, high), values, not low[is_influence].any()
        )


def shrunk_sampler(fit: Fit, data: Data) -> ShrunkSampler | None:
    """For a fit that was shrunk, or that is so thin that its maximum is far from its posterior. Else None."""
    if fit.result.problem and affords_exact(data):  # a shape that ran off has no errors, and needs its prior
        return None
    if fit.result.shrinkage is not None:
        return ShrunkSampler(fit, data, fit.result.shrinkage)
    process = fit.process
    if fit.rules.is_penalised or process.layout.n_pairs < LEAST_PAIRS:
        return None
    held = {name: (value, value) for name, value in process.shape.baseline.values.items() if np.ndim(value)}
    plan = Plan(process.layout, process.shape, fit.rules.with_bounds(held), time_scales(data), frozenset())
    sums = data.at(process.layout, process.shape)
    by_target = np.zeros(process.layout.n_types)  # which only a search over decays by target reads
    exact = Solution(process.shape, process.theta, sums.cost, sums, by_target, fit.result.log_likelihood, True)
    if not is_thin(data, plan, exact) or (shrunk := shrink(data, plan, exact)).posterior is None:
        return None
    means = replace(process, shape=shrunk.solution.shape, theta=shrunk.solution.theta)
    return ShrunkSampler(replace(fit, process=means), data, shrunk.posterior)
