"""The exact place of a term: the events between which a box's level changes, or the centre and width of a peak.

An edge that is off by a few hundred events leaves a burst behind, which a kernel would take for children.
"""

from dataclasses import replace

import numpy as np

from pointproc.hawkes.fitting.background.grid import Axis
from pointproc.hawkes.fitting.background.proposals import Scores
from pointproc.hawkes.fitting.background.regression import Regression
from pointproc.hawkes.fitting.background.terms import Box
from pointproc.utils.checks import Floats

ROWS_BESIDE_EDGE = 6  # a cell with more is cut up
MOST_SUBDIVISIONS = 4
MOST_MOVES = 6
WORTH_A_MOVE = 1.0  # nats


def sharpened(fit: Regression, position: int) -> Regression:
    """The fit with the edges of one term placed, on a grid that is as fine around them as the data can tell."""
    box = fit.design.terms[position]
    if not isinstance(box, Box):
        return _with_best_neighbour(fit, position)
    if not box.inner_edges:
        return fit
    fit = _with_best_edges(fit, position)
    for _ in range(MOST_SUBDIVISIONS):
        box = fit.design.terms[position]
        assert isinstance(box, Box)
        grid = fit.design.grid.finer_around(
            box.axis, [getattr(box, name) for name in box.inner_edges], ROWS_BESIDE_EDGE
        )
        if grid is fit.design.grid:
            break
        fit = _with_best_edges(fit.with_design(grid=grid), position)
    return fit


def _with_best_neighbour(fit: Regression, position: int) -> Regression:
    """Each move is to the neighbour that a score test favours."""
    for _ in range(MOST_MOVES):
        term, grid = fit.design.terms[position], fit.design.grid
        if not (neighbours := term.neighbours()):
            break
        scores = Scores(fit, term.axis)
        changes = np.array([neighbour.columns(grid) for neighbour in neighbours]) - term.columns(grid)
        gains = scores.gains_from(changes @ fit.coefficients[fit.design.places[position]])
        if gains.max() < WORTH_A_MOVE:
            break
        trial = fit.with_other_term(position, neighbours[gains.argmax()]).fitted()
        if trial.value < fit.value + WORTH_A_MOVE:
            break
        fit = trial
    return fit


def _with_best_edges(fit: Regression, position: int) -> Regression:
    terms, grid = fit.design.terms, fit.design.grid
    box = terms[position]
    assert isinstance(box, Box)
    gains, moved = _gains_inside(fit, box, fit.coefficients[fit.design.places[position].start]), box
    for name in box.inner_edges:
        moved = _with_best_edge(moved, name, gains, grid.edges(box.axis))
    if moved == box:
        return fit
    return fit.with_other_term(position, moved).fitted()


def _gains_inside(fit: Regression, box: Box, coefficient: float) -> Floats:
    """For each of the trend's cells or the day's slots: its log-likelihood inside the box, less that outside."""
    grid, axis = fit.design.grid, box.axis
    is_inside = box.columns(grid)[:, 0] > 0
    change = np.expm1(np.where(is_inside, -coefficient, coefficient))  # of the level, were the cell to change sides
    logs = np.log1p(np.maximum(fit.shares * change[grid.row_cells[axis]], -1 + 1e-12))
    gains = fit.design.table.weight * grid.by_cell(axis, logs) - fit.cells[axis].expected * change
    n_places = len(grid.edges(axis)) - 1
    signed = np.where(is_inside, -gains, gains) * box.spread(np.ones(n_places), grid)
    return np.asarray(signed.reshape(-1, n_places).sum(axis=0))


def _with_best_edge(box: Box, name: str, gains: Floats, edges: Floats) -> Box:
    """Grow the box from its other edge, cell by cell, and stop where the sum of the gains is greatest."""
    n_cells, is_cycle = len(gains), box.axis is Axis.CYCLE
    direction = 1 if name == "end" else -1
    pivot = min(int(np.searchsorted(edges, box.start if name == "end" else box.end)), n_cells)
    room = n_cells - 1 if is_cycle else (n_cells - pivot if name == "end" else pivot) - 1
    reached = pivot + direction * np.arange(1, room + 1)  # edges
    if not len(reached):
        return box
    cells = (reached - 1 if name == "end" else reached) % n_cells
    best = reached[np.cumsum(gains[cells]).argmax()] % n_cells
    return replace(box, **{name: edges[best]})
