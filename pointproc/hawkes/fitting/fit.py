"""One fit from start to end."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.fitting import options
from pointproc.hawkes.fitting.options import Plan
from pointproc.hawkes.fitting.profile import Data, Local, Profile, Solution
from pointproc.hawkes.fitting.result import Fit, judge, spread_note
from pointproc.hawkes.fitting.search import Search
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines import PerSequence
from pointproc.hawkes.model.kernels import Exponentials
from pointproc.hawkes.model.process import Process
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from pointproc.hawkes.estimator import Hawkes


def fit_events(model: "Hawkes", events: Events) -> tuple[Process, Fit]:
    if not len(events):
        raise InputError("events holds no events, so there is nothing to fit.")
    exact = events.spread()
    timeline = Timeline.of(exact, exact.type_labels, exact.clock.unit)
    process, fit = fit_data(model, Local(timeline, model.n_jobs), exact)
    fit.data = exact
    if exact is not events:
        fit.notes.append(spread_note(events.resolution, events.clock))
    return process, fit


def fit_data(model: "Hawkes", data: Data, events: Events) -> tuple[Process, Fit]:
    """Fit events in memory, or on a cluster, where `events` gives only their labels, windows and clock."""
    if not (events.ends > events.starts).any():
        raise InputError(
            "The window has length 0, as all events are at one time: give window=(start, end), or --start and --end."
        )
    labels, clock = events.type_labels, events.clock
    plan = options.plan(model, data, events)
    layout, rules = plan.layout, plan.rules
    fit = Fit(0.0, int(data.counts.sum()), 0, rules=rules)
    fit.learned = rules.free(plan.shape)
    if model.method == "approx":
        sums = data.at(layout, plan.shape)
        assert isinstance(sums, Likelihood)  # on a cluster it has been refused
        theta = sums.closed_form()
        fit.approximate, fit.log_likelihood = True, sums.value(theta)
        return Process(layout, plan.shape, theta, labels, clock), fit
    # A penalty on children would favour kernels that are mere spikes, so the shape is learned without it.
    searched = replace(rules, l1=0.0, l2=0.0) if fit.learned and (rules.l1 or rules.l2) else rules
    search = Search(data, layout, searched, plan.short_gap, "decay" in fit.learned and "decay" not in plan.given)
    found = search.run(plan.shape)
    solution, low, high = found.solution, search.profile.low, search.profile.high
    if solution.value == -np.inf:
        raise InputError(
            "An event has an intensity of 0 under every allowed model: the baseline is held at 0 and nothing earlier "
            "can excite it. Make the first event history (events.after_first(), or --first-as-history), or free the "
            "baseline."
        )
    fit.n_parameters = int(np.count_nonzero(low < high)) - isinstance(plan.shape.baseline, PerSequence)
    fit.n_parameters += sum(np.size(plan.shape.values[name]) for name in fit.learned)
    if found.too_slow:
        solution = _without_excitation(data, plan, solution, fit)
    elif searched is not rules:
        penalised = Profile(data, layout, rules).solve(solution.shape)
        solution = replace(penalised, converged=penalised.converged and solution.converged, drifting=solution.drifting)
    judge(solution, plan, fit)
    if searched is not rules:
        fit.learned = []  # for the standard errors: the shape is no optimum of the penalised likelihood
    theta, shape = solution.theta, solution.shape
    weights = theta[layout.weight_index] if rules.l1 or rules.l2 else np.zeros(0)
    fit.log_likelihood = solution.value + float(rules.l1 * weights.sum() + rules.l2 * np.vdot(weights, weights) / 2)
    if isinstance(shape.baseline, PerSequence) and "baseline" not in plan.given:
        theta[layout.baseline_index] *= shape.baseline.gamma.mean()
        shape = shape.moved({"gamma": shape.baseline.gamma / shape.baseline.gamma.mean()})
    if layout.n_pieces > 1 and (unseen := solution.cost[layout.baseline_index[:, 0]] <= 0).any():
        theta[layout.baseline_index[unseen]] = theta[layout.baseline_index[~unseen]].mean(axis=0)
        fit.notes.append(f"{unseen.sum()} pieces of the baseline were never watched; they have the others' mean rate.")
    if isinstance(shape.kernel, Exponentials) and shape.kernel.is_sum and "decay" in rules.free(shape):
        order = np.argsort(shape.kernel.decay)
        theta[layout.weight_index] = theta[layout.weight_index[order]]
        shape = shape.moved({"decay": shape.kernel.decay[order]})
    return Process(layout, shape, theta, labels, clock, options.future_marks(model, events)), fit


def _without_excitation(data: Data, plan: Plan, slowest: Solution, fit: Fit) -> Solution:
    least = plan.rules.bounds["influence"][0]
    rules = replace(plan.rules, bounds=plan.rules.bounds | {"influence": (least, least)})
    profile = Profile(data, plan.layout, rules)
    solution = profile.solve(slowest.shape)
    if solution.value == -np.inf:  # with no baseline there has to be excitation
        return Profile(data, plan.layout, plan.rules).solve(slowest.shape)
    if names := [name for name in fit.learned if name in plan.shape.baseline.values]:
        solution = profile.climb(solution, names, profile.curvature(solution, names), 1e-5)
    if slowest.value > solution.value + 2:
        fit.notes.append(
            "Only a kernel slower than the window fits, and that cannot be told from a trend. Try a baseline that "
            "varies, such as baseline=Piecewise(10), or --baseline piecewise:10."
        )
    return solution
