"""Kernels and their inputs as JSON values and arrays, for model files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import scipy.sparse as sp

from pointproc.events import labels
from pointproc.gp import kernels
from pointproc.gp.inputs import Inputs, Objects
from pointproc.gp.kernels.base import Kernel
from pointproc.utils import codec
from pointproc.utils.errors import InputTypeError


def encode(value: Any) -> Any:
    """`value` with every kernel, collection, date, sparse matrix and mapping in it spelled out."""
    if isinstance(value, Kernel):
        name = type(value).__name__
        if _kernel_classes().get(name) is not type(value):
            raise InputTypeError(
                f"Only pointproc's own kernels can be saved, not {value!r}. Use pickle for this model."
            )
        return {"kernel": name, "options": {field.name: encode(getattr(value, field.name)) for field in fields(value)}}
    if isinstance(value, Objects):
        return {"objects": type(value).__name__, "state": value._state()}
    if isinstance(value, tuple):
        return {"tuple": [encode(item) for item in value]}
    if isinstance(value, np.datetime64 | np.timedelta64):
        return codec.encode(labels.plain(value))
    if isinstance(value, np.ndarray) and value.dtype == object:  # labels
        return encode(value.tolist())
    if sp.issparse(value):
        matrix = sp.csr_array(value)
        return {"sparse": [matrix.data, matrix.indices, matrix.indptr], "shape": list(matrix.shape)}
    if hasattr(value, "to_numpy"):  # a pandas or Polars column or frame
        return encode(value.to_numpy())
    if isinstance(value, Mapping):
        return {"pairs": [[encode(key), encode(item)] for key, item in value.items()]}
    return [encode(item) for item in value] if isinstance(value, list | range) else codec.encode(value)


def decode(state: Any) -> Any:
    """The inverse of `encode`."""
    if not isinstance(state, dict):
        return [decode(item) for item in state] if isinstance(state, list) else state
    if "kernel" in state:
        return _kernel_classes()[state["kernel"]](**{name: decode(value) for name, value in state["options"].items()})
    if "objects" in state:
        collections = {cls.objects.__name__: cls.objects for cls in _kernel_classes().values() if cls.objects}
        return collections[state["objects"]]._from_state(state["state"])
    if "tuple" in state:
        return tuple(decode(state["tuple"]))
    if "sparse" in state:
        return sp.csr_array(tuple(state["sparse"]), shape=tuple(state["shape"]))
    if "pairs" in state:
        return {decode(key): decode(item) for key, item in state["pairs"]}
    return codec.decode(state) if "part" in state else labels.read_version_1(state)


def encode_inputs(x: Inputs) -> dict[str, Any]:
    """The inputs with their tasks."""
    return {"data": encode(x.data), "labels": encode(x.labels), "codes": x.codes}


def decode_inputs(state: dict[str, Any], kernel: Kernel) -> Inputs:
    """The inverse of `encode_inputs`, checked as a user's inputs are."""
    task = None if state["codes"] is None else labels.objects(decode(state["labels"]))[state["codes"]]
    return Inputs.of(kernel.read(decode(state["data"])), task)


def _kernel_classes() -> dict[str, type[Kernel]]:
    named = {name: getattr(kernels, name) for name in kernels.__all__}
    return {name: cls for name, cls in named.items() if isinstance(cls, type) and issubclass(cls, Kernel)}
