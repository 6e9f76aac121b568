"""Columns of NumPy, pandas, Polars and Arrow, told apart without importing those libraries."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pointproc.utils import checks

# A list, an array, or a column of any of those libraries. They share no base class.
Column: TypeAlias = Any


def is_pandas(values: Column) -> bool:
    """Whether this is a pandas series or frame, whose rows have labels."""
    return hasattr(values, "iloc")


def is_polars_series(values: Column) -> bool:
    """Whether this is a Polars series."""
    return hasattr(values, "replace_strict")


def is_arrow(values: Column) -> bool:
    """Whether this is an Arrow array, in one piece or in chunks."""
    return hasattr(values, "to_pylist") and hasattr(values, "type")


def column_names(frame: Any) -> list[Any]:
    """Of a pandas, Polars or Arrow table."""
    return list(frame.schema.names if hasattr(frame, "num_columns") else frame.columns)


def to_array(name: str, values: Column) -> NDArray[Any]:
    """`values` as a NumPy array, which may share their memory. Masked entries are refused as missing."""
    checks.unmasked(name, values)
    if hasattr(values, "to_numpy") and not is_arrow(values):  # Arrow's would refuse to copy
        values = values.to_numpy()
    return np.asarray(values)
