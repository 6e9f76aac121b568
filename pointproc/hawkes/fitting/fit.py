"""The fit of one model, in stages: plan, search, penalise, judge and tidy."""

from dataclasses import replace

import numpy as np

from pointproc.hawkes.fitting import mark_tail
from pointproc.hawkes.fitting.delays.peaks import search_delay
from pointproc.hawkes.fitting.ending import judge, note_on_thin_data
from pointproc.hawkes.fitting.floor import with_floor
from pointproc.hawkes.fitting.options import AUTO, Options
from pointproc.hawkes.fitting.plan import Plan, make_plan, time_scales
from pointproc.hawkes.fitting.profile import Profile, Solution
from pointproc.hawkes.fitting.result import Fit, Result
from pointproc.hawkes.fitting.search import CLOSE, Search
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.mark_laws import Empirical, Law
from pointproc.hawkes.model.marks import Marks
from pointproc.hawkes.model.process import Process
from pointproc.utils.errors import InputError

NOTEWORTHY = 2.0  # nats by which a trend must beat a constant rate to be mentioned


def fit_closed_form(options: Options, data: InMemory) -> Fit:
    """The thesis' approximate updates."""
    plan = make_plan(options, data, time_scales(data))
    likelihood = data.at(plan.layout, plan.shape)
    theta = likelihood.closed_form()
    process = Process(plan.layout, plan.shape, theta, data.outline.type_labels, data.outline.clock)
    return Fit(process, Result(likelihood.value(theta), int(data.counts.sum()), 0, approximate=True), plan.rules)


def fit_exactly(options: Options, data: Data) -> Fit:
    """Maximum likelihood, with nothing chosen or shrunk."""
    plan = make_plan(options, data, time_scales(data))
    solution, notes = search(data, plan)
    return finish(options, data, plan, solution, notes)


def search(data: Data, plan: Plan) -> tuple[Solution, list[str]]:
    """The best solution under the plan, and any notes on how it was found."""
    # A penalty on children would favour kernels that are mere spikes, so the shape is learned without it.
    lifts_penalty = _learns_unpenalised(plan)
    searched = replace(plan, rules=replace(plan.rules, l1=0.0, l2=0.0)) if lifts_penalty else plan
    found = Search(data, searched).run() if plan.shape.kernel.spline is None else search_delay(data, searched)
    if found.solution.value == -np.inf:
        raise InputError(
            "An event has an intensity of 0 under every allowed model: the baseline is held at 0 and nothing earlier "
            "can excite it. Make the first event history, with events.after_first(), or free the baseline."
        )
    if found.too_slow:
        return _without_excitation(data, plan, found.solution)
    return _penalised(data, plan, found.solution) if lifts_penalty else found.solution, []


def finish(options: Options, data: Data, plan: Plan, solution: Solution, notes: list[str]) -> Fit:
    """The process and the result of a solution."""
    n_events = int(data.counts.sum())
    solution, floored = with_floor(data, plan, solution) if options.method == AUTO else (solution, [])
    ending = judge(solution, plan)
    thin = [] if options.may_shrink else note_on_thin_data(plan, ending, n_events)
    log_likelihood = solution.value + solution.shape.penalty
    if plan.rules.is_penalised:
        log_likelihood += plan.rules.penalty(solution.theta[plan.layout.weight_index])
    solution, unwatched = _with_unwatched_pieces(_in_usual_form(solution, plan), plan)
    result = Result(
        log_likelihood,
        n_events,
        count_parameters(plan, solution),
        ending.problem,
        (*notes, *ending.notes, *floored, *thin, *unwatched),
        # The shape is then no optimum of the penalised likelihood, and gets no standard errors.
        learned=() if _learns_unpenalised(plan) else tuple(ending.learned),
    )
    outline, law = data.outline, _future_marks(options, data, solution.shape.marks)
    process = Process(plan.layout, solution.shape, solution.theta, outline.type_labels, outline.clock, law)
    return Fit(replace(process, has_chosen_kernel=solution.shape.kernel.is_one_curve), result, plan.rules)


def count_parameters(plan: Plan, solution: Solution) -> int:
    """Those that the fit was free to move, but for pieces of the baseline that were never watched."""
    low, high = plan.rules.limits(plan.layout)
    index = plan.layout.baseline_index
    high[index[solution.cost[index] <= 0]] = 0
    n_shape = sum(np.size(plan.shape.values[name]) for name in plan.learned)
    return int(np.count_nonzero(low < high)) + n_shape - plan.shape.baseline.n_constraints


def _learns_unpenalised(plan: Plan) -> bool:
    return plan.rules.is_penalised and bool(plan.learned)


def _penalised(data: Data, plan: Plan, unpenalised: Solution) -> Solution:
    """The weights under the penalty, at the shape that was learned without it."""
    solution = Profile(data, plan.layout, plan.rules).solve(unpenalised.shape)
    return solution._replace(converged=solution.converged and unpenalised.converged, drifting=unpenalised.drifting)


def _without_excitation(data: Data, plan: Plan, slowest: Solution) -> tuple[Solution, list[str]]:
    """The fit where only a kernel as slow as the window would gain anything."""
    least = plan.rules.bounds["influence"][0]
    profile = Profile(data, plan.layout, plan.rules.with_bounds({"influence": (least, least)}))
    solution = profile.solve(slowest.shape)
    if solution.value == -np.inf:  # with no baseline there has to be excitation
        return Profile(data, plan.layout, plan.rules).solve(slowest.shape), []
    if names := [name for name in plan.learned if name in plan.shape.baseline.values]:
        solution = profile.climb(solution, names, profile.curvature(solution, names), CLOSE)
    if slowest.value <= solution.value + NOTEWORTHY:
        return solution, []
    return solution, [
        "Only a kernel slower than the window fits, and that cannot be told from a trend. Try a baseline that varies, "
        "such as baseline=Piecewise(10)."
    ]


def _in_usual_form(solution: Solution, plan: Plan) -> Solution:
    """The same process with its baseline normalised and the components of its kernel in order."""
    layout, shape, theta = plan.layout, solution.shape, solution.theta.copy()
    if shape.baseline.n_constraints and "baseline" not in plan.given:
        baseline, factor = shape.baseline.normalised()
        theta[layout.baseline_index] *= factor
        shape = replace(shape, baseline=baseline)
    if layout.n_slots > 1 and set(plan.learned) & set(shape.kernel.values):
        kernel, order = shape.kernel.in_order()
        theta[layout.weight_index] = theta[layout.weight_index[order]]
        shape = replace(shape, kernel=kernel)
    return solution._replace(shape=shape, theta=theta)


def _with_unwatched_pieces(solution: Solution, plan: Plan) -> tuple[Solution, list[str]]:
    """Pieces of the baseline that no window reaches get the others' mean rate."""
    index = plan.layout.baseline_index
    if plan.layout.n_pieces == 1 or not (is_unwatched := solution.cost[index[:, 0]] <= 0).any():
        return solution, []
    theta = solution.theta.copy()
    theta[index[is_unwatched]] = theta[index[~is_unwatched]].mean(axis=0)
    note = f"{is_unwatched.sum()} pieces of the baseline were never watched; they have the others' mean rate."
    return solution._replace(theta=theta), [note]


def _future_marks(options: Options, data: Data, effect: Marks | None) -> Law | None:
    """The law of future marks: the one given, or that of the events, to which the default adds a tail."""
    if effect is None or options.mark_law is not None:
        return options.mark_law
    return mark_tail.future_marks(data, effect) if options.method == AUTO else Empirical(data.some_marks())
