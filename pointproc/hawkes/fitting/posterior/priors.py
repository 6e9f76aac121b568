"""What is believed before the data.

A weight is measured by its *count*, the number of events that it is expected to cause, which is theta times its cost.
A count has no unit, and keeps its meaning when the kernel or the marks' exponent changes.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.plan import Rules, time_scales
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.marks import EXPONENT, SEARCHED_LOG_WEIGHT
from pointproc.hawkes.model.parameters import Parameter, Signed, TimeScales
from pointproc.hawkes.model.shape import Coordinates, Shape
from pointproc.utils.checks import Floats

SLOW_GAPS = 10.0  # a kernel that lasts more mean gaps than this looks ever more like the baseline, and is less likely
SLOW_WINDOWS = 10.0  # the same for a baseline that takes more windows than this to fade
SLOWNESS_POWER = 2  # of the rate, by which the prior falls beyond that
MARK_LOG_RATIO = 5.0  # the prior's standard deviation for the log ratio of the heaviest event's weight to the lightest
BEYOND_ESTIMATE = 3.0  # on the search's scale: how far the prior reaches past an estimate outside its usual range
MOST_SPREAD = 2.0  # of the normal law that stands in for a flat prior on a logarithm

SPIKE_CHANCE = 1 / 3  # that one of a few weights is 0
LOG_LEVELS = (-6.0, 2.0)  # the range of `SharedLevel`
LEAST_GUESSED_LEVEL = 0.1
LEAST_SEEN = 1e-9  # share of a source's children; less would only overflow

FEWEST_LEARNED = 25  # weights that may be 0, from which their prior is learned
MOST_LEARNED = 20_000  # of them are enough to learn it
LARGEST_SHARE = 1 / 3  # of a target's events: the mean of the widest slab
SLAB_RATIO = 3.0  # between the means of neighbouring slabs
CLEAR_SCORE = 2.0  # standard errors above 0, at which a weight feels half of its slab's pull
EM_STEPS = 100


@dataclass(frozen=True, eq=False)
class ShapePrior:
    """Flat on the search's scale from `low` to `high`, but for slow time scales and extreme exponents of marks."""

    coordinates: Coordinates
    estimate: Floats
    low: Floats
    high: Floats
    slow: Floats  # where a time scale begins to be slow
    faster: Floats  # the sign of a step towards a faster kernel; 0 for what is no time scale
    normal_precision: Floats  # of a normal factor about 0
    spread: Floats  # the standard deviation of a normal law that is about as wide

    @classmethod
    def of(cls, fit: Fit, data: Data) -> Self:
        """For all the values of the shape that are not fixed."""
        shape, scales = fit.process.shape, time_scales(data)
        coordinates = Coordinates(shape, _movable(fit))
        event_rate = data.counts.sum() / data.outline.watched.length
        slow, faster, precision, low, high = np.zeros((5, coordinates.size))
        most_spread = np.full(coordinates.size, MOST_SPREAD)
        for name, place in coordinates.places.items():
            parameter = shape.parameters[name]
            usual = _usual_range(parameter, scales)
            if parameter.is_time_scale:
                slow_rate = event_rate / SLOW_GAPS if name in shape.kernel.values else 1 / (SLOW_WINDOWS * scales.span)
                slow[place] = parameter.to_search(np.asarray(parameter.start_at(slow_rate)))
                faster[place] = np.sign(parameter.start_at(2 * slow_rate) - parameter.start_at(slow_rate))
            if parameter is EXPONENT and shape.marks is not None:
                sizes = shape.marks.sizes(data.extreme_marks())
                precision[place] = (np.ptp(sizes) / MARK_LOG_RATIO) ** 2
                usual = np.array([-1, 1]) * SEARCHED_LOG_WEIGHT / (np.abs(sizes).max() or 1)
            if isinstance(parameter, Signed) and not np.ndim(shape.values[name]):  # its scale is its own
                most_spread[place] = np.inf
            most_spread[place] = parameter.spread or most_spread[place]
            low[place], high[place] = _support(parameter, shape, fit.rules, usual)
        spread = np.minimum((12 / (high - low) ** 2 + precision) ** -0.5, most_spread)
        estimate = np.clip(coordinates.to_search(shape.values), low, high)  # which only rounding puts outside
        return cls(coordinates, estimate, low, high, slow, faster, precision, spread)

    def log_density(self, points: Floats) -> Floats:
        """At each row, but for a constant."""
        slowness = np.logaddexp(0, self.faster * (self.slow - points))
        density = -(SLOWNESS_POWER * slowness + self.normal_precision * points**2 / 2).sum(axis=1)
        return np.where(((self.low <= points) & (points <= self.high)).all(axis=1), density, -np.inf)

    @property
    def likeliest(self) -> Floats:
        """About the nearest point to the estimate that the prior has nothing against."""
        is_slow = self.faster * (self.slow - self.estimate) > 0
        point = np.where(is_slow, self.slow, np.where(self.normal_precision > 0, 0, self.estimate))
        return np.clip(point, self.low, self.high)

    def folded(self, points: Floats) -> Floats:
        """The points, mirrored at the bounds until they lie within them."""
        width = self.high - self.low
        return np.asarray(self.high - np.abs((points - self.low) % (2 * width) - width))

    def values(self, points: Floats) -> dict[str, Floats]:
        """Points [draw, coordinate] as values [draw, ...] by name."""
        coordinates = self.coordinates
        return {
            name: coordinates.parameters[name]
            .from_search(points[:, place])
            .reshape(len(points), *coordinates.shapes[name])
            for name, place in coordinates.places.items()
        }


def can_excite(fit: Fit) -> bool:
    """Whether the fit's bounds leave room for any influence."""
    return bool(np.any(np.asarray(fit.rules.bounds["influence"][1]) > 0))


def _movable(fit: Fit) -> list[str]:
    shape = fit.process.shape
    names = shape.values if can_excite(fit) else shape.baseline.values
    return [name for name in names if np.size(shape.values[name]) and np.less(*fit.rules.bounds[name]).all()]


def _usual_range(parameter: Parameter, scales: TimeScales) -> Floats:
    ends = np.array(parameter.bounds(scales), dtype=float)
    return parameter.to_search(np.maximum(ends, parameter.least))


def _support(parameter: Parameter, shape: Shape, rules: Rules, usual: Floats) -> tuple[Floats, Floats]:
    """The fit's bounds on the search's scale; where a user lifted one, about the usual range."""
    estimate = parameter.to_search(np.asarray(shape.values[parameter.name]))
    low, high = (parameter.to_search(np.asarray(end, dtype=float)) for end in rules.bounds[parameter.name])
    usual_low, usual_high = np.nan_to_num(usual, neginf=-Parameter.high, posinf=Parameter.high)
    return (
        np.maximum(low, np.minimum(usual_low, estimate - BEYOND_ESTIMATE)),
        np.minimum(high, np.maximum(usual_high, estimate + BEYOND_ESTIMATE)),
    )


class WeightPrior(NamedTuple):
    """For each entry of theta: a mass at a count of 0, the *spike*, and the density `exp(-tilt * count)` above it.

    Without spikes, every pair that has no influence would add a little to the branching ratio.
    """

    log_spike: Floats
    tilt: Floats


def may_be_absent(layout: Layout, rules: Rules) -> NDArray[np.bool_]:
    """The entries of theta that get a spike: all free influence, but for a type's only weight on itself."""
    low, high = rules.limits(layout)
    is_one_of_many = (layout.sources != layout.targets) | (layout.n_slots > 1)
    return np.asarray((layout.pack(0, is_one_of_many) > 0) & (low == 0) & (high > 0))


def seen_shares(fit: Fit, data: Data, cost: Floats) -> Floats:
    """For each entry of theta, about the share of its source's children that would come within the windows.

    A slab's mean count shrinks by this. Else a source whose only event comes at the very end could have any influence.
    """
    layout, marks = fit.process.layout, fit.process.shape.marks
    typical_weight = 1.0 if marks is None else np.median(marks.weights(data.some_marks()))
    whole = layout.pack(0, typical_weight * data.counts[layout.sources])
    return np.maximum(np.divide(cost, whole, out=np.ones(len(cost)), where=cost < whole), LEAST_SEEN)


@dataclass(frozen=True, eq=False)
class SharedLevel:
    """The prior of a few weights. Their slabs are exponential, with means in proportion to one unknown *level*.

    The level is the share of events that the prior expects to be children, and its own prior is flat. So the
    branching ratio's is too, however many weights there are; flat priors on each would push it up. A lone weight
    needs no level, and is flat.
    """

    unit_means: Floats  # of each entry's slab at a level of 1; infinite where the prior is flat
    has_spike: NDArray[np.bool_]
    log_estimate: float

    @classmethod
    def of(cls, fit: Fit, data: Data, cost: Floats) -> Self:
        layout, counts, (low, high) = fit.process.layout, data.counts, fit.rules.limits(fit.process.layout)
        is_slab = (layout.pack(0, 1) > 0) & (low < high) & (cost > 0)
        is_slab &= np.count_nonzero(is_slab) > 1
        has_spike = is_slab & may_be_absent(layout, fit.rules)
        n_expected = np.bincount(layout.row_targets, is_slab - SPIKE_CHANCE * has_spike, layout.n_types)
        means = ((counts + 1) / np.maximum(n_expected, 1))[layout.row_targets] * seen_shares(fit, data, cost)
        share = (fit.process.theta * cost)[is_slab].sum() / counts.sum()
        return cls(np.where(is_slab, means, np.inf), has_spike, math.log(max(share, LEAST_GUESSED_LEVEL)))

    @property
    def n_weights(self) -> int:
        return int(np.count_nonzero(self.unit_means < np.inf))

    def at(self, log_levels: Floats | float) -> WeightPrior:
        """[..., entry of theta]"""
        means = np.multiply.outer(np.exp(log_levels), self.unit_means)
        log_spike = np.log(means * SPIKE_CHANCE / (1 - SPIKE_CHANCE))
        return WeightPrior(np.where(self.has_spike, log_spike, -np.inf), 1 / means)

    def log_density(self, log_levels: Floats) -> Floats:
        """Of a flat level, with the factor that gives each weight's prior the same mass at every level."""
        density = (1 - self.n_weights) * log_levels
        return np.where((LOG_LEVELS[0] <= log_levels) & (log_levels <= LOG_LEVELS[1]), density, -np.inf)


def log_slab(slope: Floats, curvature: Floats) -> Floats:
    """The logarithm of the integral of `exp(slope * x - curvature * x^2 / 2)` over x > 0."""
    from scipy.special import erfcx

    scaled = slope / np.sqrt(2 * curvature)
    bounded = np.minimum(scaled, 10)  # beyond, erfcx(-x) is 2 exp(x^2) to the last digit, and soon overflows
    return np.asarray(np.log(erfcx(-bounded) * np.sqrt(np.pi / 2 / curvature)) + (scaled**2 - bounded**2))


def learned_prior(slope: Floats, curvature: Floats, totals: Floats, n_sources: float) -> tuple[WeightPrior, Floats]:
    """The prior of many weights by empirical Bayes, and each one's log odds of not being 0.

    A count's log-likelihood has this `slope` at 0 and this `curvature`, and its target has `totals` events. The share
    of those is 0, or comes from one of several exponential slabs, with chances that are learned (Stephens 2017,
    Biostatistics 18, 275-294). Each weight then gets the one slab that acts on it as that mixture does.
    """
    from scipy.special import logsumexp

    narrowest = min(float(np.median(curvature**-0.5 / totals)), LARGEST_SHARE / n_sources)
    shares = LARGEST_SHARE / SLAB_RATIO ** np.arange(1 + np.log(LARGEST_SHARE / narrowest) // np.log(SLAB_RATIO))
    log_tilts = -np.log(np.outer(shares, totals))
    gains = log_tilts + log_slab(slope - np.exp(log_tilts), curvature)  # [slab, weight], against a count of 0

    chances = _mixture_chances(gains[:, :: len(slope) // MOST_LEARNED + 1])
    by_slab = gains + np.log(chances[1:] / chances[0])[:, None]
    log_odds = logsumexp(by_slab, axis=0)
    tilt = np.exp((np.exp(by_slab - log_odds) * log_tilts).sum(axis=0))
    tilt = sparing_clear(tilt, slope, curvature)
    return WeightPrior(log_slab(slope - tilt, curvature) - log_odds, tilt), log_odds


def sparing_clear(tilt: Floats, slope: Floats, curvature: Floats) -> Floats:
    """Slabs can only fall, so they would pull down even weights that are all alike. A clear weight is spared that."""
    return np.asarray(tilt / (1 + np.maximum(slope, 0) ** 2 / curvature / CLEAR_SCORE**2))


def _mixture_chances(gains: Floats) -> Floats:
    """The chances of the spike and of each slab, by EM. One imagined weight in the spike and one in the slabs."""
    logs = np.vstack([np.zeros(gains.shape[1]), gains])
    likelihoods = np.exp(logs - logs.max(axis=0))
    imagined = np.r_[1, np.full(len(gains), 1 / len(gains))]
    chances = imagined / 2
    for _ in range(EM_STEPS):
        members = chances * (likelihoods @ (1 / (chances @ likelihoods))) + imagined
        chances = members / members.sum()
    return np.asarray(chances)


def without_surplus(immigrants: Floats, surplus: float) -> Floats | None:
    """Factors on rates with these mean counts that take a `surplus` of events from them, most from the smallest.

    Flat priors keep each rate's interval honest, but in a forecast of many rare types their extra events add up.
    """
    kept = immigrants.sum() - surplus
    if surplus <= 0 or not immigrants.any():
        return None
    pulls = np.geomspace(1e-3, 1e3, 200) * max(surplus / np.count_nonzero(immigrants), 1)
    totals = [(immigrants**2 / (immigrants + pull)).sum() for pull in pulls]
    pull = np.interp(-max(kept, 1), np.negative(totals), pulls)
    return np.where(immigrants > 0, immigrants / (immigrants + pull), 1)
