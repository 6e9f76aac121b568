"""The law of future marks: the observed ones up to a threshold, and an exponential tail in their sizes beyond it.

A size is a magnitude, for which that is Gutenberg and Richter's law; or the logarithm of a count, for which it is
Pareto's. The threshold is the lowest from which the slope stays the same, so that the small events which a catalogue
misses do not bend it. Where no slope holds, only the records come from the tail.

References
----------
K. Aki (1965). Maximum likelihood estimate of b in the formula log N = a - bM and its confidence limits. Bulletin of
the Earthquake Research Institute 43, 237-239.
A. Cao and S. S. Gao (2002). Temporal variation of seismic b-values beneath northeastern Japan island arc. Geophysical
Research Letters 29(9).
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pointproc.hawkes.likelihood import subsample
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.mark_laws import Empirical, GutenbergRichter, Pareto, Tailed
from pointproc.hawkes.model.marks import Marks
from pointproc.utils.checks import Floats

LEAST_VALUES = 4  # distinct ones, for a slope
LEAST_TAIL = 25  # marks above a threshold, if there are so many
CEILING = 6  # marks that share the largest value: it is then the end of their scale, as for five stars
TAIL_RATIO = math.sqrt(2)  # between the numbers of marks above neighbouring thresholds
SAME_SLOPE = 3.0  # standard errors
MARGIN = 2  # thresholds above the first that passes, since a slight bend passes too
MOST_MISSING = 5.0  # marks that a slope may expect above the largest; seeing none has a chance under 1%
RARITY = 100  # the upper limit is passed once in so many data sets like this one
MOST_FACTOR = 100  # from the largest count to the limit, since real counts end long before a heavy tail does
MOST_GROWTH = 2.0  # of the mean weight, through marks above the largest seen
N_LIMITS = 20  # that are tried for that
STEPS = (1.0, 0.5, 0.1, 0.01)  # to which marks are rounded
LARGEST_VALUES = 12  # that are looked at for that
ON_STEPS = 0.7  # the share of them that must be, as catalogues mix precisions


class Slope(NamedTuple):
    """The fall of the log density above one of the distinct sizes, which is the last of the body."""

    last: int
    slope: float
    start: float  # half a step of rounding above that size
    n_above: float


def future_marks(data: Data, effect: Marks) -> Empirical | Tailed:
    """From all marks, or from the sample of them that a cluster takes too."""
    marks, extremes = data.some_marks(), data.extreme_marks()
    assert marks is not None and extremes is not None
    if len(marks) > subsample.GAP_SAMPLE:
        marks = marks[subsample.gap_rows(len(marks))]
    return fit_law(marks, effect, float(extremes.max()), data.outline.n_events / len(marks))


def fit_law(marks: Floats, effect: Marks, largest: float, sampling: float = 1.0) -> Empirical | Tailed:
    """Each of the `marks` stands for `sampling` events. The `largest` may be outside them, as in a history."""
    values, counts = np.unique(marks, return_counts=True)
    scale, step = _Scale(effect.kind == "power"), _step(values)
    # Marks that are more precise than the largest would put thresholds between the steps.
    rounded = (marks / step).round() * step if step else marks
    levels, level_counts = np.unique(rounded, return_counts=True)
    is_used = levels > 0 if scale.is_logarithmic else np.ones(len(levels), dtype=bool)
    is_used[0] &= len(levels) == len(values)  # else the lowest step may be only partly filled
    if is_used.sum() < LEAST_VALUES or counts[-1] >= CEILING:
        return Empirical(values, counts)

    found = _tail(scale.size(levels[is_used]), level_counts[is_used].astype(float))
    body = Empirical(*np.unique(marks[rounded <= levels[is_used][found.last]], return_counts=True))
    share = float(found.n_above / (body.counts.sum() + found.n_above))
    seen = float(scale.size(np.array(largest)))
    least = max(seen, found.start) + 1 / max(found.slope, 2 * effect.mark_exponent)
    rare = found.start + math.log(RARITY * sampling * found.n_above) / found.slope
    if scale.is_logarithmic:
        rare = min(rare, seen + math.log(MOST_FACTOR))

    def up_to(limit: float) -> Tailed:
        return Tailed(body, scale.law(found, limit), share, step)

    # Where weights grow faster than chances fall, marks that nobody has seen would else decide the radius.
    law = up_to(least)
    as_seen = up_to(seen) if seen > found.start else body
    most_weight = MOST_GROWTH * as_seen.mean_weight(effect)
    for limit in np.linspace(least, max(rare, least), N_LIMITS)[1:]:
        higher = up_to(limit)
        if higher.mean_weight(effect) > most_weight:
            break
        law = higher
    return replace(law, tail=replace(law.tail, maximum=_tidy(law.maximum, step)))


@dataclass(frozen=True)
class _Scale:
    """On which the tail is exponential."""

    is_logarithmic: bool

    def size(self, marks: Floats) -> Floats:
        return np.log(marks) if self.is_logarithmic else marks

    def law(self, tail: Slope, limit: float) -> GutenbergRichter | Pareto:
        if self.is_logarithmic:
            return Pareto(1 + tail.slope, math.exp(tail.start), math.exp(limit))
        return GutenbergRichter(tail.slope / math.log(10), tail.start, float(limit))


def _tail(sizes: Floats, counts: Floats) -> Slope:
    above = counts.sum() - np.cumsum(counts)
    n_thresholds = int(math.log(max(above[0] / LEAST_TAIL, 1), TAIL_RATIO)) + 1
    lasts = np.searchsorted(-above, -above[0] / TAIL_RATIO ** np.arange(n_thresholds), side="right") - 1
    slopes = [_slope(sizes, counts, int(last)) for last in np.unique(lasts)]
    for position, each in enumerate(slopes[:-1] or slopes):
        if all(_agree(each, higher) for higher in slopes[position + 1 :]):
            found = slopes[min(position + MARGIN, len(slopes) - 1)] if position else each
            if found.n_above * math.exp(-found.slope * (sizes[-1] - found.start)) < MOST_MISSING:
                return found
    # Whatever the law, the next of so many marks is a record as often as any one of them is the largest.
    top = slopes[-1]
    return Slope(len(sizes) - 1, top.slope, float(sizes[-1]) + top.start - float(sizes[top.last]), 1 / counts[-1])


def _slope(sizes: Floats, counts: Floats, last: int) -> Slope:
    """By maximum likelihood. How many marks share the threshold's size tells how coarsely they were rounded."""
    n_above, n_at = float(counts[last + 1 :].sum()), float(counts[last])
    excess = float(counts[last + 1 :] @ (sizes[last + 1 :] - sizes[last]))
    fall_in_step = math.log1p(n_at / n_above)
    slope = (n_above + n_at / 2) / excess * fall_in_step / math.sinh(fall_in_step)
    half_step = min(fall_in_step / slope, float(sizes[last + 1] - sizes[last])) / 2
    return Slope(last, slope, float(sizes[last]) + half_step, n_above)


def _agree(lower: Slope, higher: Slope) -> bool:
    error = math.sqrt(1 / higher.n_above - 1 / lower.n_above)
    return abs(math.log(higher.slope / lower.slope)) <= SAME_SLOPE * error


def _step(values: Floats) -> float:
    """The coarsest to which the largest of these distinct marks are rounded; 0 if none."""
    largest = values[-LARGEST_VALUES:]
    for step in STEPS:
        multiples = (largest / step).round()
        is_on_step = np.abs(largest / step - multiples) < 1e-3  # as they may have been single floats
        if len(np.unique(multiples[is_on_step])) > ON_STEPS * len(largest):
            return step
    return 0.0


def _tidy(limit: float, step: float) -> float:
    """Rounded up to a step."""
    return math.ceil(limit / step) / (1 / step) if step else limit
