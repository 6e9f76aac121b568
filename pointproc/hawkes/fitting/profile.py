"""The profile likelihood: the best theta at a shape, and the climb from one shape to the best one near it."""

from typing import NamedTuple

import numpy as np

from pointproc._ext.newton import Solver, warm_start
from pointproc.hawkes.fitting.lbfgs import Climb, Curvature
from pointproc.hawkes.fitting.plan import Rules
from pointproc.hawkes.likelihood.protocols import Data, Sums
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.parameters import Values
from pointproc.hawkes.model.shape import Coordinates, Shape
from pointproc.hawkes.model.varying import CONTRASTS
from pointproc.utils import parallel
from pointproc.utils.checks import Floats

EXACT = 1e-7  # nats that a further Newton step may still promise, for each target
ROUGH = 0.02  # the same in a scan, which only has to rank time scales
BASELINE_FLOOR = 1e-3  # of its cold start: the least with which a baseline starts, so that no event is impossible
TRUSTED_EVENTS = 3  # for each weight: with so many, a subsample's solution counts as much as a cold start
CHILDREN_PER_INFORMATION = 4  # a child tells about a quarter of what it would if its parent were known


class Solution(NamedTuple):
    """The best theta at one shape."""

    shape: Shape
    theta: Floats
    cost: Floats
    sums: Sums | None  # None once dropped, since it may hold arrays as long as the data
    values: Floats  # the log-likelihood by target, less any penalty
    value: float
    converged: bool
    drifting: tuple[str, ...] = ()  # values of the shape that were running off


class Profile:
    """Solves for theta, within the rules, at any shape."""

    def __init__(self, data: Data, layout: Layout, rules: Rules) -> None:
        self.data, self.layout, self.rules = data, layout, rules
        self.low, self.high = rules.limits(layout)
        self.lasso = layout.pack(0, rules.l1) if rules.l1 else None
        self.ridge = layout.pack(0, rules.l2) if rules.l2 else None
        self.n_threads = parallel.resolve_jobs(rules.n_jobs)
        self.floor: Floats | None = None  # for warm starts; set by the latest cold one

    def _cold_start(self, cost: Floats) -> Floats:
        """Half of each type's events from the baseline, and half from equal weights."""
        layout = self.layout
        groups = 2 * layout.row_targets  # each target's influence weights, and then its baseline's
        groups[layout.baseline_index] += 1
        usable = (self.high > 0) & (cost > 0)
        costs = np.bincount(groups, cost * usable, 2 * layout.n_types)
        theta = np.divide(self.data.counts.repeat(2) / 2, costs, out=np.zeros(len(costs)), where=costs > 0)[groups]
        theta *= usable
        is_baseline = groups & 1
        self.floor = np.maximum(self.low, np.minimum(BASELINE_FLOOR * theta * is_baseline, self.high))
        return np.asarray(theta)

    def solve(self, shape: Shape, near: Solution | None = None, tolerance: float = EXACT) -> Solution:
        """The best theta at this shape. Each weight starts with the expected number of events that it has `near`."""
        sums = self.data.at(self.layout, shape)
        cost = sums.cost
        if near is not None and self.floor is not None and near.value > -np.inf:
            found = self._maximise(shape, sums, warm_start(near.theta, near.cost, cost, self.floor), tolerance)
            if found.converged:
                return found
        return self._maximise(shape, sums, self._cold_start(cost), tolerance)

    def solve_after(self, part: Data, found: Solution) -> Solution:
        """The same from the solution on a subsample, which each target trusts as far as it had events there."""
        sums = self.data.at(self.layout, found.shape)
        start = self._cold_start(sums.cost)
        trust = (part.counts / (part.counts + TRUSTED_EVENTS * np.diff(self.layout.row_start)))[self.layout.row_targets]
        return self._maximise(found.shape, sums, start + trust * (found.theta - start) * (start > 0), EXACT)

    def _maximise(self, shape: Shape, sums: Sums, start: Floats, tolerance: float) -> Solution:
        theta = start.copy()
        cost = sums.cost if self.lasso is None else sums.cost + self.lasso
        solver = Solver(
            theta, cost, self.low, self.high, self.ridge, self.layout.row_start, tolerance, self.rules.max_iter
        )
        values, total, converged = solver.maximise(sums.sums, self.n_threads)
        return Solution(shape, theta, sums.cost, sums, values, total - shape.penalty, converged)

    def curvature(self, start: Solution, names: list[str]) -> Curvature:
        """A guess at how sharply each value is determined: by the number of events that bear on it."""
        shape = start.shape
        children = (start.theta * start.cost)[self.layout.weight_index]
        n_children = float(children.sum())
        guesses: Values = dict.fromkeys(names, n_children / CHILDREN_PER_INFORMATION)
        guesses |= dict.fromkeys(
            shape.kernel.values, shape.kernel.gather(self.layout, children) / CHILDREN_PER_INFORMATION
        )
        guesses |= shape.kernel.information(n_children / CHILDREN_PER_INFORMATION)
        guesses |= shape.baseline.information(self.data.counts.sum() - n_children)
        coordinates, coupling = Coordinates(shape, names), None
        if shape.varying is not None and (place := coordinates.places.get(CONTRASTS.name)):
            guesses[CONTRASTS.name], coupling = 0.0, np.zeros((coordinates.size, coordinates.size))
            coupling[place, place] = shape.varying.information(n_children)
        return Curvature(coordinates.flatten(guesses) + 1, coupling=coupling)

    def climb(
        self, start: Solution, names: list[str], curvature: Curvature, tolerance: float, most_steps: int | None = None
    ) -> Solution:
        """The optimum in these values of the shape that lies uphill from `start`.

        Where theta is at its best, the profile's slope is that of the likelihood itself.
        """
        coordinates = Coordinates(start.shape, names)

        def evaluate(x: Floats, near: Solution) -> Solution:
            return self.solve(near.shape.with_values(coordinates.from_search(x)), near)

        def slope_at(point: Solution) -> Floats:
            sums = point.sums or self.data.at(self.layout, point.shape)
            slopes = point.shape.penalised(sums.derivatives(point.theta, names)[1])
            return coordinates.flatten(slopes) * coordinates.stretch(point.shape.values)

        low, high = (coordinates.to_search({name: self.rules.bounds[name][side] for name in names}) for side in (0, 1))
        climb = Climb(evaluate, slope_at, low, high, curvature, tolerance, most_steps or self.rules.max_iter)
        top = climb.run(coordinates.to_search(start.shape.values), start)
        drifting = tuple(coordinates.names_at(top.drifting))
        return top.point._replace(converged=top.point.converged and top.converged, drifting=drifting)
