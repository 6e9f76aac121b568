"""The posterior of a Cox process' intensity: a mixture of Gaussian processes for its logarithm."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from pointproc.gp.inference.variational import poisson_inference
from pointproc.gp.lgcp import averaging
from pointproc.gp.lgcp.ceiling import Ceiling
from pointproc.gp.lgcp.table import CountTable
from pointproc.gp.posterior import Posterior, saved_kernel
from pointproc.utils import checks, codec
from pointproc.utils.checks import Floats
from pointproc.utils.codec import State

_LARGEST_LEVEL_VARIANCE = 4.0  # a factor of 7 either way, where the data say next to nothing of the level
_BISECTIONS = 40  # narrow a quantile of the log rate to 1e-12 of the components' disagreement


@dataclass(frozen=True)
class Intensity:
    """`components[k]`, with the probability `weights[k]`, is the posterior of the log rate less the tasks' levels."""

    table: CountTable
    best: Posterior  # under the kernel of greatest evidence
    components: list[Posterior]
    weights: Floats
    level_is_estimated: bool = False  # so that its error is added to the uncertainty
    ceiling: Ceiling | None = None

    @classmethod
    def under(cls, table: CountTable, posterior: Posterior) -> Intensity:
        """With the hyperparameters and the level taken as known."""
        return cls(table, posterior, [posterior], np.ones(1))

    def averaged(self, mean: float | None, method: str) -> Intensity:
        """With the doubt about the kernel's variance and length scale, and about the level unless `mean` gives it."""
        result = replace(self, level_is_estimated=mean is None)
        _, counts, exposure = self.table.observations(self.best.kernel)
        if not averaging.is_needed(self.best, counts, exposure, mean):
            return result
        # Laplace's evidence is too high for the large variances on the grid.
        inference = poisson_inference("variational" if method == "auto" else method, counts, exposure, mean)
        components, weights = averaging.average(self.best, inference, self.table.span, self.table.narrowest)
        return replace(result, components=components, weights=weights)

    def given(self, table: CountTable) -> Intensity:
        """The same kernels with the same weights, after other counts."""
        components = [table.conditioned(component) for component in self.components]
        ceiling = None if self.ceiling is None else self.ceiling.after(table)
        return replace(self, table=table, best=components[0], components=components, ceiling=ceiling)

    def expected(self, times: Floats, tasks: list[Hashable]) -> Floats:
        """The expected rate, [task, time]. The level's error leaves it unchanged."""
        total = np.zeros(())
        for component, weight in zip(self.components, self.weights, strict=True):
            mean, variance = self._capped(*self._latent(component, times, tasks))
            total = total + weight * np.exp(mean + variance / 2)
        return total

    def normals(self, times: Floats, tasks: list[Hashable]) -> tuple[Floats, Floats]:
        """The mean and variance of the log rate under each component, [task, time, component]."""
        means, variances = [], []
        for component in self.components:
            mean, variance = self._capped(*self._latent(component, times, tasks))
            of_level = sum(error**2 for error in self._level_errors(component, times, tasks))
            means.append(mean - of_level / 2)
            variances.append(variance + of_level)
        return np.stack(means, axis=-1), np.stack(variances, axis=-1)

    def log_moments(self, times: Floats, tasks: list[Hashable]) -> tuple[Floats, Floats]:
        """The mean and variance of the log rate, [task, time]."""
        means, variances = self.normals(times, tasks)
        mean = means @ self.weights
        return mean, (variances + (means - mean[..., None]) ** 2) @ self.weights

    def band(self, times: Floats, tasks: list[Hashable], level: float) -> tuple[Floats, Floats]:
        """The central interval of the rate with this probability, [task, time]."""
        tails = checks.tails(level)
        means, variances = self.normals(times, tasks)
        lower, upper = (np.exp(_quantile(tail, means, np.sqrt(variances), self.weights)) for tail in tails)
        return lower, upper

    def draws(self, times: Floats, tasks: list[Hashable], size: int, rng: np.random.Generator) -> Floats:
        """Joint draws of the rate, [draw, task, time]."""
        if len(self.components) == 1:
            return self._draws(self.components[0], times, tasks, size, rng)
        chosen = rng.choice(len(self.components), size, p=self.weights)
        draws = np.empty((size, len(tasks), len(times)))
        for k in np.unique(chosen):
            rows = np.flatnonzero(chosen == k)
            draws[rows] = self._draws(self.components[k], times, tasks, len(rows), rng)
        return draws

    def _draws(
        self, component: Posterior, times: Floats, tasks: list[Hashable], size: int, rng: np.random.Generator
    ) -> Floats:
        new = self.table.inputs(times, tasks, component.kernel)[0]
        deviations = component.factor().deviations(new, size, rng).reshape(size, -1, len(times))
        free_mean, free_variance = self._latent(component, times, tasks)
        mean, variance = self._capped(free_mean, free_variance)
        narrowing = np.divide(variance, free_variance, out=np.ones(variance.shape), where=free_variance > 0)
        common, by_task = self._level_errors(component, times, tasks)
        log_rates = deviations * np.sqrt(narrowing)
        log_rates += mean - (common**2 + by_task**2) / 2
        if common.any():
            log_rates += common * rng.standard_normal((size, 1, 1))
        if by_task.any():
            log_rates += by_task * rng.standard_normal((size, len(tasks), 1))
        return np.exp(log_rates, out=log_rates)

    def _latent(self, component: Posterior, times: Floats, tasks: list[Hashable]) -> tuple[Floats, Floats]:
        """The mean and variance of the log rate if the level were known, [task, time]."""
        new, levels = self.table.inputs(times, tasks, component.kernel)
        shape = (len(tasks) if component.kernel.needs_tasks else 1, len(times))
        mean, variance = (values.reshape(shape) for values in component.predict(new))
        mean = mean + levels
        return mean, np.broadcast_to(variance, mean.shape)

    def _capped(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        return (mean, variance) if self.ceiling is None else self.ceiling.below(mean, variance)

    def _level_errors(self, component: Posterior, times: Floats, tasks: list[Hashable]) -> tuple[Floats, Floats]:
        """How far one standard error of the common level, and of each type's share, moves the log rate, [task, time].

        The first is the term for an unknown mean in Rasmussen and Williams (2006), eq. 2.42. Near data the latent
        function makes up for a wrong level. Where that function has no variance, it is one over the root of the events.
        """
        if not self.level_is_estimated or not len(times):
            return np.zeros((1, 1)), np.zeros((1, 1))
        factor = component.factor()
        precision = max(float(factor.solve(component.tau)[1].sum()), 1 / _LARGEST_LEVEL_VARIANCE)
        made_up = factor.predict(component.tau, self.table.inputs(times, tasks, component.kernel)[0])[0]
        common = (1 - made_up.reshape(-1, len(times))) / np.sqrt(precision)
        return common, np.sqrt(self.table.share_variances(tasks))[:, None]

    def state(self) -> dict[str, State]:
        """For a model file."""
        is_averaged = self.components[0] is not self.best
        return {
            "table": codec.encode(self.table),
            "best": self.best.state(),
            "components": [component.state() for component in self.components] if is_averaged else [],
            "weights": self.weights,
            "level_is_estimated": self.level_is_estimated,
            "ceiling": codec.encode(self.ceiling),
        }

    @classmethod
    def from_state(cls, state: dict[str, State]) -> Intensity:
        """The inverse of `state`."""
        table: CountTable = codec.decode(state["table"])
        x = table.observations(saved_kernel(state["best"]))[0]
        best, keeps_factors = Posterior.from_state(state["best"], x), len(x) <= averaging.KEPT_FACTOR_INPUTS
        components = [Posterior.from_state(saved, x, keeps_factors) for saved in state["components"]] or [best]
        weights = checks.positive("weights", state["weights"]).reshape(len(components))
        return cls(table, best, components, weights, state["level_is_estimated"], codec.decode(state["ceiling"]))


def _quantile(probability: float, means: Floats, sds: Floats, weights: Floats) -> Floats:
    """The quantile of mixtures of normals, along the last axis. It lies between those of the components."""
    each = means + ndtri(probability) * sds
    low, high = each.min(axis=-1), each.max(axis=-1)
    for _ in range(_BISECTIONS if len(weights) > 1 else 0):
        middle = (low + high) / 2
        with np.errstate(divide="ignore", invalid="ignore"):
            is_above = ndtr((middle[..., None] - means) / sds) @ weights > probability
        low, high = np.where(is_above, low, middle), np.where(is_above, middle, high)
    return np.asarray(high)
