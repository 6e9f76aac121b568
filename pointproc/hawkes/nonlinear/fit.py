"""The fit under a link, from options and events to a process and its posterior."""

from dataclasses import dataclass, replace

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import time_scales
from pointproc.hawkes.fitting.result import Result
from pointproc.hawkes.fitting.rounded.fit import spread_note
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.model import by_type, catalogue
from pointproc.hawkes.model.baselines.base import Baseline
from pointproc.hawkes.model.from_params import square
from pointproc.hawkes.model.kernels.exponential import Exponential, Free
from pointproc.hawkes.model.links import LINKS
from pointproc.hawkes.nonlinear import background, bank, decay_search
from pointproc.hawkes.nonlinear.graded import Graded
from pointproc.hawkes.nonlinear.likelihood import Likelihood
from pointproc.hawkes.nonlinear.options import checked_baseline, checked_decays, checked_kernel, refuse_many_types
from pointproc.hawkes.nonlinear.posterior import Posterior
from pointproc.hawkes.nonlinear.problem import Problem
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.solver import Mode
from pointproc.hawkes.nonlinear.spells import Spells
from pointproc.hawkes.nonlinear.wiring import Wiring
from pointproc.utils.errors import InputError

LATEST_NOTE = (
    "Chosen from the data: the latest event acts otherwise than those before it, as in a renewal process. The kernels "
    "shown are the mean of the two, by the share of events that are still the latest at each lag."
)


@dataclass(frozen=True, eq=False)
class Solved:
    """A problem with its mode, which has this `kind` of kernel, and the search for the decay if there was one."""

    problem: Problem
    kind: str
    mode: Mode
    search: decay_search.Found | None = None


def fit_events(options: Options, events: Events) -> tuple[Posterior, Result]:
    """The posterior, which holds the estimate, and the figures of the fit."""
    if not len(events):
        raise InputError("events holds no events, so there is nothing to fit.")
    refuse_many_types(events.n_types)
    options = replace(options, **by_type.options(vars(options), events.type_labels))
    data = replace(InMemory.of(events.spread(), options.n_jobs), tick=events.resolution)
    solved = _chosen(options, data)
    problem, mode, found = solved.problem, solved.mode, solved.search

    wiring, theta, link_scales = mode.prior.wiring, problem.chart.theta(mode.points), problem.chart.scales(mode.points)
    process = LinkedProcess(wiring, mode.rates, theta, link_scales, events.type_labels, events.clock, solved.kind)
    spread = np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(mode.precision)).swapaxes(1, 2))
    if not process.link.has_scale:
        spread[:, -1] = 0
    decay_doubt = (0.0, np.zeros(mode.points.shape)) if found is None else (found.error, found.drift)
    notes = [spread_note(events.resolution, events.clock)] if events.resolution else []
    result = Result(
        Likelihood(Spells.of(data.timeline, wiring.baseline), wiring, mode.rates, options.n_jobs).value(process),
        len(events),
        round(mode.n_determined) + (found is not None),
        "" if mode.converged else f"The fit has not converged: it stalled, or took max_iter={options.max_iter} steps.",
        (*_choice_notes(wiring), *notes, *([] if found is None else found.notes)),
    )
    return Posterior(process, problem.chart.mean_rates, mode.points, spread, *decay_doubt), result


def _chosen(options: Options, data: InMemory) -> Solved:
    """What the user gives is kept, and what the user leaves out is learned."""
    named = catalogue.kernel_of(options.kernel, options.decay, options.n_components, options.decay_by, options.horizon)
    kernel = Free() if options.chooses_kernel else checked_kernel(named, options.link)
    given = checked_baseline(options.baseline, options.link).prepared(data.outline)
    varying = background.proposed(options, data) if options.chooses_background else None
    solved = _solved(options, data, kernel, varying or given)
    if varying is not None and not background.is_borne_out(solved.mode):
        solved = _solved(options, data, kernel, given)
    if options.chooses_kernel and options.may_shrink:
        return replace(solved, mode=solved.problem.with_latest_if_better(solved.mode))
    return solved


def _solved(options: Options, data: InMemory, kernel: Exponential, form: Baseline) -> Solved:
    scales = time_scales(data)
    problem = Problem(Spells.of(data.timeline, form).given_openers(), _wiring(options, form, len(data.counts)), options)
    if kernel.decay is not None:
        rates = checked_decays(kernel.decay)
        return Solved(problem, "sum" if rates.ndim else "one", problem.solve(rates.ravel()))
    grid = bank.laid_out(scales, problem.spells.exposure, problem.event_rate)
    if kernel.chooses_its_grid:
        return Solved(problem, "bank", problem.solve_bank(grid))
    found = decay_search.search(problem.solve, grid)
    return Solved(problem, "one", found.mode, found)


def _wiring(options: Options, form: Baseline, n_types: int) -> Wiring:
    mask = np.ones((n_types, n_types)) if options.mask is None else square("mask", options.mask, n_types)
    allowed = (mask.toarray() if hasattr(mask, "toarray") else np.asarray(mask)) != 0
    return Wiring(LINKS[options.link], allowed, form)


def _choice_notes(wiring: Wiring) -> list[str]:
    notes = [LATEST_NOTE] if wiring.has_latest else []
    if isinstance(wiring.baseline, Graded):
        notes.insert(0, f"Chosen from the data: a background with {'; '.join(wiring.baseline.words)}.")
    return notes
