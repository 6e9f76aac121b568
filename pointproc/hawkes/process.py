"""A Hawkes process with all its numbers: what a fit finds and every other operation starts from."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pointproc.checks import Floats
from pointproc.clock import Clock, as_array
from pointproc.hawkes.baselines import CONSTANT, Constant, Fading, Periodic, PerSequence, Piecewise
from pointproc.hawkes.kernels import Exponentials, Kernel, PowerLaw
from pointproc.hawkes.language import Language
from pointproc.hawkes.layout import Layout
from pointproc.hawkes.marks import Empirical, GutenbergRichter, Law, Marks, Pareto
from pointproc.labels import Labels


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
            raise ValueError("This needs the law of future marks: give mark_law=, or --mark-law.")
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
        if self.layout.n_types <= 300:
            return float(_largest_eigenvalue(self.layout.matrix(children)) * self.mean_weight)
        from scipy.sparse.csgraph import connected_components

        # The radius is the largest among the strongly connected parts, on which the iterative method is sound.
        graph = self.layout.sparse(children)
        parts = connected_components(graph, connection="strong")[1]
        order, sizes = np.argsort(parts, kind="stable"), np.bincount(parts)
        graph, ends = graph[order][:, order], np.cumsum(sizes)
        blocks = (slice(end - size, end) for end, size in zip(ends[sizes > 1], sizes[sizes > 1], strict=True))
        radii = [_largest_eigenvalue(graph[block, block]) for block in blocks]
        return float(max([graph.diagonal().max(), *radii]) * self.mean_weight)


def _largest_eigenvalue(matrix: Any) -> float:
    if matrix.shape[0] <= 300:
        return float(np.abs(np.linalg.eigvals(matrix.toarray() if hasattr(matrix, "toarray") else matrix)).max())
    from scipy import sparse
    from scipy.sparse.linalg import ArpackNoConvergence, eigs, spsolve

    vector = np.ones(matrix.shape[0])
    with suppress(ArpackNoConvergence):
        return float(eigs(matrix, 1, which="LR", v0=vector, tol=1e-10, maxiter=100)[0][0].real)
    # Long cycles crowd the eigenvalues together, but factorise cheaply: Noda's iteration closes in from both sides.
    for _ in range(200):
        growth = matrix @ vector / vector
        if np.ptp(growth) < 1e-9 * growth.max():
            break
        vector = spsolve((growth.max() * (1 + 1e-12) * sparse.eye_array(len(vector)) - matrix).tocsc(), vector)
        vector /= vector.max()
    return float(growth.max())


_PARTS = (
    Process,
    Layout,
    Shape,
    Clock,
    Parameters,
    Language,
    Exponentials,
    PowerLaw,
    Marks,
    Empirical,
    GutenbergRichter,
    Pareto,
)
_CLASSES: dict[str, Any] = {cls.__name__: cls for cls in (*_PARTS, Constant, Piecewise, Periodic, Fading, PerSequence)}


def to_state(value: Any) -> Any:
    """A process, or any option of `Hawkes`, as the plain data of a model file."""
    if isinstance(value, Empirical) and value.counts is None:
        value = Empirical(*np.unique(value.marks, return_counts=True))
    if is_dataclass(value):
        return {"part": type(value).__name__} | {f.name: to_state(getattr(value, f.name)) for f in fields(value)}
    if hasattr(value, "tocoo"):
        matrix = value.tocoo()
        return {"part": "sparse", "shape": list(matrix.shape), "entries": [matrix.data, matrix.row, matrix.col]}
    if isinstance(value, dict):
        return {name: to_state(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return {"part": "tuple", "items": to_state(list(value))}
    if isinstance(value, list):
        return [to_state(item) for item in value]
    if value is None or isinstance(value, str | int | float | np.ndarray):
        return value
    return as_array("option", value)  # date-times and durations become NumPy's


def from_state(state: Any) -> Any:
    """The inverse of `to_state`."""
    if isinstance(state, list):
        return [from_state(item) for item in state]
    if not isinstance(state, dict):
        return state
    parts = {name: from_state(item) for name, item in state.items() if name != "part"}
    if state.get("part") == "sparse":
        from scipy import sparse

        data, *positions = parts["entries"]
        return sparse.csr_array((data, tuple(positions)), shape=tuple(parts["shape"]))
    if state.get("part") == "tuple":
        return tuple(parts["items"])
    return _CLASSES[state["part"]](**parts) if "part" in state else parts


def check(process: Process) -> None:
    """Raise ValueError unless a process read from a file is safe to hand to the compiled core."""
    layout, shape = process.layout, process.shape
    sizes = asdict(replace(layout, link_start=None, link_source=None))
    sound = all(type(size) is int and size > 0 for size in sizes.values() if size is not None)
    if sound and layout.link_start is not None:
        starts, sources = layout.link_start, layout.sources
        sound = starts.shape == (layout.n_types + 1,) and starts[0] == 0 and sources.shape == (starts[-1],)
        sound = (
            sound
            and (starts.dtype.name, sources.dtype.name) == ("int64", "int32")
            and bool((np.diff(starts) >= 0).all())
        )
        sound = sound and bool(((sources >= 0) & (sources < layout.n_types)).all())
    sound = sound and len(process.type_labels) == layout.n_types and process.theta.shape == (layout.size,)
    sound = sound and (layout.n_slots, layout.n_pieces) == (shape.kernel.n_slots, shape.baseline.n_pieces)
    sound = sound and (shape.kernel.by == "shared" or layout.link_start is not None)
    if isinstance(shape.kernel, Exponentials) and shape.kernel.by != "shared":
        sound = sound and shape.kernel.decay.shape == (layout.n_links if shape.kernel.by == "pair" else layout.n_types,)
    for name, value in {"theta": process.theta, **shape.values}.items():
        floor = {"theta": -1e-300, "mark_exponent": -np.inf}.get(name, 0)
        sound = sound and np.asarray(value).dtype == np.float64 and bool(np.all((value > floor) & np.isfinite(value)))
    if not sound:
        raise ValueError("its parameters do not fit together")
