"""The routes by which a background is searched for, since a kernel that has taken its place can hide it."""

from dataclasses import dataclass, replace

import numpy as np

from pointproc.hawkes.fitting.background import sequences
from pointproc.hawkes.fitting.background.grid import FINE_SLOTS, Axis, Grid, Rhythm
from pointproc.hawkes.fitting.background.periods import PERIOD_PRICE, hidden_rhythm
from pointproc.hawkes.fitting.background.proposals import Catalogue
from pointproc.hawkes.fitting.background.regression import Regression, constant_rate
from pointproc.hawkes.fitting.background.stepwise import (
    Order,
    Priced,
    cheap_first,
    first_of_all,
    promising,
    steps_first,
    stepwise,
    with_full_rhythm,
)
from pointproc.hawkes.fitting.background.table import Table
from pointproc.hawkes.fitting.background.terms import ENTRY_PRICE, SURGE_UNITS, Power, Wave
from pointproc.hawkes.fitting.prices import excitation_price
from pointproc.utils.checks import Floats

MIXTURE_PRICE = 1.0  # nats that many time scales gain by chance over the best one
IDLE = 0.25  # a share of the events that kernels can come to explain by chance
WILDEST_COEFFICIENT = 50.0  # a long outage needs about 12, and a sharp pulse about 25
TELLING = 0.05  # a share of the events that matters to the branching ratio
NEARLY_BEST = 0.8  # the share of the best first term's gain from which a dear term gets a route of its own
COULD_REPLACE = 0.1  # the share of the excitation's gain that a first term must have, for terms to be tried without it


@dataclass(frozen=True, eq=False)
class Outcome:
    """Where a route ended."""

    model: Priced
    factor_price: float = 0.0  # 0 if the sequences have no factors

    @property
    def fit(self) -> Regression:
        return self.model.fit

    @property
    def is_constant(self) -> bool:
        return not self.model.prices and not self.factor_price

    @property
    def is_spiky(self) -> bool:
        """Whether its terms have run off, as they can to single out the instants of simultaneous rows."""
        return bool(np.abs(self.fit.coefficients[1:]).max(initial=0) > WILDEST_COEFFICIENT)

    @property
    def has_slow_kernels(self) -> bool:
        """Which may be hiding a background."""
        weights = self.fit.weights
        return len(weights) > 0 and weights[~self.fit.design.table.is_brief].sum() > TELLING

    @property
    def fixed_price(self) -> float:
        """Of all but the terms."""
        if self.is_constant:
            return 0.0
        rhythm = self.fit.design.grid.rhythm
        has_hidden_period = rhythm is not None and not rhythm.is_calendar
        return ENTRY_PRICE + self.factor_price + (PERIOD_PRICE if has_hidden_period else 0.0) + self._aftermath_price

    @property
    def _aftermath_price(self) -> float:
        design = self.fit.design
        placed = zip(design.terms, design.places, strict=True)
        is_aftermath = any(term.is_aftermath(self.fit.coefficients[place.start]) for term, place in placed)
        return SURGE_UNITS * design.table.unit_price if is_aftermath and len(design.grid.factors) == 1 else 0.0

    @property
    def price(self) -> float:
        """Of this background on all the events."""
        design = self.fit.design
        prices = (term.price_beside(design.terms[:n], design.table.unit_price) for n, term in enumerate(design.terms))
        return self.fixed_price + float(sum(prices))

    @property
    def score(self) -> float:
        return self.model.score - self.fixed_price - kernel_price(self.fit)


def kernel_price(fit: Regression) -> float:
    return excitation_price(fit.design.table.n_weights) + MIXTURE_PRICE if fit.weights.any() else 0.0


def first_grids(table: Table, events_in_slot: float = FINE_SLOTS) -> list[Grid]:
    """Over the calendar or plain time; and over the age of the sequences, if they began at different times."""
    outline = table.outline
    calendar = Rhythm.of_calendar(outline)
    grids = [
        Grid.of(
            outline,
            table.rows,
            table.n_events,
            calendar,
            by_age=False,
            offset=table.offset,
            events_in_slot=events_in_slot,
        )
    ]
    if np.ptp(outline.origins):
        grids.append(Grid.of(outline, table.rows, table.n_events, None, by_age=True, offset=table.offset))
    return grids


def outcomes(table: Table, grids: list[Grid], shortest_gap: float, may_add_factors: bool) -> list[Outcome]:
    """The ends of all routes, from the best."""
    found = [outcome for grid in grids for outcome in _on_grid(table, grid, may_add_factors)]
    in_time = [outcome for outcome in found if not outcome.fit.design.grid.by_age]
    if in_time:
        # A period may show only once the trend is known, or only before terms of the trend have imitated it.
        fits = [in_time[0].fit, in_time[1].fit, max(in_time, key=lambda outcome: outcome.score).fit]
        for rhythm in _distinct([hidden_rhythm(fit, shortest_gap) for fit in fits], grids[0].span):
            grid = Grid.of(table.outline, table.rows, table.n_events, rhythm, by_age=False, offset=table.offset)
            found += _on_grid(table, replace(grid, factors=grids[0].factors), may_add_factors)[2:]
    return sorted((outcome for outcome in found if not outcome.is_spiky), key=lambda outcome: -outcome.score)


def _distinct(rhythms: list[Rhythm | None], span: float) -> list[Rhythm]:
    """One for each number of turns within the span; the last counts."""
    return list({round(span / rhythm.day): rhythm for rhythm in rhythms if rhythm is not None}.values())


def _on_grid(table: Table, grid: Grid, may_add_factors: bool) -> list[Outcome]:
    """The constant background without and with excitation, and then what the routes lead to."""
    catalogue, features = Catalogue(grid), table.features
    poisson = constant_rate(table, grid)
    excited = poisson.with_features(features).with_fitted_type_shares()
    found = [Outcome(Priced(poisson)), Outcome(Priced(excited))]

    least_gain = COULD_REPLACE * (excited.value - poisson.value)
    could_replace = any(proposal.gain > least_gain for proposal, _ in promising(poisson, catalogue))
    are_unequal = may_add_factors and sequences.can_tell_apart(poisson) and sequences.are_unequal(poisson)
    for has_factors in (False, True) if are_unequal else (False,):
        if has_factors:
            features = table.fast_features
            excited = poisson.with_features(features).with_fitted_type_shares()
        forward = _route(Priced(excited), catalogue, has_factors, cheap_first)
        found.append(forward)
        if could_replace or has_factors:
            found += _routes_from(poisson, features, catalogue, has_factors, forward)
        if forward.has_slow_kernels and forward.fit.weights[table.is_brief].sum() > TELLING:
            brief = poisson.with_features(features * table.is_brief[:, None]).with_fitted_type_shares()
            found += _routes_from(brief, features, catalogue, has_factors, forward)
    # Terms that were found beside the kernels may have left them nothing to do.
    idle = [
        each for each in found[2:] if len(each.fit.weights) and each.fit.weights.sum() < IDLE and not each.is_constant
    ]
    found += [
        replace(each, model=replace(each.model, fit=each.fit.with_features(features[:0]).fitted())) for each in idle
    ]
    return found


def _routes_from(
    start: Regression, features: Floats, catalogue: Catalogue, has_factors: bool, rival: Outcome
) -> list[Outcome]:
    """The best terms beside only the kernels of `start`, if any; and what becomes of them beside all the `features`."""
    orders: list[Order] = [cheap_first, steps_first]
    of_trend = [proposal for proposal, _ in promising(start, catalogue) if proposal.term.axis is Axis.TREND]
    least_gain = NEARLY_BEST * max((proposal.gain for proposal in of_trend), default=0.0)
    leading = {type(proposal.term) for proposal in of_trend if proposal.gain > least_gain}
    orders += [first_of_all(kind) for kind in (Wave, Power) if kind in leading]
    ends = [_route(Priced(start), catalogue, has_factors, order, rival.model.score) for order in orders]
    best = max(ends, key=lambda outcome: outcome.score)
    joined = replace(best.model, fit=best.fit.with_features(features).with_fitted_type_shares())
    return [best, _route(joined, catalogue, has_factors, cheap_first)]


def _route(start: Priced, catalogue: Catalogue, has_factors: bool, order: Order, to_beat: float = -np.inf) -> Outcome:
    if not has_factors:
        return Outcome(with_full_rhythm(stepwise(start, catalogue, order, to_beat)))
    first = sequences.with_factors(start.fit)
    model = with_full_rhythm(stepwise(replace(start, fit=first.fit), catalogue, order, to_beat))
    last = first if model.fit is first.fit else sequences.with_factors(model.fit)
    return Outcome(replace(model, fit=last.fit), last.price)
