"""What a richer kernel must gain, in nats, to be chosen."""

import numpy as np
from numpy.typing import NDArray

from pointproc.events.outline import Outline
from pointproc.hawkes.model.layout import Layout
from pointproc.utils.checks import Floats

SLOWEST_KERNEL = 1 / 20  # of the time watched. A slower kernel counts as a trend
FEW_GAPS = 5  # a kernel that is over within so many mean gaps is no trend, however short the window
ENOUGH_EVENTS = 10
SCAN_PRICE = 2.0  # for the best of all time scales
MARKS_PRICE = 1.0  # for the best of all exponents
TREND_PRICE = 8.0  # about what a trend with one term costs
TREND_LIKE = 0.2, 0.6  # shares of the time watched, between which it comes to be charged in full


def telling_pairs(layout: Layout, is_free: NDArray[np.bool_] | None, counts: Floats) -> float:
    """The number of free weights. One whose source or target has hardly any events can gain little, and counts less."""
    presence = np.minimum(counts / ENOUGH_EVENTS, 1)
    if is_free is None and layout.pair_start is None:
        return max(float(presence.sum() ** 2), 1.0)
    by_pair = presence[layout.sources] * presence[layout.targets]
    return max(float(by_pair.sum() if is_free is None else by_pair[is_free].sum()), 1.0)


def excitation_price(n_weights: float, is_scanned: bool = True, has_marks: bool = False) -> float:
    """The gain that so many weights pass on pure noise about once in two hundred fits.

    Half of the weights end at 0 and each of the others gains half a chi-square, so their gain has a mean of a quarter
    for each, and a standard deviation of 0.56 times the root of their number.
    """
    price = n_weights / 4 + 3.3 * 0.56 * float(np.sqrt(n_weights)) + 1
    return price + (SCAN_PRICE if is_scanned else 0.0) + (MARKS_PRICE if has_marks else 0.0)


def slowest_decay(watched: float, n_events: float) -> float:
    """Below this, a kernel counts as a trend in so much time with so many events."""
    return min(1 / SLOWEST_KERNEL, n_events / FEW_GAPS) / watched


def slowest_in_sequence(outline: Outline) -> float:
    """The same where each sequence has a level of its own, so that the others cannot tell a trend from its children."""
    return slowest_decay(float(np.mean(outline.ends - outline.starts)), outline.n_events / len(outline.starts))


def trend_price(cluster_time: float, watched: float) -> float:
    """For clusters that last so long that the data hold only a few, which is how any trend can be imitated."""
    first, last = TREND_LIKE
    return TREND_PRICE * float(np.clip((cluster_time / watched - first) / (last - first), 0, 1))
