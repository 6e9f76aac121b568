"""What a process with a link says about given events."""

import numpy as np

from pointproc.events import Events, matching
from pointproc.events.moments import Times
from pointproc.hawkes.likelihood.diagnostics import MAX_PROBES
from pointproc.hawkes.likelihood.imputation import Ticked
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.process import IMPUTED, SIMULTANEOUS
from pointproc.hawkes.nonlinear.imputation import Chain, sweeps_needed
from pointproc.hawkes.nonlinear.likelihood import Likelihood
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.spells import Spells
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above


def timeline_under(process: LinkedProcess, events: Events) -> Timeline:
    """The events on the process' clock and with its types."""
    return Timeline.of(events, process.type_labels, process.clock)


def as_read(process: LinkedProcess, events: Events) -> Events:
    """With rounded times spread evenly, unless the process takes its ties to be simultaneous."""
    return events if process.rounded_times == SIMULTANEOUS else matching.as_scored(events)


def history_under(process: LinkedProcess, events: Events) -> Timeline:
    """The timeline of the events as read, but not past the window's end, since a forecast starts there."""
    read = as_read(process, events)
    return timeline_under(process, events if read is events else matching.within_windows(read, events.ends))


def drawn(process: LinkedProcess, events: Events, n_jobs: int | None) -> tuple[Timeline, float] | None:
    """Rounded times as drawn from the process, and the log-likelihood of their ticks; None if a spread will do."""
    if process.rounded_times != IMPUTED or not events.resolution or not len(events):
        return None
    ticked = Ticked.of(matching.for_model(events, process.clock, process.type_labels, keep_origin=True))
    if not (n_sweeps := sweeps_needed(process, ticked)):
        return None
    chain = Chain(ticked, n_jobs)
    value = chain.cool(process, n_sweeps)
    return chain.timeline(), value


def likelihood_of(
    process: LinkedProcess, timeline: Timeline, n_jobs: int | None, probes: Floats | None = None
) -> Likelihood:
    return Likelihood(Spells.of(timeline, process.wiring.baseline, probes), process.wiring, process.rates, n_jobs)


def log_likelihood(process: LinkedProcess, events: Events, n_jobs: int | None) -> float:
    if (found := drawn(process, events, n_jobs)) is not None:
        return found[1]
    return likelihood_of(process, timeline_under(process, as_read(process, events)), n_jobs).value(process)


def at_times(process: LinkedProcess, events: Events, times: Times, integrated: bool, n_jobs: int | None) -> Floats:
    """[time, type]: the intensity of one sequence just before these times, or its integral from the window's start."""
    if events.n_sequences > 1:
        raise InputError(f"Expected one sequence, but got {events.n_sequences}: pick it with events.take_sequences(i).")
    timeline = history_under(process, events)
    given = np.ravel(events.clock.convert(times, onto=timeline.events.clock, name="times"))
    checks.require_all(given >= timeline.starts[0], "times", given, "not come before the window")
    refuse_above(len(given) * timeline.n_types, MAX_PROBES, "pairs of a time and a type", "Ask for fewer times.")
    likelihood, found = likelihood_of(process, timeline, n_jobs, given), np.empty((len(given), timeline.n_types))
    for code, intensities, integrals in likelihood.by_type(process):
        found[:, code] = (np.cumsum(integrals) if integrated else intensities)[likelihood.spells.probes]
    return found
