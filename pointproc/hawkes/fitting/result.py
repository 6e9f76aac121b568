"""What there is to say about how a fit ended."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pointproc.events.clock import Clock
from pointproc.hawkes.fitting.options import Plan
from pointproc.hawkes.fitting.profile import Rules, Solution

SPARSE_DATA = 50  # events for each pair


@dataclass
class Fit:
    """The outcome of a fit. It keeps its data, so that the residual test and standard errors cost nothing unasked."""

    log_likelihood: float
    n_events: int
    n_parameters: int
    described: str = ""
    window: Any = None  # the earliest start and the latest end
    problem: str = ""  # why it has not converged
    notes: list[str] = field(default_factory=list)
    approximate: bool = False
    learned: list[str] = field(default_factory=list)  # the shape's values that ended at a true optimum
    rules: Rules | None = None
    comparison: list[dict[str, Any]] = field(default_factory=list)
    residual_test: dict[str, Any] | None = None
    standard_errors: Any = None
    data: Any = None  # `Events`, or a data set on a cluster

    @property
    def aic(self) -> float:
        return 2 * (self.n_parameters - self.log_likelihood)

    @property
    def bic(self) -> float:
        return float(self.n_parameters * np.log(self.n_events) - 2 * self.log_likelihood)


def spread_note(resolution: float, clock: Clock) -> str:
    tick = f"{resolution:.6g} {clock.unit or ''}".strip()
    return (
        f"Times are rounded to ticks of {tick}, so events were spread at random within their tick, reproducibly; "
        "the log-likelihood is that of the spread times. resolution=0, or --resolution 0, takes them as exact."
    )


def judge(solution: Solution, plan: Plan, fit: Fit) -> None:
    """Note the bounds at which the solution ended, and whether it is an optimum at all."""
    values, bounds, layout = solution.shape.values, plan.rules.bounds, plan.layout
    weights = solution.theta[layout.weight_index]
    if not weights.any():
        fit.notes.append("No excitation was found, so the kernel's parameters mean nothing.")
        fit.learned = [name for name in fit.learned if name in solution.shape.baseline.values]
    lost = [name for name in solution.drifting if name in fit.learned and np.ndim(values[name]) == 0]
    for name in list(fit.learned):
        low, high = bounds[name]
        ended = np.minimum(np.abs(values[name] / low - 1), np.abs(values[name] / high - 1)) if low and high else 1.0
        ended = (ended < 1e-9) | (values[name] == low) | (values[name] == high)
        if name == "gamma" or not np.any(ended):
            continue
        if np.ndim(ended):
            fit.notes.append(f"{ended.sum()} of the {ended.size} decays ended on a bound.")
        elif name in plan.given:
            fit.notes.append(f"{name} ended on its bound, {values[name]:.6g}.")
        elif name == "fading_time" and values[name] > 2 * low:
            fit.notes.append("The baseline does not fade: fading_time ended on its upper bound.")
        else:
            lost.append(name)
        if not np.ndim(ended):
            fit.learned.remove(name)
    for name, part in (("baseline", solution.theta[layout.baseline_index]), ("influence", weights)):
        low, high = bounds[name]
        if name in plan.given and np.any((low < high) & ((part == high) | ((part == low) & (low > 0)))):
            fit.notes.append(f"{name} ended on its bound.")
    is_watched = solution.cost[layout.baseline_index] > 0
    if "baseline" not in plan.given and (
        idle := np.count_nonzero(is_watched & (solution.theta[layout.baseline_index] == 0))
    ):
        fit.notes.append(
            f"{idle:,} of the baseline's rates ended on their bound of 0, so an unexcited event is impossible "
            'there; bounds={"baseline": (low, None)} sets a floor.'
        )
    if layout.n_types > 5 and set(fit.learned) & set(solution.shape.kernel.values):
        free = layout.n_links if plan.rules.allowed is None else np.count_nonzero(plan.rules.allowed)
        if fit.n_events < SPARSE_DATA * free:
            fit.notes.append(
                f"With under {SPARSE_DATA} events for each pair of types, chance coincidences make the learned kernel "
                "faster than the true one. Fix the decay, or give a mask, if you can."
            )
    if not solution.converged:
        fit.problem = f"The fit has not converged within max_iter={plan.rules.max_iter} steps."
    elif lost:
        fit.learned = [name for name in fit.learned if name not in lost]
        names = " and ".join(sorted(set(lost)))
        fit.problem = (
            f"The model is not identified by these data: the likelihood keeps rising as {names} run"
            f"{'s' * (len(set(lost)) == 1)} off. Set bounds (bounds=, or --bounds), or choose a simpler model."
        )
