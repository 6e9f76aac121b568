"""The backbone of a large network: the few pairs whose influence stands out from chance.

Maximum likelihood gives a third of all pairs a weight, and takes a hundred sweeps over all of them to do so. Where a
backbone holds nearly all that the events say, the shape is learned on it, and all pairs are swept only a few times.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.ending import judge
from pointproc.hawkes.fitting.narrowing import Narrowing, can_narrow, fit_unexcited
from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.fitting.search import Search
from pointproc.hawkes.fitting.shrinkage import shapes
from pointproc.hawkes.fitting.shrinkage.conditionals import TINY, Conditionals
from pointproc.hawkes.fitting.shrinkage.expansion import LEAST_CURVATURE
from pointproc.hawkes.fitting.shrinkage.means import Estimate, Shrinker, State
from pointproc.hawkes.fitting.shrinkage.prior import Prior
from pointproc.hawkes.fitting.shrinkage.thinness import LEAST_PAIRS, SPURIOUS_SHARE, spurious_children
from pointproc.hawkes.fitting.shrinkage.unknowns import Unknowns
from pointproc.hawkes.fitting.uncertainty import Information
from pointproc.hawkes.likelihood import subsample
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.parameters import Values
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Floats, Ints

MARGIN = 1.0  # nats beyond the log of the number of sources: chance then gives one target in thirty an edge
INDIRECT = 1 / 12  # of the gain of a target's best source. Grandparents and siblings mostly gain less
CLEAR = 1.5  # times the threshold, which edges must gain on average, or else many more lie just below it
LEAST_EDGES = 0.5  # for each target
LONGEST_LIST = 1 / 10  # of all pairs; a longer list is swept more slowly than all of them
SURELY_THIN = 3.0  # times the spurious share: 2 as only half of the idle weights would stay at 0, and a margin
NEARLY_ALL = 0.96  # of the information on the shape. The rest would move it by a fifth of its standard error
MOST = 0.85  # of the children, for a kernel and a background to be chosen on the backbone alone
MOST_BACKBONES = 3  # after so many that proved too small, the shape is learned on all pairs


class _Screening(NamedTuple):
    """By weight, what it would gain if it were the only one."""

    shape: Shape
    gains: Floats
    is_edge: NDArray[np.bool_]
    spurious: float  # children that maximum likelihood would find by chance

    @property
    def total(self) -> float:
        return float(self.gains[self.is_edge].sum())


def find(data: Data, plan: Plan) -> Ints | None:
    """The pairs that stand out beside no excitation; None unless the network is large, sparse and surely thin."""
    kernel, is_rich = plan.shape.kernel, subsample.stretch_bounds(data.outline.n_events, plan.layout)
    if is_rich or not can_narrow(plan) or plan.rules.is_penalised or kernel.time_scale is None or kernel.n_slots > 1:
        return None
    part = data.subsample(plan.layout) or data
    screener = _Screener(part, plan)
    best = max(map(screener.at, _scanned_shapes(part, plan)), key=lambda screening: screening.total)
    n_edges = np.count_nonzero(best.is_edge)
    if n_edges < LEAST_EDGES * np.count_nonzero(part.counts) or best.total < CLEAR * _threshold(plan) * n_edges:
        return None
    if best.spurious < SURELY_THIN * SPURIOUS_SHARE * part.counts.sum():
        return None
    if part is not data:
        screener = _Screener(data, plan)
        best = screener.at(best.shape)
    return _if_few(plan, screener.unknowns.pairs[best.is_edge])


def climb(shrinker: Shrinker, narrowing: Narrowing, exact: Solution) -> tuple[Estimate, Values]:
    """As `shapes.climb`. The shape of the exact solution stands, unless a look at all pairs shows others to matter."""
    data, plan, unknowns = shrinker.data, shrinker.plan, shrinker.unknowns
    prior = Prior.flat(unknowns, narrowing.widen(exact.theta * exact.cost)[unknowns.weights])
    for n_left in reversed(range(MOST_BACKBONES)):
        children = narrowing.widen(exact.theta * exact.cost)
        children[unknowns.rates] += 1  # a relative step would never leave 0
        estimate = shrinker.solve(exact.shape, State(children, prior), shapes.ROUGH)
        if not plan.learned or _holds_nearly_all(estimate, narrowing.pairs):
            return estimate, _shape_errors(data, narrowing.plan, exact)
        if not n_left or (pairs := _renewed(plan, estimate)) is None:
            break
        narrowing, prior = Narrowing(plan, pairs), estimate.next.prior
        climber = Search(data, narrowing.plan)
        exact = climber.climb(climber.profile.solve(exact.shape), plan.learned).solution
    return shapes.climb(shrinker, estimate)


def _shape_errors(data: Data, plan: Plan, exact: Solution) -> Values:
    """On the scale of the search, for the parameters that have few values and lie inside their bounds."""
    names = [name for name in judge(exact, plan).learned if np.size(exact.shape.values[name]) <= shapes.FEW_VALUES]
    if not names:
        return {}
    process = Process(plan.layout, exact.shape, exact.theta, data.outline.type_labels, data.outline.clock)
    information = Information(process, data, plan.rules, names, with_zeros=False)
    errors = np.sqrt(information.variances()) / np.abs(information.units)
    return dict(information.coordinates.unflatten(errors[plan.layout.size :]))


def _renewed(plan: Plan, estimate: Estimate) -> Ints | None:
    """The pairs that stand out beside the others' posterior means; None unless those are a backbone."""
    conditionals = estimate.expansion.conditionals
    is_edge = conditionals.gains > _threshold(plan)
    pairs = _if_few(plan, estimate.expansion.unknowns.pairs[is_edge])
    return pairs if pairs is not None and _holds_nearly_all(estimate, pairs) else None


def has_most_children(estimate: Estimate, pairs: Ints) -> bool:
    return _share(estimate, pairs, estimate.next.children[estimate.expansion.unknowns.weights]) > MOST


def _holds_nearly_all(estimate: Estimate, pairs: Ints) -> bool:
    """Whether the other pairs have little to say about the shape."""
    return _share(estimate, pairs, estimate.expansion.information) > NEARLY_ALL


def _share(estimate: Estimate, pairs: Ints, by_weight: Floats) -> float:
    return float(by_weight[np.isin(estimate.expansion.unknowns.pairs, pairs)].sum() / max(by_weight.sum(), TINY))


def _threshold(plan: Plan) -> float:
    return float(np.log(plan.layout.n_types)) + MARGIN


def _if_few(plan: Plan, pairs: Ints) -> Ints | None:
    pairs = np.unique(pairs)
    return pairs if LEAST_PAIRS <= len(pairs) <= LONGEST_LIST * plan.layout.n_pairs else None


def _scanned_shapes(data: Data, plan: Plan) -> list[Shape]:
    shape, kernel = plan.shape, plan.shape.kernel
    moved = [each.name for each in kernel.parameters if each.is_time_scale and each.name in plan.learned]
    if plan.is_started or kernel.time_scale is None or kernel.time_scale.name not in moved:
        return [shape]
    rates = Search(data, plan).scanned_rates(kernel)
    return [replace(shape, kernel=kernel.at_time_scale(rate, moved)) for rate in rates]


class _Screener:
    """Holds each weight against the fit with no excitation, in one sweep for a shape."""

    def __init__(self, data: Data, plan: Plan) -> None:
        self.data, self.plan = data, plan
        held = {name: (value, value) for name, value in plan.shape.values.items()}
        unexcited = fit_unexcited(data, replace(plan, rules=plan.rules.with_bounds(held | {"influence": (0.0, 0.0)})))
        is_seen = (data.counts > 0) & (unexcited.value > -np.inf)  # by target
        self.theta = unexcited.theta
        self.unknowns = Unknowns(plan, unexcited.cost * is_seen[plan.layout.row_targets], data.counts)

    def at(self, shape: Shape) -> _Screening:
        unknowns, layout, sums = self.unknowns, self.plan.layout, self.data.at(self.plan.layout, shape)
        found = sums.sums(self.theta, True, unknowns.diagonal_request)[layout.n_types :]
        gain, squares, cost = (
            found[unknowns.weights],
            found[layout.size + unknowns.weights],
            sums.cost[unknowns.weights],
        )
        counts = unknowns.counts[unknowns.targets]
        # A weight that rises takes its events from the whole intensity, with which it shares its gain as information.
        curvature = np.maximum(squares - gain**2 / counts, LEAST_CURVATURE * squares)
        # What all of a target's sources gain alike, as under a rhythm, makes none of them stand out.
        alike = np.maximum(unknowns.over_sources(gain) / np.maximum(unknowns.over_sources(cost), TINY), 1)
        gains = Conditionals.matching(np.zeros(len(gain)), gain, cost * alike[unknowns.targets], curvature).gains
        highest = np.zeros(layout.n_types)
        np.maximum.at(highest, unknowns.targets, gains)
        is_edge = gains > np.maximum(INDIRECT * highest[unknowns.targets], _threshold(self.plan))
        return _Screening(shape, gains, is_edge, spurious_children(cost, curvature, counts))
