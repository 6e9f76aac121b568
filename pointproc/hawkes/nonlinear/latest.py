"""Whether the latest event of a sequence acts otherwise than those before it, by a score test."""

from typing import NamedTuple

import numpy as np

from pointproc.hawkes.nonlinear.solver import Mode, Solver
from pointproc.hawkes.nonlinear.spells import NONE, OPENS, Spells
from pointproc.utils.checks import Floats

VARIANCES = np.geomspace(1e-4, 1e2, 13)  # of the added heights, among which the evidence picks
N_QUANTILES = 65
LEAST_EVENTS = 20
PRICE = 10.0  # nats of evidence
PRICE_FOR_EVENT = 0.004  # nats more: a second set of kernels is hard to read, so it must matter


class Promise(NamedTuple):
    """The evidence that the added heights would bring, in nats, and their prior variance."""

    gain: float
    variance: float


def price(n_events: float) -> float:
    return PRICE + PRICE_FOR_EVENT * n_events


def reigns(spells: Spells, n_types: int) -> Floats:
    """[source, quantile]: how long its events stayed the latest. The last of a sequence does not tell."""
    rows = np.flatnonzero(spells.sources != NONE)
    is_followed = np.diff(np.cumsum(spells.flags & OPENS)[rows]) == 0
    gaps, sources = np.diff(spells.times[rows])[is_followed], spells.sources[rows[:-1]][is_followed]
    by_source = np.split(gaps[np.argsort(sources)], np.cumsum(np.bincount(sources, minlength=n_types))[:-1])
    return np.array([np.quantile(each if len(each) else 0.0, np.linspace(0, 1, N_QUANTILES)) for each in by_source])


def widened(mode: Mode) -> Floats:
    """The mode's points, with heights of 0 for the latest event."""
    n_heights = mode.prior.variances[0].size
    return np.insert(mode.points, np.arange(1, n_heights + 1), 0, axis=1)


def promise(solver: Solver) -> Promise:
    """From the expansion at a solver's start, which is a `widened` mode."""
    is_added = np.zeros(solver.points.shape[1], bool)
    is_added[1 : solver.prior.variances[0].size : 2] = True
    old, added = np.flatnonzero(~is_added[:-1]), np.flatnonzero(is_added)
    coupling = solver.curvature[:, old[:, None], added]
    regression = np.linalg.solve(solver.prior.added_to(solver.curvature)[:, old[:, None], old], coupling)
    information = solver.curvature[:, added[:, None], added] - coupling.swapaxes(1, 2) @ regression
    left = (solver.gradient - solver.prior.pull(solver.points))[:, old]
    score = solver.gradient[:, added] - np.einsum("toa,to->ta", regression, left)

    sizes, directions = np.linalg.eigh(information)
    squares = np.einsum("tad,ta->td", directions, score).ravel() ** 2
    narrowing = 1 + np.outer(VARIANCES, np.maximum(sizes, 0))
    gains = (VARIANCES[:, None] * squares / narrowing - np.log(narrowing)).sum(axis=1) / 2
    return Promise(float(gains.max()), float(VARIANCES[gains.argmax()]))
