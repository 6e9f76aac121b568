"""A background for all types: one that they share, and one of its own for each type that differs."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.background import by_type, sequences
from pointproc.hawkes.fitting.background.grid import Axis, Grid
from pointproc.hawkes.fitting.background.paths import ENTRY_PRICE, Outcome, first_grids, kernel_price, outcomes
from pointproc.hawkes.fitting.background.placing import sharpened
from pointproc.hawkes.fitting.background.proposals import Catalogue
from pointproc.hawkes.fitting.background.regression import Regression
from pointproc.hawkes.fitting.background.screening import RIVAL_SHARE
from pointproc.hawkes.fitting.background.table import Table
from pointproc.hawkes.fitting.background.terms import Box
from pointproc.hawkes.model.baselines.base import CONSTANT, Baseline
from pointproc.hawkes.model.baselines.learned import Learned, Pattern
from pointproc.utils.checks import Floats

CLOSE = 12.0  # nats within which a rival is handed on too, and fitted to all the events


@dataclass(frozen=True, eq=False)
class Group:
    """Some types, and the background that they follow."""

    has_type: NDArray[np.bool_]
    outcome: Outcome
    entry_price: float = 0.0  # for leaving the shared background

    def with_fit(self, fit: Regression, factor_price: float | None = None) -> "Group":
        outcome = Outcome(replace(self.outcome.model, fit=fit), factor_price or self.outcome.factor_price)
        return replace(self, outcome=outcome)


@dataclass(frozen=True, eq=False)
class Choice:
    """The first group has the factors of the sequences, which hold for all."""

    groups: tuple[Group, ...]
    lead: float = 0.0  # in nats, over a constant background with excitation at all the time scales tried

    @property
    def price(self) -> float:
        return sum(group.outcome.price + group.entry_price for group in self.groups)

    @property
    def is_constant(self) -> bool:
        return all(group.outcome.is_constant for group in self.groups)

    @property
    def n_parameters(self) -> int:
        """Coefficients, edges, any period, and the spread of any factors."""
        count = 0
        for outcome in (group.outcome for group in self.groups):
            design = outcome.fit.design
            has_period = design.grid.rhythm is not None and not design.grid.rhythm.is_calendar
            n_edges = sum(len(term.inner_edges) for term in design.terms if isinstance(term, Box))
            count += len(outcome.fit.coefficients) - 1 + n_edges + has_period + (outcome.factor_price > 0)
        return count

    @cached_property
    def baseline(self) -> Baseline:
        if self.is_constant:
            return CONSTANT
        first = self.groups[0].outcome
        grid = first.fit.design.grid
        patterns, coefficients = zip(*(_pattern(group.outcome.fit) for group in self.groups), strict=True)
        pattern_of_type = np.argmax([group.has_type for group in self.groups], axis=0)
        learned = Learned(patterns, pattern_of_type, np.concatenate(coefficients), grid.outline.clock, grid.by_age)
        if not first.factor_price:
            return learned
        return replace(learned, factors=grid.factors, labels=grid.outline.sequence_labels)

    def refitted(self, table: Table, rates: Floats) -> "Choice":
        """The same terms beside one fitted kernel, whose table this is; or beside none."""
        groups = []
        for group in self.groups:
            fit, price = group.outcome.fit.with_fitted_kernel(table.of_types(group.has_type), rates), None
            if group.outcome.factor_price and len(self.groups) == 1:
                fit, price = sequences.with_factors(fit)
            groups.append(group.with_fit(fit, price))
        return replace(self, groups=tuple(groups))


def choose(table: Table, n_searched_rows: int, shortest_gap: float) -> list[Choice]:
    """The best background given a table of many time scales, and its close rivals.

    The terms are searched for on some of the rows, and then placed and fitted on all of them.
    """
    searched = table.thinned(n_searched_rows)
    found = _search(searched, shortest_gap)
    return found if searched is table else [_settled(each, table) for each in found]


def _settled(choice: Choice, table: Table) -> Choice:
    groups = []
    for group in choice.groups:
        fit = group.outcome.fit
        if not group.outcome.is_constant:
            fit = fit.on_table(table.of_types(group.has_type)).fitted()
            fit = reduce(sharpened, range(len(fit.design.terms)), fit)
        groups.append(group.with_fit(fit))
    return replace(choice, groups=tuple(groups))


def _search(table: Table, shortest_gap: float) -> list[Choice]:
    everyone = np.ones(table.children.shape[1], dtype=bool)
    found = outcomes(table, first_grids(table), shortest_gap, may_add_factors=True)
    best = found[0]
    apart = _groups_apart(table, best, shortest_gap) if len(everyone) > 1 else []
    if apart:
        return [Choice(_with_the_rest(table, best, apart, shortest_gap), np.inf)]
    varying = next((outcome for outcome in found if not outcome.is_constant), best)
    alone = next(outcome for outcome in found if not len(outcome.fit.weights))
    excited = next((outcome for outcome in found if outcome.fit.weights.any()), best)
    close = [
        outcome for outcome in (best, varying, alone, excited) if best.score - outcome.score < CLOSE * table.weight
    ]
    distinct = {(frozenset(each.fit.design.terms), each.factor_price > 0): each for each in reversed(close)}
    constant = next(outcome for outcome in found if outcome.is_constant)
    return [Choice((Group(everyone, outcome),), outcome.score - constant.score) for outcome in distinct.values()]


def _grid_for(part: Table, shared: Grid) -> Grid:
    """For some of the types, on the shared axis and with the shared factors."""
    grid = next(grid for grid in first_grids(part) if grid.by_age == shared.by_age)
    return replace(grid, factors=shared.factors)


def _groups_apart(table: Table, shared: Outcome, shortest_gap: float) -> list[Group]:
    fit, grid = shared.fit, shared.fit.design.grid
    catalogue, n_types = Catalogue(grid), len(fit.design.type_shares)
    is_doubted = by_type.surpluses(fit, catalogue) > 0
    if fit.weights.any():  # which may have absorbed the differences
        poisson = fit.with_features(table.features[:0]).with_fitted_type_shares()
        is_doubted |= by_type.surpluses(poisson, catalogue) > RIVAL_SHARE * (fit.value - poisson.value) / n_types

    groups, entry_price = [], ENTRY_PRICE + np.log(n_types)
    for kind in np.flatnonzero(is_doubted):
        has_type = np.arange(n_types) == kind
        part = table.of_types(has_type)
        alone = outcomes(part, [_grid_for(part, grid)], shortest_gap, may_add_factors=False)[0]
        if alone.score - entry_price * table.weight > _score_when_sharing(fit, part, has_type):
            groups.append(Group(has_type, alone, entry_price))
    return groups


def _score_when_sharing(shared: Regression, part: Table, has_type: NDArray[np.bool_]) -> float:
    """Of one type under the shared terms and coefficients, with or without excitation."""
    grid = replace(shared.design.grid, rows=part.rows)
    moved = shared.with_design(table=part, grid=grid, type_shares=has_type.astype(float))
    fits = [moved.with_features(features).fitted(keeps_terms=True) for features in (part.features, part.features[:0])]
    return max(fit.value - kernel_price(fit) for fit in fits)


def _with_the_rest(table: Table, shared: Outcome, apart: list[Group], shortest_gap: float) -> tuple[Group, ...]:
    """The types that still share a background get it anew, without the others. A handful of events join a group."""
    has_type = ~np.any([group.has_type for group in apart], axis=0)
    part = table.of_types(has_type)
    if len(part.rows.times) < by_type.LEAST_ROWS:
        first, *others = apart
        first = replace(first, has_type=first.has_type | has_type, entry_price=0.0)
        counts = np.bincount(table.rows.types, minlength=len(has_type)) * first.has_type
        fit = first.outcome.fit.on_table(table.of_types(first.has_type)).with_design(type_shares=counts / counts.sum())
        return first.with_fit(fit.fitted(), shared.factor_price), *others
    best = outcomes(part, [_grid_for(part, shared.fit.design.grid)], shortest_gap, may_add_factors=False)[0]
    return Group(has_type, replace(best, factor_price=shared.factor_price)), *apart


def _pattern(fit: Regression) -> tuple[Pattern, Floats]:
    """The regression's background with a mean of 1, and its coefficients."""
    design, grid = fit.design, fit.design.grid
    axes = np.array(
        [
            term.axis
            for term, place in zip(design.terms, design.places, strict=True)
            for _ in range(place.start, place.stop)
        ]
    )
    edges, terms, coefficients = [], [], []
    for axis, starts in zip(Axis, (grid.trend_edges[:-1], grid.cycle_edges), strict=True):
        columns, watched = design.by_axis[axis][1:][axes == axis].T, grid.segments_by_cell(axis, grid.exposure)
        columns = columns - watched @ columns / watched.sum()
        if axis is Axis.CYCLE:
            columns[watched <= 1e-9 * watched.max()] = 0  # hours that were never watched get the usual level
        differs = np.r_[True, np.diff(columns, axis=0).any(axis=1)]
        edges.append(starts[differs])
        terms.append(columns[differs])
        coefficients.append(fit.coefficients[1:][axes == axis])
    firsts = [fit.coefficients[place.start] for place in design.places]
    words = tuple(term.word(grid, first) for term, first in zip(design.terms, firsts, strict=True))
    cycle = grid.cycle if len(coefficients[Axis.CYCLE]) else None
    pattern = Pattern(edges[Axis.TREND][1:], terms[Axis.TREND], cycle, edges[Axis.CYCLE], terms[Axis.CYCLE], 0.0, words)

    level = pattern.with_coefficients(np.concatenate(coefficients))
    middles = (grid.segment_edges[:-1] + grid.segment_edges[1:]) / 2
    mean = level.at(middles) @ grid.exposure / (grid.outline.ends - grid.outline.starts).sum()
    return replace(pattern, log_scale=-float(np.log(mean))), np.concatenate(coefficients)
