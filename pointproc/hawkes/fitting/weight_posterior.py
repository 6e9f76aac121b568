"""What a shrunk fit keeps of the posterior of its weights. It needs no events, and is saved with the model."""

from dataclasses import dataclass

import numpy as np

from pointproc.hawkes.model.parameters import Values
from pointproc.hawkes.model.process import Figures, Process
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.codec import saved_as


@saved_as("Coincidences", pairs="pairs", counts="counts", by_chance="by_chance", n_tested="n_tested")
@dataclass(frozen=True, eq=False)
class Coincidences:
    """For each weight that might be an edge: its pair, how often its target followed its source, and by chance."""

    pairs: Ints
    counts: Floats
    by_chance: Floats
    n_tested: int  # pairs

    def pvalues(self, n_pairs: int) -> Floats:
        """By pair, the least Poisson tail among its weights; 1 if none is listed."""
        from scipy.special import gammainc

        pvalues = np.ones(n_pairs)
        np.minimum.at(pvalues, self.pairs, gammainc(self.counts, self.by_chance))
        return pvalues


@saved_as(
    "WeightPosterior",
    places="places",
    spreads="spreads",
    children="children",
    common_variance="common_variance",
    shape_errors="shape_errors",
    coincidences="coincidences",
)
@dataclass(frozen=True, eq=False)
class WeightPosterior:
    """The process' theta holds the means. Entries that are negligible or fixed are not among the `places`."""

    places: Ints  # in theta, of influence weights and of the baseline's rates
    spreads: Floats  # by place: the standard deviation given the others, over the mean
    children: Floats  # by place: the training events that it explains
    common_variance: float  # of the logarithm of a factor on all influence weights
    shape_errors: Values  # of the shape's learned values, on the scale of the search; NaN where not known
    coincidences: Coincidences

    def _targets(self, process: Process) -> tuple[Ints, Ints, Ints]:
        """By place its target; and which of the places are influence weights, and which rates."""
        layout = process.layout
        targets = np.searchsorted(layout.row_start, self.places, side="right") - 1
        is_rate = self.places >= layout.baseline_index[0, targets]
        return targets, np.flatnonzero(~is_rate), np.flatnonzero(is_rate)

    def _falls(self, process: Process) -> Floats:
        """By rate: the share of itself that it loses for each child that its target's weights gain.

        It makes up for all of them if children cannot be told from immigrants, and for none if they come in bursts.
        The doubt about which is which shows in how far the rate's variance exceeds that of a Poisson count.
        """
        targets, weights, rates = self._targets(process)
        excited, immigrants = (
            np.bincount(targets[some], self.children[some], process.layout.n_types)[targets[rates]]
            for some in (weights, rates)
        )
        excess = np.maximum(self.children[rates] * self.spreads[rates] ** 2 - 1, 0)
        return np.asarray(np.minimum(1 / immigrants, excess / np.maximum(excited, 1)))

    def draw(self, process: Process, rng: np.random.Generator) -> Floats:
        """One theta. Each entry has a gamma law, and a target's baseline makes up for its weights' change."""
        targets, weights, rates = self._targets(process)
        n_types = process.layout.n_types
        factors = rng.gamma(self.spreads**-2, self.spreads**2)
        factors[weights] *= rng.gamma(1 / self.common_variance, self.common_variance)
        gained = np.bincount(targets[weights], (self.children * (factors - 1))[weights], n_types)
        falls = gained[targets[rates]] * self._falls(process)
        factors[rates] *= np.where(falls < 1 / 2, 1 - falls, 1 / (4 * np.maximum(falls, 1 / 2)))  # smoothly above 0
        theta = process.theta.copy()
        theta[self.places] *= factors
        return theta

    def standard_errors(self, process: Process) -> Figures:
        """The standard deviations of the posterior; NaN for what is negligible, fixed or not known."""
        targets, weights, rates = self._targets(process)
        n_types, shape = process.layout.n_types, process.shape
        variances = self.spreads**2
        excited = np.bincount(targets[weights], self.children[weights], n_types)
        gained = np.bincount(targets[weights], (self.children**2 * variances)[weights], n_types)
        gained = gained + self.common_variance * excited**2
        variances[rates] += gained[targets[rates]] * self._falls(process) ** 2
        variances[weights] += self.common_variance
        errors = np.full(process.layout.size, np.nan)
        errors[self.places] = process.theta[self.places] * np.sqrt(variances)
        by_name = {
            name: self.shape_errors.get(name, np.nan) * shape.parameters[name].stretch(np.asarray(value))
            for name, value in shape.values.items()
        }
        return process.present(errors, by_name)
