"""The shape of a process, which is all that the intensity is not linear in, and its values as one flat vector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.model.baselines.base import CONSTANT, Baseline
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.marks import Marks
from pointproc.hawkes.model.parameters import WEIGHTS, Parameter, Part, Value, Values
from pointproc.hawkes.model.varying import Varying
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError


@saved_as("Shape", kernel="kernel", baseline="baseline", marks="marks", varying="varying")
@dataclass(frozen=True, eq=False)
class Shape:
    kernel: Kernel
    baseline: Baseline = CONSTANT
    marks: Marks | None = None
    varying: Varying | None = None

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.kernel, self.baseline, self.marks, self.varying) if part is not None]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for part in self.parts for parameter in part.parameters}

    @cached_property
    def values(self) -> Mapping[str, Value]:
        return {name: value for part in self.parts for name, value in part.values.items()}

    def with_kernel(self, kernel: Kernel) -> "Shape":
        return Shape(kernel, self.baseline, self.marks, self.varying)

    def with_values(self, values: Mapping[str, Value]) -> "Shape":
        """This shape with some of its values changed."""
        if not values:
            return self
        marks = None if self.marks is None else self.marks.with_values(values)
        varying = None if self.varying is None else self.varying.with_values(values)
        return Shape(self.kernel.with_values(values), self.baseline.with_values(values), marks, varying)

    @cached_property
    def _prior_slopes(self) -> Values:
        return self.baseline.prior_slopes | ({} if self.varying is None else self.varying.prior_slopes)

    @property
    def penalty(self) -> float:
        """What a fit takes from the log-likelihood for the normal priors of its parts."""
        return -sum(float(np.vdot(slope, self.values[name])) for name, slope in self._prior_slopes.items()) / 2

    def penalised(self, slopes: Values) -> Values:
        """The log-likelihood's derivatives, less those of the `penalty`."""
        return slopes | {name: slopes[name] + slope for name, slope in self._prior_slopes.items() if name in slopes}

    def require_distinct_names(self) -> None:
        """Refuse parts whose parameters could not be told apart."""
        taken = {weight.name for weight in WEIGHTS}
        for part in self.parts:
            for parameter in part.parameters:
                if parameter.name in taken:
                    raise InputError(
                        f"{type(part).__name__} has a parameter {parameter.name!r}, but that name is taken."
                    )
                taken.add(parameter.name)


class Coordinates:
    """Some of a shape's values laid end to end; none has more than one axis. `places[name]` is where each stands."""

    def __init__(self, shape: Shape, names: Sequence[str]) -> None:
        self.parameters = {name: shape.parameters[name] for name in names}
        self.shapes = {name: np.shape(shape.values[name]) for name in names}
        self.places: dict[str, slice] = {}
        self.size = 0
        for name in names:
            self.places[name] = slice(self.size, self.size + np.size(shape.values[name]))
            self.size = self.places[name].stop

    def flatten(self, values: Mapping[str, Value]) -> Floats:
        """One vector of these figures by name. A number stands for every entry of its parameter."""
        flat = np.empty(self.size)
        for name, place in self.places.items():
            flat[place] = values[name]
        return flat

    def unflatten(self, flat: Floats) -> dict[str, Floats]:
        """The inverse of `flatten`."""
        return {name: flat[place].reshape(self.shapes[name]) for name, place in self.places.items()}

    def to_search(self, values: Mapping[str, Value]) -> Floats:
        """The values as a point on the scales of a search."""
        return self.flatten({name: each.to_search(np.asarray(values[name])) for name, each in self.parameters.items()})

    def from_search(self, point: Floats) -> Values:
        """The inverse of `to_search`."""
        return {name: self.parameters[name].from_search(value) for name, value in self.unflatten(point).items()}

    def stretch(self, values: Mapping[str, Value]) -> Floats:
        """How far each value moves for a unit step on the scale of a search."""
        return self.flatten({name: each.stretch(np.asarray(values[name])) for name, each in self.parameters.items()})

    def names_at(self, chosen: NDArray[np.bool_]) -> list[str]:
        """The parameters with an entry among the chosen."""
        return [name for name, place in self.places.items() if chosen[place].any()]
