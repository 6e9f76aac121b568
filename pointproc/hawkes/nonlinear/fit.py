"""The fit under a link, from options and events to a process and its posterior."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointproc.events import Events, matching, rounding
from pointproc.hawkes.fitting.options import AUTO, Options
from pointproc.hawkes.fitting.result import Result
from pointproc.hawkes.fitting.rounded.fit import spread_note
from pointproc.hawkes.fitting.selection.account import MOST_WORDS
from pointproc.hawkes.likelihood.imputation import Ticked
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.model.process import IMPUTED, SIMULTANEOUS, SPREAD
from pointproc.hawkes.nonlinear import diagnostics
from pointproc.hawkes.nonlinear.choice import Solved, choose
from pointproc.hawkes.nonlinear.graded import Graded
from pointproc.hawkes.nonlinear.imputation import Chain, sweeps_needed
from pointproc.hawkes.nonlinear.options import refuse_many_types
from pointproc.hawkes.nonlinear.posterior import Posterior
from pointproc.hawkes.nonlinear.wiring import Wiring
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

MOST_TIED = 10  # pairs for each pair that is one tick apart: the steepest term of a bank gives about 2
SWEEPS_TO_A_CHOICE = 3
# What the ticks hide has between 1 and 2 times the variance of the estimates along the chain, and 2 where it is much.
HIDDEN_PER_SCATTER = 2.0
LATEST_NOTE = (
    "Chosen from the data: the latest event acts otherwise than those before it, as in a renewal process. The kernels "
    "shown are the mean of the two, by the share of events that are still the latest at each lag."
)
TIES_NOTE = (
    "Far more events share their time than rounding explains, so they count as simultaneous: they do not act on each "
    "other, and the uncertainty is that of fewer events."
)
DRAWN_NOTE = (
    "Times are rounded, so the events were drawn within their ticks from the model, and the uncertainty includes what "
    "the rounding hides."
)


class Reading(NamedTuple):
    """A fit, the covariance of its points, and how it reads rounded times."""

    solved: Solved
    covariance: Floats
    rounded_times: str
    notes: tuple[str, ...] = ()


def fit_events(options: Options, events: Events) -> tuple[Posterior, Result]:
    """The posterior, which holds the estimate, and the figures of the fit."""
    if not len(events):
        raise InputError("events holds no events, so there is nothing to fit.")
    refuse_many_types(events.n_types)
    solved, covariance, rounded_times, notes = _read(options.in_order_of(events.type_labels), events)
    process, mode, search = replace(solved.process, rounded_times=rounded_times), solved.mode, solved.search

    spread = _root(covariance)
    if not process.link.has_scale:
        spread[:, -1] = 0
    decay_doubt = (0.0, np.zeros(mode.points.shape)) if search is None else (search.error, search.drift)
    result = Result(
        diagnostics.log_likelihood(process, events, options.n_jobs),
        len(events),
        round(mode.n_determined) + (search is not None),
        "" if mode.converged else f"The fit has not converged: it stalled, or took max_iter={options.max_iter} steps.",
        (*_choice_notes(process.wiring), *notes, *([] if search is None else search.notes)),
    )
    return Posterior(process, solved.problem.chart.mean_rates, mode.points, spread, *decay_doubt), result


def _read(options: Options, events: Events) -> Reading:
    """Rounded times are spread evenly where that does no harm. Otherwise they are drawn, or kept as simultaneous."""
    ticked = Ticked.of(events) if events.resolution and options.method == AUTO else None
    if ticked is not None and (copies := _copies(ticked)) > 1:
        solved = choose(options, InMemory.of(events, options.n_jobs))
        return Reading(solved, copies * solved.mode.doubt, SIMULTANEOUS, (TIES_NOTE,))

    solved = choose(options, replace(InMemory.of(matching.as_scored(events), options.n_jobs), tick=events.resolution))
    if ticked is not None and (n_sweeps := sweeps_needed(solved.process, ticked)):
        return _by_stochastic_em(solved, Chain(ticked, options.n_jobs), n_sweeps)
    notes = (spread_note(events.resolution, events.clock),) if events.resolution else ()
    return Reading(solved, solved.mode.doubt, IMPUTED if options.method == AUTO else SPREAD, notes)


def _copies(ticked: Ticked) -> float:
    """The mean number of rows that share an event's time, if they are simultaneous; else 1."""
    tied, adjacent, two_apart = ticked.pairs_apart()
    is_beyond_kernels = tied > MOST_TIED * (adjacent + 1) or rounding.are_simultaneous(tied, adjacent, two_apart)
    is_on_a_clock = np.ptp(ticked.widths) == 0  # and not in unequal bins
    return 1 + 2 * tied / len(ticked.keys) if is_beyond_kernels and is_on_a_clock else 1.0


def _by_stochastic_em(solved: Solved, chain: Chain, n_sweeps: int) -> Reading:
    """Draw the times and fit, in turn: first to forget the even spread, and then as long again to average.

    References
    ----------
    S. F. Nielsen (2000). The stochastic EM algorithm: estimation and asymptotic results. Bernoulli 6(3), 457-489.
    """
    path = []
    for sweep in range(2 * n_sweeps):
        chain.sweep(solved.process)
        data, to_go = replace(solved.data, timeline=chain.timeline()), n_sweeps - 1 - sweep
        solved = solved.chosen_again(data) if to_go >= 0 and to_go % SWEEPS_TO_A_CHOICE == 0 else solved.moved_to(data)
        if to_go <= 0:
            path.append(solved.mode.points)
    mean = np.mean(path, axis=0)
    scatter = np.einsum("nti,ntj->tij", path - mean, path - mean) / n_sweeps
    averaged = replace(solved, mode=replace(solved.mode, points=mean))
    return Reading(averaged, solved.mode.doubt + HIDDEN_PER_SCATTER * scatter, IMPUTED, (DRAWN_NOTE,))


def _root(covariance: Floats) -> Floats:
    """The symmetric root of the correlations, which rounding cannot make fail, times the standard errors."""
    errors = np.sqrt(np.abs(covariance.diagonal(axis1=1, axis2=2)))[:, :, None]
    sizes, directions = np.linalg.eigh(covariance / errors / errors.swapaxes(1, 2))
    return np.asarray(errors * (directions * np.sqrt(np.maximum(sizes, 0))[:, None]) @ directions.swapaxes(1, 2))


def _choice_notes(wiring: Wiring) -> list[str]:
    notes = [LATEST_NOTE] if wiring.has_latest else []
    if isinstance(wiring.baseline, Graded):
        words = wiring.baseline.words
        more = f", and {len(words) - MOST_WORDS} more" if len(words) > MOST_WORDS else ""
        notes.insert(0, f"Chosen from the data: a background with {', '.join(words[:MOST_WORDS])}{more}.")
    return notes
