"""The face that all models of events share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

from pointproc.base.estimator import Estimator
from pointproc.base.forecast import Forecast
from pointproc.base.next_event import NextEvent
from pointproc.base.residuals import Residuals
from pointproc.base.steps import Steps
from pointproc.base.storage import Stored
from pointproc.events import Events
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.events.moments import Times
from pointproc.utils.blas import OnOneThread
from pointproc.utils.checks import Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class EventModel(Estimator, Stored, OnOneThread, ABC):
    """A model of when events happen. Code written for this class works with `Hawkes`, `Poisson` and `LGCP` alike.

    Wherever a method takes `Events`, it also takes a bare array of times. Events may have any unit, origin and zone.
    Numbers that are given beside them, such as `edges`, are on their clock, and otherwise on the model's.

    Examples
    --------
    >>> from pointproc import Events, Poisson
    >>> events = Events([1.0, 2.5, 3.0, 7.0], window=(0, 8))
    >>> Poisson().fit(events).forecast(events, [8, 12]).mean
    array([[2.]])
    """

    @abstractmethod
    def fit(self, events: Events | Times) -> Self:
        """Learn the model from events."""

    @abstractmethod
    def log_likelihood(self, events: Events | Times) -> float:
        """The log-likelihood of these events, with rates in the model's unit. They are read as `fit` reads them."""

    def score(self, events: Events | Times, y: None = None) -> float:
        """The log-likelihood, for scikit-learn's searches."""
        return self.log_likelihood(events)

    @abstractmethod
    def residuals(self, events: Events | Times) -> Residuals:
        """The time-rescaled gaps of these events, with their test."""

    @abstractmethod
    def forecast(self, history: Events | Times, edges: Times, seed: Seed = None, *, n_samples: int = 1000) -> Forecast:
        """Counts in the bins between `edges`, after one sequence's `history`."""

    @abstractmethod
    def one_step(self, events: Events | Times) -> Steps:
        """For each event, from those before it: its log-likelihood, its expected time and the chance of each type."""

    @abstractmethod
    def next_event(self, history: Events | Times) -> NextEvent:
        """The time and the type of the first event after the window of one sequence's `history`."""

    @abstractmethod
    def simulate(self, end: Times, n_sequences: int = 1, seed: Seed = None) -> Events:
        """Simulated events up to `end`, on the model's clock."""

    @abstractmethod
    def summary(self) -> str:
        """The fit in a few lines of text."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The summary as JSON values."""

    @abstractmethod
    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the fitted model."""

    @property
    @abstractmethod
    def type_labels_(self) -> Labels:
        """The types, in the order of every array's axes."""

    @property
    @abstractmethod
    def clock_(self) -> Clock:
        """How the model's times relate to the calendar."""

    @property
    def unit_(self) -> str | None:
        """The unit of time, if the events named one."""
        return self.clock_.unit

    @property
    @abstractmethod
    def converged_(self) -> bool:
        """Whether the fit ended at an optimum."""

    @property
    @abstractmethod
    def notes_(self) -> list[str]:
        """What the summary remarks about the data and about how the fit ended."""
