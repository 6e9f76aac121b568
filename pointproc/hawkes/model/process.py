"""A Hawkes process with all its numbers: what a fit finds and every other operation starts from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.hawkes.model import spectrum
from pointproc.hawkes.model.kernels.base import Terms
from pointproc.hawkes.model.language import Language
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.mark_laws import Law
from pointproc.hawkes.model.parameters import Value
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

# How a process reads rounded times.
SPREAD = "spread"  # evenly at random within their ticks
IMPUTED = "imputed"  # drawn within their ticks from the process itself
SIMULTANEOUS = "simultaneous"  # as they stand


@saved_as("Figures", by_name="by_name")
@dataclass(frozen=True, eq=False)
class Figures:
    """A figure for each parameter, such as a derivative or a standard error, shaped as the model's attribute is.

    Examples
    --------
    >>> Figures({"decay": 0.1}).decay
    0.1
    """

    by_name: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        by_name = vars(self).get("by_name", {})  # which a copy lacks while it is being made
        if name not in by_name:
            raise AttributeError(f"The model has no parameter {name!r}; it has {', '.join(by_name)}.")
        return by_name[name]

    def to_dict(self) -> dict[str, Any]:
        """The figures by name."""
        return dict(self.by_name)


@saved_as(
    "Process",
    layout="layout",
    shape="shape",
    theta="theta",
    type_labels="type_labels",
    clock="clock",
    law="law",
    language="language",
    has_chosen_kernel="has_chosen_kernel",
    rounded_times="rounded_times",
)
@dataclass(frozen=True, eq=False)
class Process:
    """`theta` holds the baseline's and the influence's weights, where `layout` says."""

    layout: Layout
    shape: Shape
    theta: Floats
    type_labels: Labels
    clock: Clock = field(default_factory=Clock)
    law: Law | None = None  # of future marks
    language: Language | None = None
    has_chosen_kernel: bool = False  # it then shows as one exponential would, whatever was chosen
    rounded_times: str = SPREAD

    @cached_property
    def baseline(self) -> Floats:
        """[piece, type]"""
        return self.theta[self.layout.baseline_index]

    @cached_property
    def weights(self) -> Floats:
        """[slot, pair]"""
        return self.theta[self.layout.weight_index]

    @cached_property
    def strengths(self) -> Floats:
        """[source, slot]: the children of all types."""
        return self.layout.by_source_type(self.weights)

    def on_clock(self, clock: Clock) -> "Process":
        """For times on this clock, which has the model's unit."""
        if self.shape.varying is None:
            return self
        return replace(self, shape=replace(self.shape, varying=self.shape.varying.on_clock(clock)))

    def factors_between(self, start: float, end: float) -> Floats:
        """The factors on the influence that parents in this span of time have, in order."""
        varying = self.shape.varying
        if varying is None:
            return np.ones(1)
        first = np.searchsorted(varying.changes, start, side="right")
        return varying.factors[first : max(first, np.searchsorted(varying.changes, end)) + 1]

    @cached_property
    def mean_weight(self) -> float:
        """The mean factor by which its mark scales a future event's influence."""
        return 1.0 if self.shape.marks is None else self.mark_law.mean_weight(self.shape.marks)

    @property
    def knows_future_marks(self) -> bool:
        return self.shape.marks is None or self.law is not None

    @property
    def mark_law(self) -> Law:
        if self.law is None:
            raise InputError("This needs the law of future marks: give mark_law=.")
        return self.law

    def heights(self, span: float) -> tuple[Floats, Floats]:
        """Rates and heights [term, pair]: an event of weight 1 adds height * exp(-rate * lag) to its target."""
        rates, scales = self.shape.kernel.mixture(self.layout, span)
        heights = scales * self.weights
        return rates + np.zeros(heights.shape), heights

    @cached_property
    def estimates(self) -> Figures:
        """The parameters in the shapes that users see."""
        figures = self.present(self.theta, self.shape.values)
        if not self.has_chosen_kernel:
            return figures
        overall = {"influence": self.layout.matrix(self.weights.sum(axis=0)), "decay": self.overall_decay}
        return Figures(figures.by_name | overall)

    @property
    def overall_decay(self) -> float:
        """ln 2 over the median wait for a child, which for one exponential is its decay."""
        kernel = self.shape.kernel
        if kernel.spline is not None:
            return math.log(2) / kernel.spline.mixed(self.weights.sum(axis=1)).quantile(0.5)
        terms = kernel.as_arrays(kernel.counted_lags)
        if len(terms.rates) == 1:
            return float(terms.rates[0])
        if kernel.is_sum and self.weights.any():
            terms = Terms(terms.rates, terms.rates * self.weights.sum(axis=1))
        return math.log(2) / terms.median(kernel.counted_lags)

    def present(self, theta: Floats, values: Mapping[str, Value]) -> Figures:
        """Figures for theta and for the shape's values, in the shapes that users see."""
        layout, kernel = self.layout, self.shape.kernel
        baseline, weights = theta[layout.baseline_index], theta[layout.weight_index]
        shown: dict[str, Any] = {
            "baseline": baseline if layout.n_pieces > 1 else baseline[0],
            "influence": layout.matrix(weights if kernel.is_sum else weights[0]),
        }
        for name, value in values.items():
            if kernel.owner == "pair" and name in kernel.values:
                shown[name] = layout.matrix(np.asarray(value), np.nan)
            else:
                shown[name] = np.array(value) if np.ndim(value) else float(value)
        return Figures(shown)

    @cached_property
    def spectral_radius(self) -> float:
        """Of the matrix of expected children."""
        return self.radius_of(self.weights.sum(axis=0))

    def radius_of(self, children: Floats) -> float:
        """The spectral radius with these expected children, by pair, for an event of weight 1."""
        if not children.any():
            return 0.0
        matrix = self.layout.matrix if self.layout.n_types <= spectrum.MOST_DENSE else self.layout.sparse
        return float(spectrum.radius(matrix(children)) * self.mean_weight)

    def is_sound(self) -> bool:
        """Whether the compiled core can trust this process, which may come from a file."""
        layout, shape = self.layout, self.shape
        if not layout.is_sound() or len(self.type_labels) != layout.n_types or self.theta.shape != (layout.size,):
            return False
        if (layout.n_slots, layout.n_pieces) != (shape.kernel.n_slots, shape.baseline.n_pieces):
            return False
        if not shape.baseline.fits(layout.n_types) or not (shape.varying is None or shape.varying.is_sound()):
            return False
        if shape.kernel.owner != "shared":
            n_owners = layout.n_pairs if shape.kernel.owner == "pair" else layout.n_types
            if layout.pair_start is None or any(np.shape(v) != (n_owners,) for v in shape.kernel.values.values()):
                return False
        floors = [(self.theta, 0.0), *((shape.values[name], each.least) for name, each in shape.parameters.items())]
        return all(_are_floats_from(value, least) for value, least in floors)


def _are_floats_from(value: Value, least: float) -> bool:
    array = np.asarray(value)
    is_number = array.dtype == np.float64 or isinstance(value, int)
    return bool(is_number and np.all(np.isfinite(array) & ((array >= least) | (array > 0))))
