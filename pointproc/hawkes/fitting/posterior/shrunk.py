"""Draws of a shrunk network, whose fit has found each weight's posterior already."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointproc.hawkes.fitting.posterior.laplace import normals
from pointproc.hawkes.fitting.posterior.priors import ShapePrior
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.fitting.weight_posterior import WeightPosterior
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.marks import EXPONENT
from pointproc.hawkes.model.posterior import Draws
from pointproc.utils.checks import Floats, Ints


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
        values = prior.values(prior.folded(prior.estimate + spreads * normals(rng, n_draws, len(spreads))))
        values = {name: drawn for name, drawn in values.items() if spreads[prior.coordinates.places[name]].any()}

        theta = np.array([self.weights.draw(process, rng)[places] for _ in range(n_draws)])
        is_influence = np.isin(places, process.layout.weight_index)
        if EXPONENT.name in values:
            theta[:, is_influence] *= self._making_up_for(values[EXPONENT.name])[:, None]
        low, high = (end[places] for end in self.fit.rules.limits(process.layout))
        return Draws(
            process.layout, process.shape, places, np.clip(theta, low, high), values, not low[is_influence].any()
        )

    def _making_up_for(self, exponents: Floats) -> Floats:
        """Factors on the influence that keep the events' children about as many under these exponents of marks."""
        marks, seen = self.fit.process.shape.marks, self.data.some_marks()
        assert marks is not None
        typical_size = np.average(marks.sizes(seen), weights=marks.weights(seen))
        return np.asarray(np.exp((marks.mark_exponent - exponents) * typical_size))
