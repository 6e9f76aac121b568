"""The kernel interface, with what its operators make: sums, products, and GPy's kernels behind it."""

from __future__ import annotations

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from pointproc.base.estimator import Estimator
from pointproc.gp.inputs import Floats, Inputs, Objects, Rows, as_rows, dense
from pointproc.utils import checks
from pointproc.utils.codec import saved_as
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError, InputTypeError

Hyperparameter: TypeAlias = Any  # a number, or an array of them where the kernel allows one
KernelLike: TypeAlias = Any  # a Kernel, or a kernel of GPy, which is an optional dependency
Gradients: TypeAlias = dict[str, float | np.floating[Any] | Floats]  # by the name of a hyperparameter
_GPY_LOCK = threading.RLock()  # a GPy kernel changes its caches while it computes
_ENTRIES_SHOWN = 6  # of an array in a repr


@dataclass(eq=False, repr=False)
class Kernel(Estimator, ABC):
    """A covariance function. Kernels combine with `+` and `*`, and fitting never changes the one passed in.

    `fixed` names the hyperparameters that keep their value when the others are learned.

    A new kernel is a dataclass that lists its hyperparameters in `positive` and defines `gram`, `diag` and
    `gradients`. If it compares something other than rows of numbers, it also sets `objects` and defines `read`.
    `pointproc.saved_as` lets it be saved.

    Examples
    --------
    >>> from pointproc.gp.kernels import RBF, Bias
    >>> (RBF(lengthscale=2.0) + Bias(0.5))([[0.0], [2.0]]).round(2)
    array([[1.5 , 1.11],
           [1.11, 1.5 ]])

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, chapter 4.
    """

    positive: ClassVar[tuple[str, ...]] = ()  # hyperparameters learned as logarithms
    arrays: ClassVar[tuple[str, ...]] = ()  # the hyperparameters that may be arrays
    signed: ClassVar[tuple[str, ...]] = ()  # hyperparameters learned as they are
    objects: ClassVar[type[Objects] | None] = None  # the collection that `read` returns; None for rows of numbers
    uses_data: ClassVar[bool] = True
    uses_tasks: ClassVar[bool] = False

    fixed: Sequence[str] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        self.check()

    @abstractmethod
    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        """A new array of the covariances between `a` and `b`, or within `a`."""

    @abstractmethod
    def diag(self, x: Inputs) -> Floats:
        """The diagonal of `gram(x)`."""

    @abstractmethod
    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        """By name, the derivatives of `sum(weights * gram(x))`: by the logarithm, for a positive hyperparameter.

        `weights` is symmetric and must not be changed.
        """

    def __call__(self, X: Column, Y: Column = None, *, task: Column = None, task_y: Column = None) -> Floats:
        """The covariances between `X` and `Y`, or within `X`: usable as a precomputed kernel in scikit-learn."""
        a = Inputs.of(self.read(X), task)
        return self.bind(a).gram(a, None if Y is None else Inputs.of(self.read(Y), task_y))

    def __add__(self, other: KernelLike) -> Sum:
        return Sum((*Sum.parts_of(self), *Sum.parts_of(as_kernel(other))))

    def __mul__(self, other: KernelLike) -> Product:
        return Product((*Product.parts_of(self), *Product.parts_of(as_kernel(other))))

    def __repr__(self) -> str:
        options = [(f.name, _brief(getattr(self, f.name)), _brief(f.default)) for f in fields(self)]
        shown = [
            f"{n}={value}"
            for n, value, default in options
            if value != default or (n in self.positive and value != "None")
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def check(self) -> None:
        """Raise InputError unless the options are valid."""
        kind, known = type(self).__name__, (*self.signed, *self.positive)
        if isinstance(self.fixed, str) or not set(self.fixed) <= set(known):
            raise InputError(f"{kind}'s fixed must be a list of names among {list(known)}, not {self.fixed!r}.")
        for name in known:
            value = getattr(self, name)
            if value is None and self.__dataclass_fields__[name].default is None:
                continue
            checks.unmasked(f"{kind}'s {name}", value)
            array = np.asarray(value)
            if array.dtype.kind not in "iuf" or not array.size or not np.isfinite(array).all():
                raise InputError(f"{kind}'s {name} must be finite numbers, not {value!r}.")
            if array.ndim and name not in self.arrays:
                raise InputError(f"{kind}'s {name} must be one number, but its shape is {array.shape}.")
            if name in self.positive and (array <= 0).any():
                raise InputError(f"{kind}'s {name} must be above 0, not {array.min()}.")

    def read(self, X: Column) -> Rows | Objects:
        """The user's inputs, checked and in the form that this kernel computes on."""
        return as_rows(X)

    def bind(self, x: Inputs) -> Kernel:
        """A checked copy with every hyperparameter sized for the training inputs."""
        self.check()
        return self.replace(**{name: copy(getattr(self, name)) for name in (*self.arrays, "fixed")})

    def per_feature(self, name: str, ard: bool, x: Inputs) -> Self:
        """`bind` for a kernel with a hyperparameter that is one number or, under ARD, one for each feature."""
        self.check()
        value, width = np.array(getattr(self, name), float), x.rows.shape[1]
        if value.shape not in ((), (width,)):
            raise InputError(
                f"{type(self).__name__}'s {name} must be one number, or one for each of the {width} features, "
                f"but its shape is {value.shape}."
            )
        return self.replace(**{name: np.full(width, value) if ard else plain(value)}, fixed=copy(self.fixed))

    def guess(self, x: Inputs, variance: float, detail: float) -> Kernel:
        """A start for the optimiser: about this prior variance on `x`, and length scales of `detail` x the spread."""
        size = float(self.diag(x).mean())
        return (self.scaled(variance / size) if size > 0 else None) or self

    def scaled(self, factor: float) -> Kernel | None:
        """A copy whose covariances are `factor` times as large, or None if the learned hyperparameters cannot do so."""
        if "variance" not in self.free:
            return None
        return self.replace(variance=plain(np.multiply(vars(self)["variance"], factor)))

    def log_prior(self) -> tuple[float, Floats]:
        """The log prior of the hyperparameters, up to a constant, and its gradient by `theta`."""
        return 0.0, np.zeros(len(self.theta))

    def replace(self, **values: object) -> Self:
        """A copy with other values for some options, unchecked."""
        new = copy(self)
        vars(new).update(values)
        return new

    @property
    def free(self) -> list[str]:
        """The hyperparameters that are learned."""
        return [name for name in (*self.signed, *self.positive) if name not in self.fixed]

    @property
    def theta(self) -> Floats:
        """The learned hyperparameters as one unconstrained vector."""
        return self.pack({n: np.log(getattr(self, n)) if n in self.positive else getattr(self, n) for n in self.free})

    @property
    def names(self) -> list[str]:
        """What each entry of `theta` belongs to, such as "RBF.lengthscale"."""
        return [f"{type(self).__name__}.{n}" for n in self.free for _ in range(np.size(getattr(self, n)))]

    def with_theta(self, theta: Floats) -> Kernel:
        """A copy with these hyperparameters."""
        values, first = {}, 0
        for name in self.free:
            shape = np.shape(getattr(self, name))
            part = theta[first : first + math.prod(shape)].reshape(shape)
            first += part.size
            values[name] = plain(np.exp(part) if name in self.positive else part.copy())
        return self.replace(**values)

    def pack(self, by_name: Gradients) -> Floats:
        """Values by hyperparameter, in the order of `theta`."""
        return np.concatenate([np.empty(0), *(np.ravel(by_name[name]) for name in self.free)])

    def gradient(self, x: Inputs, weights: Floats) -> Floats:
        """The gradient of `sum(weights * gram(x))` by `theta`, for symmetric weights."""
        return self.pack(self.gradients(x, weights)) if self.free else np.empty(0)

    def leaves(self) -> Iterator[Kernel]:
        """The kernels that this one adds and multiplies."""
        yield self

    def map(self, change: Callable[[Kernel], Kernel]) -> Kernel:
        """The same sums and products of `change(leaf)`."""
        return change(self)

    def with_features(self, features: Column, tasks: Column = None) -> Kernel:
        """A copy with the same hyperparameters in which every `PerTask` has these features and tasks."""
        return self

    @property
    def needs_data(self) -> bool:
        """Whether any part looks at the inputs themselves."""
        return any(leaf.uses_data for leaf in self.leaves())

    @property
    def needs_tasks(self) -> bool:
        """Whether any part looks at the tasks."""
        return any(leaf.uses_tasks for leaf in self.leaves())

    @property
    def collection(self) -> type[Objects] | None:
        """The kind of objects that it compares, or None for rows of numbers."""
        return next((leaf.objects for leaf in self.leaves() if leaf.objects), None)


@dataclass(eq=False, repr=False)
class Wrapper(Kernel):
    """Another kernel on something derived from the inputs. The hyperparameters are that kernel's."""

    kernel: KernelLike

    @property
    def free(self) -> list[str]:
        return ["kernel"]

    @property
    def theta(self) -> Floats:
        return as_kernel(self.kernel).theta

    @property
    def names(self) -> list[str]:
        return as_kernel(self.kernel).names

    def with_theta(self, theta: Floats) -> Kernel:
        return self.replace(kernel=self.kernel.with_theta(theta))

    def scaled(self, factor: float) -> Kernel | None:
        scaled = self.kernel.scaled(factor)
        return None if scaled is None else self.replace(kernel=scaled)


@dataclass(eq=False, repr=False)
class Combination(Kernel):
    """A kernel made of others, whose hyperparameters are theirs, in order."""

    parts: Sequence[Kernel]

    @classmethod
    def parts_of(cls, kernel: Kernel) -> Sequence[Kernel]:
        """The parts of a combination of this kind; any other kernel is its own only part."""
        return kernel.parts if isinstance(kernel, cls) else (kernel,)

    @abstractmethod
    def part_weights(self, x: Inputs, weights: Floats) -> Iterator[Floats]:
        """For each part, the derivative of `sum(weights * gram(x))` by that part's Gram matrix."""

    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        pairs = zip(self.parts, self.part_weights(x, weights), strict=True)
        return {str(i): part.gradient(x, w) for i, (part, w) in enumerate(pairs)}

    def read(self, X: Column) -> Rows | Objects:
        return next((leaf for leaf in self.leaves() if leaf.objects), self.parts[0]).read(X)

    def bind(self, x: Inputs) -> Kernel:
        return self.map(lambda leaf: leaf.bind(x))

    def with_features(self, features: Column, tasks: Column = None) -> Kernel:
        return self.map(lambda leaf: leaf.with_features(features, tasks))

    def log_prior(self) -> tuple[float, Floats]:
        values, gradients = zip(*(part.log_prior() for part in self.parts), strict=True)
        return sum(values), np.concatenate(gradients)

    @property
    def free(self) -> list[str]:
        return [str(i) for i in range(len(self.parts))]

    @property
    def theta(self) -> Floats:
        return np.concatenate([part.theta for part in self.parts])

    @property
    def names(self) -> list[str]:
        return [name for part in self.parts for name in part.names]

    def with_theta(self, theta: Floats) -> Kernel:
        ends = np.cumsum([len(part.theta) for part in self.parts])
        pieces = zip(self.parts, np.split(theta, ends[:-1]), strict=True)
        return self.replace(parts=tuple(part.with_theta(piece) for part, piece in pieces))

    def leaves(self) -> Iterator[Kernel]:
        for part in self.parts:
            yield from part.leaves()

    def map(self, change: Callable[[Kernel], Kernel]) -> Kernel:
        return self.replace(parts=tuple(part.map(change) for part in self.parts))


@saved_as("gp.Sum", parts="parts", fixed="fixed")
class Sum(Combination):
    """The sum of kernels, written `a + b`.

    Examples
    --------
    >>> from pointproc.gp.kernels import Bias, Linear
    >>> (Linear() + Bias(10.0))([[2.0]], [[3.0]])
    array([[16.]])
    """

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        total = self.parts[0].gram(a, b)
        for part in self.parts[1:]:
            total += part.gram(a, b)
        return total

    def diag(self, x: Inputs) -> Floats:
        return np.asarray(np.sum([part.diag(x) for part in self.parts], axis=0))

    def part_weights(self, x: Inputs, weights: Floats) -> Iterator[Floats]:
        return (weights for _ in self.parts)

    def guess(self, x: Inputs, variance: float, detail: float) -> Kernel:
        return self.replace(parts=tuple(part.guess(x, variance / len(self.parts), detail) for part in self.parts))

    def scaled(self, factor: float) -> Kernel | None:
        parts = tuple(part.scaled(factor) for part in self.parts)
        return self.replace(parts=parts) if all(parts) else None


@saved_as("gp.Product", parts="parts", fixed="fixed")
class Product(Combination):
    """The product of kernels, written `a * b`.

    Examples
    --------
    >>> from pointproc.gp.kernels import Bias, Linear
    >>> (Linear() * Bias(10.0))([[2.0]], [[3.0]])
    array([[60.]])
    """

    def __repr__(self) -> str:
        return " * ".join(f"({part})" if isinstance(part, Sum) else repr(part) for part in self.parts)

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        total = self.parts[0].gram(a, b)
        for part in self.parts[1:]:
            total *= part.gram(a, b)
        return total

    def diag(self, x: Inputs) -> Floats:
        return np.asarray(np.prod([part.diag(x) for part in self.parts], axis=0))

    def part_weights(self, x: Inputs, weights: Floats) -> Iterator[Floats]:
        grams = [part.gram(x) for part in self.parts]
        for skipped in range(len(grams)):
            yield math.prod((gram for i, gram in enumerate(grams) if i != skipped), start=weights)

    def guess(self, x: Inputs, variance: float, detail: float) -> Kernel:
        share = variance ** (1 / len(self.parts))
        return self.replace(parts=tuple(part.guess(x, share, detail) for part in self.parts))

    def scaled(self, factor: float) -> Kernel | None:
        for at, part in enumerate(self.parts):
            if scaled := part.scaled(factor):
                return self.replace(parts=(*self.parts[:at], scaled, *self.parts[at + 1 :]))
        return None


@dataclass(eq=False, repr=False)
class GPyKernel(Kernel):
    """Wraps a GPy kernel; estimators do so by themselves. GPy's constraints and fixed values are honoured."""

    kernel: KernelLike

    def __repr__(self) -> str:
        return f"GPyKernel({self.kernel.name})"

    def bind(self, x: Inputs) -> Kernel:
        needed = int(max(self.kernel._all_dims_active)) + 1
        if x.rows.shape[1] < needed:
            raise InputError(f"The GPy kernel reads {needed} features, but the inputs have {x.rows.shape[1]}.")
        with _GPY_LOCK:
            return self.replace(kernel=self.kernel.copy())

    def gram(self, a: Inputs, b: Inputs | None = None) -> Floats:
        with _GPY_LOCK:
            return np.array(self.kernel.K(self._array(a), None if b is None else self._array(b)), order="C")

    def diag(self, x: Inputs) -> Floats:
        with _GPY_LOCK:
            return np.array(self.kernel.Kdiag(self._array(x)))

    def gradients(self, x: Inputs, weights: Floats) -> Gradients:
        self.kernel.update_gradients_full(weights, self._array(x))
        return {"kernel": self.kernel._transform_gradients(self.kernel.gradient.copy())}

    @property
    def free(self) -> list[str]:
        return ["kernel"]

    @property
    def theta(self) -> Floats:
        return np.array(self.kernel.optimizer_array)

    @property
    def names(self) -> list[str]:
        return ["GPyKernel.kernel"] * len(self.theta)

    def with_theta(self, theta: Floats) -> Kernel:
        kernel = self.kernel.copy()
        kernel.optimizer_array = theta.copy()
        return self.replace(kernel=kernel)

    def _array(self, x: Inputs) -> Floats:
        """A new array each time, because GPy caches by identity; with task indices checked, because GPy does not."""
        array = dense(x.rows).copy()

        def check_tasks(part: KernelLike) -> None:
            if type(part).__name__ == "Coregionalize":
                known = np.isin(array[:, part.active_dims[0]], np.arange(part.output_dim))
                if not known.all():
                    raise InputError(
                        f"GPy's Coregionalize knows tasks 0 to {part.output_dim - 1}, but row {np.argmin(known)} has "
                        "another. pointproc's Coregional takes any task."
                    )

        self.kernel.traverse(check_tasks)
        return array


def as_kernel(kernel: KernelLike) -> Kernel:
    """One of our kernels as it is, or a GPy kernel wrapped."""
    if isinstance(kernel, Kernel):
        return kernel
    if any(cls.__module__.startswith("GPy.kern") for cls in type(kernel).__mro__):
        return GPyKernel(kernel)
    raise InputTypeError(
        f"Expected a kernel from pointproc.gp.kernels, such as RBF(), or from GPy, but got {kernel!r}."
    )


def plain(value: Hyperparameter) -> Hyperparameter:
    """A Python float for a single number, else the array."""
    return float(value) if np.ndim(value) == 0 else value


def _brief(value: Any) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, str) or not (hasattr(value, "__len__") or hasattr(value, "shape")):
        return repr(value)
    shape = getattr(value, "shape", None) or (len(value),)
    if isinstance(value, np.ndarray | list | tuple) and math.prod(shape) <= _ENTRIES_SHOWN:
        return f"[{', '.join(map(_brief, value.tolist() if isinstance(value, np.ndarray) else value))}]"
    return f"<{' x '.join(map(str, shape))}>"
