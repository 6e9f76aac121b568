"""A process and the options of `Hawkes` as the plain data of a model file, and back."""

from dataclasses import asdict, fields, is_dataclass, replace
from typing import Any

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.moments import as_array
from pointproc.hawkes.model.baselines import Constant, Fading, Periodic, PerSequence, Piecewise
from pointproc.hawkes.model.kernels import Exponentials, PowerLaw
from pointproc.hawkes.model.language import Language
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.marks import Empirical, GutenbergRichter, Marks, Pareto
from pointproc.hawkes.model.process import Parameters, Process, Shape
from pointproc.utils.errors import InputError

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
    """Raise InputError unless a process read from a file is safe to hand to the compiled core."""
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
        raise InputError("its parameters do not fit together")
