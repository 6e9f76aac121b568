"""What is given beside each input of an estimator: its target, exposure or weight."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from pointproc.events import labels
from pointproc.events.by_label import refuse_misaligned
from pointproc.gp.inputs import Floats, Indices, refuse_times
from pointproc.utils import caller, checks, containers
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError


def classes_of(targets: labels.Labels, given: Column) -> labels.Labels:
    """The sorted classes: those given, or those of the targets."""
    if targets.dtype.kind in "fc" and (checks.finite("y", targets) % 1).any():
        raise InputError("Unknown label type: y must hold classes, but it is continuous. For numbers use GPRegressor.")
    if targets.dtype.kind == "O" and not all(isinstance(label, str) for label in targets):
        raise InputError("Unknown label type: the objects in y must all be text, with none missing.")
    classes = np.unique(targets if given is None else containers.to_array("classes", given))
    if given is None and classes.tolist() in ([0], [1]):
        return np.array([0, 1]).astype(targets.dtype)
    return classes


def class_codes(classes: labels.Labels, y: labels.Labels) -> Indices:
    """The position of each label among the classes."""
    checks.require_all(np.isin(y, classes), "y", y, f"be among the classes {classes.tolist()}")
    return np.searchsorted(classes, y)


def as_targets(X: Column, y: Column) -> NDArray[Any]:
    """`y` as an array, whose rows are those of `X`."""
    refuse_misaligned(X=X, y=y)
    targets = containers.to_array("y", y)
    if targets.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold real numbers or labels.")
    if targets.shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
        caller.warn(message, DataConversionWarning)
        return targets.ravel()
    return targets


def one_each(name: str, values: NDArray[Any], n: int) -> NDArray[Any]:
    """A value for each of `n` inputs, from that or from one for all."""
    if values.shape not in ((), (n,)):
        raise InputError(f"{name} must be one value, or one for each of the {n} inputs, but has shape {values.shape}.")
    return np.full(n, values)


def amounts(name: str, values: Column, n: int) -> Floats:
    """A positive number for each input; 1 by default."""
    refuse_times(name, values)
    return one_each(name, checks.positive(name, 1 if values is None else values), n)


def sample_weights(X: Column, sample_weight: Column, n: int) -> Floats:
    """A weight for each row of `X`; 1 by default."""
    refuse_misaligned(X=X, sample_weight=sample_weight)
    return one_each(
        "sample_weight", checks.non_negative("sample_weight", 1 if sample_weight is None else sample_weight), n
    )


def r_squared(X: Column, y: Column, predicted: Floats, sample_weight: Column) -> float:
    """The share of the variance of y that is explained. For a constant y it is 1 or 0, as in scikit-learn."""
    targets = one_each("y", checks.finite("y", as_targets(X, y)), len(predicted))
    weights = sample_weights(X, sample_weight, len(predicted))
    error = weights @ (targets - predicted) ** 2
    spread = weights @ (targets - np.average(targets, weights=weights)) ** 2
    return float(1 - error / spread) if spread else float(error == 0)
