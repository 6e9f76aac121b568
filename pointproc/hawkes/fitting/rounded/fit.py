"""The default fit of rounded times: the choice of the model and stochastic EM, in turn.

Times that are drawn from a true model are a sample of that model, so a richer one wins on them no more often than on
exact times. Each choice is therefore made on times drawn from the simpler model: first evenly, as without excitation,
and then from one exponential.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from pointproc.events import rounding
from pointproc.events.clock import Clock
from pointproc.hawkes.fitting.automatic import fit_by_options
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.fitting.rounded.augmentation import Pooled, augment
from pointproc.hawkes.fitting.rounded.groups import Groups
from pointproc.hawkes.fitting.rounded.scatter import Scatter
from pointproc.hawkes.fitting.rounded.stochastic_em import Run, StochasticEm, steepest_for
from pointproc.hawkes.likelihood import rounded
from pointproc.hawkes.likelihood.imputation import Ticked, level_steepness
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.curves import is_one_exponential
from pointproc.hawkes.model.process import SIMULTANEOUS, Process

MOST_CHOICES = 3  # on imputed times
STEEP_BY_ITSELF = 3.0  # a given decay, times the tick, from which it is meant to explain the ties
SPIKE = 6.0  # the same for a component that was chosen beside slower ones: it then stands for simultaneous rows
OF_SPREAD_TIES = 2.3  # the steepness that spread ties show is about 3; a true one of 3 shows as 2
SHORT_DELAY = 5  # ticks
FINE = 0.02  # events in a tick, on average
SPARSE = 0.5  # pairs one tick apart for each event, up to which ties can be left as they are
NEAR_THE_LIMIT = 0.6  # of the steepest kernel
LEAST_FACTOR = 0.1  # on a type's background, so that no event becomes impossible


class Rounded(Protocol):
    """Rounded events, in memory or on a cluster."""

    @property
    def part(self) -> Ticked:
        """All of them, or the `rounded_part` of many."""

    def as_given(self) -> Data:
        """With their ties."""

    def distinct(self) -> Data | None:
        """With one row for the tied events of a type; None if the part is less than all."""

    def spread(self) -> Data:
        """Evenly at random within their ticks."""

    def imputed(self, process: Process) -> Data:
        """Drawn within their ticks from this process."""


class Fitted(NamedTuple):
    """A fit, the times with which it ended, and what the rounding adds to its uncertainty."""

    fit: Fit
    data: Data
    scatter: Scatter | Groups | None = None


def fit_rounded(options: Options, events: Rounded, of_counts: Callable[[Fit], Fitted | None] | None = None) -> Fitted:
    """Choose what the options leave open, and fit the ticks. `of_counts` may take over once a delay is chosen."""

    def taken_over(fit: Fit) -> Fitted | None:
        return of_counts(fit) if of_counts is not None and _is_delay(fit.process) else None

    part = events.part
    pairs = part.pairs_apart()
    may_keep_ties = np.ptp(part.widths) == 0 and not _has_steep_decay(options, part.tick)  # unequal bins are no clock
    if may_keep_ties and rounding.are_simultaneous(*pairs):
        return _with_ties(options, events, pairs[0])

    spread = events.spread()
    first = fit_by_options(options, spread)
    is_beyond_doubt = _is_delay(first.process) and not _has_short_delay(options, first, part)
    if is_beyond_doubt and (counted := taken_over(first)):
        return counted
    evenly = Fitted(first.with_notes(spread_note(part.tick, first.process.clock)), spread)
    if part.steepness(first.process) <= level_steepness(first.process) and not _has_short_delay(options, first, part):
        return evenly
    if may_keep_ties and _fits_the_spread(options, first.process, part):
        return _with_ties(options, events, pairs[0])

    fit, data, run = _alternate(options, events, first if is_beyond_doubt else _simplest(options, spread, first))
    if counted := taken_over(fit):
        return counted
    if run is None:
        return Fitted(fit.with_notes(spread_note(part.tick, fit.process.clock)), data)
    if may_keep_ties and _has_spike(options, run.estimate, part) and pairs[1] < SPARSE * len(part.keys):
        return _with_ties(options, events, pairs[0])
    fitted = _finished(fit, data, run, part, spread)
    if _may_hide_a_power_law(options, fitted.fit, part):
        return min(fitted, _with_power_law(options, events, fitted, spread), key=lambda each: each.fit.result.bic)
    return fitted


def _is_delay(process: Process) -> bool:
    return process.shape.kernel.spline is not None


def _has_short_delay(options: Options, fit: Fit, part: Ticked) -> bool:
    """Whether a delay was chosen that might be the spread's doing, since that blunts the peak of any kernel."""
    is_chosen = options.chooses_kernel and _is_delay(fit.process) and fit.process.weights.any()
    return bool(is_chosen and fit.process.shape.kernel.median_lag() < SHORT_DELAY * part.tick)


def _may_hide_a_power_law(options: Options, fit: Fit, part: Ticked) -> bool:
    """Times that were drawn from a steep sum favour that sum, so the two must be compared on the ticks themselves."""
    is_chosen_sum = _has_chosen_rich_kernel(options, fit.process) and fit.process.layout.n_slots > 1
    return is_chosen_sum and fit.result.shrinkage is None and part.steepness(fit.process) > 1


def _with_power_law(options: Options, events: Rounded, of_sum: Fitted, spread: Data) -> Fitted:
    """The fit with that kernel, shown as a chosen one; or the sum's, if it does not converge."""
    options = replace(options, kernel="power_law")
    fit, data, run = _alternate(options, events, fit_by_options(options, of_sum.data))
    if run is None or fit.result.problem:
        return of_sum
    fit = replace(fit, process=replace(fit.process, has_chosen_kernel=True))
    note = "The kernel is a power law, which fits the ticks better than a sum of exponentials does."
    return _finished(fit.with_notes(note), data, run, events.part, spread)


def _finished(fit: Fit, data: Data, run: Run | Pooled, part: Ticked, spread: Data) -> Fitted:
    """From the last choice, which was made on these data, and the chain of its model."""
    result, n_events, scatter = fit.result, fit.result.n_events, None
    share = float(part.timeline.counts.sum()) / n_events
    if isinstance(run, Pooled):
        process, result = _averaged(fit, data, run.estimate), replace(result, shrinkage=run.posterior)
    else:
        process = fit.process if fit.rules.is_penalised or share < 1 else _averaged(fit, data, run.estimate)
        scatter = Scatter.of(run, fit, process, part)
    sums = spread.at(process.layout, process.shape)
    of_spread = float(sums.sums(process.theta, False).sum() - sums.cost @ process.theta)
    result = replace(result, log_likelihood=rounded.over_ticks(process, part, of_spread, n_events, fit.rules.n_jobs))
    final = replace(fit, process=process, result=result)
    return Fitted(final.with_notes(*_imputed_notes(process, part, n_events)), data, scatter)


def _has_steep_decay(options: Options, tick: float) -> bool:
    decay = options.decay if options.decay is not None else getattr(options.kernel, "decay", None)
    return decay is not None and bool(np.any(np.asarray(decay, dtype=float) * tick > STEEP_BY_ITSELF))


def _with_ties(options: Options, events: Rounded, n_tied_pairs: float) -> Fitted:
    data, part = events.as_given(), events.part
    fit = fit_by_options(options, data)
    if (simpler := _borne_out(options, fit.process, events)) is not options:
        fit = fit_by_options(simpler, data)
    note = (
        f"Far more events share their time than rounding to ticks of {_shown(part.tick, fit.process.clock)} explains, "
        "so they count as simultaneous: they do not excite each other, and the uncertainty is that of fewer events."
    )
    fit = replace(fit, process=replace(fit.process, rounded_times=SIMULTANEOUS)).with_notes(note)
    return Fitted(fit, data, Groups(fit, 1 + 2 * n_tied_pairs / len(part.keys)))


def _borne_out(options: Options, chosen: Process, events: Rounded) -> Options:
    """Options that rule out a background or kernel which was chosen only because rows repeat."""
    varies = options.chooses_background and not chosen.shape.baseline.is_constant
    is_rich = _has_chosen_rich_kernel(options, chosen)
    if not (varies or is_rich) or (distinct := events.distinct()) is None:
        return options
    shape = fit_by_options(options, distinct).process.shape
    if varies and shape.baseline.is_constant:
        options = replace(options, baseline="constant")
    if is_rich and is_one_exponential(shape.kernel):
        options = replace(options, kernel="exp", horizon=None)
    return options


def _has_chosen_rich_kernel(options: Options, process: Process) -> bool:
    """And one exponential could take its place: bounds may name the parameters of another kernel."""
    return options.chooses_kernel and not options.bounds and not is_one_exponential(process.shape.kernel)


def _simplest(options: Options, spread: Data, fit: Fit) -> Fit:
    """With one exponential, if a richer kernel was chosen: it might be an artefact of the even spread."""
    if not _has_chosen_rich_kernel(options, fit.process):
        return fit
    simple = fit_by_options(replace(options, kernel="exp", horizon=None), spread)
    return simple if simple.process.weights.any() else fit


def _alternate(options: Options, events: Rounded, fit: Fit) -> tuple[Fit, Data, Run | Pooled | None]:
    """The last choice, the times on which it was made, and the chain of its model; none if it needs none."""
    run = _chain(fit, events.part)
    for _ in range(MOST_CHOICES):
        data = events.imputed(run.draw if isinstance(run, Pooled) else run.estimate)
        earlier, fit = fit, fit_by_options(options, data)
        if not fit.process.weights.any():
            return fit, data, None
        if _form(fit) == _form(earlier):
            break
        run = _chain(fit, events.part)
    return fit, data, run


def _chain(fit: Fit, part: Ticked) -> Run | Pooled:
    pooled = None if fit.result.shrinkage is None else augment(fit, part)
    return pooled or StochasticEm(fit, part).run()


def _form(fit: Fit) -> tuple[object, ...]:
    shape, layout = fit.process.shape, fit.process.layout
    sizes = [np.shape(value) for value in shape.baseline.values.values()]
    is_shrunk = fit.result.shrinkage is not None
    return type(shape.kernel), type(shape.baseline), layout.n_slots, layout.n_pieces, sizes, is_shrunk


def _fits_the_spread(options: Options, process: Process, part: Ticked) -> bool:
    """Whether, on a fine clock and beside slower time scales, the kernel has one that is merely that of spread ties."""
    is_fine = part.timeline.counts.sum() * part.tick < FINE * part.timeline.exposure.item()
    has_several_scales = _has_chosen_rich_kernel(options, process) and not _is_delay(process)
    return bool(is_fine and has_several_scales and part.steepness(process) > OF_SPREAD_TIES)


def _has_spike(options: Options, process: Process, part: Ticked) -> bool:
    if not options.chooses_kernel or process.layout.n_slots == 1:
        return False
    return bool(process.shape.kernel.terms(part.timeline.span).rates.max() * part.tick > SPIKE)


def _averaged(fit: Fit, data: Data, estimate: Process) -> Process:
    """The chain's excitation on the fit's background, which is scaled to leave each type its number of events."""
    layout = fit.process.layout
    shape = replace(estimate.shape, baseline=fit.process.shape.baseline)
    theta = layout.pack(fit.process.baseline, estimate.weights)
    expected = theta * data.at(layout, shape).cost
    immigrants = expected[layout.baseline_index].sum(axis=0)
    lacking = data.counts - np.bincount(layout.row_targets, expected, layout.n_types)
    factors = 1 + np.divide(lacking, immigrants, out=np.zeros(layout.n_types), where=immigrants > 0)
    theta[layout.baseline_index] *= np.maximum(factors, LEAST_FACTOR)
    return replace(fit.process, shape=shape, theta=np.clip(theta, *fit.rules.limits(layout)))


def _shown(tick: float, clock: Clock) -> str:
    return f"{tick:.6g} {clock.unit or ''}".strip()


def spread_note(tick: float, clock: Clock) -> str:
    """What a summary says of times that were spread evenly within this tick."""
    return (
        f"Times are rounded to ticks of {_shown(tick, clock)}, so events were spread at random within their tick, "
        "reproducibly; the log-likelihood is that of the spread times. resolution=0 takes them as exact."
    )


def _imputed_notes(process: Process, part: Ticked, n_events: int) -> list[str]:
    n_used = int(part.timeline.counts.sum())
    where = "" if n_used == n_events else f", whose kernel was learned on {n_used:,} of them"
    notes = [
        f"Times are rounded to ticks of {_shown(part.tick, process.clock)}, so the events were drawn within their "
        f"ticks from the model{where}, and the uncertainty includes what the rounding hides."
    ]
    is_at_limit = part.steepness(process) > NEAR_THE_LIMIT * steepest_for(process)
    if is_at_limit and _is_delay(process):
        notes.append("The delay's peak is as narrow as this clock can show, and may be narrower still.")
    elif is_at_limit:
        notes.append("The kernel's fastest part is at the limit of what this clock can show, and may be faster still.")
    return notes
