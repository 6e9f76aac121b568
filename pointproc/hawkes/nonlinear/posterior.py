"""The posterior under a link: normal in the fit's coordinates, by Laplace's approximation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pointproc.hawkes.nonlinear.chart import Chart
from pointproc.hawkes.nonlinear.process import LinkedProcess, are_numbers
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as

MOST_DRAWS = 1000
FEWEST_DRAWS = 200
DRAWN_WEIGHTS = 10_000_000  # in all draws together, unless the fewest take more
CELLS_AT_ONCE = 10_000_000  # values of a curve in all draws


@saved_as(
    "LinkedPosterior",
    estimate="estimate",
    mean_rates="mean_rates",
    points="points",
    spread="spread",
    decay_error="decay_error",
    drift="drift",
)
@dataclass(frozen=True, eq=False)
class Posterior:
    """A draw is `points + spread @ normals`, target by target.

    If the decay was learned, its logarithm has the standard error `decay_error`, and the points `drift` along with it.
    """

    estimate: LinkedProcess
    mean_rates: Floats  # [target]
    points: Floats  # [target, coordinate]
    spread: Floats  # [target, coordinate, coordinate]
    decay_error: float
    drift: Floats

    def draw(self, n: int, rng: np.random.Generator) -> list[LinkedProcess]:
        """`n` processes. They come in mirrored pairs, which steadies their means and quantiles."""
        estimate, half = self.estimate, (n + 1) // 2
        chart = Chart(estimate.link, self.mean_rates, estimate.wiring.baseline.n_pieces)
        log_factors = self.decay_error * rng.standard_normal(half)
        moves = (self.spread @ rng.standard_normal((*self.points.shape, half))).transpose(2, 0, 1)
        drawn = []
        for move, log_factor in zip(moves, log_factors, strict=True):
            for sign in (1, -1):
                points = self.points + sign * (move + log_factor * self.drift)
                rates = estimate.rates * np.exp(sign * log_factor)
                drawn.append(replace(estimate, rates=rates, theta=chart.theta(points), scales=chart.scales(points)))
        return drawn[:n]

    @cached_property
    def draws(self) -> list[LinkedProcess]:
        """Always the same, so that an interval is."""
        n = int(np.clip(DRAWN_WEIGHTS // self.points.size, FEWEST_DRAWS, MOST_DRAWS))
        return self.draw(n, np.random.default_rng(0))

    def values(self, name: str) -> Floats:
        """[draw, ...]: a parameter as users see it."""
        if name not in self._values:
            is_of_bank = name == "decay" and self.estimate.kernel_kind == "bank"
            found = [self.estimate.decay_towards(each) if is_of_bank else each.estimate(name) for each in self.draws]
            self._values[name] = np.array(found)
        return self._values[name]

    @cached_property
    def _values(self) -> dict[str, Floats]:
        return {}

    def standard_error(self, name: str) -> Floats:
        """NaN for what is fixed."""
        values = self.values(name)
        with np.errstate(over="ignore"):  # under the exp link, a rate that the data leave open
            return np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.nan)[()]

    def interval(self, name: str, level: float) -> tuple[Floats, Floats]:
        lower, upper = np.quantile(self.values(name), checks.tails(level), axis=0)
        return lower, upper

    def band(self, curve: Callable[[LinkedProcess, Floats], Floats], at: Floats, level: float) -> tuple[Floats, Floats]:
        """The interval of a curve at each of these points."""
        n_cells = len(self.draws) * curve(self.estimate, at).size
        ends = [
            np.quantile([curve(each, part) for each in self.draws], checks.tails(level), axis=0)
            for part in np.array_split(at, min(n_cells // CELLS_AT_ONCE + 1, max(len(at), 1)))
        ]
        lower, upper = np.concatenate(ends, axis=1)
        return lower, upper

    @cached_property
    def kernel_scores(self) -> Floats:
        """[lag, source, target]: the kernels at the estimate's `lags`, in standard errors of the effect."""
        estimate, wiring = self.estimate, self.estimate.wiring
        effects = wiring.mean_kernels(wiring.heights(self.points[:, :-1]), estimate.rates, estimate.lags)
        # The axes below are roles (a, b), target, normal, pair, terms (k, m) and lag.
        spread = wiring.by_role(wiring.heights(self.spread[:, :-1].swapaxes(1, 2)))
        covariances = np.einsum("atnkp,btnmp->abtpkm", spread, spread)
        falls, shares = np.exp(-np.outer(estimate.lags, estimate.rates)), wiring.role_shares(estimate.lags)
        by_roles = np.einsum("abtpkm,lkm->abltp", covariances, falls[:, :, None] * falls[:, None], optimize=True)
        variances = np.maximum((shares * by_roles * shares[:, None]).sum(axis=(0, 1)), np.finfo(float).tiny)
        return wiring.matrices(effects / np.sqrt(variances))

    def is_sound(self) -> bool:
        """Whether its draws are processes that the compiled core can trust. It may come from a file."""
        n, size = len(self.estimate.theta), self.estimate.theta.shape[1] + 1
        shapes = [(self.mean_rates, (n,)), (self.points, (n, size)), (self.drift, (n, size))]
        shapes += [(self.spread, (n, size, size)), (np.array(self.decay_error), ())]
        return all(are_numbers(array, shape) for array, shape in shapes) and bool((self.mean_rates > 0).all())
