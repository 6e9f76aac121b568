"""The choice of a model under a link, on times that count as exact: what the user leaves out is learned."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import time_scales
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.model import catalogue
from pointproc.hawkes.model.baselines.base import Baseline
from pointproc.hawkes.model.from_params import square
from pointproc.hawkes.model.kernels.exponential import Exponential, Free
from pointproc.hawkes.model.links import LINKS
from pointproc.hawkes.nonlinear import background, bank, decay_search
from pointproc.hawkes.nonlinear.options import checked_baseline, checked_decays, checked_kernel
from pointproc.hawkes.nonlinear.problem import Problem, refuse_if_large
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.solver import Mode
from pointproc.hawkes.nonlinear.spells import Spells
from pointproc.hawkes.nonlinear.wiring import Wiring
from pointproc.utils.checks import Floats


@dataclass(frozen=True, eq=False)
class Solved:
    """A problem with its mode, which has this `kind` of kernel, and the search for the decay if there was one."""

    data: InMemory
    problem: Problem
    kind: str
    mode: Mode
    search: decay_search.Found | None = None

    @cached_property
    def process(self) -> LinkedProcess:
        mode, chart, outline = self.mode, self.problem.chart, self.data.outline
        numbers = mode.rates, chart.theta(mode.points), chart.scales(mode.points)
        return LinkedProcess(mode.prior.wiring, *numbers, outline.type_labels, outline.clock, self.kind)

    def moved_to(self, data: InMemory) -> "Solved":
        """The same model, fitted to the same events at other times."""
        problem = replace(self.problem, spells=_spells(data, self.problem.wiring.baseline))
        mode = problem.solve(self.mode.rates, self.mode.points, self.mode.prior)
        return replace(self, data=data, problem=problem, mode=mode)

    def chosen_again(self, data: InMemory) -> "Solved":
        """The same with the kernel chosen anew."""
        return _with_latest(_solved(self.problem.options, data, self.problem.wiring.baseline))


def choose(options: Options, data: InMemory) -> Solved:
    """First the background, beside all the kernel's time scales, and then whether the latest event acts on its own."""
    kernel, rates = _kernel(options), _rates(options, data)
    given = checked_baseline(options.baseline, options.link).prepared(data.outline)
    searches_decay = kernel.decay is None and not kernel.chooses_its_grid
    refuse_if_large(_wiring(options, given, len(data.counts)), 1 if searches_decay else rates.size)
    varying = background.proposed(options, data) if options.chooses_background else None
    solved = _solved(options, data, varying or given)
    if varying is not None and not background.is_borne_out(solved.mode):
        solved = _solved(options, data, given)
    return _with_latest(solved)


def _kernel(options: Options) -> Exponential:
    named = catalogue.kernel_of(options.kernel, options.decay, options.n_components, options.decay_by, options.horizon)
    return Free() if options.chooses_kernel else checked_kernel(named, options.link)


def _spells(data: InMemory, form: Baseline) -> Spells:
    return Spells.of(data.timeline, form).given_openers()


def _rates(options: Options, data: InMemory) -> Floats:
    """The decays that were given, or else those of a bank."""
    scales, decay, watched = time_scales(data), _kernel(options).decay, data.timeline.exposure.item()
    if decay is not None:
        return checked_decays(decay)
    return bank.laid_out(scales, watched, data.counts.sum() / watched, data.tick)


def _solved(options: Options, data: InMemory, form: Baseline) -> Solved:
    kernel, rates = _kernel(options), _rates(options, data)
    problem = Problem(_spells(data, form), _wiring(options, form, len(data.counts)), options)
    if kernel.decay is not None:
        return Solved(data, problem, "sum" if rates.ndim else "one", problem.solve(rates.ravel()))
    if kernel.chooses_its_grid:
        return Solved(data, problem, "bank", problem.solve_bank(rates))
    found = decay_search.search(problem.solve, rates)
    return Solved(data, problem, "one", found.mode, found)


def _with_latest(solved: Solved) -> Solved:
    options = solved.problem.options
    if not (options.chooses_kernel and options.may_shrink):
        return solved
    return replace(solved, mode=solved.problem.with_latest_if_better(solved.mode))


def _wiring(options: Options, form: Baseline, n_types: int) -> Wiring:
    mask = np.ones((n_types, n_types)) if options.mask is None else square("mask", options.mask, n_types)
    allowed = (mask.toarray() if hasattr(mask, "toarray") else np.asarray(mask)) != 0
    return Wiring(LINKS[options.link], allowed, form)
