"""Exact simulation: the immigrants and the past's children first, then all their descendants."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pointproc._ext.branching import Population
from pointproc.events import Events, trusted
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.hawkes.forecasting.edges import Edges, edges_of, spline_edges
from pointproc.hawkes.forecasting.expectation import Course, Past, expected_counts
from pointproc.hawkes.forecasting.family import IMMIGRANT, IN_HISTORY, in_time_order
from pointproc.hawkes.forecasting.in_order import FEWEST_IMMIGRANTS, InOrder
from pointproc.hawkes.model.baselines.base import Rows, any_sequences, repeated
from pointproc.hawkes.model.kernels.spline import Spline
from pointproc.hawkes.model.process import Process
from pointproc.utils import checks, limits, parallel
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.errors import InputError

METHODS = ("branching", "thinning")
UNCHECKED_EVENTS = 2_000_000  # past this many, the expected number is checked against the limit
EVENTS_AT_ONCE = 250_000  # simulated for a forecast on one thread, which bounds its memory
WORTH_A_THREAD = 10_000  # events in a batch; fewer spend their time in the interpreter
GROWTH = 1.5  # by which a population enlarges its arrays when they are full


def check_request(n_sequences: int, method: str) -> None:
    """Refuse what no model could simulate."""
    limits.refuse_above(checks.count("n_sequences", n_sequences), limits.MAX_SIMULATED_EVENTS, "sequences")
    checks.one_of("method", method, METHODS)


class Simulation:
    """One sequence for each of the baseline's `anchors`, from the end of `past` to `end`."""

    def __init__(self, process: Process, past: Past, end: float, anchors: Floats, rng: np.random.Generator) -> None:
        self.process, self.past, self.end, self.anchors, self.rng = process, past, end, anchors, rng
        self.length = end - past.time
        self.marks = np.zeros(0)  # of the events, in the order of birth
        self.has_checked_mean = False
        self.keeps_parents = False
        self.n_immigrants = 0

    @classmethod
    def of(cls, course: Course, end: float, n_sequences: int, rng: np.random.Generator) -> "Simulation":
        """Futures of one sequence."""
        return cls(course.process, course.past, end, repeated(course.anchor, n_sequences), rng)

    def check_size(self, n_events: float) -> None:
        """Refuse a simulation that has passed the event limit, or is expected to."""
        limit = limits.MAX_SIMULATED_EVENTS
        if UNCHECKED_EVENTS < n_events <= limit and not self.has_checked_mean:
            self.has_checked_mean = True
            if n_events > limit * (1 - self._radius):  # else even all their descendants stay below it
                n_events = len(self.anchors) * self._expected_in_a_sequence()
        if not n_events <= limit:
            radius = self._radius
            explosion = ", so the number of events explodes" if radius >= 1 else ""
            raise InputError(
                f"The simulation would pass the limit of {limit:,} events. The spectral radius is {radius:.4g}"
                f"{explosion}. Shorten the window, or ask for fewer sequences or samples."
            )

    @property
    def _radius(self) -> float:
        """The greatest spectral radius that holds during the simulation."""
        return float(self.process.spectral_radius * self.process.factors_between(self.past.time, self.end).max())

    def _expected_in_a_sequence(self) -> float:
        process = self.process
        typical = (
            process.shape.baseline.new_anchor(process.clock) if np.ptp(self.anchors, axis=0).any() else self.anchors[0]
        )
        return float(expected_counts(process, self.past, np.array([self.end]), typical).sum())

    def _make_room(self, capacity: int) -> Floats | None:
        """Allow the population to grow to this size, and give the weights of its events."""
        self.check_size(capacity / GROWTH)
        marks = self.process.shape.marks
        if marks is None:
            return None if self.process.shape.varying is None else np.ones(capacity)
        self.marks = np.r_[self.marks, self.process.mark_law.draw(capacity - len(self.marks), self.rng)]
        return marks.weights(self.marks)

    def _pick(self, means: Floats) -> Codes:
        """Each position as often as a Poisson draw with its mean says."""
        self.check_size(means.sum())
        return np.arange(len(means), dtype=np.int32).repeat(self.rng.poisson(means))

    def _children_of_past(self) -> Rows:
        """From each positive term, thinned where a pair has negative terms too."""
        layout, n_sequences = self.process.layout, len(self.anchors)
        rates, levels = self.past.levels(self.process)
        bounds = np.maximum(levels, 0)
        picked = self._pick((bounds * -np.expm1(-rates * self.length) / rates * n_sequences).ravel())
        lags = self.rng.standard_exponential(len(picked)) / rates.ravel()[picked] % self.length
        pairs = picked % max(layout.n_pairs, 1)
        if (levels < 0).any():
            falls = np.exp(-rates[:, pairs] * lags)
            spots = self.rng.random(len(lags)) * (bounds[:, pairs] * falls).sum(axis=0)
            is_kept = spots < (levels[:, pairs] * falls).sum(axis=0)
            lags, pairs = lags[is_kept], pairs[is_kept]
        times = np.minimum(self.past.time + lags, self.end)
        return Rows(times, layout.targets[pairs], any_sequences(len(times), n_sequences, self.rng))

    def _first_generation(self) -> Rows:
        process = self.process
        rows = process.shape.baseline.draw(
            process.baseline, self.past.time, self.end, self.anchors, self.rng, self._pick
        )
        self.n_immigrants = len(rows.times)
        if (spline := process.shape.kernel.spline) is not None:
            times, types = self.past.recent.draw_children(
                process,
                spline,
                (self.past.time, self.end),
                lambda means: self._pick(means * len(self.anchors)),
                self.rng,
            )
            return Rows.joined([rows, Rows(times, types, any_sequences(len(times), len(self.anchors), self.rng))])
        if self.past.state is None:
            return rows
        return Rows.joined([rows, self._children_of_past()])

    def _population(self, roots: Rows, edges: Edges) -> Population:
        """With room for a little more than the roots' expected descendants."""
        expected = len(roots.times) / max(1 - edges.mean_children, 0.1)
        capacity = min(int(1.02 * expected) + 256, limits.MAX_SIMULATED_EVENTS)
        ends = np.full(len(self.anchors), self.end)
        varying = self.process.shape.varying
        steps = None if varying is None else (varying.changes, varying.factors)
        population = Population(*roots, ends, capacity, self.rng.standard_exponential, self._make_room, steps)
        if self.keeps_parents:
            population.keep_parents(np.where(np.arange(len(roots.times)) < self.n_immigrants, IMMIGRANT, IN_HISTORY))
        return population

    def run(self, method: str = "branching") -> Population:
        """All the events, in the order of birth."""
        marks = self.process.shape.marks
        if marks is not None and marks.kind == "exp" and not np.isfinite(self.process.mean_weight):
            raise InputError('A Pareto law does not suit marks="exp", whose weights would overflow: use marks="power".')
        roots = self._first_generation()
        if (spline := self.process.shape.kernel.spline) is not None:
            return self._thin_spline(roots, spline) if method == "thinning" else self._branch_spline(roots, spline)
        return self._thin(roots) if method == "thinning" else self._branch(roots)

    def _branch_spline(self, roots: Rows, spline: Spline) -> Population:
        edges, slots = spline_edges(self.process, spline, self.length)
        population = self._population(roots, edges)
        lags = spline.antiderivative, slots
        population.branch(edges.start, edges.targets, edges.rates, edges.children, self.length, integrals=lags)
        return population

    def _thin_spline(self, roots: Rows, spline: Spline) -> Population:
        edges, slots = spline_edges(self.process, spline, self.length)
        population = self._population(roots.take(np.lexsort((roots.times, roots.sequences))), edges)
        ceilings = np.maximum.accumulate((self.process.strengths @ spline.ceilings.T)[:, ::-1], axis=1)[:, ::-1].copy()
        population.thin_spline(edges.start, edges.targets, slots, edges.heights, spline, ceilings)
        return population

    def _branch(self, roots: Rows) -> Population:
        kernel = self.process.shape.kernel
        is_mixture = kernel.is_mixture(self.past.span)
        edges = edges_of(self.process, self.past.span, self.length, joins_terms=not is_mixture)
        draw_lags = None if is_mixture else partial(kernel.draw_lags, longest=self.length, rng=self.rng)
        population = self._population(roots, edges)
        population.branch(edges.start, edges.targets, edges.rates, edges.children, self.length, draw_lags)
        return population

    def _thin(self, roots: Rows) -> Population:
        edges = edges_of(self.process, self.past.span, self.length, joins_terms=False)
        order = np.lexsort((roots.times, roots.sequences))
        population = self._population(roots.take(order), edges)
        # Edges with one target and rate share a cell. Complex numbers sort by their real part first.
        cells, cell_of_edge = np.unique(edges.targets + 1j * edges.rates, return_inverse=True)
        population.thin(edges.start, cell_of_edge, edges.heights, cells.imag.copy(), cells.real.astype(np.int32))
        return population

    def _in_order(self) -> InOrder | None:
        """The quicker simulation, if it suits."""
        shape, span = self.process.shape, self.past.span
        is_plain = shape.baseline.is_constant and shape.marks is None and shape.varying is None
        if not is_plain or self.past.state is not None or shape.kernel.spline is not None:
            return None
        immigrants = sum(self.process.baseline[0].tolist()) * self.length * len(self.anchors)
        if immigrants < FEWEST_IMMIGRANTS or not shape.kernel.is_mixture(span):
            return None
        edges = edges_of(self.process, span, self.length, joins_terms=False)
        in_order = InOrder(self.process, edges, self.past.time, self.end, len(self.anchors))
        return in_order if in_order.suits() else None

    def events(
        self,
        method: str,
        clock: Clock,
        sequence_labels: Labels | None,
        keeps_parents: bool = False,
        n_jobs: int | None = 1,
    ) -> Events:
        """One run, in the order of sequence and time."""
        if not self.length > 0:
            raise InputError(f"end must come after the start of the simulation, {self.past.time}, but is {self.end}.")
        process, n_sequences = self.process, len(self.anchors)
        self.keeps_parents = keeps_parents
        marks, parents = None, None
        if method == "branching" and not keeps_parents and (in_order := self._in_order()):
            times, types, offsets = in_order.run(self.rng, parallel.resolve_jobs(n_jobs), self.check_size)
        elif n_sequences == 1 and process.layout.n_types == 1 and process.shape.marks is None and not keeps_parents:
            times, types, _ = self.run(method).events()
            times.sort()
            offsets = np.array([0, len(times)])
        else:
            population = self.run(method)
            times, types, births, offsets = population.ordered(self.past.time, self.end)
            marks = None if process.shape.marks is None else self.marks[births]
            parents = in_time_order(population.parents(), births.view(np.int64)) if keeps_parents else None
        return trusted.assemble(
            times=times,
            type_codes=types,
            marks=marks,
            offsets=offsets,
            starts=np.full(n_sequences, self.past.time),
            ends=np.full(n_sequences, self.end),
            type_labels=process.type_labels,
            sequence_labels=sequence_labels,
            clock=clock,
            parents=parents,
        )


class _Batch(NamedTuple):
    course: Course
    samples: slice
    rng: np.random.Generator


def simulated_counts(
    courses: Sequence[Course], edges: Floats, n_samples: int, expected: float, rng: np.random.Generator, n_threads: int
) -> tuple[NDArray[np.int32], Floats | None]:
    """Counts [sample, bin, type] and, with marks, the largest [sample, bin]. A future has about `expected` events.

    The courses take turns, in a random order.
    """
    process, n_bins = courses[0].process, len(edges) - 1
    n_types, batch_size = process.layout.n_types, int(EVENTS_AT_ONCE / (expected + 1)) + 1
    samples = np.zeros((n_samples, n_bins, n_types), dtype=np.int32)
    largest = None if process.shape.marks is None else np.full((n_samples, n_bins), -np.inf)

    def simulate(batch: _Batch) -> None:
        size = len(samples[batch.samples])
        simulation = Simulation.of(batch.course, edges[-1], size, batch.rng)
        times, types, sequences = simulation.run().events()
        inside = times >= edges[0]
        places = (sequences * np.int64(n_bins) + np.searchsorted(edges[1:-1], times, side="right"))[inside]
        counts = np.bincount(places * n_types + types[inside], minlength=size * n_bins * n_types)
        samples[batch.samples] = counts.reshape(size, n_bins, n_types)
        if largest is not None:
            tops = np.full(size * n_bins, -np.inf)
            np.maximum.at(tops, places, simulation.marks[: len(times)][inside])
            largest[batch.samples] = tops.reshape(size, n_bins)

    stride = batch_size * len(courses)
    batches = [
        _Batch(courses[at], slice(first, first + stride, len(courses)), rng)
        for turn, at in enumerate(rng.permutation(len(courses)))
        for first in range(turn, n_samples, stride)
    ]
    is_shared_out = len(batches) > 1 and n_samples * expected > WORTH_A_THREAD * len(batches)
    if is_shared_out:  # whatever the number of threads, which then changes no result
        batches = [batch._replace(rng=np.random.default_rng(rng.integers(1 << 63))) for batch in batches]
    list(parallel.in_threads(simulate, batches, n_threads if is_shared_out else 1))
    return samples, largest
