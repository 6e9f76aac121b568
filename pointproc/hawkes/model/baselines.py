"""How the rate of background events varies: a weight for each piece and type, times a level that all types share."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.utils import checks
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above
from pointproc.utils.units import DAY

if TYPE_CHECKING:
    from pointproc.events import Events

MAX_PIECES = 1000
MAX_BREAKS = 1_000_000  # changes of piece within one forecast


@dataclass(frozen=True, eq=False)
class Constant:
    """The same rate at all times, and the interface of every baseline.

    A baseline may depend on one number for each sequence, which `own` gives; the other methods take that number for
    each of their times.
    """

    @property
    def n_pieces(self) -> int:
        return 1

    @property
    def fade(self) -> float:
        """The rate at which the level falls between breaks."""
        return 0.0

    @property
    def values(self) -> dict[str, Any]:
        """The parameters in which the intensity is not linear."""
        return {}

    def prepared(self, events: "Events | None") -> "Constant":
        """This baseline with its options checked and its blanks filled from the events, if there are any."""
        return self

    def own(self, events: "Events") -> Floats:
        return np.full(events.n_sequences, self.fresh(events.clock))

    def fresh(self, clock: Clock) -> float:
        """The number of a new sequence that starts at time 0 of this clock."""
        return 0.0

    def at(self, times: Floats, own: Floats) -> tuple[Codes | None, Floats | None]:
        """The piece and the level at each time; None for the first piece, or a level of 1."""
        return None, None

    def amounts(self, times: Floats, own: Floats) -> Floats:
        """[time, piece]: an antiderivative of the level within each piece."""
        return times[:, None]

    def time_at(self, amounts: Floats, pieces: Any, own: Floats) -> Floats:
        """The inverse of `amounts`."""
        return amounts

    def breaks(self, start: float, end: float, own: float) -> Floats:
        """Times at which the piece changes, including all between `start` and `end`."""
        return np.zeros(0)

    def derivative(self, times: Floats, own: Floats) -> tuple[Floats, Floats]:
        """The derivatives, in the baseline's parameter, of the log level and of the amount."""
        raise NotImplementedError

    def gather(self, parts: Any, sequences: Any) -> Any:
        """That parameter's derivative, from what each of the events' `sequences` adds to it."""
        return parts.sum()


@dataclass(frozen=True, eq=False)
class Piecewise(Constant):
    """A rate of its own between the `changes`: times, or a number of equal pieces of the window.

    The first and the last piece go on for ever.
    """

    changes: Any
    clock: Clock = field(default_factory=Clock, repr=False)

    @property
    def n_pieces(self) -> int:
        return len(self.changes) + 1

    def prepared(self, events: "Events | None") -> Constant:
        clock = self.clock if events is None else events.clock
        if isinstance(self.changes, int | np.integer) and events is not None:
            refuse_above(checks.count("changes", self.changes, 2), MAX_PIECES, "pieces of a baseline")
            return Piecewise(np.linspace(events.starts.min(), events.ends.max(), self.changes + 1)[1:-1], clock)
        changes = clock.to_numbers(self.changes, "changes")
        if changes.ndim != 1 or not len(changes):
            raise InputError(f"changes must be a list of times at which the baseline changes, but is {self.changes!r}.")
        checks.require_all(np.diff(changes, prepend=-np.inf) > 0, "changes", changes, "increase")
        refuse_above(len(changes) + 1, MAX_PIECES, "pieces of a baseline")
        return Piecewise(changes, clock)

    def fresh(self, clock: Clock) -> float:
        return clock.relative_to(self.clock)[1]

    def at(self, times: Floats, own: Floats) -> tuple[Codes | None, Floats | None]:
        return np.searchsorted(self.changes, times + own, side="right").astype(np.int32), None

    def amounts(self, times: Floats, own: Floats) -> Floats:
        return np.clip((times + own)[:, None], np.r_[-np.inf, self.changes], np.r_[self.changes, np.inf])

    def time_at(self, amounts: Floats, pieces: Any, own: Floats) -> Floats:
        return amounts - own

    def breaks(self, start: float, end: float, own: float) -> Floats:
        return np.asarray(self.changes - own)


@dataclass(frozen=True, eq=False)
class Periodic(Constant):
    """A rate for each of `pieces` equal parts of a repeating `period`, a number or a duration.

    Periods count from time 0; for date-times, from midnight UTC before a Monday.
    """

    period: Any
    pieces: int = 24
    clock: Clock = field(default_factory=Clock, repr=False)

    @property
    def n_pieces(self) -> int:
        return self.pieces

    @property
    def _width(self) -> float:
        return float(self.period / self.pieces)

    def prepared(self, events: "Events | None") -> Constant:
        clock = self.clock if events is None else events.clock
        refuse_above(checks.count("pieces", self.pieces, 2), MAX_PIECES, "pieces of a baseline")
        period = float(checks.positive("period", clock.to_numbers(self.period, "period")))
        return Periodic(period, self.pieces, Clock(None if clock.origin is None else 4 * DAY, clock.unit))

    def fresh(self, clock: Clock) -> float:
        return float(clock.relative_to(self.clock)[1] % self.period)

    def at(self, times: Floats, own: Floats) -> tuple[Codes | None, Floats | None]:
        return (np.floor((times + own) / self._width).astype(np.int64) % self.pieces).astype(np.int32), None

    def amounts(self, times: Floats, own: Floats) -> Floats:
        cycles, phase = np.divmod((times + own)[:, None], self.period)
        return np.asarray(cycles * self._width + np.clip(phase - self._width * np.arange(self.pieces), 0, self._width))

    def time_at(self, amounts: Floats, pieces: Any, own: Floats) -> Floats:
        cycles, rest = np.divmod(amounts, self._width)
        return np.asarray(cycles * self.period + pieces * self._width + rest - own)

    def breaks(self, start: float, end: float, own: float) -> Floats:
        refuse_above((end - start) / self._width, MAX_BREAKS, "changes of the baseline", "Shorten the forecast.")
        return np.asarray(
            self._width * np.arange(np.ceil((start + own) / self._width), (end + own) / self._width) - own
        )


@dataclass(frozen=True, eq=False)
class Fading(Constant):
    """A rate that falls as exp(-age / fading_time). Age counts from the start of the sequence, history included.

    `fading_time` is learned; a value given here is where the search starts.
    """

    fading_time: Any = None

    @property
    def fade(self) -> float:
        return float(1 / self.fading_time)

    @property
    def values(self) -> dict[str, Any]:
        return {"fading_time": self.fading_time}

    def prepared(self, events: "Events | None") -> Constant:
        if self.fading_time is None and events is not None:
            ages = events.times - self.own(events)[events.sequence_codes]
            return Fading(max(float(ages.mean()), float(ages.max()) / 100) or 1.0)
        return Fading(float(checks.positive("fading_time", self.fading_time)))

    def own(self, events: "Events") -> Floats:
        return (events if events.history is None else events.history).starts

    def at(self, times: Floats, own: Floats) -> tuple[Codes | None, Floats | None]:
        return None, np.exp((own - times) * self.fade)

    def amounts(self, times: Floats, own: Floats) -> Floats:
        return np.asarray(-self.fading_time * np.exp((own - times) * self.fade))[:, None]

    def time_at(self, amounts: Floats, pieces: Any, own: Floats) -> Floats:
        return np.asarray(own - self.fading_time * np.log(np.maximum(-amounts * self.fade, 1e-300)))

    def derivative(self, times: Floats, own: Floats) -> tuple[Floats, Floats]:
        ages = (times - own) * self.fade
        return ages * self.fade, -np.exp(-ages) * (1 + ages)


@dataclass(frozen=True, eq=False)
class PerSequence(Constant):
    """The type's rate times the sequence's `gamma`, whose mean is 1. A sequence not among `labels` gets 1."""

    gamma: Any = None
    labels: Labels | None = None

    @property
    def values(self) -> dict[str, Any]:
        return {"gamma": self.gamma}

    def prepared(self, events: "Events | None") -> Constant:
        if events is None:
            gamma = checks.positive("gamma", self.gamma).ravel()
            return replace(self, gamma=gamma, labels=np.arange(len(gamma)) if self.labels is None else self.labels)
        lengths = events.ends - events.starts
        checks.require_all(lengths > 0, "window length", lengths, "be positive for a rate per sequence")
        rates = (np.diff(events.offsets) + 0.5) / lengths
        return PerSequence(rates / rates.mean(), events.sequence_labels)

    def own(self, events: "Events") -> Floats:
        if self.labels is None or events.sequence_labels is self.labels:
            return np.asarray(self.gamma)
        known = dict(zip(self.labels.tolist(), self.gamma.tolist(), strict=True))
        return np.array([known.get(label, 1.0) for label in events.sequence_labels.tolist()])

    def fresh(self, clock: Clock) -> float:
        return 1.0

    def at(self, times: Floats, own: Floats) -> tuple[Codes | None, Floats | None]:
        return None, np.full(len(times), own)

    def amounts(self, times: Floats, own: Floats) -> Floats:
        return (times * own)[:, None]

    def time_at(self, amounts: Floats, pieces: Any, own: Floats) -> Floats:
        return amounts / own

    def derivative(self, times: Floats, own: Floats) -> tuple[Floats, Floats]:
        return np.full(len(times), 1 / own), times

    def gather(self, parts: Any, sequences: Any) -> Any:
        if self.labels is None or sequences is self.labels:
            return parts
        found = dict(zip(sequences.tolist(), parts.tolist(), strict=True))
        return np.array([found.get(label, 0.0) for label in self.labels.tolist()])


CONSTANT = Constant()
BY_NAME = {"constant": CONSTANT, "fading": Fading(), "per_sequence": PerSequence()}
