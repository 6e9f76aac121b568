"""The likelihood of a timeline at one shape, as a function of theta: sum of log(theta . x_n) - cost . theta."""

from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from pointproc._ext.sweep import Sweeper
from pointproc._ext.sweep_inputs import Bank
from pointproc.hawkes.likelihood.state import left_at
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines import Constant
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.process import Shape
from pointproc.utils import parallel
from pointproc.utils.checks import Floats

NO_DECAY = 1e-200  # a rate at which nothing fades, except between sequences


class Sums(Protocol):
    """What a fit needs to know of the data at one shape."""

    @property
    def cost(self) -> Floats: ...

    def sums(self, theta: Floats, gradient: bool = True, curvature: Any = None) -> Floats: ...

    def derivatives(self, theta: Floats, names: Collection[str]) -> tuple[Floats, dict[str, Any]]: ...


class Likelihood:
    """`Sums` over a timeline in memory.

    For a part of a larger data set, `span` is that of the whole, and `before` is the state that earlier parts of
    its one sequence leave at its first event.
    """

    def __init__(
        self,
        timeline: Timeline,
        layout: Layout,
        shape: Shape,
        n_jobs: int | None,
        span: float | None = None,
        before: Floats | None = None,
    ) -> None:
        self.timeline, self.layout, self.shape, self.before = timeline, layout, shape, before
        self.n_threads = parallel.resolve_jobs(n_jobs)
        self.span = span or timeline.span
        self.rates, self.scales = shape.kernel.mixture(layout, self.span)
        self.by_type = layout.link_start is not None
        self.weights = timeline.weights(shape)
        self.pieces, self.levels = None, None
        if type(shape.baseline) is not Constant:
            self.pieces, self.levels = shape.baseline.at(timeline.times, timeline.each(timeline.own(shape)))
        if self.weights is None and type(shape.baseline) is Constant and not self.by_type:
            self.track = timeline.plain_track
        else:
            self.track = timeline.track(self.by_type, self.weights, self.pieces, self.levels)
        self.sweeper = self.sweeper_for(self.rates, self.scales)
        self.sums = self.sweeper.sums

    def sweeper_for(self, rates: Floats, scales: Floats, slopes: Floats | None = None, sized: bool = False) -> Sweeper:
        """A sweeper for other kernels; if `sized`, with the weights' derivatives in place of the weights."""
        layout, track = self.layout, self.track
        if sized:
            track = self.timeline.track(self.by_type, self._sized_weights(), self.pieces, self.levels)
        links = layout.link_start, layout.link_source
        bank = Bank(rates, scales, slopes, layout.n_types, layout.n_slots, layout.n_pieces, *links)
        if self.before is None:
            return Sweeper(track, bank, self.n_threads)
        return Sweeper(track, bank, self.n_threads, self.before[int(sized)], self.timeline.times[0])

    def _sized_weights(self) -> Floats:
        """The derivatives of the events' weights in the mark exponent."""
        assert self.shape.marks is not None and self.weights is not None
        return self.weights * self.shape.marks.sizes(self.timeline.marks)

    def state_at(self, time: float) -> Floats:
        """What the events of one sequence, without `before`, leave at a later time: [1, component, 2, cell].

        With marks, a second row holds its derivative in their exponent.
        """
        events, by_link = (self.timeline.times, self.timeline.types), self.rates.shape[1] > 1
        kinds = [self.weights] if self.shape.marks is None else [self.weights, self._sized_weights()]
        return np.array(
            [left_at(time, *events, own, self.layout, self.rates, by_link=by_link, with_lags=True) for own in kinds]
        )

    @cached_property
    def exposure(self) -> Floats:
        """The integral over the windows of each piece of the baseline."""
        timeline, baseline = self.timeline, self.shape.baseline
        if type(baseline) is Constant:
            return timeline.exposure
        own = timeline.own(self.shape)
        return np.asarray((baseline.amounts(timeline.ends, own) - baseline.amounts(timeline.starts, own)).sum(axis=0))

    @cached_property
    def cost(self) -> Floats:
        return self.sweeper.integrals(self.exposure)

    def value(self, theta: Floats) -> float:
        return float(self.sums(theta, False).sum() - self.cost @ theta)

    def intensities(self, theta: Floats, sweeper: Sweeper | None = None) -> Floats:
        """Theta . x at each scored event."""
        found = np.ones(len(self.timeline.times))
        (sweeper or self.sweeper).sums(theta, False, None, found)
        return self._in_time_order(found)

    def _in_time_order(self, values: Floats) -> Floats:
        if not self.by_type:
            return values
        ordered = np.empty(len(values))
        ordered[self.timeline.type_order] = values
        return ordered

    def derivatives(self, theta: Floats, names: Collection[str]) -> tuple[Floats, dict[str, Any]]:
        """The first `n_types + size` of `sums`, and the log-likelihood's derivatives in these values of the shape."""
        layout, shape, n = self.layout, self.shape, self.layout.n_types
        intensity = (np.empty if self.timeline.scored is None else np.ones)(len(self.timeline.times))
        sums = self.sums(theta, True, None, intensity)

        def parts(sweeper: Sweeper) -> Floats:
            slope = sweeper.sums(None, True, None, None, intensity)[n:] - sweeper.integrals(self.exposure)
            return np.asarray((slope * theta)[layout.weight_index])

        found = {}
        for name, (scales, slopes) in shape.kernel.derivatives(layout, self.span).items():
            if name in names:
                found[name] = shape.kernel.gather(layout, parts(self.sweeper_for(self.rates, scales, slopes)))
        if "mark_exponent" in names:
            found["mark_exponent"] = parts(self.sweeper_for(self.rates, self.scales, sized=True)).sum()
        for name in shape.baseline.values:
            if name in names:
                found[name] = self._baseline_derivative(theta, self._in_time_order(intensity))
        return sums, found

    def background(self, theta: Floats) -> Floats:
        """The baseline's part of the intensity at each event."""
        rates = theta[self.layout.baseline_index][0 if self.pieces is None else self.pieces, self.timeline.types]
        return np.asarray(rates if self.levels is None else rates * self.levels)

    def _baseline_derivative(self, theta: Floats, intensity: Floats) -> Any:
        timeline, baseline = self.timeline, self.shape.baseline
        own = timeline.own(self.shape)
        with np.errstate(divide="ignore", invalid="ignore"):
            pulls = baseline.derivative(timeline.times, timeline.each(own))[0] * self.background(theta) / intensity
        pulls = pulls if timeline.scored is None else np.where(timeline.scored, pulls, 0)
        spent = baseline.derivative(timeline.ends, own)[1] - baseline.derivative(timeline.starts, own)[1]
        parts = np.bincount(timeline.sequences, pulls, len(own)) - spent * theta[self.layout.baseline_index].sum()
        owners = np.arange(timeline.events.n_sequences)[timeline.parents]
        return baseline.gather(np.bincount(owners, parts, timeline.events.n_sequences), timeline.events.sequence_labels)

    def closed_form(self) -> Floats:
        """Theta by the thesis' approximate updates: counts of events and of ordered pairs, over their costs."""
        counter = self.sweeper_for(np.full((1, 1), NO_DECAY), np.ones((1, 1)))
        counts = counter.sums(None, True, None, None, np.ones(len(self.timeline.times)))[self.layout.n_types :]
        return np.asarray(np.divide(counts, self.cost, out=np.zeros(len(counts)), where=self.cost > 0))

    def objective(self) -> Callable[[Any], tuple[float, Floats]]:
        """The negative log-likelihood and its gradient, as a function of [baseline, influence] laid flat."""
        layout = self.layout
        places = np.r_[layout.baseline_index.ravel(), layout.weight_index[:, layout.by_source].ravel()]
        return partial(self.sweeper.objective, places, self.cost)
