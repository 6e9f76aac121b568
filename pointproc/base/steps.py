"""Each event as a model predicts it from those before it, the same for every model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from pointproc.events import Events, matching
from pointproc.events.clock import Clock
from pointproc.events.gaps import Spans
from pointproc.events.labels import Labels
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.limits import MAX_FORECAST_CELLS, refuse_above


@dataclass(frozen=True, eq=False)
class Steps:
    """Predictions one event ahead, in the order of `Events.times`. Times and types are worked out when first read.

    An event's step starts at the event before it. The first one's starts with its window, or after an unobserved span.

    Attributes
    ----------
    log_likelihood : ndarray [event]
        The log density of the event's time and type, with rates in the model's unit.
    remainder : float
        The log of the chance that nothing came after the last events. With it, the steps add up to the log-likelihood.

    Examples
    --------
    >>> from pointproc import Events, Poisson
    >>> steps = Poisson.from_params([1.0, 3.0]).one_step(Events([0.5, 2.0], types=[1, 0], window=(0, 3)))
    >>> steps.expected_time, steps.type_probabilities[0]
    (array([0.25, 0.75]), array([0.25, 0.75]))

    References
    ----------
    D. J. Daley and D. Vere-Jones (2003). An Introduction to the Theory of Point Processes, Volume I, chapter 7.
    """

    log_likelihood: Floats
    remainder: float
    type_labels: Labels
    clock: Clock
    find_times: Callable[[], Floats] = field(repr=False)
    find_intensities: Callable[[], Floats] = field(repr=False)  # [event, type]

    def __len__(self) -> int:
        return len(self.log_likelihood)

    @cached_property
    def expected_time(self) -> Floats:
        """[event]: its mean time on `clock`, as seen from the start of its step, given that an event comes at all."""
        return self.find_times()

    @cached_property
    def type_probabilities(self) -> Floats:
        """[event, type]: the chance of each of `type_labels`, given the event's time. NaN if none could come then."""
        refuse_above(len(self) * len(self.type_labels), MAX_FORECAST_CELLS, "events x types", "Score fewer at a time.")
        intensities = self.find_intensities()
        with np.errstate(invalid="ignore"):
            return np.asarray(intensities / intensities.sum(axis=1, keepdims=True))

    @property
    def likeliest_type(self) -> Labels:
        """[event]: the label with the highest probability."""
        return np.asarray(self.type_labels[self.type_probabilities.argmax(axis=1)])

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """With all worked out, in place of the model and the events."""
        found = partial(np.asarray, self.expected_time), partial(np.asarray, self.type_probabilities)
        return Steps, (self.log_likelihood, self.remainder, self.type_labels, self.clock, *found)

    def as_given(self, events: Events, scored: Events) -> "Steps":
        """The steps of `scored`, the `events` as a model read them, in the order and on the clock of those."""
        rows, clock = matching.rows_as_given(scored, events), events.clock.completed_by(self.clock)
        return replace(
            self,
            log_likelihood=self.log_likelihood[rows],
            clock=clock,
            find_times=lambda: converted(self.find_times()[rows], self.clock, clock),
            find_intensities=lambda: self.find_intensities()[rows],
        )


def converted(times: Floats, clock: Clock, onto: Clock) -> Floats:
    """Times on another clock, of which some may be infinite."""
    found, is_finite = np.array(times, dtype=float), np.isfinite(times)
    found[is_finite] = clock.convert(found[is_finite], onto)
    return found


def step_starts(watched: Spans, stretches: Ints, times: Floats) -> Floats:
    """For sorted events, each in one of the watched stretches: the time of the one before, or the stretch's start."""
    follows = np.r_[False, stretches[1:] == stretches[:-1]][: len(times)]
    return np.where(follows, np.roll(times, 1), np.minimum(watched.starts[stretches], times))
