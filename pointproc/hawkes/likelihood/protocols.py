"""All that a fit needs of its data. It sees the events only through sums, so they may lie on a cluster."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from pointproc.events import Events
from pointproc.events.outline import Outline
from pointproc.hawkes.likelihood.origin import Origin
from pointproc.hawkes.model.baselines.base import Rows
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.parameters import Values
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Codes, Floats, Ints

# Which Hessians a sweep is to give: (chosen, chosen_start, hessian_start, diagonal), as `_ext/src/sweep.h` tells.
HessianRequest: TypeAlias = tuple[Codes, Ints, Ints, bool]


@dataclass(frozen=True, eq=False)
class Sample:
    """Intensities at a sample of the events: of a fit, which is the first process, and of others held against it.

    `ratios` and `children` are exact, whatever the sample.
    """

    rows: Rows
    intensities: Floats  # [process, row]
    ratios: Floats  # by process: its intensity over the first one's, summed over all scored events
    children: Floats  # [process, target]: the integral of the excitation over the windows


class Sums(Protocol):
    """The data at one shape, where the log-likelihood is `sum of log(theta . x_n) - cost . theta`."""

    @property
    def cost(self) -> Floats:
        """The integral of each feature over the windows, laid out as theta."""

    def sums(self, theta: Floats, gradient: bool = True, curvature: HessianRequest | None = None) -> Floats:
        """In one array: the sum of the logs by target; with `gradient`, its gradient; then the Hessians asked for."""

    def derivatives(self, theta: Floats, names: Collection[str]) -> tuple[Floats, Values]:
        """`sums` with the gradient, and the log-likelihood's derivatives in these values of the shape."""


class Data(Protocol):
    """Events to fit."""

    @property
    def outline(self) -> Outline:
        """The labels, windows and clock of the whole data set."""

    @property
    def events(self) -> Events | None:
        """The events themselves, if they are in memory."""

    @property
    def counts(self) -> Floats:
        """Scored events by type."""

    @property
    def span(self) -> float:
        """The longest lag at which a kernel is needed."""

    def gaps(self) -> tuple[float, float]:
        """The `subsample.short_gaps`."""

    def extreme_marks(self) -> Floats | None:
        """The `marks.extremes`, if there are marks."""

    def some_marks(self) -> Floats | None:
        """All the marks, or a random sample of them."""

    def at(self, layout: Layout, shape: Shape) -> Sums:
        """The sums at this shape."""

    def subsample(self, layout: Layout) -> "Data | None":
        """A small part on which to search for the shape, or None if all of it is small."""

    def sample(self, processes: Sequence[Process], rows: Ints) -> Sample:
        """The intensities of these processes at the scored events with these positions, which are in order."""

    def residual_test(self, process: Process, origin: Origin) -> tuple[dict[str, Any], int]:
        """The outcome of the residual test, and the number of events that it looked at."""
