"""Labels of types and sequences, and their integer codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pointproc._ext.grouping import numbered
from pointproc.utils import checks
from pointproc.utils.checks import Codes
from pointproc.utils.errors import InputError

Labels = NDArray[Any]


def label_array(values: Any) -> Labels:
    """A flat array of labels, in which 1 and "1" stay apart."""
    if hasattr(values, "to_numpy"):
        return np.asarray(values.to_numpy())
    if isinstance(values, list | tuple) and values:
        kinds = set(map(type, values))
        if tuple in kinds or (len(kinds) > 1 and str in kinds):
            return np.fromiter(values, dtype=object, count=len(values))
    return np.asarray(values)


def encode(name: str, values: Any, n: int, known: Any = None) -> tuple[Codes, Labels]:
    """Codes for `n` labels, and the labels in sorted order, or in the order of `known` if that is given."""
    if values is None:
        codes, labels = np.zeros(n, np.int32), np.zeros(1, np.int64)
        if known is not None and len(known) == 1:
            return codes, label_array(known)
    else:
        codes, labels = _distinct(name, values, n)
    if known is None:
        return codes, labels
    known = label_array(known)
    if len(set(known.tolist())) < len(known):
        raise InputError(f"The labels given for {name} must differ from each other, but are {known.tolist()}.")
    return (positions(name, labels, known, "the labels given")[codes] if n else codes), known


def _distinct(name: str, values: Any, n: int) -> tuple[Codes, Labels]:
    if hasattr(values, "factorize") and len(values) == n:  # pandas
        codes, labels = values.factorize()
        checks.require_all(codes >= 0, name, np.broadcast_to("missing", n), "not be missing")
        order, labels = _distinct(name, labels.tolist(), len(labels))
        return order[codes], labels
    if hasattr(values, "replace_strict") and len(values) == n and not values.dtype.is_numeric():  # Polars
        checks.require_all(values.is_not_null().to_numpy(), name, np.broadcast_to("missing", n), "not be missing")
        codes, firsts = numbered(values.hash().to_numpy())
        order, labels = _distinct(name, values.gather(firsts).to_list(), len(firsts))
        return order[codes], labels
    array = label_array(values)
    checks.same_length(name, array, n)
    if array.dtype.kind in "iu" and n and array.min() >= 0 and array.max() < 4 * n + 1000:
        present = np.bincount(array.astype(np.intp, copy=False)) > 0
        return (np.cumsum(present, dtype=np.int32) - 1)[array], np.flatnonzero(present)
    if array.dtype.kind not in "OUT":
        checks.require_all(array == array, name, array, "not be missing")
        labels, codes = np.unique(array, return_inverse=True)
        return codes.astype(np.int32), labels
    items = array.tolist()
    distinct = set(items)
    if any(item is None or item != item for item in distinct):
        checks.require_all(np.array([i is not None and i == i for i in items]), name, array, "not be missing")
    ordered = sorted(distinct, key=lambda item: (isinstance(item, str), item))
    code_of = {label: code for code, label in enumerate(ordered)}
    return np.fromiter(map(code_of.__getitem__, items), np.int32, n), label_array(ordered)


def positions(name: str, labels: Labels, among: Labels, owner: str) -> Codes:
    """Where each of `labels` stands in `among`."""
    code_of = {label: code for code, label in enumerate(among.tolist())}
    try:
        return np.array([code_of[label] for label in labels.tolist()], dtype=np.int32)
    except KeyError as error:
        shown = ", ".join(map(repr, among[:10].tolist())) + (", ..." if len(among) > 10 else "")
        raise InputError(f"{name} holds {error.args[0]!r}, which is not among {owner}: {shown}.") from None


def union(first: Labels, second: Labels) -> Labels:
    """`first`, and after it those of `second` that it lacks."""
    return label_array(list(dict.fromkeys([*first.tolist(), *second.tolist()])))
