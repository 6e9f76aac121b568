"""A learned background in the form that a link can take: a few grades, each a piece with a level of its own."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.outline import Outline
from pointproc.hawkes.model.baselines.base import Anchor
from pointproc.hawkes.model.baselines.learned import SHIFT, Learned
from pointproc.hawkes.model.baselines.pieces import InPieces, shifted
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.limits import refuse_above

MOST_GRADES = 16
CLOSE = 0.02  # between the roots of two levels whose mean is 1: closer ones share a grade
LOWEST_LEVEL = 1e-3  # which stands for an outage
MAX_CELLS = 50_000_000  # of a rhythm, within one window or forecast


@saved_as("Graded", shape="shape", roots="roots", shares="shares")
@dataclass(frozen=True, eq=False)
class Graded(InPieces):
    """Each moment is in the grade that is nearest to the `shape` then, by the roots of the levels of its patterns.

    `shares` are the grades' parts of the time that the fit watched.
    """

    shape: Learned = field(repr=False)
    roots: Floats = field(repr=False)  # [grade, pattern]
    shares: Floats = field(repr=False)

    @classmethod
    def of(cls, shape: Learned, times: Floats) -> "Graded":
        """With grades that cover the shape at these times on its axis, which stand for the time watched."""
        found = _roots_at(shape, times)
        picked, distances = [0], np.abs(found - found[0]).max(axis=1)
        while len(picked) < MOST_GRADES and distances.max() > CLOSE:
            picked.append(int(distances.argmax()))
            distances = np.minimum(distances, np.abs(found - found[picked[-1]]).max(axis=1))
        return cls(shape, found[picked], np.bincount(_nearest(found, found[picked])) / len(times))

    @property
    def n_pieces(self) -> int:
        return len(self.roots)

    @property
    def title(self) -> str:
        return self.shape.title

    @property
    def words(self) -> list[str]:
        """The parts of the background, such as "a daily rhythm"."""
        return self.shape.words

    @cached_property
    def contrasts(self) -> Floats:
        """[grade, contrast]: each pattern as an effect, both under a hard link and under a soft one."""
        effects = np.hstack([self.roots**2, 2 * np.log(self.roots)])
        return np.asarray(effects - self.shares @ effects)

    @property
    def cell_length(self) -> float:
        """The mean time between the changes of its rhythms; infinite if it has none."""
        patterns = [each for each in self.shape.patterns if each.cycle is not None]
        density = sum(len(each.cycle_edges) / each.cycle.period for each in patterns if each.cycle is not None)
        return 1 / density if density else np.inf

    def anchors(self, outline: Outline) -> Floats:
        return self.shape.anchors(outline)[:, SHIFT]

    def new_anchor(self, clock: Clock) -> float:
        return float(self.shape.new_anchor(clock)[SHIFT])

    def at(self, times: Floats, anchors: Floats) -> tuple[Codes, None]:
        return _nearest(_roots_at(self.shape, shifted(times, anchors)), self.roots), None

    def breaks(self, start: float, end: float, anchor: Anchor) -> Floats:
        refuse_above((end - start) / self.cell_length, MAX_CELLS, "changes of the background", "Shorten the window.")
        first, last, patterns = start + float(anchor), end + float(anchor), self.shape.patterns
        cells = [each.cycle.crossings(each.cycle_edges, first, last) for each in patterns if each.cycle is not None]
        edges = np.concatenate([[first, last], *cells, *(each.trend_edges for each in patterns)])
        edges = np.unique(np.clip(edges, first, last))
        grades = self.at((edges[:-1] + edges[1:]) / 2, np.zeros(1))[0]
        return np.asarray(edges[1:-1][np.diff(grades) != 0] - anchor)

    def amounts(self, times: Floats, anchors: Floats) -> Floats:
        on_axis = np.r_[0, times + anchors]
        edges = np.r_[on_axis.min(), self.breaks(on_axis.min(), on_axis.max(), 0.0), on_axis.max()]
        grades = self.at((edges[:-1] + edges[1:]) / 2, np.zeros(1))[0]
        running = (np.r_[0, np.cumsum(np.diff(edges) * (grades == grade))] for grade in range(self.n_pieces))
        found = np.column_stack([np.interp(on_axis, edges, each) for each in running])
        return np.asarray(found[1:] - found[0])


def _roots_at(shape: Learned, times: Floats) -> Floats:
    """[time, pattern]"""
    levels = shape.rates_at(np.ones(1), times, np.array([[0.0, 1.0]]))
    return np.sqrt(np.maximum(levels[:, np.unique(shape.pattern_of_type, return_index=True)[1]], LOWEST_LEVEL))


def _nearest(points: Floats, centres: Floats) -> Codes:
    """Points come in runs of equal ones, so only the first of each run is compared."""
    is_new = np.r_[True, (np.diff(points, axis=0) != 0).any(axis=1)][: len(points)]
    firsts = points[is_new]
    distances = np.array([np.abs(firsts - centre).max(axis=1) for centre in centres])
    return np.asarray(distances.argmin(axis=0)[np.cumsum(is_new) - 1], dtype=np.int32)
