"""What a kernel is evaluated on: rows of numbers or other objects, each with an optional task."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pointproc.events import by_label, labels
from pointproc.events.labels import plain_list
from pointproc.utils import checks, containers
from pointproc.utils.checks import Floats as Floats
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError, InputTypeError

Indices: TypeAlias = NDArray[np.intp]
Rows: TypeAlias = Any  # a 2-D float64 array or a scipy.sparse.csr_array
T = TypeVar("T")


class Objects(ABC):
    """A collection of inputs that are not rows of numbers, such as streams of timed texts."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, indices: Indices) -> Self:
        """The collection of the objects at an array of positions, which may repeat."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """Checked inputs. Input i is `data[i]`, and its task is `labels[codes[i]]`."""

    data: Rows | Objects
    labels: tuple[Hashable, ...] = ()
    codes: Indices | None = None
    _memo: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, data: Rows | Objects, task: Column = None) -> Inputs:
        """Attach tasks: one label for each input, or one for all."""
        if task is None:
            return cls(data)
        n = len(cls(data))
        task = labels.label_array(task, "task")
        task = np.full(n, task) if task.ndim == 0 else task
        if task.shape != (n,):
            raise InputError(f"task must hold one label for each of the {n} inputs, but its shape is {task.shape}.")
        codes, names = labels.encode("task", task, n)
        return cls(data, tuple(plain_list(names)), codes.astype(np.intp))

    def __len__(self) -> int:
        return len(self.data) if isinstance(self.data, Objects) else int(self.data.shape[0])

    def __getitem__(self, indices: Indices) -> Inputs:
        return Inputs(self.data[indices], self.labels, None if self.codes is None else self.codes[indices])

    def compact(self) -> Inputs:
        """The same, without the labels that no input has: training inputs must have none such."""
        if self.codes is None:
            return self
        used, codes = np.unique(self.codes, return_inverse=True)
        return Inputs(self.data, tuple(self.labels[code] for code in used), codes)

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_memo": {}}

    @property
    def rows(self) -> Rows:
        """The inputs as a dense or sparse matrix."""
        if isinstance(self.data, Objects):
            raise InputTypeError(f"This kernel compares rows of numbers, but it was given {type(self.data).__name__}.")
        return self.data

    @property
    def tasks(self) -> Indices:
        """The position in `labels` of each input's task."""
        if self.codes is None:
            raise InputError("This kernel compares tasks: pass task=, with one label for each input.")
        return self.codes

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, done once for these inputs: for work that no hyperparameter affects."""
        if key not in self._memo:
            self._memo[key] = compute()
        value: T = self._memo[key]
        return value


def task_inputs(labels: tuple[Hashable, ...]) -> Inputs:
    """One input for each task, for kernels that look at the task alone."""
    return Inputs(np.empty((len(labels), 0)), labels, np.arange(len(labels)))


def rows_by_task(name: str, values: Column, tasks: Column | None) -> tuple[Column, Column | None]:
    """Values with a row for each task, and the tasks. The keys of a dict and the index of pandas are labels.

    Rows that have labels are put in the order of `tasks`. Without `tasks`, their labels are the tasks.
    """
    if isinstance(values, Mapping):
        if tasks is None:
            return list(values.values()), list(values)
        return by_label.in_order(name, values, labels.label_array(tasks), "task"), tasks
    if not containers.is_pandas(values):
        return values, tasks
    refuse_times(name, values)
    rows = values.to_numpy(na_value=np.nan)
    if tasks is None:
        is_numbered = values.index.tolist() == list(range(len(rows)))
        return rows, None if is_numbered else values.index.tolist()
    positions = values.index.to_frame().assign(position=np.arange(len(rows)))["position"]
    return rows[by_label.in_order(name, positions, labels.label_array(tasks), "task").to_numpy()], tasks


def refuse_times(name: str, values: Column) -> None:
    """Date-times and durations would be read as ticks, whose size may differ between `fit` and `predict`."""
    dtypes: Any = getattr(values, "dtypes", ()) if hasattr(values, "columns") else [getattr(values, "dtype", None)]
    for dtype in dtypes:
        if getattr(dtype, "kind", None) in ("M", "m") or (hasattr(dtype, "is_temporal") and dtype.is_temporal()):
            raise InputTypeError(
                f"{name} must hold plain numbers, but has type {dtype}. Count time in one unit: subtract a start from "
                'date-times, and divide durations by one such as np.timedelta64(1, "h").'
            )


def as_rows(X: Column, name: str = "X") -> Rows | Objects:
    """A private float64 copy of a dense or sparse matrix, checked to be finite. `Objects` pass through."""
    if isinstance(X, Objects):
        return X
    refuse_times(name, X)
    checks.unmasked(name, X)
    if getattr(getattr(X, "dtype", None), "kind", None) == "c":
        raise InputError(f"Complex data not supported: {name} must hold real numbers.")
    try:
        rows: Rows = (
            sp.csr_array(X, dtype=np.float64, copy=True) if sp.issparse(X) else np.array(X, np.float64, order="C")
        )
    except (TypeError, ValueError) as error:
        raise InputTypeError(f"{name} must be a matrix of numbers with one row for each input: {error}.") from None
    if rows.ndim != 2:
        raise InputError(
            f"{name} must have one row for each input, but its shape is {rows.shape}. "
            "Reshape your data: for a single feature use reshape(-1, 1)."
        )
    if sp.issparse(rows):
        rows.check_format(full_check=True)
        rows.sum_duplicates()
    if not np.isfinite(rows.data if sp.issparse(rows) else rows).all():
        raise InputError(f"{name} holds NaN or infinity, first in row {np.argmin(np.isfinite(row_sums(rows)))}.")
    return rows


def dense(matrix: Rows) -> Floats:
    """A dense array, from a sparse one if need be."""
    return np.asarray(matrix.toarray() if sp.issparse(matrix) else matrix)


def row_sums(matrix: Rows) -> Floats:
    """The sum of each row of a dense or sparse matrix."""
    return np.asarray(matrix @ np.ones(matrix.shape[1]))


def column_sums(matrix: Rows) -> Floats:
    """The sum of each column of a dense or sparse matrix."""
    return row_sums(matrix.T)


def column_forms(matrix: Rows, weights: Floats) -> Floats:
    """`diag(matrix.T @ weights @ matrix)`, with no dense array wider than `weights` made of a sparse matrix."""
    if not sp.issparse(matrix):
        return column_sums(matrix * (weights @ matrix))
    used, columns, forms = np.unique(matrix.indices), matrix.tocsc(), np.zeros(matrix.shape[1])
    for some in np.array_split(used, 1 + len(used) // len(weights)):
        forms[some] = column_sums(columns[:, some] * (weights @ columns[:, some]))
    return forms


def scale_columns(matrix: Rows, factors: Floats | float) -> Rows:
    """`matrix * factors`, keeping a sparse matrix's pattern."""
    if not sp.issparse(matrix):
        return matrix * factors
    data = matrix.data * np.broadcast_to(factors, matrix.shape[1])[matrix.indices]
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def scale_rows(matrix: Rows, factors: Floats) -> Rows:
    """`matrix * factors[:, None]`, keeping a sparse matrix's pattern."""
    if not sp.issparse(matrix):
        return matrix * factors[:, None]
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def join_columns(parts: list[Rows]) -> Rows:
    """Matrices side by side: sparse if any of them is."""
    if len(parts) == 1:
        return parts[0]
    if any(sp.issparse(part) for part in parts):
        return sp.hstack([sp.csr_array(part) for part in parts], format="csr")
    return np.hstack(parts)
