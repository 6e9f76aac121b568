"""Labels of types, sequences and tasks: their integer codes, and how a label is found again."""

from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from enum import Enum
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pointproc._ext import columns
from pointproc.utils import checks, containers, parallel
from pointproc.utils.checks import Codes
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError, InputTypeError

Labels: TypeAlias = NDArray[Any]

ABSENT = -1
_LABELS_SHOWN = 10  # in a message
_LARGEST_EXACT = 2**53  # larger integers lose digits as floats


def objects(labels: Collection[object]) -> Labels:
    """A flat array of exactly these values."""
    return np.fromiter(labels, object, len(labels))


def placeholder() -> Labels:
    """The labels of events that were given none: just 0."""
    return np.zeros(1, np.int64)


def label_array(values: Column, name: str = "labels") -> Labels:
    """A flat array of labels, in which 1 and "1" stay apart, and integers keep all their digits."""
    if not isinstance(values, list | tuple) or not values:
        return containers.to_array(name, values)
    kinds = set(map(type, values))
    has_text = any(issubclass(kind, str | bytes) for kind in kinds)
    if any(issubclass(kind, tuple | Enum) for kind in kinds) or (has_text and len(kinds) > 1):
        return objects(values)
    array = np.asarray(values)
    if array.dtype.kind == "f" and any(issubclass(kind, Integral) for kind in kinds):
        return objects(values) if np.abs(array).max() >= _LARGEST_EXACT else array
    return array


def plain(label: Any) -> Any:
    """One spelling for each label, so that it is found again, from any container and after a model was saved.

    A moment is the same from NumPy, pandas or Python. It is taken in UTC, and at midnight it is its date.
    A member of an `Enum` is its name, or its value if it equals that.
    """
    if isinstance(label, np.datetime64 | np.timedelta64):
        coarse = label.astype(f"{label.dtype.kind}8[us]")
        label = coarse if coarse == label else label
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, Enum):
        return label.value if label == label.value else label.name
    if isinstance(label, datetime):
        moment = label if label.tzinfo is None else label.astimezone(UTC).replace(tzinfo=None)
        return moment.date() if moment.time() == time() else moment
    return tuple(map(plain, label)) if isinstance(label, tuple) else label


def plain_list(labels: Column) -> list[Any]:
    """`plain` of each label."""
    array = labels if type(labels) is np.ndarray else label_array(labels)
    if array.dtype.kind not in "OMm":
        return list(array.tolist())
    return [label if type(label) is str else plain(label) for label in array]


def read_version_1(state: Any) -> Any:
    """A label as version 1 of the model files spelled it."""
    match state:
        case {"tuple": parts}:
            return tuple(map(read_version_1, parts))
        case {"microseconds": count}:
            return timedelta(microseconds=count)
        case {"date": text}:
            return date.fromisoformat(text)
        case {"datetime": text}:
            return datetime.fromisoformat(text)
    return state


def encode(name: str, values: Column | None, n: int, known: Column | None = None) -> tuple[Codes, Labels]:
    """Codes for `n` labels, and the labels in sorted order, or in the order of `known` if that is given."""
    codes, labels = (np.zeros(n, np.int32), placeholder()) if values is None else _distinct(name, values, n)
    if known is None:
        return codes, labels
    known = label_array(known).copy()
    if known.ndim != 1 or len(set(plain_list(known))) < len(known):
        raise InputError(f"The labels given for {name} must differ from each other, but are {known.tolist()}.")
    if not n or (values is None and len(known) == 1):
        return codes, known
    return positions(name, labels, known, "the labels given")[codes], known


def _distinct(name: str, values: Column, n: int) -> tuple[Codes, Labels]:
    """Codes, and the distinct labels in sorted order."""
    if coded := _coded_by_library(name, values, n):
        codes, found = coded
        order, labels = _distinct(name, found, len(found))
        return order[codes], labels
    array = label_array(values, name)
    checks.same_length(name, array, n)
    if array.dtype.kind in "OUT":
        return _distinct_objects(name, array)
    most_counters = 4 * n + 1000  # counting is quicker than sorting while the counters are no more than this
    if array.dtype.kind in "iu" and n:
        integers = np.ascontiguousarray(array, np.int64)
        if counted := columns.coded_integers(integers, most_counters, parallel.threads_for_rows(n)):
            return counted
    checks.require_all(array == array, name, array, "not be missing")
    labels, inverse = np.unique(array, return_inverse=True)
    return inverse.astype(np.int32), labels


def _coded_by_library(name: str, values: Column, n: int) -> tuple[Codes, list[Any]] | None:
    """Codes and distinct labels in any order, from a column that can find them without an object for each row."""
    if hasattr(values, "factorize") and len(values) == n:  # pandas
        codes, labels = values.factorize()
        checks.present(codes >= 0, name)
        return codes, labels.tolist()
    if containers.is_polars_series(values) and len(values) == n and not values.dtype.is_numeric():
        checks.present(values.is_not_null().to_numpy(), name)
        return _coded_by_polars(name, values)
    return None


def _coded_by_polars(name: str, values: Column) -> tuple[Codes, list[Any]]:
    import polars as pl

    # Categories of its own, since the shared ones would keep every label for as long as the process lives.
    keys = values.cast(pl.Categorical(pl.Categories.random())) if values.dtype == pl.String else values
    codes, distinct = _distinct(name, keys.to_physical().to_numpy(), len(keys))
    examples = np.empty(len(distinct), np.int64)
    examples[codes] = np.arange(len(codes))
    return codes, values.gather(examples).to_list()


def _distinct_objects(name: str, array: Labels) -> tuple[Codes, Labels]:
    items = array.tolist()
    try:
        distinct = set(items)
    except TypeError as error:
        raise InputTypeError(f"{name} must be labels such as text, numbers or tuples: {error}.") from None
    if any(map(_is_missing, distinct)):
        checks.require_all(~np.array([_is_missing(item) for item in items]), name, array, "not be missing")
    try:
        ordered = sorted(distinct, key=lambda label: (isinstance(label, str), label))
    except TypeError:  # labels that have no order, such as the members of an Enum
        ordered = sorted(distinct, key=lambda label: str(plain(label)))
    code_of = {label: code for code, label in enumerate(ordered)}
    return np.fromiter(map(code_of.__getitem__, items), np.int32, len(items)), label_array(ordered)


def _is_missing(label: Any) -> bool:
    """None, or a value that is not equal to itself: NaN, NaT, and pandas' NA."""
    equal = label == label
    return label is None or not (equal is True or equal is np.True_)


def find(labels: Labels, among: Labels) -> Codes:
    """Where each of `labels` stands in `among`, or `ABSENT`.

    A whole number and its digits as text match where nothing matches exactly. A file of the labels 1 and 2 is read
    as numbers, and one that also has "other" as text.
    """
    wanted, known = plain_list(labels), plain_list(among)
    code_of = {label: code for code, label in enumerate(known)}
    codes = [code_of.get(label, ABSENT) for label in wanted]
    if ABSENT in codes:
        by_text = {str(label): code for code, label in enumerate(known) if type(label) in (int, str)}
        for at, label in enumerate(wanted):
            if codes[at] == ABSENT and type(label) in (int, str):
                codes[at] = by_text.get(str(label), ABSENT)
    return np.array(codes, dtype=np.int32)


def positions(name: str, labels: Labels, among: Labels, owner: str) -> Codes:
    """As `find`, but a label that is absent is refused. `owner` names `among` in the message."""
    codes = find(labels, among)
    if (codes == ABSENT).any():
        absent = plain_list(labels)[np.argmin(codes)]
        shown = [repr(label) for label in plain_list(among[:_LABELS_SHOWN])]
        if len(among) > _LABELS_SHOWN:
            shown.append("...")
        raise InputError(f"{name} holds {absent!r}, which is not among {owner}: {', '.join(shown)}.")
    return codes


def union(first: Labels, second: Labels) -> Labels:
    """`first`, and after it those of `second` that it lacks."""
    added = second[find(second, first) == ABSENT]
    if not len(added):
        return first
    if first.dtype.kind == added.dtype.kind:
        return np.concatenate([first, added])
    return label_array(plain_list(first) + plain_list(added))
