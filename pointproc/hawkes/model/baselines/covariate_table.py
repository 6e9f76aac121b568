"""The values of covariates over time, each row of which holds from its time on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from pointproc.events import labels as label_tools
from pointproc.events import moments
from pointproc.events.clock import Clock
from pointproc.events.gaps import Spans
from pointproc.events.labels import Labels
from pointproc.events.outline import Outline
from pointproc.hawkes.model.baselines.pieces import shifted
from pointproc.utils import checks, containers, ragged
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.limits import refuse_above

TIME, SEQUENCE = "time", "sequence"
MAX_COVARIATES = 200
MAX_CELLS = 50_000_000  # stretches of a window in which no covariate changes, over all sequences

Frame = Any  # a pandas, Polars or Arrow table, or a dict of columns


class Cells(NamedTuple):
    """Windows, cut where the covariates change. Each cell has its window among the `spans.owners`, and its row."""

    spans: Spans
    rows: Ints


@saved_as(
    "CovariateTable", names="names", times="times", values="values", offsets="offsets", labels="labels", clock="clock"
)
@dataclass(frozen=True, eq=False)
class CovariateTable:
    """`values[row, covariate]`. Track i has the rows `offsets[i]:offsets[i + 1]`, in the order of their `times`.

    There is a track for each of the sequences' `labels`, or without labels one for all. A track's first row also holds
    before its time.
    """

    names: tuple[str, ...]
    times: Floats
    values: Floats
    offsets: Ints
    labels: Labels | None
    clock: Clock

    @classmethod
    def read(cls, frame: Frame, clock: Clock, onto: Clock | None = None, names: tuple[str, ...] | None = None) -> Self:
        """From what a user gives, with times on `clock`. With `names`, these columns and no others are taken."""
        columns = _columns(frame)
        names = names or tuple(name for name in columns if name not in (TIME, SEQUENCE))
        if missing := [name for name in (TIME, *names) if name not in columns]:
            raise InputError(f"covariates has no column {missing[0]!r}; it has {', '.join(map(repr, columns))}.")
        times = clock.convert(columns[TIME], onto or clock, "covariates['time']")
        if not names or times.ndim != 1 or not len(times):
            raise InputError("covariates needs one or more rows, and a column beside 'time' and 'sequence'.")
        refuse_above(len(names), MAX_COVARIATES, "covariates")
        values = np.column_stack([_numbers(name, columns[name], len(times)) for name in names])
        tracks, labels = label_tools.encode("covariates['sequence']", columns.get(SEQUENCE), len(times))
        by_sequence = labels if SEQUENCE in columns else None
        return cls._in_order(names, tracks.astype(np.int64), times, values, by_sequence, onto or clock)

    @classmethod
    def _in_order(
        cls, names: tuple[str, ...], tracks: Ints, times: Floats, values: Floats, labels: Labels | None, clock: Clock
    ) -> Self:
        order = np.lexsort((times, tracks))
        tracks, times, values = tracks[order], times[order], values[order]
        is_tied = (np.diff(tracks) == 0) & (np.diff(times) == 0)
        if (clashes := is_tied & np.diff(values, axis=0).any(axis=1)).any():
            advice = "" if labels is not None else " If they are of several sequences, add a column 'sequence'."
            at = clock.show(times[clashes.argmax()])
            raise InputError(f"covariates has two rows with different values for the time {at}.{advice}")
        is_kept = np.r_[True, ~is_tied]
        offsets = np.r_[0, np.cumsum(np.bincount(tracks[is_kept]))]
        return cls(names, times[is_kept], values[is_kept], offsets, labels, clock)

    @cached_property
    def tracks(self) -> Ints:
        """Of each row."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def followed_by(self, later: "CovariateTable") -> "CovariateTable":
        """With the rows of another table on this clock, which take over from their first time in each track."""
        if (self.labels is None) != (later.labels is None):
            return later
        labels, old, new = None, self.tracks, later.tracks
        if self.labels is not None and later.labels is not None:
            labels = label_tools.union(self.labels, later.labels)
            old = label_tools.find(self.labels, labels)[old].astype(np.int64)
            new = label_tools.find(later.labels, labels)[new].astype(np.int64)
        takeovers = np.full(1 if labels is None else len(labels), np.inf)
        np.minimum.at(takeovers, new, later.times)
        is_kept = self.times < takeovers[old]
        tracks, times = np.r_[old[is_kept], new], np.r_[self.times[is_kept], later.times]
        values = np.concatenate([self.values[is_kept], later.values])
        return self._in_order(self.names, tracks, times, values, labels, self.clock)

    def on_clock(self, clock: Clock) -> "CovariateTable":
        return self if clock == self.clock else replace(self, times=self.clock.convert(self.times, clock), clock=clock)

    def with_usual_track(self, values: Floats) -> "CovariateTable":
        """With one more track, which has these values at all times."""
        times, offsets = np.r_[self.times, self.times.min()], np.r_[self.offsets, len(self.times) + 1]
        return replace(self, times=times, values=np.vstack([self.values, values]), offsets=offsets)

    @property
    def new_track(self) -> int:
        """Of a sequence without a label: the only one, or else that of `with_usual_track`."""
        return 0 if self.labels is None or len(self.labels) == 1 else len(self.labels)

    def tracks_of(self, outline: Outline) -> Ints:
        """Of each sequence."""
        if self.labels is None or not outline.has_sequence_labels:
            return np.full(len(outline.starts), self.new_track)
        tracks = label_tools.find(outline.sequence_labels, self.labels).astype(np.int64)
        if (is_absent := tracks == label_tools.ABSENT).any():
            label = label_tools.plain(outline.sequence_labels[is_absent.argmax()])
            raise InputError(f"covariates has no row for the sequence {label!r}: give its values with covariates=.")
        return tracks

    def require_start(self, outline: Outline) -> None:
        """Refuse windows that open before their first values."""
        tracks, shift = self.tracks_of(outline), outline.clock.relative_to(self.clock)[1]
        if tracks.max() == len(self.offsets) - 1:
            raise InputError("covariates has several sequences, but the events have no labels: give them sequences=.")
        opens = np.minimum.reduceat(outline.watched.starts, np.searchsorted(outline.watched.owners, range(len(tracks))))
        firsts = self.times[self.offsets[tracks]]
        if (is_late := firsts > shifted(opens, np.array(shift))).any():
            first, start = self.clock.show(firsts[is_late][0]), outline.clock.show(opens[is_late][0])
            raise InputError(
                f"covariates begin at {first}, after the window's start, {start}. Add a row for that time, or leave "
                "the time before them out with events.between(start)."
            )

    def rows_at(self, tracks: Ints, times: Floats) -> Ints:
        """The row that holds at each time."""
        if len(self.offsets) == 2:
            return np.searchsorted(self.times[1:], times, "right")
        return Spans(self.tracks, self.times, self.times).holding(np.broadcast_to(tracks, times.shape), times)

    def cells(self, tracks: Ints, shifts: Floats, starts: Floats, ends: Floats) -> Cells:
        """Of windows in these tracks, whose times the `shifts` put on this table's clock."""
        firsts, lasts = (self.rows_at(tracks, shifted(edges, shifts)) for edges in (starts, ends))
        sizes = np.maximum(lasts - firsts, 0) + 1
        refuse_above(sizes.sum(), MAX_CELLS, "rows of covariates, counted once for each sequence,", "Give fewer.")
        rows, owners = ragged.ranges(firsts, sizes), np.repeat(np.arange(len(sizes)), sizes)
        changes = np.clip(self.times[rows] - shifts[owners], starts[owners], ends[owners])
        opens = np.where(rows == firsts[owners], starts[owners], changes)
        closes = np.where(rows >= lasts[owners], ends[owners], np.roll(opens, -1))
        return Cells(Spans(owners, opens, closes), rows)

    def exposure(self, outline: Outline) -> Floats:
        """By row: the watched time for which it holds."""
        owners, starts, ends = outline.watched
        shifts = np.full(len(owners), outline.clock.relative_to(self.clock)[1])
        spans, rows = self.cells(self.tracks_of(outline)[owners], shifts, starts, ends)
        return np.asarray(np.bincount(rows, spans.ends - spans.starts, len(self.times)), dtype=float)

    def is_sound(self) -> bool:
        """Whether the arrays, which may come from a file, fit together."""
        n_tracks, n_rows = 1 if self.labels is None else len(self.labels), len(self.times)
        if self.values.shape != (n_rows, len(self.names)) or self.offsets.shape != (n_tracks + 1,):
            return False
        are_runs = self.offsets[0] == 0 and self.offsets[-1] == n_rows and (np.diff(self.offsets) > 0).all()
        return bool(are_runs and np.isfinite(self.values).all() and np.isfinite(self.times).all())


def clock_of(frame: Frame) -> Clock:
    """The clock that a table's times would have by themselves."""
    return Clock.for_times(moments.read("covariates['time']", _columns(frame).get(TIME, ())))


def _columns(frame: Frame) -> dict[str, Any]:
    if not (isinstance(frame, Mapping) or hasattr(frame, "columns")):
        raise InputTypeError(
            "covariates must be a data frame or a dict of columns, with 'time' among them, but is a "
            f"{type(frame).__name__}."
        )
    if containers.is_pandas(frame) and any(
        name in (TIME, SEQUENCE) and name not in frame for name in frame.index.names
    ):
        frame = frame.reset_index()
    names = list(frame) if isinstance(frame, Mapping) else containers.column_names(frame)
    if len(set(map(str, names))) < len(names):
        raise InputError("covariates has two columns with one name.")
    return {str(name): frame[name] for name in names}


def _numbers(name: str, column: Any, n_rows: int) -> Floats:
    title = f"covariates[{name!r}]"
    array = containers.to_array(title, column)
    if array.dtype.kind in "USMm" or (array.dtype.kind == "O" and any(isinstance(each, str) for each in array.flat)):
        raise InputTypeError(f"{title} must hold numbers. For categories, give a column of 0 and 1 for all but one.")
    numbers = checks.finite(title, array.astype(float) if array.dtype.kind == "b" else array)
    checks.same_length(title, numbers, n_rows)
    return numbers
