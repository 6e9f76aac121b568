"""The fit under a link, from options and events to a process and its posterior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import time_scales
from pointproc.hawkes.fitting.result import Result
from pointproc.hawkes.fitting.rounded.fit import spread_note
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.model import catalogue
from pointproc.hawkes.model.from_params import square
from pointproc.hawkes.model.kernels.exponential import Free
from pointproc.hawkes.model.links import LINKS
from pointproc.hawkes.nonlinear import bank, decay_search
from pointproc.hawkes.nonlinear.chart import Chart
from pointproc.hawkes.nonlinear.likelihood import Likelihood
from pointproc.hawkes.nonlinear.options import checked_baseline, checked_decays, checked_kernel, refuse_many_types
from pointproc.hawkes.nonlinear.posterior import Posterior
from pointproc.hawkes.nonlinear.prior import Prior
from pointproc.hawkes.nonlinear.process import LinkedProcess, Wiring
from pointproc.hawkes.nonlinear.solver import Mode, Solver
from pointproc.hawkes.nonlinear.spells import Spells
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

MAX_CURVATURE = 25_000_000  # entries of all targets' Hessians
LEAST_COUNT = 0.5  # events that a type without any is taken to have, for its mean rate


@dataclass(frozen=True, eq=False)
class Problem:
    """Events to fit, at any rates."""

    spells: Spells
    wiring: Wiring
    options: Options

    @cached_property
    def counts(self) -> Floats:
        scored = self.spells.outcomes[self.spells.scored]
        return np.bincount(scored, minlength=self.wiring.n_types).astype(float)

    @cached_property
    def chart(self) -> Chart:
        mean_rates = np.maximum(self.counts, LEAST_COUNT) / self.spells.exposure
        return Chart(self.wiring.link, mean_rates, self.wiring.baseline.n_pieces)

    @property
    def event_rate(self) -> float:
        return float(self.chart.mean_rates.sum())

    def solve(
        self, rates: Floats, start: Floats | None = None, prior: Prior | None = None, is_rough: bool = False
    ) -> Mode:
        wiring, size = self.wiring, self.wiring.row_size(len(rates))
        advice = "They grow as types * (terms * sources + pieces)^2: give a mask, or a short list of decays."
        refuse_above(wiring.n_types * size**2, MAX_CURVATURE, "entries of the Hessian", advice)
        likelihood = Likelihood(self.spells, wiring, rates, self.options.n_jobs)
        prior = prior or Prior.first(wiring, self.event_rate / rates, is_learned=self.options.may_shrink)
        start = np.zeros((wiring.n_types, size + 1)) if start is None else start
        return Solver(likelihood, self.chart, self.counts, prior, start).solve(self.options.max_iter, is_rough)

    def solve_bank(self, rates: Floats) -> Mode:
        """With shrinkage, the bank is cut back to the time scales at which something happens."""
        if not self.options.may_shrink:
            return self.solve(rates)
        whole = self.solve(rates, is_rough=True)
        terms, start = bank.needed(whole, self.event_rate)
        return self.solve(rates[terms], start, whole.prior.of_terms(terms))


def fit_events(options: Options, events: Events) -> tuple[Posterior, Result]:
    """The posterior, which holds the estimate, and the figures of the fit."""
    if not len(events):
        raise InputError("events holds no events, so there is nothing to fit.")
    refuse_many_types(events.n_types)
    options = options.in_order_of(events.type_labels)
    named = catalogue.kernel_of(options.kernel, options.decay, options.n_components, options.decay_by, options.horizon)
    kernel = Free() if options.chooses_kernel else checked_kernel(named, options.link)
    data = InMemory.of(events.spread(), options.n_jobs)
    scales, wiring = time_scales(data), _wiring(options, data)
    spells = Spells.of(data.timeline, wiring.baseline)
    problem = Problem(spells.given_openers(), wiring, options)

    found, grid = None, bank.laid_out(scales, problem.spells.exposure, problem.event_rate)
    if kernel.decay is not None:
        rates = checked_decays(kernel.decay)
        kind, mode = "sum" if rates.ndim else "one", problem.solve(rates.ravel())
    elif kernel.chooses_its_grid:
        kind, mode = "bank", problem.solve_bank(grid)
    else:
        found = decay_search.search(problem.solve, grid)
        kind, mode = "one", found.mode

    theta, link_scales = problem.chart.theta(mode.points), problem.chart.scales(mode.points)
    process = LinkedProcess(problem.wiring, mode.rates, theta, link_scales, events.type_labels, events.clock, kind)
    spread = np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(mode.precision)).swapaxes(1, 2))
    if not process.link.has_scale:
        spread[:, -1] = 0
    decay_doubt = (0.0, np.zeros(mode.points.shape)) if found is None else (found.error, found.drift)
    notes = [spread_note(events.resolution, events.clock)] if events.resolution else []
    result = Result(
        Likelihood(spells, wiring, mode.rates, options.n_jobs).value(process),
        len(events),
        round(mode.n_determined) + (found is not None),
        "" if mode.converged else f"The fit has not converged: it stalled, or took max_iter={options.max_iter} steps.",
        (*notes, *([] if found is None else found.notes)),
    )
    return Posterior(process, problem.chart.mean_rates, mode.points, spread, *decay_doubt), result


def _wiring(options: Options, data: InMemory) -> Wiring:
    form, n_types = checked_baseline(options.baseline, options.link).prepared(data.outline), len(data.counts)
    mask = np.ones((n_types, n_types)) if options.mask is None else square("mask", options.mask, n_types)
    allowed = (mask.toarray() if hasattr(mask, "toarray") else np.asarray(mask)) != 0
    return Wiring(LINKS[options.link], allowed, form)
