"""What the past leaves behind, and the exact expected counts that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pointproc.hawkes.forecasting.recent import Recent
from pointproc.hawkes.forecasting.renewal import Renewal
from pointproc.hawkes.likelihood.state import left_at
from pointproc.hawkes.model.baselines.base import Anchor
from pointproc.hawkes.model.process import Process
from pointproc.utils import blas
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from pointproc.hawkes.forecasting.propagation import Equations

MOST_DENSE = 4000  # types for which the final size is solved with a dense matrix
MOST_DENSE_WORK = 200_000_000  # for the mean of several courses, in cubes of their equations: about a third of a second
EXPONENTIAL_OVERHEAD = 20_000  # of one matrix exponential, in the same measure
MOST_TYPES_APART = 8  # for which courses that cannot be followed at once are quick to follow one by one
E_FOLDINGS = (2, 14, 100, 700)  # bounds on the growth within a forecast; a float overflows soon after the last
NO_EVENTS = Recent()


@dataclass(frozen=True, eq=False)
class Past:
    """One sequence up to `time`, in a form whose size does not grow with it.

    `state[term, cell]` sums weight * exp(-rate * lag) over its events; None if there were none. A cell is a
    source type, or a pair if pairs have rates of their own. `span` is the longest lag that the kernel must serve.
    A kernel that is a spline has no state, and keeps the `recent` events instead.
    """

    time: float
    span: float
    state: Floats | None = None
    recent: Recent = NO_EVENTS

    def after(self, process: Process, time: float, times: Floats, types: Codes, weights: Floats | None) -> "Past":
        """The past at a later `time`, with these sorted events added."""
        layout, kernel = process.layout, process.shape.kernel
        if kernel.spline is not None:
            return Past(time, self.span, recent=self.recent.after(time - kernel.spline.reach, times, types, weights))
        rates = kernel.mixture(layout, self.span)[0]
        state = left_at(time, times, types, weights, layout, rates, by_pair=kernel.owner != "shared")[:, 0]
        if self.state is not None:
            state += self.state * np.exp(-rates * (time - self.time))
        return Past(time, self.span, state)

    def excitation(self, process: Process, time: float) -> Floats:
        """By type, what the past adds to the intensity now or at a later time."""
        if (spline := process.shape.kernel.spline) is not None:
            return np.asarray(np.maximum(self.recent.sums(process, spline, np.array([time]))[0], 0))
        rates, levels = self.levels(process)
        by_pair = (levels * np.exp(-rates * (time - self.time))).sum(axis=0)
        return np.asarray(np.bincount(process.layout.targets, by_pair, process.layout.n_types), dtype=float)

    def children_to_come(self, process: Process) -> Floats:
        """By type, the children that past events are still to have."""
        layout, kernel = process.layout, process.shape.kernel
        if kernel.spline is not None:
            return np.asarray(self.recent.sums(process, kernel.spline.remainder, np.array([self.time]))[0])
        rates, levels = self.levels(process)
        children = (levels / rates).sum(axis=0)  # each term integrates to its present level over its rate
        if self.state is not None and (tail := kernel.mass_beyond_terms(self.span)):
            # The slowest term has hardly faded, so its state is the total weight of the past events.
            children += process.weights[0] * self.state[0, layout.sources] * tail
        return np.asarray(np.bincount(layout.targets, children, layout.n_types), dtype=float)

    def levels(self, process: Process) -> tuple[Floats, Floats]:
        """Rates, and what the past adds to the intensity now; each [term, pair]."""
        rates, heights = process.heights(self.span)
        if self.state is None:
            return rates, 0 * heights
        return rates, heights * (
            self.state if process.shape.kernel.owner != "shared" else self.state[:, process.layout.sources]
        )


class Course(NamedTuple):
    """A process part of the way through one sequence."""

    process: Process
    past: Past
    anchor: Anchor

    def after(self, until: float, times: Floats, types: Codes, marks: Floats | None) -> "Course":
        """At a later time, with these sorted events added."""
        scaling = self.process.shape.marks
        weights = None if scaling is None or not len(times) else scaling.weights(marks)
        if (varying := self.process.shape.varying) is not None:
            weights = varying.at(times) * (1.0 if weights is None else weights)
        return Course(self.process, self.past.after(self.process, until, times, types, weights), self.anchor)


class _System(NamedTuple):
    """The linear equations for the expected x = [state, baseline, counts].

    Each entry fades, and gains from the intensity of the type that drives it. The baseline gains nothing.
    """

    fading: Floats
    gains: Floats
    drivers: Ints
    intensity: tuple[Floats, tuple[Ints, Ints]]  # the entries of a matrix [type, entry of x], and their places

    @classmethod
    def of(cls, process: Process, span: float, factor: float = 1.0) -> "_System":
        """While new events have this `factor` on their influence."""
        layout, kernel, n = process.layout, process.shape.kernel, process.layout.n_types
        rates, heights = process.heights(span)
        types = np.arange(n)
        if kernel.owner == "shared":
            cell_rates = kernel.mixture(layout, span).rates.repeat(n, axis=1)
            cell_sources, cell_of_pair = types, layout.sources.astype(np.int64)
        else:
            cell_rates, cell_sources, cell_of_pair = rates, layout.sources.astype(np.int64), np.arange(layout.n_pairs)
        size = cell_rates.size
        terms, pairs = np.nonzero(heights)
        cells = terms * len(cell_sources) + cell_of_pair[pairs]
        places = np.concatenate([layout.targets[pairs], types]), np.concatenate([cells, size + types])
        return cls(
            fading=np.concatenate([cell_rates.ravel(), np.full(n, process.shape.baseline.fade), np.zeros(n)]),
            gains=np.repeat([factor * process.mean_weight, 0.0, 1.0], [size, n, n]),
            drivers=np.concatenate([*[cell_sources] * len(rates), types, types]),
            intensity=(np.concatenate([heights[terms, pairs], np.ones(n)]), places),
        )

    def sparse(self, n_types: int) -> "Equations":
        from scipy import sparse

        from pointproc.hawkes.forecasting.propagation import Equations

        size, growing = len(self.fading), np.flatnonzero(self.gains)
        feedback = sparse.csr_array((self.gains[growing], (growing, self.drivers[growing])), shape=(size, n_types))
        return Equations(self.fading, sparse.csr_array(self.intensity, shape=(n_types, size)), feedback)

    def dense(self, n_types: int) -> Floats:
        intensity = np.zeros((n_types, len(self.fading)))
        np.add.at(intensity, self.intensity[1], self.intensity[0])
        return np.asarray(self.gains[:, None] * intensity[self.drivers] - np.diag(self.fading))


def _growth_rate(process: Process, span: float, factor: float, length: float) -> float:
    """A rate that the expected intensity does not outgrow; infinite if it overflows within this length of time."""
    if not process.weights.any() or factor * process.spectral_radius * process.shape.kernel.lifetime_children < 1:
        return 0.0
    rates, heights = process.heights(span)
    for e_foldings in E_FOLDINGS:
        # Children who are discounted at the rate of growth just replace their parents.
        discounted = (heights / (rates + e_foldings / length)).sum(axis=0)
        if factor * process.radius_of(discounted) <= 1:
            return e_foldings / length
    return np.inf


def _stops(courses: Sequence[Course], ends: Floats) -> Floats:
    """Times from now to the last of the `ends`, between which every baseline and influence keeps its form."""
    now = courses[0].past.time
    breaks = np.concatenate([process.shape.baseline.breaks(now, ends[-1], anchor) for process, _, anchor in courses])
    if (varying := courses[0].process.shape.varying) is not None:
        breaks = np.concatenate([breaks, varying.changes])
    return np.unique(np.concatenate([[now], ends, breaks[(breaks > now) & (breaks < ends[-1])]]))


def expected_counts(process: Process, past: Past, ends: Floats, anchor: Anchor) -> Floats:
    """[bin, type]: the expected events from `past.time` to the first of `ends`, and from each to the next."""
    from pointproc.hawkes.forecasting import propagation

    n, baseline = process.layout.n_types, process.shape.baseline
    if not np.isfinite(process.mean_weight):
        raise InputError("Under this mark_law an event's mean weight is infinite, and so is the expected count.")
    if (spline := process.shape.kernel.spline) is not None:
        return Renewal(process, spline, past.recent, past.time, anchor).expected_counts(ends)

    stops, varying = _stops([Course(process, past, anchor)], ends), process.shape.varying
    lengths, bins = propagation.rounded_lengths(stops), np.searchsorted(ends, stops[1:])
    backgrounds = baseline.stretch_rates(process.baseline, stops, anchor)

    factors = np.ones(len(lengths)) if varying is None else varying.at((stops[:-1] + stops[1:]) / 2)

    state, counts = None if past.state is None else past.state.ravel(), np.zeros((len(ends), n))
    for factor, alike in groupby(range(len(lengths)), factors.__getitem__):
        stretches = list(alike)
        growth_rate = _growth_rate(process, past.span, factor, lengths[stretches].sum())
        if growth_rate == np.inf:
            counts[bins[stretches[0]] :] = np.inf
            break
        equations = _System.of(process, past.span, factor).sparse(n)
        step_over = propagation.steps(equations, lengths[stretches], growth_rate)
        state = np.zeros(len(equations.fading) - 2 * n) if state is None else state
        with np.errstate(over="ignore", invalid="ignore"):
            for stretch in stretches:
                x = step_over(lengths[stretch])(np.concatenate([state, backgrounds[stretch], np.zeros(n)]))
                state = x[: -2 * n]
                counts[bins[stretch]] += x[-n:]
    return np.maximum(counts, 0)


def mean_counts(courses: Sequence[Course], ends: Floats) -> Floats | None:
    """The mean of the courses' `expected_counts`, if possible all followed at once. None if that would take long."""
    from scipy.linalg import expm

    from pointproc.hawkes.forecasting import propagation

    blas.notice_scipy()
    factors = [process.factors_between(past.time, ends[-1]) for process, past, _ in courses]
    if len(factors[0]) > 1 or any(course.process.shape.kernel.spline is not None for course in courses):
        if courses[0].process.layout.n_types > MOST_TYPES_APART:
            return None
        return np.asarray(np.mean([expected_counts(each, past, ends, at) for each, past, at in courses], axis=0))
    n, stops = courses[0].process.layout.n_types, _stops(courses, ends)
    lengths, kinds = np.unique(propagation.rounded_lengths(stops), return_inverse=True)
    systems = [
        _System.of(process, past.span, each[0]) for (process, past, _), each in zip(courses, factors, strict=True)
    ]
    size = max(len(system.fading) for system in systems)
    work = len(lengths) * (size**3 + EXPONENTIAL_OVERHEAD) + len(kinds) * size**2
    stiffness = lengths.max() * max(system.fading.max() for system in systems)
    if len(courses) * work > MOST_DENSE_WORK or stiffness > propagation.MOST_DENSE_STIFFNESS:
        return None

    # Smaller systems are padded in front, so that the baseline and the counts stand last in all.
    matrices, x = np.zeros((len(courses), size, size)), np.zeros((len(courses), size, 1))
    for at, (system, (_, past, _)) in enumerate(zip(systems, courses, strict=True)):
        first = size - len(system.fading)
        matrices[at, first:, first:] = system.dense(n)
        x[at, first : -2 * n, 0] = 0 if past.state is None else past.state.ravel()
    backgrounds = np.array([each.shape.baseline.stretch_rates(each.baseline, stops, at) for each, _, at in courses])
    counts = np.zeros((len(ends), n))
    with np.errstate(over="ignore", invalid="ignore"):
        steps = [expm(matrices * length) for length in lengths]
        for stretch, (kind, row) in enumerate(zip(kinds, np.searchsorted(ends, stops[1:]), strict=True)):
            x[:, -2 * n : -n, 0], x[:, -n:] = backgrounds[:, stretch], 0
            x = steps[kind] @ x
            counts[row] += x[:, -n:, 0].sum(axis=0)
    return np.where(np.isnan(counts), np.inf, np.maximum(counts / len(courses), 0))


def expected_descendants(process: Process, past: Past, anchor: Anchor) -> Floats:
    """By type, all the events still to come from the past and from a fading baseline."""
    from scipy import sparse
    from scipy.sparse.linalg import lgmres

    blas.notice_scipy()
    layout, kernel, baseline = process.layout, process.shape.kernel, process.shape.baseline
    immigrants = np.zeros(layout.n_types)
    if baseline.fade:
        immigrants = baseline.rates_at(process.baseline, np.array([past.time]), np.array([anchor]))[0] / baseline.fade
    if not process.weights.any():
        return immigrants
    factor, *later = process.factors_between(past.time, np.inf)
    if later:
        raise InputError(
            "Hawkes does not support an expected size while varying_influence is still to change. Use a forecast."
        )
    if factor * process.spectral_radius * kernel.lifetime_children >= 1:
        return np.full(layout.n_types, np.inf)

    first_generation = immigrants + past.children_to_come(process)
    offspring = factor * process.weights.sum(axis=0) * kernel.lifetime_children * process.mean_weight
    if layout.n_types <= MOST_DENSE:
        return np.asarray(np.linalg.solve(np.eye(layout.n_types) - layout.matrix(offspring).T, first_generation))
    system = sparse.eye_array(layout.n_types) - layout.sparse(offspring).T
    return np.asarray(lgmres(system, first_generation, rtol=1e-10)[0])
