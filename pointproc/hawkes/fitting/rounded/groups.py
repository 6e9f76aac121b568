"""What simultaneous rows add to the uncertainty: the likelihood counts each row of a group as evidence of its own."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.model.posterior import Draws, Posterior
from pointproc.hawkes.model.process import Figures
from pointproc.utils.checks import Floats


@dataclass(frozen=True, eq=False)
class Groups:
    """Variances grow by the `dispersion`, which is the mean size of a row's group, as under quasi-likelihood."""

    anchor: Fit
    dispersion: float

    def widened_errors(self, errors: Figures) -> Figures:
        def widened(error: Any) -> Any:
            return list(map(widened, error)) if isinstance(error, list) else error * self.dispersion**0.5

        return Figures({name: widened(error) for name, error in errors.by_name.items()})

    def widened(self, posterior: Posterior) -> Posterior:
        return replace(posterior, parts=tuple(map(self._widened_draws, posterior.parts)))

    def _widened_draws(self, draws: Draws) -> Draws:
        values = dict(draws.values)
        for name in values.keys() - draws.shape.baseline.values.keys():  # its rates are stretched, and not its form
            drawn = values[name]
            parameter = draws.shape.parameters[name]
            stretched = parameter.from_search(self._stretched(parameter.to_search(drawn)))
            values[name] = np.clip(stretched, parameter.least, parameter.limit)
        least = draws.theta.min(axis=0) / self.dispersion  # so that a rate of immigrants stays above 0
        return replace(draws, theta=np.maximum(self._stretched(draws.theta), least), values=values)

    def _stretched(self, drawn: Floats) -> Floats:
        middle = np.median(drawn, axis=0)
        return np.asarray(middle + (drawn - middle) * self.dispersion**0.5)
