"""The bank of exponentials that stands for a kernel of any shape: how it is laid out, and where it is cut back."""

import numpy as np

from pointproc.hawkes.model.kernels.exponential import rates_between
from pointproc.hawkes.model.parameters import TimeScales
from pointproc.hawkes.nonlinear.prior import Prior
from pointproc.hawkes.nonlinear.solver import Mode
from pointproc.utils.checks import Floats

RATIO = 3.0  # between neighbouring rates; a finer bank fits no better
MOST_TERMS = 14
# The slowest term's time scale is the least of three.
SLOWEST_IN_SPANS = 10  # such a term hardly fades within a sequence, so it counts the events so far
SLOWEST_IN_WATCHED = 1 / 30  # of the time watched: slower terms cannot be told from a trend
SLOWEST_IN_GAPS = 1000  # mean gaps
STEEPEST = 3.0  # a rate times the tick of rounded times: a faster term would fit only how they were spread
PRICE = 3.0  # nats of evidence that the term at either end must bring
CORE = (1 / 16, 5)  # times the rate of events: terms that stay, so that intervals tell what cannot be excluded there
SLOW = 1 / 5  # times the rate of events: below it, an idle term of the core is muted, and serves the intervals alone


def laid_out(scales: TimeScales, watched: float, event_rate: float, tick: float) -> Floats:
    """Rates over all the time scales that the data can speak about."""
    longest = min(SLOWEST_IN_SPANS * scales.span, SLOWEST_IN_WATCHED * watched, SLOWEST_IN_GAPS / event_rate)
    slowest = 1 / max(longest, min(1 / event_rate, scales.span))
    fastest = max(1 / scales.short_gap, CORE[1] * event_rate)  # the end of a long pause is sharper than any gap
    if tick:
        fastest = min(fastest, STEEPEST / tick)
        slowest = min(slowest, fastest / RATIO)
    return rates_between(slowest, fastest, max(RATIO, (fastest / slowest) ** (1 / (MOST_TERMS - 1))))


def needed(mode: Mode, event_rate: float) -> tuple[Floats, Floats, Prior]:
    """The rates that are left once the terms at the ends that bring nothing are gone, with points and a prior.

    A very slow term that only fits noise would hardly change the intensity, but would swamp the kernel's integral.
    """
    variances, rates = mode.prior.variances, mode.rates
    means, covariance = mode.points[:, :, None], mode.covariance
    first, last, n_places = 0, len(rates) - 1, variances.shape[2]

    def drop_if_idle(term: int) -> bool:
        """By the Savage-Dickey ratio. The posterior is then given that the term is 0."""
        nonlocal means, covariance
        block = slice(term * n_places, (term + 1) * n_places)
        inverse = np.linalg.inv(covariance[:, block, block])
        narrowing = np.linalg.slogdet(inverse * variances[:, term, None])[1].sum()
        if not ((means[:, block] * (inverse @ means[:, block])).sum() - narrowing) / 2 < PRICE:
            return False
        regression = covariance[:, :, block] @ inverse
        means, covariance = means - regression @ means[:, block], covariance - regression @ covariance[:, block]
        return True

    while first < last and rates[first] < SLOW * event_rate and drop_if_idle(first):
        first += 1
    first_live, first = first, min(first, int(np.searchsorted(rates, CORE[0] * event_rate)))
    while last > first_live and rates[last] > CORE[1] * event_rate and drop_if_idle(last):
        last -= 1
    heights, others = means[:, first * n_places : (last + 1) * n_places, 0], means[:, len(rates) * n_places :, 0]
    terms = slice(first, last + 1)
    return rates[terms], np.hstack([heights, others]), mode.prior.of_terms(terms, n_muted=first_live - first)
