"""Cheap tests of whether a fit with a constant background should be doubted. If not, nothing more is tried."""

import numpy as np

from pointproc.hawkes.fitting.background import by_type, sequences
from pointproc.hawkes.fitting.background.grid import ROUGH_SLOTS, Grid
from pointproc.hawkes.fitting.background.paths import first_grids
from pointproc.hawkes.fitting.background.periods import hidden_rhythm
from pointproc.hawkes.fitting.background.proposals import Catalogue
from pointproc.hawkes.fitting.background.regression import Regression, constant_rate
from pointproc.hawkes.fitting.background.stepwise import Priced, promising, with_one_more
from pointproc.hawkes.fitting.background.table import Table
from pointproc.utils.checks import Floats

# A score test sees little of a background that the kernel has absorbed. It can do that only if it is weak or slow.
WEAK_GAIN = 50.0  # nats
LONG_CLUSTER = 4.0  # mean gaps between events
MOST_ON_EDGES = 0.5  # of the events. Beyond this, windows were cut so close to them that no rate can be followed
RIVAL_SHARE = 0.25  # of the kernel's gain, which one term without it must have


def calls_for_search(table: Table, rates: Floats, cluster_time: float, shortest_gap: float) -> bool:
    """Given a table of the fit's own excitation, and the fit's background rate for each type."""
    return any(_doubts(table, grid, rates, cluster_time, shortest_gap) for grid in first_grids(table, ROUGH_SLOTS))


def _doubts(table: Table, grid: Grid, rates: Floats, cluster_time: float, shortest_gap: float) -> bool:
    if grid.is_on_edge.mean() > MOST_ON_EDGES:
        return False
    catalogue, poisson = Catalogue(grid), constant_rate(table, grid)
    fit = poisson.with_fitted_kernel(table, rates)
    if _leaves_structure(fit, catalogue):
        return True
    gain = fit.value - poisson.value
    is_slow = cluster_time > LONG_CLUSTER * grid.exposure.sum() / table.n_events
    # Brief clusters raise the periodogram evenly, so they are left in: they may be a job run by the clock.
    if not grid.by_age and hidden_rhythm(fit if is_slow else poisson, shortest_gap) is not None:
        return True
    if not len(fit.weights) or (gain > WEAK_GAIN and not is_slow):
        return False
    return _rivals_kernel(poisson, catalogue, RIVAL_SHARE * gain, shortest_gap)


def _leaves_structure(fit: Regression, catalogue: Catalogue) -> bool:
    if with_one_more(Priced(fit), catalogue):
        return True
    if sequences.can_tell_apart(fit) and sequences.are_unequal(fit):
        return True
    return len(fit.design.type_shares) > 1 and bool(by_type.surpluses(fit, catalogue).max() > 0)


def _rivals_kernel(poisson: Regression, catalogue: Catalogue, least_gain: float, shortest_gap: float) -> bool:
    if any(proposal.gain > max(price, least_gain) for proposal, price in promising(poisson, catalogue)):
        return True
    if sequences.can_tell_apart(poisson) and sequences.are_unequal(poisson):
        return True
    if not poisson.design.grid.by_age and hidden_rhythm(poisson, shortest_gap, least_gain) is not None:
        return True
    shares = poisson.design.type_shares
    return len(shares) > 1 and bool(np.any(by_type.surpluses(poisson, catalogue, least_gain * shares) > 0))
