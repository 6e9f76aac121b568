"""Rounded events as a process reads them, and the likelihood of their ticks."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from pointproc.events import Events, matching, trusted
from pointproc.hawkes.likelihood.binned import BinnedLikelihood
from pointproc.hawkes.likelihood.bins import Bins, may_be_counted
from pointproc.hawkes.likelihood.imputation import Chain, Ticked, impute, level_steepness, rates_at, steepness
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.rounded_part import part_of
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.kernels.base import Kernel, Terms
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.process import IMPUTED, SIMULTANEOUS, Process
from pointproc.utils.checks import Floats

# The steps from a level kernel to the real one, for each unit of the path. Few events need more, and can afford them.
FEWEST_STEPS, MOST_STEPS = 16, 96
STEPS_TIMES_EVENTS = 1_000_000
SWEEPS_IN_STEP = 2
FAINT, LOW_QUANTILE = 0.1, 0.1  # an event's excitation at the path's start, as a share of this quantile of the baseline
MOST_FAINTER = 1e5  # than a level kernel, since the baseline may be 0
STEPS_APART = 10  # times as far as on the rest of the path, while only the order of events matters
NODES = (np.arange(8) + 0.5) / 8  # shares of a tick, at which the baseline is averaged

# The latest draw of each `Events`, for as long as those live.
_LATEST: WeakKeyDictionary[Events, tuple[Process, Events]] = WeakKeyDictionary()


def is_imputed(process: Process, events: Events) -> bool:
    """Whether the process draws these times, because an even spread would misread them."""
    if process.rounded_times != IMPUTED or not len(events) or not events.resolution:
        return False
    tick = events.resolution * events.clock.relative_to(process.clock.completed_by(events.clock))[0]
    span = Timeline.under(process, matching.as_scored(events)).span
    return steepness(process, tick, span) > level_steepness(process)


def as_scored(process: Process, events: Events, n_jobs: int | None) -> Events:
    """The events with the times that this process takes them to have."""
    if process.rounded_times == SIMULTANEOUS:
        return events
    if not is_imputed(process, events):
        return matching.as_scored(events)
    latest = _LATEST.get(events)
    if latest is None or latest[0] is not process:
        latest = _LATEST[events] = process, drawn(process, events, n_jobs)
    return latest[1]


def drawn(process: Process, events: Events, n_jobs: int | None) -> Events:
    """The events in the process' unit, each at a reproducible draw of its time within its tick."""
    ticked = Ticked.of(_matched(process, events))
    chain = impute(process, ticked, n_jobs)
    return trusted.moved(ticked.timeline.events, chain.rows, chain.times)


def as_history(process: Process, events: Events, n_jobs: int | None) -> Events:
    """As `as_scored`, but no event passes the end of its window, since a forecast starts there."""
    read = as_scored(process, events, n_jobs)
    if read is events:
        return events
    return matching.within_windows(read, events.ends if read.clock == events.clock else _matched(process, events).ends)


def _matched(process: Process, events: Events) -> Events:
    return matching.for_model(events, process.clock, process.type_labels, keep_origin=True)


def as_counts(process: Process, events: Events) -> Bins | None:
    """The events' bins, if the process reads them as counts."""
    may_count = events.resolution and process.rounded_times == IMPUTED and may_be_counted(process.shape)
    return Bins.of(_matched(process, events)) if may_count else None


def log_likelihood(process: Process, events: Events, n_jobs: int | None) -> float:
    """Of the events as they were recorded. For rounded times it is the mean of the likelihood over their ticks.

    The likelihood of drawn times would not do: it rewards a sharp kernel for detail that the kernel itself made up.
    """
    if (bins := as_counts(process, events)) is not None:
        return BinnedLikelihood(bins, process.layout, process.shape).value(process.theta)
    if not is_imputed(process, events):
        return _value(process, Timeline.under(process, as_scored(process, events, n_jobs)), n_jobs)
    part = part_of(_matched(process, events))
    of_spread = _value(process, Timeline.under(process, matching.as_scored(events)), n_jobs)
    return over_ticks(process, part, of_spread, len(events), n_jobs)


def over_ticks(process: Process, part: Ticked, of_spread: float, n_events: int, n_jobs: int | None) -> float:
    """The log-likelihood of the ticks of all events, from a part of them and from that of all their spread times."""
    path = _along_path if process.shape.kernel.spline is None else _from_no_excitation
    found, share = path(process, part, n_jobs), part.timeline.counts.sum() / n_events
    if share == 1 or of_spread == -np.inf:
        return float(found / share)
    return float(of_spread + (found - _value(process, part.timeline, n_jobs)) / share)


def _along_path(process: Process, ticked: Ticked, n_jobs: int | None) -> float:
    """By path sampling (Gelman and Meng 1998), from a kernel so slowed that an even spread is right.

    The log-likelihood of the ticks changes along the path as that of drawn times does, on average.
    """
    speeds = _speeds(process, ticked, n_jobs)

    def slowed(speed: float) -> Process:
        return replace(process, shape=replace(process.shape, kernel=Slowed(process.shape.kernel, speed)))

    chain, total = Chain(ticked, n_jobs), _under_level_kernel(slowed(speeds[0]), ticked, n_jobs)
    for slower, faster in pairwise(speeds):
        if total == -np.inf:
            break
        chain.advance(slowed(math.sqrt(slower * faster)), SWEEPS_IN_STEP)
        timeline = chain.timeline()
        total += _value(slowed(faster), timeline, n_jobs) - _value(slowed(slower), timeline, n_jobs)
    return total


def _from_no_excitation(process: Process, ticked: Ticked, n_jobs: int | None) -> float:
    """The same along a straight line in theta. A delay that was slowed would miss its peak."""
    layout, counts = process.layout, ticked.timeline.counts
    exposures = Likelihood(ticked.timeline, layout, process.shape, n_jobs).cost[layout.baseline_index].sum(axis=0)
    flat = layout.pack(np.divide(counts, exposures, out=np.zeros(len(counts)), where=exposures > 0), 0)
    n_steps = math.ceil(_step_density(ticked) * math.asinh(math.sqrt(ticked.steepness(process))))
    shares = np.sin(np.linspace(0, np.pi / 2, n_steps + 1)) ** 2  # closer at the ends, where some rates are near 0

    chain, total = Chain(ticked, n_jobs), _under_level_kernel(replace(process, theta=flat), ticked, n_jobs)
    for before, after in pairwise(flat + share * (process.theta - flat) for share in shares):
        if total == -np.inf:
            break
        chain.advance(replace(process, theta=(before + after) / 2), SWEEPS_IN_STEP)
        likelihood = Likelihood(chain.timeline(), layout, process.shape, n_jobs)
        total += likelihood.value(after) - likelihood.value(before)
    return total


def _step_density(ticked: Ticked) -> float:
    return float(np.clip(STEPS_TIMES_EVENTS / len(ticked.keys), FEWEST_STEPS, MOST_STEPS))


def _speeds(process: Process, ticked: Ticked, n_jobs: int | None) -> Floats:
    """The path, as shares of the kernel's speed."""
    steep, density = ticked.steepness(process), _step_density(ticked)
    # Rounding hides little below a steepness of 1, so the path runs in the root up to there, and then in the logarithm.
    first, last = (math.asinh(math.sqrt(each)) for each in (min(level_steepness(process), steep), steep))
    speeds: Floats = np.sinh(np.linspace(first, last, math.ceil((last - first) * density) + 1)) ** 2 / steep
    if process.layout.n_types == 1 and process.shape.marks is None:
        return speeds

    # Among unlike events even a level kernel favours some orders, until it is faint beside the baseline.
    likelihood = Likelihood(ticked.timeline, process.layout, process.shape, n_jobs)
    weight = 1.0 if likelihood.weights is None else likelihood.weights.mean()
    jump = speeds[0] * weight * np.abs(process.heights(likelihood.span)[1]).sum(axis=0).max()
    baseline = np.quantile(likelihood.background(process.theta), LOW_QUANTILE)
    reach = math.log(max(jump / max(FAINT * baseline, jump / MOST_FAINTER), 1)) if jump else 0.0
    fainter = np.exp(np.linspace(-reach, 0, math.ceil(reach * density / STEPS_APART), endpoint=False))
    return np.asarray(np.r_[speeds[0] * fainter, speeds])


def _under_level_kernel(process: Process, ticked: Ticked, n_jobs: int | None) -> float:
    """Only the baseline then varies within a tick, so each event's intensity takes its mean."""
    timeline, baseline = ticked.timeline, process.shape.baseline
    likelihood = Likelihood(timeline, process.layout, process.shape, n_jobs)
    value = likelihood.value(process.theta)
    if baseline.is_constant or value == -np.inf:
        return value
    means = np.mean([rates_at(process, ticked.baseline_at(baseline, share), timeline.types) for share in NODES], axis=0)
    gains = (means - likelihood.background(process.theta)) / likelihood.intensities(process.theta)
    gains = gains if timeline.scored is None else gains[timeline.scored]
    return value + float(np.log1p(gains[gains > -1]).sum())


def _value(process: Process, timeline: Timeline, n_jobs: int | None) -> float:
    return Likelihood(timeline, process.layout, process.shape, n_jobs).value(process.theta)


@dataclass(frozen=True, eq=False)
class Slowed(Kernel):
    """Another kernel, run at this share of its speed."""

    kernel: Kernel
    speed: float

    @property
    def owner(self) -> str:
        return self.kernel.owner

    def terms(self, span: float) -> Terms:
        return Terms(*(self.speed * each for each in self.kernel.as_arrays(span)))

    def mixture(self, layout: Layout, span: float) -> Terms:
        return Terms(*(self.speed * each for each in self.kernel.mixture(layout, span)))
