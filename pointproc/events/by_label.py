"""What is labelled is matched by label: dicts, and the series and frames of pandas."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pointproc.events.labels import ABSENT, Labels, find, label_array, plain_list
from pointproc.utils import containers
from pointproc.utils.checks import Codes
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError


def in_order(name: str, values: Any, labels: Labels, what: str = "type") -> Any:
    """Labelled values in the order of `labels`. Values that have no labels are returned as they are.

    A dict becomes a list, and a pandas series is reordered. So are the rows and the columns of a pandas frame.
    An axis that pandas has merely numbered is read by position, unless those numbers are the labels.

    Examples
    --------
    >>> in_order("baseline", {"sell": 0.2, "buy": 0.5}, np.array(["buy", "sell"]))
    [0.5, 0.2]
    """
    if isinstance(values, Mapping):
        items = list(values.values())
        return [items[at] for at in _places(name, list(values), labels, what)]
    if containers.is_pandas(values):
        return values.iloc[tuple(_axis_order(name, axis, labels, what) for axis in values.axes)]
    if hasattr(values, "columns"):
        _refuse_other_order(name, list(values.columns), labels, what)
    return values


def labels_of(values: Any) -> list[Any] | None:
    """The keys of a dict, or the index of a pandas series or frame, unless that merely numbers the rows."""
    if isinstance(values, Mapping):
        return list(values)
    return values.index.tolist() if containers.is_pandas(values) and not _is_numbered(values.index) else None


def _is_numbered(index: Column) -> bool:
    """Whether a pandas index is 0, 1, 2, ..., as it is when nobody has set it."""
    return index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))


def _axis_order(name: str, index: Column, labels: Labels, what: str) -> Codes | slice:
    if _is_numbered(index) and (find(labels, np.arange(len(index))) == ABSENT).any():
        return slice(None)
    return _places(name, index.tolist(), labels, what, " To read it by position, give its to_numpy().")


def _places(name: str, keys: list[Any], labels: Labels, what: str, advice: str = "") -> Codes:
    """Where each label stands among the keys."""
    places = find(labels, label_array(keys))
    if (places == ABSENT).any():
        raise InputError(f"{name} has no value for the {what} {plain_list(labels)[np.argmin(places)]!r}.{advice}")
    if len(set(keys)) < len(keys):
        raise InputError(f"{name} has several values for one {what}.{advice}")
    return places


def _refuse_other_order(name: str, columns: list[str], labels: Labels, what: str) -> None:
    """The rows of a Polars frame have no labels, so they cannot be matched along with its columns."""
    places = find(labels, label_array(columns))
    if (places != ABSENT).all() and (np.diff(places) < 0).any():
        raise InputError(f"{name} must have its rows and columns in the order of the {what}s, {plain_list(labels)}.")


def refuse_misaligned(**columns: Column) -> None:
    """Refuse pandas series that are to be read side by side, if their indexes pair the rows otherwise."""
    indexes = [(name, column.index) for name, column in columns.items() if containers.is_pandas(column)]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if len(index) != len(first) or index.equals(first):
            continue
        renumbered = (_is_numbered(index) or _is_numbered(first)) and not index.isin(first).all()
        if not renumbered:
            raise InputError(
                f"{first_name} and {name} are series with different indexes. Take both from one frame, or give their "
                "to_numpy() to pair them by position."
            )
