"""What has to be settled before a fit can be planned, because it sets the number of parameters."""

from dataclasses import replace

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.fitting.delays.knots import KnotChoice
from pointproc.hawkes.fitting.delays.variation import Variation, VariationSearch
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import make_plan, time_scales
from pointproc.hawkes.fitting.prices import SCAN_PRICE
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.model import catalogue
from pointproc.hawkes.model.baselines.pieces import Piecewise
from pointproc.hawkes.model.kernels.basis import Basis
from pointproc.hawkes.model.varying import Varying, for_parents


def settled(options: Options, events: Events, counted: InMemory | None) -> Options:
    """These options, with the knots of a basis and the levels of a varying influence laid out."""
    kernel = catalogue.open_basis(options.kernel)
    if kernel is None and options.varying_influence is None:
        return options
    data = counted or InMemory.of(events.spread(), options.n_jobs)
    if kernel is not None and options.varying_influence is None:
        return replace(options, kernel=KnotChoice(options, data, kernel).run())
    if kernel is not None:
        options = replace(options, kernel=_basis_under_variation(options, data, kernel))
    if not options.chooses_kernel:
        return _started(options, _variation(options, data))
    plain, delayed = (replace(options, kernel=name) for name in ("exp", "gamma"))
    without, best = _variation(plain, data), None if options.bounds_a_plain_kernel else _variation(delayed, data)
    if best is not None and best.score > without.score + np.log(data.counts.sum()) / 2 + SCAN_PRICE:
        return _started(delayed, best)
    return _started(plain, without)


def as_asked(fit: Fit, options: Options) -> Fit:
    """The fit of `settled` options, shown as the user's `options` call for."""
    shape = fit.process.shape
    if shape.varying is None:
        return fit
    if options.chooses_kernel:
        fit = replace(fit, process=replace(fit.process, has_chosen_kernel=True))
        fit = fit.with_notes(f"Chosen from the data, of an exponential and a delay: the {shape.kernel.title}.")
    if isinstance(form := options.varying_influence, Piecewise):
        n_asked = int(form.changes) if np.ndim(form.changes) == 0 else len(form.changes) + 1
        if n_joined := n_asked - len(shape.varying.shares):
            fit = fit.with_notes(
                f"In {n_joined} of the pieces of varying_influence no event could have children that are seen, so "
                "they have the influence of a neighbour."
            )
    return fit


def _variation(options: Options, data: InMemory) -> Variation:
    times, form = data.timeline.times, options.varying_influence
    flat = for_parents(form, data.outline, times, np.ones(len(times)))
    plan = make_plan(replace(options, varying_influence=flat), data, time_scales(data))
    return VariationSearch(data, plan, form).run()


def _started(options: Options, variation: Variation) -> Options:
    return replace(options, varying_influence=variation.shape.varying, starts=dict(variation.shape.values))


def _basis_under_variation(options: Options, data: InMemory, wanted: Basis) -> Basis:
    """Its knots are chosen under the variation that a gamma kernel finds."""
    shape = _variation(replace(options, kernel="gamma"), data).shape
    assert isinstance(shape.varying, Varying)
    return KnotChoice(replace(options, varying_influence=shape.varying), data, wanted, shape).run()
