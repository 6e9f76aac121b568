"""Kernels between tasks. Multiplied by a kernel on the inputs, they let related tasks share what they learn."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from copy import copy
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from pointproc.events.labels import plain as plain_label
from pointproc.gp.inputs import Floats, Indices, Inputs, Objects, rows_by_task
from pointproc.gp.kernels.base import Gradients, Hyperparameter, Kernel, Wrapper, as_kernel
from pointproc.utils.codec import saved_as
from pointproc.utils.containers import Column, is_pandas
from pointproc.utils.errors import InputError


@saved_as(
    "gp.Coregional",
    v="v",
    kappa="kappa",
    rank="rank",
    tasks="tasks",
    shared_kappa="shared_kappa",
    kappa_spread="kappa_spread",
    v_spread="v_spread",
    fixed="fixed",
)
@dataclass(eq=False, repr=False)
class Coregional(Kernel):
    """The intrinsic coregionalisation model (ICM): tasks covary as `B = v @ v.T + diag(kappa)`.

    A task that has no values of its own gets the mean of `v` and the mean of `kappa`.

    Parameters
    ----------
    v : array or dict by task, optional
        How each task loads on what the tasks share: shape (tasks,) or (tasks, rank). By default all alike.
    kappa : number, array or dict by task, optional
        Each task's own variance: one value a task, or one number that all start from.
    rank : int
        The columns of `v` where `v` is not given. With 0 the tasks are independent.
    tasks : labels, optional
        The labels that the rows of `v` and `kappa` belong to. By default their own labels; else the sorted labels of
        the training data or, if those are fewer and are whole numbers, 0, 1, 2, ...
    shared_kappa : bool
        Learn one `kappa` for all tasks.
    kappa_spread : float or None
        The standard deviation of a normal prior on `log(kappa)` about its mean, which keeps tasks with little data
        from losing all variance of their own. None for the plain evidence.
    v_spread : float or None
        The standard deviation of a normal prior on `v` about its mean, as a share of its root mean square. For tasks
        that are alike: it keeps a loading that few data determine from multiplying what the tasks share.

    Examples
    --------
    >>> Coregional(v={"a": 1.0, "b": 2.0}, kappa=0.5)([[0.0], [0.0]], task=["a", "b"])
    array([[1.5, 2. ],
           [2. , 4.5]])

    References
    ----------
    Alvarez, Rosasco and Lawrence (2012), Kernels for Vector-Valued Functions: A Review.
    """

    signed = ("v",)
    positive = ("kappa",)
    arrays = ("v", "kappa")
    uses_data = False
    uses_tasks = True

    v: Hyperparameter = None
    kappa: Hyperparameter = None
    rank: int = 1
    tasks: Column = None
    shared_kappa: bool = False
    kappa_spread: float | None = 1.0
    v_spread: float | None = None

    def __post_init__(self) -> None:
        vars(self).update(self._by_position())
        self.check()

    def _by_position(self) -> dict[str, Column]:
        """The options that may have labels, as arrays in the order of the tasks."""
        v, tasks = rows_by_task("v", self.v, self.tasks)
        kappa, tasks = rows_by_task("kappa", self.kappa, tasks)
        return {"v": v, "kappa": kappa, "tasks": tasks}

    def check(self) -> None:
        Kernel.check(self.replace(v=None) if np.shape(self.v)[1:] == (0,) else self)
        if not isinstance(self.rank, int | np.integer) or self.rank < 0:
            raise InputError(f"Coregional's rank must be a whole number, 0 or more, not {self.rank!r}.")
        for name, spread in {"kappa_spread": self.kappa_spread, "v_spread": self.v_spread}.items():
            if spread is not None and not spread > 0:
                raise InputError(f"Coregional's {name} must be above 0, or None, not {spread!r}.")
        if np.ndim(self.v) > 2 or np.ndim(self.kappa) > (0 if self.shared_kappa else 1):
            raise InputError(
                "Coregional takes v of shape (tasks,) or (tasks, rank) and one kappa for each task (one number if "
                f"shared_kappa), but their shapes are {np.shape(self.v)} and {np.shape(self.kappa)}."
            )

    def bind(self, x: Inputs) -> Kernel:
        return self.replace(**self._by_position(), fixed=copy(self.fixed))._sized(x)

    def _sized(self, x: Inputs) -> Kernel:
        self.check()
        tasks = self._labels(x)
        if self.v is None:
            # Later columns differ between tasks and from one another, or their gradients would never part them.
            waves = np.cos(np.pi * np.outer(np.arange(len(tasks)) + 0.5, np.arange(self.rank)) / len(tasks))
            v = waves * np.where(np.arange(self.rank), 0.2, np.sqrt(0.5))
        else:
            v = np.full(len(tasks), self.v, float) if np.ndim(self.v) == 0 else np.array(self.v, float)
        kappa = (0.5 if self.rank else 1.0) if self.kappa is None else self.kappa
        kappa = float(kappa) if self.shared_kappa else np.full(len(tasks), kappa, float)
        known = self.replace(v=v if v.ndim == 2 else v[:, None], kappa=kappa, tasks=tasks)
        tasks = tuple(dict.fromkeys((*tasks, *x.labels)))
        v, kappas = known.factors(tasks)
        return known.replace(v=v, kappa=kappa if self.shared_kappa else kappas, tasks=tasks)

    def _labels(self, x: Inputs) -> tuple[Hashable, ...]:
        """The tasks that the given values belong to."""
        sizes = {len(value) for value in (self.v, self.kappa, self.tasks) if np.ndim(value)}
        if len(sizes) > 1:
            raise InputError(f"Coregional's v, kappa and tasks must be equally long, not {sorted(sizes)}.")
        if self.tasks is not None:
            return _distinct(self.tasks, "Coregional")
        size = sizes.pop() if sizes else len(x.labels)
        if x.tasks.size and size == len(x.labels):
            return x.labels
        if all(isinstance(label, int | float) and label in range(size) for label in x.labels):
            return tuple(range(size))
        raise InputError(
            f"Coregional has values for {size} tasks, but the data has {len(x.labels)}. Say with tasks= which is which."
        )

    def guess(self, x: Inputs, variance: float, detail: float) -> Kernel:
        return self

    def scaled(self, factor: float) -> Kernel | None:
        if "kappa" in self.fixed or ("v" in self.fixed and self.v.size):
            return None
        return self.replace(v=self.v * np.sqrt(factor), kappa=self.kappa * factor)

    def factors(self, labels: tuple[Hashable, ...]) -> tuple[Floats, Floats]:
        """`v` and `kappa` for these tasks."""
        at, kappa = self._positions(labels), np.broadcast_to(self.kappa, len(self.tasks))
        return np.vstack([self.v, self.v.mean(axis=0)])[at], np.append(kappa, kappa.mean())[at]

    def factor_gradients(self, labels: tuple[Hashable, ...], by_v: Floats, by_kappa: Floats) -> Gradients:
        """`gradients`, from the derivatives by what `factors` returns. Every task must have values of its own."""
        at, v, kappa = self._positions(labels), np.zeros_like(self.v), np.zeros(len(self.tasks))
        v[at], kappa[at] = by_v, by_kappa
        return {"v": v, "kappa": self.kappa * (kappa.sum() if self.shared_kappa else kappa)}

    def _positions(self, labels: tuple[Hashable, ...]) -> Indices:
        return np.arange(len(labels)) if labels == self.tasks else _positions(self.tasks, labels)

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        b = a if b is None else b
        v, kappa = self.factors(a.labels)
        gram = v[a.tasks] @ self.factors(b.labels)[0][b.tasks].T
        same = a.tasks[:, None] == _positions(a.labels, b.labels)[b.tasks]
        return np.asarray(np.add(gram, kappa[a.tasks, None], out=gram, where=same))

    def diag(self, x: Inputs) -> Floats:
        v, kappa = self.factors(x.labels)
        return np.asarray(((v * v).sum(axis=1) + kappa)[x.tasks])

    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        by_pair = _by_task(x, weights)
        return self.factor_gradients(x.labels, 2 * by_pair @ self.factors(x.labels)[0], np.diag(by_pair))

    def log_prior(self) -> tuple[float, Floats]:
        value, by_v, by_kappa = 0.0, np.zeros_like(self.v), np.zeros_like(self.kappa)
        if self.kappa_spread is not None:
            z = (np.log(self.kappa) - np.mean(np.log(self.kappa))) / self.kappa_spread
            value -= float(np.sum(z * z)) / 2
            by_kappa = -z / self.kappa_spread
        if self.v_spread is not None and self.v.any():
            variance = self.v_spread**2 * np.sum(self.v**2) / len(self.v)
            deviations = self.v - self.v.mean(axis=0)
            squares = np.sum(deviations**2)
            value -= float(squares / variance) / 2
            by_v = (self.v * squares / np.sum(self.v**2) - deviations) / variance
        return value, self.pack({"v": by_v, "kappa": by_kappa})

    @property
    def matrix(self) -> Floats:
        """B, with rows and columns in the order of `tasks`: of a fitted kernel."""
        v, kappa = self.factors(self.tasks)
        return v @ v.T + np.diag(kappa)


@saved_as("gp.PerTask", kernel="kernel", features="features", tasks="tasks", fixed="fixed")
@dataclass(eq=False, repr=False)
class PerTask(Wrapper):
    """Compare tasks by features of theirs: `kernel(features of one task, features of the other)`.

    `RBF() * PerTask(Linear() + Bias(), word_counts, threads)` makes threads with like words rise and fall alike.

    Parameters
    ----------
    kernel : Kernel
        Any kernel that reads `features`, a convolution kernel included.
    features : matrix, Streams or dict by task
        One input for each task, in the order of `tasks`. The index of a pandas frame holds the tasks' labels.
    tasks : labels, optional
        By default the labels of `features`, or 0, 1, 2, ... Include those that are only predicted.

    Examples
    --------
    >>> from pointproc.gp.kernels import Linear
    >>> PerTask(Linear(), {"a": [1, 0], "b": [1, 2]})([[0.0], [0.0]], task=["a", "b"])
    array([[1., 1.],
           [1., 5.]])
    """

    uses_data = False
    uses_tasks = True

    features: Column
    tasks: Column = None

    def __post_init__(self) -> None:
        if is_pandas(self.features):  # a model file would not keep its index
            self.features, self.tasks = self._by_position()
        self.check()

    def _by_position(self) -> tuple[Column, Column]:
        """The features without labels, and their tasks."""
        is_dict = isinstance(self.features, Mapping)
        features, tasks = rows_by_task("features", self.features, None if is_dict else self.tasks)
        if is_dict and features and sp.issparse(features[0]):
            features = sp.vstack(features)
        return features, tasks

    def check(self) -> None:
        if as_kernel(self.kernel).needs_tasks or self.fixed:
            raise InputError("PerTask takes a kernel on the features alone; hyperparameters are fixed in that kernel.")

    def bind(self, x: Inputs) -> Kernel:
        self.check()
        kernel = as_kernel(self.kernel)
        features, tasks = self._by_position()
        table = Inputs(kernel.read(features))
        tasks = _distinct(range(len(table)) if tasks is None else tasks, "PerTask")
        if len(tasks) != len(table):
            raise InputError(f"PerTask has {len(tasks)} tasks, but features for {len(table)}.")
        return self.replace(kernel=kernel.bind(table), features=table.data, tasks=tasks)

    def with_features(self, features: Column, tasks: Column = None) -> Kernel:
        if is_pandas(features):
            features, tasks = rows_by_task("features", features, tasks)
        return self.replace(features=features, tasks=self.tasks if tasks is None else tasks)

    def table(self, x: Inputs) -> Inputs:
        """The features of each task in `x.labels`."""

        def look_up() -> tuple[Objects, Inputs]:
            at = _positions(self.tasks, x.labels)
            if x.tasks.size and (at < 0).any():
                raise InputError(f"PerTask has no features for task {x.labels[np.argmin(at)]!r}. Give every task's.")
            return self.features, Inputs(self.features[at])  # holding the features keeps their id from being reused

        return x.cached(("task features", id(self.features), self.tasks), look_up)[1]

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        between = self.kernel.gram(self.table(a), None if b is None else self.table(b))
        return np.asarray(between[a.tasks].take((a if b is None else b).tasks, axis=1))

    def diag(self, x: Inputs) -> Floats:
        return np.asarray(self.kernel.diag(self.table(x))[x.tasks])

    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        return {"kernel": self.kernel.gradient(self.table(x), _by_task(x, weights))}

    def guess(self, x: Inputs, variance: float, detail: float) -> Kernel:
        return self.replace(kernel=self.kernel.guess(self.table(x), variance, 1.0))

    @property
    def names(self) -> list[str]:
        return [f"PerTask.{name}" for name in super().names]


def _distinct(tasks: Column, owner: str) -> tuple[Hashable, ...]:
    labels = tuple(map(plain_label, tasks))
    if len(set(labels)) < len(labels):
        twice = next(label for label in labels if labels.count(label) > 1)
        raise InputError(f"{owner}'s tasks must be distinct, but {twice!r} is there twice.")
    return labels


def _positions(known: tuple[Hashable, ...], labels: tuple[Hashable, ...]) -> Indices:
    """Where each label is among the known ones; -1 if it is not."""
    position = {label: i for i, label in enumerate(known)}
    return np.array([position.get(label, -1) for label in labels], np.intp)


def _by_task(x: Inputs, weights: Floats) -> Floats:
    """The sums of `weights` over each pair of tasks."""
    member = sp.csr_array((np.ones(len(x)), (x.tasks, np.arange(len(x)))), shape=(len(x.labels), len(x)))
    return np.asarray(member @ (member @ weights).T)
