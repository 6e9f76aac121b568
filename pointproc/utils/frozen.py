"""Arrays that cannot be changed by accident."""

from typing import TypeVar

import numpy as np

Value = TypeVar("Value")

_SPARSE_PARTS = ("data", "indices", "indptr")


def read_only(value: Value) -> Value:
    """Make an array, or a SciPy sparse array, read-only in place, and return it. Other values pass unchanged.

    Pickling and copying give writable arrays again, so call this where an array is handed out.
    """
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
    elif hasattr(value, "tocsr"):
        for name in _SPARSE_PARTS:
            read_only(getattr(value, name, None))
    return value
