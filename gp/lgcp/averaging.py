"""The posterior of a kernel's variance and length scale, on a grid.

Few events leave both in doubt. The kernel of greatest evidence then either has no variance, so that its band is a line,
or makes a peak of each chance cluster. Averaging over the grid mends both (Rue, Martino and Chopin, 2009).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from pointproc.base.distributions import PoissonLaw
from pointproc.gp.inference.poisson import LEAST_COUNT, PoissonInference, fades, fading_variance
from pointproc.gp.inputs import Floats
from pointproc.gp.kernels import RBF, Kernel, Matern, Sum
from pointproc.gp.posterior import Posterior
from pointproc.gp.search import Optimum, Trial
from pointproc.gp.solvers import choose

# Averaging changes next to nothing from this many events, or where the log evidence is this far above that of a
# constant rate: the shape is then clear, and the kernel with it.
RICH_EVENTS = 2000
RICH_GAIN = 50.0
FAR_MEAN = 1.0  # where a given mean is further from the log of the average rate, the kernel has to carry the level
MOST_INPUTS = 20_000  # each kernel of the average keeps two numbers for each
KEPT_FACTOR_INPUTS = 500  # beyond, the factors of all the kernels together would take hundreds of megabytes

VARIANCES = 4.0 ** np.arange(-4, 3)  # of the log rate: from swings of 6% to swings of a factor of 50
# The priors are lognormal: a median, and the standard deviation of the logarithm. They were set by simulation, for the
# widest bands under which 30 events at a constant rate show a twofold peak in well under a tenth of samples.
SD_PRIOR = 0.35, 0.8  # for the standard deviation of the log rate
LENGTH_PRIOR = 0.03, 2.0  # for the length scale, as a share of the window
DEPTH = 4.0  # the grid is explored around each node whose log posterior is within this of the best
N_SHARES = 32  # the weights are rounded to multiples of one over this, which bounds the cost of every prediction

Node = tuple[int, int]  # positions among the variances and among the length scales


def is_needed(best: Posterior, counts: Floats, exposure: Floats, mean: float | None) -> bool:
    """Whether the data are poor, and the priors, which are for swings about the average rate, apply."""
    if counts.sum() >= RICH_EVENTS or len(counts) > MOST_INPUTS:
        return False
    average_rate = max(counts.sum(), LEAST_COUNT) / exposure.sum()
    if mean is not None and abs(mean - np.log(average_rate)) > FAR_MEAN:
        return False
    return bool(best.log_evidence - PoissonLaw(average_rate * exposure).log_pmf(counts).sum() < RICH_GAIN)


def average(
    best: Posterior, inference: PoissonInference, span: float, shortest: float
) -> tuple[list[Posterior], Floats]:
    """Posteriors under kernels like `best`'s, and their weights. `span` is the length of the window."""
    grid = _Grid.around(best, span, shortest)
    if grid.log_prior.size == 1:
        return [best], np.ones(1)
    solver, keeps_factor = choose(best.kernel, best.x), len(best.x) <= KEPT_FACTOR_INPUTS
    values = np.full(grid.log_prior.shape, np.nan)
    posteriors: dict[Node, Posterior] = {}
    waiting = grid.starts()
    while waiting:
        node = waiting.pop()
        if not np.isnan(values[node]):
            continue
        kernel = grid.kernel_at(node)
        found = Trial(kernel, kernel.theta, best.x, solver, inference).found
        values[node] = -np.inf if found is None else found.log_evidence + grid.log_prior[node]
        if found is not None and values[node] > np.nanmax(values) - DEPTH:
            posteriors[node] = Posterior.of(Optimum(kernel, np.zeros(0)), best.x, inference.name, found, keeps_factor)
            waiting += grid.neighbours(node)
    nodes = sorted(node for node in posteriors if values[node] > np.nanmax(values) - DEPTH)
    if not nodes:
        return [best], np.ones(1)
    weights = _rounded(softmax([values[node] for node in nodes]))
    return [posteriors[node] for node, weight in zip(nodes, weights, strict=True) if weight], weights[weights > 0]


def _rounded(weights: Floats) -> Floats:
    """Weights in whole shares, with the cumulative weights as near as they can be."""
    return np.diff(np.rint(np.cumsum(weights) * N_SHARES), prepend=0) / N_SHARES


@dataclass(frozen=True)
class _Grid:
    """Multiples of a kernel's stationary variance and of its length scales in time. One that is fixed has only 1."""

    kernel: Kernel
    variance_factors: Floats
    length_factors: Floats
    log_prior: Floats  # [variance, length scale]

    @classmethod
    def around(cls, best: Posterior, span: float, shortest: float) -> _Grid:
        """The nodes stand at fixed variances and shares of the window, so they do not follow the search's noise."""
        kernel = best.kernel
        variance_factors, by_variance = np.ones(1), np.zeros(1)
        stationary = [term for term in Sum.parts_of(kernel) if fades(term)]
        if stationary and all(term.scaled(1.0) for term in stationary):
            variance_factors = VARIANCES / fading_variance(kernel, best.x)[0]
            by_variance = _log_prior(np.sqrt(VARIANCES), *SD_PRIOR)

        length_factors, by_length = np.ones(1), np.zeros(1)
        if lengths := [float(np.min(vars(leaf)["lengthscale"])) for leaf in kernel.leaves() if _learns_length(leaf)]:
            n_halvings = int(np.log2(span / shortest) + 1e-6)  # a length of just one bin is not lost to rounding
            shares = 0.5 ** np.arange(n_halvings + 1, dtype=np.float64)
            length_factors = shares * span / min(lengths)
            by_length = _log_prior(shares, *LENGTH_PRIOR)
        return cls(kernel, variance_factors, length_factors, by_variance[:, None] + by_length)

    def starts(self) -> list[Node]:
        """The prior's mode and, to be tried first, the node nearest to the kernel. The posterior may peak near both."""
        variance, length = np.unravel_index(self.log_prior.argmax(), self.log_prior.shape)
        nearest = (np.abs(np.log(factors)).argmin() for factors in (self.variance_factors, self.length_factors))
        return [(int(variance), int(length)), (int(next(nearest)), int(next(nearest)))]

    def neighbours(self, node: Node) -> Iterator[Node]:
        """The nodes beside one, and those along the ridge on which a longer scale makes up for a larger variance."""
        n_variances, n_lengths = self.log_prior.shape
        for up, shorter in (1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1):
            if 0 <= node[0] + up < n_variances and 0 <= node[1] + shorter < n_lengths:
                yield node[0] + up, node[1] + shorter

    def kernel_at(self, node: Node) -> Kernel:
        """The kernel with that variance and length scale."""

        def stretched(leaf: Kernel) -> Kernel:
            if not _learns_length(leaf):
                return leaf
            return leaf.replace(lengthscale=vars(leaf)["lengthscale"] * float(self.length_factors[node[1]]))

        factor = float(self.variance_factors[node[0]])
        terms = [term.map(stretched) for term in Sum.parts_of(self.kernel)]
        terms = [(term.scaled(factor) or term) if fades(term) else term for term in terms]
        return terms[0] if len(terms) == 1 else Sum(tuple(terms))


def _log_prior(values: Floats, median: float, spread: float) -> Floats:
    return np.asarray(-((np.log(values / median) / spread) ** 2) / 2)


def _learns_length(leaf: Kernel) -> bool:
    """Whether it has a learned length scale in units of time, which that of `Periodic` is not."""
    return type(leaf) in (RBF, Matern) and "lengthscale" in leaf.free
