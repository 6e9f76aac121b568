"""The prior of a group of weights, learned from them all, and each weight's posterior under it.

A weight is its *scale* times a draw from a mixture: a mass at 0, and narrow bells on a geometric grid. Bells, unlike
points, leave a well determined weight where its likelihood puts it. The masses maximise the marginal likelihood.

References
----------
M. Stephens (2017). False discovery rates: a new deal. Biostatistics 18(2), 275-294.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pointproc._ext.newton import Solver
from pointproc.hawkes.fitting.shrinkage.conditionals import Conditionals
from pointproc.utils.checks import Floats

GRID_RATIO = 1.8
MOST_BELLS = 24
WIDTH = 0.3  # of a bell, relative to its centre: neighbours then merge into a smooth density
LEAST_MEMBERS = 0.02  # weights that each mass keeps, so that no size is ruled out
TOLERANCE = 0.02  # nats that better masses may still promise
MOST_STEPS = 16  # in one round; the next goes on from there
BLOCK = 1024  # weights whose tables stay in the cache


class Moments(NamedTuple):
    """By weight: its posterior, and the slope and curvature of its log marginal likelihood in its log scale."""

    means: Floats
    variances: Floats
    scores: Floats
    curvatures: Floats

    @staticmethod
    def empty(n_weights: int) -> "Moments":
        return Moments(*np.empty((len(Moments._fields), n_weights)))


class _Bells(NamedTuple):
    """[bell, weight]"""

    centres: Floats
    expected: Floats  # coincidences, at the centre
    firmness: Floats  # the prior's share of the posterior's precision


@dataclass(frozen=True, eq=False)
class Table:
    """The likelihood [component, weight], relative to each weight's highest, whose logarithm is its `level`."""

    likelihoods: Floats
    levels: Floats


@dataclass(frozen=True, eq=False)
class Mixture:
    """`grid` starts with 0. No component lies outside the `bounds` of the weights."""

    grid: Floats
    masses: Floats
    bounds: tuple[float, float]

    @staticmethod
    def between(least: float, greatest: float, bounds: tuple[float, float]) -> "Mixture":
        """Equal masses on 0 and on a grid over this range."""
        n_bells = int(np.clip(np.ceil(np.log(greatest / least) / np.log(GRID_RATIO)) + 1, 1, MOST_BELLS))
        grid = np.r_[0, greatest / GRID_RATIO ** np.arange(n_bells)[::-1]]
        return Mixture(grid, np.full(len(grid), 1 / len(grid)), bounds)

    def _blocks(self, conditionals: Conditionals, scales: Floats) -> Iterator[tuple[slice, Conditionals, _Bells]]:
        low, high = self.bounds
        for first in range(0, len(scales), BLOCK):
            rows = slice(first, first + BLOCK)
            part, centres = conditionals.take(rows), self.grid[:, None] * scales[rows]
            if low > 0 or high < np.inf:
                centres = centres.clip(low, high)
            children = part.cost * centres
            expected = part.chance + children
            yield rows, part, _Bells(centres, expected, expected / (expected + (WIDTH * children) ** 2))

    def table(self, conditionals: Conditionals, scales: Floats) -> Table:
        """Each bell is integrated as if the likelihood were normal in the signed root of its shortfall."""
        likelihoods, levels = np.empty((len(self.grid), len(scales))), np.empty(len(scales))
        for rows, part, bells in self._blocks(conditionals, scales):
            shortfalls = part.shortfall(bells.expected) * bells.firmness
            least = shortfalls.min(axis=0)
            likelihoods[:, rows] = np.exp(np.maximum(least - shortfalls, -100)) * np.sqrt(bells.firmness)
            levels[rows] = -least
        return Table(likelihoods, levels)

    def log_marginals(self, table: Table) -> Floats:
        """By weight, relative to the peak of its likelihood."""
        return np.asarray(np.log(self.masses @ table.likelihoods) + table.levels)

    def fitted(self, table: Table) -> "Mixture":
        """With the best masses. Their problem has the form of a Hawkes fit with one target, and takes its solver."""
        size, n_weights = table.likelihoods.shape

        def sums(masses: Floats, gradient: bool, request: object) -> Floats:
            marginals = masses @ table.likelihoods
            slopes, squares = np.zeros(size), np.zeros((size, size))
            for first in range(0, n_weights, BLOCK):
                ratios = table.likelihoods[:, first : first + BLOCK] / marginals[first : first + BLOCK]
                slopes += ratios.sum(axis=1)
                squares += ratios @ ratios.T
            return np.concatenate([[np.log(marginals).sum()], slopes, squares.ravel()])

        least, most = np.full(size, LEAST_MEMBERS / n_weights), np.full(size, np.inf)
        masses, cost = np.maximum(self.masses, least), np.full(size, float(n_weights))
        Solver(masses, cost, least, most, None, np.array([0, size]), TOLERANCE, MOST_STEPS).maximise(sums, 1)
        return replace(self, masses=masses / masses.sum())

    def if_evident(self, table: Table, least_gain: float) -> "Mixture":
        """With the masses moved to 0, as far as they gain fewer nats than this over it."""
        gain = np.log(self.masses @ table.likelihoods / table.likelihoods[0]).sum()
        presence = (1 + np.tanh((gain - least_gain) / 2)) / 2
        masses = presence * self.masses
        masses[0] += 1 - presence
        return replace(self, masses=masses)

    def moments(self, table: Table, conditionals: Conditionals, scales: Floats) -> Moments:
        found = Moments.empty(len(scales))
        for rows, part, bells in self._blocks(conditionals, scales):
            chances = table.likelihoods[:, rows] * self.masses[:, None]
            chances /= chances.sum(axis=0)
            # Within a bell: the slope of the log-likelihood in the log of the weight, as far as the bell lets it act.
            pulls = (part.observed / bells.expected - 1) * part.cost * bells.centres * bells.firmness
            growth = np.maximum(1 + WIDTH**2 * pulls, 0)
            means = bells.centres * growth
            squares = means**2 + (WIDTH * bells.centres) ** 2 * bells.firmness
            found.means[rows] = mean = np.einsum("gn,gn->n", chances, means)
            found.variances[rows] = np.maximum(np.einsum("gn,gn->n", chances, squares) - mean**2, 0)
            scores, looseness = pulls * growth, 1 - bells.firmness
            scores -= looseness
            found.scores[rows] = score = np.einsum("gn,gn->n", chances, scores)
            found.curvatures[rows] = np.einsum("gn,gn->n", chances, looseness / WIDTH**2 - scores**2) + score**2
        return found
