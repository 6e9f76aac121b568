"""The one translation between a model's parts and the plain data of a model file: JSON values and arrays.

A part is written as `{"part": tag, field: value, ...}`. Its class states the tag and the names of the fields with
`saved_as`, so renaming a class or an attribute changes no file. Only classes that did so are ever built from a file.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import Enum
from typing import Any, TypeAlias, TypeVar

import numpy as np

from pointproc.utils.errors import InputError, InputTypeError

State: TypeAlias = Any  # JSON values and NumPy arrays, nested in lists and dicts
PartClass = TypeVar("PartClass", bound=type)

MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class _Spelling:
    tag: str
    cls: type
    fields: dict[str, str]  # from an attribute to its name in a file


_BY_CLASS: dict[type, _Spelling] = {}
_BY_TAG: dict[str, _Spelling] = {}


def saved_as(tag: str, /, **fields: str) -> Callable[[PartClass], PartClass]:
    """Let a class be saved under `tag`. Each keyword is an attribute, and its value is the name in a file.

    The constructor must take the same keywords. A field that a file lacks gets the constructor's default.

    Examples
    --------
    >>> @saved_as("example.Interval", lower="from", upper="to")
    ... @dataclass(frozen=True)
    ... class Interval:
    ...     lower: float
    ...     upper: float
    >>> encode(Interval(1.0, 2.0))
    {'part': 'example.Interval', 'from': 1.0, 'to': 2.0}
    """

    def register(cls: PartClass) -> PartClass:
        # A notebook that runs a cell again defines the same class anew.
        if tag in _DECODERS or (tag in _BY_TAG and _full_name(_BY_TAG[tag].cls) != _full_name(cls)):
            raise InputError(f"The tag {tag!r} is taken: give {cls.__name__} another.")
        _BY_CLASS[cls] = _BY_TAG[tag] = _Spelling(tag, cls, fields)
        return cls

    return register


def _full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def encode(value: object) -> State:
    """`value` as plain data. Raises InputTypeError for an object whose class has no `saved_as`."""
    if spelling := _BY_CLASS.get(type(value)):
        fields = {name: encode(getattr(value, attribute)) for attribute, name in spelling.fields.items()}
        return {"part": spelling.tag} | fields
    if isinstance(value, np.datetime64 | np.timedelta64):
        return {"part": "scalar", "array": np.asarray(value)}
    if isinstance(value, Enum):  # its class is the user's code, which a file cannot hold
        return encode(value.value) if value == value.value else value.name
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float | np.ndarray):
        return value
    if isinstance(value, list | range):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"part": "tuple", "items": encode(list(value))}
    if isinstance(value, timedelta):
        return {"part": "duration", "microseconds": value // MICROSECOND}
    if isinstance(value, date):
        return {"part": "datetime" if isinstance(value, datetime) else "date", "iso": value.isoformat()}
    if hasattr(value, "tocoo"):  # a SciPy sparse matrix
        matrix = value.tocoo()
        return {"part": "sparse", "shape": list(matrix.shape), "entries": [matrix.data, matrix.row, matrix.col]}
    if hasattr(value, "to_numpy"):  # a pandas or Polars column or frame
        return value.to_numpy()
    if isinstance(value, Mapping):
        return _encode_mapping(value)
    raise InputTypeError(
        f"A model that holds a {type(value).__name__} cannot be saved: {value!r}. Give its class a tag with "
        "pointproc.saved_as, or use pickle."
    )


def _encode_mapping(mapping: Mapping[Any, object]) -> State:
    if all(isinstance(key, str) and key != "part" for key in mapping):
        return {key: encode(item) for key, item in mapping.items()}
    return {"part": "mapping", "pairs": [[encode(key), encode(item)] for key, item in mapping.items()]}


def decode(state: State) -> Any:
    """The inverse of `encode`."""
    if isinstance(state, list):
        return [decode(item) for item in state]
    if not isinstance(state, dict):
        return state
    fields = {name: decode(item) for name, item in state.items() if name != "part"}
    if "part" not in state:
        return fields
    tag = state["part"]
    if tag in _DECODERS:
        return _DECODERS[tag](**fields)
    if tag not in _BY_TAG:
        raise InputError(f"it holds a part with the tag {tag!r}; if that is a class of yours, import it first")
    spelling = _BY_TAG[tag]
    return spelling.cls(**{attribute: fields[name] for attribute, name in spelling.fields.items() if name in fields})


def _sparse(shape: list[int], entries: list[Any]) -> Any:
    from scipy import sparse

    values, rows, columns = entries
    return sparse.csr_array((values, (rows, columns)), shape=tuple(shape))  # which checks the indices


_DECODERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda items: tuple(items),
    "scalar": lambda array: array[()],
    "mapping": lambda pairs: dict(pairs),
    "duration": lambda microseconds: microseconds * MICROSECOND,
    "date": lambda iso: date.fromisoformat(iso),
    "datetime": lambda iso: datetime.fromisoformat(iso),
    "sparse": _sparse,
}
