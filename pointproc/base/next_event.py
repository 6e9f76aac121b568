"""When the next event will come and of which type it will be, the same for every model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pointproc._ext.waiting import Background
from pointproc.base.steps import converted
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.events.moments import Times
from pointproc.utils import checks
from pointproc.utils.checks import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CELLS_IN_OCTAVE = 256  # within each the intensity counts as constant, which leaves errors of about 1e-6
GAUSS_PLACES = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)  # within a cell
SURE_EVENTS = 36.0  # once so many are expected, the chance of still waiting is below the precision of a float
FOR_EVER = 2.0**40  # times the slowest time scale

PLOTTED_CHANCES = np.linspace(0.0025, 0.99, 396)

Intensity: TypeAlias = Callable[[Floats], Floats]  # from lags to [lag, type]
Breaks: TypeAlias = Callable[[float, float], Floats]  # from a first and a last lag to those at which it may jump


@dataclass(frozen=True, eq=False)
class NextEvent:
    """The law of the first event after `start`. Times are numbers on `clock`, which is that of the history.

    Where the intensity dies away, as in a cascade, no event may come. `probability` tells, and all else is given that
    one does. If none can come, the times are infinite.

    Attributes
    ----------
    mean : float
        Its expected time. The expected wait is `mean - start`.
    type_probabilities : ndarray [type]
        The chance of each of `type_labels`, whenever it comes.

    Examples
    --------
    >>> from pointproc import Events, Poisson
    >>> coming = Poisson.from_params([1.0, 3.0]).next_event(Events([], window=(0, 10)))
    >>> round(coming.mean, 6), np.round(coming.interval(0.9), 2), coming.type_probabilities
    (10.25, array([10.01, 10.75]), array([0.25, 0.75]))

    References
    ----------
    D. J. Daley and D. Vere-Jones (2003). An Introduction to the Theory of Point Processes, Volume I, chapter 7.
    """

    start: float
    mean: float
    type_probabilities: Floats
    type_labels: Labels
    clock: Clock
    lags: Floats = field(repr=False)
    integrals: Floats = field(repr=False)  # of the intensity of all types, up to each lag; linear in between

    @classmethod
    def from_intensity(
        cls,
        intensity: Intensity,
        start: float,
        shortest: float,
        longest: float,
        type_labels: Labels,
        clock: Clock,
        breaks: Breaks | None = None,
    ) -> "NextEvent":
        """From the intensity if nothing happens after `start`, whose time scales run from `shortest` to `longest`."""
        at_start = float(intensity(np.zeros(1)).sum())
        first, last = 0.0, min(shortest, 1 / at_start) if at_start > 0 else shortest
        lags, integrals, chances = [np.zeros(1)], [np.zeros(1)], np.zeros(len(type_labels))
        while integrals[-1][-1] < SURE_EVENTS and first < FOR_EVER * longest:
            edges = np.linspace(first, last, CELLS_IN_OCTAVE + 1)
            if breaks is not None:
                edges = np.union1d(edges, np.clip(breaks(first, last), first, last))
            widths = np.diff(edges)[:, None]
            at_places = intensity((edges[:-1, None] + widths * GAUSS_PLACES).ravel())
            by_type = np.maximum(at_places.reshape(len(widths), 2, -1).mean(axis=1), 0) * widths
            expected = by_type.sum(axis=1)
            running = integrals[-1][-1] + np.cumsum(expected)
            per_expected = np.divide(-np.expm1(-expected), expected, out=np.ones(len(expected)), where=expected > 0)
            chances += (np.exp(expected - running) * per_expected) @ by_type
            lags.append(edges[1:])
            integrals.append(running)
            first, last = last, 2 * last
        table = np.concatenate(lags), np.concatenate(integrals)
        with np.errstate(invalid="ignore"):
            return cls(start, start + _mean_wait(*table), chances / chances.sum(), type_labels, clock, *table)

    @property
    def probability(self) -> float:
        """The chance that an event ever comes."""
        return float(-np.expm1(-self.integrals[-1]))

    def chance_by(self, times: Times) -> Floats:
        """The chance that an event has come by each of these times."""
        lags = self.clock.to_numbers(times) - self.start
        return np.asarray(-np.expm1(-np.interp(lags, self.lags, self.integrals)))

    def quantile(self, chances: ArrayLike) -> Floats:
        """The times by which it has come with these chances."""
        shares = checks.finite("chances", chances)
        checks.require_all((shares > 0) & (shares < 1), "chances", shares, "lie between 0 and 1")
        if not self.probability:
            return np.full(shares.shape, np.inf)
        return np.asarray(self.start + np.interp(-np.log1p(-shares * self.probability), self.integrals, self.lags))

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        """The earliest and the latest time, between which it comes with this probability."""
        earliest, latest = self.quantile(checks.tails(level)).tolist()
        return earliest, latest

    def plot(self, level: float = 0.9, ax: "Axes | None" = None) -> "Axes":
        """Draw the chance that it has come against the wait, with the interval shaded."""
        from pointproc.base import plots

        earliest, latest = self.interval(level)
        waits = np.r_[0, self.quantile(PLOTTED_CHANCES) - self.start] if self.probability else self.lags[[0, -1]]
        ax = plots.curves(waits, self.chance_by(self.start + waits)[:, None], None, [], ax)
        if self.probability:
            ax.axvspan(earliest - self.start, latest - self.start, alpha=0.15, label=f"{100 * level:g}% interval")
            ax.legend(fontsize="small", loc="lower right")
        unit = self.clock.unit
        ax.set(xlabel=f"wait ({unit})" if unit else "wait", ylabel="chance of an event by then", ylim=(0, 1))
        return ax

    def on_clock(self, clock: Clock) -> "NextEvent":
        """With its times on another clock."""
        start, mean = converted(np.array([self.start, self.mean]), self.clock, clock).tolist()
        return replace(self, start=start, mean=mean, clock=clock, lags=self.lags * self.clock.relative_to(clock)[0])


def mean_waits(origins: Floats, changes: Floats, rates: Floats) -> Floats:
    """From each origin, given that the wait ends, under `rates[j]` up to `changes[j]` and the last rate ever after."""
    return Background(changes, rates).mean_waits(origins, np.zeros((len(origins), 0)), np.zeros(0))


def _mean_wait(lags: Floats, integrals: Floats) -> float:
    return float(mean_waits(np.zeros(1), lags[1:], np.r_[np.diff(integrals) / np.diff(lags), 0])[0])
