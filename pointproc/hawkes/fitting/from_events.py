"""The fit of events in memory, from start to end."""

from pointproc.events import Events
from pointproc.events.clock import Clock
from pointproc.hawkes.fitting.assessment import Assessment
from pointproc.hawkes.fitting.automatic import fit_automatically
from pointproc.hawkes.fitting.fit import fit_closed_form, fit_exactly
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import make_plan, time_scales
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.utils.errors import InputError


def fit_events(options: Options, events: Events) -> Assessment:
    """Spread rounded times, choose what the options leave open, and fit."""
    if not len(events):
        raise InputError("events holds no events, so there is nothing to fit.")
    spread = events.spread()
    data = InMemory.of(spread, options.n_jobs)
    if options.method == "approx":
        fit = fit_closed_form(options, data)
    elif options.leaves_a_choice:
        fit = fit_automatically(options, data)
    else:
        fit = fit_exactly(options, data)
    if spread is not events:
        fit = fit.with_notes(spread_note(events.resolution, events.clock))
    return Assessment.of(fit, data)


def starting_likelihood(options: Options, events: Events) -> Likelihood:
    """The likelihood at the shape from which a fit would start."""
    data = InMemory.of(events, options.n_jobs)
    plan = make_plan(options, data, time_scales(data))
    return data.at(plan.layout, plan.shape)


def spread_note(resolution: float, clock: Clock) -> str:
    """What a summary says of times that were rounded to this tick."""
    tick = f"{resolution:.6g} {clock.unit or ''}".strip()
    return (
        f"Times are rounded to ticks of {tick}, so events were spread at random within their tick, reproducibly; "
        "the log-likelihood is that of the spread times. resolution=0 takes them as exact."
    )
