"""Argument checks whose errors name the argument and the first bad position."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from pointproc.utils.errors import InputError, InputTypeError

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int32]
Flags: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # what NumPy takes as an array, or a SciPy sparse array, whose class is slow to import
Seed: TypeAlias = int | np.random.Generator | None
Option = TypeVar("Option")


def require_all(good: Flags, name: str, values: NDArray[Any], rule: str) -> None:
    """Raise InputError at the first position where `good` is false: "`name` must `rule`, but ..."."""
    if not good.all():
        at = np.unravel_index(np.argmin(good), good.shape)
        position = f"[{', '.join(map(str, at))}]" if at else ""
        raise InputError(f"{name} must {rule}, but {name}{position} is {values[at]}.")


def present(good: Flags, name: str) -> None:
    """Raise InputError at the first position where `good` is false, as a missing value."""
    require_all(good, name, np.broadcast_to("missing", good.shape), "not be missing")


def unmasked(name: str, values: object) -> None:
    """Refuse a masked array that hides an entry. NumPy's conversions would use the hidden value."""
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        present(~np.ma.getmaskarray(values), name)


def finite(name: str, values: Any) -> Floats:
    """A new float64 array of `values`, all of them finite."""
    unmasked(name, values)
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputTypeError(f"{name} must be real numbers: {error}.") from None
    require_all(np.isfinite(array), name, array, "be finite")
    return array


def non_negative(name: str, values: Any) -> Floats:
    """As `finite`, with no value below 0."""
    array = finite(name, values)
    require_all(array >= 0, name, array, "not be negative")
    return array


def positive(name: str, values: Any) -> Floats:
    """As `finite`, with every value above 0."""
    array = finite(name, values)
    require_all(array > 0, name, array, "be positive")
    return array


def one_number(name: str, values: Floats) -> float:
    """Refuse an array."""
    if values.ndim:
        raise InputError(f"{name} must be one number, but has shape {values.shape}.")
    return float(values)


def increasing(name: str, values: Any) -> Floats:
    """Two or more finite numbers in strictly rising order, such as the edges of bins."""
    array = finite(name, values)
    if array.ndim != 1 or len(array) < 2:
        raise InputError(f"{name} must be a list of two or more values, but has shape {array.shape}.")
    require_all(np.diff(array, prepend=-np.inf) > 0, name, array, "increase")
    return array


def count(name: str, value: Any, least: int = 1) -> int:
    """A whole number of at least `least`."""
    if (type(value) is not int and not isinstance(value, Integral)) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, but is {value!r}.")
    return int(value)


def one_of(name: str, value: Option, options: Collection[object]) -> Option:
    """`value`, which must be among `options`."""
    if not (value is None or isinstance(value, str | int)) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(map(repr, options))}, but is {value!r}.")
    return value


def tails(level: float) -> tuple[float, float]:
    """The two quantiles that enclose a central interval of probability `level`."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.9, but is {level!r}.")
    return (1 - level) / 2, (1 + level) / 2


def same_length(name: str, values: NDArray[Any], n: int) -> None:
    """`values` must hold one entry for each of `n` events."""
    if np.shape(values) != (n,):
        found = f"{len(values)}" if np.ndim(values) == 1 else f"shape {np.shape(values)}"
        raise InputError(f"{name} must have the length of times, {n}, but has {found}.")
