"""One sequence followed as it happens, under a link."""

import numpy as np

from pointproc._ext.sweep import state_at
from pointproc.base.forecast import Forecast
from pointproc.base.next_event import NextEvent
from pointproc.events import Events, trusted
from pointproc.events.labels import Labels
from pointproc.events.moments import Times
from pointproc.hawkes.forecasting.watch import Watch, one_history
from pointproc.hawkes.nonlinear.diagnostics import history_under
from pointproc.hawkes.nonlinear.options import UnsupportedError
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.simulation import Future, RunawayError
from pointproc.hawkes.nonlinear.steps import next_event
from pointproc.utils.checks import Codes, Floats, Ints, Seed

EXPLODING = 10  # times the events of the median draw
FEW_EVENTS = 5  # added to those, since chance alone can multiply fewer


class LinkedStream(Watch):
    """A `Stream` under a link. Forecasts are shared out among the `members`, which are draws from the posterior."""

    def __init__(self, process: LinkedProcess, history: Events | None, members: list[LinkedProcess]) -> None:
        history = one_history(history)
        timeline = history_under(process, history.with_history())
        super().__init__(history, timeline, process.clock)
        self._process, self._members = process, members or [process]
        self._anchor = timeline.windows(process.wiring.baseline).anchors[0]
        self._rates = np.unique([each.rates for each in [process, *members]])
        # The state has two parts: what all events have left, and what those at the `_latest_time` have.
        self._state, self._latest_time = np.zeros((2, len(self._rates), len(self.counts))), -np.inf
        self._add(self._now, timeline.times, timeline.types, None)

    def _left_at(self, time: float, times: Floats, types: Codes) -> Floats:
        return state_at(time, times, types, None, self._rates, len(self.counts))[:, 0]

    def _add(self, until: float, times: Floats, types: Codes, marks: Floats | None) -> None:
        of_all, of_latest = self._state * np.exp(-self._rates * (until - self._now))[:, None]
        if len(times) and times[-1] > self._latest_time:
            self._latest_time, of_latest = float(times[-1]), np.zeros(of_latest.shape)
        last = slice(np.searchsorted(times, self._latest_time), None)
        of_latest = of_latest + self._left_at(until, times[last], types[last])
        self._state = np.array([of_all + self._left_at(until, times, types), of_latest])

    def future(self, process: LinkedProcess | None = None) -> Future:
        """Of the estimate, or of a member."""
        process = process or self._process
        of_all, of_latest = self._state[:, np.searchsorted(self._rates, process.rates)]
        return Future(process, of_all, of_latest, self._now, self._anchor)

    def intensity(self, time: Times | None = None) -> Floats:
        """The intensity of each type just after the latest update, or at a later `time` if nothing happens first."""
        moment = self._now if time is None else float(self._inner(self._later(time, "time")))
        return np.asarray(self.future().intensities(np.array([moment - self._now]))[0])

    def next_event(self) -> NextEvent:
        """The time and the type of the first event after `time`, under the estimate."""
        return next_event(self.future(), self._inner_clock).on_clock(self.clock)

    def forecast(self, edges: Times, seed: Seed = None, n_samples: int = 1000) -> Forecast:
        """Counts in the bins between `edges`. Their mean has no closed form, and is that of the samples."""
        given, rng = self._checked_edges(edges, n_samples), np.random.default_rng(seed)
        bounds, shares = self._inner(given), np.array_split(range(n_samples), len(self._members))
        by_member = [
            self._tame_counts(member, bounds, len(share), rng)
            for member, share in zip(self._members, shares, strict=True)
            if len(share)
        ]
        # The estimate also stands in for a draw that has begun to explode, and would be most of the mean.
        means = np.array([each.sum() / len(each) for each in by_member])
        for at in np.flatnonzero(means > EXPLODING * (np.median(means) + FEW_EVENTS)):
            by_member[at] = self._counts(self._process, bounds, len(by_member[at]), rng)
        counts = rng.permutation(np.concatenate(by_member))
        return Forecast(given, counts.mean(axis=0), counts, self._process.type_labels, self.clock)

    def _tame_counts(self, member: LinkedProcess, bounds: Floats, n_samples: int, rng: np.random.Generator) -> Ints:
        """The estimate stands in for a draw that runs away."""
        try:
            return self._counts(member, bounds, n_samples, rng)
        except RunawayError:
            if member is self._process:
                raise
            return self._counts(self._process, bounds, n_samples, rng)

    def _counts(self, process: LinkedProcess, bounds: Floats, n_samples: int, rng: np.random.Generator) -> Ints:
        """[sample, bin, type]"""
        times, types, offsets = self.future(process).simulate(bounds[-1], n_samples, rng)
        shape, inside = (n_samples, len(bounds) - 1, len(self.counts)), times >= bounds[0]
        sequences = np.arange(n_samples).repeat(np.diff(offsets))
        cells = (sequences * shape[1] + np.searchsorted(bounds[1:-1], times, side="right")) * shape[2] + types
        return np.bincount(cells[inside], minlength=np.prod(shape)).reshape(shape)

    def _simulated(
        self, end: float, n_sequences: int, rng: np.random.Generator, method: str, names: Labels | None
    ) -> Events:
        times, types, offsets = self.future().simulate(end, n_sequences, rng)
        return trusted.assemble(
            times=times,
            type_codes=types,
            marks=None,
            offsets=offsets,
            starts=np.full(n_sequences, self._now),
            ends=np.full(n_sequences, end),
            type_labels=self._process.type_labels,
            sequence_labels=names,
            clock=self._inner_clock,
        )

    def expected_size(self) -> float:
        """Refused: under a link events have no parents, and the background never ends."""
        raise UnsupportedError("expected_size", self._process.link.name)
