"""Several draws of a process that follow one sequence together, so that forecasts carry the doubt about it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointproc.hawkes.forecasting.expectation import Course, Past, expected_descendants
from pointproc.hawkes.forecasting.unseen import through_gaps
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.posterior import EXPLOSIVE_SHARE
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Codes, Floats

MOST_WAITING = 256  # events, which the members then take in one step
TRIMMED_SHARE = 0.1  # of the expected sizes, at each end
E_FOLDINGS = (1, 2, 4, 8, 16)  # the first that bounds the estimate's growth in a forecast is doubled for the members
NEGLIGIBLE_VARIANCE = 0.002  # as a share of the variance that chance alone gives a count


class Doubt(NamedTuple):
    """What a fit leaves open. The `members` are drawn only if they are needed."""

    members: Callable[[], list[Process]]
    events_per_parameter: float


def start(process: Process, history: Timeline) -> Course:
    """A process at the end of this history."""
    past = Past(float(history.ends[0]), process.shape.kernel.longest_lag(history.span))
    course = Course(process.on_clock(history.events.clock), past, history.windows(process.shape.baseline).anchors[0])
    if history.events.gaps:
        return through_gaps(course, history)
    return course.after(past.time, history.times, history.types, history.marks)


def _level_precision(process: Process, history: Timeline) -> float:
    baseline = process.shape.baseline
    whole = history.windows(baseline)._replace(starts=history.ends - history.span)
    # Immigrants are not told from children, so a count fixes the level only as well as fewer of them would.
    telling_share = max(1 - process.spectral_radius, 0)
    return baseline.level_precision(telling_share * process.baseline, whole)


def _with_drawn_levels(members: list[Process], history: Timeline) -> Iterator[Process]:
    """Where the sequence's own level is in doubt, each member takes another quantile of its gamma law."""
    from scipy.special import gammaincinv

    chances = (np.random.default_rng(0).permutation(len(members)) + 0.5) / len(members)
    for member, chance in zip(members, chances, strict=True):
        if (precision := _level_precision(member, history)) < np.inf:
            factor = gammaincinv(precision, chance) / gammaincinv(precision, chances).mean()
            member = replace(member, theta=member.theta * member.layout.pack(factor, 1))
        yield member


class Ensemble:
    """The members' courses. New events wait in arrays of a fixed size, so that one update costs next to nothing."""

    def __init__(self, estimate: Process, doubt: Doubt, history: Timeline) -> None:
        # The variance that the parameters add to a count is about its mean over this, as a share of its own.
        self.negligible_count = NEGLIGIBLE_VARIANCE * min(
            doubt.events_per_parameter, _level_precision(estimate, history)
        )
        self._unstarted: tuple[Doubt, Timeline] | None = doubt, history
        self._courses: list[Course] = []
        self._time, self._n_waiting = float(history.ends[0]), 0
        self._times, self._marks = np.zeros((2, MOST_WAITING))
        self._types = np.zeros(MOST_WAITING, np.int32)

    def add(self, until: float, times: Floats, types: Codes, marks: Floats | None) -> None:
        """These sorted events have happened by the time `until`."""
        if self._n_waiting + len(times) > MOST_WAITING:
            self.courses()
        self._time = until
        if len(times) > MOST_WAITING:
            self._courses = [course.after(until, times, types, marks) for course in self._courses]
            return
        rows = slice(self._n_waiting, self._n_waiting + len(times))
        self._times[rows], self._types[rows], self._n_waiting = times, types, rows.stop
        if marks is not None:
            self._marks[rows] = marks

    def courses(self) -> list[Course]:
        """Brought up to date. After the first call the ensemble holds neither the history nor the fit."""
        if self._unstarted is not None:
            doubt, history = self._unstarted
            members = _with_drawn_levels(doubt.members(), history)
            self._courses, self._unstarted = [start(member, history) for member in members], None
        if self._n_waiting or self._time > self._courses[0].past.time:
            rows = slice(self._n_waiting)
            times, types, marks = self._times[rows], self._types[rows], self._marks[rows]
            self._courses = [course.after(self._time, times, types, marks) for course in self._courses]
            self._n_waiting = 0
        return self._courses


def without_runaways(courses: list[Course], estimate: Course, end: float) -> list[Course]:
    """Without those that outgrow the estimate by far before `end`, unless nearly all do.

    A spectral radius below 1 does not prevent that, if the influence varies or a power law goes on past its horizon.
    """
    limit = next((2 * each for each in E_FOLDINGS if _grows_less(estimate, end, each)), np.inf)
    kept = [course for course in courses if _grows_less(course, end, limit)]
    return kept if 1 - len(kept) / len(courses) <= EXPLOSIVE_SHARE else courses


def _grows_less(course: Course, end: float, e_foldings: float) -> bool:
    """Than by so many factors of e until `end`: children discounted at that rate do not replace their parents."""
    process, past, _ = course
    kernel, factor = process.shape.kernel, process.factors_between(past.time, end).max()
    if not process.weights.any() or factor * process.spectral_radius * kernel.lifetime_children < 1:
        return True
    discount = e_foldings / (end - past.time)
    if kernel.spline is not None:  # as if all children came after the median wait
        return bool(factor * process.spectral_radius * 0.5 ** (discount / process.overall_decay) < 1)
    rates, heights = process.heights(past.span)
    return bool(factor * process.radius_of((heights / (rates + discount)).sum(axis=0)) < 1)


def mean_descendants(courses: Sequence[Course]) -> float:
    """All the events still to come, on average over the courses that die out; infinite if too few do.

    The mean is trimmed. The size has no bound as the radius nears 1, so a plain mean would be that of one course.
    """
    sizes = np.sort([expected_descendants(*course).sum() for course in courses])
    finite = sizes[np.isfinite(sizes)]
    if 1 - len(finite) / len(sizes) > EXPLOSIVE_SHARE:
        return np.inf
    n_trimmed = int(TRIMMED_SHARE * len(finite))
    return float(finite[n_trimmed : len(finite) - n_trimmed].mean())
