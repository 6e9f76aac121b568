"""How a search ended: on which bounds, and whether at an optimum at all."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.model.parameters import Value

THIN_DATA = 50  # events for each pair, below which chance coincidences bias the kernel
FEW_TYPES = 5  # up to this many, that bias is small


@dataclass(frozen=True)
class Ending:
    problem: str  # why it has not converged
    notes: list[str]
    learned: list[str]  # the shape's values that are at a true optimum


def judge(solution: Solution, plan: Plan) -> Ending:
    """What there is to say about this solution."""
    shape, notes = solution.shape, []
    learned = plan.learned
    if not solution.theta[plan.layout.weight_index].any():
        notes.append("No excitation was found, so the kernel's parameters mean nothing.")
        learned = [name for name in learned if name in shape.baseline.values]

    single = [name for name in learned if np.ndim(shape.values[name]) == 0]
    lost = {name for name in single if name in solution.drifting}
    stopped = set()
    for name in learned:
        on_bound = _on_bound(shape.values[name], *plan.rules.bounds[name])
        if shape.parameters[name].per_sequence or not on_bound.any():
            continue
        if note := _note_on_bound(name, on_bound, solution, plan):
            notes.append(note)
        else:
            lost.add(name)
        if name in single:
            stopped.add(name)
    learned = [name for name in learned if name not in stopped]

    notes += _notes_on_weights(solution, plan)
    if not solution.converged:
        return Ending(f"The fit has not converged within max_iter={plan.rules.max_iter} steps.", notes, learned)
    return Ending(_not_identified(sorted(lost)), notes, [name for name in learned if name not in lost])


def _on_bound(value: Value, low: Value, high: Value) -> NDArray[np.bool_]:
    """Up to the rounding that a search in the logs leaves."""
    return np.asarray(np.minimum(np.abs(value - low), np.abs(high - value)) <= 1e-9 * np.abs(value))


def _note_on_bound(name: str, on_bound: NDArray[np.bool_], solution: Solution, plan: Plan) -> str | None:
    """None if the parameter has run off."""
    value = solution.shape.values[name]
    if on_bound.ndim:
        return f"{on_bound.sum()} of the {on_bound.size} {name}s ended on a bound."
    if name in plan.given:
        return f"{name} ended on its bound, {value:.6g}."
    low, high = plan.rules.bounds[name]
    is_upper = high - value < value - low
    return solution.shape.parameters[name].remark_at_upper_bound() if is_upper else None


def _notes_on_weights(solution: Solution, plan: Plan) -> Iterator[str]:
    layout = plan.layout
    for name, index in (("baseline", layout.baseline_index), ("influence", layout.weight_index)):
        if name in plan.given:
            weights, (low, high) = solution.theta[index], plan.rules.bounds[name]
            is_held = (weights == high) | ((weights == low) & (low > 0))
            if np.any(is_held & (low < high)):
                yield f"{name} ended on its bound."
    is_watched = solution.cost[layout.baseline_index] > 0
    n_idle = np.count_nonzero(is_watched & (solution.theta[layout.baseline_index] == 0))
    if n_idle and "baseline" not in plan.given:
        yield (
            f"{n_idle:,} of the baseline's rates ended on their bound of 0, so an unexcited event is impossible "
            'there; bounds={"baseline": (low, None)} sets a floor.'
        )


def note_on_thin_data(plan: Plan, ending: Ending, n_events: int) -> list[str]:
    """For a fit that may not be shrunk."""
    n_free = plan.layout.n_pairs if plan.rules.allowed is None else np.count_nonzero(plan.rules.allowed)
    is_thin = plan.layout.n_types > FEW_TYPES and n_events < THIN_DATA * n_free
    if not (is_thin and set(ending.learned) & set(plan.shape.kernel.values)):
        return []
    return [
        f"With under {THIN_DATA} events for each pair of types, chance coincidences make the learned kernel faster "
        'than the true one. l1="auto" mends that.'
    ]


def _not_identified(names: list[str]) -> str:
    if not names:
        return ""
    verb = "runs" if len(names) == 1 else "run"
    return (
        f"The model is not identified by these data: the likelihood keeps rising as {' and '.join(names)} {verb} off. "
        "Set bounds=, or choose a simpler model."
    )
