"""The profile likelihood: the best theta at a shape, and the climb from one shape to the best one near it."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from pointproc._ext.newton import Solver
from pointproc.hawkes.fitting import lbfgs
from pointproc.hawkes.likelihood.linear import Likelihood, Sums
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model import marks
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.process import Shape
from pointproc.utils import parallel
from pointproc.utils.checks import Floats

EXACT = 1e-7  # nats that a further Newton step may still promise, for each target
ROUGH = 0.02


class Data(Protocol):
    """Events to fit, in memory or on a cluster."""

    @property
    def counts(self) -> Floats:
        """Scored events by type."""

    @property
    def span(self) -> float:
        """The longest lag at which a kernel is needed."""

    def gaps(self) -> tuple[float, float]: ...

    def extreme_marks(self) -> Floats | None: ...

    def at(self, layout: Layout, shape: Shape) -> Sums: ...

    def pilot(self, layout: Layout) -> "Data | None": ...


class Local:
    """`Data` in memory."""

    def __init__(self, timeline: Timeline, n_jobs: int | None) -> None:
        self.timeline, self.n_jobs = timeline, n_jobs
        self.counts, self.span, self.gaps = timeline.counts, timeline.span, timeline.gaps

    def extreme_marks(self) -> Floats | None:
        return None if self.timeline.marks is None else marks.extremes(self.timeline.marks)

    def at(self, layout: Layout, shape: Shape) -> Sums:
        return Likelihood(self.timeline, layout, shape, self.n_jobs)

    def pilot(self, layout: Layout) -> "Local | None":
        part = self.timeline.pilot(layout)
        return None if part is None else Local(part, self.n_jobs)


@dataclass(frozen=True)
class Rules:
    """What limits a fit. `bounds` has (low, high) for "baseline", "influence" and the shape's values."""

    bounds: dict[str, tuple[Any, Any]]
    allowed: Any = None  # by link
    l1: float = 0.0
    l2: float = 0.0
    max_iter: int = 200
    n_jobs: int | None = None

    def free(self, shape: Shape) -> list[str]:
        """The values of the shape that are learned."""
        return [name for name in shape.values if np.any(self.bounds[name][0] < self.bounds[name][1])]

    def limits(self, layout: Layout) -> tuple[Floats, Floats]:
        """The least and the greatest theta."""
        low, high = (
            layout.pack(baseline, weights if self.allowed is None else np.where(self.allowed, weights, 0))
            for baseline, weights in zip(self.bounds["baseline"], self.bounds["influence"], strict=True)
        )
        return low, high


@dataclass(eq=False)
class Solution:
    shape: Shape
    theta: Floats
    cost: Floats
    sums: Sums | None
    values: Floats  # by target, less any penalty
    value: float
    converged: bool
    drifting: list[str] = field(default_factory=list)


class Profile:
    def __init__(self, data: Data, layout: Layout, rules: Rules) -> None:
        self.data, self.layout, self.rules = data, layout, rules
        self.low, self.high = rules.limits(layout)
        self.lasso = layout.pack(0, rules.l1) if rules.l1 else None
        self.ridge = layout.pack(0, rules.l2) if rules.l2 else None
        self.n_threads = parallel.resolve_jobs(rules.n_jobs)
        self.floor: Floats | None = None

    def _cold_start(self, cost: Floats) -> Floats:
        """Half of each type's events from the baseline, and half from equal weights."""
        layout = self.layout
        kinds = 2 * layout.owners
        kinds[layout.baseline_index] += 1
        usable = (self.high > 0) & (cost > 0)
        costs = np.bincount(kinds, cost * usable, 2 * layout.n_types)
        theta = np.divide(self.data.counts.repeat(2) / 2, costs, out=np.zeros(len(costs)), where=costs > 0)[kinds]
        theta *= usable
        self.floor = np.maximum(self.low, np.minimum(1e-3 * theta * (kinds & 1), self.high))
        return np.asarray(theta)

    def solve(self, shape: Shape, near: Solution | None = None, tolerance: float = EXACT) -> Solution:
        """The best theta at this shape. Each weight starts with the expected number of events that it has `near`."""
        sums = self.data.at(self.layout, shape)
        cost = sums.cost
        if near is not None and self.floor is not None and near.value > -np.inf:
            start = near.theta * near.cost / np.maximum(cost, 1e-300)
            found = self._maximise(shape, sums, np.maximum(start * (cost > 0), self.floor), tolerance)
            if found.converged:
                return found
        return self._maximise(shape, sums, self._cold_start(cost), tolerance)

    def solve_after(self, pilot: "Profile", found: Solution) -> Solution:
        """The same from a pilot's solution, which each target trusts as far as it had events there."""
        sums = self.data.at(self.layout, found.shape)
        start, counts = self._cold_start(sums.cost), pilot.data.counts
        trust = (counts / (counts + 3 * np.diff(self.layout.row_start)))[self.layout.owners]
        return self._maximise(found.shape, sums, start + trust * (found.theta - start) * (start > 0), EXACT)

    def _maximise(self, shape: Shape, sums: Sums, start: Floats, tolerance: float) -> Solution:
        theta = np.minimum(np.maximum(start, self.low), self.high)
        cost = sums.cost if self.lasso is None else sums.cost + self.lasso
        solver = Solver(
            theta, cost, self.low, self.high, self.ridge, self.layout.row_start, tolerance, self.rules.max_iter
        )
        values, total, converged = solver.maximise(sums.sums, self.n_threads)
        return Solution(shape, theta, sums.cost, sums, values, total, converged)

    def curvature(self, start: Solution, names: list[str]) -> lbfgs.Curvature:
        """A guess at how sharply each value is determined: by the number of events that bear on it."""
        layout, shape, guesses = self.layout, start.shape, []
        children = (start.theta * start.cost)[layout.weight_index]
        for name in names:
            if name == "gamma":
                events = shape.values[name] * (self.data.counts.sum() - children.sum()) / shape.values[name].sum()
            elif name == "decay":
                events = shape.kernel.gather(layout, children) / 4
            else:
                events = children.sum() / 4
            guesses.append(np.ravel(events) + 1)
        return lbfgs.Curvature(np.concatenate(guesses))

    def climb(self, start: Solution, names: list[str], curvature: lbfgs.Curvature, tolerance: float) -> Solution:
        """The optimum in these values of the shape that lies uphill from `start`.

        Where theta is at its best, the profile's slope is that of the likelihood itself.
        """
        values = start.shape.values
        shapes = {name: np.shape(values[name]) for name in names}
        owners = np.array(names).repeat([np.size(values[name]) for name in names])
        logged = owners != "mark_exponent"  # the others are positive, and move by factors

        def flat(parts: dict[str, Any]) -> Floats:
            return np.concatenate([np.ravel(parts[name]) for name in names])

        def to_x(parts: dict[str, Any]) -> Floats:
            x = flat({name: np.full(shapes[name], parts[name], dtype=float) for name in names})
            return np.log(x, out=x, where=logged)

        def evaluate(x: Floats, near: Solution) -> Solution:
            natural = np.exp(x, out=x.copy(), where=logged)
            return self.solve(near.shape.moved({n: natural[owners == n].reshape(shapes[n]) for n in names}), near)

        def slope_at(point: Solution) -> Floats:
            sums = point.sums or self.data.at(self.layout, point.shape)
            slope = flat(sums.derivatives(point.theta, names)[1])
            return np.multiply(slope, flat(point.shape.values), out=slope, where=logged)

        low, high = (to_x({name: self.rules.bounds[name][side] for name in names}) for side in (0, 1))
        top = lbfgs.climb(
            evaluate, slope_at, to_x(values), start, (low, high), curvature, tolerance, self.rules.max_iter
        )
        point: Solution = top.point
        point.drifting = sorted(set(owners[top.drifting].tolist()))
        point.converged &= top.converged
        return point
