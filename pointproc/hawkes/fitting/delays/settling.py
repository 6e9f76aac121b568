"""What has to be settled before a fit can be planned, because it sets the number of parameters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.fitting.delays.knots import KnotChoice
from pointproc.hawkes.fitting.delays.variation import Variation, VariationSearch
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import make_plan, time_scales
from pointproc.hawkes.fitting.result import Fit, Rival
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.model import catalogue
from pointproc.hawkes.model.baselines.pieces import Piecewise
from pointproc.hawkes.model.kernels.basis import Basis
from pointproc.hawkes.model.varying import Varying, for_parents

NEARLY_CHOSEN = 4.5  # nats, beyond which a rival would have no share in the posterior
FAR_APART = 1.5  # the ratio of two kernels' lags, from which a summary names both


class Settled(NamedTuple):
    """Options that a fit can be planned from, and those of its rivals, with their log odds."""

    options: Options
    rivals: tuple[tuple[Options, float], ...] = ()


def settled(options: Options, events: Events, counted: InMemory | None) -> Settled:
    """These options, with the knots of a basis and the levels of a varying influence laid out."""
    kernel = catalogue.open_basis(options.kernel)
    if kernel is None and options.varying_influence is None:
        return Settled(options)
    data = counted or InMemory.of(events.spread(), options.n_jobs)
    if kernel is not None and options.varying_influence is None:
        return Settled(replace(options, kernel=KnotChoice(options, data, kernel).run()))
    if kernel is not None:
        options = replace(options, kernel=_basis_under_variation(options, data, kernel))

    tried = [(replace(options, kernel="exp") if options.chooses_kernel else options, 0.0)]
    if options.chooses_kernel and not options.bounds_a_plain_kernel:
        tried.append((replace(options, kernel="gamma"), np.log(data.counts.sum()) / 2))  # BIC's price for the spread
    peaks = [(_started(each, peak), peak.score - price) for each, price in tried for peak in _variations(each, data)]
    (best, top), *others = sorted(peaks, key=lambda peak: -peak[1])
    return Settled(best, tuple((each, score - top) for each, score in others if score > top - NEARLY_CHOSEN))


def with_rivals(fit: Fit, rivals: list[Rival]) -> Fit:
    """A delay and a variation can stand in for each other, so the intervals must cover the other peaks too."""
    if not rivals:
        return fit
    wait = fit.process.shape.kernel.median_lag()
    for rival in rivals:
        if not 1 / FAR_APART < (other := rival.fit.process.shape.kernel.median_lag()) / wait < FAR_APART:
            fit = fit.with_notes(
                f"A kernel whose median lag is {other:.3g}, and not {wait:.3g}, scores only {-rival.log_odds:.1f} nats "
                "less, with other reproduction numbers. If the delay is known, give it: kernel=Gamma(delay, spread)."
            )
            break
    return replace(fit, rivals=(*fit.rivals, *rivals))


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


def _variations(options: Options, data: InMemory) -> list[Variation]:
    times, form = data.timeline.times, options.varying_influence
    flat = for_parents(form, data.outline, times, np.ones(len(times)))
    plan = make_plan(replace(options, varying_influence=flat), data, time_scales(data))
    return VariationSearch(data, plan, form).run()


def _started(options: Options, variation: Variation) -> Options:
    return replace(options, varying_influence=variation.shape.varying, starts=dict(variation.shape.values))


def _basis_under_variation(options: Options, data: InMemory, wanted: Basis) -> Basis:
    """Its knots are chosen under the variation that a gamma kernel finds."""
    shape = _variations(replace(options, kernel="gamma"), data)[0].shape
    assert isinstance(shape.varying, Varying)
    return KnotChoice(replace(options, varying_influence=shape.varying), data, wanted, shape).run()
