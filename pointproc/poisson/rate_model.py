"""What Poisson and Cox processes share: events do not excite, so all follows from a rate over time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from pointproc.base.estimator import Estimator
from pointproc.base.forecast import Forecast
from pointproc.base.residuals import Residuals, verdict
from pointproc.base.storage import Stored
from pointproc.events import Events, as_events, binning, labels, trusted
from pointproc.events.binning import NO_GAPS, Gaps
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels, objects, plain_list
from pointproc.events.moments import as_array
from pointproc.utils import checks, limits
from pointproc.utils.checks import Floats, Ints, Seed
from pointproc.utils.errors import InputError

_DRAWS_AT_ONCE = 10_000_000  # numbers


class RateModel(Estimator, Stored, ABC):
    """Forecasts, simulation and residuals, from the rates in cells of time that a subclass gives."""

    edges_: Floats
    type_labels_: Labels
    clock_: Clock
    _data: dict[str, Any]  # what a summary says about the training data
    _gaps: Gaps = NO_GAPS

    @abstractmethod
    def _cells(self, edges: Floats) -> Floats:
        """`edges`, cut further into cells in which the rate counts as constant."""

    @abstractmethod
    def _rates(self, times: Floats, sequences: list[Any]) -> Floats:
        """The expected rates [sequence, type, time]; with one row if all sequences have the same."""

    @abstractmethod
    def _draws(self, times: Floats, sequence: Any, size: int, rng: np.random.Generator) -> Floats:
        """Joint draws of the rates, [draw, type, time]."""

    def _given(self, history: Events) -> Self:
        """The model that knows `history`, which is on its clock."""
        return self

    def _remember(self, events: Events, fitted: Events) -> None:
        """Note what the summary says of `events`, of which `fitted` were counted."""
        test = self.residuals(fitted)
        self._data = {
            "data": events.describe(),
            "events": len(events),
            "window": [float(events.starts.min()), float(events.ends.max())],
            "resolution": events.resolution if fitted is not events else 0.0,
            "residual_test": test.to_dict() if len(test) else None,
        }

    def _numbers(self, times: Any, name: str = "times") -> Floats:
        self._check_fitted("edges_")
        return self.clock_.to_numbers(times, name)

    def _on_clock(self, given: Any) -> Events:
        """The events with this model's clock and types."""
        self._check_fitted("edges_")
        events = as_events(given)
        scale, shift = events.clock.relative_to(self.clock_)
        kinds, own = (objects(plain_list(names)) for names in (events.type_labels, self.type_labels_))
        unnamed = len(own) == 1 and kinds.tolist() == [0]  # bare times are of a model's only type
        known = labels.positions("types", own if unnamed else kinds, own, "the model's types")
        moved = {name: getattr(events, name) * scale + shift for name in ("times", "starts", "ends")}
        typed = {"type_codes": known[events.type_codes].astype(np.int32), "type_labels": self.type_labels_}
        return trusted.replace(
            events, **moved, **typed, clock=self.clock_, history=None, resolution=events.resolution * scale
        )

    def _compensator(self, events: Events, task: Any = None) -> tuple[Floats, Floats, Ints, Floats]:
        """The rate and its integral at each watched event; the event's run; and each run's whole integral.

        A run is one type in one watched stretch. With `task`, every sequence has that one's rate.
        """
        owners, firsts, lasts, stretch = self._gaps.watched(events)
        seen = stretch >= 0 if self._gaps.spans else slice(None)
        stretch = stretch[seen]
        cells = self._cells(np.array([events.starts.min(), events.ends.max()]))
        sequences = plain_list(events.sequence_labels) if task is None else [task]
        rates = self._rates((cells[1:] + cells[:-1]) / 2, sequences)
        before = np.cumsum(rates * np.diff(cells), axis=2) - rates * np.diff(cells)

        def at(sequence: Any, kind: Any, cell: Ints, times: Floats) -> tuple[Floats, Floats]:
            """The rate, and its integral from the first cell on."""
            places = (sequence * (len(rates) > 1) * events.n_types + kind) * (len(cells) - 1) + cell
            own = rates.take(places)
            return own, before.take(places) + own * (times - cells[cell])

        opening, closing = (
            at(owners[:, None], np.arange(events.n_types), np.searchsorted(cells[1:-1], edge, "right"), edge)[1]
            for edge in (firsts[:, None], lasts[:, None])
        )
        kinds, runs = events.type_codes[seen], stretch * events.n_types + events.type_codes[seen]
        own, integrals = at(owners[stretch], kinds, binning.bin_of(events, cells)[seen], events.times[seen])
        return own, integrals - opening.take(runs), runs, (closing - opening).ravel()

    def residuals(self, events: Any, task: Any = None) -> Residuals:
        """The time-rescaling test under the expected intensity. Unobserved intervals are left out.

        Where sequences have intensities of their own, each is tested against that of its label, or all against `task`.
        """
        _, integrals, runs, totals = self._compensator(self._on_clock(events).spread(), task)
        order = np.argsort(runs.astype(np.min_scalar_type(len(totals))), kind="stable")  # a radix sort, if they are few
        return Residuals.from_compensator(integrals[order], runs[order], totals)

    def _integrals(self, edges: Floats, sequence: Any) -> Floats:
        """The expected counts [type, bin]."""
        cells = self._cells(edges)
        rates = self._rates((cells[1:] + cells[:-1]) / 2, [sequence])[0]
        return np.add.reduceat(rates * np.diff(cells), np.searchsorted(cells, edges[:-1]), axis=1)

    def _integral_draws(self, edges: Floats, sequence: Any, size: int, rng: np.random.Generator) -> Floats:
        """Joint draws of the integrated rates, [draw, type, bin]."""
        cells = self._cells(edges)
        numbers = size * (len(cells) - 1) * len(self.type_labels_)
        advice = "Ask for a shorter time or fewer samples, or fit with fewer bins."
        limits.refuse_above(numbers, limits.MAX_FORECAST_CELLS, "samples x bins x types", advice)
        middles, firsts = (cells[1:] + cells[:-1]) / 2, np.searchsorted(cells, edges[:-1])
        batches = np.array_split(np.arange(size), min(size, 1 + numbers // _DRAWS_AT_ONCE))
        draws = (self._draws(middles, sequence, len(batch), rng) * np.diff(cells) for batch in batches)
        return np.concatenate([np.add.reduceat(batch, firsts, axis=2) for batch in draws])

    def forecast(
        self, history: Any, edges: Any, seed: Seed = None, *, n_samples: int = 2000, task: Any = None
    ) -> Forecast:
        """The counts of one sequence between `edges`, which are on the clock of `history`.

        With `history=None` the forecast rests on the training data. Where sequences have intensities of their own,
        `task` names the one to forecast; by default it is the label that `history` has.
        """
        self._check_fitted("edges_")
        model, sequence, clock = self, task, self.clock_
        if history is not None:
            history = as_events(history).with_history()
            if history.n_sequences == 1:
                sequence = plain_list(history.sequence_labels)[0] if task is None else task
                history = trusted.replace(history, sequence_labels=objects([sequence]))
            model, clock = self._given(self._on_clock(history)), history.clock
        edges = checks.increasing("edges", clock.to_numbers(edges, "edges"))
        scale, shift = clock.relative_to(self.clock_)
        own, rng = edges * scale + shift, np.random.default_rng(seed)
        draws = model._integral_draws(own, sequence, checks.count("n_samples", n_samples), rng)
        samples = rng.poisson(np.minimum(draws.transpose(0, 2, 1), 1e18))
        return Forecast(edges, model._integrals(own, sequence).T, samples, self.type_labels_, clock)

    def _simulate(self, end: Any, n_sequences: int, seed: Seed, sequence: Any, smooth: bool) -> Events:
        """Thinning, under rates that are constant in each cell or, if `smooth`, linear between its ends."""
        window, rng = self._window_to(end), np.random.default_rng(seed)
        cells, size = self._cells(np.array(window)), checks.count("n_sequences", n_sequences)
        numbers = size * len(cells) * len(self.type_labels_)
        limits.refuse_above(numbers, limits.MAX_FORECAST_CELLS / 4, "sequences x bins x types", "Simulate fewer.")
        rates = self._draws(cells if smooth else (cells[1:] + cells[:-1]) / 2, sequence, size, rng)
        left, right = (rates[..., :-1], rates[..., 1:]) if smooth else (rates, rates)
        times, (sequences, kinds, _) = thin(
            cells,
            np.maximum(left, right),
            lambda _, at, along: left[at] + along * (right[at] - left[at]),
            rng,
        )
        codes: dict[str, Any] = {"type_labels": range(len(self.type_labels_)), "sequence_labels": range(size)}
        events = Events(np.minimum(times, window[1]), kinds, sequences, window=window, resolution=0, **codes)
        names = labels.label_array([sequence]) if size == 1 and sequence is not None else events.sequence_labels
        return trusted.replace(events, type_labels=self.type_labels_, sequence_labels=names, clock=self.clock_)

    def _window_to(self, end: Any) -> tuple[float, float]:
        """From the first bin's start to `end`, which is a time on the model's clock, or a duration."""
        last, start = self._numbers(end, "end"), float(self.edges_[0])
        if last.ndim:
            raise InputError(f"end must be one time, but has shape {last.shape}.")
        stop = float(last) + start * (as_array("end", end).dtype.kind == "m")
        if stop <= start:
            raise InputError(
                f"end must be a time after the start of the model's window, {self.clock_.show(start)}, but is "
                f"{self.clock_.show(stop)}. To simulate a length of time, add it to edges_[0]."
            )
        return start, stop

    def _described(self) -> dict[str, Any]:
        """The part of `to_dict` that is the same for every model."""
        self._check_fitted("edges_")
        types = [label if isinstance(label, str | int | float) else str(label) for label in self.type_labels_.tolist()]
        origin = None if self.clock_.origin is None else self.clock_.show(0)
        return {**self._data, "types": types, "unit": self.clock_.unit, "origin": origin, "edges": self.edges_.tolist()}

    def _summary(self, title: str, lines: list[str], advice: str) -> str:
        test, tick = self._data["residual_test"], self._data["resolution"]
        spread = (
            f"Times are rounded to {tick:.4g} {self.clock_.unit or 'units'}; events were spread within their ticks."
        )
        return "\n".join(
            [title, self._data["data"], *[spread] * (tick > 0), *lines, *([verdict(test, advice)] if test else [])]
        )

    def _per_unit(self) -> str:
        return f"events per {(self.clock_.unit or 'units').removesuffix('s')}" + " of time" * (not self.clock_.unit)

    def _state(self) -> dict[str, Any]:
        self._check_fitted("edges_")
        types, gaps = self.type_labels_, {"owners": objects(self._gaps.owners), "spans": self._gaps.spans}
        return {"edges": self.edges_, "types": types, "clock": asdict(self.clock_), "gaps": gaps, "data": self._data}

    def _restore(self, state: dict[str, Any]) -> Self:
        self.type_labels_, self._gaps = state["types"], Gaps(list(state["gaps"]["owners"]), state["gaps"]["spans"])
        self.edges_ = checks.increasing("edges", state["edges"])
        self.clock_, self._data = Clock(**state["clock"]), state["data"]
        return self


def thin(
    cells: Floats, bounds: Floats, rate: Callable[[Floats, Any, Floats], Floats], rng: np.random.Generator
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
