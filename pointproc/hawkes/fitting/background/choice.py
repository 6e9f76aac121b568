"""A background for all types: one that they share, and one of its own for each type that differs."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.background import by_type, sequences
from pointproc.hawkes.fitting.background.grid import Axis
from pointproc.hawkes.fitting.background.paths import Outcome, first_grids, kernel_price, outcomes
from pointproc.hawkes.fitting.background.placing import sharpened
from pointproc.hawkes.fitting.background.proposals import Catalogue
from pointproc.hawkes.fitting.background.regression import Regression
from pointproc.hawkes.fitting.background.screening import RIVAL_SHARE
from pointproc.hawkes.fitting.background.table import Table
from pointproc.hawkes.fitting.background.terms import ENTRY_PRICE, Box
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
    def has_factors(self) -> bool:
        return self.groups[0].outcome.factor_price > 0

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


@dataclass(frozen=True, eq=False)
class BackgroundSearch:
    """Given a table of many time scales. Terms are searched for on some of its rows, and then fitted on all."""

    table: Table
    n_searched_rows: int
    shortest_gap: float

    def run(self) -> list[Choice]:
        """The best background, and its close rivals."""
        everyone = np.ones(self.table.children.shape[1], dtype=bool)
        searched = self.table.thinned(self.n_searched_rows)
        found = outcomes(searched, first_grids(searched), self.shortest_gap, may_add_factors=True)
        best = found[0]
        if len(everyone) > 1 and (apart := self._groups_apart(best)):
            return [Choice(self._with_the_rest(best, apart), np.inf)]

        varying = next((outcome for outcome in found if not outcome.is_constant), best)
        alone = next(outcome for outcome in found if not len(outcome.fit.weights))
        excited = next((outcome for outcome in found if outcome.fit.weights.any()), best)
        constant = next(outcome for outcome in found if outcome.is_constant)
        brief = next(outcome for outcome in found if not outcome.has_slow_kernels)
        rivals = (excited, alone, brief, varying, best)
        close = [each for each in rivals if best.score - each.score < CLOSE * searched.weight]
        distinct = {(frozenset(each.fit.design.terms), each.factor_price > 0): each for each in close}
        return [Choice((self._group(everyone, each),), each.score - constant.score) for each in distinct.values()]

    def _group(self, has_type: NDArray[np.bool_], outcome: Outcome, entry_price: float = 0.0) -> Group:
        """With the terms placed and fitted on all the rows of these types."""
        group, table, fit = Group(has_type, outcome, entry_price), self.table.of_types(has_type), outcome.fit
        if outcome.is_constant or len(table.rows.times) == len(fit.design.table.rows.times):
            return group
        return group.with_fit(reduce(sharpened, range(len(fit.design.terms)), fit.on_table(table).fitted()))

    def _best_for(self, has_type: NDArray[np.bool_], shared: Outcome) -> Outcome:
        """For some of the types, on the shared axis and with the shared factors."""
        part, shared_grid = self.table.of_types(has_type).thinned(self.n_searched_rows), shared.fit.design.grid
        grid = next(grid for grid in first_grids(part) if grid.by_age == shared_grid.by_age)
        return outcomes(part, [replace(grid, factors=shared_grid.factors)], self.shortest_gap, may_add_factors=False)[0]

    def _groups_apart(self, shared: Outcome) -> list[Group]:
        n_types = len(shared.fit.design.type_shares)
        groups, entry_price = [], ENTRY_PRICE + np.log(n_types)
        for kind in np.flatnonzero(_doubted_types(shared.fit)):
            has_type = np.arange(n_types) == kind
            alone = self._best_for(has_type, shared)
            part = alone.fit.design.table
            if alone.score - entry_price * (1 + part.thinning) > _score_when_sharing(shared.fit, part, has_type):
                groups.append(self._group(has_type, alone, entry_price))
        return groups

    def _with_the_rest(self, shared: Outcome, apart: list[Group]) -> tuple[Group, ...]:
        """The types that still share a background get it anew, without the others. A handful of events join a group."""
        has_type = ~np.any([group.has_type for group in apart], axis=0)
        counts = np.bincount(self.table.rows.types, minlength=len(has_type))
        if counts @ has_type >= by_type.LEAST_ROWS:
            rest = replace(self._best_for(has_type, shared), factor_price=shared.factor_price)
            return self._group(has_type, rest), *apart
        first, *others = apart
        joined = first.has_type | has_type
        fit = first.outcome.fit.on_table(self.table.of_types(joined))
        fit = fit.with_design(type_shares=counts * joined / (counts @ joined)).fitted()
        return Group(joined, first.outcome).with_fit(fit, shared.factor_price), *others


def _doubted_types(fit: Regression) -> NDArray[np.bool_]:
    """Those that a score test sets apart, with the kernels or, as they may have absorbed the difference, without."""
    catalogue = Catalogue(fit.design.grid)
    is_doubted = by_type.surpluses(fit, catalogue) > 0
    if not fit.weights.any():
        return is_doubted
    poisson = fit.with_features(fit.design.features[:0]).with_fitted_type_shares()
    least_gains = RIVAL_SHARE * (fit.value - poisson.value) * poisson.design.type_shares
    return is_doubted | (by_type.surpluses(poisson, catalogue, least_gains) > 0)


def _score_when_sharing(shared: Regression, part: Table, has_type: NDArray[np.bool_]) -> float:
    """Of one type under the shared terms and coefficients, with or without excitation."""
    grid = replace(shared.design.grid, rows=part.rows)
    moved = shared.with_design(table=part, grid=grid, type_shares=has_type.astype(float))
    fits = [moved.with_features(features).fitted(keeps_terms=True) for features in (part.features, part.features[:0])]
    return max(fit.value - kernel_price(fit) for fit in fits)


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
        columns[watched <= 1e-9 * watched.max()] = 0  # times that were never watched get the usual level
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
    mean = level.at(middles) @ grid.watched / grid.outline.watched.length
    return replace(pattern, log_scale=-float(np.log(mean))), np.concatenate(coefficients)
