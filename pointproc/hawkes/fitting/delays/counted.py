"""Counts in crowded bins, as a fit of a delay or of a varying influence sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pointproc.events import Events
from pointproc.hawkes.fitting.options import AUTO, Options
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.likelihood.binned import BinnedLikelihood
from pointproc.hawkes.likelihood.bins import Bins
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.likelihood.protocols import Sample
from pointproc.hawkes.model import catalogue
from pointproc.hawkes.model.kernels.delay import Delay
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Counted(InMemory):
    """`Data` whose likelihood is that of the bins. The timeline holds the events, evenly spread."""

    bins: Bins

    @staticmethod
    def if_suited(options: Options, events: Events) -> "Counted | None":
        """As `bins.may_be_counted` tells for the shape that these options lead to."""
        if not events.resolution or options.method != AUTO or options.marks is not None:
            return None
        kernel = catalogue.kernel_of(options.kernel, None, 1, "shared", options.horizon)
        if not isinstance(kernel, Delay) and options.varying_influence is None:
            return None
        bins = Bins.of(events)
        return None if bins is None else Counted(bins.timeline, options.n_jobs, bins.tick, bins=bins)

    @property
    def n_rows(self) -> int:
        return self.bins.counts.size

    def gaps(self) -> tuple[float, float]:
        return self.tick, self.tick

    def at(self, layout: Layout, shape: Shape) -> BinnedLikelihood:  # type: ignore[override]
        return BinnedLikelihood(self.bins, layout, shape)

    def subsample(self, layout: Layout) -> None:
        return None

    def sample(self, processes: Sequence[Process], rows: Ints) -> Sample:
        return InMemory(self.timeline, self.n_jobs).sample(processes, rows)

    def showing(self, events: Events) -> "Counted":
        """With the events as they were recorded, whose times a residual test then draws from the model."""
        return replace(self, timeline=replace(self.timeline, events=events))


def with_note(fit: Fit, tick: float) -> Fit:
    """With what a summary says of such a fit."""
    width = f"{tick:.6g} {fit.process.clock.unit or ''}".strip()
    return fit.with_notes(f"Times are rounded to ticks of {width}, and the likelihood is that of the count in each.")
