"""Kernels richer than one exponential, tried only where a cheap test calls for them."""

import numpy as np

from pointproc.hawkes.fitting.ending import judge
from pointproc.hawkes.fitting.selection.candidates import Candidate, Fitter
from pointproc.hawkes.fitting.selection.probes import Probes
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.kernels.exponential import Exponential, Free, rates_between
from pointproc.hawkes.model.kernels.power_law import PowerLaw
from pointproc.utils.checks import Floats

NEIGHBOUR = 1.25  # times the fitted decay: a kernel whose difference from it stands for a change of the decay
OTHER_SCALES = np.array([1 / 64, 1 / 8, 6])  # times the fitted decay
CALLS_FOR_MORE = 2.3  # a z-score, a little below what a further parameter needs to earn its price
FURTHER_RATIO = 6.0  # between the time scales at which a sum is tested
FAR_APART = 12.0  # the ratio of two decays between which a power law would leave a trace that the test finds
PLAIN_GAIN = 50.0  # nats of a second decay, from which on the test for a third has that power
DECISIVE = 10.0  # nats by which a subsample must prefer the power law, for no sum to be fitted to all the data


def tested_rates(fitter: Fitter, candidate: Candidate) -> Floats:
    """Decays whose kernels span the changes of the fitted one, and then those at which a further one is tested."""
    decays = candidate.solution.shape.kernel.terms(fitter.scales.span).rates
    slowest = fitter.slowest_rate(candidate.background)
    if len(decays) == 1:
        others = np.unique(np.maximum(decays * OTHER_SCALES, slowest))
    else:
        others = rates_between(slowest, max(1 / fitter.scales.short_gap, decays.max()), FURTHER_RATIO)
    is_new = np.abs(np.log(np.divide.outer(others, decays))).min(axis=1) > np.log(2)
    return np.concatenate([decays * NEIGHBOUR, decays[:-1], others[is_new]])


def calls_for_more(candidate: Candidate, probes: Probes) -> bool:
    """Given probes at the `tested_rates`."""
    return bool(probes.process.weights.any() and np.any(z_scores(candidate, probes) > CALLS_FOR_MORE))


def z_scores(candidate: Candidate, probes: Probes) -> Floats:
    """Of a further exponential at each of the `tested_rates` that is new."""
    n_nuisances = 2 * candidate.plan.layout.n_slots - 1
    fitted_scores = (0.0, 0.0) if candidate.shrunk is None else candidate.shrunk.scores
    return probes.z_scores(n_nuisances, fitted_scores)


def richer(fitter: Fitter, simple: Candidate, with_sums: bool) -> list[Candidate]:
    """The power law and ever longer sums, as far as the user's bounds suit them and a subsample speaks for them."""
    bounded = set(fitter.options.bounds or ())
    power_law, two = PowerLaw(horizon=fitter.options.horizon), Exponential(n_components=2)
    has_decay_bound, has_power_bound = (bool(bounded & set(kernel.values)) for kernel in (two, power_law))
    try_power_law = has_power_bound or not has_decay_bound
    # A bound of the influence would hold for each component, and not for their sum.
    try_sums = with_sums and not has_decay_bound and "influence" not in bounded

    found = [fitter.fit(two, simple.background)] if try_sums else []
    if found and _are_two_scales(fitter, simple, found[0]):
        return found
    if try_power_law and try_sums:
        try_power_law, try_sums = _screened(fitter, simple, power_law, two)
    if try_power_law:
        found.insert(0, fitter.fit(power_law, simple.background))

    previous = simple
    for kernel in (Exponential(n_components=3), Free()) if try_sums else ():
        last = found[-1]
        gain, deficit = last.score - previous.score, max(each.score for each in found) - last.score
        if gain < deficit or not _lacks_a_scale(fitter, last):
            break
        found.append(fitter.fit(kernel, simple.background))
        previous = last
    return [each for each in found if not judge(each.solution, each.plan).problem]


def _lacks_a_scale(fitter: Fitter, candidate: Candidate) -> bool:
    probes = Probes.of(fitter.data, candidate.plan, fitter.process(candidate), tested_rates(fitter, candidate))
    return calls_for_more(candidate, probes)


def _are_two_scales(fitter: Fitter, simple: Candidate, two: Candidate) -> bool:
    """Whether the lags are plainly on two scales with nothing between them, where a power law would have its mass."""
    if two.score < simple.score + PLAIN_GAIN or judge(two.solution, two.plan).problem:
        return False
    decays = two.solution.shape.kernel.terms(fitter.scales.span).rates
    return bool(decays.max() > FAR_APART * decays.min()) and not _lacks_a_scale(fitter, two)


def _screened(fitter: Fitter, simple: Candidate, power_law: Kernel, two: Kernel) -> tuple[bool, bool]:
    """Whether the power law is worth a fit of large data, and whether longer sums are."""
    part = fitter.data.subsample(simple.plan.layout)
    if part is None:
        return True, True
    on_part = fitter.on_part(part)
    kernels = (simple.kernel, two, power_law)
    of_one, of_two, of_power_law = (on_part.fit(kernel, simple.background).score for kernel in kernels)
    if of_power_law < max(of_one, of_two):
        return False, True
    return True, of_power_law <= of_two + DECISIVE


def without_idle_slow_components(fitter: Fitter, free: Candidate) -> Candidate:
    """A free kernel cut off where its slower weights, which count any drift as children, do not earn their price."""
    if not free.kernel.chooses_its_grid or free.shrunk is not None:  # a prior does the same
        return free

    def score(candidate: Candidate) -> float:
        n_positive = np.count_nonzero(candidate.solution.theta[candidate.plan.layout.weight_index])
        return candidate.solution.value - fitter.unit_price * n_positive

    decays, best = free.solution.shape.kernel.terms(fitter.scales.span).rates, free
    has_weight = free.solution.theta[free.plan.layout.weight_index][:-1].any(axis=1)
    for slowest in np.flatnonzero(has_weight):
        shorter = fitter.fit(Free(decays[slowest + 1 :]), free.background)
        if score(shorter) < score(best) - DECISIVE:
            break
        best = max(best, shorter, key=score)
    return best
