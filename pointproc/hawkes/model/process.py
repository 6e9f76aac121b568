"""A Hawkes process with all its numbers: what a fit finds and every other operation starts from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.hawkes.model import spectrum
from pointproc.hawkes.model.baselines import CONSTANT, Constant
from pointproc.hawkes.model.kernels import Kernel
from pointproc.hawkes.model.language import Language
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.marks import Law, Marks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class Shape:
    """All that the intensity is not linear in."""

    kernel: Kernel
    baseline: Constant = CONSTANT
    marks: Marks | None = None

    @property
    def values(self) -> dict[str, Any]:
        return self.kernel.values | self.baseline.values | (self.marks.values if self.marks else {})

    def moved(self, values: dict[str, Any]) -> "Shape":
        """This shape with some of its `values` changed."""
        parts: list[Any] = [self.kernel, self.baseline, self.marks]
        for index, part in enumerate(parts):
            if part is not None and (own := {name: values[name] for name in part.values if name in values}):
                parts[index] = replace(part, **own)
        return Shape(*parts)


@dataclass(frozen=True, eq=False)
class Parameters:
    """A figure for each parameter, such as a derivative or a standard error, shaped as the model's attribute is.

    Those that the model lacks are None.
    """

    baseline: Any
    influence: Any
    decay: Any = None
    cutoff: Any = None
    exponent: Any = None
    mark_exponent: Any = None
    fading_time: Any = None
    gamma: Any = None

    def to_dict(self) -> dict[str, Any]:
        """The figures that are not None, by name."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True, eq=False)
class Process:
    layout: Layout
    shape: Shape
    theta: Floats
    type_labels: Labels
    clock: Clock = field(default_factory=Clock)
    law: Law | None = None
    language: Language | None = None

    @cached_property
    def baseline(self) -> Floats:
        """[piece, type]"""
        return self.theta[self.layout.baseline_index]

    @cached_property
    def weights(self) -> Floats:
        """[slot, link]"""
        return self.theta[self.layout.weight_index]

    @cached_property
    def mean_weight(self) -> float:
        """Of a future event."""
        return 1.0 if self.shape.marks is None else self.mark_law.mean_weight(self.shape.marks)

    @property
    def mark_law(self) -> Law:
        if self.law is None:
            raise InputError("This needs the law of future marks: give mark_law=, or --mark-law.")
        return self.law

    def heights(self, span: float) -> tuple[Floats, Floats]:
        """Rates and heights [component, link]: an event of weight 1 adds height * exp(-rate * lag) to its target."""
        rates, scales = self.shape.kernel.mixture(self.layout, span)
        heights = scales * self.weights
        return rates + np.zeros(heights.shape), heights

    def present(self, theta: Floats, values: dict[str, Any]) -> Parameters:
        """Figures for theta and for the shape's values, in the shapes that users see."""
        layout, kernel = self.layout, self.shape.kernel
        baseline, weights = theta[layout.baseline_index], theta[layout.weight_index]
        shown = {name: np.array(value) if getattr(value, "ndim", 0) else float(value) for name, value in values.items()}
        if kernel.by == "pair" and "decay" in values:
            shown["decay"] = layout.matrix(values["decay"], np.nan)
        influence = layout.matrix(weights if kernel.is_sum else weights[0])
        return Parameters(baseline if layout.n_pieces > 1 else baseline[0], influence, **shown)

    @cached_property
    def spectral_radius(self) -> float:
        """Of the matrix of expected children."""
        return self.radius_of(self.weights.sum(axis=0))

    def radius_of(self, children: Floats) -> float:
        """The spectral radius with these expected children, by link, for an event of weight 1."""
        if not children.any():
            return 0.0
        matrix = self.layout.matrix if self.layout.n_types <= spectrum.MOST_DENSE else self.layout.sparse
        return float(spectrum.radius(matrix(children)) * self.mean_weight)
