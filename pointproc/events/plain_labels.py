"""One spelling for each label of a task or sequence, so that it is found again, also after a model was saved."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

from pointproc.events.labels import Labels, label_array


def plain(label: Any) -> Any:
    """The label as a Python value. A moment is the same from NumPy, pandas or Python; at midnight it is its date.

    One with a time zone is taken in UTC.
    """
    if isinstance(label, np.datetime64 | np.timedelta64):
        coarse = label.astype(f"{label.dtype.kind}8[us]")
        label = coarse if coarse == label else label
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, datetime):
        moment = label if label.tzinfo is None else label.astimezone(UTC).replace(tzinfo=None)
        return moment.date() if moment.time() == time() else moment
    return tuple(map(plain, label)) if isinstance(label, tuple) else label


def plain_list(labels: Any) -> list[Any]:
    """`plain` of each label."""
    array = label_array(labels)
    return [plain(label) for label in array] if array.dtype.kind in "OMm" else list(array.tolist())


def spell(label: Any) -> Any:
    """A label as JSON values."""
    if isinstance(label, tuple):
        return {"tuple": [spell(part) for part in label]}
    if isinstance(label, timedelta):
        return {"microseconds": label // timedelta(microseconds=1)}
    if isinstance(label, date):
        return {"datetime" if isinstance(label, datetime) else "date": label.isoformat()}
    return label


def read(state: Any) -> Any:
    """The inverse of `spell`."""
    match state:
        case {"tuple": parts}:
            return tuple(map(read, parts))
        case {"microseconds": count}:
            return timedelta(microseconds=count)
        case {"date": text}:
            return date.fromisoformat(text)
        case {"datetime": text}:
            return datetime.fromisoformat(text)
    return state


def objects(labels: list[Any]) -> Labels:
    """A flat array of exactly these values."""
    return np.fromiter(labels, object, len(labels))
