"""A kernel with a delay, tried only where a cheap test calls for one."""

from pointproc.hawkes.fitting.delays.echoes import Echo
from pointproc.hawkes.fitting.delays.peaks import climb_from, constant_rate_value, echoes_in, may_overtake, start_at
from pointproc.hawkes.fitting.ending import judge
from pointproc.hawkes.fitting.profile import ROUGH, Profile, Solution
from pointproc.hawkes.fitting.selection import kernels
from pointproc.hawkes.fitting.selection.candidates import Candidate, Fitter
from pointproc.hawkes.fitting.selection.probes import Probes
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.likelihood.spline_sums import MAX_FEATURES, count_features
from pointproc.hawkes.model.kernels.gamma import Gamma

CLEAR_ECHO = 4.0  # a z-score that chance reaches at any of some hundred lags in about one data set of fifty
MOST_ECHOES = 2
SOME_EXCITATION = 3.0  # nats that the exponential must gain for its shape to be tested
LATE_RISE = -2.6  # the z-score of the fastest probe: too few children come at once
RISING_WIDTH = 0.7  # in delays: of a start that is close to the exponential


def is_possible(fitter: Fitter, candidate: Candidate) -> bool:
    """Whether a delay could be fitted to these data, within the user's bounds."""
    n_features = count_features(int(fitter.n_events), candidate.plan.layout.with_slots(1))
    return fitter.data.events is not None and not fitter.options.bounds_a_plain_kernel and n_features <= MAX_FEATURES


def peaks(plain: Candidate, probes: Probes) -> list[Echo]:
    """Where to look for a delay, given probes of one exponential at the `tested_rates`, the last the fastest.

    A narrow delay may pass for two time scales: that of siblings, who come together, and its own.
    """
    data = probes.data
    found = echoes_in(data, probes.sample, CLEAR_ECHO, kernels.calls_for_more(plain, probes))[:MOST_ECHOES]
    is_excited = plain.solution.value > constant_rate_value(data) + SOME_EXCITATION and probes.process.weights.any()
    if is_excited and (z_score := float(kernels.z_scores(plain, probes)[-1])) < LATE_RISE:
        lag = 1 / float(probes.decays[0])
        found.append(Echo(-z_score, lag, RISING_WIDTH * lag, is_resolved=True))
    return found


def delayed(fitter: Fitter, plain: Candidate, to_beat: Candidate, starts: list[Echo]) -> list[Candidate]:
    """Gamma kernels on the background of `plain`, from those starts that have a chance and end at a true delay."""
    if not starts:
        return []
    kernel, data, best = Gamma(), fitter.data, to_beat.solution.value
    plan = fitter.plan(kernel, plain.background)
    shape, profile = plan.shape.with_values(plain.solution.shape.values), Profile(data, plan.layout, plan.rules)
    quiet = fitter.without_excitation(plain, plain.background)
    found: list[Solution] = []
    for echo in starts:
        if any(_holds(each, echo) for each in found):
            continue
        start = profile.solve(start_at(plan, shape, echo.lag, echo.width), None, ROUGH)
        if quiet is None or may_overtake(echo, start.value, quiet.solution.value, best):
            found.append(climb_from(data, plan, start.shape).solution._replace(sums=None))
            best = max(best, found[-1].value)
    delays = [each for each in found if _is_delay(each, data) and not judge(each, plan).problem]
    if not delays:
        return []
    candidate = fitter.candidate(kernel, plain.background, plan, max(delays, key=lambda each: each.value), [])
    # It was fitted only because a test fired, so as a rival that lost it would stand for chance alone.
    return [candidate] if candidate.score > plain.score else []


def _holds(solution: Solution, echo: Echo) -> bool:
    """Whether the echo is this kernel's peak, or that of the grandchildren."""
    delay, spread = (float(solution.shape.values[name]) for name in ("delay", "spread"))
    return any(abs(echo.lag - generations * delay) < spread + echo.width for generations in (1, 2))


def _is_delay(solution: Solution, data: Data) -> bool:
    """A peak within one tick of rounded times may be made by spreading them evenly."""
    kernel = solution.shape.kernel
    assert isinstance(kernel, Gamma) and isinstance(data, InMemory)
    return kernel.mode > (0 if data.is_drawn else max(data.tick, data.events.resolution))
