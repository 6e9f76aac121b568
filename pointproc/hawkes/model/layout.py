"""Where each weight stands in theta, the flat vector in which the intensity is linear.

Theta holds one row for each target type: its influence weights, slot by slot and source by source, and then its
baseline's pieces. A pair is a (source, target) that has weights; pairs are numbered by target, then source.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pointproc._ext.sweep_inputs import run_numbers
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError
from pointproc.utils.limits import MAX_WEIGHTS

MOST_DENSE_TYPES = 5000  # above this, matrices are handed to the user as SciPy sparse arrays
MOST_SHARED_TYPES = 32  # up to this many, fits share a layout, whose tables cost as much as a small fit
SPARSE_SHARE = 1 / 20  # below this share of all pairs, following the listed pairs is faster than sweeping all sources


@saved_as(
    "Layout",
    n_types="n_types",
    n_slots="n_slots",
    n_pieces="n_pieces",
    pair_start="link_start",
    pair_source="link_source",
)
@dataclass(frozen=True, eq=False)
class Layout:
    """Target j has the sources `pair_source[pair_start[j]:pair_start[j + 1]]`; without these arrays, all types."""

    n_types: int
    n_slots: int
    n_pieces: int
    pair_start: Ints | None = None
    pair_source: Codes | None = None

    @cached_property
    def starts(self) -> Ints:
        """Where each target's pairs begin."""
        return np.arange(self.n_types + 1) * self.n_types if self.pair_start is None else self.pair_start

    @cached_property
    def n_pairs(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def size(self) -> int:
        return self.n_slots * self.n_pairs + self.n_pieces * self.n_types

    @cached_property
    def sources(self) -> Codes:
        every = np.arange(self.n_types, dtype=np.int32)
        return np.tile(every, self.n_types) if self.pair_source is None else self.pair_source

    @cached_property
    def targets(self) -> Codes:
        return run_numbers(self.starts)

    @cached_property
    def row_start(self) -> Ints:
        return self.n_slots * self.starts + self.n_pieces * np.arange(self.n_types + 1)

    @cached_property
    def row_targets(self) -> Codes:
        """The target of each entry of theta."""
        return run_numbers(self.row_start)

    @cached_property
    def baseline_index(self) -> Ints:
        """[piece, type]"""
        return self.row_start[1:] + np.arange(-self.n_pieces, 0)[:, None]

    @cached_property
    def weight_index(self) -> Ints:
        """[slot, pair]"""
        first = (self.row_start - self.starts)[self.targets] + np.arange(self.n_pairs)
        index: Ints = first + np.diff(self.starts)[self.targets] * np.arange(self.n_slots)[:, None]
        return index

    @cached_property
    def by_source(self) -> Ints:
        """The pairs in the order of source and then target."""
        return np.argsort(self.sources, kind="stable")

    def pack(self, baseline: Any, weights: Any) -> Floats:
        """Theta from what broadcasts to baseline[piece, type] and weights[slot, pair]."""
        theta = np.empty(self.size)
        theta[self.baseline_index] = baseline
        theta[self.weight_index] = weights
        return theta

    def is_sound(self) -> bool:
        """Whether the compiled core can trust this layout, which may come from a file."""
        if not all(type(size) is int and size > 0 for size in (self.n_types, self.n_slots, self.n_pieces)):
            return False
        if self.pair_start is None:
            return self.pair_source is None
        starts, sources = self.pair_start, self.sources
        if starts.dtype != np.int64 or sources.dtype != np.int32 or starts.shape != (self.n_types + 1,):
            return False
        are_runs = starts[0] == 0 and (np.diff(starts) >= 0).all() and sources.shape == (starts[-1],)
        return bool(are_runs and ((sources >= 0) & (sources < self.n_types)).all())

    def with_slots(self, n_slots: int) -> "Layout":
        if self.pair_start is None:
            return dense(self.n_types, n_slots, self.n_pieces)
        return Layout(self.n_types, n_slots, self.n_pieces, self.pair_start, self.pair_source)

    def by_source_type(self, weights: Floats) -> Floats:
        """Figures [slot, pair], summed into [source, slot]."""
        return np.array([np.bincount(self.sources, slot, self.n_types) for slot in weights], dtype=float).T

    def reversed(self) -> "Layout":
        """With sources and targets exchanged, and one piece. Its pairs are these in the order `by_source`."""
        if self.pair_start is None:
            return dense(self.n_types, self.n_slots, 1)
        starts = np.searchsorted(self.sources[self.by_source], np.arange(self.n_types + 1))
        return Layout(self.n_types, self.n_slots, 1, starts, self.targets[self.by_source])

    def narrowed(self, pairs: Ints) -> tuple["Layout", Ints]:
        """The layout that lists only these pairs, which are in order, and where the entries of its theta stand here."""
        starts = np.searchsorted(pairs, self.starts)
        layout = Layout(self.n_types, self.n_slots, self.n_pieces, starts, self.sources[pairs])
        return layout, np.sort(np.append(self.weight_index[:, pairs], self.baseline_index))

    def sparse(self, values: Floats) -> Any:
        """A SciPy array [source, target] of the values by pair that are not 0."""
        from scipy import sparse

        kept = values != 0
        return sparse.csr_array((values[kept], (self.sources[kept], self.targets[kept])), shape=(self.n_types,) * 2)

    def matrix(self, values: Floats, fill: float = 0.0) -> Any:
        """Values [..., pair] as [..., source, target]."""
        n = self.n_types
        if self.pair_start is None:
            return values.reshape(*values.shape[:-1], n, n).swapaxes(-1, -2).copy()
        if n > MOST_DENSE_TYPES:
            return self.sparse(values) if values.ndim == 1 else [self.sparse(slot) for slot in values]
        matrix = np.full((*values.shape[:-1], n, n), fill)
        matrix[..., self.sources, self.targets] = values
        return matrix

    def on_pairs(self, matrix: Any) -> Any:
        """A dense or sparse [..., source, target] as [..., pair]."""
        if hasattr(matrix, "tocsr"):
            return np.asarray(matrix.tocsr()[self.sources, self.targets]).ravel() if self.n_pairs else np.zeros(0)
        return np.asarray(matrix)[..., self.sources, self.targets]


@lru_cache(maxsize=16)
def _small_dense(n_types: int, n_slots: int, n_pieces: int) -> Layout:
    return Layout(n_types, n_slots, n_pieces)


def dense(n_types: int, n_slots: int, n_pieces: int) -> Layout:
    """The layout in which every type may excite every other."""
    _refuse_size(n_types, n_slots * n_types**2 + n_pieces * n_types)
    if n_types <= MOST_SHARED_TYPES:
        return _small_dense(n_types, n_slots, n_pieces)
    return Layout(n_types, n_slots, n_pieces)


def choose(n_types: int, n_slots: int, n_pieces: int, allowed: Any, lists_pairs: bool) -> Layout:
    """The faster layout that holds the pairs at which `allowed[source, target]` is not 0; all if it is None.

    With `lists_pairs` the pairs are listed even where all are allowed, as a decay for each needs.
    """
    if allowed is None:
        layout = dense(n_types, n_slots, n_pieces)
        return Layout(n_types, n_slots, n_pieces, layout.starts, layout.sources) if lists_pairs else layout
    sources, targets = allowed.nonzero()
    if len(sources) > SPARSE_SHARE * n_types**2 and not lists_pairs:
        return dense(n_types, n_slots, n_pieces)
    _refuse_size(n_types, n_slots * len(sources) + n_pieces * n_types)
    targets, sources = np.divmod(np.unique(targets.astype(np.int64) * n_types + sources), n_types)
    pair_start = np.searchsorted(targets, np.arange(n_types + 1)).astype(np.int64)
    return Layout(n_types, n_slots, n_pieces, pair_start, sources.astype(np.int32))


def _refuse_size(n_types: int, size: int) -> None:
    if size > MAX_WEIGHTS:
        raise InputError(
            f"A model of {n_types:,} types has {size:,} weights, which need {8 * size:,} bytes ({size / 1.25e8:.1f} GB)"
            f" for each copy; the limit is {MAX_WEIGHTS:,} weights. Give a sparse mask of the allowed pairs, or "
            "merge rare types."
        )
