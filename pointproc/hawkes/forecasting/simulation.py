"""Exact simulation: the baseline's events and the past's children first, then all their descendants."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from pointproc._ext.branching import Brood
from pointproc.hawkes.forecasting.expectation import Past, expected_counts
from pointproc.hawkes.model.baselines import Constant
from pointproc.hawkes.model.process import Process
from pointproc.utils import limits
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.errors import InputError

UNCHECKED_EVENTS = 2_000_000  # past this many, the expected number is checked against the limit


@dataclass(frozen=True)
class Edges:
    """Every exponential with any height, by source; `reach` sums their expected children within the horizon."""

    start: Ints
    targets: Codes
    rates: Floats
    heights: Floats
    reach: Floats
    fertility: float  # an event's children, on average over the types


@lru_cache(maxsize=2)
def edges_of(process: Process, span: float, horizon: float) -> Edges:
    layout = process.layout
    rates, heights = (array.T[layout.by_source] for array in process.heights(span))
    links = layout.by_source[np.nonzero(heights)[0]]
    rates, heights = rates[heights != 0], heights[heights != 0]
    sources = layout.sources[links]
    start = np.searchsorted(sources, np.arange(layout.n_types + 1))
    running = np.concatenate([[0], np.cumsum(heights * -np.expm1(-rates * horizon) / rates)])
    reach = running[1:] - running[start[sources]]
    return Edges(start, layout.targets[links], rates, heights, reach, running[-1] / layout.n_types)


class Simulation:
    """`own.size` sequences from the end of `past` to `end`; `own` is the baseline's number for each."""

    def __init__(self, process: Process, past: Past, end: float, own: Floats, rng: np.random.Generator) -> None:
        self.process, self.past, self.end, self.own, self.rng = process, past, end, own, rng
        self.marks = np.zeros(0)
        self.checked = False

    def check_size(self, n: float) -> None:
        """Refuse a simulation that has passed the event limit, or is expected to."""
        process, limit = self.process, limits.MAX_SIMULATED_EVENTS
        if n > UNCHECKED_EVENTS and n <= limit and not self.checked:
            self.checked = True
            if n > limit * (1 - process.spectral_radius):
                n = len(self.own) * expected_counts(process, self.past, np.array([self.end]), self.own.mean()).sum()
        if not n <= limit:
            radius = process.spectral_radius
            raise InputError(
                f"The simulation would pass the limit of {limit:,} events. The spectral radius is {radius:.4g}"
                f"{', so the number of events explodes' * (radius >= 1)}. Shorten the window, or ask for fewer "
                "sequences or samples."
            )

    def _make_room(self, capacity: int) -> Floats | None:
        self.check_size(capacity / 1.5)
        marks = self.process.shape.marks
        if marks is None:
            return None
        self.marks = np.r_[self.marks, self.process.mark_law.draw(capacity - len(self.marks), self.rng)]
        return marks.weights(self.marks)

    def _pick(self, means: Floats) -> Codes:
        """Each index as often as a Poisson draw with its mean says."""
        self.check_size(means.sum())
        return np.arange(len(means), dtype=np.int32).repeat(self.rng.poisson(means))

    def _any_sequence(self, n: int) -> Codes:
        many = len(self.own) > 1
        return self.rng.integers(len(self.own), size=n, dtype=np.int32) if many else np.zeros(n, np.int32)

    def _background(self) -> tuple[Floats, Codes, Codes]:
        baseline, rates, start = self.process.shape.baseline, self.process.baseline, self.past.time
        if type(baseline) is Constant:
            types = self._pick(rates[0] * ((self.end - start) * len(self.own)))
            return self.rng.uniform(start, self.end, len(types)), types, self._any_sequence(len(types))
        first, last = (baseline.amounts(np.full(len(self.own), time), self.own) for time in (start, self.end))
        sequences, pieces = np.divmod(self._pick(((last - first) * rates.sum(axis=1)).ravel()), len(rates))
        low, high, running = first[sequences, pieces], last[sequences, pieces], np.r_[0, np.cumsum(rates)]
        times = baseline.time_at(self.rng.uniform(low, high), pieces, self.own[sequences])
        spots = self.rng.uniform(running[pieces * rates.shape[1]], running[(pieces + 1) * rates.shape[1]])
        types = (np.searchsorted(running, spots, side="right") - 1) % rates.shape[1]
        return np.clip(times, start, self.end), types.astype(np.int32), sequences

    def _children_of_past(self) -> tuple[Floats, Codes, Codes]:
        rates, levels = (array.ravel() for array in self.past.levels(self.process))
        length = self.end - self.past.time
        edges = self._pick(levels * -np.expm1(-rates * length) / rates * len(self.own))
        lags = self.rng.standard_exponential(len(edges)) / rates[edges] % length
        targets = self.process.layout.targets[edges % max(self.process.layout.n_links, 1)]
        return np.minimum(self.past.time + lags, self.end), targets, self._any_sequence(len(edges))

    def run(self, method: str = "branching") -> Brood:
        marks = self.process.shape.marks
        if marks is not None and marks.kind == "exp" and not np.isfinite(self.process.mean_weight):
            raise InputError('A Pareto law does not suit marks="exp", whose weights would overflow: use marks="power".')
        times, types, sequences = self._background()
        if self.past.state is not None:
            more = self._children_of_past()
            times, types, sequences = np.r_[times, more[0]], np.r_[types, more[1]], np.r_[sequences, more[2]]
        length = self.end - self.past.time
        edges = edges_of(self.process, self.past.span, length)
        if method == "thinning":
            order = np.lexsort((times, sequences))
            times, types, sequences = times[order], types[order], sequences[order]
        capacity = min(int(len(times) * 1.02 / max(1 - edges.fertility, 0.1)) + 256, limits.MAX_SIMULATED_EVENTS)
        ends = np.full(len(self.own), self.end)
        brood = Brood(times, types, sequences, ends, capacity, self.rng.standard_exponential, self._make_room)
        if method == "thinning":
            cells, cell = np.unique(edges.rates + 1j * edges.targets, return_inverse=True)
            brood.thin(edges.start, cell, edges.heights, cells.real.copy(), cells.imag.astype(np.int32))
        else:
            brood.branch(edges.start, edges.targets, edges.rates, edges.reach, length)
        return brood

    def ordered(self, method: str) -> dict[str, Any]:
        """The attributes of `Events` for one run."""
        brood = self.run(method)
        has_marks = self.process.shape.marks is not None
        if len(self.own) == 1 and self.process.layout.n_types == 1 and not has_marks:
            times, types, _ = brood.events()
            times.sort()
            return {"times": times, "type_codes": types, "offsets": np.array([0, len(times)])}
        times, types, born, offsets = brood.ordered(self.past.time, self.end)
        return {
            "times": times,
            "type_codes": types,
            "offsets": offsets,
            "marks": self.marks[born] if has_marks else None,
        }
