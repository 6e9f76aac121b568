"""The shape with the highest evidence.

Maximum likelihood picks a kernel that is too fast, as each weight can then fit its own chance coincidences. The
evidence charges for that freedom.
"""

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.lbfgs import Curvature
from pointproc.hawkes.fitting.profile import CHILDREN_PER_INFORMATION
from pointproc.hawkes.fitting.shrinkage.expansion import expand
from pointproc.hawkes.fitting.shrinkage.means import Estimate, Shrinker
from pointproc.hawkes.model.parameters import Values
from pointproc.hawkes.model.shape import Coordinates, Shape
from pointproc.utils import progress
from pointproc.utils.checks import Floats

NUDGE = 1e-4  # on the scale of the search
LONGEST_STEP = 1.0  # on that scale
LONGEST_PROBE = 0.3
MOST_STEPS = 20
LEFT_OVER = 0.02  # nats for each value, which is then within a fifth of its standard error
PRECISE = 0.1  # nats that the means may still be worth where the slopes are taken
ROUGH = 0.5  # the same elsewhere
SETBACK = 3.0  # nats; a step that loses more is taken back
DECISIVE = 20.0  # nats of evidence
SCAN_STEPS = 2
FEW_VALUES = 4  # up to so many, their curvature is measured
SLOWEST_SHARE = 1 / 20  # of the window: a scan stops at kernels this slow, which may be a trend


def scan_slower(shrinker: Shrinker, estimate: Estimate) -> Estimate:
    """The best of this shape and ever slower ones. Where a kernel is far too fast, the evidence has no slope."""
    plan, first, best = shrinker.plan, estimate, estimate
    kernel = estimate.shape.kernel
    moved = [each for each in kernel.parameters if each.is_time_scale and each.name in plan.learned]
    while moved and estimate.shape.kernel.median_lag() * kernel.scan_ratio < SLOWEST_SHARE * plan.scales.span:
        before = estimate.shape.values
        slower = {each.name: before[each.name] * each.start_at(1) / each.start_at(kernel.scan_ratio) for each in moved}
        slower = {name: np.clip(value, *plan.rules.bounds[name]) for name, value in slower.items()}
        if all(np.array_equal(value, before[name]) for name, value in slower.items()):
            break
        estimate = shrinker.solve(estimate.shape.with_values(slower), estimate.next, ROUGH, SCAN_STEPS)
        best = max(best, estimate, key=lambda each: each.value)
        if estimate.value < best.value - DECISIVE:
            break
    # A climb compares all its steps with its start, whose slope must therefore be right.
    return best if best is first else shrinker.solve(best.shape, best.next, ROUGH)


def climb(shrinker: Shrinker, estimate: Estimate) -> tuple[Estimate, Values]:
    """Uphill by quasi-Newton steps. Returns the top, and the errors of the values on the scale of the search.

    The steps follow the slopes, which are more accurate than the differences of the values.
    """
    names, bounds = shrinker.plan.learned, shrinker.plan.rules.bounds
    if not names:
        return estimate, {}
    coordinates = Coordinates(estimate.shape, names)
    low, high = (coordinates.to_search({name: bounds[name][side] for name in names}) for side in (0, 1))
    point, slope = coordinates.to_search(estimate.shape.values), _slopes(shrinker, estimate, coordinates)
    curvature = Curvature(_guessed_curvature(shrinker, estimate, coordinates))
    if 1 < coordinates.size <= FEW_VALUES:
        curvature = _measured_curvature(shrinker, estimate, coordinates, slope, curvature.diagonal)
    longest = LONGEST_STEP
    for _ in progress.track(range(MOST_STEPS), "shrinking", None):
        direction = curvature.solve(slope, np.where(slope > 0, point < high, point > low))
        gain = float(direction @ slope) / 2
        if not gain > (LEFT_OVER * len(point) if curvature.pairs else 0):  # a guess at the curvature cannot tell
            break
        moved = np.clip(point + direction * min(longest / np.abs(direction).max(), 1), low, high)
        if coordinates.size > FEW_VALUES:  # one value without data must not slow the rest
            moved = np.clip(point + direction.clip(-longest, longest), low, high)
        shape = estimate.shape.with_values(coordinates.from_search(moved))
        trial = shrinker.solve(shape, estimate.next, max(PRECISE, min(gain, SETBACK) / 10))
        trial_slope = _slopes(shrinker, trial, coordinates)
        curvature.learn(moved - point, slope - trial_slope)
        if (slope + trial_slope) @ (moved - point) / 2 < -SETBACK:
            longest = float(np.abs(moved - point).max()) / 2
        else:
            estimate, point, slope = trial, moved, trial_slope
    return estimate, _errors(curvature, coordinates, (point > low) & (point < high))


def _measured_curvature(
    shrinker: Shrinker, estimate: Estimate, coordinates: Coordinates, slope: Floats, guess: Floats
) -> Curvature:
    """From a step of about a standard error in each value. A power law's values lie on a ridge that no guess sees."""
    point, lengths = coordinates.to_search(estimate.shape.values), np.minimum(guess**-0.5, LONGEST_PROBE)
    falls = []
    for step in np.diag(lengths):
        shape = estimate.shape.with_values(coordinates.from_search(point - step))
        falls.append(_slopes(shrinker, shrinker.solve(shape, estimate.next, PRECISE), coordinates) - slope)
    matrix = np.array(falls) / lengths[:, None]
    sizes, axes = np.linalg.eigh((matrix + matrix.T) / 2)
    return Curvature(guess, [(axis, max(abs(size), 1.0) * axis) for size, axis in zip(sizes, axes.T, strict=True)])


def _errors(curvature: Curvature, coordinates: Coordinates, is_free: NDArray[np.bool_]) -> Values:
    """From the curvature that the climb has met. Among many values it has not met enough, and they get NaN."""
    errors = np.full(coordinates.size, np.nan)
    for place in coordinates.places.values():
        if place.stop - place.start > FEW_VALUES:
            continue
        for index in np.flatnonzero(is_free[place]) + place.start:
            errors[index] = np.sqrt(curvature.solve(np.eye(1, coordinates.size, index)[0], is_free)[index])
    return dict(coordinates.unflatten(errors))


def _slopes(shrinker: Shrinker, estimate: Estimate, coordinates: Coordinates) -> Floats:
    """Of the evidence, on the scale of the search: that of the likelihood, and that of the weights' freedom."""
    shape, unknowns = estimate.shape, shrinker.unknowns
    found = estimate.sums.derivatives(estimate.expansion.theta, list(coordinates.places))[1]
    slopes = coordinates.flatten(found) * coordinates.stretch(shape.values)
    for name, place in coordinates.places.items():
        if name in shape.baseline.values:  # which has little bearing on that freedom
            continue
        point = coordinates.to_search(shape.values)
        point[place] += NUDGE  # all entries at once, as each weight depends on little but its own
        nudged = shape.with_values(coordinates.from_search(point))
        changes = unknowns.by_slot_and_pair(_change_in_surplus(shrinker, estimate, nudged) / NUDGE)
        slopes[place] += shape.kernel.gather(unknowns.layout, changes) if name in shape.kernel.values else changes.sum()
    return slopes


def _change_in_surplus(shrinker: Shrinker, estimate: Estimate, nudged: Shape) -> Floats:
    """By weight, at a shape close by."""
    here, update = estimate.expansion, estimate.update
    there = expand(shrinker.unknowns, shrinker.data.at(shrinker.plan.layout, nudged), here.theta)
    # A change of slope acts through the posterior mean, which is more accurate than the table's differences.
    slopes = here.conditionals.slopes(here.weights)
    conditionals = there.conditionals.with_slopes(here.weights, slopes)
    surplus = update.prior.log_marginals(conditionals, estimate.scales) + conditionals.shortfall_at(here.weights)
    surplus += (there.conditionals.slopes(here.weights) - slopes) * (update.moments.means - here.weights)
    # The effects gain freedom too, through those weights that the data leave vague.
    growth = np.divide(there.curvature, here.curvature, out=np.ones(len(surplus)), where=here.curvature > 0) - 1
    return np.asarray(surplus - estimate.surplus - update.leverage * growth / 2)


def _guessed_curvature(shrinker: Shrinker, estimate: Estimate, coordinates: Coordinates) -> Floats:
    """As for an exact fit, but a child counts only as far as it can be told from an immigrant."""
    shape, layout, expansion = estimate.shape, shrinker.plan.layout, estimate.expansion
    told = shrinker.unknowns.by_slot_and_pair(expansion.information) / CHILDREN_PER_INFORMATION
    n_immigrants = float((expansion.theta * estimate.sums.cost)[layout.baseline_index].sum())
    guesses: Values = dict.fromkeys(coordinates.places, float(told.sum()))
    guesses |= dict.fromkeys(shape.kernel.values, shape.kernel.gather(layout, told))
    guesses |= dict.fromkeys(shape.baseline.values, n_immigrants / CHILDREN_PER_INFORMATION)
    return coordinates.flatten(guesses | shape.baseline.information(n_immigrants)) + 1
