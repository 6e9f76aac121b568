"""Counts in bins, as events whose times are rounded down to the start of their bin."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pointproc.events import labels
from pointproc.events.arrays import AnyEvents
from pointproc.events.gaps import Gaps
from pointproc.events.labels import Labels
from pointproc.utils import checks, containers
from pointproc.utils.checks import Flags, Floats, Ints
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.limits import refuse_above

MAX_COUNTED_EVENTS = 100_000_000
_EQUAL_WIDTHS = 1e-9  # share of a bin by which rounding may set equal widths apart


class Counts(NamedTuple):
    """`table[bin, type]`, with 0 in the bins that were not observed."""

    table: Ints
    is_unobserved: Flags
    type_labels: Labels | None

    def events(self) -> tuple[Ints, Ints]:
        """The bin and the type of each event."""
        return np.divmod(np.repeat(np.arange(self.table.size), self.table.ravel()), self.table.shape[1])


def read(counts: Column, n_bins: int, type_labels: Column | None) -> Counts:
    """Check what a user gives. The keys of a dict, or the columns of a frame, are the types."""
    names, given = _columns(counts)
    if given.ndim not in (1, 2) or len(given) != n_bins or not given.size:
        raise InputError(
            f"counts must be [bin] or [bin, type], with a row for each of the {n_bins} bins between the {n_bins + 1} "
            f"edges, but has shape {given.shape}."
        )
    is_missing = np.isnan(given)
    known = checks.non_negative("counts", np.where(is_missing, 0, given))
    checks.require_all(known % 1 == 0, "counts", known, "be whole numbers")
    refuse_above(known.sum(), MAX_COUNTED_EVENTS, "counted events")

    is_missing = is_missing.reshape(n_bins, -1)
    if (is_partial := is_missing.any(axis=1) & ~is_missing.all(axis=1)).any():
        raise InputError(
            f"A bin is unobserved for all types or for none, but counts[{is_partial.argmax()}] is NaN for only some. "
            "Make that whole row NaN."
        )
    names = names if type_labels is None else type_labels
    found = None if names is None else labels.label_array(names, "type_labels")
    if found is not None and found.shape != is_missing.shape[1:]:
        raise InputError(f"type_labels must name the {is_missing.shape[1]} columns of counts, but has {found.size}.")
    return Counts(known.astype(np.int64).reshape(n_bins, -1), is_missing[:, 0], found)


def _columns(counts: Column) -> tuple[list[object] | None, Floats]:
    """The names of the columns, if they have any, and the numbers, with NaN for those that are missing."""
    try:
        if isinstance(counts, Mapping) or hasattr(counts, "columns"):
            names = list(counts if isinstance(counts, Mapping) else containers.column_names(counts))
            return names, np.column_stack([_numbers(counts[name]) for name in names])
        return None, _numbers(counts)
    except (TypeError, ValueError) as error:
        raise InputTypeError(f"counts must be a table of numbers: {error}.") from None


def _numbers(values: Column) -> Floats:
    if containers.is_pandas(values):
        return np.asarray(values.to_numpy(dtype=float, na_value=np.nan))
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.nan, np.ma.getdata(values))
    return np.asarray(values, dtype=float)


def in_bins(events: AnyEvents, edges: Floats, gaps: Gaps) -> AnyEvents:
    """Events that stand at the starts of their bins, with those bins as their ticks and with these gaps."""
    widths = np.diff(edges)
    are_equal = np.ptp(widths) <= _EQUAL_WIDTHS * widths.max() + 2 * np.spacing(np.abs(edges).max())
    if are_equal:
        return events._with(_resolution=float(edges[-1] - edges[0]) / len(widths), gaps=gaps)
    return events._with(_resolution=float(widths.max()), _tick_edges=edges, gaps=gaps)


def spans_of(edges: Floats, is_chosen: Flags) -> Floats:
    """The (start, end) of each run of chosen bins."""
    return edges[np.flatnonzero(np.diff(is_chosen, prepend=False, append=False))].reshape(-1, 2)
