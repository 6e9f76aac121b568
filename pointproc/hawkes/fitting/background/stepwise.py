"""Terms are added while they earn their price, and dropped when they no longer do."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeAlias

import numpy as np

from pointproc.hawkes.fitting.background.grid import Axis
from pointproc.hawkes.fitting.background.placing import sharpened
from pointproc.hawkes.fitting.background.proposals import Catalogue, Proposal, proposals
from pointproc.hawkes.fitting.background.regression import Regression
from pointproc.hawkes.fitting.background.terms import (
    EVERY_DAY,
    HARMONICS,
    Box,
    Harmonic,
    Spell,
    Step,
    Term,
    has_daily_shape,
)

MOST_TERMS = 48
FIRST_TERMS = 4  # which are always tried
HOPED_TERMS = 10  # further ones, that might each gain as much as the last
TAKEN_BACK = 0.03  # of the events: a fall in the kernels' share that shows they stood in for the rhythm
BY_CHANCE = 0.8  # of its due: what the other days still show of a true rhythm, when the best is left out
WORTH_A_FIT = 0.7  # the share of its price that a proposal must promise
MOST_TRIALS = 3  # proposals that may fail in a row

# The rank of a proposal with its price. Which is right depends on the truth, so both are tried.
Order: TypeAlias = Callable[[Proposal, float], tuple[float, ...]]


@dataclass(frozen=True, eq=False)
class Priced:
    """A regression, and what each of its terms costs on the sample, whose noise raises the price."""

    fit: Regression
    prices: tuple[float, ...] = ()

    @property
    def score(self) -> float:
        return self.fit.value - sum(self.prices)


def sampled_price(fit: Regression, term: Term) -> float:
    grid, table = fit.design.grid, fit.design.table
    price = float(term.price_beside(fit.design.terms, table.unit_price))
    if table.weight == 1:
        return price
    columns = term.columns(grid)
    columns = columns - np.average(columns, axis=0, weights=fit.cells[term.axis].expected)
    # A short box may hold no row at all, so its roughness is also judged by its edges and the rows that it should hold.
    jumps = np.square(np.diff(columns[grid.segment_cells[term.axis]], axis=0)).sum() / 2
    n_rows = fit.cells[term.axis].expected @ np.square(columns).sum(axis=1) / table.weight
    return price * table.inflation(
        columns[grid.row_cells[term.axis]] * fit.shares[:, None], jumps / max(n_rows, 1e-300)
    )


def _recurrence(fit: Regression, term: Term) -> float:
    """The share of a rhythm's gain that is left without its best day, up to 1. One burst on a Sunday is no rhythm."""
    grid = fit.design.grid
    if term.axis is Axis.TREND or grid.rhythm is None:
        return 1.0
    columns, cells = term.columns(grid), fit.cells[Axis.CYCLE]
    column = columns @ ((cells.immigrants - cells.expected) @ columns)  # in the direction of the gain
    row_days, segment_days = grid.days
    at_rows, at_segments = column[grid.row_cells[Axis.CYCLE]], column[grid.segment_cells[Axis.CYCLE]]
    n_days = int(segment_days[-1]) + 2
    observed = fit.design.table.weight * np.bincount(row_days, at_rows * fit.shares, n_days)
    by_day = observed - np.bincount(segment_days, at_segments * fit.expected, n_days)

    exposure = np.bincount(segment_days, np.square(at_segments) * fit.expected, n_days)
    usually_left = 1 - exposure[by_day.argmax()] / max(exposure.sum(), 1e-300)
    left = 1 - by_day.max() / max(by_day.sum(), 1e-300)
    return float(np.clip(left / max(BY_CHANCE * usually_left, 1e-9), 1e-3, 1) ** 2)


def cheap_first(proposal: Proposal, price: float) -> tuple[float, ...]:
    """By value for the price. Smooth terms tend to come first; by gain alone a box would, as it can imitate several."""
    return (price / proposal.gain,)


def steps_first(proposal: Proposal, price: float) -> tuple[float, ...]:
    """The trend's smooth terms come last. A few of them can imitate steps well enough for no step to earn its price."""
    is_smooth_trend = proposal.term.axis is Axis.TREND and not isinstance(proposal.term, Box)
    return is_smooth_trend, price - proposal.gain


def first_of_all(kind: type[Term]) -> Order:
    """For a dear kind of term, which cheaper ones would otherwise come to imitate piece by piece."""
    return lambda proposal, price: (not isinstance(proposal.term, kind), price / proposal.gain)


def promising(fit: Regression, catalogue: Catalogue) -> list[tuple[Proposal, float]]:
    """The proposals that are worth a fit, with their prices."""
    terms, unit = fit.design.terms, fit.design.table.unit_price
    found = [
        each for each in proposals(fit, catalogue) if each.gain > WORTH_A_FIT * each.term.price_beside(terms, unit)
    ]
    priced = [(each, sampled_price(fit, each.term) / _recurrence(fit, each.term)) for each in found]
    return [(each, price) for each, price in priced if each.gain > WORTH_A_FIT * price]


def with_one_more(model: Priced, catalogue: Catalogue, order: Order = cheap_first) -> Priced | None:
    """None if no term earns its price."""
    ranked = sorted(promising(model.fit, catalogue), key=lambda pair: order(*pair))
    for proposal, price in ranked[:MOST_TRIALS]:
        fit = model.fit.with_term(proposal.term, proposal.start).fitted()
        if fit.value - model.fit.value > WORTH_A_FIT * price:
            fit = sharpened(fit, len(model.prices))
            if fit.value - model.fit.value > price:
                return Priced(fit, (*model.prices, price))
    return None


def _loss(fit: Regression, position: int) -> float:
    """What the likelihood would lose without a term, by Wald's test."""
    place = fit.design.places[position]
    return float(fit.coefficients[place] @ np.linalg.solve(fit.covariance[place, place], fit.coefficients[place]) / 2)


def with_one_less(model: Priced) -> Priced | None:
    """None if every term earns its price. Wald's test says which to doubt, and a refit decides."""
    fit = model.fit
    margins = [WORTH_A_FIT * _loss(fit, position) - price for position, price in enumerate(model.prices)]
    for position in np.argsort(margins).tolist():
        if margins[position] > 0:
            break
        smaller = Priced(fit.without_term(position).fitted(), model.prices[:position] + model.prices[position + 1 :])
        if smaller.score > model.score:
            return smaller
    return None


def with_step_for_spell(model: Priced) -> Priced | None:
    """A spell becomes a step if another term has made one of its edges needless."""
    fit, terms = model.fit, model.fit.design.terms
    n_boxes = sum(isinstance(term, Spell | Step) for term in terms)
    for position, term in enumerate(terms):
        if isinstance(term, Spell) and n_boxes > 1:
            coefficient, rest = fit.coefficients[fit.design.places[position].start], fit.without_term(position)
            for step, start in ((Step(term.start, np.inf), coefficient), (Step(term.end, np.inf), -coefficient)):
                prices = (*model.prices[:position], *model.prices[position + 1 :], sampled_price(fit, step))
                simpler = Priced(rest.with_term(step, start).fitted(), prices)
                if simpler.score > model.score:
                    return simpler
    return None


def pruned(model: Priced) -> Priced:
    while smaller := with_one_less(model) or with_step_for_spell(model):
        model = smaller
    return model


def grown(model: Priced, catalogue: Catalogue, order: Order, to_beat: float) -> Priced:
    """It gives up where the gains have become too small to reach the score `to_beat`."""
    while len(model.prices) < MOST_TERMS:
        if catalogue.grid is not model.fit.design.grid:
            catalogue = Catalogue(model.fit.design.grid)
        larger = with_one_more(model, catalogue, order)
        if larger is None:
            break
        model, gain = larger, larger.score - model.score
        if len(model.prices) >= FIRST_TERMS and model.score + HOPED_TERMS * gain < to_beat:
            break
    return model


def stepwise(model: Priced, catalogue: Catalogue, order: Order, to_beat: float = -np.inf) -> Priced:
    """The best model within reach of this one."""
    start = pruned(model)
    model = grown(start, catalogue, order, to_beat)
    if model is start or len(model.prices) < 2:
        return model
    # The later terms have changed what the earlier ones should be.
    for position in range(len(model.prices) - 1):
        model = replace(model, fit=sharpened(model.fit, position))
    return pruned(model)


def with_full_rhythm(model: Priced) -> Priced:
    """With every harmonic that still counts once the kernels have had to do without the background's errors.

    A slow kernel adds a nearly constant rate. That can stand in for several harmonics, at a lower price than theirs.
    The days repeat so often that a few needless harmonics take nothing from true excitation.
    """
    fit = model.fit
    if not fit.weights.any() or not has_daily_shape(fit.design.terms):
        return model
    lacking = [term for order in HARMONICS.tolist() if (term := Harmonic(order, EVERY_DAY)) not in fit.design.terms]
    full = reduce(Regression.with_term, lacking, fit).fitted()
    if (
        full.value - fit.value < len(lacking) + np.sqrt(len(lacking))
        and full.weights.sum() > fit.weights.sum() - TAKEN_BACK
    ):
        return model
    prices = dict(enumerate((sampled_price(fit, term) for term in lacking), len(model.prices)))
    needless = [position for position, price in prices.items() if _loss(full, position) < price / 2]
    kept = [price for position, price in prices.items() if position not in needless]
    return Priced(reduce(Regression.without_term, reversed(needless), full).fitted(), (*model.prices, *kept))
