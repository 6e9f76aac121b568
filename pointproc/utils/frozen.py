"""Arrays that cannot be changed by accident."""

from dataclasses import fields, is_dataclass
from typing import TypeVar

import numpy as np

Value = TypeVar("Value")

_SPARSE_PARTS = ("data", "indices", "indptr")


def read_only(value: Value) -> Value:
    """Make an array, a SciPy sparse array, or those in a dataclass read-only in place, and return the value.

    Pickling and copying give writable arrays again, so call this where an array is handed out.
    """
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
    elif hasattr(value, "tocsr"):
        for name in _SPARSE_PARTS:
            read_only(getattr(value, name, None))
    elif is_dataclass(value):
        for field in fields(value):
            read_only(getattr(value, field.name))
    return value
