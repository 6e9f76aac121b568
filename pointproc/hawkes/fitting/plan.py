"""What to fit: options and data become a layout, a shape to start from, and the rules of the fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.options import AUTO, Options, is_word
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model import catalogue
from pointproc.hawkes.model import layout as layouts
from pointproc.hawkes.model.from_params import square
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.marks import Marks
from pointproc.hawkes.model.parameters import WEIGHTS, Bounds, TimeScales
from pointproc.hawkes.model.shape import Shape
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

MAX_SPAN = 1e50  # leaves room in a float for products of several rates


@dataclass(frozen=True, eq=False)
class Rules:
    """What limits a fit. `bounds` has (low, high) for "baseline", "influence" and the shape's values."""

    bounds: dict[str, Bounds]
    allowed: NDArray[np.bool_] | None  # by pair
    l1: float
    l2: float
    max_iter: int
    n_jobs: int | None

    @property
    def is_penalised(self) -> bool:
        return bool(self.l1 or self.l2)

    def penalty(self, weights: Floats) -> float:
        """On these influence weights, in nats."""
        return float(self.l1 * weights.sum() + self.l2 * np.vdot(weights, weights) / 2)

    def with_bounds(self, changes: Mapping[str, Bounds]) -> Self:
        return replace(self, bounds={**self.bounds, **changes})

    def limits(self, layout: Layout) -> tuple[Floats, Floats]:
        """The least and the greatest theta."""
        low, high = (
            layout.pack(baseline, weights if self.allowed is None else np.where(self.allowed, weights, 0))
            for baseline, weights in zip(self.bounds["baseline"], self.bounds["influence"], strict=True)
        )
        return low, high


@dataclass(frozen=True, eq=False)
class Plan:
    layout: Layout
    shape: Shape
    rules: Rules
    scales: TimeScales
    given: frozenset[str]  # the parameters that the user bounded
    is_started: bool = False  # the shape is near its optimum, and needs no scan

    @cached_property
    def learned(self) -> list[str]:
        """The values of the shape that are free to move."""
        bounds = self.rules.bounds
        return [name for name in self.shape.values if np.less(*bounds[name]).any()]


def time_scales(data: Data) -> TimeScales:
    """The data's time scales. Their gaps are measured only when asked for."""
    if not data.span > 0 or not (data.outline.ends > data.outline.starts).any():
        raise InputError("The window has length 0, as all events are at one time: give window=(start, end).")
    if data.outline.gaps and not data.outline.watched.length:
        raise InputError("unobserved covers the whole window, so there is nothing to fit.")
    if not 1 / MAX_SPAN < data.span < MAX_SPAN:
        raise InputError(
            f"The longest window is {data.span:.3g} units of time, and a fit needs it between {1 / MAX_SPAN:g} and "
            f"{MAX_SPAN:g}. Count the times in another unit."
        )
    return TimeScales(data.span, data.counts.sum() / data.span, data.outline.clock, data.gaps)


def make_plan(options: Options, data: Data, scales: TimeScales) -> Plan:
    """The plan for these options. What they leave open is one exponential, a constant baseline and no penalty."""
    kernel = catalogue.kernel_of(options.kernel, options.decay, options.n_components, options.decay_by, options.horizon)
    kernel, learned = kernel.prepared(scales)

    baseline, fixed_rates = catalogue.baseline_of(options.baseline)
    if options.covariates is not None:
        baseline = replace(options.covariates, rest=baseline)
    kept = [name for name in kernel.values if name not in learned] + baseline.kept()
    baseline = (baseline if data.events is None else baseline.started_from(data.events)).prepared(data.outline)

    n_types = len(data.counts)
    mask = None if options.mask is None else square("mask", options.mask, n_types)
    layout = layouts.choose(n_types, kernel.n_slots, baseline.n_pieces, mask, kernel.owner != "shared")

    marks = None
    bounds: dict[str, Bounds] = {}
    if options.marks is not None:
        marks, bounds = Marks.for_search(options.marks, options.mark_reference, data.extreme_marks())
    shape = Shape(kernel.laid_out(layout), baseline, marks, options.varying_influence)
    shape.require_distinct_names()

    given = _given_bounds(options.bounds, shape, kept)
    if fixed_rates is not None:
        if fixed_rates.shape not in ((), (1,), (n_types,), (1, n_types)):
            raise InputError(
                f"baseline must be one rate, or one for each of {n_types} types, but has {fixed_rates.size}."
            )
        given["baseline"] = fixed_rates, fixed_rates
    bounds = _default_bounds(shape, kept, scales) | bounds | given
    values = {**shape.values, **(options.starts or {})}
    starts = {name: np.clip(value, *bounds[name]) for name, value in values.items() if name not in kept}
    shape = shape.with_values(starts)
    shape.kernel.check(scales.span)

    allowed = None if mask is None else layout.on_pairs(mask) != 0
    l1, l2 = _penalty("l1", options.l1), _penalty("l2", options.l2)
    rules = Rules(bounds, allowed, l1, l2, options.max_iter, options.n_jobs)
    return Plan(layout, shape, rules, scales, frozenset(given), options.starts is not None)


def _default_bounds(shape: Shape, kept: list[str], scales: TimeScales) -> dict[str, Bounds]:
    bounds = {weight.name: weight.bounds(scales) for weight in WEIGHTS}
    for name, value in shape.values.items():
        bounds[name] = (value, value) if name in kept else shape.parameters[name].bounds(scales)
    return bounds


def _given_bounds(option: dict[str, Any] | None, shape: Shape, kept: list[str]) -> dict[str, Bounds]:
    candidates = [*WEIGHTS, *shape.parameters.values()]
    boundable = {each.name: each for each in candidates if not each.per_sequence and each.name not in kept}
    return {
        name: boundable[checks.one_of("A key of bounds", name, list(boundable))].checked_bounds(bound)
        for name, bound in (option or {}).items()
    }


def _penalty(name: str, option: float | str | None) -> float:
    return float(checks.non_negative(name, option)) if option and not is_word(option, AUTO) else 0.0
