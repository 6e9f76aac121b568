"""What every baseline is: a weight for each piece and type, times a level that varies with time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from pointproc.events import Events
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.events.outline import Outline
from pointproc.hawkes.model.parameters import Parameter, Part, Value, Values
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

CELLS_AT_ONCE = 1 << 18  # of an array [time, piece], which then stays in the cache
FORECAST_STEPS = 256  # within each of which a forecast takes a smooth level as constant
BISECTIONS = 60  # halvings of a window that reach the precision of a float

Anchor: TypeAlias = float | Floats
# Each position as often as a Poisson draw with its mean says. It refuses means that pass the limit of a simulation.
Pick: TypeAlias = Callable[[Floats], Codes]


class Windows(NamedTuple):
    """The sequences as a baseline sees them."""

    starts: Floats
    ends: Floats
    anchors: Floats


class Rows(NamedTuple):
    """Events, each with the position of its sequence among the windows."""

    times: Floats
    types: Codes
    sequences: Codes

    @staticmethod
    def joined(parts: "list[Rows]") -> "Rows":
        times, types, sequences = zip(*parts, strict=True)
        return Rows(np.concatenate(times), np.concatenate(types), np.concatenate(sequences))

    def take(self, rows: Ints) -> "Rows":
        return Rows(self.times[rows], self.types[rows], self.sequences[rows])


class Baseline(Part, ABC):
    """The rate of immigrants: `rates[piece, type]`, which a fit solves for, times a level.

    To add a baseline, write a frozen dataclass with a field for each of its `parameters`, and define `at` and
    `amounts`. All else follows from these two. `pointproc.saved_as` lets the baseline be saved, and
    `pointproc.testing.check_baseline` tests it.

    A sequence's *anchor* is the number, or row of numbers, by which a baseline may tell sequences apart, such as
    the time at which the sequence began. `at` and `amounts` get an anchor for each of their times, or one for all.

    Examples
    --------
    >>> from pointproc.hawkes.baselines import Signed
    >>> @dataclass(frozen=True)
    ... class Wave(Baseline):
    ...     depth: float | None = None
    ...     parameters = (Signed("depth", start=0, low=-1, high=1),)
    ...
    ...     def at(self, times, anchors):
    ...         return None, 1 + self.depth * np.sin(times)
    ...
    ...     def amounts(self, times, anchors):
    ...         return (times - self.depth * np.cos(times))[:, None]
    >>> Wave(0.5).rates_at(np.array([[2.0]]), np.array([np.pi / 2]), np.zeros(1))
    array([[3.]])

    References
    ----------
    P. A. W. Lewis and G. S. Shedler (1979). Simulation of nonhomogeneous Poisson processes by thinning. Naval Research
    Logistics Quarterly 26(3), 403-413.
    """

    is_constant: ClassVar[bool] = False
    is_steady: ClassVar[bool] = False  # whether each sequence keeps one level at all times
    n_constraints: ClassVar[int] = 0  # that `normalised` puts on the parameters

    @abstractmethod
    def at(self, times: Floats, anchors: Floats) -> tuple[Codes | None, Floats | None]:
        """The piece and the level at each time; None stands for the first piece, or for a level of 1."""

    @abstractmethod
    def amounts(self, times: Floats, anchors: Floats) -> Floats:
        """[time, piece]: an antiderivative of the level within each piece."""

    @property
    def n_pieces(self) -> int:
        """The number of weights for each type."""
        return 1

    @property
    def title(self) -> str:
        return f"{type(self).__name__} baseline"

    def prepared(self, outline: Outline | None) -> Self:
        """This baseline with its options checked and its blanks filled. There is no outline for given parameters."""
        self.require_fields()
        blank = [parameter for parameter in self.parameters if getattr(self, parameter.name) is None]
        if outline is None:
            if blank:
                raise InputError(f"{type(self).__name__} needs a value for {blank[0].name}.")
            return self
        window_rate = 1 / float((outline.ends - outline.origins).max())
        return self.with_values({parameter.name: parameter.start_at(window_rate) for parameter in blank})

    def fits(self, n_types: int) -> bool:
        """Whether this baseline, which may come from a file, can serve so many types."""
        return True

    def started_from(self, events: Events) -> Self:
        """This baseline with better starts for a search, where the events are in memory. `prepared` follows."""
        return self

    def kept(self) -> list[str]:
        """Of a baseline as the user gave it: the parameters that a fit must not move."""
        return [name for name, value in self.values.items() if value is not None]

    # Sequences.

    def anchors(self, outline: Outline) -> Floats:
        """The anchor of each sequence."""
        return repeated(self.new_anchor(outline.clock), len(outline.starts))

    def new_anchor(self, clock: Clock) -> Anchor:
        """The anchor of a new sequence that starts at time 0 of this clock."""
        return 0.0

    def simulated_sequences(self, n_sequences: int, clock: Clock) -> tuple[Floats, Labels | None]:
        """The anchors of sequences that are simulated from time 0, and their labels if the baseline knows them."""
        return repeated(self.new_anchor(clock), n_sequences), None

    def level_precision(self, rates: Floats, sequence: Windows) -> float:
        """One over the variance of a factor on this one sequence's level that no parameter accounts for."""
        return np.inf

    def label_of(self, position: int) -> str:
        """How a summary names one entry of a parameter."""
        return str(position)

    # The likelihood.

    def at_events(self, times: Floats, types: Codes, anchors: Floats) -> tuple[Codes | None, Floats | None]:
        """`at`, for events of these types."""
        return self.at(times, anchors)

    def rates_at(self, rates: Floats, times: Floats, anchors: Floats) -> Floats:
        """[time, type]: the rate of immigrants."""
        pieces, levels = self.at(times, anchors)
        found = rates[np.zeros(len(times), int) if pieces is None else pieces]
        return found if levels is None else found * levels[:, None]

    def exposure(self, windows: Windows) -> Floats:
        """The integral over all windows of each piece's level: [piece], or [piece, type] if types differ."""
        total = np.zeros(self.n_pieces)
        for batch in self._batches(len(windows.starts)):
            total += self._amounts_between(*(array[batch] for array in windows)).sum(axis=0)
        return total

    def expected(self, rates: Floats, windows: Windows, rows: Rows) -> Floats:
        """For each row, the expected immigrants of its type from the start of its window to its time."""
        found = np.empty(len(rows.times))
        for batch in self._batches(len(found)):
            sequences = rows.sequences[batch] if len(windows.starts) > 1 else slice(None)
            amounts = self._amounts_between(windows.starts[sequences], rows.times[batch], windows.anchors[sequences])
            found[batch] = np.einsum("np,np->n", amounts, rates.T[rows.types[batch]])
        return found

    def expected_totals(self, rates: Floats, windows: Windows) -> Floats:
        """For each window, the expected immigrants of all types."""
        found = np.empty(len(windows.starts))
        for batch in self._batches(len(found)):
            found[batch] = self._amounts_between(*(array[batch] for array in windows)) @ rates.sum(axis=1)
        return found

    def _amounts_between(self, starts: Floats, ends: Floats, anchors: Floats) -> Floats:
        return self.amounts(ends, anchors) - self.amounts(starts, anchors)

    def _batches(self, n_rows: int) -> list[slice]:
        size = CELLS_AT_ONCE // self.n_pieces + 1
        return [slice(first, first + size) for first in range(0, n_rows, size)]

    def slope(self, parameter: Parameter, rates: Floats, windows: Windows, rows: Rows, shares: Floats) -> Value:
        """The log-likelihood's derivative in a parameter, given each event's chance of being an immigrant.

        That is the sum of `shares` times the derivative of the log level, less that of the expected immigrants.
        """
        above, below, distance = self.nudged(parameter)
        anchors = windows.anchors[rows.sequences]
        high, here, low = (part.at(rows.times, anchors)[1] for part in (above, self, below))
        if high is None or here is None or low is None:
            raise InputError(f"{type(self).__name__}.at must give a level that depends on {parameter.name}.")
        gain = shares @ np.divide(high - low, here, out=np.zeros(len(here)), where=here > 0)
        cost = (above.exposure(windows) - below.exposure(windows)) @ rates.sum(axis=1)
        return float(gain - cost) / distance

    def information(self, n_immigrants: float) -> Values:
        """Where it is known: about how sharply the data determine each parameter, on the scale of the search."""
        return {}

    def normalised(self) -> tuple[Self, float]:
        """This baseline at its usual scale, and the factor on the rates that makes up for the change."""
        return self, 1.0

    # Simulation and forecasts.

    @property
    def fade(self) -> float:
        """The rate at which the level falls between two `breaks`."""
        return 0.0

    def breaks(self, start: float, end: float, anchor: Anchor) -> Floats:
        """Times that cut the span from `start` to `end` into stretches of one piece, in which the level only fades."""
        return np.linspace(start, end, FORECAST_STEPS + 1)

    def stretch_rates(self, rates: Floats, edges: Floats, anchor: Anchor) -> Floats:
        """[stretch, type]: the rate at which each stretch between the `edges` starts, given that it then fades."""
        amounts = np.diff(self.amounts(edges, np.array([anchor])), axis=0)
        return np.asarray(amounts @ rates / np.diff(edges)[:, None])

    def time_at(self, amounts: Floats, pieces: Codes, anchors: Floats, start: float, end: float) -> Floats:
        """The inverse of `amounts` in these pieces, for times from `start` to `end`: by default by bisection."""
        low, high = np.full(len(amounts), start), np.full(len(amounts), end)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            is_early = self.amounts(middle, anchors)[np.arange(len(middle)), pieces] < amounts
            low, high = np.where(is_early, middle, low), np.where(is_early, high, middle)
        return np.asarray((low + high) / 2)

    def draw(
        self, rates: Floats, start: float, end: float, anchors: Floats, rng: np.random.Generator, pick: Pick
    ) -> Rows:
        """The immigrants from `start` to `end` of one sequence for each anchor."""
        if len(self._batches(len(anchors))) > 1 and not np.ptp(anchors):
            # Sequences that are all alike are drawn as one, whose events are then dealt out.
            pooled = self._draw_batch(rates * len(anchors), start, end, anchors[:1], rng, pick)
            return pooled._replace(sequences=any_sequences(len(pooled.times), len(anchors), rng))
        drawn = [Rows(np.zeros(0), np.zeros(0, np.int32), np.zeros(0, np.int32))]
        for batch in self._batches(len(anchors)):
            rows = self._draw_batch(rates, start, end, anchors[batch], rng, pick)
            drawn.append(rows._replace(sequences=rows.sequences + batch.start))
        return Rows.joined(drawn)

    def _draw_batch(
        self, rates: Floats, start: float, end: float, anchors: Floats, rng: np.random.Generator, pick: Pick
    ) -> Rows:
        n_pieces, n_types = rates.shape
        first, last = (self.amounts(np.full(len(anchors), time), anchors) for time in (start, end))
        sequences, pieces = np.divmod(pick(((last - first) * rates.sum(axis=1)).ravel()), n_pieces)
        amounts = rng.uniform(first[sequences, pieces], last[sequences, pieces])
        times = self.time_at(amounts, pieces, anchors[sequences], start, end)

        # With all rates laid end to end, a uniform spot within the piece's stretch picks the type.
        running = np.r_[0, np.cumsum(rates)]
        spots = rng.uniform(running[pieces * n_types], running[(pieces + 1) * n_types])
        types = (np.searchsorted(running, spots, side="right") - 1) % n_types
        return Rows(np.clip(times, start, end), types.astype(np.int32), sequences)


def repeated(anchor: Anchor, n_sequences: int) -> Floats:
    """The same anchor for each of these sequences."""
    return np.full((n_sequences, *np.shape(anchor)), anchor)


def any_sequences(n_events: int, n_sequences: int, rng: np.random.Generator) -> Codes:
    """A sequence for each of these events, all equally likely."""
    if n_sequences == 1:
        return np.zeros(n_events, np.int32)
    return rng.integers(n_sequences, size=n_events, dtype=np.int32)


@saved_as("Constant")
@dataclass(frozen=True, eq=False)
class Constant(Baseline):
    """The same rate at all times.

    Examples
    --------
    >>> Constant().exposure(Windows(np.zeros(2), np.array([3.0, 4.0]), np.zeros(2)))
    array([7.])
    """

    is_constant = True
    is_steady = True

    @property
    def title(self) -> str:
        return ""

    def at(self, times: Floats, anchors: Floats) -> tuple[None, None]:
        return None, None

    def amounts(self, times: Floats, anchors: Floats) -> Floats:
        return times[:, None]

    def breaks(self, start: float, end: float, anchor: Anchor) -> Floats:
        return np.zeros(0)

    def draw(
        self, rates: Floats, start: float, end: float, anchors: Floats, rng: np.random.Generator, pick: Pick
    ) -> Rows:
        types = pick(rates[0] * ((end - start) * len(anchors)))
        return Rows(rng.uniform(start, end, len(types)), types, any_sequences(len(types), len(anchors), rng))


CONSTANT = Constant()
