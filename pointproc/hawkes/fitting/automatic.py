"""The default fit: what the user gives is kept, and what the user leaves out is learned."""

from dataclasses import replace

import numpy as np

from pointproc.hawkes.fitting.fit import finish, fit_exactly
from pointproc.hawkes.fitting.options import AUTO, Options
from pointproc.hawkes.fitting.result import Fit, Rival
from pointproc.hawkes.fitting.selection import account
from pointproc.hawkes.fitting.selection.candidates import Candidate
from pointproc.hawkes.fitting.selection.choose import Chooser
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.baselines.covariates import EFFECTS
from pointproc.hawkes.model.process import IMPUTED

MOST_UNCERTAIN_COEFFICIENTS = 60  # of a background; more count as known, since each costs a pass over the data


def fit_by_options(options: Options, data: Data) -> Fit:
    """The fit of times that count as exact, with or without choices."""
    fit = fit_automatically(options, data) if options.leaves_a_choice else fit_exactly(options, data)
    return replace(fit, process=replace(fit.process, rounded_times=IMPUTED)) if options.method == AUTO else fit


def fit_automatically(options: Options, data: Data) -> Fit:
    """Choose what the options leave open, and fit."""
    selection = Chooser(options, data).run()
    chosen = selection.candidates[0]
    fit = _finished(options, data, chosen)
    if not (options.chooses_background or options.chooses_kernel):
        return fit
    notes = (account.sentence(selection, options), *fit.result.notes)
    result = replace(
        fit.result,
        notes=notes,
        comparison=account.comparison(selection),
        has_chosen_background=options.chooses_background,
    )
    # Where the attributes are by component, a free kernel on another grid has no figures for them.
    others = [
        each
        for each in selection.rivals
        if options.chooses_kernel or each.plan.layout.n_slots == chosen.plan.layout.n_slots
    ]
    rivals = tuple(Rival(_finished(options, data, each), each.score - chosen.score) for each in others)
    return replace(fit, result=result, rivals=rivals)


def _finished(options: Options, data: Data, candidate: Candidate) -> Fit:
    if candidate.shrunk is None:
        fit = finish(options, data, candidate.plan, candidate.solution, candidate.notes)
    else:
        fit = candidate.shrunk.finish(options, data, candidate.plan, candidate.notes)
    is_chosen = options.chooses_kernel or fit.process.shape.kernel.is_one_curve
    fit = replace(fit, process=replace(fit.process, has_chosen_kernel=is_chosen))
    if candidate.background is None:
        return fit

    # The background's coefficients were held while the kernel was searched for, but they are estimates too.
    result = replace(fit.result, n_parameters=fit.result.n_parameters + candidate.background.n_parameters)
    baseline = fit.process.shape.baseline
    bounds = {
        each.name: each.bounds(candidate.plan.scales)
        for each in baseline.parameters
        if each.name != EFFECTS and 0 < np.size(baseline.values[each.name]) <= MOST_UNCERTAIN_COEFFICIENTS
    }
    return replace(fit, result=replace(result, learned=(*result.learned, *bounds)), rules=fit.rules.with_bounds(bounds))
