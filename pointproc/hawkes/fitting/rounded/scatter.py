"""What the rounding adds to the uncertainty that exact times would leave.

Let F be the share of the information that is hidden. A chain of stochastic EM then forgets at the rate 1 - F, and the
variance that the rounding adds is 1 + F times the chain's own (Nielsen 2000, Bernoulli 6(3), 457-489).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.fitting.rounded.spill import error_of_wait, is_steep_exponential
from pointproc.hawkes.fitting.rounded.stochastic_em import Run, memories
from pointproc.hawkes.likelihood.imputation import Ticked
from pointproc.hawkes.model.posterior import Posterior
from pointproc.hawkes.model.process import Figures, Process
from pointproc.hawkes.model.shape import Coordinates
from pointproc.utils.checks import Floats, Ints

# A short chain shows too little of its variance, and too short a memory. The share that is missed is about this many
# times its memory over its length; but one that never turned back is taken to have shown at least `LEAST_SHOWN`.
MISSED = 3.0
LEAST_SHOWN = 0.2
# The variance of a chain is itself an estimate, with one degree of freedom for each memory. Student's t is then wider
# than the normal law, at 95%, by about one plus this number over the degrees of freedom.
STUDENT = 1.4
HARDLY_MIXES = 4.0  # the steepness from which a chain may stay in one corner of the likelihood


@dataclass(frozen=True, eq=False)
class Scatter:
    """A normal law of shifts, in theta at the `places` and then in the `coordinates` of the shape.

    They lead from `anchor`, a fit to one imputation, to the `estimate` and around it.
    """

    anchor: Fit
    estimate: Process
    places: Ints
    coordinates: Coordinates
    root: Floats  # [round, parameter], whose square is the covariance
    is_normal_in_wait: bool  # and not in the logarithm of the decay

    @staticmethod
    def of(run: Run, anchor: Fit, estimate: Process, part: Ticked) -> "Scatter":
        """From a chain on this part of the events. On less than all, its own error reaches the estimate times F."""
        share = float(part.timeline.counts.sum()) / anchor.result.n_events
        points, n_rounds, n_weights = run.points, len(run.points), len(run.places)
        memory, mean = memories(points), points.mean(axis=0)
        hidden = 1 - 1 / memory
        factors = (1 + hidden + (2 * memory - 1) / n_rounds) / np.maximum(1 - MISSED * memory / n_rounds, LEAST_SHOWN)
        factors *= (1 + STUDENT * np.minimum(memory / n_rounds, 1 / MISSED)) ** 2
        root = (points - mean) * np.sqrt(factors * (share + (1 - share) * hidden) / n_rounds)

        # The estimate's background may have been refitted, with rates on another scale.
        rates = np.flatnonzero(np.isin(run.places, estimate.layout.baseline_index) & (mean[:n_weights] > 0))
        root[:, rates] *= estimate.theta[run.places[rates]] / mean[rates]

        is_steep = "decay" in run.coordinates.places and is_steep_exponential(estimate, part)
        if is_steep and part.steepness(estimate) > HARDLY_MIXES:
            column = n_weights + run.coordinates.places["decay"].start
            least = _least_error_of_log_decay(points[:, column], estimate, part)
            root[:, column] *= max(least / (np.linalg.norm(root[:, column]) or 1), 1)
        return Scatter(anchor, estimate, run.places, run.coordinates, root, is_steep)

    def widened_errors(self, errors: Figures) -> Figures:
        """From the anchor's standard errors."""
        theta, values = np.zeros(self.estimate.layout.size), self.estimate.shape.values
        theta[self.places], of_values = np.split(np.linalg.norm(self.root, axis=0), [len(self.places)])
        unmoved = {name: np.zeros(np.shape(value)) for name, value in values.items()}
        moved = self.coordinates.unflatten(of_values * self.coordinates.stretch(values))
        added = self.estimate.present(theta, unmoved | moved)
        return Figures({name: _hypot(error, added.by_name[name]) for name, error in errors.by_name.items()})

    def widened(self, posterior: Posterior) -> Posterior:
        """From the anchor's posterior, whose first part is that of its own model."""
        draws, anchor, rules = posterior.parts[0], self.anchor.process, self.anchor.rules
        shifts = np.random.default_rng(1).standard_normal((len(draws), len(self.root))) @ self.root
        of_weights, of_values = np.split(shifts, [len(self.places)], axis=1)

        theta = draws.theta + (self.estimate.theta - anchor.theta)[draws.places]
        theta[:, np.isin(draws.places, self.places)] += of_weights[:, np.isin(self.places, draws.places)]
        low, high = (limit[draws.places] for limit in rules.limits(draws.layout))
        is_rate = np.isin(draws.places, draws.layout.baseline_index)
        theta = np.clip(np.where(is_rate, np.abs(theta), theta), low, high)

        values, estimates = dict(draws.values), self.coordinates.to_search(self.estimate.shape.values)
        of_values = of_values + estimates - self.coordinates.to_search(anchor.shape.values)
        for name, parameter in self.coordinates.parameters.items():
            drawn = draws.value(name)
            moved = parameter.to_search(drawn) + of_values[:, self.coordinates.places[name]].reshape(drawn.shape)
            values[name] = parameter.from_search(moved)
            if name == "decay" and self.is_normal_in_wait:
                values[name] = _normal_in_wait(values[name], self.estimate.overall_decay)
            values[name] = np.clip(values[name], *rules.bounds[name])
        return replace(posterior, parts=(replace(draws, theta=theta, values=values), *posterior.parts[1:]))


def _least_error_of_log_decay(log_decays: Floats, estimate: Process, part: Ticked) -> float:
    """What the counts allow, and the chance of a chain with such steps. One that lingers at short waits shows less."""
    error = error_of_wait(estimate, part) * estimate.overall_decay
    steps = np.sum(np.diff(log_decays) ** 2)
    of_chain = 4 * error**2 / max(steps, 4 * error**2, 1e-300)  # twice the memory over the length, and at most 1
    return float(error * np.sqrt(1 + of_chain))


def _normal_in_wait(decays: Floats, estimate: float) -> Floats:
    """From draws that are normal in their logarithm, with the same spread near the estimate."""
    return np.asarray(estimate / np.abs(1 - np.log(decays / estimate)))


def _hypot(error: Any, added: Any) -> Any:
    """Of numbers, arrays or sparse matrices, or of lists of those."""
    if isinstance(error, list):
        return list(map(_hypot, error, added))
    return (error**2 + added**2) ** 0.5
