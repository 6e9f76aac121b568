"""Results as the values that strict JSON has."""

import math
from typing import Any

import numpy as np


def json_values(value: Any) -> Any:
    """With None for NaN and infinities, ISO 8601 for dates, and [row, column, value] for a sparse matrix's entries."""
    if isinstance(value, dict):
        return {json_values(key): json_values(item) for key, item in value.items()}
    if hasattr(value, "tocoo"):
        matrix = value.tocoo()
        return [list(entry) for entry in zip(*map(json_values, (matrix.row, matrix.col, matrix.data)), strict=True)]
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value, np.array(None)).tolist()
    if isinstance(value, np.ndarray | np.generic):
        return value.astype(str).tolist() if value.dtype.kind in "Mm" else json_values(value.tolist())
    if isinstance(value, list | tuple):
        return [json_values(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
