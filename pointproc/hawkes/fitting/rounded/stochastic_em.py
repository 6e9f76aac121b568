"""Stochastic EM (Celeux and Diebolt 1985): draw the times within their ticks from the model, refit it, and repeat.

The fits form a chain that pulls towards the maximum likelihood of the ticks, and wanders about it. The more the
rounding hides, the weaker is the pull, so the chain's mean is the estimate and its spread tells what was hidden.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pointproc.hawkes.fitting.lbfgs import Curvature
from pointproc.hawkes.fitting.plan import Rules
from pointproc.hawkes.fitting.profile import Profile, Solution
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.fitting.rounded.spill import is_steep_exponential
from pointproc.hawkes.likelihood.imputation import STEEPEST_DELAY, Chain, Ticked
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.model.parameters import Value
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.shape import Coordinates
from pointproc.utils import progress
from pointproc.utils.checks import Floats, Ints

STEEPEST = 30.0  # a rate times the tick. So fast a kernel sends only one child in thirty into the next tick
LINGERING = 2.5  # times the variance of a log decay, by which the chain's mean is too fast
SWEEPS_IN_ROUND = 2
PRECISION = 0.1  # of a refit, in about the standard error that exact times would give

# The approach: each round starts ahead of the last fit, by this share of the last step (Nesterov's momentum).
MOMENTUM = 0.75
LEAST_APPROACH, APPROACH_PER_STEEPNESS = 3, 4  # rounds

# The rounds that are averaged.
LEAST_ROUNDS, ROUNDS_PER_STEEPNESS = 4, 16
MEMORY_PER_SQUARE = 0.35  # of the steepness: the usual memory. A short chain that seems to have less has been lucky
ROUNDS_BETWEEN_CHECKS = 4
MEMORIES = 10  # times the chain's memory, after which chance adds a tenth to the variance of the estimate
SLOW_QUANTILE = 0.9  # among the parameters' memories: of many, the longest would be a fluke
SETTLING = 5  # the first round in so many is left out
MOST_ROUNDS, LEAST_BUDGET = 1000, 60
WORK = 25_000_000  # events times rounds, for one exponential
TERMS_PER_WORK = 2  # terms at each event that double the cost of a round
TERMS_PER_DELAY = 20  # that cost as much


@dataclass(frozen=True, eq=False)
class Run:
    """The kept rounds of a chain. A point holds theta at the `places`, and then the `coordinates` of the shape."""

    start: Process
    places: Ints
    coordinates: Coordinates
    points: Floats  # [round, parameter]

    def at(self, point: Floats) -> Process:
        theta = self.start.theta.copy()
        theta[self.places], values = np.split(point, [len(self.places)])
        shape = self.start.shape.with_values(self.coordinates.from_search(values))
        return replace(self.start, theta=theta, shape=shape)

    @property
    def estimate(self) -> Process:
        return self.at(self.points.mean(axis=0))


def memories(points: Floats) -> Floats:
    """For each parameter: the rounds in which the chain forgets, as those of an autoregression with such steps."""
    steps = np.mean(np.diff(points, axis=0) ** 2, axis=0)
    return np.asarray(np.divide(2 * points.var(axis=0), steps, out=np.ones(len(steps)), where=steps > 0).clip(min=1))


class StochasticEm:
    """One chain, from a fit to spread or imputed times."""

    def __init__(self, fit: Fit, ticked: Ticked) -> None:
        process = fit.process
        rules = rules_of_chain(fit, ticked.tick)
        self.ticked, self.chain, self.n_jobs = ticked, Chain(ticked, rules.n_jobs), rules.n_jobs
        self.profile = Profile(InMemory(ticked.timeline, self.n_jobs), process.layout, rules)
        self.names = [name for name in process.shape.values if np.less(*rules.bounds[name]).any()]
        self.tolerance = PRECISION / np.sqrt(len(ticked.keys))
        self.curvature: Curvature | None = None
        self.latest: Solution | None = None

        is_watched = self.profile.data.at(process.layout, process.shape).cost > 0
        places = np.flatnonzero((self.profile.low < self.profile.high) & is_watched)
        coordinates = Coordinates(process.shape, self.names)
        self.frame = Run(process, places, coordinates, np.zeros(0))
        self.low, self.high = (
            self._point(theta, {name: rules.bounds[name][side] for name in self.names})
            for side, theta in enumerate((self.profile.low, self.profile.high))
        )

    def _point(self, theta: Floats, values: Mapping[str, Value]) -> Floats:
        return np.asarray(np.r_[theta[self.frame.places], self.frame.coordinates.to_search(values)])

    def run(self) -> Run:
        start = self.frame.start
        point = np.clip(self._point(start.theta, start.shape.values), self.low, self.high)
        if not len(point):
            return replace(self.frame, points=np.zeros((2, 0)))
        budget = self._budget()
        point = self._approach(point, budget // 2)
        points = []
        for n_rounds in progress.track(range(1, budget + 1), "drawing times within their ticks", None):
            point = self._round(point)
            points.append(point)
            if n_rounds % ROUNDS_BETWEEN_CHECKS == 0 and self._is_enough(np.array(points[n_rounds // SETTLING :])):
                break
        return replace(self.frame, points=self._centred(np.array(points[len(points) // SETTLING :])))

    def _centred(self, points: Floats) -> Floats:
        """Moved so that their mean is the maximum of the likelihood, if they are of one steep exponential.

        The likelihood is then normal in the mean wait, w; see `spill`. The chain's steps grow with w, so it lingers
        at short waits, by 1 / w^2; and a mean of logs is less by half again.
        """
        if "decay" not in self.names or not is_steep_exponential(self.frame.at(points.mean(axis=0)), self.ticked):
            return points
        centred = points - points.mean(axis=0)
        log_decays = centred[:, len(self.frame.places) + self.frame.coordinates.places["decay"].start]
        factor = LINGERING / max(LINGERING * log_decays.std(), 1)  # which moves them by a standard deviation at most
        return np.asarray(np.clip(points - factor * log_decays @ centred / len(points), self.low, self.high))

    def _is_enough(self, kept: Floats) -> bool:
        steep = self._steepness(kept.mean(axis=0))
        if len(kept) < LEAST_ROUNDS + ROUNDS_PER_STEEPNESS * min(steep, 1):
            return False
        memory = max(np.quantile(memories(kept), SLOW_QUANTILE), MEMORY_PER_SQUARE * steep**2)
        return bool(len(kept) >= MEMORIES * memory)

    def _budget(self) -> int:
        process, timeline = self.frame.start, self.ticked.timeline
        if process.shape.kernel.spline is None:
            n_terms = int(np.count_nonzero(process.heights(timeline.span)[1])) / process.layout.n_types
        else:
            n_terms = TERMS_PER_DELAY * process.layout.n_pairs / process.layout.n_types
        return int(np.clip(WORK / (len(timeline.times) * (1 + n_terms / TERMS_PER_WORK)), LEAST_BUDGET, MOST_ROUNDS))

    def _steepness(self, point: Floats) -> float:
        return self.ticked.steepness(self.frame.at(point))

    def _approach(self, point: Floats, most_rounds: int) -> Floats:
        ahead, n_weights = point, len(self.frame.places)
        for n_rounds in range(1, most_rounds + 1):
            before, point = point, self._round(ahead)
            if n_rounds >= LEAST_APPROACH + APPROACH_PER_STEEPNESS * self._steepness(point):
                break
            ahead = np.clip(point + MOMENTUM * (point - before), self.low, self.high)
            ahead[:n_weights] = np.maximum(ahead, point / 2)[:n_weights]  # at 0, an event could become impossible
        return point

    def _round(self, point: Floats) -> Floats:
        """The fit to times that are drawn at this point."""
        process, profile = self.frame.at(point), self.profile
        self.chain.advance(process, SWEEPS_IN_ROUND)
        profile.data = InMemory(self.chain.timeline(), self.n_jobs)
        solution = profile.solve(process.shape, self.latest)
        if solution.value == -np.inf:
            return point
        if self.names:
            self.curvature = self.curvature or profile.curvature(solution, self.names)
            solution = profile.climb(solution, self.names, self.curvature, self.tolerance)
        self.latest = solution
        return self._point(solution.theta, solution.shape.values)


def steepest_for(process: Process) -> float:
    """The steepness beyond which a clock shows no difference."""
    return STEEPEST if process.shape.kernel.spline is None else STEEPEST_DELAY


def rules_of_chain(fit: Fit, tick: float) -> Rules:
    """The fit's, without a penalty, and with no time scale finer than the clock can show.

    A background with many values is held, since a tick hides little of it. The choice of the model refits it.
    """
    process = fit.process
    held = {name: (value, value) for name, value in process.shape.baseline.values.items() if np.ndim(value)}
    bounds, steepest = fit.rules.bounds | held, steepest_for(process)
    for parameter in process.shape.kernel.parameters:
        low, high = bounds[parameter.name]
        if parameter.is_time_scale:
            finest = np.clip(parameter.start_at(steepest / tick), low, high)
            is_rate = parameter.start_at(2) > parameter.start_at(1)
            bounds[parameter.name] = (low, finest) if is_rate else (finest, high)
    return replace(fit.rules, bounds=bounds, l1=0.0, l2=0.0)
