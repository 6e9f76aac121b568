"""What Poisson and Cox processes share: events do not excite, so all follows from a rate over time."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from pointproc.base.forecast import Forecast
from pointproc.base.gap_tests import Gaps
from pointproc.base.model import EventModel
from pointproc.base.next_event import NextEvent
from pointproc.base.residuals import Residuals, rescaled_gaps
from pointproc.base.steps import Steps
from pointproc.base.verdict import Verdict
from pointproc.events import Events, as_events, binning, labels, matching, moments, trusted
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels, objects, plain_list
from pointproc.events.moments import Times
from pointproc.poisson.steps import steps_under
from pointproc.poisson.training import Training
from pointproc.utils import checks, limits
from pointproc.utils.checks import Codes, Floats, Ints, Seed
from pointproc.utils.errors import InputError
from pointproc.utils.frozen import read_only

NEW_SEQUENCE = "(a sequence without a label)"  # such a sequence is none of those that the model has seen
_DRAWS_AT_ONCE = 10_000_000  # numbers
_SPANS_AHEAD = 2  # of the bins: by then a Gaussian process has returned to its mean
_LARGEST_MEAN = 1e18  # NumPy draws no Poisson count beyond about 9e18


class Compensator(NamedTuple):
    """The rate and its integral at each watched event. A run is one type in one watched stretch of a sequence."""

    rates: Floats
    integrals: Floats  # from the start of the event's run
    runs: Ints
    totals: Floats  # each run's whole integral


class RateModel(EventModel):
    """Forecasts, simulation and residuals, from the rates in cells of time that a subclass gives."""

    _training: Training
    _remedies: ClassVar[dict[str, str]]  # by the fault that a residual test finds

    @abstractmethod
    def _count_fitted(self) -> float:
        """About how many numbers were fitted to the training events."""

    @abstractmethod
    def _cells(self, edges: Floats) -> Floats:
        """`edges`, cut further into cells in which the rate counts as constant."""

    @abstractmethod
    def _rates(self, times: Floats, sequences: list[Hashable]) -> Floats:
        """The expected rates [sequence, type, time]; with one row if all sequences have the same."""

    @abstractmethod
    def _draws(self, times: Floats, sequence: Hashable, size: int, rng: np.random.Generator) -> Floats:
        """Joint draws of the rates from their posterior, [draw, type, time]."""

    @abstractmethod
    def _simulated_rates(
        self, cells: Floats, sequence: Hashable, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The rates at the start and at the end of each cell, [simulated sequence, type, cell]."""

    def _given(self, history: Events) -> Self:
        """The model that knows `history`, which is on its clock."""
        return self

    def _trained(self) -> Training:
        self._check_fitted("_training")
        return self._training

    def __sklearn_is_fitted__(self) -> bool:
        return "_training" in vars(self)

    @property
    def edges_(self) -> Floats:
        """The edges of the bins."""
        return read_only(self._trained().edges)

    @property
    def type_labels_(self) -> Labels:
        return read_only(self._trained().type_labels)

    @property
    def clock_(self) -> Clock:
        return self._trained().clock

    @property
    def notes_(self) -> list[str]:
        return self._trained().notes()

    def _numbers(self, times: Times, name: str = "times") -> Floats:
        return self.clock_.to_numbers(times, name)

    def _one_time(self, time: Times, name: str) -> float:
        number = self._numbers(time, name)
        if number.ndim:
            raise InputError(f"{name} must be one time, but has shape {number.shape}.")
        return float(number)

    def _read(self, events: Events | Times) -> Events:
        """The events as `fit` reads them, with this model's clock and types."""
        matched = matching.for_model(as_events(events), self.clock_, self.type_labels_)
        return matched.spread() if self._training.spreads else matched

    def _compensator(self, events: Events, task: Hashable = None) -> Compensator:
        """Under the expected rates. With `task`, every sequence has that one's."""
        events = binning.leaving_out(events, self._training.gaps)
        owners, firsts, lasts = events.watched
        stretch = events.watched.holding(events.sequence_codes, events.times)
        cells = self._cells(np.array([events.starts.min(), events.ends.max()]))
        rates = self._rates(middles(cells), _sequence_labels(events) if task is None else [task])
        before = np.cumsum(rates * np.diff(cells), axis=2) - rates * np.diff(cells)
        rows = owners if len(rates) > 1 else np.zeros_like(owners)

        def at(row: Ints, kind: Ints | Codes, cell: Ints, times: Floats) -> tuple[Floats, Floats]:
            """The rate, and its integral from the first cell on."""
            places = (row * events.n_types + kind) * (len(cells) - 1) + cell
            rate = rates.take(places)
            return rate, before.take(places) + rate * (times - cells[cell])

        opening, closing = (
            at(rows[:, None], np.arange(events.n_types), np.searchsorted(cells[1:-1], edge, "right"), edge)[1]
            for edge in (firsts[:, None], lasts[:, None])
        )
        kinds = events.type_codes
        runs = stretch * events.n_types + kinds
        at_events, integrals = at(rows[stretch], kinds, binning.bin_of(events, cells), events.times)
        return Compensator(at_events, integrals - opening.take(runs), runs, (closing - opening).ravel())

    def log_likelihood(self, events: Events | Times, task: Hashable = None) -> float:
        """The log-likelihood under the expected intensity, without the intervals that `fit` left out.

        Where sequences have intensities of their own, each has that of its label, or all that of `task`.
        """
        compensator = self._compensator(self._read(events), task)
        with np.errstate(divide="ignore"):
            return float(np.log(compensator.rates).sum() - compensator.totals.sum())

    def residuals(self, events: Events | Times, task: Hashable = None) -> Residuals:
        """The rescaled gaps and their tests, under the expected intensity. Unobserved intervals are left out.

        Where sequences have intensities of their own, each is tested against that of its label, or all against `task`.
        """
        _, integrals, runs, totals = self._compensator(self._read(events).spread(), task)
        order = np.argsort(runs.astype(np.min_scalar_type(len(totals))), kind="stable")  # a radix sort, if they are few
        integrals, runs = integrals[order], runs[order]
        values = rescaled_gaps(integrals, runs, totals)
        type_labels, remedies = self.type_labels_, self._remedies
        n_fitted = self._count_fitted() * min(len(values) / (self._training.described.get("events") or np.inf), 1)

        def verdict() -> Verdict:
            places = np.divide(integrals, totals[runs], out=np.zeros(len(runs)), where=totals[runs] > 0)
            found = Verdict.of(Gaps(values, runs % len(type_labels), type_labels, places, n_fitted).all_tests())
            return replace(found, advice=" ".join(remedies.get(finding.fault, "") for finding in found.findings))

        return Residuals(values, verdict)

    def _integrals(self, edges: Floats, sequence: Hashable) -> Floats:
        """The expected counts [type, bin]."""
        cells = self._cells(edges)
        rates = self._rates(middles(cells), [sequence])[0]
        return np.add.reduceat(rates * np.diff(cells), np.searchsorted(cells, edges[:-1]), axis=1)

    def _integral_draws(self, edges: Floats, sequence: Hashable, size: int, rng: np.random.Generator) -> Floats:
        """Joint draws of the integrated rates, [draw, type, bin]."""
        cells = self._cells(edges)
        numbers = size * (len(cells) - 1) * len(self.type_labels_)
        advice = "Ask for a shorter time or fewer samples, or fit with fewer bins."
        limits.refuse_above(numbers, limits.MAX_FORECAST_CELLS, "samples x bins x types", advice)
        firsts = np.searchsorted(cells, edges[:-1])
        batches = np.array_split(np.arange(size), min(size, 1 + numbers // _DRAWS_AT_ONCE))
        draws = (self._draws(middles(cells), sequence, len(batch), rng) * np.diff(cells) for batch in batches)
        return np.concatenate([np.add.reduceat(batch, firsts, axis=2) for batch in draws])

    def _knowing(self, history: Events | Times | None, task: Hashable) -> tuple[Self, Hashable, Clock]:
        """The model that knows a history, the sequence to predict, and the clock for answers."""
        model, sequence, clock = self, task, self.clock_
        if history is not None:
            past = as_events(history).with_history()
            if past.n_sequences == 1:
                sequence = _sequence_labels(past)[0] if task is None else task
                past = trusted.replace(
                    past, sequence_labels=objects([sequence]), gaps=past.gaps.of_only(past.sequence_labels[0])
                )
            model, clock = self._given(self._read(past)), past.clock.completed_by(self.clock_)
        return model, sequence, clock

    def _cells_after(self, time: float) -> Floats:
        """Cells from this time to well past it and the bins. After them the rate counts as constant."""
        return self._cells(np.array([time, max(time, self.edges_[-1]) + _SPANS_AHEAD * np.ptp(self.edges_)]))

    def one_step(self, events: Events | Times, task: Hashable = None) -> Steps:
        """For each event: its log-likelihood, its expected time from the one before, and the chance of each type.

        All are under the expected intensity, as `log_likelihood` is, and without the intervals that `fit` left out.
        """
        given = as_events(events)
        scored = binning.leaving_out(self._read(given), self._training.gaps)
        within = self._cells(np.array([scored.starts.min(), scored.ends.max()]))
        cells = np.r_[within, self._cells_after(within[-1])[1:]]
        rates = self._rates(middles(cells), _sequence_labels(scored) if task is None else [task])
        return steps_under(rates, cells, scored).as_given(given, scored)

    def next_event(self, history: Events | Times | None, task: Hashable = None) -> NextEvent:
        """The first event after one sequence's `history`, or after the bins, under the expected intensity.

        `history` and `task` are as for `forecast`.
        """
        start = float(self.edges_[-1])
        if history is not None:
            history = as_events(history)
            if history.n_sequences > 1:
                raise InputError(f"Expected one sequence, but got {history.n_sequences}: see events.take_sequences.")
            start = history.clock.convert(history.ends, self.clock_).item()
        model, sequence, clock = self._knowing(history, task)
        cells = model._cells_after(start)
        rates, changes = model._rates(middles(cells), [sequence])[0].T, cells[1:-1] - start

        def intensity(lags: Floats) -> Floats:
            return np.asarray(rates[np.searchsorted(changes, lags, "right")])

        def breaks(first: float, last: float) -> Floats:
            return changes[slice(*np.searchsorted(changes, [first, last]))]

        reach = float(cells[-1] - start)
        coming = NextEvent.from_intensity(intensity, start, reach, reach, self.type_labels_, self.clock_, breaks)
        return coming.on_clock(clock)

    def forecast(
        self,
        history: Events | Times | None,
        edges: Times,
        seed: Seed = None,
        *,
        n_samples: int = 2000,
        task: Hashable = None,
    ) -> Forecast:
        """The counts of one sequence between `edges`, which are on the clock of `history`.

        The samples carry the uncertainty of the fitted rates. With `history=None` the forecast rests on the training
        data. Where sequences have intensities of their own, `task` names the one to forecast; by default it is the
        label that `history` has.
        """
        model, sequence, clock = self._knowing(history, task)
        given = checks.increasing("edges", clock.to_numbers(edges, "edges"))
        converted = checks.increasing("edges", clock.convert(edges, self.clock_, "edges"))
        rng = np.random.default_rng(seed)
        draws = model._integral_draws(converted, sequence, checks.count("n_samples", n_samples), rng)
        samples = rng.poisson(np.minimum(draws.transpose(0, 2, 1), _LARGEST_MEAN))
        return Forecast(given, model._integrals(converted, sequence).T, samples, self.type_labels_, clock)

    def _simulate(self, end: Times, n_sequences: int, seed: Seed, sequence: Hashable) -> Events:
        """Thinning, under rates that are linear between the ends of each cell."""
        window, rng = self._window_to(end), np.random.default_rng(seed)
        cells, size = self._cells(np.array(window)), checks.count("n_sequences", n_sequences)
        numbers = size * len(cells) * len(self.type_labels_)
        limits.refuse_above(numbers, limits.MAX_FORECAST_CELLS / 4, "sequences x bins x types", "Simulate fewer.")
        left, right = self._simulated_rates(cells, sequence, size, rng)

        def rate(times: Floats, at: tuple[Ints, ...], along: Floats) -> Floats:
            return left[at] + along * (right[at] - left[at])

        times, (sequences, kinds, _) = thin(cells, np.maximum(left, right), rate, rng)
        events = Events(
            np.minimum(times, window[1]),
            kinds,
            sequences,
            window=window,
            resolution=0,
            type_labels=range(len(self.type_labels_)),
            sequence_labels=range(size),
        )
        names = labels.label_array([sequence]) if size == 1 and sequence is not None else events.sequence_labels
        return trusted.replace(events, type_labels=self.type_labels_, sequence_labels=names, clock=self.clock_)

    def _window_to(self, end: Times) -> tuple[float, float]:
        """From the first bin's start to `end`, which is a time on the model's clock, or a duration."""
        start, stop = float(self.edges_[0]), self._one_time(end, "end")
        if moments.as_array("end", end).dtype.kind == "m":
            stop += start
        if stop <= start:
            raise InputError(
                f"end must be a time after the start of the model's window, {self.clock_.show(start)}, but is "
                f"{self.clock_.show(stop)}. To simulate a length of time, add it to edges_[0]."
            )
        return start, stop


def middles(edges: Floats) -> Floats:
    """The middle of each bin."""
    return (edges[1:] + edges[:-1]) / 2


def _sequence_labels(events: Events) -> list[Hashable]:
    return plain_list(events.sequence_labels) if events.has_sequence_labels else [NEW_SEQUENCE]


def thin(
    cells: Floats, bounds: Floats, rate: Callable[[Floats, tuple[Ints, ...], Floats], Floats], rng: np.random.Generator
) -> tuple[Floats, tuple[Ints, ...]]:
    """Draw candidates at the rates `bounds[..., cell]`, and keep each with the chance rate / bound.

    `rate` gets their times, their positions in `bounds`, and how far along their cells they are, from 0 to 1.
    Returns the times and positions of those kept.
    """
    expected = bounds * np.diff(cells)
    limits.refuse_above(expected.sum(), limits.MAX_SIMULATED_EVENTS, "expected events", "Simulate a shorter time.")
    at = np.unravel_index(np.repeat(np.arange(bounds.size), rng.poisson(expected).ravel()), bounds.shape)
    along = rng.random(len(at[-1]))
    times = cells[at[-1]] + along * np.diff(cells)[at[-1]]
    kept = rng.random(len(times)) * bounds[at] < rate(times, at, along)
    return times[kept], tuple(index[kept] for index in at)
