"""The likelihood of a timeline at one shape, as a function of theta: sum of log(theta . x_n) - cost . theta."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from pointproc._ext.sweep import Sweeper
from pointproc._ext.sweep_inputs import Bank
from pointproc.hawkes.likelihood.exposure import ALL_HIDDEN, expected_children
from pointproc.hawkes.likelihood.hidden import GapEdges, tails
from pointproc.hawkes.likelihood.protocols import HessianRequest
from pointproc.hawkes.likelihood.spline_sums import SplineSweeper
from pointproc.hawkes.likelihood.state import left_at
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines.base import CONSTANT, Windows
from pointproc.hawkes.model.kernels.spline import Spline
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.marks import EXPONENT, Marks
from pointproc.hawkes.model.parameters import Parameter, Values
from pointproc.hawkes.model.shape import Shape
from pointproc.hawkes.model.varying import CONTRASTS
from pointproc.utils import parallel
from pointproc.utils.checks import Floats, Ints

NO_DECAY = 1e-200  # a rate at which nothing fades, except between sequences
FEW_PAIRS = 200  # one pair in so many: a listed pair costs as much as about a hundred in a sweep over all


class Likelihood:
    """`Sums` over a timeline in memory.

    The last three arguments are for a part of a larger data set. `span` is that of the whole. `before` is the state
    that earlier parts of its one sequence leave at its first event. Only one part of a sequence `counts_immigrants`.
    """

    def __init__(
        self,
        timeline: Timeline,
        layout: Layout,
        shape: Shape,
        n_jobs: int | None,
        span: float | None = None,
        before: Floats | None = None,
        counts_immigrants: bool = True,
    ) -> None:
        self.timeline, self.layout, self.shape = timeline, layout, shape
        self.before, self.counts_immigrants = before, counts_immigrants
        self.n_threads = parallel.resolve_jobs(n_jobs)
        self.span = span or timeline.span
        self.spline = shape.kernel.spline
        if self.spline is None:
            self.rates, self.scales = shape.kernel.mixture(layout, self.span)
        self.by_type = layout.pair_start is not None  # a sweep along listed pairs wants the events in that order
        self.weights = timeline.weights_under(shape)
        self.pieces, self.levels = None, None
        if not shape.baseline.is_constant:
            _, _, self.pieces, self.levels, _ = timeline.background(shape.baseline)
        if self.weights is None and shape.baseline.is_constant and not self.by_type:
            self.track = timeline.plain_track
        else:
            self.track = timeline.track(self.by_type, self.weights, self.pieces, self.levels)
        self.sweeper = (
            self.sweeper_for(self.rates, self.scales) if self.spline is None else self.spline_sweeper(self.spline)
        )

    @cached_property
    def windows(self) -> Windows:
        return self.timeline.background(self.shape.baseline).windows

    def _changed(self, parameter: Parameter | None) -> tuple[Sweeper, Floats]:
        """For the features' derivatives in a parameter of the kernel, or else of the marks: a sweeper and the costs."""
        kernel, sized, no_baseline = self.shape.kernel, parameter is None, np.zeros(self.layout.n_pieces)
        if self.spline is not None:
            sweeper = self.spline_sweeper(
                self.spline if parameter is None else kernel.spline_derivative(parameter), sized
            )
            return sweeper, sweeper.integrals(no_baseline)
        terms = (self.scales, None) if parameter is None else kernel.derivative(parameter, self.layout, self.span)
        sweeper = self.sweeper_for(self.rates, *terms, sized)
        costs = sweeper.integrals(no_baseline)
        return sweeper, costs if self._at_gap_edges is None else costs - self._hidden(*terms, sized)

    def spline_sweeper(self, spline: Spline, sized: bool = False) -> Sweeper:
        """As `sweeper_for`."""
        weights = self._sized_weights() if sized else self.weights
        return SplineSweeper(spline, self.timeline, weights, self.track, self.layout, self.n_threads)

    def sweeper_for(self, rates: Floats, scales: Floats, slopes: Floats | None = None, sized: bool = False) -> Sweeper:
        """A sweeper for other kernels; if `sized`, with the weights' derivatives in place of the weights."""
        layout, track = self.layout, self.track
        if sized:
            track = self.timeline.track(self.by_type, self._sized_weights(), self.pieces, self.levels)
        pairs = layout.pair_start, layout.pair_source
        bank = Bank(rates, scales, slopes, layout.n_types, layout.n_slots, layout.n_pieces, *pairs)
        if self.before is None:
            return Sweeper(track, bank, self.n_threads)
        return Sweeper(track, bank, self.n_threads, self.before[1 if sized else 0], self.timeline.times[0])

    def _sized_weights(self) -> Floats:
        """The derivatives of the events' weights in the mark exponent."""
        assert self.shape.marks is not None and self.weights is not None
        return self.weights * self.shape.marks.sizes(self.timeline.marks)

    def state_at(self, time: float) -> Floats:
        """What the events of one sequence, without `before`, leave at a later time: [1, term, 2, cell].

        With marks, a second row holds its derivative in their exponent.
        """
        events, by_pair = (self.timeline.times, self.timeline.types), self.rates.shape[1] > 1
        rows = [self.weights] if self.shape.marks is None else [self.weights, self._sized_weights()]
        return np.array(
            [left_at(time, *events, row, self.layout, self.rates, by_pair=by_pair, with_lags=True) for row in rows]
        )

    @property
    def exposure(self) -> Floats:
        """The integral over the windows of each piece of the baseline: [piece], or [piece, type]."""
        if not self.counts_immigrants:
            return np.zeros(self.layout.n_pieces)
        if self.shape.baseline.is_constant:
            return self.timeline.exposure
        return self.timeline.background(self.shape.baseline).exposure

    @cached_property
    def cost(self) -> Floats:
        exposure = self.exposure
        if exposure.ndim == 1:
            cost = self.sweeper.integrals(exposure)
        else:
            cost = self.sweeper.integrals(np.zeros(self.layout.n_pieces))
            cost[self.layout.baseline_index] = exposure
        if self._at_gap_edges is None:
            return cost
        watched = cost - self._hidden(self.scales)
        return np.where(watched > ALL_HIDDEN * cost, watched, 0.0)

    @cached_property
    def _at_gap_edges(self) -> "tuple[Likelihood, Floats] | None":
        """That of probes at the edges of the gaps, and their signs in the order of its sweep."""
        if self.spline is not None:  # whose integrals leave the gaps out themselves
            return None
        if not self.timeline.events.gaps or (edges := GapEdges.of(self.timeline)) is None:
            return None
        shape = replace(self.shape, baseline=CONSTANT)
        probes = Likelihood(edges.timeline, self.layout, shape, self.n_threads, self.span)
        return probes, edges.signs[edges.timeline.type_order] if self.by_type else edges.signs

    def _hidden(self, scales: Floats, slopes: Floats | None = None, sized: bool = False) -> Floats:
        """The features' integrals over the gaps: all that is to come at each start, less that at each end."""
        assert self._at_gap_edges is not None
        probes, signs = self._at_gap_edges
        sweeper = probes.sweeper_for(self.rates, *tails(self.rates, scales, slopes), sized)
        found = sweeper.sums(None, True, None, None, signs)[self.layout.n_types :]
        found[self.layout.baseline_index] = 0
        return found

    def sums(self, theta: Floats, gradient: bool = True, curvature: HessianRequest | None = None) -> Floats:
        return self.sweeper.sums(theta, gradient, curvature)

    def value(self, theta: Floats) -> float:
        """The log-likelihood."""
        return float(self.sums(theta, False).sum() - self.cost @ theta)

    def intensities(self, theta: Floats, sweeper: Sweeper | None = None) -> Floats:
        """Theta . x at each scored event, and 1 at the others."""
        if sweeper is None and (pairs := self._few_pairs(theta)) is not None:
            layout, places = self.layout.narrowed(pairs)
            listed = Likelihood(self.timeline, layout, self.shape, self.n_threads, self.span, self.before)
            return listed.intensities(theta[places])
        found = (np.empty if self.timeline.scored is None else np.ones)(len(self.timeline.times))
        (sweeper or self.sweeper).sums(theta, False, None, found)
        return self._in_time_order(found)

    def _few_pairs(self, theta: Floats) -> Ints | None:
        """Those that have a weight, if a sweep along them is far quicker than one over all pairs."""
        layout = self.layout
        if self.by_type or layout.n_types < FEW_PAIRS or self.timeline.counts.sum() < len(self.timeline.times) / 2:
            return None
        pairs = np.flatnonzero(theta[layout.weight_index].any(axis=0))
        return pairs if 0 < len(pairs) <= layout.n_pairs / FEW_PAIRS else None

    def _in_time_order(self, values: Floats) -> Floats:
        if not self.by_type:
            return values
        ordered = np.empty(len(values))
        ordered[self.timeline.type_order] = values
        return ordered

    def background(self, theta: Floats, rows: slice | Ints = slice(None)) -> Floats:
        """The baseline's part of the intensity at these events."""
        rates, types = theta[self.layout.baseline_index], self.timeline.types[rows]
        rates = rates[0].take(types) if self.pieces is None else rates[self.pieces[rows], types]
        return np.asarray(rates if self.levels is None else rates * self.levels[rows])

    def derivatives(self, theta: Floats, names: Collection[str]) -> tuple[Floats, Values]:
        layout, shape, n_events = self.layout, self.shape, len(self.timeline.times)
        intensity = np.empty(n_events) if self.timeline.scored is None else np.ones(n_events)
        sums = self.sweeper.sums(theta, True, None, intensity)

        def by_weight(parameter: Parameter | None) -> Floats:
            """[slot, pair]: what each weight adds to the derivative."""
            changed, costs = self._changed(parameter)
            gains = changed.sums(None, True, None, None, intensity)[layout.n_types :]
            return np.asarray(((gains - costs) * theta)[layout.weight_index])

        wanted = [parameter for parameter in shape.kernel.parameters if parameter.name in names]
        added = self._by_shared_terms(wanted, theta, intensity) or [by_weight(parameter) for parameter in wanted]
        slopes: Values = {
            each.name: shape.kernel.gather(layout, part) for each, part in zip(wanted, added, strict=True)
        }
        if shape.marks is not None and EXPONENT.name in names:
            slopes[EXPONENT.name] = by_weight(None).sum()
        if shape.varying is not None and CONTRASTS.name in names:
            gains = self._gains_of_parents(theta[layout.weight_index], self._in_time_order(intensity))
            varying = shape.varying.on_clock(self.timeline.events.clock)
            slopes[CONTRASTS.name] = varying.slope(self.timeline.times, gains)
        for parameter in shape.baseline.parameters:
            if parameter.name in names:
                shares = self._immigrant_shares(theta, self._in_time_order(intensity))
                rates = theta[layout.baseline_index] * self.counts_immigrants
                slopes[parameter.name] = shape.baseline.slope(
                    parameter, rates, self.timeline.watched_windows(self.windows), self.timeline.watched_rows, shares
                )
        return sums, slopes

    def _by_shared_terms(self, parameters: list[Parameter], theta: Floats, intensity: Floats) -> list[Floats]:
        """[slot, pair] for each parameter, from one sweep, if all change only a long mixture's scales; else none."""
        if len(parameters) < 2 or not self.sweeper.has_long_mixture or self.layout.n_slots > 1 or self._at_gap_edges:
            return []
        changes = [self.shape.kernel.derivative(parameter, self.layout, self.span) for parameter in parameters]
        if any(slopes is not None for _, slopes in changes):
            return []
        gains = self.sweeper.gains_by_term(intensity)
        return [gains @ scales * theta[self.layout.weight_index] for scales, _ in changes]

    def _gains_of_parents(self, influence: Floats, intensity: Floats) -> Floats:
        """The log-likelihood's derivative in the factor on each event's weight.

        An event gains from each later one what it adds to its intensity, over that intensity. In reversed time, with
        those inverses as weights, this is an intensity itself, so one sweep gives it for all events.
        """
        timeline, kernel, layout = self.timeline, self.shape.kernel, self.layout.reversed()
        is_scored = intensity > 0 if timeline.scored is None else timeline.scored & (intensity > 0)
        inverses = np.divide(1, intensity, out=np.zeros(len(intensity)), where=is_scored)
        shape = Shape(kernel, marks=Marks("power", 1.0, 1.0))
        backwards = Likelihood(timeline.backwards(inverses), layout, shape, self.n_threads, self.span)
        gains = backwards.intensities(layout.pack(0, influence[:, self.layout.by_source]))[::-1]
        gains -= expected_children(timeline, kernel, self.layout.by_source_type(influence))
        weights = timeline.weights(self.shape.marks)
        return gains if weights is None else gains * weights

    def _immigrant_shares(self, theta: Floats, intensity: Floats) -> Floats:
        """Each scored event's chance of being an immigrant, and 0 for the others."""
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = self.background(theta) / intensity
        return shares if self.timeline.scored is None else np.where(self.timeline.scored, shares, 0)

    def closed_form(self) -> Floats:
        """Theta by the thesis' approximate updates: counts of events and of ordered pairs, over their costs."""
        counter = self.sweeper_for(np.full((1, 1), NO_DECAY), np.ones((1, 1)))
        counts = counter.sums(None, True, None, None, np.ones(len(self.timeline.times)))[self.layout.n_types :]
        return np.asarray(np.divide(counts, self.cost, out=np.zeros(len(counts)), where=self.cost > 0))

    def objective(self) -> Callable[[ArrayLike], tuple[float, Floats]]:
        """The negative log-likelihood and its gradient, as a function of [baseline, influence] laid flat."""
        layout = self.layout
        places = np.r_[layout.baseline_index.ravel(), layout.weight_index[:, layout.by_source].ravel()]
        return partial(self.sweeper.objective, places, self.cost)
