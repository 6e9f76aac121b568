"""The intensity at a table's rows as `exp(terms . coefficients) + weights . excitation`, by Newton's method."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.background.grid import Axis, Grid
from pointproc.hawkes.fitting.background.table import Table
from pointproc.hawkes.fitting.background.terms import Term
from pointproc.utils.checks import Floats

PRIOR_VARIANCE = 16.0  # of a coefficient. It hardly shrinks one, but keeps the level in an outage above 0
PRIOR_IMMIGRANTS = 0.5  # the same for the whole background, where excitation could explain every event
LEAST_IMMIGRANTS = 1e-3  # the share of the events that the background starts with, at least
LARGEST_LOG = 200.0  # of a level, which no data hold down in a cell that was never watched
TOLERANCE = 0.01  # nats that a further step may promise
MOST_STEPS = 40
LONGEST_STEP = 3.0  # in a coefficient
BACKTRACKS = 8


@dataclass(frozen=True, eq=False)
class Design:
    """All that a regression holds fixed."""

    table: Table
    grid: Grid
    terms: tuple[Term, ...]
    features: Floats  # [kernel, row]; none for a Poisson process
    type_shares: Floats  # of the background

    @cached_property
    def _blocks(self) -> list[Floats]:
        return [term.columns(self.grid) for term in self.terms]

    @cached_property
    def places(self) -> list[slice]:
        """Where each term's coefficients stand. The intercept comes before them."""
        ends = np.cumsum([1, *(block.shape[1] for block in self._blocks)]).tolist()
        return [slice(first, last) for first, last in pairwise(ends)]

    @cached_property
    def by_axis(self) -> list[Floats]:
        """[coefficient, cell] for each axis, with 0 for the other's terms."""
        n_coefficients = self.places[-1].stop if self.terms else 1
        matrices = [np.zeros((n_coefficients, size)) for size in self.grid.sizes]
        matrices[Axis.TREND][0] = 1
        for term, block, place in zip(self.terms, self._blocks, self.places, strict=True):
            matrices[term.axis][place] = block.T
        return matrices

    @cached_property
    def at_rows(self) -> Floats:
        """[coefficient, row]"""
        trend, cycle = (matrix[:, cells] for matrix, cells in zip(self.by_axis, self.grid.row_cells, strict=True))
        return trend + cycle

    @cached_property
    def row_factors(self) -> Floats:
        rows = self.table.rows
        return self.type_shares[rows.types] * self.grid.row_factors


class Cells(NamedTuple):
    """By cell of one axis: each event's chance of being an immigrant, summed; its square; and what was expected."""

    immigrants: Floats
    squares: Floats
    expected: Floats


@dataclass(frozen=True, eq=False)
class Regression:
    """A design with values for its parameters. A kernel's weight is the share of the events that it explains."""

    design: Design
    coefficients: Floats
    weights: Floats

    @cached_property
    def levels(self) -> list[Floats]:
        """For each axis, by cell."""
        return [np.exp(np.minimum(self.coefficients @ matrix, LARGEST_LOG)) for matrix in self.design.by_axis]

    @cached_property
    def segment_levels(self) -> Floats:
        (trend, cycle), (of_trend, of_cycle) = self.levels, self.design.grid.segment_cells
        return trend[of_trend] * cycle[of_cycle]

    @cached_property
    def expected(self) -> Floats:
        """Immigrants by segment."""
        return self.segment_levels * self.design.grid.exposure

    @cached_property
    def background(self) -> Floats:
        (trend, cycle), (of_trend, of_cycle) = self.levels, self.design.grid.row_cells
        return trend[of_trend] * cycle[of_cycle] * self.design.row_factors

    @cached_property
    def intensity(self) -> Floats:
        return self.background + self.weights @ self.design.features

    @cached_property
    def shares(self) -> Floats:
        """Each row's chance of being an immigrant."""
        return self.background / self.intensity

    @cached_property
    def value(self) -> float:
        """The log-likelihood, plus the log of the weak priors."""
        table, slopes, n_immigrants = self.design.table, self.coefficients[1:], self.expected.sum()
        log_likelihood = (
            table.weight * np.log(self.intensity).sum() - n_immigrants - table.n_events * self.weights.sum()
        )
        return float(log_likelihood + PRIOR_IMMIGRANTS * np.log(n_immigrants) - slopes @ slopes / PRIOR_VARIANCE / 2)

    @cached_property
    def cells(self) -> list[Cells]:
        """By axis."""
        grid, weighted = self.design.grid, self.design.table.weight * self.shares
        expected = self.expected * (1 - PRIOR_IMMIGRANTS / self.expected.sum())
        return [
            Cells(
                grid.by_cell(axis, weighted),
                grid.by_cell(axis, weighted * self.shares),
                grid.segments_by_cell(axis, expected),
            )
            for axis in Axis
        ]

    @cached_property
    def scores(self) -> Floats:
        """[parameter, row]: the derivatives of the log intensity, in the coefficients and then in the weights."""
        return np.concatenate([self.design.at_rows * self.shares, self.design.features / self.intensity])

    @cached_property
    def gradient(self) -> Floats:
        design, table = self.design, self.design.table
        by_axis = zip(design.by_axis, self.cells, strict=True)
        of_trend, of_cycle = (matrix @ (cells.immigrants - cells.expected) for matrix, cells in by_axis)
        of_coefficients = of_trend + of_cycle
        of_coefficients[1:] -= self.coefficients[1:] / PRIOR_VARIANCE
        of_weights = table.weight * self.scores[len(self.coefficients) :].sum(axis=1) - table.n_events
        return np.concatenate([of_coefficients, of_weights])

    @cached_property
    def information(self) -> Floats:
        """The observed one, less a term of mean 0 between the axes. Far from the optimum, a positive stand-in."""
        n = len(self.coefficients)
        information = self.design.table.weight * (self.scores @ self.scores.T)
        diagonal = np.einsum("ii->i", information)
        diagonal *= 1 + 1e-9  # kernels at neighbouring time scales are nearly alike
        diagonal += 1e-9
        diagonal[:n] += 1 / PRIOR_VARIANCE
        shortfalls = [cells.expected - cells.immigrants for cells in self.cells]
        observed = self._with_shortfalls(information, shortfalls)
        try:
            np.linalg.cholesky(observed)
        except np.linalg.LinAlgError:
            return self._with_shortfalls(information, [np.maximum(shortfall, 0) for shortfall in shortfalls])
        return observed

    def _with_shortfalls(self, information: Floats, shortfalls: list[Floats]) -> Floats:
        n, total = len(self.coefficients), information.copy()
        for matrix, shortfall in zip(self.design.by_axis, shortfalls, strict=True):
            total[:n, :n] += (matrix * shortfall) @ matrix.T
        return total

    @cached_property
    def covariance(self) -> Floats:
        """Of all parameters, with 0 for the weights that are on their bound."""
        is_free = np.r_[np.ones(len(self.coefficients), dtype=bool), self.weights > 0]
        covariance, block = np.zeros(self.information.shape), np.ix_(is_free, is_free)
        covariance[block] = np.linalg.inv(self.information[block])
        return covariance

    def _newton_step(self, may_move: NDArray[np.bool_]) -> Floats:
        """A weight that the step would take below 0 is put at 0, and the others step again."""
        n = len(self.coefficients)
        is_free = np.r_[may_move, (self.weights > 0) | (self.gradient[n:] > 0)]
        step = np.zeros(len(is_free))
        while True:
            rows = self.information[is_free]
            pull = self.gradient[is_free] - rows[:, ~is_free] @ step[~is_free]
            step[is_free] = np.linalg.solve(rows[:, is_free], pull)
            overshoots = np.flatnonzero(self.weights + step[n:] < 0)
            if not len(overshoots):
                return step
            reaches = self.weights[overshoots] / -step[n + overshoots]
            first = overshoots[reaches == reaches.min()]
            is_free[n + first], step[n + first] = False, -self.weights[first]

    def fitted(self, keeps_terms: bool = False) -> "Regression":
        """The optimum uphill from here. If it `keeps_terms`, only the intercept and the weights move."""
        point, n = self, len(self.coefficients)
        may_move = np.arange(n) < (1 if keeps_terms else n)
        for _ in range(MOST_STEPS):
            step = point._newton_step(may_move)
            if step @ point.gradient < 2 * TOLERANCE:
                break
            step *= min(1, LONGEST_STEP / max(np.abs(step[:n]).max(), 1e-300))
            for _ in range(BACKTRACKS):
                trial = Regression(self.design, point.coefficients + step[:n], np.maximum(point.weights + step[n:], 0))
                if trial.value > point.value:
                    break
                step /= 3
            else:
                break
            point = trial
        return point

    def with_design(self, **changes: object) -> "Regression":
        """The same values under a design that has as many parameters."""
        return Regression(replace(self.design, **changes), self.coefficients, self.weights)  # type: ignore[arg-type]

    def with_term(self, term: Term, start: float = 0.0) -> "Regression":
        design = replace(self.design, terms=(*self.design.terms, term))
        added = np.full(design.places[-1].stop - len(self.coefficients), start)
        return Regression(design, np.r_[self.coefficients, added], self.weights)._with_immigrants(self.expected.sum())

    def without_term(self, position: int) -> "Regression":
        terms = self.design.terms
        design = replace(self.design, terms=terms[:position] + terms[position + 1 :])
        coefficients = np.delete(self.coefficients, self.design.places[position])
        return Regression(design, coefficients, self.weights)._with_immigrants(self.expected.sum())

    def with_other_term(self, position: int, term: Term) -> "Regression":
        terms = self.design.terms
        return self.with_design(terms=(*terms[:position], term, *terms[position + 1 :]))._with_immigrants(
            self.expected.sum()
        )

    def on_table(self, table: Table) -> "Regression":
        """The same values on other rows, with as many kernels as before."""
        features = table.features if len(self.weights) else table.features[:0]
        shares = self.design.type_shares  # which are 0 for a rare type that the earlier rows lacked
        counts = np.bincount(table.rows.types, minlength=len(shares))
        shares = np.where(shares > 0, shares, counts / counts.sum())
        grid = replace(self.design.grid, rows=table.rows)
        return self.with_design(table=table, grid=grid, features=features, type_shares=shares / shares.sum())

    def with_fitted_kernel(self, table: Table, rates: Floats) -> "Regression":
        """The optimum beside the one kernel of a fit, if the table has it. `rates` are that fit's baseline by type."""
        features, counts = table.features, np.bincount(table.rows.types, minlength=len(rates))
        shares = (counts > 0) * rates / max(rates.sum(), 1e-300) + LEAST_IMMIGRANTS * counts / counts.sum()
        grid = self.design.grid if table.rows is self.design.table.rows else replace(self.design.grid, rows=table.rows)
        poisson = self.with_features(self.design.features[:0]) if len(self.weights) else self
        moved = poisson.with_design(table=table, grid=grid, type_shares=shares / shares.sum())
        return moved.with_features(features, min(table.children.sum() / table.n_events, 1 - LEAST_IMMIGRANTS)).fitted()

    def with_features(self, features: Floats, explained: float = 0.5) -> "Regression":
        """With other kernels, which start with this share of the events; with none, a Poisson process."""
        weights = np.full(len(features), explained / max(len(features), 1))
        changed = Regression(replace(self.design, features=features), self.coefficients, weights)
        return changed._with_immigrants(self.design.table.n_events * (1 - weights.sum()))

    def _with_immigrants(self, n_immigrants: float) -> "Regression":
        coefficients = self.coefficients.copy()
        coefficients[0] += np.log(n_immigrants / self.expected.sum())
        return Regression(self.design, coefficients, self.weights)

    def with_fitted_type_shares(self, most_rounds: int = 10) -> "Regression":
        """By turns with the other parameters, as in EM."""
        point, table = self.fitted(), self.design.table
        n_types = len(self.design.type_shares)
        for _ in range(most_rounds if np.count_nonzero(self.design.type_shares) > 1 else 0):
            immigrants = np.bincount(table.rows.types, point.shares, n_types) + 1e-3 * point.design.type_shares
            point, before = point.with_design(type_shares=immigrants / immigrants.sum()).fitted(), point
            if point.value < before.value + table.unit_price / 4:
                break
        return point


def constant_rate(table: Table, grid: Grid) -> Regression:
    """The homogeneous Poisson process."""
    counts = np.bincount(table.rows.types, minlength=table.children.shape[1])
    design = Design(table, grid, (), np.zeros((0, len(table.rows.times))), counts / counts.sum())
    return Regression(design, np.log([table.n_events / grid.exposure.sum()]), np.zeros(0))
