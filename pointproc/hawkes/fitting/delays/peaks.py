"""The search for a delay. A scan of time scales would step over a narrow peak, so echoes add their lags to it."""

from dataclasses import replace

import numpy as np

from pointproc.hawkes.fitting.delays import echoes
from pointproc.hawkes.fitting.delays.echoes import Echo
from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.profile import ROUGH, Profile, Solution
from pointproc.hawkes.fitting.search import Found, Search
from pointproc.hawkes.likelihood.protocols import Data, Sample
from pointproc.hawkes.likelihood.subsample import SUBSAMPLE_EVENTS, SUBSAMPLE_STRETCHES
from pointproc.hawkes.model.baselines.base import Rows
from pointproc.hawkes.model.kernels.delay import Delay
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.shape import Shape

WORTH_A_LOOK = 3.5  # the z-score of an echo
MOST_ECHOES = 3
CLIMB_GAIN = 10.0  # nats that a climb may add to a start; or, if that is more, as much again as the start gains
SUBSAMPLE_HISTORY = SUBSAMPLE_EVENTS / SUBSAMPLE_STRETCHES / 2  # events before each stretch


def plain_echoes(data: Data) -> list[Echo]:
    """The clearest, against a constant rate."""
    events = data.events
    assert events is not None
    rows = Rows(events.times, events.type_codes, events.sequence_codes)
    return echoes.find(events, rows, np.ones(len(events)), WORTH_A_LOOK)[:MOST_ECHOES]


def echoes_left(data: Data, plan: Plan, solution: Solution) -> list[Echo]:
    """The clearest, against a fit. Against a constant rate, chance would align its clusters at many long lags."""
    if solution.value == -np.inf or not solution.theta[plan.layout.weight_index].any():
        return plain_echoes(data)
    assert data.events is not None
    process = Process(plan.layout, solution.shape, solution.theta, data.outline.type_labels, data.outline.clock)
    sample = data.sample([process], np.arange(len(data.events)))
    return echoes_in(data, sample, WORTH_A_LOOK)[:MOST_ECHOES]


def echoes_in(data: Data, sample: Sample, least_z: float, is_thorough: bool = True) -> list[Echo]:
    """Against the first process of the sample."""
    assert data.events is not None
    weights = data.counts[sample.rows.types] / sample.intensities[0]
    return echoes.find(data.events, sample.rows, weights, least_z, is_thorough)


def start_at(plan: Plan, shape: Shape, lag: float, width: float) -> Shape:
    """With the kernel's learned values at a peak of this lag and width, as far as their bounds allow."""
    assert isinstance(shape.kernel, Delay)
    kernel = shape.kernel.around(lag, width, plan.learned)
    names = [name for name in kernel.values if name in plan.learned]
    return shape.with_values({name: np.clip(kernel.values[name], *plan.rules.bounds[name]) for name in names})


def search_delay(data: Data, plan: Plan) -> Found:
    """The best of what a scan finds, and what lies uphill from each echo."""
    kernel, scale = plan.shape.kernel, plan.shape.kernel.time_scale
    if scale is None or scale.name not in plan.learned or plan.is_started:
        return Search(data, plan).run()
    if held := [each.name for each in kernel.parameters if each.is_time_scale and each.name not in plan.learned]:
        return _search_with_held_width(data, plan, held)

    best = Search(data, plan).run()
    profile = Profile(data, plan.layout, plan.rules)
    for echo in echoes_left(data, plan, best.solution):
        if abs(best.solution.shape.kernel.median_lag() - echo.lag) < echo.width:
            continue
        start = profile.solve(start_at(plan, best.solution.shape, echo.lag, echo.width), None, ROUGH)
        if may_overtake(echo, start.value, constant_rate_value(data), best.solution.value):
            found = climb_from(data, plan, start.shape)
            best = found if found.solution.value > best.solution.value else best
    return best


def may_overtake(echo: Echo, at_start: float, without_excitation: float, best: float) -> bool:
    """Whether a climb from this echo is worth its cost, given these log-likelihoods."""
    gain = at_start - without_excitation
    return at_start + max(gain, CLIMB_GAIN) > best or (not echo.is_resolved and gain > 0)


def climb_from(data: Data, plan: Plan, shape: Shape) -> Found:
    """By way of a subsample, if its stretches have history enough for this kernel."""
    search = Search(data, replace(plan, shape=shape, is_started=True))
    if suits_subsample(plan, shape.kernel.median_lag()):
        return search.run()
    return search.climb(search.profile.solve(shape), plan.learned)


def suits_subsample(plan: Plan, lag: float) -> bool:
    """Whether a subsample holds the parents of children with lags about this long."""
    return 2 * lag * plan.scales.event_rate < SUBSAMPLE_HISTORY


def constant_rate_value(data: Data) -> float:
    """The log-likelihood of a constant rate for each type."""
    counts = data.counts[data.counts > 0]
    return float(counts @ (np.log(counts / data.outline.watched.length) - 1))


def _search_with_held_width(data: Data, plan: Plan, held: list[str]) -> Found:
    """A kernel that is held narrow has no slope away from its peak, so the peak is first found with a free one."""
    shape = plan.shape
    bounds = {name: shape.parameters[name].bounds(plan.scales) for name in held}
    free = search_delay(data, replace(plan, rules=plan.rules.with_bounds(bounds))).solution.shape
    return climb_from(data, plan, free.with_values({name: shape.values[name] for name in held}))
