"""One partition's share of the likelihood, on a worker. The part is each task's last argument.

The integral of the intensity is a sum over the events, so every piece of a sequence integrates its own events' kernels
to the end of the whole window, and only the first piece adds the baseline. The intensity at an event also needs the
state that the earlier pieces leave: two numbers for each type, or pair, and exponential.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pointproc.events import trusted
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.hawkes.distributed.chunks import Chunk
from pointproc.hawkes.likelihood import diagnostics
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.origin import Origin
from pointproc.hawkes.likelihood.protocols import HessianRequest
from pointproc.hawkes.likelihood.sample import measure
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.shape import Coordinates, Shape
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.ragged import ranges

# A piece of a sequence is `size` rows from `begin`, of which the first `history` only excite. `start` and `end` are the
# sequence's window, and `origin` is when it began. `opens` marks its first piece, and `until` is the first time of the
# next piece, or NaN.
PIECE = np.dtype(
    [
        ("begin", "i8"),
        ("size", "i8"),
        ("history", "i8"),
        ("origin", "f8"),
        ("start", "f8"),
        ("end", "f8"),
        ("until", "f8"),
        ("opens", "?"),
    ]
)
Pieces: TypeAlias = NDArray[np.void]  # of the type PIECE


def is_cut(pieces: Pieces | np.void) -> NDArray[np.bool_]:
    """Which pieces are less than their whole sequence."""
    return np.asarray(~pieces["opens"] | ~np.isnan(pieces["until"]))


@dataclass(frozen=True, eq=False)
class Part:
    """If `targets` is given, only events of the types that it marks are scored."""

    times: Floats
    types: Codes
    marks: Floats | None
    pieces: Pieces
    labels: Labels  # of each piece's sequence
    n_types: int
    clock: Clock
    targets: NDArray[np.bool_] | None = None

    def __sizeof__(self) -> int:  # by which a worker decides to spill to disk
        return sum(array.nbytes for array in (self.times, self.types, self.marks, self.pieces) if array is not None)

    def __reduce__(self) -> tuple[Any, ...]:  # without the timelines, which hold compiled objects
        return Part, tuple(getattr(self, each.name) for each in fields(self))

    @property
    def offsets(self) -> Ints:
        return np.asarray(np.r_[0, np.cumsum(self.pieces["size"])])

    @cached_property
    def blocks(self) -> list[tuple[Timeline, np.void]]:
        """A timeline for each cut piece and then one for all whole sequences, each with its first piece."""
        return [(self._timeline(group), self.pieces[group[0]]) for group in self.groups]

    @property
    def groups(self) -> list[Ints]:
        """The pieces of each block."""
        cut = is_cut(self.pieces)
        return [group for group in (*np.flatnonzero(cut)[:, None], np.flatnonzero(~cut)) if len(group)]

    def _timeline(self, group: Ints) -> Timeline:
        pieces = self.pieces[group]
        rows, offsets = _rows(pieces), np.r_[0, np.cumsum(pieces["size"])]
        times, types, starts, ends = self.times[rows], self.types[rows], pieces["start"].copy(), pieces["end"].copy()
        scored = None if self.targets is None else self.targets[types]
        if pieces["history"].any():
            scored = np.arange(len(times)) >= np.repeat(offsets[:-1] + pieces["history"], pieces["size"])
        marks = None if self.marks is None else self.marks[rows]
        events = trusted.assemble(
            times=times,
            type_codes=types,
            marks=marks,
            offsets=offsets,
            starts=pieces["origin"].copy(),
            ends=ends,
            type_labels=np.arange(self.n_types),
            sequence_labels=self.labels[group],
            clock=self.clock,
        )
        return Timeline(events, self.n_types, times, types, marks, offsets, starts, ends, scored)


def _rows(pieces: Pieces) -> slice | Ints:
    """A slice if the pieces adjoin, so that nothing is copied."""
    begins, ends = pieces["begin"], pieces["begin"] + pieces["size"]
    return slice(begins[0], ends[-1]) if (begins[1:] == ends[:-1]).all() else ranges(begins, pieces["size"])


def make(n_types: int, clock: Clock, pieces: Pieces, labels: Labels, source: Chunk | Part) -> Part:
    """The part that holds these pieces of a chunk, or of another part."""
    rows, pieces = _rows(pieces), pieces.copy()
    pieces["begin"] = np.cumsum(pieces["size"]) - pieces["size"]
    marks = None if source.marks is None else source.marks[rows]
    return Part(source.times[rows], source.types[rows], marks, pieces, labels, n_types, clock)


def aimed(targets: NDArray[np.bool_], part: Part) -> Part:
    return replace(part, targets=targets)


def counts(part: Part) -> Floats:
    return np.asarray(sum(timeline.counts for timeline, _ in part.blocks))


def times_at(rows: Ints, part: Part) -> Floats:
    return part.times[rows]


@dataclass(frozen=True, eq=False)
class Opening:
    """The cost, and the state that each piece's own events leave for the next piece, if there is one."""

    cost: Floats
    states: list[Floats]

    def __add__(self, other: "Opening") -> "Opening":
        return Opening(self.cost + other.cost, self.states + other.states)


@dataclass(frozen=True, eq=False)
class Question:
    """What is asked of every part at one shape. `before` has a state, or None, for each of a part's cut pieces."""

    layout: Layout
    shape: Shape
    span: float

    def likelihoods(self, before: list[Floats | None], part: Part) -> Iterator[tuple[Likelihood, np.void]]:
        for at, (timeline, piece) in enumerate(part.blocks):
            state = before[at] if at < len(before) else None
            yield Likelihood(timeline, self.layout, self.shape, 1, self.span, state, bool(piece["opens"])), piece

    def opening(self, part: Part) -> Opening:
        cost, states = np.zeros(self.layout.size), []
        for likelihood, piece in self.likelihoods([], part):
            cost += likelihood.cost
            if not np.isnan(piece["until"]):
                states.append(likelihood.state_at(piece["until"]))
        return Opening(cost, states)

    def sums(
        self, theta: Floats, gradient: bool, curvature: HessianRequest | None, before: list[Floats | None], part: Part
    ) -> Floats:
        return np.asarray(sum(each.sums(theta, gradient, curvature) for each, _ in self.likelihoods(before, part)))

    def derivatives(self, theta: Floats, names: list[str], before: list[Floats | None], part: Part) -> Floats:
        """Both results of `Likelihood.derivatives`, laid flat."""
        coordinates = Coordinates(self.shape, names)
        found = (each.derivatives(theta, names) for each, _ in self.likelihoods(before, part))
        return np.asarray(sum(np.r_[sums, coordinates.flatten(slopes)] for sums, slopes in found))


class Sampled(NamedTuple):
    """One part's share of a `Sample`."""

    times: Floats
    types: Codes
    intensities: Floats
    ratios: Floats
    children: Floats


def sample(
    questions: list[Question], thetas: list[Floats], before: list[list[Floats | None]], rows: Ints, part: Part
) -> Sampled:
    """The intensities of several processes at these rows. `before` has the states for each question."""
    by_question = [
        [likelihood for likelihood, _ in question.likelihoods(states, part)]
        for question, states in zip(questions, before, strict=True)
    ]
    intensities = np.empty((len(questions), len(rows)))
    ratios, children = np.zeros(len(questions)), np.zeros((len(questions), part.n_types))
    for group, likelihoods in zip(part.groups, zip(*by_question, strict=True), strict=True):
        held = ranges(part.pieces["begin"][group], part.pieces["size"][group])
        is_held = np.isin(rows, held)
        found = measure(likelihoods, thetas, np.searchsorted(held, rows[is_held]))
        intensities[:, is_held] = found[0]
        ratios += found[1]
        children += found[2]
    return Sampled(part.times[rows], part.types[rows], intensities, ratios, children)


def residual_test(process: Process, origin: Origin, part: Part) -> tuple[dict[str, Any], int]:
    """The test's outcome and its number of events, on the largest block here that needs no earlier events."""
    timeline, piece = max(part.blocks, key=lambda block: block[1]["opens"] * len(block[0].times))
    events = trusted.replace(timeline.events, type_labels=process.type_labels)
    if is_cut(piece):
        events = events.between(None, events.times[-1])
    origin = replace(origin, is_part=len(events) < origin.n_events)
    return diagnostics.residual_test(process, events, origin, 1), len(events)
