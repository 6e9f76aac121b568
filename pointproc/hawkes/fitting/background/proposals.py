"""Which term would gain most, judged from sums by cell and without a refit."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pointproc.hawkes.fitting.background.grid import Axis, Grid
from pointproc.hawkes.fitting.background.regression import Cells, Regression
from pointproc.hawkes.fitting.background.terms import (
    SETS_OF_DAYS,
    SURGE_UNITS,
    Hours,
    Spell,
    Step,
    Term,
    smooth_families,
)
from pointproc.hawkes.fitting.prices import SLOWEST_KERNEL
from pointproc.utils.checks import Floats, Ints

LEAST_NEW = 0.05  # the share of a term's information that is taken to be its own, however like the others it is
LOWEST_START = 0.05  # the factor on the level with which an outage's search starts


class Proposal(NamedTuple):
    term: Term
    gain: float  # in nats, about
    start: float  # for its coefficient


class Scores:
    """Score tests of further columns on one axis, with the fitted parameters projected out."""

    def __init__(self, fit: Regression, axis: Axis) -> None:
        design, cells = fit.design, fit.cells[axis]
        self.residuals = cells.immigrants - cells.expected
        self.information = np.maximum(cells.squares - self.residuals, 0) if len(fit.weights) else cells.expected
        weighted = design.table.weight * fit.shares
        self.cross = np.array([design.grid.by_cell(axis, scores * weighted) for scores in fit.scores])
        self.cross[: len(fit.coefficients)] -= design.by_axis[axis] * self.residuals
        self.covariance = fit.covariance

    def variances(self, columns: Floats, least_new: float = LEAST_NEW) -> tuple[Floats, Floats]:
        """For columns [..., cell]: the variance of their scores, and what is left of it after the projection."""
        plain = np.square(columns) @ self.information + 1e-9
        cross = columns @ self.cross.T
        explained = ((cross @ self.covariance) * cross).sum(axis=-1)
        return plain, np.maximum(plain - explained, least_new * plain)

    def gains_from(self, changes: Floats) -> Floats:
        """From adding these very columns to the log background, with the other parameters following."""
        return np.asarray(changes @ self.residuals - self.variances(changes, 0.0)[1] / 2)

    def gains(self, columns: Floats) -> Floats:
        """From adding each of these columns with its best coefficient."""
        return np.asarray((columns @ self.residuals) ** 2 / self.variances(columns)[1] / 2)


class Catalogue:
    """The smooth terms of a grid, with their columns [member, coefficient, cell]."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.families = [(family, family.columns(grid).swapaxes(-1, -2)) for family in smooth_families(grid)]


def proposals(fit: Regression, catalogue: Catalogue) -> list[Proposal]:
    """The best term of each kind."""
    grid, unit = fit.design.grid, fit.design.table.unit_price
    scores = [Scores(fit, axis) for axis in Axis if axis is Axis.TREND or grid.rhythm is not None]
    found = []
    for family, columns in catalogue.families:
        gains = scores[family.axis].gains(columns).sum(axis=1)
        best = int(np.argmax(gains - family.price_beside(fit.design.terms, unit)))
        found.append(Proposal(family.member(best), float(gains[best]), 0.0))
    boxes = [*_trend_boxes(fit), *(_hours(fit) if grid.rhythm is not None else [])]
    for term, gain, start in boxes:
        # A box's gain allows for the intercept; allow for the other parameters too.
        axis_scores, column = scores[term.axis], term.columns(grid)[:, 0]
        plain, left = axis_scores.variances(column)
        centred = plain * max(1 - plain / axis_scores.information.sum(), 0)
        found.append(Proposal(term, gain * max(float(centred / left), 1), start))
    return [proposal for proposal in found if proposal.term not in fit.design.terms]


def _scaled(cells: Cells) -> tuple[Floats, Floats]:
    """The gain from the best factor on the background in each stretch, and that factor.

    The sum of log(1 + share * (factor - 1)) is taken as if all shares were equal, with the same first two derivatives.
    """
    immigrants, expected = np.maximum(cells.immigrants, 1e-12), np.maximum(cells.expected, 1e-12)
    share = np.clip(cells.squares / immigrants, 1e-6, 1)
    share[immigrants < 1e-6] = 1
    growth = np.maximum(immigrants / expected, 1 - share + 1e-12)  # of the intensity at an event
    gain = (immigrants * np.log(growth) - expected * (growth - 1)) / share
    return np.where(cells.expected > 1e-9, gain, 0), 1 + (growth - 1) / share


def _box_gains(inside: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """From the sums within each box, [3, ...]: the gain of a level of its own, and that level's logarithm."""
    both = np.stack([inside, totals.reshape(3, *[1] * (inside.ndim - 1)) - inside], axis=1)
    gains, factors = _scaled(Cells(*both))
    factors = np.maximum(factors, LOWEST_START)
    return gains.sum(axis=0), np.log(factors[0] / factors[1])


@lru_cache(maxsize=64)
def _stretches(n_cells: int, wraps: bool) -> tuple[Ints, Ints]:
    """First and end cells of stretches of all lengths, the long ones at wider strides."""
    longest = n_cells // 2 + 1 if wraps else n_cells - 2
    lengths = np.unique(np.geomspace(1, longest, 3 * longest.bit_length()).astype(int)).tolist()
    firsts = [np.arange(int(not wraps), n_cells if wraps else n_cells - n, n // 4 + 1) for n in lengths]
    return np.concatenate(firsts), np.concatenate([first + n for first, n in zip(firsts, lengths, strict=True)])


def _trend_boxes(fit: Regression) -> Iterator[Proposal]:
    grid, unit = fit.design.grid, fit.design.table.unit_price
    edges, n_cells = grid.trend_edges, grid.sizes[Axis.TREND]
    running = np.zeros((3, n_cells + 1))
    np.cumsum(fit.cells[Axis.TREND], axis=1, out=running[:, 1:])
    totals = running[:, -1]

    gains, starts = _box_gains(totals[:, None] - running[:, 1:-1], totals)
    lengths = np.where(starts > 0, edges[-1] - edges[1:-1], edges[1:-1] - edges[0])  # of the higher side
    is_short_surge = lengths < SLOWEST_KERNEL * grid.span
    best = int((gains - SURGE_UNITS * unit * is_short_surge).argmax())
    yield Proposal(Step(edges[best + 1], np.inf, bool(is_short_surge[best])), gains[best], starts[best])

    firsts, ends = _stretches(n_cells, False)
    gains, starts = _box_gains(running[:, ends] - running[:, firsts], totals)
    is_short_surge = (starts > 0) & (edges[ends] - edges[firsts] < SLOWEST_KERNEL * grid.span)
    best = int((gains - SURGE_UNITS * unit * is_short_surge).argmax())
    yield Proposal(Spell(edges[firsts[best]], edges[ends[best]], bool(is_short_surge[best])), gains[best], starts[best])


def _hours(fit: Regression) -> Iterator[Proposal]:
    grid, unit = fit.design.grid, fit.design.table.unit_price
    edges, n_slots = grid.slot_edges, len(grid.slot_edges) - 1
    sets = SETS_OF_DAYS if grid.n_days > 1 else SETS_OF_DAYS[:1]
    membership = np.array([[day in days for day in range(grid.n_days)] for days in sets], dtype=float)
    by_slot = membership @ np.reshape(fit.cells[Axis.CYCLE], (3, grid.n_days, n_slots))  # [3, set, slot]
    totals = by_slot[:, 0].sum(axis=1)

    if grid.n_days > 1:
        gains, starts = _box_gains(by_slot.sum(axis=2), totals)
        whole_days = [Hours(0.0, 1.0, days) for days in sets]
        best = 2 + int(np.argmax(gains[2:] - [term.price(unit) for term in whole_days[2:]]))  # workdays mirror weekends
        yield Proposal(whole_days[best], gains[best], starts[best])
    if n_slots > 1:
        running = np.zeros((3, len(sets), 2 * n_slots + 1))
        np.cumsum(np.tile(by_slot, 2), axis=2, out=running[:, :, 1:])
        firsts, ends = _stretches(n_slots, True)
        gains, starts = _box_gains(running[:, :, ends] - running[:, :, firsts], totals)
        prices = np.array([Hours(0.0, 0.5, days).price(unit) for days in sets])
        which, best = divmod(int(np.argmax(gains - prices[:, None])), len(firsts))
        term = Hours(edges[firsts[best]], edges[ends[best] % n_slots], sets[which])
        yield Proposal(term, gains[which, best], starts[which, best])
